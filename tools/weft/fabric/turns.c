#include "turns.h"

#include "random.h"

/* An adapter port on switch AT, or -1. */
static int adapter_on(const fabric_topology *fabric, int at)
{
    FABRIC_EACH_LINK (link, fabric, at)
        if (!fabric_is_trunk(fabric, link) && fabric->nodes[fabric->links[link].to].lid)
            return fabric->links[link].to;
    return -1;
}

/* Counts the turn that LID takes after leaving switch AT. */
static void count_turn(fabric_turns *turns, int at, int lid, int sign)
{
    const fabric_topology *fabric = turns->tables->fabric;
    int link = fabric_next_link(turns->tables, at, lid);
    if (link < 0 || !fabric_is_trunk(fabric, link))
        return;
    int next = fabric_next_link(turns->tables, fabric->links[link].to, lid);
    if (next >= 0 && fabric_is_trunk(fabric, next))
        turns->counts[link * fabric->port_count + fabric->links[next].port] += sign;
}

fabric_turns fabric_turns_of(fabric_tables *tables)
{
    const fabric_topology *fabric = tables->fabric;
    int count = fabric->switch_link_count;
    fabric_turns turns = {tables, WEFT_NEW_ARRAY(int, (int64_t)count * fabric->port_count), WEFT_NEW_ARRAY(int, count),
                          WEFT_NEW_ARRAY(int64_t, count)};
    for (int lid = 1; lid < fabric->lid_count; lid++) {
        int owner = fabric->owner[lid];
        if (owner < 0 || (owner < fabric->switch_count && adapter_on(fabric, owner) >= 0))
            continue;
        for (int at = 0; at < fabric->switch_count; at++)
            count_turn(&turns, at, lid, 1);
    }
    return turns;
}

void fabric_turns_free(fabric_turns *turns)
{
    free(turns->counts);
    free(turns->stack);
    free(turns->visits);
}

/* Counts the turns out of and into the link by which switch AT forwards LID. */
static void count_entry(fabric_turns *turns, int at, int lid, int sign)
{
    const fabric_topology *fabric = turns->tables->fabric;
    count_turn(turns, at, lid, sign);
    FABRIC_EACH_LINK (link, fabric, at)
        if (fabric_is_trunk(fabric, link) &&
            fabric_next_link(turns->tables, fabric->links[link].to, lid) == fabric->links[link].reverse)
            count_turn(turns, fabric->links[link].to, lid, sign);
}

static void set_entry(fabric_turns *turns, int at, int lid, uint8_t port)
{
    count_entry(turns, at, lid, -1);
    *fabric_entry(turns->tables, at, lid) = port;
    count_entry(turns, at, lid, 1);
}

static bool is_on_loop(fabric_turns *turns, int start)
{
    const fabric_topology *fabric = turns->tables->fabric;
    int depth = 0;
    turns->visit++;
    turns->stack[depth++] = start;
    while (depth) {
        int link = turns->stack[--depth];
        turns->work += fabric->port_count;
        FABRIC_EACH_LINK (next, fabric, fabric->links[link].to) {
            if (!turns->counts[link * fabric->port_count + fabric->links[next].port] ||
                turns->visits[next] == turns->visit)
                continue;
            if (next == start)
                return true;
            turns->visits[next] = turns->visit;
            turns->stack[depth++] = next;
        }
    }
    return false;
}

bool fabric_turns_redirect(fabric_turns *turns, int link, int lid)
{
    const fabric_link *hop = &turns->tables->fabric->links[link];
    uint8_t before = *fabric_entry(turns->tables, hop->from, lid);
    if (hop->port == before)
        return true;
    set_entry(turns, hop->from, lid, hop->port);
    if (!is_on_loop(turns, link)) /* every new turn is into or out of it */
        return true;
    set_entry(turns, hop->from, lid, before);
    return false;
}

void fabric_turns_settle(fabric_turns *turns)
{
    const fabric_topology *fabric = turns->tables->fabric;
    for (int owner = 0; owner < fabric->switch_count; owner++) {
        const fabric_node *node = &fabric->nodes[owner];
        int adapter = adapter_on(fabric, owner);
        for (int at = 0; adapter >= 0 && at < fabric->switch_count; at++)
            memset(fabric_entry(turns->tables, at, node->lid),
                   at == owner ? 0 : *fabric_entry(turns->tables, at, fabric->nodes[adapter].lid), 1 << node->lmc);
    }
}

/* Spreads routes to the switch LAST, nearest first. Returns whether they reached every switch. */
static bool grow_tree(fabric_turns *turns, int last, uint64_t *random)
{
    const fabric_topology *fabric = turns->tables->fabric;
    int lid = fabric->nodes[last].lid, *queue = WEFT_NEW_ARRAY(int, fabric->switch_count), count = 0;
    *fabric_entry(turns->tables, last, lid) = 0;
    queue[count++] = last;
    for (int i = 0; i < count; i++) {
        const fabric_node *node = &fabric->nodes[queue[i]];
        for (int j = 0, offset = fabric_random_below(random, node->link_count); j < node->link_count; j++) {
            const fabric_link *back = &fabric->links[node->first_link + (j + offset) % node->link_count];
            if (back->to < fabric->switch_count && *fabric_entry(turns->tables, back->to, lid) == FABRIC_NO_PORT &&
                fabric_turns_redirect(turns, back->reverse, lid))
                queue[count++] = back->to;
        }
    }
    free(queue);
    return count == fabric->switch_count;
}

void fabric_turns_grow(fabric_tables *tables, uint64_t seed)
{
    const fabric_topology *fabric = tables->fabric;
    fabric_tables grown = fabric_tables_empty(fabric);
    fabric_turns turns = fabric_turns_of(&grown);
    int *order = WEFT_NEW_ARRAY(int, fabric->switch_count);
    fabric_random_order(&seed, order, fabric->switch_count);
    bool whole = true;
    for (int i = 0; i < fabric->switch_count && whole; i++)
        whole = grow_tree(&turns, order[i], &seed);
    for (int lid = 1; lid < fabric->lid_count && whole; lid++) {
        int last = fabric->owner[lid] < 0 ? -1 : fabric_switch_of(fabric, fabric->owner[lid]);
        for (int at = 0; last >= 0 && at < fabric->switch_count; at++)
            if (at != last)
                *fabric_entry(tables, at, lid) = *fabric_entry(&grown, at, fabric->nodes[last].lid);
    }
    fabric_turns_free(&turns);
    free(grown.ports);
    free(order);
}
