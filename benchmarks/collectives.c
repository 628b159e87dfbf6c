/* Every blocking collective at three sizes, or those whose names begin with the argument. The size is of one rank's
 * block. Roots take turns. */
#include "bench.h"

enum { LARGEST = 1 << 20, MOST_RANKS = 64 };

static double *out, *in;
static long bytes;
static int words, root, counts[MOST_RANKS], starts[MOST_RANKS], byte_starts[MOST_RANKS];
static MPI_Datatype types[MOST_RANKS];
static MPI_Comm ring;

/* SENT and RECEIVED count the blocks that this rank writes before the call and reads after it. */
#define CASES(X) \
    X(bcast, rank == root, rank != root, MPI_Bcast(rank == root ? out : in, words, MPI_DOUBLE, root, WORLD)) \
    X(reduce, 1, rank == root, MPI_Reduce(out, in, words, MPI_DOUBLE, MPI_SUM, root, WORLD)) \
    X(allreduce, 1, 1, MPI_Allreduce(out, in, words, MPI_DOUBLE, MPI_SUM, WORLD)) \
    X(scan, 1, 1, MPI_Scan(out, in, words, MPI_DOUBLE, MPI_SUM, WORLD)) \
    X(exscan, 1, rank > 0, MPI_Exscan(out, in, words, MPI_DOUBLE, MPI_SUM, WORLD)) \
    X(reduce_scatter, size, 1, MPI_Reduce_scatter(out, in, counts, MPI_DOUBLE, MPI_SUM, WORLD)) \
    X(reduce_scatter_block, size, 1, MPI_Reduce_scatter_block(out, in, words, MPI_DOUBLE, MPI_SUM, WORLD)) \
    X(gather, 1, rank == root ? size : 0, MPI_Gather(out, words, MPI_DOUBLE, in, words, MPI_DOUBLE, root, WORLD)) \
    X(gatherv, 1, rank == root ? size : 0, \
      MPI_Gatherv(out, words, MPI_DOUBLE, in, counts, starts, MPI_DOUBLE, root, WORLD)) \
    X(scatter, rank == root ? size : 0, 1, MPI_Scatter(out, words, MPI_DOUBLE, in, words, MPI_DOUBLE, root, WORLD)) \
    X(scatterv, rank == root ? size : 0, 1, \
      MPI_Scatterv(out, counts, starts, MPI_DOUBLE, in, words, MPI_DOUBLE, root, WORLD)) \
    X(allgather, 1, size, MPI_Allgather(out, words, MPI_DOUBLE, in, words, MPI_DOUBLE, WORLD)) \
    X(allgatherv, 1, size, MPI_Allgatherv(out, words, MPI_DOUBLE, in, counts, starts, MPI_DOUBLE, WORLD)) \
    X(alltoall, size, size, MPI_Alltoall(out, words, MPI_DOUBLE, in, words, MPI_DOUBLE, WORLD)) \
    X(alltoallv, size, size, MPI_Alltoallv(out, counts, starts, MPI_DOUBLE, in, counts, starts, MPI_DOUBLE, WORLD)) \
    X(alltoallw, size, size, MPI_Alltoallw(out, counts, byte_starts, types, in, counts, byte_starts, types, WORLD)) \
    X(neighbor_allgather, 1, 2, MPI_Neighbor_allgather(out, words, MPI_DOUBLE, in, words, MPI_DOUBLE, ring)) \
    X(neighbor_allgatherv, 1, 2, \
      MPI_Neighbor_allgatherv(out, words, MPI_DOUBLE, in, counts, starts, MPI_DOUBLE, ring)) \
    X(neighbor_alltoall, 2, 2, MPI_Neighbor_alltoall(out, words, MPI_DOUBLE, in, words, MPI_DOUBLE, ring)) \
    X(neighbor_alltoallv, 2, 2, \
      MPI_Neighbor_alltoallv(out, counts, starts, MPI_DOUBLE, in, counts, starts, MPI_DOUBLE, ring)) \
    X(neighbor_alltoallw, 2, 2, MPI_Neighbor_alltoallw(out, counts, sides, types, in, counts, sides, types, ring))

static MPI_Aint sides[2];

#define DEFINE(name, sent, received, call) \
    static void step_##name(void) \
    { \
        root = (root + 1) % size; \
        produce(out, (sent)*bytes); \
        call; \
        consume(in, (received)*bytes); \
    }
CASES(DEFINE)

static void set_size(long block)
{
    sides[1] = bytes = block;
    words = (int)(bytes / 8);
    for (int i = 0; i < MOST_RANKS; i++) {
        counts[i] = words;
        starts[i] = i * words;
        byte_starts[i] = 8 * starts[i];
        types[i] = MPI_DOUBLE;
    }
}

int main(int argc, char **argv)
{
    start(&argc, &argv);
    if (size < 2 || size > MOST_RANKS)
        MPI_Abort(WORLD, 2);
    const char *prefix = argc > 1 ? argv[1] : "";
    const long sizes[] = {8, 8192, LARGEST};
    out = calloc((size_t)size, LARGEST);
    in = calloc((size_t)size, LARGEST);
    MPI_Cart_create(WORLD, 1, &size, &(int){1}, 0, &ring);
    for (int i = 0; i < LENGTH(sizes); i++) {
        set_size(sizes[i]);
#define RUN(name, ...) \
    if (strncmp(#name, prefix, strlen(prefix)) == 0) \
        report(#name, bytes, time_steps(step_##name), "ns");
        CASES(RUN)
    }
    return MPI_Finalize();
}
