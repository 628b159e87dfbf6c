/* Partitioned communication. Each request has a context of its own, and greets its partner once, when it is made,
 * with that context's id and the size of its partitions. From then on each of the sender's partitions is one message,
 * tagged with its number. The lane's lock guards everything here. */
#include "message/packets.h"
#include "mpi/api.h"
#include "mpi/request.h"
#include "mpi/type.h"

typedef struct {
    uint32_t context_id;
    int32_t partitions;
    int64_t partition_bytes;
} greeting;

typedef struct {
    weft_context context; /* held by the request and by each message in flight */
    weft_route route;
    weft_request *request;
    weft_task connecting;
    weft_request *listener; /* the receive of the partner's greeting; NULL once that has been read */
    greeting own, senders;
    char *base;
    weft_layout *layout;
    int unfinished;   /* messages of this run */
    bool *ready;      /* the sender's: for each partition, in this run */
    int64_t *missing; /* the receiver's: bytes of each partition, in this run */
} channel;

static bool is_sender(const channel *c) { return c->request->flags & WEFT_REQUEST_SEND; }

static void finish_run(channel *c)
{
    weft_lane_wake(c->context.lane);
    weft_request_complete(c->request);
}

static void finish_message(channel *c)
{
    if (--c->unfinished == 0)
        finish_run(c);
}

/* The bytes that this end has for the sender's partition INDEX, which lie *OFFSET into the packed data. */
static int64_t share_of(const channel *c, int index, int64_t *offset)
{
    int64_t room = c->request->buffer.bytes;
    *offset = weft_min(index * c->senders.partition_bytes, room);
    return weft_min(c->senders.partition_bytes, room - *offset);
}

/* The sender's partitions may end within an element of the receiver's datatype, where no buffer can. */
static bool needs_staging(const channel *c)
{
    return c->request->buffer.layout && c->senders.partition_bytes % c->layout->piece.size;
}

static weft_buffer slice(const channel *c, int index)
{
    int64_t offset, bytes = share_of(c, index, &offset);
    if (!c->request->buffer.layout)
        return weft_bytes(weft_offset(c->request->buffer.base, offset), bytes);
    if (needs_staging(c))
        return weft_bytes(weft_allocate(bytes), bytes);
    int64_t size = c->layout->piece.size;
    return weft_buffer_of(weft_offset(c->base, offset / size * c->layout->extent), bytes / size, c->layout);
}

/* The messages free themselves as they complete, which calls these two. */

static void on_sent(weft_request *send) { finish_message((channel *)send->context); }

static void on_received(weft_request *receive)
{
    channel *c = (channel *)receive->context;
    int64_t offset, bytes = share_of(c, receive->posted.pattern.tag, &offset), each = c->own.partition_bytes;
    if (needs_staging(c)) {
        weft_unpack(&c->request->buffer, offset, bytes, receive->buffer.base);
        free(receive->buffer.base);
    }
    for (int64_t end = offset + bytes; offset < end;) {
        int64_t index = offset / each, next = weft_min(end, (index + 1) * each);
        c->missing[index] -= next - offset;
        offset = next;
    }
    finish_message(c);
}

static void send_partition(channel *c, int index)
{
    static const weft_request_class sending = {.destroy = on_sent};
    weft_buffer buffer = slice(c, index);
    if (c->request->rank == WEFT_PROC_NULL || weft_send_at_once(&c->context, WEFT_USER_TRAFFIC, 0, index, buffer)) {
        finish_message(c);
        return;
    }
    weft_request *send = weft_request_for(&c->context, WEFT_REQUEST_SEND | WEFT_REQUEST_DETACHED, 0, index, buffer);
    send->class = &sending;
    weft_send_start(send);
}

static void receive_partition(channel *c, int index)
{
    static const weft_request_class receiving = {.destroy = on_received};
    weft_request *receive =
        weft_request_for(&c->context, WEFT_REQUEST_RECEIVE | WEFT_REQUEST_DETACHED, 0, index, slice(c, index));
    receive->class = &receiving;
    weft_receive_start(receive);
}

static void describe_message(const channel *c)
{
    weft_request *request = c->request;
    request->message_bytes = c->senders.partitions * c->senders.partition_bytes;
    request->status = (weft_status){
        .source = request->rank,
        .tag = request->rank == WEFT_PROC_NULL ? WEFT_ANY_TAG : request->posted.pattern.tag,
        .error = request->message_bytes > request->buffer.bytes ? WEFT_ERR_TRUNCATE : WEFT_SUCCESS,
        .bytes = weft_min(request->message_bytes, request->buffer.bytes),
    };
}

/* Starts whatever can move, once the request is both started and connected. */
static void begin_run(channel *c)
{
    bool sender = is_sender(c);
    int partitions = c->senders.partitions;
    if (!sender)
        describe_message(c);
    c->unfinished = partitions;
    weft_context_hold(&c->context); /* the last message may free an abandoned request */
    if (!partitions)
        finish_run(c);
    for (int index = 0; index < partitions; index++) {
        if (!sender)
            receive_partition(c, index);
        else if (c->ready[index])
            send_partition(c, index);
    }
    weft_context_drop(&c->context);
}

