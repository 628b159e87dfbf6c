/* MPI's collectives that move data, in all three forms: its rules for arguments, and the choice of plan. */
#include "collective/collective.h"

#include "collective/quick.h"
#include "mpi/api.h"
#include "mpi/intercollective.h"
#include "mpi/topology.h"
#include "mpi/type.h"

/* An intercommunicator's plans enter its teams themselves. */
WEFT_INLINE weft_schedule *begin(weft_schedule *room, weft_comm *comm, weft_launch launch)
{
    return comm->local ? weft_schedule_begin(room, &comm->team.context, launch.form)
                       : weft_schedule_for(room, &comm->team, launch.form);
}

/* Data with no meaning on this rank are empty. */
static weft_buffer buffer_of(weft_data data) { return data.type ? weft_data_buffer(data) : weft_bytes(NULL, 0); }

static weft_blocks even_blocks(weft_data data)
{
    return data.type ? (weft_blocks){.base = data.base, .layout = data.type->layout, .count = data.count}
                     : weft_even_bytes(NULL, 0);
}

/* Blocks as the user gave them. If they have a layout each, the array is this one's to free. */
static int given_blocks(const weft_vdata *data, int count, weft_blocks *blocks)
{
    *blocks = weft_even_bytes(NULL, 0);
    if (count == 0)
        return WEFT_SUCCESS;
    const void *arguments[] = {data->base != WEFT_IN_PLACE ? data : NULL, data->counts.values,
                               data->displacements.values, data->type ? data->type : data->types.handles};
    for (int i = 0; i < WEFT_LENGTH(arguments); i++)
        if (!arguments[i])
            return WEFT_FAIL(i ? WEFT_ERR_ARG : WEFT_ERR_BUFFER, "%s is %s", data->names[i],
                             i ? "NULL" : "MPI_IN_PLACE");
    for (int i = 0; i < count; i++) {
        int64_t elements = weft_number_at(data->counts, i);
        if (elements < 0)
            return WEFT_FAIL(WEFT_ERR_COUNT, "%s[%d] is %lld; it must not be negative", data->names[1], i,
                             (long long)elements);
        const weft_type *type = data->type || !elements ? &weft_type_BYTE : data->types.at(data->types.handles, i);
        if (!type || !type->committed)
            return WEFT_FAIL(WEFT_ERR_TYPE, "%s[%d] is not a committed datatype", data->names[3], i);
    }
    weft_layout **layouts = data->type ? NULL : WEFT_NEW_ARRAY(weft_layout *, count);
    for (int i = 0; layouts && i < count; i++)
        layouts[i] =
            weft_number_at(data->counts, i) ? data->types.at(data->types.handles, i)->layout : &weft_byte_layout;
    *blocks = (weft_blocks){data->base, data->type ? data->type->layout : NULL, 0, data->counts, data->displacements,
                            layouts};
    return WEFT_SUCCESS;
}

static int check_in_place(const weft_comm *comm, const char *base, bool allowed)
{
    if (base == WEFT_IN_PLACE && (comm->local || !allowed))
        return WEFT_FAIL(WEFT_ERR_BUFFER, "MPI_IN_PLACE is not allowed %s",
                         comm->local ? "on an intercommunicator" : "away from the root");
    return WEFT_SUCCESS;
}

static bool is_same_memory(weft_buffer a, weft_buffer b)
{
    return a.base == b.base && a.layout == b.layout && a.bytes && b.bytes;
}

static int aliased(void)
{
    return WEFT_FAIL(WEFT_ERR_BUFFER, "sendbuf and recvbuf are the same memory; pass MPI_IN_PLACE for that");
}

/* Passing a rank's own block in place of MPI_IN_PLACE is erroneous, but harmless, and some libraries let it pass.
 * So it is not worth ending a job for, and is reported only to a program that handles its errors. */
static int check_own_block(const weft_comm *comm, weft_data own, const weft_blocks *blocks)
{
    const weft_errhandler *errhandler = comm->subject.errhandler;
    if (!errhandler || errhandler == &weft_errhandler_ERRORS_ARE_FATAL || errhandler == &weft_errhandler_ERRORS_ABORT ||
        comm->local)
        return WEFT_SUCCESS;
    return is_same_memory(buffer_of(own), weft_block_at(blocks, weft_comm_rank(comm))) ? aliased() : WEFT_SUCCESS;
}

int weft_mpi_barrier(weft_comm *comm, weft_launch launch)
{
    if (launch.form == WEFT_BLOCKING && weft_quick_barrier(&comm->team))
        return WEFT_SUCCESS;
    weft_schedule room, *schedule = begin(&room, comm, launch);
    if (comm->local)
        weft_plan_inter_barrier(schedule, comm);
    else
        weft_plan_barrier(schedule);
    return weft_schedule_launch(schedule, launch.request);
}

