/* Procedures that exist only in Fortran or do more there. */
#include <pthread.h>
#include <time.h>

#include "fortran/glue.h"
#include "fortran/sections.h"

#define UNUSED __attribute__((unused))
#define BOTH_NAMES(name, original) \
    WEFT_F_ALIAS(name, original); \
    WEFT_F_ALIAS(p##name, original)

static void give_error(MPI_Fint *ierror, int error)
{
    if (ierror)
        *ierror = error;
}

static void size_of(const weft_f_descriptor *x, MPI_Fint *size, MPI_Fint *ierror)
{
    *size = (MPI_Fint)x->element_bytes;
    give_error(ierror, MPI_SUCCESS);
}
BOTH_NAMES(mpi_sizeof_, size_of);

/* Its effect is on the compiler, which has to assume that the buffer changes. */
static void sync_register(UNUSED void *buffer) {}
BOTH_NAMES(mpi_f_sync_reg_, sync_register);
BOTH_NAMES(mpi_f_sync_reg_f08ts_, sync_register);

static void status_to_f08(const MPI_Fint *from, MPI_F08_status *to, MPI_Fint *ierror)
{
    give_error(ierror, PMPI_Status_f2f08(from, to));
}
BOTH_NAMES(mpi_status_f2f08_, status_to_f08);

static void status_from_f08(const MPI_F08_status *from, MPI_Fint *to, MPI_Fint *ierror)
{
    give_error(ierror, PMPI_Status_f082f(from, to));
}
BOTH_NAMES(mpi_status_f082f_, status_from_f08);

/* From gfortran's run-time library, if the program has it. Without a unit, it flushes them all. */
__attribute__((weak)) void flush_unit(const int *unit) __asm__("_gfortran_flush_i4");

static void *flush_units(UNUSED void *nothing)
{
    flush_unit(NULL);
    return NULL;
}

/* What the program wrote last usually says why it aborts. A unit that is in use cannot be flushed, hence the thread. */
int weft_fortran_abort(MPI_Comm comm, int code)
{
    pthread_t thread;
    if (flush_unit && !pthread_create(&thread, NULL, flush_units, NULL))
        pthread_timedjoin_np(thread, NULL, &(struct timespec){.tv_sec = time(NULL) + 2});
    return PMPI_Abort(comm, code);
}

/* The predefined callbacks. A Fortran program may call them itself. */

static void copy_nothing(UNUSED void *handle, UNUSED void *keyval, UNUSED void *extra, UNUSED void *value,
                         UNUSED void *copy, int *keep, int *ierror)
{
    *keep = false;
    *ierror = MPI_SUCCESS;
}

#define DUPLICATOR(name, Value) \
    static void name(UNUSED void *handle, UNUSED void *keyval, UNUSED void *extra, const void *value, void *copy, \
                     int *keep, int *ierror) \
    { \
        *(Value *)copy = *(const Value *)value; \
        *keep = true; \
        *ierror = MPI_SUCCESS; \
    }
DUPLICATOR(copy_address, MPI_Aint)
DUPLICATOR(copy_integer, MPI_Fint)

static void delete_nothing(UNUSED void *handle, UNUSED void *keyval, UNUSED void *value, UNUSED void *extra,
                           int *ierror)
{
    *ierror = MPI_SUCCESS;
}

#define ATTRIBUTE_CALLBACKS(prefix, duplicator) \
    WEFT_F_ALIAS(prefix##_null_copy_fn_, copy_nothing); \
    WEFT_F_ALIAS(prefix##_dup_fn_, duplicator); \
    WEFT_F_ALIAS(prefix##_null_delete_fn_, delete_nothing)

ATTRIBUTE_CALLBACKS(mpi_comm, copy_address);
ATTRIBUTE_CALLBACKS(mpi_type, copy_address);
ATTRIBUTE_CALLBACKS(mpi_win, copy_address);
ATTRIBUTE_CALLBACKS(mpi, copy_integer);

/* Generalised requests */

typedef struct {
    weft_f_procedure *query, *release, *cancel;
    MPI_Aint *extra;
} request_procedures;

static int query_request(void *state, MPI_Status *status)
{
    const request_procedures *p = state;
    int error = MPI_SUCCESS;
    ((void (*)(MPI_Aint *, MPI_Status *, int *))p->query)(p->extra, status, &error);
    return error;
}

static int release_request(void *state)
{
    request_procedures *p = state;
    int error = MPI_SUCCESS;
    ((void (*)(MPI_Aint *, int *))p->release)(p->extra, &error);
    free(p);
    return error;
}

static int cancel_request(void *state, int complete)
{
    const request_procedures *p = state;
    int error = MPI_SUCCESS;
    ((void (*)(MPI_Aint *, int *, int *))p->cancel)(p->extra, &complete, &error);
    return error;
}

int weft_fortran_grequest_start(weft_f_procedure *query, weft_f_procedure *release, weft_f_procedure *cancel,
                                MPI_Aint *extra, MPI_Request *request)
{
    request_procedures *p = weft_f_allocate(1, sizeof *p);
    *p = (request_procedures){query, release, cancel, extra};
    int error = PMPI_Grequest_start(query_request, release_request, cancel_request, p, request);
    if (error)
        free(p);
    return error;
}

/* Data representations, which last as long as the process */

/* Only its address has a meaning. */
static void convert_nothing(void) {}
WEFT_F_ALIAS(mpi_conversion_fn_null_, convert_nothing);
WEFT_F_ALIAS(mpi_conversion_fn_null_c_, convert_nothing);

typedef struct {
    weft_f_procedure *read, *write, *extent;
    MPI_Aint extra;
} datarep_procedures;

typedef void conversion_procedure(void *user, MPI_Fint *type, void *count, void *file, MPI_Offset *position,
                                  MPI_Aint *extra, int *error);

#define CONVERSION(name, way, Count) \
    static int name(void *user, MPI_Datatype type, Count count, void *file, MPI_Offset position, void *state) \
    { \
        datarep_procedures *p = state; \
        MPI_Fint number = PMPI_Type_c2f(type), error = MPI_SUCCESS; \
        ((conversion_procedure *)p->way)(user, &number, &count, file, &position, &p->extra, &error); \
        return error; \
    }

static int file_extent(MPI_Datatype type, MPI_Aint *extent, void *state)
{
    datarep_procedures *p = state;
    MPI_Fint number = PMPI_Type_c2f(type), error = MPI_SUCCESS;
    ((void (*)(MPI_Fint *, MPI_Aint *, MPI_Aint *, int *))p->extent)(&number, extent, &p->extra, &error);
    return error;
}

static bool converts(weft_f_procedure *procedure)
{
    return procedure != mpi_conversion_fn_null_ && procedure != mpi_conversion_fn_null_c_;
}

#define DATAREP_MAKER(form, Count) \
    CONVERSION(convert_read##form, read, Count) \
    CONVERSION(convert_write##form, write, Count) \
    int weft_fortran_register_datarep##form(const char *name, weft_f_procedure *read, weft_f_procedure *write, \
                                            weft_f_procedure *extent, void *extra) \
    { \
        datarep_procedures *p = weft_f_allocate(1, sizeof *p); \
        *p = (datarep_procedures){read, write, extent, (MPI_Aint)extra}; \
        int error = PMPI_Register_datarep##form(name, converts(read) ? convert_read##form : NULL, \
                                                converts(write) ? convert_write##form : NULL, file_extent, p); \
        if (error) \
            free(p); \
        return error; \
    }

DATAREP_MAKER(, int)
DATAREP_MAKER(_c, MPI_Count)
