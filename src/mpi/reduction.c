/* MPI's collectives that combine data. The plans below work on packed bytes, so a type with gaps is packed first. */
#include "collective/collective.h"
#include "collective/quick.h"
#include "mpi/api.h"
#include "mpi/intercollective.h"
#include "mpi/op.h"

/* One call's schedule, and its data as the plans want them. */
typedef struct {
    weft_schedule *schedule;
    const char *in;
    char *out;
    weft_buffer result;
    int64_t bytes; /* of `in` */
} call;

typedef struct {
    const void *in;
    void *out;
    int64_t in_count, out_count; /* -1 where this rank has no such buffer */
    weft_type *type;
    weft_op *op;
} operands;

WEFT_COLD static void explain_buffers(const operands *o, const weft_comm *comm)
{
    if (o->in == WEFT_IN_PLACE && (comm->local || o->out_count < 0))
        weft_error_record(WEFT_ERR_BUFFER, "sendbuf is MPI_IN_PLACE, which is not allowed %s",
                          comm->local ? "on an intercommunicator" : "away from the root");
    else if (o->in == o->out)
        weft_error_record(WEFT_ERR_BUFFER,
                          "sendbuf and recvbuf are both %p; to reduce in place, pass MPI_IN_PLACE as sendbuf", o->in);
    else
        weft_error_record(WEFT_ERR_BUFFER, "sendbuf is %p and recvbuf is %p", o->in, o->out);
}

WEFT_INLINE bool has_good_buffers(const operands *o, const weft_comm *comm)
{
    bool absolute = o->type->true_lb || !weft_type_size(o->type); /* then NULL may be MPI_BOTTOM */
    if (o->in == WEFT_IN_PLACE && o->in_count >= 0 && (comm->local || o->out_count < 0))
        return false;
    if (o->in_count > 0 && !o->in && !absolute)
        return false;
    return o->out_count <= 0 ||
           (o->out != WEFT_IN_PLACE && (absolute || (o->out && (o->in != o->out || o->in_count <= 0))));
}

WEFT_INLINE int begin(call *c, weft_schedule *room, const operands *o, weft_comm *comm, weft_launch launch)
{
    weft_reduction reduction;
    WEFT_TRY(weft_reduction_of(o->op, o->type, &reduction));
    if (WEFT_UNLIKELY(!has_good_buffers(o, comm))) {
        explain_buffers(o, comm);
        return WEFT_ERR_BUFFER;
    }
    weft_schedule *schedule = c->schedule = weft_schedule_begin(room, &comm->team.context, launch.form);
    schedule->reduction = reduction;
    if (!comm->local)
        weft_plan_enter(schedule, &comm->team);
    if (WEFT_UNLIKELY(!reduction.kernel))
        weft_reduction_hold(schedule);
    weft_buffer in = weft_buffer_of(o->in == WEFT_IN_PLACE ? o->out : o->in, weft_max(o->in_count, 0), o->type->layout);
    c->in = WEFT_LIKELY(!in.layout) ? in.base : weft_plan_packed(schedule, in);
    c->bytes = in.bytes;
    c->result = weft_buffer_of(o->out, weft_max(o->out_count, 0), o->type->layout);
    c->out = weft_plan_room_for(schedule, c->result);
    return WEFT_SUCCESS;
}

WEFT_INLINE int finish(const call *c, weft_launch launch)
{
    weft_plan_unpack(c->schedule, c->result, c->out);
    return weft_schedule_launch(c->schedule, launch.request);
}

/* Whether the short way may apply. */
WEFT_INLINE bool is_quick(const operands *o, const weft_comm *comm, weft_launch launch, weft_quick_operands *quick)
{
    weft_buffer in = weft_buffer_of(o->in == WEFT_IN_PLACE ? o->out : o->in, o->in_count, o->type->layout);
    if (launch.form != WEFT_BLOCKING || in.bytes <= 0 || in.bytes > WEFT_QUICK_BYTES || in.layout ||
        o->type != o->type->basic || o->op->operation >= WEFT_KERNEL_OPERATIONS || !weft_op_accepts(o->op, o->type) ||
        !has_good_buffers(o, comm))
        return false;
    *quick = (weft_quick_operands){(*weft_kernels)[o->type->element][o->op->operation], in.base, o->out, in.bytes};
    return true;
}

int weft_mpi_reduce(const void *in, void *out, int64_t count, weft_type *type, weft_op *op, int root, weft_comm *comm,
                    weft_launch launch)
{
    weft_schedule room;
    call c;
    operands o = {in,
                  out,
                  root >= 0 ? count : -1,
                  weft_comm_is_root(comm, root) ? count : -1,
                  type ? type : &weft_type_INT,
                  op ? op : &weft_op_SUM};
    weft_quick_operands quick;
    int error = WEFT_SUCCESS;
    if (is_quick(&o, comm, launch, &quick) && weft_quick_reduce(&comm->team, root, &quick, &error))
        return error;
    WEFT_TRY(begin(&c, &room, &o, comm, launch));
    if (comm->local)
        weft_plan_inter_reduce(c.schedule, comm, root, c.in, c.out, weft_max(c.bytes, c.result.bytes));
    else
        weft_plan_reduce(c.schedule, root, c.in, c.out, c.bytes);
    return finish(&c, launch);
}

