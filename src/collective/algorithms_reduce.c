/* Algorithms that combine data. */
#include "collective/algorithms.h"

/* Combines this rank's data with a partner's, the lower rank's on the left. */
static void combine_with(weft_schedule *schedule, bool partner_is_lower, char *out, const char *own, const char *theirs,
                         int64_t bytes)
{
    weft_plan_combine(schedule, out, partner_is_lower ? theirs : own, partner_is_lower ? own : theirs, bytes);
}

/* Where order matters, a reduction runs to position 0 and goes on from there to the root. */
static weft_circle circle_towards(const weft_schedule *schedule, const weft_circle *circle, int root)
{
    return weft_circle_from(circle, schedule->reduction.commutative ? root : 0);
}

static void hand_to_root(weft_schedule *schedule, const weft_circle *circle, int root, const char *result, char *out,
                         int64_t bytes)
{
    int holder = schedule->reduction.commutative ? root : 0;
    weft_plan_wait(schedule);
    if (circle->position == root && holder == root)
        weft_plan_copy(schedule, weft_bytes(out, bytes), weft_bytes(result, bytes));
    else if (circle->position == root)
        weft_plan_receive(schedule, circle, holder, weft_bytes(out, bytes));
    else if (circle->position == holder)
        weft_plan_send(schedule, circle, root, weft_bytes(result, bytes));
}

void weft_reduce_tree(weft_schedule *schedule, const weft_circle *circle, int root, const char *in, char *out,
                      int64_t bytes)
{
    weft_circle tree = circle_towards(schedule, circle, root);
    int me = tree.position;
    char *sum = NULL, *incoming = NULL;
    int64_t step = 1;
    for (; step < tree.size && !(me & step); step *= 2) {
        if (me + step >= tree.size)
            continue;
        if (!sum) {
            sum = circle->position == root ? out : weft_plan_scratch(schedule, bytes);
            incoming = weft_plan_scratch(schedule, bytes);
        }
        weft_plan_receive(schedule, &tree, me + step, weft_bytes(incoming, bytes));
        weft_plan_combine(schedule, sum, in, incoming, bytes);
        in = sum;
    }
    if (me)
        weft_plan_send(schedule, &tree, me - step, weft_bytes(in, bytes));
    hand_to_root(schedule, circle, root, in, out, bytes);
}

/* Butterflies need a power of two. The first pairs of neighbours each act as one, which keeps the ranks' order. */
typedef struct {
    const weft_circle *circle;
    int size, pairs;
    int index; /* the caller's, or -1 if its neighbour acts for it */
} butterfly;

static butterfly butterfly_of(const weft_circle *circle)
{
    int size = 1 << (31 - __builtin_clz((unsigned)circle->size)), pairs = circle->size - size, me = circle->position;
    return (butterfly){circle, size, pairs, me >= 2 * pairs ? me - pairs : me % 2 ? -1 : me / 2};
}

static int partner_of(const butterfly *b, int bit)
{
    int index = b->index ^ bit;
    return index < b->pairs ? 2 * index : index + b->pairs;
}

/* Returns where the caller's data now are. */
static const char *join_pairs(weft_schedule *schedule, const butterfly *b, const char *in, char *out, char *incoming,
                              int64_t bytes)
{
    int me = b->circle->position;
    if (me >= 2 * b->pairs)
        return in;
    if (b->index < 0) {
        weft_plan_send(schedule, b->circle, me - 1, weft_bytes(in, bytes));
        return in;
    }
    weft_plan_receive(schedule, b->circle, me + 1, weft_bytes(incoming, bytes));
    weft_plan_combine(schedule, out, in, incoming, bytes);
    return out;
}

static void part_pairs(weft_schedule *schedule, const butterfly *b, char *out, int64_t bytes)
{
    int me = b->circle->position;
    weft_plan_wait(schedule);
    if (b->index < 0)
        weft_plan_receive(schedule, b->circle, me - 1, weft_bytes(out, bytes));
    else if (me < 2 * b->pairs)
        weft_plan_send(schedule, b->circle, me + 1, weft_bytes(out, bytes));
}

void weft_allreduce_doubling(weft_schedule *schedule, const weft_circle *circle, const char *in, char *out,
                             int64_t bytes)
{
    butterfly b = butterfly_of(circle);
    char *incoming = weft_plan_scratch(schedule, bytes);
    in = join_pairs(schedule, &b, in, out, incoming, bytes);
    for (int bit = 1; b.index >= 0 && bit < b.size; bit *= 2) {
        weft_plan_send(schedule, circle, partner_of(&b, bit), weft_bytes(in, bytes));
        weft_plan_receive(schedule, circle, partner_of(&b, bit), weft_bytes(incoming, bytes));
        combine_with(schedule, b.index & bit, out, in, incoming, bytes);
        in = out;
    }
    part_pairs(schedule, &b, out, bytes);
}

/* Halves the range from START with the partner across BIT, recurses on the kept half, and joins the halves again:
 * on both ranks, or only on the lower. */
typedef struct {
    butterfly b;
    char *out, *incoming;
    bool to_all;
} halving;

