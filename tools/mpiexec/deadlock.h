/* Notices when no rank of a job can go on. */
#pragma once

#include "bootstrap/node.h"

typedef struct {
    int64_t quiet_since; /* when the job last did anything, as far as is known; 0 while it runs */
    int64_t looked_at, cpu_time;
    bool reported;
} deadlock_watch;

/* Call it now and then. Returns true once for each deadlock, having reported it. */
bool deadlock_check(deadlock_watch *watch, const weft_node_header *node, int64_t now);
