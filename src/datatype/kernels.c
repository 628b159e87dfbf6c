/* The reduction kernels, as plain loops that the compiler turns into vectors. It is compiled once for each
 * instruction set, with WEFT_KERNEL_TABLE naming the result, and without fused multiply-add, so that every set
 * gives the bits of the scalar loop. */
#include "datatype/reduce.h"

#if defined(__clang__)
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

#if defined(__x86_64__)
typedef __float128 quad;
#else
typedef long double quad;
#endif

#define KERNEL(name, type, result) \
    static void name(void *out, const void *left, const void *right, int64_t bytes) \
    { \
        typedef type unaligned __attribute__((aligned(1))); \
        if (bytes == sizeof(type)) { /* skips the vector loop's preamble */ \
            type a = *(const unaligned *)left, b = *(const unaligned *)right; \
            *(unaligned *)out = result; \
            return; \
        } \
        INDEPENDENT \
        for (size_t i = 0; i < (size_t)bytes / sizeof(type); i++) { \
            type a = ((const unaligned *)left)[i], b = ((const unaligned *)right)[i]; \
            ((unaligned *)out)[i] = result; \
        } \
    }

#define ORDERED(name, type) \
    KERNEL(min_##name, type, b < a ? b : a) \
    KERNEL(max_##name, type, b > a ? b : a)

/* Signed integers share all but the comparisons with unsigned ones, whose overflow is defined. */
#define INTEGER(bits, signed_type, type) \
    ORDERED(i##bits, signed_type) \
    ORDERED(u##bits, type) \
    KERNEL(sum_u##bits, type, (type)(a + b)) \
    KERNEL(prod_u##bits, type, (type)(1U * a * b)) \
    KERNEL(band_u##bits, type, a &b) \
    KERNEL(bor_u##bits, type, a | b) \
    KERNEL(bxor_u##bits, type, a ^ b) \
    KERNEL(land_u##bits, type, (a != 0) & (b != 0)) \
    KERNEL(lor_u##bits, type, (a != 0) | (b != 0)) \
    KERNEL(lxor_u##bits, type, (a != 0) ^ (b != 0))

/* GCC fuses the one-loop form of this whatever it is told, so the products are rounded in a loop of their own. */
#define COMPLEX_PRODUCT(name, type) \
    static void name(void *out, const void *left, const void *right, int64_t bytes) \
    { \
        typedef type unaligned __attribute__((aligned(1))); \
        enum { BATCH = 128 }; \
        type straight[BATCH], crossed[BATCH]; \
        for (size_t first = 0, parts = (size_t)bytes / sizeof(type); first < parts; first += BATCH) { \
            const unaligned *a = (const unaligned *)left + first, *b = (const unaligned *)right + first; \
            size_t count = parts - first < BATCH ? parts - first : BATCH; \
            for (size_t i = 0; i < count; i += 2) { \
                straight[i] = a[i] * b[i]; \
                straight[i + 1] = a[i] * b[i + 1]; \
                crossed[i] = a[i + 1] * b[i + 1]; \
                crossed[i + 1] = a[i + 1] * b[i]; \
            } \
            for (size_t i = 0; i < count; i += 2) { \
                ((unaligned *)out)[first + i] = straight[i] - crossed[i]; \
                ((unaligned *)out)[first + i + 1] = straight[i + 1] + crossed[i + 1]; \
            } \
        } \
    }

#define FLOATING(name, type) \
    ORDERED(name, type) \
    KERNEL(sum_##name, type, a + b) \
    KERNEL(prod_##name, type, a *b) \
    COMPLEX_PRODUCT(prod_complex_##name, type)

#define LOWER(a, b) (b.value < a.value || (b.value == a.value && b.index < a.index))
#define HIGHER(a, b) (b.value > a.value || (b.value == a.value && b.index < a.index))

#define PAIR(name, value_type, index_type) \
    typedef struct __attribute__((packed)) { \
        value_type value; \
        index_type index; \
    } pair_##name; \
    KERNEL(minloc_##name, pair_##name, LOWER(a, b) ? b : a) \
    KERNEL(maxloc_##name, pair_##name, HIGHER(a, b) ? b : a)

INTEGER(8, int8_t, uint8_t)
INTEGER(16, int16_t, uint16_t)
INTEGER(32, int32_t, uint32_t)
INTEGER(64, int64_t, uint64_t)
INTEGER(128, __int128_t, __uint128_t)
#if defined(__FLT16_MAX__)
FLOATING(f16, _Float16)
#endif
FLOATING(f32, float)
FLOATING(f64, double)
FLOATING(f128, quad)
FLOATING(flong, long double)
PAIR(f32_i32, float, int32_t)
PAIR(f64_i32, double, int32_t)
PAIR(flong_i32, long double, int32_t)
PAIR(i16_i32, int16_t, int32_t)
PAIR(i32_i32, int32_t, int32_t)
PAIR(i64_i32, int64_t, int32_t)
PAIR(f32_f32, float, float)
PAIR(f64_f64, double, double)

typedef struct {
    int16_t value, gap;
    int32_t index;
} gapped;
KERNEL(minloc_gapped, gapped, LOWER(a, b) ? ((gapped){b.value, a.gap, b.index}) : a)
KERNEL(maxloc_gapped, gapped, HIGHER(a, b) ? ((gapped){b.value, a.gap, b.index}) : a)

#define INTEGER_ROW(sign, bits) \
    { \
        sum_u##bits, prod_u##bits, min_##sign##bits, max_##sign##bits, band_u##bits, bor_u##bits, bxor_u##bits, \
            land_u##bits, lor_u##bits, lxor_u##bits \
    }
#define INTEGER_ROWS(bits) [WEFT_I##bits] = INTEGER_ROW(i, bits), [WEFT_U##bits] = INTEGER_ROW(u, bits)
#define FLOATING_ROWS(width, name) \
    [WEFT_F##width] = {sum_##name, prod_##name, min_##name, max_##name}, \
    [WEFT_C##width] = {sum_##name, prod_complex_##name}
#define PAIR_ROW(element, name) [element] = {[WEFT_MINLOC] = minloc_##name, [WEFT_MAXLOC] = maxloc_##name}

weft_kernel_table WEFT_KERNEL_TABLE = {
    INTEGER_ROWS(8),
    INTEGER_ROWS(16),
    INTEGER_ROWS(32),
    INTEGER_ROWS(64),
    INTEGER_ROWS(128),
#if defined(__FLT16_MAX__)
    FLOATING_ROWS(16, f16),
#endif
    FLOATING_ROWS(32, f32),
    FLOATING_ROWS(64, f64),
    FLOATING_ROWS(128, f128),
    FLOATING_ROWS(LONG, flong),
    PAIR_ROW(WEFT_F32_I32, f32_i32),
    PAIR_ROW(WEFT_F64_I32, f64_i32),
    PAIR_ROW(WEFT_FLONG_I32, flong_i32),
    PAIR_ROW(WEFT_I16_I32, i16_i32),
    PAIR_ROW(WEFT_I32_I32, i32_i32),
    PAIR_ROW(WEFT_I64_I32, i64_i32),
    PAIR_ROW(WEFT_F32_F32, f32_f32),
    PAIR_ROW(WEFT_F64_F64, f64_f64),
    PAIR_ROW(WEFT_I16_GAP_I32, gapped),
};
