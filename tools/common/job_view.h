/* What a job's ranks are doing, for deadlock reports, timeouts and `weft status`. */
#pragma once

#include <stdio.h>

#include "bootstrap/node.h"

/* Prints what each rank is blocked in, with like ranks folded together, and any cycle among them. */
void job_view_print(FILE *out, const weft_node_header *node);
