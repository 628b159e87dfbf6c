/* Messages of random sizes, modes and layouts, with random delays, wildcards and cancels. All ranks draw the same
 * plan; each also draws its own delays. With THREADS set, several threads do this at once on their own communicators.
 */
#include <pthread.h>
#include <unistd.h>

#include "deny.h"

enum { MOST_MESSAGES = 6, MOST_WORDS = 400000, MOST_THREADS = 4, UNSENT_TAG = 99, GUARD = -7 };

typedef struct {
    int from, to, tag, words, room, stride_out, stride_in, synchronous;
    int *out, *in;
    MPI_Request send, receive;
    MPI_Status status;
} message;

typedef struct {
    MPI_Comm comm;
    uint64_t shared, own;
    int round, rounds;
} worker;

static MPI_Datatype every_other;

static MPI_Datatype type_for(int stride) { return stride == 2 ? every_other : MPI_INT; }
static int word_of(const worker *w, int index, int at) { return (w->round * MOST_MESSAGES + index) * 1009 + at; }

static void dawdle(worker *w)
{
    int64_t choice = draw(&w->own, 40);
    if (choice == 0)
        usleep((useconds_t)draw(&w->own, 3) * 1000);
    for (double end = MPI_Wtime() + (choice < 12 ? (double)draw(&w->own, 100) * 1e-6 : 0); MPI_Wtime() < end;) {
    }
}

static message draw_message(worker *w)
{
    static const int limits[] = {13, 3000, 40000, 70000, MOST_WORDS};
    message m = {.from = (int)draw(&w->shared, size), .send = MPI_REQUEST_NULL, .receive = MPI_REQUEST_NULL};
    m.to = (m.from + (draw(&w->shared, 8) != 0)) % size;
    m.tag = (int)draw(&w->shared, 3);
    m.words = (int)draw(&w->shared, limits[draw(&w->shared, LENGTH(limits))]);
    m.room = draw(&w->shared, 2) ? m.words : m.words + (int)draw(&w->shared, 60000);
    m.stride_out = draw(&w->shared, 6) ? 1 : 2;
    m.stride_in = draw(&w->shared, 6) ? 1 : 2;
    m.synchronous = draw(&w->shared, 4) == 0;
    m.out = zeroed(m.from == rank ? m.words * m.stride_out * (int64_t)sizeof(int) : 0);
    return m;
}

/* Receives are posted in the order of the sends, so a wildcard tag still gets its own message. So does a wildcard
 * source, unless the rank also sends to itself. */
static void post_receive(worker *w, message *m, int one_source)
{
    int source = one_source && draw(&w->own, 4) == 0 ? MPI_ANY_SOURCE : m->from,
        tag = draw(&w->own, 4) ? m->tag : MPI_ANY_TAG;
    m->in = zeroed((m->room * m->stride_in + 1) * (int64_t)sizeof(int));
    m->in[m->words * m->stride_in] = GUARD;
    int cancelled = 1;
    if (draw(&w->own, 5) == 0) { /* the cancel races with the message, and either may win */
        MPI_Irecv(m->in, m->room, type_for(m->stride_in), source, tag, w->comm, &m->receive);
        dawdle(w);
        MPI_Cancel(&m->receive);
        for (int done = 0; !done;)
            MPI_Request_get_status(m->receive, &done, &m->status);
        MPI_Test_cancelled(&m->status, &cancelled);
        if (cancelled)
            MPI_Wait(&m->receive, MPI_STATUS_IGNORE);
    }
    if (cancelled)
        MPI_Irecv(m->in, m->room, type_for(m->stride_in), source, tag, w->comm, &m->receive);
}

static void post_send(worker *w, message *m, int index)
{
    for (int at = 0; at < m->words; at++)
        m->out[at * m->stride_out] = word_of(w, index, at);
    if (draw(&w->own, 2))
        (m->synchronous ? MPI_Ssend : MPI_Send)(m->out, m->words, type_for(m->stride_out), m->to, m->tag, w->comm);
    else
        (m->synchronous ? MPI_Issend : MPI_Isend)(m->out, m->words, type_for(m->stride_out), m->to, m->tag, w->comm,
                                                  &m->send);
} /* NOLINT(clang-analyzer-unix.Malloc): finish() frees the buffers */

static void finish(worker *w, message *m, int index)
{
    int count, wrong = 0;
    MPI_Wait(&m->send, MPI_STATUS_IGNORE);
    free(m->out);
    if (m->to != rank)
        return;
    for (int done = 0; draw(&w->own, 2) && !done;)
        MPI_Request_get_status(m->receive, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&m->receive, &m->status);
    MPI_Get_count(&m->status, MPI_INT, &count);
    CHECK_EQUAL(count, m->words);
    CHECK(m->status.MPI_SOURCE == m->from && m->status.MPI_TAG == m->tag);
    for (int at = 0; at < m->words; at++)
        wrong += m->in[at * m->stride_in] != word_of(w, index, at);
    CHECK_EQUAL(wrong, 0);
    CHECK_EQUAL(m->in[m->words * m->stride_in], GUARD);
    free(m->in);
}

static void cancel_unmatched_send(worker *w)
{
    static int unwanted[MOST_WORDS];
    MPI_Request request;
    MPI_Status status;
    int cancelled;
    MPI_Issend(unwanted, (int)draw(&w->own, 2) * MOST_WORDS, MPI_INT, (rank + 1) % size, UNSENT_TAG, w->comm, &request);
    dawdle(w);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
}

static void run_round(worker *w)
{
    message messages[MOST_MESSAGES];
    int count = 1 + (int)draw(&w->shared, MOST_MESSAGES), one_source = 1;
    for (int i = 0; i < count; i++) {
        messages[i] = draw_message(w);
        one_source &= messages[i].from != messages[i].to;
    }
    for (int i = 0; i < count; i++) {
        dawdle(w);
        if (messages[i].to == rank)
            post_receive(w, &messages[i], one_source);
        if (messages[i].from == rank)
            post_send(w, &messages[i], i);
    }
    dawdle(w);
    for (int i = 0; i < count; i++)
        finish(w, &messages[i], i);
    MPI_Barrier(w->comm);
    if (w->round % 8 == 0) {
        cancel_unmatched_send(w);
        MPI_Barrier(w->comm);
    }
}

static void *work(void *argument)
{
    worker *w = argument;
    for (w->round = 0; w->round < w->rounds; w->round++)
        run_round(w);
    return NULL;
}

int main(int argc, char **argv)
{
    deny_as_asked();
    int threads = getenv("THREADS") ? MOST_THREADS : 1;
    start(threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &every_other);
    MPI_Type_commit(&every_other);
    worker workers[MOST_THREADS];
    pthread_t ids[MOST_THREADS];
    for (int i = 0; i < threads; i++) {
        workers[i] =
            (worker){.shared = seed() * 100 + (uint64_t)i, .own = (seed() * 100 + (uint64_t)i) * 1000 + (uint64_t)rank};
        workers[i].rounds = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 200;
        MPI_Comm_dup(WORLD, &workers[i].comm);
    }
    for (int i = 1; i < threads; i++)
        CHECK_EQUAL(pthread_create(&ids[i], NULL, work, &workers[i]), 0);
    work(&workers[0]);
    for (int i = 1; i < threads; i++)
        pthread_join(ids[i], NULL);
    MPI_Type_free(&every_other);
    return MPI_Finalize();
}
