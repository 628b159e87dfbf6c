/* Tables that serve all pairs evenly. Each LID gets a tree of cheapest legal paths, where a link costs the pairs that
 * other LIDs already send over it: in a permutation, only flows to different destinations can meet. */
#include <math.h>

#include "routes.h"

typedef struct {
    const fabric_routes *routes;
    fabric_tables tables;
    fabric_style style;
    double *pairs, *toll;
    int *through;
    /* Without the levels below it, a fat tree falls into planes, these into narrower ones, and at last into single
     * spines. Each is named by its first switch, and is there however many of its cables are lost. */
    int *plane; /* by level and switch */
    int *dealt; /* by level and plane: the destinations that it has been given */
    int *home;  /* by node and level: the plane that its traffic should keep to */
} builder;

void fabric_count_pairs(const fabric_tables *tables, int lid, int sign, int *through, double *pairs)
{
    const fabric_topology *fabric = tables->fabric;
    int last = fabric_switch_of(fabric, fabric->owner[lid]);
    memset(through, 0, fabric->switch_count * sizeof *through);
    for (int source = 0; source < fabric->switch_count; source++)
        for (int at = source, senders = fabric->nodes[source].adapters; senders && at != last;) {
            int link = fabric_next_link(tables, at, lid);
            through[at] += senders;
            pairs[link] += sign * senders;
            at = fabric->links[link].to;
        }
}

/* Gives NODE, at each level, the next in turn of the planes within the one that it got below. */
static void deal(builder *b, int node)
{
    const fabric_routes *routes = b->routes;
    int count = routes->fabric->switch_count, *home = &b->home[node * (routes->top + 1)];
    for (int level = 1; level <= routes->top; level++) {
        const int *plane = &b->plane[level * count], *wider = plane - count;
        int *dealt = &b->dealt[level * count], best = -1;
        for (int at = 0; at < count; at++)
            if (plane[at] == at && routes->level[at] >= level && wider[at] == home[level - 1] &&
                (best < 0 || dealt[at] < dealt[best]))
                best = at;
        home[level] = best;
        if (best >= 0)
            dealt[best]++;
    }
}

static void find_homes(builder *b)
{
    const fabric_routes *routes = b->routes;
    const fabric_topology *fabric = routes->fabric;
    int count = fabric->switch_count, levels = routes->top + 1;
    b->plane = WEFT_NEW_ARRAY(int, (int64_t)levels *count);
    b->dealt = WEFT_NEW_ARRAY(int, (int64_t)levels *count);
    b->home = WEFT_NEW_ARRAY(int, levels * fabric->node_count);
    for (int level = 0; level < levels; level++)
        fabric_parts(fabric, routes->level, level, routes->top, &b->plane[level * count]);
}

static double link_toll(const builder *b, int link, int lid)
{
    const double detour = 1e12; /* more than any count of pairs */
    const fabric_routes *routes = b->routes;
    const fabric_topology *fabric = routes->fabric;
    const fabric_link *hop = &fabric->links[link];
    int owner = fabric->owner[lid], level = routes->level[hop->to];
    if (b->style == FABRIC_CONGESTED)
        return -b->pairs[link] * hop->cost;
    double toll = (b->pairs[link] + 1) * hop->cost;
    if (lid > fabric->nodes[owner].lid) /* a port's further LIDs are there to give other paths */
        return toll + (*fabric_entry(&b->tables, hop->from, lid - 1) == hop->port ? detour : 0);
    bool astray = b->style == FABRIC_IN_TURN && owner >= fabric->switch_count &&
                  b->plane[level * fabric->switch_count + hop->to] != b->home[owner * (routes->top + 1) + level];
    return toll + (astray ? detour : 0);
}

static void route(builder *b, int lid)
{
    const fabric_topology *fabric = b->routes->fabric;
    int owner = fabric->owner[lid], last = fabric_switch_of(fabric, owner);
    const bool *allowed = b->routes->allowed[last];
    *fabric_entry(&b->tables, last, lid) =
        owner == last ? 0 : fabric->links[fabric->links[fabric->nodes[owner].first_link].reverse].port;
    b->toll[last] = 0;
    for (int i = 1; i < fabric->switch_count; i++) {
        int at = b->routes->nearest[last][i];
        uint8_t *entry = fabric_entry(&b->tables, at, lid), before = *entry;
        double least = INFINITY;
        FABRIC_EACH_LINK (link, fabric, at) {
            if (!allowed[link])
                continue;
            double toll = link_toll(b, link, lid) + b->toll[fabric->links[link].to];
            if (toll < least || (toll == least && fabric->links[link].port == before)) {
                least = toll;
                *entry = fabric->links[link].port;
            }
        }
        b->toll[at] = least;
    }
    if (owner != last)
        fabric_count_pairs(&b->tables, lid, 1, b->through, b->pairs);
}

/* The adapter ports that have LIDs, switch by switch. Those in FIRST lead, in its order, and the rest follow by name.
 * Returns how many. */
static int list_destinations(const fabric_topology *fabric, const fabric_placement *first, int *destinations)
{
    bool *listed = WEFT_NEW_ARRAY(bool, fabric->node_count);
    int *order = WEFT_NEW_ARRAY(int, fabric->node_count), ordered = 0, count = 0;
    for (int64_t i = -first->count; i < fabric->node_count - fabric->switch_count; i++) {
        int node = i < 0 ? first->items[first->count + i] : fabric->switch_count + (int)i;
        if (!listed[node] && fabric->nodes[node].lid)
            order[ordered++] = node;
        listed[node] = true;
    }
    for (int i = 0; i < ordered; i++) {
        int at = fabric_switch_of(fabric, order[i]);
        for (int other = i; other < ordered && !listed[at]; other++)
            if (fabric_switch_of(fabric, order[other]) == at)
                destinations[count++] = order[other];
        listed[at] = true;
    }
    free(order);
    free(listed);
    return count;
}

fabric_tables fabric_routes_tables(const fabric_routes *routes, fabric_style style, const fabric_placement *first)
{
    const fabric_topology *fabric = routes->fabric;
    builder b = {routes,
                 fabric_tables_empty(fabric),
                 style,
                 WEFT_NEW_ARRAY(double, fabric->link_count),
                 WEFT_NEW_ARRAY(double, fabric->switch_count),
                 WEFT_NEW_ARRAY(int, fabric->switch_count)};
    int *destinations = WEFT_NEW_ARRAY(int, fabric->node_count), count = list_destinations(fabric, first, destinations);
    find_homes(&b);
    for (int i = 0; i < count; i++) {
        deal(&b, destinations[i]);
        route(&b, fabric->nodes[destinations[i]].lid);
    }
    /* Now that every destination's traffic is known, each chooses again. */
    for (int pass = 0; pass < (style == FABRIC_BALANCED ? 3 : 1); pass++)
        for (int i = 0; i < count; i++) {
            fabric_count_pairs(&b.tables, fabric->nodes[destinations[i]].lid, -1, b.through, b.pairs);
            route(&b, fabric->nodes[destinations[i]].lid);
        }
    for (int lid = 1; lid < fabric->lid_count; lid++)
        if (fabric->owner[lid] >= 0 && *fabric_entry(&b.tables, 0, lid) == FABRIC_NO_PORT)
            route(&b, lid);
    void *owned[] = {destinations, b.pairs, b.toll, b.through, b.plane, b.dealt, b.home};
    FABRIC_FREE_ALL(owned);
    return b.tables;
}
