#include "mpi/io/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    GAP_BYTES = 4096, /* reading this much in vain costs about as much as a system call */
    SHORT_RUN = 512,  /* shorter runs of memory are packed, which beats the kernel's walk of a vector */
    STAGE_BYTES = 256 << 10,
    WORTH_RESERVING = 1 << 20,
};

static int class_of(int number)
{
    switch (number) {
    case ENOENT:
        return WEFT_ERR_NO_SUCH_FILE;
    case EEXIST:
        return WEFT_ERR_FILE_EXISTS;
    case EACCES:
    case EPERM:
        return WEFT_ERR_ACCESS;
    case EROFS:
        return WEFT_ERR_READ_ONLY;
    case ENOSPC:
    case EFBIG:
        return WEFT_ERR_NO_SPACE;
    case EDQUOT:
        return WEFT_ERR_QUOTA;
    case EBUSY:
    case ETXTBSY:
        return WEFT_ERR_FILE_IN_USE;
    case ENAMETOOLONG:
    case ENOTDIR:
    case EISDIR:
    case ELOOP:
        return WEFT_ERR_BAD_FILE;
    default:
        return WEFT_ERR_IO;
    }
}

int weft_storage_fail(int number, const char *verb, const char *name)
{
    return WEFT_FAIL(class_of(number), "cannot %s %s: %s", verb, name, strerror(number));
}

int weft_fault_explain(weft_fault fault, bool writing, const char *name)
{
    if (!fault.number)
        return WEFT_SUCCESS;
    return WEFT_FAIL(class_of((int)fault.number), "cannot %s %s at byte %lld: %s", writing ? "write" : "read", name,
                     (long long)fault.offset, strerror((int)fault.number));
}

int weft_storage_open(weft_storage *storage, const char *name, int flags, int permissions)
{
    int descriptor = (int)TEMP_FAILURE_RETRY(open(name, flags | O_CLOEXEC | O_NOCTTY, permissions));
    if (descriptor < 0)
        return weft_storage_fail(errno, "open", name);
    struct stat about;
    if (fstat(descriptor, &about) == 0 && S_ISDIR(about.st_mode)) {
        close(descriptor);
        return weft_storage_fail(EISDIR, "open", name);
    }
    struct statfs system;
    storage->reserves = fstatfs(descriptor, &system) == 0 && system.f_type == EXT4_SUPER_MAGIC;
    storage->descriptor = descriptor;
    storage->name = weft_duplicate_text(name);
    pthread_mutex_init(&storage->mutex, NULL);
    return WEFT_SUCCESS;
}

int weft_storage_close(weft_storage *storage)
{
    if (!storage->name)
        return WEFT_SUCCESS;
    int error = close(storage->descriptor) && errno != EINTR ? weft_storage_fail(errno, "close", storage->name) : 0;
    pthread_mutex_destroy(&storage->mutex);
    free(storage->name);
    storage->name = NULL;
    return error;
}

int weft_storage_flush(weft_storage *storage)
{
    /* EINVAL comes from devices that have nothing to flush. */
    if (atomic_exchange(&storage->dirty, false) && TEMP_FAILURE_RETRY(fdatasync(storage->descriptor)) &&
        errno != EINVAL)
        return weft_storage_fail(errno, "flush", storage->name);
    return WEFT_SUCCESS;
}

int weft_storage_size(const weft_storage *storage, int64_t *size)
{
    *size = lseek(storage->descriptor, 0, SEEK_END); /* unlike fstat(), this knows the size of a block device */
    return *size < 0 ? weft_storage_fail(errno, "find the size of", storage->name) : WEFT_SUCCESS;
}

/* This spares ext4 its accounting for each delayed block. If it fails, so will the write, and that is reported. */
void weft_storage_reserve(const weft_storage *storage, weft_span span)
{
    if (!storage->reserves || span.end - span.first < WORTH_RESERVING)
        return;
    int64_t first = weft_max(span.first, lseek(storage->descriptor, 0, SEEK_END));
    if (span.end - first >= WORTH_RESERVING)
        fallocate(storage->descriptor, FALLOC_FL_KEEP_SIZE, first, span.end - first);
}

weft_span weft_transfer_span(const weft_transfer *transfer)
{
    int64_t last = transfer->position + transfer->memory.bytes - 1;
    return (weft_span){weft_view_offset(transfer->view, transfer->position),
                       weft_view_offset(transfer->view, last) + 1};
}

/* Goes on after a partial transfer. It uses up PARTS, and does not count those that are at DISCARD. */
static int64_t move_vector(weft_storage *storage, bool writing, struct iovec *parts, int count, int64_t offset,
                           const char *discard, weft_fault *fault)
{
    int64_t moved = 0;
    while (count) {
        int64_t got = TEMP_FAILURE_RETRY((writing ? pwritev : preadv)(storage->descriptor, parts, count, offset));
        if (got < 0 || (got == 0 && writing))
            *fault = (weft_fault){got ? errno : EIO, offset};
        if (got <= 0)
            break;
        if (writing)
            storage->dirty = true;
        offset += got;
        while (got) {
            int64_t taken = weft_min(got, (int64_t)parts->iov_len);
            got -= taken;
            parts->iov_len -= (size_t)taken;
            if (parts->iov_base != discard) {
                moved += taken;
                parts->iov_base = weft_offset(parts->iov_base, taken);
            }
            count -= !parts->iov_len;
            parts += !parts->iov_len;
        }
    }
    return moved;
}