int weft_mpi_bcast(weft_data data, int root, weft_comm *comm, weft_launch launch)
{
    weft_buffer buffer = buffer_of(data);
    int error = WEFT_SUCCESS;
    if (launch.form == WEFT_BLOCKING && !buffer.layout && buffer.bytes <= WEFT_QUICK_BYTES &&
        weft_quick_bcast(&comm->team, root, buffer.base, buffer.bytes, &error))
        return error;
    weft_schedule room, *schedule = begin(&room, comm, launch);
    if (comm->local)
        weft_plan_inter_bcast(schedule, comm, root, buffer);
    else
        weft_plan_bcast(schedule, root, buffer);
    return weft_schedule_launch(schedule, launch.request);
}

/* Gather and scatter */

static int rooted(bool gathering, weft_data data, const weft_blocks *blocks, bool even, int root, weft_comm *comm,
                  weft_launch launch)
{
    WEFT_TRY(root < 0 ? WEFT_SUCCESS : check_in_place(comm, data.base, weft_comm_is_root(comm, root)));
    WEFT_TRY(root == weft_comm_rank(comm) ? check_own_block(comm, data, blocks) : WEFT_SUCCESS);
    weft_buffer own = data.base == WEFT_IN_PLACE && root >= 0 ? weft_block_at(blocks, root) : buffer_of(data);
    weft_schedule room, *schedule = begin(&room, comm, launch);
    if (comm->local)
        weft_plan_inter_rooted(schedule, comm, root, gathering, own, blocks);
    else if (gathering)
        weft_plan_gather(schedule, root, even, own, blocks);
    else
        weft_plan_scatter(schedule, root, even, blocks, own);
    return weft_schedule_launch(schedule, launch.request);
}

static int rooted_uneven(bool gathering, weft_data data, const weft_vdata *all, int root, weft_comm *comm,
                         weft_launch launch)
{
    weft_blocks blocks;
    WEFT_TRY(given_blocks(all, weft_comm_is_root(comm, root) ? comm->team.context.size : 0, &blocks));
    return rooted(gathering, data, &blocks, false, root, comm, launch);
}

int weft_mpi_gather(weft_data in, weft_data out, int root, weft_comm *comm, weft_launch launch)
{
    weft_blocks blocks = even_blocks(out);
    return rooted(true, in, &blocks, true, root, comm, launch);
}

int weft_mpi_scatter(weft_data in, weft_data out, int root, weft_comm *comm, weft_launch launch)
{
    weft_blocks blocks = even_blocks(in);
    return rooted(false, out, &blocks, true, root, comm, launch);
}

int weft_mpi_gatherv(weft_data in, weft_vdata out, int root, weft_comm *comm, weft_launch launch)
{
    return rooted_uneven(true, in, &out, root, comm, launch);
}
int weft_mpi_scatterv(weft_vdata in, weft_data out, int root, weft_comm *comm, weft_launch launch)
{
    return rooted_uneven(false, out, &in, root, comm, launch);
}

/* Every rank to every rank. NEIGHBOURS says that only those of the topology take part. */

static int count_peers(const weft_comm *comm, bool neighbours, int *sources, int *destinations)
{
    weft_topology *topology = NULL;
    WEFT_TRY(neighbours ? weft_topology_of(comm, 0, &topology) : WEFT_SUCCESS);
    *sources = topology ? topology->sources.count : comm->team.context.size;
    *destinations = topology ? topology->destinations.count : comm->team.context.size;
    return WEFT_SUCCESS;
}

static void plan_neighbours(weft_schedule *schedule, weft_topology *topology, const weft_blocks *in, weft_buffer own,
                            const weft_blocks *out)
{
    weft_circle all = {schedule->context->size, schedule->context->rank, NULL, 0};
    for (int i = 0; i < topology->destinations.count; i++) {
        int rank = weft_topology_at(topology, topology->destinations)[i];
        if (rank != WEFT_PROC_NULL)
            weft_plan_send(schedule, &all, rank, in ? weft_block_at(in, i) : own);
    }
    for (int k = 0; k < topology->sources.count; k++) {
        /* On a short periodic axis both neighbours are one rank, and what it sent down must arrive from above. */
        int i = topology->kind == WEFT_CART ? k ^ 1 : k, rank = weft_topology_at(topology, topology->sources)[i];
        if (rank != WEFT_PROC_NULL)
            weft_plan_receive(schedule, &all, rank, weft_block_at(out, i));
    }
}

/* Whether the short way may apply, for a post of BYTES into OUT. */
static bool is_quick(const weft_blocks *out, int64_t bytes, bool neighbours, weft_launch launch)
{
    return launch.form == WEFT_BLOCKING && !neighbours && bytes > 0 && bytes <= WEFT_QUICK_BYTES &&
           weft_blocks_even(out) && out->layout->dense;
}

