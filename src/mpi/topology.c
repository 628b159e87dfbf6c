/* What all topologies share, and the two kinds of graph. Ranks keep their order. */
#include "mpi/topology.h"

#include "collective/collective.h"
#include "mpi/api.h"

weft_topology *weft_topology_new(int kind, int64_t length)
{
    weft_topology *topology = weft_allocate_zeroed((int64_t)sizeof *topology + length * (int64_t)sizeof(int));
    topology->kind = kind;
    return topology;
}

weft_topology_list weft_topology_add(weft_topology *topology, const int *values, int count)
{
    weft_topology_list list = {topology->length, count};
    if (values && count)
        memcpy(weft_topology_at(topology, list), values, (size_t)count * sizeof *values);
    topology->length += count;
    return list;
}

void weft_topology_get(weft_topology *topology, weft_topology_list list, int *values, int room)
{
    for (int i = 0; i < list.count && i < room; i++)
        values[i] = weft_topology_at(topology, list)[i];
}

weft_topology *weft_topology_copy(const weft_topology *topology)
{
    return topology ? weft_duplicate(topology, (int64_t)sizeof *topology + topology->length * (int64_t)sizeof(int))
                    : NULL;
}

int weft_topology_of(const weft_comm *comm, int kind, weft_topology **topology)
{
    *topology = comm->topology;
    if (*topology && (!kind || (*topology)->kind == kind))
        return WEFT_SUCCESS;
    const char *name = kind == WEFT_CART    ? "Cartesian "
                       : kind == WEFT_GRAPH ? "graph "
                       : kind               ? "distributed graph "
                                            : "";
    return WEFT_FAIL(WEFT_ERR_TOPOLOGY, "the communicator has no %stopology", name);
}

int weft_topology_map(weft_comm *comm, int64_t size, int *rank)
{
    WEFT_TRY(weft_comm_require(comm, false));
    if (size < 0 || size > weft_comm_size(comm))
        return WEFT_FAIL(WEFT_ERR_ARG, "the topology needs %lld ranks, and the communicator has %d", (long long)size,
                         weft_comm_size(comm));
    *rank = weft_comm_rank(comm) < size ? weft_comm_rank(comm) : WEFT_UNDEFINED;
    return WEFT_SUCCESS;
}

int weft_mpi_topo_test(weft_comm *comm, int *kind)
{
    *kind = comm->topology ? comm->topology->kind : WEFT_UNDEFINED;
    return WEFT_SUCCESS;
}

static int check_ranks(const char *name, const int *ranks, int64_t count, int size)
{
    if (count < 0)
        return WEFT_FAIL(WEFT_ERR_ARG, "%s would have %lld elements", name, (long long)count);
    for (int64_t i = 0; i < count; i++)
        if (ranks[i] < 0 || ranks[i] >= size)
            return WEFT_FAIL(WEFT_ERR_RANK, "%s[%lld] is %d, and there are %d ranks", name, (long long)i, ranks[i],
                             size);
    return WEFT_SUCCESS;
}

/* Graphs that every rank knows whole */

int weft_mpi_graph_map(weft_comm *comm, int nodes, const int *index, const int *edges, int *rank)
{
    WEFT_TRY(weft_topology_map(comm, nodes, rank));
    for (int node = 0; node < nodes; node++)
        if (index[node] < (node ? index[node - 1] : 0))
            return WEFT_FAIL(WEFT_ERR_ARG, "index[%d] is %d; the sums of degrees cannot fall", node, index[node]);
    return check_ranks("edges", edges, nodes ? index[nodes - 1] : 0, nodes);
}

static weft_topology_list edges_of(weft_topology *graph, int rank)
{
    const int *index = weft_topology_at(graph, graph->index);
    int first = rank ? index[rank - 1] : 0;
    return (weft_topology_list){graph->edges.start + first, index[rank] - first};
}

int weft_mpi_graph_create(weft_comm *parent, int nodes, const int *index, const int *edges, int reorder,
                          weft_comm **comm)
{
    (void)reorder;
    int rank;
    WEFT_TRY(weft_mpi_graph_map(parent, nodes, index, edges, &rank));
    WEFT_TRY(weft_mpi_comm_split(parent, rank == WEFT_UNDEFINED ? rank : 0, 0, comm));
    if (!*comm)
        return WEFT_SUCCESS;
    weft_topology *graph = (*comm)->topology = weft_topology_new(WEFT_GRAPH, (int64_t)nodes + index[nodes - 1]);
    graph->index = weft_topology_add(graph, index, nodes);
    graph->edges = weft_topology_add(graph, edges, index[nodes - 1]);
    graph->sources = graph->destinations = edges_of(graph, rank);
    return WEFT_SUCCESS;
}