static bool try_to_connect(channel *c)
{
    if (!c->listener)
        return true;
    if (!weft_request_done(c->listener))
        return false;
    const greeting *theirs = c->listener->state;
    c->route.id = theirs->context_id;
    if (!is_sender(c))
        c->senders = *theirs;
    weft_request_free(c->listener);
    c->listener = NULL;
    return true;
}

static bool advance_connection(weft_task *task)
{
    channel *c = WEFT_CONTAINER(task, channel, connecting);
    if (!try_to_connect(c))
        return false;
    weft_task_stop(c->context.lane, task);
    begin_run(c);
    return true;
}

static void start(weft_request *request)
{
    static const weft_task_class connecting = {.advance = advance_connection};
    channel *c = request->state;
    for (int index = 0; index < c->own.partitions; index++) {
        if (is_sender(c))
            c->ready[index] = false;
        else
            c->missing[index] = c->own.partition_bytes;
    }
    if (try_to_connect(c))
        begin_run(c);
    else
        weft_task_start(request->lane, &c->connecting, &connecting);
}

static int refuse_to_cancel(weft_request *request)
{
    (void)request;
    return WEFT_FAIL(WEFT_ERR_REQUEST, "a partitioned operation cannot be cancelled");
}

static void destroy_channel(weft_context *context)
{
    channel *c = (channel *)context;
    weft_context_unregister(context->lane->engine, context);
    weft_layout_drop(c->layout);
    free(c->ready);
    free(c->missing);
    free(c);
}

static void destroy_request(weft_request *request)
{
    channel *c = request->state;
    if (c->listener) /* it stays posted, or its greeting would go to the next request */
        weft_request_detach(c->listener);
    weft_context_drop(&c->context);
}

static const weft_request_class partitioned = {.start = start, .cancel = refuse_to_cancel, .destroy = destroy_request};

/* Greetings travel with the communicator's collective traffic, so that no receive of the user's sees them. A source
 * that is no rank keeps them from collectives too, and tells a sender's from a receiver's. */
static int greeting_source(int rank, bool sender) { return WEFT_ANY_SOURCE - 1 - 2 * rank - sender; }

static void free_greeting(weft_request *listener) { free(listener->state); }

static void exchange_greetings(channel *c, weft_context *shared, int rank, int tag)
{
    static const weft_request_class listening = {.destroy = free_greeting};
    greeting *theirs = WEFT_NEW(greeting);
    c->listener = weft_request_for(shared, WEFT_REQUEST_RECEIVE | WEFT_REQUEST_COLLECTIVE, rank, tag,
                                   weft_bytes(theirs, sizeof *theirs));
    c->listener->posted.pattern.source = greeting_source(rank, !is_sender(c));
    c->listener->class = &listening;
    c->listener->state = theirs;
    weft_receive_start(c->listener);

    weft_link *link = weft_context_link(shared, rank);
    c->route = shared->routes[rank];
    weft_packet packet = {
        .kind = WEFT_PACKET_EAGER,
        .length = sizeof c->own,
        .envelope = {c->route.id + WEFT_COLLECTIVE_TRAFFIC, greeting_source(shared->rank, is_sender(c)), tag},
        .words = {[WORD_BYTES] = sizeof c->own},
    };
    weft_link_note_envelope(link, tag);
    weft_link_send_with(link, &packet, (const char *)&c->own);
}

static int check_buffer(const char *base, int partitions, int64_t count, const weft_type *type)
{
    if (partitions < 0)
        return WEFT_FAIL(WEFT_ERR_ARG, "partitions is %d; it must not be negative", partitions);
    if (count < 0)
        return WEFT_FAIL(WEFT_ERR_COUNT, "count is %lld; it must not be negative", (long long)count);
    int64_t bytes;
    if (__builtin_mul_overflow(count, weft_max(weft_type_size(type), 1), &bytes) ||
        __builtin_mul_overflow(bytes, partitions, &bytes))
        return WEFT_FAIL(WEFT_ERR_COUNT, "%d partitions of %lld elements are too large", partitions, (long long)count);
    if (bytes && weft_type_size(type) && (base == WEFT_IN_PLACE || (!base && !type->true_lb)))
        return WEFT_FAIL(WEFT_ERR_BUFFER, "buf is %s", base ? "MPI_IN_PLACE" : "NULL");
    return WEFT_SUCCESS;
}

