/* MPI's point-to-point calls, on the engine's sends, receives and probes. */
#include "mpi/point_to_point.h"

#include "mpi/api.h"

weft_object weft_message_MESSAGE_NO_PROC = WEFT_PREDEFINED(WEFT_KIND_MESSAGE);

static weft_context *lock(weft_comm *comm)
{
    weft_lock_acquire(&comm->team.context.lane->lock);
    return &comm->team.context;
}

static void unlock(const weft_comm *comm) { weft_lock_release(&comm->team.context.lane->lock); }

/* These two return NULL if there is nothing to wait for. */

static weft_request *begin_send(weft_context *context, int dest, int tag, weft_buffer buffer, uint16_t flags)
{
    if (dest == WEFT_PROC_NULL ||
        (!(flags & WEFT_REQUEST_SYNCHRONOUS) && weft_send_at_once(context, WEFT_USER_TRAFFIC, dest, tag, buffer)))
        return NULL;
    weft_request *send = weft_request_for(context, WEFT_REQUEST_SEND | flags, dest, tag, buffer);
    weft_send_start(send);
    return send;
}

static weft_request *begin_receive(weft_context *context, int source, int tag, weft_buffer buffer)
{
    if (source == WEFT_PROC_NULL)
        return NULL;
    weft_request *receive = weft_request_for(context, WEFT_REQUEST_RECEIVE, source, tag, buffer);
    weft_receive_start(receive);
    return receive;
}

static void end_send(weft_request *send)
{
    if (!send)
        return;
    weft_request_wait(send);
    weft_request_free(send);
}

static int end_receive(weft_request *receive, weft_status *status)
{
    if (!receive) {
        *status = WEFT_NOBODY_STATUS;
        return WEFT_SUCCESS;
    }
    weft_request_wait(receive);
    *status = receive->status;
    int error = WEFT_UNLIKELY(status->error) ? weft_request_explain(receive) : WEFT_SUCCESS;
    weft_request_free(receive);
    return error;
}

int weft_mpi_send_slowly(weft_comm *comm, int dest, int tag, int mode, const weft_buffer *buffer,
                         weft_request **request)
{
    weft_context *context = lock(comm);
    weft_request *send = NULL;
    int error = WEFT_SUCCESS;
    if (mode == WEFT_SEND_BUFFERED)
        error = weft_buffered_send(comm, dest, tag, buffer);
    else
        send = begin_send(context, dest, tag, *buffer,
                          (mode == WEFT_SEND_SYNCHRONOUS ? WEFT_REQUEST_SYNCHRONOUS : 0) |
                              (request ? 0 : WEFT_REQUEST_BLOCKING));
    if (!request)
        end_send(send);
    else if (!error)
        *request = send ? send : &weft_request_finished;
    unlock(comm);
    return error;
}

int weft_mpi_receive_slowly(weft_comm *comm, int source, int tag, const weft_buffer *buffer, weft_status *status)
{
    int error = end_receive(begin_receive(lock(comm), source, tag, *buffer), status);
    unlock(comm);
    return error;
}

/* Persistent requests */

static void start_send(weft_request *send)
{
    if (send->rank == WEFT_PROC_NULL ||
        (!(send->flags & WEFT_REQUEST_SYNCHRONOUS) &&
         weft_send_at_once(send->context, WEFT_USER_TRAFFIC, send->rank, send->posted.pattern.tag, send->buffer)))
        weft_request_complete(send);
    else
        weft_send_start(send);
}

static void start_buffered(weft_request *send)
{
    send->status.error = weft_buffered_send(send->context->owner, send->rank, send->posted.pattern.tag, &send->buffer);
    weft_request_complete(send);
}

static void start_receive(weft_request *receive)
{
    if (receive->rank != WEFT_PROC_NULL) {
        weft_receive_start(receive);
        return;
    }
    receive->status = WEFT_NOBODY_STATUS;
    weft_request_complete(receive);
}

