/* Making communicators. Each rank begins its own end, the ranks exchange cards, and each connects its end. */
#include "mpi/comm_create.h"

#include "collective/algorithms.h"
#include "collective/collective.h"
#include "mpi/api.h"
#include "mpi/attribute.h"
#include "mpi/group.h"
#include "mpi/intercollective.h"
#include "mpi/runtime.h"
#include "mpi/topology.h"

typedef struct {
    int color, key;
    weft_card card; /* an intracommunicator's exchange ends here */
    weft_card local_card;
} entry;

enum { INTRA_ENTRY_BYTES = offsetof(entry, local_card) };

/* One group's entries, by rank in the parent. */
typedef struct {
    char *entries;
    int count;
    size_t stride;
} roll;

static entry *entry_at(const roll *r, int index) { return (entry *)(void *)(r->entries + (size_t)index * r->stride); }

static roll new_roll(weft_schedule *schedule, int count, bool inter)
{
    size_t stride = inter ? sizeof(entry) : INTRA_ENTRY_BYTES;
    return (roll){weft_plan_scratch(schedule, count * (int64_t)stride), count, stride};
}

static int by_key(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->color - b->color;
}

/* A card has its sender's own number, which in another job means another process. R is from the ranks of TEAM that
 * RANKS lists, or from all. */
static void renumber(const roll *r, const weft_team *team, const int *ranks)
{
    for (int i = 0; team->has_guests && i < r->count; i++) {
        entry *e = entry_at(r, i);
        e->card.peer = weft_team_peer(team, ranks ? ranks[i] : i);
        if (r->stride > INTRA_ENTRY_BYTES)
            e->local_card.peer = e->card.peer;
    }
}

/* Keeps the entries of COLOR, in the order of their new ranks. */
static void select_color(roll *r, int color)
{
    int kept = 0;
    bool sorted = true;
    for (int rank = 0; rank < r->count; rank++) {
        if (entry_at(r, rank)->color != color)
            continue;
        entry *e = memmove(entry_at(r, kept), entry_at(r, rank), r->stride);
        e->color = rank; /* breaks ties */
        sorted &= kept == 0 || entry_at(r, kept - 1)->key <= e->key;
        kept++;
    }
    r->count = kept;
    if (!sorted)
        qsort(r->entries, (size_t)kept, r->stride, by_key);
}

static int own_rank_in(const roll *r)
{
    int rank = 0;
    while (entry_at(r, rank)->card.peer != weft_runtime.job->rank)
        rank++;
    return rank;
}

static void connect_intra(weft_comm *comm, const roll *r)
{
    const weft_card *cards = &entry_at(r, 0)->card;
    weft_team_connect(&comm->team, weft_runtime.engine, own_rank_in(r), r->count, cards, r->stride, cards);
}

/* Both groups use the lane of the leader with the lower identity. */
static void connect_inter(weft_comm *comm, const roll *local, const roll *remote)
{
    const entry *ours = entry_at(local, 0), *theirs = entry_at(remote, 0);
    weft_card first = ours->card.identity < theirs->card.identity ? ours->card : theirs->card,
              local_first = ours->local_card;
    local_first.lane = first.lane;
    int rank = own_rank_in(local);
    weft_team_connect(&comm->team, weft_runtime.engine, rank, remote->count, &theirs->card, remote->stride, &first);
    weft_team_connect(comm->local, weft_runtime.engine, rank, local->count, &ours->local_card, local->stride,
                      &local_first);
}

static weft_comm *begin(const weft_comm *parent, bool inter, entry *own)
{
    weft_comm_cards cards = {0};
    weft_comm *comm = own->color == WEFT_UNDEFINED ? NULL : weft_comm_begin(parent, inter, &cards);
    own->card = cards.card;
    own->local_card = cards.local_card;
    return comm;
}

/* A split in progress. It lives in its schedule. */
typedef struct {
    weft_comm *comm, *parent;
    entry own;
    roll local, remote;
} split;

static void renumber_split(const split *s)
{
    renumber(&s->local, weft_comm_own_team(s->parent), NULL);
    if (s->parent->local)
        renumber(&s->remote, &s->parent->team, NULL);
}

