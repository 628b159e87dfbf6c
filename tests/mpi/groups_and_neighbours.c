/* Collectives between two groups, and among neighbours, in every form. */
#include "forms.h"

enum { MOST_RANKS = 16, MOST_WORDS = 40000 };

static int *out, *in, counts[MOST_RANKS], starts[MOST_RANKS], byte_starts[MOST_RANKS];
static MPI_Aint far_starts[MOST_RANKS];
static MPI_Datatype types[MOST_RANKS];
static int count;

static int value(int from, int block, int at) { return from * 1000003 + block * 50021 + at; }

static void prepare(void)
{
    for (int block = 0; block < MOST_RANKS; block++) {
        counts[block] = count;
        starts[block] = block * count;
        far_starts[block] = byte_starts[block] = starts[block] * (int)sizeof(int);
        types[block] = MPI_INT;
        for (int at = 0; at < count; at++) {
            out[starts[block] + at] = value(rank, block, at);
            in[starts[block] + at] = -1;
        }
    }
}

/* Checks that BLOCK holds the block THEIRS of world rank FROM, or is untouched, and wipes it. */
static void expect(int block, int from, int theirs)
{
    for (int at = 0; at < count; at++) {
        CHECK_EQUAL(in[starts[block] + at], from == MPI_PROC_NULL ? -1 : value(from, theirs, at));
        in[starts[block] + at] = -1;
    }
}

/* The groups are the world ranks below CUT, and the rest. */
typedef struct {
    int me, local, remote, remote_first, rooted_here, root;
} sides;

static void expect_remote_sum(const sides *s, int first, int length)
{
    for (int at = first; at < first + length; at++) {
        int sum = 0;
        for (int i = 0; i < s->remote; i++)
            sum += value(s->remote_first + i, at / count, at % count);
        CHECK_EQUAL(in[at - first], sum);
        in[at - first] = -1;
    }
}

/* The root is the last rank of its group. */
static void test_rooted(const sides *s)
{
    int is_root = s->root == MPI_ROOT, root_rank = s->remote_first + s->remote - 1;
    CALL(Bcast, bcast, s->rooted_here ? out : in, count, MPI_INT, s->root);
    expect(0, s->rooted_here ? MPI_PROC_NULL : root_rank, 0);
    for (int uneven = 0; uneven < 2; uneven++) {
        uneven ? CALL(Scatterv, scatterv, out, counts, starts, MPI_INT, in, count, MPI_INT, s->root)
               : CALL(Scatter, scatter, out, count, MPI_INT, in, count, MPI_INT, s->root);
        expect(0, s->rooted_here ? MPI_PROC_NULL : root_rank, s->me);
        uneven ? CALL(Gatherv, gatherv, out, count, MPI_INT, in, counts, starts, MPI_INT, s->root)
               : CALL(Gather, gather, out, count, MPI_INT, in, count, MPI_INT, s->root);
        for (int i = 0; i < s->remote; i++)
            expect(i, is_root ? s->remote_first + i : MPI_PROC_NULL, 0);
    }
    CALL(Reduce, reduce, out, in, count, MPI_INT, MPI_SUM, s->root);
    expect_remote_sum(s, 0, is_root ? count : 0);
}

static void test_mutual(const sides *s)
{
    for (int way = 0; way < 5; way++) {
        if (way < 2)
            way ? CALL(Allgatherv, allgatherv, out, count, MPI_INT, in, counts, starts, MPI_INT)
                : CALL(Allgather, allgather, out, count, MPI_INT, in, count, MPI_INT);
        else if (way < 4)
            way == 2 ? CALL(Alltoall, alltoall, out, count, MPI_INT, in, count, MPI_INT)
                     : CALL(Alltoallv, alltoallv, out, counts, starts, MPI_INT, in, counts, starts, MPI_INT);
        else
            CALL(Alltoallw, alltoallw, out, counts, byte_starts, types, in, counts, byte_starts, types);
        for (int i = 0; i < s->remote; i++)
            expect(i, s->remote_first + i, way < 2 ? 0 : s->me);
    }
    CALL(Allreduce, allreduce, out, in, count, MPI_INT, MPI_SUM);
    expect_remote_sum(s, 0, count);
    CALL(Reduce_scatter_block, reduce_scatter_block, out, in, count * s->remote, MPI_INT, MPI_SUM);
    expect_remote_sum(s, s->me * s->remote * count, s->remote * count);
    MPI_Barrier(comm);
}

