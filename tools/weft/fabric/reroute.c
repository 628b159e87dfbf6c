/* A switch has one entry for a destination, so the unit that moves is a bundle: all the flows, of all phases, that pass
 * one switch towards one destination. It takes the cheapest legal path until that meets other traffic for the same
 * destination, which it must follow from there. Also, two destinations on one switch can trade all their
 * routes, which other traffic does not notice. */
#include "reroute.h"

#include <math.h>

#include "random.h"
#include "turns.h"

#define SLACK 1e-3f /* for rounding in sums of volumes */

enum { TRADES = 4, EVENING_PASSES = 4 };

typedef struct {
    int phase;
    float volume;
} strand;

/* The strands from one switch to one destination. */
typedef struct {
    int source;
    int64_t first, end;
} bundle;

typedef struct {
    float load, grudge;
} cell;

typedef struct {
    int64_t visit;
    float toll;
    int link;
} choice;

struct fabric_rerouter {
    const fabric_routes *routes;
    const fabric_topology *fabric;
    fabric_tables *tables;
    fabric_phase_state *phases;
    int phase_count;
    strand *strands;
    WEFT_VECTOR(bundle) bundles;
    int64_t *first_bundle; /* by destination node */
    int *row;              /* by link: its place among those between switches */
    cell *cells;           /* by row and phase */
    bool *overloaded;      /* by link: in some phase, at some time since the survey */
    float *floors;         /* by phase: the load of the hosts' own links */
    double *pairs;         /* by link: the pairs of adapter ports that it serves */
    float pair_price, regard;
    uint64_t random;
    int64_t work;
    int *order;
    bool roams; /* beyond the legal shortest paths, wherever TURNS allow */
    fabric_turns turns;
    /* The destination at hand */
    int node, lid, last;
    int *through;
    /* The bundle at hand */
    WEFT_VECTOR(strand) moving;
    float *volumes; /* by phase, and zero between uses */
    int senders;
    int64_t visit;
    choice *choices; /* by switch */
};

static cell *cells_of(const fabric_rerouter *r, int link) { return &r->cells[(int64_t)r->row[link] * r->phase_count]; }
static int next_link(const fabric_rerouter *r, int at) { return fabric_next_link(r->tables, at, r->lid); }

/* Runs the next statement for each link from switch START to the destination's switch. */
#define EACH_HOP(link, r, start) \
    for (int at_ = (start), link; at_ != (r)->last && (link = next_link(r, at_), true); \
         at_ = (r)->fabric->links[link].to)

static void turn_to(fabric_rerouter *r, int node)
{
    r->node = node;
    r->lid = r->fabric->nodes[node].lid;
    r->last = fabric_switch_of(r->fabric, node);
}

/* Setting up */

typedef struct {
    int destination, source;
    strand strand;
} entry;

/* A stable counting sort, by source switch or by destination. */
static void sort_entries(const entry *in, entry *out, int64_t count, int keys, bool by_source)
{
    int64_t *next = WEFT_NEW_ARRAY(int64_t, keys + 1);
    for (int64_t i = 0; i < count; i++)
        next[(by_source ? in[i].source : in[i].destination) + 1]++;
    for (int key = 0; key < keys; key++)
        next[key + 1] += next[key];
    for (int64_t i = 0; i < count; i++)
        out[next[by_source ? in[i].source : in[i].destination]++] = in[i];
    free(next);
}

/* Lists the flows that leave their switch, and notes each phase's floor. Returns how many. */
static int64_t list_entries(fabric_rerouter *r, const fabric_placement *placement, const fabric_workload *workload,
                            entry *entries)
{
    const fabric_topology *fabric = r->fabric;
    float *load = WEFT_NEW_ARRAY(float, 2 * fabric->node_count);
    int64_t count = 0;
    for (int phase = 0; phase < r->phase_count; phase++) {
        fabric_flows flows = fabric_workload_phase(workload, phase);
        memset(load, 0, sizeof *load * 2 * fabric->node_count);
        for (const fabric_flow *flow = flows.items; flow < flows.items + flows.count; flow++) {
            int from = placement->items[flow->from], to = placement->items[flow->to];
            if (from == to)
                continue;
            float sent = load[2 * from] += flow->volume, received = load[2 * to + 1] += flow->volume;
            r->floors[phase] = fmaxf(r->floors[phase], fmaxf(sent, received));
            if (fabric_switch_of(fabric, from) != fabric_switch_of(fabric, to))
                entries[count++] = (entry){to, fabric_switch_of(fabric, from), {phase, flow->volume}};
        }
    }
    free(load);
    return count;
}

