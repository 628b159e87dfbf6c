/* Carrying out pieces by asking the target. A batch is a packet of records, and its answer holds what they fetched.
 * The target executes a batch under its update lock, and counts it there; so an origin that gets no answer can
 * take the lock, void the rest, and use the kernel instead. */
#include "message/message.h"
#include "rma/queue.h"

/* A packet names a window by its slot, in `flags`, and by its context id, which no later window repeats. Its source
 * is the sender's rank and its tag the number of records. A short body lies in the packet's words. */
enum { SHORT_BODY = sizeof(((weft_packet *)0)->words), BATCH_BYTES = WEFT_PIECE_BYTES + WEFT_LINE, RECORD_BITS = 12 };

static int64_t operand_bytes(const weft_rma_record *record)
{
    if (record->flags & WEFT_RECORD_COMPARE)
        return WEFT_PIECE_INLINE + record->size;
    return record->operation == WEFT_NO_OP ? 0 : weft_record_bytes(record);
}

static int64_t result_bytes(const weft_rma_record *record)
{
    return record->flags & WEFT_RECORD_FETCH ? weft_record_bytes(record) : 0;
}

/* The tag holds the count of records below the low bits of the batch's number. */
static int32_t tag_of(uint32_t batch, int64_t records) { return (int32_t)(batch << RECORD_BITS | (uint32_t)records); }
static int records_in(const weft_packet *packet) { return packet->envelope.tag & ((1 << RECORD_BITS) - 1); }

/* Operands follow the records. Long ones start on a cache line, which doubles the speed of copying them. */
static int64_t operands_start(int64_t records, int64_t bytes)
{
    int64_t start = records * (int64_t)sizeof(weft_rma_record);
    return bytes > 1024 ? weft_round_up(start, WEFT_LINE) : start;
}

/* Where a body is put together: in the ring if it is long and there is room, else here. */
typedef struct {
    char *start;
    int64_t bytes;
    char aside[BATCH_BYTES + WEFT_LINE];
} draft;

/* Returns whether the packet can go at once. */
static bool begin_draft(draft *body, weft_link *link, int64_t bytes)
{
    char *payload = link->obstacles & WEFT_BACKLOGGED ? NULL : weft_link_reserve(link, bytes > SHORT_BODY ? bytes : 0);
    body->start = payload && bytes > SHORT_BODY ? payload : body->aside;
    body->bytes = bytes;
    return payload;
}

static void send_draft(const draft *body, const weft_window *window, int rank, weft_packet_kind kind, int32_t tag)
{
    weft_link *link = weft_context_link(&window->team->context, rank);
    uint16_t length = body->bytes > SHORT_BODY ? (uint16_t)body->bytes : 0;
    weft_packet aside,
        *packet = body->start == body->aside ? &aside : weft_writer_begin(&link->endpoint.out, kind, length);
    packet->flags = window->targets[rank].exposure.slot;
    packet->envelope = (weft_envelope){window->team->context.routes[rank].id, window->rank, tag};
    if (packet != &aside) {
        weft_endpoint_commit(&link->endpoint, packet);
        return;
    }
    aside.kind = kind;
    aside.length = length;
    memcpy(aside.words, body->aside, SHORT_BODY);
    weft_link_send_with(link, &aside, body->aside);
}

static const char *body_of(const weft_packet *packet, const char *payload)
{
    return packet->length ? payload : (const char *)packet->words;
}

