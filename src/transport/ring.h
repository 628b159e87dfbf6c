/* A queue of packets from one writer to one reader, in memory that both can reach.
 *
 * A packet is one cache line that carries its own flag, so a short message costs one crossing. A longer payload
 * lies in a circular area beside the slots. The writer may wrap around early, which keeps the memory that it
 * touches small. It reads the reader's counters only when the copies that it holds say that the ring is full.
 * A payload may also lie in a cell; see transport.h. */
#pragma once

#include "base/compiler.h"

enum {
    WEFT_RING_SLOTS = 512,
    WEFT_RING_BYTES = 1 << 20,
    WEFT_INLINE_BYTES = 48, /* data that fit in a packet */
    WEFT_PACKET_WORDS = 5,
    WEFT_RING_CELLS = 4,
    WEFT_PAYLOAD_LIMIT = 60 << 10, /* of one packet */
};

/* What a receive matches. */
typedef struct {
    uint32_t context;
    int32_t source, tag;
} weft_envelope;

typedef struct {
    _Atomic uint8_t stamp; /* the lap in which the slot was written; stored last */
    uint8_t kind;
    uint16_t length; /* of `data`, or of the payload */
    weft_envelope envelope;
    union {
        char data[WEFT_INLINE_BYTES];
        struct {
            uint32_t position; /* of the payload */
            uint32_t flags;
            uint64_t words[WEFT_PACKET_WORDS];
        };
    };
} weft_packet;

_Static_assert(sizeof(weft_packet) == WEFT_LINE, "a packet is one cache line");

typedef struct {
    _Alignas(WEFT_APART) _Atomic uint32_t slots_read;
    _Atomic uint32_t bytes_read;
    _Atomic uint32_t throttled; /* the reader holds too many unmatched messages to take more payloads */
    _Alignas(WEFT_APART) _Atomic uint32_t writer_stalled; /* it wants to be woken when there is room */
    _Atomic uint32_t polled;                              /* the reader polls the ring, or has been asked to */
    uint32_t may_park;                                    /* the reader may stop polling an idle ring */
    uint64_t next_arrival;
    _Alignas(WEFT_APART) weft_packet slots[WEFT_RING_SLOTS];
    char cells[WEFT_RING_CELLS][WEFT_PAYLOAD_LIMIT + 9 * WEFT_LINE]; /* padded, to start in different cache sets */
    char payload[WEFT_RING_BYTES];
} weft_ring;

typedef struct {
    weft_ring *ring;
    uint32_t written, slot_limit;
    uint32_t position, bytes_read;
    uint32_t taken; /* the position of the payload last taken */
} weft_writer;

typedef struct {
    const weft_packet *next;
    uint8_t stamp; /* that `next` will have */
    uint32_t read;
    weft_ring *ring;
} weft_reader;

WEFT_INLINE uint8_t weft_ring_stamp(uint32_t count) { return (uint8_t)(count / WEFT_RING_SLOTS + 1); }

WEFT_INLINE uint32_t weft_ring_footprint(uint32_t length) { return (length + WEFT_LINE - 1) / WEFT_LINE * WEFT_LINE; }

/* Writing */

static inline void weft_writer_refresh(weft_writer *writer)
{
    /* Acquires pair with the releases in weft_reader_advance() and weft_reader_free_payload(). */
    uint32_t read = atomic_load_explicit(&writer->ring->slots_read, memory_order_acquire);
    writer->slot_limit = read + WEFT_RING_SLOTS;
    writer->bytes_read = atomic_load_explicit(&writer->ring->bytes_read, memory_order_acquire);
}

/* Whether the last refresh found every packet read. */
WEFT_INLINE bool weft_writer_drained(const weft_writer *writer)
{
    return writer->slot_limit - WEFT_RING_SLOTS == writer->written;
}

WEFT_INLINE bool weft_writer_has_slot(const weft_writer *writer) { return writer->written != writer->slot_limit; }
WEFT_INLINE weft_packet *weft_writer_slot(const weft_writer *writer)
{
    return &writer->ring->slots[writer->written % WEFT_RING_SLOTS];
}

/* Takes room for a payload within the first LAP bytes of the area. NULL if none is known to be free. */
WEFT_INLINE char *weft_writer_payload(weft_writer *writer, uint32_t length, uint32_t lap)
{
    uint32_t position = writer->position;
    if (position % WEFT_RING_BYTES + length > lap)
        position = (position | (WEFT_RING_BYTES - 1)) + 1;
    uint32_t end = position + weft_ring_footprint(length);
    if (end - writer->bytes_read > WEFT_RING_BYTES && writer->bytes_read != writer->position)
        return NULL;
    writer->position = end;
    writer->taken = position;
    return writer->ring->payload + position % WEFT_RING_BYTES;
}

/* Begins the next packet, whose payload of LENGTH, if any, is the last one taken. The reader is polling this line,
 * so fill the payload first, and commit soon. */
WEFT_INLINE weft_packet *weft_writer_begin(const weft_writer *writer, uint8_t kind, uint32_t length)
{
    weft_packet *packet = weft_writer_slot(writer);
    packet->kind = kind;
    packet->length = (uint16_t)length;
    packet->position = writer->taken;
    return packet;
}

WEFT_INLINE void weft_writer_commit(weft_writer *writer, weft_packet *packet)
{
    /* Release pairs with the acquire in weft_reader_peek(). */
    atomic_store_explicit(&packet->stamp, weft_ring_stamp(writer->written++), memory_order_release);
}

/* Reading */

static inline void weft_reader_init(weft_reader *reader, weft_ring *ring)
{
    static const weft_packet never_written;
    *reader = (weft_reader){.next = ring ? ring->slots : &never_written, .stamp = weft_ring_stamp(0), .ring = ring};
}

WEFT_INLINE const weft_packet *weft_reader_peek(const weft_reader *reader)
{
    const weft_packet *packet = reader->next;
    return atomic_load_explicit(&packet->stamp, memory_order_acquire) == reader->stamp ? packet : NULL;
}

WEFT_INLINE const char *weft_reader_payload(const weft_reader *reader, const weft_packet *packet)
{
    return reader->ring->payload + packet->position % WEFT_RING_BYTES;
}

WEFT_INLINE void weft_reader_free_payload(weft_reader *reader, const weft_packet *packet)
{
    uint32_t end = packet->position + weft_ring_footprint(packet->length);
    atomic_store_explicit(&reader->ring->bytes_read, end, memory_order_release);
}

WEFT_INLINE void weft_reader_advance(weft_reader *reader)
{
    uint32_t read = ++reader->read;
    reader->next = &reader->ring->slots[read % WEFT_RING_SLOTS];
    reader->stamp = weft_ring_stamp(read);
    atomic_store_explicit(&reader->ring->slots_read, read, memory_order_release);
}
