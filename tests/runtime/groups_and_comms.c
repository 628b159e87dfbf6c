/* Random groups against lists of world ranks, and the communicators that are made of them. */
#include "exercise.h"

enum { MOST = 64, ROUNDS = 40 };

typedef struct {
    int count, ranks[MOST];
} list;

static MPI_Group world;

static int position_in(const list *l, int wanted)
{
    for (int i = 0; i < l->count; i++)
        if (l->ranks[i] == wanted)
            return i;
    return MPI_UNDEFINED;
}

static list random_list(uint64_t *state)
{
    list l = {0};
    for (int64_t tries = draw(state, 2LL * size + 1); tries > 0; tries--) {
        int next = (int)draw(state, size);
        if (position_in(&l, next) == MPI_UNDEFINED)
            l.ranks[l.count++] = next;
    }
    return l;
}

/* START, followed by those of FROM that are in OTHER, or that are not. */
static list filter(list start, const list *from, const list *other, int present)
{
    for (int i = 0; i < from->count; i++)
        if ((position_in(other, from->ranks[i]) != MPI_UNDEFINED) == present)
            start.ranks[start.count++] = from->ranks[i];
    return start;
}

static list all_ranks(void)
{
    list l = {size};
    for (int i = 0; i < size; i++)
        l.ranks[i] = i;
    return l;
}

static void check_and_free(MPI_Group *group, list wanted)
{
    list got = {0};
    int own;
    MPI_Group_size(*group, &got.count);
    MPI_Group_translate_ranks(*group, got.count, all_ranks().ranks, world, got.ranks);
    CHECK(memcmp(&got, &wanted, (size_t)(got.count + 1) * sizeof(int)) == 0);
    MPI_Group_rank(*group, &own);
    CHECK_EQUAL(own, position_in(&wanted, rank));
    MPI_Group_free(group);
}

static void set_operations(MPI_Group a, MPI_Group b, const list *x, const list *y)
{
    const list none = {0}, all = all_ranks();
    MPI_Group result;
    MPI_Group_union(a, b, &result);
    check_and_free(&result, filter(*x, y, x, 0));
    MPI_Group_intersection(a, b, &result);
    check_and_free(&result, filter(none, x, y, 1));
    MPI_Group_difference(a, b, &result);
    check_and_free(&result, filter(none, x, y, 0));
    MPI_Group_excl(world, x->count, x->ranks, &result);
    check_and_free(&result, filter(none, &all, x, 0));
    int ranges[MOST][3], likeness;
    for (int i = 0; i < x->count; i++)
        memcpy(ranges[i], (int[]){x->ranks[i], x->ranks[i], i % 2 ? 1 : -3}, sizeof *ranges);
    MPI_Group_range_excl(world, x->count, ranges, &result);
    check_and_free(&result, filter(none, &all, x, 0));
    MPI_Group_compare(a, b, &likeness);
    int same_members = x->count == y->count && !filter(none, x, y, 0).count;
    CHECK_EQUAL(likeness, !same_members ? MPI_UNEQUAL : memcmp(x, y, sizeof *x) != 0 ? MPI_SIMILAR : MPI_IDENT);
}

static void check_comm(MPI_Comm *comm, const list *members)
{
    CHECK_EQUAL(*comm != MPI_COMM_NULL, position_in(members, rank) != MPI_UNDEFINED);
    if (*comm == MPI_COMM_NULL)
        return;
    MPI_Group group;
    MPI_Comm_group(*comm, &group);
    check_and_free(&group, *members);
    list got = {members->count};
    MPI_Allgather(&rank, 1, MPI_INT, got.ranks, 1, MPI_INT, *comm);
    CHECK(memcmp(&got, members, sizeof got) == 0);
    MPI_Comm_free(comm);
}

static void constructors(MPI_Group group, const list *members)
{
    MPI_Comm comm;
    MPI_Comm_create(WORLD, group, &comm);
    check_comm(&comm, members);
    MPI_Comm_create_group(WORLD, group, 3, &comm);
    check_comm(&comm, members);
    int position = position_in(members, rank);
    MPI_Comm_split(WORLD, position == MPI_UNDEFINED ? MPI_UNDEFINED : 8, position, &comm);
    check_comm(&comm, members);
}

static int asserts_no_any_tag(MPI_Comm comm)
{
    MPI_Info info;
    char value[8] = "";
    MPI_Comm_get_info(comm, &info);
    MPI_Info_get_string(info, "mpi_assert_no_any_tag", &(int){sizeof value}, value, &(int){0});
    MPI_Info_free(&info);
    return strcmp(value, "true") == 0;
}

static void duplicates(void)
{
    MPI_Comm comms[4];
    MPI_Request requests[2];
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    MPI_Comm_dup_with_info(WORLD, info, &comms[0]);
    MPI_Comm_idup_with_info(WORLD, info, &comms[1], &requests[0]);
    MPI_Comm_idup(comms[0], &comms[2], &requests[1]);
    MPI_Comm_dup(WORLD, &comms[3]);
    MPI_Comm_set_info(comms[3], info);
    MPI_Info_free(&info);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    const list all = all_ranks();
    for (int i = 0; i < 4; i++) {
        CHECK_EQUAL(asserts_no_any_tag(comms[i]), i != 2); /* hints are not inherited */
        check_comm(&comms[i], &all);
    }
}

static void remote_group(void)
{
    MPI_Comm side, inter;
    MPI_Group group;
    const list first = {1, {0}}, all = all_ranks();
    MPI_Comm_split(WORLD, rank > 0, 0, &side);
    MPI_Intercomm_create(side, 0, WORLD, !rank, 0, &inter);
    MPI_Comm_remote_group(inter, &group);
    check_and_free(&group, rank ? first : filter((list){0}, &all, &first, 0));
    exercise_inter(inter, rank ? 1 : size - 1);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&side);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    CHECK(size <= MOST);
    MPI_Comm_group(WORLD, &world);
    uint64_t state = seed();
    for (int round = 0; round < ROUNDS; round++) {
        const list x = random_list(&state), y = random_list(&state);
        MPI_Group a, b;
        MPI_Group_incl(world, x.count, x.ranks, &a);
        MPI_Group_incl(world, y.count, y.ranks, &b);
        set_operations(a, b, &x, &y);
        constructors(a, &x);
        check_and_free(&a, x);
        check_and_free(&b, y);
    }
    duplicates();
    if (size > 1)
        remote_group();
    MPI_Group_free(&world);
    return MPI_Finalize();
}
