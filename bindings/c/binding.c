#include "c/binding.h"

#include <stdarg.h>
#include <stdio.h>

#include "mpi/io/file.h"

/* A predefined object's index is -1 until its handle has been looked up, and then that handle negated. */
void *weft_c_predefined_handle(weft_object *object)
{
    if (object == &weft_no_file.object)
        return MPI_FILE_NULL;
    for (int number = 0; object->index == -1 && number < WEFT_C_PREDEFINED; number++)
        if (weft_c_predefined[number] == object)
            object->index = -number;
    return (void *)(uintptr_t)-object->index;
}

weft_type *weft_c_type_at(const void *handles, int64_t index)
{
    return weft_c_object(((const MPI_Datatype *)handles)[index], WEFT_KIND_TYPE);
}

int weft_c_to_int(void *handle)
{
    return (uintptr_t)handle < WEFT_C_PREDEFINED ? (int)(uintptr_t)handle
                                                 : WEFT_C_PREDEFINED + weft_object_index(handle);
}

void *weft_c_from_int(int number, weft_kind kind)
{
    return number >= 0 && number < WEFT_C_PREDEFINED ? (void *)(uintptr_t)number
                                                     : weft_object_find(kind, (int64_t)number - WEFT_C_PREDEFINED);
}

int weft_c_reject(void *subject, int class, const char *format, ...)
{
    char cause[MPI_MAX_ERROR_STRING];
    va_list values;
    va_start(values, format);
    vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    return weft_raise(subject, WEFT_FAIL(class, "%s", cause));
}

int weft_c_bad_handle(void *subject, int class, const char *name, const void *handle, const char *null_name)
{
    if (class == WEFT_ERR_FILE && !subject)
        subject = &weft_no_file;
    if (handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF) {
        int error = weft_runtime_check_world();
        if (error)
            return weft_raise(subject, error);
    }
    if (null_name)
        return weft_c_reject(subject, class, "%s is %s", name, null_name);
    return weft_c_reject(subject, class, "%s is %p, which is freed or no handle of that kind", name, handle);
}

int weft_c_bad_rank(void *subject, int class, const char *name, int rank)
{
    bool is_window = ((weft_object *)subject)->kind == WEFT_KIND_WIN;
    const weft_context *context =
        is_window ? &((weft_win *)subject)->comm->team.context : &((weft_comm *)subject)->team.context;
    const char *fallback = is_window ? "the window" : "the communicator";
    return weft_c_reject(subject, class, "%s is %d, and %s has ranks 0 to %d", name, rank,
                         context->name[0] ? context->name : fallback, context->size - 1);
}

/* Callbacks. Handles of every kind are pointers in this ABI, so one function serves each role. */

void weft_c_call_op(weft_function function, void *in, void *inout, int64_t count, weft_type *type)
{
    MPI_Datatype handle = weft_c_handle(type, NULL);
    for (int64_t done = 0; done < count; done += INT32_MAX) {
        int length = (int)weft_min(count - done, INT32_MAX);
        int64_t skip = done * type->layout->extent;
        ((MPI_User_function *)function)(weft_offset(in, skip), weft_offset(inout, skip), &length, &handle);
    }
}

void weft_c_call_op_c(weft_function function, void *in, void *inout, int64_t count, weft_type *type)
{
    MPI_Datatype handle = weft_c_handle(type, NULL);
    ((MPI_User_function_c *)function)(in, inout, &count, &handle);
}

int weft_c_call_copy(weft_function function, weft_subject *subject, int keyval, void *extra, void *value, void **copy,
                     int *keep)
{
    MPI_Comm_copy_attr_function *callback = (MPI_Comm_copy_attr_function *)function;
    *keep = callback == MPI_COMM_DUP_FN;
    *copy = value;
    if (callback == MPI_COMM_NULL_COPY_FN || callback == MPI_COMM_DUP_FN)
        return MPI_SUCCESS;
    return callback(weft_c_handle(subject, NULL), keyval, extra, value, copy, keep);
}

int weft_c_call_delete(weft_function function, weft_subject *subject, int keyval, void *value, void *extra)
{
    return function ? ((MPI_Comm_delete_attr_function *)function)(weft_c_handle(subject, NULL), keyval, value, extra)
                    : MPI_SUCCESS;
}

void weft_c_call_errhandler(weft_function function, weft_subject *subject, int *code)
{
    MPI_Comm handle = weft_c_handle(subject, NULL);
    ((MPI_Comm_errhandler_function *)function)(&handle, code);
}

int weft_c_call_query(weft_function function, void *extra, weft_status *status)
{
    MPI_Status theirs = {0};
    weft_c_store_status(&theirs, status);
    int error = function ? ((MPI_Grequest_query_function *)function)(extra, &theirs) : MPI_SUCCESS;
    *status = weft_c_load_status(&theirs);
    return error;
}

int weft_c_call_free(weft_function function, void *extra)
{
    return function ? ((MPI_Grequest_free_function *)function)(extra) : MPI_SUCCESS;
}

int weft_c_call_cancel(weft_function function, void *extra, bool complete)
{
    return function ? ((MPI_Grequest_cancel_function *)function)(extra, complete) : MPI_SUCCESS;
}

int weft_c_call_conversion(weft_function function, void *native, weft_type *type, int64_t count, void *stored,
                           int64_t position, void *extra)
{
    return ((MPI_Datarep_conversion_function *)function)(native, weft_c_handle(type, NULL), (int)count, stored,
                                                         position, extra);
}

int weft_c_call_conversion_c(weft_function function, void *native, weft_type *type, int64_t count, void *stored,
                             int64_t position, void *extra)
{
    return ((MPI_Datarep_conversion_function_c *)function)(native, weft_c_handle(type, NULL), count, stored, position,
                                                           extra);
}

int weft_c_call_extent(weft_function function, weft_type *type, int64_t *extent, void *extra)
{
    return ((MPI_Datarep_extent_function *)function)(weft_c_handle(type, NULL), extent, extra);
}
