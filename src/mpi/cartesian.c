/* Cartesian topologies. The last coordinate varies fastest. */
#include "mpi/api.h"
#include "mpi/topology.h"

/* No int has more prime factors, or more divisors. */
enum { MOST_FACTORS = 31, MOST_DIVISORS = 1600 };

typedef struct {
    int divisors[MOST_DIVISORS], divisor_count;
    int length, tried[MOST_FACTORS], best[MOST_FACTORS];
} factoring;

static bool reaches(int64_t base, int exponent, int64_t goal)
{
    int64_t power = 1;
    while (exponent-- && power < goal)
        power *= base;
    return power >= goal;
}

/* How much further apart than the best's the first factor and LAST are. */
static int excess(const factoring *f, int last)
{
    return f->best[0] ? f->tried[0] - last - (f->best[0] - f->best[f->length - 1]) : -1;
}

/* The best factors are those whose first and last are closest, and then those whose smallest are greatest. */
static bool improves(const factoring *f)
{
    int at = f->length - 1;
    if (excess(f, f->tried[at]) < 0)
        return true;
    while (at && f->tried[at] == f->best[at])
        at--;
    return f->tried[at] > f->best[at];
}

/* Tries the falling factors of REST from position AT. */
static void search(factoring *f, int at, int rest)
{
    if (at == f->length) {
        if (improves(f))
            memcpy(f->best, f->tried, sizeof f->best);
        return;
    }
    for (int i = 0; i < f->divisor_count && f->divisors[i] <= (at ? f->tried[at - 1] : rest); i++) {
        int factor = f->tried[at] = f->divisors[i];
        if (rest % factor == 0 && excess(f, factor) <= 0 && reaches(factor, f->length - at, rest))
            search(f, at + 1, rest / factor);
    }
}

