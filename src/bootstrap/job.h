/* Who this process is, and where its peers are. A peer is a number: a member of the job, or a guest. */
#pragma once

#include "bootstrap/guest.h"

typedef struct {
    int rank;        /* its own peer number; in a job's first world also its rank there */
    int first, size; /* its world is this range of peers */
    weft_node_memory node;
    weft_member *self;
} weft_job;

/* Reads the settings and joins the job that started this process, or makes a job of one. A later call, after
 * weft_job_leave(), joins the same job again. */
int weft_job_join(weft_job **job);

/* Tells the launcher that this process may now exit. */
void weft_job_leave(weft_job *job);

/* Ends every process of the job. */
_Noreturn void weft_job_abort(int status);

/* The record of PEER. */
static inline weft_member *weft_job_member(const weft_job *job, int peer)
{
    return WEFT_LIKELY(!weft_is_guest(peer)) ? &job->node.header->members[peer] : weft_guest_member(&job->node, peer);
}

/* The memory in which PEER expects the rings that lead to it. */
static inline const weft_node_memory *weft_job_memory_of(const weft_job *job, int peer)
{
    return weft_is_guest(peer) ? weft_guest_memory(&job->node, peer) : &job->node;
}

/* The number by which PEER knows this process. */
static inline int weft_job_number_at(const weft_job *job, int peer)
{
    return weft_is_guest(peer) ? weft_guest_number_of_host(&job->node, peer) : job->rank;
}
