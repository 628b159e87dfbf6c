/* Moving any range of a buffer's packed bytes to or from contiguous memory. */
#pragma once

#include "datatype/layout.h"

/* COUNT runs of SIZE bytes, STRIDE apart. */
typedef struct {
    char *address;
    int64_t size, stride, count;
} weft_runs;

/* Calls VISIT, in order, for the runs that hold the packed bytes from SKIP to SKIP + LENGTH. */
void weft_buffer_walk(const weft_buffer *buffer, int64_t skip, int64_t length,
                      void (*visit)(void *state, weft_runs runs), void *state);

void weft_runs_gather(weft_runs runs, char *packed);
void weft_runs_scatter(weft_runs runs, const char *packed);

void weft_pack_scattered(const weft_buffer *buffer, int64_t skip, int64_t length, char *packed);
void weft_unpack_scattered(const weft_buffer *buffer, int64_t skip, int64_t length, const char *packed);

WEFT_INLINE void weft_pack(const weft_buffer *buffer, int64_t skip, int64_t length, char *packed)
{
    if (WEFT_LIKELY(!buffer->layout))
        weft_copy(packed, weft_offset(buffer->base, skip), length);
    else
        weft_pack_scattered(buffer, skip, length, packed);
}

WEFT_INLINE void weft_unpack(const weft_buffer *buffer, int64_t skip, int64_t length, const char *packed)
{
    if (WEFT_LIKELY(!buffer->layout))
        weft_copy(weft_offset(buffer->base, skip), packed, length);
    else
        weft_unpack_scattered(buffer, skip, length, packed);
}

/* Like weft_pack(), for memory that another core read last. */
void weft_pack_shared(const weft_buffer *buffer, int64_t skip, int64_t length, char *packed);

/* Copies the packed bytes of FROM into TO, as many as both hold. */
void weft_buffer_copy(const weft_buffer *to, const weft_buffer *from);

/* A packed copy of BUFFER, which the caller frees. */
char *weft_buffer_snapshot(const weft_buffer *buffer);
