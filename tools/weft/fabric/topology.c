#include "topology.h"

#include <inttypes.h>

#include "base/error.h"

float fabric_rate_of(const char *text)
{
    static const struct {
        const char *name;
        float gbps;
    } lanes[] = {{"SDR", 2},  {"DDR", 4},  {"QDR", 8},   {"FDR10", 10}, {"FDR", 13.64f},
                 {"EDR", 25}, {"HDR", 50}, {"NDR", 100}, {"XDR", 200}};
    char *rest;
    long width = strtol(text, &rest, 10);
    rest += strspn(rest, "xX ");
    for (int i = 0; i < WEFT_LENGTH(lanes) && width > 0; i++)
        if (fabric_starts(rest, lanes[i].name))
            return (float)width * lanes[i].gbps;
    return 0;
}

void fabric_node_describe(fabric_node *node, const char *text, int64_t length)
{
    memset(node->description, 0, sizeof node->description);
    for (int i = 0; i < weft_min(length, FABRIC_NAME_BYTES - 1); i++)
        node->description[i] = text[i] >= ' ' && text[i] <= '~' ? text[i] : '?';
}

static int order_of(uint64_t a, uint64_t b) { return (a > b) - (a < b); }

static int by_name(const void *left, const void *right)
{
    const fabric_end *a = left, *b = right;
    int order = order_of(a->node.kind, b->node.kind);
    order = order ? order : strverscmp(a->node.description, b->node.description);
    if (!order && a->node.kind != FABRIC_SWITCH)
        order = a->port - b->port;
    order = order ? order : order_of(a->node.guid, b->node.guid);
    return order ? order : a->port - b->port;
}

static int by_address(const void *left, const void *right)
{
    const fabric_end *a = *(fabric_end *const *)left, *b = *(fabric_end *const *)right;
    return a->node.guid != b->node.guid ? order_of(a->node.guid, b->node.guid) : a->port - b->port;
}

static void add_nodes(fabric_topology *fabric, const fabric_ends *ends)
{
    for (int link = 0; link < ends->count; link++) {
        const fabric_end *end = &ends->items[link];
        bool on_switch = end->node.kind == FABRIC_SWITCH;
        if (end->port < 1 || end->port >= FABRIC_NO_PORT)
            fabric_refuse(fabric->path, end->node.line, "there is no port %d", end->port);
        if (!link || !on_switch || end->node.guid != end[-1].node.guid) {
            fabric->nodes[fabric->node_count] = end->node;
            fabric->nodes[fabric->node_count++].first_link = link;
            fabric->switch_count += on_switch;
        }
        fabric->nodes[fabric->node_count - 1].link_count++;
        fabric->links[link] = (fabric_link){.from = fabric->node_count - 1, .port = end->port, .gbps = end->gbps};
        fabric->switch_link_count += on_switch;
        fabric->port_count = weft_max(fabric->port_count, end->port + 1);
    }
}

static void join_ends(fabric_topology *fabric, const fabric_ends *ends)
{
    const fabric_end **index = WEFT_NEW_ARRAY(const fabric_end *, ends->count);
    for (int link = 0; link < ends->count; link++)
        index[link] = &ends->items[link];
    qsort(index, ends->count, sizeof(void *), by_address);
    for (int i = 0; i < ends->count; i++) {
        const fabric_end *end = index[i], wanted = {.node.guid = end->peer_guid, .port = end->peer_port},
                         *key = &wanted;
        if (i && !by_address(&index[i - 1], &index[i]))
            fabric_refuse(fabric->path, end->node.line, "port %d of 0x%016" PRIx64 " is also on line %" PRId64,
                          end->port, end->node.guid, index[i - 1]->node.line);
        const fabric_end **peer = bsearch(&key, index, ends->count, sizeof(void *), by_address);
        if (!peer)
            fabric_refuse(fabric->path, end->node.line,
                          "this cable leads to port %d of 0x%016" PRIx64 ", which is not listed: the dump is cut off",
                          end->peer_port, end->peer_guid);
        if ((*peer)->peer_guid != end->node.guid || (*peer)->peer_port != end->port)
            fabric_refuse(fabric->path, end->node.line, "line %" PRId64 " gives this cable another end",
                          (*peer)->node.line);
        fabric_link *link = &fabric->links[end - ends->items];
        link->reverse = (int)(*peer - ends->items);
        link->to = fabric->links[link->reverse].from;
        fabric->nodes[link->from].adapters += link->to >= fabric->switch_count;
    }
    free(index);
}

