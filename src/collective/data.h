/* How collective operations describe their ranks, their data and their reductions. */
#pragma once

#include "datatype/layout.h"
#include "datatype/reduce.h"

/* Some ranks of a team, in order. Algorithms see only positions in a circle. */
typedef struct {
    int size, position; /* the caller's */
    const int *ranks;   /* NULL for the whole team */
    int shift;          /* position 0 is this far into `ranks` */
} weft_circle;

static inline int weft_circle_wrap(const weft_circle *circle, int64_t position)
{
    return (int)(position < 0               ? position + circle->size
                 : position >= circle->size ? position - circle->size
                                            : position);
}

/* POSITION may be up to one turn out of range. */
static inline int weft_circle_rank(const weft_circle *circle, int64_t position)
{
    int at = weft_circle_wrap(circle, weft_circle_wrap(circle, position) + circle->shift);
    return circle->ranks ? circle->ranks[at] : at;
}

/* The same ranks, turned so that ROOT is at position 0. */
static inline weft_circle weft_circle_from(const weft_circle *circle, int root)
{
    return (weft_circle){circle->size, weft_circle_wrap(circle, circle->position - root), circle->ranks,
                         weft_circle_wrap(circle, circle->shift + root)};
}

/* A caller's array of 32-bit or 64-bit integers. */
typedef struct {
    const void *values;
    bool wide;
} weft_numbers;

WEFT_INLINE int64_t weft_number_at(weft_numbers numbers, int64_t index)
{
    return numbers.wide ? ((const int64_t *)numbers.values)[index] : ((const int32_t *)numbers.values)[index];
}

/* A buffer with a block for each position: COUNT elements each, one after another; or as COUNTS and DISPLACEMENTS
 * say. With LAYOUTS, each block has its own, and displacements are in bytes. */
typedef struct {
    char *base;
    weft_layout *layout;
    int64_t count;
    weft_numbers counts, displacements;
    weft_layout *const *layouts;
} weft_blocks;

/* The layout of plain bytes. */
extern weft_layout weft_byte_layout;

WEFT_INLINE bool weft_blocks_even(const weft_blocks *blocks) { return !blocks->counts.values; }

WEFT_INLINE weft_buffer weft_block_at(const weft_blocks *blocks, int position)
{
    if (weft_blocks_even(blocks))
        return weft_buffer_of(weft_offset(blocks->base, position * blocks->count * blocks->layout->extent),
                              blocks->count, blocks->layout);
    int64_t count = weft_number_at(blocks->counts, position),
            displacement = weft_number_at(blocks->displacements, position);
    if (blocks->layouts)
        return weft_buffer_of(weft_offset(blocks->base, displacement), count, blocks->layouts[position]);
    return weft_buffer_of(weft_offset(blocks->base, displacement * blocks->layout->extent), count, blocks->layout);
}

/* COUNT even blocks from FIRST, as one buffer. */
static inline weft_buffer weft_blocks_span(const weft_blocks *blocks, int first, int count)
{
    return weft_buffer_of(weft_offset(blocks->base, first * blocks->count * blocks->layout->extent),
                          count * blocks->count, blocks->layout);
}

/* The bytes in the largest of COUNT blocks that have one layout. */
static inline int64_t weft_blocks_largest(const weft_blocks *blocks, int count)
{
    int64_t most = blocks->count;
    for (int position = 0; position < count && !weft_blocks_even(blocks); position++)
        most = weft_max(most, weft_number_at(blocks->counts, position));
    return most * blocks->layout->piece.size;
}

static inline weft_blocks weft_even_bytes(const void *base, int64_t bytes_each)
{
    return (weft_blocks){.base = (char *)base, .layout = &weft_byte_layout, .count = bytes_each};
}

/* How to combine packed elements: with a kernel, or with the user's function behind `call`. */
typedef struct weft_reduction {
    weft_kernel *kernel;
    int64_t element_bytes;
    bool commutative;
    void (*call)(const struct weft_reduction *reduction, char *out, const char *left, const char *right, int64_t bytes);
    void *op, *type;
} weft_reduction;

/* OUT = LEFT op RIGHT, where LEFT comes from lower ranks. OUT may be either. */
WEFT_INLINE void weft_combine(const weft_reduction *reduction, char *out, const char *left, const char *right,
                              int64_t bytes)
{
    if (WEFT_LIKELY(reduction->kernel))
        reduction->kernel(out, left, right, bytes);
    else if (bytes)
        reduction->call(reduction, out, left, right, bytes);
}
