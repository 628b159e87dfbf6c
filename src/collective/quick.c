#include "collective/quick.h"

#include "base/error.h"
#include "collective/board_rounds.h"
#include "collective/tiers.h"
#include "message/message.h"
#include "message/wait.h"

_Static_assert((int)WEFT_QUICK_BYTES == (int)BOARD_INLINE_BYTES, "a quick post lies in its slot");

enum { LOOK_AHEAD = 4 }; /* rounds, for ranks that take turns on a core and so run far ahead of each other */

/* The one board of the whole team, if it has one and the tunable's CHOICE allows it. */
WEFT_INLINE weft_board *board_of(const weft_team *team, int64_t choice)
{
    const weft_tiers *tiers = team->tiers;
    return tiers && !tiers->count && choice <= WEFT_ON_BOARD ? tiers->whole.board : NULL;
}

/* Takes the lock and the next round, if the board is idle and has a free slot. */
WEFT_INLINE weft_board *begin(weft_team *team, int64_t choice, bool posts)
{
    weft_board *board = board_of(team, choice);
    if (!board)
        return NULL;
    weft_lock_acquire(&board->lane->lock);
    bool idle = board->serving == board->tickets;
    if (WEFT_LIKELY(idle))
        board->starts[board->next_round % BOARD_SLOTS] = board->area_end;
    if (WEFT_UNLIKELY(!idle || (posts && !board_reserve(board, board->next_round, 0)))) {
        weft_lock_release(&board->lane->lock);
        return NULL;
    }
    team->collectives++;
    return board;
}

WEFT_INLINE void post(weft_board *board, const char *data, int64_t bytes)
{
    weft_copy_small(board_slot_of(board, board->position, board->next_round)->data, data, (size_t)bytes);
    board_post(board, board->next_round, 0, bytes);
    if (board->crowded) /* the fence after a post waits for its line */
        weft_prefetch_write(board_slot_of(board, board->position, board->next_round + LOOK_AHEAD));
}

typedef struct {
    weft_task task;
    weft_board *board;
    int position;
} awaited_post;

static void nudge(weft_task *task) { weft_board_nudge(((awaited_post *)task)->board); }

static int awaited_peer(weft_task *task)
{
    const awaited_post *awaited = (awaited_post *)task;
    return awaited->board->ranks[awaited->position].peer;
}

WEFT_INLINE board_pair_cell *pair_cell(const weft_board *board, int position)
{
    return &board->pair[position][board->pair_turn % 2];
}

WEFT_INLINE bool has_come(const weft_board *board, int position, bool in_pair)
{
    if (in_pair) /* acquire pairs with the release in meet_in_pair() */
        return atomic_load_explicit(&pair_cell(board, position)->turn, memory_order_acquire) == board->pair_turn;
    return board_has_posted(board, position, board->next_round);
}

WEFT_NOINLINE static void await_slowly(weft_team *team, weft_board *board, int position, bool in_pair)
{
    static const weft_task_class awaiting = {.nudge = nudge, .awaited_peer = awaited_peer};
    awaited_post awaited = {{.class = &awaiting}, board, position};
    board_wake_sleepers(board);
    WEFT_WAIT_UNTIL(has_come(board, position, in_pair), .lane = board->lane, .context = &team->context,
                    .task = &awaited.task);
}

WEFT_INLINE void await_post(weft_team *team, weft_board *board, int position, bool in_pair)
{
    for (uint32_t turns = 0; !has_come(board, position, in_pair); turns++) {
        if (turns >= board->lane->quick_turns / 2) {
            await_slowly(team, board, position, in_pair);
            return;
        }
        weft_relax();
    }
}

/* Returns POSITION's slot, once it has posted. */
WEFT_INLINE const board_slot *await(weft_team *team, weft_board *board, int position)
{
    await_post(team, board, position, false);
    return board_slot_of(board, position, board->next_round);
}

WEFT_INLINE bool end(weft_board *board, bool heard_from_all)
{
    if (heard_from_all)
        board->all_done = board->next_round;
    board_finish_round(board, board->next_round++);
    board_wake_sleepers(board);
    weft_lock_release(&board->lane->lock);
    return true;
}

WEFT_INLINE bool agrees(uint32_t total, int64_t bytes, int *error)
{
    if (WEFT_UNLIKELY(total != bytes))
        *error = WEFT_FAIL(WEFT_ERR_TRUNCATE, WEFT_COLLECTIVE_MISMATCH);
    return total == bytes;
}

