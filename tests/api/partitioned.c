/* Partitioned communication, round a ring. */
#include <pthread.h>

#include "check.h"

static int next, previous;

static int value_at(int sender, int run, int64_t i) { return (int)(i * 31 + run * 7 + sender); }

static void await_partition(MPI_Request receive, int partition)
{
    for (int arrived = 0; !arrived;)
        MPI_Parrived(receive, partition, &arrived);
}

/* LENGTH ints, STRIDE ints apart. */
static MPI_Datatype strided(int length, int stride)
{
    MPI_Datatype one, type;
    MPI_Type_create_resized(MPI_INT, 0, stride * (MPI_Aint)sizeof(int), &one);
    MPI_Type_contiguous(length, one, &type);
    MPI_Type_commit(&type);
    MPI_Type_free(&one);
    return type;
}

static void make_all_ready(uint64_t *random, int partitions, MPI_Request send)
{
    int *order = zeroed(partitions * (int64_t)sizeof *order);
    for (int i = 0; i < partitions; i++) {
        int64_t other = draw(random, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    int64_t how = draw(random, 3);
    if (how == 0)
        MPI_Pready_range(0, partitions - 1, send);
    else if (how == 1)
        MPI_Pready_list(partitions, order, send);
    else
        for (int i = 0; i < partitions; i++)
            MPI_Pready(order[i], send);
    free(order);
}

/* The two ends cut the same data differently, often within an element of the receiver's type. */
static void random_case(uint64_t *random)
{
    int sent = 1 + (int)draw(random, 9), received = 1 + (int)draw(random, 9), element = 1 + (int)draw(random, 3);
    int unit = (int)draw(random, draw(random, 8) ? 40 : 9000), total = sent * received * element * unit;
    int out_stride = 1 + (int)draw(random, 2), in_stride = 1 + (int)draw(random, 2);
    int *out = zeroed(8LL * total), *in = zeroed(8LL * total);
    MPI_Datatype out_type = strided(1, out_stride), in_type = strided(element * sent, in_stride);
    MPI_Request requests[2];
    MPI_Psend_init(out, sent, total / sent, out_type, next, 3, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in, received, unit, in_type, previous, 3, WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Type_free(&out_type);
    MPI_Type_free(&in_type);
    for (int run = 0; run < 3; run++) {
        MPI_Startall(2, requests);
        for (int64_t i = 0; i < total; i++)
            out[i * out_stride] = value_at(rank, run, i);
        make_all_ready(random, sent, requests[0]);
        for (int64_t i = 0; i < total; i++) {
            if (i % (total / received) == 0)
                await_partition(requests[1], (int)(i / (total / received)));
            CHECK_EQUAL(in[i * in_stride], value_at(previous, run, i));
            CHECK(in_stride == 1 || !in[i * in_stride + 1]);
        }
        MPI_Status statuses[2];
        MPI_Waitall(2, requests, statuses);
        int count;
        MPI_Get_count(&statuses[1], MPI_INT, &count);
        CHECK(count == total && statuses[1].MPI_SOURCE == previous && statuses[1].MPI_TAG == 3);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    free(out);
    free(in);
}

/* Requests pair up in the order of their making, and neither collectives nor wildcards disturb them. */
static void matching(void)
{
    enum { PAIRS = 6 };
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    int out[PAIRS], in[PAIRS], found;
    MPI_Request sends[PAIRS], receives[PAIRS];
    for (int i = 0; i < PAIRS; i++) {
        out[i] = 100 * rank + i;
        MPI_Psend_init_c(&out[i], 1, 1, MPI_INT, next, i / 2, comm, MPI_INFO_NULL, &sends[i]);
        int sum;
        MPI_Allreduce(&i, &sum, 1, MPI_INT, MPI_SUM, comm);
        CHECK_EQUAL(sum, i * size);
    }
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &found, MPI_STATUS_IGNORE);
    CHECK(!found);
    for (int k = 0; k < PAIRS; k++) {
        int i = (k + 2) % PAIRS;
        MPI_Precv_init_c(&in[i], 1, 1, MPI_INT, previous, i / 2, comm, MPI_INFO_NULL, &receives[i]);
        if (i == 0)
            MPI_Request_free(&receives[0]);
    }
    MPI_Request_free(&sends[0]);
    MPI_Comm_free(&comm);
    MPI_Startall(PAIRS - 1, receives + 1);
    for (int i = PAIRS - 1; i > 0; i--) {
        MPI_Start(&sends[i]);
        MPI_Pready(0, sends[i]);
    }
    MPI_Waitall(PAIRS, sends, MPI_STATUSES_IGNORE);
    MPI_Waitall(PAIRS, receives, MPI_STATUSES_IGNORE);
    for (int i = 1; i < PAIRS; i++) {
        CHECK_EQUAL(in[i], 100 * previous + i);
        MPI_Request_free(&sends[i]);
        MPI_Request_free(&receives[i]);
    }
}

enum { THREADS = 4, EACH = 50, PARTITIONS = THREADS * EACH };
static int thread_out[PARTITIONS], thread_in[PARTITIONS];
static MPI_Request shared[2];

static void *work(void *argument)
{
    for (int i = (int)(intptr_t)argument; i < PARTITIONS; i += THREADS) {
        thread_out[i] = value_at(rank, 0, i);
        MPI_Pready(i, shared[0]);
    }
    for (int i = (int)(intptr_t)argument; i < PARTITIONS; i += THREADS) {
        await_partition(shared[1], i);
        CHECK_EQUAL(thread_in[i], value_at(previous, 0, i));
    }
    return NULL;
}

static void threads(void)
{
    MPI_Psend_init(thread_out, PARTITIONS, 1, MPI_INT, next, 0, WORLD, MPI_INFO_NULL, &shared[0]);
    MPI_Precv_init(thread_in, PARTITIONS, 1, MPI_INT, previous, 0, WORLD, MPI_INFO_NULL, &shared[1]);
    MPI_Startall(2, shared);
    pthread_t workers[THREADS];
    for (intptr_t i = 0; i < THREADS; i++)
        CHECK_EQUAL(pthread_create(&workers[i], NULL, work, (void *)i), 0);
    MPI_Waitall(2, shared, MPI_STATUSES_IGNORE);
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i], NULL);
    MPI_Request_free(&shared[0]);
    MPI_Request_free(&shared[1]);
}

static void errors(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    int out[4] = {1, 2, 3, 4}, in[4] = {0}, flag;
    MPI_Request send, receive;
    CHECK_ERROR(MPI_Psend_init(out, -1, 1, MPI_INT, next, 0, WORLD, MPI_INFO_NULL, &send), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Psend_init(out, 4, INT64_MAX / 8, MPI_INT, next, 0, WORLD, MPI_INFO_NULL, &send), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Precv_init(in, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_INFO_NULL, &send), MPI_ERR_RANK);
    MPI_Psend_init(out, 2, 2, MPI_INT, next, 0, WORLD, MPI_INFO_NULL, &send);
    MPI_Precv_init(in, 3, 1, MPI_INT, previous, 0, WORLD, MPI_INFO_NULL, &receive);
    CHECK_ERROR(MPI_Pready(0, send), MPI_ERR_REQUEST);
    CHECK(MPI_Parrived(receive, 0, &flag) == MPI_SUCCESS && flag);
    MPI_Start(&send);
    MPI_Start(&receive);
    CHECK(MPI_Parrived(receive, 0, &flag) == MPI_SUCCESS && !flag);
    MPI_Barrier(WORLD);
    CHECK_ERROR(MPI_Pready(0, receive), MPI_ERR_REQUEST);
    CHECK_ERROR(MPI_Parrived(receive, 3, &flag), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Pready_range(1, 2, send), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Pready_list(2, (int[]){0, 0}, send), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Cancel(&receive), MPI_ERR_REQUEST);
    CHECK_ERROR(MPI_Pready_range(0, 1, send), MPI_SUCCESS);
    CHECK_ERROR(MPI_Wait(&receive, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    CHECK(in[0] == 1 && in[2] == 3 && in[3] == 0);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    MPI_Request_free(&send);
    MPI_Request_free(&receive);

    MPI_Status status;
    MPI_Precv_init(in, 2, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_INFO_NULL, &receive);
    MPI_Start(&receive);
    MPI_Wait(&receive, &status);
    CHECK_EQUAL(status.MPI_SOURCE, MPI_PROC_NULL);
    MPI_Request_free(&receive);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    uint64_t random = seed();
    matching();
    for (int i = 0; i < 60; i++)
        random_case(&random);
    threads();
    errors();
    MPI_Finalize();
}
