/* The search for a rank order. It starts from the best of the given order, that of the hosts' names and that of the
 * cables, and anneals by swapping ranks. It steers by the sum of loads to the fourth power, which, unlike the highest
 * load, answers to every swap. */
#include <math.h>

#include "optimize.h"
#include "random.h"

#define WORK 4e7 /* flows traced, at an effort of 1 */

enum { STAGES = 100, SWAPS_PER_PAIR = 40 };

typedef struct {
    fabric_flow flow;
    int phase;
} phased_flow;

typedef struct {
    const fabric_tables *tables;
    const fabric_workload *workload;
    fabric_placement placement;
    int64_t *first;     /* by rank, into FLOWS */
    phased_flow *flows; /* each under both its ranks */
    float *loads;       /* by phase and link */
    bool *moving;       /* by rank */
    uint64_t random;
    int64_t work;
} annealer;

/* Adds SIGN times a flow, and returns the change in energy. */
static double add_flow(annealer *a, const phased_flow *f, int sign)
{
    const fabric_topology *fabric = a->tables->fabric;
    int from = a->placement.items[f->flow.from], to = a->placement.items[f->flow.to], path[FABRIC_MOST_HOPS];
    a->work++;
    if (from == to)
        return 0;
    int hops = fabric_trace(a->tables, from, to, path);
    float *load = &a->loads[(int64_t)f->phase * fabric->link_count];
    double change = 0;
    for (int hop = 0; hop < hops; hop++) {
        double cost = fabric_search_cost(fabric, path[hop]), before = load[path[hop]] * cost;
        double after = (load[path[hop]] += (float)sign * f->flow.volume) * cost;
        change += after * after * after * after - before * before * before * before;
    }
    return change * a->workload->weights.items[f->phase] * a->workload->phase_count;
}

static void index_flows(annealer *a)
{
    const fabric_workload *workload = a->workload;
    for (const fabric_flow *flow = workload->flows.items; flow < workload->flows.items + workload->flows.count;
         flow++) {
        a->first[flow->from]++;
        a->first[flow->to]++;
    }
    for (int rank = 0; rank < a->placement.count; rank++)
        a->first[rank + 1] += a->first[rank];
    for (int phase = 0; phase < workload->phase_count; phase++)
        for (int64_t i = workload->starts.items[phase]; i < workload->starts.items[phase + 1]; i++) {
            phased_flow f = {workload->flows.items[i], phase};
            a->flows[--a->first[f.flow.from]] = f;
            a->flows[--a->first[f.flow.to]] = f;
            add_flow(a, &f, 1);
        }
}

/* Two runs of ranks that are to change places. */
typedef struct {
    int starts[2], length;
} swap;

static int rank_in(const swap *s, int i) { return s->starts[i % 2] + i / 2; }

static double add_flows_of(annealer *a, const swap *s, int sign)
{
    double change = 0;
    for (int i = 0; i < 2 * s->length; i++) {
        int rank = rank_in(s, i);
        for (const phased_flow *f = &a->flows[a->first[rank]]; f < &a->flows[a->first[rank + 1]]; f++)
            if (f->flow.from == rank || !a->moving[f->flow.from]) /* so that none counts twice */
                change += add_flow(a, f, sign);
    }
    return change;
}

/* Makes the swap, or undoes it, and returns the change in energy. */
static double exchange(annealer *a, const swap *s)
{
    for (int i = 0; i < 2 * s->length; i++)
        a->moving[rank_in(s, i)] = true;
    double change = add_flows_of(a, s, -1);
    int *one = &a->placement.items[s->starts[0]], *other = &a->placement.items[s->starts[1]];
    for (int i = 0; i < s->length; i++) {
        int host = one[i];
        one[i] = other[i];
        other[i] = host;
    }
    change += add_flows_of(a, s, 1);
    for (int i = 0; i < 2 * s->length; i++)
        a->moving[rank_in(s, i)] = false;
    return change;
}

