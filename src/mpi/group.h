/* Groups: ordered sets of peers. */
#pragma once

#include "mpi/arguments.h"

struct weft_group {
    weft_object object;
    int size, rank;
    int *peers;
    int64_t session; /* the serial number of the one that it derives from, or 0 */
};

extern weft_group weft_group_GROUP_EMPTY;

weft_group *weft_group_of(const weft_context *context, int64_t session);
weft_group *weft_group_of_range(int first, int count, int64_t session);

/* The rank in CONTEXT of each member of GROUP, or WEFT_UNDEFINED. The caller frees it. */
int *weft_group_ranks_in(const weft_group *group, const weft_context *context);
