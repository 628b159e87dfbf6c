/* Making windows, and finding and mapping their memory. */
#include "rma/window.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "collective/collective.h"
#include "rma/queue.h"

/* Keys for the team's shared ranges. Boards use those with the top bit clear. */
#define CONTROL_KEY (UINT64_C(1) << 63)
#define MEMORY_KEY (CONTROL_KEY + 1)
enum { PAGE = 4096, MOST_MAPPED_REGIONS = 1024 };

static const weft_node_memory *node_of(const weft_window *window) { return &window->lane->engine->job->node; }

static int64_t counters_bytes(const weft_window *window)
{
    return weft_round_up((int64_t)(sizeof(weft_window_control) + (size_t)window->size * sizeof(weft_pair_counters)),
                         WEFT_APART);
}

static weft_region *regions_of(const weft_window *window, int rank)
{
    return (weft_region *)(void *)((char *)window->targets[rank].control + counters_bytes(window));
}

static void open_control(weft_window *window)
{
    int64_t each = counters_bytes(window) +
                   (window->kind == WEFT_WINDOW_DYNAMIC ? WEFT_MAX_REGIONS * (int64_t)sizeof(weft_region) : 0);
    window->control = weft_commons_join(node_of(window), window->team->identity, CONTROL_KEY, window->size,
                                        WEFT_APART + window->size * each);
    for (int rank = 0; rank < window->size; rank++)
        window->targets[rank].control = (void *)((char *)window->control.address + WEFT_APART + rank * each);
}

static uint32_t take_slot(weft_window *window)
{
    weft_lane *lane = window->lane;
    weft_lock_acquire(&lane->lock);
    int64_t slot = 0;
    while (slot < lane->windows.count && lane->windows.items[slot])
        slot++;
    if (slot == lane->windows.count)
        WEFT_PUSH(&lane->windows, NULL);
    lane->windows.items[slot] = window;
    weft_lock_release(&lane->lock);
    return (uint32_t)slot;
}

static void release(weft_window *window)
{
    weft_lock_acquire(&window->lane->lock);
    window->lane->windows.items[window->targets[window->rank].exposure.slot] = NULL;
    weft_lock_release(&window->lane->lock);
    for (int rank = 0; rank < window->size; rank++)
        weft_rma_queue_free(window->targets[rank].queue);
    for (int64_t i = 0; i < window->mapped.count; i++)
        weft_node_unmap(window->mapped.items[i].local, window->mapped.items[i].extent.bytes);
    if (window->memory.address)
        weft_commons_leave(node_of(window), &window->memory, window->size);
    weft_commons_leave(node_of(window), &window->control, window->size);
    free(window->mapped.items);
    free(window->targets);
}

/* Gives every rank the error of any. */
static int agree(weft_window *window, int error)
{
    int64_t worst = error;
    weft_team_allreduce(window->team, WEFT_MAX, &worst, 1);
    return error || !worst ? error : WEFT_FAIL((int)worst, "another rank could not get the window's memory");
}

/* Where each rank's part starts, after the page that the commons needs; the last is the end. */
static int64_t *lay_out(const weft_window *window)
{
    int64_t *starts = WEFT_NEW_ARRAY(int64_t, window->size + 1);
    starts[0] = PAGE;
    for (int rank = 0; rank < window->size; rank++) {
        int64_t bytes = weft_min(window->targets[rank].exposure.bytes, INT64_MAX / 4 / window->size);
        starts[rank + 1] = starts[rank] + (window->kind == WEFT_WINDOW_ADJACENT ? bytes : weft_round_up(bytes, PAGE));
    }
    return starts;
}

/* Takes the pages now, near this rank, so that a shortage is an error here and not a signal later. */
static int commit(const weft_window *window, int64_t start, int64_t bytes)
{
    if (bytes &&
        TEMP_FAILURE_RETRY(
            fallocate(node_of(window)->file, FALLOC_FL_KEEP_SIZE, (off_t)window->memory.offset + start, bytes)) &&
        (errno == ENOSPC || errno == ENOMEM))
        return WEFT_FAIL(WEFT_ERR_NO_MEM, "cannot get %lld bytes of shared memory: %s", (long long)bytes,
                         strerror(errno));
    return WEFT_SUCCESS;
}

static int allocate(weft_window *window, const int64_t *starts)
{
    int64_t total = starts[window->size];
    WEFT_TRY(agree(window, weft_heap_check_room(total)));
    window->memory = weft_commons_join(node_of(window), window->team->identity, MEMORY_KEY, window->size, total);
    for (int rank = 0; rank < window->size;
         rank++) { /* no message ever carries these addresses, so they can be local */
        weft_exposure *exposure = &window->targets[rank].exposure;
        bool has_place = exposure->bytes || (window->kind == WEFT_WINDOW_ADJACENT && total > PAGE);
        exposure->address = has_place ? (uintptr_t)window->memory.address + (uint64_t)starts[rank] : 0;
        window->targets[rank].mapped = true;
    }
    return agree(window, commit(window, starts[window->rank], window->targets[window->rank].exposure.bytes));
}

