/* One-sided operations on every kind of window: a stress of mixed accumulates that counts every update, transfers
 * under each kind of epoch, and accesses that must be refused. */
#include "deny.h"

enum { CELLS = 6000, OPERATIONS = 1200 };
enum { ALLOCATED, SHARED, CREATED, CREATED_ON_ALLOC_MEM, DYNAMIC, DYNAMIC_ON_ALLOC_MEM, KINDS };

static MPI_Win win;
static long *memory;
static MPI_Aint *bases; /* of each rank's cells */
static int unit, left, right;
static uint64_t state;

static MPI_Aint cell(int target, int index) { return bases[target] + (MPI_Aint)index * (MPI_Aint)sizeof(long) / unit; }

static void open_window(int kind)
{
    MPI_Aint bytes = CELLS * sizeof(long), base = 0;
    unit = kind >= DYNAMIC ? 1 : sizeof(long);
    if (kind <= SHARED)
        (kind == SHARED ? MPI_Win_allocate_shared : MPI_Win_allocate)(bytes, unit, MPI_INFO_NULL, WORLD, &memory, &win);
    else if (kind % 2)
        MPI_Alloc_mem(bytes, MPI_INFO_NULL, &memory);
    else
        memory = zeroed(bytes);
    memset(memory, 0, (size_t)bytes);
    if (kind >= DYNAMIC) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
        MPI_Win_attach(win, memory, bytes);
        MPI_Get_address(memory, &base);
    } else if (kind >= CREATED) {
        MPI_Win_create(memory, bytes, unit, MPI_INFO_NULL, WORLD, &win);
    }
    MPI_Allgather(&base, 1, MPI_AINT, bases, 1, MPI_AINT, WORLD);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
}

static void close_window(int kind)
{
    MPI_Barrier(WORLD);
    if (kind >= DYNAMIC)
        CHECK_EQUAL(MPI_Win_detach(win, memory), MPI_SUCCESS);
    CHECK_EQUAL(MPI_Win_free(&win), MPI_SUCCESS);
    if (kind > SHARED && kind % 2)
        MPI_Free_mem(memory);
    else if (kind > SHARED)
        free(memory);
}

static void increment_by_swapping(int target, MPI_Aint at)
{
    for (long seen = 0, guess = -1; seen != guess;) {
        guess = seen;
        MPI_Compare_and_swap(&(long){guess + 1}, &guess, &seen, MPI_LONG, target, at, win);
        MPI_Win_flush(target, win);
    }
}

/* Adds one to COUNT cells, in one of several ways. A fetch must see at least this rank's earlier additions. */
static void add_somehow(int target, int first, int count, int stride, const long *ones, long *added)
{
    static long fetched[2 * CELLS];
    MPI_Datatype cells, spaced;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Type_vector(count, 1, stride, MPI_LONG, &cells);
    MPI_Type_vector(count, 1, 2, MPI_LONG, &spaced);
    MPI_Type_commit(&cells), MPI_Type_commit(&spaced);
    int64_t way = draw(&state, count == 1 ? 7 : 5);
    MPI_Aint at = cell(target, first);
    if (way == 0)
        MPI_Accumulate(ones, count, MPI_LONG, target, at, stride == 1 ? count : 1, stride == 1 ? MPI_LONG : cells,
                       MPI_SUM, win);
    else if (way == 1)
        MPI_Accumulate(ones, 1, spaced, target, at, 1, cells, MPI_SUM, win);
    else if (way == 2)
        MPI_Raccumulate(ones, count, MPI_LONG, target, at, 1, cells, MPI_SUM, win, &request);
    else if (way == 3)
        MPI_Rget_accumulate(ones, count, MPI_LONG, fetched, 1, spaced, target, at, 1, cells, MPI_SUM, win, &request);
    else if (way == 4)
        MPI_Get_accumulate(ones, count, MPI_LONG, fetched, 1, spaced, target, at, 1, cells, MPI_SUM, win);
    else if (way == 5)
        MPI_Fetch_and_op(ones, fetched, MPI_LONG, target, at, MPI_SUM, win);
    else
        increment_by_swapping(target, at);
    MPI_Type_free(&cells), MPI_Type_free(&spaced);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (way == 4 || way == 5)
        MPI_Win_flush_local(target, win);
    for (int i = 0; i < count; added[first + i++ * stride]++)
        CHECK(way < 3 || way > 5 || fetched[2 * i] >= added[first + i * stride]);
}

static void count_every_update(void)
{
    long *added = zeroed((int64_t)size * CELLS * (int64_t)sizeof(long)), *ones = zeroed(2 * sizeof(long) * CELLS);
    for (int i = 0; i < 2 * CELLS; i++)
        ones[i] = 1;
    MPI_Win_lock_all(0, win);
    for (int i = 0; i < OPERATIONS; i++) {
        int target = draw(&state, 2) ? 0 : (int)draw(&state, size), stride = 1 + (int)draw(&state, 3),
            first = (int)draw(&state, 8);
        int count = draw(&state, 2) ? 1 : 1 + (int)draw(&state, draw(&state, 8) ? 20 : (CELLS - 8) / stride);
        add_somehow(target, first, count, stride, ones, added + target * CELLS);
    }
    MPI_Win_flush_local_all(win);
    MPI_Win_flush_all(win);
    MPI_Reduce_scatter_block(MPI_IN_PLACE, added, CELLS, MPI_LONG, MPI_SUM, WORLD);
    MPI_Win_sync(win);
    MPI_Win_unlock_all(win);
    for (int i = 0; i < CELLS; i++)
        CHECK_EQUAL(memory[i], added[i]);
    free(added);
    free(ones);
}

