/* Operations complete while a rank stays out of MPI. It waits on a word of shared memory that another rank sets, so
 * a lack of progress is a hang, which the job's time limit ends. */
#include <fenv.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "deny.h"

enum { WORDS = 1 << 20, MANY = 5000 };

static atomic_int *released;
static int turn, *data;
static MPI_Datatype every_other;

static void stay_away(void)
{
    for (turn++; atomic_load(released) < turn;)
        usleep(200);
}

static void release_others(void) { atomic_store(released, ++turn); }

static void fill(int stride)
{
    for (int i = 0; i < WORDS; i++)
        data[i * stride] = i + turn;
}

static void check_data(int stride, int count, int base)
{
    for (int i = 0; i < count; i++)
        CHECK_EQUAL(data[i * stride], i + base);
}

/* Rank 0 sends to rank 1. The absent one starts first, or last. */
static void transfer(int absent, int absent_first, int stride, int count)
{
    MPI_Datatype type = stride == 2 ? every_other : MPI_INT;
    MPI_Request request = MPI_REQUEST_NULL;
    int base = turn;
    if (rank == 0)
        fill(stride);
    MPI_Barrier(WORLD);
    if ((rank == absent) != absent_first)
        usleep(2000);
    if (rank == 0)
        MPI_Issend(data, count, type, 1, 0, WORLD, &request);
    else if (rank == 1)
        MPI_Irecv(data, count, type, 0, 0, WORLD, &request);
    if (rank == !absent) {
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        release_others();
    } else {
        stay_away();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    if (rank == 1)
        check_data(stride, count, base);
}

/* More sends than a ring holds leave a backlog with the absent sender. */
static void backlog(void)
{
    static MPI_Request requests[MANY];
    int base = turn;
    fill(1);
    for (int i = 0; rank == 0 && i < MANY; i++)
        MPI_Isend(&data[i], 1, MPI_INT, 1, 0, WORLD, &requests[i]);
    if (rank != 1) {
        stay_away();
        MPI_Waitall(rank == 0 ? MANY : 0, requests, MPI_STATUSES_IGNORE);
        return;
    }
    memset(data, 0, MANY * sizeof *data);
    for (int i = 0; i < MANY; i++)
        MPI_Recv(&data[i], 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    check_data(1, MANY, base);
    release_others();
}

/* With both ends away, only the helpers' own watch can move the message. */
static void both_absent(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int base = turn;
    fill(1);
    if (rank == 1)
        data[WORDS - 1] = -1;
    if (rank == 0)
        MPI_Isend(data, WORDS, MPI_INT, 1, 0, WORLD, &request);
    if (rank == 1) {
        MPI_Irecv(data, WORDS, MPI_INT, 0, 0, WORLD, &request);
        while (((volatile int *)data)[WORDS - 1] != WORDS - 1 + base)
            usleep(200);
        release_others();
    } else {
        stay_away();
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void finish_alone(MPI_Request *request)
{
    if (rank != 0)
        stay_away();
    MPI_Wait(request, MPI_STATUS_IGNORE);
    if (rank == 0)
        release_others();
}

static void collectives(int count)
{
    MPI_Request request;
    if (rank == 0)
        usleep(1000); /* so that the others cannot finish within their calls */
    MPI_Ibarrier(WORLD, &request);
    finish_alone(&request);
    double *values = zeroed(count * (int64_t)sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] = rank ? 1e-30 : 1;
    if (rank == 0)
        usleep(1000);
    fesetround(FE_UPWARD);
    MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, WORLD, &request);
    finish_alone(&request);
    fesetround(FE_TONEAREST);
    for (int i = 0; i < count; i++)
        CHECK(values[i] > 1); /* the helpers rounded as their callers would */
    free(values);
}

static void access_window(MPI_Win win)
{
    int *got = zeroed(WORDS * sizeof *got), before, one = 1;
    fill(1);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
    MPI_Put(data, WORDS, MPI_INT, 1, 0, WORDS, MPI_INT, win);
    MPI_Win_flush(1, win);
    MPI_Accumulate(data, WORDS, MPI_INT, 1, 0, WORDS, MPI_INT, MPI_SUM, win);
    MPI_Fetch_and_op(&one, &before, MPI_INT, 1, 0, MPI_SUM, win);
    MPI_Win_flush(1, win);
    MPI_Get(got, WORDS, MPI_INT, 1, 0, WORDS, MPI_INT, win);
    MPI_Win_unlock(1, win);
    CHECK_EQUAL(before, 2 * turn);
    for (int i = 0; i < WORDS; i++)
        CHECK_EQUAL(got[i], 2 * (i + turn) + (i == 0));
    free(got);
}

/* A stopped target has no helper either. It is stopped within a barrier, where it seems to be polling. */
static void one_sided(int allocate, int stop)
{
    MPI_Win win;
    int *memory = NULL, pid = getpid();
    if (allocate)
        MPI_Win_allocate(WORDS * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &memory, &win);
    else
        MPI_Win_create(memory = zeroed(WORDS * sizeof(int)), WORDS * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD,
                       &win);
    MPI_Bcast(&pid, 1, MPI_INT, 1, WORLD);
    if (rank == 0 && stop) {
        usleep(300);
        kill(pid, SIGSTOP);
        usleep(2000);
        access_window(win);
        kill(pid, SIGCONT);
    } else if (rank == 0) {
        access_window(win);
        release_others();
    } else if (!stop) {
        stay_away();
    }
    MPI_Win_free(&win);
    if (!allocate)
        free(memory);
}

int main(void)
{
    deny_as_asked();
    start(MPI_THREAD_SINGLE);
    MPI_Win flag;
    MPI_Win_allocate_shared(rank ? 0 : sizeof *released, 1, MPI_INFO_NULL, WORLD, &released, &flag);
    MPI_Win_shared_query(flag, 0, &(MPI_Aint){0}, &(int){0}, &released);
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &every_other);
    MPI_Type_commit(&every_other);
    data = zeroed(2 * sizeof *data * WORDS);
    for (int i = 0; i < 16; i++)
        transfer(i & 1, i >> 1 & 1, 1 + (i >> 2 & 1), i >> 3 ? WORDS : 5);
    backlog();
    both_absent();
    collectives(1);
    collectives(WORDS / 4);
    for (int i = 0; i < (getenv("DENY") ? 2 : 4); i++)
        one_sided(i & 1, i >> 1);
    MPI_Type_free(&every_other);
    MPI_Win_free(&flag);
    free(data);
    return MPI_Finalize();
}
