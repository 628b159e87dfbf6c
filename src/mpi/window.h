/* MPI's windows: its epochs and attributes, around the windows of src/rma. */
#pragma once

#include "mpi/comm.h"
#include "rma/window.h"

/* Why this rank may access a target. */
enum {
    WEFT_NO_EPOCH,
    WEFT_START_EPOCH_UNPOSTED, /* the target's post has not been seen yet */
    WEFT_START_EPOCH,
    WEFT_UNCHECKED_LOCK, /* MPI_MODE_NOCHECK: no lock was taken */
    WEFT_SHARED_LOCK,
    WEFT_EXCLUSIVE_LOCK,
};

/* The ranks of a post or a start. */
typedef struct {
    bool open;
    int count;
    int *ranks;
} weft_win_epoch;

struct weft_win {
    weft_subject subject;
    weft_window window;
    weft_comm *comm; /* its own */
    bool fenced;     /* a fence may have opened an epoch */
    _Atomic bool fence_used;
    _Atomic uint32_t reads;
    bool locked_all;
    int locks; /* under the lane's lock */
    weft_win_epoch access, exposure;
    int flavor, model, unit;
    int64_t bytes;
    weft_info hints;
};

WEFT_INLINE bool weft_is_target(const weft_win *win, int rank)
{
    return WEFT_LIKELY((unsigned)rank < (unsigned)win->window.size) || rank == WEFT_PROC_NULL;
}

WEFT_COLD int weft_win_not_locked(int rank);
