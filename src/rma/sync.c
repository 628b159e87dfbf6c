/* Locks and epochs. All that they share is in the window's control blocks. */
#include "collective/collective.h"
#include "message/wait.h"
#include "rma/window.h"

#define READER (UINT64_C(1) << 32)
#define WRITER UINT64_C(1)

/* A writer waits for all who asked before it, and a reader only for the writers. */
static bool has_turn(weft_window_control *control, uint64_t ticket, bool exclusive)
{
    uint64_t released = atomic_load(&control->lock_releases);
    return exclusive ? released == ticket : (uint32_t)released == (uint32_t)ticket;
}

#define AWAIT(window, rank, condition) \
    do { \
        weft_envelope from = {WEFT_COLLECTIVE_TRAFFIC, rank, 0}; /* for deadlock reports */ \
        weft_lock_acquire(&(window)->lane->lock); \
        WEFT_WAIT_UNTIL(condition, .lane = (window)->lane, .context = &(window)->team->context, .pattern = &from); \
        weft_lock_release(&(window)->lane->lock); \
    } while (0)

WEFT_NOINLINE static void await_turn(weft_window *window, weft_window_control *control, uint64_t ticket, bool exclusive)
{
    atomic_fetch_add(&control->lock_waiters, 1); /* sequentially consistent, as is the unlock that reads it */
    AWAIT(window, -1, has_turn(control, ticket, exclusive));
    atomic_fetch_sub(&control->lock_waiters, 1);
}

void weft_window_lock(weft_window *window, int rank, bool exclusive)
{
    weft_window_control *control = window->targets[rank].control;
    uint64_t ticket = atomic_fetch_add(&control->lock_requests, exclusive ? WRITER : READER);
    if (WEFT_UNLIKELY(!has_turn(control, ticket, exclusive)))
        await_turn(window, control, ticket, exclusive);
}

void weft_window_unlock(weft_window *window, int rank, bool exclusive)
{
    weft_window_control *control = window->targets[rank].control;
    weft_window_drain(window, rank);
    atomic_fetch_add(&control->lock_releases, exclusive ? WRITER : READER);
    if (WEFT_LIKELY(!atomic_load(&control->lock_waiters)))
        return;
    weft_fence(); /* pairs with the fence of a waiter that goes to sleep */
    for (int other = 0; other < window->size; other++)
        weft_member_wake(weft_team_member(window->team, other));
}

void weft_window_fence(weft_window *window)
{
    weft_window_drain(window, WEFT_ALL_TARGETS);
    weft_team_barrier(window->team);
}

/* The counters that RANK holds about OTHER. */
static weft_pair_counters *counters(const weft_window *window, int rank, int other)
{
    return &window->targets[rank].control->pairs[other];
}

static void signal_rank(const weft_window *window, int rank, _Atomic uint32_t *counter, uint32_t value)
{
    atomic_store_explicit(counter, value, memory_order_release); /* pairs with the acquire in has_reached() */
    weft_fence();                                                /* pairs with a sleeper's */
    weft_member_wake(weft_team_member(window->team, rank));
}

static bool has_reached(_Atomic uint32_t *counter, uint32_t value)
{
    return (int32_t)(atomic_load_explicit(counter, memory_order_acquire) - value) >= 0;
}

void weft_window_post(weft_window *window, int origin)
{
    signal_rank(window, origin, &counters(window, origin, window->rank)->posts, ++window->targets[origin].posts);
}

void weft_window_start(weft_window *window, int target) { window->targets[target].starts++; }

void weft_window_complete(weft_window *window, int target)
{
    weft_window_drain(window, target);
    signal_rank(window, target, &counters(window, target, window->rank)->completes, window->targets[target].starts);
}

void weft_window_await_post(weft_window *window, int target)
{
    AWAIT(window, target, has_reached(&counters(window, window->rank, target)->posts, window->targets[target].starts));
}

bool weft_window_has_completed(const weft_window *window, int origin)
{
    return has_reached(&counters(window, window->rank, origin)->completes, window->targets[origin].posts);
}

void weft_window_await_completion(weft_window *window, int origin)
{
    AWAIT(window, origin, weft_window_has_completed(window, origin));
}
