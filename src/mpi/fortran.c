/* What the library knows of Fortran's types. They are fixed, so a binding that describes its own can only agree. */
#include <stdio.h>

#include "mpi/api.h"
#include "mpi/info.h"
#include "mpi/type.h"

enum { WIDEST_LOGICAL = 16 };

static const struct {
    const char *key;
    const weft_type *type;
} sizes[] = {{"mpi_logical_size", &weft_type_LOGICAL},
             {"mpi_integer_size", &weft_type_INTEGER},
             {"mpi_real_size", &weft_type_REAL},
             {"mpi_double_precision_size", &weft_type_DOUBLE_PRECISION}};

static const char *const optional_types[] = {"logical1", "logical2",  "logical4",  "logical8",      "logical16",
                                             "integer1", "integer2",  "integer4",  "integer8",      "integer16",
                                             "real2",    "real4",     "real8",     "real16",        "complex4",
                                             "complex8", "complex16", "complex32", "double_complex"};

/* Both machines that Weft runs on put the low byte first, so these serve every size. */
static const char true_bytes[WIDEST_LOGICAL] = {1}, false_bytes[WIDEST_LOGICAL];

int weft_mpi_abi_get_fortran_info(weft_info **info)
{
    char text[WEFT_MAX_INFO_KEY];
    WEFT_TRY(weft_mpi_info_create(info));
    for (int i = 0; i < WEFT_LENGTH(sizes); i++) {
        snprintf(text, sizeof text, "%d", (int)weft_type_size(sizes[i].type));
        weft_info_put(*info, sizes[i].key, text);
    }
    for (int i = 0; i < WEFT_LENGTH(optional_types); i++) {
        snprintf(text, sizeof text, "mpi_%s_supported", optional_types[i]);
        weft_info_put(*info, text, "true");
    }
    return WEFT_SUCCESS;
}

int weft_mpi_abi_set_fortran_info(weft_info *info)
{
    static atomic_flag was_set = ATOMIC_FLAG_INIT;
    for (int i = 0; i < WEFT_LENGTH(sizes); i++) {
        const char *given = weft_info_value(info, sizes[i].key);
        int size = (int)weft_type_size(sizes[i].type);
        if (given && strtol(given, NULL, 10) != size)
            return WEFT_FAIL(WEFT_ERR_ABI, "%s is %s, and this library's is fixed at %d", sizes[i].key, given, size);
    }
    if (atomic_flag_test_and_set(&was_set))
        return WEFT_FAIL(WEFT_ERR_ABI, "Fortran's types have already been described");
    return WEFT_SUCCESS;
}

static int check_logical_size(int size)
{
    if (size < 1 || size > WIDEST_LOGICAL || size & (size - 1))
        return WEFT_FAIL(WEFT_ERR_ARG, "logical_size is %d; it must be 1, 2, 4, 8 or 16", size);
    return WEFT_SUCCESS;
}

int weft_mpi_abi_get_fortran_booleans(int size, void *logical_true, void *logical_false, int *is_set)
{
    WEFT_TRY(check_logical_size(size));
    memcpy(logical_true, true_bytes, (size_t)size);
    memcpy(logical_false, false_bytes, (size_t)size);
    *is_set = true;
    return WEFT_SUCCESS;
}

int weft_mpi_abi_set_fortran_booleans(int size, void *logical_true, void *logical_false)
{
    static _Atomic int sizes_set;
    WEFT_TRY(check_logical_size(size));
    if (!logical_true || !logical_false)
        return WEFT_FAIL(WEFT_ERR_ARG, "%s is NULL", logical_true ? "logical_false" : "logical_true");
    if (memcmp(logical_true, true_bytes, (size_t)size) != 0 || memcmp(logical_false, false_bytes, (size_t)size) != 0)
        return WEFT_FAIL(WEFT_ERR_ABI, "this library's .TRUE. and .FALSE. are fixed at 1 and 0");
    if (atomic_fetch_or(&sizes_set, size) & size)
        return WEFT_FAIL(WEFT_ERR_ABI, "the values of logicals of %d bytes have already been set", size);
    return WEFT_SUCCESS;
}
