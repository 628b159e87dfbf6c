/* A file's life, its size and its hints. */
#include "mpi/io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "collective/collective.h"
#include "mpi/api.h"

enum { SMALLEST_WINDOW = 64, LARGEST_WINDOW = 1 << 30 };

weft_subject weft_no_file = {.object = WEFT_PREDEFINED(WEFT_KIND_FILE), .errhandler = &weft_errhandler_ERRORS_RETURN};

int weft_mpi_file_set_errhandler(weft_file *file, weft_errhandler *errhandler)
{
    return weft_mpi_set_errhandler(weft_file_subject(file), errhandler);
}

int weft_mpi_file_get_errhandler(weft_file *file, weft_errhandler **errhandler)
{
    return weft_mpi_get_errhandler(weft_file_subject(file), errhandler);
}

int weft_mpi_file_call_errhandler(weft_file *file, int code)
{
    return weft_mpi_call_errhandler(weft_file_subject(file), code);
}

/* Agreement */

static bool is_first(const weft_file *file) { return weft_comm_rank(file->comm) == 0; }

int weft_file_agree_on(weft_file *file, int error, const char *name, int64_t value)
{
    weft_team *team = &file->comm->team;
    int64_t least[] = {error ? team->context.rank : INT64_MAX, value, ~value};
    weft_team_allreduce(team, WEFT_MIN, least, WEFT_LENGTH(least));
    if (least[0] == INT64_MAX)
        return least[1] == ~least[2] ? WEFT_SUCCESS
                                     : WEFT_FAIL(WEFT_ERR_NOT_SAME, "%s is %lld on one rank and %lld on another", name,
                                                 (long long)least[1], (long long)~least[2]);
    struct {
        int class;
        char cause[WEFT_MAX_ERROR_STRING];
    } failure = {error};
    if (weft_error_cause(error))
        weft_copy_text(failure.cause, sizeof failure.cause, weft_error_cause(error));
    weft_team_bcast(team, (int)least[0], &failure, sizeof failure);
    return error ? error : WEFT_FAIL(failure.class, "on rank %lld of the file: %s", (long long)least[0], failure.cause);
}

int weft_file_agree(weft_file *file, int error) { return weft_file_agree_on(file, error, "", 0); }

/* Hints. One with a value that makes no sense is ignored, as the standard allows. */

static bool number_hint(const weft_info *info, const char *key, int64_t *value)
{
    const char *text = weft_info_value(info, key);
    return text && weft_parse_size(text, value) && *value > 0;
}

static bool switch_hint(const weft_info *info, const char *key, bool otherwise)
{
    const char *text = weft_info_value(info, key);
    int position = text ? weft_word_position("false true", text) : -1;
    return position < 0 ? otherwise : position;
}

static int permissions_hint(const weft_info *info)
{
    const char *text = weft_info_value(info, "file_perm");
    char *end = NULL;
    long permissions = text ? strtol(text, &end, 8) : -1;
    return permissions >= 0 && permissions <= 07777 && end != text && !*end ? (int)permissions : 0666;
}

int weft_mpi_file_set_info(weft_file *file, weft_info *info)
{
    weft_aggregation *aggregation = &file->aggregation;
    int64_t value;
    if (number_hint(info, "cb_buffer_size", &value))
        aggregation->window_bytes = weft_clamp(value, SMALLEST_WINDOW, LARGEST_WINDOW);
    if (number_hint(info, "cb_nodes", &value))
        file->aggregators = (int)weft_min(value, weft_comm_size(file->comm));
    aggregation->count = switch_hint(info, "collective_buffering", aggregation->count) ? file->aggregators : 0;
    file->flush_on_close = switch_hint(info, "weft_sync_on_close", file->flush_on_close);
    return WEFT_SUCCESS;
}

static void put_number(weft_info *info, const char *key, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%lld", (long long)value);
    weft_info_put(info, key, text);
}

int weft_mpi_file_get_info(weft_file *file, weft_info **info)
{
    *info = weft_hints_report(NULL, (const char *const[]){NULL});
    put_number(*info, "cb_buffer_size", file->aggregation.window_bytes);
    put_number(*info, "cb_nodes", file->aggregators);
    weft_info_put(*info, "collective_buffering", file->aggregation.count ? "true" : "false");
    weft_info_put(*info, "weft_sync_on_close", file->flush_on_close ? "true" : "false");
    if (strlen(file->storage.name) < WEFT_MAX_INFO_VAL)
        weft_info_put(*info, "filename", file->storage.name);
    return WEFT_SUCCESS;
}

/* Opening and closing */

