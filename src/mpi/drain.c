#include "mpi/drain.h"

#include "message/wait.h"
#include "mpi/runtime.h"

static bool has_finished(const weft_member *member) { return member->phase == WEFT_MEMBER_FINISHED; }

/* Selects the requests of one communicator, or else of one session. */
typedef struct {
    const weft_comm *comm;
    int64_t session;
} selection;

/* A freed receive that nothing has matched is no work in progress. */
static bool is_unfinished(const weft_request *request, const selection *wanted)
{
    if (request->object.kind != WEFT_KIND_REQUEST || !(request->flags & WEFT_REQUEST_DETACHED) ||
        !(request->flags & (WEFT_REQUEST_SEND | WEFT_REQUEST_RECEIVE)))
        return false;
    const weft_comm *comm = weft_comm_of_context(request->context);
    if (!comm || (wanted->comm ? comm != wanted->comm : comm->session != wanted->session))
        return false;
    if (request->flags & WEFT_REQUEST_RECEIVE)
        return wanted->comm; /* MPI_Comm_disconnect requires that it be matched */
    return !has_finished(weft_team_member(&comm->team, request->rank));
}

static void drain_requests(weft_lane *lane, const selection *wanted)
{
    weft_lock_acquire(&lane->lock);
    for (int64_t number = 0; number < lane->request_slabs.count * WEFT_SLAB_REQUESTS; number++) {
        const weft_request *request = weft_request_find(lane, (uint32_t)number);
        WEFT_WAIT_UNTIL(!is_unfinished(request, wanted), .lane = lane);
    }
    weft_lock_release(&lane->lock);
}

void weft_drain_comm(const weft_comm *comm) { drain_requests(comm->team.context.lane, &(selection){.comm = comm}); }

void weft_drain_session(int64_t serial)
{
    for (int index = 0; index < weft_runtime.engine->lane_limit; index++)
        if (weft_runtime.engine->lanes[index])
            drain_requests(weft_runtime.engine->lanes[index], &(selection){.session = serial});
}

static bool is_idle(const weft_link *link)
{
    return (!link->answers_due && !weft_task_running(&link->flush)) || has_finished(link->endpoint.member);
}

void weft_drain_links(bool world_is_done)
{
    const weft_job *job = weft_runtime.job;
    for (int index = 0; index < weft_runtime.engine->lane_limit; index++) {
        weft_lane *lane = weft_runtime.engine->lanes[index];
        if (!lane)
            continue;
        weft_lock_acquire(&lane->lock);
        for (int64_t i = 0; i < lane->links.count; i++) {
            const weft_link *link = lane->links.items[i];
            int peer = link->endpoint.peer;
            if (peer != job->rank && !(world_is_done && peer >= job->first && peer < job->first + job->size))
                WEFT_WAIT_UNTIL(is_idle(link), .lane = lane);
        }
        weft_lock_release(&lane->lock);
    }
}
