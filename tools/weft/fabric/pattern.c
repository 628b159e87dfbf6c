#include "pattern.h"

#include <math.h>

#include "random.h"

static void add_flow(fabric_flows *flows, int from, int to) { WEFT_PUSH(flows, (fabric_flow){from, to, 1}); }

static void make_shift(const fabric_pattern *pattern, int phase, fabric_flows *flows)
{
    for (int rank = 0, to = phase + 1; rank < pattern->ranks; rank++, to++)
        add_flow(flows, rank, to < pattern->ranks ? to : to - pattern->ranks);
}

static void make_stencil(const fabric_pattern *pattern, int phase, fabric_flows *flows)
{
    int stride = 1;
    for (int axis = 0; axis < phase / 2; axis++)
        stride *= pattern->extent[axis];
    int extent = pattern->extent[phase / 2], step = phase % 2 ? extent - 1 : 1;
    for (int rank = 0; rank < pattern->ranks; rank++) {
        int at = rank / stride % extent;
        add_flow(flows, rank, rank + ((at + step) % extent - at) * stride);
    }
}

static void make_doubling(const fabric_pattern *pattern, int phase, fabric_flows *flows)
{
    for (int rank = 0; rank < pattern->ranks; rank++)
        if ((rank ^ 1 << phase) < pattern->ranks)
            add_flow(flows, rank, rank ^ 1 << phase);
}

static int *random_order(const fabric_pattern *pattern, int phase)
{
    int *order = WEFT_NEW_ARRAY(int, pattern->ranks);
    uint64_t state = pattern->seed << 32 | (uint32_t)phase;
    state = fabric_random(&state);
    fabric_random_order(&state, order, pattern->ranks);
    return order;
}

static void make_random(const fabric_pattern *pattern, int phase, fabric_flows *flows)
{
    int *order = random_order(pattern, phase);
    for (int rank = 0; rank < pattern->ranks; rank++)
        add_flow(flows, rank, order[rank]);
    free(order);
}

static void make_bisection(const fabric_pattern *pattern, int phase, fabric_flows *flows)
{
    int *order = random_order(pattern, phase);
    for (int i = 0; i < pattern->ranks / 2 * 2; i++)
        add_flow(flows, order[i], order[i ^ 1]);
    free(order);
}

static void make_stored(const fabric_pattern *pattern, int phase, fabric_flows *flows)
{
    const fabric_stored_phase *stored = &pattern->phases.items[phase];
    for (int64_t i = stored->first; i < stored->first + stored->count; i++)
        WEFT_PUSH(flows, pattern->stored.items[i]);
}

/* A phase that repeats the one before only adds to its weight. */
void fabric_pattern_end_phase(fabric_pattern *pattern)
{
    fabric_stored_phase *last = pattern->phase_count ? &pattern->phases.items[pattern->phase_count - 1] : NULL;
    fabric_stored_phase phase = {.first = last ? last->first + last->count : 0};
    phase.count = pattern->stored.count - phase.first;
    if (!phase.count)
        return;
    fabric_flow *flows = pattern->stored.items + phase.first;
    for (int64_t i = 0; i < phase.count; i++)
        phase.bytes = fmax(phase.bytes, flows[i].volume);
    for (int64_t i = 0; i < phase.count; i++)
        flows[i].volume /= (float)phase.bytes;
    pattern->total_bytes += phase.bytes;
    bool repeats = last && last->count == phase.count;
    for (int64_t i = 0; repeats && i < phase.count; i++) {
        const fabric_flow *before = &flows[i - phase.count];
        repeats = before->from == flows[i].from && before->to == flows[i].to && before->volume == flows[i].volume;
    }
    if (repeats) {
        last->bytes += phase.bytes;
        pattern->stored.count = phase.first;
        return;
    }
    WEFT_PUSH(&pattern->phases, phase);
    pattern->phase_count++;
}

static fabric_flow parse_flow(const fabric_reader *reader, const char *line, int ranks)
{
    double values[3];
    for (int i = 0; i < WEFT_LENGTH(values); i++) {
        char *end;
        values[i] = strtod(line, &end);
        if (end == line || !(values[i] >= 0 && values[i] < 1e30) || (i < 2 ? values[i] != floor(values[i]) : *end))
            FABRIC_REFUSE_LINE(reader, "expected 'SENDER RECEIVER BYTES' or 'phase'");
        line = end + (*end == ',');
    }
    if (fmax(values[0], values[1]) >= ranks)
        FABRIC_REFUSE_LINE(reader, "there is no rank %.0f: the placement has %d", fmax(values[0], values[1]), ranks);
    return (fabric_flow){(int)values[0], (int)values[1], (float)values[2]};
}

static void read_matrix(fabric_pattern *pattern, const char *path)
{
    fabric_reader reader;
    fabric_reader_open(&reader, path);
    for (char *line; (line = fabric_reader_next(&reader));) {
        fabric_drop_comment(line);
        if (!strcasecmp(line, "phase")) {
            fabric_pattern_end_phase(pattern);
            continue;
        }
        fabric_flow flow = parse_flow(&reader, line, pattern->ranks);
        if (pattern->stored.count == FABRIC_MOST_FLOWS)
            FABRIC_REFUSE_LINE(&reader, "there are more than %d flows", FABRIC_MOST_FLOWS);
        if (flow.volume > 0 && flow.from != flow.to)
            WEFT_PUSH(&pattern->stored, flow);
    }
    fabric_pattern_end_phase(pattern);
}

