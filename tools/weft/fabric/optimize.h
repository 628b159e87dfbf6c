/* The two searches: tables for a placement, and a placement for tables. */
#pragma once

#include "analysis.h"

typedef struct {
    double effort;    /* multiplies the work that a search may do */
    double allowance; /* the fraction by which other traffic's load may rise */
    uint64_t seed;
} fabric_search_options;

/* Tables that are made for no pattern, or with WORST those that put all they can on the same links. */
fabric_tables fabric_plain_tables(const fabric_topology *fabric, bool worst);

/* Never worse than CURRENT, which may be NULL, if those are complete and free of credit loops. */
fabric_tables fabric_optimize(const fabric_topology *fabric, const fabric_tables *current,
                              const fabric_placement *placement, const fabric_workload *workload,
                              const fabric_search_options *options);

/* Reorders PLACEMENT, never for the worse. */
void fabric_place(const fabric_tables *tables, fabric_placement *placement, const fabric_workload *workload,
                  const fabric_search_options *options);
