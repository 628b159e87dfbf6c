/* Forwarding tables: for each switch, the port that leads to each LID. */
#pragma once

#include "topology.h"

typedef struct {
    const fabric_topology *fabric;
    uint8_t *ports; /* by switch and LID */
} fabric_tables;

fabric_tables fabric_tables_empty(const fabric_topology *fabric);

/* Each of PATHS is a file of tables, or a folder of such files. Together they must cover every switch. */
fabric_tables fabric_tables_read(const fabric_topology *fabric, char *const *paths, int count);

/* In the form that `opensm -R file` loads. */
void fabric_tables_write(const fabric_tables *tables, FILE *out);

/* Asks the fabric that this machine is on, and changes nothing. */
fabric_topology *fabric_read_live(fabric_tables *tables);

static inline int64_t fabric_tables_bytes(const fabric_topology *fabric)
{
    return (int64_t)fabric->switch_count * fabric->lid_count;
}

static inline uint8_t *fabric_entry(const fabric_tables *tables, int at, int lid)
{
    return &tables->ports[(int64_t)at * tables->fabric->lid_count + lid];
}

/* The link by which switch AT forwards LID, or -1. */
static inline int fabric_next_link(const fabric_tables *tables, int at, int lid)
{
    const fabric_topology *fabric = tables->fabric;
    int port = *fabric_entry(tables, at, lid);
    return port < fabric->port_count ? fabric->link_at[at * fabric->port_count + port] : -1;
}

enum { FABRIC_MOST_HOPS = 256 };

/* Fills PATH with the links from one adapter port to another's first LID. Returns how many, or 0 if it is not reached.
 */
static inline int fabric_trace(const fabric_tables *tables, int from, int to, int path[FABRIC_MOST_HOPS])
{
    const fabric_topology *fabric = tables->fabric;
    int lid = fabric->nodes[to].lid, link = fabric->switch_link_count + from - fabric->switch_count;
    for (int hops = 0; link >= 0 && hops < FABRIC_MOST_HOPS;) {
        path[hops++] = link;
        int at = fabric->links[link].to;
        if (at >= fabric->switch_count)
            return at == to ? hops : 0;
        link = fabric_next_link(tables, at, lid);
    }
    return 0;
}

typedef struct {
    int64_t unreachable_pairs; /* ordered pairs of adapter ports, where some LID of the second is not reached */
    int example_from, example_to;
    int64_t dead_entries;  /* of any switch for any LID, that do not lead there */
    WEFT_VECTOR(int) loop; /* the links of a credit loop on one lane, if there is one; the caller frees them */
} fabric_health;

/* Looks for loops among the paths between adapters, and WITH_SWITCHES also those from and to switches. */
fabric_health fabric_tables_check(const fabric_tables *tables, bool with_switches);

/* Whether every switch reaches every LID, with no credit loop among all those paths. */
bool fabric_tables_sound(const fabric_tables *tables);
