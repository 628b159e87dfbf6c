/* Running schedules. */
#include "collective/schedule.h"

#include "base/error.h"
#include "message/message.h"
#include "message/wait.h"

static void note_error(weft_schedule *schedule, int error)
{
    if (WEFT_UNLIKELY(error))
        schedule->error = error;
}

/* Whether a blocking schedule can do nothing else until STEP is done. */
static bool is_awaited(const weft_schedule *schedule, const weft_step *step)
{
    return schedule->form == WEFT_BLOCKING && (step + 1 == schedule->steps + schedule->count || step[1].waits);
}

static void start_send(const weft_schedule *schedule, weft_step *step)
{
    step->request = NULL;
    if (weft_send_at_once(step->context, WEFT_COLLECTIVE_TRAFFIC, step->rank, step->tag, step->buffer))
        return;
    uint16_t flags =
        WEFT_REQUEST_SEND | WEFT_REQUEST_COLLECTIVE | (schedule->form == WEFT_BLOCKING ? WEFT_REQUEST_BLOCKING : 0);
    step->request = weft_request_for(step->context, flags, step->rank, step->tag, step->buffer);
    weft_send_start(step->request);
}

static void start_receive(const weft_schedule *schedule, weft_step *step)
{
    weft_status status;
    step->request = NULL;
    if (is_awaited(schedule, step) &&
        weft_receive_at_once(step->context, WEFT_COLLECTIVE_TRAFFIC, step->rank, step->tag, step->buffer, &status))
        return;
    step->request = weft_request_for(step->context, WEFT_REQUEST_RECEIVE | WEFT_REQUEST_COLLECTIVE, step->rank,
                                     step->tag, step->buffer);
    weft_receive_start(step->request);
}

/* Returns false if only the application's thread may start STEP. */
static bool start_step(weft_schedule *schedule, weft_step *step)
{
    switch (step->kind) {
    case WEFT_STEP_SEND:
        start_send(schedule, step);
        break;
    case WEFT_STEP_RECEIVE:
        start_receive(schedule, step);
        break;
    case WEFT_STEP_COPY:
        note_error(schedule, step->source.bytes > step->buffer.bytes ? WEFT_ERR_TRUNCATE : 0);
        weft_buffer_copy(&step->buffer, &step->source);
        break;
    case WEFT_STEP_COMBINE:
        if (schedule->context->lane->in_helper && !schedule->reduction.kernel)
            return false;
        weft_combine(&schedule->reduction, step->buffer.base, step->left, step->right, step->buffer.bytes);
        break;
    case WEFT_STEP_CALL:
        step->function(step->argument);
        break;
    case WEFT_STEP_BOARD:
        break;
    }
    return true;
}

static bool finish_step(weft_schedule *schedule, weft_step *step, bool *progressed)
{
    if (step->kind == WEFT_STEP_BOARD) {
        *progressed |= weft_board_advance(step->op);
        note_error(schedule, step->op->error);
        return weft_board_done(step->op);
    }
    if (step->kind > WEFT_STEP_RECEIVE || !step->request)
        return true;
    if (!weft_request_done(step->request))
        return false;
    note_error(schedule, step->request->status.error);
    weft_request_free(step->request);
    *progressed = true;
    return true;
}

static bool is_done(const weft_schedule *schedule) { return schedule->finished == schedule->count; }

/* Returns whether anything happened. */
static bool run(weft_schedule *schedule)
{
    bool progressed = false;
    for (;;) {
        while (schedule->finished < schedule->started &&
               finish_step(schedule, &schedule->steps[schedule->finished], &progressed))
            schedule->finished++;
        weft_step *step = &schedule->steps[schedule->started];
        if (schedule->started == schedule->count || (step->waits && schedule->finished < schedule->started) ||
            !start_step(schedule, step))
            return progressed;
        schedule->started++;
        progressed = true;
    }
}

