/* A board is shared memory on which ranks of one node do collectives without messages.
 *
 * An operation is a series of rounds, numbered alike on all ranks. In a round a rank may post some bytes, once, for
 * any number of readers. Up to 48 share the cache line of their flag. A rank that has posted can be anywhere while
 * the others read, so each needs to be scheduled only once a round, and readers take posts in the order in which
 * they come. Only reductions wait for all and combine in rank order, so their bits never depend on timing. */
#pragma once

#include "collective/data.h"
#include "team/team.h"

typedef struct weft_board weft_board;

typedef enum {
    WEFT_BOARD_BCAST,
    WEFT_BOARD_ALLGATHER,
    WEFT_BOARD_ALLTOALL,
    WEFT_BOARD_REDUCE, /* to the root, or to all; with no bytes, a barrier or its first half */
    WEFT_BOARD_SCAN,
    WEFT_BOARD_EXSCAN,
    WEFT_BOARD_REDUCE_SCATTER,
    WEFT_BOARD_SHARED_REDUCE, /* each rank reduces a slice, and posts the result in the next round */
} weft_board_kind;

enum { WEFT_EVERY_RANK = -1 };

typedef struct {
    /* The planner sets these. Buffers that a kind does not use stay unset. */
    weft_board *board;
    weft_board_kind kind;
    int root;
    int64_t bytes;       /* of the largest block */
    weft_buffer in, out; /* contiguous for reductions */
    const weft_blocks *in_blocks, *out_blocks;
    const weft_reduction *reduction;

    int64_t piece, rounds, posted, consumed;
    uint64_t ticket, first_round;
    int taken; /* posts of the current round */
    int error;
} weft_board_op;

/* The longest element that a board can reduce. */
int64_t weft_board_element_limit(int size);

/* Every rank of CIRCLE opens the board, with the same KEY, which no other board of the team has. */
weft_board *weft_board_open(const weft_team *team, const weft_circle *circle, uint64_t key);
void weft_board_close(weft_board *board);

void weft_board_prepare(weft_board_op *op);

/* Takes OP's place in the board's order, which must be the same on all ranks. */
void weft_board_enqueue(weft_board_op *op);

/* Does what can be done now, and says whether that was anything. */
bool weft_board_advance(weft_board_op *op);
static inline bool weft_board_done(const weft_board_op *op) { return op->consumed == op->rounds; }

/* Nudges the ranks that are behind; names one of them, or -1. */
void weft_board_nudge(const weft_board *board);
int weft_board_awaited_peer(const weft_board_op *op);
