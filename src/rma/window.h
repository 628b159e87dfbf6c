/* A window is memory that each member of a team exposes to the others. Nothing here needs the target's application:
 * locks and counters are in shared memory, and data are reached by loads and stores, by the kernel's copy, or by a
 * message that the target's helper answers. These functions take the lane's lock themselves. */
#pragma once

#include "base/spinlock.h"
#include "rma/heap.h"
#include "team/team.h"

/* What one rank keeps about another, in the first one's control block. */
typedef struct {
    _Atomic uint32_t posts, completes; /* that the other has made towards it */
    uint32_t batches;                  /* of the other's that are executed or withdrawn; under `update_lock` */
} weft_pair_counters;

/* Memory attached to a dynamic window. */
typedef struct {
    uint64_t address;
    int64_t bytes;
    weft_extent extent; /* that holds it, if it can be mapped */
} weft_region;

enum { WEFT_MAX_REGIONS = 1 << 16 };

/* One rank's part of a window's shared state. */
typedef struct {
    /* A fair readers-writer lock. Each word counts writers in its low half and readers in its high half. */
    _Alignas(WEFT_APART) _Atomic uint64_t lock_requests;
    _Atomic uint64_t lock_releases;
    _Atomic uint32_t lock_waiters;
    /* Every accumulate holds this, whatever its size and path, which makes them atomic towards each other. */
    _Alignas(WEFT_APART) weft_spinlock update_lock;
    int32_t region_count; /* under `update_lock`, as are the regions */
    _Alignas(WEFT_APART) weft_pair_counters pairs[];
} weft_window_control;

/* What a rank tells the others about its memory. */
typedef struct {
    uint64_t address;
    int64_t bytes, unit;
    weft_extent extent;
    uint32_t slot; /* in its lane's table of windows */
} weft_exposure;

typedef struct {
    weft_exposure exposure;
    _Atomic bool mapped;
    uint8_t epoch; /* for the interface above */
    int64_t shift; /* from the owner's addresses to this process's, if mapped */
    weft_window_control *control;
    struct weft_rma_queue *queue;
    uint32_t starts, posts; /* that this rank has made towards the target */
} weft_target;

typedef enum { WEFT_WINDOW_GIVEN, WEFT_WINDOW_ALLOCATED, WEFT_WINDOW_ADJACENT, WEFT_WINDOW_DYNAMIC } weft_window_kind;

typedef struct {
    weft_extent extent;
    char *local;
} weft_mapped_extent;

typedef struct weft_window {
    weft_target *targets;
    int size, rank;
    weft_window_kind kind;
    weft_team *team;
    weft_lane *lane;
    _Atomic int busy_queues; /* written under the lane's lock */
    weft_node queues;        /* those that are busy */
    weft_commons control, memory;
    WEFT_VECTOR(weft_mapped_extent) mapped;
    /* What a small operation has lately cost by each path, in nanoseconds. */
    int64_t kernel_call_time, message_time;
    uint32_t small_flushes;
} weft_window;

/* Collective over TEAM, which must serve this window alone. BASE is used only by WEFT_WINDOW_GIVEN.
 * WEFT_WINDOW_ADJACENT is allocated with no gaps between the ranks' parts. All ranks fail if one does. */
int weft_window_create(weft_window *window, weft_team *team, weft_window_kind kind, void *base, int64_t bytes,
                       int64_t unit);
void weft_window_destroy(weft_window *window);

int weft_window_attach(weft_window *window, void *base, int64_t bytes);
int weft_window_detach(weft_window *window, const void *base);

/* The attached region of RANK that holds all of BYTES from ADDRESS. Its size is 0 if there is none. */
weft_region weft_window_region(weft_window *window, int rank, uint64_t address, int64_t bytes);

/* Whether loads and stores reach the BYTES at RANK's ADDRESS. If so, *SHIFT turns its addresses into local ones. */
bool weft_window_map(weft_window *window, int rank, uint64_t address, int64_t bytes, int64_t *shift);

/* Completes this rank's operations towards RANK, or towards all, at both ends. */
void weft_window_flush_slowly(weft_window *window, int rank);
enum { WEFT_ALL_TARGETS = -1 };

WEFT_INLINE void weft_window_drain(weft_window *window, int rank)
{
    /* Acquire pairs with the release by whichever thread emptied the last queue. */
    if (WEFT_UNLIKELY(atomic_load_explicit(&window->busy_queues, memory_order_acquire)))
        weft_window_flush_slowly(window, rank);
}

WEFT_INLINE void weft_window_flush(weft_window *window, int rank)
{
    weft_window_drain(window, rank);
    weft_fence(); /* stores to mapped memory come before this rank's later loads */
}

/* Synchronisation */

void weft_window_lock(weft_window *window, int rank, bool exclusive);
void weft_window_unlock(weft_window *window, int rank, bool exclusive);
void weft_window_fence(weft_window *window);

/* A target posts to each origin, and an origin starts and completes towards each target. None of these waits. */
void weft_window_post(weft_window *window, int origin);
void weft_window_start(weft_window *window, int target);
void weft_window_complete(weft_window *window, int target);

/* These wait for the other side's latest post, or for its completion. */
void weft_window_await_post(weft_window *window, int target);
void weft_window_await_completion(weft_window *window, int origin);
bool weft_window_has_completed(const weft_window *window, int origin);
