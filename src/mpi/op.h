/* Reduction operations. */
#pragma once

#include "mpi/type.h"

struct weft_op {
    weft_object object;
    weft_operation operation; /* of a predefined one */
    int categories;           /* of the types that it accepts; 0 for the user's */
    const char *name;
    bool commutative;
    _Atomic int references;
    weft_op_callback callback;
};

#define WEFT_INTEGERS (WEFT_C_INTEGER | WEFT_FORTRAN_INTEGER)

#define WEFT_PREDEFINED_OPS(X) \
    X(SUM, WEFT_INTEGERS | WEFT_FLOATING | WEFT_COMPLEX) \
    X(PROD, WEFT_INTEGERS | WEFT_FLOATING | WEFT_COMPLEX) \
    X(MIN, WEFT_INTEGERS | WEFT_FLOATING) \
    X(MAX, WEFT_INTEGERS | WEFT_FLOATING) \
    X(BAND, WEFT_INTEGERS | WEFT_BYTES) \
    X(BOR, WEFT_INTEGERS | WEFT_BYTES) \
    X(BXOR, WEFT_INTEGERS | WEFT_BYTES) \
    X(LAND, WEFT_INTEGERS | WEFT_LOGICAL) \
    X(LOR, WEFT_INTEGERS | WEFT_LOGICAL) \
    X(LXOR, WEFT_INTEGERS | WEFT_LOGICAL) \
    X(MINLOC, WEFT_PAIR) \
    X(MAXLOC, WEFT_PAIR) \
    X(REPLACE, ~0) \
    X(NO_OP, ~0)

#define X(name, categories) extern weft_op weft_op_##name;
WEFT_PREDEFINED_OPS(X)
#undef X

/* Whether OP is predefined, and defined on the elements of TYPE. */
WEFT_INLINE bool weft_op_accepts(const weft_op *op, const weft_type *type)
{
    const weft_type *basic = type->basic;
    return basic && op->categories & basic->category &&
           (op->operation >= WEFT_KERNEL_OPERATIONS || (*weft_kernels)[basic->element][op->operation]);
}

WEFT_COLD void weft_op_explain(const weft_op *op, const weft_type *type);
weft_reduction weft_user_reduction(weft_op *op, weft_type *type);

WEFT_INLINE int weft_reduction_of(weft_op *op, weft_type *type, weft_reduction *reduction)
{
    if (WEFT_UNLIKELY(!weft_op_accepts(op, type) || op->operation >= WEFT_KERNEL_OPERATIONS)) {
        *reduction = weft_user_reduction(op, type);
        if (!op->categories || !weft_type_size(type))
            return WEFT_SUCCESS;
        weft_op_explain(op, type);
        return WEFT_ERR_OP;
    }
    reduction->kernel = (*weft_kernels)[type->basic->element][op->operation];
    reduction->element_bytes = weft_type_size(type->basic);
    reduction->commutative = true;
    return WEFT_SUCCESS;
}

/* Keeps the user's operation and type alive for as long as SCHEDULE, whose reduction uses them. */
void weft_reduction_hold(weft_schedule *schedule);
