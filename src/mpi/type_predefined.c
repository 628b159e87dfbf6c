/* The predefined datatypes, and the calls that choose among them. */
#include <limits.h>

#include "mpi/api.h"
#include "mpi/type.h"

#define WEFT_CHAR_ELEMENT (CHAR_MIN < 0 ? WEFT_I8 : WEFT_U8)

#define COMMON(NAME) \
    .subject.object = WEFT_PREDEFINED(WEFT_KIND_TYPE), .committed = true, .layout = &layout_##NAME, \
    .basic = &weft_type_##NAME, .recipe.combiner = WEFT_COMBINER_NAMED, .name = "MPI_" #NAME

#define BASIC(NAME, bytes, aligned, ELEMENT, CATEGORY, external) \
    static weft_layout layout_##NAME = {.piece.size = (bytes), .extent = (bytes), .dense = true}; \
    weft_type weft_type_##NAME = {COMMON(NAME), \
                                  .true_extent = (bytes), \
                                  .alignment = (aligned), \
                                  .elements = 1, \
                                  .external_size = (external), \
                                  .element = WEFT_##ELEMENT, \
                                  .category = WEFT_##CATEGORY};
WEFT_BASIC_TYPES(BASIC)

/* Only a short is narrower than its index, and so has a gap after it. */
static weft_item short_int_items[] = {{0, 0, NULL}, {4, 2, NULL}, {0, 6, NULL}};
static weft_shape short_int_shape = {.count = 2, .items = short_int_items, .only_runs = true};

#define WIDER(a, b) ((a) > (b) ? (a) : (b))
#define PAIR(NAME, VALUE, value_bytes, INDEX, index_bytes, ELEMENT, external) \
    static weft_layout layout_##NAME = { \
        .piece = {0, (value_bytes) + (index_bytes), (value_bytes) < (index_bytes) ? &short_int_shape : NULL}, \
        .extent = 2LL * WIDER(value_bytes, index_bytes), \
        .dense = (value_bytes) == (index_bytes)}; \
    static const weft_part parts_##NAME[] = {{&weft_type_##VALUE, 1}, {&weft_type_##INDEX, 1}}; \
    weft_type weft_type_##NAME = {COMMON(NAME), \
                                  .true_extent = WIDER(value_bytes, index_bytes) + (index_bytes), \
                                  .alignment = WIDER(value_bytes, index_bytes), \
                                  .elements = 2, \
                                  .external_size = (external), \
                                  .parts = parts_##NAME, \
                                  .part_count = 2, \
                                  .element = WEFT_##ELEMENT, \
                                  .category = WEFT_PAIR};
WEFT_PAIR_TYPES(PAIR) /* NOLINT(bugprone-branch-clone): some pairs have equal widths */

int weft_mpi_type_get_value_index(weft_type *value, weft_type *index, weft_type **pair)
{
#define ADDRESS(NAME, ...) &weft_type_##NAME,
    static weft_type *const pairs[] = {WEFT_PAIR_TYPES(ADDRESS) NULL};
    for (int i = 0; pairs[i]; i++)
        if (pairs[i]->parts[0].type == value && pairs[i]->parts[1].type == index)
            *pair = pairs[i];
    return WEFT_SUCCESS;
}

