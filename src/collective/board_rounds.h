/* The memory of a board, and the posting and reading of rounds. Private to src/collective. */
#pragma once

#include "collective/board.h"

enum {
    BOARD_SLOTS = 128,
    BOARD_INLINE_BYTES = 48,
    BOARD_AREA_BYTES = 1 << 20, /* of each rank, for longer posts */
    BOARD_POST_LIMIT = BOARD_AREA_BYTES / 4,
};

typedef struct {
    _Alignas(WEFT_LINE) _Atomic uint64_t stamp; /* the round plus one */
    uint32_t position;
    uint32_t total; /* the low bits of the operation's bytes, to notice ranks that disagree */
    char data[BOARD_INLINE_BYTES];
} board_slot;

typedef struct {
    _Alignas(WEFT_APART) _Atomic uint64_t rounds_done;
    _Alignas(WEFT_APART) board_slot slots[BOARD_SLOTS];
} board_column;

/* Two ranks share one cache line for their barriers and their smallest sums, each with a cell for even turns and one
 * for odd. The rank that has the line finds the other's post and leaves its own next one, so a crossing serves two. */
typedef struct {
    _Atomic uint32_t turn;
    uint32_t total;
    char data[8];
} board_pair_cell;

struct weft_board {
    int size, position;
    bool crowded; /* the same on all ranks, so sizes may depend on it */
    weft_lane *lane;
    board_column *columns;
    char *areas;
    board_pair_cell (*pair)[2]; /* by position, then by parity */
    uint32_t pair_turn;
    uint64_t next_round, tickets, serving;
    uint64_t all_done;            /* every rank has finished the rounds before this */
    uint32_t area_end;            /* grows for ever, and is taken modulo the area */
    uint32_t starts[BOARD_SLOTS]; /* `area_end` when each recent round began */
    weft_commons commons;
    struct {
        weft_member *member;
        int peer;
        uint64_t taken; /* the round plus one whose post was last read */
    } ranks[];
};

WEFT_INLINE board_slot *board_slot_of(const weft_board *board, int position, uint64_t round)
{
    return &board->columns[position].slots[round % BOARD_SLOTS];
}

WEFT_INLINE bool board_has_posted(const weft_board *board, int position, uint64_t round)
{
    /* Acquire pairs with the release in board_post(). */
    return atomic_load_explicit(&board_slot_of(board, position, round)->stamp, memory_order_acquire) == round + 1;
}

/* The post of BYTES that POSITION made in ROUND. */
WEFT_INLINE char *board_post_of(const weft_board *board, int position, uint64_t round, int64_t bytes)
{
    board_slot *slot = board_slot_of(board, position, round);
    return bytes <= BOARD_INLINE_BYTES
               ? slot->data
               : board->areas + (int64_t)position * BOARD_AREA_BYTES + slot->position % BOARD_AREA_BYTES;
}

char *board_reserve_slowly(weft_board *board, uint64_t round, int64_t bytes);

/* Room for this rank's post in ROUND, or NULL while others have yet to read what lies there. */
WEFT_INLINE char *board_reserve(weft_board *board, uint64_t round, int64_t bytes)
{
    if (bytes > BOARD_INLINE_BYTES || round - board->all_done >= BOARD_SLOTS)
        return board_reserve_slowly(board, round, bytes);
    return board_slot_of(board, board->position, round)->data;
}

WEFT_INLINE void board_post(weft_board *board, uint64_t round, int64_t bytes, int64_t total)
{
    board_slot *slot = board_slot_of(board, board->position, round);
    slot->position = board->area_end - (uint32_t)weft_round_up(bytes, WEFT_LINE);
    slot->total = (uint32_t)total;
    atomic_store_explicit(&slot->stamp, round + 1, memory_order_release);
}

WEFT_INLINE void board_finish_round(weft_board *board, uint64_t round)
{
    /* Release pairs with the acquire in board_reserve_slowly(). */
    atomic_store_explicit(&board->columns[board->position].rounds_done, round + 1, memory_order_release);
}

WEFT_INLINE void board_wake_sleepers(const weft_board *board)
{
    atomic_signal_fence(memory_order_seq_cst); /* pairs with the heavy fence of a rank that sets `may_sleep` */
    bool fence = board->lane->engine->always_fence;
    for (int position = 0; position < board->size && !fence; position++)
        fence = atomic_load_explicit(&board->ranks[position].member->may_sleep, memory_order_relaxed);
    if (!fence)
        return;
    weft_fence(); /* pairs with the fence of a rank that goes to sleep */
    for (int position = 0; position < board->size; position++)
        weft_member_wake(board->ranks[position].member);
}