static weft_request *persist(weft_comm *comm, const weft_request_class *class, uint16_t flags, int rank, int tag,
                             weft_data data)
{
    weft_request *request = weft_request_for(lock(comm), flags, rank, tag, weft_data_buffer(data));
    request->class = class;
    weft_request_deactivate(request);
    unlock(comm);
    return request;
}

int weft_mpi_send_init(weft_data data, int dest, int tag, weft_comm *comm, weft_request **request, int mode)
{
    static const weft_request_class sending = {.start = start_send}, buffering = {.start = start_buffered};
    uint16_t flags = WEFT_REQUEST_SEND | (mode == WEFT_SEND_SYNCHRONOUS ? WEFT_REQUEST_SYNCHRONOUS : 0);
    *request = persist(comm, mode == WEFT_SEND_BUFFERED ? &buffering : &sending, flags, dest, tag, data);
    return WEFT_SUCCESS;
}

int weft_mpi_recv_init(weft_data data, int source, int tag, weft_comm *comm, weft_request **request)
{
    static const weft_request_class receiving = {.start = start_receive};
    *request = persist(comm, &receiving, WEFT_REQUEST_RECEIVE, source, tag, data);
    return WEFT_SUCCESS;
}

/* Sending and receiving at once */

typedef struct {
    weft_task task;
    weft_request *send, *receive, *whole;
    char *copy; /* of the outgoing data, when the incoming replace them */
} exchange;

/* With REPLACE, OUT is the same memory as IN, and is copied unless it can go at once. */
static exchange begin_exchange(weft_context *context, weft_buffer out, int dest, int send_tag, weft_buffer in,
                               int source, int receive_tag, bool replace, uint16_t flags)
{
    exchange x = {0};
    bool sent = dest == WEFT_PROC_NULL || weft_send_at_once(context, WEFT_USER_TRAFFIC, dest, send_tag, out);
    if (replace && !sent && source != WEFT_PROC_NULL)
        out = weft_bytes(x.copy = weft_buffer_snapshot(&out), out.bytes);
    x.receive = begin_receive(context, source, receive_tag, in);
    x.send = sent ? NULL : begin_send(context, dest, send_tag, out, flags);
    return x;
}

static int sendrecv(weft_data out, int dest, int send_tag, weft_data in, int source, int receive_tag, weft_comm *comm,
                    bool replace, weft_status *status)
{
    exchange x = begin_exchange(lock(comm), weft_data_buffer(out), dest, send_tag, weft_data_buffer(in), source,
                                receive_tag, replace, WEFT_REQUEST_BLOCKING);
    int error = end_receive(x.receive, status);
    end_send(x.send);
    unlock(comm);
    free(x.copy);
    return error;
}

int weft_mpi_sendrecv(weft_data out, int dest, int send_tag, weft_data in, int source, int receive_tag, weft_comm *comm,
                      weft_status *status)
{
    return sendrecv(out, dest, send_tag, in, source, receive_tag, comm, false, status);
}

int weft_mpi_sendrecv_replace(weft_data data, int dest, int send_tag, int source, int receive_tag, weft_comm *comm,
                              weft_status *status)
{
    return sendrecv(data, dest, send_tag, data, source, receive_tag, comm, true, status);
}

static bool advance_exchange(weft_task *task)
{
    exchange *x = (exchange *)task;
    weft_request *whole = x->whole;
    if ((x->send && !weft_request_done(x->send)) || (x->receive && !weft_request_done(x->receive)))
        return false;
    if (x->receive) { /* for the message about a truncation */
        whole->message_bytes = x->receive->message_bytes;
        whole->buffer.bytes = x->receive->buffer.bytes;
    }
    end_receive(x->receive, &whole->status);
    end_send(x->send);
    weft_task_stop(whole->lane, task);
    free(x->copy);
    free(x);
    weft_request_complete(whole);
    return true;
}

