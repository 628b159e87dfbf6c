/* What each kind of operation posts and reads in a round. */
#include "base/error.h"
#include "collective/board_rounds.h"
#include "datatype/pack.h"

/* One round's share of the data. A sliced post has a part for each rank, `stride` apart. */
typedef struct {
    uint64_t number;
    int64_t at, length; /* within a block */
    int64_t stride, post_bytes;
} round_view;

static bool is_sliced(weft_board_kind kind)
{
    return kind == WEFT_BOARD_ALLTOALL || kind == WEFT_BOARD_REDUCE_SCATTER || kind == WEFT_BOARD_SHARED_REDUCE;
}

/* With a core each, ranks overlap their copying in small pieces. Without, each turn on a core should do all it can. */
static int64_t choose_piece(const weft_board_op *op)
{
    const weft_board *board = op->board;
    int64_t most = is_sliced(op->kind) ? BOARD_POST_LIMIT / board->size / WEFT_LINE * WEFT_LINE : BOARD_POST_LIMIT;
    bool one_way = op->root != WEFT_EVERY_RANK || op->kind == WEFT_BOARD_SCAN || op->kind == WEFT_BOARD_EXSCAN;
    int64_t piece = board->crowded ? most
                                   : weft_min(most, !one_way                 ? 64 << 10
                                                    : op->bytes <= 128 << 10 ? 16 << 10
                                                                             : 32 << 10);
    int64_t element = op->kind >= WEFT_BOARD_REDUCE ? op->reduction->element_bytes : 1;
    return weft_max(piece / element, 1) * element;
}

void weft_board_prepare(weft_board_op *op)
{
    op->piece = op->bytes;
    op->rounds = 1;
    if (op->bytes <= BOARD_INLINE_BYTES && !is_sliced(op->kind))
        return;
    op->piece = choose_piece(op);
    if (op->kind == WEFT_BOARD_SHARED_REDUCE) {
        int64_t element = op->reduction->element_bytes, size = op->board->size;
        int64_t pairs = weft_divide_up(op->bytes, op->piece * size);
        op->piece = weft_divide_up(op->bytes / element, pairs * size) * element; /* equal work for all */
        op->rounds = 2 * pairs;
    } else if (op->bytes > op->piece) {
        op->rounds = weft_divide_up(op->bytes, op->piece);
    }
}

void weft_board_enqueue(weft_board_op *op)
{
    weft_board *board = op->board;
    op->ticket = board->tickets++;
    op->first_round = board->next_round;
    board->next_round += (uint64_t)op->rounds;
    op->posted = op->consumed = op->taken = op->error = 0;
}

WEFT_INLINE round_view view_of(const weft_board_op *op, int64_t index)
{
    round_view round = {.number = op->first_round + (uint64_t)index, .at = index * op->piece};
    int parts = is_sliced(op->kind) ? op->board->size : 1;
    if (op->kind == WEFT_BOARD_SHARED_REDUCE) {
        round.at = index / 2 * op->piece * parts;
        round.length = op->piece;
        parts = index % 2 ? 1 : parts;
    } else {
        round.length = weft_min(op->piece, op->bytes - round.at);
    }
    round.stride = round.length > WEFT_LINE && parts > 1 ? weft_round_up(round.length, WEFT_LINE) : round.length;
    round.post_bytes = round.stride * parts;
    return round;
}

/* How much of the round's range lies in a block of BYTES. */
WEFT_INLINE int64_t within(const round_view *round, int64_t bytes)
{
    return weft_clamp(bytes - round->at, 0, round->length);
}

/* The slice of a shared reduction's round that POSITION reduces, as a block that ends with it. */
static weft_buffer slice_of(const weft_board_op *op, const round_view *round, char *base, int position)
{
    int64_t shift = position * op->piece;
    return weft_bytes(weft_offset(base, shift), weft_min(round->at + op->piece, op->bytes - shift));
}

static bool in_place(const weft_board_op *op) { return op->in.base == op->out.base; }

/* Posting */

WEFT_INLINE bool must_post(const weft_board_op *op, int64_t index)
{
    const weft_board *board = op->board;
    switch (op->kind) {
    case WEFT_BOARD_BCAST:
        return board->position == op->root;
    case WEFT_BOARD_REDUCE:
        return board->position != op->root || (in_place(op) && op->bytes);
    case WEFT_BOARD_SHARED_REDUCE:
        return index % 2 == 0 || board->position != op->root;
    default:
        return true;
    }
}

