/* Datatypes: MPI's bounds, signatures and recipes, around the layouts of src/datatype. */
#pragma once

#include "mpi/errors.h"

/* The groups of types that the standard defines reductions on. */
enum {
    WEFT_C_INTEGER = 1 << 0,
    WEFT_FORTRAN_INTEGER = 1 << 1, /* and the multi-language types */
    WEFT_FLOATING = 1 << 2,
    WEFT_LOGICAL = 1 << 3,
    WEFT_COMPLEX = 1 << 4,
    WEFT_BYTES = 1 << 5,
    WEFT_PAIR = 1 << 6,
    WEFT_TEXT = 1 << 7,
};

/* COUNT of TYPE, in a signature. */
typedef struct {
    weft_type *type;
    int64_t count;
} weft_part;

/* The arguments of the call that made a type. It holds the types. */
typedef struct {
    int combiner;
    WEFT_VECTOR(int) integers;
    WEFT_VECTOR(int64_t) addresses, large_counts;
    WEFT_VECTOR(weft_type *) types;
} weft_recipe;

struct weft_type {
    weft_subject subject;
    bool committed;
    bool explicit_bounds; /* from a resize, which outer types then keep */
    weft_layout *layout;
    int64_t true_lb, true_extent, lb;
    int64_t alignment;

    weft_type *basic; /* the predefined type that all of it is made of, if there is one */
    int64_t elements, external_size;
    const weft_part *parts; /* NULL for a single element */
    int64_t part_count;
    weft_element element; /* these two describe a predefined type */
    int category;

    _Atomic int64_t references; /* 0 if it cannot be freed */
    _Atomic int64_t handles;    /* that the user holds */
    weft_recipe recipe;
    char name[WEFT_MAX_OBJECT_NAME];
};

/* NAME, bytes, alignment, element, category, bytes in external32 */
#define WEFT_BASIC_TYPES(X) \
    X(CHAR, 1, 1, CHAR_ELEMENT, C_INTEGER, 1) \
    X(SIGNED_CHAR, 1, 1, I8, C_INTEGER, 1) \
    X(UNSIGNED_CHAR, 1, 1, U8, C_INTEGER, 1) \
    X(SHORT, 2, 2, I16, C_INTEGER, 2) \
    X(UNSIGNED_SHORT, 2, 2, U16, C_INTEGER, 2) \
    X(INT, 4, 4, I32, C_INTEGER, 4) \
    X(UNSIGNED, 4, 4, U32, C_INTEGER, 4) \
    X(LONG, 8, 8, I64, C_INTEGER, 4) \
    X(UNSIGNED_LONG, 8, 8, U64, C_INTEGER, 4) \
    X(LONG_LONG, 8, 8, I64, C_INTEGER, 8) \
    X(UNSIGNED_LONG_LONG, 8, 8, U64, C_INTEGER, 8) \
    X(INT8_T, 1, 1, I8, C_INTEGER, 1) \
    X(UINT8_T, 1, 1, U8, C_INTEGER, 1) \
    X(INT16_T, 2, 2, I16, C_INTEGER, 2) \
    X(UINT16_T, 2, 2, U16, C_INTEGER, 2) \
    X(INT32_T, 4, 4, I32, C_INTEGER, 4) \
    X(UINT32_T, 4, 4, U32, C_INTEGER, 4) \
    X(INT64_T, 8, 8, I64, C_INTEGER, 8) \
    X(UINT64_T, 8, 8, U64, C_INTEGER, 8) \
    X(AINT, 8, 8, I64, FORTRAN_INTEGER, 8) \
    X(COUNT, 8, 8, I64, FORTRAN_INTEGER, 8) \
    X(OFFSET, 8, 8, I64, FORTRAN_INTEGER, 8) \
    X(INTEGER, 4, 4, I32, FORTRAN_INTEGER, 4) \
    X(INTEGER1, 1, 1, I8, FORTRAN_INTEGER, 1) \
    X(INTEGER2, 2, 2, I16, FORTRAN_INTEGER, 2) \
    X(INTEGER4, 4, 4, I32, FORTRAN_INTEGER, 4) \
    X(INTEGER8, 8, 8, I64, FORTRAN_INTEGER, 8) \
    X(INTEGER16, 16, 16, I128, FORTRAN_INTEGER, 16) \
    X(FLOAT, 4, 4, F32, FLOATING, 4) \
    X(DOUBLE, 8, 8, F64, FLOATING, 8) \
    X(LONG_DOUBLE, 16, 16, FLONG, FLOATING, 16) \
    X(REAL, 4, 4, F32, FLOATING, 4) \
    X(DOUBLE_PRECISION, 8, 8, F64, FLOATING, 8) \
    X(REAL2, 2, 2, F16, FLOATING, 2) \
    X(REAL4, 4, 4, F32, FLOATING, 4) \
    X(REAL8, 8, 8, F64, FLOATING, 8) \
    X(REAL16, 16, 16, F128, FLOATING, 16) \
    X(C_FLOAT_COMPLEX, 8, 4, C32, COMPLEX, 8) \
    X(C_DOUBLE_COMPLEX, 16, 8, C64, COMPLEX, 16) \
    X(C_LONG_DOUBLE_COMPLEX, 32, 16, CLONG, COMPLEX, 32) \
    X(CXX_FLOAT_COMPLEX, 8, 4, C32, COMPLEX, 8) \
    X(CXX_DOUBLE_COMPLEX, 16, 8, C64, COMPLEX, 16) \
    X(CXX_LONG_DOUBLE_COMPLEX, 32, 16, CLONG, COMPLEX, 32) \
    X(COMPLEX, 8, 4, C32, COMPLEX, 8) \
    X(DOUBLE_COMPLEX, 16, 8, C64, COMPLEX, 16) \
    X(COMPLEX4, 4, 2, C16, COMPLEX, 4) \
    X(COMPLEX8, 8, 4, C32, COMPLEX, 8) \
    X(COMPLEX16, 16, 8, C64, COMPLEX, 16) \
    X(COMPLEX32, 32, 16, C128, COMPLEX, 32) \
    X(C_BOOL, 1, 1, U8, LOGICAL, 1) \
    X(CXX_BOOL, 1, 1, U8, LOGICAL, 1) \
    X(LOGICAL, 4, 4, U32, LOGICAL, 4) \
    X(LOGICAL1, 1, 1, U8, LOGICAL, 1) \
    X(LOGICAL2, 2, 2, U16, LOGICAL, 2) \
    X(LOGICAL4, 4, 4, U32, LOGICAL, 4) \
    X(LOGICAL8, 8, 8, U64, LOGICAL, 8) \
    X(LOGICAL16, 16, 16, U128, LOGICAL, 16) \
    X(BYTE, 1, 1, U8, BYTES, 1) \
    X(PACKED, 1, 1, U8, TEXT, 1) \
    X(CHARACTER, 1, 1, U8, FORTRAN_INTEGER, 1) \
    X(WCHAR, 4, 4, U32, TEXT, 2)

