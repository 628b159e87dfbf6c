/* Starting a rank, and ending whatever the job has left running. */
#pragma once

#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

#include "mpiexec/options.h"

typedef struct {
    const weft_program *program;
    char **environment;
    const cpu_set_t *cpus; /* or NULL */
    int input, output, errors;
    /* What the launcher was given, and has since changed for itself. */
    const sigset_t *signal_mask;
    const struct rlimit *open_files;
} rank_plan;

/* Returns the process id, or -1 with errno and the name of what could not be found or used in *CULPRIT. */
pid_t start_rank(const rank_plan *plan, const char **culprit);

/* PROCESS is a descriptor, which unlike a process id cannot come to mean another. */
void signal_process(int process, int number);

/* Kills and reaps every descendant. The caller is a subreaper, so orphans come to it. */
void end_descendants(void);
