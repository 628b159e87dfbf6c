/* The choice of algorithm for collectives that only move data. */
#include "collective/algorithms.h"
#include "collective/collective.h"
#include "collective/quick.h"
#include "collective/tiers.h"

/* Positions of the tunables' words. */
enum { BCAST_TREE = 2, BCAST_SCATTER_ALLGATHER };
enum { GATHER_LINEAR = 1, GATHER_TREE };
enum { DIRECT = 2, BRUCK, RING, PAIRWISE = RING };

enum {
    LATENCY = 400,
    GAP = 100,      /* nanoseconds for a small message, and between two */
    FEW_RANKS = 32, /* a rank may exchange with so many at once */
    SMALL_BLOCK = 512,
    MEDIUM_TOTAL = 128 << 10,
    LARGE_BCAST = 256 << 10,
};

static int radix_for(const weft_circle *circle, int64_t bytes)
{
    if (weft_tunables.radix)
        return (int)weft_max(weft_tunables.radix, 2);
    return circle->size <= 2 ? 2 : weft_best_radix(circle->size, LATENCY + bytes / 8, GAP + bytes / 8);
}

WEFT_INLINE void signal_on_board(weft_schedule *schedule, weft_board *board, int root)
{
    weft_board_op *op = weft_plan_board(schedule, board, WEFT_BOARD_REDUCE, root, 0);
    op->in = op->out = weft_bytes(NULL, 0);
    weft_board_prepare(op);
}

static void bcast_in(weft_schedule *schedule, weft_tier *tier, int root, weft_buffer buffer)
{
    const weft_circle *circle = &tier->circle;
    if (circle->size <= 1)
        return;
    int64_t choice = weft_choice_in(tier, weft_tunables.bcast);
    weft_board *board = choice <= WEFT_ON_BOARD ? weft_tier_board(schedule, tier) : NULL;
    weft_plan_wait(schedule);
    if (board) {
        weft_board_op *op = weft_plan_board(schedule, board, WEFT_BOARD_BCAST, root, buffer.bytes);
        op->in = buffer;
        weft_plan_hold(schedule, buffer.layout);
        weft_board_prepare(op);
    } else if (choice == BCAST_SCATTER_ALLGATHER ||
               (choice <= WEFT_ON_BOARD && circle->size > 4 && buffer.bytes >= LARGE_BCAST)) {
        weft_bcast_scatter_allgather(schedule, circle, root, buffer);
    } else {
        weft_bcast_tree(schedule, circle, root, radix_for(circle, buffer.bytes), buffer);
    }
}

void weft_plan_descend(weft_schedule *schedule, int tiers_below, weft_buffer buffer)
{
    for (int level = tiers_below - 1; level >= 0; level--)
        bcast_in(schedule, &schedule->team->tiers->tier[level], 0, buffer);
}

static void barrier_in(weft_schedule *schedule, weft_tier *tier, int root)
{
    const weft_circle *circle = &tier->circle;
    if (circle->size <= 1)
        return;
    weft_board *board =
        weft_choice_in(tier, weft_tunables.barrier) <= WEFT_ON_BOARD ? weft_tier_board(schedule, tier) : NULL;
    if (board) {
        signal_on_board(schedule, board, root);
    } else if (root == WEFT_EVERY_RANK) {
        weft_barrier_dissemination(schedule, circle, radix_for(circle, 0));
    } else {
        weft_blocks nothing = weft_even_bytes(NULL, 0);
        weft_plan_wait(schedule);
        weft_gather_linear(schedule, circle, root, weft_bytes(NULL, 0), &nothing);
    }
}

