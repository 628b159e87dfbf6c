/* Requests that the Fortran library observes. Each gets a class of its own, which wraps the one that it had. */
#include "c/binding.h"
#include "c/fortran.h"

typedef struct {
    weft_request_class class, inner;
    weft_fortran_observer *observer;
    void *state;
    bool running;
} observed;

static observed *observed_of(const weft_request *request) { return (observed *)request->class; }

static void tell_finished(observed *o)
{
    if (o->running)
        o->observer(o->state, WEFT_FORTRAN_FINISHED);
    o->running = false;
}

static void start_observed(weft_request *request)
{
    observed *o = observed_of(request);
    o->observer(o->state, WEFT_FORTRAN_STARTING);
    o->running = true;
    o->inner.start(request);
}

static int query_observed(weft_request *request)
{
    observed *o = observed_of(request);
    int error = MPI_SUCCESS;
    if (o->inner.query)
        error = o->inner.query(request);
    else if (request->status.error)
        error = weft_request_explain(request);
    tell_finished(o);
    return error;
}

static void destroy_observed(weft_request *request)
{
    observed *o = observed_of(request);
    if (o->inner.destroy)
        o->inner.destroy(request);
    tell_finished(o);
    o->observer(o->state, WEFT_FORTRAN_FREED);
    free(o);
}

void weft_fortran_observe(MPI_Request handle, weft_fortran_observer *observer, void *state)
{
    weft_request *request = weft_c_object(handle, WEFT_KIND_REQUEST);
    if (!request || !request->lane) { /* it was done from the start */
        observer(state, WEFT_FORTRAN_FINISHED);
        observer(state, WEFT_FORTRAN_FREED);
        return;
    }
    observed *o = WEFT_NEW(observed);
    weft_lock_acquire(&request->lane->lock);
    weft_request_class inner = request->class ? *request->class : (weft_request_class)
    {
        0
    };
    *o = (observed){inner, inner, observer, state, .running = !inner.start};
    o->class.start = inner.start ? start_observed : NULL;
    o->class.query = query_observed;
    o->class.destroy = destroy_observed;
    request->class = &o->class;
    weft_lock_release(&request->lane->lock);
}
