/* Threads that share communicators, hand requests to each other, and come and go. */
#include <pthread.h>
#include <unistd.h>

#include "deny.h"

enum { THREADS = 4, MESSAGES = 1500, LARGE = 50000 };

static int left, right;
static MPI_Comm own_comms[THREADS];
static MPI_Win win;
static MPI_Request handed[THREADS];
static int handed_values[THREADS];

static void together(void *(*body)(void *id))
{
    pthread_t threads[THREADS];
    for (intptr_t id = 0; id < THREADS; id++)
        CHECK_EQUAL(pthread_create(&threads[id], NULL, body, (void *)id), 0);
    for (int id = 0; id < THREADS; id++)
        pthread_join(threads[id], NULL);
}

static void *share_a_communicator(void *argument)
{
    int id = (int)(intptr_t)argument, *out = zeroed(LARGE * sizeof(int)), *in = zeroed(LARGE * sizeof(int));
    for (int i = 0; i < MESSAGES; i++) {
        int count = i % 100 ? 1 : LARGE;
        if (i % 500 == 100 * id + rank)
            usleep(5000); /* long enough for the others to fall asleep */
        out[count - 1] = i * THREADS + id;
        MPI_Sendrecv(out, count, MPI_INT, right, id, in, count, MPI_INT, left, id, WORLD, MPI_STATUS_IGNORE);
        CHECK_EQUAL(in[count - 1], i * THREADS + id);
    }
    free(out);
    free(in);
    return NULL;
}

static void *use_own_communicator(void *argument)
{
    int id = (int)(intptr_t)argument;
    for (int i = 0; i < 20; i++) {
        MPI_Comm copy;
        MPI_Comm_dup(own_comms[id], &copy);
        for (int k = 0; k < 10; k++) {
            int sum = id + k;
            MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, copy);
            CHECK_EQUAL(sum, size * (id + k));
        }
        MPI_Comm_free(&copy);
    }
    return NULL;
}

static void *post_for_another(void *argument)
{
    int id = (int)(intptr_t)argument;
    MPI_Irecv(&handed_values[id], 1, MPI_INT, left, 0, own_comms[id], &handed[id]);
    return NULL;
}

static void *send_late(void *argument)
{
    int id = (int)(intptr_t)argument;
    usleep(3000 * (useconds_t)id);
    MPI_Ssend(&id, 1, MPI_INT, right, 0, own_comms[id]);
    return NULL;
}

static void *send_from_all(void *unused)
{
    together(send_late);
    return unused;
}

/* The requests lie in different lanes, and were made by threads that have ended. */
static void wait_across_lanes(void)
{
    pthread_t senders;
    together(post_for_another);
    CHECK_EQUAL(pthread_create(&senders, NULL, send_from_all, NULL), 0);
    for (int i = 0, index; i < THREADS; i++) {
        MPI_Waitany(THREADS, handed, &index, MPI_STATUS_IGNORE);
        CHECK_EQUAL(handed_values[index], index);
    }
    pthread_join(senders, NULL);
}

static void *count_up(void *unused)
{
    long one = 1, before, last = -1;
    for (int i = 0; i < MESSAGES / 3; i++, last = before) {
        MPI_Fetch_and_op(&one, &before, MPI_LONG, right, 0, MPI_SUM, win);
        MPI_Win_flush(right, win);
        CHECK(before > last);
    }
    return unused;
}

static void share_a_window(void)
{
    static long counter;
    MPI_Win_create(&counter, sizeof counter, 1, MPI_INFO_NULL, WORLD, &win);
    MPI_Win_lock_all(0, win);
    together(count_up);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    CHECK_EQUAL(counter, THREADS * (MESSAGES / 3));
}

int main(void)
{
    deny_as_asked();
    start(MPI_THREAD_MULTIPLE);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
    for (int id = 0; id < THREADS; id++)
        MPI_Comm_dup(WORLD, &own_comms[id]);
    together(share_a_communicator);
    together(use_own_communicator);
    wait_across_lanes();
    share_a_window();
    return MPI_Finalize();
}
