/* Post, start, complete and wait on two ranks, with allocated and with created windows. Rank 0 puts to rank 1.
 *
 *   in-step        one epoch, with both ranks ready
 *   late-origin    the target's time after an origin that was 1 ms late has started
 *   late-target    the origin's time after a target that was 1 ms late has posted, and then computes
 *   busy-target    the origin's time while the target computes for 1 ms between its post and its wait
 *   busy-origin    the target's time while the origin computes for 1 ms after its completion
 *   target-in-mpi  the busy target's time in its own two calls: what the transfer does not hide
 */
#include "bench.h"

enum { LARGEST = 1 << 20, SAMPLES = 21 };
static const double skew = 1e6;

static MPI_Win win;
static MPI_Group other;
static double *data;
static long bytes;

/* Returns the time from the later rank's start to this rank's end, less its own computing. */
static double epoch(int late, int busy)
{
    double began = now() + (late >= 0 ? skew : 0);
    compute(rank == late ? skew : 0);
    if (rank == 0) {
        MPI_Win_start(other, 0, win);
        MPI_Put(data, (int)bytes, MPI_BYTE, 1, 0, (int)bytes, MPI_BYTE, win);
        MPI_Win_complete(win);
    } else {
        MPI_Win_post(other, 0, win);
    }
    double paused = now();
    compute(rank == busy ? skew : 0);
    double resumed = now();
    if (rank == 1)
        MPI_Win_wait(win);
    return now() - resumed + paused - began;
}

static void measure(const char *kind, const char *name, int late, int busy, int timed)
{
    double samples[SAMPLES];
    char title[64];
    for (int i = 0; i < SAMPLES; i++) {
        produce(data, bytes);
        MPI_Barrier(WORLD);
        samples[i] = epoch(late, busy);
    }
    double time = median(samples, SAMPLES);
    MPI_Bcast(&time, 1, MPI_DOUBLE, timed, WORLD);
    snprintf(title, sizeof title, "%s/%s", kind, name);
    report(title, bytes, time, "ns");
}

static void measure_all(const char *kind)
{
    for (bytes = 1024; bytes <= LARGEST; bytes *= 1024) {
        measure(kind, "in-step", -1, -1, 1);
        measure(kind, "late-origin", 0, -1, 1);
        measure(kind, "late-target", 1, 1, 0);
        measure(kind, "busy-target", -1, 1, 0);
        measure(kind, "busy-origin", -1, 0, 1);
        measure(kind, "target-in-mpi", -1, 1, 1);
    }
    MPI_Win_free(&win);
}

int main(int argc, char **argv)
{
    start(&argc, &argv);
    if (size != 2)
        MPI_Abort(WORLD, 2);
    MPI_Group all;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, &(int){!rank}, &other);
    data = calloc(2, LARGEST);
    MPI_Win_allocate(LARGEST, 1, MPI_INFO_NULL, WORLD, &(void *){NULL}, &win);
    measure_all("allocated");
    MPI_Win_create(data + LARGEST / 8, LARGEST, 1, MPI_INFO_NULL, WORLD, &win);
    measure_all("created");
    return MPI_Finalize();
}
