/* What the agent knows of its job. Ranks are numbered as the members of the node's memory: spawned ones come after
 * those of the command line. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "base/kernel.h"
#include "mpiexec/options.h"
#include "mpiexec/output.h"

typedef struct {
    pid_t pid;  /* 0 once reaped, or if it is no child */
    int missed; /* times that its MPI program was found gone, while a wrapper ran on */
    stream streams[2];
} rank_process;

typedef struct {
    const options *options;
    weft_node_memory node;
    WEFT_VECTOR(rank_process) ranks;
    int adopted; /* a descriptor of rank 0 while that runs, if it started this launcher; else -1 */

    /* What the launcher was given, and has since changed for itself. */
    const sigset_t *signal_mask;
    struct rlimit open_files;

    int status, last_signal;
    bool failed;
    int never_joined; /* a rank that ended well without MPI, or -1 */
    int64_t term_at, kill_at;
} job;

#define TERM_GRACE (400 * WEFT_MILLISECOND) /* between SIGTERM and SIGKILL */

enum { TIMED_OUT = 124, DEADLOCKED = 125, CANNOT_RUN = 126, NOT_FOUND = 127 };

/* start.c */

/* Starts the ranks of the command line. */
void job_start(job *j);

/* Starts the worlds that ranks have ordered. */
void job_fill_orders(job *j);

/* verdict.c */

/* The first failure gives the job its status, and ends it after GRACE. Returns whether this was it. */
bool job_fail(job *j, int status, int64_t grace);

/* Notes that RANK has ended, with HOW as waitpid() gives it. */
void job_judge(job *j, int rank, int how);
void job_judge_adopted(job *j);

/* Finds failures that no exit has shown. */
void job_inspect(job *j);