static void make_bundles(fabric_rerouter *r, const fabric_placement *placement, const fabric_workload *workload)
{
    entry *entries = WEFT_NEW_ARRAY(entry, workload->flows.count),
          *spare = WEFT_NEW_ARRAY(entry, workload->flows.count);
    int64_t count = list_entries(r, placement, workload, entries), i = 0;
    sort_entries(entries, spare, count, r->fabric->switch_count, true);
    sort_entries(spare, entries, count, r->fabric->node_count, false);
    free(spare);
    r->strands = WEFT_NEW_ARRAY(strand, count + 1);
    WEFT_RESERVE(&r->bundles, 1); /* so that an empty run of them has an address */
    for (int node = 0; node < r->fabric->node_count; node++) {
        while (i < count && entries[i].destination == node) {
            bundle b = {entries[i].source, i};
            for (; i < count && entries[i].destination == node && entries[i].source == b.source; i++)
                r->strands[i] = entries[i].strand;
            b.end = i;
            WEFT_PUSH(&r->bundles, b);
        }
        r->first_bundle[node + 1] = r->bundles.count;
    }
    free(entries);
}

static void add_traffic(fabric_rerouter *r, int node)
{
    turn_to(r, node);
    fabric_count_pairs(r->tables, r->lid, 1, r->through, r->pairs);
    for (int64_t b = r->first_bundle[node]; b < r->first_bundle[node + 1]; b++)
        EACH_HOP (link, r, r->bundles.items[b].source) {
            cell *cells = cells_of(r, link);
            for (int64_t i = r->bundles.items[b].first; i < r->bundles.items[b].end; i++)
                cells[r->strands[i].phase].load += r->strands[i].volume;
        }
}

/* Prices pairs so that a typical switch's senders pay 1 for joining a typical link. */
static void price_pairs(fabric_rerouter *r, int rows)
{
    const fabric_topology *fabric = r->fabric;
    double pairs = 1, leaves = 0;
    for (int link = 0; link < fabric->switch_link_count; link++)
        pairs += r->pairs[link];
    for (int at = 0; at < fabric->switch_count; at++)
        leaves += fabric->nodes[at].adapters > 0;
    r->pair_price = (float)(rows / pairs * leaves / (fabric->node_count - fabric->switch_count));
}

fabric_rerouter *fabric_rerouter_new(const fabric_routes *routes, fabric_tables *tables,
                                     const fabric_placement *placement, const fabric_workload *workload,
                                     fabric_phase_state *phases, uint64_t seed)
{
    const fabric_topology *fabric = routes->fabric;
    fabric_rerouter *r = WEFT_NEW(fabric_rerouter);
    *r = (fabric_rerouter){.routes = routes,
                           .fabric = fabric,
                           .tables = tables,
                           .phases = phases,
                           .phase_count = workload->phase_count,
                           .first_bundle = WEFT_NEW_ARRAY(int64_t, fabric->node_count + 1),
                           .row = WEFT_NEW_ARRAY(int, fabric->link_count),
                           .overloaded = WEFT_NEW_ARRAY(bool, fabric->link_count),
                           .floors = WEFT_NEW_ARRAY(float, workload->phase_count),
                           .pairs = WEFT_NEW_ARRAY(double, fabric->link_count),
                           .random = seed,
                           .order = WEFT_NEW_ARRAY(int, fabric->node_count),
                           .through = WEFT_NEW_ARRAY(int, fabric->switch_count),
                           .volumes = WEFT_NEW_ARRAY(float, workload->phase_count),
                           .choices = WEFT_NEW_ARRAY(choice, fabric->switch_count)};
    int rows = 0;
    for (int link = 0; link < fabric->link_count; link++)
        r->row[link] = fabric_is_trunk(fabric, link) ? rows++ : -1;
    r->cells = WEFT_NEW_ARRAY(cell, (int64_t)rows * r->phase_count + 1);
    make_bundles(r, placement, workload);
    for (int node = fabric->switch_count; node < fabric->node_count; node++)
        if (fabric->nodes[node].lid)
            add_traffic(r, node);
    price_pairs(r, rows);
    r->roams = fabric_may_roam(routes);
    if (r->roams)
        r->turns = fabric_turns_of(tables);
    return r;
}