static void finish_split(void *argument)
{
    split *s = argument;
    if (!s->comm)
        return;
    renumber_split(s);
    select_color(&s->local, s->own.color);
    if (!s->comm->local) {
        connect_intra(s->comm, &s->local);
        return;
    }
    select_color(&s->remote, s->own.color);
    if (s->remote.count)
        connect_inter(s->comm, &s->local, &s->remote);
}

/* Gathers OWN from the local group and, if there is one, the remote. */
static void plan_exchange(weft_schedule *schedule, weft_comm *parent, bool inter, const entry *own, roll *local,
                          roll *remote)
{
    *local = new_roll(schedule, weft_comm_size(parent), inter);
    weft_blocks blocks = weft_even_bytes(local->entries, (int64_t)local->stride);
    weft_plan_enter(schedule, weft_comm_own_team(parent));
    weft_plan_allgather(schedule, weft_bytes(own, (int64_t)local->stride), &blocks);
    if (!parent->local)
        return;
    *remote = new_roll(schedule, parent->team.context.size, inter);
    weft_plan_swap_by_leaders(schedule, parent, weft_bytes(local->entries, local->count * (int64_t)local->stride),
                              weft_bytes(remote->entries, remote->count * (int64_t)remote->stride));
}

static weft_schedule *plan_split(weft_schedule *room, weft_comm *parent, int color, int key, weft_form form,
                                 weft_comm **comm)
{
    weft_schedule *schedule = weft_schedule_begin(room, &parent->team.context, form);
    split *s = weft_plan_scratch(schedule, sizeof *s);
    s->parent = parent;
    s->own = (entry){.color = color, .key = key};
    *comm = s->comm = begin(parent, parent->local, &s->own);
    plan_exchange(schedule, parent, parent->local, &s->own, &s->local, &s->remote);
    weft_plan_call(schedule, finish_split, s);
    return schedule;
}

int weft_mpi_comm_split(weft_comm *parent, int color, int key, weft_comm **comm)
{
    if (color < 0 && color != WEFT_UNDEFINED)
        return WEFT_FAIL(WEFT_ERR_ARG, "color is %d; it must be MPI_UNDEFINED or not negative", color);
    weft_schedule room;
    int error = weft_schedule_launch(plan_split(&room, parent, color, key, WEFT_BLOCKING, comm), NULL);
    if (*comm && (error || !(*comm)->team.context.lane)) { /* the remote group may have had none of this color */
        weft_comm_abandon(*comm);
        *comm = NULL;
    }
    return error;
}

static int copy_extras(weft_comm *parent, const weft_info *info, weft_comm *comm)
{
    comm->topology = weft_topology_copy(parent->topology);
    weft_comm_take_hints(comm, info);
    return weft_attributes_copy(&parent->subject, &comm->subject);
}

int weft_mpi_comm_dup_with_info(weft_comm *parent, weft_info *info, weft_comm **comm)
{
    WEFT_TRY(weft_mpi_comm_split(parent, 0, 0, comm));
    int error = *comm ? copy_extras(parent, info, *comm) : WEFT_SUCCESS;
    if (error) {
        weft_comm_release(*comm);
        *comm = NULL;
    }
    return error;
}

int weft_mpi_comm_dup(weft_comm *parent, weft_comm **comm) { return weft_mpi_comm_dup_with_info(parent, NULL, comm); }

int weft_mpi_comm_idup_with_info(weft_comm *parent, weft_info *info, weft_comm **comm, weft_request **request)
{
    weft_schedule *schedule = plan_split(NULL, parent, 0, 0, WEFT_NONBLOCKING, comm);
    int error = copy_extras(parent, info, *comm);
    weft_schedule_launch(schedule, request); /* the other ranks wait for this one's card, whatever happened */
    return error;
}

int weft_mpi_comm_idup(weft_comm *parent, weft_comm **comm, weft_request **request)
{
    return weft_mpi_comm_idup_with_info(parent, NULL, comm, request);
}

/* The ranks in PARENT of GROUP's members, which the caller frees. */
static int locate(weft_comm *parent, const weft_group *group, int **ranks)
{
    *ranks = weft_group_ranks_in(group, &weft_comm_own_team(parent)->context);
    for (int rank = 0; rank < group->size; rank++)
        if ((*ranks)[rank] == WEFT_UNDEFINED) {
            free(*ranks);
            return WEFT_FAIL(WEFT_ERR_GROUP, "rank %d of the group is not in the communicator", rank);
        }
    return WEFT_SUCCESS;
}

