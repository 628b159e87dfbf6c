/* Keeping a target's queue, and choosing the path for its pieces. */
#include "rma/queue.h"

#include "base/kernel.h"
#include "message/wait.h"

enum {
    LONG_QUEUE_PIECES = 1024,
    LONG_QUEUE_BYTES = 1 << 20,
    SMALL_BYTES = 2048, /* above this, a target that is polling copies faster than the kernel */
    SMALL_RUNS = 4,
    TIME_EVERY = 64, /* small flushes; every fourth of those tries the path that was slower */
    POLLS_PER_LOOK = 32,
    PRESENT_PATIENCE = 500 * WEFT_MICROSECOND, /* a target that seems to be polling may have been stopped */
};

weft_rma_queue *weft_rma_queue_of(weft_window *window, int rank)
{
    weft_target *target = &window->targets[rank];
    if (!target->queue) {
        target->queue = WEFT_NEW(weft_rma_queue);
        *target->queue = (weft_rma_queue){
            .window = window, .target = target, .rank = rank, .link = weft_context_link(&window->team->context, rank)};
    }
    return target->queue;
}

void weft_rma_queue_free(weft_rma_queue *queue)
{
    if (queue)
        free(queue->pieces.items);
    free(queue);
}

static void count_busy(weft_window *window, int change)
{
    int busy = atomic_load_explicit(&window->busy_queues, memory_order_relaxed) + change;
    atomic_store_explicit(&window->busy_queues, busy, memory_order_release); /* pairs with weft_window_drain() */
}

weft_rma_piece *weft_rma_queue_add(weft_rma_queue *queue, const weft_rma_piece *piece)
{
    if (!queue->pieces.count) {
        weft_list_append(&queue->window->queues, &queue->node);
        count_busy(queue->window, 1);
    }
    WEFT_PUSH(&queue->pieces, *piece);
    return &queue->pieces.items[queue->pieces.count - 1];
}

static void end_access(weft_rma_ending *ending)
{
    if (ending->result) {
        weft_unpack(&ending->buffer, 0, ending->buffer.bytes, ending->result);
        weft_layout_drop(ending->buffer.layout);
    }
    if (ending->request)
        weft_request_complete(ending->request);
    free(ending->origin);
    free(ending->result);
    free(ending);
}

void weft_rma_queue_complete(weft_rma_queue *queue, int64_t count)
{
    for (; queue->completed < queue->pieces.count; queue->completed++) {
        const weft_rma_piece *piece = &queue->pieces.items[queue->completed];
        if (piece->ending)
            end_access(piece->ending);
        else if (count-- == 0)
            break;
        queue->bytes -= weft_record_bytes(&piece->record);
    }
    queue->sent = weft_max(queue->sent, queue->completed);
    queue->waiting_since = 0;
    if (queue->completed < queue->pieces.count || !queue->pieces.count)
        return;
    queue->retired += queue->pieces.count;
    queue->pieces.count = queue->completed = queue->sent = 0;
    queue->avoid_messages = queue->timing_messages = false;
    weft_list_remove(&queue->node);
    count_busy(queue->window, -1);
}

/* The system calls that the kernel path would make, or 0 if the pieces are not small. */
static int64_t calls_if_small(const weft_rma_queue *queue)
{
    if (queue->bytes > SMALL_BYTES || queue->pieces.count - queue->completed > SMALL_RUNS)
        return 0;
    int64_t calls = 0, runs = 0;
    for (const weft_rma_piece *piece = queue->pieces.items + queue->completed;
         piece < queue->pieces.items + queue->pieces.count; piece++) {
        runs += piece->record.count;
        calls += piece->ending                                                                       ? 0
                 : piece->record.flags & WEFT_RECORD_ATOMIC && piece->record.operation != WEFT_NO_OP ? 2
                                                                                                     : 1;
    }
    return runs <= SMALL_RUNS ? calls : 0;
}

static bool target_is_polling(const weft_rma_queue *queue)
{
    const weft_endpoint *endpoint = &queue->link->endpoint;
    return !queue->window->lane->engine->crowded && endpoint->transport->peer_present(endpoint) &&
           !atomic_load_explicit(&endpoint->member->asleep, memory_order_relaxed);
}

static bool can_copy(const weft_rma_queue *queue)
{
    weft_endpoint *endpoint = &queue->link->endpoint;
    return weft_tunables.rma_path != WEFT_RMA_BY_MESSAGE && endpoint->transport->can_copy(endpoint);
}

static bool prefers_message(const weft_rma_queue *queue)
{
    if (!can_copy(queue))
        return true;
    if (queue->avoid_messages || weft_tunables.rma_path == WEFT_RMA_BY_KERNEL || queue->window->lane->in_helper ||
        !target_is_polling(queue))
        return false;
    int64_t calls = calls_if_small(queue);
    return !calls || queue->timing_messages || queue->window->message_time < calls * queue->window->kernel_call_time;
}

/* Whether to take back the batches that the target has not answered. */
static bool patience_has_ended(weft_rma_queue *queue)
{
    if (queue->withdrawing || ++queue->vain_polls % POLLS_PER_LOOK || !can_copy(queue))
        return false;
    int64_t now = weft_clock();
    queue->waiting_since = queue->waiting_since ? queue->waiting_since : now;
    return !target_is_polling(queue) || now - queue->waiting_since > PRESENT_PATIENCE;
}

