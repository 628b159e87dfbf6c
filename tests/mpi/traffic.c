/* Makes known traffic from rank 0 to rank 1, for settings.py to read in the counters.
 * Each argument is TAG:BYTES:COUNT:FIRST, where FIRST is the rank that starts each message first. */
#include "check.h"

enum { ROOM = 1 << 20 };

static void transfer(char *data, int tag, int bytes, int first)
{
    MPI_Request request;
    if (rank != first)
        MPI_Recv(NULL, 0, MPI_BYTE, first, 999, WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Irecv(data, ROOM, MPI_BYTE, 0, tag, WORLD, &request);
    else if (rank == first)
        MPI_Isend(data, bytes, MPI_BYTE, 1, tag, WORLD, &request);
    else
        request = (MPI_Send(data, bytes, MPI_BYTE, 1, tag, WORLD), MPI_REQUEST_NULL);
    if (rank == first)
        MPI_Send(NULL, 0, MPI_BYTE, !first, 999, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE);
    char *data = zeroed(ROOM);
    for (int i = 1; i < argc; i++) {
        int numbers[4];
        for (int k = 0; k < 4; k++)
            numbers[k] = (int)strtol(strtok(k ? NULL : argv[i], ":"), NULL, 10);
        for (int repeat = 0; repeat < numbers[2]; repeat++)
            transfer(data, numbers[0], numbers[1], numbers[3]);
    }
    free(data);
    return MPI_Finalize();
}
