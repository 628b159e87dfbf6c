/* Where the bytes of a datatype lie. Constructors merge whatever is adjacent or evenly spaced, so that a layout is
 * a shallow tree whose leaves are the longest possible runs. Any range of the packed bytes can be reached without
 * a cursor, which lets either end of a transfer, or the helper thread, copy any piece. */
#pragma once

#include "base/compiler.h"

typedef struct weft_shape weft_shape;

/* SIZE bytes from OFFSET: one run if there is no shape. A piece owns a reference to its shape. */
typedef struct {
    int64_t offset, size;
    weft_shape *shape;
} weft_piece;

/* An item of a list. Its size is the next item's start minus its own. */
typedef struct {
    int64_t offset, start;
    weft_shape *shape;
} weft_item;

/* COUNT copies of CHILD, STRIDE apart; or, if there are ITEMS, a list of COUNT of them and a final start. */
struct weft_shape {
    _Atomic int64_t references;
    int64_t count, stride;
    weft_piece child;
    weft_item *items;
    bool only_runs;   /* no item has a shape */
    int64_t run_size; /* of every item, if they are runs of one size; else 0 */
};

typedef struct {
    weft_piece piece;
    int64_t extent;
    bool dense;                 /* any number of elements is one run */
    _Atomic int64_t references; /* 0 for the static layouts of predefined types */
} weft_layout;

/* Some bytes of the user's. They are contiguous, and BASE is the first, unless there is a layout. */
typedef struct {
    char *base;
    int64_t bytes;
    weft_layout *layout;
} weft_buffer;

/* These consume the reference of the piece that they are given. */
weft_piece weft_piece_repeat(weft_piece piece, int64_t count, int64_t stride);
weft_layout *weft_layout_create(weft_piece piece, int64_t extent);

/* COUNT elements of LAYOUT, OFFSET bytes in. */
weft_piece weft_piece_of(const weft_layout *layout, int64_t count, int64_t offset);

/* Joins pieces in order. It starts zeroed, and finishing frees it. */
typedef struct {
    weft_item *items;
    int64_t count, capacity, size;
} weft_joiner;

void weft_joiner_add(weft_joiner *joiner, weft_piece piece);
weft_piece weft_joiner_finish(weft_joiner *joiner);

void weft_layout_destroy(weft_layout *layout);

WEFT_INLINE bool weft_layout_counted(const weft_layout *layout)
{
    return layout && atomic_load_explicit(&layout->references, memory_order_relaxed);
}

WEFT_INLINE void weft_layout_hold(weft_layout *layout)
{
    if (WEFT_UNLIKELY(weft_layout_counted(layout)))
        atomic_fetch_add_explicit(&layout->references, 1, memory_order_relaxed);
}

WEFT_INLINE void weft_layout_drop(weft_layout *layout)
{
    /* Each drop releases its thread's uses, and the last acquires them all. */
    if (WEFT_UNLIKELY(weft_layout_counted(layout)) &&
        atomic_fetch_sub_explicit(&layout->references, 1, memory_order_acq_rel) == 1)
        weft_layout_destroy(layout);
}

WEFT_INLINE weft_buffer weft_bytes(const void *base, int64_t bytes) { return (weft_buffer){(char *)base, bytes, NULL}; }

WEFT_INLINE weft_buffer weft_buffer_of(const void *base, int64_t count, weft_layout *layout)
{
    int64_t bytes = count * layout->piece.size;
    if (WEFT_LIKELY(layout->dense) || !bytes || (count == 1 && !layout->piece.shape))
        return weft_bytes(weft_offset(base, layout->piece.offset), bytes);
    return (weft_buffer){(char *)base, bytes, layout};
}
