/* Which adapter port each rank sends from. */
#pragma once

#include "topology.h"

enum { FABRIC_MOST_RANKS = 1 << 22 };

typedef WEFT_VECTOR(int) fabric_placement;

/* One rank on each host, in order of name. */
fabric_placement fabric_placement_natural(const fabric_topology *fabric);
fabric_placement fabric_placement_read(const fabric_topology *fabric, const char *path);
void fabric_placement_write(const fabric_topology *fabric, const fabric_placement *placement, FILE *out);
