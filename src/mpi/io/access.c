/* Reading and writing, in the blocking, nonblocking and split forms. An access that must wait for other ranks, or
 * that is long and need not be done at once, is a task behind a request. */
#include "message/wait.h"
#include "mpi/api.h"
#include "mpi/io/file.h"

/* What a task moves at a time. The lane's lock is held meanwhile. */
enum { SLICE_BYTES = 1 << 20 };

typedef struct {
    weft_transfer transfer;
    weft_data data;
    const weft_datarep *datarep;
    char *stored; /* the data in the file's representation, unless that is native */

    weft_file *file; /* may be closed once the task is over */
    weft_task task;
    weft_request *request;
    weft_exchange *exchange;
    bool blocking;  /* its caller waits, and can move the data without the lock */
    bool unstarted; /* the task has left that to it */
    char *name;     /* of the file, after a fault */
    bool converted; /* what was read */
    bool queried;   /* the user has had the result */
    int64_t native_bytes;
} file_access;

/* Preparing */

static int check_way(const weft_file *file, int way)
{
    const char *name = file->storage.name;
    if (way & WEFT_FILE_WRITE && file->mode & WEFT_MODE_RDONLY)
        return WEFT_FAIL(WEFT_ERR_READ_ONLY, "cannot write %s, which was opened with MPI_MODE_RDONLY", name);
    if (!(way & WEFT_FILE_WRITE) && file->mode & WEFT_MODE_WRONLY)
        return WEFT_FAIL(WEFT_ERR_ACCESS, "cannot read %s, which was opened with MPI_MODE_WRONLY", name);
    return way & (WEFT_FILE_SHARED | WEFT_FILE_ORDERED) ? WEFT_SUCCESS : weft_file_require_seekable(file);
}

/* Finds the memory that goes to the file or comes from it, and converts what is to be written. */
static int find_memory(file_access *a)
{
    const weft_view *view = a->transfer.view;
    int64_t bytes;
    WEFT_TRY(weft_datarep_size(a->datarep, a->data.type, &bytes));
    if (__builtin_mul_overflow(bytes, a->data.count, &bytes))
        return WEFT_FAIL(WEFT_ERR_COUNT, "count is %lld, which makes more than 2^63 bytes", (long long)a->data.count);
    if (bytes % view->unit)
        return WEFT_FAIL(WEFT_ERR_TYPE, "the data fill %lld bytes, which is no whole number of etypes of %lld",
                         (long long)bytes, (long long)view->unit);
    if (!bytes || (!a->transfer.writing && !view->limit)) /* an empty view is at its end */
        return WEFT_SUCCESS;
    if (a->datarep->kind == WEFT_DATAREP_NATIVE) {
        a->transfer.memory = weft_data_buffer(a->data);
        return WEFT_SUCCESS;
    }
    if (!(a->stored = malloc((size_t)bytes)))
        return WEFT_FAIL(WEFT_ERR_NO_MEM, "cannot get %lld bytes to convert the data in", (long long)bytes);
    if (a->transfer.writing)
        WEFT_TRY(weft_datarep_convert(a->datarep, a->data, a->stored, bytes, true, &a->native_bytes));
    a->transfer.memory = weft_bytes(a->stored, bytes);
    return WEFT_SUCCESS;
}

static int place(weft_transfer *transfer, int64_t units)
{
    const weft_view *view = transfer->view;
    if (units < 0)
        return WEFT_FAIL(WEFT_ERR_ARG, "offset is %lld; it must not be negative", (long long)units);
    if (!transfer->memory.bytes)
        return WEFT_SUCCESS;
    if (units > (view->limit - transfer->memory.bytes) / view->unit)
        return WEFT_FAIL(WEFT_ERR_ARG, "the view of %s has no room for %lld bytes at offset %lld",
                         transfer->storage->name, (long long)transfer->memory.bytes, (long long)units);
    transfer->position = units * view->unit;
    return WEFT_SUCCESS;
}

