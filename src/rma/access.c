/* Carries out an access on mapped memory, or cuts it into pieces for the target's queue. */
#include "rma/access.h"

#include "rma/queue.h"

enum { STAGE_BYTES = 4096 };

static bool changes_target(const weft_access *access)
{
    return access->operation != WEFT_NO_OP && access->origin.bytes;
}

static void combine_scattered(const weft_access *access, const weft_buffer *target)
{
    _Alignas(WEFT_LINE) char old[STAGE_BYTES], operand[STAGE_BYTES];
    weft_kernel *kernel = (*weft_kernels)[access->element][access->operation];
    int64_t most = (int64_t)(STAGE_BYTES / access->element_bytes) * access->element_bytes;
    for (int64_t at = 0; at < access->origin.bytes; at += most) {
        int64_t length = weft_min(most, access->origin.bytes - at);
        char *memory = target->layout ? old : target->base + at;
        if (target->layout)
            weft_pack(target, at, length, old);
        if (access->origin.layout)
            weft_pack(&access->origin, at, length, operand);
        kernel(memory, memory, access->origin.layout ? operand : access->origin.base + at, length);
        if (target->layout)
            weft_unpack(target, at, length, old);
    }
}

static void access_mapped(const weft_access *access, const weft_buffer *target)
{
    if (access->compare) {
        weft_rma_swap(target->base, target->bytes, access->compare, access->origin.base, access->result.base);
        return;
    }
    if (access->result.bytes)
        weft_buffer_copy(&access->result, target);
    if (!changes_target(access))
        return;
    if (access->operation == WEFT_REPLACE)
        weft_buffer_copy(target, &access->origin);
    else
        combine_scattered(access, target);
}

/* Turns runs of the target into pieces. */
typedef struct {
    weft_rma_queue *queue;
    weft_rma_piece model;
    const char *origin;
    char *result;
    int64_t at, most;
} cutter;

static void add_piece(cutter *c, const char *address, int64_t size, int64_t stride, int64_t count)
{
    weft_rma_piece *piece = weft_rma_queue_add(c->queue, &c->model);
    piece->record.address = (uintptr_t)address;
    piece->record.size = (uint16_t)size;
    piece->record.stride = stride;
    piece->record.count = (uint16_t)count;
    piece->result = c->result ? c->result + c->at : NULL;
    if (piece->record.operation != WEFT_NO_OP && size * count > WEFT_PIECE_INLINE)
        piece->origin = c->origin + c->at;
    else if (piece->record.operation != WEFT_NO_OP)
        memcpy(piece->data, c->origin + c->at, (size_t)(size * count));
    c->at += size * count;
    c->queue->bytes += size * count;
}

static void cut_runs(void *state, weft_runs runs)
{
    cutter *c = state;
    if (runs.size > c->most) {
        for (int64_t i = 0; i < runs.count; i++)
            for (int64_t at = 0; at < runs.size; at += c->most)
                add_piece(c, weft_offset(runs.address, i * runs.stride + at), weft_min(c->most, runs.size - at), 0, 1);
        return;
    }
    int64_t each = runs.count == 1 ? 1 : weft_min(c->most / runs.size, WEFT_PIECE_RUNS);
    for (int64_t i = 0; i < runs.count; i += each)
        add_piece(c, weft_offset(runs.address, i * runs.stride), runs.size, runs.stride,
                  weft_min(each, runs.count - i));
}

/* A short and an int have a gap between them, so runs would split the pair. Each pair becomes a piece, gap and all. */
static void cut_gapped_pair(void *state, weft_runs runs)
{
    cutter *c = state;
    weft_rma_piece *piece = weft_rma_queue_add(c->queue, &c->model);
    piece->record = (weft_rma_record){(uintptr_t)runs.address, 0, 8, 1, piece->record.flags, piece->record.operation,
                                      WEFT_I16_GAP_I32};
    piece->result = c->result ? c->result + c->at : NULL;
    memcpy(piece->data, c->origin + c->at, 2);
    memcpy(piece->data + 4, c->origin + c->at + 2, 4);
    c->at += 6;
    c->queue->bytes += 8;
}

