/* The sending side of a link: putting packets into its ring, and queueing what does not fit. */
#include "message/packets.h"

enum { SMALLEST_LAP = 16 << 10, SHORT_LAP = 128 << 10, BIG_NODE = 64, BIG_NODE_LAP = 128 << 10 };

enum { SMALL_PAYLOAD = 1536, PAYLOADS_AHEAD = 4 };

/* A packet that waits in the backlog. Eager sends wait there too, as themselves. */
typedef struct {
    weft_posted place; /* its `where` is WEFT_QUEUED, which a send's never is */
    weft_packet packet;
    char payload[];
} queued_packet;

static void open_link(weft_link *link)
{
    weft_lane *lane = link->lane;
    int64_t most = lane->engine->job->size > BIG_NODE ? BIG_NODE_LAP : WEFT_RING_BYTES;
    int64_t share = weft_tunables.ring_memory / ++lane->open_links / SMALLEST_LAP * SMALLEST_LAP;
    lane->lap = (uint32_t)weft_clamp(share, SMALLEST_LAP, most);
    lane->short_lap = (uint32_t)weft_min(lane->lap, SHORT_LAP);
    link->endpoint.transport->open(&link->endpoint);
    weft_endpoint_add_cells(&link->endpoint, (int)weft_clamp(lane->lap / SHORT_LAP, 1, WEFT_RING_CELLS));
}

void weft_link_refresh(weft_link *link)
{
    weft_writer *writer = &link->endpoint.out;
    if (!writer->ring)
        open_link(link);
    weft_writer_refresh(writer);
    if (atomic_load_explicit(&writer->ring->throttled, memory_order_relaxed))
        link->obstacles |= WEFT_THROTTLED;
    else
        link->obstacles &= ~WEFT_THROTTLED;
}

static char *find_room(weft_endpoint *endpoint, int64_t length, uint32_t lap)
{
    const weft_writer *writer = &endpoint->out;
    if (!weft_writer_has_slot(writer))
        return NULL;
    return length ? weft_endpoint_take_payload(endpoint, (uint32_t)length, lap) : writer->ring->payload;
}

/* Small messages keep to a part of the area, so as to push less of the application's data out of the cache. */
static uint32_t lap_for(const weft_lane *lane, int64_t length)
{
    return length > SMALL_PAYLOAD ? lane->lap : lane->short_lap;
}

static void set_stalled(weft_ring *ring, bool stalled)
{
    /* A sleeper fences and then tries again, which pairs with the fence in the reader's drained(). */
    if (atomic_load_explicit(&ring->writer_stalled, memory_order_relaxed) != stalled)
        atomic_store_explicit(&ring->writer_stalled, stalled, memory_order_relaxed);
}

char *weft_link_reserve(weft_link *link, int64_t length)
{
    weft_writer *writer = &link->endpoint.out;
    char *payload = find_room(&link->endpoint, length, lap_for(link->lane, length));
    if (payload)
        return payload;
    weft_link_refresh(link);
    payload = find_room(&link->endpoint, length, lap_for(link->lane, length));
    set_stalled(writer->ring, !payload);
    return payload;
}

static bool push_packet(weft_link *link, const weft_packet *packet, const char *payload)
{
    char *room = weft_link_reserve(link, packet->length);
    if (!room)
        return false;
    if (packet->length)
        memcpy(room, payload, packet->length);
    weft_packet *slot = weft_writer_begin(&link->endpoint.out, packet->kind, packet->length);
    slot->envelope = packet->envelope;
    slot->flags = packet->flags;
    memcpy(slot->words, packet->words, sizeof slot->words);
    weft_endpoint_commit(&link->endpoint, slot);
    return true;
}

/* Small pieces let the receiver start sooner, and large ones cross fewer flags. In an exchange the receiver is busy
 * sending, so only the second matters. */
