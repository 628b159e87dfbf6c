/* The state of MPI in this process. It runs while it has users: MPI_Init until MPI_Finalize, and each session. */
#pragma once

#include "mpi/session.h"

typedef struct {
    _Atomic enum { WEFT_NOT_STARTED, WEFT_RUNNING, WEFT_FINALIZED } phase; /* of MPI_Init's use */
    _Atomic int users;
    weft_job *job;
    weft_engine *engine;
    int thread_level;
    pthread_t main_thread;
} weft_runtime_state;

extern weft_runtime_state weft_runtime;

int weft_runtime_acquire(int thread_level);

/* WORLD_IS_DONE says that every rank of this process's world has come to its end too. */
void weft_runtime_release(bool world_is_done);

/* Fails unless MPI has a user. */
int weft_runtime_check(void);

/* Fails unless MPI_COMM_WORLD and MPI_COMM_SELF exist. */
int weft_runtime_check_world(void);
