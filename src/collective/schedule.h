/* A schedule is one rank's part in a collective operation: a list of steps, which start in order. A step that
 * `waits` starts only when all before it are done. The blocking, nonblocking and persistent forms all run it, in
 * whichever thread polls. */
#pragma once

#include "collective/board.h"
#include "message/request.h"

typedef enum { WEFT_BLOCKING, WEFT_NONBLOCKING, WEFT_PERSISTENT } weft_form;

typedef struct weft_schedule weft_schedule;

typedef struct {
    enum __attribute__((packed)) {
        WEFT_STEP_SEND,
        WEFT_STEP_RECEIVE,
        WEFT_STEP_COPY,
        WEFT_STEP_COMBINE,
        WEFT_STEP_BOARD,
        WEFT_STEP_CALL
    } kind;
    bool waits;
    int rank, tag;
    weft_buffer buffer; /* sent, or else written */
    union {
        struct {
            weft_context *context;
            weft_request *request;
        };
        weft_buffer source;
        struct {
            const char *left, *right;
        };
        weft_board_op *op;
        struct {
            void (*function)(void *argument);
            void *argument;
        };
    };
} weft_step;

enum { WEFT_INLINE_STEPS = 12, WEFT_INLINE_SCRATCH = 768 };

/* Something to do when the schedule is freed. */
typedef struct weft_cleanup {
    struct weft_cleanup *next;
    void (*function)(void *argument);
    void *argument;
} weft_cleanup;

struct weft_schedule {
    weft_task task;
    weft_form form;
    weft_team *team; /* that steps are being added for */
    int tag;
    bool next_waits;
    weft_step *steps;
    int count, capacity;
    int started, finished;
    int error;
    weft_reduction reduction;
    weft_context *context;
    weft_request *request;
    uint64_t float_mode;
    weft_cleanup *cleanups;
    int64_t scratch_used;
    weft_step inline_steps[WEFT_INLINE_STEPS];
    _Alignas(16) char scratch[WEFT_INLINE_SCRATCH];
};

/* Adds the following steps for TEAM, as its next collective operation. */
WEFT_INLINE void weft_plan_enter(weft_schedule *schedule, weft_team *team)
{
    schedule->team = team;
    schedule->tag = weft_team_next_tag(team);
}

/* Begins a schedule, in ROOM if it will be run at once. Planning needs no lock. */
WEFT_INLINE weft_schedule *weft_schedule_begin(weft_schedule *room, weft_context *context, weft_form form)
{
    weft_schedule *schedule = form == WEFT_BLOCKING ? room : weft_allocate(sizeof *schedule);
    schedule->form = form;
    schedule->context = context;
    schedule->next_waits = false;
    schedule->steps = schedule->inline_steps;
    schedule->count = 0;
    schedule->capacity = WEFT_INLINE_STEPS;
    schedule->cleanups = NULL;
    schedule->scratch_used = 0;
    return schedule;
}

WEFT_INLINE weft_schedule *weft_schedule_for(weft_schedule *room, weft_team *team, weft_form form)
{
    weft_schedule *schedule = weft_schedule_begin(room, &team->context, form);
    weft_plan_enter(schedule, team);
    return schedule;
}

/* Runs a blocking schedule to its end; or makes a request of it, which is started unless it is persistent.
 * Either way the schedule is no longer the caller's. It takes the lane's lock. */
int weft_schedule_launch(weft_schedule *schedule, weft_request **request);

/* Steps */

WEFT_INLINE void weft_plan_wait(weft_schedule *schedule) { schedule->next_waits = true; }
void weft_plan_send(weft_schedule *schedule, const weft_circle *circle, int64_t position, weft_buffer buffer);
void weft_plan_receive(weft_schedule *schedule, const weft_circle *circle, int64_t position, weft_buffer buffer);
void weft_plan_copy(weft_schedule *schedule, weft_buffer to, weft_buffer from);

/* These wait for all earlier steps, and later ones wait for them. */
void weft_plan_combine(weft_schedule *schedule, char *out, const char *left, const char *right, int64_t bytes);
void weft_plan_call(weft_schedule *schedule, void (*function)(void *argument), void *argument);

/* Adds an operation on BOARD. The caller sets its buffers, then calls weft_board_prepare(). */
weft_board_op *weft_plan_board(weft_schedule *schedule, weft_board *board, weft_board_kind kind, int root,
                               int64_t bytes);

/* Memory that lasts as long as the schedule */

void *weft_plan_scratch_slowly(weft_schedule *schedule, int64_t bytes);

WEFT_INLINE void *weft_plan_scratch(weft_schedule *schedule, int64_t bytes)
{
    int64_t used = schedule->scratch_used;
    if (used + bytes > WEFT_INLINE_SCRATCH)
        return weft_plan_scratch_slowly(schedule, bytes);
    schedule->scratch_used = used + (bytes + 15) / 16 * 16;
    return schedule->scratch + used;
}

void weft_plan_cleanup(weft_schedule *schedule, void (*function)(void *argument), void *argument);

/* Keeps LAYOUT alive, though the user frees its datatype. */
void weft_plan_hold(weft_schedule *schedule, weft_layout *layout);
void weft_plan_adopt(weft_schedule *schedule, weft_layout *layout); /* takes over the caller's reference */

/* A copy of BLOCKS, since the caller's may be gone before the schedule runs. */
const weft_blocks *weft_plan_keep_blocks(weft_schedule *schedule, const weft_blocks *blocks);

/* Contiguous memory that holds BUFFER's data from this step on: its own, or a packed copy. */
char *weft_plan_packed(weft_schedule *schedule, weft_buffer buffer);

/* Contiguous memory for a result, which weft_plan_unpack() then moves to BUFFER if it is not there already. */
WEFT_INLINE char *weft_plan_room_for(weft_schedule *schedule, weft_buffer buffer)
{
    return buffer.layout ? weft_plan_scratch(schedule, buffer.bytes) : buffer.base;
}

WEFT_INLINE void weft_plan_unpack(weft_schedule *schedule, weft_buffer buffer, const char *packed)
{
    if (!buffer.layout && buffer.base == packed)
        return;
    weft_plan_wait(schedule);
    weft_plan_copy(schedule, buffer, weft_bytes(packed, buffer.bytes));
}
