/* The search for tables. From even tables, it lowers a cap on each phase's load and reroutes until all caps hold,
 * giving up on the phases that resist. It keeps the best tables that other traffic can bear. Small fabrics leave work
 * to spare, which goes to further starts with other orders of the switches. */
#include "optimize.h"

#include <math.h>

#include "random.h"
#include "reroute.h"
#include "turns.h"

#define WORK 2.5e9 /* steps of the rerouter, at an effort of 1 */
#define TINY 1e-4
#define LEAST_REGARD 0.1f
#define MOST_REGARD 30.0f

enum { TREE_STARTS = 24, MOST_STARTS = 256, MOST_FAILURES = 2 };
enum { LEAST_PATIENCE = 12, MOST_PATIENCE = 300 }; /* sweeps without progress; cheap ones get more */

typedef struct {
    const fabric_topology *fabric;
    const fabric_placement *placement;
    const fabric_workload *workload;
    float *bounds;
    fabric_placement hosts;
    fabric_workload others;
    double others_limit;
    double work_left;
    uint64_t random;
    fabric_tables best;
    double best_score, best_others;
} search;

static double others_load(search *s, const fabric_tables *tables)
{
    s->work_left -= 12.0 * (double)s->others.flows.count;
    return fabric_score(tables, &s->hosts, &s->others);
}

/* Tables that other traffic can bear beat those that it cannot. */
static void offer(search *s, const fabric_tables *tables, double score, double others)
{
    bool bearable = others <= s->others_limit, was_bearable = s->best_others <= s->others_limit;
    bool better = score < s->best_score - TINY || (score < s->best_score + TINY && others < s->best_others);
    if (bearable && was_bearable ? !better : !bearable && others >= s->best_others)
        return;
    memcpy(s->best.ports, tables->ports, fabric_tables_bytes(s->fabric));
    s->best_score = score;
    s->best_others = others;
}

/* One descent */

typedef struct {
    float kept; /* its peak in the best tables of this descent */
    int failures;
} phase_record;

typedef struct {
    float key;
    int phase;
} ranked;

typedef struct {
    search *search;
    fabric_tables *tables;
    fabric_rerouter *rerouter;
    int count, batch;
    fabric_phase_state *phases;
    phase_record *records;
    ranked *ranking;
    double kept_score, excess;
    float regard;
} descent;

static int by_falling_key(const void *left, const void *right)
{
    const ranked *a = left, *b = right;
    return a->key != b->key ? (a->key < b->key) - (a->key > b->key) : a->phase - b->phase;
}

/* Lowers the caps of a batch of the phases with most to gain. Returns false if there are none. */
static bool tighten(descent *d)
{
    search *s = d->search;
    int count = 0;
    for (int phase = 0; phase < d->count; phase++) {
        const phase_record *record = &d->records[phase];
        d->phases[phase].cap = fmaxf(record->kept, s->bounds[phase]);
        float gain = (record->kept - s->bounds[phase]) * (float)s->workload->weights.items[phase];
        if (record->kept > s->bounds[phase] * 1.001f && record->failures < MOST_FAILURES)
            d->ranking[count++] =
                (ranked){gain * (1 + fabric_random_fraction(&s->random) / 8) / (float)(1 + record->failures), phase};
    }
    qsort(d->ranking, count, sizeof *d->ranking, by_falling_key);
    for (int i = 0; i < weft_min(count, d->batch); i++) {
        int phase = d->ranking[i].phase;
        float cap = d->phases[phase].cap, room = cap - s->bounds[phase];
        float step = cap == floorf(cap) ? fmaxf(1, floorf(room / 4)) : fmaxf(room / 4, cap / 32);
        d->phases[phase].cap = fmaxf(cap - step, s->bounds[phase]);
    }
    return count;
}

/* Gives up on the half of the tightened phases that are furthest from their caps. Returns false if there are none. */
static bool relax(descent *d)
{
    int count = 0;
    for (int phase = 0; phase < d->count; phase++)
        if (d->phases[phase].cap < d->records[phase].kept - TINY)
            d->ranking[count++] = (ranked){d->phases[phase].excess, phase};
    qsort(d->ranking, count, sizeof *d->ranking, by_falling_key);
    for (int i = 0; i < (count + 1) / 2; i++) {
        int phase = d->ranking[i].phase;
        d->phases[phase].cap = d->records[phase].kept;
        d->records[phase].failures++;
    }
    d->batch = weft_max(1, weft_min(d->batch, count / 2));
    fabric_rerouter_forget(d->rerouter);
    return count;
}

