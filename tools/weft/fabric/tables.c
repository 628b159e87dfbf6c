/* Tables as OpenSM, dump_fts and ibroute write them. All three give a heading, a line for each LID and a count. */
#include "tables.h"

#include <ctype.h>
#include <dirent.h>
#include <inttypes.h>

#include "base/error.h"

#define OTHER_FABRIC ": these tables are from another fabric, or from before it changed"

fabric_tables fabric_tables_empty(const fabric_topology *fabric)
{
    int64_t bytes = fabric_tables_bytes(fabric);
    return (fabric_tables){fabric, memset(weft_allocate(bytes), FABRIC_NO_PORT, bytes)};
}

typedef struct {
    fabric_reader reader;
    fabric_tables tables;
    bool *seen, warned;
    int at; /* the switch whose table is open, or -1 */
    long last_lid, top_lid;
} parser;

/* A table that reaches its highest LID is whole even without its count, which some versions of ibroute fail to give. */
static void close_table(parser *p)
{
    if (p->at >= 0 && p->last_lid < p->top_lid)
        FABRIC_REFUSE_LINE(&p->reader, "the table of %s is cut off at LID %ld of %ld",
                           p->tables.fabric->nodes[p->at].name, p->last_lid, p->top_lid);
    p->at = -1;
}

/* Unicast lids [0-24] of switch Lid 2 guid 0x0000000000200000 ('name'): */
static void open_table(parser *p, const char *line)
{
    const fabric_topology *fabric = p->tables.fabric;
    const char *range = strchr(line, '-'), *guid_text = strstr(line, " guid 0x"), *lid = strstr(line, "switch Lid ");
    close_table(p);
    if (!range || !guid_text || !strchr(guid_text, ':'))
        FABRIC_REFUSE_LINE(&p->reader, "this heading is cut off");
    uint64_t guid = strtoull(guid_text + strlen(" guid "), NULL, 16);
    int at = 0;
    while (at < fabric->switch_count && fabric->nodes[at].guid != guid && fabric->nodes[at].port_guid != guid)
        at++;
    if (at == fabric->switch_count)
        FABRIC_REFUSE_LINE(&p->reader, "%s has no switch 0x%016" PRIx64 OTHER_FABRIC, fabric->path, guid);
    if (lid && strtol(lid + strlen("switch Lid "), NULL, 0) != fabric->nodes[at].lid)
        FABRIC_REFUSE_LINE(&p->reader, "this switch has LID %d in %s" OTHER_FABRIC, fabric->nodes[at].lid,
                           fabric->path);
    if (p->seen[at])
        FABRIC_REFUSE_LINE(&p->reader, "this is a second table for %s", fabric->nodes[at].name);
    p->seen[at] = true;
    p->at = at;
    p->last_lid = 0;
    p->top_lid = strtol(range + 1, NULL, 0);
}

/* 0x0001 005 # Channel Adapter portguid 0x0000000000100001: 'name' */
static void parse_entry(parser *p, const char *line)
{
    const fabric_topology *fabric = p->tables.fabric;
    char *after_lid, *rest;
    long lid = strtol(line, &after_lid, 16), port = strtol(after_lid, &rest, 10);
    if (p->at < 0)
        FABRIC_REFUSE_LINE(&p->reader, "this entry has no heading before it");
    if (rest - after_lid < 4 || port < 0 || port > FABRIC_NO_PORT || lid >= FABRIC_LID_LIMIT)
        FABRIC_REFUSE_LINE(&p->reader, "this entry is cut off, or is not a LID and a port of three digits");
    p->last_lid = lid;
    if (lid >= fabric->lid_count || fabric->owner[lid] < 0)
        return; /* of a host that is down */
    const fabric_node *owner = &fabric->nodes[fabric->owner[lid]];
    const char *guid = strstr(rest, "portguid 0x");
    if (guid && strtoull(guid + strlen("portguid "), &rest, 16) != owner->port_guid) {
        if (!*rest)
            FABRIC_REFUSE_LINE(&p->reader, "this entry is cut off");
        FABRIC_REFUSE_LINE(&p->reader, "LID %ld belongs to %s in %s" OTHER_FABRIC, lid, owner->name, fabric->path);
    }
    *fabric_entry(&p->tables, p->at, (int)lid) = (uint8_t)port;
}

