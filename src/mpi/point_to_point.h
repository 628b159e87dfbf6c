/* The sends and receives that the bindings inline, so that a short message makes no call inside the library. */
#pragma once

#include "message/message.h"
#include "mpi/request.h"
#include "mpi/type.h"

/* The general ways. REQUEST is NULL for a blocking send. */
int weft_mpi_send_slowly(weft_comm *comm, int dest, int tag, int mode, const weft_buffer *buffer,
                         weft_request **request);
int weft_mpi_receive_slowly(weft_comm *comm, int source, int tag, const weft_buffer *buffer, weft_status *status);

/* Copies the message aside, if the attached buffer has room for it, and sends it. The caller holds the lock. */
int weft_buffered_send(weft_comm *comm, int dest, int tag, const weft_buffer *buffer);

extern weft_object weft_message_MESSAGE_NO_PROC;

static inline void *weft_message_subject(const weft_message *message)
{
    return (const weft_object *)message == &weft_message_MESSAGE_NO_PROC ? NULL : weft_message_context(message)->owner;
}

WEFT_INLINE int weft_mpi_isend(weft_data data, int dest, int tag, weft_comm *comm, weft_request **request, int mode)
{
    weft_context *context = &comm->team.context;
    weft_buffer buffer = weft_data_buffer(data);
    if (mode == WEFT_SEND_STANDARD && WEFT_LIKELY(dest >= 0 && weft_lock_enter_biased(&context->lane->lock))) {
        bool sent = weft_send_at_once(context, WEFT_USER_TRAFFIC, dest, tag, buffer);
        weft_lock_leave_biased();
        if (WEFT_LIKELY(sent)) {
            if (request)
                *request = &weft_request_finished;
            return WEFT_SUCCESS;
        }
    }
    weft_buffer copy = buffer; /* keeps BUFFER in registers on the other path */
    weft_request *made = NULL;
    int error = weft_mpi_send_slowly(comm, dest, tag, mode, &copy, request ? &made : NULL);
    if (request)
        *request = made;
    return error;
}

WEFT_INLINE int weft_mpi_send(weft_data data, int dest, int tag, weft_comm *comm, int mode)
{
    return weft_mpi_isend(data, dest, tag, comm, NULL, mode);
}

WEFT_INLINE int weft_mpi_recv(weft_data data, int source, int tag, weft_comm *comm, weft_status *status)
{
    weft_context *context = &comm->team.context;
    weft_buffer buffer = weft_data_buffer(data);
    if (WEFT_LIKELY(source >= 0 && weft_lock_enter_biased(&context->lane->lock))) {
        bool received = weft_receive_at_once(context, WEFT_USER_TRAFFIC, source, tag, buffer, status);
        weft_lock_leave_biased();
        if (WEFT_LIKELY(received))
            return WEFT_SUCCESS;
    }
    weft_buffer copy = buffer;
    return weft_mpi_receive_slowly(comm, source, tag, &copy, status);
}

WEFT_INLINE int weft_mpi_irecv(weft_data data, int source, int tag, weft_comm *comm, weft_request **request)
{
    weft_context *context = &comm->team.context;
    if (WEFT_UNLIKELY(source == WEFT_PROC_NULL)) {
        *request = &weft_request_from_nobody;
        return WEFT_SUCCESS;
    }
    weft_lock_acquire(&context->lane->lock);
    *request = weft_request_for(context, WEFT_REQUEST_RECEIVE, source, tag, weft_data_buffer(data));
    weft_receive_start(*request);
    weft_lock_release(&context->lane->lock);
    return WEFT_SUCCESS;
}
