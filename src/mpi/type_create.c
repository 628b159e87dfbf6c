/* The datatype constructors. Each describes its blocks to a builder, which works out the layout, the bounds and
 * the signature at once; committing then has nothing left to do. */
#include "mpi/api.h"
#include "mpi/attribute.h"
#include "mpi/type.h"

typedef struct {
    bool set;
    int64_t low, high;
} bounds;

typedef struct {
    weft_type *type;
    bool wide; /* counts go into the recipe as large counts */
    bool mixed;
    int error;
    weft_joiner joiner;
    WEFT_VECTOR(weft_part) parts;
    bounds natural, explicit, data;
} builder;

static builder begin(int combiner, bool wide)
{
    builder b = {.type = WEFT_NEW(weft_type), .wide = wide};
    *b.type = (weft_type){.subject.object.kind = WEFT_KIND_TYPE,
                          .alignment = 1,
                          .references = 1,
                          .handles = 1,
                          .recipe.combiner = combiner};
    return b;
}

/* The recipe */

static int note_integer(builder *b, int value) { return WEFT_PUSH(&b->type->recipe.integers, value); }

static int64_t note_count(builder *b, int64_t value)
{
    return b->wide ? WEFT_PUSH(&b->type->recipe.large_counts, value) : note_integer(b, (int)value);
}

static int64_t note_address(builder *b, int64_t value)
{
    return b->wide ? note_count(b, value) : WEFT_PUSH(&b->type->recipe.addresses, value);
}
static weft_type *note_type(builder *b, weft_type *type)
{
    return WEFT_PUSH(&b->type->recipe.types, weft_type_hold(type));
}

static void note_each(builder *b, int64_t (*note)(builder *b, int64_t value), weft_numbers values, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        note(b, weft_number_at(values, i));
}

/* The blocks */

/* Small enough that the sums of a few cannot overflow. */
static int64_t product(builder *b, int64_t x, int64_t y)
{
    int64_t result;
    if (!__builtin_mul_overflow(x, y, &result) && result < INT64_MAX / 4 && result > INT64_MIN / 4)
        return result;
    b->error = WEFT_FAIL(WEFT_ERR_COUNT, "the datatype would have a size or an extent beyond 2^61 bytes");
    return 0;
}

static void extend(bounds *to, int64_t low, int64_t high)
{
    *to = to->set ? (bounds){true, weft_min(to->low, low), weft_max(to->high, high)} : (bounds){true, low, high};
}

static void add_to_signature(builder *b, weft_type *old, int64_t count)
{
    weft_type *type = b->type;
    if (!weft_type_size(old) || !count)
        return;
    b->mixed |= !old->basic || (type->basic && type->basic != old->basic);
    type->basic = b->mixed ? NULL : old->basic;
    type->alignment = weft_max(type->alignment, old->alignment);
    type->elements += count * old->elements;
    type->external_size += count * old->external_size;
    if (b->parts.count && b->parts.items[b->parts.count - 1].type == old)
        b->parts.items[b->parts.count - 1].count += count;
    else
        WEFT_PUSH(&b->parts, (weft_part){old, count});
}

/* Adds REPEATS blocks, STRIDE apart from OFFSET, of LENGTH elements of OLD. */
static void add_blocks(builder *b, weft_type *old, int64_t length, int64_t offset, int64_t repeats, int64_t stride)
{
    if (length < 0)
        b->error = WEFT_FAIL(WEFT_ERR_ARG, "a block length is %lld; it must not be negative", (long long)length);
    if (length <= 0 || repeats == 0)
        return;
    int64_t along = product(b, length - 1, weft_type_extent(old)), across = product(b, repeats - 1, stride),
            count = product(b, length, repeats);
    int64_t low = product(b, offset, 1) + weft_min(along, 0) + weft_min(across, 0),
            high = offset + weft_max(along, 0) + weft_max(across, 0);
    product(b, b->joiner.size + product(b, count, weft_type_size(old)), 1);
    if (b->error)
        return;
    if (old->explicit_bounds || weft_type_size(old))
        extend(old->explicit_bounds ? &b->explicit : &b->natural, low + old->lb,
               high + old->lb + weft_type_extent(old));
    if (weft_type_size(old))
        extend(&b->data, low + old->true_lb, high + old->true_lb + old->true_extent);
    add_to_signature(b, old, count);
    weft_joiner_add(&b->joiner, weft_piece_repeat(weft_piece_of(old->layout, length, offset), repeats, stride));
}

