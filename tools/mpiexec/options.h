/* The command line of mpiexec. */
#pragma once

#include "bootstrap/order.h"

typedef enum { BIND_SHARE, BIND_NONE, BIND_HWTHREAD, BIND_CORE, BIND_CACHE, BIND_NUMA, BIND_PACKAGE } binding;

typedef struct {
    WEFT_VECTOR(weft_program) programs;
    int ranks;
    int64_t timeout; /* nanoseconds, or 0 */
    bool tag_output;
    binding bind;
    /* With --adopt, a process that started alone hands over its memory, a listening socket and itself. */
    bool adopting;
    int memory, listener, process;
} options;

/* Settings for all programs go into this process's environment. A bad command line ends the process. */
options options_parse(int argc, char **argv);

/* Prints "mpiexec: ..." and exits with the status for a job that could not start. */
WEFT_PRINTF(1) _Noreturn void refuse(const char *format, ...);
