/* A context is a space of messages among numbered peers. Each receiver chooses its own id for it, so making one
 * needs no agreement, only an exchange. */
#pragma once

#include "message/engine.h"

/* Ids are even. The odd one above carries the context's collective traffic. */
enum { WEFT_USER_TRAFFIC, WEFT_COLLECTIVE_TRAFFIC };
enum { WEFT_NAME_BYTES = 128 };

/* How to reach one rank. */
typedef struct {
    weft_link *link; /* weft_unlinked until first used */
    uint32_t id;
    int32_t peer;
} weft_route;

typedef struct weft_context {
    weft_lane *lane;
    weft_route *routes;
    int size; /* of `routes` */
    int rank; /* the source in the envelopes that this rank sends */
    uint32_t id;
    int64_t holds; /* under the lane's lock */
    void (*destroy)(struct weft_context *context);
    void *owner; /* what errors of its requests are raised on */
    char name[WEFT_NAME_BYTES];
} weft_context;

/* A link that is always obstructed and never has a packet, so that fast paths need no test for a missing one. */
extern weft_link weft_unlinked;

/* These need no lock. The first ids of an engine are 0, 2, and so on. */
void weft_context_register(weft_engine *engine, weft_context *context);
void weft_context_unregister(weft_engine *engine, weft_context *context);

/* The context that receives under ID, or NULL. The caller holds the engine's mutex. */
const weft_context *weft_context_find(const weft_engine *engine, uint32_t id);

WEFT_INLINE void weft_context_hold(weft_context *context) { context->holds++; }

WEFT_INLINE void weft_context_drop(weft_context *context)
{
    if (WEFT_UNLIKELY(--context->holds == 0))
        context->destroy(context);
}

WEFT_INLINE weft_link *weft_context_link(weft_context *context, int rank)
{
    weft_route *route = &context->routes[rank];
    if (WEFT_UNLIKELY(route->link == &weft_unlinked))
        route->link = weft_lane_link(context->lane, route->peer);
    return route->link;
}
