/* Requests and statuses, and the user's own (generalised) requests. */
#include "mpi/request.h"

#include "message/message.h"
#include "mpi/api.h"
#include "mpi/runtime.h"

weft_request weft_request_finished = {
    .object.kind = WEFT_KIND_REQUEST, .done = true, .status = {.source = WEFT_ANY_SOURCE, .tag = WEFT_ANY_TAG}};
weft_request weft_request_from_nobody = {
    .object.kind = WEFT_KIND_REQUEST, .done = true, .status = {.source = WEFT_PROC_NULL, .tag = WEFT_ANY_TAG}};

int weft_failure_raise(weft_failure *failure, int code)
{
    weft_context *context = failure->context;
    weft_lane *lane = context->lane;
    if (code != failure->error)
        weft_error_record(code, "%s",
                          weft_error_cause(failure->error) ? weft_error_cause(failure->error) : "a request failed");
    weft_raise(context == &weft_comm_COMM_SELF.team.context && !weft_comm_COMM_SELF.subject.errhandler ? NULL
                                                                                                       : context->owner,
               code);
    weft_lock_acquire(&lane->lock);
    weft_context_drop(context);
    weft_lock_release(&lane->lock);
    return code;
}

/* Calls HOOK, which may run the user's code, without the lock. */
static int call_unlocked(int (*hook)(weft_request *request), weft_request *request)
{
    if (!hook)
        return WEFT_SUCCESS;
    weft_lock_release(&request->lane->lock);
    int error = hook(request);
    weft_lock_acquire(&request->lane->lock);
    return error;
}

static const weft_request_class *class_of(const weft_request *request)
{
    static const weft_request_class plain;
    return request->class ? request->class : &plain;
}

bool weft_mpi_finish_slowly(weft_request *request, bool keep, weft_status *status, weft_failure *failure)
{
    const weft_request_class *class = class_of(request);
    weft_lane *lane = request->lane;
    int queried = call_unlocked(class->query, request),
        released = keep ? WEFT_SUCCESS : call_unlocked(class->release, request);
    *status = request->status;
    if (class->query)
        status->error = released ? released : queried;
    if (status->error && !failure->error) {
        *failure = (weft_failure){class->query ? status->error : weft_request_explain(request), request->context};
        weft_context_hold(request->context);
    }
    bool freed = !keep && !class->start;
    if (freed)
        weft_request_free(request);
    else if (!keep)
        weft_request_deactivate(request);
    weft_lock_release(&lane->lock);
    return freed;
}

int weft_mpi_start(weft_request **handle)
{
    weft_request *request = *handle;
    if (!weft_request_inactive(request))
        return WEFT_FAIL(WEFT_ERR_REQUEST, "the request is %s",
                         class_of(request)->start ? "already active" : "not persistent");
    weft_lock_acquire(&request->lane->lock);
    weft_request_reset(request);
    request->class->start(request);
    weft_lock_release(&request->lane->lock);
    return WEFT_SUCCESS;
}

int weft_mpi_cancel(weft_request **handle)
{
    weft_request *request = *handle;
    if (!request->lane)
        return WEFT_SUCCESS;
    int error = WEFT_SUCCESS;
    weft_lock_acquire(&request->lane->lock);
    if (request->flags & WEFT_REQUEST_COLLECTIVE)
        error = WEFT_FAIL(WEFT_ERR_REQUEST, "a collective operation cannot be cancelled");
    else if (class_of(request)->cancel)
        error = call_unlocked(request->class->cancel, request);
    else if (request->flags & WEFT_REQUEST_RECEIVE)
        weft_receive_cancel(request);
    else if (request->flags & WEFT_REQUEST_SEND)
        weft_send_cancel(request);
    weft_lock_release(&request->lane->lock);
    return error;
}

/* A generalised request */

typedef struct {
    weft_query_callback query;
    weft_free_callback free;
    weft_cancel_callback cancel;
    void *extra;
    bool abandoned; /* the user freed it before it was complete */
} callbacks;

static int query_user(weft_request *request)
{
    const callbacks *c = request->state;
    request->status = WEFT_EMPTY_STATUS;
    return c->query.call(c->query.function, c->extra, &request->status);
}

static int release_user(weft_request *request)
{
    const callbacks *c = request->state;
    return c->free.call(c->free.function, c->extra);
}

static int cancel_user(weft_request *request)
{
    const callbacks *c = request->state;
    return c->cancel.call(c->cancel.function, c->extra, weft_request_done(request));
}

static void free_state(weft_request *request) { free(request->state); }

static const weft_request_class generalised = {
    .cancel = cancel_user, .query = query_user, .release = release_user, .destroy = free_state};

int weft_mpi_grequest_start(weft_query_callback query, weft_free_callback release, weft_cancel_callback cancel,
                            void *extra, weft_request **request)
{
    WEFT_TRY(weft_runtime_check());
    weft_context *context = &weft_comm_COMM_SELF.team.context;
    callbacks c = {query, release, cancel, extra, false};
    weft_lock_acquire(&context->lane->lock);
    *request = weft_request_new_of(context, &generalised, weft_duplicate(&c, sizeof c));
    weft_lock_release(&context->lane->lock);
    return WEFT_SUCCESS;
}

/* Lets go of a request that is done, or that will free itself. It releases the lock. */
static int let_go(weft_request *request)
{
    weft_lane *lane = request->lane;
    int error = weft_request_done(request) ? call_unlocked(class_of(request)->release, request) : WEFT_SUCCESS;
    weft_request_detach(request);
    weft_lock_release(&lane->lock);
    return error;
}

int weft_mpi_grequest_complete(weft_request *request)
{
    if (request->class != &generalised || weft_request_done(request))
        return WEFT_FAIL(WEFT_ERR_REQUEST, "the request is not a generalised one, or is already complete");
    weft_lane *lane = request->lane;
    weft_lock_acquire(&lane->lock);
    weft_request_complete(request);
    if (((callbacks *)request->state)->abandoned)
        return let_go(request);
    weft_lock_release(&lane->lock);
    weft_fence(); /* pairs with a sleeper's; it may be waiting in any lane */
    weft_member_wake(weft_runtime.job->self);
    return WEFT_SUCCESS;
}

int weft_mpi_request_free(weft_request **handle)
{
    weft_request *request = *handle;
    *handle = NULL;
    if (!request->lane)
        return WEFT_SUCCESS;
    weft_lock_acquire(&request->lane->lock);
    if (request->class != &generalised || weft_request_done(request))
        return let_go(request);
    ((callbacks *)request->state)->abandoned = true;
    weft_lock_release(&request->lane->lock);
    return WEFT_SUCCESS;
}

/* Statuses */

int weft_mpi_test_cancelled(const weft_status *status, int *flag)
{
    *flag = status->cancelled;
    return WEFT_SUCCESS;
}

int weft_mpi_status_set_cancelled(weft_status *status, int flag)
{
    status->cancelled = flag;
    return WEFT_SUCCESS;
}

#define ACCESSORS(field) \
    int weft_mpi_status_get_##field(const weft_status *status, int *value) \
    { \
        *value = status->field; \
        return WEFT_SUCCESS; \
    } \
    int weft_mpi_status_set_##field(weft_status *status, int value) \
    { \
        status->field = value; \
        return WEFT_SUCCESS; \
    }

ACCESSORS(source)
ACCESSORS(tag)
ACCESSORS(error)