static void put_pattern(long *data, int round)
{
    for (int i = 0; i < CELLS; i++)
        data[i] = (round * size + rank) * CELLS + i;
    for (int first = 0, count; first < CELLS; first += count) {
        count = 1 + (int)draw(&state, round % 2 ? 3 : CELLS);
        count = count < CELLS - first ? count : CELLS - first;
        CHECK_EQUAL(MPI_Put(data + first, count, MPI_LONG, right, cell(right, first), count, MPI_LONG, win),
                    MPI_SUCCESS);
    }
}

static void expect_pattern(const long *data, int round, int from)
{
    for (int i = 0; i < CELLS; i++)
        CHECK_EQUAL(data[i], (round * size + from) * CELLS + i);
}

static MPI_Group group_of(int member)
{
    MPI_Group all, one;
    MPI_Win_get_group(win, &all);
    MPI_Group_incl(all, 1, &member, &one);
    MPI_Group_free(&all);
    return one;
}

static void active_epochs(void)
{
    static long data[CELLS];
    MPI_Group origins = group_of(left), targets = group_of(right);
    for (int round = 0; round < 4; round++) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
        put_pattern(data, round);
        MPI_Win_fence(0, win);
        expect_pattern(memory, round, left);
        memset(data, 0, sizeof data);
        MPI_Get(data, CELLS, MPI_LONG, right, cell(right, 0), CELLS, MPI_LONG, win);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
        expect_pattern(data, round, rank);
    }
    for (int round = 4; round < 20; round++) {
        MPI_Win_post(origins, 0, win);
        MPI_Win_start(targets, 0, win);
        put_pattern(data, round);
        MPI_Win_complete(win);
        for (int done = round % 2 && MPI_Win_wait(win) == MPI_SUCCESS; !done;)
            MPI_Win_test(win, &done);
        expect_pattern(memory, round, left);
    }
    MPI_Group_free(&origins), MPI_Group_free(&targets);
}

/* A read and a write under an exclusive lock lose no update, and a reader never sees half of one. */
static void exclusion(void)
{
    enum { TURNS = 100 };
    memory[0] = memory[1] = 0;
    MPI_Barrier(WORLD);
    for (int i = 0; i < 2 * TURNS; i++) {
        long values[2];
        MPI_Request request;
        MPI_Win_lock(i % 2 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, 0, 0, win);
        MPI_Rget(values, 2, MPI_LONG, 0, cell(0, 0), 2, MPI_LONG, win, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQUAL(values[0], values[1]);
        for (int k = 0; k < 2 && i % 2 == 0; k++) {
            values[k]++;
            MPI_Rput(&values[k], 1, MPI_LONG, 0, cell(0, k), 1, MPI_LONG, win, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        MPI_Win_unlock(0, win);
    }
    MPI_Barrier(WORLD);
    CHECK(rank || memory[0] == TURNS * size);
}

/* This pair has a gap inside it. */
static void located_maximum(void)
{
    struct located {
        short value;
        int index;
    } own[2] = {{(short)rank, rank}, {(short)-rank, rank}}, *result = (struct located *)memory;
    result[0] = result[1] = (struct located){-1000, -1};
    MPI_Win_fence(0, win);
    MPI_Accumulate(own, 2, MPI_SHORT_INT, 0, cell(0, 0), 2, MPI_SHORT_INT, MPI_MAXLOC, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    CHECK(rank ||
          (result[0].value == size - 1 && result[0].index == size - 1 && result[1].value == 0 && result[1].index == 0));
}

static void refusals(void)
{
    long values[2] = {-1, -1};
    memory[CELLS - 1] = 5;
    MPI_Barrier(WORLD);
    MPI_Aint last = cell(right, CELLS - 1);
    CHECK_ERROR(MPI_Put(values, 1, MPI_LONG, right, last, 1, MPI_LONG, win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_unlock(right, win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
    MPI_Win_lock(MPI_LOCK_SHARED, right, 0, win);
    CHECK_ERROR(MPI_Put(values, 2, MPI_LONG, right, last, 2, MPI_LONG, win), MPI_ERR_RMA_RANGE);
    CHECK_ERROR(MPI_Accumulate(values, 2, MPI_LONG, right, last, 2, MPI_LONG, MPI_SUM, win), MPI_ERR_RMA_RANGE);
    CHECK_ERROR(MPI_Get(values, 1, MPI_LONG, right, cell(right, -1), 1, MPI_LONG, win), MPI_ERR_RMA_RANGE);
    CHECK_ERROR(MPI_Get(values, 1, MPI_LONG, right, INTPTR_MAX, 1, MPI_LONG, win), MPI_ERR_RMA_RANGE);
    CHECK_ERROR(MPI_Accumulate(values, 1, MPI_DOUBLE, right, last, 1, MPI_DOUBLE, MPI_BXOR, win), MPI_ERR_OP);
    CHECK_ERROR(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC);
    MPI_Win_unlock(right, win);
    MPI_Barrier(WORLD);
    CHECK(memory[CELLS - 1] == 5 && values[0] == -1);
}

static void too_large(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK_ERROR(MPI_Win_allocate(rank == size - 1 ? (MPI_Aint)1 << 46 : 8, 1, MPI_INFO_NULL, WORLD, &memory, &win),
                MPI_ERR_NO_MEM);
    CHECK_ERROR(MPI_Alloc_mem((MPI_Aint)1 << 46, MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM);
}

int main(void)
{
    deny_as_asked();
    start(MPI_THREAD_SINGLE);
    state = seed() * 1000 + (uint64_t)rank;
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
    bases = zeroed(size * (int64_t)sizeof *bases);
    for (int kind = 0; kind < KINDS; kind++) {
        open_window(kind);
        count_every_update();
        active_epochs();
        exclusion();
        located_maximum();
        refusals();
        close_window(kind);
    }
    too_large();
    return MPI_Finalize();
}