int weft_mpi_comm_create(weft_comm *parent, weft_group *group, weft_comm **comm)
{
    int *ranks;
    WEFT_TRY(locate(parent, group, &ranks));
    int color = group->rank == WEFT_UNDEFINED ? WEFT_UNDEFINED : parent->local ? 0 : ranks[0];
    free(ranks);
    return weft_mpi_comm_split(parent, color, group->rank, comm);
}

/* The channel's tag, made negative, keeps the schedule apart from the team's collectives. */
static weft_schedule *schedule_on(weft_schedule *room, weft_channel channel)
{
    weft_schedule *schedule = weft_schedule_begin(room, &channel.team->context, WEFT_BLOCKING);
    schedule->team = channel.team;
    schedule->tag = WEFT_ANY_TAG - 1 - channel.tag % (INT32_MAX - 1);
    return schedule;
}

int weft_comm_assemble(const weft_comm *parent, weft_channel channel, const weft_circle *circle, weft_comm **comm)
{
    entry own = {0};
    *comm = begin(parent, false, &own);
    roll all = {weft_allocate(circle->size * (int64_t)INTRA_ENTRY_BYTES), circle->size, INTRA_ENTRY_BYTES};
    weft_schedule room, *schedule = schedule_on(&room, channel);
    weft_blocks blocks = weft_even_bytes(all.entries, INTRA_ENTRY_BYTES);
    weft_allgather_bruck(schedule, circle, weft_bytes(&own, INTRA_ENTRY_BYTES), &blocks);
    int error = weft_schedule_launch(schedule, NULL);
    if (error) {
        weft_comm_abandon(*comm);
        *comm = NULL;
    } else {
        renumber(&all, channel.team, circle->ranks);
        connect_intra(*comm, &all);
    }
    free(all.entries);
    return error;
}

int weft_mpi_comm_create_group(weft_comm *parent, weft_group *group, int tag, weft_comm **comm)
{
    int *ranks, error = WEFT_SUCCESS;
    WEFT_TRY(weft_comm_require(parent, false));
    WEFT_TRY(locate(parent, group, &ranks));
    if (group->rank != WEFT_UNDEFINED)
        error = weft_comm_assemble(parent, (weft_channel){&parent->team, tag},
                                   &(weft_circle){group->size, group->rank, ranks, 0}, comm);
    free(ranks);
    return error;
}

/* A group of one does no collective, so that threads may all use the team of MPI_COMM_SELF. */
static void tell_group(weft_comm *comm, int root, void *data, int64_t bytes)
{
    if (weft_comm_size(comm) > 1)
        weft_team_bcast(&comm->team, root, data, bytes);
}

int weft_comm_share_error(weft_comm *comm, int root, int error)
{
    tell_group(comm, root, &error, sizeof error);
    if (!error)
        return WEFT_SUCCESS;
    char cause[WEFT_MAX_ERROR_STRING] = "";
    weft_copy_text(cause, sizeof cause, weft_error_cause(error) ? weft_error_cause(error) : weft_error_meaning(error));
    tell_group(comm, root, cause, sizeof cause);
    return WEFT_FAIL(error, "%s", cause);
}

/* The leaders trade OURS for THEIRS, and each tells its group. */
static void trade(weft_comm *parent, int leader, weft_channel channel, int other, weft_buffer ours, weft_buffer theirs)
{
    if (channel.team) {
        weft_schedule room, *schedule = schedule_on(&room, channel);
        weft_circle all = weft_whole_team(channel.team);
        weft_plan_send(schedule, &all, other, ours);
        weft_plan_receive(schedule, &all, other, theirs);
        weft_schedule_launch(schedule, NULL);
    }
    tell_group(parent, leader, theirs.base, theirs.bytes);
}

/* The other group may be of jobs that this process has not met. */
typedef struct {
    entry entry;
    weft_process process;
} introduction;

static int reach_all(introduction *group, int count)
{
    for (introduction *i = group; i < group + count; i++) {
        WEFT_TRY(weft_process_reach(&weft_runtime.job->node, i->process, &i->entry.card.peer));
        i->entry.local_card.peer = i->entry.card.peer;
    }
    return WEFT_SUCCESS;
}

static bool are_all_of_job(const introduction *group, int count, uint64_t job)
{
    for (int i = 0; i < count; i++)
        if (group[i].process.job != job)
            return false;
    return true;
}