static int64_t piece_size(weft_link *link, const weft_request *send)
{
    int64_t bytes = send->buffer.bytes, piece = WEFT_PAYLOAD_LIMIT;
    bool exchanging = link->lane->matcher.posted_count || link->answers_due > !!(send->flags & WEFT_REQUEST_ANSWER_DUE);
    if (!exchanging && bytes <= 2 << 20)
        piece = bytes <= 32 << 10 ? WEFT_ONE_PACKET_BYTES : bytes <= 128 << 10 ? 16 << 10 : 32 << 10;
    if (!link->endpoint.out.ring)
        weft_link_refresh(link);
    return weft_min(piece, link->lane->lap / 2);
}

/* Packs the next piece from one end of what SEND has left, and returns its packet for the caller to commit. */
static weft_packet *pack_piece(weft_link *link, weft_request *send, weft_packet_kind kind, bool from_end)
{
    int64_t piece = piece_size(link, send), left = send->end - send->next;
    int64_t length = from_end ? (left - 1) % piece + 1 : weft_min(left, piece),
            start = from_end ? send->end - length : send->next;
    char *payload = weft_link_reserve(link, length);
    if (!payload)
        return NULL;
    weft_pack_shared(&send->buffer, start, length, payload);
    *(from_end ? &send->end : &send->next) = from_end ? start : start + length;
    weft_packet *packet = weft_writer_begin(&link->endpoint.out, kind, (uint32_t)length);
    packet->words[WORD_START] = (uint64_t)start;
    return packet;
}

static bool push_short(weft_link *link, weft_request *send)
{
    if (!weft_link_reserve(link, 0))
        return false;
    weft_packet *packet = weft_writer_begin(&link->endpoint.out, WEFT_PACKET_SHORT, (uint32_t)send->end);
    weft_pack(&send->buffer, 0, send->end, packet->data);
    packet->envelope = weft_send_envelope(send);
    weft_endpoint_commit(&link->endpoint, packet);
    return true;
}

/* Returns whether all of SEND is in the ring. */
static bool push_eager(weft_link *link, weft_request *send)
{
    bool synchronous = send->flags & WEFT_REQUEST_SYNCHRONOUS;
    if (send->end <= WEFT_INLINE_BYTES && !synchronous)
        return push_short(link, send);
    do {
        weft_packet *packet =
            pack_piece(link, send, send->flags & WEFT_REQUEST_BEGUN ? WEFT_PACKET_MORE : WEFT_PACKET_EAGER, false);
        if (!packet)
            return false;
        packet->envelope = weft_send_envelope(send);
        packet->flags = synchronous ? FLAG_SYNCHRONOUS : 0;
        packet->words[WORD_BYTES] = (uint64_t)send->end;
        packet->words[WORD_REQUESTS] = send->number;
        send->flags |= WEFT_REQUEST_BEGUN;
        weft_endpoint_commit(&link->endpoint, packet);
    } while (send->next < send->end);
    return true;
}

static void flush_backlog(weft_link *link)
{
    WEFT_LIST_EACH (node, &link->backlog) {
        weft_posted *place = (weft_posted *)node;
        if (place->where == WEFT_QUEUED) {
            const queued_packet *queued = (queued_packet *)place;
            if (!push_packet(link, &queued->packet, queued->payload))
                return;
            weft_list_remove(node);
            free(place);
        } else {
            weft_request *send = WEFT_CONTAINER(place, weft_request, posted);
            if (!push_eager(link, send))
                return;
            weft_list_remove(node);
            weft_request_settle(send, 1);
        }
    }
    link->obstacles &= ~WEFT_BACKLOGGED;
}

/* Sends a few pieces only, so that an exchange also empties the ring that leads here. A message about the size of
 * a core's cache goes from its end: that is what the sender wrote last, and the receiver reads the start first. */