void weft_plan_barrier(weft_schedule *schedule)
{
    weft_tiers *tiers = weft_tiers_of(schedule->team);
    if (!weft_tiers_apply(tiers, weft_tunables.barrier)) {
        barrier_in(schedule, &tiers->whole, WEFT_EVERY_RANK);
        return;
    }
    for (int level = 0; level < tiers->count; level++)
        barrier_in(schedule, &tiers->tier[level], level < tiers->count - 1 ? 0 : WEFT_EVERY_RANK);
    weft_plan_descend(schedule, tiers->count - 1, weft_bytes(NULL, 0));
}

/* The data rise through the groups that hold the root, and then descend through the others. */
static void bcast_from_tier(weft_schedule *schedule, weft_tiers *tiers, int level, int root, weft_buffer buffer)
{
    weft_tier *tier = &tiers->tier[level];
    int position = weft_tier_position(tier, root);
    if (position >= 0)
        bcast_in(schedule, tier, position, buffer);
    if (tier->leader_of && tier->circle.position == 0)
        bcast_from_tier(schedule, tiers, level + 1, tier->leader_of[root], buffer);
    if (position < 0)
        bcast_in(schedule, tier, 0, buffer);
}

void weft_plan_bcast(weft_schedule *schedule, int root, weft_buffer buffer)
{
    weft_tiers *tiers = weft_tiers_of(schedule->team);
    if (weft_tiers_apply(tiers, weft_tunables.bcast))
        bcast_from_tier(schedule, tiers, 0, root, buffer);
    else
        bcast_in(schedule, &tiers->whole, root, buffer);
}

static bool prefers_tree(const weft_circle *circle, bool even, int64_t bytes)
{
    return even && (weft_tunables.gather == WEFT_CHOOSE ? circle->size > FEW_RANKS && bytes <= SMALL_BLOCK
                                                        : weft_tunables.gather == GATHER_TREE);
}

void weft_plan_gather(weft_schedule *schedule, int root, bool even, weft_buffer own, const weft_blocks *blocks)
{
    weft_circle all = weft_whole_team(schedule->team);
    (prefers_tree(&all, even, own.bytes) ? weft_gather_tree : weft_gather_linear)(schedule, &all, root, own, blocks);
}

void weft_plan_scatter(weft_schedule *schedule, int root, bool even, const weft_blocks *blocks, weft_buffer own)
{
    weft_circle all = weft_whole_team(schedule->team);
    (prefers_tree(&all, even, own.bytes) ? weft_scatter_tree : weft_scatter_linear)(schedule, &all, root, blocks, own);
}

/* The ranks that each position of TIER speaks for, as blocks of UNIT bytes a rank at BASE, which is for rank ORIGIN.
 * END is the rank after the group's last. */
static weft_blocks spans_of(weft_schedule *schedule, const weft_tier *tier, char *base, int origin, int end,
                            int64_t unit)
{
    int size = tier->circle.size;
    int64_t *counts = weft_plan_scratch(schedule, 2 * (int64_t)sizeof *counts * size), *starts = counts + size;
    for (int position = 0; position < size; position++) {
        int first = tier->circle.ranks[position];
        starts[position] = (first - origin) * unit;
        counts[position] = ((position + 1 < size ? tier->circle.ranks[position + 1] : end) - first) * unit;
    }
    return (weft_blocks){base, &weft_byte_layout, 0, {counts, true}, {starts, true}, NULL};
}

static int end_of_group(const weft_tier *tier, int team_size)
{
    int end = tier->circle.ranks[0];
    while (end < team_size && (!tier->leader_of || tier->leader_of[end] == tier->circle.ranks[0]))
        end++;
    return end;
}

/* Gathers UNIT bytes from each rank to its node's first rank, or scatters them back. BASE is for the caller's rank. */
static void move_within_node(weft_schedule *schedule, const weft_tiers *tiers, bool gathering, char *base, int64_t unit)
{
    const weft_context *context = &schedule->team->context;
    for (int i = 0; i < tiers->count - 1; i++) {
        const weft_tier *tier = &tiers->tier[gathering ? i : tiers->count - 2 - i];
        if (tier->circle.size <= 1)
            continue;
        weft_blocks spans = spans_of(schedule, tier, base, context->rank, end_of_group(tier, context->size), unit);
        weft_buffer own = weft_block_at(&spans, tier->circle.position);
        weft_plan_wait(schedule);
        if (gathering)
            weft_gather_linear(schedule, &tier->circle, 0, own, &spans);
        else
            weft_scatter_linear(schedule, &tier->circle, 0, &spans, own);
    }
    weft_plan_wait(schedule);
}

