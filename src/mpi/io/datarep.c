#include "mpi/io/datarep.h"

#include "datatype/pack.h"
#include "mpi/api.h"
#include "mpi/external32.h"

enum { STAGE_BYTES = 64 << 10 };

static const weft_datarep native_datarep = {NULL, "native", WEFT_DATAREP_NATIVE},
                          internal_datarep = {&native_datarep, "internal", WEFT_DATAREP_NATIVE},
                          external32_datarep = {&internal_datarep, "external32", WEFT_DATAREP_EXTERNAL32};

/* The list only grows, and only at its head. */
static _Atomic(const weft_datarep *) newest = &external32_datarep;

const weft_datarep *weft_datarep_find(const char *name)
{
    const weft_datarep *datarep = newest;
    while (datarep && strcmp(datarep->name, name) != 0)
        datarep = datarep->next;
    return datarep;
}

int weft_mpi_register_datarep(const char *name, weft_conversion_callback read, weft_conversion_callback write,
                              weft_extent_callback extent, void *extra)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    if (!*name || strlen(name) >= WEFT_MAX_DATAREP_STRING)
        return WEFT_FAIL(WEFT_ERR_ARG, "datarep must have 1 to %d characters", WEFT_MAX_DATAREP_STRING - 1);
    if (!extent.function)
        return WEFT_FAIL(WEFT_ERR_ARG, "dtype_file_extent_fn is NULL");
    pthread_mutex_lock(&mutex);
    bool taken = weft_datarep_find(name);
    if (!taken) {
        weft_datarep datarep = {newest, "", WEFT_DATAREP_REGISTERED, read, write, extent, extra};
        weft_copy_text(datarep.name, sizeof datarep.name, name);
        newest = weft_duplicate(&datarep, sizeof datarep);
    }
    pthread_mutex_unlock(&mutex);
    return taken ? WEFT_FAIL(WEFT_ERR_DUP_DATAREP, "the representation \"%s\" exists already", name) : WEFT_SUCCESS;
}

/* Sizes */

static int ask_extent(const weft_datarep *datarep, weft_type *basic, int64_t *size)
{
    int failure = datarep->extent.call(datarep->extent.function, basic, size, datarep->extra);
    if (!failure && *size > 0 && *size <= INT32_MAX)
        return WEFT_SUCCESS;
    return WEFT_FAIL(WEFT_ERR_CONVERSION, "the extent function of \"%s\" gave no size for %s", datarep->name,
                     basic->name);
}

int weft_datarep_size(const weft_datarep *datarep, weft_type *type, int64_t *size)
{
    if (datarep->kind != WEFT_DATAREP_REGISTERED || !type->elements) {
        *size = datarep->kind == WEFT_DATAREP_NATIVE ? weft_type_size(type) : type->external_size;
        return WEFT_SUCCESS;
    }
    if (!type->parts)
        return ask_extent(datarep, type, size);
    *size = 0;
    for (const weft_part *part = type->parts; part < type->parts + type->part_count; part++) {
        int64_t each;
        WEFT_TRY(weft_datarep_size(datarep, part->type, &each));
        if (__builtin_mul_overflow(each, part->count, &each) || __builtin_add_overflow(*size, each, size))
            return WEFT_FAIL(WEFT_ERR_COUNT, "the datatype would have more than 2^63 bytes in the file");
    }
    return WEFT_SUCCESS;
}

/* Some whole elements at the start of a buffer. */
typedef struct {
    int64_t elements, native, stored;
} amount;

/* Adds to SUM as much of COUNT of TYPE as keeps it within MOST elements and stored bytes.
 * *FULL says whether something was left out. */
static int fill(const weft_datarep *datarep, weft_type *type, int64_t count, amount most, amount *sum, bool *full)
{
    int64_t size;
    WEFT_TRY(weft_datarep_size(datarep, type, &size));
    if (!size)
        return WEFT_SUCCESS;
    int64_t whole =
        weft_min(count, weft_min((most.stored - sum->stored) / size, (most.elements - sum->elements) / type->elements));
    *sum = (amount){sum->elements + whole * type->elements, sum->native + whole * weft_type_size(type),
                    sum->stored + whole * size};
    *full = whole < count;
    bool inner_full = false;
    for (int64_t i = 0; *full && !inner_full && i < type->part_count; i++)
        WEFT_TRY(fill(datarep, type->parts[i].type, type->parts[i].count, most, sum, &inner_full));
    return WEFT_SUCCESS;
}

