#include "analysis.h"

#include <math.h>

int64_t fabric_add_loads(const fabric_tables *tables, const fabric_placement *placement, const fabric_flows *flows,
                         float *load)
{
    int64_t lost = 0;
    for (const fabric_flow *flow = flows->items; flow < flows->items + flows->count; flow++) {
        int from = placement->items[flow->from], to = placement->items[flow->to], path[FABRIC_MOST_HOPS];
        if (from == to)
            continue;
        int hops = fabric_trace(tables, from, to, path);
        lost += !hops;
        for (int hop = 0; hop < hops; hop++)
            load[path[hop]] += flow->volume;
    }
    return lost;
}

static float larger(float a, float b) { return a > b ? a : b; }

typedef struct {
    double taken, ideal;
} durations;

/* Adds a phase's LOAD, of SHARE, to the analysis. */
static void tally(const fabric_topology *fabric, const float *load, double share, fabric_phase_load *phase,
                  fabric_analysis *analysis, durations *time)
{
    float taken = 0, ideal = 0;
    for (int link = 0; link < fabric->link_count; link++) {
        if (load[link] > phase->busiest) {
            phase->busiest = load[link];
            phase->link = link;
        }
        analysis->link_worst[link] = larger(analysis->link_worst[link], load[link]);
        analysis->link_mean[link] += share * load[link];
        float duration = load[link] * fabric->links[link].cost;
        taken = larger(taken, duration);
        ideal = larger(ideal, fabric_is_trunk(fabric, link) ? 0 : duration);
    }
    analysis->worst = fmax(analysis->worst, phase->busiest);
    analysis->mean += share * phase->busiest;
    analysis->bound += share * phase->bound;
    time->taken += share * taken;
    time->ideal += share * ideal;
}

fabric_analysis fabric_analyze(const fabric_tables *tables, const fabric_placement *placement,
                               const fabric_pattern *pattern, FILE *loads)
{
    const fabric_topology *fabric = tables->fabric;
    fabric_analysis analysis = {.pattern = pattern,
                                .phases = WEFT_NEW_ARRAY(fabric_phase_load, pattern->phase_count),
                                .link_worst = WEFT_NEW_ARRAY(float, fabric->link_count),
                                .link_mean = WEFT_NEW_ARRAY(double, fabric->link_count)};
    fabric_cuts *cuts = fabric_cuts_new(fabric, false);
    float *load = WEFT_NEW_ARRAY(float, fabric->link_count);
    fabric_flows flows = {0};
    durations time = {0};
    for (int phase = 0; phase < pattern->phase_count; phase++) {
        double share = fabric_pattern_phase(pattern, phase, &flows);
        memset(load, 0, fabric->link_count * sizeof *load);
        analysis.lost_flows += fabric_add_loads(tables, placement, &flows, load);
        analysis.phases[phase] = (fabric_phase_load){.bound = fabric_lower_bound(cuts, placement, &flows), .link = -1};
        tally(fabric, load, share, &analysis.phases[phase], &analysis, &time);
        for (int link = 0; loads && link < fabric->link_count; link++)
            if (load[link] > 0)
                fprintf(loads, "%s\t%d\t%s\t%g\n", pattern->name, phase, fabric_link_label(fabric, link).text,
                        load[link]);
    }
    analysis.slowdown = time.ideal > 0 ? time.taken / time.ideal : 1;
    free(flows.items);
    free(load);
    fabric_cuts_free(cuts);
    return analysis;
}

void fabric_analysis_free(fabric_analysis *analysis)
{
    free(analysis->phases);
    free(analysis->link_worst);
    free(analysis->link_mean);
}

double fabric_score(const fabric_tables *tables, const fabric_placement *placement, const fabric_workload *workload)
{
    const fabric_topology *fabric = tables->fabric;
    float *load = WEFT_NEW_ARRAY(float, fabric->link_count);
    double score = 0;
    for (int phase = 0; phase < workload->phase_count; phase++) {
        fabric_flows flows = fabric_workload_phase(workload, phase);
        fabric_add_loads(tables, placement, &flows, load);
        float peak = 0;
        for (int link = 0; link < fabric->link_count; link++) {
            peak = larger(peak, load[link] * fabric_search_cost(fabric, link));
            load[link] = 0;
        }
        score += workload->weights.items[phase] * peak;
    }
    free(load);
    return score;
}

double fabric_least_score(const fabric_topology *fabric, const fabric_placement *placement,
                          const fabric_workload *workload, float *bounds)
{
    fabric_cuts *cuts = fabric_cuts_new(fabric, true);
    double score = 0;
    for (int phase = 0; phase < workload->phase_count; phase++) {
        fabric_flows flows = fabric_workload_phase(workload, phase);
        float bound = fabric_lower_bound(cuts, placement, &flows);
        score += workload->weights.items[phase] * bound;
        if (bounds)
            bounds[phase] = bound;
    }
    fabric_cuts_free(cuts);
    return score;
}

fabric_pattern fabric_other_traffic(const fabric_topology *fabric, uint64_t seed)
{
    return fabric_pattern_parse(fabric->host_count > 4096 ? "random:200" : "random:1000", fabric->host_count, seed);
}