static void allgather_by_messages(weft_schedule *schedule, const weft_circle *circle, int64_t largest, weft_buffer own,
                                  const weft_blocks *blocks)
{
    int64_t choice = weft_tunables.allgather;
    if (choice <= WEFT_ON_BOARD)
        choice = circle->size <= FEW_RANKS && (circle->size <= 4 || largest > SMALL_BLOCK) ? DIRECT
                 : largest * circle->size <= MEDIUM_TOTAL                                  ? BRUCK
                                                                                           : RING;
    (choice == DIRECT  ? weft_allgather_direct
     : choice == BRUCK ? weft_allgather_bruck
                       : weft_allgather_ring)(schedule, circle, own, blocks);
}

static void allgather_by_nodes(weft_schedule *schedule, const weft_tiers *tiers, weft_buffer own,
                               const weft_blocks *blocks)
{
    const weft_context *context = &schedule->team->context;
    const weft_tier *top = &tiers->tier[tiers->count - 1];
    weft_buffer whole = weft_blocks_span(blocks, 0, context->size);
    int64_t unit = whole.bytes / context->size;
    char *all = weft_plan_room_for(schedule, whole);
    weft_plan_copy(schedule, weft_bytes(all + context->rank * unit, unit), own);
    move_within_node(schedule, tiers, true, all + context->rank * unit, unit);
    if (top->circle.size) {
        weft_blocks spans = spans_of(schedule, top, all, 0, context->size, unit);
        allgather_by_messages(schedule, &top->circle, whole.bytes / top->circle.size,
                              weft_block_at(&spans, top->circle.position), &spans);
    }
    weft_plan_descend(schedule, tiers->count - 1, weft_bytes(all, whole.bytes));
    weft_plan_unpack(schedule, whole, all);
}

static bool can_combine_on_nodes(const weft_tiers *tiers, const weft_blocks *blocks)
{
    return !tiers->one_node && tiers->count > 1 && tiers->consecutive && weft_blocks_even(blocks);
}

/* A board spares a rank from copying for each reader. With one reader, a message's reuse of cache lines gains more. */
static bool pair_prefers_messages(const weft_circle *all, int64_t choice, int64_t block)
{
    return all->size == 2 && choice == WEFT_CHOOSE && block > WEFT_QUICK_BYTES;
}

void weft_plan_allgather(weft_schedule *schedule, weft_buffer own, const weft_blocks *blocks)
{
    weft_team *team = schedule->team;
    weft_circle all = weft_whole_team(team);
    int64_t largest = weft_blocks_largest(blocks, all.size);
    if (all.size == 1 || !weft_team_warm(schedule) || pair_prefers_messages(&all, weft_tunables.allgather, largest)) {
        allgather_by_messages(schedule, &all, largest, own, blocks);
        return;
    }
    weft_tiers *tiers = weft_tiers_of(team);
    weft_board *board = weft_tunables.allgather <= WEFT_ON_BOARD ? weft_tier_board(schedule, &tiers->whole) : NULL;
    if (board) {
        weft_board_op *op = weft_plan_board(schedule, board, WEFT_BOARD_ALLGATHER, WEFT_EVERY_RANK, largest);
        op->in = own;
        op->out_blocks = weft_plan_keep_blocks(schedule, blocks);
        weft_plan_hold(schedule, own.layout);
        weft_board_prepare(op);
        schedule->next_waits = false; /* the others read while this rank copies its own block */
        weft_plan_copy(schedule, weft_block_at(blocks, all.position), own);
    } else if (can_combine_on_nodes(tiers, blocks) && largest * all.size <= MEDIUM_TOTAL) {
        allgather_by_nodes(schedule, tiers, own, blocks);
    } else {
        allgather_by_messages(schedule, &all, largest, own, blocks);
    }
}

