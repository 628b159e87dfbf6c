/* Grids, graphs, and the collectives among their neighbours. */
#include "three_forms.h"

static int next, previous;

static void check_kind(MPI_Comm comm, int wanted)
{
    int kind;
    MPI_Topo_test(comm, &kind);
    CHECK_EQUAL(kind, wanted);
}

/* Against a search of all triples. */
static void balanced_dimensions(void)
{
    for (int nodes = 1; nodes <= 400; nodes++) {
        int dims[3] = {0}, least = nodes;
        MPI_Dims_create(nodes, 3, dims);
        for (int a = 1; a <= nodes; a++)
            for (int b = 1; b <= a && a * b <= nodes; b++)
                if (nodes % (a * b) == 0 && nodes / (a * b) <= b && a - nodes / (a * b) < least)
                    least = a - nodes / (a * b);
        CHECK(dims[0] * dims[1] * dims[2] == nodes && dims[0] >= dims[1] && dims[1] >= dims[2]);
        CHECK_EQUAL(dims[0] - dims[2], least);
    }
    int tied[4] = {0, 2, 0, 0};
    MPI_Dims_create(2 * 5040, 4, tied);
    CHECK(tied[0] == 21 && tied[1] == 2 && tied[2] == 16 && tied[3] == 15);
}

static void grid(void)
{
    int dims[2] = {0}, periods[2] = {0, 1}, got[3][2], coords[2], value, source, dest;
    MPI_Comm comm, row;
    MPI_Dims_create(size, 2, dims);
    MPI_Cart_map(WORLD, 1, (int[]){1}, periods, &value);
    CHECK_EQUAL(value, rank ? MPI_UNDEFINED : 0);
    MPI_Cart_create(WORLD, 2, dims, periods, 0, &comm);
    check_kind(comm, MPI_CART);
    MPI_Cart_get(comm, 2, got[0], got[1], got[2]);
    MPI_Cart_coords(comm, rank, 2, coords);
    CHECK(coords[0] == rank / dims[1] && coords[1] == rank % dims[1] && memcmp(got[2], coords, sizeof coords) == 0);
    CHECK(memcmp(got[0], dims, sizeof dims) == 0 && memcmp(got[1], periods, sizeof periods) == 0);
    MPI_Cart_rank(comm, (int[]){coords[0], coords[1] - 2 * dims[1]}, &value);
    CHECK_EQUAL(value, rank);
    MPI_Cart_shift(comm, 0, 1, &source, &dest);
    CHECK_EQUAL(source, coords[0] ? rank - dims[1] : MPI_PROC_NULL);
    CHECK_EQUAL(dest, rank + dims[1] < size ? rank + dims[1] : MPI_PROC_NULL);
    MPI_Cart_sub(comm, (int[]){0, 1}, &row);
    MPI_Cartdim_get(row, &value);
    MPI_Cart_shift(row, 0, 1, &source, &dest);
    CHECK(value == 1 && dest == (coords[1] + 1) % dims[1]);
    MPI_Comm_free(&row);
    MPI_Comm_free(&comm);
}

/* On a ring, block 0 comes from the previous rank, which sent it as its block 1. */
static int side(int block) { return 100 * (block ? next : previous); }

#define NEIGHBOURS(suffix, count_type, unit_type, ring) \
    do { \
        REVERSED_BLOCKS(count_type, unit_type, 2) \
        THREE_FORMS(Neighbor_allgather, neighbor_allgather, suffix, 4, side(i / 2) + i % 2, out, 2, MPI_INT, in, 2, \
                    MPI_INT, ring) \
        THREE_FORMS(Neighbor_allgatherv, neighbor_allgatherv, suffix, 4, side(1 - i / 2) + i % 2, out, 2, MPI_INT, in, \
                    counts, starts, MPI_INT, ring) \
        THREE_FORMS(Neighbor_alltoall, neighbor_alltoall, suffix, 4, side(i / 2) + (i ^ 2), out, 2, MPI_INT, in, 2, \
                    MPI_INT, ring) \
        THREE_FORMS(Neighbor_alltoallv, neighbor_alltoallv, suffix, 4, side(1 - i / 2) + (i ^ 2), out, counts, starts, \
                    MPI_INT, in, counts, starts, MPI_INT, ring) \
        THREE_FORMS(Neighbor_alltoallw, neighbor_alltoallw, suffix, 4, side(1 - i / 2) + (i ^ 2), out, counts, \
                    offsets, types, in, counts, offsets, types, ring) \
    } while (0)

