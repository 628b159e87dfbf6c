#include "message/wait.h"

#include "base/kernel.h"
#include "message/helper.h"

enum {
    QUICK_TURNS = 48,
    SPIN_TIME = 30 * WEFT_MICROSECOND,
    SHARED_CORE_SPIN_TIME = 1 * WEFT_MICROSECOND,
    SWITCH_TIME = 2 * WEFT_MICROSECOND,  /* a yield that takes this long ran another thread */
    SLICE_TIME = 700 * WEFT_MICROSECOND, /* one that takes this long ran a thread that computes */
    LONGEST_YIELD_PAUSE = 500 * WEFT_MILLISECOND,
    NUDGE_AFTER = 20 * WEFT_MICROSECOND,
    CROWDED_NUDGE_AFTER = WEFT_MILLISECOND, /* an absent peer is more often waiting for a core than computing */
    QUOTA_SLEEP_AFTER = 20 * WEFT_MICROSECOND,
    REPORT_AFTER = 200 * WEFT_MILLISECOND,
    LONGEST_SLEEP = 500 * WEFT_MILLISECOND,
    TESTS_PER_NUDGE = 256,
    SMALLEST_BURST = 8,
    LONGEST_GATHERING = 40, /* turns */
};

void weft_wait_configure(weft_engine *engine)
{
    const weft_node_header *node = engine->job->node.header;
    int64_t style = weft_tunables.wait, ranks = node->running;
    /* Yielding would spend the quota that the working ranks need. */
    if (style == WEFT_WAIT_AUTO && ranks > node->quota && node->quota < node->cores)
        style = WEFT_WAIT_SLEEP;
    engine->crowded = style == WEFT_WAIT_AUTO ? ranks > node->cores : style != WEFT_WAIT_SPIN;
    engine->sleep_after = style == WEFT_WAIT_SLEEP ? QUOTA_SLEEP_AFTER : weft_tunables.sleep_after * WEFT_MICROSECOND;
    engine->nudge_after = engine->crowded ? CROWDED_NUDGE_AFTER : NUDGE_AFTER;
}

void weft_wait_configure_lane(weft_lane *lane, bool core_is_shared)
{
    bool crowded = lane->engine->crowded;
    lane->quick_turns = crowded ? 0 : core_is_shared ? QUICK_TURNS / 2 : QUICK_TURNS;
    lane->spin_time = crowded ? 0 : core_is_shared ? SHARED_CORE_SPIN_TIME : SPIN_TIME;
}

static void add_presence(const weft_wait *wait, int change)
{
    weft_lane *lane = wait->lane;
    if (WEFT_UNLIKELY(wait->other_lanes)) /* long before any sleep, so other threads have seen it by then */
        lane->engine->roaming_waits += change;
    _Atomic uint32_t *present = &lane->shared->present; /* written only under the lock */
    atomic_store_explicit(present, atomic_load_explicit(present, memory_order_relaxed) + (uint32_t)change,
                          memory_order_relaxed);
}

/* Lanes that are biased to other threads are theirs, or the helper's, to poll. */
static bool poll_other_lanes(const weft_lane *own, bool nudge)
{
    weft_engine *engine = own->engine;
    bool progressed = false;
    for (int index = 0; index < engine->lane_limit; index++) {
        weft_lane *lane = engine->lanes[index];
        if (!lane || lane == own || atomic_load_explicit(&lane->shared->present, memory_order_relaxed) ||
            !weft_lock_try(&lane->lock))
            continue;
        progressed |= weft_lane_progress(lane);
        if (nudge)
            weft_lane_nudge(lane);
        weft_lock_release(&lane->lock);
    }
    return progressed;
}

