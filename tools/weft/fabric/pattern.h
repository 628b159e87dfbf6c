/* Traffic between ranks, as phases of flows that run at the same time. */
#pragma once

#include "text.h"

enum { FABRIC_MOST_FLOWS = 1 << 25 }; /* that a pattern may store; most make each phase when it is asked for */

typedef struct {
    int from, to;
    float volume; /* the largest of its phase has 1 */
} fabric_flow;

typedef WEFT_VECTOR(fabric_flow) fabric_flows;

typedef struct {
    int64_t first, count;
    double bytes; /* of its largest flow, times how often it repeats */
} fabric_stored_phase;

typedef struct fabric_pattern {
    char *name;
    double weight; /* in a mix */
    int ranks, phase_count;
    void (*make)(const struct fabric_pattern *pattern, int phase, fabric_flows *flows);
    int extent[3];
    uint64_t seed;
    fabric_flows stored;
    WEFT_VECTOR(fabric_stored_phase) phases;
    double total_bytes;
} fabric_pattern;

/* TEXT is NAME[:ARGUMENT][@WEIGHT]. */
fabric_pattern fabric_pattern_parse(const char *text, int ranks, uint64_t seed);
void fabric_pattern_free(fabric_pattern *pattern);

/* Replaces FLOWS with those of PHASE, and returns its share of the pattern. */
double fabric_pattern_phase(const fabric_pattern *pattern, int phase, fabric_flows *flows);

/* For patterns that are stored: add flows in bytes to `stored`, then end their phase. */
void fabric_pattern_end_phase(fabric_pattern *pattern);
void fabric_pattern_add_collective(fabric_pattern *pattern, const char *algorithm);

/* A weighted mix of patterns with every flow at hand, for the searches. */
typedef struct {
    int phase_count;
    fabric_flows flows;
    WEFT_VECTOR(int64_t) starts; /* of each phase in FLOWS, and then their end */
    WEFT_VECTOR(double) weights; /* which add up to 1 */
} fabric_workload;

/* Takes a random sample of the phases if a search over LINK_COUNT links could not hold them all. */
fabric_workload fabric_workload_of(const fabric_pattern *patterns, int count, int link_count);
void fabric_workload_free(fabric_workload *workload);

static inline fabric_flows fabric_workload_phase(const fabric_workload *workload, int phase)
{
    const int64_t *start = &workload->starts.items[phase];
    return (fabric_flows){workload->flows.items + start[0], start[1] - start[0]};
}