static void find_divisors(factoring *f, int number)
{
    for (int divisor = 1; (int64_t)divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            f->divisors[f->divisor_count++] = divisor;
    for (int i = f->divisor_count - 1; i >= 0; i--)
        if (f->divisors[i] != number / f->divisors[i])
            f->divisors[f->divisor_count++] = number / f->divisors[i];
}

int weft_mpi_dims_create(int nodes, int count, int *dims)
{
    if (nodes < 1 || count < 0)
        return WEFT_FAIL(count < 0 ? WEFT_ERR_DIMS : WEFT_ERR_ARG, "nnodes is %d and ndims is %d", nodes, count);
    int rest = nodes, free_count = 0;
    for (int i = 0; i < count; i++) {
        if (dims[i] < 0 || (dims[i] && rest % dims[i]))
            return WEFT_FAIL(WEFT_ERR_DIMS, "dims[%d] is %d, which does not fit a grid of %d", i, dims[i], nodes);
        rest /= dims[i] ? dims[i] : 1;
        free_count += !dims[i];
    }
    if (!free_count)
        return rest == 1 ? WEFT_SUCCESS
                         : WEFT_FAIL(WEFT_ERR_DIMS, "dims make a grid of %d, not %d", nodes / rest, nodes);
    factoring f = {.length = (int)weft_min(free_count, MOST_FACTORS)};
    find_divisors(&f, rest);
    search(&f, 0, rest);
    for (int i = 0, next = 0; i < count; i++)
        if (!dims[i])
            dims[i] = next < f.length ? f.best[next++] : 1;
    return WEFT_SUCCESS;
}

int weft_mpi_cart_map(weft_comm *comm, int count, const int *dims, const int *periods, int *rank)
{
    (void)periods;
    if (count < 0)
        return WEFT_FAIL(WEFT_ERR_DIMS, "ndims is %d; it must not be negative", count);
    int64_t size = 1;
    for (int i = 0; i < count; i++) {
        if (dims[i] < 1)
            return WEFT_FAIL(WEFT_ERR_DIMS, "dims[%d] is %d; it must be positive", i, dims[i]);
        size = weft_min(size * dims[i], INT32_MAX);
    }
    return weft_topology_map(comm, size, rank);
}

/* The rank DISTANCE from RANK along AXIS, or WEFT_PROC_NULL. */
static int shifted(weft_topology *grid, int rank, int axis, int64_t distance)
{
    const int *dims = weft_topology_at(grid, grid->dims);
    int stride = 1, length = dims[axis];
    for (int i = axis + 1; i < grid->dims.count; i++)
        stride *= dims[i];
    int64_t from = rank / stride % length, to = from + distance;
    if (weft_topology_at(grid, grid->periods)[axis])
        to = (to % length + length) % length;
    return to < 0 || to >= length ? WEFT_PROC_NULL : rank + (int)(to - from) * stride;
}

static void make_grid(weft_comm *comm, int count, const int *dims, const int *periods)
{
    weft_topology *grid = comm->topology = weft_topology_new(WEFT_CART, 4LL * count);
    grid->dims = weft_topology_add(grid, dims, count);
    grid->periods = weft_topology_add(grid, NULL, count);
    grid->sources = grid->destinations = weft_topology_add(grid, NULL, 2 * count);
    for (int axis = 0; axis < count; axis++)
        weft_topology_at(grid, grid->periods)[axis] = periods[axis] != 0;
    for (int side = 0; side < 2 * count; side++)
        weft_topology_at(grid, grid->sources)[side] = shifted(grid, weft_comm_rank(comm), side / 2, side % 2 ? 1 : -1);
}

int weft_mpi_cart_create(weft_comm *parent, int count, const int *dims, const int *periods, int reorder,
                         weft_comm **comm)
{
    (void)reorder;
    int rank;
    WEFT_TRY(weft_mpi_cart_map(parent, count, dims, periods, &rank));
    WEFT_TRY(weft_mpi_comm_split(parent, rank == WEFT_UNDEFINED ? rank : 0, 0, comm));
    if (*comm)
        make_grid(*comm, count, dims, periods);
    return WEFT_SUCCESS;
}

int weft_mpi_cart_sub(weft_comm *parent, const int *remain, weft_comm **comm)
{
    weft_topology *grid;
    WEFT_TRY(weft_topology_of(parent, WEFT_CART, &grid));
    int count = grid->dims.count, first = count, color = 0, *dims = WEFT_NEW_ARRAY(int, 2LL * count),
        *periods = dims + count;
    for (int axis = count - 1, rest = weft_comm_rank(parent); axis >= 0; axis--) {
        int length = weft_topology_at(grid, grid->dims)[axis];
        if (remain[axis]) {
            dims[--first] = length;
            periods[first] = weft_topology_at(grid, grid->periods)[axis];
        } else {
            color = color * length + rest % length;
        }
        rest /= length;
    }
    int error = weft_mpi_comm_split(parent, color, 0, comm);
    if (!error)
        make_grid(*comm, count - first, dims + first, periods + first);
    free(dims);
    return error;
}

int weft_mpi_cartdim_get(weft_comm *comm, int *count)
{
    weft_topology *grid;
    WEFT_TRY(weft_topology_of(comm, WEFT_CART, &grid));
    *count = grid->dims.count;
    return WEFT_SUCCESS;
}

int weft_mpi_cart_coords(weft_comm *comm, int rank, int room, int *coords)
{
    weft_topology *grid;
    WEFT_TRY(weft_topology_of(comm, WEFT_CART, &grid));
    if (!weft_is_peer(comm, rank))
        return WEFT_FAIL(WEFT_ERR_RANK, "rank is %d, and there are %d", rank, weft_comm_size(comm));
    if (room < grid->dims.count)
        return WEFT_FAIL(WEFT_ERR_ARG, "maxdims is %d, and the grid has %d dimensions", room, grid->dims.count);
    for (int axis = grid->dims.count - 1; axis >= 0; axis--) {
        coords[axis] = rank % weft_topology_at(grid, grid->dims)[axis];
        rank /= weft_topology_at(grid, grid->dims)[axis];
    }
    return WEFT_SUCCESS;
}

int weft_mpi_cart_get(weft_comm *comm, int room, int *dims, int *periods, int *coords)
{
    WEFT_TRY(weft_mpi_cart_coords(comm, weft_comm_rank(comm), room, coords));
    weft_topology_get(comm->topology, comm->topology->dims, dims, room);
    weft_topology_get(comm->topology, comm->topology->periods, periods, room);
    return WEFT_SUCCESS;
}

int weft_mpi_cart_rank(weft_comm *comm, const int *coords, int *rank)
{
    weft_topology *grid;
    WEFT_TRY(weft_topology_of(comm, WEFT_CART, &grid));
    *rank = 0;
    for (int axis = 0; axis < grid->dims.count; axis++)
        if ((*rank = shifted(grid, *rank, axis, coords[axis])) == WEFT_PROC_NULL)
            return WEFT_FAIL(WEFT_ERR_ARG, "coords[%d] is %d, outside a dimension that is not periodic", axis,
                             coords[axis]);
    return WEFT_SUCCESS;
}

int weft_mpi_cart_shift(weft_comm *comm, int axis, int distance, int *source, int *dest)
{
    weft_topology *grid;
    WEFT_TRY(weft_topology_of(comm, WEFT_CART, &grid));
    if (axis < 0 || axis >= grid->dims.count)
        return WEFT_FAIL(WEFT_ERR_DIMS, "direction is %d, and the grid has %d dimensions", axis, grid->dims.count);
    *source = shifted(grid, weft_comm_rank(comm), axis, -(int64_t)distance);
    *dest = shifted(grid, weft_comm_rank(comm), axis, distance);
    return WEFT_SUCCESS;
}