static void index_ports(fabric_topology *fabric)
{
    int64_t count = (int64_t)fabric->switch_count * fabric->port_count;
    fabric->link_at = memset(WEFT_NEW_ARRAY(int, count), -1, count * sizeof(int));
    for (int link = 0; link < fabric->switch_link_count; link++)
        fabric->link_at[fabric->links[link].from * fabric->port_count + fabric->links[link].port] = link;
}

static bool are_namesakes(const fabric_topology *fabric, int a, int b)
{
    if (a < 0 || b >= fabric->node_count)
        return false;
    const fabric_node *first = &fabric->nodes[a], *second = &fabric->nodes[b];
    return first->kind == second->kind && !strcmp(first->description, second->description) &&
           (first->kind == FABRIC_SWITCH ||
            fabric->links[first->first_link].port == fabric->links[second->first_link].port);
}

/* An adapter is described as "host device", unless nobody set that and it has its maker's words. */
static void name_nodes(fabric_topology *fabric)
{
    const char *last_host = "";
    for (int i = 0; i < fabric->node_count; i++) {
        fabric_node *node = &fabric->nodes[i];
        bool repeats = are_namesakes(fabric, i - 1, i) || are_namesakes(fabric, i, i + 1);
        int word = (int)strcspn(node->description, " \t#");
        if (node->kind == FABRIC_SWITCH && repeats)
            snprintf(node->name, sizeof node->name, "%s (lid %d)", node->description, node->lid);
        else if (repeats || !word)
            snprintf(node->name, sizeof node->name, "0x%016" PRIx64, node->port_guid);
        else
            snprintf(node->name, sizeof node->name, "%.*s", node->kind == FABRIC_SWITCH ? FABRIC_NAME_BYTES : word,
                     node->description);
        node->is_host = node->kind == FABRIC_ADAPTER && node->lid && strcasecmp(node->name, last_host) != 0;
        if (node->is_host)
            last_host = node->name;
        fabric->host_count += node->is_host;
    }
}

static void index_lids(fabric_topology *fabric)
{
    fabric->owner = memset(WEFT_NEW_ARRAY(int, FABRIC_LID_LIMIT), -1, FABRIC_LID_LIMIT * sizeof(int));
    for (int i = 0; i < fabric->node_count; i++) {
        const fabric_node *node = &fabric->nodes[i];
        if (!node->lid && node->kind == FABRIC_SWITCH)
            fabric_refuse(fabric->path, node->line, "%s has no LID: run a subnet manager first", node->name);
        if (!node->lid) {
            weft_warn("%s: leaving out a port of %s, which has no LID", fabric->path, node->name);
            continue;
        }
        if (node->lmc < 0 || node->lmc > 7 || node->lid < 0 || node->lid > FABRIC_LID_LIMIT - (1 << node->lmc))
            fabric_refuse(fabric->path, node->line, "LID %d with LMC %d is out of range", node->lid, node->lmc);
        for (int lid = node->lid; lid < node->lid + (1 << node->lmc); lid++) {
            if (fabric->owner[lid] >= 0)
                fabric_refuse(fabric->path, node->line, "%s and %s both have LID %d", node->name,
                              fabric->nodes[fabric->owner[lid]].name, lid);
            fabric->owner[lid] = i;
            fabric->lid_count = weft_max(fabric->lid_count, lid + 1);
        }
    }
}

static void check_connected(const fabric_topology *fabric)
{
    int *distance = WEFT_NEW_ARRAY(int, fabric->switch_count);
    fabric_distances_from(fabric, 0, distance);
    for (int node = 0; node < fabric->node_count; node++) {
        int at = fabric_switch_of(fabric, node);
        if (at >= fabric->switch_count || distance[at] < 0)
            fabric_refuse(fabric->path, fabric->nodes[node].line,
                          "the fabric is partitioned: no cables lead from %s to %s", fabric->nodes[node].name,
                          fabric->nodes[0].name);
    }
    free(distance);
}

static int by_value(const void *a, const void *b) { return (*(float *)a > *(float *)b) - (*(float *)a < *(float *)b); }

