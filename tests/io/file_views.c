/* Random views, memory types, representations, hints and forms of access, against a model that works out the place
 * of each element by itself. The file is a displacement and then tiles, each cell of which has one owner or none. */
#include "io/files.h"

enum { TRIALS = 300, MOST_CELLS = 4096, OLD_BYTE = 0x5a, UNTOUCHED = -1 };
typedef enum { INDEPENDENT, INDEPENDENT_REQUEST, COLLECTIVE, COLLECTIVE_REQUEST, SPLIT, FORMS } form;

typedef struct {
    int cells, owner[MOST_CELLS];
    int cell_bytes, displacement; /* a cell holds a long: 8 bytes natively, 4 in external32 */
    MPI_Datatype filetype;
} tiling;

typedef struct {
    int first, count; /* in the rank's view */
} range;

static uint64_t shared, own; /* the first generator draws alike on every rank */
static int pick(uint64_t *state, int limit) { return (int)draw(state, limit); }

static void tile_irregularly(tiling *t)
{
    static int lengths[MOST_CELLS], starts[MOST_CELLS];
    int blocks = 0, longest = pick(&shared, 2) ? 3 : 200, holes = pick(&shared, 2);
    t->cells = 1 + pick(&shared, 1000);
    for (int at = 0, length; at < t->cells; at += length) {
        int owner = pick(&shared, size + holes);
        length = pick(&shared, longest + 1) % (t->cells - at + 1);
        for (int i = 0; i < length; i++)
            t->owner[at + i] = owner;
        lengths[blocks] = length;
        starts[blocks] = at;
        blocks += owner == rank;
    }
    MPI_Type_indexed(blocks, lengths, starts, MPI_LONG, &t->filetype);
    t->filetype = resized(t->filetype, (MPI_Aint)t->cells * t->cell_bytes);
}

static void tile_by_subarray(tiling *t)
{
    int width = 1 + pick(&shared, 9), margin = pick(&shared, 2);
    int sizes[] = {1 + pick(&shared, 4), 2 + pick(&shared, 5), width * size + margin};
    int lengths[] = {sizes[0], sizes[1] - margin, width}, starts[] = {0, margin, rank * width};
    t->cells = sizes[0] * sizes[1] * sizes[2];
    for (int i = 0; i < t->cells; i++)
        t->owner[i] = i / sizes[2] % sizes[1] < margin ? size : i % sizes[2] / width;
    MPI_Type_create_subarray(3, sizes, lengths, starts, MPI_ORDER_C, MPI_LONG, &t->filetype);
}

static void tile_by_darray(tiling *t)
{
    MPI_Count sizes[] = {1 + pick(&shared, 60), 1 + pick(&shared, 8)};
    int hows[] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE}, grid[] = {size, 1};
    int blocks[] = {1 + pick(&shared, 4), MPI_DISTRIBUTE_DFLT_DARG};
    t->cells = (int)(sizes[0] * sizes[1]);
    for (int i = 0; i < t->cells; i++)
        t->owner[i] = (int)(i % sizes[0] / blocks[0] % size);
    MPI_Type_create_darray_c(size, rank, 2, sizes, hows, blocks, grid, MPI_ORDER_FORTRAN, MPI_LONG, &t->filetype);
}

/* The offsets of RANGE in the view of OWNER. The caller frees them. */
static int64_t *offsets_of(const tiling *t, int owner, range r)
{
    int64_t *offsets = zeroed(r.count * (int64_t)sizeof *offsets);
    for (int64_t cell = 0, seen = 0; seen < r.first + r.count; cell++)
        if (t->owner[cell % t->cells] == owner && seen++ >= r.first)
            offsets[seen - 1 - r.first] = t->displacement + cell * t->cell_bytes;
    return offsets;
}

static range draw_range(const tiling *t, int owner, uint64_t *state)
{
    int owned = 0;
    for (int i = 0; i < t->cells; i++)
        owned += t->owner[i] == owner;
    range r = {pick(state, 2 * owned + 1), pick(state, 6 * owned + 1)};
    return pick(state, 8) ? r : (range){0, 0};
}

/* The byte of a stored cell that has significance PLACE. */
static int byte_at(const tiling *t, int place) { return t->cell_bytes == 8 ? place : 3 - place; }
static long value_for(int64_t offset) { return (long)(offset * 2654435761 % 0x7fffffff); }

static long load(const tiling *t, const unsigned char *cell)
{
    uint64_t value = 0;
    for (int place = 0; place < t->cell_bytes; place++)
        value |= (uint64_t)cell[byte_at(t, place)] << 8 * place;
    return t->cell_bytes == 8 ? (long)value : (int32_t)value;
}

