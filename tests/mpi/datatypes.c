/* Random nested datatypes, against a naive list of their bytes: bounds, packing, unpacking and sending. */
#include "check.h"

enum { TYPES = 2500, MOST_BYTES = 40000, MOST_BLOCKS = 5, MOST_REACH = 1 << 21 };

typedef struct {
    MPI_Datatype handle;
    long *bytes; /* the offset of each, in order */
    long count, lb, ub, alignment;
    int bounded, resized, derived;
} model;

static uint64_t state;

static long between(long low, long high) { return low + draw(&state, high - low + 1); }
static long extent_of(const model *m) { return m->ub - m->lb; }

static void discard(model *m)
{
    if (m->derived)
        MPI_Type_free(&m->handle);
    free(m->bytes);
}

static model empty(void) { return (model){.bytes = zeroed(MOST_BYTES * sizeof(long)), .alignment = 1, .derived = 1}; }

/* Explicit bounds, once any part has them, are the only ones that count. */
static void place(model *m, const model *part, long offset)
{
    for (long i = 0; i < part->count; i++)
        m->bytes[m->count++] = offset + part->bytes[i];
    if (part->count && part->alignment > m->alignment)
        m->alignment = part->alignment;
    if ((!part->count && !part->resized) || (m->resized && !part->resized))
        return;
    int first = !m->bounded || (part->resized && !m->resized);
    m->lb = first || offset + part->lb < m->lb ? offset + part->lb : m->lb;
    m->ub = first || offset + part->ub > m->ub ? offset + part->ub : m->ub;
    m->bounded = 1;
    m->resized = part->resized;
}

static void place_block(model *m, const model *part, long offset, long length)
{
    for (long i = 0; i < length; i++)
        place(m, part, offset + i * extent_of(part));
}

static model basic(void)
{
    const MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE, MPI_LONG_DOUBLE};
    long choice = between(0, LENGTH(types) - 1);
    model m = empty();
    m.handle = types[choice];
    m.derived = 0;
    m.ub = m.alignment = 1L << choice;
    for (; m.count < m.ub; m.count++)
        m.bytes[m.count] = m.count;
    return m;
}

static model random_type(int depth);

static void make_vector(model *m, const model *old, long room)
{
    int length = (int)between(0, room < 4 ? room : 4), count = (int)between(0, length ? room / length : 3),
        in_bytes = (int)between(0, 1);
    long stride = between(0, 2) ? between(-6, 8) : length,
         step = in_bytes ? stride * between(1, 9) : stride * extent_of(old);
    if (in_bytes)
        MPI_Type_create_hvector(count, length, step, old->handle, &m->handle);
    else
        MPI_Type_vector(count, length, (int)stride, old->handle, &m->handle);
    for (long i = 0; i < count; i++)
        place_block(m, old, i * step, length);
}

static void make_indexed(model *m, const model *old, long room)
{
    int count = (int)between(0, room / 3 < 40 ? room / 3 : 40), form = (int)between(0, 3), lengths[40], indices[40];
    MPI_Aint offsets[40];
    for (int i = 0; i < count; i++) {
        lengths[i] = form >= 2 ? 2 : (int)between(0, 3);
        indices[i] = i && between(0, 2) == 0 ? indices[i - 1] + lengths[i - 1] : (int)between(-20, 40);
        offsets[i] = form % 2 ? between(-300, 300) : indices[i] * extent_of(old);
        place_block(m, old, offsets[i], lengths[i]);
    }
    if (form == 0)
        MPI_Type_indexed(count, lengths, indices, old->handle, &m->handle);
    else if (form == 1)
        MPI_Type_create_hindexed(count, lengths, offsets, old->handle, &m->handle);
    else if (form == 2)
        MPI_Type_create_indexed_block(count, 2, indices, old->handle, &m->handle);
    else
        MPI_Type_create_hindexed_block(count, 2, offsets, old->handle, &m->handle);
}

static void make_struct(model *m, int depth)
{
    int count = (int)between(1, MOST_BLOCKS), lengths[MOST_BLOCKS];
    MPI_Aint offsets[MOST_BLOCKS];
    MPI_Datatype handles[MOST_BLOCKS];
    model parts[MOST_BLOCKS];
    for (int i = 0; i < count; i++) {
        parts[i] = random_type((int)between(0, depth - 1));
        handles[i] = parts[i].handle;
        lengths[i] = m->count + 2 * parts[i].count <= MOST_BYTES ? (int)between(0, 2) : 0;
        offsets[i] = between(0, 1) ? m->ub : between(-100, 200);
        place_block(m, &parts[i], offsets[i], lengths[i]);
    }
    MPI_Type_create_struct(count, lengths, offsets, handles, &m->handle);
    while (!m->resized && extent_of(m) % m->alignment)
        m->ub++;
    for (int i = 0; i < count; i++)
        discard(&parts[i]);
}

static void set_bounds(model *m, long lb, long extent)
{
    m->lb = lb;
    m->ub = lb + extent;
    m->resized = 1;
}