/* From here on, whoever writes for this process fences and rings its bell. The caller then looks once more. */
static void arm(weft_wait *wait)
{
    weft_engine *engine = wait->lane->engine;
    weft_member *self = engine->job->self;
    if (!wait->armed) {
        wait->armed = true;
        wait->lane->sleepers++;
        pthread_mutex_lock(&engine->mutex);
        engine->sleepers++;
        if (!atomic_load_explicit(&self->may_sleep, memory_order_relaxed)) {
            atomic_store(&self->may_sleep, 1);
            weft_heavy_fence(WEFT_FENCE_MACHINE); /* pairs with weft_endpoint_needs_attention() */
            weft_helper_keep_watch(engine); /* it withdraws `may_sleep`; told now, so as not to delay the waking */
        }
        pthread_mutex_unlock(&engine->mutex);
    }
    wait->bell = atomic_load(&self->bell);
    atomic_store(&self->asleep, 1);
    weft_fence(); /* pairs with the fence before each weft_member_wake() */
}

WEFT_NOINLINE static void disarm(weft_wait *wait)
{
    weft_engine *engine = wait->lane->engine;
    weft_member *self = engine->job->self;
    wait->armed = false;
    wait->lane->sleepers--;
    pthread_mutex_lock(&engine->mutex);
    if (--engine->sleepers == 0)
        atomic_store(&self->asleep, 0);
    engine->last_sleep = weft_clock();
    if (wait->reported)
        atomic_store(&self->report.blocked_since, 0);
    wait->reported = false;
    pthread_mutex_unlock(&engine->mutex);
}

void weft_wait_restart(weft_wait *wait)
{
    wait->turns = 0;
    wait->since = 0;
    if (WEFT_UNLIKELY(wait->armed))
        disarm(wait);
}

void weft_wait_end(weft_wait *wait)
{
    if (WEFT_UNLIKELY(wait->armed))
        disarm(wait);
    if (wait->present)
        add_presence(wait, -1);
}

static void nudge(const weft_wait *wait)
{
    weft_lane *lane = wait->lane;
    if (wait->context && wait->pattern && wait->pattern->source >= 0) /* so that there is a link to nudge */
        weft_lane_link(lane, wait->context->routes[wait->pattern->source].peer);
    weft_lane_nudge(lane);
    if (wait->task)
        wait->task->class->nudge(wait->task);
}

/* A yield to a thread that computes costs a whole time slice, where a sleeper would preempt it on waking. So after
 * such a yield, waits sleep instead for a while, and for longer each time that it happens again straight away. */
static void note_yield(weft_lane *lane, int64_t start, int64_t end)
{
    if (!lane->engine->crowded)
        weft_wait_configure_lane(lane, end - start > SWITCH_TIME);
    if (end - start < SLICE_TIME)
        return;
    bool again = start - lane->yields_resume < 2 * (end - start);
    lane->yield_pause = again ? weft_clamp(4 * lane->yield_pause, SLICE_TIME, LONGEST_YIELD_PAUSE) : 0;
    lane->yields_resume = end + lane->yield_pause;
}

/* Sleeps are bounded, so that nudges are repeated. */
static void sleep_armed(const weft_wait *wait, int64_t waited)
{
    weft_futex_wait(&wait->lane->engine->job->self->bell, wait->bell,
                    weft_clamp(waited, WEFT_MILLISECOND, LONGEST_SLEEP));
}

/* Spawning adds ranks, and their end takes them away again. */
static void follow_crowding(weft_lane *lane)
{
    int ranks = atomic_load_explicit(&lane->engine->job->node.header->running, memory_order_relaxed);
    if (WEFT_LIKELY(ranks == lane->ranks_seen))
        return;
    lane->ranks_seen = ranks;
    weft_wait_configure(lane->engine);
    weft_wait_configure_lane(lane, false);
}

