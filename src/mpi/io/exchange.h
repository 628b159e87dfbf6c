/* Collective transfers in two phases. The file is cut into windows, which the aggregators take in turn. Each rank
 * sends a window's aggregator the runs that it has there; the data then follow, in one direction or the other, and
 * only the aggregator touches the file. All of it is messages, and no step waits. */
#pragma once

#include "mpi/io/storage.h"
#include "team/team.h"

/* Rank 0's settings count, so that ranks with different hints still agree. */
typedef struct {
    int64_t window_bytes;
    int count;  /* of aggregators; 0 if there is to be no exchange */
    int *ranks; /* all of the team's, in the order in which they become aggregators */
} weft_aggregation;

/* Orders the ranks so that aggregators spread over the nodes, and chooses the defaults. The caller frees `ranks`. */
weft_aggregation weft_aggregation_for(const weft_team *team);

typedef struct weft_exchange weft_exchange;

typedef enum {
    WEFT_EXCHANGE_RUNNING,
    WEFT_EXCHANGE_DONE,
    WEFT_EXCHANGE_DECLINED, /* it would gain nothing; each rank is to move its own data */
} weft_exchange_state;

/* Collective. It takes the lane's lock; the other two need it held. */
weft_exchange *weft_exchange_begin(weft_team *team, const weft_aggregation *aggregation, weft_transfer *transfer);
weft_exchange_state weft_exchange_advance(weft_exchange *exchange, bool *progressed);
void weft_exchange_free(weft_exchange *exchange);