static void resize(builder *b, int64_t lb, int64_t extent)
{
    b->explicit = (bounds){true, lb, product(b, lb, 1) + product(b, extent, 1)};
}

static int finish(builder *b, weft_type **result)
{
    weft_type *type = b->type;
    bounds own = b->explicit.set ? b->explicit : b->natural;
    int64_t extent = own.high - own.low;
    if (type->recipe.combiner == WEFT_COMBINER_STRUCT && !b->explicit.set)
        extent = weft_round_up(extent, type->alignment);
    type->explicit_bounds = b->explicit.set;
    type->lb = own.low;
    type->true_lb = b->data.low;
    type->true_extent = b->data.high - b->data.low;
    type->layout = weft_layout_create(weft_joiner_finish(&b->joiner), extent);
    type->parts = b->parts.items;
    type->part_count = b->parts.count;
    if (b->error)
        weft_type_drop(type);
    else
        *result = type;
    return b->error;
}

/* Regular types */

int weft_mpi_type_contiguous(int64_t count, weft_type *old, weft_type **type, bool wide)
{
    builder b = begin(WEFT_COMBINER_CONTIGUOUS, wide);
    add_blocks(&b, note_type(&b, old), note_count(&b, count), 0, 1, 0);
    return finish(&b, type);
}

static int vector(int combiner, int64_t count, int64_t length, int64_t stride, weft_type *old, weft_type **type,
                  bool wide)
{
    builder b = begin(combiner, wide);
    note_count(&b, count);
    note_count(&b, length);
    stride = combiner == WEFT_COMBINER_HVECTOR ? note_address(&b, stride)
                                               : product(&b, note_count(&b, stride), weft_type_extent(old));
    add_blocks(&b, note_type(&b, old), length, 0, count, stride);
    return finish(&b, type);
}

int weft_mpi_type_vector(int64_t count, int64_t length, int64_t stride, weft_type *old, weft_type **type, bool wide)
{
    return vector(WEFT_COMBINER_VECTOR, count, length, stride, old, type, wide);
}

int weft_mpi_type_create_hvector(int64_t count, int64_t length, int64_t stride, weft_type *old, weft_type **type,
                                 bool wide)
{
    return vector(WEFT_COMBINER_HVECTOR, count, length, stride, old, type, wide);
}

int weft_mpi_type_create_resized(weft_type *old, int64_t lb, int64_t extent, weft_type **type, bool wide)
{
    builder b = begin(WEFT_COMBINER_RESIZED, wide);
    add_blocks(&b, note_type(&b, old), 1, 0, 1, 0);
    note_address(&b, lb);
    resize(&b, lb, note_address(&b, extent));
    return finish(&b, type);
}

int weft_mpi_type_dup(weft_type *old, weft_type **type)
{
    builder b = begin(WEFT_COMBINER_DUP, false);
    add_blocks(&b, note_type(&b, old), 1, 0, 1, 0);
    b.type->committed = old->committed;
    WEFT_TRY(finish(&b, type));
    int error = weft_attributes_copy(&old->subject, &(*type)->subject);
    if (error)
        weft_mpi_type_free(type);
    return error;
}

/* Lists of blocks. Without LENGTHS, all have LENGTH. */

static int indexed(int combiner, int64_t count, const weft_numbers *lengths, int64_t length, weft_numbers offsets,
                   weft_type *old, weft_type **type, bool wide)
{
    builder b = begin(combiner, wide);
    bool in_bytes = combiner == WEFT_COMBINER_HINDEXED || combiner == WEFT_COMBINER_HINDEXED_BLOCK;
    note_count(&b, count);
    note_each(&b, note_count, lengths ? *lengths : (weft_numbers){&length, true}, lengths ? count : 1);
    note_each(&b, in_bytes ? note_address : note_count, offsets, count);
    note_type(&b, old);
    for (int64_t i = 0; i < count; i++) {
        length = lengths ? weft_number_at(*lengths, i) : length;
        int64_t offset = length ? weft_number_at(offsets, i) : 0; /* an empty block may claim to be anywhere */
        add_blocks(&b, old, length, product(&b, offset, in_bytes ? 1 : weft_type_extent(old)), 1, 0);
    }
    return finish(&b, type);
}

