#include "base/lock.h"

#include <sched.h>

#include "base/kernel.h"
#include "base/memory.h"

/* Acquisitions in a row that earn the bias after a revocation. Doubling it bounds what revocations can cost. */
enum { FIRST_STREAK = 256, LONGEST_STREAK = 16384 };

/* Stands for every thread that has no record yet, so that the fast path needs no test. It is never a favourite. */
static weft_thread stranger;
WEFT_THREAD_LOCAL weft_thread *weft_this_thread = &stranger;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_mutex_t records_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t exit_key;
static weft_thread *free_records;
static bool can_bias;

static void recycle(void *record)
{
    weft_thread *thread = record;
    weft_this_thread = &stranger;
    pthread_mutex_lock(&records_mutex);
    thread->next_free = free_records;
    free_records = thread;
    pthread_mutex_unlock(&records_mutex);
}

static void set_up(void)
{
    pthread_key_create(&exit_key, recycle);
    can_bias = weft_heavy_fence_register(WEFT_FENCE_PROCESS);
}

static weft_thread *own_record(void)
{
    if (weft_this_thread != &stranger)
        return weft_this_thread;
    pthread_mutex_lock(&records_mutex);
    weft_thread *thread = free_records ? free_records : weft_allocate_apart(sizeof *thread);
    free_records = thread->next_free;
    pthread_mutex_unlock(&records_mutex);
    pthread_setspecific(exit_key, thread);
    return weft_this_thread = thread;
}

void weft_lock_init(weft_lock *lock)
{
    pthread_once(&once, set_up);
    *lock = (weft_lock){.streak_needed = 1};
    pthread_mutex_init(&lock->mutex, NULL);
}

static void take_mutex(weft_lock *lock)
{
    if (pthread_mutex_trylock(&lock->mutex) == 0)
        return;
    atomic_fetch_add_explicit(&lock->queued, 1, memory_order_relaxed);
    pthread_mutex_lock(&lock->mutex);
    atomic_fetch_sub_explicit(&lock->queued, 1, memory_order_relaxed);
}

/* Ends another thread's bias and waits until it has left. Returns that thread, if there was one. */
static weft_thread *revoke(weft_lock *lock, const weft_thread *self)
{
    weft_thread *favourite = atomic_load_explicit(&lock->favourite, memory_order_relaxed);
    if (!favourite || favourite == self)
        return NULL;
    atomic_store_explicit(&lock->favourite, NULL, memory_order_relaxed);
    weft_heavy_fence(WEFT_FENCE_PROCESS); /* pairs with the signal fence in weft_lock_enter_biased() */
    while (atomic_load_explicit(&favourite->inside, memory_order_acquire) == lock) /* pairs with its leaving */
        sched_yield();
    return favourite;
}

void weft_lock_acquire_slowly(weft_lock *lock)
{
    weft_thread *self = own_record();
    take_mutex(lock);
    if (revoke(lock, self))
        lock->streak_needed = (unsigned)weft_clamp(2 * (int64_t)lock->streak_needed, FIRST_STREAK, LONGEST_STREAK);
    lock->streak = lock->last == self ? lock->streak + 1 : 1;
    lock->last = self;
    if (can_bias && lock->streak >= lock->streak_needed)
        lock->lender = self;
}

void weft_lock_borrow(weft_lock *lock)
{
    weft_thread *self = own_record();
    take_mutex(lock);
    lock->lender = revoke(lock, self);
}

bool weft_lock_try(weft_lock *lock)
{
    own_record();
    if (weft_lock_enter_biased(lock))
        return true;
    if (atomic_load_explicit(&lock->favourite, memory_order_relaxed) || pthread_mutex_trylock(&lock->mutex))
        return false;
    if (!atomic_load_explicit(&lock->favourite, memory_order_relaxed))
        return true;
    pthread_mutex_unlock(&lock->mutex);
    return false;
}

void weft_lock_release_slowly(weft_lock *lock)
{
    if (lock->lender) /* release pairs with the acquire in weft_lock_enter_biased() */
        atomic_store_explicit(&lock->favourite, lock->lender, memory_order_release);
    lock->lender = NULL;
    pthread_mutex_unlock(&lock->mutex);
}
