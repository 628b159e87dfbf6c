/* The receiving side: reading packets from a link, and joining messages with receives. */
#include "base/error.h"
#include "message/packets.h"

/* Bounds one poll, so that a flood from one peer cannot starve the rest. */
enum { PACKETS_AT_ONCE = 256 };

WEFT_INLINE void record_match(weft_request *receive, const weft_envelope *envelope, int64_t bytes)
{
    receive->status.source = envelope->source;
    receive->status.tag = envelope->tag;
    receive->status.bytes = bytes;
    if (WEFT_UNLIKELY(bytes > receive->buffer.bytes)) {
        receive->status.error = WEFT_ERR_TRUNCATE;
        receive->status.bytes = receive->buffer.bytes;
        receive->message_bytes = bytes;
    }
}

void weft_receive_match(weft_request *receive, weft_link *link, const weft_envelope *envelope, int64_t bytes)
{
    record_match(receive, envelope, bytes);
    receive->link = link;
    receive->message_bytes = bytes;
}

int weft_request_explain(const weft_request *request)
{
    const weft_status *status = &request->status;
    if (status->error != WEFT_ERR_TRUNCATE)
        return status->error;
    if (request->flags & WEFT_REQUEST_COLLECTIVE)
        return WEFT_FAIL(WEFT_ERR_TRUNCATE, WEFT_COLLECTIVE_MISMATCH);
    return WEFT_FAIL(WEFT_ERR_TRUNCATE, "a message of %lld bytes from rank %d, tag %d, does not fit in %lld",
                     (long long)request->message_bytes, status->source, status->tag, (long long)request->buffer.bytes);
}

/* Stores what fits of the LENGTH bytes that lie AT bytes into the message. */
static void store(weft_request *receive, int64_t at, int64_t length, const char *data)
{
    length = weft_min(length, receive->status.bytes - at);
    if (length > 0)
        weft_unpack(&receive->buffer, at, length, data);
}

/* Gives RECEIVE the first LENGTH bytes of an eager message, and the rest as it comes. */
static void begin_eager(weft_request *receive, const char *data, int64_t length, uint32_t flags, uint32_t sender)
{
    weft_link *link = receive->link;
    if (flags & FLAG_SYNCHRONOUS)
        weft_link_settle(link, sender, 1);
    store(receive, 0, length, data);
    if (length == receive->message_bytes) {
        weft_request_conclude(receive);
        return;
    }
    link->inflow_message = NULL;
    link->inflow_request = receive;
    link->inflow_at = length;
    link->inflow_bytes = receive->message_bytes;
}

static void continue_eager(weft_link *link, int64_t length, const char *payload)
{
    weft_request *receive = link->inflow_request;
    if (receive)
        store(receive, link->inflow_at, length, payload);
    else if (link->inflow_message)
        memcpy(link->inflow_message->data + link->inflow_at, payload, (size_t)length);
    if ((link->inflow_at += length) < link->inflow_bytes)
        return;
    link->inflow_request = NULL;
    link->inflow_message = NULL;
    if (receive)
        weft_request_conclude(receive);
}

enum { SPECULATED = WEFT_REQUEST_ADVERTISED | WEFT_REQUEST_UNADVERTISED };

static void deliver_packet(weft_link *link, weft_request *receive, const weft_packet *packet, const char *payload)
{
    if (receive->flags & SPECULATED)
        weft_speculation_learn(receive, packet->kind);
    if (packet->kind == WEFT_PACKET_SHORT) {
        weft_receive_match(receive, link, &packet->envelope, packet->length);
        begin_eager(receive, packet->data, packet->length, 0, 0);
        return;
    }
    weft_receive_match(receive, link, &packet->envelope, (int64_t)packet->words[WORD_BYTES]);
    if (packet->kind == WEFT_PACKET_EAGER)
        begin_eager(receive, payload, packet->length, packet->flags, packet_sender(packet));
    else
        weft_rendezvous_accept(receive, packet_sender(packet), packet->words[WORD_ADDRESS], packet->flags);
}

WEFT_INLINE void on_envelope(weft_link *link, const weft_packet *packet, const char *payload)
{
    link->envelopes_seen++;
    weft_posted *posted = weft_matcher_take_posted(&link->lane->matcher, &packet->envelope);
    if (!posted) {
        weft_unexpected_keep(link, packet, payload);
        return;
    }
    weft_request *receive = WEFT_CONTAINER(posted, weft_request, posted);
    if (packet->kind != WEFT_PACKET_SHORT || receive->flags & SPECULATED || receive->buffer.layout) {
        deliver_packet(link, receive, packet, payload);
        return;
    }
    record_match(receive, &packet->envelope, packet->length);
    weft_copy_small(receive->buffer.base, packet->data, (size_t)receive->status.bytes);
    weft_request_complete(receive);
}

