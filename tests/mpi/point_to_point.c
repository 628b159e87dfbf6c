/* The point-to-point calls and their errors, one behaviour at a time. Ranks work in a ring. */
#include "check.h"

enum { LARGE = 100000 };
static int left, right, out[LARGE], in[LARGE];

static void fill(int count)
{
    for (int i = 0; i < count; i++) {
        out[i] = rank * LARGE + i;
        in[i] = -1;
    }
}

static void check_from_left(const int *data, int count)
{
    for (int i = 0; i < count; i++)
        CHECK_EQUAL(data[i], left * LARGE + i);
}

static void send_modes(int count)
{
    int (*const blocking[])(const void *, int, MPI_Datatype, int, int, MPI_Comm) = {MPI_Send, MPI_Ssend, MPI_Rsend,
                                                                                    MPI_Bsend};
    int (*const starting[])(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *) = {
        MPI_Isend, MPI_Issend, MPI_Irsend, MPI_Ibsend, MPI_Send_init, MPI_Ssend_init, MPI_Rsend_init, MPI_Bsend_init};
    MPI_Request requests[2];
    MPI_Recv_init(in, count, MPI_INT, left, 3, WORLD, &requests[0]);
    for (int way = 0; way < 12; way++) {
        fill(count);
        requests[1] = MPI_REQUEST_NULL;
        MPI_Start(&requests[0]);
        MPI_Barrier(WORLD);
        if (way < 4)
            blocking[way](out, count, MPI_INT, right, 3, WORLD);
        else
            starting[way - 4](out, count, MPI_INT, right, 3, WORLD, &requests[1]);
        if (way >= 8)
            MPI_Startall(1, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        check_from_left(in, count);
        CHECK_EQUAL(requests[1] != MPI_REQUEST_NULL, way >= 8);
        if (way >= 8)
            MPI_Request_free(&requests[1]);
    }
    MPI_Request_free(&requests[0]);
}

static void exchanges(int count)
{
    MPI_Request request;
    MPI_Status status;
    fill(count);
    MPI_Isendrecv(out, count, MPI_INT, right, 1, in, count, MPI_INT, left, MPI_ANY_TAG, WORLD, &request);
    MPI_Wait(&request, &status);
    CHECK(status.MPI_SOURCE == left && status.MPI_TAG == 1);
    check_from_left(in, count);
    MPI_Sendrecv_replace(out, count, MPI_INT, right, 2, left, 2, WORLD, &status);
    check_from_left(out, count);
    fill(count);
    MPI_Isendrecv_replace(out, count, MPI_INT, right, 2, left, 2, WORLD, &request);
    MPI_Wait(&request, &status);
    check_from_left(out, count);
}

static void matched_probes(int count)
{
    MPI_Request requests[3];
    MPI_Message first, second;
    MPI_Status status;
    int found = 0, got;
    fill(count);
    MPI_Isend(out, count, MPI_INT, right, 4, WORLD, &requests[0]);
    MPI_Isend(out, count / 2, MPI_INT, right, 4, WORLD, &requests[1]);
    MPI_Probe(MPI_ANY_SOURCE, 4, WORLD, &status);
    MPI_Mprobe(left, 4, WORLD, &first, &status);
    while (!found)
        MPI_Improbe(left, MPI_ANY_TAG, WORLD, &found, &second, &status);
    MPI_Get_count(&status, MPI_INT, &got);
    CHECK_EQUAL(got, count / 2);
    MPI_Mrecv(in, count, MPI_INT, &second, &status);
    CHECK(second == MPI_MESSAGE_NULL && (!count || in[count - 1] == -1));
    MPI_Imrecv(in, count, MPI_INT, &first, &requests[2]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    check_from_left(in, count);
    MPI_Barrier(WORLD);
}

static void truncation(int count)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    char text[MPI_MAX_ERROR_STRING], wanted[100];
    fill(count + 1);
    MPI_Isend(out, count + 1, MPI_INT, right, 7, WORLD, &requests[0]);
    int code = MPI_Recv(in, count, MPI_INT, left, 7, WORLD, statuses);
    CHECK_ERROR(code, MPI_ERR_TRUNCATE);
    MPI_Error_string(code, text, &(int){0});
    snprintf(wanted, sizeof wanted, "a message of %d bytes from rank %d, tag 7, does not fit in %d", 4 * count + 4,
             left, 4 * count);
    CHECK(strstr(text, wanted));
    check_from_left(in, count);
    CHECK_EQUAL(in[count], -1);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Irecv(in, count, MPI_INT, left, 8, WORLD, &requests[1]);
    MPI_Barrier(WORLD);
    MPI_Send(out, count + 1, MPI_INT, right, 8, WORLD);
    CHECK_ERROR(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
    CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS && statuses[1].MPI_ERROR == MPI_ERR_TRUNCATE && in[count] == -1);
}

static void completions(void)
{
    enum { COUNT = 4 };
    MPI_Request requests[COUNT];
    MPI_Status statuses[COUNT];
    int index, flag, indices[COUNT];
    for (int tag = 0; tag < COUNT; tag++)
        MPI_Irecv(&in[tag], 1, MPI_INT, 0, tag, MPI_COMM_SELF, &requests[tag]);
    MPI_Testany(COUNT, requests, &index, &flag, statuses);
    CHECK(!flag && index == MPI_UNDEFINED);
    MPI_Send(out, 1, MPI_INT, 0, 2, MPI_COMM_SELF);
    MPI_Waitany(COUNT, requests, &index, statuses);
    CHECK(index == 2 && requests[2] == MPI_REQUEST_NULL && statuses[0].MPI_TAG == 2);
    MPI_Ssend(out, 1, MPI_INT, 0, 3, MPI_COMM_SELF);
    MPI_Request_get_status_any(COUNT, requests, &index, &flag, statuses);
    CHECK(flag && index == 3);
    MPI_Request_get_status_some(COUNT, requests, &index, indices, statuses);
    CHECK(index == 1 && indices[0] == 3);
    MPI_Request_get_status_all(COUNT, requests, &flag, statuses);
    CHECK(!flag);
    MPI_Testall(COUNT, requests, &flag, statuses);
    CHECK(!flag && requests[3] != MPI_REQUEST_NULL);
    MPI_Testsome(COUNT, requests, &index, indices, statuses);
    CHECK(index == 1 && indices[0] == 3);
    MPI_Send(out, 1, MPI_INT, 0, 1, MPI_COMM_SELF);
    MPI_Waitsome(COUNT, requests, &index, indices, statuses);
    CHECK(index == 1 && indices[0] == 1);
    MPI_Send(out, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    for (flag = 0; !flag;)
        MPI_Test(&requests[0], &flag, statuses);
    MPI_Waitsome(COUNT, requests, &index, indices, statuses);
    CHECK_EQUAL(index, MPI_UNDEFINED);
    MPI_Recv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, statuses);
    CHECK(statuses[0].MPI_SOURCE == MPI_PROC_NULL && statuses[0].MPI_TAG == MPI_ANY_TAG);
}

static void bad_arguments(void)
{
    MPI_Datatype raw;
    MPI_Type_contiguous(2, MPI_INT, &raw);
    CHECK_ERROR(MPI_Send(out, -1, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Send(out, 1, MPI_INT, size, 0, WORLD), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Send(out, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD), MPI_ERR_TAG);
    CHECK_ERROR(MPI_Send(NULL, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Send(out, 1, raw, 0, 0, WORLD), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Send(out, 1, MPI_DATATYPE_NULL, 0, 0, WORLD), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Send(out, 1, MPI_INT, 0, 0, (MPI_Comm)raw), MPI_ERR_COMM);
    CHECK_ERROR(MPI_Irecv(in, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Bsend(out, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Wait(&(MPI_Request){(MPI_Request)raw}, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
    MPI_Type_free(&raw);
}

/* Every rank floods its neighbour before it receives anything, far past the limit on unmatched messages. */
static void flood(void)
{
    enum { MESSAGES = 20000 };
    static MPI_Request requests[MESSAGES];
    fill(LARGE);
    for (int i = 0; i < MESSAGES; i++)
        MPI_Isend(&out[i], i % 300, MPI_INT, right, i % 7, WORLD, &requests[i]);
    MPI_Barrier(WORLD);
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Status status;
        MPI_Recv(in, 300, MPI_INT, left, MPI_ANY_TAG, WORLD, &status);
        CHECK(status.MPI_TAG == i % 7 && (i % 300 == 0 || in[0] == left * LARGE + i));
    }
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
}

/* Pages that are never written cost nothing, so only the receiver needs the memory. */
static void beyond_two_gibibytes(void)
{
    const MPI_Count count = (1LL << 31) + 4099;
    char *data = zeroed(count);
    MPI_Status status;
    MPI_Count got;
    int narrow;
    if (rank == 0) {
        data[0] = 1, data[count / 2] = 2, data[count - 1] = 3;
        MPI_Send_c(data, count, MPI_CHAR, 1, 0, WORLD);
    } else if (rank == 1) {
        MPI_Recv_c(data, count, MPI_CHAR, 0, 0, WORLD, &status);
        MPI_Get_count_c(&status, MPI_CHAR, &got);
        MPI_Get_count(&status, MPI_CHAR, &narrow);
        CHECK(got == count && narrow == MPI_UNDEFINED && data[0] == 1 && data[count / 2] == 2 && data[count - 1] == 3);
    }
    free(data);
}

int main(int argc, char **argv)
{
    (void)argv;
    start(MPI_THREAD_SINGLE);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
    if (argc > 1) {
        beyond_two_gibibytes();
        return MPI_Finalize();
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    bad_arguments();
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    const int counts[] = {0, 1, 12, 13, 2048, 2049, 32768, LARGE - 1};
    for (int i = 0; i < LENGTH(counts); i++) {
        send_modes(counts[i]);
        exchanges(counts[i]);
        matched_probes(counts[i]);
        truncation(counts[i]);
    }
    MPI_Buffer_detach(&(void *){NULL}, &(int){0});
    completions();
    flood();
    return MPI_Finalize();
}