static void fill_slices(const weft_board_op *op, const round_view *round, char *post)
{
    const weft_board *board = op->board;
    bool shared = op->kind == WEFT_BOARD_SHARED_REDUCE;
    for (int position = 0; position < board->size; position++) {
        if (position == board->position && !(shared && in_place(op)))
            continue;
        weft_buffer block =
            shared ? slice_of(op, round, op->in.base, position) : weft_block_at(op->in_blocks, position);
        weft_pack_shared(&block, round->at, within(round, block.bytes), post + position * round->stride);
    }
}

/* Where this rank reduces its slice of a shared reduction. Away from the root, `out` is room for one slice. */
static char *own_result(const weft_board_op *op, const round_view *round)
{
    return op->root == WEFT_EVERY_RANK || op->root == op->board->position
               ? weft_offset(op->out.base, round->at + op->board->position * op->piece)
               : op->out.base;
}

WEFT_INLINE void fill(const weft_board_op *op, int64_t index, const round_view *round, char *post)
{
    if (op->kind == WEFT_BOARD_SHARED_REDUCE && index % 2)
        weft_copy(post, own_result(op, round), within(round, slice_of(op, round, NULL, op->board->position).bytes));
    else if (is_sliced(op->kind))
        fill_slices(op, round, post);
    else if (round->length <= BOARD_INLINE_BYTES)
        weft_pack(&op->in, round->at, within(round, op->in.bytes), post);
    else
        weft_pack_shared(&op->in, round->at, within(round, op->in.bytes), post);
}

WEFT_INLINE bool post_next(weft_board_op *op)
{
    weft_board *board = op->board;
    round_view round = view_of(op, op->posted);
    board->starts[round.number % BOARD_SLOTS] = board->area_end;
    if (must_post(op, op->posted)) {
        char *post = board_reserve(board, round.number, round.post_bytes);
        if (!post)
            return false;
        fill(op, op->posted, &round, post);
        board_post(board, round.number, round.post_bytes, op->bytes);
    }
    op->posted++;
    return true;
}

/* Reading */

WEFT_INLINE bool has_come(weft_board_op *op, int position, uint64_t round)
{
    if (!board_has_posted(op->board, position, round))
        return false;
    if (WEFT_UNLIKELY(board_slot_of(op->board, position, round)->total != (uint32_t)op->bytes))
        op->error = WEFT_ERR_TRUNCATE;
    return true;
}

/* Whether the first COUNT ranks, other than this one, have posted. */
WEFT_INLINE bool all_have_come(weft_board_op *op, uint64_t round, int count)
{
    for (; op->taken < count; op->taken++)
        if (op->taken != op->board->position && !has_come(op, op->taken, round))
            return false;
    return true;
}

/* Combines the first COUNT ranks' parts, from the right. This rank's is OWN, if that is not NULL. */
static void fold(const weft_board_op *op, const round_view *round, int count, char *out, const char *own,
                 int64_t offset, int64_t length)
{
    const weft_board *board = op->board;
    const char *right = NULL;
    for (int position = count - 1; position >= 0; position--) {
        const char *part = position == board->position && own
                               ? own
                               : board_post_of(board, position, round->number, round->post_bytes) + offset;
        if (right)
            weft_combine(op->reduction, out, part, right, length);
        else if (count == 1 && out != part)
            weft_copy(out, part, length);
        right = right ? out : part;
    }
}

static void reduce_round(const weft_board_op *op, const round_view *round, int count)
{
    int me = op->board->position;
    if (op->kind == WEFT_BOARD_REDUCE_SCATTER) {
        const char *own = weft_block_at(op->in_blocks, me).base + round->at;
        fold(op, round, count, op->out.base + round->at, own, me * round->stride, within(round, op->out.bytes));
    } else if (op->kind == WEFT_BOARD_SHARED_REDUCE) {
        weft_buffer own = slice_of(op, round, op->in.base, me);
        fold(op, round, count, own_result(op, round), in_place(op) ? NULL : own.base + round->at, me * round->stride,
             within(round, own.bytes));
    } else if (round->length) {
        bool overwritten = in_place(op) && me < count - 2;
        fold(op, round, count, op->out.base + round->at, overwritten ? NULL : op->in.base + round->at, 0,
             round->length);
    }
}

