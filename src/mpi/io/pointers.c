/* Where accesses go: setting a file's view, and its individual and shared pointers. */
#include "collective/collective.h"
#include "mpi/api.h"
#include "mpi/io/file.h"
#include "mpi/window.h"
#include "rma/access.h"

enum { DISPLACEMENT_CURRENT = -1 };

/* The shared pointer is one word of a window, so moving it needs nothing of another rank's application. */
static int64_t update_shared(weft_file *file, weft_operation operation, int64_t operand)
{
    weft_window *window = &file->shared_pointer->window;
    int64_t before = 0, address = (int64_t)window->targets[0].exposure.address;
    weft_rma_access(window, &(weft_access){.target = weft_bytes(weft_offset(NULL, address), sizeof before),
                                           .low = address,
                                           .high = address + (int64_t)sizeof before,
                                           .origin = weft_bytes(&operand, sizeof operand),
                                           .result = weft_bytes(&before, sizeof before),
                                           .atomic = true,
                                           .operation = operation,
                                           .element = WEFT_I64,
                                           .element_bytes = sizeof before});
    weft_window_flush(window, 0);
    return before;
}

static int64_t read_shared(weft_file *file) { return update_shared(file, WEFT_SUM, 0); }

/* Collective. The ranks must have met since they last used the pointer. */
static void set_pointers(weft_file *file, int64_t units)
{
    file->pointer = units;
    if (weft_comm_rank(file->comm) == 0)
        update_shared(file, WEFT_REPLACE, units);
    weft_team_barrier(&file->comm->team);
}

int weft_file_make_pointers(weft_file *file, int64_t start)
{
    void *base;
    int64_t bytes = weft_comm_rank(file->comm) ? 0 : sizeof(int64_t);
    WEFT_TRY(weft_mpi_win_allocate(bytes, 1, NULL, file->comm, &base, &file->shared_pointer));
    set_pointers(file, start);
    return WEFT_SUCCESS;
}

void weft_file_free_pointers(weft_file *file) { weft_mpi_win_free(&file->shared_pointer); }

static int64_t claim_in_order(weft_file *file, int64_t units)
{
    weft_team *team = &file->comm->team;
    int64_t *all = WEFT_NEW_ARRAY(int64_t, team->context.size), before = 0, total = 0, start = 0;
    weft_team_allgather(team, &units, all, sizeof units);
    for (int rank = 0; rank < team->context.size; rank++) {
        before += rank < team->context.rank ? all[rank] : 0;
        total += all[rank];
    }
    free(all);
    if (team->context.rank == 0)
        start = update_shared(file, WEFT_SUM, total);
    weft_team_bcast(team, 0, &start, sizeof start);
    return start + before;
}

int64_t weft_file_claim(weft_file *file, int way, int64_t units)
{
    if (way & WEFT_FILE_ORDERED)
        return claim_in_order(file, units);
    return way & WEFT_FILE_SHARED ? update_shared(file, WEFT_SUM, units) : atomic_fetch_add(&file->pointer, units);
}

/* Seeking */

/* The first etype that has no byte in the file. */
static int find_end(const weft_file *file, int64_t *units)
{
    int64_t size;
    WEFT_TRY(weft_storage_size(&file->storage, &size));
    *units = weft_divide_up(weft_view_position(&file->view, size, 0, file->view.limit), file->view.unit);
    return WEFT_SUCCESS;
}

/* Changes *UNITS, which is where a pointer is, to where it is to be. */
static int aim(const weft_file *file, int64_t offset, int whence, int64_t *units)
{
    WEFT_TRY(weft_file_require_seekable(file));
    if (whence == WEFT_SEEK_END)
        WEFT_TRY(find_end(file, units));
    else if (whence == WEFT_SEEK_SET)
        *units = 0;
    else if (whence != WEFT_SEEK_CUR)
        return WEFT_FAIL(WEFT_ERR_ARG, "whence is %d; it must be MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END", whence);
    if (__builtin_add_overflow(*units, offset, units) || *units < 0)
        return WEFT_FAIL(WEFT_ERR_ARG, "offset is %lld, which leads out of the view", (long long)offset);
    return WEFT_SUCCESS;
}