/* Fortran's kinds, with their decimal precision and range. Compilers never select half precision by those. */
static const struct {
    weft_type *type;
    int class, precision, range;
    bool sized; /* MPI_Type_match_size may return it */
} kinds[] = {
    {&weft_type_INTEGER1, WEFT_TYPECLASS_INTEGER, 0, 2, true},
    {&weft_type_INTEGER2, WEFT_TYPECLASS_INTEGER, 0, 4, true},
    {&weft_type_INTEGER4, WEFT_TYPECLASS_INTEGER, 0, 9, true},
    {&weft_type_INTEGER8, WEFT_TYPECLASS_INTEGER, 0, 18, true},
    {&weft_type_INTEGER16, WEFT_TYPECLASS_INTEGER, 0, 38, true},
    {&weft_type_REAL2, WEFT_TYPECLASS_REAL, INT_MIN, INT_MIN, true},
    {&weft_type_REAL4, WEFT_TYPECLASS_REAL, 6, 37, true},
    {&weft_type_REAL8, WEFT_TYPECLASS_REAL, 15, 307, true},
    {&weft_type_LONG_DOUBLE, WEFT_TYPECLASS_REAL, __LDBL_DIG__, 4931, false},
    {&weft_type_REAL16, WEFT_TYPECLASS_REAL, 33, 4931, true},
    {&weft_type_COMPLEX4, WEFT_TYPECLASS_COMPLEX, INT_MIN, INT_MIN, true},
    {&weft_type_COMPLEX8, WEFT_TYPECLASS_COMPLEX, 6, 37, true},
    {&weft_type_COMPLEX16, WEFT_TYPECLASS_COMPLEX, 15, 307, true},
    {&weft_type_C_LONG_DOUBLE_COMPLEX, WEFT_TYPECLASS_COMPLEX, __LDBL_DIG__, 4931, false},
    {&weft_type_COMPLEX32, WEFT_TYPECLASS_COMPLEX, 33, 4931, true},
};

int weft_mpi_type_match_size(int class, int size, weft_type **type)
{
    for (int i = 0; i < WEFT_LENGTH(kinds); i++)
        if (kinds[i].class == class && kinds[i].sized && weft_type_size(kinds[i].type) == size) {
            *type = kinds[i].type;
            return WEFT_SUCCESS;
        }
    return WEFT_FAIL(WEFT_ERR_ARG, "no type of class %d has %d bytes", class, size);
}

/* The same arguments must give the same handle, and the user never frees it. */
static weft_type *f90_type(const weft_type *model, int combiner, const int *arguments, int count)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static WEFT_VECTOR(weft_type *) made;
    weft_type *type = NULL;
    pthread_mutex_lock(&mutex);
    for (int64_t i = 0; i < made.count; i++)
        if (made.items[i]->recipe.combiner == combiner &&
            memcmp(made.items[i]->recipe.integers.items, arguments, (size_t)count * sizeof(int)) == 0)
            type = made.items[i];
    if (!type) {
        type = weft_duplicate(model, sizeof *model);
        type->subject = (weft_subject){.object.kind = WEFT_KIND_TYPE};
        type->name[0] = '\0';
        type->recipe.combiner = combiner;
        for (int i = 0; i < count; i++)
            WEFT_PUSH(&type->recipe.integers, arguments[i]);
        WEFT_PUSH(&made, type);
    }
    pthread_mutex_unlock(&mutex);
    return type;
}

static int create_f90(int class, int combiner, int precision, int range, weft_type **type)
{
    int arguments[] = {precision, range}, skipped = class == WEFT_TYPECLASS_INTEGER;
    for (int i = 0; i < WEFT_LENGTH(kinds) && (precision != WEFT_UNDEFINED || range != WEFT_UNDEFINED); i++)
        if (kinds[i].class == class && precision <= kinds[i].precision && range <= kinds[i].range) {
            *type = f90_type(kinds[i].type, combiner, arguments + skipped, 2 - skipped);
            return WEFT_SUCCESS;
        }
    return WEFT_FAIL(WEFT_ERR_ARG, "no Fortran kind has that precision and range");
}

int weft_mpi_type_create_f90_integer(int range, weft_type **type)
{
    return create_f90(WEFT_TYPECLASS_INTEGER, WEFT_COMBINER_F90_INTEGER, WEFT_UNDEFINED, range, type);
}

int weft_mpi_type_create_f90_real(int precision, int range, weft_type **type)
{
    return create_f90(WEFT_TYPECLASS_REAL, WEFT_COMBINER_F90_REAL, precision, range, type);
}

int weft_mpi_type_create_f90_complex(int precision, int range, weft_type **type)
{
    return create_f90(WEFT_TYPECLASS_COMPLEX, WEFT_COMBINER_F90_COMPLEX, precision, range, type);
}
