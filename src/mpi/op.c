#include "mpi/op.h"

#include "datatype/pack.h"
#include "mpi/api.h"

#define X(NAME, accepted) \
    weft_op weft_op_##NAME = {WEFT_PREDEFINED(WEFT_KIND_OP),        WEFT_##NAME, accepted, "MPI_" #NAME, \
                              WEFT_##NAME < WEFT_KERNEL_OPERATIONS, 0,           {0}};
WEFT_PREDEFINED_OPS(X)
#undef X

int weft_mpi_op_create(weft_op_callback callback, int commutative, weft_op **op)
{
    *op = WEFT_NEW(weft_op);
    **op = (weft_op){.object.kind = WEFT_KIND_OP,
                     .name = "the user's",
                     .commutative = commutative,
                     .references = 1,
                     .callback = callback};
    return WEFT_SUCCESS;
}

static void drop(weft_op *op)
{
    if (--op->references)
        return;
    weft_object_retire(&op->object);
    free(op);
}

int weft_mpi_op_free(weft_op **op)
{
    if (weft_is_predefined(&(*op)->object))
        return WEFT_FAIL(WEFT_ERR_OP, "op is %s, which cannot be freed", (*op)->name);
    drop(*op);
    *op = NULL;
    return WEFT_SUCCESS;
}

int weft_mpi_op_commutative(weft_op *op, int *commutative)
{
    *commutative = op->commutative;
    return WEFT_SUCCESS;
}

void weft_op_explain(const weft_op *op, const weft_type *type)
{
    const char *name = !type->basic ? "a mixture of types" : type->basic->name[0] ? type->basic->name : "this type";
    weft_error_record(WEFT_ERR_OP, "op is %s, which this call cannot apply to %s", op->name, name);
}

/* The packed bytes at PACKED, laid out as the user's function expects them. *MEMORY is what to free. */
static weft_buffer spread(const weft_type *type, const char *packed, int64_t count, char **memory)
{
    int64_t reach = (count - 1) * weft_type_extent(type), low = type->true_lb + weft_min(reach, 0);
    int64_t misalignment = (low % WEFT_LINE + WEFT_LINE) % WEFT_LINE;
    *memory = weft_allocate(misalignment + type->true_extent + (reach < 0 ? -reach : reach) +
                            weft_max(weft_type_extent(type), 0));
    weft_buffer buffer = {weft_offset(*memory, misalignment - low), count * weft_type_size(type), type->layout};
    weft_unpack(&buffer, 0, buffer.bytes, packed);
    return buffer;
}

static void call_user(const weft_reduction *reduction, char *out, const char *left, const char *right, int64_t bytes)
{
    const weft_op *op = reduction->op;
    weft_type *type = reduction->type;
    int64_t count = bytes / reduction->element_bytes, offset = type->layout->piece.offset;
    if (type->layout->dense && (out == right || out != left)) {
        if (out != right)
            memcpy(out, right, (size_t)bytes);
        op->callback.call(op->callback.function, weft_offset(left, -offset), weft_offset(out, -offset), count, type);
        return;
    }
    char *in_memory, *inout_memory;
    weft_buffer in = spread(type, left, count, &in_memory), inout = spread(type, right, count, &inout_memory);
    op->callback.call(op->callback.function, in.base, inout.base, count, type);
    weft_pack(&inout, 0, bytes, out);
    free(in_memory);
    free(inout_memory);
}

weft_reduction weft_user_reduction(weft_op *op, weft_type *type)
{
    return (weft_reduction){NULL, weft_max(weft_type_size(type), 1), op->commutative, call_user, op, type};
}

static void drop_reduction(void *argument)
{
    const weft_reduction *reduction = argument;
    drop(reduction->op);
    weft_type_drop(reduction->type);
}

void weft_reduction_hold(weft_schedule *schedule)
{
    weft_op *op = schedule->reduction.op;
    if (op->categories)
        return;
    op->references++;
    weft_type_hold(schedule->reduction.type);
    weft_plan_cleanup(schedule, drop_reduction, &schedule->reduction);
}

int weft_mpi_reduce_local(const void *in, void *inout, int64_t count, weft_type *type, weft_op *op)
{
    weft_reduction reduction;
    WEFT_TRY(weft_reduction_of(op, type, &reduction));
    weft_buffer left = weft_buffer_of(in, count, type->layout), right = weft_buffer_of(inout, count, type->layout);
    if (!left.bytes)
        return WEFT_SUCCESS;
    if (in == WEFT_IN_PLACE || inout == WEFT_IN_PLACE || in == inout)
        return WEFT_FAIL(WEFT_ERR_BUFFER, "inbuf and inoutbuf must be two buffers, and neither can be MPI_IN_PLACE");
    if (!reduction.kernel) {
        op->callback.call(op->callback.function, (void *)in, inout, count, type);
    } else if (!left.layout) {
        reduction.kernel(right.base, left.base, right.base, left.bytes);
    } else {
        char *first = weft_buffer_snapshot(&left), *second = weft_buffer_snapshot(&right);
        reduction.kernel(second, first, second, left.bytes);
        weft_unpack(&right, 0, right.bytes, second);
        free(first);
        free(second);
    }
    return WEFT_SUCCESS;
}
