/* The state of MPI in this process. */
#pragma once

#include "mpi/arguments.h"

typedef struct {
    _Atomic enum { WEFT_NOT_STARTED, WEFT_RUNNING, WEFT_FINALIZED } phase;
    weft_job *job;
    weft_engine *engine;
    int thread_level;
    pthread_t main_thread;
} weft_runtime_state;

extern weft_runtime_state weft_runtime;

/* Fails unless MPI is between its initialisation and its end. */
int weft_runtime_check(void);