void fabric_rerouter_free(fabric_rerouter *r)
{
    void *owned[] = {r->strands,      r->bundles.items, r->first_bundle, r->row,   r->cells,
                     r->overloaded,   r->floors,        r->pairs,        r->order, r->through,
                     r->moving.items, r->volumes,       r->choices,      r};
    fabric_turns_free(&r->turns);
    FABRIC_FREE_ALL(owned);
}

/* Moving one bundle */

static bool passes(const fabric_rerouter *r, int source, int at)
{
    EACH_HOP (link, r, source)
        if (r->fabric->links[link].from == at)
            return true;
    return false;
}

/* Gathers what passes AT, as one strand for each phase. OWN, if not NULL, is one bundle that does. */
static void gather(fabric_rerouter *r, int at, const bundle *own)
{
    bool alone = own && own->source == at && r->through[at] == r->fabric->nodes[at].adapters;
    const bundle *first = alone ? own : &r->bundles.items[r->first_bundle[r->node]],
                 *end = alone ? own + 1 : &r->bundles.items[r->first_bundle[r->node + 1]];
    r->moving.count = 0;
    for (const bundle *b = first; b < end; b++) {
        if (!passes(r, b->source, at))
            continue;
        for (const strand *s = &r->strands[b->first]; s < &r->strands[b->end]; s++) {
            if (r->volumes[s->phase] == 0)
                WEFT_PUSH(&r->moving, *s);
            r->volumes[s->phase] += s->volume;
        }
    }
    for (strand *s = r->moving.items; s < r->moving.items + r->moving.count; s++) {
        s->volume = r->volumes[s->phase];
        r->volumes[s->phase] = 0;
    }
    r->senders = r->through[at];
    r->work += 8 * (end - first);
}

static void carry(fabric_rerouter *r, int start, int sign)
{
    EACH_HOP (link, r, start) {
        cell *cells = cells_of(r, link);
        float cost = r->fabric->links[link].cost;
        for (const strand *s = r->moving.items; s < r->moving.items + r->moving.count; s++) {
            cells[s->phase].load += (float)sign * s->volume;
            r->overloaded[link] |= sign > 0 && cells[s->phase].load * cost > r->phases[s->phase].cap + SLACK;
        }
        r->pairs[link] += sign * r->senders;
        r->through[r->fabric->links[link].from] += sign * r->senders;
    }
}

/* Grows faster than the excess, so that two links a little over their cap are better than one far over. */
static float penalty(float excess) { return excess > SLACK ? excess * (excess + 1) / 2 : 0; }

static float link_toll(fabric_rerouter *r, int link)
{
    const fabric_link *hop = &r->fabric->links[link];
    const cell *cells = cells_of(r, link);
    float others = (float)r->pairs[link] - (float)r->through[hop->from];
    float toll = r->regard * r->pair_price * (float)r->senders * others * hop->cost;
    toll += r->regard * 0.02f * fabric_random_fraction(&r->random); /* to break ties */
    for (const strand *s = r->moving.items; s < r->moving.items + r->moving.count; s++) {
        float excess = (cells[s->phase].load + s->volume) * hop->cost - r->phases[s->phase].cap;
        if (excess > SLACK)
            toll += (penalty(excess) - penalty(excess - s->volume * hop->cost)) * (1 + cells[s->phase].grudge);
    }
    r->work += r->moving.count + 8;
    return toll;
}

static float cheapest_from(fabric_rerouter *r, int at)
{
    choice *best = &r->choices[at];
    if (at == r->last)
        return 0;
    if (best->visit == r->visit)
        return best->toll;
    *best = (choice){r->visit, INFINITY, next_link(r, at)};
    const bool *allowed = r->routes->allowed[r->last];
    int first = r->through[at] ? best->link : r->fabric->nodes[at].first_link;
    int end = first + (r->through[at] ? 1 : r->fabric->nodes[at].link_count);
    for (int link = first; link < end; link++) {
        if (!allowed[link])
            continue;
        float toll = link_toll(r, link);
        if (toll < best->toll && (toll += cheapest_from(r, r->fabric->links[link].to)) < best->toll)
            *best = (choice){r->visit, toll, link};
    }
    return best->toll;
}