/* Gives both groups the ERROR of any rank. It also keeps a job from ending before all have reached it. */
static int agree_across_jobs(weft_comm *parent, int leader, weft_channel channel, int other, int error)
{
    int64_t ours = error, theirs = 0;
    if (weft_comm_size(parent) > 1)
        weft_team_allreduce(&parent->team, WEFT_MAX, &ours, 1);
    trade(parent, leader, channel, other, weft_bytes(&ours, sizeof ours), weft_bytes(&theirs, sizeof theirs));
    return error || !(ours | theirs) ? error : WEFT_FAIL(WEFT_ERR_OTHER, "a process could not reach another's job");
}

int weft_comm_bridge(weft_comm *parent, int leader, weft_channel channel, int other, weft_comm **comm)
{
    introduction own = {.process = weft_process_of(&weft_runtime.job->node, weft_runtime.job->rank)};
    *comm = begin(parent, true, &own.entry);
    int size = weft_comm_size(parent), remote_size = 0;
    introduction *local = WEFT_NEW_ARRAY(introduction, size);
    if (size > 1)
        weft_team_allgather(&parent->team, &own, local, sizeof own);
    else
        *local = own;
    trade(parent, leader, channel, other, weft_bytes(&size, sizeof size), weft_bytes(&remote_size, sizeof size));
    introduction *remote = WEFT_NEW_ARRAY(introduction, remote_size);
    trade(parent, leader, channel, other, weft_bytes(local, size * (int64_t)sizeof own),
          weft_bytes(remote, remote_size * (int64_t)sizeof own));
    int error = reach_all(local, size);
    if (!error)
        error = reach_all(remote, remote_size);
    if (!are_all_of_job(local, size, own.process.job) || !are_all_of_job(remote, remote_size, own.process.job))
        error = agree_across_jobs(parent, leader, channel, other, error);
    if (error) {
        weft_comm_abandon(*comm);
        *comm = NULL;
    } else {
        connect_inter(*comm, &(roll){(char *)local, size, sizeof own},
                      &(roll){(char *)remote, remote_size, sizeof own});
    }
    free(local);
    free(remote);
    return error;
}

int weft_mpi_intercomm_create(weft_comm *parent, int leader, weft_comm *peer, int other, int tag, weft_comm **comm)
{
    WEFT_TRY(weft_comm_require(parent, false));
    if (!weft_is_peer(parent, leader))
        return WEFT_FAIL(WEFT_ERR_RANK, "local_leader is %d, and local_comm has %d ranks", leader,
                         weft_comm_size(parent));
    if (peer && !weft_is_peer(peer, other))
        return WEFT_FAIL(WEFT_ERR_RANK, "remote_leader is %d, and peer_comm has %d ranks", other,
                         peer->team.context.size);
    return weft_comm_bridge(parent, leader, (weft_channel){peer ? &peer->team : NULL, tag}, other, comm);
}

static void finish_merge(void *argument)
{
    const split *s = argument;
    renumber_split(s);
    const entry *ours = entry_at(&s->local, 0), *theirs = entry_at(&s->remote, 0);
    bool we_lead = ours->key != theirs->key ? theirs->key : ours->card.identity < theirs->card.identity;
    const roll *first = we_lead ? &s->local : &s->remote, *second = we_lead ? &s->remote : &s->local;
    roll all = {weft_allocate((first->count + second->count) * (int64_t)first->stride), first->count + second->count,
                first->stride};
    memcpy(all.entries, first->entries, (size_t)first->count * all.stride);
    memcpy(entry_at(&all, first->count), second->entries, (size_t)second->count * all.stride);
    connect_intra(s->comm, &all);
    free(all.entries);
}

int weft_mpi_intercomm_merge(weft_comm *parent, int high, weft_comm **comm)
{
    WEFT_TRY(weft_comm_require(parent, true));
    weft_schedule room, *schedule = weft_schedule_begin(&room, &parent->team.context, WEFT_BLOCKING);
    split s = {.parent = parent, .own.key = high != 0};
    *comm = s.comm = begin(parent, false, &s.own);
    plan_exchange(schedule, parent, false, &s.own, &s.local, &s.remote);
    weft_plan_call(schedule, finish_merge, &s);
    return weft_schedule_launch(schedule, NULL);
}
