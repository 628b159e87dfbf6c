/* Operations on a window. Every one of them is "update the target's elements, and fetch what was there":
 * a put replaces, a get changes nothing. Mapped memory is handled inline. */
#pragma once

#include "datatype/pack.h"
#include "datatype/reduce.h"
#include "message/request.h"
#include "rma/window.h"

typedef struct {
    int rank;
    weft_buffer target;         /* at the owner's addresses */
    int64_t low, high;          /* the addresses that it spans */
    weft_buffer origin, result; /* either may be empty; `origin` may be shorter than `result` */
    bool atomic;
    weft_operation operation;
    weft_element element;
    int element_bytes;
    const void *compare;    /* if set, one element is replaced only if it equals this */
    weft_request **request; /* if set, gets a request for the local completion, or NULL if that has happened */
} weft_access;

void weft_rma_start(weft_engine *engine);

void weft_rma_access(weft_window *window, const weft_access *access);

/* The local address of RANK's ADDRESS, or NULL if it is not known to be mapped. */
WEFT_INLINE char *weft_rma_mapped(const weft_window *window, int rank, const char *address)
{
    const weft_target *target = &window->targets[rank];
    /* Acquire pairs with the store after `shift` is set. */
    return atomic_load_explicit(&target->mapped, memory_order_acquire) ? weft_offset(address, target->shift) : NULL;
}

/* Fetches and updates contiguous, local memory. The caller holds the update lock if that is needed. */
WEFT_INLINE void weft_rma_apply(char *memory, int64_t bytes, weft_operation operation, weft_element element,
                                const char *origin, char *result)
{
    if (result)
        weft_copy(result, memory, bytes);
    if (operation < WEFT_KERNEL_OPERATIONS)
        (*weft_kernels)[element][operation](memory, memory, origin, bytes);
    else if (operation == WEFT_REPLACE)
        weft_copy(memory, origin, bytes);
}
