/* The C half of ping_pong.f90. */
#include <mpi.h>

void trips_in_c_(char *buffer, const int *bytes, const int *trips, const int *rank)
{
    for (int i = 0; i < *trips; i++) {
        if (*rank == 0)
            MPI_Send(buffer, *bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(buffer, *bytes, MPI_BYTE, 1 - *rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (*rank == 1)
            MPI_Send(buffer, *bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
}
