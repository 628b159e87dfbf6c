/* How a team lies on the machine. Ranks that share a cache form a group; the groups' first ranks form the groups of
 * the next tier, and so on up to one rank for each node. Those form the top tier, which alone needs messages. */
#pragma once

#include "collective/schedule.h"

enum { WEFT_MAX_TIERS = 16 };

typedef struct {
    weft_circle circle; /* the caller's group; its size is 0 if the caller has not risen this far */
    bool on_node;
    int *leader_of; /* for each rank of the team: the first of the group that holds it or its leader; NULL at the top */
    weft_board *board;
    int persistent_boards;
} weft_tier;

typedef struct weft_tiers {
    int count; /* 0 if the team is one group on one node */
    bool one_node;
    bool consecutive; /* groups are runs of ranks, so going by tiers keeps the ranks' order */
    weft_tier whole;  /* all ranks as one group */
    weft_tier tier[WEFT_MAX_TIERS];
} weft_tiers;

weft_tiers *weft_tiers_make(weft_team *team);

WEFT_INLINE weft_tiers *weft_tiers_of(weft_team *team)
{
    return WEFT_LIKELY(team->tiers) ? team->tiers : weft_tiers_make(team);
}

weft_board *weft_tier_open_board(weft_schedule *schedule, weft_tier *tier);

/* The board that SCHEDULE should use for TIER, or NULL for messages. All ranks of the group get the same answer. */
WEFT_INLINE weft_board *weft_tier_board(weft_schedule *schedule, weft_tier *tier)
{
    return WEFT_LIKELY(tier->board && schedule->form != WEFT_PERSISTENT) ? tier->board
                                                                         : weft_tier_open_board(schedule, tier);
}

/* The position of RANK in the caller's group, or -1. */
int weft_tier_position(const weft_tier *tier, int rank);

/* Whether the team has lived long enough to take a board. A new one uses messages, in case it is soon freed. */
static inline bool weft_team_warm(const weft_schedule *schedule)
{
    enum { WARM_UP = 4 };
    return schedule->team->lasting || schedule->team->collectives > WARM_UP || schedule->form == WEFT_PERSISTENT;
}

/* The first two words of an algorithm's tunable are "auto" and "board". A later one, which uses messages, applies
 * between nodes, or to the whole team if it has only one. */
enum { WEFT_CHOOSE, WEFT_ON_BOARD };

static inline bool weft_tiers_apply(const weft_tiers *tiers, int64_t choice)
{
    return tiers->count && (choice <= WEFT_ON_BOARD || !tiers->one_node);
}
static inline int64_t weft_choice_in(const weft_tier *tier, int64_t choice)
{
    return tier->leader_of ? WEFT_CHOOSE : choice;
}

/* Broadcasts from the leaders down through the lowest TIERS_BELOW tiers. */
void weft_plan_descend(weft_schedule *schedule, int tiers_below, weft_buffer buffer);