int64_t weft_storage_move(weft_storage *storage, bool writing, char *memory, int64_t bytes, int64_t offset,
                          weft_fault *fault)
{
    return move_vector(storage, writing, &(struct iovec){memory, (size_t)bytes}, bytes > 0, offset, NULL, fault);
}

/* Collects runs that one system call can move. A read may span short gaps in the file; a write never touches one. */
typedef struct {
    weft_transfer *transfer;
    const weft_buffer *memory;
    int64_t skip;        /* the next packed byte of `memory` */
    int64_t first, end;  /* the offsets that `parts` span */
    int64_t bytes, next; /* that they hold, gaps apart; the offset of the next byte */
    bool stopped;
    int count;
    struct iovec parts[IOV_MAX];
    char discard[GAP_BYTES];
} batch;

static void submit(batch *b)
{
    weft_transfer *t = b->transfer;
    int64_t moved = move_vector(t->storage, t->writing, b->parts, b->count, b->first, b->discard, &t->fault);
    t->moved += moved;
    b->stopped |= moved < b->bytes;
    b->bytes = b->count = 0;
}

static void add_memory_runs(void *state, weft_runs runs)
{
    batch *b = state;
    for (int64_t i = 0; i < runs.count; i++) {
        int64_t gap = b->next - b->end;
        if (b->count && (b->count > IOV_MAX - 2 || gap < 0 || gap > (b->transfer->writing ? 0 : GAP_BYTES)))
            submit(b);
        if (b->stopped)
            return;
        if (!b->count)
            b->first = b->next;
        else if (gap)
            b->parts[b->count++] = (struct iovec){b->discard, (size_t)gap};
        b->parts[b->count++] = (struct iovec){weft_offset(runs.address, i * runs.stride), (size_t)runs.size};
        b->bytes += runs.size;
        b->end = b->next += runs.size;
    }
}

static void add_file_runs(void *state, weft_runs runs)
{
    batch *b = state;
    for (int64_t i = 0; i < runs.count && !b->stopped; i++, b->skip += runs.size) {
        b->next = weft_runs_offset(runs) + i * runs.stride;
        weft_buffer_walk(b->memory, b->skip, runs.size, add_memory_runs, b);
    }
}

/* Moves the next LENGTH bytes, which lie SKIP into MEMORY. Returns whether it moved them all. */
static bool move_scattered(weft_transfer *transfer, const weft_buffer *memory, int64_t skip, int64_t length)
{
    batch b; /* too large to clear */
    b.transfer = transfer;
    b.memory = memory;
    b.skip = skip;
    b.first = b.end = b.bytes = b.count = 0;
    b.stopped = false;
    weft_view_walk(transfer->view, transfer->position + transfer->moved, length, add_file_runs, &b);
    submit(&b);
    return !b.stopped;
}

static bool move_staged(weft_transfer *transfer, int64_t length)
{
    weft_buffer stage = weft_bytes(weft_allocate(weft_min(length, STAGE_BYTES)), STAGE_BYTES);
    bool complete = true;
    for (int64_t end = transfer->moved + length; complete && transfer->moved < end;) {
        int64_t skip = transfer->moved, bytes = weft_min(end - skip, STAGE_BYTES);
        if (transfer->writing)
            weft_pack(&transfer->memory, skip, bytes, stage.base);
        complete = move_scattered(transfer, &stage, 0, bytes);
        if (!transfer->writing)
            weft_unpack(&transfer->memory, skip, transfer->moved - skip, stage.base);
    }
    free(stage.base);
    return complete;
}

static void begin_transfer(weft_transfer *transfer)
{
    const weft_buffer *memory = &transfer->memory;
    transfer->staged = memory->layout && weft_layout_run_bytes(memory->layout) < SHORT_RUN;
    if (!transfer->writing || !transfer->view->ordered || memory->bytes < WORTH_RESERVING)
        return;
    weft_span span = weft_transfer_span(transfer);
    if (span.end - span.first == memory->bytes)
        weft_storage_reserve(transfer->storage, span);
}

bool weft_transfer_step(weft_transfer *transfer, int64_t most)
{
    if (!transfer->moved)
        begin_transfer(transfer);
    int64_t length = weft_min(most, transfer->memory.bytes - transfer->moved);
    bool complete = transfer->staged ? move_staged(transfer, length)
                                     : move_scattered(transfer, &transfer->memory, transfer->moved, length);
    return !complete || transfer->moved == transfer->memory.bytes;
}

void weft_transfer_atomically(weft_transfer *transfer)
{
    weft_storage *storage = transfer->storage;
    if (!transfer->memory.bytes)
        return;
    struct flock range = {.l_type = transfer->writing ? F_WRLCK : F_RDLCK, .l_whence = SEEK_SET}; /* all of the file */
    if (transfer->view->ordered) {
        weft_span span = weft_transfer_span(transfer);
        range.l_start = span.first;
        range.l_len = span.end - span.first;
    }
    pthread_mutex_lock(&storage->mutex);
    if (TEMP_FAILURE_RETRY(fcntl(storage->descriptor, F_OFD_SETLKW, &range))) {
        transfer->fault = (weft_fault){errno, range.l_start};
    } else {
        weft_transfer_step(transfer, INT64_MAX);
        range.l_type = F_UNLCK;
        fcntl(storage->descriptor, F_OFD_SETLK, &range);
    }
    pthread_mutex_unlock(&storage->mutex);
}
