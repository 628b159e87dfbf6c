#include "base/kernel.h"

#include <limits.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

void weft_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t timeout)
{
    struct timespec span = {timeout / WEFT_SECOND, timeout % WEFT_SECOND};
    syscall(SYS_futex, word, FUTEX_WAIT, expected, timeout == WEFT_FOREVER ? NULL : &span, NULL, 0);
}

void weft_futex_wake(_Atomic uint32_t *word) { syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0); }

static bool membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; }

bool weft_heavy_fence_register(weft_fence_scope scope)
{
    return membarrier(scope == WEFT_FENCE_PROCESS ? MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED
                                                  : MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED);
}

void weft_heavy_fence(weft_fence_scope scope)
{
    if (membarrier(scope == WEFT_FENCE_PROCESS ? MEMBARRIER_CMD_PRIVATE_EXPEDITED : MEMBARRIER_CMD_GLOBAL_EXPEDITED))
        return;
    /* A filter installed after registration refuses the call. Store buffers drain in microseconds. */
    weft_fence();
    for (int64_t end = weft_clock() + WEFT_MILLISECOND; weft_clock() < end;)
        usleep(1000);
}
