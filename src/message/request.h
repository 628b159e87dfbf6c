/* An operation in progress. Requests come from their lane's pool, and keep their address and number for life. */
#pragma once

#include "base/object.h"
#include "datatype/layout.h"
#include "message/context.h"

typedef struct {
    int32_t source, tag, error;
    bool cancelled;
    int64_t bytes;
} weft_status;

/* How a large message moves. The order is that of the words of WEFT_PROTOCOL. */
typedef enum __attribute__((packed)) {
    WEFT_PROTOCOL_AUTO,
    WEFT_PROTOCOL_PIPELINE, /* both ends copy, through the ring */
    WEFT_PROTOCOL_READ,     /* the receiver copies from the sender's buffer */
    WEFT_PROTOCOL_WRITE,    /* the sender copies into the receiver's buffer */
    WEFT_PROTOCOL_BUFFERED, /* the sender copies aside and leaves */
    WEFT_PROTOCOL_SPLIT,    /* the receiver reads one half while the sender writes the other */
} weft_protocol;

/* What the layers above add to a request. Any function may be NULL. */
typedef struct {
    void (*start)(weft_request *request); /* makes it persistent */
    /* These three may run the user's code, so they are called without the lock. `query` fills in the status. */
    int (*cancel)(weft_request *request);
    int (*query)(weft_request *request);
    int (*release)(weft_request *request);
    void (*destroy)(weft_request *request);
} weft_request_class;

enum {
    WEFT_REQUEST_SEND = 1 << 0,
    WEFT_REQUEST_RECEIVE = 1 << 1,
    WEFT_REQUEST_SYNCHRONOUS = 1 << 2, /* a send that completes only once matched */
    WEFT_REQUEST_BLOCKING = 1 << 3,    /* its owner will wait for it at once */
    WEFT_REQUEST_COLLECTIVE = 1 << 4,  /* uses the context's collective id */
    WEFT_REQUEST_DETACHED = 1 << 5,    /* frees itself when done */
    WEFT_REQUEST_INACTIVE = 1 << 6,    /* persistent, and not started */
    /* The rest describe one run. */
    WEFT_REQUEST_BEGUN = 1 << 8, /* its first packet has gone */
    WEFT_REQUEST_ANSWER_DUE = 1 << 9,
    WEFT_REQUEST_ADVERTISED = 1 << 10,
    WEFT_REQUEST_UNADVERTISED = 1 << 11, /* only because of earlier misses */
    WEFT_REQUEST_COPIED = 1 << 12,       /* this end has copied directly */
    WEFT_REQUEST_HALVED = 1 << 13,
    WEFT_REQUEST_PARTNER_BLOCKS = 1 << 14,
    WEFT_REQUEST_RUN_FLAGS = ~0xff,
};

struct weft_request {
    weft_object object;
    _Atomic bool done;
    weft_protocol protocol;
    uint16_t flags;
    uint32_t number; /* names it in packets */
    weft_lane *lane;
    weft_context *context;
    const weft_request_class *class;
    weft_buffer buffer;
    weft_posted posted; /* a send uses its node for the link's queues, and its tag */
    weft_status status;
    int rank; /* of the other end, or a wildcard */

    /* What follows has meaning only for messages of more than one packet. */
    uint32_t partner, serial; /* the number of the other end's request; the count that its advertisement bore */
    weft_link *link;
    int64_t remaining;     /* it is done when this has been settled */
    int64_t message_bytes; /* may exceed a receive's buffer */
    int64_t next, end;     /* what this end still has to copy */
    int64_t owed;          /* what a receiver has yet to settle with the sender */
    uint64_t address;      /* of the other end's buffer, if contiguous */
    int64_t patience_until;
    weft_task task;
    void *state; /* the class's */
};

enum { WEFT_SLAB_REQUESTS = 64 };

WEFT_COLD weft_request *weft_request_refill(weft_lane *lane);
void weft_request_free_slowly(weft_request *request);

/* The request that a packet names. */
weft_request *weft_request_find(weft_lane *lane, uint32_t number);

WEFT_INLINE weft_request *weft_request_new(weft_context *context, uint16_t flags)
{
    weft_lane *lane = context->lane;
    weft_request *request = lane->free_requests;
    if (WEFT_UNLIKELY(!request))
        request = weft_request_refill(lane);
    lane->free_requests = (weft_request *)request->posted.node.next;
    request->object.kind = WEFT_KIND_REQUEST;
    atomic_store_explicit(&request->done, false, memory_order_relaxed);
    request->flags = flags;
    request->context = context;
    weft_context_hold(context);
    return request;
}

/* A request in the pool has no class, layout, error or task, so taking one need not clear them. */
WEFT_INLINE void weft_request_recycle(weft_request *request)
{
    weft_lane *lane = request->lane;
    request->object.kind = WEFT_KIND_NONE;
    request->posted.node.next = (weft_node *)lane->free_requests;
    lane->free_requests = request;
    weft_context_drop(request->context);
}

WEFT_INLINE bool weft_request_is_plain(const weft_request *request)
{
    return !((uintptr_t)request->class | (uintptr_t)request->buffer.layout | (uint32_t)request->status.error |
             request->status.cancelled);
}

WEFT_INLINE void weft_request_free(weft_request *request)
{
    if (WEFT_LIKELY(weft_request_is_plain(request)))
        weft_request_recycle(request);
    else
        weft_request_free_slowly(request);
}

/* Needs no lock. */
WEFT_INLINE bool weft_request_done(const weft_request *request)
{
    return atomic_load_explicit(&request->done, memory_order_acquire); /* pairs with weft_request_complete() */
}

WEFT_INLINE void weft_request_complete(weft_request *request)
{
    if (WEFT_UNLIKELY(request->flags & WEFT_REQUEST_DETACHED))
        weft_request_free_slowly(request);
    else
        atomic_store_explicit(&request->done, true, memory_order_release);
}

/* Frees REQUEST now, or when it is done. */
void weft_request_detach(weft_request *request);

/* An inactive request counts as done. */
static inline void weft_request_deactivate(weft_request *request)
{
    request->flags |= WEFT_REQUEST_INACTIVE;
    atomic_store_explicit(&request->done, true, memory_order_relaxed);
}

/* Needs no lock: nothing else changes the flags of a request that is done. */
WEFT_INLINE bool weft_request_inactive(const weft_request *request)
{
    return weft_request_done(request) && request->flags & WEFT_REQUEST_INACTIVE;
}

/* Readies a persistent request for another run. */
void weft_request_reset(weft_request *request);

#define WEFT_EMPTY_STATUS ((weft_status){.source = WEFT_ANY_SOURCE, .tag = WEFT_ANY_TAG})

/* A request that an upper layer completes. */
weft_request *weft_request_new_of(weft_context *context, const weft_request_class *class, void *state);