/* Returns whether anything happened. */
static bool pump(weft_rma_queue *queue)
{
    if (queue->withdrawing && queue->batches_answered == queue->last_executed) {
        queue->link->answers_due -= (int)(queue->batches_sent - queue->batches_answered);
        queue->batches_answered = queue->batches_sent;
        queue->sent = queue->completed;
        queue->withdrawing = false;
    }
    if (!queue->pieces.count)
        return false;
    bool in_flight = queue->batches_sent != queue->batches_answered;
    const weft_rma_piece *next = &queue->pieces.items[queue->completed];
    if (!in_flight && (next->ending || next->record.flags & WEFT_RECORD_LOCAL || !prefers_message(queue)))
        return weft_rma_copy_directly(queue);
    if (!queue->withdrawing && weft_rma_send_batch(queue))
        return true;
    if (!patience_has_ended(queue))
        return false;
    weft_rma_withdraw(queue);
    queue->avoid_messages = true;
    return true;
}

static bool advance(weft_task *task)
{
    weft_rma_queue *queue = WEFT_CONTAINER(task, weft_rma_queue, task);
    bool progressed = pump(queue);
    if (!queue->pieces.count)
        weft_task_stop(queue->window->lane, task);
    return progressed;
}

static void nudge(weft_task *task)
{
    weft_rma_queue *queue = WEFT_CONTAINER(task, weft_rma_queue, task);
    queue->vain_polls = POLLS_PER_LOOK - 1; /* a wait that sleeps polls too seldom to count on */
    queue->link->endpoint.transport->nudge(&queue->link->endpoint, queue->stalled);
}

static const weft_task_class pumping = {.advance = advance, .nudge = nudge};

/* Waits until the pieces that the queue holds now are complete. */
static void drain(weft_rma_queue *queue)
{
    weft_lane *lane = queue->window->lane;
    int64_t goal = queue->retired + queue->pieces.count;
    weft_wait wait = {.lane = lane, .context = &queue->window->team->context, .task = &queue->task};
    queue->task.class = &pumping;
    while (queue->retired + queue->completed < goal) {
        if (pump(queue))
            weft_wait_restart(&wait);
        else
            weft_wait_step(&wait);
    }
    weft_wait_end(&wait);
    if (!queue->pieces.count && weft_task_running(&queue->task))
        weft_task_stop(lane, &queue->task);
    weft_lane_wake(lane);
}

/* An estimate follows a fall at once and a rise slowly, since an interruption can make one sample very long. */
static void learn(int64_t *estimate, int64_t sample)
{
    *estimate = *estimate ? weft_min(sample, *estimate + *estimate / 4) : sample;
}

/* Now and then times a small flush, to learn which path is quicker between these two cores. */
static void drain_and_learn(weft_rma_queue *queue)
{
    weft_window *window = queue->window;
    uint32_t turn = window->small_flushes++;
    int64_t calls =
        turn % TIME_EVERY < 2 && !weft_tunables.rma_path && queue->sent == queue->completed ? calls_if_small(queue) : 0;
    if (!calls || !can_copy(queue) || !target_is_polling(queue)) {
        drain(queue);
        return;
    }
    bool by_message = prefers_message(queue) != (turn / TIME_EVERY % 4 == 0);
    queue->timing_messages = by_message;
    queue->avoid_messages = !by_message;
    int64_t start = weft_clock();
    drain(queue);
    int64_t spent = weft_clock() - start;
    learn(by_message ? &window->message_time : &window->kernel_call_time, by_message ? spent : spent / calls);
}

void weft_rma_queue_added(weft_rma_queue *queue, bool requested, bool offload)
{
    weft_lane *lane = queue->window->lane;
    if (!requested) {
        if (queue->pieces.count >= LONG_QUEUE_PIECES || queue->bytes >= LONG_QUEUE_BYTES)
            drain(queue);
        return;
    }
    if (!weft_task_running(&queue->task))
        weft_task_start(lane, &queue->task, &pumping);
    if (offload)
        weft_member_call_helper(lane->engine->job->self);
}

/* Other threads change the list during a wait, so this works from a copy. */
static void drain_all(weft_window *window)
{
    if (window->busy_queues == 1) {
        drain_and_learn((weft_rma_queue *)window->queues.next);
        return;
    }
    WEFT_VECTOR(weft_rma_queue *) busy = {0};
    WEFT_LIST_EACH (node, &window->queues)
        WEFT_PUSH(&busy, (weft_rma_queue *)node);
    for (int64_t i = 0; i < busy.count; i++) /* all targets can work at once */
        pump(busy.items[i]);
    for (int64_t i = 0; i < busy.count; i++)
        drain(busy.items[i]);
    free(busy.items);
}

void weft_window_flush_slowly(weft_window *window, int rank)
{
    weft_lock_acquire(&window->lane->lock);
    if (rank == WEFT_ALL_TARGETS)
        drain_all(window);
    else if (window->targets[rank].queue && window->targets[rank].queue->pieces.count)
        drain_and_learn(window->targets[rank].queue);
    weft_lock_release(&window->lane->lock);
}