int weft_mpi_file_seek(weft_file *file, int64_t offset, int whence)
{
    int64_t units = file->pointer;
    WEFT_TRY(aim(file, offset, whence, &units));
    file->pointer = units;
    return WEFT_SUCCESS;
}

int weft_mpi_file_seek_shared(weft_file *file, int64_t offset, int whence)
{
    int error = weft_file_agree_on(file, WEFT_SUCCESS, "offset", offset);
    if (!error && weft_comm_rank(file->comm) == 0) {
        int64_t units = read_shared(file);
        if (!(error = aim(file, offset, whence, &units)))
            update_shared(file, WEFT_REPLACE, units);
    }
    return weft_file_agree(file, error);
}

int weft_mpi_file_get_position(weft_file *file, int64_t *units)
{
    *units = file->pointer;
    return weft_file_require_seekable(file);
}

int weft_mpi_file_get_position_shared(weft_file *file, int64_t *units)
{
    *units = read_shared(file);
    return WEFT_SUCCESS;
}

int weft_mpi_file_get_byte_offset(weft_file *file, int64_t units, int64_t *offset)
{
    const weft_view *view = &file->view;
    if (units < 0 || (units && units >= view->limit / view->unit))
        return WEFT_FAIL(WEFT_ERR_ARG, "offset is %lld, which is not in the view", (long long)units);
    *offset = weft_view_offset(view, units * view->unit);
    return WEFT_SUCCESS;
}

/* Views */

static int begin_view(weft_file *file, weft_view *view, const char *datarep)
{
    if (file->mode & WEFT_MODE_SEQUENTIAL) {
        if (view->displacement != DISPLACEMENT_CURRENT)
            return WEFT_FAIL(WEFT_ERR_ARG, "disp must be MPI_DISPLACEMENT_CURRENT for a sequential file");
        WEFT_TRY(weft_mpi_file_get_byte_offset(file, read_shared(file), &view->displacement));
    }
    if (view->displacement < 0)
        return WEFT_FAIL(WEFT_ERR_ARG, "disp is %lld; it must not be negative", (long long)view->displacement);
    if (!view->datarep)
        return WEFT_FAIL(WEFT_ERR_UNSUPPORTED_DATAREP, "there is no data representation \"%s\"", datarep);
    return weft_view_begin(view, !(file->mode & WEFT_MODE_RDONLY));
}

int weft_mpi_file_set_view(weft_file *file, int64_t displacement, weft_type *etype, weft_type *filetype,
                           const char *datarep, weft_info *info)
{
    weft_view view = {displacement, etype, filetype, weft_datarep_find(datarep)};
    weft_file_drain(file);
    if (file->mode & WEFT_MODE_SEQUENTIAL) /* the shared pointer must have come to rest */
        weft_team_barrier(&file->comm->team);
    int own_error = begin_view(file, &view, datarep), error = weft_file_agree(file, own_error);
    if (error) {
        if (!own_error)
            weft_view_end(&view);
        return error;
    }
    weft_view_end(&file->view);
    file->view = view;
    set_pointers(file, 0);
    return weft_mpi_file_set_info(file, info);
}

int weft_mpi_file_get_view(weft_file *file, int64_t *displacement, weft_type **etype, weft_type **filetype,
                           char *datarep)
{
    *displacement = file->view.displacement;
    *etype = weft_type_share(file->view.etype);
    *filetype = weft_type_share(file->view.filetype);
    weft_copy_text(datarep, WEFT_MAX_DATAREP_STRING, file->view.datarep->name);
    return WEFT_SUCCESS;
}

int weft_mpi_file_get_type_extent(weft_file *file, weft_type *type, int64_t *extent)
{
    weft_type *stored;
    WEFT_TRY(weft_datarep_stored_type(file->view.datarep, type, &stored));
    *extent = weft_type_extent(stored);
    weft_type_drop(stored);
    return WEFT_SUCCESS;
}
