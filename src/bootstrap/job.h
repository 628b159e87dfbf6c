/* Who this process is, and where its peers are. */
#pragma once

#include "bootstrap/node.h"

typedef struct {
    int rank, size;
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

/* The record of RANK. */
static inline weft_member *weft_job_member(const weft_job *job, int rank) { return &job->node.header->members[rank]; }
