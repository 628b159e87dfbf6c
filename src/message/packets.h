/* The packets of the point-to-point protocols, and what the files that implement them share.
 *
 * SHORT      a whole message, in the packet
 * EAGER      the start of a message: BYTES, and the SENDER if it wants to hear of the match. MORE follows at once.
 * OFFER      a message that waits at its sender: BYTES, SENDER, ADDRESS, and a protocol in the flags
 * GRANT      asks SENDER for the bytes from START to END, for RECEIVER at ADDRESS; it also settles AMOUNT
 * DATA       bytes from START for RECEIVER
 * SETTLE     AMOUNT of the request in SENDER is accounted for
 * ADVERT     RECEIVER, with room for BYTES at ADDRESS, is the first match for the envelope; SEEN envelopes so far
 * CLAIM      a message of BYTES goes to the advertised RECEIVER, as if it had been offered and granted
 * REVOKE     withdraws an advertisement; REVOKED confirms that no CLAIM is on its way
 * CANCEL     withdraws SENDER's message; CANCELLED confirms that it was not yet matched
 *
 * A request is done when its `remaining` is settled. That is one for an eager send's packets, or the bytes of a
 * large transfer, and one more for a send that must hear of its match. */
#pragma once

#include "message/message.h"

enum {
    WORD_BYTES = 0,
    WORD_END = 0,
    WORD_REQUESTS = 1, /* the sender's number, and above it the receiver's */
    WORD_ADDRESS = 2,
    WORD_START = 3,
    WORD_SEEN = 3,
    WORD_AMOUNT = 4,
    WORD_SERIAL = 4,
};

enum { FLAG_PROTOCOL = 0xff, FLAG_SYNCHRONOUS = 1 << 8, FLAG_BLOCKING = 1 << 9 };

static inline uint64_t packet_requests(uint32_t sender, uint32_t receiver) { return (uint64_t)receiver << 32 | sender; }
static inline uint32_t packet_sender(const weft_packet *packet) { return (uint32_t)packet->words[WORD_REQUESTS]; }
static inline uint32_t packet_receiver(const weft_packet *packet)
{
    return (uint32_t)(packet->words[WORD_REQUESTS] >> 32);
}

/* A message that no receive has matched yet, or that a matched probe has taken. */
struct weft_message {
    weft_object object;
    weft_packet_kind kind;
    weft_arrived arrived;
    weft_link *link;
    weft_context *context; /* set by a matched probe */
    int64_t bytes;
    char *data; /* `short_data`, an allocation, or NULL for an offer */
    uint32_t flags, sender;
    union {
        uint64_t address;
        char short_data[WEFT_INLINE_BYTES];
    };
};

static inline weft_envelope weft_send_envelope(const weft_request *send)
{
    uint32_t id = send->context->routes[send->rank].id + !!(send->flags & WEFT_REQUEST_COLLECTIVE);
    return (weft_envelope){id, send->context->rank, send->posted.pattern.tag};
}

/* Where a peer could copy BUFFER directly, or 0. */
static inline uint64_t weft_buffer_address(const weft_buffer *buffer)
{
    return buffer->layout ? 0 : (uintptr_t)buffer->base;
}

/* link.c */

void weft_link_send_eager(weft_link *link, weft_request *send);
void weft_link_stream(weft_link *link, weft_request *send);
void weft_link_refresh(weft_link *link);

/* Notes that REQUEST waits for its peer, so that the peer may need a nudge. */
static inline void weft_request_expect_answer(weft_request *request)
{
    request->link->answers_due += !(request->flags & WEFT_REQUEST_ANSWER_DUE);
    request->flags |= WEFT_REQUEST_ANSWER_DUE;
}

static inline void weft_request_conclude(weft_request *request)
{
    if (request->flags & WEFT_REQUEST_ANSWER_DUE)
        request->link->answers_due--;
    weft_request_complete(request);
}

static inline void weft_request_settle(weft_request *request, int64_t amount)
{
    if ((request->remaining -= amount) == 0)
        weft_request_conclude(request);
}

static inline void weft_link_settle(weft_link *link, uint32_t number, int64_t amount)
{
    weft_link_send(link, &(weft_packet){.kind = WEFT_PACKET_SETTLE,
                                        .words = {[WORD_REQUESTS] = number, [WORD_AMOUNT] = (uint64_t)amount}});
}

/* receive.c */

/* Handles the packets that have come on LINK. Returns whether there were any. */
bool weft_link_poll(weft_link *link);

/* Records in RECEIVE which message it matched. */
void weft_receive_match(weft_request *receive, weft_link *link, const weft_envelope *envelope, int64_t bytes);

/* rendezvous.c */

void weft_rendezvous_send(weft_request *send, const weft_advert *advert);
void weft_rendezvous_accept(weft_request *receive, uint32_t sender, uint64_t address, uint32_t flags);
weft_packet_handler weft_on_claim, weft_on_grant, weft_on_data, weft_on_settle;

/* protocol.c */

/* The protocol that the settings or the profile give SEND; WEFT_PROTOCOL_AUTO leaves it to the moment. */
weft_protocol weft_protocol_assigned(const weft_request *send);

/* How REQUEST's end should move its part now. WEFT_PROTOCOL_AUTO means "ask again later". */
weft_protocol weft_protocol_choose(weft_request *request);

/* speculation.c */

/* Advertises RECEIVE, which is about to be posted, if that is safe and has been paying. */
void weft_speculate(weft_request *receive);

/* Learns from the KIND of packet that RECEIVE matched. */
void weft_speculation_learn(weft_request *receive, weft_packet_kind kind);

/* Removes the advertisement that a message with ENVELOPE will match, and copies it to *ADVERT. */
bool weft_advert_take(weft_link *link, const weft_envelope *envelope, weft_advert *advert);
void weft_advert_revoke(weft_request *receive);
weft_packet_handler weft_on_advert, weft_on_revoke, weft_on_revoked;

/* send.c and unexpected.c */

weft_packet_handler weft_on_cancel, weft_on_cancelled;

/* Keeps the message that PACKET begins. */
void weft_unexpected_keep(weft_link *link, const weft_packet *packet, const char *payload);

/* Frees MESSAGE, which is no longer in the matcher. */
void weft_unexpected_free(weft_lane *lane, weft_message *message);
