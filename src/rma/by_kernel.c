/* Carrying out pieces without the target: on local memory, or with the kernel's copy. */
#include "rma/queue.h"

enum { MOST_VECTORS = WEFT_PIECE_RUNS, BYTES_AT_ONCE = 1 << 20 };

void weft_record_apply(const weft_rma_record *record, char *memory, const char *operand, char *result)
{
    if (record->flags & WEFT_RECORD_COMPARE)
        weft_rma_swap(memory, record->size, operand + WEFT_PIECE_INLINE, operand, result);
    else
        weft_rma_apply(memory, weft_record_bytes(record), record->operation, record->element, operand, result);
}

void weft_record_execute(const weft_rma_record *record, const char *operand, char *result)
{
    weft_runs runs = weft_record_runs(record);
    if (record->count == 1) {
        weft_record_apply(record, runs.address, operand, result);
        return;
    }
    if (result)
        weft_runs_gather(runs, result);
    if (record->operation == WEFT_REPLACE) {
        weft_runs_scatter(runs, operand);
    } else if (record->operation != WEFT_NO_OP) {
        char stage[WEFT_PIECE_BYTES];
        weft_runs_gather(runs, stage);
        weft_rma_apply(stage, weft_record_bytes(record), record->operation, record->element, operand, NULL);
        weft_runs_scatter(runs, stage);
    }
}

void weft_piece_store_result(const weft_rma_piece *piece, const char *fetched)
{
    if (piece->record.element == WEFT_I16_GAP_I32) {
        memcpy(piece->result, fetched, 2);
        memcpy(piece->result + 2, fetched + 4, 4);
    } else {
        memcpy(piece->result, fetched, (size_t)weft_record_bytes(&piece->record));
    }
}

typedef struct {
    int count;
    struct iovec items[MOST_VECTORS];
} vectors;

/* The kernel pins pages for each vector, so adjacent ones are merged. */
static void add_vector(vectors *list, const char *base, size_t bytes)
{
    struct iovec *last = list->count ? &list->items[list->count - 1] : NULL;
    if (last && weft_offset(last->iov_base, (int64_t)last->iov_len) == base)
        last->iov_len += bytes;
    else
        list->items[list->count++] = (struct iovec){(char *)base, bytes};
}

static void add_runs(vectors *list, const weft_rma_record *record)
{
    for (int i = 0; i < record->count; i++)
        add_vector(list, weft_offset((char *)record->address, i * record->stride), record->size);
}

/* These return how many pieces they completed. */

static int64_t update(weft_rma_queue *queue, const weft_rma_piece *piece)
{
    weft_endpoint *endpoint = &queue->link->endpoint;
    char stage[WEFT_PIECE_BYTES], fetched[WEFT_PIECE_BYTES];
    struct iovec local = {stage, (size_t)weft_record_bytes(&piece->record)};
    vectors remote;
    remote.count = 0;
    add_runs(&remote, &piece->record);
    weft_spinlock_acquire(&queue->target->control->update_lock);
    bool done = endpoint->transport->copy(endpoint, false, &local, 1, remote.items, remote.count);
    if (done)
        weft_record_apply(&piece->record, stage, weft_piece_operand(piece), piece->result ? fetched : NULL);
    bool unchanged =
        piece->record.operation == WEFT_NO_OP || (done && piece->result && memcmp(stage, fetched, local.iov_len) == 0);
    done = done && (unchanged || endpoint->transport->copy(endpoint, true, &local, 1, remote.items, remote.count));
    weft_spinlock_release(&queue->target->control->update_lock);
    if (done && piece->result)
        weft_piece_store_result(piece, fetched);
    return done;
}

/* Takes as many puts, or as many gets, as one call can. */
static int64_t transfer(weft_rma_queue *queue, const weft_rma_piece *first, const weft_rma_piece *end)
{
    weft_endpoint *endpoint = &queue->link->endpoint;
    vectors local, remote;
    local.count = remote.count = 0;
    int64_t count = 0, bytes = 0;
    for (const weft_rma_piece *piece = first; piece < end && bytes < BYTES_AT_ONCE; piece++) {
        if (piece->ending)
            continue;
        if (piece->record.flags != first->record.flags || remote.count + piece->record.count > MOST_VECTORS ||
            local.count == MOST_VECTORS)
            break;
        add_vector(&local, piece->result ? piece->result : weft_piece_operand(piece),
                   (size_t)weft_record_bytes(&piece->record));
        add_runs(&remote, &piece->record);
        bytes += weft_record_bytes(&piece->record);
        count++;
    }
    return endpoint->transport->copy(endpoint, !first->result, local.items, local.count, remote.items, remote.count)
               ? count
               : 0;
}

static int64_t execute_locally(const weft_rma_piece *first, const weft_rma_piece *end)
{
    const weft_rma_piece *piece = first;
    for (; piece < end && piece->record.flags & WEFT_RECORD_LOCAL && piece - first < BYTES_AT_ONCE / WEFT_PIECE_BYTES;
         piece++)
        weft_record_execute(&piece->record, weft_piece_operand(piece), piece->result);
    return piece - first;
}

bool weft_rma_copy_directly(weft_rma_queue *queue)
{
    const weft_rma_piece *first = queue->pieces.items + queue->completed,
                         *end = queue->pieces.items + queue->pieces.count;
    int64_t count = 0;
    if (first->record.flags & WEFT_RECORD_LOCAL)
        count = execute_locally(first, end);
    else if (!first->ending)
        count = first->record.flags & WEFT_RECORD_ATOMIC ? update(queue, first) : transfer(queue, first, end);
    weft_rma_queue_complete(queue, count);
    return true; /* a refusal is progress too, as the next try goes by message */
}