int weft_mpi_allreduce(const void *in, void *out, int64_t count, weft_type *type, weft_op *op, weft_comm *comm,
                       weft_launch launch)
{
    weft_schedule room;
    call c;
    operands o = {in, out, count, count, type, op};
    weft_quick_operands quick;
    int error = WEFT_SUCCESS;
    if (is_quick(&o, comm, launch, &quick) && weft_quick_reduce(&comm->team, WEFT_EVERY_RANK, &quick, &error))
        return error;
    WEFT_TRY(begin(&c, &room, &o, comm, launch));
    if (comm->local)
        weft_plan_inter_allreduce(c.schedule, comm, c.in, c.out, c.bytes);
    else
        weft_plan_allreduce(c.schedule, c.in, c.out, c.bytes);
    return finish(&c, launch);
}

static int scan(bool exclusive, operands o, weft_comm *comm, weft_launch launch)
{
    weft_schedule room;
    call c;
    WEFT_TRY(weft_comm_require(comm, false));
    if (exclusive && weft_comm_rank(comm) == 0 && o.in != o.out) /* it gets no result */
        o.out_count = 0;
    weft_quick_operands quick;
    int error = WEFT_SUCCESS;
    if (is_quick(&o, comm, launch, &quick) && weft_quick_scan(&comm->team, exclusive, &quick, &error))
        return error;
    WEFT_TRY(begin(&c, &room, &o, comm, launch));
    weft_plan_scan(c.schedule, exclusive, c.in, c.out, c.bytes);
    return finish(&c, launch);
}

int weft_mpi_scan(const void *in, void *out, int64_t count, weft_type *type, weft_op *op, weft_comm *comm,
                  weft_launch launch)
{
    return scan(false, (operands){in, out, count, count, type, op}, comm, launch);
}

int weft_mpi_exscan(const void *in, void *out, int64_t count, weft_type *type, weft_op *op, weft_comm *comm,
                    weft_launch launch)
{
    return scan(true, (operands){in, out, count, count, type, op}, comm, launch);
}

static int scatter_result(const call *c, const weft_blocks *blocks, weft_comm *comm, weft_launch launch)
{
    if (comm->local)
        weft_plan_inter_reduce_scatter(c->schedule, comm, blocks, c->bytes, c->out);
    else
        weft_plan_reduce_scatter(c->schedule, blocks, c->out);
    return finish(c, launch);
}

int weft_mpi_reduce_scatter_block(const void *in, void *out, int64_t count, weft_type *type, weft_op *op,
                                  weft_comm *comm, weft_launch launch)
{
    weft_schedule room;
    call c;
    WEFT_TRY(begin(&c, &room, &(operands){in, out, count * weft_comm_size(comm), count, type, op}, comm, launch));
    weft_blocks blocks = weft_even_bytes(c.in, c.result.bytes);
    return scatter_result(&c, &blocks, comm, launch);
}

int weft_mpi_reduce_scatter(const void *in, void *out, weft_numbers counts, weft_type *type, weft_op *op,
                            weft_comm *comm, weft_launch launch)
{
    int size = weft_comm_size(comm);
    int64_t total = 0;
    if (!counts.values)
        return WEFT_FAIL(WEFT_ERR_ARG, "recvcounts is NULL");
    for (int rank = 0; rank < size; total += weft_number_at(counts, rank++))
        if (weft_number_at(counts, rank) < 0)
            return WEFT_FAIL(WEFT_ERR_COUNT, "recvcounts[%d] is %lld; it must not be negative", rank,
                             (long long)weft_number_at(counts, rank));
    weft_schedule room;
    call c;
    WEFT_TRY(begin(&c, &room, &(operands){in, out, total, weft_number_at(counts, weft_comm_rank(comm)), type, op}, comm,
                   launch));
    int64_t *bytes = weft_plan_scratch(c.schedule, 2 * (int64_t)sizeof *bytes * size), *starts = bytes + size;
    for (int rank = 0; rank < size; rank++) {
        bytes[rank] = weft_number_at(counts, rank) * weft_type_size(type);
        starts[rank] = rank ? starts[rank - 1] + bytes[rank - 1] : 0;
    }
    return scatter_result(&c, &(weft_blocks){(char *)c.in, &weft_byte_layout, 0, {bytes, true}, {starts, true}, NULL},
                          comm, launch);
}