WEFT_NOINLINE static void idle(weft_wait *wait)
{
    weft_lane *lane = wait->lane;
    weft_engine *engine = lane->engine;
    int64_t now = weft_clock();
    if (!wait->since) {
        follow_crowding(lane);
        wait->since = now;
        wait->next_nudge = now + engine->nudge_after;
    }
    int64_t waited = now - wait->since;
    bool nudging = now >= wait->next_nudge, spinning = waited < lane->spin_time;
    bool sleepy = wait->armed || waited >= engine->sleep_after || (!spinning && now < lane->yields_resume);
    if (nudging) {
        nudge(wait);
        wait->next_nudge = now + weft_min(waited, LONGEST_SLEEP / 2);
    }
    if (sleepy && !wait->armed) {
        arm(wait);
        return;
    }
    if (sleepy && waited >= REPORT_AFTER) {
        weft_report_wait(wait);
        wait->reported = true;
    }
    weft_lock_release(&lane->lock);
    bool elsewhere = engine->lane_limit > 1 && (wait->other_lanes || !spinning || wait->turns % 16 == 0) &&
                     poll_other_lanes(lane, nudging);
    if (elsewhere || (spinning && !sleepy))
        weft_relax();
    else if (sleepy)
        sleep_armed(wait, waited);
    else
        sched_yield();
    weft_lock_acquire(&lane->lock);
    if (elsewhere) {
        weft_wait_restart(wait);
    } else if (sleepy) {
        lane->counters.sleeps++;
        arm(wait);
    } else if (!spinning) {
        note_yield(lane, now, weft_clock());
    }
}

/* A reader that keeps up with a burst takes each line back from the writer just before it is written. So while the
 * caller needs many more messages anyway, it lets some gather between polls. */
static void let_burst_gather(const weft_wait *wait)
{
    const weft_lane *lane = wait->lane;
    int64_t expected = weft_min(wait->followers, lane->matcher.posted_count);
    if (expected < SMALLEST_BURST || !lane->quick_turns || !weft_list_empty(&lane->tasks))
        return;
    for (int64_t turn = 0; turn < weft_min(expected, LONGEST_GATHERING); turn++)
        weft_relax();
}

void weft_wait_step(weft_wait *wait)
{
    weft_lane *lane = wait->lane;
    if (wait->followers && wait->present)
        let_burst_gather(wait);
    if (!wait->present) {
        wait->present = true;
        add_presence(wait, 1);
    }
    if (weft_lane_progress(lane)) {
        weft_wait_restart(wait);
        if (WEFT_LIKELY(!weft_lock_wanted(&lane->lock)))
            return;
    }
    if (wait->turns++ >= lane->quick_turns || wait->other_lanes) {
        idle(wait);
        return;
    }
    weft_lock_release(&lane->lock);
    weft_relax();
    weft_lock_acquire(&lane->lock);
}

weft_wait weft_wait_for(const weft_request *request)
{
    bool is_message = request->flags & (WEFT_REQUEST_SEND | WEFT_REQUEST_RECEIVE);
    return (weft_wait){
        .lane = request->lane,
        .context = request->context,
        .pattern = is_message ? &request->posted.pattern : NULL,
        .sending = request->flags & WEFT_REQUEST_SEND,
    };
}

void weft_request_wait_slowly(weft_request *request, int followers)
{
    weft_wait wait = weft_wait_for(request);
    wait.followers = followers;
    do
        weft_wait_step(&wait);
    while (!weft_request_done(request));
    weft_wait_end(&wait);
}

void weft_lane_test(weft_lane *lane)
{
    weft_engine *engine = lane->engine;
    if (weft_lane_progress(lane)) {
        lane->vain_tests = 0;
        return;
    }
    bool nudging = ++lane->vain_tests % TESTS_PER_NUDGE == 0;
    bool yielding = nudging || (engine->crowded && lane->vain_tests > 1);
    if (nudging) {
        follow_crowding(lane);
        weft_lane_nudge(lane);
    }
    if (!yielding)
        return;
    weft_lock_release(&lane->lock);
    if (engine->lane_limit > 1)
        poll_other_lanes(lane, nudging);
    sched_yield();
    weft_lock_acquire(&lane->lock);
}
