/* Finishing requests. The bindings build the waits and tests from these. */
#pragma once

#include "message/wait.h"
#include "mpi/comm.h"

/* Requests that are done from the start and are never freed. They have no lane. */
extern weft_request weft_request_finished, weft_request_from_nobody;

#define WEFT_NOBODY_STATUS ((weft_status){.source = WEFT_PROC_NULL, .tag = WEFT_ANY_TAG})

static inline void *weft_request_subject(const weft_request *request)
{
    return request->context ? request->context->owner : NULL;
}

/* The first error among some requests. It holds their context, so that the handler can still be called. */
typedef struct {
    int error;
    weft_context *context;
} weft_failure;

/* Raises CODE for the failure, and lets go of its context. */
WEFT_COLD int weft_failure_raise(weft_failure *failure, int code);

/* The caller holds the lock, and this releases it. */
bool weft_mpi_finish_slowly(weft_request *request, bool keep, weft_status *status, weft_failure *failure);

/* Waits for an active request and gives its status. Unless KEEP, it then frees or deactivates it.
 * FOLLOWERS more will be finished next. Returns whether the handle is now null. */
WEFT_INLINE bool weft_mpi_finish(weft_request *request, bool keep, int followers, weft_status *status,
                                 weft_failure *failure)
{
    weft_lane *lane = request->lane;
    if (!lane) {
        *status = request->status;
        return !keep;
    }
    weft_lock_acquire(&lane->lock);
    if (!weft_request_done(request))
        weft_request_wait_slowly(request, followers);
    if (WEFT_UNLIKELY(keep || !weft_request_is_plain(request))) {
        weft_status result; /* keeps *STATUS in registers on the other path */
        bool freed = weft_mpi_finish_slowly(request, keep, &result, failure);
        *status = result;
        return freed;
    }
    *status =
        (weft_status){.source = request->status.source, .tag = request->status.tag, .bytes = request->status.bytes};
    weft_request_recycle(request);
    weft_lock_release(&lane->lock);
    return true;
}

static inline void weft_mpi_poll(weft_lane *lane)
{
    weft_lock_acquire(&lane->lock);
    weft_lane_test(lane);
    weft_lock_release(&lane->lock);
}
