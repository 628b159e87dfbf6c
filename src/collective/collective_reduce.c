/* The choice of algorithm for collectives that combine data. */
#include "collective/algorithms.h"
#include "collective/collective.h"
#include "collective/tiers.h"

/* Positions of the tunables' words. */
enum { REDUCE_TREE = 2, DOUBLING = 2, RABENSEIFNER, RING };
enum { SCATTER_PAIRWISE = 2, SCATTER_TREE };

enum {
    SHARED_WORK = 32 << 10, /* bytes that one rank would have to read before the ranks share the reducing */
    LARGE = 16 << 10,
    HUGE_PER_RANK = 512 << 10,
};

/* A new team's messages would combine in another order than its board, and the same call should give the same bits. */
WEFT_INLINE weft_tiers *tiers_for_reducing(weft_schedule *schedule)
{
    schedule->team->lasting = true;
    return weft_tiers_of(schedule->team);
}

WEFT_INLINE weft_board *board_for(weft_schedule *schedule, weft_tier *tier, int64_t choice)
{
    bool fits = schedule->reduction.element_bytes <= 16 ||
                schedule->reduction.element_bytes <= weft_board_element_limit(tier->circle.size);
    return choice <= WEFT_ON_BOARD && fits ? weft_tier_board(schedule, tier) : NULL;
}

WEFT_INLINE weft_board_op *on_board(weft_schedule *schedule, weft_board *board, weft_board_kind kind, int root,
                                    const char *in, char *out, int64_t bytes)
{
    weft_board_op *op = weft_plan_board(schedule, board, kind, root, bytes);
    op->in = weft_bytes(in, bytes);
    op->out = weft_bytes(out, bytes);
    weft_board_prepare(op);
    return op;
}

static void by_messages(weft_schedule *schedule, const weft_circle *circle, int64_t choice, int root, const char *in,
                        char *out, int64_t bytes)
{
    bool commutative = schedule->reduction.commutative;
    if (choice <= WEFT_ON_BOARD)
        choice = bytes < LARGE                                                      ? DOUBLING
                 : bytes / circle->size >= HUGE_PER_RANK && root == WEFT_EVERY_RANK ? RING
                                                                                    : RABENSEIFNER;
    weft_plan_wait(schedule);
    if (root != WEFT_EVERY_RANK)
        (choice == REDUCE_TREE ? weft_reduce_tree : weft_reduce_rabenseifner)(schedule, circle, root, in, out, bytes);
    else if (choice == DOUBLING)
        weft_allreduce_doubling(schedule, circle, in, out, bytes);
    else
        (choice == RING && commutative ? weft_allreduce_ring : weft_allreduce_rabenseifner)(schedule, circle, in, out,
                                                                                            bytes);
}

/* Reduces within one group, to ROOT or to WEFT_EVERY_RANK. */
WEFT_INLINE void reduce_in(weft_schedule *schedule, weft_tier *tier, int64_t choice, int root, const char *in,
                           char *out, int64_t bytes)
{
    const weft_circle *circle = &tier->circle;
    if (circle->size == 1) {
        weft_plan_wait(schedule);
        weft_plan_copy(schedule, weft_bytes(out, bytes), weft_bytes(in, bytes));
        return;
    }
    choice = weft_choice_in(tier, choice);
    weft_board *board = board_for(schedule, tier, choice);
    if (!board) {
        by_messages(schedule, circle, choice, root, in, out, bytes);
        return;
    }
    bool shared = circle->size > 2 && bytes * circle->size > SHARED_WORK * (root == WEFT_EVERY_RANK ? 1 : 8);
    bool away = root != WEFT_EVERY_RANK && root != circle->position;
    weft_board_op *op = on_board(schedule, board, shared ? WEFT_BOARD_SHARED_REDUCE : WEFT_BOARD_REDUCE, root, in,
                                 away ? NULL : out, bytes);
    if (shared && away)
        op->out.base = weft_plan_scratch(schedule, op->piece);
}

static bool goes_by_tiers(const weft_schedule *schedule, const weft_tiers *tiers, int64_t choice)
{
    return weft_tiers_apply(tiers, choice) && (schedule->reduction.commutative || tiers->consecutive);
}

/* Reduces to the top tier's ranks, each of which gets its part in WORK. Returns where this rank's part is. */
static const char *ascend(weft_schedule *schedule, weft_tiers *tiers, const char *in, char *work, int64_t bytes)
{
    for (weft_tier *tier = tiers->tier; tier < &tiers->tier[tiers->count - 1] && tier->circle.size; tier++) {
        if (tier->circle.size == 1)
            continue;
        reduce_in(schedule, tier, WEFT_CHOOSE, 0, in, work, bytes);
        in = work;
    }
    return in;
}