static bool on_other(weft_link *link, const weft_packet *packet)
{
    const char *payload = weft_endpoint_payload(&link->endpoint, packet);
    if (packet->kind <= WEFT_PACKET_OFFER)
        on_envelope(link, packet, payload);
    else if (packet->kind == WEFT_PACKET_MORE)
        continue_eager(link, packet->length, payload);
    else if (!link->lane->engine->handlers[packet->kind](link, packet, payload))
        return false;
    if (packet->length)
        weft_endpoint_free_payload(&link->endpoint, packet);
    return true;
}

bool weft_link_poll(weft_link *link)
{
    weft_reader *reader = &link->endpoint.in;
    weft_lane *lane = link->lane;
    int handled = 0;
    lane->counters.posted_depth = weft_max(lane->counters.posted_depth, lane->matcher.posted_count);
    for (const weft_packet *packet; handled < PACKETS_AT_ONCE && (packet = weft_reader_peek(reader)); handled++) {
        /* Its receive may be the caller's next call, and until then the ring is the best place for it. */
        if (handled && !lane->matcher.posted_count && packet->kind <= WEFT_PACKET_EAGER)
            break;
        if (packet->kind == WEFT_PACKET_SHORT)
            on_envelope(link, packet, NULL);
        else if (!on_other(link, packet))
            break;
        weft_reader_advance(reader);
    }
    if (handled) {
        weft_endpoint_consumed(&link->endpoint);
        weft_lane_wake(lane);
    }
    return handled;
}

bool weft_receive_one_packet(weft_link *link, const weft_buffer *buffer, weft_status *status)
{
    weft_reader *reader = &link->endpoint.in;
    const weft_packet *packet = reader->next;
    if (status->bytes > buffer->bytes)
        return false;
    if (packet->kind == WEFT_PACKET_SHORT) {
        weft_unpack(buffer, 0, status->bytes, packet->data);
    } else {
        if (packet->kind != WEFT_PACKET_EAGER || packet->flags || packet->words[WORD_BYTES] != packet->length)
            return false;
        weft_unpack(buffer, 0, status->bytes, weft_endpoint_payload(&link->endpoint, packet));
        weft_endpoint_free_payload(&link->endpoint, packet);
    }
    link->envelopes_seen++;
    weft_reader_advance(reader);
    weft_endpoint_consumed(&link->endpoint);
    return true;
}

static void deliver_message(weft_request *receive, weft_message *message)
{
    weft_link *link = message->link;
    weft_receive_match(receive, link, &message->arrived.envelope, message->bytes);
    if (message->kind == WEFT_PACKET_OFFER)
        weft_rendezvous_accept(receive, message->sender, message->address, message->flags);
    else
        begin_eager(receive, message->data, link->inflow_message == message ? link->inflow_at : message->bytes,
                    message->flags, message->sender);
    weft_unexpected_free(link->lane, message);
}

void weft_receive_start_slowly(weft_request *receive)
{
    weft_matcher *matcher = &receive->lane->matcher;
    weft_arrived *arrived =
        matcher->arrived_count ? weft_matcher_find_arrived(matcher, &receive->posted.pattern) : NULL;
    if (arrived) {
        weft_matcher_remove_arrived(matcher, arrived);
        deliver_message(receive, WEFT_CONTAINER(arrived, weft_message, arrived));
        return;
    }
    if (receive->buffer.bytes <= weft_tunables.eager_limit || receive->rank == WEFT_ANY_SOURCE) {
        weft_matcher_post(matcher, &receive->posted);
        return;
    }
    /* An offer that is already in the ring can be granted now, before the caller goes off to compute. */
    weft_link *link = receive->link = weft_context_link(receive->context, receive->rank);
    const weft_packet *next = weft_reader_peek(&link->endpoint.in);
    if (!next || next->kind > WEFT_PACKET_OFFER || !weft_matches(&receive->posted.pattern, &next->envelope))
        weft_speculate(receive);
    weft_matcher_post(matcher, &receive->posted);
    if (next && next->kind == WEFT_PACKET_OFFER)
        weft_link_poll(link);
}

weft_request *weft_receive_message(weft_message *message, uint16_t flags, weft_buffer buffer)
{
    weft_context *context = message->context;
    const weft_envelope *envelope = &message->arrived.envelope;
    weft_request *receive =
        weft_request_for(context, flags | WEFT_REQUEST_RECEIVE, envelope->source, envelope->tag, buffer);
    weft_context_drop(context);
    deliver_message(receive, message);
    return receive;
}

void weft_receive_cancel(weft_request *receive)
{
    if (receive->posted.where == WEFT_NOT_POSTED)
        return;
    if (receive->flags & WEFT_REQUEST_ADVERTISED) {
        weft_advert_revoke(receive);
        return;
    }
    weft_lane *lane = receive->lane;
    weft_matcher_withdraw(&lane->matcher, &receive->posted);
    receive->status = WEFT_EMPTY_STATUS;
    receive->status.cancelled = true;
    weft_request_conclude(receive);
    weft_lane_wake(lane);
}
