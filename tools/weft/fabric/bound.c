/* What leaves or enters a set of nodes must share the links that cross its edge. The sets are each adapter port, each
 * switch, and each subtree (such as a pod). Also, all flows together need at least their distances in links. */
#include "bound.h"

#include <math.h>

enum { MOST_LAYERS = 4 };

/* A division of the switches into sets, with each array indexed by switch. */
typedef struct {
    int *part;
    double *capacity, *leaving, *entering;
} layer;

struct fabric_cuts {
    const fabric_topology *fabric;
    layer layers[MOST_LAYERS];
    int layer_count;
    uint8_t *distances; /* between switches */
    int *switch_of;
    double capacity, *sent, *received;
    bool even; /* every link has the same speed */
};

static void add_layer(fabric_cuts *cuts, const int *level, int high, bool by_speed)
{
    const fabric_topology *fabric = cuts->fabric;
    int count = fabric->switch_count;
    layer *l = &cuts->layers[cuts->layer_count++];
    *l = (layer){WEFT_NEW_ARRAY(int, count), WEFT_NEW_ARRAY(double, count), WEFT_NEW_ARRAY(double, count),
                 WEFT_NEW_ARRAY(double, count)};
    fabric_parts(fabric, level, 0, high, l->part);
    for (int i = 0; i < fabric->switch_link_count; i++) {
        const fabric_link *link = &fabric->links[i];
        if (!fabric_is_trunk(fabric, i) || l->part[link->from] == l->part[link->to])
            continue;
        l->capacity[l->part[link->from]] += by_speed ? 1 / link->cost : 1;
        cuts->even &= !by_speed || link->cost == 1;
    }
}

fabric_cuts *fabric_cuts_new(const fabric_topology *fabric, bool by_speed)
{
    int count = fabric->switch_count, top, *level = fabric_levels(fabric, 1, &top);
    fabric_cuts *cuts = WEFT_NEW(fabric_cuts);
    *cuts = (fabric_cuts){.fabric = fabric,
                          .distances = weft_allocate((int64_t)count * count),
                          .switch_of = WEFT_NEW_ARRAY(int, fabric->node_count),
                          .sent = WEFT_NEW_ARRAY(double, fabric->node_count),
                          .received = WEFT_NEW_ARRAY(double, fabric->node_count),
                          .even = true};
    add_layer(cuts, level, -1, by_speed);
    for (int high = 1; high < weft_min(top, MOST_LAYERS); high++)
        add_layer(cuts, level, high, by_speed);
    for (int from = 0; from < count; from++) {
        cuts->capacity += cuts->layers[0].capacity[from];
        fabric_distances_from(fabric, from, level);
        for (int to = 0; to < count; to++)
            cuts->distances[(int64_t)from * count + to] = weft_min(level[to], UINT8_MAX);
    }
    for (int node = 0; node < fabric->node_count; node++)
        cuts->switch_of[node] = fabric_switch_of(fabric, node);
    free(level);
    return cuts;
}

void fabric_cuts_free(fabric_cuts *cuts)
{
    for (layer *l = cuts->layers; l < cuts->layers + cuts->layer_count; l++) {
        free(l->part);
        free(l->capacity);
        free(l->leaving);
        free(l->entering);
    }
    free(cuts->distances);
    free(cuts->switch_of);
    free(cuts->sent);
    free(cuts->received);
    free(cuts);
}

/* The most that either direction puts on a unit of CAPACITY, or on one link if that is NULL. Zeroes both. */
static double take_most(double *out, double *in, const double *capacity, int count)
{
    double most = 0;
    for (int i = 0; i < count; i++) {
        double load = out[i] > in[i] ? out[i] : in[i];
        if (load > 0 && capacity)
            load /= capacity[i];
        most = load > most ? load : most;
        out[i] = in[i] = 0;
    }
    return most;
}

float fabric_lower_bound(fabric_cuts *cuts, const fabric_placement *placement, const fabric_flows *flows)
{
    int count = cuts->fabric->switch_count;
    double hops = 0;
    bool whole = cuts->even;
    for (const fabric_flow *flow = flows->items; flow < flows->items + flows->count; flow++) {
        int from = placement->items[flow->from], to = placement->items[flow->to];
        if (from == to)
            continue;
        whole &= flow->volume == 1;
        cuts->sent[from] += flow->volume;
        cuts->received[to] += flow->volume;
        from = cuts->switch_of[from];
        to = cuts->switch_of[to];
        hops += (double)flow->volume * cuts->distances[(int64_t)from * count + to];
        for (layer *l = cuts->layers; l < cuts->layers + cuts->layer_count && l->part[from] != l->part[to]; l++) {
            l->leaving[l->part[from]] += flow->volume;
            l->entering[l->part[to]] += flow->volume;
        }
    }
    double bound = take_most(cuts->sent, cuts->received, NULL, cuts->fabric->node_count);
    if (hops > 0)
        bound = fmax(bound, hops / cuts->capacity);
    for (layer *l = cuts->layers; l < cuts->layers + cuts->layer_count; l++)
        bound = fmax(bound, take_most(l->leaving, l->entering, l->capacity, count));
    return (float)(whole ? ceil(bound - 1e-9) : bound);
}
