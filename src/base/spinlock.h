/* A lock for short sections in shared memory. It starts as zero. */
#pragma once

#include <sched.h>

#include "base/compiler.h"

typedef struct {
    _Atomic uint32_t held;
} weft_spinlock;

/* Backing off lets the holder keep the line for a run of sections, which is faster for all than taking turns. */
WEFT_NOINLINE __attribute__((unused)) static void weft_spinlock_acquire_slowly(weft_spinlock *lock)
{
    enum { LONGEST_PAUSE = 64 };
    for (int pause = 4;; pause += pause <= LONGEST_PAUSE ? pause : 0) {
        if (pause > LONGEST_PAUSE) /* the holder may be waiting for this core */
            sched_yield();
        for (int i = 0; i < pause && pause <= LONGEST_PAUSE; i++)
            weft_relax();
        if (!atomic_load_explicit(&lock->held, memory_order_relaxed) &&
            !atomic_exchange_explicit(&lock->held, 1, memory_order_acquire))
            return;
    }
}

WEFT_INLINE void weft_spinlock_acquire(weft_spinlock *lock)
{
    if (WEFT_UNLIKELY(atomic_exchange_explicit(&lock->held, 1, memory_order_acquire))) /* pairs with the release */
        weft_spinlock_acquire_slowly(lock);
}

WEFT_INLINE void weft_spinlock_release(weft_spinlock *lock)
{
    atomic_store_explicit(&lock->held, 0, memory_order_release);
}