static int create(uint16_t role, const void *base, int partitions, int64_t count, weft_type *type, int rank, int tag,
                  weft_comm *comm, weft_request **request)
{
    WEFT_TRY(check_buffer(base, partitions, count, type));
    weft_context *shared = &comm->team.context;
    weft_lane *lane = shared->lane;
    channel *c = WEFT_NEW(channel);
    c->context = (weft_context){.lane = lane, .routes = &c->route, .size = 1, .holds = 1, .destroy = destroy_channel};
    weft_context_register(lane->engine, &c->context);
    c->own = (greeting){c->context.id, partitions, count * weft_type_size(type)};
    c->base = (char *)base;
    weft_layout_hold(c->layout = type->layout);
    if (role == WEFT_REQUEST_SEND) {
        c->senders = c->own;
        c->ready = WEFT_NEW_ARRAY(bool, partitions);
    } else {
        c->missing = WEFT_NEW_ARRAY(int64_t, partitions);
    }
    weft_lock_acquire(&lane->lock);
    *request = c->request =
        weft_request_for(shared, role, rank, tag, weft_buffer_of(base, partitions * count, c->layout));
    c->request->class = &partitioned;
    c->request->state = c;
    weft_request_deactivate(c->request);
    if (rank != WEFT_PROC_NULL)
        exchange_greetings(c, shared, rank, tag);
    weft_lock_release(&lane->lock);
    return WEFT_SUCCESS;
}

int weft_mpi_psend_init(const void *base, int partitions, int64_t count, weft_type *type, int dest, int tag,
                        weft_comm *comm, weft_info *info, weft_request **request)
{
    (void)info;
    return create(WEFT_REQUEST_SEND, base, partitions, count, type, dest, tag, comm, request);
}

int weft_mpi_precv_init(void *base, int partitions, int64_t count, weft_type *type, int source, int tag,
                        weft_comm *comm, weft_info *info, weft_request **request)
{
    (void)info;
    return create(WEFT_REQUEST_RECEIVE, base, partitions, count, type, source, tag, comm, request);
}

/* Takes the lock, if REQUEST is a partitioned one of ROLE. */
static int enter(weft_request *request, uint16_t role)
{
    if (request->class == &partitioned) {
        weft_lock_acquire(&request->lane->lock);
        if (request->flags & role)
            return WEFT_SUCCESS;
        weft_lock_release(&request->lane->lock);
    }
    return WEFT_FAIL(WEFT_ERR_REQUEST, "the request is not a partitioned %s",
                     role == WEFT_REQUEST_SEND ? "send" : "receive");
}

static int check_partition(const channel *c, int index)
{
    if (index < 0 || index >= c->own.partitions)
        return WEFT_FAIL(WEFT_ERR_ARG, "there is no partition %d; the request has %d", index, c->own.partitions);
    return WEFT_SUCCESS;
}

/* COUNT partitions: those of LIST, or else a range from FIRST. */
typedef struct {
    const int *list;
    int first;
    int64_t count;
} selection;

static int selected(selection s, int64_t i) { return s.list ? s.list[i] : (int)(s.first + i); }

/* Marks all of the selection, or none of it. */
static int mark(channel *c, selection s)
{
    if (c->request->flags & WEFT_REQUEST_INACTIVE)
        return WEFT_FAIL(WEFT_ERR_REQUEST, "the request has not been started");
    for (int64_t i = 0; i < s.count; i++) {
        int index = selected(s, i), error = check_partition(c, index);
        if (!error && c->ready[index])
            error = WEFT_FAIL(WEFT_ERR_ARG, "partition %d is already ready", index);
        if (error) {
            while (i--)
                c->ready[selected(s, i)] = false;
            return error;
        }
        c->ready[index] = true;
    }
    return WEFT_SUCCESS;
}

static int make_ready(weft_request *request, selection s)
{
    WEFT_TRY(enter(request, WEFT_REQUEST_SEND));
    channel *c = request->state;
    int error = mark(c, s);
    if (c->listener)
        weft_lane_progress(request->lane); /* connecting sends all that is marked */
    else
        for (int64_t i = 0; !error && i < s.count; i++)
            send_partition(c, selected(s, i));
    weft_lock_release(&request->lane->lock);
    return error;
}

int weft_mpi_pready(int partition, weft_request *request)
{
    return weft_mpi_pready_range(partition, partition, request);
}

int weft_mpi_pready_range(int low, int high, weft_request *request)
{
    if (low > high)
        return WEFT_FAIL(WEFT_ERR_ARG, "partition_low is %d, which is above partition_high, %d", low, high);
    return make_ready(request, (selection){.first = low, .count = (int64_t)high - low + 1});
}

int weft_mpi_pready_list(int length, const int *partitions, weft_request *request)
{
    if (length < 0)
        return WEFT_FAIL(WEFT_ERR_ARG, "length is %d; it must not be negative", length);
    return make_ready(request, (selection){.list = partitions, .count = length});
}

/* Empty partitions arrive with the end of the run. */
static bool has_arrived(const channel *c, int index)
{
    return weft_request_done(c->request) || (c->own.partition_bytes && !c->missing[index]);
}

int weft_mpi_parrived(weft_request *request, int partition, int *flag)
{
    *flag = true;
    if (!request)
        return WEFT_SUCCESS;
    WEFT_TRY(enter(request, WEFT_REQUEST_RECEIVE));
    const channel *c = request->state;
    int error = check_partition(c, partition);
    if (!error && !has_arrived(c, partition)) {
        weft_lane_test(request->lane);
        *flag = has_arrived(c, partition);
    }
    weft_lock_release(&request->lane->lock);
    return error;
}
