#include "collective/board_rounds.h"

weft_board *weft_board_open(const weft_team *team, const weft_circle *circle, uint64_t key)
{
    const weft_job *job = weft_team_engine(team)->job;
    int size = circle->size;
    weft_board *board = weft_allocate_apart((int64_t)(sizeof *board + (size_t)size * sizeof *board->ranks));
    board->size = size;
    board->position = circle->position;
    board->crowded = job->node.header->ranks > job->node.header->cores;
    board->lane = team->context.lane;
    int64_t control = weft_round_up(WEFT_APART + size * (int64_t)sizeof(board_column), 4096);
    board->commons =
        weft_commons_join(&job->node, team->identity, key, size, control + size * (int64_t)BOARD_AREA_BYTES);
    board->columns = (board_column *)(void *)((char *)board->commons.address + WEFT_APART);
    board->pair = (void *)((char *)board->commons.address + WEFT_LINE);
    board->areas = (char *)board->commons.address + control;
    for (int position = 0; position < size; position++) {
        int rank = weft_circle_rank(circle, position);
        board->ranks[position].member = weft_team_member(team, rank);
        board->ranks[position].peer = weft_team_peer(team, rank);
    }
    return board;
}

void weft_board_close(weft_board *board)
{
    if (!board)
        return;
    weft_commons_leave(&board->lane->engine->job->node, &board->commons, board->size);
    free(board);
}

int64_t weft_board_element_limit(int size) { return BOARD_POST_LIMIT / size - WEFT_LINE; }

static uint64_t rounds_done_by(const weft_board *board, int position)
{
    return atomic_load_explicit(&board->columns[position].rounds_done, memory_order_acquire);
}

static char *find_room(weft_board *board, uint64_t round, int64_t bytes)
{
    if (round - board->all_done >= BOARD_SLOTS)
        return NULL;
    if (bytes <= BOARD_INLINE_BYTES)
        return board_slot_of(board, board->position, round)->data;
    /* Short posts go round a part of the area only, which stays in the cache. */
    uint32_t lap =
                 (uint32_t)weft_clamp(16 * bytes, 32 << 10, board->size > 2 ? BOARD_AREA_BYTES / 2 : BOARD_AREA_BYTES),
             start = board->area_end;
    if (start % BOARD_AREA_BYTES + bytes > lap)
        start = (start | (BOARD_AREA_BYTES - 1)) + 1;
    uint32_t end = start + (uint32_t)weft_round_up(bytes, WEFT_LINE),
             oldest = board->starts[board->all_done % BOARD_SLOTS];
    if (end - oldest > BOARD_AREA_BYTES && oldest != board->area_end)
        return NULL;
    board->area_end = end;
    return board->areas + (int64_t)board->position * BOARD_AREA_BYTES + start % BOARD_AREA_BYTES;
}

char *board_reserve_slowly(weft_board *board, uint64_t round, int64_t bytes)
{
    char *room = find_room(board, round, bytes);
    if (room)
        return room;
    uint64_t least = round;
    for (int position = 0; position < board->size; position++) {
        uint64_t done = rounds_done_by(board, position);
        least = done < least ? done : least;
    }
    board->all_done = least;
    return find_room(board, round, bytes);
}

/* Whether POSITION has yet to start the round that this rank is in. */
static bool is_behind(const weft_board_op *op, int position)
{
    const weft_board *board = op->board;
    uint64_t round = op->first_round + (uint64_t)op->consumed;
    return position != board->position && rounds_done_by(board, position) <= round &&
           !board_has_posted(board, position, round);
}

void weft_board_nudge(const weft_board *board)
{
    for (int position = 0; position < board->size; position++) {
        weft_member *member = board->ranks[position].member;
        const weft_member_lane *lane = &member->lanes[board->lane->index];
        if (position != board->position && atomic_load_explicit(&lane->has_tasks, memory_order_relaxed) &&
            !atomic_load_explicit(&lane->present, memory_order_relaxed))
            weft_member_call_helper(member);
    }
}

int weft_board_awaited_peer(const weft_board_op *op)
{
    const weft_board *board = op->board;
    if (op->kind == WEFT_BOARD_BCAST && op->root != board->position)
        return board->ranks[op->root].peer;
    for (int position = 0; position < board->size; position++)
        if (is_behind(op, position))
            return board->ranks[position].peer;
    return -1;
}
