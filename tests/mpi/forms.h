/* CALL() makes a collective call on `comm`, in the form that `form` says, and completes it. */
#pragma once

#include "check.h"

enum { BLOCKING, NONBLOCKING, PERSISTENT };

static MPI_Comm comm;
static int form;
static MPI_Request request;
static int *lent, lent_count;

/* Spoils COUNTS from the return of the next call until it is complete, as mpi4py does by freeing them. */
static inline void lend(int *counts, int count)
{
    lent = counts;
    lent_count = form == BLOCKING ? 0 : count;
}

static inline void invert_lent(void)
{
    for (int i = 0; i < lent_count; i++)
        lent[i] = ~lent[i];
}

static inline void complete(void)
{
    invert_lent();
    if (form == PERSISTENT)
        MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    invert_lent();
    lent_count = 0;
    if (form == PERSISTENT)
        MPI_Request_free(&request);
}

#define CALL(Name, name, ...) \
    (form == BLOCKING ? MPI_##Name(__VA_ARGS__, comm) \
                      : (form == NONBLOCKING ? MPI_I##name(__VA_ARGS__, comm, &request) \
                                             : MPI_##Name##_init(__VA_ARGS__, comm, MPI_INFO_NULL, &request), \
                         complete(), 0))