/* If this fails, *A is empty, and can still take part in a collective access so that the other ranks do not hang. */
static int prepare(file_access *a, weft_file *file, int64_t units, weft_data data, int way)
{
    *a = (file_access){.transfer = {&file->storage, &file->view, way & WEFT_FILE_WRITE},
                       .data = {data.base, data.count, weft_type_hold(data.type)},
                       .datarep = file->view.datarep,
                       .file = file};
    int error = check_way(file, way);
    if (!error)
        error = find_memory(a);
    if (!(way & WEFT_FILE_AT))
        units = weft_file_claim(file, way, a->transfer.memory.bytes / file->view.unit);
    if (!error)
        error = place(&a->transfer, units);
    if (error)
        a->transfer.memory = weft_bytes(NULL, 0);
    return error;
}

/* Finishing */

static void move_all(file_access *a)
{
    if (a->file->atomic)
        weft_transfer_atomically(&a->transfer);
    else
        weft_transfer_step(&a->transfer, INT64_MAX);
}

static void keep_name(file_access *a)
{
    if (a->transfer.fault.number && !a->name)
        a->name = weft_duplicate_text(a->transfer.storage->name);
}

/* Converts what was read, once, and gives the result. It may run the user's code. */
static int conclude(file_access *a, weft_status *status)
{
    const weft_transfer *transfer = &a->transfer;
    if (!a->stored || (transfer->writing && transfer->fault.number)) {
        a->native_bytes = a->stored ? 0 : transfer->moved;
    } else if (!transfer->writing && !a->converted) {
        WEFT_TRY(weft_datarep_convert(a->datarep, a->data, a->stored, transfer->moved, false, &a->native_bytes));
        a->converted = true;
    }
    status->bytes = a->native_bytes;
    return weft_fault_explain(transfer->fault, transfer->writing, a->name);
}

static void clear(file_access *a)
{
    weft_type_drop(a->data.type);
    free(a->stored);
    free(a->name);
}

/* Requests */

static bool advance(weft_task *task)
{
    file_access *a = WEFT_CONTAINER(task, file_access, task);
    if (a->exchange) {
        bool progressed = false;
        weft_exchange_state state = weft_exchange_advance(a->exchange, &progressed);
        if (state == WEFT_EXCHANGE_RUNNING)
            return progressed;
        weft_exchange_free(a->exchange);
        a->exchange = NULL;
        a->unstarted = state == WEFT_EXCHANGE_DECLINED;
        if (a->unstarted && !a->blocking)
            return true;
    } else if (!weft_transfer_step(&a->transfer, SLICE_BYTES)) {
        return true;
    }
    weft_task_stop(a->request->lane, task);
    a->file->unfinished--;
    if (a->request->flags & WEFT_REQUEST_DETACHED && a->transfer.writing && a->transfer.fault.number)
        a->file->unreported = a->transfer.fault;
    keep_name(a);
    weft_request_complete(a->request);
    return true;
}

static int query(weft_request *request)
{
    file_access *a = request->state;
    a->queried = true;
    return conclude(a, &request->status);
}

/* Freeing a request that has failed is the last chance to say so. */
static int release(weft_request *request)
{
    const file_access *a = request->state;
    return a->queried ? WEFT_SUCCESS : query(request);
}

static void destroy(weft_request *request)
{
    clear(request->state);
    free(request->state);
}

/* In atomic mode each rank moves its own data, under its own lock. */
static bool needs_exchange(const weft_file *file, int way)
{
    return way & WEFT_FILE_ALL && !file->atomic && file->comm->team.context.size > 1;
}

