/* Which CPUs each rank may use. */
#pragma once

#include "bootstrap/node.h"
#include "mpiexec/options.h"

/* Returns a set for each rank, or NULL to leave them all to the kernel. Also tells ranks which share a cache. */
cpu_set_t *place_ranks(weft_node_header *node, binding bind);
