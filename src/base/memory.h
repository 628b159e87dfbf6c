/* Allocation for the library's own needs. Running out ends the job, so callers do not check. */
#pragma once

#include <stdlib.h>

#include "base/compiler.h"

#define WEFT_ALLOCATOR __attribute__((malloc, returns_nonnull))

WEFT_ALLOCATOR void *weft_allocate(int64_t bytes);
WEFT_ALLOCATOR void *weft_allocate_zeroed(int64_t bytes);
/* Zeroed, and sharing no cache line with another allocation. */
WEFT_ALLOCATOR void *weft_allocate_apart(int64_t bytes);
WEFT_ALLOCATOR void *weft_duplicate(const void *memory, int64_t bytes);
WEFT_ALLOCATOR char *weft_duplicate_text(const char *text);
WEFT_ALLOCATOR WEFT_PRINTF(1) char *weft_format(const char *format, ...);

#define WEFT_NEW(type) ((type *)weft_allocate_zeroed(sizeof(type)))
#define WEFT_NEW_ARRAY(type, count) ((type *)weft_allocate_zeroed((int64_t)sizeof(type) * (count)))

/* A growable array: `WEFT_VECTOR(int) ranks = {0}; WEFT_PUSH(&ranks, 7); free(ranks.items);` */
#define WEFT_VECTOR(type) \
    struct { \
        type *items; \
        int64_t count, capacity; \
    }

/* Makes room for WANTED items. New items are zero. */
#define WEFT_RESERVE(vector, wanted) \
    ((wanted) <= (vector)->capacity ? (void)0 \
                                    : (void)((vector)->items = weft_grow((vector)->items, &(vector)->capacity, wanted, \
                                                                         sizeof(__typeof__(*(vector)->items)))))
#define WEFT_PUSH(vector, ...) \
    (WEFT_RESERVE(vector, (vector)->count + 1), (vector)->items[(vector)->count++] = __VA_ARGS__)

__attribute__((returns_nonnull)) void *weft_grow(void *items, int64_t *capacity, int64_t wanted, size_t item_bytes);