/* Keeps the tables if they are the best yet. Returns false if they would be, but for other traffic. */
static bool take_stock(descent *d)
{
    search *s = d->search;
    double score = 0;
    fabric_rerouter_survey(d->rerouter);
    d->excess = 0;
    for (int phase = 0; phase < d->count; phase++) {
        score += s->workload->weights.items[phase] * d->phases[phase].peak;
        d->excess += d->phases[phase].excess;
    }
    if (score > d->kept_score - TINY)
        return true;
    double others = others_load(s, d->tables);
    if (others > s->others_limit && isfinite(d->kept_score))
        return false;
    offer(s, d->tables, score, others);
    d->kept_score = score;
    for (int phase = 0; phase < d->count; phase++)
        d->records[phase].kept = d->phases[phase].peak;
    return true;
}

static bool has_work_left(const descent *d) { return (double)fabric_rerouter_work(d->rerouter) < d->search->work_left; }

/* Sweeps for as long as that brings the caps nearer. Returns whether they hold. */
static bool meet_caps(descent *d)
{
    double least = INFINITY;
    int64_t progressed_at = fabric_rerouter_work(d->rerouter);
    bool bearable = take_stock(d);
    for (int idle = 0; (d->excess > 0 || !bearable) && has_work_left(d); idle++) {
        double wasted = (double)(fabric_rerouter_work(d->rerouter) - progressed_at);
        if (idle >= MOST_PATIENCE || (idle >= LEAST_PATIENCE && wasted > d->search->work_left / 25))
            break;
        d->regard = bearable ? fmaxf(d->regard * 0.99f, LEAST_REGARD) : fminf(d->regard * 1.3f, MOST_REGARD);
        fabric_rerouter_sweep(d->rerouter, d->regard, !bearable);
        bearable = take_stock(d);
        if (d->excess < least * 0.95) {
            least = d->excess;
            progressed_at = fabric_rerouter_work(d->rerouter);
            idle = 0;
        }
    }
    return d->excess == 0 && bearable;
}

/* Unless TO_THE_END, it only evens the tables out. */
static void descend(search *s, const fabric_routes *routes, fabric_tables *tables, bool to_the_end)
{
    int count = s->workload->phase_count;
    descent d = {.search = s,
                 .tables = tables,
                 .count = count,
                 .batch = count,
                 .phases = WEFT_NEW_ARRAY(fabric_phase_state, count),
                 .records = WEFT_NEW_ARRAY(phase_record, count),
                 .ranking = WEFT_NEW_ARRAY(ranked, count),
                 .kept_score = INFINITY,
                 .regard = LEAST_REGARD};
    for (int phase = 0; phase < count; phase++)
        d.phases[phase].cap = INFINITY;
    d.rerouter = fabric_rerouter_new(routes, tables, s->placement, s->workload, d.phases, s->random);
    fabric_rerouter_even_out(d.rerouter);
    if (to_the_end)
        take_stock(&d);
    for (bool going = to_the_end; going && has_work_left(&d) && tighten(&d);) {
        double before = d.kept_score;
        while (!meet_caps(&d) && going && has_work_left(&d))
            going = relax(&d);
        for (int phase = 0; phase < count && d.kept_score == before; phase++) /* a gain too small to count */
            d.records[phase].failures += d.phases[phase].cap < d.records[phase].kept - TINY;
    }
    s->work_left -= (double)fabric_rerouter_work(d.rerouter) + 20.0 * (double)s->workload->flows.count;
    fabric_rerouter_free(d.rerouter);
    free(d.phases);
    free(d.records);
    free(d.ranking);
}

/* Starts */

typedef struct {
    int root, least_adapters;
    fabric_style style;
    bool by_rank;    /* hosts take the spines in the order of their ranks, not of their names */
    uint64_t growth; /* if not 0, the seed of routes that are grown freely, and keep to no order */
    double score, others;
    bool is_tree;
} start;

/* The leaf with the most cables to other switches, since the root is best left undamaged. */
static int best_root(const fabric_topology *fabric, int least_adapters)
{
    int best = 0, most = -1;
    for (int at = 0; at < fabric->switch_count; at++) {
        const fabric_node *node = &fabric->nodes[at];
        if (node->adapters >= least_adapters && node->link_count - node->adapters > most) {
            most = node->link_count - node->adapters;
            best = at;
        }
    }
    return best;
}

/* The first two take the fabric for a tree. The next two overlook switches with few hosts, such as a spine with a
 * service node. The rest are for fabrics that are not trees. */
