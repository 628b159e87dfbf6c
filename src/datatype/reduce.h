/* The predefined reductions, on packed elements. */
#pragma once

#include "base/compiler.h"

/* How an element is stored. A pair is a value directly followed by an index. */
typedef enum {
    WEFT_OPAQUE,
    WEFT_I8,
    WEFT_I16,
    WEFT_I32,
    WEFT_I64,
    WEFT_I128,
    WEFT_U8,
    WEFT_U16,
    WEFT_U32,
    WEFT_U64,
    WEFT_U128,
    WEFT_F16,
    WEFT_F32,
    WEFT_F64,
    WEFT_F128,
    WEFT_FLONG,
    WEFT_C16,
    WEFT_C32,
    WEFT_C64,
    WEFT_C128,
    WEFT_CLONG, /* complex numbers, by the width of a part */
    WEFT_F32_I32,
    WEFT_F64_I32,
    WEFT_FLONG_I32,
    WEFT_I16_I32,
    WEFT_I32_I32,
    WEFT_I64_I32,
    WEFT_F32_F32,
    WEFT_F64_F64,
    WEFT_I16_GAP_I32, /* as it lies in memory; the gap comes from the left operand */
    WEFT_ELEMENT_COUNT
} weft_element;

typedef enum {
    WEFT_SUM,
    WEFT_PROD,
    WEFT_MIN,
    WEFT_MAX,
    WEFT_BAND,
    WEFT_BOR,
    WEFT_BXOR,
    WEFT_LAND,
    WEFT_LOR,
    WEFT_LXOR,
    WEFT_MINLOC,
    WEFT_MAXLOC,
    WEFT_KERNEL_OPERATIONS,
    /* Only one-sided operations use these, and they need no kernel. */
    WEFT_REPLACE = WEFT_KERNEL_OPERATIONS,
    WEFT_NO_OP,
    WEFT_OPERATION_COUNT
} weft_operation;

/* OUT[i] = LEFT[i] op RIGHT[i] for the elements in BYTES. OUT may be either operand. Nothing needs alignment. */
typedef void weft_kernel(void *out, const void *left, const void *right, int64_t bytes);

typedef weft_kernel *const weft_kernel_table[WEFT_ELEMENT_COUNT][WEFT_KERNEL_OPERATIONS];

/* The kernels for this processor's widest vectors. An entry is NULL where the operation has no meaning. */
extern weft_kernel_table *weft_kernels;