static bool has_choice(const fabric_rerouter *r, int at)
{
    int count = 0;
    FABRIC_EACH_LINK (link, r->fabric, at)
        count += r->routes->allowed[r->last][link];
    return count > 1;
}

static void take_legal_path(fabric_rerouter *r, int start)
{
    r->visit++;
    cheapest_from(r, start);
    for (int at = start; at != r->last; at = r->fabric->links[r->choices[at].link].to)
        *fabric_entry(r->tables, at, r->lid) = r->fabric->links[r->choices[at].link].port;
}

/* Takes the cheapest neighbour, however far its own route goes round, that closes no credit loop. */
static void roam(fabric_rerouter *r, int start)
{
    const fabric_node *node = &r->fabric->nodes[start];
    float tolls[FABRIC_NO_PORT];
    for (int i = 0; i < node->link_count; i++) {
        int first = node->first_link + i, neighbour = r->fabric->links[first].to;
        tolls[i] = INFINITY;
        if (neighbour >= r->fabric->switch_count || passes(r, neighbour, start))
            continue;
        tolls[i] = link_toll(r, first);
        EACH_HOP (link, r, neighbour)
            tolls[i] += link_toll(r, link);
    }
    for (int tries = node->link_count; tries; tries--) { /* the present link is among them, and always succeeds */
        int best = 0;
        for (int i = 1; i < node->link_count; i++)
            best = tolls[i] < tolls[best] ? i : best;
        if (fabric_turns_redirect(&r->turns, node->first_link + best, r->lid))
            return;
        tolls[best] = INFINITY;
    }
}

static void move(fabric_rerouter *r, int start, const bundle *own)
{
    if (!r->roams && !has_choice(r, start))
        return;
    gather(r, start, own);
    carry(r, start, -1);
    (r->roams ? roam : take_legal_path)(r, start);
    carry(r, start, 1);
}

/* Trading routes */

/* Adds SIGN times all the flows to NODE, and returns the change in their links' penalties. */
static float carry_destination(fabric_rerouter *r, int node, float sign)
{
    float change = 0;
    turn_to(r, node);
    for (int64_t i = r->first_bundle[node]; i < r->first_bundle[node + 1]; i++) {
        const bundle *b = &r->bundles.items[i];
        EACH_HOP (link, r, b->source) {
            cell *cells = cells_of(r, link);
            float cost = r->fabric->links[link].cost;
            for (const strand *s = &r->strands[b->first]; s < &r->strands[b->end]; s++) {
                cell *c = &cells[s->phase];
                float before = penalty(c->load * cost - r->phases[s->phase].cap);
                c->load += sign * s->volume;
                float after = penalty(c->load * cost - r->phases[s->phase].cap);
                change += (after - before) * (1 + c->grudge);
                r->overloaded[link] |= after > 0;
            }
            r->work += 2 * (b->end - b->first) + 4;
        }
    }
    return change;
}

/* Makes the trade, or undoes it, and returns the change in penalties. */
static float trade(fabric_rerouter *r, int one, int other)
{
    float change = carry_destination(r, one, -1);
    change += carry_destination(r, other, -1);
    for (int at = 0; at < r->fabric->switch_count; at++) {
        uint8_t *a = fabric_entry(r->tables, at, r->fabric->nodes[one].lid), *b = fabric_entry(r->tables, at, r->lid);
        uint8_t port = *a;
        if (at != r->last) {
            *a = *b;
            *b = port;
        }
    }
    r->work += r->fabric->switch_count;
    change += carry_destination(r, other, 1);
    return change + carry_destination(r, one, 1);
}

/* Offers the routes of the destination at hand to a random other on its switch. */
static void try_trade(fabric_rerouter *r)
{
    const fabric_node *last = &r->fabric->nodes[r->last];
    int node = r->node,
        other = r->fabric->links[last->first_link + fabric_random_below(&r->random, last->link_count)].to;
    if (other >= r->fabric->switch_count && other != node && r->fabric->nodes[other].lid &&
        trade(r, node, other) > SLACK)
        trade(r, node, other);
}

