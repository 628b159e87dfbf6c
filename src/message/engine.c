#include "message/engine.h"

#include <stdio.h>

#include "base/error.h"
#include "base/kernel.h"
#include "message/helper.h"
#include "message/packets.h"
#include "message/profile.h"
#include "message/wait.h"
#include "transport/shm/shm.h"

int weft_engine_create(weft_job *job, weft_engine **result)
{
    weft_profile *profile = NULL;
    if (weft_tunables.profile)
        WEFT_TRY(weft_profile_load(weft_tunables.profile, &profile));
    weft_engine *engine = *result = weft_allocate_apart(sizeof *engine);
    *engine = (weft_engine){
        .job = job,
        .profile = profile,
        .handlers =
            {
                [WEFT_PACKET_CLAIM] = weft_on_claim,
                [WEFT_PACKET_DATA] = weft_on_data,
                [WEFT_PACKET_GRANT] = weft_on_grant,
                [WEFT_PACKET_SETTLE] = weft_on_settle,
                [WEFT_PACKET_ADVERT] = weft_on_advert,
                [WEFT_PACKET_REVOKE] = weft_on_revoke,
                [WEFT_PACKET_REVOKED] = weft_on_revoked,
                [WEFT_PACKET_CANCEL] = weft_on_cancel,
                [WEFT_PACKET_CANCELLED] = weft_on_cancelled,
            },
    };
    pthread_mutex_init(&engine->mutex, NULL);
    weft_wait_configure(engine);
    bool heavy_fences = weft_heavy_fence_register(WEFT_FENCE_MACHINE);
    weft_shm_trust_heavy_fences(heavy_fences);
    /* A heavy fence interrupts every rank on the machine, which ranks that often sleep cannot afford. */
    engine->always_fence = engine->crowded || !heavy_fences;
    if (engine->always_fence)
        atomic_store(&job->self->may_sleep, 1);
    weft_engine_lane(engine, 0);
    return WEFT_SUCCESS;
}

weft_lane *weft_engine_lane(weft_engine *engine, int index)
{
    weft_lane *lane = engine->lanes[index];
    if (lane)
        return lane;
    pthread_mutex_lock(&engine->mutex);
    if (!(lane = engine->lanes[index])) {
        lane = weft_allocate_apart(sizeof *lane);
        weft_lock_init(&lane->lock);
        lane->engine = engine;
        lane->index = index;
        lane->shared = &engine->job->self->lanes[index];
        lane->lap = WEFT_RING_BYTES;
        weft_matcher_init(&lane->matcher);
        weft_list_init(&lane->tasks);
        weft_wait_configure_lane(lane, false);
        engine->lanes[index] = lane;
        engine->lane_limit = (int)weft_max(engine->lane_limit, index + 1);
    }
    pthread_mutex_unlock(&engine->mutex);
    return lane;
}

int weft_engine_start(weft_engine *engine) { return weft_helper_start(engine); }

weft_counters weft_engine_counters(weft_engine *engine)
{
    weft_counters total = {0};
    for (int index = 0; index < engine->lane_limit; index++) {
        weft_lane *lane = engine->lanes[index];
        if (!lane)
            continue;
        weft_lock_borrow(&lane->lock);
        for (const weft_counter *counter = weft_counter_table; counter < weft_counter_table + weft_counter_count;
             counter++) {
            int64_t *sum = weft_counter_in(&total, counter), part = *weft_counter_in(&lane->counters, counter);
            *sum = counter->peak ? weft_max(*sum, part) : *sum + part;
        }
        /* The fast path counts nothing but envelopes. */
        for (int64_t i = 0; i < lane->links.count; i++)
            total.eager_sends += (int64_t)lane->links.items[i]->envelopes_sent;
        weft_lock_release(&lane->lock);
    }
    total.eager_sends -= total.rendezvous_sends;
    return total;
}

static void print_counters(weft_engine *engine)
{
    weft_counters counters = weft_engine_counters(engine);
    char line[1024];
    int length = 0;
    for (const weft_counter *counter = weft_counter_table; counter < weft_counter_table + weft_counter_count; counter++)
        length += snprintf(line + length, sizeof line - (size_t)length, " %s=%lld", counter->name,
                           (long long)*weft_counter_in(&counters, counter));
    weft_warn("rank %d:%s", engine->job->rank, line);
}

void weft_engine_stop(weft_engine *engine)
{
    weft_helper_stop(engine);
    if (weft_tunables.stats)
        print_counters(engine);
}