static void make_subarray(model *m, const model *old, long room)
{
    int sizes[2], lengths[2], starts[2], fortran = (int)between(0, 1);
    for (int i = 0; i < 2; i++) {
        sizes[i] = (int)between(1, room >= 36 ? 6 : 1);
        lengths[i] = (int)between(1, sizes[i]);
        starts[i] = (int)between(0, sizes[i] - lengths[i]);
    }
    MPI_Type_create_subarray(2, sizes, lengths, starts, fortran ? MPI_ORDER_FORTRAN : MPI_ORDER_C, old->handle,
                             &m->handle);
    for (int i = 0; i < lengths[fortran]; i++)
        place_block(m, old, ((starts[fortran] + i) * sizes[!fortran] + starts[!fortran]) * extent_of(old),
                    lengths[!fortran]);
    set_bounds(m, 0, sizes[0] * sizes[1] * extent_of(old));
}

static model random_type(int depth)
{
    if (depth == 0)
        return basic();
    model m = empty(), old = random_type(depth - 1);
    long room = MOST_BYTES / (old.count + 1) < 60 ? MOST_BYTES / (old.count ? old.count : 1) : 60,
         choice = between(0, 8);
    if (choice <= 1) {
        make_vector(&m, &old, room);
    } else if (choice <= 3) {
        make_indexed(&m, &old, room);
    } else if (choice <= 5) {
        make_struct(&m, depth);
    } else if (choice == 6) {
        place(&m, &old, 0);
        set_bounds(&m, between(-16, 16), between(0, 3) ? extent_of(&old) + between(0, 16) : between(-8, 8));
        MPI_Type_create_resized(old.handle, m.lb, extent_of(&m), &m.handle);
    } else if (choice == 7) {
        make_subarray(&m, &old, room);
    } else {
        long count = between(0, room);
        place_block(&m, &old, 0, count);
        MPI_Type_contiguous((int)count, old.handle, &m.handle);
    }
    discard(&old);
    return m;
}

static void check_bounds(const model *m, long low, long high)
{
    MPI_Aint lb, extent;
    int bytes;
    MPI_Type_size(m->handle, &bytes);
    CHECK_EQUAL(bytes, m->count);
    MPI_Type_get_extent(m->handle, &lb, &extent);
    CHECK_EQUAL(lb, m->lb);
    CHECK_EQUAL(extent, extent_of(m));
    MPI_Type_get_true_extent(m->handle, &lb, &extent);
    CHECK_EQUAL(lb, low);
    CHECK_EQUAL(extent, high - low);
}

static long offset_at(const model *m, long index)
{
    return index / m->count * extent_of(m) + m->bytes[index % m->count];
}

/* Sending to itself goes through the ring in pieces, which start anywhere within the type. */
static void check_data(const model *m, int count, long low, long high)
{
    long total = count * m->count;
    int position = 0, overlaps = 0;
    char *memory = zeroed(high - low), *expected = zeroed(high - low), *used = zeroed(high - low),
         *wanted = zeroed(total), *packed = zeroed(total);
    for (long i = 0; i < total; i++) {
        long at = offset_at(m, i) - low;
        overlaps |= used[at]++;
        wanted[i] = expected[at] = (char)(at * 7 + at / 251 + 1);
    }
    const char *source = (const char *)((intptr_t)expected - low);
    char *target = (char *)((intptr_t)memory - low);
    MPI_Pack(source, count, m->handle, packed, (int)total, &position, WORLD);
    CHECK(position == total && memcmp(packed, wanted, (size_t)total) == 0);
    memset(packed, 0, (size_t)total);
    MPI_Sendrecv(source, count, m->handle, 0, 0, packed, (int)total, MPI_PACKED, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    CHECK(memcmp(packed, wanted, (size_t)total) == 0);
    for (int way = 0; way < 2 && !overlaps; way++) {
        memset(memory, 0, (size_t)(high - low));
        if (way)
            MPI_Sendrecv(source, count, m->handle, 0, 0, target, count, m->handle, 0, 0, MPI_COMM_SELF,
                         MPI_STATUS_IGNORE);
        else
            MPI_Unpack(packed, (int)total, &(int){0}, target, count, m->handle, WORLD);
        CHECK(memcmp(memory, expected, (size_t)(high - low)) == 0);
    }
    free(memory), free(expected), free(used), free(wanted), free(packed);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    state = seed();
    int with_data = 0;
    for (int i = 0; i < TYPES; i++) {
        model m = random_type((int)between(1, 4));
        long low = m.count ? m.bytes[0] : 0, high = low;
        for (long k = 0; k < m.count; k++) {
            low = m.bytes[k] < low ? m.bytes[k] : low;
            high = m.bytes[k] >= high ? m.bytes[k] + 1 : high;
        }
        check_bounds(&m, low, high);
        int count = (int)between(1, i % 10 ? 3 : 1 + 200000 / (m.count + 10));
        long reach = (count - 1) * extent_of(&m);
        MPI_Type_commit(&m.handle);
        if (m.count && high - low + labs(reach) < MOST_REACH) {
            check_data(&m, count, reach < 0 ? low + reach : low, reach > 0 ? high + reach : high);
            with_data++;
        }
        discard(&m);
    }
    CHECK(with_data > TYPES / 2);
    return MPI_Finalize();
}
