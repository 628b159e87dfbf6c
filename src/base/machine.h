/* What the machine, and this process's cgroup, can supply. */
#pragma once

#include "base/compiler.h"

/* The number in the file that FORMAT names, or FALLBACK. */
WEFT_PRINTF(2) int64_t weft_read_number(int64_t fallback, const char *format, ...);

/* The cores' worth of time that cgroup quotas allow, rounded down to at least 1; INT32_MAX without a quota. */
int weft_machine_cpu_quota(void);

/* Bytes that can still be allocated without the kernel killing a process. */
int64_t weft_machine_free_memory(void);

/* Where a CPU sits. CPUs that share a part have the same number for it. */
typedef struct {
    int package, numa, cache, core; /* cache is the last level */
} weft_place;

weft_place weft_machine_place(int cpu);