bool weft_rma_send_batch(weft_rma_queue *queue)
{
    const weft_rma_piece *first = queue->pieces.items + queue->sent, *last = queue->pieces.items + queue->pieces.count,
                         *end = first;
    int64_t bytes = 0, answer = 0, records = 0;
    for (; end < last && !(end->record.flags & WEFT_RECORD_LOCAL); end++) {
        if (end->ending)
            continue;
        int64_t more = (int64_t)sizeof end->record + operand_bytes(&end->record);
        if (bytes + more > BATCH_BYTES || (answer += result_bytes(&end->record)) > BATCH_BYTES)
            break;
        bytes += more;
        records++;
    }
    draft body;
    int64_t start = operands_start(records, bytes);
    bytes += start - records * (int64_t)sizeof first->record;
    queue->stalled = records && !begin_draft(&body, queue->link, bytes);
    if (!records || queue->stalled)
        return false;
    char *at = body.start, *operands = at + start;
    for (const weft_rma_piece *piece = first; piece < end; piece++) {
        if (piece->ending)
            continue;
        memcpy(at, &piece->record, sizeof piece->record);
        at += sizeof piece->record;
        weft_copy(operands, weft_piece_operand(piece), operand_bytes(&piece->record));
        operands += operand_bytes(&piece->record);
    }
    send_draft(&body, queue->window, queue->rank, WEFT_PACKET_RMA, tag_of(++queue->batches_sent, records));
    queue->sent = end - queue->pieces.items;
    queue->link->answers_due++;
    return true;
}

static weft_window *window_of(const weft_link *link, const weft_packet *packet)
{
    const weft_lane *lane = link->lane;
    weft_window *window = packet->flags < lane->windows.count ? lane->windows.items[packet->flags] : NULL;
    return window && window->team->context.id == packet->envelope.context ? window : NULL;
}

static weft_rma_record record_at(const char *body, int index)
{
    weft_rma_record record;
    memcpy(&record, body + (size_t)index * sizeof record, sizeof record);
    return record;
}

static void execute_batch(weft_window *window, weft_link *link, const weft_packet *packet, const char *body)
{
    int records = records_in(packet);
    int64_t bytes = 0;
    for (int i = 0; i < records; i++) {
        weft_rma_record record = record_at(body, i);
        bytes += result_bytes(&record);
    }
    draft answer;
    begin_draft(&answer, link, bytes);
    char *result = answer.start;
    const char *operand = body + operands_start(records, packet->length);
    for (int i = 0; i < records; i++) {
        weft_rma_record record = record_at(body, i);
        weft_record_execute(&record, operand, record.flags & WEFT_RECORD_FETCH ? result : NULL);
        operand += operand_bytes(&record);
        result += result_bytes(&record);
    }
    send_draft(&answer, window, packet->envelope.source, WEFT_PACKET_RMA_REPLY, packet->envelope.tag);
}

static bool on_batch(weft_link *link, const weft_packet *packet, const char *payload)
{
    weft_window *window = window_of(link, packet);
    if (!window) /* the batch was withdrawn, and the window has since been freed */
        return true;
    weft_window_control *control = window->targets[window->rank].control;
    uint32_t *batches = &control->pairs[packet->envelope.source].batches;
    weft_spinlock_acquire(&control->update_lock);
    if (packet->envelope.tag == tag_of(*batches + 1, records_in(packet))) {
        execute_batch(window, link, packet, body_of(packet, payload));
        ++*batches;
    }
    weft_spinlock_release(&control->update_lock);
    return true;
}

static bool on_answer(weft_link *link, const weft_packet *packet, const char *payload)
{
    weft_rma_queue *queue = window_of(link, packet)->targets[packet->envelope.source].queue;
    const char *fetched = body_of(packet, payload);
    const weft_rma_piece *piece = queue->pieces.items + queue->completed;
    for (int left = records_in(packet); left; left -= !piece++->ending) {
        if (piece->result)
            weft_piece_store_result(piece, fetched);
        fetched += result_bytes(&piece->record);
    }
    queue->batches_answered++;
    link->answers_due--;
    weft_rma_queue_complete(queue, records_in(packet));
    return true;
}

void weft_rma_withdraw(weft_rma_queue *queue)
{
    weft_window_control *control = queue->target->control;
    uint32_t *batches = &control->pairs[queue->window->rank].batches;
    weft_spinlock_acquire(&control->update_lock);
    queue->last_executed = *batches;
    *batches = queue->batches_sent;
    weft_spinlock_release(&control->update_lock);
    queue->withdrawing = true;
}

void weft_rma_start(weft_engine *engine)
{
    engine->handlers[WEFT_PACKET_RMA] = on_batch;
    engine->handlers[WEFT_PACKET_RMA_REPLY] = on_answer;
}
