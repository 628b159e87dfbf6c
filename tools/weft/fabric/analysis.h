/* The load that a pattern puts on links. A load counts flows, each as its share of the largest in its phase. */
#pragma once

#include "bound.h"
#include "tables.h"

typedef struct {
    float busiest, bound;
    int link; /* the busiest, or -1 if nothing leaves a host */
} fabric_phase_load;

typedef struct {
    const fabric_pattern *pattern;
    fabric_phase_load *phases;
    double worst, mean, bound; /* of the busiest link, over phases */
    double slowdown;           /* against a fabric where only the hosts' own links limit, with links' speeds */
    int64_t lost_flows;
    float *link_worst;
    double *link_mean;
} fabric_analysis;

/* If LOADS is not NULL, it gets a line for each loaded link in each phase. */
fabric_analysis fabric_analyze(const fabric_tables *tables, const fabric_placement *placement,
                               const fabric_pattern *pattern, FILE *loads);
void fabric_analysis_free(fabric_analysis *analysis);

/* Adds FLOWS to the LOAD of each link, and returns how many do not arrive. */
int64_t fabric_add_loads(const fabric_tables *tables, const fabric_placement *placement, const fabric_flows *flows,
                         float *load);

/* A link's cost to the searches. A slow host is no reason to leave the rest contended, so its link counts as usual. */
static inline float fabric_search_cost(const fabric_topology *fabric, int link)
{
    return fabric_is_trunk(fabric, link) ? fabric->links[link].cost : 1;
}

/* What the searches minimise: the weighted mean over phases of the highest load times cost. */
double fabric_score(const fabric_tables *tables, const fabric_placement *placement, const fabric_workload *workload);

/* The least that the score can be. If BOUNDS is not NULL, it gets that of each phase. */
double fabric_least_score(const fabric_topology *fabric, const fabric_placement *placement,
                          const fabric_workload *workload, float *bounds);

/* Random permutations of all hosts, which stand for everybody else's traffic. The pattern is the caller's to free. */
fabric_pattern fabric_other_traffic(const fabric_topology *fabric, uint64_t seed);