static int isendrecv(weft_data out, int dest, int send_tag, weft_data in, int source, int receive_tag, weft_comm *comm,
                     bool replace, weft_request **request)
{
    static const weft_task_class exchanging = {.advance = advance_exchange};
    weft_context *context = lock(comm);
    exchange *x = WEFT_NEW(exchange);
    *x = begin_exchange(context, weft_data_buffer(out), dest, send_tag, weft_data_buffer(in), source, receive_tag,
                        replace, 0);
    *request = x->whole = weft_request_new_of(context, NULL, NULL);
    weft_task_start(context->lane, &x->task, &exchanging);
    unlock(comm);
    return WEFT_SUCCESS;
}

int weft_mpi_isendrecv(weft_data out, int dest, int send_tag, weft_data in, int source, int receive_tag,
                       weft_comm *comm, weft_request **request)
{
    return isendrecv(out, dest, send_tag, in, source, receive_tag, comm, false, request);
}

int weft_mpi_isendrecv_replace(weft_data data, int dest, int send_tag, int source, int receive_tag, weft_comm *comm,
                               weft_request **request)
{
    return isendrecv(data, dest, send_tag, data, source, receive_tag, comm, true, request);
}

/* Probes. FLAG is NULL for a blocking one, and CLAIMED for one that leaves the message in place. */

static int probe(int source, int tag, weft_comm *comm, int *flag, weft_message **claimed, weft_status *status)
{
    weft_message *message = (weft_message *)&weft_message_MESSAGE_NO_PROC;
    *status = WEFT_NOBODY_STATUS;
    if (source != WEFT_PROC_NULL) {
        weft_context *context = lock(comm);
        if (!flag) {
            weft_envelope pattern = {context->id, source, tag};
            WEFT_WAIT_UNTIL((message = weft_probe(context, source, tag, status)), .lane = context->lane,
                            .context = context, .pattern = &pattern);
        } else if (!(message = weft_probe(context, source, tag, status))) {
            weft_lane_test(context->lane);
            message = weft_probe(context, source, tag, status);
        }
        if (message && claimed)
            weft_message_claim(context, message);
        unlock(comm);
    }
    if (flag)
        *flag = message != NULL;
    if (claimed)
        *claimed = message;
    return WEFT_SUCCESS;
}

int weft_mpi_probe(int source, int tag, weft_comm *comm, weft_status *status)
{
    return probe(source, tag, comm, NULL, NULL, status);
}
int weft_mpi_iprobe(int source, int tag, weft_comm *comm, int *flag, weft_status *status)
{
    return probe(source, tag, comm, flag, NULL, status);
}
int weft_mpi_mprobe(int source, int tag, weft_comm *comm, weft_message **message, weft_status *status)
{
    return probe(source, tag, comm, NULL, message, status);
}

int weft_mpi_improbe(int source, int tag, weft_comm *comm, int *flag, weft_message **message, weft_status *status)
{
    return probe(source, tag, comm, flag, message, status);
}

int weft_mpi_imrecv(weft_data data, weft_message **message, weft_request **request)
{
    *request = &weft_request_from_nobody;
    if ((weft_object *)*message != &weft_message_MESSAGE_NO_PROC) {
        weft_lane *lane = weft_message_context(*message)->lane;
        weft_lock_acquire(&lane->lock);
        *request = weft_receive_message(*message, 0, weft_data_buffer(data));
        weft_lock_release(&lane->lock);
    }
    *message = NULL;
    return WEFT_SUCCESS;
}

int weft_mpi_mrecv(weft_data data, weft_message **message, weft_status *status)
{
    weft_request *receive;
    weft_mpi_imrecv(data, message, &receive);
    weft_lane *lane = receive->lane;
    if (!lane)
        return end_receive(NULL, status);
    weft_lock_acquire(&lane->lock);
    int error = end_receive(receive, status);
    weft_lock_release(&lane->lock);
    return error;
}