int weft_mpi_type_indexed(int64_t count, weft_numbers lengths, weft_numbers offsets, weft_type *old, weft_type **type,
                          bool wide)
{
    return indexed(WEFT_COMBINER_INDEXED, count, &lengths, 0, offsets, old, type, wide);
}

int weft_mpi_type_create_hindexed(int64_t count, weft_numbers lengths, weft_numbers offsets, weft_type *old,
                                  weft_type **type, bool wide)
{
    return indexed(WEFT_COMBINER_HINDEXED, count, &lengths, 0, offsets, old, type, wide);
}

int weft_mpi_type_create_indexed_block(int64_t count, int64_t length, weft_numbers offsets, weft_type *old,
                                       weft_type **type, bool wide)
{
    return indexed(WEFT_COMBINER_INDEXED_BLOCK, count, NULL, length, offsets, old, type, wide);
}

int weft_mpi_type_create_hindexed_block(int64_t count, int64_t length, weft_numbers offsets, weft_type *old,
                                        weft_type **type, bool wide)
{
    return indexed(WEFT_COMBINER_HINDEXED_BLOCK, count, NULL, length, offsets, old, type, wide);
}

int weft_mpi_type_create_struct(int64_t count, weft_numbers lengths, weft_numbers offsets, weft_types types,
                                weft_type **type, bool wide)
{
    builder b = begin(WEFT_COMBINER_STRUCT, wide);
    note_count(&b, count);
    note_each(&b, note_count, lengths, count);
    note_each(&b, note_address, offsets, count);
    for (int64_t i = 0; i < count && !b.error; i++) {
        weft_type *old = types.at(types.handles, i);
        if (old)
            add_blocks(&b, note_type(&b, old), weft_number_at(lengths, i), weft_number_at(offsets, i), 1, 0);
        else
            b.error = WEFT_FAIL(WEFT_ERR_TYPE, "array_of_types[%lld] is not a datatype", (long long)i);
    }
    return finish(&b, type);
}

/* Parts of arrays */

/* Along an axis of SIZE: REPEATS runs of LENGTH, STRIDE apart from FIRST, and then a run of TAIL. */
typedef struct {
    int64_t size, first, length, repeats, stride, tail;
} selection;

static void add_selection(builder *b, weft_type *old, const selection *s)
{
    int64_t extent = weft_type_extent(old);
    resize(b, 0, product(b, s->size, extent));
    bounds whole = b->explicit;
    add_blocks(b, old, s->length, product(b, s->first, extent), s->repeats, product(b, s->stride, extent));
    add_blocks(b, old, s->tail, product(b, s->first + s->repeats * s->stride, extent), 1, 0);
    b->explicit = whole;
}

/* Builds from the fastest axis outwards. AXES is in the user's order. */
static int finish_array(builder *b, weft_type *old, const selection *axes, int count, int order, weft_type **type)
{
    weft_type *inner = weft_type_hold(note_type(b, old));
    for (int i = 0; i < count && !b->error; i++) {
        const selection *axis = &axes[order == WEFT_ORDER_C ? count - 1 - i : i];
        if (i == count - 1) {
            add_selection(b, inner, axis);
            break;
        }
        builder step = begin(WEFT_COMBINER_SUBARRAY, false);
        add_selection(&step, note_type(&step, inner), axis);
        weft_type *previous = inner;
        if (!(b->error = finish(&step, &inner)))
            weft_type_drop(previous);
    }
    if (b->parts.count) /* the signature must name only what the recipe holds */
        b->parts.items[0] = (weft_part){old, b->joiner.size / weft_type_size(old)};
    weft_type_drop(inner);
    return finish(b, type);
}

