/* The collective operations of a team. Each chooses algorithms, from values that all ranks share, and adds this
 * rank's steps to a schedule that has entered the team. */
#pragma once

#include "collective/schedule.h"

static inline weft_circle weft_whole_team(const weft_team *team)
{
    return (weft_circle){team->context.size, team->context.rank, NULL, 0};
}

void weft_plan_barrier(weft_schedule *schedule);
void weft_plan_bcast(weft_schedule *schedule, int root, weft_buffer buffer);

/* BLOCKS matter only at the root. EVEN says, on every rank, whether they are of one size. OWN may be in place. */
void weft_plan_gather(weft_schedule *schedule, int root, bool even, weft_buffer own, const weft_blocks *blocks);
void weft_plan_scatter(weft_schedule *schedule, int root, bool even, const weft_blocks *blocks, weft_buffer own);
void weft_plan_allgather(weft_schedule *schedule, weft_buffer own, const weft_blocks *blocks);

/* IN is NULL to exchange in place. */
void weft_plan_alltoall(weft_schedule *schedule, const weft_blocks *in, const weft_blocks *out);

/* Reductions use the schedule's `reduction`, on packed bytes. IN may be OUT. */
void weft_plan_reduce(weft_schedule *schedule, int root, const char *in, char *out, int64_t bytes);
void weft_plan_allreduce(weft_schedule *schedule, const char *in, char *out, int64_t bytes);
void weft_plan_scan(weft_schedule *schedule, bool exclusive, const char *in, char *out, int64_t bytes);

/* IN's blocks are packed one after another. OUT may be its base. */
void weft_plan_reduce_scatter(weft_schedule *schedule, const weft_blocks *in, char *out);

/* Blocking forms for the library's own use. They take the lane's lock. */
void weft_team_barrier(weft_team *team);
void weft_team_bcast(weft_team *team, int root, void *data, int64_t bytes);
void weft_team_allgather(weft_team *team, const void *own, void *all, int64_t bytes_each);
void weft_team_allreduce(weft_team *team, weft_operation operation, int64_t *values, int count);
