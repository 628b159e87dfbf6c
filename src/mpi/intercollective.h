/* Collectives on intercommunicators: messages between the groups, and collectives of each group's own team.
 * They enter the teams themselves. ROOT is as the user gave it. */
#pragma once

#include "mpi/comm.h"

/* The two leaders exchange their groups' OURS, and each broadcasts THEIRS to its group. */
void weft_plan_swap_by_leaders(weft_schedule *schedule, weft_comm *comm, weft_buffer ours, weft_buffer theirs);

void weft_plan_inter_barrier(weft_schedule *schedule, weft_comm *comm);
void weft_plan_inter_bcast(weft_schedule *schedule, weft_comm *comm, int root, weft_buffer buffer);

/* Sends OWN to the root, whose BLOCKS get them; or, unless GATHERING, the other way. */
void weft_plan_inter_rooted(weft_schedule *schedule, weft_comm *comm, int root, bool gathering, weft_buffer own,
                            const weft_blocks *blocks);

/* Sends each remote rank its block of IN, or OWN if IN is NULL. */
void weft_plan_inter_exchange(weft_schedule *schedule, weft_comm *comm, const weft_blocks *in, weft_buffer own,
                              const weft_blocks *out);

void weft_plan_inter_reduce(weft_schedule *schedule, weft_comm *comm, int root, const char *in, char *out,
                            int64_t bytes);
void weft_plan_inter_allreduce(weft_schedule *schedule, weft_comm *comm, const char *in, char *out, int64_t bytes);
void weft_plan_inter_reduce_scatter(weft_schedule *schedule, weft_comm *comm, const weft_blocks *in, int64_t total,
                                    char *out);