static void set_costs(fabric_topology *fabric)
{
    int count = 0;
    float *rates = WEFT_NEW_ARRAY(float, fabric->link_count);
    for (int link = fabric->switch_link_count; link < fabric->link_count; link++)
        if (fabric->links[link].gbps > 0)
            rates[count++] = fabric->links[link].gbps;
    qsort(rates, count, sizeof *rates, by_value);
    for (fabric_link *link = fabric->links; link < fabric->links + fabric->link_count; link++)
        link->cost = count && link->gbps > 0 ? rates[count / 2] / link->gbps : 1;
    free(rates);
}

fabric_topology *fabric_topology_build(const char *path, fabric_ends *ends)
{
    if (!ends->count)
        fabric_refuse(path, 0, "no cables are listed; expected the output of ibnetdiscover");
    fabric_topology *fabric = WEFT_NEW(fabric_topology);
    fabric->path = path;
    fabric->link_count = (int)ends->count;
    fabric->nodes = WEFT_NEW_ARRAY(fabric_node, ends->count);
    fabric->links = WEFT_NEW_ARRAY(fabric_link, ends->count);
    qsort(ends->items, ends->count, sizeof *ends->items, by_name);
    add_nodes(fabric, ends);
    join_ends(fabric, ends);
    free(ends->items);
    if (!fabric->switch_count || fabric->switch_count > FABRIC_MOST_SWITCHES)
        fabric_refuse(path, 0, "there are %d switches; 1 to %d are supported", fabric->switch_count,
                      FABRIC_MOST_SWITCHES);
    index_ports(fabric);
    name_nodes(fabric);
    check_connected(fabric);
    index_lids(fabric);
    set_costs(fabric);
    if (fabric->host_count < 2)
        fabric_refuse(path, 0, "there are fewer than two hosts");
    return fabric;
}

void fabric_topology_free(fabric_topology *fabric)
{
    free(fabric->nodes);
    free(fabric->links);
    free(fabric->owner);
    free(fabric->link_at);
    free(fabric);
}

void fabric_spread(const fabric_topology *fabric, int *distance)
{
    int *queue = WEFT_NEW_ARRAY(int, fabric->switch_count), count = 0;
    for (int at = 0; at < fabric->switch_count; at++)
        if (distance[at] == 0)
            queue[count++] = at;
    for (int i = 0; i < count; i++)
        FABRIC_EACH_LINK (link, fabric, queue[i]) {
            int to = fabric->links[link].to;
            if (to < fabric->switch_count && distance[to] < 0) {
                distance[to] = distance[queue[i]] + 1;
                queue[count++] = to;
            }
        }
    free(queue);
}

void fabric_distances_from(const fabric_topology *fabric, int origin, int *distance)
{
    memset(distance, -1, fabric->switch_count * sizeof *distance);
    distance[origin] = 0;
    fabric_spread(fabric, distance);
}

int *fabric_levels(const fabric_topology *fabric, int least_adapters, int *top)
{
    int *level = WEFT_NEW_ARRAY(int, fabric->switch_count);
    for (int at = 0; at < fabric->switch_count; at++)
        level[at] = fabric->nodes[at].adapters >= least_adapters ? 0 : -1;
    fabric_spread(fabric, level);
    *top = 0;
    for (int at = 0; at < fabric->switch_count; at++)
        *top = weft_max(*top, level[at]);
    return level;
}

static int part_of(int *part, int at)
{
    while (part[at] != at) {
        part[at] = part[part[at]];
        at = part[at];
    }
    return at;
}

void fabric_parts(const fabric_topology *fabric, const int *level, int low, int high, int *part)
{
    for (int at = 0; at < fabric->switch_count; at++)
        part[at] = at;
    for (int link = 0; link < fabric->switch_link_count; link++) {
        int a = fabric->links[link].from, b = fabric->links[link].to;
        if (b >= fabric->switch_count || weft_min(level[a], level[b]) < low || weft_max(level[a], level[b]) > high)
            continue;
        a = part_of(part, a);
        b = part_of(part, b);
        part[weft_max(a, b)] = weft_min(a, b);
    }
    for (int at = 0; at < fabric->switch_count; at++)
        part[at] = part[part[at]];
}

fabric_label fabric_link_label(const fabric_topology *fabric, int link)
{
    const fabric_link *out = &fabric->links[link];
    fabric_label label;
    snprintf(label.text, sizeof label.text, "%s[%d] -> %s[%d]", fabric->nodes[out->from].name, out->port,
             fabric->nodes[out->to].name, fabric->links[out->reverse].port);
    return label;
}
