/* CALL() makes a collective call on `comm`, in the form that `form` says, and completes it. */
#pragma once

#include "check.h"

enum { BLOCKING, NONBLOCKING, PERSISTENT };

static MPI_Comm comm;
static int form;
static MPI_Request request;

static inline void complete(void)
{
    if (form == PERSISTENT)
        MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (form == PERSISTENT)
        MPI_Request_free(&request);
}

#define CALL(Name, name, ...) \
    (form == BLOCKING ? MPI_##Name(__VA_ARGS__, comm) \
                      : (form == NONBLOCKING ? MPI_I##name(__VA_ARGS__, comm, &request) \
                                             : MPI_##Name##_init(__VA_ARGS__, comm, MPI_INFO_NULL, &request), \
                         complete(), 0))
