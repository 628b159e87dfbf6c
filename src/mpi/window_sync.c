/* MPI's rules for opening and closing epochs. */
#include "mpi/api.h"
#include "mpi/group.h"
#include "mpi/request.h"
#include "mpi/window.h"

WEFT_COLD static int out_of_turn(const char *cause) { return WEFT_FAIL(WEFT_ERR_RMA_SYNC, "%s", cause); }

int weft_win_not_locked(int rank)
{
    return WEFT_FAIL(WEFT_ERR_RMA_SYNC, "this rank has not locked rank %d of the window", rank);
}

WEFT_INLINE int check_assertion(int assertion, int allowed)
{
    return assertion & ~allowed
               ? WEFT_FAIL(WEFT_ERR_ASSERT, "assert is %#x, which has a mode that this call does not take", assertion)
               : WEFT_SUCCESS;
}

/* A fence that no access followed opened no epoch. */
WEFT_INLINE int leave_fence(weft_win *win)
{
    if (WEFT_UNLIKELY(win->fenced)) {
        if (win->fence_used)
            return out_of_turn("accesses since the last fence have not been closed by another");
        win->fenced = false;
    }
    return WEFT_SUCCESS;
}

int weft_mpi_win_fence(int assertion, weft_win *win)
{
    WEFT_TRY(
        check_assertion(assertion, WEFT_MODE_NOSTORE | WEFT_MODE_NOPUT | WEFT_MODE_NOPRECEDE | WEFT_MODE_NOSUCCEED));
    if (win->locks || win->locked_all || win->access.open || win->exposure.open)
        return out_of_turn("a fence cannot come within a lock, a start or a post");
    weft_window_fence(&win->window);
    win->fenced = !(assertion & WEFT_MODE_NOSUCCEED);
    atomic_store_explicit(&win->fence_used, false, memory_order_relaxed);
    return WEFT_SUCCESS;
}

/* Post, start, complete and wait */

static int open_epoch(weft_win *win, const weft_group *group, weft_win_epoch *epoch)
{
    if (epoch->open)
        return out_of_turn("the last such epoch is still open");
    int *ranks = weft_group_ranks_in(group, &win->comm->team.context);
    for (int i = 0; i < group->size; i++)
        if (ranks[i] == WEFT_UNDEFINED) {
            free(ranks);
            return WEFT_FAIL(WEFT_ERR_GROUP, "rank %d of the group is not in the window", i);
        }
    *epoch = (weft_win_epoch){true, group->size, ranks};
    return WEFT_SUCCESS;
}

static void close_epoch(weft_win_epoch *epoch)
{
    free(epoch->ranks);
    *epoch = (weft_win_epoch){0};
}

int weft_mpi_win_post(weft_group *group, int assertion, weft_win *win)
{
    WEFT_TRY(check_assertion(assertion, WEFT_MODE_NOCHECK | WEFT_MODE_NOSTORE | WEFT_MODE_NOPUT));
    WEFT_TRY(open_epoch(win, group, &win->exposure));
    for (int i = 0; i < group->size; i++)
        weft_window_post(&win->window, win->exposure.ranks[i]);
    return WEFT_SUCCESS;
}

int weft_mpi_win_start(weft_group *group, int assertion, weft_win *win)
{
    WEFT_TRY(check_assertion(assertion, WEFT_MODE_NOCHECK));
    if (win->locks || win->locked_all)
        return out_of_turn("a start cannot come within a lock");
    WEFT_TRY(leave_fence(win));
    WEFT_TRY(open_epoch(win, group, &win->access));
    for (int i = 0; i < group->size; i++) {
        int rank = win->access.ranks[i];
        weft_window_start(&win->window, rank);
        win->window.targets[rank].epoch = WEFT_START_EPOCH_UNPOSTED;
        /* After a start, a shared window's memory may be used directly, with no call to wait in. */
        if (win->flavor == WEFT_WIN_FLAVOR_SHARED && rank != win->window.rank)
            weft_window_await_post(&win->window, rank);
    }
    return WEFT_SUCCESS;
}

int weft_mpi_win_complete(weft_win *win)
{
    if (!win->access.open)
        return out_of_turn("MPI_Win_start has not been called");
    for (int i = 0; i < win->access.count; i++) {
        weft_window_complete(&win->window, win->access.ranks[i]);
        win->window.targets[win->access.ranks[i]].epoch = WEFT_NO_EPOCH;
    }
    close_epoch(&win->access);
    return WEFT_SUCCESS;
}

int weft_mpi_win_wait(weft_win *win)
{
    if (!win->exposure.open)
        return out_of_turn("MPI_Win_post has not been called");
    for (int i = 0; i < win->exposure.count; i++)
        weft_window_await_completion(&win->window, win->exposure.ranks[i]);
    close_epoch(&win->exposure);
    return WEFT_SUCCESS;
}

