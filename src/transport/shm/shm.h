/* The transport between processes of one node: rings in the node's memory, and the kernel's cross-memory copy. */
#pragma once

#include "transport/transport.h"

/* Prepares ENDPOINT without touching anything shared. */
void weft_shm_init(weft_endpoint *endpoint, const weft_job *job, int lane, int peer);

/* Takes the rings that peers have asked LANE to poll: new ones, and parked ones with a new packet. FIND gives
 * the endpoint for a peer, which from then on must be polled. */
void weft_shm_accept(const weft_job *job, int lane, weft_endpoint *(*find)(void *owner, int peer), void *owner);

WEFT_INLINE bool weft_shm_has_arrivals(const weft_member_lane *lane)
{
    return atomic_load_explicit(&lane->arrivals, memory_order_relaxed);
}

/* Says whether peers' heavy fences reach this process. Until then it fences after every packet. */
void weft_shm_trust_heavy_fences(bool trust);
