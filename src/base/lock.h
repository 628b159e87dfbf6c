/* A lock that is biased to the thread that keeps using it. That thread takes it with plain loads and stores; any
 * other takes the mutex and revokes the bias with a heavy fence. tests/models/lock.pml checks the handshake.
 * A thread holds at most one such lock at a time. */
#pragma once

#include <pthread.h>

#include "base/compiler.h"

/* One for each thread, and never freed: a lock may stay biased to a thread that has ended. */
typedef struct weft_thread {
    _Atomic(struct weft_lock *) inside; /* the lock that the thread holds by bias */
    struct weft_thread *next_free;
} weft_thread;

typedef struct weft_lock {
    _Atomic(weft_thread *) favourite;
    _Atomic int queued; /* threads that wait for the mutex */
    pthread_mutex_t mutex;
    /* The mutex guards the rest. */
    weft_thread *lender; /* gets the bias back on release */
    weft_thread *last;
    unsigned streak, streak_needed;
} weft_lock;

extern WEFT_THREAD_LOCAL weft_thread *weft_this_thread;

void weft_lock_init(weft_lock *lock);
void weft_lock_acquire_slowly(weft_lock *lock);
void weft_lock_release_slowly(weft_lock *lock);

/* Takes the lock and leaves the bias to its thread. */
void weft_lock_borrow(weft_lock *lock);

/* Takes the lock if that disturbs no other thread. */
bool weft_lock_try(weft_lock *lock);

WEFT_INLINE bool weft_lock_enter_biased(weft_lock *lock)
{
    weft_thread *self = weft_this_thread;
    atomic_store_explicit(&self->inside, lock, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst); /* pairs with the heavy fence in revoke() */
    /* Acquire pairs with the release that gave the bias, or gave it back. */
    if (WEFT_LIKELY(atomic_load_explicit(&lock->favourite, memory_order_acquire) == self))
        return true;
    atomic_store_explicit(&self->inside, NULL, memory_order_release); /* pairs with the wait in revoke() */
    return false;
}

WEFT_INLINE void weft_lock_leave_biased(void)
{
    atomic_store_explicit(&weft_this_thread->inside, NULL, memory_order_release); /* pairs with the wait in revoke() */
}

WEFT_INLINE void weft_lock_acquire(weft_lock *lock)
{
    if (!weft_lock_enter_biased(lock))
        weft_lock_acquire_slowly(lock);
}

WEFT_INLINE void weft_lock_release(weft_lock *lock)
{
    if (WEFT_LIKELY(atomic_load_explicit(&weft_this_thread->inside, memory_order_relaxed)))
        weft_lock_leave_biased();
    else
        weft_lock_release_slowly(lock);
}

/* Whether another thread waits for the lock that the caller holds. */
static inline bool weft_lock_wanted(weft_lock *lock)
{
    return atomic_load_explicit(&lock->queued, memory_order_relaxed);
}
