/* Making and freeing windows, and questions about them. */
#include "mpi/window.h"

#include "mpi/api.h"
#include "mpi/attribute.h"
#include "mpi/group.h"

static const char *const known_hints[] = {
    "no_locks",
    "false",
    "accumulate_ordering",
    "rar,raw,war,waw",
    "accumulate_ops",
    "same_op_no_op",
    "mpi_accumulate_granularity",
    "0",
    "same_size",
    "false",
    "same_disp_unit",
    "false",
    "alloc_shared_noncontig",
    "false",
    NULL,
};

static char *own_base(const weft_win *win) { return (char *)win->window.targets[win->window.rank].exposure.address; }

static int create(int flavor, weft_window_kind kind, void *base, int64_t bytes, int64_t unit, const weft_info *info,
                  weft_comm *parent, weft_win **result)
{
    WEFT_TRY(weft_comm_require_one_job(parent));
    if (bytes < 0)
        return WEFT_FAIL(WEFT_ERR_SIZE, "size is %lld; it must not be negative", (long long)bytes);
    if (unit < 1)
        return WEFT_FAIL(WEFT_ERR_DISP, "disp_unit is %lld; it must be positive", (long long)unit);
    weft_comm *comm;
    WEFT_TRY(weft_mpi_comm_split(parent, 0, 0, &comm));
    weft_win *win = WEFT_NEW(weft_win);
    *win = (weft_win){.subject.object.kind = WEFT_KIND_WIN,
                      .comm = comm,
                      .flavor = flavor,
                      .model = WEFT_WIN_UNIFIED,
                      .unit = (int)unit,
                      .bytes = bytes};
    int error = weft_window_create(&win->window, &comm->team, kind, base, bytes, unit);
    if (error) {
        weft_comm_release(comm);
        free(win);
        return error;
    }
    comm->team.context.owner = *result = win;
    weft_hints_update(&win->hints, known_hints, info);
    return WEFT_SUCCESS;
}

int weft_mpi_win_create(void *base, int64_t bytes, int64_t unit, weft_info *info, weft_comm *comm, weft_win **win)
{
    return create(WEFT_WIN_FLAVOR_CREATE, WEFT_WINDOW_GIVEN, base, bytes, unit, info, comm, win);
}

int weft_mpi_win_allocate(int64_t bytes, int64_t unit, weft_info *info, weft_comm *comm, void *base, weft_win **win)
{
    WEFT_TRY(create(WEFT_WIN_FLAVOR_ALLOCATE, WEFT_WINDOW_ALLOCATED, NULL, bytes, unit, info, comm, win));
    *(void **)base = own_base(*win);
    return WEFT_SUCCESS;
}

/* The parts are always adjacent: ranks could disagree about the hint that allows gaps. */
int weft_mpi_win_allocate_shared(int64_t bytes, int64_t unit, weft_info *info, weft_comm *comm, void *base,
                                 weft_win **win)
{
    WEFT_TRY(create(WEFT_WIN_FLAVOR_SHARED, WEFT_WINDOW_ADJACENT, NULL, bytes, unit, info, comm, win));
    *(void **)base = own_base(*win);
    return WEFT_SUCCESS;
}

int weft_mpi_win_create_dynamic(weft_info *info, weft_comm *comm, weft_win **win)
{
    return create(WEFT_WIN_FLAVOR_DYNAMIC, WEFT_WINDOW_DYNAMIC, NULL, 0, 1, info, comm, win);
}

int weft_mpi_win_free(weft_win **handle)
{
    weft_win *win = *handle;
    if (win->locks || win->locked_all || win->access.open || win->exposure.open)
        return WEFT_FAIL(WEFT_ERR_RMA_SYNC, "the window is still in an epoch");
    WEFT_TRY(weft_attributes_clear(&win->subject));
    weft_window_destroy(&win->window);
    win->comm->team.context.owner = NULL;
    weft_comm_release(win->comm);
    weft_errhandler_drop(win->subject.errhandler);
    weft_info_clear(&win->hints);
    weft_object_retire(&win->subject.object);
    free(win);
    *handle = NULL;
    return WEFT_SUCCESS;
}

static int require_dynamic(const weft_win *win)
{
    return win->flavor == WEFT_WIN_FLAVOR_DYNAMIC ? WEFT_SUCCESS
                                                  : WEFT_FAIL(WEFT_ERR_RMA_FLAVOR, "the window is not dynamic");
}

int weft_mpi_win_attach(weft_win *win, void *base, int64_t bytes)
{
    WEFT_TRY(require_dynamic(win));
    if (bytes < 0)
        return WEFT_FAIL(WEFT_ERR_SIZE, "size is %lld; it must not be negative", (long long)bytes);
    return weft_window_attach(&win->window, base, bytes);
}

int weft_mpi_win_detach(weft_win *win, const void *base)
{
    WEFT_TRY(require_dynamic(win));
    return weft_window_detach(&win->window, base);
}

int weft_mpi_win_shared_query(weft_win *win, int rank, int64_t *bytes, int64_t *unit, void *base)
{
    weft_window *window = &win->window;
    if (win->flavor == WEFT_WIN_FLAVOR_DYNAMIC)
        return WEFT_FAIL(WEFT_ERR_RMA_FLAVOR, "a dynamic window has no memory to share");
    if (rank == WEFT_PROC_NULL)
        for (rank = 0; rank < window->size - 1 && !window->targets[rank].exposure.bytes;)
            rank++;
    const weft_exposure *exposure = &window->targets[rank].exposure;
    int64_t shift;
    bool placeless = !exposure->bytes && weft_info_is_true(&win->hints, "alloc_shared_noncontig");
    bool mapped = !placeless && weft_window_map(window, rank, exposure->address, exposure->bytes, &shift);
    *bytes = mapped ? exposure->bytes : 0;
    *unit = exposure->unit;
    *(void **)base = mapped ? weft_offset((char *)exposure->address, shift) : NULL;
    return WEFT_SUCCESS;
}

int weft_mpi_win_get_group(weft_win *win, weft_group **group) { return weft_mpi_comm_group(win->comm, group); }
int weft_mpi_win_set_name(weft_win *win, const char *name) { return weft_mpi_comm_set_name(win->comm, name); }
int weft_mpi_win_get_name(weft_win *win, char *name, int *length)
{
    *length = weft_copy_text(name, WEFT_MAX_OBJECT_NAME, win ? win->comm->team.context.name : "MPI_WIN_NULL");
    return WEFT_SUCCESS;
}

int weft_mpi_win_set_info(weft_win *win, weft_info *info)
{
    weft_hints_update(&win->hints, known_hints, info);
    return WEFT_SUCCESS;
}

int weft_mpi_win_get_info(weft_win *win, weft_info **info)
{
    *info = weft_hints_report(&win->hints, known_hints);
    return WEFT_SUCCESS;
}

int weft_mpi_win_get_attr(weft_win *win, int key, void *value, int *flag)
{
    void *const predefined[] = {own_base(win), &win->unit, &win->bytes, &win->flavor, &win->model};
    _Static_assert(WEFT_WIN_MODEL - WEFT_WIN_BASE == 4, "the keys are in the order above");
    if (key < WEFT_WIN_BASE || key > WEFT_WIN_MODEL)
        return weft_mpi_get_attr(&win->subject, key, value, flag);
    *(void **)value = predefined[key - WEFT_WIN_BASE];
    *flag = true;
    return WEFT_SUCCESS;
}