static void cut(cutter *c, const weft_access *access)
{
    int64_t changed = changes_target(access) ? access->origin.bytes : 0;
    int64_t fetched = weft_min(access->result.bytes, access->target.bytes);
    if (access->element == WEFT_I16_I32 && access->operation < WEFT_KERNEL_OPERATIONS)
        while (c->at < changed)
            weft_buffer_walk(&access->target, c->at, 1, cut_gapped_pair, c);
    else
        weft_buffer_walk(&access->target, 0, changed, cut_runs, c);
    c->model.record.operation = WEFT_NO_OP;
    if (fetched > changed)
        weft_buffer_walk(&access->target, changed, fetched - changed, cut_runs, c);
}

static void enqueue(weft_rma_queue *queue, const weft_access *access, int64_t shift, bool mapped)
{
    weft_rma_ending ending = {0};
    cutter c = {
        .queue = queue, .origin = access->origin.base, .result = access->result.bytes ? access->result.base : NULL};
    c.most =
        access->atomic ? (int64_t)(WEFT_PIECE_BYTES / access->element_bytes) * access->element_bytes : WEFT_PIECE_BYTES;
    c.model.record = (weft_rma_record){
        .flags = (access->atomic ? WEFT_RECORD_ATOMIC : 0) | (c.result ? WEFT_RECORD_FETCH : 0) |
                 (access->compare ? WEFT_RECORD_COMPARE : 0) | (mapped ? WEFT_RECORD_LOCAL : 0),
        .operation = (uint8_t)access->operation,
        .element = (uint8_t)access->element,
    };
    if (access->compare)
        memcpy(c.model.data + WEFT_PIECE_INLINE, access->compare, (size_t)access->target.bytes);
    if (access->origin.layout && changes_target(access))
        c.origin = ending.origin = weft_buffer_snapshot(&access->origin);
    if (access->result.layout) {
        ending.buffer = access->result;
        ending.buffer.bytes = weft_min(access->result.bytes, access->target.bytes);
        c.result = ending.result = weft_allocate(access->result.bytes);
        weft_layout_hold(ending.buffer.layout);
    }
    weft_access local = *access;
    local.target.base = weft_offset(access->target.base, shift);
    cut(&c, &local);
    if (access->request)
        *access->request = ending.request = weft_request_new_of(&queue->window->team->context, NULL, NULL);
    if (ending.origin || ending.result || ending.request)
        weft_rma_queue_add(queue, &(weft_rma_piece){.ending = weft_duplicate(&ending, sizeof ending)});
}

/* The helper can copy while the application computes, as a DMA engine would. */
static bool worth_offloading(const weft_access *access)
{
    return access->request && !access->atomic && weft_tunables.rma_offload &&
           access->target.bytes >= weft_tunables.rma_offload && !access->origin.layout && !access->result.layout &&
           !access->target.layout;
}

void weft_rma_access(weft_window *window, const weft_access *access)
{
    int64_t shift = 0;
    bool mapped = weft_window_map(window, access->rank, (uint64_t)access->low, access->high - access->low, &shift);
    bool offload = worth_offloading(access);
    if (!mapped || offload) {
        weft_lock_acquire(&window->lane->lock);
        weft_rma_queue *queue = weft_rma_queue_of(window, access->rank);
        enqueue(queue, access, mapped ? shift : 0, mapped);
        weft_rma_queue_added(queue, access->request, offload);
        weft_lock_release(&window->lane->lock);
        return;
    }
    weft_buffer target = access->target;
    weft_spinlock *lock = &window->targets[access->rank].control->update_lock;
    target.base = weft_offset(target.base, shift);
    if (access->atomic &&
        window->kind == WEFT_WINDOW_DYNAMIC) /* earlier accumulates may have spanned unmapped regions too */
        weft_window_drain(window, access->rank);
    if (access->atomic)
        weft_spinlock_acquire(lock);
    access_mapped(access, &target);
    if (access->atomic)
        weft_spinlock_release(lock);
    if (access->request)
        *access->request = NULL;
}