static int allgather(weft_data in, const weft_blocks *out, bool neighbours, weft_comm *comm, weft_launch launch)
{
    WEFT_TRY(check_in_place(comm, in.base, true));
    WEFT_TRY(neighbours ? WEFT_SUCCESS : check_own_block(comm, in, out));
    weft_buffer own = in.base == WEFT_IN_PLACE ? weft_block_at(out, weft_comm_rank(comm)) : buffer_of(in);
    int error = WEFT_SUCCESS;
    if (is_quick(out, own.bytes, neighbours, launch) && !own.layout && own.bytes == weft_block_at(out, 0).bytes &&
        weft_quick_exchange(&comm->team, false, own.base, weft_block_at(out, 0).base, own.bytes, &error))
        return error;
    weft_schedule room, *schedule = begin(&room, comm, launch);
    if (neighbours)
        plan_neighbours(schedule, comm->topology, NULL, own, out);
    else if (comm->local)
        weft_plan_inter_exchange(schedule, comm, NULL, own, out);
    else
        weft_plan_allgather(schedule, own, out);
    return weft_schedule_launch(schedule, launch.request);
}

static int allgatherv(weft_data in, const weft_vdata *out, bool neighbours, weft_comm *comm, weft_launch launch)
{
    int sources;
    weft_blocks blocks;
    WEFT_TRY(count_peers(comm, neighbours, &sources, &(int){0}));
    WEFT_TRY(given_blocks(out, sources, &blocks));
    return allgather(in, &blocks, neighbours, comm, launch);
}

/* IN is NULL for an exchange in place. */
static int alltoall(const weft_blocks *in, const weft_blocks *out, bool neighbours, weft_comm *comm, weft_launch launch)
{
    WEFT_TRY(check_in_place(comm, in ? NULL : WEFT_IN_PLACE, true));
    int own = comm->local ? 0 : weft_comm_rank(comm);
    if (in && !neighbours && in->base == out->base && is_same_memory(weft_block_at(in, own), weft_block_at(out, own)))
        return aliased();
    weft_buffer first = in && weft_blocks_even(in) && in->layout->dense ? weft_block_at(in, 0) : weft_bytes(NULL, 0);
    int error = WEFT_SUCCESS;
    if (is_quick(out, first.bytes * comm->team.context.size, neighbours, launch) &&
        first.bytes == weft_block_at(out, 0).bytes &&
        weft_quick_exchange(&comm->team, true, first.base, weft_block_at(out, 0).base, first.bytes, &error))
        return error;
    weft_schedule room, *schedule = begin(&room, comm, launch);
    if (neighbours)
        plan_neighbours(schedule, comm->topology, in, weft_bytes(NULL, 0), out);
    else if (comm->local)
        weft_plan_inter_exchange(schedule, comm, in, weft_bytes(NULL, 0), out);
    else
        weft_plan_alltoall(schedule, in, out);
    return weft_schedule_launch(schedule, launch.request);
}

static int alltoallv(const weft_vdata *in, const weft_vdata *out, bool neighbours, weft_comm *comm, weft_launch launch)
{
    bool in_place = in->base == WEFT_IN_PLACE && !neighbours;
    int sources, destinations;
    weft_blocks from, to;
    WEFT_TRY(count_peers(comm, neighbours, &sources, &destinations));
    WEFT_TRY(given_blocks(in, in_place ? 0 : destinations, &from));
    int error = given_blocks(out, sources, &to);
    if (!error)
        error = alltoall(in_place ? NULL : &from, &to, neighbours, comm, launch);
    free((void *)from.layouts);
    free((void *)to.layouts);
    return error;
}

int weft_mpi_allgather(weft_data in, weft_data out, weft_comm *comm, weft_launch launch)
{
    weft_blocks blocks = even_blocks(out);
    return allgather(in, &blocks, false, comm, launch);
}

int weft_mpi_neighbor_allgather(weft_data in, weft_data out, weft_comm *comm, weft_launch launch)
{
    WEFT_TRY(weft_topology_of(comm, 0, &(weft_topology *){NULL}));
    weft_blocks blocks = even_blocks(out);
    return allgather(in, &blocks, true, comm, launch);
}

int weft_mpi_alltoall(weft_data in, weft_data out, weft_comm *comm, weft_launch launch)
{
    weft_blocks from = even_blocks(in), to = even_blocks(out);
    return alltoall(in.base == WEFT_IN_PLACE ? NULL : &from, &to, false, comm, launch);
}

int weft_mpi_neighbor_alltoall(weft_data in, weft_data out, weft_comm *comm, weft_launch launch)
{
    WEFT_TRY(weft_topology_of(comm, 0, &(weft_topology *){NULL}));
    weft_blocks from = even_blocks(in), to = even_blocks(out);
    return alltoall(&from, &to, true, comm, launch);
}

int weft_mpi_allgatherv(weft_data in, weft_vdata out, weft_comm *comm, weft_launch launch)
{
    return allgatherv(in, &out, false, comm, launch);
}
int weft_mpi_neighbor_allgatherv(weft_data in, weft_vdata out, weft_comm *comm, weft_launch launch)
{
    return allgatherv(in, &out, true, comm, launch);
}
int weft_mpi_alltoallv(weft_vdata in, weft_vdata out, weft_comm *comm, weft_launch launch)
{
    return alltoallv(&in, &out, false, comm, launch);
}
int weft_mpi_neighbor_alltoallv(weft_vdata in, weft_vdata out, weft_comm *comm, weft_launch launch)
{
    return alltoallv(&in, &out, true, comm, launch);
}