static int check_array(int count, int order)
{
    if (count < 1)
        return WEFT_FAIL(WEFT_ERR_DIMS, "ndims is %d; it must be positive", count);
    if (order != WEFT_ORDER_C && order != WEFT_ORDER_FORTRAN)
        return WEFT_FAIL(WEFT_ERR_ARG, "order is %d; it must be MPI_ORDER_C or MPI_ORDER_FORTRAN", order);
    return WEFT_SUCCESS;
}

int weft_mpi_type_create_subarray(int count, weft_numbers sizes, weft_numbers lengths, weft_numbers starts, int order,
                                  weft_type *old, weft_type **type, bool wide)
{
    WEFT_TRY(check_array(count, order));
    builder b = begin(WEFT_COMBINER_SUBARRAY, wide);
    note_integer(&b, count);
    note_each(&b, note_count, sizes, count);
    note_each(&b, note_count, lengths, count);
    note_each(&b, note_count, starts, count);
    note_integer(&b, order);
    selection *axes = WEFT_NEW_ARRAY(selection, count);
    for (int i = 0; i < count; i++) {
        selection s = axes[i] =
            (selection){weft_number_at(sizes, i), weft_number_at(starts, i), weft_number_at(lengths, i), 1, 0, 0};
        if (s.size < 0 || s.length < 0 || s.first < 0 || s.first > s.size - s.length)
            b.error = WEFT_FAIL(WEFT_ERR_ARG, "in dimension %d, %lld elements from %lld do not lie within %lld", i,
                                (long long)s.length, (long long)s.first, (long long)s.size);
    }
    int error = finish_array(&b, old, axes, count, order, type);
    free(axes);
    return error;
}

/* What the process at POSITION among PROCESSES gets of SIZE elements. */
static int distribute(int64_t size, int how, int64_t block, int processes, int position, selection *s)
{
    if (how == WEFT_DISTRIBUTE_NONE) {
        *s = (selection){size, 0, size, 1, 0, 0};
        return WEFT_SUCCESS;
    }
    if (block == WEFT_DISTRIBUTE_DFLT_DARG)
        block = how == WEFT_DISTRIBUTE_BLOCK ? weft_max(weft_divide_up(size, processes), 1) : 1;
    if ((how != WEFT_DISTRIBUTE_BLOCK && how != WEFT_DISTRIBUTE_CYCLIC) || size < 0 || block < 1 ||
        (how == WEFT_DISTRIBUTE_BLOCK && block * processes < size))
        return WEFT_FAIL(WEFT_ERR_ARG, "%lld elements cannot go to %d processes by distribution %d in blocks of %lld",
                         (long long)size, processes, how, (long long)block);
    int64_t first = position * block, stride = processes * block, rest = weft_max(size - first, 0);
    int64_t repeats = rest >= block ? (rest - block) / stride + 1 : 0;
    *s = (selection){size, first, block, repeats, stride, weft_max(rest - repeats * stride, 0)};
    return WEFT_SUCCESS;
}

int weft_mpi_type_create_darray(int size, int rank, int count, weft_numbers sizes, const int *hows, const int *blocks,
                                const int *grid, int order, weft_type *old, weft_type **type, bool wide)
{
    WEFT_TRY(check_array(count, order));
    int64_t processes = 1;
    for (int i = 0; i < count; i++)
        processes = weft_clamp(processes * grid[i], 0, INT32_MAX);
    if (processes != size || rank < 0 || rank >= size)
        return WEFT_FAIL(WEFT_ERR_ARG, "rank is %d and size is %d, and the grid has %lld processes", rank, size,
                         (long long)processes);
    builder b = begin(WEFT_COMBINER_DARRAY, wide);
    note_integer(&b, size);
    note_integer(&b, rank);
    note_integer(&b, count);
    note_each(&b, note_count, sizes, count);
    for (int i = 0; i < 3 * count; i++)
        note_integer(&b, (i < count ? hows : i < 2 * count ? blocks : grid)[i % count]);
    note_integer(&b, order);
    selection *axes = WEFT_NEW_ARRAY(selection, count);
    for (int i = count - 1; i >= 0 && !b.error; rank /= grid[i--])
        b.error = distribute(weft_number_at(sizes, i), hows[i], blocks[i], grid[i], rank % grid[i], &axes[i]);
    int error = finish_array(&b, old, axes, count, order, type);
    free(axes);
    return error;
}
