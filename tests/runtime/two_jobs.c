/* One of several jobs that launcher_dynamic.py starts separately: two_jobs ROLE [PORT OR DESCRIPTOR]... */
#include <signal.h>
#include <unistd.h>

#include "exercise.h"

static void say(const char *line)
{
    if (rank == 0)
        puts(line);
    fflush(stdout);
}

static void work_with(MPI_Comm inter)
{
    int remote_size, neighbours;
    MPI_Comm_remote_size(inter, &remote_size);
    exercise_inter(inter, remote_size);
    MPI_Comm all, near;
    MPI_Intercomm_merge(inter, 0, &all);
    MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &near);
    MPI_Comm_size(near, &neighbours);
    CHECK(neighbours <= size);
    MPI_Comm_set_errhandler(all, MPI_ERRORS_RETURN);
    CHECK_ERROR(MPI_Win_create_dynamic(MPI_INFO_NULL, all, &(MPI_Win){0}), MPI_ERR_UNSUPPORTED_OPERATION);
    MPI_Comm_free(&near);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&inter);
    say("worked");
}

static void open_port(char *port)
{
    if (rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Publish_name("two jobs", MPI_INFO_NULL, port);
    }
    say(port);
}

static MPI_Comm meet(int accepting, const char *port, MPI_Comm comm)
{
    MPI_Comm inter;
    (accepting ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, comm, &inter);
    return inter;
}

/* The server and its first client accept a second together, so that jobs meet which never called each other. */
static void accept_together(MPI_Comm inter, int is_client, const char *port)
{
    MPI_Comm both;
    MPI_Intercomm_merge(inter, is_client, &both);
    say("merged");
    work_with(meet(1, port, both));
    MPI_Comm_disconnect(&both);
    MPI_Comm_disconnect(&inter);
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE);
    char port[MPI_MAX_PORT_NAME] = "";
    const char *role = argv[1], *argument = argc > 2 ? argv[2] : "";
    MPI_Comm inter;
    if (strcmp(role, "serve") == 0) { /* one client for each line of input */
        open_port(port);
        for (int more = 1; more;) {
            more = rank == 0 && getchar() == '\n';
            MPI_Bcast(&more, 1, MPI_INT, 0, WORLD);
            if (more)
                work_with(meet(1, port, WORLD));
        }
    } else if (strcmp(role, "call") == 0) {
        say("calling");
        work_with(meet(0, argument, WORLD));
    } else if (strcmp(role, "look-up") == 0) {
        MPI_Lookup_name("two jobs", MPI_INFO_NULL, port);
        work_with(meet(0, port, WORLD));
    } else if (strcmp(role, "host") == 0) {
        open_port(port);
        accept_together(meet(1, port, WORLD), 0, port);
    } else if (strcmp(role, "cohost") == 0) {
        accept_together(meet(0, argument, WORLD), 1, NULL);
    } else if (strcmp(role, "collect") == 0) {
        int value = 0;
        open_port(port);
        inter = meet(1, port, WORLD);
        say("accepted");
        MPI_Bcast(&value, 1, MPI_INT, 0, inter);
        CHECK_EQUAL(value, 42);
    } else if (strcmp(role, "drop-off") == 0) { /* and leave without disconnecting */
        MPI_Bcast(&(int){42}, 1, MPI_INT, rank ? MPI_PROC_NULL : MPI_ROOT, meet(0, argument, WORLD));
    } else if (strcmp(role, "hang-up") == 0) {
        open_port(port);
        close((int)strtol(argument, NULL, 10));
        CHECK_EQUAL(getchar(), EOF);
    } else if (strcmp(role, "crash") == 0) {
        meet(0, argument, WORLD);
        raise(SIGKILL);
    } else {
        MPI_Comm_join((int)strtol(argument, NULL, 10), &inter);
        work_with(inter);
    }
    return MPI_Finalize();
}
