/* Accesses that overlap in time: with other ranks', with each other, and with computation. */
#include <pthread.h>

#include "io/files.h"

enum { COUNT = 20000, LONG_COUNT = 800000, IN_FLIGHT = 6, THREADS = 3, RECORDS = 200 };

static int *numbered(int count, int first, int step)
{
    int *values = zeroed(count * (int64_t)sizeof(int));
    for (int i = 0; i < count; i++)
        values[i] = first + i * step;
    return values;
}

static void check_numbered(int64_t count)
{
    int64_t bytes;
    int *stored = contents(&bytes);
    CHECK_EQUAL(bytes, 4 * count);
    for (int i = 0; i < count; i++)
        CHECK_EQUAL(stored[i], i);
    free(stored);
}

/* Each rank starts its collectives only after the one before has returned from starting all of its own. */
static void starting_does_not_wait(void)
{
    MPI_File file = open_file(SCRATCH);
    set_hint(file, "cb_buffer_size", "16K");
    view_slot(file, rank, size);
    int *values = numbered(IN_FLIGHT * COUNT, rank, size);
    for (int writing = 1; writing >= 0; writing--) {
        MPI_Request requests[IN_FLIGHT];
        MPI_Recv(NULL, 0, MPI_INT, rank ? rank - 1 : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
        for (int64_t i = 0; i < IN_FLIGHT; i++)
            OK(writing ? MPI_File_iwrite_all(file, values + i * COUNT, COUNT, MPI_INT, &requests[i])
                       : MPI_File_iread_at_all(file, i * COUNT, values + i * COUNT, COUNT, MPI_INT, &requests[i]));
        MPI_Send(NULL, 0, MPI_INT, rank + 1 < size ? rank + 1 : MPI_PROC_NULL, 0, WORLD);
        for (int i = 0; i < IN_FLIGHT; i++) /* in a different order on each rank */
            OK(MPI_Wait(&requests[(i + rank) % IN_FLIGHT], MPI_STATUS_IGNORE));
        check_numbered((int64_t)IN_FLIGHT * COUNT * size);
        for (int i = 0; i < IN_FLIGHT * COUNT; i++) {
            CHECK_EQUAL(values[i], i * size + rank);
            values[i] = 0;
        }
    }
    free(values);
    OK(MPI_File_close(&file));
}

/* The file must grow to its full size though no rank calls MPI. */
static void progress_without_calls(int collective)
{
    MPI_File file = open_file(SCRATCH);
    MPI_Request request;
    int *values = numbered(LONG_COUNT, collective ? rank : rank * LONG_COUNT, collective ? size : 1);
    view_slot(file, collective ? rank : rank * LONG_COUNT, collective ? size : 1);
    OK((collective ? MPI_File_iwrite_all : MPI_File_iwrite)(file, values, LONG_COUNT, MPI_INT, &request));
    for (struct stat about; stat(NAME, &about) == 0 && about.st_size < 4LL * LONG_COUNT * size;)
        usleep(1000);
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    check_numbered((int64_t)LONG_COUNT * size);
    free(values);
    OK(MPI_File_close(&file));
}

/* Closing finishes an access whose request was freed, and a request that is done outlives its file. */
static void requests_at_closing(void)
{
    MPI_File file = open_file(SCRATCH), second = open_file(MPI_MODE_WRONLY);
    MPI_Request freed, kept;
    MPI_Status status;
    int *values = numbered(LONG_COUNT, rank * LONG_COUNT, 1);
    view_slot(second, rank * LONG_COUNT, 1);
    OK(MPI_File_iwrite(second, values, 1, MPI_INT, &kept));
    OK(MPI_File_iwrite(second, values + 1, LONG_COUNT - 1, MPI_INT, &freed));
    OK(MPI_Request_free(&freed));
    OK(MPI_File_close(&second));
    OK(MPI_Wait(&kept, &status));
    CHECK_EQUAL(count_of(&status, MPI_INT), 1);
    check_numbered((int64_t)LONG_COUNT * size);
    free(values);
    OK(MPI_File_close(&file));
}

/* While a collective write is under way, a second handle fills the holes between its pieces. */
static void holes_are_left_alone(void)
{
    MPI_File file = open_file(SCRATCH), holes = open_file(MPI_MODE_RDWR);
    MPI_Request request;
    int *even = numbered(COUNT, 2 * rank, 2 * size), *odd = numbered(COUNT, 2 * rank + 1, 2 * size);
    set_hint(file, "cb_buffer_size", "4K");
    view_slot(file, 2 * rank, 2 * size);
    view_slot(holes, 2 * rank + 1, 2 * size);
    OK(MPI_File_iwrite_all(file, even, COUNT, MPI_INT, &request));
    OK(MPI_File_write(holes, odd, COUNT, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    check_numbered(2LL * COUNT * size);
    free(even);
    free(odd);
    OK(MPI_File_close(&holes));
    OK(MPI_File_close(&file));
}

typedef struct {
    MPI_File file;
    int identity;
} worker;

static void in_threads(void *(*work)(void *), MPI_File file)
{
    pthread_t threads[THREADS];
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){file, rank * THREADS + i};
        CHECK(pthread_create(&threads[i], NULL, work, &workers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *overwrite_and_look(void *argument)
{
    const worker *w = argument;
    int *own = numbered(RECORDS, w->identity, 0), seen[RECORDS];
    for (int turn = 0; turn < 100; turn++) {
        OK(MPI_File_write_at(w->file, 0, own, RECORDS, MPI_INT, MPI_STATUS_IGNORE));
        OK(MPI_File_read_at(w->file, 0, seen, RECORDS, MPI_INT, MPI_STATUS_IGNORE));
        for (int i = 1; i < RECORDS; i++)
            CHECK_EQUAL(seen[i], seen[0]);
    }
    free(own);
    return NULL;
}

static void atomic_mode(void)
{
    MPI_File file = open_file(SCRATCH);
    view_slot(file, 0, 2);
    OK(MPI_File_set_atomicity(file, 1));
    in_threads(overwrite_and_look, file);
    OK(MPI_File_close(&file));
}

static void *append_records(void *argument)
{
    const worker *w = argument;
    for (int i = 0; i < RECORDS; i++)
        OK(MPI_File_write_shared(w->file, (int[]){w->identity, i}, 2, MPI_INT, MPI_STATUS_IGNORE));
    return NULL;
}

static void shared_pointer(void)
{
    MPI_File file = open_file(SCRATCH);
    in_threads(append_records, file);
    int64_t bytes;
    int *stored = contents(&bytes), *next = numbered(size * THREADS, 0, 0);
    CHECK_EQUAL(bytes, 8LL * RECORDS * THREADS * size);
    for (int i = 0; i < bytes / 4; i += 2)
        CHECK_EQUAL(stored[i + 1], next[stored[i]]++);
    free(next);
    free(stored);
    OK(MPI_File_close(&file));
}

int main(void)
{
    start_in_folder(MPI_THREAD_MULTIPLE);
    starting_does_not_wait();
    progress_without_calls(0);
    progress_without_calls(1);
    requests_at_closing();
    holes_are_left_alone();
    atomic_mode();
    shared_pointer();
    return leave_folder();
}