static void flush_streams(weft_link *link)
{
    enum { PIECES_AT_ONCE = 4, CACHED_BYTES = 2 << 20 };
    for (int pieces = 0; pieces < PIECES_AT_ONCE && !weft_list_empty(&link->streams); pieces++) {
        weft_request *send = WEFT_CONTAINER(link->streams.next, weft_request, posted.node);
        weft_packet *packet = pack_piece(link, send, WEFT_PACKET_DATA, send->buffer.bytes <= CACHED_BYTES);
        if (!packet)
            return;
        int64_t length = packet->length;
        packet->words[WORD_REQUESTS] = packet_requests(send->number, send->partner);
        weft_endpoint_commit(&link->endpoint, packet);
        if (send->next == send->end)
            weft_list_remove(&send->posted.node);
        weft_request_settle(send, length);
    }
}

static bool flush(weft_task *task)
{
    weft_link *link = WEFT_CONTAINER(task, weft_link, flush);
    uint32_t before = link->endpoint.out.written;
    flush_backlog(link);
    if (weft_list_empty(&link->backlog)) {
        flush_streams(link);
        if (weft_list_empty(&link->streams))
            weft_task_stop(link->lane, task);
    }
    return link->endpoint.out.written != before;
}

static void queue(weft_link *link, weft_node *list, weft_node *node)
{
    static const weft_task_class flushing = {.advance = flush};
    weft_list_append(list, node);
    if (!weft_task_running(&link->flush))
        weft_task_start(link->lane, &link->flush, &flushing);
}

static void add_to_backlog(weft_link *link, weft_posted *place)
{
    link->obstacles |= WEFT_BACKLOGGED;
    link->lane->counters.backlogged_packets++;
    queue(link, &link->backlog, &place->node);
}

void weft_link_send_with(weft_link *link, const weft_packet *packet, const char *payload)
{
    if (!(link->obstacles & WEFT_BACKLOGGED) && push_packet(link, packet, payload))
        return;
    queued_packet *queued = weft_allocate((int64_t)sizeof *queued + packet->length);
    if (packet->length)
        memcpy(queued->payload, payload, packet->length);
    queued->place.where = WEFT_QUEUED;
    memcpy(&queued->packet, packet, sizeof *packet);
    add_to_backlog(link, &queued->place);
}

void weft_link_send_eager(weft_link *link, weft_request *send)
{
    if (!(link->obstacles & WEFT_BACKLOGGED) && push_eager(link, send))
        weft_request_settle(send, 1);
    else
        add_to_backlog(link, &send->posted);
}

void weft_link_stream(weft_link *link, weft_request *send) { queue(link, &link->streams, &send->posted.node); }

bool weft_send_one_packet(weft_link *link, weft_envelope envelope, const weft_buffer *buffer)
{
    weft_writer *writer = &link->endpoint.out;
    int64_t bytes = buffer->bytes;
    if (bytes > WEFT_ONE_PACKET_BYTES || bytes > weft_tunables.eager_limit)
        return false;
    char *payload = weft_endpoint_take_payload(&link->endpoint, (uint32_t)bytes, lap_for(link->lane, bytes));
    if (!payload)
        return false;
    weft_pack_shared(buffer, 0, bytes, payload);
    weft_link_note_envelope(link, envelope.tag);
    weft_packet *packet = weft_writer_begin(writer, WEFT_PACKET_EAGER, (uint32_t)bytes);
    packet->envelope = envelope;
    packet->flags = 0;
    packet->words[WORD_BYTES] = (uint64_t)bytes;
    weft_endpoint_commit(&link->endpoint, packet);
    if (!(writer->taken & WEFT_CELL) && bytes <= SMALL_PAYLOAD) /* it is one of a burst: fetch a later one's lines */
        for (int64_t at = 0; at < bytes; at += WEFT_LINE)
            weft_prefetch_write(weft_offset(payload, PAYLOADS_AHEAD * weft_ring_footprint((uint32_t)bytes) + at));
    return true;
}
