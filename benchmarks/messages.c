/* Properties of point-to-point communication that a ping-pong does not show. Run one, by name, on two ranks:
 *
 *   overlap      how much of a large transfer is hidden while one side computes
 *   speculation  small messages into large buffers, where an advertisement never pays
 *   idle         the CPU time of a rank that is blocked for ten seconds, and how soon it wakes
 *   calls        10000 sends and receives of 8 bytes, for counting instructions
 *   neighbours   the shared memory of a rank that talks to six others (use many ranks)
 */
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench.h"

enum { LARGEST = 16 << 20, SAMPLES = 15 };
static double *data;

static void begin_transfer(long bytes, MPI_Request *request)
{
    if (rank == 0)
        MPI_Isend(data, (int)bytes, MPI_BYTE, 1, 0, WORLD, request);
    else
        MPI_Irecv(data, (int)bytes, MPI_BYTE, 0, 0, WORLD, request);
}

/* The time that BUSY spends in MPI, when it computes for WORK between its two calls and LATE begins 50 us late. */
static double time_in_calls(long bytes, int busy, int late, double work)
{
    double samples[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        MPI_Request request;
        produce(data, bytes);
        MPI_Barrier(WORLD);
        compute(rank == late ? 50e3 : 0);
        double began = now();
        begin_transfer(bytes, &request);
        double paused = now();
        compute(rank == busy ? work : 0);
        double resumed = now();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        samples[i] = now() - resumed + paused - began;
    }
    double time = median(samples, SAMPLES);
    MPI_Bcast(&time, 1, MPI_DOUBLE, busy, WORLD);
    return time;
}

static void overlap(void)
{
    const char *names[] = {"sender-computes-first", "receiver-computes-last", "sender-computes-last",
                           "receiver-computes-first"};
    for (long bytes = 256 << 10; bytes <= LARGEST; bytes *= 4) {
        double transfer = time_in_calls(bytes, 1, 1, 0);
        report("transfer", bytes, transfer, "ns");
        for (int i = 0; i < 4; i++)
            report(names[i], bytes, 100 * (1 - time_in_calls(bytes, i % 2, i < 2, 300e3 + 8 * transfer) / transfer),
                   "% hidden");
    }
}

static void small_into_large(void)
{
    for (int turn = 0; turn < 2; turn++) {
        if (turn == rank)
            MPI_Send(data, 8, MPI_BYTE, !rank, 0, WORLD);
        else
            MPI_Recv(data, LARGEST, MPI_BYTE, !rank, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

static void speculation(void) { report("small-into-large", 8, time_steps(small_into_large) / 2, "ns"); }

/* Returns how long after the send the receiver woke. */
static double wake_after(useconds_t pause)
{
    double sent = 0;
    if (rank == 1) {
        usleep(pause);
        sent = now();
        MPI_Send(&sent, 1, MPI_DOUBLE, 0, 0, WORLD);
    } else {
        MPI_Recv(&sent, 1, MPI_DOUBLE, 1, 0, WORLD, MPI_STATUS_IGNORE);
    }
    return now() - sent;
}

static void idle(void)
{
    double delays[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        delays[i] = wake_after(30000);
    report("wake-after-30-ms", 8, median(delays, SAMPLES), "ns");
    double used = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    report("wake-after-10-s", 8, wake_after(10000000), "ns");
    report("cpu-in-10-s", 8, (nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - used) / 1e6, "ms");
}

static void calls(void)
{
    MPI_Sendrecv_replace(data, 1, MPI_DOUBLE, !rank, 0, !rank, 0, WORLD, MPI_STATUS_IGNORE); /* makes the rings */
    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < 100 && rank == 0; i++)
            MPI_Send(data, 1, MPI_DOUBLE, 1, 0, WORLD);
        if (rank == 1)
            usleep(round ? 20000 : 500000); /* so that the messages are there */
        for (int i = 0; i < 100 && rank == 1; i++)
            MPI_Recv(data, 1, MPI_DOUBLE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
    }
}

/* The bytes in all the memfds that this process has open. */
static double memfd_bytes(void)
{
    DIR *files = opendir("/proc/self/fd");
    double bytes = 0;
    for (const struct dirent *entry; files && (entry = readdir(files));) {
        char target[8] = "";
        struct stat status;
        if (readlinkat(dirfd(files), entry->d_name, target, 7) == 7 && strcmp(target, "/memfd:") == 0 &&
            fstatat(dirfd(files), entry->d_name, &status, 0) == 0)
            bytes += 512.0 * (double)status.st_blocks;
    }
    if (files)
        closedir(files);
    return bytes;
}

static void neighbours(void)
{
    int dims[3] = {0};
    MPI_Comm grid;
    MPI_Dims_create(size, 3, dims);
    MPI_Cart_create(WORLD, 3, dims, (int[]){1, 1, 1}, 0, &grid);
    for (int round = 0; round < 600; round++) { /* enough to go all the way round every ring */
        int bytes = round % 100 == 0 ? 120000 : round % 10 == 0 ? 8000 : 8;
        MPI_Neighbor_alltoall(data, bytes, MPI_BYTE, data + LARGEST / 16, bytes, MPI_BYTE, grid);
    }
    MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_DOUBLE, MPI_SUM, grid);
    report("shared-memory-per-rank", size, memfd_bytes() / size / 1024, "KiB");
}

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"overlap", overlap},
                 {"speculation", speculation},
                 {"idle", idle},
                 {"calls", calls},
                 {"neighbours", neighbours}};
    start(&argc, &argv);
    data = calloc(1, LARGEST);
    for (int i = 0; i < LENGTH(cases); i++)
        if (argc == 2 && strcmp(argv[1], cases[i].name) == 0 && (size == 2 || cases[i].run == neighbours)) {
            cases[i].run();
            return MPI_Finalize();
        }
    return MPI_Abort(WORLD, 2);
}