/* Two single ranks, or all the consecutive ranks of two hosts. Its length is 0 if it would change nothing. */
static swap choose_swap(annealer *a)
{
    const int *host = a->placement.items;
    int ranks = (int)a->placement.count;
    bool whole = fabric_random_below(&a->random, 2);
    swap s = {.length = ranks};
    for (int side = 0; side < 2; side++) {
        int first = fabric_random_below(&a->random, ranks), end = first + 1;
        while (whole && first && host[first - 1] == host[first])
            first--;
        while (whole && end < ranks && host[end] == host[first])
            end++;
        s.starts[side] = first;
        s.length = weft_min(s.length, end - first);
    }
    if (host[s.starts[0]] == host[s.starts[1]])
        s.length = 0;
    return s;
}

/* Tries swaps for WORK steps, and returns the mean rise in energy of those that gave one. */
static double anneal(annealer *a, double temperature, double work)
{
    double rise = 0, rises = 0;
    for (int64_t end = a->work + (int64_t)work; a->work++ <= end;) {
        swap s = choose_swap(a);
        double change = exchange(a, &s);
        if (change <= 0)
            continue;
        rise += change;
        rises++;
        if (change > -temperature * logf(1 - fabric_random_fraction(&a->random)))
            exchange(a, &s);
    }
    return rises > 0 ? rise / rises : 0;
}

static int by_key(const void *left, const void *right, void *keys)
{
    int64_t a = ((int64_t *)keys)[*(const int *)left], b = ((int64_t *)keys)[*(const int *)right];
    return (a > b) - (a < b);
}

/* By name; or BY_CABLES, by pod, then switch, then port. */
static void sort_hosts(const fabric_topology *fabric, fabric_placement *placement, bool by_cables)
{
    int top, *level = fabric_levels(fabric, 1, &top), *pod = WEFT_NEW_ARRAY(int, fabric->switch_count);
    int64_t *keys = WEFT_NEW_ARRAY(int64_t, fabric->node_count);
    fabric_parts(fabric, level, 0, top - 1, pod);
    for (int node = fabric->switch_count; node < fabric->node_count; node++) {
        const fabric_link *link = &fabric->links[fabric->nodes[node].first_link];
        keys[node] = by_cables ? (int64_t)pod[link->to] << 32 | link->reverse : node;
    }
    qsort_r(placement->items, placement->count, sizeof(int), by_key, keys);
    free(level);
    free(pod);
    free(keys);
}

static void keep_if_better(const annealer *a, fabric_placement *best, double *best_score)
{
    double score = fabric_score(a->tables, &a->placement, a->workload);
    if (score < *best_score - 1e-9) {
        *best_score = score;
        memcpy(best->items, a->placement.items, best->count * sizeof(int));
    }
}

void fabric_place(const fabric_tables *tables, fabric_placement *placement, const fabric_workload *workload,
                  const fabric_search_options *options)
{
    int64_t ranks = placement->count;
    annealer a = {.tables = tables,
                  .workload = workload,
                  .placement = {weft_duplicate(placement->items, ranks * (int64_t)sizeof(int)), ranks},
                  .first = WEFT_NEW_ARRAY(int64_t, ranks + 1),
                  .flows = WEFT_NEW_ARRAY(phased_flow, 2 * workload->flows.count),
                  .loads = WEFT_NEW_ARRAY(float, (int64_t)workload->phase_count * tables->fabric->link_count),
                  .moving = WEFT_NEW_ARRAY(bool, ranks),
                  .random = options->seed};
    double best = fabric_score(tables, placement, workload);
    for (int by_cables = 0; by_cables < 2; by_cables++) {
        sort_hosts(tables->fabric, &a.placement, by_cables);
        keep_if_better(&a, placement, &best);
    }
    memcpy(a.placement.items, placement->items, ranks * sizeof(int));
    index_flows(&a);
    double work = options->effort * fmin(WORK, 8.0 * SWAPS_PER_PAIR * (double)ranks * (double)workload->flows.count);
    int stages = (int)weft_clamp((int64_t)work / workload->flows.count / 4, 4, STAGES);
    double rise = 0;
    for (int stage = 0; stage < stages && best > 1; stage++) {
        /* The first quarter only descends, which suits a start that is nearly right. */
        double heat = stage < stages / 4 ? 0 : 0.06 * (stages - 1 - stage) / stages;
        rise = anneal(&a, heat * rise, work / stages);
        keep_if_better(&a, placement, &best);
    }
    void *owned[] = {a.placement.items, a.first, a.flows, a.loads, a.moving};
    FABRIC_FREE_ALL(owned);
}