/* Sweeping */

static bool is_overloaded(fabric_rerouter *r, const bundle *b, int link)
{
    r->work += 2;
    if (!r->overloaded[link])
        return false;
    const cell *cells = cells_of(r, link);
    r->work += b->end - b->first;
    for (const strand *s = &r->strands[b->first]; s < &r->strands[b->end]; s++)
        if (cells[s->phase].load * r->fabric->links[link].cost > r->phases[s->phase].cap + SLACK)
            return true;
    return false;
}

static bool meets_overload(fabric_rerouter *r, const bundle *b, int start)
{
    EACH_HOP (link, r, start)
        if (is_overloaded(r, b, link))
            return true;
    return false;
}

static void count_through(fabric_rerouter *r)
{
    fabric_count_pairs(r->tables, r->lid, 0, r->through, r->pairs);
    r->work += 4 * r->fabric->switch_count;
}

static void sweep_destination(fabric_rerouter *r, bool every)
{
    const bundle *bundles = &r->bundles.items[r->first_bundle[r->node]];
    int count = (int)(r->first_bundle[r->node + 1] - r->first_bundle[r->node]);
    bool needed = every;
    for (int i = 0; i < count && !needed; i++)
        needed = meets_overload(r, &bundles[i], bundles[i].source);
    if (!needed)
        return;
    for (int i = 0; i < TRADES; i++)
        try_trade(r);
    count_through(r);
    for (int i = 0, offset = fabric_random_below(&r->random, count); i < count; i++) {
        const bundle *b = &bundles[(i + offset) % count];
        for (int at = b->source; (every && at == b->source) || meets_overload(r, b, at);
             at = r->fabric->links[next_link(r, at)].to)
            move(r, at, b);
    }
}

void fabric_rerouter_even_out(fabric_rerouter *r)
{
    r->regard = 1;
    for (int pass = 0; r->roams && pass < EVENING_PASSES; pass++) {
        for (int node = r->fabric->switch_count; node < r->fabric->node_count; node++) {
            if (!r->fabric->nodes[node].lid)
                continue;
            turn_to(r, node);
            count_through(r);
            for (int at = 0; at < r->fabric->switch_count; at++)
                if (r->through[at])
                    move(r, at, NULL);
        }
        fabric_turns_settle(&r->turns);
    }
}

void fabric_rerouter_sweep(fabric_rerouter *r, float regard, bool every)
{
    r->regard = regard;
    fabric_random_order(&r->random, r->order, r->fabric->node_count);
    for (int i = 0; i < r->fabric->node_count; i++)
        if (r->first_bundle[r->order[i]] < r->first_bundle[r->order[i] + 1]) {
            turn_to(r, r->order[i]);
            sweep_destination(r, every);
        }
    if (r->roams)
        fabric_turns_settle(&r->turns);
}

void fabric_rerouter_survey(fabric_rerouter *r)
{
    for (int phase = 0; phase < r->phase_count; phase++) {
        r->phases[phase].peak = r->floors[phase];
        r->phases[phase].excess = 0;
    }
    for (int link = 0; link < r->fabric->switch_link_count; link++) {
        if (r->row[link] < 0)
            continue;
        cell *cells = cells_of(r, link);
        r->overloaded[link] = false;
        for (int phase = 0; phase < r->phase_count; phase++) {
            fabric_phase_state *state = &r->phases[phase];
            float load = cells[phase].load * r->fabric->links[link].cost;
            state->peak = load > state->peak ? load : state->peak;
            if (load > state->cap + SLACK) {
                state->excess += load - state->cap;
                cells[phase].grudge += 0.5f;
                r->overloaded[link] = true;
            }
        }
        r->work += r->phase_count / 2 + 1;
    }
}

void fabric_rerouter_forget(fabric_rerouter *r)
{
    for (int link = 0; link < r->fabric->switch_link_count; link++)
        for (int phase = 0; r->row[link] >= 0 && phase < r->phase_count; phase++)
            cells_of(r, link)[phase].grudge = 0;
}

int64_t fabric_rerouter_work(const fabric_rerouter *r) { return r->work + r->turns.work; }
