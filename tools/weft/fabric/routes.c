#include "routes.h"

/* Grows the order from ROOT, always by the highest switch that touches it. With a leaf as the root, a switch of a fat
 * tree then has at most one lower neighbour before it, so the tree's own shortest paths stay legal even if it is
 * damaged; and unlike an order by level, this one also joins each spine to every other. */
static void order_switches(fabric_routes *routes, int root)
{
    const fabric_topology *fabric = routes->fabric;
    int *waiting = WEFT_NEW_ARRAY(int, fabric->switch_count), count = 0;
    memset(routes->parent, -1, fabric->switch_count * sizeof(int));
    waiting[count++] = routes->parent[root] = root;
    for (int placed = 0; placed < count; placed++) {
        int best = placed;
        for (int i = placed; i < count; i++)
            if (routes->level[waiting[i]] > routes->level[waiting[best]])
                best = i;
        int at = waiting[best];
        memmove(&waiting[placed + 1], &waiting[placed], (best - placed) * sizeof(int));
        routes->position[at] = placed;
        FABRIC_EACH_LINK (link, fabric, at) {
            int to = fabric->links[link].to;
            if (to < fabric->switch_count && routes->parent[to] < 0) {
                routes->parent[to] = at;
                waiting[count++] = to;
            }
        }
    }
    free(waiting);
}

/* A switch as one destination sees it. */
typedef struct {
    int distance;
    bool can_descend, can_climb; /* on a shortest legal path; descending is away from the root, to the very end */
    bool must_descend;
} standing;

static bool climbs(const fabric_routes *routes, int from, int to)
{
    return routes->position[to] < routes->position[from];
}

/* A breadth-first search back from the destination. Returns whether it reached every switch. */
static bool find_distances(const fabric_routes *routes, int destination, standing *standings)
{
    const fabric_topology *fabric = routes->fabric;
    int *queue = routes->nearest[destination], count = 0;
    for (int at = 0; at < fabric->switch_count; at++)
        standings[at] = (standing){.distance = -1, .must_descend = standings[at].must_descend};
    standings[destination] = (standing){.can_descend = true};
    queue[count++] = destination;
    for (int i = 0; i < count; i++)
        FABRIC_EACH_LINK (link, fabric, queue[i]) {
            int from = fabric->links[link].to;
            if (from >= fabric->switch_count)
                continue;
            standing *far = &standings[from], *near = &standings[queue[i]];
            bool up = climbs(routes, from, queue[i]);
            if (up ? far->must_descend : !near->can_descend)
                continue;
            if (far->distance < 0) {
                far->distance = near->distance + 1;
                queue[count++] = from;
            }
            if (far->distance == near->distance + 1)
                *(up ? &far->can_climb : &far->can_descend) = true;
        }
    return count == fabric->switch_count;
}

/* A switch has one entry for a destination, so one that is entered by descending loses its right to climb. Hops that
 * take that right away are allowed only IF_NEED_BE. Returns whether any hop was allowed. */
static bool allow_hops(const fabric_routes *routes, int at, standing *standings, bool if_need_be, bool *allowed)
{
    const fabric_topology *fabric = routes->fabric;
    bool any = false;
    FABRIC_EACH_LINK (link, fabric, at) {
        int to = fabric->links[link].to;
        if (to >= fabric->switch_count || standings[to].distance != standings[at].distance - 1)
            continue;
        standing *next = &standings[to];
        if (climbs(routes, at, to)) {
            allowed[link] = !standings[at].must_descend;
        } else {
            allowed[link] = next->can_descend && (if_need_be || next->must_descend || !next->can_climb);
            next->must_descend |= allowed[link];
        }
        any |= allowed[link];
    }
    return any;
}

static void find_hops(fabric_routes *routes, int destination)
{
    const fabric_topology *fabric = routes->fabric;
    standing *standings = WEFT_NEW_ARRAY(standing, fabric->switch_count);
    int *nearest = routes->nearest[destination] = WEFT_NEW_ARRAY(int, fabric->switch_count);
    bool *allowed = routes->allowed[destination] = WEFT_NEW_ARRAY(bool, fabric->switch_link_count);
    if (!find_distances(routes, destination, standings)) {
        /* Short cuts left the root no way down. Keep one open, and everybody can climb to it. */
        for (int at = destination; !standings[at].must_descend; at = routes->parent[at])
            standings[at].must_descend = true;
        find_distances(routes, destination, standings);
    }
    for (int i = fabric->switch_count - 1; i > 0; i--)
        if (!allow_hops(routes, nearest[i], standings, false, allowed))
            allow_hops(routes, nearest[i], standings, true, allowed);
    free(standings);
}

fabric_routes fabric_routes_new(const fabric_topology *fabric, int root, int least_adapters)
{
    int count = fabric->switch_count;
    fabric_routes routes = {.fabric = fabric,
                            .position = WEFT_NEW_ARRAY(int, count),
                            .parent = WEFT_NEW_ARRAY(int, count),
                            .allowed = WEFT_NEW_ARRAY(bool *, count),
                            .nearest = WEFT_NEW_ARRAY(int *, count)};
    routes.level = fabric_levels(fabric, least_adapters, &routes.top);
    routes.layered = true;
    for (int link = 0; link < fabric->switch_link_count; link++)
        if (fabric_is_trunk(fabric, link))
            routes.layered &= routes.level[fabric->links[link].from] != routes.level[fabric->links[link].to];
    order_switches(&routes, root);
    for (int destination = 0; destination < count; destination++)
        find_hops(&routes, destination);
    return routes;
}

void fabric_routes_free(fabric_routes *routes)
{
    for (int at = 0; at < routes->fabric->switch_count; at++) {
        free(routes->allowed[at]);
        free(routes->nearest[at]);
    }
    free(routes->allowed);
    free(routes->nearest);
    free(routes->level);
    free(routes->position);
    free(routes->parent);
}