/* Rows are what each of a node's ranks sends, or receives. This turns ROWS rows of WIDTH bytes into one block for
 * each node, or back. */
static void transpose(weft_schedule *schedule, const weft_blocks *nodes, int node_count, char *rows, int row_count,
                      int64_t unit, int64_t width, bool to_nodes)
{
    for (int node = 0; node < node_count; node++) {
        weft_buffer block = weft_block_at(nodes, node);
        int64_t column = (block.base - nodes->base) / row_count, bytes = block.bytes / row_count;
        /* A block that goes out is by sending row; one that came in is by the remote senders. */
        weft_piece piece =
            to_nodes ? weft_piece_repeat((weft_piece){column, bytes, NULL}, row_count, width)
                     : weft_piece_repeat(weft_piece_repeat((weft_piece){column, unit, NULL}, row_count, width),
                                         bytes / unit, unit);
        weft_layout *layout = weft_layout_create(piece, 0);
        weft_buffer spread = weft_buffer_of(rows, 1, layout);
        weft_plan_adopt(schedule, layout);
        weft_plan_copy(schedule, to_nodes ? block : spread, to_nodes ? spread : block);
    }
}

static void alltoall_by_nodes(weft_schedule *schedule, const weft_tiers *tiers, const weft_blocks *in,
                              const weft_blocks *out)
{
    int size = schedule->team->context.size, rank = schedule->team->context.rank, row_count = 1;
    const weft_tier *top = &tiers->tier[tiers->count - 1];
    for (const weft_tier *tier = tiers->tier; tier < top && tier->circle.size && tier->circle.position == 0; tier++)
        row_count = end_of_group(tier, size) - rank;
    int64_t unit = weft_block_at(out, 0).bytes, width = size * unit;
    char *rows = weft_plan_scratch(schedule, row_count * width);
    weft_plan_copy(schedule, weft_bytes(rows, width), weft_blocks_span(in, 0, size));
    move_within_node(schedule, tiers, true, rows, width);
    if (top->circle.size) {
        weft_blocks outgoing =
            spans_of(schedule, top, weft_plan_scratch(schedule, row_count * width), 0, size, row_count * unit);
        weft_blocks incoming = outgoing;
        incoming.base = weft_plan_scratch(schedule, row_count * width);
        transpose(schedule, &outgoing, top->circle.size, rows, row_count, unit, width, true);
        weft_alltoall_direct(schedule, &top->circle, &outgoing, &incoming);
        weft_plan_wait(schedule);
        transpose(schedule, &incoming, top->circle.size, rows, row_count, unit, width, false);
    }
    move_within_node(schedule, tiers, false, rows, width);
    weft_plan_copy(schedule, weft_blocks_span(out, 0, size), weft_bytes(rows, width));
}

/* A packed copy of BLOCKS, to send from. */
static weft_blocks copy_of_blocks(weft_schedule *schedule, const weft_blocks *blocks, int size)
{
    if (weft_blocks_even(blocks)) {
        weft_buffer whole = weft_blocks_span(blocks, 0, size),
                    copy = weft_bytes(weft_plan_scratch(schedule, whole.bytes), whole.bytes);
        weft_plan_copy(schedule, copy, whole);
        return weft_even_bytes(copy.base, whole.bytes / size);
    }
    int64_t *counts = weft_plan_scratch(schedule, 2 * (int64_t)sizeof *counts * size), *starts = counts + size,
            total = 0;
    for (int position = 0; position < size; total += counts[position++]) {
        counts[position] = weft_block_at(blocks, position).bytes;
        starts[position] = total;
    }
    weft_blocks copy = {weft_plan_scratch(schedule, total), &weft_byte_layout, 0, {counts, true}, {starts, true}, NULL};
    for (int position = 0; position < size; position++)
        weft_plan_copy(schedule, weft_block_at(&copy, position), weft_block_at(blocks, position));
    return copy;
}

