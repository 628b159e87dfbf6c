/* Every predefined operation gives the scalar result on every C type, at every length and alignment of a vector. */
#include <complex.h>
#include <stdbool.h>

#include "check.h"

enum { LONGEST = 140 };
static uint64_t state;

#define TEST(handle, type, random, op, result) \
    for (int count = 1; count <= LONGEST; count += 1 + count / 20) { \
        type left[LONGEST + 1], right[LONGEST + 2], old[LONGEST + 2]; \
        int skip = count % 2; \
        for (int i = 0; i <= LONGEST; i++) { \
            left[i] = random; \
            old[i] = right[i] = random; \
        } \
        MPI_Reduce_local(left + skip, right, count, handle, op); \
        for (int i = 0; i <= LONGEST; i++) { \
            type a = left[i < count ? i + skip : 0], b = old[i]; \
            CHECK(right[i] == (i < count ? (type)(result) : b)); \
        } \
    }

#define BITS(type) (type)(draw(&state, 4) ? (uint64_t)draw(&state, INT64_MAX) * 3 : 0)
#define FRACTION(type) ((type)(draw(&state, 2000001) - 1000000) / 777)

#define ORDERED(handle, type, random) \
    TEST(handle, type, random, MPI_MIN, a < b ? a : b) \
    TEST(handle, type, random, MPI_MAX, a > b ? a : b)

#define LOGICAL(handle, type, random) \
    TEST(handle, type, random, MPI_LAND, a &&b) \
    TEST(handle, type, random, MPI_LOR, a || b) \
    TEST(handle, type, random, MPI_LXOR, !a != !b)

#define INTEGER(handle, type) \
    static void test_##handle(void) \
    { \
        ORDERED(handle, type, BITS(type)) \
        LOGICAL(handle, type, BITS(type)) \
        TEST(handle, type, BITS(type), MPI_SUM, (uint64_t)a + (uint64_t)b) \
        TEST(handle, type, BITS(type), MPI_PROD, (uint64_t)a *(uint64_t)b) \
        TEST(handle, type, BITS(type), MPI_BAND, a &b) \
        TEST(handle, type, BITS(type), MPI_BOR, a | b) \
        TEST(handle, type, BITS(type), MPI_BXOR, a ^ b) \
    }

#define FLOATING(handle, type, complex_handle) \
    static void test_##handle(void) \
    { \
        ORDERED(handle, type, FRACTION(type)) \
        TEST(handle, type, FRACTION(type), MPI_SUM, a + b) \
        TEST(handle, type, FRACTION(type), MPI_PROD, a *b) \
        TEST(complex_handle, type complex, FRACTION(type) + FRACTION(type) * I, MPI_SUM, a + b) \
        TEST(complex_handle, type complex, FRACTION(type) + FRACTION(type) * I, MPI_PROD, a * b) \
    }

#define LOCATED(handle, type) \
    static void test_##handle(void) \
    { \
        struct { \
            type value; \
            int index; \
        } left[LONGEST], right[LONGEST], wanted[LONGEST]; \
        for (int greatest = 0; greatest < 2; greatest++) { \
            for (int i = 0; i < LONGEST; i++) { \
                left[i].value = (type)(draw(&state, 3) - 1), right[i].value = (type)(draw(&state, 3) - 1); \
                left[i].index = (int)draw(&state, 9), right[i].index = (int)draw(&state, 9); \
                bool tie = left[i].value == right[i].value; \
                wanted[i] = (tie ? left[i].index < right[i].index : (left[i].value > right[i].value) == greatest) \
                                ? left[i] \
                                : right[i]; \
            } \
            MPI_Reduce_local(left, right, LONGEST, handle, greatest ? MPI_MAXLOC : MPI_MINLOC); \
            for (int i = 0; i < LONGEST; i++) \
                CHECK(right[i].value == wanted[i].value && right[i].index == wanted[i].index); \
        } \
    }

#define ALL(INTEGER, FLOATING, LOCATED) \
    INTEGER(MPI_INT8_T, int8_t) \
    INTEGER(MPI_UINT8_T, uint8_t) \
    INTEGER(MPI_SHORT, short) \
    INTEGER(MPI_UNSIGNED_SHORT, unsigned short) \
    INTEGER(MPI_INT, int) \
    INTEGER(MPI_UNSIGNED, unsigned) \
    INTEGER(MPI_LONG, long) \
    INTEGER(MPI_UNSIGNED_LONG, unsigned long) \
    FLOATING(MPI_FLOAT, float, MPI_C_FLOAT_COMPLEX) \
    FLOATING(MPI_DOUBLE, double, MPI_C_DOUBLE_COMPLEX) \
    FLOATING(MPI_LONG_DOUBLE, long double, MPI_C_LONG_DOUBLE_COMPLEX) \
    LOCATED(MPI_FLOAT_INT, float) \
    LOCATED(MPI_DOUBLE_INT, double) \
    LOCATED(MPI_LONG_DOUBLE_INT, long double) \
    LOCATED(MPI_SHORT_INT, short) \
    LOCATED(MPI_2INT, int) \
    LOCATED(MPI_LONG_INT, long)

ALL(INTEGER, FLOATING, LOCATED)

int main(void)
{
    start(MPI_THREAD_SINGLE);
    state = seed();
#define RUN(handle, ...) test_##handle();
    ALL(RUN, RUN, RUN)
    LOGICAL(MPI_C_BOOL, bool, draw(&state, 2))
    return MPI_Finalize();
}
