/* The order of matching, against a naive reference. Rank 0 posts receives, probes and cancels at random, and has the
 * others send one message at a time, so that the order of arrival is known. */
#include "check.h"

enum { EVENTS = 6000, COMMS = 2, STOP = -1 };

typedef struct {
    int comm, source, tag;
} envelope;

typedef struct {
    envelope key;
    int value, waiting;
    MPI_Request request;
    int expected; /* the message that a receive must get, or -1 */
} event;

static MPI_Comm comms[COMMS], control;
static event receives[2 * EVENTS], messages[EVENTS];
static int receive_count, message_count;

static int matches(envelope pattern, envelope key)
{
    return pattern.comm == key.comm && (pattern.source == MPI_ANY_SOURCE || pattern.source == key.source) &&
           (pattern.tag == MPI_ANY_TAG || pattern.tag == key.tag);
}

static int first_message(envelope pattern)
{
    for (int i = 0; i < message_count; i++)
        if (messages[i].waiting && matches(pattern, messages[i].key))
            return i;
    return -1;
}

static void post(envelope pattern)
{
    event *r = &receives[receive_count++];
    *r = (event){.key = pattern, .value = -1, .expected = first_message(pattern)};
    r->waiting = r->expected < 0;
    if (!r->waiting)
        messages[r->expected].waiting = 0;
    MPI_Irecv(&r->value, 1, MPI_INT, pattern.source, pattern.tag, comms[pattern.comm], &r->request);
}

/* The acknowledgement follows the message through the same ring, so the message has then been seen. */
static void have_sent(envelope key)
{
    int order[] = {key.comm, key.tag, message_count}, taken = 0;
    MPI_Send(order, 3, MPI_INT, key.source, 0, control);
    MPI_Recv(NULL, 0, MPI_INT, key.source, 0, control, MPI_STATUS_IGNORE);
    for (int i = 0; i < receive_count && !taken; i++)
        if ((taken = receives[i].waiting && matches(receives[i].key, key))) {
            receives[i].waiting = 0;
            receives[i].expected = message_count;
        }
    messages[message_count++] = (event){.key = key, .waiting = !taken};
}

static void probe(envelope pattern)
{
    int found, expected = first_message(pattern);
    MPI_Status status;
    MPI_Iprobe(pattern.source, pattern.tag, comms[pattern.comm], &found, &status);
    CHECK_EQUAL(found, expected >= 0);
    if (found) {
        CHECK_EQUAL(status.MPI_SOURCE, messages[expected].key.source);
        CHECK_EQUAL(status.MPI_TAG, messages[expected].key.tag);
    }
}

static void cancel(event *r)
{
    MPI_Cancel(&r->request);
    r->waiting = 0;
}

static void check_receives(void)
{
    for (event *r = receives; r < receives + receive_count; r++) {
        MPI_Status status;
        int cancelled;
        MPI_Wait(&r->request, &status);
        MPI_Test_cancelled(&status, &cancelled);
        CHECK_EQUAL(cancelled, r->expected < 0);
        CHECK_EQUAL(r->value, r->expected);
        if (!cancelled)
            CHECK_EQUAL(status.MPI_TAG, messages[r->expected].key.tag);
    }
}

static void direct(uint64_t state, int tags)
{
    receive_count = message_count = 0;
    for (int i = 0; i < EVENTS; i++) {
        envelope key = {(int)draw(&state, COMMS), 1 + (int)draw(&state, size - 1), (int)draw(&state, tags)};
        envelope pattern = {key.comm, draw(&state, 5) ? key.source : MPI_ANY_SOURCE,
                            draw(&state, 9) ? key.tag : MPI_ANY_TAG};
        int64_t choice = draw(&state, 100), sends = i / 500 % 2 ? 70 : 15; /* each queue grows deep in turn */
        if (choice < sends)
            have_sent(key);
        else if (choice < 88)
            post(pattern);
        else if (choice < 96 || !receive_count)
            probe(pattern);
        else
            cancel(&receives[draw(&state, receive_count)]);
    }
    for (int i = 0; i < receive_count; i++)
        cancel(&receives[i]);
    for (int i = 0; i < message_count; i++)
        if (messages[i].waiting)
            post(messages[i].key);
    check_receives();
}

static void obey(void)
{
    for (int order[3]; MPI_Recv(order, 3, MPI_INT, 0, 0, control, MPI_STATUS_IGNORE), order[0] != STOP;) {
        MPI_Send(&order[2], 1, MPI_INT, 0, order[1], comms[order[0]]);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, control);
    }
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    MPI_Comm_dup(WORLD, &control);
    for (int i = 0; i < COMMS; i++)
        MPI_Comm_dup(WORLD, &comms[i]);
    if (rank == 0) {
        for (int tags = 1; tags <= 1000; tags *= 10)
            direct(seed() + (uint64_t)tags, tags);
        for (int other = 1; other < size; other++)
            MPI_Send(&(int){STOP}, 1, MPI_INT, other, 0, control);
    } else {
        obey();
    }
    return MPI_Finalize();
}
