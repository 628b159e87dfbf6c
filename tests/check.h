/* What the test programs share. They use only mpi.h. */
#pragma once

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define LENGTH(array) ((int)(sizeof(array) / sizeof(__typeof__(*(array)))))

static int rank, size;

static inline _Noreturn void check_failed(const char *file, int line, const char *text, long long got, long long wanted)
{
    fprintf(stderr, "%s:%d: rank %d of %d: %s: got %lld, wanted %lld\n", file, line, rank, size, text, got, wanted);
    exit(1);
}

#define CHECK_EQUAL(got, wanted) \
    do { \
        long long got_ = (long long)(got), wanted_ = (long long)(wanted); \
        if (got_ != wanted_) \
            check_failed(__FILE__, __LINE__, #got, got_, wanted_); \
    } while (0)

#define CHECK(condition) CHECK_EQUAL(!!(condition), 1)

static inline int class_of(int code)
{
    int class = -1;
    MPI_Error_class(code, &class);
    return class;
}

#define CHECK_ERROR(call, class) CHECK_EQUAL(class_of(call), class)

static inline void start(int thread_level)
{
    int provided;
    MPI_Init_thread(NULL, NULL, thread_level, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    CHECK(provided >= thread_level);
}

/* A number below LIMIT from a seeded generator (splitmix64). */
static inline int64_t draw(uint64_t *state, int64_t limit)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15U;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return (int64_t)((z ^ z >> 31) % (uint64_t)limit);
}

/* Property tests take their seed from the variable SEED. */
static inline uint64_t seed(void)
{
    const char *text = getenv("SEED");
    return text ? strtoull(text, NULL, 0) : 1;
}

static inline void *zeroed(int64_t bytes)
{
    void *memory = calloc((size_t)bytes + 1, 1);
    CHECK(memory);
    return memory;
}
