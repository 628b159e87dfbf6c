/* Sessions. Groups and communicators name theirs by its serial number, since they may outlive it. */
#pragma once

#include "mpi/comm.h"

struct weft_session {
    weft_subject subject;
    weft_node node;
    int64_t serial; /* from 1; objects that derive from MPI_Init have 0 */
    int thread_level;
    weft_send_buffer send_buffer;
};

/* The open session with SERIAL, or NULL. */
weft_session *weft_session_find(int64_t serial);

/* The peers of the process set NAME are COUNT from FIRST. False if there is no such set. */
bool weft_pset_find(const char *name, int *first, int *count);
