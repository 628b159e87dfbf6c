/* What C11 leaves to the compiler and the processor. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define WEFT_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define WEFT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define WEFT_INLINE static inline __attribute__((always_inline))
#define WEFT_NOINLINE __attribute__((noinline))
#define WEFT_COLD __attribute__((cold, noinline))
#define WEFT_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))
/* The initial-exec model makes an access two instructions, with no call into the loader. */
#define WEFT_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#define WEFT_LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))
#define WEFT_CONTAINER(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Processors fetch cache lines in pairs, so words that different cores write stay WEFT_APART bytes apart. */
enum { WEFT_LINE = 64, WEFT_APART = 128 };

WEFT_INLINE int64_t weft_min(int64_t a, int64_t b) { return a < b ? a : b; }
WEFT_INLINE int64_t weft_max(int64_t a, int64_t b) { return a > b ? a : b; }
WEFT_INLINE int64_t weft_clamp(int64_t value, int64_t low, int64_t high)
{
    return weft_max(low, weft_min(value, high));
}
WEFT_INLINE int64_t weft_divide_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit; }
WEFT_INLINE int64_t weft_round_up(int64_t value, int64_t unit) { return weft_divide_up(value, unit) * unit; }

/* Pointer arithmetic that is defined for MPI_BOTTOM, which is a null base with absolute displacements. */
WEFT_INLINE char *weft_offset(const void *base, int64_t bytes) { return (char *)((uintptr_t)base + (uintptr_t)bytes); }

/* Ends one turn of a spin loop. */
WEFT_INLINE void weft_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb" ::: "memory");
#endif
}

/* A full fence. On x86 a locked instruction on the stack does that in a third of the time of mfence. */
WEFT_INLINE void weft_fence(void)
{
#if defined(__x86_64__)
    __asm__ volatile("lock orl $0, -4(%%rsp)" ::: "memory", "cc");
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

/* Asks for a cache line that is about to be written. */
WEFT_INLINE void weft_prefetch_write(const void *address)
{
#if defined(__x86_64__)
    __asm__ volatile("prefetchw %0" : : "m"(*(const char *)address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/* The rounding and denormal modes of the calling thread. */
static inline uint64_t weft_float_mode(void)
{
#if defined(__x86_64__)
    uint16_t x87;
    __asm__ volatile("fnstcw %0" : "=m"(x87));
    return (uint64_t)x87 << 32 | __builtin_ia32_stmxcsr();
#else
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
#endif
}

static inline void weft_float_set_mode(uint64_t mode)
{
#if defined(__x86_64__)
    uint16_t x87 = (uint16_t)(mode >> 32);
    __asm__ volatile("fldcw %0" : : "m"(x87));
    __builtin_ia32_ldmxcsr((uint32_t)mode);
#else
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
#endif
}

/* Copies up to 64 bytes with two overlapping moves, and no call. */
WEFT_INLINE void weft_copy_small(void *to, const void *from, size_t bytes)
{
    char *out = to;
    const char *in = from;
    if (bytes - 8 <= 8) {
        memcpy(out, in, 8);
        memcpy(out + bytes - 8, in + bytes - 8, 8);
    } else if (bytes > 32) {
        memcpy(out, in, 32);
        memcpy(out + bytes - 32, in + bytes - 32, 32);
    } else if (bytes > 16) {
        memcpy(out, in, 16);
        memcpy(out + bytes - 16, in + bytes - 16, 16);
    } else if (bytes >= 4) {
        memcpy(out, in, 4);
        memcpy(out + bytes - 4, in + bytes - 4, 4);
    } else if (bytes) {
        out[0] = in[0];
        out[bytes / 2] = in[bytes / 2];
        out[bytes - 1] = in[bytes - 1];
    }
}

WEFT_INLINE void weft_copy(void *to, const void *from, int64_t bytes)
{
    if (bytes <= 64)
        weft_copy_small(to, from, (size_t)bytes);
    else
        memcpy(to, from, (size_t)bytes);
}