static void test_groups(int cut)
{
    MPI_Comm half;
    int low = rank < cut;
    sides s = {low ? rank : rank - cut, low ? cut : size - cut, low ? size - cut : cut, low ? cut : 0};
    MPI_Comm_split(WORLD, low, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, s.remote_first, 5, &comm);
    for (form = BLOCKING; form <= PERSISTENT; form++) {
        s.rooted_here = low == form % 2;
        s.root = !s.rooted_here ? s.remote - 1 : s.me == s.local - 1 ? MPI_ROOT : MPI_PROC_NULL;
        test_rooted(&s);
        test_mutual(&s);
    }
    MPI_Comm_free(&comm);
    MPI_Comm_free(&half);
}

/* Block i comes from SOURCES[i], which sent it as its block BLOCKS[i]. */
static void test_neighbours(int degree, const int *sources, const int *blocks)
{
    for (int way = 0; way < 15; way++) {
        form = way / 5;
        if (way % 5 == 0)
            CALL(Neighbor_allgather, neighbor_allgather, out, count, MPI_INT, in, count, MPI_INT);
        else if (way % 5 == 1)
            CALL(Neighbor_allgatherv, neighbor_allgatherv, out, count, MPI_INT, in, counts, starts, MPI_INT);
        else if (way % 5 == 2)
            CALL(Neighbor_alltoall, neighbor_alltoall, out, count, MPI_INT, in, count, MPI_INT);
        else if (way % 5 == 3)
            CALL(Neighbor_alltoallv, neighbor_alltoallv, out, counts, starts, MPI_INT, in, counts, starts, MPI_INT);
        else
            CALL(Neighbor_alltoallw, neighbor_alltoallw, out, counts, far_starts, types, in, counts, far_starts, types);
        for (int i = 0; i < degree; i++)
            expect(i, sources[i], way % 5 < 2 ? 0 : blocks[i]);
    }
    MPI_Comm_free(&comm);
}

static void test_topologies(void)
{
    int dims[3] = {0}, sources[6], index[MOST_RANKS], edges[MOST_RANKS];
    MPI_Dims_create(size, 3, dims);
    for (int periodic = 0; periodic < 2; periodic++) {
        MPI_Cart_create(WORLD, 3, dims, (int[]){periodic, 1, periodic}, 0, &comm);
        for (int axis = 0; axis < 3; axis++)
            MPI_Cart_shift(comm, axis, 1, &sources[2 * axis], &sources[2 * axis + 1]);
        test_neighbours(6, sources, (int[]){1, 0, 3, 2, 5, 4});
    }
    int left = (rank + size - 1) % size, right = (rank + 1) % size; /* two edges to one rank keep their order */
    MPI_Dist_graph_create_adjacent(WORLD, 3, (int[]){left, rank, left}, MPI_UNWEIGHTED, 3, (int[]){right, right, rank},
                                   MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &comm);
    test_neighbours(3, (int[]){left, rank, left}, (int[]){0, 2, 1});
    for (int i = 0; i < size; i++) {
        index[i] = i + 1;
        edges[i] = size - 1 - i;
    }
    MPI_Graph_create(WORLD, size, index, edges, 0, &comm);
    test_neighbours(1, &edges[rank], (int[]){0});
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    out = zeroed(sizeof(int) * MOST_RANKS * MOST_WORDS);
    in = zeroed(sizeof(int) * MOST_RANKS * MOST_WORDS);
    const int lengths[] = {0, 1, 700, MOST_WORDS};
    for (int i = 0; i < LENGTH(lengths); i++) {
        count = lengths[i];
        prepare();
        for (int cut = 1; cut < size; cut += 2)
            test_groups(cut);
        test_topologies();
    }
    return MPI_Finalize();
}