/* COUNT longs in memory, in runs of LENGTH with GAP between them. */
typedef struct {
    int count, length, gap;
    long *longs;
    MPI_Datatype type;
} memory;

static long *element(const memory *m, int i) { return &m->longs[i + i / m->length * m->gap]; }

static memory draw_memory(int count)
{
    memory m = {count, 1 + pick(&own, pick(&own, 2) ? 3 : 150), pick(&own, 3)};
    m.longs = zeroed(3 * (int64_t)sizeof(long) * count);
    for (int i = 0; i < 3 * count; i++)
        m.longs[i] = UNTOUCHED;
    MPI_Datatype types[] = {MPI_DATATYPE_NULL, MPI_LONG};
    MPI_Type_vector(count / m.length, m.length, m.length + m.gap, MPI_LONG, &types[0]);
    MPI_Aint starts[] = {0, (MPI_Aint)sizeof(long) * (count / m.length) * (m.length + m.gap)};
    MPI_Type_create_struct(2, (int[]){1, count % m.length}, starts, types, &m.type);
    MPI_Type_free(&types[0]);
    MPI_Type_commit(&m.type);
    return m;
}

/* Returns the count of elements moved. A request must survive the freeing of its datatype. */
static int move(MPI_File file, int writing, int at, memory *m)
{
    MPI_Status status;
    MPI_Request request = MPI_REQUEST_NULL;
#define EITHER(write, read, ...) OK(writing ? write(__VA_ARGS__) : read(__VA_ARGS__))
    switch (pick(&shared, FORMS)) {
    case INDEPENDENT:
        EITHER(MPI_File_write_at, MPI_File_read_at, file, at, m->longs, 1, m->type, &status);
        break;
    case INDEPENDENT_REQUEST:
        EITHER(MPI_File_iwrite_at, MPI_File_iread_at, file, at, m->longs, 1, m->type, &request);
        break;
    case COLLECTIVE:
        EITHER(MPI_File_write_at_all, MPI_File_read_at_all, file, at, m->longs, 1, m->type, &status);
        break;
    case COLLECTIVE_REQUEST:
        EITHER(MPI_File_iwrite_at_all, MPI_File_iread_at_all, file, at, m->longs, 1, m->type, &request);
        break;
    default:
        EITHER(MPI_File_write_at_all_begin, MPI_File_read_at_all_begin, file, at, m->longs, 1, m->type);
        EITHER(MPI_File_write_at_all_end, MPI_File_read_at_all_end, file, m->longs, &status);
    }
    MPI_Type_free(&m->type);
    if (request != MPI_REQUEST_NULL)
        OK(MPI_Wait(&request, &status));
    return count_of(&status, MPI_LONG);
}

static void check_writing(MPI_File file, const tiling *t, int64_t old_bytes)
{
    int64_t room = t->displacement + 9LL * t->cells * t->cell_bytes + old_bytes, end = old_bytes, bytes;
    unsigned char *model = memset(zeroed(room), OLD_BYTE, (size_t)old_bytes);
    range mine = {0};
    for (int owner = 0; owner < size; owner++) {
        range r = draw_range(t, owner, &shared);
        int64_t *offsets = offsets_of(t, owner, r);
        for (int i = 0; i < r.count; i++) {
            for (int place = 0; place < t->cell_bytes; place++)
                model[offsets[i] + byte_at(t, place)] = (unsigned char)(value_for(offsets[i]) >> 8 * place);
            end = offsets[i] + t->cell_bytes > end ? offsets[i] + t->cell_bytes : end;
        }
        mine = owner == rank ? r : mine;
        free(offsets);
    }
    memory m = draw_memory(mine.count);
    int64_t *offsets = offsets_of(t, rank, mine);
    for (int i = 0; i < mine.count; i++)
        *element(&m, i) = value_for(offsets[i]);
    CHECK_EQUAL(move(file, 1, mine.first, &m), mine.count);
    unsigned char *stored = contents(&bytes);
    CHECK_EQUAL(bytes, end);
    CHECK(memcmp(stored, model, (size_t)end) == 0);
    free(stored);
    free(offsets);
    free(m.longs);
    free(model);
}