static int measure(const weft_datarep *datarep, weft_data data, int64_t most_elements, int64_t most_stored, amount *sum)
{
    bool full;
    *sum = (amount){0};
    return fill(datarep, data.type, data.count, (amount){most_elements, 0, most_stored}, sum, &full);
}

/* Types as a file holds them */

/* Reads the arguments of a constructor back from its recipe. */
typedef struct {
    const int *integers;
    const int64_t *addresses, *large_counts; /* the second replaces counts and addresses, if there */
} arguments;

static const int *next_integers(arguments *a, int64_t count) { return (a->integers += count) - count; }

static weft_numbers next_counts(arguments *a, int64_t count)
{
    return a->large_counts ? (weft_numbers){(a->large_counts += count) - count, true}
                           : (weft_numbers){next_integers(a, count), false};
}

static weft_numbers next_addresses(arguments *a, int64_t count)
{
    if (a->large_counts || !count)
        return next_counts(a, count);
    return (weft_numbers){(a->addresses += count) - count, true};
}

static int64_t next_count(arguments *a) { return weft_number_at(next_counts(a, 1), 0); }
static int64_t next_address(arguments *a) { return weft_number_at(next_addresses(a, 1), 0); }
static weft_type *type_at(const void *types, int64_t index) { return ((weft_type *const *)types)[index]; }

static int rebuild_blocks(int combiner, arguments *a, weft_type **olds, weft_type **type)
{
    int64_t count = next_count(a);
    if (combiner == WEFT_COMBINER_CONTIGUOUS)
        return weft_mpi_type_contiguous(count, *olds, type, true);
    bool listed =
        combiner == WEFT_COMBINER_INDEXED || combiner == WEFT_COMBINER_HINDEXED || combiner == WEFT_COMBINER_STRUCT;
    weft_numbers lengths = next_counts(a, listed ? count : 1);
    int64_t length = listed ? 0 : weft_number_at(lengths, 0);
    switch (combiner) {
    case WEFT_COMBINER_VECTOR:
        return weft_mpi_type_vector(count, length, next_count(a), *olds, type, true);
    case WEFT_COMBINER_HVECTOR:
        return weft_mpi_type_create_hvector(count, length, next_address(a), *olds, type, true);
    case WEFT_COMBINER_INDEXED:
        return weft_mpi_type_indexed(count, lengths, next_counts(a, count), *olds, type, true);
    case WEFT_COMBINER_HINDEXED:
        return weft_mpi_type_create_hindexed(count, lengths, next_addresses(a, count), *olds, type, true);
    case WEFT_COMBINER_INDEXED_BLOCK:
        return weft_mpi_type_create_indexed_block(count, length, next_counts(a, count), *olds, type, true);
    case WEFT_COMBINER_HINDEXED_BLOCK:
        return weft_mpi_type_create_hindexed_block(count, length, next_addresses(a, count), *olds, type, true);
    default:
        return weft_mpi_type_create_struct(count, lengths, next_addresses(a, count), (weft_types){olds, type_at}, type,
                                           true);
    }
}

static int rebuild_subarray(arguments *a, weft_type *old, weft_type **type)
{
    int axes = *next_integers(a, 1);
    weft_numbers sizes = next_counts(a, axes), lengths = next_counts(a, axes), starts = next_counts(a, axes);
    return weft_mpi_type_create_subarray(axes, sizes, lengths, starts, *a->integers, old, type, true);
}

static int rebuild_darray(arguments *a, weft_type *old, weft_type **type)
{
    int size = *next_integers(a, 1), rank = *next_integers(a, 1), axes = *next_integers(a, 1);
    weft_numbers sizes = next_counts(a, axes);
    const int *hows = next_integers(a, axes), *blocks = next_integers(a, axes), *grid = next_integers(a, axes);
    return weft_mpi_type_create_darray(size, rank, axes, sizes, hows, blocks, grid, *a->integers, old, type, true);
}

/* Repeats the call that RECIPE records, on other types. Displacements in elements thereby scale, and those in bytes
 * stay, as the standard has it. */
static int rebuild(const weft_recipe *recipe, weft_type **olds, weft_type **type)
{
    arguments a = {recipe->integers.items, recipe->addresses.items, recipe->large_counts.items};
    switch (recipe->combiner) {
    case WEFT_COMBINER_DUP:
        *type = weft_type_hold(*olds);
        return WEFT_SUCCESS;
    case WEFT_COMBINER_RESIZED: {
        int64_t lb = next_address(&a);
        return weft_mpi_type_create_resized(*olds, lb, next_address(&a), type, true);
    }
    case WEFT_COMBINER_SUBARRAY:
        return rebuild_subarray(&a, *olds, type);
    case WEFT_COMBINER_DARRAY:
        return rebuild_darray(&a, *olds, type);
    default:
        return rebuild_blocks(recipe->combiner, &a, olds, type);
    }
}

