/* What the C library exports for the Fortran library alone: the few things that mpi.h cannot express. */
#pragma once

#pragma GCC visibility push(default)
#include <mpi.h>

/* The common blocks of the constants that Fortran passes by address. */
#define WEFT_FORTRAN_SENTINELS(X) \
    X(bottom, 1) \
    X(in_place, 1) \
    X(buffer_automatic, 1) \
    X(unweighted, 1) \
    X(weights_empty, 1) \
    X(errcodes_ignore, 1) \
    X(status_ignore, MPI_F_STATUS_SIZE) \
    X(statuses_ignore, MPI_F_STATUS_SIZE)

#define X(name, length) extern MPI_Fint weft_##name##_[length];
WEFT_FORTRAN_SENTINELS(X)
#undef X
extern char weft_argv_null_[1], weft_argvs_null_[1];

/* As PMPI_Word_f2c, but with no call for a predefined handle, which in this ABI is its own number. */
#define WEFT_FORTRAN_HANDLE(Word, number) \
    (__builtin_expect((unsigned)(number) < 4096, 1) ? (void *)(uintptr_t)(number) : PMPI_##Word##_f2c(number))

/* These are the MPI procedures of the same names, for callbacks and attributes in Fortran's form. */
typedef void weft_f_procedure(void);
typedef int weft_fortran_keyval_maker(weft_f_procedure *copy, weft_f_procedure *delete, int *keyval, void *extra);
typedef int weft_fortran_errhandler_maker(weft_f_procedure *function, MPI_Errhandler *errhandler);
typedef int weft_fortran_op_maker(weft_f_procedure *function, int commute, MPI_Op *op);

weft_fortran_keyval_maker weft_fortran_comm_create_keyval, weft_fortran_type_create_keyval,
    weft_fortran_win_create_keyval, weft_fortran_keyval_create;
weft_fortran_errhandler_maker weft_fortran_comm_create_errhandler, weft_fortran_win_create_errhandler,
    weft_fortran_file_create_errhandler, weft_fortran_session_create_errhandler;
weft_fortran_op_maker weft_fortran_op_create, weft_fortran_op_create_c;

#define WEFT_FORTRAN_ATTRIBUTE_CALLS(X) \
    X(comm_set_attr, comm_get_attr, Comm_set_attr, Comm_get_attr, MPI_Comm, COMM) \
    X(attr_put, attr_get, Attr_put, Attr_get, MPI_Comm, COMM) \
    X(type_set_attr, type_get_attr, Type_set_attr, Type_get_attr, MPI_Datatype, TYPE) \
    X(win_set_attr, win_get_attr, Win_set_attr, Win_get_attr, MPI_Win, WIN)

#define X(set, get, Set, Get, Handle, KIND) \
    int weft_fortran_##set(Handle handle, int keyval, void *value); \
    int weft_fortran_##get(Handle handle, int keyval, MPI_Aint *value, int *flag);
WEFT_FORTRAN_ATTRIBUTE_CALLS(X)
#undef X

/* Raises MPI_ERR_BUFFER for CALL on SUBJECT, which is a communicator, window or file, or 0. */
int weft_fortran_reject(const char *call, MPI_Fint subject, const char *cause);

/* Tells OBSERVER when REQUEST starts again, finishes and is freed, whichever language does that. It may not call MPI.
 */
typedef enum { WEFT_FORTRAN_STARTING, WEFT_FORTRAN_FINISHED, WEFT_FORTRAN_FREED } weft_fortran_event;
typedef void weft_fortran_observer(void *state, weft_fortran_event event);
void weft_fortran_observe(MPI_Request request, weft_fortran_observer *observer, void *state);

#pragma GCC visibility pop
