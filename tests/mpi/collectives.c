/* Every collective, in a random form, against a naive reference, on communicators of every size up to the job's.
 * Counts may be zero, ranks use different types for the same data, and they arrive at random times. */
#include <unistd.h>

#include "forms.h"

enum { MOST_RANKS = 32, UNTOUCHED = 0x5a5a5a5a };

typedef uint32_t word;

static uint64_t shared, own;
static int me, ranks, salt;
static MPI_Datatype spaced, pair, spaced_pair; /* a word and a gap; two words; two words and a gap */
static MPI_Op compose;

static word value(int from, int to, int at)
{
    return (word)salt + (word)from * 1000003 + (word)to * 10007 + (word)at * 2654435761U;
}

static int draw_count(int blocks)
{
    static const int limits[] = {1, 3, 14, 14, 300, 5000, 90000};
    return (int)draw(&shared, limits[draw(&shared, LENGTH(limits))] / (blocks > 4 && draw(&shared, 4) ? 3 : 1) + 1);
}

/* Blocks of words, which this rank may describe with gaps. Uneven ones lie in reverse order. */
typedef struct {
    word *data;
    int stride, total, counts[MOST_RANKS], starts[MOST_RANKS], byte_starts[MOST_RANKS];
    MPI_Datatype type, types[MOST_RANKS];
} array;

static array new_array(int blocks, const int *counts, int even)
{
    array a = {.stride = draw(&own, 4) ? 1 : 2};
    a.type = a.stride == 1 ? MPI_UINT32_T : spaced;
    for (int k = 0; k < blocks; k++) {
        int i = even ? k : blocks - 1 - k;
        a.counts[i] = counts[i];
        a.starts[i] = a.total;
        a.byte_starts[i] = a.total * a.stride * (int)sizeof(word);
        a.types[i] = a.type;
        a.total += counts[i] + !even;
    }
    a.data = zeroed((a.total * a.stride + 1) * (int64_t)sizeof(word));
    memset(a.data, UNTOUCHED & 0xff, (size_t)(a.total * a.stride + 1) * sizeof(word));
    return a;
}

static void fill(array *a, int block, int from, int to)
{
    for (int at = 0; at < a->counts[block]; at++)
        a->data[(a->starts[block] + at) * a->stride] = value(from, to, at);
}

/* Checks a block and wipes it, so that discard() can see that nothing else was written. */
static void expect(array *a, int block, int from, int to)
{
    for (int at = 0; at < a->counts[block]; at++) {
        word *got = &a->data[(a->starts[block] + at) * a->stride];
        CHECK_EQUAL(*got, value(from, to, at));
        *got = UNTOUCHED;
    }
}

static void discard(array *a)
{
    for (int at = 0; at <= a->total * a->stride; at++)
        CHECK_EQUAL(a->data[at], UNTOUCHED);
    free(a->data);
}

static void draw_counts(int *counts, int even)
{
    int count = draw_count(ranks);
    for (int i = 0; i < ranks; i++)
        counts[i] = even ? count : (int)draw(&shared, count + 1);
}

static void test_bcast(int root)
{
    int count = draw_count(1);
    array a = new_array(1, &count, 1);
    if (me == root)
        fill(&a, 0, root, 0);
    CALL(Bcast, bcast, a.data, count, a.type, root);
    expect(&a, 0, root, 0);
    discard(&a);
}

/* ROOT is negative for an allgather. */
static void test_gather(int root, int even, int in_place)
{
    int counts[MOST_RANKS] = {0}, gets = root < 0 || root == me;
    draw_counts(counts, even);
    array one = new_array(1, &counts[me], 1), all = new_array(ranks, counts, even);
    fill(&one, 0, me, 0);
    if (in_place && gets)
        fill(&all, me, me, 0);
    const void *in = in_place && gets ? MPI_IN_PLACE : one.data;
    lend(counts, ranks);
    if (root < 0 && even)
        CALL(Allgather, allgather, in, counts[me], one.type, all.data, counts[0], all.type);
    else if (root < 0)
        CALL(Allgatherv, allgatherv, in, counts[me], one.type, all.data, counts, all.starts, all.type);
    else if (even)
        CALL(Gather, gather, in, counts[me], one.type, all.data, counts[0], all.type, root);
    else
        CALL(Gatherv, gatherv, in, counts[me], one.type, all.data, counts, all.starts, all.type, root);
    for (int i = 0; gets && i < ranks; i++)
        expect(&all, i, i, 0);
    expect(&one, 0, me, 0);
    discard(&one);
    discard(&all);
}

static void test_scatter(int root, int even, int in_place)
{
    int counts[MOST_RANKS] = {0};
    draw_counts(counts, even);
    array one = new_array(1, &counts[me], 1), all = new_array(ranks, counts, even);
    for (int i = 0; me == root && i < ranks; i++)
        fill(&all, i, root, i);
    void *out = in_place && me == root ? MPI_IN_PLACE : one.data;
    lend(counts, ranks);
    if (even)
        CALL(Scatter, scatter, all.data, counts[0], all.type, out, counts[me], one.type, root);
    else
        CALL(Scatterv, scatterv, all.data, counts, all.starts, all.type, out, counts[me], one.type, root);
    if (out == one.data)
        expect(&one, 0, root, me);
    for (int i = 0; me == root && i < ranks; i++)
        expect(&all, i, root, i);
    discard(&one);
    discard(&all);
}

static void test_alltoall(int even, int in_place)
{
    int counts[MOST_RANKS] = {0}, count = draw_count(ranks) / 2, by_types = (int)draw(&shared, 2);
    for (int i = 0; i < ranks; i++)
        counts[i] = even ? count : count * ((i + me) % 3) / 2;
    array from = new_array(ranks, counts, even), to = new_array(ranks, counts, even);
    for (int i = 0; i < ranks; i++)
        fill(in_place ? &to : &from, i, me, i);
    const void *in = in_place ? MPI_IN_PLACE : from.data;
    lend(counts, ranks);
    if (even)
        CALL(Alltoall, alltoall, in, count, from.type, to.data, count, to.type);
    else if (by_types)
        CALL(Alltoallw, alltoallw, in, counts, from.byte_starts, from.types, to.data, counts, to.byte_starts, to.types);
    else
        CALL(Alltoallv, alltoallv, in, counts, from.starts, from.type, to.data, counts, to.starts, to.type);
    for (int i = 0; i < ranks; i++)
        expect(&to, i, i, me);
    free(from.data);
    discard(&to);
}

/* Pairs are maps x -> a x + b, whose composition is associative and not commutative. */
static void compose_maps(void *in, void *inout, int *count, MPI_Datatype *type)
{
    int stride = *type == pair ? 2 : 3;
    for (word *f = in, *g = inout, *end = g + *count * stride; g < end; f += stride, g += stride) {
        g[1] = f[0] * g[1] + f[1];
        g[0] = f[0] * g[0];
    }
}

typedef struct {
    MPI_Op op;
    MPI_Datatype type;
    int width, stride;
    word *in, *out;
    const void *source;
} reduction;

static reduction new_reduction(int count, int in_place)
{
    const reduction kinds[] = {{MPI_SUM, MPI_UINT32_T, 1, 1},
                               {MPI_SUM, MPI_UINT32_T, 1, 1},
                               {compose, pair, 2, 2},
                               {compose, spaced_pair, 2, 3}};
    reduction r = kinds[draw(&shared, LENGTH(kinds))];
    r.in = zeroed(count * r.stride * (int64_t)sizeof(word));
    r.out = in_place ? r.in : zeroed(count * r.stride * (int64_t)sizeof(word));
    r.source = in_place ? MPI_IN_PLACE : r.in;
    for (int at = 0; at < count; at++)
        for (int k = 0; k < r.width; k++)
            r.in[at * r.stride + k] = value(me, k, at) | (word)(r.width - 1 - k);
    return r;
}

/* Checks COUNT results from element FIRST, over the first CONTRIBUTORS ranks. */
static void expect_reduced(reduction *r, int contributors, int first, int count)
{
    for (int at = 0; contributors && at < count; at++) {
        word wanted[2] = {r->width == 2, 0};
        for (int from = contributors - 1; from >= 0; from--) {
            word part[2] = {value(from, 0, first + at) | (word)(r->width - 1), value(from, 1, first + at)};
            if (r->width == 1)
                wanted[0] += part[0];
            else
                compose_maps(part, wanted, &(int){1}, &pair);
        }
        for (int k = 0; k < r->width && k < LENGTH(wanted); k++)
            CHECK_EQUAL(r->out[at * r->stride + k], wanted[k]);
    }
    if (r->out != r->in)
        free(r->out);
    free(r->in);
}

static void test_reduction(int kind, int root, int in_place)
{
    int count = draw_count(ranks);
    reduction r = new_reduction(count, in_place && (kind || me == root));
    if (kind == 0)
        CALL(Reduce, reduce, r.source, r.out, count, r.type, r.op, root);
    else if (kind == 1)
        CALL(Allreduce, allreduce, r.source, r.out, count, r.type, r.op);
    else if (kind == 2)
        CALL(Scan, scan, r.source, r.out, count, r.type, r.op);
    else
        CALL(Exscan, exscan, r.source, r.out, count, r.type, r.op);
    const int contributors[] = {me == root ? ranks : 0, ranks, me + 1, me};
    expect_reduced(&r, contributors[kind], 0, count);
}