static void take_post(const weft_board_op *op, const round_view *round, int position)
{
    const weft_board *board = op->board;
    const char *post = board_post_of(board, position, round->number, round->post_bytes);
    weft_buffer block = op->kind == WEFT_BOARD_SHARED_REDUCE ? slice_of(op, round, op->out.base, position)
                                                             : weft_block_at(op->out_blocks, position);
    weft_unpack(&block, round->at, within(round, block.bytes),
                post + (op->kind == WEFT_BOARD_ALLTOALL ? board->position * round->stride : 0));
}

/* Copies out whatever posts have come, and returns whether that was all of them. */
static bool take_in_any_order(weft_board_op *op, const round_view *round, bool *progressed)
{
    weft_board *board = op->board;
    for (int position = 0; position < board->size; position++) {
        if (position == board->position || board->ranks[position].taken > round->number ||
            !has_come(op, position, round->number))
            continue;
        if (!op->error)
            take_post(op, round, position);
        board->ranks[position].taken = round->number + 1;
        op->taken++;
        *progressed = true;
    }
    return op->taken == board->size - 1;
}

WEFT_INLINE bool read_round(weft_board_op *op, bool *progressed)
{
    const weft_board *board = op->board;
    round_view round = view_of(op, op->consumed);
    int count = board->size;
    switch (op->kind) {
    case WEFT_BOARD_BCAST:
        if (board->position == op->root)
            return true;
        if (!has_come(op, op->root, round.number))
            return false;
        if (!op->error)
            weft_unpack(&op->in, round.at, round.length, board_post_of(board, op->root, round.number, round.length));
        return true;
    case WEFT_BOARD_ALLGATHER:
    case WEFT_BOARD_ALLTOALL:
        return take_in_any_order(op, &round, progressed);
    case WEFT_BOARD_SHARED_REDUCE:
    case WEFT_BOARD_REDUCE:
        if (op->kind == WEFT_BOARD_SHARED_REDUCE && op->consumed % 2 == 0)
            break;
        if (op->root != WEFT_EVERY_RANK && op->root != board->position)
            return true;
        if (op->kind == WEFT_BOARD_SHARED_REDUCE)
            return take_in_any_order(op, &round, progressed);
        break;
    case WEFT_BOARD_SCAN:
    case WEFT_BOARD_EXSCAN:
        count = board->position + (op->kind == WEFT_BOARD_SCAN);
        break;
    case WEFT_BOARD_REDUCE_SCATTER:
        break;
    }
    if (!all_have_come(op, round.number, count))
        return false;
    if (!op->error)
        reduce_round(op, &round, count);
    return true;
}

static bool hears_from_all(const weft_board_op *op)
{
    return op->kind == WEFT_BOARD_ALLGATHER || is_sliced(op->kind) ||
           (op->kind == WEFT_BOARD_REDUCE && (op->root == WEFT_EVERY_RANK || op->root == op->board->position));
}

bool weft_board_advance(weft_board_op *op)
{
    weft_board *board = op->board;
    if (board->serving != op->ticket ||
        (board->lane->in_helper && op->kind >= WEFT_BOARD_REDUCE && op->bytes && !op->reduction->kernel))
        return false;
    /* Posting a little ahead of reading hides the crossing, except where a post is the result of the last round. */
    int64_t ahead = op->kind == WEFT_BOARD_SHARED_REDUCE ? 1 : 2;
    bool progressed = false;
    while (op->consumed < op->rounds) {
        while (op->posted < weft_min(op->rounds, op->consumed + ahead) && post_next(op))
            progressed = true;
        if (op->posted == op->consumed || !read_round(op, &progressed))
            break;
        board_finish_round(board, op->first_round + (uint64_t)op->consumed++);
        op->taken = 0;
        progressed = true;
    }
    if (weft_board_done(op)) {
        board->serving++;
        if (hears_from_all(op) && board->all_done < op->first_round) /* they have all finished what came before */
            board->all_done = op->first_round;
    }
    if (progressed)
        board_wake_sleepers(board);
    return progressed;
}
