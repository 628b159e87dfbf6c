/* Algorithms that only move data. */
#include "collective/algorithms.h"

int weft_best_radix(int64_t size, int64_t latency, int64_t gap)
{
    enum { WIDEST = 64 };
    int best = 2;
    int64_t least = INT64_MAX;
    for (int radix = 2; radix <= weft_min(size, WIDEST); radix++) {
        int64_t cost = 0;
        for (int64_t reach = 1; reach < size; reach *= radix)
            cost += latency + (weft_min(radix, weft_divide_up(size, reach)) - 2) * gap;
        if (cost < least) {
            least = cost;
            best = radix;
        }
    }
    return best;
}

void weft_barrier_dissemination(weft_schedule *schedule, const weft_circle *circle, int radix)
{
    for (int64_t reach = 1; reach < circle->size; reach *= radix) {
        int64_t end = weft_min(reach * radix, circle->size);
        weft_plan_wait(schedule);
        for (int64_t distance = reach; distance < end; distance += reach)
            weft_plan_send(schedule, circle, circle->position + distance, weft_bytes(NULL, 0));
        for (int64_t distance = reach; distance < end; distance += reach)
            weft_plan_receive(schedule, circle, circle->position - distance, weft_bytes(NULL, 0));
    }
}

/* In a k-nomial tree from position 0, a position's subtree is it and the span - 1 after it. */
static int64_t span_of(const weft_circle *tree, int radix)
{
    int64_t span = 1;
    while (span < tree->size && tree->position % (span * radix) == 0)
        span *= radix;
    return span;
}

void weft_bcast_tree(weft_schedule *schedule, const weft_circle *circle, int root, int radix, weft_buffer buffer)
{
    weft_circle tree = weft_circle_from(circle, root);
    int64_t me = tree.position, span = span_of(&tree, radix);
    if (me) {
        weft_plan_receive(schedule, &tree, me - me % (span * radix), buffer);
        weft_plan_wait(schedule);
    }
    for (int64_t step = span / radix; step; step /= radix)
        for (int64_t child = me + step; child < weft_min(me + step * radix, tree.size); child += step)
            weft_plan_send(schedule, &tree, child, buffer);
}

/* The bytes for COUNT positions from FIRST, where each has SHARE of the TOTAL at DATA, which starts at ORIGIN's. */
typedef struct {
    char *data;
    int64_t origin, share, total;
} shares;

static weft_buffer shares_span(const shares *s, int64_t first, int64_t count)
{
    int64_t start = weft_min(first * s->share, s->total), end = weft_min((first + count) * s->share, s->total);
    return weft_bytes(s->data + start - s->origin * s->share, end - start);
}

static void scatter_shares(weft_schedule *schedule, const weft_circle *tree, const shares *s)
{
    int64_t me = tree->position, span = span_of(tree, 2);
    if (me)
        weft_plan_receive(schedule, tree, me - span, shares_span(s, me, span));
    weft_plan_wait(schedule);
    for (int64_t step = span / 2; step; step /= 2)
        if (me + step < tree->size)
            weft_plan_send(schedule, tree, me + step, shares_span(s, me + step, step));
}

void weft_bcast_scatter_allgather(weft_schedule *schedule, const weft_circle *circle, int root, weft_buffer buffer)
{
    weft_circle tree = weft_circle_from(circle, root);
    int me = tree.position;
    char *data = me ? weft_plan_room_for(schedule, buffer) : weft_plan_packed(schedule, buffer);
    shares s = {data, 0, weft_divide_up(buffer.bytes, tree.size), buffer.bytes};
    scatter_shares(schedule, &tree, &s);
    for (int step = 0; step < tree.size - 1; step++) { /* the root has it all, and its buffer may be read-only */
        weft_plan_wait(schedule);
        if (me != tree.size - 1)
            weft_plan_send(schedule, &tree, me + 1, shares_span(&s, weft_circle_wrap(&tree, me - step), 1));
        if (me)
            weft_plan_receive(schedule, &tree, me - 1, shares_span(&s, weft_circle_wrap(&tree, me - step - 1), 1));
    }
    if (me)
        weft_plan_unpack(schedule, buffer, data);
}

void weft_gather_linear(weft_schedule *schedule, const weft_circle *circle, int root, weft_buffer own,
                        const weft_blocks *blocks)
{
    if (circle->position != root) {
        weft_plan_send(schedule, circle, root, own);
        return;
    }
    bool large = own.bytes > WEFT_INLINE_BYTES; /* then the senders can be at work during the root's own copy */
    if (!large)
        weft_plan_copy(schedule, weft_block_at(blocks, root), own);
    for (int position = 0; position < circle->size; position++)
        if (position != root)
            weft_plan_receive(schedule, circle, position, weft_block_at(blocks, position));
    if (large)
        weft_plan_copy(schedule, weft_block_at(blocks, root), own);
}