static void test_reduce_scatter(int even, int in_place)
{
    int counts[MOST_RANKS] = {0}, total = 0, first = 0;
    draw_counts(counts, even);
    for (int i = 0; i < ranks; total += counts[i++])
        first = i == me ? total : first;
    reduction r = new_reduction(total, in_place);
    lend(counts, ranks);
    if (even)
        CALL(Reduce_scatter_block, reduce_scatter_block, r.source, r.out, counts[0], r.type, r.op);
    else
        CALL(Reduce_scatter, reduce_scatter, r.source, r.out, counts, r.type, r.op);
    expect_reduced(&r, ranks, first, counts[me]);
}

/* Nobody leaves before the last has come. The ranks share a clock. */
static void test_barrier(void)
{
    double came = MPI_Wtime();
    if (form == BLOCKING)
        MPI_Barrier(comm);
    else
        (form == NONBLOCKING ? MPI_Ibarrier(comm, &request) : MPI_Barrier_init(comm, MPI_INFO_NULL, &request)),
            complete();
    double went = MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, &came, 1, MPI_DOUBLE, MPI_MAX, comm);
    CHECK(went >= came);
}

/* Sums whose rounding depends on their order come out the same on every rank and in every call. */
static void test_same_bits(void)
{
    int count = draw_count(ranks) + 1;
    size_t bytes = (size_t)count * sizeof(float);
    float *in = zeroed(3 * (int64_t)bytes), *first = in + count, *second = first + count;
    for (int at = 0; at < count; at++)
        in[at] = (float)value(me, 0, at) / (float)(1 + value(at, me, 1) % 100000);
    CALL(Allreduce, allreduce, in, first, count, MPI_FLOAT, MPI_SUM);
    for (int i = 0; i < 5; i++)
        MPI_Barrier(comm);
    usleep((useconds_t)draw(&own, 100));
    CALL(Allreduce, allreduce, in, second, count, MPI_FLOAT, MPI_SUM);
    MPI_Bcast(second, count, MPI_FLOAT, ranks - 1, comm);
    CHECK(memcmp((void *)first, (void *)second, bytes) == 0);
    free(in);
}

static void test_one(int which)
{
    int root = (int)draw(&shared, ranks), even = draw(&shared, 3) != 0, in_place = draw(&shared, 3) == 0;
    form = draw(&shared, 2) ? BLOCKING : (int)draw(&shared, 2) + NONBLOCKING;
    salt++;
    if (draw(&own, 4 * ranks) == 0)
        usleep((useconds_t)draw(&own, 300));
    if (which < 4)
        test_reduction(which, root, in_place);
    else if (which < 6)
        test_gather(which == 4 ? root : -1, even, in_place);
    else if (which == 6)
        test_scatter(root, even, in_place);
    else if (which == 7)
        test_alltoall(even, in_place);
    else if (which == 8)
        test_reduce_scatter(even, in_place);
    else if (which == 9)
        test_bcast(root);
    else
        which == 10 ? test_barrier() : test_same_bits();
}

/* Persistent operations may be started in any order, again and again. */
static void test_restarts(void)
{
    MPI_Request requests[2];
    int values[2];
    MPI_Allreduce_init(MPI_IN_PLACE, &values[0], 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &requests[0]);
    MPI_Bcast_init(&values[1], 1, MPI_INT, 0, comm, MPI_INFO_NULL, &requests[1]);
    for (int round = 0; round < 40; round++) {
        values[0] = round;
        values[1] = me ? -1 : round;
        MPI_Start(&requests[me % 2]);
        MPI_Start(&requests[1 - me % 2]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK(values[0] == round * ranks && values[1] == round);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE);
    int repeats = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 3;
    own = seed() * 1000 + (uint64_t)rank;
    MPI_Type_create_resized(MPI_UINT32_T, 0, 8, &spaced);
    MPI_Type_contiguous(2, MPI_UINT32_T, &pair);
    MPI_Type_create_resized(pair, 0, 12, &spaced_pair);
    MPI_Type_commit(&spaced), MPI_Type_commit(&pair), MPI_Type_commit(&spaced_pair);
    MPI_Op_create(compose_maps, 0, &compose);
    for (int most = size; most > (size - 1) / 2; most--) { /* the other part has the sizes below */
        shared = seed() * 100 + (uint64_t)most;
        salt = 1000 * most;
        MPI_Comm_split(WORLD, rank < most, most % 3 ? rank : rank * 7 % size, &comm);
        MPI_Comm_rank(comm, &me);
        MPI_Comm_size(comm, &ranks);
        form = most % 3;
        test_same_bits(); /* a new communicator's first call must agree with its later ones */
        for (int i = 0; i < 12 * repeats; i++)
            test_one(i % 12);
        test_restarts();
        MPI_Comm_free(&comm);
    }
    MPI_Type_free(&spaced), MPI_Type_free(&pair), MPI_Type_free(&spaced_pair);
    MPI_Op_free(&compose);
    return MPI_Finalize();
}
