/* A fabric as a graph. Its nodes are the switches and then the adapter ports, each in order of name. Its links are
 * directed, so a cable is two, and are in order of node and port. */
#pragma once

#include "text.h"

enum { FABRIC_LID_LIMIT = 0xc000, FABRIC_MOST_SWITCHES = 16384, FABRIC_NO_PORT = 255, FABRIC_NAME_BYTES = 96 };

typedef enum { FABRIC_SWITCH, FABRIC_ADAPTER, FABRIC_ROUTER } fabric_kind;

typedef struct {
    fabric_kind kind;
    uint64_t guid, port_guid;
    int lid, lmc;
    char description[FABRIC_NAME_BYTES];
    char name[FABRIC_NAME_BYTES + 24]; /* an adapter's host; a GUID stands in where descriptions repeat */
    int first_link, link_count;
    int adapters; /* cabled to this switch */
    bool is_host; /* the port that stands for its host */
    int64_t line;
} fabric_node;

typedef struct {
    int from, to, reverse;
    uint8_t port;
    float gbps;
    float cost; /* the time of a message here, where the commonest host link takes 1 */
} fabric_link;

typedef struct {
    const char *path;
    fabric_node *nodes;
    fabric_link *links;
    int switch_count, node_count, host_count;
    int switch_link_count, link_count; /* links that leave switches come first */
    int lid_count, *owner;             /* the node of each LID, or -1 */
    int port_count, *link_at;          /* by switch and port, or -1 */
} fabric_topology;

/* One end of a cable, as a dump or the live fabric gives it. */
typedef struct {
    fabric_node node;
    int port, peer_port;
    uint64_t peer_guid;
    float gbps; /* 0 if unknown */
} fabric_end;

typedef WEFT_VECTOR(fabric_end) fabric_ends;

/* Checks and consumes ENDS. */
fabric_topology *fabric_topology_build(const char *path, fabric_ends *ends);
fabric_topology *fabric_topology_read(const char *path);
void fabric_topology_free(fabric_topology *fabric);

/* Sets the description from LENGTH bytes, as printable ASCII so that every output format can hold it. */
void fabric_node_describe(fabric_node *node, const char *text, int64_t length);

/* The data rate of a link such as "4xQDR" or "4x QDR", or 0. */
float fabric_rate_of(const char *text);

#define FABRIC_EACH_LINK(link, fabric, node) \
    for (int link = (fabric)->nodes[node].first_link, link##_end = link + (fabric)->nodes[node].link_count; \
         link < link##_end; link++)

static inline bool fabric_is_trunk(const fabric_topology *fabric, int link)
{
    return link < fabric->switch_link_count && fabric->links[link].to < fabric->switch_count;
}

/* The switch of an adapter port, or the switch itself. */
static inline int fabric_switch_of(const fabric_topology *fabric, int node)
{
    return node < fabric->switch_count ? node : fabric->links[fabric->nodes[node].first_link].to;
}

/* Spreads from the switches whose DISTANCE is 0 to those where it is -1. */
void fabric_spread(const fabric_topology *fabric, int *distance);
void fabric_distances_from(const fabric_topology *fabric, int origin, int *distance);

/* Each switch's distance from the nearest with at least LEAST_ADAPTERS. The caller frees it. */
int *fabric_levels(const fabric_topology *fabric, int least_adapters, int *top);

/* Names each switch's connected part, among those with a level from LOW to HIGH, by its first member. Any other switch
 * is a part by itself. */
void fabric_parts(const fabric_topology *fabric, const int *level, int low, int high, int *part);

/* Frees each pointer of an array. */
#define FABRIC_FREE_ALL(pointers) \
    for (int freed = 0; freed < WEFT_LENGTH(pointers); freed++) \
    free((pointers)[freed])

/* Such as "leaf3[13] -> spine0[4]". */
typedef struct {
    char text[2 * FABRIC_NAME_BYTES + 80];
} fabric_label;

fabric_label fabric_link_label(const fabric_topology *fabric, int link);
