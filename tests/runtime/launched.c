/* The program that the launcher's tests run: launched BEHAVIOUR. The last rank is the one that misbehaves. */
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

static char *program;
static const char *behaviour;

static int is(const char *name) { return strcmp(behaviour, name) == 0; }

static void say_ready(void)
{
    printf("ready %d\n", getpid());
    fflush(stdout);
}

static void receive_from(int source, int tag, MPI_Comm comm)
{
    MPI_Recv((int[10]){0}, 10, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE);
}

static void misbehave(void)
{
    if (is("crash"))
        raise(SIGKILL);
    if (is("abort"))
        MPI_Abort(WORLD, 7);
    if (is("abort-256"))
        MPI_Abort(WORLD, 256);
    if (is("exit"))
        _exit(3);
    if (is("exit-0"))
        _exit(0);
    if (is("bad-rank"))
        MPI_Send(NULL, 0, MPI_INT, 99, 0, WORLD);
    if (is("truncate"))
        receive_from(0, 7, WORLD);
}

static void compute(double seconds)
{
    for (double end = MPI_Wtime() + seconds; MPI_Wtime() < end;)
        nanosleep(&(struct timespec){0, 1000000}, NULL);
}

/* Ranks 0 and 1 wait for each other, and the rest for them. */
static void deadlock(void)
{
    MPI_Comm pair;
    MPI_Comm_dup(WORLD, &pair);
    MPI_Comm_set_name(pair, "halo");
    if (rank == 0)
        MPI_Send(&rank, 1, MPI_INT, 1, 11, pair);
    say_ready();
    if (rank < 2)
        receive_from(!rank, 12, pair);
    else
        receive_from(0, 13, WORLD);
}

static void spawn_and_wait(char *childs_behaviour)
{
    MPI_Comm children;
    MPI_Comm_spawn(program, (char *[]){childs_behaviour, NULL}, 2, MPI_INFO_NULL, 0, WORLD, &children,
                   MPI_ERRCODES_IGNORE);
    say_ready();
    receive_from(1, 0, children);
}

int main(int argc, char **argv)
{
    program = argv[0];
    behaviour = argv[1];
    const char *own = getenv("WEFT_RANK");
    if (is("no-init") && own && strcmp(own, "1") == 0)
        return 0;
    start(MPI_THREAD_SINGLE);
    int *number, found;
    MPI_Comm_get_attr(WORLD, MPI_APPNUM, &number, &found);
    if (is("hello")) {
        printf("%d of %d in program %d\n", rank, size, *number);
    } else if (is("deadlock")) {
        deadlock();
    } else if (is("slow")) {
        compute(rank ? 0 : 2);
    } else if (is("spawn") && argc > 2) {
        spawn_and_wait(argv[2]);
    } else if (!is("status-after-finalize")) {
        if (is("truncate") && rank == 0)
            MPI_Send((int[100]){0}, 100, MPI_INT, size - 1, 7, WORLD);
        say_ready();
        if (rank == size - 1)
            misbehave();
        receive_from(MPI_ANY_SOURCE, 0, WORLD);
    }
    MPI_Finalize();
    return is("status-after-finalize") && rank == size - 1 ? 9 : 0;
}
