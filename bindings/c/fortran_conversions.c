/* Handles and statuses between C and Fortran. A status has one layout in both, and a handle is its toint number. */
#include "c/binding.h"
#include "c/fortran.h"

/* A Fortran program has its own copies of these, which replace them. It may align them for vector instructions. */
#define X(name, length) _Alignas(64) MPI_Fint weft_##name##_[length];
WEFT_FORTRAN_SENTINELS(X)
_Alignas(64) char weft_argv_null_[1];
_Alignas(64) char weft_argvs_null_[1];

MPI_Fint *MPI_F_STATUS_IGNORE = weft_status_ignore_, *MPI_F_STATUSES_IGNORE = weft_statuses_ignore_;
MPI_F08_status *MPI_F08_STATUS_IGNORE = (MPI_F08_status *)weft_status_ignore_;
MPI_F08_status *MPI_F08_STATUSES_IGNORE = (MPI_F08_status *)weft_statuses_ignore_;

#define HANDLE(Word, Handle, KIND) \
    MPI_Fint PMPI_##Word##_c2f(Handle handle) { return weft_c_to_int(handle); } \
    WEFT_C_ALIAS(MPI_##Word##_c2f); \
    Handle PMPI_##Word##_f2c(MPI_Fint number) { return weft_c_from_int(number, WEFT_KIND_##KIND); } \
    WEFT_C_ALIAS(MPI_##Word##_f2c)

HANDLE(Comm, MPI_Comm, COMM);
HANDLE(Errhandler, MPI_Errhandler, ERRHANDLER);
HANDLE(File, MPI_File, FILE);
HANDLE(Group, MPI_Group, GROUP);
HANDLE(Info, MPI_Info, INFO);
HANDLE(Message, MPI_Message, MESSAGE);
HANDLE(Op, MPI_Op, OP);
HANDLE(Request, MPI_Request, REQUEST);
HANDLE(Session, MPI_Session, SESSION);
HANDLE(Type, MPI_Datatype, TYPE);
HANDLE(Win, MPI_Win, WIN);

_Static_assert(sizeof(MPI_Status) == MPI_F_STATUS_SIZE * sizeof(MPI_Fint), "a status is an array of integers");

static bool is_ignored(const void *status)
{
    return !status || status == weft_status_ignore_ || status == weft_statuses_ignore_;
}

static int copy_status(const char *call, const void *from, void *to)
{
    weft_current_call = call;
    if (is_ignored(from) || is_ignored(to))
        return weft_c_reject(NULL, WEFT_ERR_ARG, "MPI_STATUS_IGNORE and its like cannot be converted");
    memmove(to, from, sizeof(MPI_Status));
    return MPI_SUCCESS;
}

/* NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */
#define STATUS(way, From, To) \
    int PMPI_Status_##way(const From *from, To *to) { return copy_status("MPI_Status_" #way, from, to); } \
    WEFT_C_ALIAS(MPI_Status_##way)

STATUS(c2f, MPI_Status, MPI_Fint);
STATUS(f2c, MPI_Fint, MPI_Status);
STATUS(c2f08, MPI_Status, MPI_F08_status);
STATUS(f082c, MPI_F08_status, MPI_Status);
STATUS(f2f08, MPI_Fint, MPI_F08_status);
STATUS(f082f, MPI_F08_status, MPI_Fint);
/* NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */
