/* Algorithms that move data by messages. Each adds one rank's steps to a schedule, and knows nothing else of the
 * library. Positions and roots are those of CIRCLE. Reductions work on packed bytes with the schedule's reduction,
 * and IN may be OUT. Every algorithm combines in an order that depends only on the circle and the size. */
#pragma once

#include "collective/schedule.h"

/* The radix that minimises a barrier of SIZE, where a round costs LATENCY plus GAP for each further message. */
int weft_best_radix(int64_t size, int64_t latency, int64_t gap);

void weft_barrier_dissemination(weft_schedule *schedule, const weft_circle *circle, int radix);

void weft_bcast_tree(weft_schedule *schedule, const weft_circle *circle, int root, int radix, weft_buffer buffer);
void weft_bcast_scatter_allgather(weft_schedule *schedule, const weft_circle *circle, int root, weft_buffer buffer);

/* BLOCKS matter only at the root, whose OWN may already be its block. The trees need even blocks. */
void weft_gather_linear(weft_schedule *schedule, const weft_circle *circle, int root, weft_buffer own,
                        const weft_blocks *blocks);
void weft_gather_tree(weft_schedule *schedule, const weft_circle *circle, int root, weft_buffer own,
                      const weft_blocks *blocks);
void weft_scatter_linear(weft_schedule *schedule, const weft_circle *circle, int root, const weft_blocks *blocks,
                         weft_buffer own);
void weft_scatter_tree(weft_schedule *schedule, const weft_circle *circle, int root, const weft_blocks *blocks,
                       weft_buffer own);

/* The direct forms post everything at once, so ranks exchange in the order in which they arrive. */
void weft_allgather_direct(weft_schedule *schedule, const weft_circle *circle, weft_buffer own,
                           const weft_blocks *blocks);
void weft_allgather_bruck(weft_schedule *schedule, const weft_circle *circle, weft_buffer own,
                          const weft_blocks *blocks);
void weft_allgather_ring(weft_schedule *schedule, const weft_circle *circle, weft_buffer own,
                         const weft_blocks *blocks);

void weft_alltoall_direct(weft_schedule *schedule, const weft_circle *circle, const weft_blocks *in,
                          const weft_blocks *out);
void weft_alltoall_pairwise(weft_schedule *schedule, const weft_circle *circle, const weft_blocks *in,
                            const weft_blocks *out);
void weft_alltoall_bruck(weft_schedule *schedule, const weft_circle *circle, const weft_blocks *in,
                         const weft_blocks *out); /* even blocks */

/* OUT matters only at the root. */
void weft_reduce_tree(weft_schedule *schedule, const weft_circle *circle, int root, const char *in, char *out,
                      int64_t bytes);
void weft_reduce_rabenseifner(weft_schedule *schedule, const weft_circle *circle, int root, const char *in, char *out,
                              int64_t bytes);

void weft_allreduce_doubling(weft_schedule *schedule, const weft_circle *circle, const char *in, char *out,
                             int64_t bytes);
void weft_allreduce_rabenseifner(weft_schedule *schedule, const weft_circle *circle, const char *in, char *out,
                                 int64_t bytes);
void weft_allreduce_ring(weft_schedule *schedule, const weft_circle *circle, const char *in, char *out,
                         int64_t bytes); /* commutative */

/* IN's blocks are contiguous, and OUT is apart from them. Commutative. */
void weft_reduce_scatter_pairwise(weft_schedule *schedule, const weft_circle *circle, const weft_blocks *in, char *out);

void weft_scan_doubling(weft_schedule *schedule, const weft_circle *circle, bool exclusive, const char *in, char *out,
                        int64_t bytes);
