#include "team/team.h"

/* An identity is its proposer's rank above a count. The job's team has 0. */
enum { COUNT_BITS = 40 };

weft_card weft_team_begin(weft_team *team, weft_engine *engine, void (*destroy)(weft_context *context))
{
    team->context.holds = 1;
    team->context.destroy = destroy;
    weft_context_register(engine, &team->context);
    uint64_t count = atomic_fetch_add_explicit(&engine->teams_made, 1, memory_order_relaxed) + 1;
    uint32_t turn =
        engine->spread_lanes ? atomic_fetch_add_explicit(&engine->next_lane, 1, memory_order_relaxed) + 1 : 0;
    return (weft_card){
        .identity = (uint64_t)engine->job->rank << COUNT_BITS | count,
        .context_id = team->context.id,
        .lane = (uint16_t)(turn % weft_tunables.lanes),
        .peer = engine->job->rank,
    };
}

static void make_routes(weft_team *team, weft_lane *lane, int rank, int size)
{
    team->context.lane = lane;
    team->context.rank = rank;
    team->context.size = size;
    team->context.routes = weft_allocate(size * (int64_t)sizeof(weft_route));
}

void weft_team_connect(weft_team *team, weft_engine *engine, int rank, int size, const weft_card *cards, size_t stride,
                       const weft_card *first)
{
    make_routes(team, weft_engine_lane(engine, first->lane), rank, size);
    team->identity = first->identity;
    for (int i = 0; i < size; i++) {
        const weft_card *card = (const void *)((const char *)cards + (size_t)i * stride);
        team->context.routes[i] = (weft_route){&weft_unlinked, card->context_id, card->peer};
    }
}

void weft_team_connect_job(weft_team *team, weft_engine *engine)
{
    make_routes(team, weft_engine_lane(engine, 0), engine->job->rank, engine->job->size);
    team->lasting = true;
    for (int peer = 0; peer < engine->job->size; peer++)
        team->context.routes[peer] = (weft_route){&weft_unlinked, team->context.id, peer};
}

void weft_team_connect_self(weft_team *team, weft_engine *engine, const weft_card *card)
{
    weft_team_connect(team, engine, 0, 1, card, sizeof *card, card);
}

void weft_team_end(weft_team *team, weft_engine *engine)
{
    if (team->tiers)
        team->free_tiers(team->tiers);
    weft_context_unregister(engine, &team->context);
    free(team->context.routes);
}

int weft_team_node_of(const weft_team *team, int rank)
{
    return weft_tunables.ranks_per_node ? (int)(weft_team_peer(team, rank) / weft_tunables.ranks_per_node) : 0;
}
