#include "placement.h"

#include <inttypes.h>

fabric_placement fabric_placement_natural(const fabric_topology *fabric)
{
    fabric_placement placement = {0};
    for (int node = fabric->switch_count; node < fabric->node_count; node++)
        if (fabric->nodes[node].is_host)
            WEFT_PUSH(&placement, node);
    return placement;
}

/* The port that NAME means, or -1. A host's domain may be left out on either side, if only one host then fits. */
static int find_port(const fabric_topology *fabric, const char *name)
{
    char *end = NULL;
    uint64_t guid = strncasecmp(name, "0x", 2) ? 0 : strtoull(name, &end, 16);
    size_t length = strcspn(name, ".");
    int near = -1, near_count = 0;
    for (int i = fabric->switch_count; i < fabric->node_count; i++) {
        const fabric_node *node = &fabric->nodes[i];
        if (guid && !*end && node->port_guid == guid && node->lid)
            return i;
        if (!node->is_host || strncasecmp(node->name, name, length) != 0)
            continue;
        if (!strcasecmp(node->name, name))
            return i;
        if (!node->name[length] || (node->name[length] == '.' && !name[length])) {
            near = i;
            near_count++;
        }
    }
    return near_count == 1 ? near : -1;
}

fabric_placement fabric_placement_read(const fabric_topology *fabric, const char *path)
{
    fabric_placement placement = {0};
    fabric_reader reader;
    fabric_reader_open(&reader, path);
    int port = -1;
    for (char *name; (name = fabric_reader_next(&reader));) {
        fabric_drop_comment(name);
        if (name[strcspn(name, " \t")])
            FABRIC_REFUSE_LINE(&reader, "expected one host on a line, repeated for each of its ranks");
        if (port < 0 || !fabric->nodes[port].is_host || strcmp(fabric->nodes[port].name, name) != 0)
            port = find_port(fabric, name);
        if (port < 0)
            FABRIC_REFUSE_LINE(&reader, "%s has no host '%s'", fabric->path, name);
        if (placement.count == FABRIC_MOST_RANKS)
            FABRIC_REFUSE_LINE(&reader, "there are more than %d ranks", FABRIC_MOST_RANKS);
        WEFT_PUSH(&placement, port);
    }
    if (placement.count < 2)
        fabric_refuse(path, 0, "there are fewer than two ranks");
    return placement;
}

void fabric_placement_write(const fabric_topology *fabric, const fabric_placement *placement, FILE *out)
{
    for (int rank = 0; rank < placement->count; rank++) {
        const fabric_node *node = &fabric->nodes[placement->items[rank]];
        if (node->is_host)
            fprintf(out, "%s\n", node->name);
        else
            fprintf(out, "0x%016" PRIx64 "\n", node->port_guid);
    }
}
