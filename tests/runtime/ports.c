/* Ports, names and joining among the ranks of one job. launcher_dynamic.py does the same between jobs. */
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "exercise.h"

static char port[MPI_MAX_PORT_NAME];

static void open_at_rank_0(void)
{
    if (rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Publish_name("service", MPI_INFO_NULL, port);
        CHECK_ERROR(MPI_Publish_name("service", MPI_INFO_NULL, "other"), MPI_ERR_SERVICE);
    }
    MPI_Barrier(WORLD);
    CHECK_EQUAL(MPI_Lookup_name("service", MPI_INFO_NULL, port), MPI_SUCCESS);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        CHECK_ERROR(MPI_Unpublish_name("service", MPI_INFO_NULL, "other"), MPI_ERR_SERVICE);
        CHECK_EQUAL(MPI_Unpublish_name("service", MPI_INFO_NULL, port), MPI_SUCCESS);
        CHECK_ERROR(MPI_Lookup_name("service", MPI_INFO_NULL, (char[MPI_MAX_PORT_NAME]){0}), MPI_ERR_NAME);
    }
}

static void halves_connect(void)
{
    MPI_Comm half, inter;
    char line[MPI_MAX_PORT_NAME + 4];
    snprintf(line, sizeof line, " %s\r\n", port);
    MPI_Comm_split(WORLD, rank % 2, -rank, &half);
    int evens = (size + 1) / 2;
    if (rank % 2)
        CHECK_EQUAL(MPI_Comm_connect(rank == 1 ? line : NULL, MPI_INFO_NULL, size - evens - 1, half, &inter), 0);
    else
        CHECK_EQUAL(MPI_Comm_accept(rank ? NULL : port, MPI_INFO_NULL, evens - 1, half, &inter), 0);
    exercise_inter(inter, rank % 2 ? evens : size - evens);
    MPI_Comm_disconnect(&inter);
    CHECK(inter == MPI_COMM_NULL);
    MPI_Comm_free(&half);
}

/* All other ranks call at once. Rank 0 serves all but one, who is refused, however early or late it came. */
static void queue_at_the_port(void)
{
    MPI_Comm inter;
    int refused = 0, total;
    for (int served = 0; rank == 0 && served < size - 2; served++) {
        CHECK_EQUAL(MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter), MPI_SUCCESS);
        exercise_messages(inter);
        MPI_Comm_disconnect(&inter);
    }
    if (rank == 0) {
        CHECK_EQUAL(MPI_Close_port(port), MPI_SUCCESS);
    } else if ((refused = MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter))) {
        CHECK_ERROR(refused, MPI_ERR_PORT);
    } else {
        exercise_messages(inter);
        MPI_Comm_disconnect(&inter);
    }
    MPI_Allreduce(&(int){refused != 0}, &total, 1, MPI_INT, MPI_SUM, WORLD);
    CHECK_EQUAL(total, 1);
}

static void bad_ports(void)
{
    MPI_Comm inter, world = WORLD;
    const char *const names[] = {port, "", "weft://", "weft://12/3", "not a port"};
    for (int i = 0; i < LENGTH(names); i++) {
        CHECK_ERROR(MPI_Comm_connect(names[i], MPI_INFO_NULL, size - 1, WORLD, &inter), MPI_ERR_PORT);
        CHECK_ERROR(MPI_Comm_accept(names[i], MPI_INFO_NULL, 0, WORLD, &inter), MPI_ERR_PORT);
        CHECK_ERROR(MPI_Close_port(names[i]), MPI_ERR_PORT);
    }
    CHECK_ERROR(MPI_Comm_disconnect(&world), MPI_ERR_COMM);
    CHECK_ERROR(MPI_Comm_join(-1, &inter), MPI_ERR_OTHER);
}

static int connected_socket(void)
{
    struct sockaddr_un address = {AF_UNIX};
    socklen_t length = sizeof address;
    int own = socket(AF_UNIX, SOCK_STREAM, 0);
    if (rank == 1) {
        MPI_Status status;
        int bytes;
        MPI_Recv(&address, sizeof address, MPI_BYTE, 0, 0, WORLD, &status);
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        CHECK_EQUAL(connect(own, (struct sockaddr *)&address, (socklen_t)bytes), 0);
        return own;
    }
    CHECK(!bind(own, (struct sockaddr *)&address, sizeof(sa_family_t)) && !listen(own, 1)); /* the kernel names it */
    getsockname(own, (struct sockaddr *)&address, &length);
    MPI_Send(&address, (int)length, MPI_BYTE, 1, 0, WORLD);
    int accepted = accept(own, NULL, NULL);
    close(own);
    return accepted;
}

static void join_over_a_socket(void)
{
    int file = connected_socket();
    MPI_Comm inter;
    CHECK_EQUAL(MPI_Comm_join(file, &inter), MPI_SUCCESS);
    char byte = 'x';
    CHECK(write(file, &byte, 1) == 1 && read(file, &byte, 1) == 1 && byte == 'x');
    close(file);
    exercise_inter(inter, 1);

    /* Disconnecting completes what has been freed. */
    static int data[1 << 18];
    MPI_Request request;
    data[LENGTH(data) - 1] = rank;
    if (rank)
        MPI_Isend(data, LENGTH(data), MPI_INT, 0, 0, inter, &request);
    else
        MPI_Irecv(data, LENGTH(data), MPI_INT, 0, 0, inter, &request);
    MPI_Request_free(&request);
    MPI_Comm_disconnect(&inter);
    CHECK_EQUAL(data[LENGTH(data) - 1], 1);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    open_at_rank_0();
    halves_connect();
    queue_at_the_port();
    bad_ports();
    if (rank < 2)
        join_over_a_socket();
    return MPI_Finalize();
}
