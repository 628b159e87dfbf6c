#include "message/request.h"

#include "base/error.h"

weft_request *weft_request_refill(weft_lane *lane)
{
    weft_request *slab = weft_allocate_apart(WEFT_SLAB_REQUESTS * sizeof *slab);
    for (int i = 0; i < WEFT_SLAB_REQUESTS; i++) {
        slab[i].lane = lane;
        slab[i].number = (uint32_t)(lane->request_slabs.count * WEFT_SLAB_REQUESTS + i);
        slab[i].posted.node.next = i + 1 < WEFT_SLAB_REQUESTS ? (weft_node *)&slab[i + 1] : NULL;
    }
    WEFT_PUSH(&lane->request_slabs, slab);
    return slab;
}

weft_request *weft_request_find(weft_lane *lane, uint32_t number)
{
    if (number / WEFT_SLAB_REQUESTS >= lane->request_slabs.count)
        weft_fatal(WEFT_ERR_INTERN, "a packet names request %u, which does not exist", number);
    return &lane->request_slabs.items[number / WEFT_SLAB_REQUESTS][number % WEFT_SLAB_REQUESTS];
}

void weft_request_free_slowly(weft_request *request)
{
    if (request->class && request->class->destroy)
        request->class->destroy(request);
    weft_layout_drop(request->buffer.layout);
    request->class = NULL;
    request->buffer.layout = NULL;
    request->status = WEFT_EMPTY_STATUS;
    weft_request_recycle(request);
}

void weft_request_detach(weft_request *request)
{
    if (weft_request_done(request))
        weft_request_free(request);
    else
        request->flags |= WEFT_REQUEST_DETACHED;
}

void weft_request_reset(weft_request *request)
{
    atomic_store_explicit(&request->done, false, memory_order_relaxed);
    request->flags &= ~(WEFT_REQUEST_INACTIVE | WEFT_REQUEST_RUN_FLAGS);
    request->status = WEFT_EMPTY_STATUS;
}

weft_request *weft_request_new_of(weft_context *context, const weft_request_class *class, void *state)
{
    weft_request *request = weft_request_new(context, 0);
    request->class = class;
    request->state = state;
    request->status = WEFT_EMPTY_STATUS;
    return request;
}
