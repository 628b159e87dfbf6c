#include "mpi/group.h"

#include "mpi/api.h"
#include "mpi/runtime.h"

weft_group weft_group_GROUP_EMPTY = {.object = WEFT_PREDEFINED(WEFT_KIND_GROUP), .rank = WEFT_UNDEFINED};

/* Takes over PEERS. */
static weft_group *make(int *peers, int size, int64_t session)
{
    if (size == 0) {
        free(peers);
        return &weft_group_GROUP_EMPTY;
    }
    weft_group *group = WEFT_NEW(weft_group);
    *group = (weft_group){{.kind = WEFT_KIND_GROUP}, size, WEFT_UNDEFINED, peers, session};
    for (int rank = 0; rank < size; rank++)
        if (peers[rank] == weft_runtime.job->rank)
            group->rank = rank;
    return group;
}

weft_group *weft_group_of(const weft_context *context, int64_t session)
{
    int *peers = WEFT_NEW_ARRAY(int, context->size);
    for (int rank = 0; rank < context->size; rank++)
        peers[rank] = context->routes[rank].peer;
    return make(peers, context->size, session);
}

weft_group *weft_group_of_range(int first, int count, int64_t session)
{
    int *peers = WEFT_NEW_ARRAY(int, count);
    for (int rank = 0; rank < count; rank++)
        peers[rank] = first + rank;
    return make(peers, count, session);
}

/* A table from peers to their ranks in a group, plus one. */
typedef struct {
    int *items, count;
} directory;

static directory directory_of(const weft_group *group)
{
    directory d = {0};
    for (int rank = 0; rank < group->size; rank++)
        d.count = (int)weft_max(d.count, group->peers[rank] + 1);
    d.items = WEFT_NEW_ARRAY(int, d.count);
    for (int rank = 0; rank < group->size; rank++)
        d.items[group->peers[rank]] = rank + 1;
    return d;
}

static int rank_in(const directory *d, int peer)
{
    return peer < d->count && d->items[peer] ? d->items[peer] - 1 : WEFT_UNDEFINED;
}

int *weft_group_ranks_in(const weft_group *group, const weft_context *context)
{
    weft_group *other = weft_group_of(context, 0);
    directory d = directory_of(other);
    int *ranks = WEFT_NEW_ARRAY(int, group->size);
    for (int rank = 0; rank < group->size; rank++)
        ranks[rank] = rank_in(&d, group->peers[rank]);
    free(d.items);
    weft_mpi_group_free(&other);
    return ranks;
}

int weft_mpi_group_free(weft_group **group)
{
    if (*group != &weft_group_GROUP_EMPTY) {
        weft_object_retire(&(*group)->object);
        free((*group)->peers);
        free(*group);
    }
    *group = NULL;
    return WEFT_SUCCESS;
}

int weft_mpi_group_size(weft_group *group, int *size)
{
    *size = group->size;
    return WEFT_SUCCESS;
}

int weft_mpi_group_rank(weft_group *group, int *rank)
{
    *rank = group->rank;
    return WEFT_SUCCESS;
}

static int check_rank(const weft_group *group, int64_t rank)
{
    if (rank < 0 || rank >= group->size)
        return WEFT_FAIL(WEFT_ERR_RANK, "rank %lld is not in the group, which has %d members", (long long)rank,
                         group->size);
    return WEFT_SUCCESS;
}

static int check_length(int n)
{
    return n < 0 ? WEFT_FAIL(WEFT_ERR_ARG, "n is %d; it must not be negative", n) : WEFT_SUCCESS;
}

int weft_mpi_group_translate_ranks(weft_group *from, int n, const int *ranks, weft_group *to, int *translated)
{
    WEFT_TRY(check_length(n));
    for (int i = 0; i < n; i++)
        WEFT_TRY(ranks[i] == WEFT_PROC_NULL ? WEFT_SUCCESS : check_rank(from, ranks[i]));
    directory d = directory_of(to);
    for (int i = 0; i < n; i++)
        translated[i] = ranks[i] == WEFT_PROC_NULL ? WEFT_PROC_NULL : rank_in(&d, from->peers[ranks[i]]);
    free(d.items);
    return WEFT_SUCCESS;
}

