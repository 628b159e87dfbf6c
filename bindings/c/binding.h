/* What the C entry points share: handles, statuses, errors and callbacks, in the standard ABI. */
#pragma once

#pragma GCC visibility push(default)
#include <mpi.h>
#pragma GCC visibility pop

#include "mpi/api.h"
#include "mpi/attribute.h"
#include "mpi/group.h"
#include "mpi/info.h"
#include "mpi/point_to_point.h"
#include "mpi/runtime.h"
#include "mpi/window_access.h"

/* A profiling library replaces the MPI_ name and calls the PMPI_ one. */
#define WEFT_C_ALIAS(name) extern __typeof__(P##name) name __attribute__((weak, alias("P" #name)))

/* A handle below this is a predefined one's number. Any other is an object's address. */
enum { WEFT_C_PREDEFINED = 4096 };
extern weft_object *const weft_c_predefined[WEFT_C_PREDEFINED];

WEFT_INLINE void *weft_c_object(const void *handle, weft_kind kind)
{
    weft_object *object =
        (uintptr_t)handle < WEFT_C_PREDEFINED ? weft_c_predefined[(uintptr_t)handle] : (weft_object *)handle;
    return WEFT_LIKELY(object && object->kind == kind) ? object : NULL;
}

void *weft_c_predefined_handle(weft_object *object);

WEFT_INLINE void *weft_c_handle(void *object, void *null)
{
    if (!object)
        return null;
    bool predefined = atomic_load_explicit(&((weft_object *)object)->index, memory_order_relaxed) < 0;
    return WEFT_UNLIKELY(predefined) ? weft_c_predefined_handle(object) : object;
}

weft_type *weft_c_type_at(const void *handles, int64_t index);

static inline weft_info *weft_c_info_at(const void *handles, int64_t index)
{
    return weft_c_object(((const MPI_Info *)handles)[index], WEFT_KIND_INFO);
}

int weft_c_to_int(void *handle);
void *weft_c_from_int(int number, weft_kind kind);

/* The private part of a status holds its bytes, then whether it was cancelled. */
WEFT_INLINE void weft_c_store_status(MPI_Status *to, const weft_status *from)
{
    if (to == MPI_STATUS_IGNORE)
        return;
    to->MPI_SOURCE = from->source;
    to->MPI_TAG = from->tag;
    memcpy(to->MPI_internal, &from->bytes, sizeof from->bytes);
    to->MPI_internal[2] = from->cancelled;
}

WEFT_INLINE weft_status weft_c_load_status(const MPI_Status *from)
{
    weft_status status = {from->MPI_SOURCE, from->MPI_TAG, from->MPI_ERROR, from->MPI_internal[2] != 0, 0};
    memcpy(&status.bytes, from->MPI_internal, sizeof status.bytes);
    return status;
}

WEFT_INLINE int weft_c_narrow(int64_t value) { return value == (int)value ? (int)value : MPI_UNDEFINED; }

/* Whether BUFFER, which is NULL or MPI_IN_PLACE, leaves data without a place. NULL may also be MPI_BOTTOM. */
WEFT_INLINE bool weft_c_is_missing(const void *buffer, int64_t count, const weft_type *type)
{
    return count && weft_type_size(type) && (buffer || !type->true_lb);
}

/* These raise an error on SUBJECT, which may be NULL, and return its code. */
WEFT_COLD WEFT_PRINTF(3) int weft_c_reject(void *subject, int class, const char *format, ...);
WEFT_COLD int weft_c_bad_handle(void *subject, int class, const char *name, const void *handle, const char *null_name);
WEFT_COLD int weft_c_bad_rank(void *subject, int class, const char *name, int rank);

/* These call the user's functions, with this ABI's handles. */
weft_op_caller weft_c_call_op, weft_c_call_op_c;
weft_copy_caller weft_c_call_copy;
weft_delete_caller weft_c_call_delete;
weft_errhandler_caller weft_c_call_errhandler;
weft_query_caller weft_c_call_query;
weft_free_caller weft_c_call_free;
weft_cancel_caller weft_c_call_cancel;
weft_conversion_caller weft_c_call_conversion, weft_c_call_conversion_c;
weft_extent_caller weft_c_call_extent;
