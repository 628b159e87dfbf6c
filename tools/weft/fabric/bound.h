/* Lower bounds on the load of the busiest link, which hold for any routes. */
#pragma once

#include "pattern.h"
#include "placement.h"

typedef struct fabric_cuts fabric_cuts;

/* BY_SPEED multiplies the loads of links between switches by their costs. */
fabric_cuts *fabric_cuts_new(const fabric_topology *fabric, bool by_speed);
void fabric_cuts_free(fabric_cuts *cuts);
float fabric_lower_bound(fabric_cuts *cuts, const fabric_placement *placement, const fabric_flows *flows);