/* Puts in PEERS the members of GROUP that are in OTHER, or those that are not. Returns how many. */
static int select_members(const weft_group *group, const weft_group *other, bool shared, int *peers)
{
    directory d = directory_of(other);
    int count = 0;
    for (int rank = 0; rank < group->size; rank++)
        if ((rank_in(&d, group->peers[rank]) != WEFT_UNDEFINED) == shared)
            peers[count++] = group->peers[rank];
    free(d.items);
    return count;
}

int weft_mpi_group_compare(weft_group *a, weft_group *b, int *result)
{
    int *peers = WEFT_NEW_ARRAY(int, a->size);
    if (a->size != b->size || select_members(a, b, false, peers))
        *result = WEFT_UNEQUAL;
    else
        *result =
            a->size && memcmp(a->peers, b->peers, (size_t)a->size * sizeof *peers) != 0 ? WEFT_SIMILAR : WEFT_IDENT;
    free(peers);
    return WEFT_SUCCESS;
}

int weft_mpi_group_union(weft_group *a, weft_group *b, weft_group **result)
{
    int *peers = WEFT_NEW_ARRAY(int, a->size + b->size), count = select_members(a, a, true, peers);
    *result = make(peers, count + select_members(b, a, false, peers + count), a->size ? a->session : b->session);
    return WEFT_SUCCESS;
}

static weft_group *selection(const weft_group *a, const weft_group *b, bool shared)
{
    int *peers = WEFT_NEW_ARRAY(int, a->size);
    return make(peers, select_members(a, b, shared, peers), a->session);
}

int weft_mpi_group_intersection(weft_group *a, weft_group *b, weft_group **result)
{
    *result = selection(a, b, true);
    return WEFT_SUCCESS;
}

int weft_mpi_group_difference(weft_group *a, weft_group *b, weft_group **result)
{
    *result = selection(a, b, false);
    return WEFT_SUCCESS;
}

/* Ranks of a group that a call names, each at most once. */
typedef struct {
    const weft_group *group;
    bool *named;
    int *peers, count;
} choice;

static choice begin_choice(const weft_group *group)
{
    return (choice){group, WEFT_NEW_ARRAY(bool, group->size), WEFT_NEW_ARRAY(int, group->size), 0};
}

static int choose(choice *c, int64_t rank)
{
    WEFT_TRY(check_rank(c->group, rank));
    if (c->named[rank])
        return WEFT_FAIL(WEFT_ERR_RANK, "rank %lld is named twice", (long long)rank);
    c->named[rank] = true;
    c->peers[c->count++] = c->group->peers[rank];
    return WEFT_SUCCESS;
}

static int choose_range(choice *c, const int range[3])
{
    int64_t first = range[0], last = range[1], stride = range[2];
    if (stride == 0 || (last - first) * stride < 0)
        return WEFT_FAIL(WEFT_ERR_ARG, "a stride of %d does not lead from %d to %d", range[2], range[0], range[1]);
    for (int64_t step = 0; step <= (last - first) / stride; step++)
        WEFT_TRY(choose(c, first + step * stride));
    return WEFT_SUCCESS;
}

static int subgroup(const weft_group *group, int n, const int *list, bool ranges, bool include, weft_group **result)
{
    choice c = begin_choice(group);
    int error = check_length(n);
    for (int64_t i = 0; i < n && !error; i++)
        error = ranges ? choose_range(&c, &list[3 * i]) : choose(&c, list[i]);
    if (!include) {
        c.count = 0;
        for (int rank = 0; rank < group->size; rank++)
            if (!c.named[rank])
                c.peers[c.count++] = group->peers[rank];
    }
    free(c.named);
    if (error)
        free(c.peers);
    else
        *result = make(c.peers, c.count, group->session);
    return error;
}

int weft_mpi_group_incl(weft_group *group, int n, const int *ranks, weft_group **result)
{
    return subgroup(group, n, ranks, false, true, result);
}
int weft_mpi_group_excl(weft_group *group, int n, const int *ranks, weft_group **result)
{
    return subgroup(group, n, ranks, false, false, result);
}
int weft_mpi_group_range_incl(weft_group *group, int n, const int *ranges, weft_group **result)
{
    return subgroup(group, n, ranges, true, true, result);
}
int weft_mpi_group_range_excl(weft_group *group, int n, const int *ranges, weft_group **result)
{
    return subgroup(group, n, ranges, true, false, result);
}