int weft_mpi_win_test(weft_win *win, int *flag)
{
    *flag = true;
    for (int i = 0; i < win->exposure.count && *flag; i++)
        *flag = weft_window_has_completed(&win->window, win->exposure.ranks[i]);
    if (*flag)
        return weft_mpi_win_wait(win);
    weft_mpi_poll(win->window.lane);
    return WEFT_SUCCESS;
}

/* Locks */

WEFT_INLINE void count_locks(weft_win *win, int change)
{
    weft_lock_acquire(&win->window.lane->lock);
    win->locks += change;
    weft_lock_release(&win->window.lane->lock);
}

WEFT_INLINE void lock_target(weft_win *win, int rank, bool exclusive, int assertion)
{
    if (!assertion)
        weft_window_lock(&win->window, rank, exclusive);
    win->window.targets[rank].epoch = assertion   ? WEFT_UNCHECKED_LOCK
                                      : exclusive ? WEFT_EXCLUSIVE_LOCK
                                                  : WEFT_SHARED_LOCK;
}

WEFT_INLINE void unlock_target(weft_win *win, int rank)
{
    int epoch = win->window.targets[rank].epoch;
    win->window.targets[rank].epoch = WEFT_NO_EPOCH;
    if (epoch == WEFT_UNCHECKED_LOCK)
        weft_window_flush(&win->window, rank);
    else
        weft_window_unlock(&win->window, rank, epoch == WEFT_EXCLUSIVE_LOCK);
}

int weft_mpi_win_lock(int type, int rank, int assertion, weft_win *win)
{
    WEFT_TRY(check_assertion(assertion, WEFT_MODE_NOCHECK));
    if (type != WEFT_LOCK_EXCLUSIVE && type != WEFT_LOCK_SHARED)
        return WEFT_FAIL(WEFT_ERR_LOCKTYPE, "lock_type is %d; it must be MPI_LOCK_EXCLUSIVE or MPI_LOCK_SHARED", type);
    if (rank == WEFT_PROC_NULL)
        return WEFT_SUCCESS;
    if (win->access.open || win->window.targets[rank].epoch)
        return out_of_turn("the target is already locked, or a start is open");
    WEFT_TRY(leave_fence(win));
    lock_target(win, rank, type == WEFT_LOCK_EXCLUSIVE, assertion);
    count_locks(win, 1);
    return WEFT_SUCCESS;
}

int weft_mpi_win_unlock(int rank, weft_win *win)
{
    if (rank == WEFT_PROC_NULL)
        return WEFT_SUCCESS;
    if (win->locked_all || win->window.targets[rank].epoch < WEFT_UNCHECKED_LOCK)
        return weft_win_not_locked(rank);
    unlock_target(win, rank);
    count_locks(win, -1);
    return WEFT_SUCCESS;
}

/* Taking the locks in rank order keeps two such calls from deadlocking behind waiting writers. */
int weft_mpi_win_lock_all(int assertion, weft_win *win)
{
    WEFT_TRY(check_assertion(assertion, WEFT_MODE_NOCHECK));
    if (win->access.open || win->locks || win->locked_all)
        return out_of_turn("a target is already locked, or a start is open");
    WEFT_TRY(leave_fence(win));
    for (int rank = 0; rank < win->window.size; rank++)
        lock_target(win, rank, false, assertion);
    win->locked_all = true;
    return WEFT_SUCCESS;
}

int weft_mpi_win_unlock_all(weft_win *win)
{
    if (!win->locked_all)
        return out_of_turn("MPI_Win_lock_all has not been called");
    weft_window_drain(&win->window, WEFT_ALL_TARGETS);
    for (int rank = 0; rank < win->window.size; rank++)
        unlock_target(win, rank);
    win->locked_all = false;
    return WEFT_SUCCESS;
}

int weft_mpi_win_flush_local_all(weft_win *win)
{
    if (!win->locked_all && !win->locks)
        return out_of_turn("a flush needs a lock");
    weft_window_drain(&win->window, WEFT_ALL_TARGETS);
    return WEFT_SUCCESS;
}

int weft_mpi_win_flush_all(weft_win *win)
{
    WEFT_TRY(weft_mpi_win_flush_local_all(win));
    weft_fence(); /* as in weft_window_flush() */
    return WEFT_SUCCESS;
}

/* Programs call this in a loop until their window changes, so it must let others run. */
int weft_mpi_win_sync(weft_win *win)
{
    weft_fence(); /* orders this rank's own loads and stores of the window */
    weft_mpi_poll(win->window.lane);
    return WEFT_SUCCESS;
}
