/* Making communicators. Each rank begins its own end, the ranks exchange cards, and each connects its end. */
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

/* Both groups use the lane of the leader with the lower peer number. */
static void connect_inter(weft_comm *comm, const roll *local, const roll *remote)
{
    const entry *ours = entry_at(local, 0), *theirs = entry_at(remote, 0);
    weft_card first = ours->card.peer < theirs->card.peer ? ours->card : theirs->card, local_first = ours->local_card;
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
    weft_comm *comm;
    entry own;
    roll local, remote;
} split;

static void finish_split(void *argument)
{
    split *s = argument;
    if (!s->comm)
        return;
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
    int error = copy_extras(parent, info, *comm);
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

int weft_mpi_comm_split_type(weft_comm *parent, int type, int key, weft_info *info, weft_comm **comm)
{
    if (type != WEFT_UNDEFINED && (type < WEFT_COMM_TYPE_SHARED || type > WEFT_COMM_TYPE_RESOURCE_GUIDED))
        return WEFT_FAIL(WEFT_ERR_ARG, "split_type is %d, which is not a type of split", type);
    const char *resource = weft_info_value(info, "mpi_hw_resource_type");
    bool guided = type == WEFT_COMM_TYPE_HW_GUIDED || type == WEFT_COMM_TYPE_RESOURCE_GUIDED;
    bool shared = type == WEFT_COMM_TYPE_SHARED || (guided && resource && strcmp(resource, "mpi_shared_memory") == 0);
    WEFT_TRY(weft_mpi_comm_split(parent, shared ? 0 : WEFT_UNDEFINED, key, comm));
    if (*comm)
        weft_comm_take_hints(*comm, info);
    return WEFT_SUCCESS;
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

/* A schedule among only some ranks of PARENT. The user's TAG, made negative, keeps it apart from collectives. */
static weft_schedule *schedule_with_tag(weft_schedule *room, weft_comm *parent, int tag)
{
    weft_schedule *schedule = weft_schedule_begin(room, &parent->team.context, WEFT_BLOCKING);
    schedule->team = &parent->team;
    schedule->tag = WEFT_ANY_TAG - 1 - tag % (INT32_MAX - 1);
    return schedule;
}

int weft_mpi_comm_create_group(weft_comm *parent, weft_group *group, int tag, weft_comm **comm)
{
    int *ranks;
    WEFT_TRY(weft_comm_require(parent, false));
    WEFT_TRY(locate(parent, group, &ranks));
    if (group->rank == WEFT_UNDEFINED) {
        free(ranks);
        return WEFT_SUCCESS;
    }
    weft_schedule room, *schedule = schedule_with_tag(&room, parent, tag);
    split s = {.local = new_roll(schedule, group->size, false)};
    *comm = s.comm = begin(parent, false, &s.own);
    weft_blocks blocks = weft_even_bytes(s.local.entries, INTRA_ENTRY_BYTES);
    weft_allgather_bruck(schedule, &(weft_circle){group->size, group->rank, ranks, 0},
                         weft_bytes(&s.own, INTRA_ENTRY_BYTES), &blocks);
    weft_plan_call(schedule, finish_split, &s);
    free(ranks);
    return weft_schedule_launch(schedule, NULL);
}

/* The leaders trade OURS for THEIRS over PEER, and each tells its group. */
static void trade(weft_comm *parent, int leader, weft_comm *peer, int other, int tag, weft_buffer ours,
                  weft_buffer theirs)
{
    if (peer) {
        weft_schedule room, *schedule = schedule_with_tag(&room, peer, tag);
        weft_circle all = weft_whole_team(&peer->team);
        weft_plan_send(schedule, &all, other, ours);
        weft_plan_receive(schedule, &all, other, theirs);
        weft_schedule_launch(schedule, NULL);
    }
    weft_team_bcast(&parent->team, leader, theirs.base, theirs.bytes);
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
    entry own = {0};
    *comm = begin(parent, true, &own);
    roll local = {(char *)WEFT_NEW_ARRAY(entry, weft_comm_size(parent)), weft_comm_size(parent), sizeof own},
         remote = local;
    weft_team_allgather(&parent->team, &own, local.entries, sizeof own);
    trade(parent, leader, peer, other, tag, weft_bytes(&local.count, sizeof(int)),
          weft_bytes(&remote.count, sizeof(int)));
    remote.entries = (char *)WEFT_NEW_ARRAY(entry, remote.count);
    trade(parent, leader, peer, other, tag, weft_bytes(local.entries, local.count * (int64_t)sizeof own),
          weft_bytes(remote.entries, remote.count * (int64_t)sizeof own));
    connect_inter(*comm, &local, &remote);
    free(local.entries);
    free(remote.entries);
    return WEFT_SUCCESS;
}

static void finish_merge(void *argument)
{
    const split *s = argument;
    const entry *ours = entry_at(&s->local, 0), *theirs = entry_at(&s->remote, 0);
    bool we_lead = ours->key != theirs->key ? theirs->key : ours->card.peer < theirs->card.peer;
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
    split s = {.own.key = high != 0};
    *comm = s.comm = begin(parent, false, &s.own);
    plan_exchange(schedule, parent, false, &s.own, &s.local, &s.remote);
    weft_plan_call(schedule, finish_merge, &s);
    return weft_schedule_launch(schedule, NULL);
}