void weft_scatter_linear(weft_schedule *schedule, const weft_circle *circle, int root, const weft_blocks *blocks,
                         weft_buffer own)
{
    if (circle->position != root) {
        weft_plan_receive(schedule, circle, root, own);
        return;
    }
    for (int step = 1; step < circle->size; step++)
        weft_plan_send(schedule, circle, root + step, weft_block_at(blocks, weft_circle_wrap(circle, root + step)));
    weft_plan_copy(schedule, own, weft_block_at(blocks, root));
}

/* Room for the blocks of the caller's subtree. */
static shares subtree_shares(weft_schedule *schedule, const weft_circle *tree, int64_t share)
{
    int64_t count = weft_min(span_of(tree, 2), tree->size - tree->position);
    return (shares){weft_plan_scratch(schedule, count * share), tree->position, share, tree->size * share};
}

void weft_gather_tree(weft_schedule *schedule, const weft_circle *circle, int root, weft_buffer own,
                      const weft_blocks *blocks)
{
    weft_circle tree = weft_circle_from(circle, root);
    int64_t me = tree.position, span = span_of(&tree, 2);
    shares s = subtree_shares(schedule, &tree, own.bytes);
    weft_plan_copy(schedule, shares_span(&s, me, 1), own);
    for (int64_t step = 1; step < span && me + step < tree.size; step *= 2)
        weft_plan_receive(schedule, &tree, me + step, shares_span(&s, me + step, step));
    weft_plan_wait(schedule);
    if (me) {
        weft_plan_send(schedule, &tree, me - span, shares_span(&s, me, span));
        return;
    }
    weft_plan_copy(schedule, weft_blocks_span(blocks, root, tree.size - root), shares_span(&s, 0, tree.size - root));
    weft_plan_copy(schedule, weft_blocks_span(blocks, 0, root), shares_span(&s, tree.size - root, root));
}

void weft_scatter_tree(weft_schedule *schedule, const weft_circle *circle, int root, const weft_blocks *blocks,
                       weft_buffer own)
{
    weft_circle tree = weft_circle_from(circle, root);
    shares s = subtree_shares(schedule, &tree, own.bytes);
    if (tree.position == 0) {
        weft_plan_copy(schedule, shares_span(&s, 0, tree.size - root),
                       weft_blocks_span(blocks, root, tree.size - root));
        weft_plan_copy(schedule, shares_span(&s, tree.size - root, root), weft_blocks_span(blocks, 0, root));
    }
    scatter_shares(schedule, &tree, &s);
    weft_plan_copy(schedule, own, tree.position ? shares_span(&s, tree.position, 1) : weft_block_at(blocks, root));
}

void weft_allgather_direct(weft_schedule *schedule, const weft_circle *circle, weft_buffer own,
                           const weft_blocks *blocks)
{
    int me = circle->position;
    for (int step = 1; step < circle->size; step++)
        weft_plan_send(schedule, circle, me + step, own);
    weft_plan_copy(schedule, weft_block_at(blocks, me), own);
    for (int step = 1; step < circle->size; step++)
        weft_plan_receive(schedule, circle, me - step, weft_block_at(blocks, weft_circle_wrap(circle, me - step)));
}

void weft_allgather_ring(weft_schedule *schedule, const weft_circle *circle, weft_buffer own, const weft_blocks *blocks)
{
    int me = circle->position;
    weft_plan_copy(schedule, weft_block_at(blocks, me), own);
    for (int step = 0; step < circle->size - 1; step++) {
        weft_plan_wait(schedule);
        weft_plan_send(schedule, circle, me + 1, weft_block_at(blocks, weft_circle_wrap(circle, me - step)));
        weft_plan_receive(schedule, circle, me - 1, weft_block_at(blocks, weft_circle_wrap(circle, me - step - 1)));
    }
}

