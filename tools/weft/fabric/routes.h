/* Routes that cannot deadlock on one lane, and tables made of them without regard to any pattern.
 *
 * The switches are put in an order, and a path may go towards the first switch and then away from it, but never turn
 * back (up-down routing). Any mix of such paths is free of credit loops, so a search can choose among them freely. */
#pragma once

#include "placement.h"
#include "tables.h"

typedef struct {
    const fabric_topology *fabric;
    int *level, top;
    bool layered; /* no cable joins two switches of one level */
    int *position, *parent;
    bool **allowed; /* by destination switch and link: the hops of its shortest legal paths */
    int **nearest;  /* by destination switch: all switches, by their distance along those */
} fabric_routes;

/* The order starts at ROOT. Leaves are the switches with LEAST_ADAPTERS or more, and 0 ignores levels. */
fabric_routes fabric_routes_new(const fabric_topology *fabric, int root, int least_adapters);
void fabric_routes_free(fabric_routes *routes);

typedef enum {
    FABRIC_IN_TURN,   /* consecutive hosts take the spines in turn, which a whole fat tree serves without contention */
    FABRIC_BALANCED,  /* each destination takes the links that others use least */
    FABRIC_CONGESTED, /* or most */
} fabric_style;

/* Hosts take their turns in the order of FIRST, which may be empty, and then by name. */
fabric_tables fabric_routes_tables(const fabric_routes *routes, fabric_style style, const fabric_placement *first);

/* Sets THROUGH to the number of adapter ports whose traffic for LID passes each switch, and adds SIGN times those
 * numbers to the PAIRS of the links that they leave by. */
void fabric_count_pairs(const fabric_tables *tables, int lid, int sign, int *through, double *pairs);
