#include "mpi/intercollective.h"

#include "collective/collective.h"

/* Goes on with messages to the remote group, whose ranks are the positions of the result. */
static weft_circle cross(weft_schedule *schedule, weft_comm *comm)
{
    weft_plan_wait(schedule);
    weft_plan_enter(schedule, &comm->team);
    return weft_whole_team(&comm->team);
}

static void stay(weft_schedule *schedule, weft_comm *comm)
{
    weft_plan_wait(schedule);
    weft_plan_enter(schedule, comm->local);
}

static bool leads(const weft_comm *comm) { return weft_comm_rank(comm) == 0; }

static void trade(weft_schedule *schedule, weft_comm *comm, weft_buffer ours, weft_buffer theirs)
{
    weft_circle remote = cross(schedule, comm);
    if (leads(comm)) {
        weft_plan_send(schedule, &remote, 0, ours);
        weft_plan_receive(schedule, &remote, 0, theirs);
    }
    stay(schedule, comm);
}

void weft_plan_swap_by_leaders(weft_schedule *schedule, weft_comm *comm, weft_buffer ours, weft_buffer theirs)
{
    trade(schedule, comm, ours, theirs);
    weft_plan_bcast(schedule, 0, theirs);
}

void weft_plan_inter_barrier(weft_schedule *schedule, weft_comm *comm)
{
    stay(schedule, comm);
    weft_plan_barrier(schedule);
    weft_plan_swap_by_leaders(schedule, comm, weft_bytes(NULL, 0), weft_bytes(NULL, 0));
}

void weft_plan_inter_bcast(weft_schedule *schedule, weft_comm *comm, int root, weft_buffer buffer)
{
    weft_circle remote = cross(schedule, comm);
    if (root == WEFT_ROOT)
        weft_plan_send(schedule, &remote, 0, buffer);
    if (root < 0)
        return;
    if (leads(comm))
        weft_plan_receive(schedule, &remote, root, buffer);
    stay(schedule, comm);
    weft_plan_bcast(schedule, 0, buffer);
}

void weft_plan_inter_rooted(weft_schedule *schedule, weft_comm *comm, int root, bool gathering, weft_buffer own,
                            const weft_blocks *blocks)
{
    weft_circle remote = cross(schedule, comm);
    if (root >= 0)
        (gathering ? weft_plan_send : weft_plan_receive)(schedule, &remote, root, own);
    for (int rank = 0; root == WEFT_ROOT && rank < remote.size; rank++)
        (gathering ? weft_plan_receive : weft_plan_send)(schedule, &remote, rank, weft_block_at(blocks, rank));
}

void weft_plan_inter_exchange(weft_schedule *schedule, weft_comm *comm, const weft_blocks *in, weft_buffer own,
                              const weft_blocks *out)
{
    weft_circle remote = cross(schedule, comm);
    for (int step = 0; step < remote.size; step++) {
        int rank = (weft_comm_rank(comm) + step) % remote.size;
        weft_plan_send(schedule, &remote, rank, in ? weft_block_at(in, rank) : own);
    }
    for (int rank = 0; rank < remote.size; rank++)
        weft_plan_receive(schedule, &remote, rank, weft_block_at(out, rank));
}

/* The group's result, which only its leader has. */
static weft_buffer reduce_to_leader(weft_schedule *schedule, weft_comm *comm, const char *in, int64_t bytes)
{
    char *sum = leads(comm) ? weft_plan_scratch(schedule, bytes) : NULL;
    stay(schedule, comm);
    weft_plan_reduce(schedule, 0, in, sum, bytes);
    return weft_bytes(sum, bytes);
}

void weft_plan_inter_reduce(weft_schedule *schedule, weft_comm *comm, int root, const char *in, char *out,
                            int64_t bytes)
{
    weft_buffer sum = root >= 0 ? reduce_to_leader(schedule, comm, in, bytes) : weft_bytes(NULL, 0);
    weft_circle remote = cross(schedule, comm);
    if (root == WEFT_ROOT)
        weft_plan_receive(schedule, &remote, 0, weft_bytes(out, bytes));
    else if (root >= 0 && leads(comm))
        weft_plan_send(schedule, &remote, root, sum);
}

void weft_plan_inter_allreduce(weft_schedule *schedule, weft_comm *comm, const char *in, char *out, int64_t bytes)
{
    weft_plan_swap_by_leaders(schedule, comm, reduce_to_leader(schedule, comm, in, bytes), weft_bytes(out, bytes));
}

void weft_plan_inter_reduce_scatter(weft_schedule *schedule, weft_comm *comm, const weft_blocks *in, int64_t total,
                                    char *out)
{
    weft_blocks theirs = *in;
    theirs.base = leads(comm) ? weft_plan_scratch(schedule, total) : NULL;
    trade(schedule, comm, reduce_to_leader(schedule, comm, in->base, total), weft_bytes(theirs.base, total));
    weft_plan_scatter(schedule, 0, false, &theirs, weft_bytes(out, weft_block_at(in, weft_comm_rank(comm)).bytes));
}
