/* MPI's rules for a one-sided access. One that breaks any of them touches nothing. */
#include "mpi/window_access.h"

#include "mpi/api.h"
#include "mpi/request.h"

void weft_win_let_others_run(weft_win *win)
{
    weft_mpi_poll(win->window.lane);
    if (win->window.lane->engine->crowded)
        sched_yield();
}

static int check_epoch(weft_win *win, int rank, bool needs_lock)
{
    weft_target *target = &win->window.targets[rank];
    if (target->epoch >= WEFT_UNCHECKED_LOCK)
        return WEFT_SUCCESS;
    if (needs_lock && !win->fenced && !target->epoch)
        return weft_win_not_locked(rank);
    if (target->epoch == WEFT_START_EPOCH_UNPOSTED) {
        weft_window_await_post(&win->window, rank);
        target->epoch = WEFT_START_EPOCH;
    } else if (win->fenced) {
        atomic_store_explicit(&win->fence_used, true, memory_order_relaxed);
    } else if (!target->epoch) {
        return WEFT_FAIL(WEFT_ERR_RMA_SYNC, "no fence, start or lock has opened an epoch for rank %d", rank);
    }
    return WEFT_SUCCESS;
}

static int check_operation(const weft_win_call *call, weft_access *access)
{
    const weft_type *type = call->spot.type, *basic = type->basic;
    access->operation = call->op ? call->op->operation : call->origin.type ? WEFT_REPLACE : WEFT_NO_OP;
    access->atomic = call->op;
    access->element_bytes = 1;
    if (!call->op || !weft_type_size(type) || !call->spot.count)
        return WEFT_SUCCESS;
    if (!basic)
        return WEFT_FAIL(WEFT_ERR_TYPE, "the target's datatype mixes predefined types");
    if (!weft_op_accepts(call->op, type)) {
        weft_op_explain(call->op, type);
        return WEFT_ERR_OP;
    }
    const weft_type *own = access->origin.bytes ? call->origin.type->basic : basic;
    if (!own || own->element != basic->element)
        return WEFT_FAIL(WEFT_ERR_TYPE,
                         "the origin's and the target's datatypes are made of different predefined types");
    access->element = basic->element;
    access->element_bytes = (int)weft_type_size(basic);
    return WEFT_SUCCESS;
}

static int check_sizes(const weft_win_call *call, const weft_access *access)
{
    int64_t bytes = access->target.bytes;
    if (access->origin.bytes > bytes)
        return WEFT_FAIL(WEFT_ERR_TRUNCATE, "the origin has %lld bytes, and the target's datatype holds %lld",
                         (long long)access->origin.bytes, (long long)bytes);
    if (call->result.type && access->result.bytes < bytes)
        return WEFT_FAIL(WEFT_ERR_TRUNCATE, "the target's datatype has %lld bytes, and the buffer holds %lld",
                         (long long)bytes, (long long)access->result.bytes);
    return WEFT_SUCCESS;
}

/* Checks each run of an access that spans several regions of a dynamic window. */
typedef struct {
    weft_window *window;
    int rank;
    bool attached;
} inspection;

static void inspect_runs(void *state, weft_runs runs)
{
    inspection *i = state;
    for (int64_t k = 0; k < runs.count && i->attached; k++)
        i->attached =
            weft_window_region(i->window, i->rank, (uintptr_t)weft_offset(runs.address, k * runs.stride), runs.size)
                .bytes;
}

static bool is_inside(weft_window *window, const weft_access *access)
{
    const weft_exposure *exposure = &window->targets[access->rank].exposure;
    if (window->kind != WEFT_WINDOW_DYNAMIC)
        return access->low >= (int64_t)exposure->address &&
               access->high <= (int64_t)exposure->address + exposure->bytes;
    inspection i = {window, access->rank, true};
    if (access->low < 0 ||
        !weft_window_region(window, access->rank, (uint64_t)access->low, access->high - access->low).bytes)
        weft_buffer_walk(&access->target, 0, access->target.bytes, inspect_runs, &i);
    return i.attached;
}

static int locate(weft_window *window, const weft_spot *spot, weft_access *access)
{
    const weft_exposure *exposure = &window->targets[spot->rank].exposure;
    const weft_type *type = spot->type;
    int64_t offset, reach, limit = INT64_MAX / 4;
    bool sane = !__builtin_mul_overflow(spot->displacement, exposure->unit, &offset) && offset > -limit &&
                offset < limit && !__builtin_mul_overflow(spot->count - 1, weft_type_extent(type), &reach) &&
                reach > -limit && reach < limit;
    if (sane) {
        int64_t base = (int64_t)exposure->address + offset;
        access->target = weft_buffer_of((char *)base, spot->count, type->layout);
        access->low = base + type->true_lb + weft_min(reach, 0);
        access->high = base + type->true_lb + type->true_extent + weft_max(reach, 0);
    }
    if (sane && (!access->target.bytes || is_inside(window, access)))
        return WEFT_SUCCESS;
    if (window->kind == WEFT_WINDOW_DYNAMIC)
        return WEFT_FAIL(WEFT_ERR_RMA_RANGE, "target_disp is %#llx, and rank %d has not attached all of that memory",
                         (long long)spot->displacement, spot->rank);
    return WEFT_FAIL(
        WEFT_ERR_RMA_RANGE,
        "target_disp is %lld, in units of %lld, and %lld elements there do not lie in the %lld bytes of rank %d",
        (long long)spot->displacement, (long long)exposure->unit, (long long)spot->count, (long long)exposure->bytes,
        spot->rank);
}

int weft_win_access(weft_win *win, const weft_win_call *call)
{
    weft_access access = {.rank = call->spot.rank, .compare = call->compare, .request = call->request};
    if (call->origin.type)
        access.origin = weft_data_buffer(call->origin);
    if (call->result.type)
        access.result = weft_data_buffer(call->result);
    WEFT_TRY(check_operation(call, &access));
    if (access.rank != WEFT_PROC_NULL) {
        WEFT_TRY(locate(&win->window, &call->spot, &access));
        WEFT_TRY(check_sizes(call, &access));
        WEFT_TRY(check_epoch(win, access.rank, call->request));
    }
    if (access.target.bytes)
        weft_rma_access(&win->window, &access);
    if (call->request && !*call->request)
        *call->request = &weft_request_finished;
    if (call->result.type)
        weft_win_note_read(win);
    return WEFT_SUCCESS;
}

int weft_mpi_compare_and_swap(const void *origin, const void *compare, void *result, weft_type *type, int rank,
                              int64_t displacement, weft_win *win)
{
    if (!origin || !compare || !result)
        return WEFT_FAIL(WEFT_ERR_BUFFER, "%s is NULL",
                         !origin    ? "origin_addr"
                         : !compare ? "compare_addr"
                                    : "result_addr");
    if (!(type->category & (WEFT_INTEGERS | WEFT_LOGICAL | WEFT_BYTES)))
        return WEFT_FAIL(WEFT_ERR_TYPE, "datatype must be a predefined integer, logical or byte type");
    return weft_win_access(win, &(weft_win_call){{(char *)origin, 1, type},
                                                 {result, 1, type},
                                                 {rank, displacement, 1, type},
                                                 &weft_op_REPLACE,
                                                 compare,
                                                 NULL});
}