/* The range often goes past the end of the file. */
static void check_reading(MPI_File file, const tiling *t)
{
    int64_t bytes;
    unsigned char *stored = contents(&bytes);
    OK(MPI_File_set_size(file, bytes = draw(&shared, 2) ? bytes : draw(&shared, bytes + 1)));
    range r = draw_range(t, rank, &own);
    int64_t *offsets = offsets_of(t, rank, r);
    memory m = draw_memory(r.count);
    int moved = move(file, 0, r.first, &m), whole = 0;
    for (; whole < r.count && offsets[whole] + t->cell_bytes <= bytes; whole++) {
        CHECK_EQUAL(*element(&m, whole), load(t, stored + offsets[whole]));
        *element(&m, whole) = UNTOUCHED;
    }
    int cut = whole < r.count && offsets[whole] < bytes && t->cell_bytes == 8; /* conversion drops a part of one */
    CHECK_EQUAL(moved, cut ? MPI_UNDEFINED : whole);
    if (cut)
        *element(&m, whole) = UNTOUCHED;
    for (int i = 0; i < 3 * r.count; i++)
        CHECK_EQUAL(m.longs[i], UNTOUCHED);
    MPI_Offset offset;
    OK(MPI_File_get_byte_offset(file, r.first, &offset));
    if (r.count)
        CHECK_EQUAL(offset, offsets[0]);
    free(m.longs);
    free(offsets);
    free(stored);
}

static int64_t fill_with_old_bytes(MPI_File file)
{
    static char old[20000];
    int bytes = pick(&shared, sizeof old);
    OK(MPI_File_set_size(file, 0));
    OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL));
    OK(MPI_File_write_all(file, memset(old, OLD_BYTE, sizeof old), bytes, MPI_BYTE, MPI_STATUS_IGNORE));
    return bytes;
}

static void trial(MPI_File file)
{
    static void (*const tilers[])(tiling *) = {tile_irregularly, tile_by_subarray, tile_by_darray};
    static const char *const windows[] = {"64", "77", "1000", "4096", "1M"}, *const nodes[] = {"1", "2", "3", "99"};
    static tiling t;
    int64_t old_bytes = fill_with_old_bytes(file);
    t.cell_bytes = pick(&shared, 3) ? 8 : 4;
    t.displacement = pick(&shared, 300);
    tilers[pick(&shared, LENGTH(tilers))](&t);
    OK(MPI_File_set_view(file, t.displacement, MPI_LONG, committed(t.filetype),
                         t.cell_bytes == 8 ? "native" : "external32", MPI_INFO_NULL));
    MPI_Type_free(&t.filetype);
    set_hint(file, "cb_buffer_size", windows[pick(&own, LENGTH(windows))]); /* ranks may disagree */
    set_hint(file, "cb_nodes", nodes[pick(&own, LENGTH(nodes))]);
    OK(MPI_File_set_atomicity(file, !pick(&shared, 10)));
    check_writing(file, &t, old_bytes);
    check_reading(file, &t);
}

/* All ranks write the same values to every other int, so that their bytes add up to more than the span. */
static void overlapping_writers(MPI_File file)
{
    int values[100];
    int64_t old_bytes = fill_with_old_bytes(file), bytes;
    memset(values, 1, sizeof values);
    view_slot(file, 0, 2);
    OK(MPI_File_set_atomicity(file, 0));
    OK(MPI_File_write_all(file, values, LENGTH(values), MPI_INT, MPI_STATUS_IGNORE));
    char *stored = contents(&bytes);
    for (int i = 0; i < 8 * LENGTH(values) - 4; i++)
        CHECK_EQUAL(stored[i], i % 8 < 4 ? 1 : i < old_bytes ? OLD_BYTE : 0);
    free(stored);
}

/* A file that is only read may have a view that shows bytes twice. */
static void overlapping_view(void)
{
    MPI_File file = open_file(MPI_MODE_RDONLY);
    MPI_Datatype twice;
    char got[12];
    MPI_Type_create_hvector(2, 3, 2, MPI_CHAR, &twice); /* bytes 0 1 2 2 3 4, then 5 6 7 7 8 9 */
    OK(MPI_File_set_view(file, 0, MPI_CHAR, committed(twice), "native", MPI_INFO_NULL));
    MPI_Type_free(&twice);
    OK(MPI_File_read_all(file, got, sizeof got, MPI_CHAR, MPI_STATUS_IGNORE));
    int64_t bytes;
    char *stored = contents(&bytes);
    for (int i = 0; i < LENGTH(got); i++)
        CHECK_EQUAL(got[i], stored[i / 6 * 5 + i % 6 - i % 6 / 3]);
    free(stored);
    OK(MPI_File_close(&file));
}

int main(void)
{
    start_in_folder(MPI_THREAD_SINGLE);
    shared = seed();
    own = seed() * 1000 + (uint64_t)rank + 1;
    MPI_File file = open_file(SCRATCH);
    for (int i = 0; i < TRIALS; i++)
        trial(file);
    overlapping_writers(file);
    overlapping_view();
    OK(MPI_File_close(&file));
    return leave_folder();
}
