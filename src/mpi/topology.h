/* Virtual topologies. */
#pragma once

#include "mpi/comm.h"

/* Some integers of a topology. They are given by position, so that a copy of the whole needs no fixing up. */
typedef struct {
    int64_t start;
    int count;
} weft_topology_list;

typedef struct weft_topology {
    int kind; /* WEFT_CART, WEFT_GRAPH or WEFT_DIST_GRAPH */
    bool weighted;
    weft_topology_list sources, destinations; /* this rank's neighbours */
    weft_topology_list source_weights, destination_weights;
    weft_topology_list dims, periods;
    weft_topology_list index, edges;
    int64_t length;
    int values[];
} weft_topology;

static inline int *weft_topology_at(weft_topology *topology, weft_topology_list list)
{
    return topology->values + list.start;
}

/* Room for LENGTH integers, to be filled by weft_topology_add(). VALUES may be NULL, to be set afterwards. */
weft_topology *weft_topology_new(int kind, int64_t length);
weft_topology_list weft_topology_add(weft_topology *topology, const int *values, int count);

/* Copies out as much of LIST as ROOM allows. */
void weft_topology_get(weft_topology *topology, weft_topology_list list, int *values, int room);
weft_topology *weft_topology_copy(const weft_topology *topology);

/* KIND is 0 for any. */
int weft_topology_of(const weft_comm *comm, int kind, weft_topology **topology);

/* Checks that SIZE ranks can be taken from COMM, and gives this one's rank among them. */
int weft_topology_map(weft_comm *comm, int64_t size, int *rank);