static bool is_chatter(const char *line)
{
    return fabric_starts(line, "Lid ") || fabric_starts(line, "Port ") || fabric_starts(line, "ibwarn:") ||
           strstr(line, "iberror:") || fabric_starts(line, "*** WARNING ***");
}

/* dump_fts and ibroute fetch blocks of 64 LIDs, and some versions stop one short when the highest LID begins a block.
 */
static void finish_table(parser *p, const char *line)
{
    bool from_diagnostics = strstr(line, "valid"); /* OpenSM's count lacks that word */
    if (from_diagnostics && p->at >= 0 && p->top_lid % 64 == 0 && p->last_lid < p->top_lid && !p->warned) {
        weft_warn("%s:%" PRId64 ": LID %ld is missing and counts as unreachable, but dump_fts and ibroute can leave it "
                  "out; opensm-lfts.dump and --live do not",
                  p->reader.path, p->reader.line, p->top_lid);
        p->warned = true;
    }
    p->at = -1;
}

static void read_file(parser *p, const char *path)
{
    fabric_reader_open(&p->reader, path);
    for (const char *line; (line = fabric_reader_next(&p->reader));) {
        if (line[0] == '0' && line[1] == 'x')
            parse_entry(p, line);
        else if (fabric_starts(line, "Unicast lids"))
            open_table(p, line);
        else if (isdigit((unsigned char)*line) && strstr(line, "lids dumped"))
            finish_table(p, line);
        else if (!is_chatter(line))
            FABRIC_REFUSE_LINE(&p->reader, "this line is cut off, or is not part of a forwarding table: %.60s", line);
    }
    close_table(p);
}

static int is_visible(const struct dirent *entry) { return entry->d_name[0] != '.'; }

static void read_path(parser *p, const char *path)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_visible, alphasort);
    if (count < 0) {
        read_file(p, path);
        return;
    }
    for (int i = 0; i < count; i++) {
        char *file = weft_format("%s/%s", path, entries[i]->d_name);
        read_file(p, file);
        free(file);
        free(entries[i]);
    }
    free(entries);
    p->reader.line = 0;
}

fabric_tables fabric_tables_read(const fabric_topology *fabric, char *const *paths, int count)
{
    parser p = {.tables = fabric_tables_empty(fabric), .seen = WEFT_NEW_ARRAY(bool, fabric->switch_count), .at = -1};
    for (int i = 0; i < count; i++)
        read_path(&p, paths[i]);
    for (int at = 0; at < fabric->switch_count; at++)
        if (!p.seen[at])
            fabric_refuse(paths[count - 1], p.reader.line,
                          "there is no table for %s: the dump is cut off, or is from another fabric",
                          fabric->nodes[at].name);
    free(p.seen);
    return p.tables;
}

/* With the port's GUID in each entry, OpenSM can load the tables even after it has given out other LIDs. */
void fabric_tables_write(const fabric_tables *tables, FILE *out)
{
    static const char *const kinds[] = {"Switch", "Channel Adapter", "Router"};
    const fabric_topology *fabric = tables->fabric;
    for (int at = 0; at < fabric->switch_count; at++) {
        const fabric_node *node = &fabric->nodes[at];
        fprintf(out, "Unicast lids [0-%d] of switch Lid %d guid 0x%016" PRIx64 " ('%s'):\n", fabric->lid_count - 1,
                node->lid, node->guid, node->description);
        for (int lid = 1; lid < fabric->lid_count; lid++) {
            if (fabric->owner[lid] < 0)
                continue;
            const fabric_node *owner = &fabric->nodes[fabric->owner[lid]];
            fprintf(out, "0x%04x %03d # %s portguid 0x%016" PRIx64 ": '%s'\n", lid, *fabric_entry(tables, at, lid),
                    kinds[owner->kind], owner->port_guid, owner->description);
        }
        fprintf(out, "%d lids dumped\n", fabric->lid_count - 1);
    }
}