int weft_window_create(weft_window *window, weft_team *team, weft_window_kind kind, void *base, int64_t bytes,
                       int64_t unit)
{
    *window = (weft_window){
        .size = team->context.size, .rank = team->context.rank, .kind = kind, .team = team, .lane = team->context.lane};
    window->targets = WEFT_NEW_ARRAY(weft_target, window->size);
    weft_list_init(&window->queues);
    open_control(window);
    weft_exposure own = {(uintptr_t)base, bytes, unit, weft_heap_find(base, bytes), take_slot(window)};
    weft_exposure *all = WEFT_NEW_ARRAY(weft_exposure, window->size);
    weft_team_allgather(team, &own, all, sizeof own);
    for (int rank = 0; rank < window->size; rank++)
        window->targets[rank].exposure = all[rank];
    free(all);
    window->targets[window->rank].mapped = true;
    if (kind != WEFT_WINDOW_ALLOCATED && kind != WEFT_WINDOW_ADJACENT) {
        weft_team_barrier(team); /* no batch may come before its sender's slot is known */
        return WEFT_SUCCESS;
    }
    int64_t *starts = lay_out(window);
    int error = allocate(window, starts);
    free(starts);
    if (error)
        release(window);
    return error;
}

void weft_window_destroy(weft_window *window)
{
    weft_window_fence(window);
    release(window);
}

/* Dynamic windows */

/* The number of RANK's regions that start at or before ADDRESS. */
static int regions_up_to(const weft_window *window, int rank, uint64_t address)
{
    const weft_region *regions = regions_of(window, rank);
    int low = 0, high = window->targets[rank].control->region_count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (regions[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int insert_region(weft_window *window, weft_region region)
{
    int32_t *count = &window->targets[window->rank].control->region_count;
    int at = regions_up_to(window, window->rank, region.address);
    weft_region *next = regions_of(window, window->rank) + at;
    if (*count == WEFT_MAX_REGIONS)
        return WEFT_FAIL(WEFT_ERR_RMA_ATTACH, "a window can have %d regions attached on a rank", WEFT_MAX_REGIONS);
    if (region.bytes && ((at && next[-1].address + (uint64_t)next[-1].bytes > region.address) ||
                         (at < *count && next->bytes && region.address + (uint64_t)region.bytes > next->address)))
        return WEFT_FAIL(WEFT_ERR_RMA_ATTACH, "the %lld bytes at %p overlap memory that is already attached",
                         (long long)region.bytes, (void *)region.address);
    memmove(next + 1, next, (size_t)((*count)++ - at) * sizeof *next);
    *next = region;
    return WEFT_SUCCESS;
}

int weft_window_attach(weft_window *window, void *base, int64_t bytes)
{
    weft_spinlock *lock = &window->targets[window->rank].control->update_lock;
    weft_region region = {(uintptr_t)base, bytes, weft_heap_find(base, bytes)};
    weft_spinlock_acquire(lock);
    int error = insert_region(window, region);
    weft_spinlock_release(lock);
    return error;
}

int weft_window_detach(weft_window *window, const void *base)
{
    weft_window_control *control = window->targets[window->rank].control;
    weft_spinlock_acquire(&control->update_lock);
    int at = regions_up_to(window, window->rank, (uintptr_t)base);
    weft_region *next = regions_of(window, window->rank) + at;
    bool found = at && next[-1].address == (uintptr_t)base;
    if (found)
        memmove(next - 1, next, (size_t)(control->region_count-- - at) * sizeof *next);
    weft_spinlock_release(&control->update_lock);
    return found ? WEFT_SUCCESS : WEFT_FAIL(WEFT_ERR_BASE, "no memory is attached at %p", base);
}

weft_region weft_window_region(weft_window *window, int rank, uint64_t address, int64_t bytes)
{
    weft_window_control *control = window->targets[rank].control;
    const weft_region *regions = regions_of(window, rank);
    weft_spinlock_acquire(&control->update_lock);
    int at = regions_up_to(window, rank, address);
    while (at && !regions[at - 1].bytes)
        at--;
    weft_region region = at ? regions[at - 1] : (weft_region){0};
    /* Regions that touch count as one, which is mapped only if one extent holds both. */
    for (; at < control->region_count && region.address + (uint64_t)region.bytes < address + (uint64_t)bytes &&
           regions[at].address == region.address + (uint64_t)region.bytes;
         at++) {
        region.bytes += regions[at].bytes;
        region.extent.offset *= region.extent.offset == regions[at].extent.offset;
    }
    weft_spinlock_release(&control->update_lock);
    return address + (uint64_t)bytes <= region.address + (uint64_t)region.bytes ? region : (weft_region){0};
}

/* Mapping */

static char *map_extent(weft_window *window, const weft_extent *extent)
{
    for (int64_t i = window->mapped.count - 1; i >= 0; i--)
        if (window->mapped.items[i].extent.offset == extent->offset)
            return window->mapped.items[i].local;
    if (window->kind == WEFT_WINDOW_DYNAMIC && window->mapped.count == MOST_MAPPED_REGIONS)
        return NULL;
    char *local = weft_node_map(node_of(window), extent->offset, extent->bytes);
    if (local)
        WEFT_PUSH(&window->mapped, (weft_mapped_extent){*extent, local});
    return local;
}

bool weft_window_map(weft_window *window, int rank, uint64_t address, int64_t bytes, int64_t *shift)
{
    weft_target *target = &window->targets[rank];
    if (target->mapped) {
        *shift = target->shift;
        return true;
    }
    bool dynamic = window->kind == WEFT_WINDOW_DYNAMIC;
    weft_extent extent = dynamic ? weft_window_region(window, rank, address, bytes).extent : target->exposure.extent;
    if (!extent.offset)
        return false;
    weft_lock_acquire(&window->lane->lock);
    char *local = map_extent(window, &extent);
    *shift = (int64_t)((uintptr_t)local - extent.address);
    if (local && !dynamic && !target->mapped) {
        target->shift = *shift;
        target->mapped = true;
    }
    weft_lock_release(&window->lane->lock);
    return local;
}