/* This is no round of the board, so both ranks must take it: the conditions hold on both or on neither. */
WEFT_INLINE bool meet_in_pair(weft_team *team, int64_t choice, const weft_quick_operands *o, int *error)
{
    weft_board *board = board_of(team, choice);
    if (!board || board->size != 2 || o->bytes > (int64_t)sizeof(board->pair[0]->data))
        return false;
    weft_lock_acquire(&board->lane->lock);
    team->collectives++;
    board->pair_turn++;
    board_pair_cell *own = pair_cell(board, board->position), *other = pair_cell(board, !board->position);
    weft_copy_small(own->data, o->in, (size_t)o->bytes);
    own->total = (uint32_t)o->bytes;
    atomic_store_explicit(&own->turn, board->pair_turn, memory_order_release);
    await_post(team, board, !board->position, true);
    if (o->bytes && agrees(other->total, o->bytes, error))
        o->kernel(o->out, board->position ? other->data : o->in, board->position ? o->in : other->data, o->bytes);
    board_wake_sleepers(board);
    weft_lock_release(&board->lane->lock);
    return true;
}

bool weft_quick_barrier(weft_team *team)
{
    if (meet_in_pair(team, weft_tunables.barrier, &(weft_quick_operands){0}, NULL))
        return true;
    weft_board *board = begin(team, weft_tunables.barrier, true);
    if (!board)
        return false;
    post(board, NULL, 0);
    for (int position = 0; position < board->size; position++)
        if (position != board->position)
            await(team, board, position);
    return end(board, true);
}

bool weft_quick_bcast(weft_team *team, int root, char *data, int64_t bytes, int *error)
{
    weft_board *board = begin(team, weft_tunables.bcast, root == team->context.rank);
    if (!board)
        return false;
    if (root == board->position) {
        post(board, data, bytes);
    } else {
        const board_slot *slot = await(team, board, root);
        if (agrees(slot->total, bytes, error))
            weft_copy_small(data, slot->data, (size_t)bytes);
    }
    return end(board, false);
}

/* Combines the posts of the first COUNT ranks, from the right as the general way does. This rank's is IN. */
WEFT_INLINE void fold(weft_team *team, weft_board *board, int count, const weft_quick_operands *o, int *error)
{
    _Alignas(16) char sum[WEFT_QUICK_BYTES]; /* `out` may be `in` */
    const char *right = NULL;
    for (int position = count - 1; position >= 0; position--) {
        const board_slot *slot = position == board->position ? NULL : await(team, board, position);
        const char *part = slot && agrees(slot->total, o->bytes, error) ? slot->data : o->in;
        if (right)
            o->kernel(position ? sum : o->out, part, right, o->bytes);
        else if (count == 1 && part != o->out)
            weft_copy_small(o->out, part, (size_t)o->bytes);
        right = right ? sum : part;
    }
}

bool weft_quick_reduce(weft_team *team, int root, const weft_quick_operands *operands, int *error)
{
    if (root == WEFT_EVERY_RANK && meet_in_pair(team, weft_tunables.allreduce, operands, error))
        return true;
    bool posts = root != team->context.rank, folds = !posts || root == WEFT_EVERY_RANK;
    weft_board *board = begin(team, root == WEFT_EVERY_RANK ? weft_tunables.allreduce : weft_tunables.reduce, posts);
    if (!board)
        return false;
    if (posts)
        post(board, operands->in, operands->bytes);
    if (folds)
        fold(team, board, board->size, operands, error);
    return end(board, folds);
}

bool weft_quick_scan(weft_team *team, bool exclusive, const weft_quick_operands *operands, int *error)
{
    bool posts = team->context.rank < team->context.size - 1;
    weft_board *board = begin(team, weft_tunables.scan, posts);
    if (!board)
        return false;
    if (posts)
        post(board, operands->in, operands->bytes);
    for (int position = 0; board->crowded && position < board->position; position++)
        __builtin_prefetch(board_slot_of(board, position, board->next_round + LOOK_AHEAD));
    fold(team, board, board->position + !exclusive, operands, error);
    return end(board, false);
}

bool weft_quick_exchange(weft_team *team, bool personal, const char *in, char *out, int64_t bytes, int *error)
{
    weft_board *board = begin(team, personal ? weft_tunables.alltoall : weft_tunables.allgather, true);
    if (!board)
        return false;
    board_slot *own = board_slot_of(board, board->position, board->next_round);
    weft_copy_small(own->data, in, (size_t)(personal ? bytes * board->size : bytes));
    board_post(board, board->next_round, 0, bytes);
    int64_t skip = personal ? board->position * bytes : 0;
    if (in + skip != out + board->position * bytes)
        weft_copy_small(out + board->position * bytes, in + skip, (size_t)bytes);
    for (int position = 0; position < board->size; position++) {
        const board_slot *slot = position == board->position ? NULL : await(team, board, position);
        if (slot && agrees(slot->total, bytes, error))
            weft_copy_small(out + position * bytes, slot->data + skip, (size_t)bytes);
    }
    return end(board, true);
}
