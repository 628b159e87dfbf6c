/* The heat equation on a square plate, cut into strips that exchange their edge rows at every step.
 * The plate starts as a sine wave, whose decay is known exactly, so the result can be checked.
 *
 *     mpicc -O2 heat.c -o heat -lm && mpiexec -n 4 ./heat
 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 256, WIDTH = SIDE + 2, STEPS = 4000, ROUND_TRIPS = 20000 };
static const double pi = 3.14159265358979323846, rate = 0.2;

typedef double row[WIDTH];

static double wave(int y, int x) { return sin(pi * y / (SIDE + 1)) * sin(pi * x / (SIDE + 1)); }

static void exchange_edges(row *plate, int rows, int above, int below)
{
    MPI_Request requests[4];
    MPI_Irecv(plate[0], WIDTH, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(plate[rows + 1], WIDTH, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(plate[1], WIDTH, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(plate[rows], WIDTH, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

static void step(row *next, row *plate, int rows)
{
    for (int y = 1; y <= rows; y++)
        for (int x = 1; x <= SIDE; x++)
            next[y][x] = plate[y][x] + rate * (plate[y - 1][x] + plate[y + 1][x] + plate[y][x - 1] + plate[y][x + 1] -
                                               4 * plate[y][x]);
}

/* The greatest difference from the exact answer, on any rank. */
static double greatest_error(row *plate, int first, int rows)
{
    double decay = pow(1 - 4 * rate * (1 - cos(pi / (SIDE + 1))), STEPS), error = 0;
    for (int y = 1; y <= rows; y++)
        for (int x = 1; x <= SIDE; x++)
            error = fmax(error, fabs(plate[y][x] - decay * wave(first + y, x)));
    MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return error;
}

/* Seconds for one number to go from rank 0 to rank 1. */
static double time_message(int rank)
{
    double value = 0, start = MPI_Wtime();
    for (int i = 0; i < 2 * ROUND_TRIPS && rank < 2; i++) {
        if (i % 2 == rank)
            MPI_Send(&value, 1, MPI_DOUBLE, !rank, 1, MPI_COMM_WORLD);
        else
            MPI_Recv(&value, 1, MPI_DOUBLE, !rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return (MPI_Wtime() - start) / (2 * ROUND_TRIPS);
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int first = SIDE * rank / size, rows = SIDE * (rank + 1) / size - first;
    row *memory = calloc(2 * (size_t)(rows + 2), sizeof(row));
    if (!memory || rows == 0) {
        fprintf(stderr, "heat: it needs memory, and at most %d ranks\n", SIDE);
        exit(1);
    }
    row *plates[2] = {memory, memory + rows + 2};
    for (int y = 1; y <= rows; y++)
        for (int x = 1; x <= SIDE; x++)
            plates[0][y][x] = wave(first + y, x);

    double began = MPI_Wtime(), exchanging = 0;
    for (int i = 0; i < STEPS; i++) {
        double before = MPI_Wtime();
        exchange_edges(plates[i % 2], rows, rank ? rank - 1 : MPI_PROC_NULL,
                       rank + 1 < size ? rank + 1 : MPI_PROC_NULL);
        exchanging += MPI_Wtime() - before;
        step(plates[(i + 1) % 2], plates[i % 2], rows);
    }
    double elapsed = MPI_Wtime() - began, error = greatest_error(plates[STEPS % 2], first, rows);
    double message = size > 1 ? time_message(rank) : 0;
    int right = error < 1e-10;
    if (rank == 0) {
        printf("heat: %d x %d points, %d steps, %d ranks, %.3f s\n", SIDE, SIDE, STEPS, size, elapsed);
        printf("  greatest error against the exact solution: %.1e (%s)\n", error, right ? "correct" : "WRONG");
        printf("  halo exchange of %zu-byte rows, with waiting: %.2f us a step\n", sizeof(row),
               exchanging / STEPS * 1e6);
        if (size > 1)
            printf("  one 8-byte message: %.0f ns\n", message * 1e9);
    }
    free(memory);
    MPI_Finalize();
    return !right;
}
