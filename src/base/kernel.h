/* The few services of Linux that the C library does not wrap: futexes and asymmetric fences. Also the clock. */
#pragma once

#include <time.h>

#include "base/compiler.h"

#define WEFT_MICROSECOND INT64_C(1000)
#define WEFT_MILLISECOND INT64_C(1000000)
#define WEFT_SECOND INT64_C(1000000000)
#define WEFT_FOREVER INT64_C(-1)

/* Nanoseconds on a clock that all processes of a machine share. */
static inline int64_t weft_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * WEFT_SECOND + now.tv_nsec;
}

/* Sleeps while *WORD is EXPECTED, for at most TIMEOUT nanoseconds. The word may be in shared memory. */
void weft_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t timeout);
void weft_futex_wake(_Atomic uint32_t *word);

/* A heavy fence makes other threads execute a full fence, so that their fast paths need none. */
typedef enum { WEFT_FENCE_PROCESS, WEFT_FENCE_MACHINE } weft_fence_scope;

/* Lets heavy fences of SCOPE reach this process; false where the kernel refuses. Quick before threads exist. */
bool weft_heavy_fence_register(weft_fence_scope scope);
void weft_heavy_fence(weft_fence_scope scope);