static start start_number(search *s, int number)
{
    const fabric_topology *fabric = s->fabric;
    int most = 0;
    for (int at = 0; at < fabric->switch_count; at++)
        most = weft_max(most, fabric->nodes[at].adapters);
    int least = number < 2 ? 1 : number < 4 || number % 4 == 0 ? (most + 1) / 2 : 0;
    int root = number < 4 ? best_root(fabric, least) : fabric_random_below(&s->random, fabric->switch_count);
    return (start){root, least, number % 2 ? FABRIC_BALANCED : FABRIC_IN_TURN, number % 4 == 2,
                   least || number % 4 == 1 ? 0 : fabric_random(&s->random)};
}

static void try_start(search *s, start *from, bool to_the_end)
{
    fabric_routes routes = fabric_routes_new(s->fabric, from->root, from->least_adapters);
    fabric_tables tables =
        fabric_routes_tables(&routes, from->style, from->by_rank ? s->placement : &(fabric_placement){0});
    s->work_left -= 4.0 * s->fabric->node_count * s->fabric->switch_link_count;
    if (from->growth && fabric_may_roam(&routes))
        fabric_turns_grow(&tables, from->growth);
    if (to_the_end || fabric_may_roam(&routes))
        descend(s, &routes, &tables, to_the_end);
    if (!to_the_end) {
        from->score = fabric_score(&tables, s->placement, s->workload);
        from->others = others_load(s, &tables);
        from->is_tree = routes.layered;
        s->work_left -= 12.0 * (double)s->workload->flows.count;
    }
    free(tables.ports);
    fabric_routes_free(&routes);
}

static int by_promise(const void *left, const void *right)
{
    const start *a = left, *b = right;
    double first = a->score * pow(a->others, 4), second = b->score * pow(b->others, 4);
    return first != second ? (first > second) - (first < second) : (int)a->style - (int)b->style;
}

/* Other traffic is judged against the best that it could have had: the current tables, or any of the starts. */
static void set_limit(search *s, const fabric_tables *current, const start *starts, int count, double allowance)
{
    double least = INFINITY;
    for (int i = 0; i < count; i++)
        least = fmin(least, starts[i].others);
    s->others_limit = least * (1 + allowance);
    if (!current)
        return;
    fabric_health health = fabric_tables_check(current, false);
    free(health.loop.items);
    if (health.unreachable_pairs)
        return;
    double others = others_load(s, current);
    s->others_limit = fmax(least, fmin(least, others) * (1 + allowance));
    if (fabric_tables_sound(current))
        offer(s, current, fabric_score(current, s->placement, s->workload), fmin(others, s->others_limit));
}

fabric_tables fabric_optimize(const fabric_topology *fabric, const fabric_tables *current,
                              const fabric_placement *placement, const fabric_workload *workload,
                              const fabric_search_options *options)
{
    fabric_pattern others = fabric_other_traffic(fabric, options->seed + 1);
    search s = {.fabric = fabric,
                .placement = placement,
                .workload = workload,
                .bounds = WEFT_NEW_ARRAY(float, workload->phase_count),
                .hosts = fabric_placement_natural(fabric),
                .others = fabric_workload_of(&others, 1, fabric->link_count),
                .work_left = WORK * options->effort,
                .random = options->seed,
                .best = fabric_tables_empty(fabric),
                .best_score = INFINITY,
                .best_others = INFINITY};
    double least = fabric_least_score(fabric, placement, workload, s.bounds);
    start starts[MOST_STARTS];
    int count = 0;
    do {
        starts[count] = start_number(&s, count);
        try_start(&s, &starts[count++], false);
    } while (count < (starts[0].is_tree ? TREE_STARTS : MOST_STARTS) && s.work_left > 0.9 * WORK * options->effort);
    s.work_left = WORK * options->effort;
    qsort(starts, count, sizeof *starts, by_promise);
    set_limit(&s, current, starts, count, options->allowance);
    for (int i = 0; i < count && (!i || s.work_left > WORK * options->effort / 2); i++)
        if (s.best_score > least + TINY || s.best_others > s.others_limit)
            try_start(&s, &starts[i], true);
    fabric_pattern_free(&others);
    fabric_workload_free(&s.others);
    free(s.hosts.items);
    free(s.bounds);
    return s.best;
}

fabric_tables fabric_plain_tables(const fabric_topology *fabric, bool worst)
{
    fabric_routes routes = fabric_routes_new(fabric, best_root(fabric, 1), 1);
    fabric_tables tables =
        fabric_routes_tables(&routes, worst ? FABRIC_CONGESTED : FABRIC_IN_TURN, &(fabric_placement){0});
    fabric_routes_free(&routes);
    return tables;
}
