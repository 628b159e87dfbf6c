/* Buffered sends, and the buffers that users attach for them. */
#include "mpi/api.h"
#include "mpi/point_to_point.h"
#include "mpi/runtime.h"

static weft_send_buffer process_buffer;

static void release_copy(weft_request *send)
{
    weft_send_buffer *room = send->state;
    free(send->buffer.base);
    room->used -= send->buffer.bytes;
    room->messages--;
    weft_fence(); /* pairs with a sleeper's; a flush may be waiting in another lane */
    weft_member_wake(weft_runtime.job->self);
}

static bool fits(const weft_send_buffer *room, int64_t bytes)
{
    return room->base == WEFT_BUFFER_AUTOMATIC || room->used + bytes <= room->bytes;
}

static weft_send_buffer *buffer_for(weft_comm *comm)
{
    if (comm->send_buffer.base)
        return &comm->send_buffer;
    weft_session *session = comm->session ? weft_session_find(comm->session) : NULL;
    return session && session->send_buffer.base ? &session->send_buffer : &process_buffer;
}

int weft_buffered_send(weft_comm *comm, int dest, int tag, const weft_buffer *buffer)
{
    static const weft_request_class buffered = {.destroy = release_copy};
    weft_context *context = &comm->team.context;
    weft_send_buffer *room = buffer_for(comm);
    if (dest == WEFT_PROC_NULL)
        return WEFT_SUCCESS;
    while (!fits(room, buffer->bytes))
        if (!weft_lane_progress(context->lane))
            return WEFT_FAIL(WEFT_ERR_BUFFER,
                             "the message has %lld bytes, and the attached buffer has %lld free of %lld",
                             (long long)buffer->bytes, (long long)(room->bytes - room->used), (long long)room->bytes);
    if (weft_send_at_once(context, WEFT_USER_TRAFFIC, dest, tag, *buffer))
        return WEFT_SUCCESS;
    room->used += buffer->bytes;
    room->messages++;
    weft_request *send = weft_request_for(context, WEFT_REQUEST_SEND | WEFT_REQUEST_DETACHED, dest, tag,
                                          weft_bytes(weft_buffer_snapshot(buffer), buffer->bytes));
    send->class = &buffered;
    send->state = room;
    weft_send_start(send);
    return WEFT_SUCCESS;
}

static int attach(weft_send_buffer *room, void *base, int64_t bytes)
{
    if (room->base)
        return WEFT_FAIL(WEFT_ERR_BUFFER, "a buffer is already attached");
    if (!base && bytes)
        return WEFT_FAIL(WEFT_ERR_BUFFER, "buffer is NULL");
    room->base = base;
    room->bytes = base == WEFT_BUFFER_AUTOMATIC ? 0 : bytes;
    return WEFT_SUCCESS;
}

static int flush(const weft_send_buffer *room, weft_comm *comm)
{
    WEFT_TRY(weft_runtime_check());
    weft_lane *lane = comm->team.context.lane;
    weft_lock_acquire(&lane->lock);
    WEFT_WAIT_UNTIL(room->messages == 0, .lane = lane, .other_lanes = true);
    weft_lock_release(&lane->lock);
    return WEFT_SUCCESS;
}

static int detach(weft_send_buffer *room, weft_comm *comm, void *base, int64_t *bytes)
{
    WEFT_TRY(flush(room, comm));
    *(void **)base = room->base;
    *bytes = room->bytes;
    room->base = NULL;
    room->bytes = 0;
    return WEFT_SUCCESS;
}

static bool advance_flush(weft_task *task)
{
    weft_request *request = WEFT_CONTAINER(task, weft_request, task);
    if (((const weft_send_buffer *)request->state)->messages)
        return false;
    weft_task_stop(request->lane, task);
    weft_request_complete(request);
    return true;
}

static int start_flush(weft_send_buffer *room, weft_comm *comm, weft_request **request)
{
    static const weft_task_class flushing = {.advance = advance_flush};
    WEFT_TRY(weft_runtime_check());
    weft_lane *lane = comm->team.context.lane;
    weft_lock_acquire(&lane->lock);
    *request = weft_request_new_of(&comm->team.context, NULL, room);
    weft_task_start(lane, &(*request)->task, &flushing);
    weft_lock_release(&lane->lock);
    return WEFT_SUCCESS;
}

int weft_mpi_buffer_attach(void *base, int64_t bytes) { return attach(&process_buffer, base, bytes); }
int weft_mpi_buffer_detach(void *base, int64_t *bytes)
{
    return detach(&process_buffer, &weft_comm_COMM_SELF, base, bytes);
}
int weft_mpi_buffer_flush(void) { return flush(&process_buffer, &weft_comm_COMM_SELF); }
int weft_mpi_buffer_iflush(weft_request **request)
{
    return start_flush(&process_buffer, &weft_comm_COMM_SELF, request);
}

int weft_mpi_comm_attach_buffer(weft_comm *comm, void *base, int64_t bytes)
{
    return attach(&comm->send_buffer, base, bytes);
}
int weft_mpi_comm_detach_buffer(weft_comm *comm, void *base, int64_t *bytes)
{
    return detach(&comm->send_buffer, comm, base, bytes);
}
int weft_mpi_comm_flush_buffer(weft_comm *comm) { return flush(&comm->send_buffer, comm); }
int weft_mpi_comm_iflush_buffer(weft_comm *comm, weft_request **request)
{
    return start_flush(&comm->send_buffer, comm, request);
}

int weft_mpi_session_attach_buffer(weft_session *session, void *base, int64_t bytes)
{
    return attach(&session->send_buffer, base, bytes);
}
int weft_mpi_session_detach_buffer(weft_session *session, void *base, int64_t *bytes)
{
    return detach(&session->send_buffer, &weft_comm_COMM_SELF, base, bytes);
}
int weft_mpi_session_flush_buffer(weft_session *session) { return flush(&session->send_buffer, &weft_comm_COMM_SELF); }
int weft_mpi_session_iflush_buffer(weft_session *session, weft_request **request)
{
    return start_flush(&session->send_buffer, &weft_comm_COMM_SELF, request);
}