int weft_mpi_graphdims_get(weft_comm *comm, int *nodes, int *edges)
{
    weft_topology *graph;
    WEFT_TRY(weft_topology_of(comm, WEFT_GRAPH, &graph));
    *nodes = graph->index.count;
    *edges = graph->edges.count;
    return WEFT_SUCCESS;
}

int weft_mpi_graph_get(weft_comm *comm, int index_room, int edges_room, int *index, int *edges)
{
    weft_topology *graph;
    WEFT_TRY(weft_topology_of(comm, WEFT_GRAPH, &graph));
    weft_topology_get(graph, graph->index, index, index_room);
    weft_topology_get(graph, graph->edges, edges, edges_room);
    return WEFT_SUCCESS;
}

int weft_mpi_graph_neighbors_count(weft_comm *comm, int rank, int *count)
{
    weft_topology *graph;
    WEFT_TRY(weft_topology_of(comm, WEFT_GRAPH, &graph));
    if (!weft_is_peer(comm, rank))
        return WEFT_FAIL(WEFT_ERR_RANK, "rank is %d, and there are %d", rank, weft_comm_size(comm));
    *count = edges_of(graph, rank).count;
    return WEFT_SUCCESS;
}

int weft_mpi_graph_neighbors(weft_comm *comm, int rank, int room, int *neighbors)
{
    WEFT_TRY(weft_mpi_graph_neighbors_count(comm, rank, &(int){0}));
    weft_topology_get(comm->topology, edges_of(comm->topology, rank), neighbors, room);
    return WEFT_SUCCESS;
}

/* Distributed graphs */

static int check_neighbours(const char *name, const int *ranks, int count, int size)
{
    for (int i = 0; i < count; i++) /* MPI_PROC_NULL is common at the edge of a mesh */
        if (ranks[i] != WEFT_PROC_NULL && (ranks[i] < 0 || ranks[i] >= size))
            return WEFT_FAIL(WEFT_ERR_RANK, "%s[%d] is %d, and there are %d ranks", name, i, ranks[i], size);
    return check_ranks(name, ranks, weft_min(count, 0), size);
}

static int check_weights(const char *name, const int *weights, int64_t count)
{
    if (count && !weights)
        return WEFT_FAIL(WEFT_ERR_ARG, "%s is NULL; a graph without weights takes MPI_UNWEIGHTED", name);
    return WEFT_SUCCESS;
}

int weft_mpi_dist_graph_create_adjacent(weft_comm *parent, int in_degree, const int *sources, const int *source_weights,
                                        int out_degree, const int *destinations, const int *destination_weights,
                                        weft_info *info, int reorder, weft_comm **comm)
{
    (void)reorder;
    WEFT_TRY(weft_comm_require(parent, false));
    WEFT_TRY(check_neighbours("sources", sources, in_degree, weft_comm_size(parent)));
    WEFT_TRY(check_neighbours("destinations", destinations, out_degree, weft_comm_size(parent)));
    WEFT_TRY(check_weights("sourceweights", source_weights, in_degree));
    WEFT_TRY(check_weights("destweights", destination_weights, out_degree));
    WEFT_TRY(weft_mpi_comm_split(parent, 0, 0, comm));
    weft_comm_take_hints(*comm, info);
    weft_topology *graph = (*comm)->topology =
        weft_topology_new(WEFT_DIST_GRAPH, 2 * ((int64_t)in_degree + out_degree));
    graph->sources = weft_topology_add(graph, sources, in_degree);
    graph->destinations = weft_topology_add(graph, destinations, out_degree);
    graph->weighted = source_weights != WEFT_UNWEIGHTED && destination_weights != WEFT_UNWEIGHTED;
    if (graph->weighted) {
        graph->source_weights = weft_topology_add(graph, source_weights, in_degree);
        graph->destination_weights = weft_topology_add(graph, destination_weights, out_degree);
    }
    return WEFT_SUCCESS;
}

/* One end of an edge, for the rank at that end. */
typedef struct {
    int other, weight, incoming;
} edge_end;

static void exchange_blocks(weft_comm *comm, const weft_blocks *in, const weft_blocks *out)
{
    weft_schedule room, *schedule = weft_schedule_for(&room, &comm->team, WEFT_BLOCKING);
    weft_plan_alltoall(schedule, in, out);
    weft_schedule_launch(schedule, NULL);
}

/* Blocks of the given BYTES, one after another in new memory. STARTS gets their positions and then their total. */
static weft_blocks packed_blocks(const int64_t *bytes, int64_t *starts, int size)
{
    for (int rank = 0; rank < size; rank++)
        starts[rank + 1] = starts[rank] + bytes[rank];
    return (weft_blocks){weft_allocate(starts[size]), &weft_byte_layout, 0, {bytes, true}, {starts, true}, NULL};
}

static void put_end(const weft_blocks *blocks, int64_t *filled, int rank, edge_end end)
{
    memcpy(weft_block_at(blocks, rank).base + filled[rank], &end, sizeof end);
    filled[rank] += (int64_t)sizeof end;
}