static void rewind_schedule(weft_schedule *schedule)
{
    schedule->started = schedule->finished = schedule->error = 0;
    for (int i = 0; i < schedule->count; i++)
        if (schedule->steps[i].kind == WEFT_STEP_BOARD)
            weft_board_enqueue(schedule->steps[i].op);
}

static void clean_up(weft_schedule *schedule)
{
    for (weft_cleanup *cleanup = schedule->cleanups, *next; cleanup; cleanup = next) {
        next = cleanup->next;
        cleanup->function(cleanup->argument);
    }
}

static weft_schedule *schedule_of(weft_task *task) { return WEFT_CONTAINER(task, weft_schedule, task); }

static void complete(weft_schedule *schedule)
{
    schedule->request->status.error = schedule->error;
    weft_request_complete(schedule->request);
}

static bool advance(weft_task *task)
{
    weft_schedule *schedule = schedule_of(task);
    weft_lane *lane = schedule->context->lane;
    if (lane->in_helper)
        weft_float_set_mode(schedule->float_mode);
    bool progressed = run(schedule);
    if (is_done(schedule)) {
        weft_task_stop(lane, task);
        complete(schedule);
    }
    return progressed;
}

static int awaited_peer(weft_task *task)
{
    const weft_schedule *schedule = schedule_of(task);
    const weft_step *step = &schedule->steps[schedule->finished];
    if (schedule->finished == schedule->started)
        return -1;
    return step->kind == WEFT_STEP_BOARD ? weft_board_awaited_peer(step->op) : step->context->routes[step->rank].peer;
}

static void nudge(weft_task *task)
{
    const weft_schedule *schedule = schedule_of(task);
    for (const weft_step *step = &schedule->steps[schedule->finished]; step < &schedule->steps[schedule->started];
         step++) {
        if (step->kind == WEFT_STEP_BOARD) {
            weft_board_nudge(step->op->board);
        } else if (step->kind == WEFT_STEP_RECEIVE) {
            weft_endpoint *endpoint = &weft_context_link(step->context, step->rank)->endpoint;
            endpoint->transport->nudge(endpoint, false);
        }
    }
}

static const weft_task_class running = {advance, nudge, awaited_peer};

static void start(weft_request *request)
{
    weft_schedule *schedule = request->state;
    rewind_schedule(schedule);
    run(schedule);
    if (is_done(schedule)) {
        complete(schedule);
        return;
    }
    schedule->float_mode = weft_float_mode();
    weft_task_start(request->lane, &schedule->task, &running);
}

static void destroy(weft_request *request)
{
    clean_up(request->state);
    free(request->state);
}

static int run_to_end(weft_schedule *schedule)
{
    rewind_schedule(schedule);
    run(schedule);
    if (!is_done(schedule)) {
        schedule->task.class = &running;
        weft_wait wait = {.lane = schedule->context->lane, .context = schedule->context, .task = &schedule->task};
        do {
            weft_wait_step(&wait);
            if (run(schedule))
                weft_wait_restart(&wait);
        } while (!is_done(schedule));
        weft_wait_end(&wait);
    }
    clean_up(schedule);
    return WEFT_UNLIKELY(schedule->error) ? WEFT_FAIL(schedule->error, WEFT_COLLECTIVE_MISMATCH) : WEFT_SUCCESS;
}

int weft_schedule_launch(weft_schedule *schedule, weft_request **request)
{
    static const weft_request_class once = {.destroy = destroy}, persistent = {.start = start, .destroy = destroy};
    weft_lane *lane = schedule->context->lane;
    int error = WEFT_SUCCESS;
    weft_lock_acquire(&lane->lock);
    if (schedule->form == WEFT_BLOCKING) {
        error = run_to_end(schedule);
    } else {
        *request = schedule->request =
            weft_request_new_of(schedule->context, schedule->form == WEFT_PERSISTENT ? &persistent : &once, schedule);
        (*request)->flags |= WEFT_REQUEST_COLLECTIVE;
        if (schedule->form == WEFT_PERSISTENT)
            weft_request_deactivate(*request);
        else
            start(*request);
    }
    weft_lock_release(&lane->lock);
    return error;
}
