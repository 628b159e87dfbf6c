/* A transport moves bytes between two lanes and knows no MPI. It supplies a ring in each direction, which the engine
 * reads and writes inline, and the operations below for everything that is not a load or a store. */
#pragma once

#include <sys/uio.h>

#include "bootstrap/job.h"
#include "transport/ring.h"

/* One lane's end of its connection with one peer. */
typedef struct weft_endpoint {
    weft_writer out; /* has no ring until open() */
    /* While this word is zero, the peer is polling and needs no call of written() or drained(). */
    const _Atomic uint32_t *attention;
    weft_reader in;
    const struct weft_transport *transport;
    const weft_job *job;
    int peer, lane;
    enum { WEFT_DIRECT_UNTRIED, WEFT_DIRECT_WORKS, WEFT_DIRECT_DENIED } direct;
    weft_member *member; /* the peer's record, if it is on this node */
    uint64_t out_offset; /* of the outgoing ring in the node's memory */
} weft_endpoint;

typedef struct weft_transport {
    /* Makes the outgoing ring. */
    void (*open)(weft_endpoint *endpoint);
    /* Packets have been committed, or consumed. */
    void (*written)(weft_endpoint *endpoint);
    void (*drained)(weft_endpoint *endpoint);
    /* Asks to be told of the next packet instead of polling for it. False if polling must go on. */
    bool (*park)(weft_endpoint *endpoint);

    /* Whether a thread of the peer is waiting in this lane, and so will answer a packet soon. */
    bool (*peer_present)(const weft_endpoint *endpoint);
    /* Calls the helper thread of an absent peer, if ANSWER_DUE or if the peer has left work of its own. */
    void (*nudge)(weft_endpoint *endpoint, bool answer_due);

    /* Whether copy() is expected to work. */
    bool (*can_copy)(weft_endpoint *endpoint);
    /* Copies to or from the peer's memory without its help. On failure a part may have been copied. */
    bool (*copy)(weft_endpoint *endpoint, bool write, const struct iovec *local, int local_count,
                 const struct iovec *remote, int remote_count);
} weft_transport;

WEFT_INLINE bool weft_endpoint_needs_attention(const weft_endpoint *endpoint)
{
    atomic_signal_fence(memory_order_seq_cst); /* pairs with the heavy fence of a peer that sets the word */
    return WEFT_UNLIKELY(atomic_load_explicit(endpoint->attention, memory_order_relaxed));
}

WEFT_INLINE void weft_endpoint_commit(weft_endpoint *endpoint, weft_packet *packet)
{
    weft_writer_commit(&endpoint->out, packet);
    if (weft_endpoint_needs_attention(endpoint))
        endpoint->transport->written(endpoint);
}

WEFT_INLINE void weft_endpoint_consumed(weft_endpoint *endpoint)
{
    if (weft_endpoint_needs_attention(endpoint))
        endpoint->transport->drained(endpoint);
}
