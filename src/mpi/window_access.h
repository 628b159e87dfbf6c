/* The one-sided calls that the bindings inline. Contiguous accesses to mapped memory go no further than this. */
#pragma once

#include "mpi/op.h"
#include "mpi/window.h"
#include "rma/access.h"

/* The target's side of a call. */
typedef struct {
    int rank;
    int64_t displacement, count;
    weft_type *type;
} weft_spot;

/* The general way, with every check. Without OP it is a put if there is an origin, and otherwise a get. */
typedef struct {
    weft_data origin, result;
    weft_spot spot;
    weft_op *op;
    const void *compare;
    weft_request **request;
} weft_win_call;

int weft_win_access(weft_win *win, const weft_win_call *call);

/* Where BYTES at SPOT are in this process, if the access is legal, contiguous and to mapped memory. Else NULL. */
WEFT_INLINE char *weft_win_direct(weft_win *win, weft_spot spot, int64_t bytes)
{
    if (spot.rank < 0)
        return NULL;
    const weft_target *target = &win->window.targets[spot.rank];
    const weft_layout *layout = spot.type->layout;
    int64_t offset;
    if (!layout->dense || layout->piece.offset || bytes != spot.count * layout->piece.size ||
        __builtin_mul_overflow(spot.displacement, target->exposure.unit, &offset) || offset < 0 ||
        offset > target->exposure.bytes - bytes)
        return NULL;
    if (target->epoch < WEFT_START_EPOCH && !(atomic_load_explicit(&win->fence_used, memory_order_relaxed)))
        return NULL;
    return weft_rma_mapped(&win->window, spot.rank, (char *)target->exposure.address + offset);
}

void weft_win_let_others_run(weft_win *win);

/* A program may read a window in a loop until another rank changes it, and that rank may need this core. */
WEFT_INLINE void weft_win_note_read(weft_win *win)
{
    enum { READS_PER_POLL = 1024 };
    uint32_t reads = atomic_load_explicit(&win->reads, memory_order_relaxed) + 1; /* threads may lose counts */
    atomic_store_explicit(&win->reads, reads, memory_order_relaxed);
    if (WEFT_UNLIKELY(reads % READS_PER_POLL == 0))
        weft_win_let_others_run(win);
}

WEFT_INLINE int weft_mpi_put(weft_data origin, int rank, int64_t displacement, int64_t count, weft_type *type,
                             weft_win *win, weft_request **request)
{
    weft_spot spot = {rank, displacement, count, type};
    weft_buffer from = weft_data_buffer(origin);
    char *memory = request || from.layout ? NULL : weft_win_direct(win, spot, from.bytes);
    if (WEFT_UNLIKELY(!memory))
        return weft_win_access(win, &(weft_win_call){.origin = origin, .spot = spot, .request = request});
    weft_copy(memory, from.base, from.bytes);
    return WEFT_SUCCESS;
}

WEFT_INLINE int weft_mpi_get(weft_data result, int rank, int64_t displacement, int64_t count, weft_type *type,
                             weft_win *win, weft_request **request)
{
    weft_spot spot = {rank, displacement, count, type};
    weft_buffer to = weft_data_buffer(result);
    const char *memory = request || to.layout ? NULL : weft_win_direct(win, spot, to.bytes);
    if (WEFT_UNLIKELY(!memory))
        return weft_win_access(win, &(weft_win_call){.result = result, .spot = spot, .request = request});
    weft_copy(to.base, memory, to.bytes);
    weft_win_note_read(win);
    return WEFT_SUCCESS;
}

/* The usual accumulate has one predefined type on every side. RESULT may be NULL. */
WEFT_INLINE bool weft_win_update_directly(weft_win *win, weft_spot spot, const weft_op *op, const void *origin,
                                          void *result)
{
    int64_t bytes = spot.count * weft_type_size(spot.type);
    char *memory =
        spot.type == spot.type->basic && weft_op_accepts(op, spot.type) ? weft_win_direct(win, spot, bytes) : NULL;
    if (!memory)
        return false;
    weft_spinlock *lock = &win->window.targets[spot.rank].control->update_lock;
    weft_spinlock_acquire(lock);
    weft_rma_apply(memory, bytes, op->operation, spot.type->element, origin, result);
    weft_spinlock_release(lock);
    return true;
}

WEFT_INLINE int weft_mpi_accumulate(weft_data origin, int rank, int64_t displacement, int64_t count, weft_type *type,
                                    weft_op *op, weft_win *win, weft_request **request)
{
    weft_spot spot = {rank, displacement, count, type};
    if (!request && origin.type == type && origin.count == count &&
        weft_win_update_directly(win, spot, op, origin.base, NULL))
        return WEFT_SUCCESS;
    return weft_win_access(win, &(weft_win_call){.origin = origin, .spot = spot, .op = op, .request = request});
}

WEFT_INLINE int weft_mpi_get_accumulate(weft_data origin, weft_data result, int rank, int64_t displacement,
                                        int64_t count, weft_type *type, weft_op *op, weft_win *win,
                                        weft_request **request)
{
    weft_spot spot = {rank, displacement, count, type};
    bool alike = result.type == type && result.count == count &&
                 (!origin.type || (origin.type == type && origin.count == count));
    if (request || !alike || !weft_win_update_directly(win, spot, op, origin.base, result.base))
        return weft_win_access(
            win, &(weft_win_call){.origin = origin, .result = result, .spot = spot, .op = op, .request = request});
    if (op->operation == WEFT_NO_OP)
        weft_win_note_read(win);
    return WEFT_SUCCESS;
}

WEFT_INLINE int weft_mpi_fetch_and_op(const void *origin, void *result, weft_type *type, int rank, int64_t displacement,
                                      weft_op *op, weft_win *win)
{
    if (WEFT_UNLIKELY(!result || (!origin && op->operation != WEFT_NO_OP)))
        return WEFT_FAIL(WEFT_ERR_BUFFER, "%s is NULL", result ? "origin_addr" : "result_addr");
    weft_data operand = {(char *)origin, 1, op->operation == WEFT_NO_OP ? NULL : type};
    return weft_mpi_get_accumulate(operand, (weft_data){result, 1, type}, rank, displacement, 1, type, op, win, NULL);
}

WEFT_INLINE int weft_mpi_win_flush_local(int rank, weft_win *win)
{
    if (WEFT_UNLIKELY(rank == WEFT_PROC_NULL))
        return WEFT_SUCCESS;
    if (WEFT_UNLIKELY(win->window.targets[rank].epoch < WEFT_UNCHECKED_LOCK))
        return weft_win_not_locked(rank);
    weft_window_drain(&win->window, rank);
    return WEFT_SUCCESS;
}

WEFT_INLINE int weft_mpi_win_flush(int rank, weft_win *win)
{
    WEFT_TRY(weft_mpi_win_flush_local(rank, win));
    weft_fence(); /* as in weft_window_flush() */
    return WEFT_SUCCESS;
}
