/* A team is an ordered set of peers with a context: what communicators, windows and other interfaces' groups share. */
#pragma once

#include "message/context.h"

typedef struct weft_team {
    weft_context context;
    uint64_t identity;    /* the same on all members, and on no other team */
    uint32_t collectives; /* begun so far, which is also the same on all */
    bool lasting;         /* resources for speed are worth taking at once */
    bool has_guests;      /* it spans jobs, and so has no memory that all members share */
    /* What src/collective keeps for the team, made on first use. */
    struct weft_tiers *tiers;
    void (*free_tiers)(struct weft_tiers *tiers);
} weft_team;

/* What each member of a new team tells the others. The first member's lane and identity become the team's. */
typedef struct {
    uint64_t identity;
    uint32_t context_id;
    uint16_t lane;
    int32_t peer;
} weft_card;

/* Begins TEAM, which is zeroed, with one hold. When the last is dropped, DESTROY must call weft_team_end(). */
weft_card weft_team_begin(weft_team *team, weft_engine *engine, void (*destroy)(weft_context *context));

/* Finishes it. CARDS are those of the SIZE peers that it sends to, STRIDE bytes apart. FIRST is the first member's. */
void weft_team_connect(weft_team *team, weft_engine *engine, int rank, int size, const weft_card *cards, size_t stride,
                       const weft_card *first);
void weft_team_end(weft_team *team, weft_engine *engine);

/* These connect a team that was just begun, without communicating. The world's must be its engine's first. */
void weft_team_connect_job(weft_team *team, weft_engine *engine);
void weft_team_connect_self(weft_team *team, weft_engine *engine, const weft_card *card);

/* Gives up a hold. It takes the lane's lock. */
void weft_team_release(weft_team *team);

/* Opens the context of improvised teams. Every process does so after as many other contexts. */
void weft_team_start_improvising(weft_engine *engine);

/* A team of PEERS that exists at once, for messages only. All such teams share one context, so their users must keep
 * apart by tags. */
weft_team *weft_team_improvise(weft_engine *engine, const int *peers, int size, int rank);

static inline weft_engine *weft_team_engine(const weft_team *team) { return team->context.lane->engine; }
static inline int weft_team_peer(const weft_team *team, int rank) { return team->context.routes[rank].peer; }

static inline weft_member *weft_team_member(const weft_team *team, int rank)
{
    return weft_job_member(weft_team_engine(team)->job, weft_team_peer(team, rank));
}

/* A number that ranks on one node share, as collectives see it. */
int weft_team_node_of(const weft_team *team, int rank);

/* The tag of the team's next collective operation. */
static inline int weft_team_next_tag(weft_team *team) { return (int)(team->collectives++ & INT32_MAX); }