/* Sends each end of the given edges to its rank. Returns this rank's ends, which the caller frees. */
static edge_end *deliver_ends(weft_comm *comm, int n, const int *sources, const int *degrees, const int *destinations,
                              const int *weights, int64_t *count)
{
    int size = weft_comm_size(comm);
    int64_t *numbers = WEFT_NEW_ARRAY(int64_t, 5 * (size + 1LL));
    int64_t *sent = numbers, *got = sent + size + 1, *sent_at = got + size + 1, *got_at = sent_at + size + 1,
            *filled = got_at + size + 1;
    for (int64_t i = 0, edge = 0; i < n; i++)
        for (int k = 0; k < degrees[i]; k++, edge++) {
            sent[sources[i]] += sizeof(edge_end);
            sent[destinations[edge]] += sizeof(edge_end);
        }
    weft_blocks counts_out = weft_even_bytes(sent, sizeof *sent), counts_in = weft_even_bytes(got, sizeof *got);
    exchange_blocks(comm, &counts_out, &counts_in);
    weft_blocks out = packed_blocks(sent, sent_at, size), in = packed_blocks(got, got_at, size);
    for (int64_t i = 0, edge = 0; i < n; i++)
        for (int k = 0; k < degrees[i]; k++, edge++) {
            int weight = weights == WEFT_UNWEIGHTED ? 1 : weights[edge];
            put_end(&out, filled, sources[i], (edge_end){destinations[edge], weight, false});
            put_end(&out, filled, destinations[edge], (edge_end){sources[i], weight, true});
        }
    exchange_blocks(comm, &out, &in);
    *count = got_at[size] / (int64_t)sizeof(edge_end);
    free(out.base);
    free(numbers);
    return (edge_end *)(void *)in.base;
}

int weft_mpi_dist_graph_create(weft_comm *parent, int n, const int *sources, const int *degrees,
                               const int *destinations, const int *weights, weft_info *info, int reorder,
                               weft_comm **comm)
{
    WEFT_TRY(weft_comm_require(parent, false));
    WEFT_TRY(check_ranks("sources", sources, n, weft_comm_size(parent)));
    int64_t edges = 0, count;
    for (int i = 0; i < n; edges += degrees[i++])
        if (degrees[i] < 0)
            return WEFT_FAIL(WEFT_ERR_ARG, "degrees[%d] is %d; it must not be negative", i, degrees[i]);
    WEFT_TRY(check_ranks("destinations", destinations, edges, weft_comm_size(parent)));
    WEFT_TRY(check_weights("weights", weights, edges));
    edge_end *ends = deliver_ends(parent, n, sources, degrees, destinations, weights, &count);
    int *lists = WEFT_NEW_ARRAY(int, 4 * count), degree[2] = {0, 0};
    int *ranks[2] = {lists, lists + count}, *weights_of[2] = {lists + 2 * count, lists + 3 * count};
    for (const edge_end *end = ends; end < ends + count; end++) {
        ranks[end->incoming][degree[end->incoming]] = end->other;
        weights_of[end->incoming][degree[end->incoming]++] = end->weight;
    }
    int error = weft_mpi_dist_graph_create_adjacent(parent, degree[1], ranks[1],
                                                    weights == WEFT_UNWEIGHTED ? weights : weights_of[1], degree[0],
                                                    ranks[0], weights_of[0], info, reorder, comm);
    free(lists); /* NOLINT(clang-analyzer-unix.Malloc): it cannot be WEFT_UNWEIGHTED */
    free(ends);
    return error;
}

int weft_mpi_dist_graph_neighbors_count(weft_comm *comm, int *in_degree, int *out_degree, int *weighted)
{
    weft_topology *graph;
    WEFT_TRY(weft_topology_of(comm, WEFT_DIST_GRAPH, &graph));
    *in_degree = graph->sources.count;
    *out_degree = graph->destinations.count;
    *weighted = graph->weighted;
    return WEFT_SUCCESS;
}

int weft_mpi_dist_graph_neighbors(weft_comm *comm, int in_room, int *sources, int *source_weights, int out_room,
                                  int *destinations, int *destination_weights)
{
    weft_topology *graph;
    WEFT_TRY(weft_topology_of(comm, WEFT_DIST_GRAPH, &graph));
    weft_topology_get(graph, graph->sources, sources, in_room);
    weft_topology_get(graph, graph->destinations, destinations, out_room);
    if (source_weights != WEFT_UNWEIGHTED)
        weft_topology_get(graph, graph->source_weights, source_weights, in_room);
    if (destination_weights != WEFT_UNWEIGHTED)
        weft_topology_get(graph, graph->destination_weights, destination_weights, out_room);
    return WEFT_SUCCESS;
}
