/* Lanes: their links, their tasks, and the poll that drives both. */
#include "message/helper.h"
#include "message/packets.h"
#include "transport/shm/shm.h"

/* With more rings than this to poll, a lane parks idle ones every so many polls. */
enum { MANY_RINGS = 24, PARK_EVERY = 256 };

weft_link *weft_lane_link(weft_lane *lane, int peer)
{
    WEFT_RESERVE(&lane->link_of_peer, peer + 1);
    weft_link *link = lane->link_of_peer.items[peer];
    if (link)
        return link;
    link = lane->link_of_peer.items[peer] = weft_allocate_apart(sizeof *link);
    link->lane = lane;
    weft_list_init(&link->backlog);
    weft_list_init(&link->streams);
    weft_shm_init(&link->endpoint, lane->engine->job, lane->index, peer);
    WEFT_PUSH(&lane->links, link);
    return link;
}

static weft_endpoint *start_polling(void *owner, int peer)
{
    weft_lane *lane = owner;
    weft_link *link = weft_lane_link(lane, peer);
    WEFT_PUSH(&lane->polled, link);
    return &link->endpoint;
}

WEFT_NOINLINE static void park_idle_rings(weft_lane *lane)
{
    for (int64_t i = lane->polled.count - 1; i >= 0; i--) {
        weft_link *link = lane->polled.items[i];
        bool idle = link->read_when_checked == link->endpoint.in.read;
        link->read_when_checked = link->endpoint.in.read;
        if (idle && link->endpoint.transport->park(&link->endpoint))
            lane->polled.items[i] = lane->polled.items[--lane->polled.count];
    }
}

void weft_task_start(weft_lane *lane, weft_task *task, const weft_task_class *class)
{
    task->class = class;
    weft_list_append(&lane->tasks, &task->node);
    atomic_store_explicit(&lane->shared->has_tasks, 1, memory_order_relaxed);
    weft_helper_keep_watch(lane->engine);
    weft_lane_wake(lane);
}

void weft_task_stop(weft_lane *lane, weft_task *task)
{
    weft_list_remove(&task->node);
    task->node.next = NULL;
    if (weft_list_empty(&lane->tasks))
        atomic_store_explicit(&lane->shared->has_tasks, 0, memory_order_relaxed);
}

static bool advance_tasks(weft_lane *lane)
{
    bool progressed = false;
    WEFT_LIST_EACH (node, &lane->tasks) {
        weft_task *task = (weft_task *)node;
        progressed |= task->class->advance(task);
    }
    if (progressed)
        weft_lane_wake(lane);
    return progressed;
}

bool weft_lane_progress(weft_lane *lane)
{
    bool progressed = false;
    uint32_t polls = atomic_load_explicit(&lane->polls, memory_order_relaxed) + 1;
    atomic_store_explicit(&lane->polls, polls, memory_order_relaxed);
    if (WEFT_UNLIKELY(weft_shm_has_arrivals(lane->shared)))
        weft_shm_accept(lane->engine->job, lane->index, start_polling, lane);
    lane->polling = true;
    for (int64_t i = 0; i < lane->polled.count; i++)
        if (weft_reader_peek(&lane->polled.items[i]->endpoint.in))
            progressed |= weft_link_poll(lane->polled.items[i]);
    if (!weft_list_empty(&lane->tasks))
        progressed |= advance_tasks(lane);
    lane->polling = false;
    if (WEFT_UNLIKELY(lane->polled.count > MANY_RINGS) && polls % PARK_EVERY == 0)
        park_idle_rings(lane);
    return progressed;
}

/* Whether the peer has yet to read packets that this end cannot finish without. */
static bool answer_due(weft_link *link)
{
    if (!link->endpoint.out.ring || (!link->answers_due && !weft_task_running(&link->flush)))
        return false;
    weft_link_refresh(link);
    return !weft_writer_drained(&link->endpoint.out);
}

void weft_lane_nudge(weft_lane *lane)
{
    for (int64_t i = 0; i < lane->links.count; i++) {
        weft_link *link = lane->links.items[i];
        link->endpoint.transport->nudge(&link->endpoint, answer_due(link));
    }
    WEFT_LIST_EACH (node, &lane->tasks) {
        weft_task *task = (weft_task *)node;
        if (task->class->nudge)
            task->class->nudge(task);
    }
}
