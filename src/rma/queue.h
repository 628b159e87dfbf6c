/* Operations towards a target that is not mapped wait in a queue, so that many share a message or a system call.
 * Private to src/rma. The caller holds the lane's lock. */
#pragma once

#include "rma/access.h"

enum { WEFT_PIECE_BYTES = 16384, WEFT_PIECE_RUNS = 1024, WEFT_PIECE_INLINE = 16 };

enum {
    WEFT_RECORD_ATOMIC = 1,
    WEFT_RECORD_FETCH = 2,
    WEFT_RECORD_COMPARE = 4, /* the operand is followed by the value to compare with */
    WEFT_RECORD_LOCAL = 8,   /* the address is this process's */
};

/* What a message says of a piece. Its operand follows. */
typedef struct {
    uint64_t address;
    int64_t stride;
    uint16_t size, count;
    uint8_t flags, operation, element;
} weft_rma_record;

/* What is left to do when an access's pieces are complete. */
typedef struct {
    char *origin, *result; /* packed copies to free */
    weft_buffer buffer;    /* to unpack the result into */
    weft_request *request;
} weft_rma_ending;

typedef struct {
    weft_rma_record record;
    const char *origin; /* NULL if the operand is in `data` */
    char *result;
    weft_rma_ending *ending; /* if set, the piece is nothing else */
    char data[2 * WEFT_PIECE_INLINE];
} weft_rma_piece;

typedef struct weft_rma_queue {
    weft_node node; /* in the window's list, while it has pieces */
    weft_task task; /* runs while somebody waits for them */
    weft_window *window;
    weft_target *target;
    weft_link *link;
    int rank;
    WEFT_VECTOR(weft_rma_piece) pieces;
    int64_t completed, sent; /* positions in `pieces` */
    int64_t retired;         /* pieces that have left `pieces` */
    int64_t bytes;           /* of the pieces not yet completed */
    uint32_t batches_sent, batches_answered;
    bool withdrawing; /* batches after `last_executed` are void */
    uint32_t last_executed;
    bool avoid_messages, stalled, timing_messages;
    uint32_t vain_polls;
    int64_t waiting_since;
} weft_rma_queue;

weft_rma_queue *weft_rma_queue_of(weft_window *window, int rank);
void weft_rma_queue_free(weft_rma_queue *queue);
weft_rma_piece *weft_rma_queue_add(weft_rma_queue *queue, const weft_rma_piece *piece);

/* Sets the queue going if it is long, or if a request is waiting for it. */
void weft_rma_queue_added(weft_rma_queue *queue, bool requested, bool offload);

/* Completes the next COUNT pieces, and any endings after them. */
void weft_rma_queue_complete(weft_rma_queue *queue, int64_t count);

static inline int64_t weft_record_bytes(const weft_rma_record *record) { return (int64_t)record->size * record->count; }
static inline weft_runs weft_record_runs(const weft_rma_record *record)
{
    return (weft_runs){(char *)record->address, record->size, record->stride, record->count};
}
static inline const char *weft_piece_operand(const weft_rma_piece *piece)
{
    return piece->origin ? piece->origin : piece->data;
}

static inline void weft_rma_swap(char *memory, int64_t bytes, const void *compare, const void *origin, void *result)
{
    char old[WEFT_PIECE_INLINE];
    memcpy(old, memory, (size_t)bytes);
    if (memcmp(old, compare, (size_t)bytes) == 0)
        memcpy(memory, origin, (size_t)bytes);
    if (result)
        memcpy(result, old, (size_t)bytes);
}

/* Carries out RECORD on its bytes, which lie packed at MEMORY. */
void weft_record_apply(const weft_rma_record *record, char *memory, const char *operand, char *result);

/* Carries out RECORD on this process's memory. */
void weft_record_execute(const weft_rma_record *record, const char *operand, char *result);
void weft_piece_store_result(const weft_rma_piece *piece, const char *fetched);

/* The two paths. Each returns whether it did anything. */
bool weft_rma_send_batch(weft_rma_queue *queue);
bool weft_rma_copy_directly(weft_rma_queue *queue);

/* Makes void the batches that the target has not begun. */
void weft_rma_withdraw(weft_rma_queue *queue);
