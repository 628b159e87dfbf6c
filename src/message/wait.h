/* Waiting: spin while there is a core for each rank, then yield, then sleep. The lane's lock is held before and
 * after each step, and released in between. tests/models/sleep.pml checks that no wake-up is lost. */
#pragma once

#include "message/request.h"

/* Set `lane`, and whatever describes the wait. The rest starts as zero. */
typedef struct weft_wait {
    weft_lane *lane;
    const weft_context *context;
    const weft_envelope *pattern; /* the message that is awaited */
    bool sending;
    bool other_lanes; /* poll them at every step, not just now and then */
    int followers;    /* requests that the caller will wait for next */
    weft_task *task;  /* work that is not in the lane's list, whose peers may need a nudge */

    bool present, armed, reported;
    uint32_t turns, bell;
    int64_t since, next_nudge;
} weft_wait;

/* Polls once, and lets time pass if nothing happened. */
void weft_wait_step(weft_wait *wait);

/* Says that the caller made progress by itself, so that the wait starts afresh. */
void weft_wait_restart(weft_wait *wait);
void weft_wait_end(weft_wait *wait);

/* Waits until CONDITION holds. The other arguments initialise the weft_wait. Whoever makes the condition true from
 * another process must fence and call weft_member_wake(). */
#define WEFT_WAIT_UNTIL(condition, ...) \
    do { \
        if (!(condition)) { \
            weft_wait wait_ = {__VA_ARGS__}; \
            do \
                weft_wait_step(&wait_); \
            while (!(condition)); \
            weft_wait_end(&wait_); \
        } \
    } while (0)

/* A wait that describes REQUEST. */
weft_wait weft_wait_for(const weft_request *request);
void weft_request_wait_slowly(weft_request *request, int followers);

WEFT_INLINE void weft_request_wait(weft_request *request)
{
    if (!weft_request_done(request))
        weft_request_wait_slowly(request, 0);
}

/* One poll for a call that does not block. A long run of vain ones is treated as the wait that it is. */
void weft_lane_test(weft_lane *lane);

void weft_wait_configure(weft_engine *engine);
void weft_wait_configure_lane(weft_lane *lane, bool core_is_shared);

/* Publishes what WAIT is blocked on, for deadlock reports. */
void weft_report_wait(const weft_wait *wait);
