/* Whether tables deliver everything, and whether they can deadlock. A packet that holds a buffer of one link while it
 * waits for the next makes the first depend on the second, and a cycle of such turns is a credit loop. */
#include "tables.h"

typedef enum __attribute__((packed)) { UNSEEN, OPEN, ARRIVES, LOST } fate;

typedef struct {
    const fabric_tables *tables;
    bool *turns; /* by link, and port of the switch that it enters */
    fate *fates; /* by switch, for one LID */
    bool *used, *cut_off;
} checker;

static fate fate_of(checker *c, int at, int lid)
{
    const fabric_topology *fabric = c->tables->fabric;
    if (c->fates[at] != UNSEEN)
        return c->fates[at] == ARRIVES ? ARRIVES : LOST;
    c->fates[at] = OPEN;
    int link = fabric_next_link(c->tables, at, lid), owner = fabric->owner[lid];
    if (at == owner)
        return c->fates[at] = *fabric_entry(c->tables, at, lid) == 0 ? ARRIVES : LOST;
    if (link >= 0 && fabric_is_trunk(fabric, link))
        return c->fates[at] = fate_of(c, fabric->links[link].to, lid);
    return c->fates[at] = link >= 0 && fabric->links[link].to == owner ? ARRIVES : LOST;
}

static void note_turns(checker *c, int at, int lid)
{
    const fabric_topology *fabric = c->tables->fabric;
    for (int link = fabric_next_link(c->tables, at, lid); !c->used[at] && link >= 0 && fabric_is_trunk(fabric, link);) {
        c->used[at] = true;
        at = fabric->links[link].to;
        int next = fabric_next_link(c->tables, at, lid);
        if (next >= 0 && fabric_is_trunk(fabric, next))
            c->turns[(int64_t)link * fabric->port_count + fabric->links[next].port] = true;
        link = next;
    }
}

static void count_unreachable(const checker *c, int to, fabric_health *health)
{
    const fabric_topology *fabric = c->tables->fabric;
    for (int at = 0; at < fabric->switch_count; at++) {
        if (!c->cut_off[at])
            continue;
        FABRIC_EACH_LINK (link, fabric, at) {
            int from = fabric->links[link].to;
            if (from >= fabric->switch_count && from != to && fabric->nodes[from].lid && !health->unreachable_pairs++) {
                health->example_from = from;
                health->example_to = to;
            }
        }
    }
}

static void check_destination(checker *c, int to, bool with_switches, fabric_health *health)
{
    const fabric_topology *fabric = c->tables->fabric;
    const fabric_node *node = &fabric->nodes[to];
    memset(c->cut_off, 0, fabric->switch_count);
    for (int lid = node->lid; lid && lid < node->lid + (1 << node->lmc); lid++) {
        memset(c->fates, UNSEEN, fabric->switch_count);
        memset(c->used, 0, fabric->switch_count);
        for (int at = 0; at < fabric->switch_count; at++) {
            bool lost = fate_of(c, at, lid) == LOST;
            health->dead_entries += lost;
            c->cut_off[at] |= lost;
            if (with_switches || (node->kind != FABRIC_SWITCH && fabric->nodes[at].adapters))
                note_turns(c, at, lid);
        }
    }
    if (node->kind != FABRIC_SWITCH)
        count_unreachable(c, to, health);
}

/* A depth-first search that keeps its own stack, since a chain of turns can be as long as there are links. */
static void find_loop(const checker *c, fabric_health *health)
{
    const fabric_topology *fabric = c->tables->fabric;
    int count = fabric->switch_link_count;
    int *stack = WEFT_NEW_ARRAY(int, count), *next_port = WEFT_NEW_ARRAY(int, count);
    int *depth_of = WEFT_NEW_ARRAY(int, count); /* 1 and up on the stack, -1 when done */
    for (int start = 0; start < count && !health->loop.count; start++) {
        int depth = 0;
        if (!depth_of[start]) {
            stack[depth++] = start;
            depth_of[start] = depth;
        }
        while (depth && !health->loop.count) {
            int link = stack[depth - 1], port = next_port[link]++;
            if (port == fabric->port_count) {
                depth_of[stack[--depth]] = -1;
            } else if (c->turns[(int64_t)link * fabric->port_count + port]) {
                int next = fabric->link_at[fabric->links[link].to * fabric->port_count + port];
                for (int i = depth_of[next]; i > 0 && i <= depth; i++)
                    WEFT_PUSH(&health->loop, stack[i - 1]);
                if (!depth_of[next]) {
                    stack[depth++] = next;
                    depth_of[next] = depth;
                }
            }
        }
    }
    free(stack);
    free(next_port);
    free(depth_of);
}

fabric_health fabric_tables_check(const fabric_tables *tables, bool with_switches)
{
    const fabric_topology *fabric = tables->fabric;
    checker c = {tables, WEFT_NEW_ARRAY(bool, (int64_t)fabric->switch_link_count * fabric->port_count),
                 WEFT_NEW_ARRAY(fate, fabric->switch_count), WEFT_NEW_ARRAY(bool, fabric->switch_count),
                 WEFT_NEW_ARRAY(bool, fabric->switch_count)};
    fabric_health health = {0};
    for (int lid = 1; lid < fabric->lid_count; lid++)
        if (fabric->owner[lid] >= 0 && fabric->nodes[fabric->owner[lid]].lid == lid)
            check_destination(&c, fabric->owner[lid], with_switches, &health);
    find_loop(&c, &health);
    free(c.turns);
    free(c.fates);
    free(c.used);
    free(c.cut_off);
    return health;
}

bool fabric_tables_sound(const fabric_tables *tables)
{
    fabric_health health = fabric_tables_check(tables, true);
    free(health.loop.items);
    return !health.dead_entries && !health.loop.count;
}
