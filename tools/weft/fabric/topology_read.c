/* The two forms of ibnetdiscover's output: blocks of a node and its ports, and, with -p, a line for each port. */
#include <ctype.h>

#include "topology.h"

typedef struct {
    fabric_reader reader;
    fabric_ends ends;
    fabric_node node; /* whose block this is */
    uint64_t switch_port_guid;
    bool in_block, lacks_lmc;
} parser;

/* A place in a line. After a step that does not match, it is NULL and later steps do nothing. */
typedef const char *cursor;

static void skip_past(cursor *at, const char *text)
{
    const char *found = *at ? strstr(*at, text) : NULL;
    *at = found ? found + strlen(text) : NULL;
}

static uint64_t take_number(cursor *at, int base)
{
    if (!*at)
        return 0;
    char *end;
    uint64_t value = strtoull(*at, &end, base);
    *at = end == *at ? NULL : end;
    return value;
}

static uint64_t number_after(cursor *at, const char *text, int base)
{
    skip_past(at, text);
    return take_number(at, base);
}

static int small(uint64_t number) { return number < 1 << 20 ? (int)number : 1 << 20; }

/* Takes the description that ends at END. */
static void take_description(cursor *at, const char *end, fabric_node *node)
{
    if (!*at || !end || end < *at) {
        *at = NULL;
        return;
    }
    fabric_node_describe(node, *at, end - *at);
    *at = end;
}

/* Switch 36 "S-0002c90200417670" # "name" base port 0 lid 18 lmc 0 */
static cursor parse_node(parser *p, cursor at, fabric_kind kind)
{
    const char *line = at;
    p->node = (fabric_node){.kind = kind, .guid = number_after(&at, "-", 16)};
    skip_past(&at, "#");
    skip_past(&at, "\"");
    take_description(&at, strrchr(line, '"'), &p->node);
    if (kind == FABRIC_SWITCH) {
        p->node.port_guid = p->switch_port_guid ? p->switch_port_guid : p->node.guid;
        p->node.lid = small(number_after(&at, " lid ", 10));
        p->node.lmc = small(number_after(&at, " lmc ", 10));
    }
    p->switch_port_guid = 0;
    p->in_block = true;
    return at;
}

/* [1] "H-0002c90300080d58"[1](2c90300080d59) # "name" lid 1 4xQDR
 * [1](2c90300080d59) "S-0002c90200417670"[1] # lid 1 lmc 0 "name" lid 18 4xQDR */
static cursor parse_block_port(parser *p, cursor at)
{
    fabric_end end = {p->node, small(number_after(&at, "[", 10))};
    end.node.line = p->reader.line;
    if (end.node.kind != FABRIC_SWITCH)
        end.node.port_guid = number_after(&at, "(", 16);
    end.peer_guid = number_after(&at, "-", 16);
    end.peer_port = small(number_after(&at, "[", 10));
    skip_past(&at, "#");
    if (end.node.kind != FABRIC_SWITCH) {
        end.node.lid = small(number_after(&at, "lid ", 10));
        end.node.lmc = small(number_after(&at, "lmc ", 10));
    }
    at = at ? strrchr(at, '"') : NULL;
    number_after(&at, " lid ", 10);
    end.gbps = at ? fabric_rate_of(at) : 0;
    WEFT_PUSH(&p->ends, end);
    return p->in_block ? at : NULL;
}

/* CA 182 1 0x001175000077d284 4x QDR - SW 18 18 0x00066a00ec002dd9 ( 'name' - 'name' ) */
static cursor parse_listed_port(parser *p, cursor at, fabric_kind kind)
{
    fabric_end end = {.node = {.kind = kind, .line = p->reader.line}};
    at += 2;
    end.node.lid = small(take_number(&at, 10));
    end.port = small(take_number(&at, 10));
    end.node.guid = end.node.port_guid = take_number(&at, 16);
    const char *quote = at ? strchr(at, '\'') : NULL, *dash = at ? strstr(at, " - ") : NULL;
    if (!quote || !dash || dash > quote)
        return quote; /* no cable */
    end.gbps = fabric_rate_of(at);
    at = dash + strlen(" - SW");
    take_number(&at, 10);
    end.peer_port = small(take_number(&at, 10));
    end.peer_guid = take_number(&at, 16);
    skip_past(&at, "'");
    take_description(&at, strstr(quote, "' - '"), &end.node);
    skip_past(&at, "' )");
    WEFT_PUSH(&p->ends, end);
    p->lacks_lmc = true;
    return at;
}

static bool starts_with_word(const char *line, const char *word)
{
    return fabric_starts(line, word) && isspace((unsigned char)line[strlen(word)]);
}

static bool is_chatter(const char *line)
{
    static const char *const starts[] = {"vendid=", "devid=",  "sysimgguid=", "caguid=",   "rtguid=",
                                         "DR path", "Chassis", "Non-Chassis", "Hostname:", "ibwarn:"};
    for (int i = 0; i < WEFT_LENGTH(starts); i++)
        if (fabric_starts(line, starts[i]))
            return true;
    return strstr(line, "ibnetdisc.c:") || strstr(line, "query_smp.c:"); /* the library's warnings */
}

static bool parse_line(parser *p, cursor line)
{
    static const char *const block_words[] = {"Switch", "Ca", "Rt"}, *const list_words[] = {"SW", "CA", "RT"};
    if (*line == '[')
        return parse_block_port(p, line);
    for (fabric_kind kind = FABRIC_SWITCH; kind <= FABRIC_ROUTER; kind++) {
        if (starts_with_word(line, block_words[kind]))
            return parse_node(p, line, kind);
        if (starts_with_word(line, list_words[kind]))
            return parse_listed_port(p, line, kind);
    }
    if (!fabric_starts(line, "switchguid="))
        return is_chatter(line);
    p->switch_port_guid = number_after(&line, "(", 16);
    return true;
}

/* The list form leaves out the LMC. It shows in the LIDs: each adapter has an aligned block with no switch in it. */
static void infer_lmc(fabric_ends *ends)
{
    bool *starts_block = WEFT_NEW_ARRAY(bool, FABRIC_LID_LIMIT);
    int lmc = 7;
    for (const fabric_end *end = ends->items; end < ends->items + ends->count; end++)
        if (end->node.kind != FABRIC_SWITCH && end->node.lid && end->node.lid < FABRIC_LID_LIMIT) {
            lmc = weft_min(lmc, __builtin_ctz(end->node.lid));
            starts_block[end->node.lid] = true;
        }
    for (const fabric_end *end = ends->items; end < ends->items + ends->count; end++)
        while (lmc && end->node.kind == FABRIC_SWITCH && end->node.lid < FABRIC_LID_LIMIT &&
               starts_block[end->node.lid >> lmc << lmc])
            lmc--;
    for (fabric_end *end = ends->items; end < ends->items + ends->count; end++)
        end->node.lmc = end->node.kind == FABRIC_SWITCH ? 0 : lmc;
    free(starts_block);
}

fabric_topology *fabric_topology_read(const char *path)
{
    parser p = {0};
    fabric_reader_open(&p.reader, path);
    for (const char *line; (line = fabric_reader_next(&p.reader));)
        if (!parse_line(&p, line))
            FABRIC_REFUSE_LINE(&p.reader, "this line is cut off, or is not the output of ibnetdiscover: %.60s", line);
    if (p.lacks_lmc && p.ends.count)
        infer_lmc(&p.ends);
    return fabric_topology_build(path, &p.ends);
}
