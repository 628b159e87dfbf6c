/* Messages that come before their receives: keeping them, bounding their memory, and probing for them. */
#include "message/packets.h"

enum { SLAB_MESSAGES = 32 };

static weft_message *new_message(weft_lane *lane)
{
    if (WEFT_UNLIKELY(!lane->free_messages)) {
        weft_message *slab = lane->free_messages = WEFT_NEW_ARRAY(weft_message, SLAB_MESSAGES);
        for (int i = 0; i + 1 < SLAB_MESSAGES; i++)
            slab[i].arrived.node.next = (weft_node *)&slab[i + 1];
    }
    weft_message *message = lane->free_messages;
    lane->free_messages = (weft_message *)message->arrived.node.next;
    return message;
}

static int64_t footprint(const weft_message *message)
{
    return (int64_t)sizeof *message + (message->kind == WEFT_PACKET_EAGER ? message->bytes : 0);
}

/* The sender sees the flag when it next looks for room, so at most a ringful more can come. */
static void set_throttled(weft_link *link, bool throttled)
{
    link->throttling = throttled;
    link->lane->counters.throttles += throttled;
    atomic_store_explicit(&link->endpoint.in.ring->throttled, throttled, memory_order_relaxed);
}

static void keep_eager(weft_link *link, weft_message *message, const weft_packet *packet, const char *payload)
{
    message->data = message->bytes <= WEFT_INLINE_BYTES ? message->short_data : weft_allocate(message->bytes);
    weft_copy(message->data, payload, packet->length);
    if (packet->length < message->bytes) {
        link->inflow_message = message;
        link->inflow_at = packet->length;
        link->inflow_bytes = message->bytes;
    }
}

void weft_unexpected_keep(weft_link *link, const weft_packet *packet, const char *payload)
{
    weft_lane *lane = link->lane;
    weft_message *message = new_message(lane);
    message->kind = packet->kind;
    message->link = link;
    message->arrived.envelope = packet->envelope;
    if (packet->kind == WEFT_PACKET_SHORT) {
        message->bytes = packet->length;
        message->flags = 0;
        message->data = memcpy(message->short_data, packet->data, WEFT_INLINE_BYTES);
    } else {
        message->bytes = (int64_t)packet->words[WORD_BYTES];
        message->flags = packet->flags;
        message->sender = packet_sender(packet);
        message->address = packet->words[WORD_ADDRESS];
        message->data = NULL;
        if (packet->kind == WEFT_PACKET_EAGER)
            keep_eager(link, message, packet, payload);
    }
    weft_matcher_add_arrived(&lane->matcher, &message->arrived);
    lane->counters.unexpected_messages++;
    lane->counters.unexpected_depth = weft_max(lane->counters.unexpected_depth, lane->matcher.arrived_count);
    if (WEFT_UNLIKELY((lane->unexpected_bytes += footprint(message)) > weft_tunables.unexpected_limit) &&
        !link->throttling) {
        lane->throttling = true;
        set_throttled(link, true);
    }
}

WEFT_COLD static void end_throttling(weft_lane *lane)
{
    lane->throttling = false;
    for (int64_t i = 0; i < lane->links.count; i++)
        if (lane->links.items[i]->throttling)
            set_throttled(lane->links.items[i], false);
}

void weft_unexpected_free(weft_lane *lane, weft_message *message)
{
    lane->unexpected_bytes -= footprint(message);
    if (WEFT_UNLIKELY(lane->throttling) && lane->unexpected_bytes <= weft_tunables.unexpected_limit / 2)
        end_throttling(lane);
    if (message->data != message->short_data)
        free(message->data);
    message->object.kind = WEFT_KIND_NONE;
    message->arrived.node.next = (weft_node *)lane->free_messages;
    lane->free_messages = message;
}

bool weft_on_cancel(weft_link *link, const weft_packet *packet, const char *payload)
{
    (void)payload;
    weft_lane *lane = link->lane;
    WEFT_LIST_EACH (node, &lane->matcher.arrived) {
        weft_message *message = WEFT_CONTAINER(node, weft_message, arrived.node);
        bool awaited = message->kind == WEFT_PACKET_OFFER || message->flags & FLAG_SYNCHRONOUS;
        if (message->link == link && awaited && message->sender == packet_sender(packet)) {
            weft_link_send(link,
                           &(weft_packet){.kind = WEFT_PACKET_CANCELLED, .words = {[WORD_REQUESTS] = message->sender}});
            weft_matcher_remove_arrived(&lane->matcher, &message->arrived);
            weft_unexpected_free(lane, message);
            break;
        }
    }
    return true;
}

weft_message *weft_probe(weft_context *context, int rank, int tag, weft_status *status)
{
    weft_arrived *arrived =
        weft_matcher_find_arrived(&context->lane->matcher, &(weft_envelope){context->id, rank, tag});
    if (!arrived)
        return NULL;
    weft_message *message = WEFT_CONTAINER(arrived, weft_message, arrived);
    *status = (weft_status){.source = arrived->envelope.source, .tag = arrived->envelope.tag, .bytes = message->bytes};
    return message;
}

void weft_message_claim(weft_context *context, weft_message *message)
{
    weft_matcher_remove_arrived(&context->lane->matcher, &message->arrived);
    message->object.kind = WEFT_KIND_MESSAGE;
    message->context = context;
    weft_context_hold(context);
}

weft_context *weft_message_context(const weft_message *message) { return message->context; }