/* Programs written for ROMIO may name the kind of file system first. */
static const char *without_prefix(const char *name)
{
    static const char *const prefixes[] = {"ufs:", "nfs:", "xfs:", "lustre:", "gpfs:"};
    for (int i = 0; i < WEFT_LENGTH(prefixes); i++)
        if (strncasecmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return name + strlen(prefixes[i]);
    return name;
}

static int check_mode(int mode)
{
    int access = mode & (WEFT_MODE_RDONLY | WEFT_MODE_RDWR | WEFT_MODE_WRONLY);
    int options = WEFT_MODE_APPEND | WEFT_MODE_CREATE | WEFT_MODE_DELETE_ON_CLOSE | WEFT_MODE_EXCL |
                  WEFT_MODE_SEQUENTIAL | WEFT_MODE_UNIQUE_OPEN;
    const char *fault = NULL;
    if (mode & ~(access | options))
        fault = "has bits that are no mode of a file";
    else if (__builtin_popcount((unsigned)access) != 1)
        fault = "must have exactly one of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY";
    else if (access == WEFT_MODE_RDONLY && mode & (WEFT_MODE_CREATE | WEFT_MODE_EXCL))
        fault = "cannot have MPI_MODE_CREATE or MPI_MODE_EXCL with MPI_MODE_RDONLY";
    else if (access == WEFT_MODE_RDWR && mode & WEFT_MODE_SEQUENTIAL)
        fault = "cannot have MPI_MODE_SEQUENTIAL with MPI_MODE_RDWR";
    return fault ? WEFT_FAIL(WEFT_ERR_AMODE, "amode %s", fault) : WEFT_SUCCESS;
}

static int open_storage(weft_file *file, const char *name, const weft_info *info)
{
    int mode = file->mode, flags = mode & WEFT_MODE_RDONLY ? O_RDONLY : mode & WEFT_MODE_WRONLY ? O_WRONLY : O_RDWR;
    if (mode & WEFT_MODE_CREATE) /* the other ranks may name other files only by mistake, so they create none */
        flags |= !is_first(file) ? 0 : mode & WEFT_MODE_EXCL ? O_CREAT | O_EXCL : O_CREAT;
    return weft_storage_open(&file->storage, name, flags, permissions_hint(info));
}

static int open_everywhere(weft_file *file, const char *name, const weft_info *info)
{
    int64_t start = 0;
    WEFT_TRY(weft_file_agree_on(file, check_mode(file->mode), "amode", file->mode));
    WEFT_TRY(weft_file_agree(file, is_first(file) ? open_storage(file, name, info) : WEFT_SUCCESS));
    int error = is_first(file) ? WEFT_SUCCESS : open_storage(file, name, info);
    if (!error && file->mode & WEFT_MODE_APPEND)
        error = weft_storage_size(&file->storage, &start);
    WEFT_TRY(weft_file_agree(file, error));
    return weft_file_make_pointers(file, start);
}

/* A path that still leads to NAME after the program has changed its directory. */
static char *lasting_path(const char *name)
{
    char *directory = *name == '/' ? NULL : getcwd(NULL, 0);
    char *path = directory ? weft_format("%s/%s", directory, name) : weft_duplicate_text(name);
    free(directory);
    return path;
}

static void destroy(weft_file *file)
{
    weft_lane *lane = file->comm->team.context.lane;
    weft_lock_acquire(&lane->lock);
    file->comm->team.context.owner = &weft_no_file; /* for requests that are done, and not yet freed */
    weft_lock_release(&lane->lock);
    weft_comm_release(file->comm);
    weft_view_end(&file->view);
    weft_errhandler_drop(file->subject.errhandler);
    weft_object_retire(&file->subject.object);
    free(file->aggregation.ranks);
    free(file->doomed_path);
    free(file);
}

int weft_mpi_file_open(weft_comm *parent, const char *name, int mode, weft_info *info, weft_file **result)
{
    weft_comm *comm;
    WEFT_TRY(weft_comm_require_one_job(parent));
    WEFT_TRY(weft_mpi_comm_split(parent, 0, 0, &comm));
    name = without_prefix(name);
    weft_file *file = WEFT_NEW(weft_file);
    *file = (weft_file){.subject.object.kind = WEFT_KIND_FILE,
                        .comm = comm,
                        .mode = mode,
                        .view = {0, &weft_type_BYTE, &weft_type_BYTE, weft_datarep_find("native")},
                        .flush_on_close = !(mode & WEFT_MODE_DELETE_ON_CLOSE),
                        .aggregation = weft_aggregation_for(&comm->team)};
    file->aggregators = file->aggregation.count;
    comm->team.context.owner = file;
    weft_copy_text(comm->team.context.name, WEFT_NAME_BYTES, name); /* for reports of deadlock */
    weft_subject_inherit_errhandler(&file->subject, &weft_no_file);
    weft_view_begin(&file->view, true);
    weft_mpi_file_set_info(file, info);
    int error = open_everywhere(file, name, info);
    if (error) {
        weft_storage_close(&file->storage);
        destroy(file);
        return error;
    }
    if (mode & WEFT_MODE_DELETE_ON_CLOSE && is_first(file))
        file->doomed_path = lasting_path(name);
    *result = file;
    return WEFT_SUCCESS;
}

static int remove_file(const char *path) { return unlink(path) ? weft_storage_fail(errno, "delete", path) : 0; }

int weft_mpi_file_delete(const char *name, weft_info *info)
{
    (void)info;
    return remove_file(without_prefix(name));
}

/* Finishes this rank's writes, and reports a failure that no request was left to report. */
static int settle(weft_file *file, bool flush)
{
    weft_file_drain(file);
    weft_fault fault = file->unreported;
    file->unreported.number = 0;
    int error = flush ? weft_storage_flush(&file->storage) : WEFT_SUCCESS;
    return fault.number ? weft_fault_explain(fault, true, file->storage.name) : error;
}

/* Of two errors, the one whose cause is still on record. */
static int latest(int earlier, int later) { return later ? later : earlier; }

/* The file is closed whatever fails, so this raises its own errors, while the file's handler can still be called. */
int weft_mpi_file_close(weft_file **handle)
{
    weft_file *file = *handle;
    int error = weft_file_end_split(file, &(weft_status){0});
    error = latest(error, settle(file, file->flush_on_close));
    error = weft_file_agree(file, latest(error, weft_storage_close(&file->storage)));
    if (file->mode & WEFT_MODE_DELETE_ON_CLOSE)
        error = weft_file_agree(file, latest(error, file->doomed_path ? remove_file(file->doomed_path) : 0));
    if (error)
        error = weft_raise(file, error);
    weft_file_free_pointers(file);
    destroy(file);
    *handle = NULL;
    return error;
}

int weft_mpi_file_sync(weft_file *file) { return weft_file_agree(file, settle(file, true)); }

/* Size */

int weft_file_require_seekable(const weft_file *file)
{
    if (file->mode & WEFT_MODE_SEQUENTIAL)
        return WEFT_FAIL(WEFT_ERR_UNSUPPORTED_OPERATION, "%s was opened with MPI_MODE_SEQUENTIAL", file->storage.name);
    return WEFT_SUCCESS;
}

static int check_new_size(const weft_file *file, int64_t size)
{
    if (size < 0)
        return WEFT_FAIL(WEFT_ERR_ARG, "size is %lld; it must not be negative", (long long)size);
    if (file->mode & WEFT_MODE_RDONLY)
        return WEFT_FAIL(WEFT_ERR_READ_ONLY, "%s was opened with MPI_MODE_RDONLY", file->storage.name);
    return weft_file_require_seekable(file);
}

/* Returns an errno. */
static int resize(weft_storage *storage, int64_t size, bool preallocate)
{
    storage->dirty = true;
    if (!preallocate)
        return TEMP_FAILURE_RETRY(ftruncate(storage->descriptor, size)) ? errno : 0;
    int number = 0;
    while (size && (number = posix_fallocate(storage->descriptor, 0, size)) == EINTR)
        continue;
    return number;
}

int weft_mpi_file_resize(weft_file *file, int64_t size, int preallocate)
{
    weft_storage *storage = &file->storage;
    weft_file_drain(file);
    WEFT_TRY(weft_file_agree_on(file, check_new_size(file, size), "size", size));
    int number = is_first(file) ? resize(storage, size, preallocate) : 0;
    const char *verb = preallocate ? "allocate space for" : "resize";
    return weft_file_agree(file, number ? weft_storage_fail(number, verb, storage->name) : WEFT_SUCCESS);
}

int weft_mpi_file_get_size(weft_file *file, int64_t *size) { return weft_storage_size(&file->storage, size); }

/* Questions and settings */

int weft_mpi_file_get_group(weft_file *file, weft_group **group) { return weft_mpi_comm_group(file->comm, group); }

int weft_mpi_file_get_amode(weft_file *file, int *mode)
{
    *mode = file->mode;
    return WEFT_SUCCESS;
}

int weft_mpi_file_set_atomicity(weft_file *file, int flag)
{
    weft_file_drain(file);
    WEFT_TRY(weft_file_agree_on(file, WEFT_SUCCESS, "flag", flag != 0));
    file->atomic = flag;
    return WEFT_SUCCESS;
}

int weft_mpi_file_get_atomicity(weft_file *file, int *flag)
{
    *flag = file->atomic;
    return WEFT_SUCCESS;
}
