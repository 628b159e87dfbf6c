#include "team/team.h"

/* An identity is its proposer's number above a count, which is 0 for a world, offset by the job's random bits. */
static uint64_t identity_of(const weft_job *job, int proposer, uint64_t count)
{
    return job->node.header->id * UINT64_C(0x9e3779b97f4a7c15) + ((uint64_t)proposer << 40 | count);
}

weft_card weft_team_begin(weft_team *team, weft_engine *engine, void (*destroy)(weft_context *context))
{
    team->context.holds = 1;
    team->context.destroy = destroy;
    weft_context_register(engine, &team->context);
    uint64_t count = atomic_fetch_add_explicit(&engine->teams_made, 1, memory_order_relaxed) + 1;
    uint32_t turn =
        engine->spread_lanes ? atomic_fetch_add_explicit(&engine->next_lane, 1, memory_order_relaxed) + 1 : 0;
    return (weft_card){
        .identity = identity_of(engine->job, engine->job->rank, count),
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

static void set_route(weft_team *team, int rank, uint32_t id, int peer)
{
    team->context.routes[rank] = (weft_route){&weft_unlinked, id, peer};
    if (WEFT_UNLIKELY(weft_is_guest(peer))) {
        team->has_guests = true;
        weft_guest_hold(&weft_team_engine(team)->job->node, peer, 1);
    }
}

static void free_routes(weft_team *team)
{
    for (int rank = 0; team->has_guests && rank < team->context.size; rank++)
        if (weft_is_guest(weft_team_peer(team, rank)))
            weft_guest_hold(&weft_team_engine(team)->job->node, weft_team_peer(team, rank), -1);
    free(team->context.routes);
}

void weft_team_connect(weft_team *team, weft_engine *engine, int rank, int size, const weft_card *cards, size_t stride,
                       const weft_card *first)
{
    make_routes(team, weft_engine_lane(engine, first->lane), rank, size);
    team->identity = first->identity;
    for (int i = 0; i < size; i++) {
        const weft_card *card = (const void *)((const char *)cards + (size_t)i * stride);
        set_route(team, i, card->context_id, card->peer);
    }
}

void weft_team_connect_job(weft_team *team, weft_engine *engine)
{
    const weft_job *job = engine->job;
    make_routes(team, weft_engine_lane(engine, 0), job->rank - job->first, job->size);
    team->identity = identity_of(job, job->first, 0);
    team->lasting = true;
    for (int rank = 0; rank < job->size; rank++)
        set_route(team, rank, team->context.id, job->first + rank);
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
    free_routes(team);
}

void weft_team_release(weft_team *team)
{
    weft_lane *lane = team->context.lane;
    weft_lock_acquire(&lane->lock);
    weft_context_drop(&team->context);
    weft_lock_release(&lane->lock);
}

static weft_context shared_context = {.name = "a communicator that is being made"};

void weft_team_start_improvising(weft_engine *engine) { weft_context_register(engine, &shared_context); }

static void destroy_improvised(weft_context *context)
{
    weft_team *team = WEFT_CONTAINER(context, weft_team, context);
    free_routes(team);
    free(team);
}

weft_team *weft_team_improvise(weft_engine *engine, const int *peers, int size, int rank)
{
    weft_team *team = WEFT_NEW(weft_team);
    team->context = shared_context;
    team->context.holds = 1;
    team->context.destroy = destroy_improvised;
    make_routes(team, weft_engine_lane(engine, 0), rank, size);
    for (int i = 0; i < size; i++)
        set_route(team, i, shared_context.id, peers[i]);
    return team;
}

int weft_team_node_of(const weft_team *team, int rank)
{
    int peer = weft_team_peer(team, rank);
    if (team->has_guests) /* each job has its own memory for boards */
        return weft_peer_party(&weft_team_engine(team)->job->node, peer);
    return weft_tunables.ranks_per_node ? (int)(peer / weft_tunables.ranks_per_node) : 0;
}