/* Makes a request of PREPARED. After an ERROR in preparing, it does only what other ranks need, and gives none. */
static int launch(const file_access *prepared, int way, int error, weft_request **request)
{
    static const weft_task_class moving = {.advance = advance};
    static const weft_request_class class = {.query = query, .release = release, .destroy = destroy};
    file_access *a = weft_duplicate(prepared, sizeof *a);
    weft_file *file = a->file;
    weft_team *team = &file->comm->team;
    weft_lane *lane = team->context.lane;
    if (needs_exchange(file, way))
        a->exchange = weft_exchange_begin(team, &file->aggregation, &a->transfer);
    bool at_once = !a->exchange && (file->atomic || a->transfer.memory.bytes <= SLICE_BYTES);
    if (at_once) {
        move_all(a);
        keep_name(a);
    }
    weft_lock_acquire(&lane->lock);
    a->request = weft_request_new_of(&team->context, &class, a);
    a->request->flags |= way & WEFT_FILE_ALL ? WEFT_REQUEST_COLLECTIVE : 0;
    if (at_once) {
        weft_request_complete(a->request);
    } else {
        file->unfinished++;
        weft_task_start(lane, &a->task, &moving);
    }
    if (error)
        weft_request_detach(a->request);
    else
        *request = a->request;
    weft_lock_release(&lane->lock);
    return error;
}

static int move_and_conclude(file_access *a, weft_status *status)
{
    move_all(a);
    keep_name(a);
    return conclude(a, status);
}

static int finish(weft_request *request, weft_status *status)
{
    weft_lane *lane = request->lane;
    file_access *a = request->state;
    weft_lock_acquire(&lane->lock);
    weft_request_wait(request);
    weft_lock_release(&lane->lock);
    int error = a->unstarted && a->blocking ? move_and_conclude(a, status) : conclude(a, status);
    weft_lock_acquire(&lane->lock);
    weft_request_free(request);
    weft_lock_release(&lane->lock);
    return error;
}

void weft_file_drain(weft_file *file)
{
    weft_context *context = &file->comm->team.context;
    weft_lock_acquire(&context->lane->lock);
    WEFT_WAIT_UNTIL(!file->unfinished, .lane = context->lane, .context = context);
    weft_lock_release(&context->lane->lock);
}

/* The three forms. UNITS counts only with WEFT_FILE_AT. */

int weft_mpi_file_access_at(weft_file *file, int64_t units, weft_data data, weft_status *status, int way)
{
    file_access a;
    int error = prepare(&a, file, units, data, way);
    if (needs_exchange(file, way)) {
        weft_request *request;
        a.blocking = true;
        WEFT_TRY(launch(&a, way, error, &request));
        return finish(request, status);
    }
    if (!error)
        error = move_and_conclude(&a, status);
    clear(&a);
    return error;
}

int weft_mpi_file_start_at(weft_file *file, int64_t units, weft_data data, weft_request **request, int way)
{
    file_access a;
    int error = prepare(&a, file, units, data, way);
    return launch(&a, way, error, request);
}

int weft_mpi_file_begin_at(weft_file *file, int64_t units, weft_data data, int way)
{
    if (file->split)
        return WEFT_FAIL(WEFT_ERR_IO, "a split collective access to %s has not been ended", file->storage.name);
    file->split_way = way;
    return weft_mpi_file_start_at(file, units, data, &file->split, way);
}

int weft_mpi_file_access(weft_file *file, weft_data data, weft_status *status, int way)
{
    return weft_mpi_file_access_at(file, 0, data, status, way);
}

int weft_mpi_file_start(weft_file *file, weft_data data, weft_request **request, int way)
{
    return weft_mpi_file_start_at(file, 0, data, request, way);
}

int weft_mpi_file_begin(weft_file *file, weft_data data, int way) { return weft_mpi_file_begin_at(file, 0, data, way); }

int weft_file_end_split(weft_file *file, weft_status *status)
{
    weft_request *request = file->split;
    file->split = NULL;
    return request ? finish(request, status) : WEFT_SUCCESS;
}

int weft_mpi_file_end_write(weft_file *file, const void *buffer, weft_status *status, int way)
{
    (void)buffer; /* it is there to keep Fortran compilers from moving the data */
    if (!file->split || file->split_way != way)
        return WEFT_FAIL(WEFT_ERR_IO, "no split collective access of this kind to %s has begun", file->storage.name);
    return weft_file_end_split(file, status);
}

int weft_mpi_file_end_read(weft_file *file, void *buffer, weft_status *status, int way)
{
    return weft_mpi_file_end_write(file, buffer, status, way);
}
