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
    int cell_count;
    uint8_t cells[2 * WEFT_RING_CELLS]; /* that this end holds, the latest last */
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

/* A cell is room for one payload, which belongs to whichever end read it last. Its lines are then in that end's cache,
 * so in an exchange or a reply they cross between the cores once and not twice. Each ring brings some, and an end
 * that holds none uses the ring's circular area. A cell's name is odd, and stands in place of a position. */
enum { WEFT_CELL = 1, WEFT_CELL_OF_READER = 2, WEFT_CELL_INDEX = 4 };

static inline void weft_endpoint_add_cells(weft_endpoint *endpoint, int count)
{
    for (int index = 0; index < count; index++)
        endpoint->cells[endpoint->cell_count++] = (uint8_t)(WEFT_CELL + index * WEFT_CELL_INDEX);
}

/* Takes room for the next packet's payload; otherwise as weft_writer_payload(). */
WEFT_INLINE char *weft_endpoint_take_payload(weft_endpoint *endpoint, uint32_t length, uint32_t lap)
{
    if (!endpoint->cell_count)
        return weft_writer_payload(&endpoint->out, length, lap);
    uint32_t cell = endpoint->out.taken = endpoint->cells[--endpoint->cell_count];
    return (cell & WEFT_CELL_OF_READER ? endpoint->in.ring : endpoint->out.ring)->cells[cell / WEFT_CELL_INDEX];
}

WEFT_INLINE const char *weft_endpoint_payload(const weft_endpoint *endpoint, const weft_packet *packet)
{
    uint32_t cell = packet->position;
    if (!(cell & WEFT_CELL) || !packet->length)
        return weft_reader_payload(&endpoint->in, packet);
    return (cell & WEFT_CELL_OF_READER ? endpoint->out.ring : endpoint->in.ring)->cells[cell / WEFT_CELL_INDEX];
}

WEFT_INLINE void weft_endpoint_free_payload(weft_endpoint *endpoint, const weft_packet *packet)
{
    if (packet->position & WEFT_CELL)
        endpoint->cells[endpoint->cell_count++] = (uint8_t)(packet->position ^ WEFT_CELL_OF_READER);
    else
        weft_reader_free_payload(&endpoint->in, packet);
}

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
