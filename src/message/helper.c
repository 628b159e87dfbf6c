#include "message/helper.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/kernel.h"

enum {
    SHORTEST_TICK = WEFT_MILLISECOND,
    LONGEST_TICK = 32 * WEFT_MILLISECOND,
    LINGER = 30 * WEFT_MICROSECOND, /* how long it polls after the last progress */
    AWAKE_FOR = 20 * WEFT_MILLISECOND,
};

typedef struct {
    weft_engine *engine;
    uint32_t polls_seen[WEFT_MAX_LANES];
    int64_t tick;
} helper;

void weft_helper_start_ticking(weft_engine *engine)
{
    /* Both are sequentially consistent, and pair with the reverse order in next_timeout(). */
    atomic_store(&engine->helper_has_reason, true);
    if (!atomic_exchange(&engine->helper_ticking, true))
        weft_futex_wake(&engine->job->self->helper_called);
}

/* Returns whether anything happened. */
static bool serve(weft_lane *lane)
{
    weft_lock_borrow(&lane->lock);
    lane->in_helper = true;
    bool progressed = false, untold = false;
    for (int64_t quiet_since = 0; !weft_lock_wanted(&lane->lock);) {
        if (weft_lane_progress(lane)) {
            progressed = untold = true;
            quiet_since = 0;
            continue;
        }
        if (untold) /* the next step may be another absent rank's */
            weft_lane_nudge(lane);
        untold = false;
        int64_t now = weft_clock();
        quiet_since = quiet_since ? quiet_since : now;
        if (!progressed || now - quiet_since > LINGER)
            break;
        sched_yield();
    }
    lane->counters.helper_turns += progressed;
    lane->in_helper = false;
    weft_lock_release(&lane->lock);
    return progressed;
}

/* A call is answered at once. A tick leaves alone a lane that the application has polled since the last one. */
static void look_at_lanes(helper *h, bool called)
{
    bool progressed = false;
    for (int index = 0; index < h->engine->lane_limit; index++) {
        weft_lane *lane = h->engine->lanes[index];
        if (!lane || atomic_load_explicit(&lane->shared->present, memory_order_relaxed))
            continue;
        bool has_tasks = atomic_load_explicit(&lane->shared->has_tasks, memory_order_relaxed);
        bool deserted = h->polls_seen[index] == atomic_load_explicit(&lane->polls, memory_order_relaxed);
        if (called || (has_tasks && deserted))
            progressed |= serve(lane);
        h->polls_seen[index] = atomic_load_explicit(&lane->polls, memory_order_relaxed);
    }
    h->tick = progressed ? SHORTEST_TICK : weft_min(2 * h->tick, LONGEST_TICK);
}

/* Spares the senders their fences once this process has stopped sleeping. Returns whether they still fence. */
static bool withdraw_may_sleep(weft_engine *engine)
{
    _Atomic uint32_t *may_sleep = &engine->job->self->may_sleep;
    if (engine->always_fence || !atomic_load(may_sleep))
        return false;
    pthread_mutex_lock(&engine->mutex);
    bool awake_for_long = !engine->sleepers && weft_clock() - engine->last_sleep > AWAKE_FOR;
    if (awake_for_long)
        atomic_store(may_sleep, 0);
    pthread_mutex_unlock(&engine->mutex);
    return !awake_for_long;
}

static bool any_lane_has_tasks(const weft_engine *engine)
{
    for (int index = 0; index < engine->lane_limit; index++) {
        const weft_member_lane *lane = &engine->job->self->lanes[index];
        if (atomic_load_explicit(&lane->has_tasks, memory_order_relaxed))
            return true;
    }
    return false;
}

static int64_t next_timeout(helper *h)
{
    weft_engine *engine = h->engine;
    bool had_reason = atomic_exchange(&engine->helper_has_reason, false);
    bool senders_fence = withdraw_may_sleep(engine);
    if (had_reason || any_lane_has_tasks(engine))
        return h->tick;
    atomic_store(&engine->helper_ticking, false);
    if (atomic_load(&engine->helper_has_reason))
        return h->tick;
    h->tick = SHORTEST_TICK / 2;
    /* The second covers a start of ticking that comes just before the sleep. */
    return senders_fence ? 2 * AWAKE_FOR : WEFT_SECOND;
}

/* The helper may use any of the job's CPUs. A short time slice lets it preempt a computing thread when called. */
static void leave_the_ranks_cores(const weft_engine *engine)
{
    const cpu_set_t *cpus = &engine->job->node.header->cpus;
    sched_setaffinity(0, sizeof *cpus, cpus);
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 && attributes.policy == SCHED_OTHER) {
        attributes.runtime = 100 * WEFT_MICROSECOND;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

static void *run(void *argument)
{
    helper h = {.engine = argument, .tick = SHORTEST_TICK};
    _Atomic uint32_t *called = &h.engine->job->self->helper_called;
    pthread_setname_np(pthread_self(), "weft-helper");
    leave_the_ranks_cores(h.engine);
    for (;;) {
        weft_futex_wait(called, 0, next_timeout(&h));
        bool was_called = atomic_exchange(called, 0); /* pairs with weft_member_call_helper() */
        if (atomic_load(&h.engine->helper_stopping))
            return NULL;
        look_at_lanes(&h, was_called);
    }
}

int weft_helper_start(weft_engine *engine)
{
    atomic_store(&engine->helper_stopping, false);
    /* The thread inherits a full mask, so that the application's handlers never run in it. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int failure = pthread_create(&engine->helper, NULL, run, engine);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return failure ? WEFT_FAIL(WEFT_ERR_OTHER, "cannot start the helper thread: %s", strerror(failure)) : WEFT_SUCCESS;
}

void weft_helper_stop(weft_engine *engine)
{
    atomic_store(&engine->helper_stopping, true);
    weft_member_call_helper(engine->job->self);
    pthread_join(engine->helper, NULL);
}