void weft_allgather_bruck(weft_schedule *schedule, const weft_circle *circle, weft_buffer own,
                          const weft_blocks *blocks)
{
    int me = circle->position, size = circle->size;
    int64_t *starts = WEFT_NEW_ARRAY(int64_t, size + 1); /* of the blocks from this rank's onwards, packed */
    for (int i = 0; i < size; i++)
        starts[i + 1] = starts[i] + weft_block_at(blocks, weft_circle_wrap(circle, me + i)).bytes;
    char *all = weft_plan_scratch(schedule, starts[size]);
    weft_plan_copy(schedule, weft_bytes(all, starts[1]), own);
    for (int64_t held = 1; held < size; held *= 2) {
        int64_t count = weft_min(held, size - held);
        weft_plan_wait(schedule);
        weft_plan_send(schedule, circle, me - held, weft_bytes(all, starts[count]));
        weft_plan_receive(schedule, circle, me + held,
                          weft_bytes(all + starts[held], starts[held + count] - starts[held]));
    }
    weft_plan_wait(schedule);
    if (weft_blocks_even(blocks)) {
        weft_plan_copy(schedule, weft_blocks_span(blocks, me, size - me), weft_bytes(all, starts[size - me]));
        weft_plan_copy(schedule, weft_blocks_span(blocks, 0, me),
                       weft_bytes(all + starts[size - me], starts[size] - starts[size - me]));
    }
    for (int i = 0; i < size && !weft_blocks_even(blocks); i++)
        weft_plan_copy(schedule, weft_block_at(blocks, weft_circle_wrap(circle, me + i)),
                       weft_bytes(all + starts[i], starts[i + 1] - starts[i]));
    free(starts);
}

/* Both ends know when a block is empty, so none is sent. */
static void send_block(weft_schedule *schedule, const weft_circle *circle, int position, const weft_blocks *blocks)
{
    weft_buffer block = weft_block_at(blocks, weft_circle_wrap(circle, position));
    if (block.bytes)
        weft_plan_send(schedule, circle, position, block);
}

static void receive_block(weft_schedule *schedule, const weft_circle *circle, int position, const weft_blocks *blocks)
{
    weft_buffer block = weft_block_at(blocks, weft_circle_wrap(circle, position));
    if (block.bytes)
        weft_plan_receive(schedule, circle, position, block);
}

void weft_alltoall_direct(weft_schedule *schedule, const weft_circle *circle, const weft_blocks *in,
                          const weft_blocks *out)
{
    int me = circle->position;
    for (int step = 1; step < circle->size; step++)
        send_block(schedule, circle, me + step, in);
    weft_plan_copy(schedule, weft_block_at(out, me), weft_block_at(in, me));
    for (int step = 1; step < circle->size; step++)
        receive_block(schedule, circle, me - step, out);
}

void weft_alltoall_pairwise(weft_schedule *schedule, const weft_circle *circle, const weft_blocks *in,
                            const weft_blocks *out)
{
    int me = circle->position;
    weft_plan_copy(schedule, weft_block_at(out, me), weft_block_at(in, me));
    for (int step = 1; step < circle->size; step++) {
        weft_plan_wait(schedule);
        send_block(schedule, circle, me + step, in);
        receive_block(schedule, circle, me - step, out);
    }
}

/* Moves the blocks of ALL whose index has the bit DISTANCE to or from PACKED, and returns their bytes. */
static int64_t move_by_bit(weft_schedule *schedule, char *all, int size, int64_t block, int64_t distance, char *packed,
                           bool packing)
{
    int64_t bytes = 0;
    for (int64_t first = distance; first < size; first += 2 * distance) {
        int64_t run = weft_min(distance, size - first) * block;
        weft_buffer spread = weft_bytes(all + first * block, run), together = weft_bytes(packed + bytes, run);
        weft_plan_copy(schedule, packing ? together : spread, packing ? spread : together);
        bytes += run;
    }
    return bytes;
}

void weft_alltoall_bruck(weft_schedule *schedule, const weft_circle *circle, const weft_blocks *in,
                         const weft_blocks *out)
{
    int me = circle->position, size = circle->size;
    int64_t block = weft_block_at(out, 0).bytes, half = (size + 1) / 2 * block;
    char *all = weft_plan_scratch(schedule, size * block + 2 * half), *outgoing = all + size * block,
         *incoming = outgoing + half;
    weft_plan_copy(schedule, weft_bytes(all, (size - me) * block), weft_blocks_span(in, me, size - me));
    weft_plan_copy(schedule, weft_bytes(all + (size - me) * block, me * block), weft_blocks_span(in, 0, me));
    for (int64_t distance = 1; distance < size; distance *= 2) {
        int64_t bytes = move_by_bit(schedule, all, size, block, distance, outgoing, true);
        weft_plan_send(schedule, circle, me + distance, weft_bytes(outgoing, bytes));
        weft_plan_receive(schedule, circle, me - distance, weft_bytes(incoming, bytes));
        weft_plan_wait(schedule);
        move_by_bit(schedule, all, size, block, distance, incoming, false);
    }
    for (int i = 0; i < size; i++)
        weft_plan_copy(schedule, weft_block_at(out, weft_circle_wrap(circle, me - i)),
                       weft_bytes(all + i * block, block));
}
