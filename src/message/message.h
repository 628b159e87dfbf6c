/* Sending and receiving. Short messages go from here into the ring, and out of it, inline. */
#pragma once

#include "datatype/pack.h"
#include "message/request.h"

/* A message up to this size travels as one packet. */
enum { WEFT_ONE_PACKET_BYTES = 8192 };

/* Makes sure of a free packet on LINK and returns room for its payload of LENGTH. Returns NULL if the ring is full,
 * and then the peer will wake this process when it is not. */
char *weft_link_reserve(weft_link *link, int64_t length);

/* Sends a packet after whatever the link has queued. It never waits, so a handler can always answer. */
void weft_link_send_with(weft_link *link, const weft_packet *packet, const char *payload);
static inline void weft_link_send(weft_link *link, const weft_packet *packet)
{
    weft_link_send_with(link, packet, NULL);
}

/* Counts an envelope, and keeps its tag for judging advertisements that cross it. */
WEFT_INLINE void weft_link_note_envelope(weft_link *link, int tag)
{
    link->recent_tags[link->envelopes_sent++ % WEFT_RECENT_TAGS] = tag;
}

bool weft_send_one_packet(weft_link *link, weft_envelope envelope, const weft_buffer *buffer);

/* Sends a whole standard-mode message now, if it is one packet and nothing stands in its way. */
WEFT_INLINE bool weft_send_at_once(weft_context *context, int traffic, int rank, int tag, weft_buffer buffer)
{
    const weft_route *route = &context->routes[rank];
    weft_link *link = route->link;
    weft_writer *writer = &link->endpoint.out;
    if (WEFT_UNLIKELY(link->obstacles || !weft_writer_has_slot(writer)))
        return false;
    weft_envelope envelope = {route->id + (uint32_t)traffic, context->rank, tag};
    if (buffer.layout || buffer.bytes > WEFT_INLINE_BYTES) {
        weft_buffer copy = buffer; /* keeps BUFFER in registers on the other path */
        return weft_send_one_packet(link, envelope, &copy);
    }
    weft_link_note_envelope(link, tag);
    weft_packet *packet = weft_writer_slot(writer);
    weft_copy_small(packet->data, buffer.base, (size_t)buffer.bytes);
    packet->kind = WEFT_PACKET_SHORT;
    packet->length = (uint16_t)buffer.bytes;
    packet->envelope = envelope;
    weft_endpoint_commit(&link->endpoint, packet);
    return true;
}

/* A send or a receive, as FLAGS say, that is not yet started. */
WEFT_INLINE weft_request *weft_request_for(weft_context *context, uint16_t flags, int rank, int tag, weft_buffer buffer)
{
    weft_request *request = weft_request_new(context, flags);
    request->buffer = buffer;
    weft_layout_hold(buffer.layout);
    request->rank = rank;
    request->posted.pattern = (weft_envelope){context->id + !!(flags & WEFT_REQUEST_COLLECTIVE), rank, tag};
    return request;
}

void weft_send_start(weft_request *send);
void weft_receive_start_slowly(weft_request *receive);

WEFT_INLINE void weft_receive_start(weft_request *receive)
{
    weft_lane *lane = receive->lane;
    if (WEFT_UNLIKELY(lane->matcher.arrived_count || receive->buffer.bytes > weft_tunables.eager_limit))
        weft_receive_start_slowly(receive);
    else
        weft_matcher_post(&lane->matcher, &receive->posted);
}

bool weft_receive_one_packet(weft_link *link, const weft_buffer *buffer, weft_status *status);

/* Takes a message from RANK straight out of its ring, with no request, spinning a moment if none is there yet.
 * Returns false, having changed nothing, whenever order or size calls for the general way. */
WEFT_INLINE bool weft_receive_at_once(weft_context *context, int traffic, int rank, int tag, weft_buffer buffer,
                                      weft_status *status)
{
    weft_lane *lane = context->lane;
    if (WEFT_UNLIKELY(lane->matcher.posted_count | lane->matcher.arrived_count))
        return false;
    weft_link *link = context->routes[rank].link;
    const weft_packet *packet;
    for (uint32_t turns = 0; !(packet = weft_reader_peek(&link->endpoint.in)); turns++) {
        if (turns >= lane->quick_turns || buffer.bytes > WEFT_ONE_PACKET_BYTES || !weft_list_empty(&lane->tasks))
            return false;
        weft_relax();
    }
    if (WEFT_UNLIKELY(packet->envelope.context != context->id + (uint32_t)traffic ||
                      (packet->envelope.tag != tag && tag != WEFT_ANY_TAG) ||
                      (traffic == WEFT_COLLECTIVE_TRAFFIC &&
                       packet->envelope.source != rank))) /* partitioned requests greet under other sources */
        return false;
    *status = (weft_status){.source = rank, .tag = packet->envelope.tag, .bytes = packet->length};
    if (packet->kind != WEFT_PACKET_SHORT || buffer.layout) {
        weft_buffer copy = buffer;
        return weft_receive_one_packet(link, &copy, status);
    }
    if (WEFT_UNLIKELY(packet->length > buffer.bytes))
        return false;
    weft_copy_small(buffer.base, packet->data, packet->length);
    link->envelopes_seen++;
    weft_reader_advance(&link->endpoint.in);
    weft_endpoint_consumed(&link->endpoint);
    return true;
}

/* Asks for a send or a receive to be cancelled. It completes either way, without the peer's application. */
void weft_send_cancel(weft_request *send);
void weft_receive_cancel(weft_request *receive);

/* The oldest waiting message that matches, if any, described in *STATUS. */
weft_message *weft_probe(weft_context *context, int rank, int tag, weft_status *status);

/* Takes MESSAGE out of matching, for weft_receive_message() alone. */
void weft_message_claim(weft_context *context, weft_message *message);
weft_context *weft_message_context(const weft_message *message);
weft_request *weft_receive_message(weft_message *message, uint16_t flags, weft_buffer buffer);

#define WEFT_COLLECTIVE_MISMATCH "the ranks' counts and datatypes describe different amounts of data"

/* Records in words why a request has an error, and returns its class. */
int weft_request_explain(const weft_request *request);
