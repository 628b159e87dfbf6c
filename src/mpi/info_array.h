/* A caller's array of info handles, in whatever ABI it uses. */
#pragma once

#include <stdint.h>

/* The binding has checked every handle. `at` gives NULL for MPI_INFO_NULL. */
typedef struct {
    const void *handles;
    struct weft_info *(*at)(const void *handles, int64_t index);
} weft_infos;
