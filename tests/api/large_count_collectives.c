/* The _c forms of the collectives, whose arrays have wider elements. */
#include "three_forms.h"

#define FORMS(Name, name, ...) THREE_FORMS(Name, name, _c, __VA_ARGS__, WORLD)

/* The sum of element I over the first RANKS ranks. */
static int sum(int ranks, int i) { return 50 * ranks * (ranks - 1) + ranks * i; }

static void movement(void)
{
    int root = size - 1, all = 2 * size, at_root = rank == root ? all : 0, mirror = 2 * (root - rank);
    REVERSED_BLOCKS(MPI_Count, MPI_Aint, size)
    FORMS(Bcast, bcast, at_root ? 0 : 3, 100 * root + i, at_root ? out : in, 3, MPI_INT, root)
    FORMS(Gather, gather, at_root, i / 2 * 100 + i % 2, out, 2, MPI_INT, in, 2, MPI_INT, root)
    FORMS(Gatherv, gatherv, at_root, (root - i / 2) * 100 + i % 2, out, 2, MPI_INT, in, counts, starts, MPI_INT, root)
    FORMS(Scatter, scatter, 2, 100 * root + 2 * rank + i, out, 2, MPI_INT, in, 2, MPI_INT, root)
    FORMS(Scatterv, scatterv, 2, 100 * root + mirror + i, out, counts, starts, MPI_INT, in, 2, MPI_INT, root)
    FORMS(Allgather, allgather, all, i / 2 * 100 + i % 2, out, 2, MPI_INT, in, 2, MPI_INT)
    FORMS(Allgatherv, allgatherv, all, (root - i / 2) * 100 + i % 2, out, 2, MPI_INT, in, counts, starts, MPI_INT)
    FORMS(Alltoall, alltoall, all, i / 2 * 100 + 2 * rank + i % 2, out, 2, MPI_INT, in, 2, MPI_INT)
    FORMS(Alltoallv, alltoallv, all, (root - i / 2) * 100 + mirror + i % 2, out, counts, starts, MPI_INT, in, counts,
          starts, MPI_INT)
    FORMS(Alltoallw, alltoallw, all, (root - i / 2) * 100 + mirror + i % 2, out, counts, offsets, types, in, counts,
          offsets, types)
}

static void add(void *from, void *to, MPI_Count *count, MPI_Datatype *type)
{
    CHECK(*type == MPI_INT);
    for (MPI_Count i = 0; i < *count; i++)
        ((int *)to)[i] += ((int *)from)[i];
}

static void reductions(MPI_Op op)
{
    MPI_Count counts[MOST_RANKS] = {2, 2, 2, 2, 2, 2, 2, 2};
    FORMS(Reduce, reduce, rank ? 0 : 3, sum(size, i), out, in, 3, MPI_INT, op, 0)
    FORMS(Allreduce, allreduce, 3, sum(size, i), out, in, 3, MPI_INT, op)
    FORMS(Reduce_scatter, reduce_scatter, 2, sum(size, 2 * rank + i), out, in, counts, MPI_INT, op)
    FORMS(Reduce_scatter_block, reduce_scatter_block, 2, sum(size, 2 * rank + i), out, in, 2, MPI_INT, op)
    FORMS(Scan, scan, 3, sum(rank + 1, i), out, in, 3, MPI_INT, op)
    FORMS(Exscan, exscan, rank ? 3 : 0, sum(rank, i), out, in, 3, MPI_INT, op)
    clear_buffers();
    MPI_Reduce_local_c(out, in, 2, MPI_INT, op);
    CHECK(in[1] == 100 * rank && in[2] == -1);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    movement();
    reductions(MPI_SUM);
    MPI_Op op;
    int commutative;
    MPI_Op_create_c(add, 0, &op);
    MPI_Op_commutative(op, &commutative);
    CHECK(!commutative);
    reductions(op);
    MPI_Op_free(&op);
    MPI_Finalize();
}
