/* Puts a new communicator through messages of every size, collectives and the constructors. */
#pragma once

#include "check.h"

static inline void exchange_with_all(MPI_Comm comm, int own, int peers, int count)
{
    int *out = zeroed(count * (int64_t)sizeof(int)), *in = zeroed((int64_t)peers * count * (int64_t)sizeof(int));
    MPI_Request *requests = zeroed(2LL * peers * (int64_t)sizeof(MPI_Request));
    for (int i = 0; i < count; i++)
        out[i] = own + i;
    for (int peer = 0; peer < peers; peer++) {
        MPI_Irecv(in + peer * count, count, MPI_INT, peer, count, comm, &requests[peer]);
        MPI_Isend(out, count, MPI_INT, peer, count, comm, &requests[peers + peer]);
    }
    MPI_Waitall(2 * peers, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < peers * count; i++)
        CHECK_EQUAL(in[i], i / count + i % count);
    free(requests);
    free(in);
    free(out);
}

static inline void exercise_messages(MPI_Comm comm)
{
    int inter, own, peers;
    MPI_Comm_test_inter(comm, &inter);
    MPI_Comm_rank(comm, &own);
    (inter ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &peers);
    for (int count = 1; count < 100000; count *= 300)
        exchange_with_all(comm, own, peers, count);
    for (int round = 0; round < 8; round++) { /* enough for the communicator to take a board */
        int sum, term = own + round;
        MPI_Allreduce(&term, &sum, 1, MPI_INT, MPI_SUM, comm);
        CHECK_EQUAL(sum, peers * (peers - 1) / 2 + peers * round);
    }
}

static inline void exercise_intra(MPI_Comm comm)
{
    int own, count, translated, last;
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &count);
    exercise_messages(comm);
    MPI_Comm half, bridge, reversed;
    MPI_Comm_split(comm, own % 2, own, &half);
    exercise_messages(half);
    if (count > 1) {
        MPI_Intercomm_create(half, 0, comm, !(own % 2), 5, &bridge);
        exercise_messages(bridge);
        MPI_Comm_free(&bridge);
    }
    MPI_Comm_free(&half);
    MPI_Group all, backwards;
    MPI_Comm_group(comm, &all);
    MPI_Group_range_incl(all, 1, (int[][3]){{last = count - 1, 0, -1}}, &backwards);
    MPI_Comm_create_from_group(backwards, "backwards", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &reversed);
    MPI_Comm_rank(reversed, &translated);
    CHECK_EQUAL(translated, last - own);
    exercise_messages(reversed);
    MPI_Comm_free(&reversed);
    MPI_Group_free(&backwards);
    MPI_Group_free(&all);
}

static inline void exercise_inter(MPI_Comm comm, int remote_size)
{
    int count;
    MPI_Comm_remote_size(comm, &count);
    CHECK_EQUAL(count, remote_size);
    exercise_messages(comm);
    MPI_Comm copy, merged;
    MPI_Comm_dup(comm, &copy);
    MPI_Intercomm_merge(copy, 0, &merged);
    exercise_intra(merged);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&copy);
}
