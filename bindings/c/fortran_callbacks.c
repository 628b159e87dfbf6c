/* Callbacks and attributes in Fortran's form: everything by reference, handles as integers, and errors last. */
#include "c/binding.h"
#include "c/fortran.h"

static MPI_Fint number_of(void *object) { return weft_c_to_int(weft_c_handle(object, NULL)); }

/* Attributes. MPI-1's callbacks take default integers, which are the low halves of these variables. */

typedef void copy_procedure(MPI_Fint *, int *keyval, void *extra, void *value, void *copy, int *keep, int *error);
typedef void delete_procedure(MPI_Fint *, int *keyval, void *value, void *extra, int *error);

static int call_copy(weft_function function, weft_subject *subject, int keyval, void *extra, void *value, void **copy,
                     int *keep)
{
    int error = MPI_SUCCESS;
    ((copy_procedure *)function)(&(MPI_Fint){number_of(subject)}, &keyval, &extra, &value, copy, keep, &error);
    return error;
}

static int call_narrow_copy(weft_function function, weft_subject *subject, int keyval, void *extra, void *value,
                            void **copy, int *keep)
{
    int error = call_copy(function, subject, keyval, extra, value, copy, keep);
    int result = (int)(intptr_t)*copy;
    *copy = result == (int)(intptr_t)value ? value : (void *)(intptr_t)result;
    return error;
}

static int call_delete(weft_function function, weft_subject *subject, int keyval, void *value, void *extra)
{
    int error = MPI_SUCCESS;
    ((delete_procedure *)function)(&(MPI_Fint){number_of(subject)}, &keyval, &value, &extra, &error);
    return error;
}

#define KEYVAL_MAKER(name, KIND, copy_caller) \
    int weft_fortran_##name(weft_f_procedure *copy, weft_f_procedure *delete, int *keyval, void *extra) \
    { \
        WEFT_TRY(weft_mpi_create_keyval((weft_copy_callback){copy, copy_caller}, \
                                        (weft_delete_callback){delete, call_delete}, keyval, extra, KIND)); \
        weft_keyval_take_numbers(*keyval); \
        return MPI_SUCCESS; \
    }

KEYVAL_MAKER(comm_create_keyval, WEFT_KIND_COMM, call_copy)
KEYVAL_MAKER(type_create_keyval, WEFT_KIND_TYPE, call_copy)
KEYVAL_MAKER(win_create_keyval, WEFT_KIND_WIN, call_copy)
KEYVAL_MAKER(keyval_create, WEFT_KIND_COMM, call_narrow_copy)

/* The number for an attribute that C sees as VALUE. C sees all predefined ones but the base through a pointer. */
static MPI_Aint attribute_number(weft_subject *subject, int keyval, void *value)
{
    if (weft_attribute_as_number(subject, keyval, &value) || keyval == MPI_WIN_BASE)
        return (MPI_Aint)value;
    return keyval == MPI_WIN_SIZE ? *(const MPI_Aint *)value : *(const int *)value;
}

#define X(set, get, Set, Get, Handle, KIND) \
    int weft_fortran_##set(Handle handle, int keyval, void *value) \
    { \
        WEFT_TRY(PMPI_##Set(handle, keyval, value)); \
        weft_attribute_make_number(weft_c_object(handle, WEFT_KIND_##KIND), keyval); \
        return MPI_SUCCESS; \
    } \
    int weft_fortran_##get(Handle handle, int keyval, MPI_Aint *value, int *flag) \
    { \
        void *seen; \
        WEFT_TRY(PMPI_##Get(handle, keyval, &seen, flag)); \
        if (*flag) \
            *value = attribute_number(weft_c_object(handle, WEFT_KIND_##KIND), keyval, seen); \
        return MPI_SUCCESS; \
    }
WEFT_FORTRAN_ATTRIBUTE_CALLS(X)

/* Error handlers */

static void call_errhandler(weft_function function, weft_subject *subject, int *code)
{
    ((void (*)(MPI_Fint *, int *))function)(&(MPI_Fint){number_of(subject)}, code);
}

#define ERRHANDLER_MAKER(of, KIND) \
    int weft_fortran_##of##_create_errhandler(weft_f_procedure *function, MPI_Errhandler *errhandler) \
    { \
        weft_errhandler *made; \
        WEFT_TRY(weft_mpi_create_errhandler((weft_errhandler_callback){function, call_errhandler}, &made, KIND)); \
        *errhandler = weft_c_handle(made, NULL); \
        return MPI_SUCCESS; \
    }

ERRHANDLER_MAKER(comm, WEFT_KIND_COMM)
ERRHANDLER_MAKER(win, WEFT_KIND_WIN)
ERRHANDLER_MAKER(file, WEFT_KIND_FILE)
ERRHANDLER_MAKER(session, WEFT_KIND_SESSION)

int weft_fortran_reject(const char *call, MPI_Fint subject, const char *cause)
{
    static const weft_kind kinds[] = {WEFT_KIND_COMM, WEFT_KIND_WIN, WEFT_KIND_FILE};
    void *object = NULL;
    for (int i = 0; i < WEFT_LENGTH(kinds) && !object; i++)
        object = weft_c_object(weft_c_from_int(subject, kinds[i]), kinds[i]);
    weft_current_call = call;
    return weft_c_reject(object, WEFT_ERR_BUFFER, "%s", cause);
}

/* Reductions */

typedef void op_procedure(void *in, void *inout, void *length, MPI_Fint *datatype);

static void call_op(weft_function function, void *in, void *inout, int64_t count, weft_type *type)
{
    for (int64_t done = 0; done < count; done += INT32_MAX) {
        int64_t skip = done * type->layout->extent;
        ((op_procedure *)function)(weft_offset(in, skip), weft_offset(inout, skip),
                                   &(int){(int)weft_min(count - done, INT32_MAX)}, &(MPI_Fint){number_of(type)});
    }
}

static void call_wide_op(weft_function function, void *in, void *inout, int64_t count, weft_type *type)
{
    ((op_procedure *)function)(in, inout, &count, &(MPI_Fint){number_of(type)});
}

static int create_op(weft_op_callback callback, int commute, MPI_Op *op)
{
    weft_op *made;
    WEFT_TRY(weft_mpi_op_create(callback, commute, &made));
    *op = weft_c_handle(made, NULL);
    return MPI_SUCCESS;
}

int weft_fortran_op_create(weft_f_procedure *function, int commute, MPI_Op *op)
{
    return create_op((weft_op_callback){function, call_op}, commute, op);
}

int weft_fortran_op_create_c(weft_f_procedure *function, int commute, MPI_Op *op)
{
    return create_op((weft_op_callback){function, call_wide_op}, commute, op);
}