static void alltoall_by_messages(weft_schedule *schedule, const weft_circle *all, const weft_blocks *in,
                                 const weft_blocks *out)
{
    int64_t choice = weft_tunables.alltoall, block = weft_blocks_even(out) ? weft_block_at(out, 0).bytes : INT64_MAX;
    if (choice <= WEFT_ON_BOARD)
        choice = all->size <= FEW_RANKS || !weft_blocks_even(out) ? DIRECT
                 : block <= SMALL_BLOCK                           ? BRUCK
                 : block <= MEDIUM_TOTAL                          ? DIRECT
                                                                  : PAIRWISE;
    weft_blocks copy;
    if (!in) {
        copy = copy_of_blocks(schedule, out, all->size);
        in = &copy;
    }
    (choice == PAIRWISE                         ? weft_alltoall_pairwise
     : choice == BRUCK && weft_blocks_even(out) ? weft_alltoall_bruck
                                                : weft_alltoall_direct)(schedule, all, in, out);
}

void weft_plan_alltoall(weft_schedule *schedule, const weft_blocks *in, const weft_blocks *out)
{
    weft_circle all = weft_whole_team(schedule->team);
    if (all.size == 1 || !weft_blocks_even(out) || weft_tunables.alltoall > WEFT_ON_BOARD ||
        pair_prefers_messages(&all, weft_tunables.alltoall, weft_block_at(out, 0).bytes)) {
        alltoall_by_messages(schedule, &all, in, out);
        return;
    }
    weft_tiers *tiers = weft_tiers_of(schedule->team);
    weft_board *board = weft_tier_board(schedule, &tiers->whole);
    int64_t block = weft_block_at(out, 0).bytes;
    if (board) {
        weft_board_op *op = weft_plan_board(schedule, board, WEFT_BOARD_ALLTOALL, WEFT_EVERY_RANK, block);
        op->out_blocks = weft_plan_keep_blocks(schedule, out);
        op->in_blocks = in ? weft_plan_keep_blocks(schedule, in) : op->out_blocks;
        weft_board_prepare(op);
        schedule->next_waits = false;
        if (in)
            weft_plan_copy(schedule, weft_block_at(out, all.position), weft_block_at(in, all.position));
    } else if (can_combine_on_nodes(tiers, out) && block && block <= SMALL_BLOCK) {
        alltoall_by_nodes(schedule, tiers, in ? in : out, out);
    } else {
        alltoall_by_messages(schedule, &all, in, out);
    }
}

void weft_team_barrier(weft_team *team)
{
    if (weft_quick_barrier(team))
        return;
    weft_schedule room, *schedule = weft_schedule_for(&room, team, WEFT_BLOCKING);
    weft_plan_barrier(schedule);
    weft_schedule_launch(schedule, NULL);
}

void weft_team_bcast(weft_team *team, int root, void *data, int64_t bytes)
{
    weft_schedule room, *schedule = weft_schedule_for(&room, team, WEFT_BLOCKING);
    weft_plan_bcast(schedule, root, weft_bytes(data, bytes));
    weft_schedule_launch(schedule, NULL);
}

void weft_team_allgather(weft_team *team, const void *own, void *all, int64_t bytes_each)
{
    weft_schedule room, *schedule = weft_schedule_for(&room, team, WEFT_BLOCKING);
    weft_blocks blocks = weft_even_bytes(all, bytes_each);
    weft_plan_allgather(schedule, weft_bytes(own, bytes_each), &blocks);
    weft_schedule_launch(schedule, NULL);
}
