/* Runs a collective in its blocking, nonblocking and persistent forms. */
#pragma once

#include "check.h"

enum { MOST_RANKS = 8, ROOM = 4 * MOST_RANKS };

/* Element i of rank r's `out` is 100 r + i. The results go to `in`. */
static int out[ROOM], in[ROOM];

static inline void clear_buffers(void)
{
    CHECK(size <= MOST_RANKS);
    for (int i = 0; i < ROOM; i++) {
        out[i] = 100 * rank + i;
        in[i] = -1;
    }
}

/* Afterwards the first FILLED elements of `in` must be WANTED, an expression of i, and the rest untouched. */
#define THREE_FORMS(Name, name, suffix, filled, wanted, ...) \
    for (int form = 0; form < 3; form++) { \
        MPI_Request request = MPI_REQUEST_NULL; \
        clear_buffers(); \
        if (form == 0) \
            MPI_##Name##suffix(__VA_ARGS__); \
        else if (form == 1) \
            MPI_I##name##suffix(__VA_ARGS__, &request); \
        else if (MPI_##Name##_init##suffix(__VA_ARGS__, MPI_INFO_NULL, &request) == MPI_SUCCESS) \
            MPI_Start(&request); \
        MPI_Wait(&request, MPI_STATUS_IGNORE); \
        if (form == 2) \
            MPI_Request_free(&request); \
        for (int i = 0; i < ROOM; i++) \
            CHECK_EQUAL(in[i], i < (filled) ? (wanted) : -1); \
    }

/* Blocks of two ints for PEERS peers, in reverse order. */
#define REVERSED_BLOCKS(count_type, unit_type, peers) \
    count_type counts[MOST_RANKS]; \
    unit_type starts[MOST_RANKS]; \
    MPI_Aint offsets[MOST_RANKS]; \
    MPI_Datatype types[MOST_RANKS]; \
    for (int peer = 0; peer < MOST_RANKS; peer++) { \
        counts[peer] = 2; \
        starts[peer] = 2 * ((peers)-1 - peer); \
        offsets[peer] = starts[peer] * (MPI_Aint)sizeof(int); \
        types[peer] = MPI_INT; \
    }
