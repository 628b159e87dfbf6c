/* Starting and cancelling sends. */
#include "message/packets.h"

static void free_copy(weft_request *send) { free(send->buffer.base); }

/* Completes SEND and goes on with a request of the engine's own, from a copy of the data. */
static weft_request *copy_aside(weft_request *send)
{
    static const weft_request_class owns_copy = {.destroy = free_copy};
    weft_buffer copy = weft_bytes(weft_buffer_snapshot(&send->buffer), send->buffer.bytes);
    uint16_t flags = (send->flags & WEFT_REQUEST_COLLECTIVE) | WEFT_REQUEST_SEND | WEFT_REQUEST_DETACHED;
    weft_request *heir = weft_request_for(send->context, flags, send->rank, send->posted.pattern.tag, copy);
    heir->class = &owns_copy;
    heir->link = send->link;
    heir->protocol = WEFT_PROTOCOL_AUTO;
    send->lane->counters.buffered_sends++;
    weft_request_complete(send);
    return heir;
}

/* Copies that wait for their receives are held to the same bound as messages that do. */
static bool may_buffer(const weft_request *send)
{
    return !(send->flags & WEFT_REQUEST_SYNCHRONOUS) && !(send->link->obstacles & WEFT_THROTTLED) &&
           send->buffer.bytes * (send->link->answers_due + 1) <= weft_tunables.unexpected_limit;
}

static void send_eagerly(weft_request *send)
{
    send->next = 0;
    send->end = send->buffer.bytes;
    send->remaining = 1;
    if (send->flags & WEFT_REQUEST_SYNCHRONOUS) {
        send->remaining++;
        weft_request_expect_answer(send);
    }
    weft_link_send_eager(send->link, send);
}

void weft_send_start(weft_request *send)
{
    weft_link *link = send->link = weft_context_link(send->context, send->rank);
    weft_envelope envelope = weft_send_envelope(send);
    bool large = send->buffer.bytes > weft_max(weft_tunables.eager_limit, WEFT_INLINE_BYTES);
    send->status = WEFT_EMPTY_STATUS;
    if (large)
        weft_link_poll(link); /* an advertisement may have come */
    if (link->obstacles & WEFT_THROTTLED)
        weft_link_refresh(link);
    weft_advert advert;
    bool advertised = link->advert_count && weft_advert_take(link, &envelope, &advert);
    weft_link_note_envelope(link, envelope.tag);
    if (!large && !(link->obstacles & WEFT_THROTTLED)) {
        send_eagerly(send);
        return;
    }
    send->protocol = weft_protocol_assigned(send);
    if (send->protocol == WEFT_PROTOCOL_BUFFERED) {
        send->protocol = WEFT_PROTOCOL_AUTO;
        if (may_buffer(send))
            send = copy_aside(send);
    }
    weft_rendezvous_send(send, advertised ? &advert : NULL);
}

void weft_send_cancel(weft_request *send)
{
    /* A message that needs no answer is as good as delivered. */
    if (!weft_request_done(send) && send->flags & WEFT_REQUEST_ANSWER_DUE)
        weft_link_send(send->link,
                       &(weft_packet){.kind = WEFT_PACKET_CANCEL, .words = {[WORD_REQUESTS] = send->number}});
}

bool weft_on_cancelled(weft_link *link, const weft_packet *packet, const char *payload)
{
    (void)payload;
    weft_request *send = weft_request_find(link->lane, packet_sender(packet));
    send->status.cancelled = true;
    weft_request_conclude(send);
    return true;
}