static void neighbours(void)
{
    MPI_Comm ring;
    MPI_Cart_create(WORLD, 1, &size, (int[]){1}, 0, &ring);
    NEIGHBOURS(, int, int, ring);
    NEIGHBOURS(_c, MPI_Count, MPI_Aint, ring);
    MPI_Comm_free(&ring);
}

/* Each rank is joined to its mirror image. */
static void whole_graph(void)
{
    int index[MOST_RANKS], edges[MOST_RANKS], got[2][MOST_RANKS], nodes, edge_count, value;
    for (int i = 0; i < size; i++) {
        index[i] = i + 1;
        edges[i] = size - 1 - i;
    }
    MPI_Comm graph;
    MPI_Graph_map(WORLD, size, index, edges, &value);
    CHECK_EQUAL(value, rank);
    MPI_Graph_create(WORLD, size, index, edges, 0, &graph);
    check_kind(graph, MPI_GRAPH);
    MPI_Graphdims_get(graph, &nodes, &edge_count);
    MPI_Graph_get(graph, size, size, got[0], got[1]);
    CHECK(nodes == size && edge_count == size && got[0][rank] == index[rank] && got[1][rank] == edges[rank]);
    MPI_Graph_neighbors_count(graph, next, &edge_count);
    MPI_Graph_neighbors(graph, next, 1, &value);
    CHECK(edge_count == 1 && value == edges[next]);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, &value, 1, MPI_INT, graph);
    CHECK_EQUAL(value, size - 1 - rank);
    MPI_Comm_free(&graph);
}

/* A directed ring, whose edges weigh 10 more than their source. */
static void check_ring(MPI_Comm graph)
{
    int in_degree, out_degree, weighted, source, dest, weights[2];
    check_kind(graph, MPI_DIST_GRAPH);
    MPI_Dist_graph_neighbors_count(graph, &in_degree, &out_degree, &weighted);
    MPI_Dist_graph_neighbors(graph, 1, &source, &weights[0], 1, &dest, &weights[1]);
    CHECK(in_degree == 1 && out_degree == 1 && weighted && source == previous && dest == next);
    CHECK(weights[0] == previous + 10 && weights[1] == rank + 10);
    MPI_Neighbor_alltoall(&rank, 1, MPI_INT, &source, 1, MPI_INT, graph);
    CHECK_EQUAL(source, previous);
    MPI_Comm_free(&graph);
}

static void distributed_graphs(void)
{
    MPI_Comm graph;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK_ERROR(MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, NULL, 1, &next, &next, MPI_INFO_NULL, 0, &graph),
                MPI_ERR_ARG);
    CHECK_ERROR(MPI_Dist_graph_create(WORLD, 1, &rank, (int[]){1}, &next, NULL, MPI_INFO_NULL, 0, &graph), MPI_ERR_ARG);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, (int[]){previous + 10}, 1, &next, (int[]){rank + 10},
                                   MPI_INFO_NULL, 0, &graph);
    check_ring(graph);
    MPI_Dist_graph_create(WORLD, 1, &next, (int[]){1}, (int[]){(next + 1) % size}, (int[]){next + 10}, MPI_INFO_NULL, 0,
                          &graph);
    check_ring(graph);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    check_kind(WORLD, MPI_UNDEFINED);
    balanced_dimensions();
    grid();
    neighbours();
    whole_graph();
    distributed_graphs();
    MPI_Finalize();
}
