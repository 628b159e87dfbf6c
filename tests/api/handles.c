/* Handles as integers, statuses, generalised requests, names and hints of windows, and the ABI's queries. */
#include "check.h"

/* A predefined handle's integer is its value, and no other's is below 4096. */
#define ROUND_TRIP(Kind, handle, null) \
    CHECK(MPI_##Kind##_toint(handle) >= 4096 && MPI_##Kind##_fromint(MPI_##Kind##_toint(handle)) == (handle)); \
    CHECK(MPI_##Kind##_toint(null) == (intptr_t)(null) && MPI_##Kind##_fromint((int)(intptr_t)(null)) == (null))

static void no_reduction(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)count, (void)type;
}

static void no_handling(MPI_Comm *comm, int *code, ...) { (void)comm, (void)code; }

static void check_hint(MPI_Info info, const char *key, const char *wanted)
{
    char value[64];
    int found;
    MPI_Info_get_string(info, key, &(int){sizeof value}, value, &found);
    CHECK(found && strcmp(value, wanted) == 0);
}

static void integers(void)
{
    MPI_Comm comm;
    MPI_Group group;
    MPI_Datatype type;
    MPI_Op op;
    MPI_Errhandler errhandler;
    MPI_Request request;
    MPI_Message message;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_group(comm, &group);
    MPI_Type_contiguous(2, MPI_INT, &type);
    MPI_Op_create(no_reduction, 1, &op);
    MPI_Comm_create_errhandler(no_handling, &errhandler);
    MPI_Issend(NULL, 0, MPI_INT, rank, 0, comm, &request);
    MPI_Mprobe(rank, 0, comm, &message, MPI_STATUS_IGNORE);
    ROUND_TRIP(Comm, comm, MPI_COMM_NULL);
    ROUND_TRIP(Group, group, MPI_GROUP_EMPTY);
    ROUND_TRIP(Type, type, MPI_DOUBLE);
    ROUND_TRIP(Op, op, MPI_SUM);
    ROUND_TRIP(Errhandler, errhandler, MPI_ERRORS_RETURN);
    ROUND_TRIP(Request, request, MPI_REQUEST_NULL);
    ROUND_TRIP(Message, message, MPI_MESSAGE_NO_PROC);
    int found;
    MPI_Improbe(rank, 1, comm, &found, &message, MPI_STATUS_IGNORE);
    CHECK(!found && message != MPI_MESSAGE_NULL);
    MPI_Mrecv(NULL, 0, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Errhandler_free(&errhandler);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
}

static void window(void)
{
    MPI_Win win;
    MPI_Info info, used;
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    MPI_Info_create(&info);
    ROUND_TRIP(Win, win, MPI_WIN_NULL);
    ROUND_TRIP(Info, info, MPI_INFO_ENV);
    MPI_Win_set_name(win, "pane");
    MPI_Win_get_name(win, name, &length);
    CHECK(strcmp(name, "pane") == 0 && length == 4);
    MPI_Info_set(info, "accumulate_ordering", "none");
    MPI_Win_set_info(win, info);
    MPI_Win_get_info(win, &used);
    check_hint(used, "accumulate_ordering", "none");
    MPI_Info_free(&used);
    MPI_Info_free(&info);
    MPI_Win_free(&win);
}

static void statuses(void)
{
    MPI_Status status = {0};
    MPI_Count counts[2];
    int source, tag, error;
    MPI_Status_set_source(&status, 4);
    MPI_Status_set_tag(&status, 5);
    MPI_Status_set_error(&status, MPI_ERR_IO);
    MPI_Status_set_elements_c(&status, MPI_INT, 1LL << 40);
    MPI_Get_elements_c(&status, MPI_BYTE, &counts[0]);
    MPI_Status_set_elements_x(&status, MPI_DOUBLE_INT, 3);
    MPI_Get_elements_x(&status, MPI_BYTE, &counts[1]);
    CHECK(counts[0] == 4LL << 40 && counts[1] == 20);
    MPI_Status_get_source(&status, &source);
    MPI_Status_get_tag(&status, &tag);
    MPI_Status_get_error(&status, &error);
    CHECK(source == 4 && tag == 5 && error == MPI_ERR_IO && status.MPI_TAG == 5);
}

typedef struct {
    int cancelled, freed;
} history;

static int query(void *state, MPI_Status *status)
{
    MPI_Status_set_elements(status, MPI_INT, 7);
    return MPI_Status_set_cancelled(status, ((history *)state)->cancelled);
}

static int release(void *state) { return ((history *)state)->freed++, MPI_SUCCESS; }
static int cancel(void *state, int complete) { return ((history *)state)->cancelled = !complete, MPI_SUCCESS; }

static void generalised_request(void)
{
    history seen = {0};
    MPI_Request request;
    MPI_Status status;
    int done, count, cancelled;
    MPI_Grequest_start(query, release, cancel, &seen, &request);
    MPI_Cancel(&request);
    MPI_Test(&request, &done, &status);
    CHECK(!done && !seen.freed);
    MPI_Grequest_complete(request);
    MPI_Wait(&request, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(count == 7 && cancelled && seen.freed == 1 && request == MPI_REQUEST_NULL);
}

static void abi(void)
{
    MPI_Info info;
    MPI_Abi_get_info(&info);
    check_hint(info, "mpi_aint_size", "8");
    check_hint(info, "mpi_count_size", "8");
    check_hint(info, "mpi_offset_size", "8");
    MPI_Info_free(&info);

    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Abi_get_fortran_info(&info);
    check_hint(info, "mpi_integer_size", "4");
    CHECK_ERROR(MPI_Abi_set_fortran_info(info), MPI_SUCCESS);
    CHECK_ERROR(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);
    MPI_Info_free(&info);
    int truth = -1, falsehood = -1, is_set;
    CHECK_ERROR(MPI_Abi_set_fortran_booleans(sizeof(int), &(int){1}, &(int){0}), MPI_SUCCESS);
    MPI_Abi_get_fortran_booleans(sizeof(int), &truth, &falsehood, &is_set);
    CHECK(is_set && truth == 1 && falsehood == 0);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    integers();
    window();
    statuses();
    generalised_request();
    abi();
    MPI_Finalize();
}