static void halve(weft_schedule *schedule, const halving *h, int bit, const char *in, int64_t start, int64_t bytes)
{
    if (bit == h->b.size)
        return;
    const weft_circle *circle = h->b.circle;
    int64_t element = schedule->reduction.element_bytes, lower = bytes / element / 2 * element;
    bool upper = h->b.index & bit;
    int64_t kept_at = upper ? start + lower : start, kept = upper ? bytes - lower : lower,
            given_at = upper ? start : start + lower;
    int partner = partner_of(&h->b, bit);
    weft_plan_send(schedule, circle, partner, weft_bytes(in + given_at, bytes - kept));
    weft_plan_receive(schedule, circle, partner, weft_bytes(h->incoming, kept));
    combine_with(schedule, upper, h->out + kept_at, in + kept_at, h->incoming, kept);
    halve(schedule, h, 2 * bit, h->out, kept_at, kept);
    if (!h->to_all && h->b.index >= 2 * bit)
        return;
    weft_plan_wait(schedule);
    if (h->to_all || upper)
        weft_plan_send(schedule, circle, partner, weft_bytes(h->out + kept_at, kept));
    if (h->to_all || !upper)
        weft_plan_receive(schedule, circle, partner, weft_bytes(h->out + given_at, bytes - kept));
}

static butterfly rabenseifner(weft_schedule *schedule, const weft_circle *circle, bool to_all, const char *in,
                              char *out, int64_t bytes)
{
    halving h = {butterfly_of(circle), out, weft_plan_scratch(schedule, bytes), to_all};
    in = join_pairs(schedule, &h.b, in, out, h.incoming, bytes);
    if (h.b.index >= 0)
        halve(schedule, &h, 1, in, 0, bytes);
    return h.b;
}

void weft_allreduce_rabenseifner(weft_schedule *schedule, const weft_circle *circle, const char *in, char *out,
                                 int64_t bytes)
{
    butterfly b = rabenseifner(schedule, circle, true, in, out, bytes);
    part_pairs(schedule, &b, out, bytes);
}

void weft_reduce_rabenseifner(weft_schedule *schedule, const weft_circle *circle, int root, const char *in, char *out,
                              int64_t bytes)
{
    weft_circle turned = circle_towards(schedule, circle, root);
    char *work = circle->position == root ? out : weft_plan_scratch(schedule, bytes);
    rabenseifner(schedule, &turned, false, in, work, bytes);
    hand_to_root(schedule, circle, root, work, out, bytes);
}

/* The part of the BYTES at BASE that belongs to POSITION. */
static weft_buffer ring_part(const weft_schedule *schedule, const weft_circle *circle, const char *base, int64_t bytes,
                             int position)
{
    int64_t element = schedule->reduction.element_bytes,
            share = weft_divide_up(bytes / element, circle->size) * element;
    int64_t start = weft_min(weft_circle_wrap(circle, position) * share, bytes);
    return weft_bytes(base + start, weft_min(share, bytes - start));
}

void weft_allreduce_ring(weft_schedule *schedule, const weft_circle *circle, const char *in, char *out, int64_t bytes)
{
    int me = circle->position;
    char *incoming = weft_plan_scratch(schedule, ring_part(schedule, circle, in, bytes, 0).bytes);
    for (int step = 0; step < circle->size - 1; step++) {
        weft_buffer own = ring_part(schedule, circle, in, bytes, me - step - 1);
        weft_plan_send(schedule, circle, me + 1, ring_part(schedule, circle, step ? out : in, bytes, me - step));
        weft_plan_receive(schedule, circle, me - 1, weft_bytes(incoming, own.bytes));
        weft_plan_combine(schedule, out + (own.base - in), incoming, own.base, own.bytes);
    }
    for (int step = 0; step < circle->size - 1; step++) {
        weft_plan_wait(schedule);
        weft_plan_send(schedule, circle, me + 1, ring_part(schedule, circle, out, bytes, me + 1 - step));
        weft_plan_receive(schedule, circle, me - 1, ring_part(schedule, circle, out, bytes, me - step));
    }
}

void weft_reduce_scatter_pairwise(weft_schedule *schedule, const weft_circle *circle, const weft_blocks *in, char *out)
{
    int me = circle->position;
    weft_buffer own = weft_block_at(in, me);
    char *incoming = weft_plan_scratch(schedule, own.bytes);
    for (int step = 1; step < circle->size; step++) {
        weft_plan_send(schedule, circle, me + step, weft_block_at(in, weft_circle_wrap(circle, me + step)));
        weft_plan_receive(schedule, circle, me - step, weft_bytes(incoming, own.bytes));
        weft_plan_combine(schedule, out, incoming, step == 1 ? own.base : out, own.bytes);
    }
}

void weft_scan_doubling(weft_schedule *schedule, const weft_circle *circle, bool exclusive, const char *in, char *out,
                        int64_t bytes)
{
    int me = circle->position;
    char *incoming = weft_plan_scratch(schedule, bytes),
         *running = exclusive ? weft_plan_scratch(schedule, bytes) : out;
    for (int64_t distance = 1; distance < circle->size; distance *= 2) {
        if (me + distance < circle->size)
            weft_plan_send(schedule, circle, me + distance, weft_bytes(in, bytes));
        if (me < distance)
            continue;
        weft_plan_receive(schedule, circle, me - distance, weft_bytes(incoming, bytes));
        weft_plan_combine(schedule, running, incoming, in, bytes);
        in = running;
        if (exclusive && distance == 1)
            weft_plan_copy(schedule, weft_bytes(out, bytes), weft_bytes(incoming, bytes));
        else if (exclusive)
            weft_plan_combine(schedule, out, incoming, out, bytes);
    }
    if (!exclusive)
        weft_plan_copy(schedule, weft_bytes(out, bytes), weft_bytes(in, bytes));
}