void weft_plan_allreduce(weft_schedule *schedule, const char *in, char *out, int64_t bytes)
{
    weft_tiers *tiers = tiers_for_reducing(schedule);
    weft_tier *top = &tiers->whole;
    bool by_tiers = goes_by_tiers(schedule, tiers, weft_tunables.allreduce);
    if (bytes == 0)
        return;
    if (by_tiers) {
        in = ascend(schedule, tiers, in, out, bytes);
        top = &tiers->tier[tiers->count - 1];
    }
    if (top->circle.size)
        reduce_in(schedule, top, weft_tunables.allreduce, WEFT_EVERY_RANK, in, out, bytes);
    if (by_tiers)
        weft_plan_descend(schedule, tiers->count - 1, weft_bytes(out, bytes));
}

void weft_plan_reduce(weft_schedule *schedule, int root, const char *in, char *out, int64_t bytes)
{
    weft_tiers *tiers = tiers_for_reducing(schedule);
    if (bytes == 0)
        return;
    if (!goes_by_tiers(schedule, tiers, weft_tunables.reduce)) {
        reduce_in(schedule, &tiers->whole, weft_tunables.reduce, root, in, out, bytes);
        return;
    }
    const weft_circle *all = &tiers->whole.circle;
    weft_tier *top = &tiers->tier[tiers->count - 1];
    int holder = tiers->count > 1 ? top[-1].leader_of[root] : root;
    char *work = all->position == root                 ? out
                 : tiers->tier[0].circle.position == 0 ? weft_plan_scratch(schedule, bytes)
                                                       : NULL;
    in = ascend(schedule, tiers, in, work, bytes);
    if (top->circle.size)
        reduce_in(schedule, top, weft_tunables.reduce, weft_tier_position(top, holder), in, work, bytes);
    weft_plan_wait(schedule);
    if (holder != root && all->position == holder)
        weft_plan_send(schedule, all, root, weft_bytes(work, bytes));
    else if (holder != root && all->position == root)
        weft_plan_receive(schedule, all, holder, weft_bytes(out, bytes));
}

void weft_plan_scan(weft_schedule *schedule, bool exclusive, const char *in, char *out, int64_t bytes)
{
    weft_tiers *tiers = tiers_for_reducing(schedule);
    int size = tiers->whole.circle.size;
    if (bytes == 0)
        return;
    /* On a board the last rank reads every other's data. */
    bool cheap = size > 1 &&
                 (weft_tunables.scan == WEFT_ON_BOARD || size <= 8 || (!tiers->count && bytes * size <= SHARED_WORK));
    weft_board *board = cheap ? board_for(schedule, &tiers->whole, weft_tunables.scan) : NULL;
    if (board)
        on_board(schedule, board, exclusive ? WEFT_BOARD_EXSCAN : WEFT_BOARD_SCAN, WEFT_EVERY_RANK, in, out, bytes);
    else
        weft_scan_doubling(schedule, &tiers->whole.circle, exclusive, in, out, bytes);
}

static void reduce_then_scatter(weft_schedule *schedule, const weft_circle *all, const weft_blocks *in, weft_buffer own)
{
    weft_buffer last = weft_block_at(in, all->size - 1);
    int64_t total = last.base + last.bytes - in->base;
    weft_blocks sums = *in;
    sums.base = all->position == 0 ? weft_plan_scratch(schedule, total) : NULL;
    weft_plan_reduce(schedule, 0, in->base, sums.base, total);
    weft_plan_wait(schedule);
    weft_scatter_linear(schedule, all, 0, &sums, own);
}

void weft_plan_reduce_scatter(weft_schedule *schedule, const weft_blocks *in, char *out)
{
    weft_tiers *tiers = tiers_for_reducing(schedule);
    const weft_circle *all = &tiers->whole.circle;
    int64_t choice = weft_tunables.reduce_scatter, largest = weft_blocks_largest(in, all->size);
    weft_buffer own = weft_bytes(out, weft_block_at(in, all->position).bytes);
    if (largest == 0)
        return;
    weft_board *board = all->size > 1 ? board_for(schedule, &tiers->whole, choice) : NULL;
    if (!board && (all->size == 1 || !schedule->reduction.commutative || choice == SCATTER_TREE ||
                   (choice <= WEFT_ON_BOARD && largest * all->size < LARGE))) {
        reduce_then_scatter(schedule, all, in, own);
        return;
    }
    char *result = out == in->base ? weft_plan_scratch(schedule, own.bytes) : out;
    if (board) {
        weft_board_op *op =
            on_board(schedule, board, WEFT_BOARD_REDUCE_SCATTER, WEFT_EVERY_RANK, NULL, result, largest);
        op->in_blocks = weft_plan_keep_blocks(schedule, in);
        op->out.bytes = own.bytes;
    } else {
        weft_reduce_scatter_pairwise(schedule, all, in, result);
    }
    weft_plan_unpack(schedule, own, result);
}

void weft_team_allreduce(weft_team *team, weft_operation operation, int64_t *values, int count)
{
    weft_schedule room, *schedule = weft_schedule_for(&room, team, WEFT_BLOCKING);
    schedule->reduction = (weft_reduction){
        .kernel = (*weft_kernels)[WEFT_I64][operation], .element_bytes = sizeof *values, .commutative = true};
    weft_plan_allreduce(schedule, (char *)values, (char *)values, count * (int64_t)sizeof *values);
    weft_schedule_launch(schedule, NULL);
}