int weft_datarep_stored_type(const weft_datarep *datarep, weft_type *type, weft_type **stored)
{
    const weft_recipe *recipe = &type->recipe;
    if (datarep->kind == WEFT_DATAREP_NATIVE) {
        *stored = weft_type_hold(type);
        return WEFT_SUCCESS;
    }
    if (!recipe->types.count) {
        int64_t size;
        WEFT_TRY(weft_datarep_size(datarep, type, &size));
        return weft_mpi_type_contiguous(size, &weft_type_BYTE, stored, true);
    }
    weft_type **olds = WEFT_NEW_ARRAY(weft_type *, recipe->types.count);
    int error = WEFT_SUCCESS;
    for (int64_t i = 0; i < recipe->types.count && !error; i++)
        error = weft_datarep_stored_type(datarep, recipe->types.items[i], &olds[i]);
    if (!error)
        error = rebuild(recipe, olds, stored);
    for (int64_t i = 0; i < recipe->types.count && olds[i]; i++)
        weft_type_drop(olds[i]);
    free(olds);
    return error;
}

/* Conversion */

/* The end of a file may cut the last of the type short, so that one is converted from a padded copy. */
static void convert_external32(weft_data data, char *stored, amount all, bool encode)
{
    const weft_type *type = data.type;
    weft_buffer memory = weft_data_buffer(data);
    int64_t size = weft_type_size(type), whole = all.native / size, batch = weft_max(STAGE_BYTES / size, 1);
    char *stage = weft_allocate(batch * size);
    for (int64_t done = 0; done < whole; done += batch) {
        int64_t count = weft_min(batch, whole - done);
        if (encode)
            weft_pack(&memory, done * size, count * size, stage);
        weft_external32_convert(type, count, stage, stored + done * type->external_size, encode);
        if (!encode)
            weft_unpack(&memory, done * size, count * size, stage);
    }
    if (all.native % size) {
        char *padded = weft_allocate_zeroed(type->external_size);
        weft_copy(padded, stored + whole * type->external_size, all.stored % type->external_size);
        weft_external32_convert(type, 1, stage, padded, false);
        weft_unpack(&memory, whole * size, all.native % size, stage);
        free(padded);
    }
    free(stage);
}

/* MPI_CONVERSION_FN_NULL */
static int copy_unchanged(const weft_datarep *datarep, weft_data data, char *stored, amount all, bool encode)
{
    weft_buffer memory = weft_data_buffer(data);
    if (all.native != all.stored)
        return WEFT_FAIL(WEFT_ERR_CONVERSION, "\"%s\" changes the size of elements, and has no function to %s them",
                         datarep->name, encode ? "write" : "read");
    if (encode)
        weft_pack(&memory, 0, all.native, stored);
    else
        weft_unpack(&memory, 0, all.native, stored);
    return WEFT_SUCCESS;
}

static int convert_registered(const weft_datarep *datarep, weft_data data, char *stored, amount all, bool encode)
{
    weft_conversion_callback callback = encode ? datarep->write : datarep->read;
    if (!callback.function)
        return copy_unchanged(datarep, data, stored, all, encode);
    for (int64_t done = 0; done < all.elements; done += INT32_MAX) { /* the function's count may be an int */
        amount before;
        WEFT_TRY(measure(datarep, data, done, all.stored, &before));
        int failure = callback.call(callback.function, data.base, data.type, weft_min(all.elements - done, INT32_MAX),
                                    stored + before.stored, done, datarep->extra);
        if (failure)
            return WEFT_FAIL(WEFT_ERR_CONVERSION, "the %s function of \"%s\" returned %d", encode ? "write" : "read",
                             datarep->name, failure);
    }
    return WEFT_SUCCESS;
}

int weft_datarep_convert(const weft_datarep *datarep, weft_data data, char *stored, int64_t bytes, bool encode,
                         int64_t *native)
{
    amount all;
    WEFT_TRY(measure(datarep, data, INT64_MAX, bytes, &all));
    if (datarep->kind == WEFT_DATAREP_REGISTERED)
        WEFT_TRY(convert_registered(datarep, data, stored, all, encode));
    else if (all.elements)
        convert_external32(data, stored, all, encode);
    *native = all.native;
    return WEFT_SUCCESS;
}
