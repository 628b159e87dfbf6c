#include "mpi/greeting.h"

#include "message/message.h"
#include "message/wait.h"
#include "mpi/api.h"
#include "mpi/group.h"
#include "mpi/runtime.h"

uint64_t weft_key_add(uint64_t key, const void *data, size_t bytes)
{
    key ^= UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (size_t i = 0; i < bytes; i++)
        key = (key ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
    return key;
}

int weft_key_tag(uint64_t key) { return (int)((key ^ key >> 31) * UINT64_C(0x9e3779b97f4a7c15) >> 33 | 1); }

static weft_channel open_channel(const int *peers, int size, int rank, uint64_t key)
{
    return (weft_channel){weft_team_improvise(weft_runtime.engine, peers, size, rank), weft_key_tag(key)};
}

static void transfer(uint16_t kind, int peer, int tag, weft_buffer buffer)
{
    bool anyone = peer == WEFT_ANY_SOURCE;
    weft_team *team = weft_team_improvise(weft_runtime.engine, anyone ? &weft_runtime.job->rank : &peer, 1, 0);
    weft_lock *lock = &team->context.lane->lock;
    weft_lock_acquire(lock);
    weft_request *request = weft_request_for(&team->context, kind, anyone ? WEFT_ANY_SOURCE : 0, tag, buffer);
    if (kind == WEFT_REQUEST_SEND)
        weft_send_start(request);
    else
        weft_receive_start(request);
    WEFT_WAIT_UNTIL(weft_request_done(request), .lane = request->lane);
    weft_request_free(request);
    weft_lock_release(lock);
    weft_team_release(team);
}

void weft_greeting_send(int peer, int tag, const void *data, int64_t bytes)
{
    transfer(WEFT_REQUEST_SEND, peer, tag, weft_bytes(data, bytes));
}

void weft_greeting_receive(int peer, int tag, void *data, int64_t bytes)
{
    transfer(WEFT_REQUEST_RECEIVE, peer, tag, weft_bytes(data, bytes));
}

int weft_comm_greet(weft_comm *parent, int leader, int error, weft_greeting greeting, weft_comm **comm)
{
    WEFT_TRY(weft_comm_share_error(parent, leader, error));
    weft_channel channel = {0};
    if (weft_comm_rank(parent) == leader)
        channel = open_channel((int[]){greeting.peer, greeting.peer}, 2, greeting.side, greeting.key);
    error = weft_comm_bridge(parent, leader, channel, !greeting.side, comm);
    if (channel.team)
        weft_team_release(channel.team);
    return error;
}

/* Communicators from groups */

static weft_process process_at(const weft_group *group, int rank)
{
    return weft_process_of(&weft_runtime.job->node, group->peers[rank]);
}

static uint64_t add_process(uint64_t key, weft_process process) { return weft_key_add(key, &process, sizeof process); }

static int key_of_tag(const char *tag, uint64_t *key)
{
    *key = weft_key_add(0, tag, strlen(tag));
    if (strlen(tag) >= WEFT_MAX_STRINGTAG_LEN)
        return WEFT_FAIL(WEFT_ERR_ARG, "stringtag has %zu characters; the limit is %d", strlen(tag),
                         WEFT_MAX_STRINGTAG_LEN - 1);
    return WEFT_SUCCESS;
}

static int from_group(const weft_group *group, const char *tag, weft_errhandler *errhandler, weft_comm **comm)
{
    uint64_t key;
    WEFT_TRY(weft_errhandler_check(errhandler, WEFT_KIND_COMM));
    WEFT_TRY(key_of_tag(tag, &key));
    if (group->rank == WEFT_UNDEFINED)
        return WEFT_SUCCESS;
    WEFT_TRY(weft_runtime_check());
    for (int rank = 0; rank < group->size; rank++)
        key = add_process(key, process_at(group, rank));
    weft_channel channel = open_channel(group->peers, group->size, group->rank, key);
    const weft_comm model = {.subject.errhandler = errhandler, .session = group->session};
    int error = weft_comm_assemble(&model, channel, &(weft_circle){group->size, group->rank, NULL, 0}, comm);
    weft_team_release(channel.team);
    return error;
}

int weft_mpi_comm_create_from_group(weft_group *group, const char *tag, weft_info *info, weft_errhandler *errhandler,
                                    weft_comm **comm)
{
    int error = from_group(group, tag, errhandler, comm);
    if (*comm)
        weft_comm_take_hints(*comm, info);
    return weft_raise_later_on(errhandler, WEFT_KIND_COMM, error);
}

static int check_leader(const weft_group *group, int leader, const char *side)
{
    if (leader < 0 || leader >= group->size)
        return WEFT_FAIL(WEFT_ERR_RANK, "%s_leader is %d, and %s_group has %d members", side, leader, side,
                         group->size);
    return WEFT_SUCCESS;
}

/* Only the local leader needs to know the remote group. */
static int greeting_of_leaders(const weft_group *local, const weft_group *remote, int other, const char *tag,
                               weft_greeting *greeting)
{
    if (!remote)
        return WEFT_FAIL(WEFT_ERR_GROUP, "remote_group is MPI_GROUP_NULL");
    WEFT_TRY(check_leader(remote, other, "remote"));
    WEFT_TRY(key_of_tag(tag, &greeting->key));
    weft_process leaders[] = {process_at(local, local->rank), process_at(remote, other)};
    int order = weft_process_compare(leaders[0], leaders[1]);
    if (order == 0)
        return WEFT_FAIL(WEFT_ERR_GROUP, "the two groups have the same leader");
    greeting->peer = remote->peers[other];
    greeting->side = order > 0;
    greeting->key = add_process(add_process(greeting->key, leaders[greeting->side]), leaders[!greeting->side]);
    greeting->key = weft_key_add(greeting->key, "inter", 5); /* or a group of just these two would have it too */
    return WEFT_SUCCESS;
}

static int from_groups(const weft_group *local, int leader, const weft_group *remote, int other, const char *tag,
                       weft_errhandler *errhandler, weft_comm **comm)
{
    if (local->rank == WEFT_UNDEFINED || remote == &weft_group_GROUP_EMPTY)
        return WEFT_SUCCESS;
    WEFT_TRY(check_leader(local, leader, "local"));
    weft_comm *ours = NULL;
    WEFT_TRY(from_group(local, tag, errhandler, &ours));
    weft_greeting greeting = {0};
    int error = local->rank == leader ? greeting_of_leaders(local, remote, other, tag, &greeting) : WEFT_SUCCESS;
    error = weft_comm_greet(ours, leader, error, greeting, comm);
    weft_comm_release(ours);
    return error;
}

int weft_mpi_intercomm_create_from_groups(weft_group *local, int leader, weft_group *remote, int other, const char *tag,
                                          weft_info *info, weft_errhandler *errhandler, weft_comm **comm)
{
    int error = from_groups(local, leader, remote, other, tag, errhandler, comm);
    if (*comm)
        weft_comm_take_hints(*comm, info);
    return weft_raise_later_on(errhandler, WEFT_KIND_COMM, error);
}
