/* What C offers for working with Fortran: conversions, and the description of Fortran's types. */
#include "check.h"

#define ROUND_TRIP(Word, handle) \
    CHECK(MPI_##Word##_f2c(MPI_##Word##_c2f(handle)) == (handle)); \
    CHECK_EQUAL(PMPI_##Word##_c2f(handle), MPI_##Word##_toint(handle))

static void handles(void)
{
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Type_contiguous(2, MPI_INT, &type);
    MPI_Recv_init(NULL, 0, MPI_INT, 0, 0, comm, &request);
    ROUND_TRIP(Comm, comm);
    ROUND_TRIP(Type, type);
    ROUND_TRIP(Request, request);
    ROUND_TRIP(Errhandler, MPI_ERRORS_RETURN);
    ROUND_TRIP(File, MPI_FILE_NULL);
    ROUND_TRIP(Group, MPI_GROUP_EMPTY);
    ROUND_TRIP(Info, MPI_INFO_ENV);
    ROUND_TRIP(Message, MPI_MESSAGE_NO_PROC);
    ROUND_TRIP(Op, MPI_SUM);
    ROUND_TRIP(Session, MPI_SESSION_NULL);
    ROUND_TRIP(Win, MPI_WIN_NULL);
    MPI_Fint stale = MPI_Comm_c2f(comm);
    MPI_Request_free(&request);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
    CHECK_ERROR(MPI_Barrier(MPI_Comm_f2c(stale)), MPI_ERR_COMM);
}

static void statuses(void)
{
    MPI_Status first = {.MPI_SOURCE = 3, .MPI_TAG = 4}, second, last;
    MPI_F08_status typed, typed_again;
    MPI_Fint array[MPI_F_STATUS_SIZE], array_again[MPI_F_STATUS_SIZE];
    MPI_Count count;
    MPI_Status_set_elements_c(&first, MPI_BYTE, 5000000000);
    MPI_Status_c2f(&first, array);
    CHECK(array[MPI_F_SOURCE] == 3 && array[MPI_F_TAG] == 4);
    MPI_Status_f2f08(array, &typed);
    MPI_Status_f082c(&typed, &second);
    MPI_Status_c2f08(&second, &typed_again);
    MPI_Status_f082f(&typed_again, array_again);
    MPI_Status_f2c(array_again, &last);
    MPI_Get_count_c(&last, MPI_BYTE, &count);
    CHECK_EQUAL(count, 5000000000);
    CHECK_ERROR(MPI_Status_f2c(MPI_F_STATUS_IGNORE, &last), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Status_f082c(MPI_F08_STATUSES_IGNORE, &last), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Status_c2f(MPI_STATUS_IGNORE, array), MPI_ERR_ARG);
}

static void types(void)
{
    MPI_Info info;
    char value[8];
    int room = sizeof value, found;
    MPI_Abi_get_fortran_info(&info);
    MPI_Info_get_string(info, "mpi_double_precision_size", &room, value, &found);
    CHECK(found && !strcmp(value, "8"));
    MPI_Info_set(info, "mpi_integer_size", "8");
    CHECK_ERROR(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);
    MPI_Info_set(info, "mpi_integer_size", "4");
    CHECK_ERROR(MPI_Abi_set_fortran_info(info), MPI_SUCCESS);
    CHECK_ERROR(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);
    MPI_Info_free(&info);
}

static void booleans(void)
{
    int16_t yes = -1, no = -1, other = -1;
    int is_set = 0;
    MPI_Abi_get_fortran_booleans(sizeof yes, &yes, &no, &is_set);
    CHECK(is_set && yes == 1 && no == 0);
    CHECK_ERROR(MPI_Abi_get_fortran_booleans(3, &yes, &no, &is_set), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Abi_set_fortran_booleans(sizeof yes, &other, &no), MPI_ERR_ABI);
    CHECK_ERROR(MPI_Abi_set_fortran_booleans(sizeof yes, &yes, &no), MPI_SUCCESS);
    CHECK_ERROR(MPI_Abi_set_fortran_booleans(sizeof yes, &yes, &no), MPI_ERR_ABI);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    handles();
    statuses();
    types();
    booleans();
    return MPI_Finalize();
}
