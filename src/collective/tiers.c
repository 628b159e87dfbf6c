#include "collective/tiers.h"

enum {
    GROUP_RANKS = 16,
    CROWDED_GROUP_RANKS = 128, /* a tier costs every rank another turn on a core */
    MOST_PERSISTENT_BOARDS = 1024,
};

static void free_tiers(weft_tiers *tiers)
{
    weft_board_close(tiers->whole.board);
    for (weft_tier *tier = tiers->tier; tier < tiers->tier + tiers->count; tier++) {
        weft_board_close(tier->board);
        free(tier->leader_of);
        free((void *)tier->circle.ranks);
    }
    free(tiers);
}

/* A rank that has risen to the tier being made, and what it must share with others to be grouped with them. */
typedef struct {
    int node, domain, rank;
} candidate;

static int by_place(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    return a->node != b->node ? a->node - b->node : a->domain != b->domain ? a->domain - b->domain : a->rank - b->rank;
}

static void join_group(weft_tier *tier, const candidate *group, int count, int own_rank)
{
    for (int i = 0; i < count; i++) {
        if (group[i].rank != own_rank)
            continue;
        int *ranks = WEFT_NEW_ARRAY(int, count);
        for (int k = 0; k < count; k++)
            ranks[k] = group[k].rank;
        tier->circle = (weft_circle){count, i, ranks, 0};
    }
}

/* Groups the COUNT candidates, and leaves their leaders in their place. Returns how many those are. */
static int add_tier(weft_tiers *tiers, const weft_team *team, candidate *candidates, int count, int limit)
{
    weft_tier *tier = &tiers->tier[tiers->count++];
    int size = team->context.size, leaders = 0;
    tier->on_node = true;
    tier->leader_of = WEFT_NEW_ARRAY(int, size);
    qsort(candidates, (size_t)count, sizeof *candidates, by_place);
    for (int first = 0, end; first < count; first = end) {
        const candidate leader = candidates[first];
        for (end = first; end < weft_min(count, first + limit) && candidates[end].node == leader.node &&
                          candidates[end].domain == leader.domain;
             end++)
            tier->leader_of[candidates[end].rank] = leader.rank;
        join_group(tier, candidates + first, end - first, team->context.rank);
        candidates[leaders++] = (candidate){leader.node, 0, leader.rank};
    }
    for (int rank = 0; rank < size; rank++) {
        if (tier > tiers->tier)
            tier->leader_of[rank] = tier->leader_of[tier[-1].leader_of[rank]];
        tiers->consecutive &= tier->leader_of[rank] == rank || tier->leader_of[rank] == tier->leader_of[rank - 1];
    }
    return leaders;
}

static bool shares_a_node(candidate *candidates, int count)
{
    qsort(candidates, (size_t)count, sizeof *candidates, by_place);
    for (int i = 1; i < count; i++)
        if (candidates[i].node == candidates[i - 1].node)
            return true;
    return false;
}

static void build(weft_tiers *tiers, const weft_team *team, int limit)
{
    int count = team->context.size;
    candidate *candidates = WEFT_NEW_ARRAY(candidate, count);
    for (int rank = 0; rank < count; rank++)
        candidates[rank] = (candidate){weft_team_node_of(team, rank), weft_team_member(team, rank)->domain, rank};
    while (tiers->one_node ? count > limit : shares_a_node(candidates, count))
        count = add_tier(tiers, team, candidates, count, limit);
    for (int i = 0; i < count; i++)
        candidates[i].node = candidates[i].domain = 0;
    qsort(candidates, (size_t)count, sizeof *candidates, by_place);
    weft_tier *top = &tiers->tier[tiers->count++];
    top->on_node = tiers->one_node;
    join_group(top, candidates, count, team->context.rank);
    free(candidates);
}

weft_tiers *weft_tiers_make(weft_team *team)
{
    const weft_node_header *node = weft_team_engine(team)->job->node.header;
    int size = team->context.size, limit = node->ranks > node->cores ? CROWDED_GROUP_RANKS : GROUP_RANKS;
    if (weft_tunables.board_ranks)
        limit = (int)weft_max(weft_tunables.board_ranks, 2);
    weft_tiers *tiers = team->tiers = WEFT_NEW(weft_tiers);
    team->free_tiers = free_tiers;
    tiers->one_node = tiers->consecutive = true;
    for (int rank = 1; rank < size; rank++)
        tiers->one_node &= weft_team_node_of(team, rank) == weft_team_node_of(team, 0);
    tiers->whole = (weft_tier){.circle = {size, team->context.rank, NULL, 0}, .on_node = tiers->one_node};
    if (!tiers->one_node || size > limit)
        build(tiers, team, limit);
    return tiers;
}

static void close_board(void *board) { weft_board_close(board); }

weft_board *weft_tier_open_board(weft_schedule *schedule, weft_tier *tier)
{
    weft_team *team = schedule->team;
    weft_tiers *tiers = team->tiers;
    if (!tier->on_node)
        return NULL;
    uint64_t level = tier == &tiers->whole ? WEFT_MAX_TIERS : (uint64_t)(tier - tiers->tier);
    uint64_t key = level << 24 | (uint64_t)weft_circle_rank(&tier->circle, 0);
    if (schedule->form != WEFT_PERSISTENT)
        return tier->board = weft_team_warm(schedule) ? weft_board_open(team, &tier->circle, key) : NULL;
    /* Ranks may start persistent operations in different orders, so these cannot take turns on one board. */
    if (tier->persistent_boards == MOST_PERSISTENT_BOARDS)
        return NULL;
    weft_board *board = weft_board_open(team, &tier->circle, (uint64_t)++tier->persistent_boards << 32 | key);
    weft_plan_cleanup(schedule, close_board, board);
    return board;
}

int weft_tier_position(const weft_tier *tier, int rank)
{
    if (!tier->circle.ranks)
        return tier->circle.size ? rank : -1;
    for (int position = 0; position < tier->circle.size; position++)
        if (tier->circle.ranks[position] == rank)
            return position;
    return -1;
}