/* An axis of one rank has no traffic, and is left out. */
static void parse_stencil(fabric_pattern *pattern, char *shape)
{
    double ranks = 1;
    for (int axis = 0; shape; axis++) {
        if (axis == WEFT_LENGTH(pattern->extent))
            fabric_refuse(NULL, 0, "%s has more than three axes", pattern->name);
        int extent = fabric_integer("a stencil's extent", strsep(&shape, "xX"), 1, INT32_MAX);
        ranks *= extent;
        pattern->extent[pattern->phase_count / 2] = extent;
        pattern->phase_count += extent > 1 ? 2 : 0;
    }
    if (ranks != pattern->ranks)
        fabric_refuse(NULL, 0, "%s needs %.0f ranks, but the placement has %d; see --hostfile", pattern->name, ranks,
                      pattern->ranks);
}

static void choose_kind(fabric_pattern *pattern, const char *kind, char *argument)
{
    enum { RANDOM_PHASES = 100, MOST_RANDOM_PHASES = 1000000 };
    pattern->make = make_stored;
    if (!argument && (!strcasecmp(kind, "shift") || !strcasecmp(kind, "ring"))) {
        pattern->make = make_shift;
        pattern->phase_count = strcasecmp(kind, "ring") ? pattern->ranks - 1 : 1;
    } else if (!argument && !strcasecmp(kind, "doubling")) {
        pattern->make = make_doubling;
        pattern->phase_count = 32 - __builtin_clz(pattern->ranks - 1);
    } else if (!strcasecmp(kind, "random") || !strcasecmp(kind, "bisection")) {
        pattern->make = strcasecmp(kind, "random") ? make_bisection : make_random;
        pattern->phase_count =
            argument ? fabric_integer("the count of phases", argument, 1, MOST_RANDOM_PHASES) : RANDOM_PHASES;
    } else if (argument && !strcasecmp(kind, "stencil")) {
        pattern->make = make_stencil;
        parse_stencil(pattern, argument);
    } else if (argument && !strcasecmp(kind, "matrix")) {
        read_matrix(pattern, argument);
    } else if (!strcasecmp(kind, "collective")) {
        fabric_pattern_add_collective(pattern, argument ? argument : "");
    } else {
        fabric_refuse(NULL, 0,
                      "there is no pattern '%s'; there are shift, stencil:XxYxZ, ring, doubling, random[:N], "
                      "bisection[:N], collective:ALGORITHM and matrix:FILE",
                      pattern->name);
    }
}

fabric_pattern fabric_pattern_parse(const char *text, int ranks, uint64_t seed)
{
    fabric_pattern pattern = {.name = weft_duplicate_text(text), .weight = 1, .ranks = ranks, .seed = seed};
    char *weight = strrchr(pattern.name, '@');
    if (weight && !strchr(weight, '/')) {
        pattern.weight = fabric_number("a pattern's weight", weight + 1, 1e-9, 1e9);
        *weight = '\0';
    }
    char *copy = weft_duplicate_text(pattern.name), *argument = copy, *kind = strsep(&argument, ":");
    choose_kind(&pattern, kind, argument);
    free(copy);
    if (!pattern.phase_count)
        fabric_refuse(NULL, 0, "%s has no traffic", pattern.name);
    return pattern;
}

void fabric_pattern_free(fabric_pattern *pattern)
{
    free(pattern->name);
    free(pattern->stored.items);
    free(pattern->phases.items);
}

double fabric_pattern_phase(const fabric_pattern *pattern, int phase, fabric_flows *flows)
{
    flows->count = 0;
    pattern->make(pattern, phase, flows);
    return pattern->phases.count ? pattern->phases.items[phase].bytes / pattern->total_bytes
                                 : 1.0 / pattern->phase_count;
}

static void add_sample(fabric_workload *workload, const fabric_pattern *pattern, int count, double weight)
{
    int *order = WEFT_NEW_ARRAY(int, pattern->phase_count), first = workload->phase_count;
    uint64_t state = pattern->seed;
    fabric_random_order(&state, order, pattern->phase_count);
    fabric_flows flows = {0};
    double sampled = 0;
    for (int phase = 0; phase < pattern->phase_count; phase++) {
        if (order[phase] >= count)
            continue;
        double share = fabric_pattern_phase(pattern, phase, &flows);
        for (int64_t i = 0; i < flows.count; i++)
            WEFT_PUSH(&workload->flows, flows.items[i]);
        WEFT_PUSH(&workload->starts, workload->flows.count);
        WEFT_PUSH(&workload->weights, share);
        workload->phase_count++;
        sampled += share;
    }
    for (int phase = first; phase < workload->phase_count; phase++)
        workload->weights.items[phase] *= weight / sampled;
    free(flows.items);
    free(order);
}

fabric_workload fabric_workload_of(const fabric_pattern *patterns, int count, int link_count)
{
    enum { MOST_CELLS = 1 << 25, SAMPLED_FLOWS = 1 << 23 };
    fabric_workload workload = {0};
    WEFT_PUSH(&workload.starts, 0);
    double total = 0;
    for (int i = 0; i < count; i++)
        total += patterns[i].weight;
    for (const fabric_pattern *pattern = patterns; pattern < patterns + count; pattern++) {
        int most = weft_min(MOST_CELLS / link_count, SAMPLED_FLOWS / pattern->ranks) / count;
        add_sample(&workload, pattern, weft_max(most, 6), pattern->weight / total);
    }
    return workload;
}

void fabric_workload_free(fabric_workload *workload)
{
    free(workload->flows.items);
    free(workload->starts.items);
    free(workload->weights.items);
}
