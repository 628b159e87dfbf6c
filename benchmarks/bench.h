/* What the benchmarks share. They are standard MPI, so any library's mpicc builds them. Each prints lines of
 * "name size value unit" on rank 0. */
#pragma once

#include <fcntl.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

static int rank, size;

static inline void start(int *argc, char ***argv)
{
    MPI_Init(argc, argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
}

static inline double nanoseconds(clockid_t clock)
{
    struct timespec t;
    clock_gettime(clock, &t);
    return (double)t.tv_sec * 1e9 + (double)t.tv_nsec;
}

static inline double now(void) { return nanoseconds(CLOCK_MONOTONIC); }

static inline void compute(double ns)
{
    for (double end = now() + ns; now() < end;) {
    }
}

static inline int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline double median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, by_value);
    return values[count / 2];
}

/* Nanoseconds for a cache line to cross between two ranks, if the variable LINE_FILE names a file of 4096 zeros.
 * A virtual machine's cores move, so compare only figures for which this agrees. */
static inline double line_crossing(void)
{
    static atomic_long *line;
    static long turn;
    const char *path = getenv("LINE_FILE");
    if (!path || size != 2)
        return 0;
    if (!line && (line = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0)) == MAP_FAILED)
        MPI_Abort(WORLD, 2);
    MPI_Barrier(WORLD);
    double began = now();
    for (int i = 0; i < 2000; i++) {
        if (++turn % 2 == rank)
            atomic_store_explicit(line, turn, memory_order_release); /* pairs with the other rank's load */
        while (atomic_load_explicit(line, memory_order_acquire) < turn) {
        }
    }
    return (now() - began) / 2000;
}

static inline void report(const char *name, long bytes, double value, const char *unit)
{
    double crossing = line_crossing();
    if (rank == 0)
        printf(crossing ? "%-28s %9ld %12.1f %s, line %.0f\n" : "%-28s %9ld %12.1f %s\n", name, bytes, value, unit,
               crossing);
}

/* Writes, or reads, a word in every cache line, as an application would. */
static inline void produce(double *data, long bytes)
{
    static double round;
    round++;
    for (long i = 0; i < bytes / 8; i += 8)
        data[i] = round;
}

static inline void consume(const double *data, long bytes)
{
    for (long i = 0; i < bytes / 8; i += 8)
        (void)((const volatile double *)data)[i];
}

/* Nanoseconds for one STEP on the slowest rank: the median of five batches of about 4 ms. */
static inline double time_steps(void (*step)(void))
{
    double batches[5];
    long steps = 2;
    for (int done = -1; done < LENGTH(batches);) {
        MPI_Barrier(WORLD);
        double began = now();
        for (long i = 0; i < steps; i++)
            step();
        double elapsed = now() - began;
        MPI_Allreduce(MPI_IN_PLACE, &elapsed, 1, MPI_DOUBLE, MPI_MAX, WORLD);
        if (done >= 0)
            batches[done++] = elapsed / (double)steps;
        else if (elapsed < 3e6 || steps < 8)
            steps *= 2;
        else
            done = 0;
    }
    return median(batches, LENGTH(batches));
}