/* NAME, the value's type and bytes, the index's type and bytes, element, bytes in external32 */
#define WEFT_PAIR_TYPES(X) \
    X(FLOAT_INT, FLOAT, 4, INT, 4, F32_I32, 8) \
    X(DOUBLE_INT, DOUBLE, 8, INT, 4, F64_I32, 12) \
    X(LONG_DOUBLE_INT, LONG_DOUBLE, 16, INT, 4, FLONG_I32, 20) \
    X(SHORT_INT, SHORT, 2, INT, 4, I16_I32, 6) \
    X(2INT, INT, 4, INT, 4, I32_I32, 8) \
    X(LONG_INT, LONG, 8, INT, 4, I64_I32, 8) \
    X(2INTEGER, INTEGER, 4, INTEGER, 4, I32_I32, 8) \
    X(2REAL, REAL, 4, REAL, 4, F32_F32, 8) \
    X(2DOUBLE_PRECISION, DOUBLE_PRECISION, 8, DOUBLE_PRECISION, 8, F64_F64, 16)

#define X(name, ...) extern weft_type weft_type_##name;
WEFT_BASIC_TYPES(X)
WEFT_PAIR_TYPES(X)
#undef X

WEFT_INLINE int64_t weft_type_size(const weft_type *type) { return type->layout->piece.size; }
WEFT_INLINE int64_t weft_type_extent(const weft_type *type) { return type->layout->extent; }
WEFT_INLINE weft_buffer weft_data_buffer(weft_data data)
{
    return weft_buffer_of(data.base, data.count, data.type->layout);
}

weft_type *weft_type_hold(weft_type *type);
void weft_type_drop(weft_type *type);

/* TYPE again, as a handle that the user must free. */
weft_type *weft_type_share(weft_type *type);

/* Copies out the numbers of TYPE's recipe, if ROOM (integers, addresses, large counts, types) is enough. */
int weft_type_contents(const weft_type *type, const int64_t room[4], int *integers, int64_t *addresses,
                       int64_t *large_counts);
