/* Failing storage, and wrong use. This program replaces the system calls that the library uses, to simulate a disk
 * that is full, that is interrupted, or that moves a few bytes at a time. The limit on a file's size is real. */
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "io/files.h"

enum { COUNT = 3000, ROOM = 5000 };

static _Atomic int64_t disk_end = INT64_MAX, most_at_once = INT64_MAX, calls;
static _Atomic int disk_error, flush_error, flushes;

static ssize_t simulate(long call, int descriptor, const struct iovec *parts, int count, off_t offset)
{
    int64_t room = disk_end - offset < most_at_once ? disk_end - offset : most_at_once;
    calls++;
    if (room <= 0 || (most_at_once < INT64_MAX && calls % 5 == 0)) {
        errno = room <= 0 ? disk_error : EINTR;
        return -1;
    }
    struct iovec allowed[UIO_MAXIOV];
    int used = 0;
    for (; used < count && room; room -= (int64_t)allowed[used++].iov_len)
        allowed[used] = (struct iovec){parts[used].iov_base,
                                       parts[used].iov_len < (size_t)room ? parts[used].iov_len : (size_t)room};
    return syscall(call, descriptor, allowed, used, offset, 0);
}

ssize_t pwritev(int fd, const struct iovec *iovec, int count, off_t offset)
{
    return simulate(SYS_pwritev, fd, iovec, count, offset);
}

ssize_t preadv(int fd, const struct iovec *iovec, int count, off_t offset)
{
    return simulate(SYS_preadv, fd, iovec, count, offset);
}

int fdatasync(int fildes)
{
    flushes++;
    errno = flush_error;
    return flush_error ? -1 : (int)syscall(SYS_fdatasync, fildes);
}

static void check_failure(int code, int class, const char *words)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    CHECK_ERROR(code, class);
    CHECK(strstr(text, words));
}

static int values[COUNT];

static MPI_File open_interleaved(void)
{
    MPI_File file = open_file(SCRATCH);
    set_hint(file, "cb_buffer_size", "2048");
    view_slot(file, rank, size);
    for (int i = 0; i < COUNT; i++)
        values[i] = i * size + rank;
    return file;
}

static void check_stored(int64_t wanted_bytes)
{
    int64_t bytes;
    int *stored = contents(&bytes);
    CHECK_EQUAL(bytes, wanted_bytes);
    for (int i = 0; i < bytes / 4; i++)
        CHECK_EQUAL(stored[i], i);
    free(stored);
}

/* Only the first ROOM bytes can be written. Every form must say so, and count just those. */
static void overfill(MPI_File file, int class)
{
    for (int form = 0; form < 5; form++) {
        MPI_Status status;
        MPI_Request request;
        OK(MPI_File_set_size(file, 0));
        int code = form == 0   ? MPI_File_write_at(file, 0, values, COUNT, MPI_INT, &status)
                   : form == 1 ? MPI_File_write_at_all(file, 0, values, COUNT, MPI_INT, &status)
                   : form == 2 ? MPI_File_iwrite_at(file, 0, values, COUNT, MPI_INT, &request)
                   : form == 3 ? MPI_File_iwrite_at_all(file, 0, values, COUNT, MPI_INT, &request)
                               : MPI_File_write_at_all_begin(file, 0, values, COUNT, MPI_INT);
        if (form >= 2) {
            OK(code);
            code = form == 4 ? MPI_File_write_at_all_end(file, values, &status) : MPI_Wait(&request, &status);
        }
        check_failure(code, class, "cannot write " NAME " at byte 50");
        CHECK_EQUAL(count_of(&status, MPI_INT), (ROOM / 4 - rank + size - 1) / size);
        check_stored(ROOM);
    }
}

static void full_disk(void)
{
    MPI_File file = open_interleaved();
    disk_end = ROOM;
    disk_error = ENOSPC;
    overfill(file, MPI_ERR_NO_SPACE);
    disk_error = EDQUOT;
    overfill(file, MPI_ERR_QUOTA);
    disk_error = EIO;
    disk_end = ROOM / 2;
    check_failure(MPI_File_read_at_all(file, 0, values, COUNT, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_IO,
                  "cannot read " NAME " at byte 2500");
    disk_end = INT64_MAX;
    OK(MPI_File_close(&file));
}

/* The failure of a write whose request is freed comes from that call if it is known by then, else from the next sync.
 */
static void freed_requests(void)
{
    static int many[1 << 20];
    MPI_File file = open_interleaved();
    disk_end = ROOM;
    disk_error = ENOSPC;
    for (int form = 0; form < 2; form++) {
        MPI_Request request;
        OK(MPI_File_iwrite_at(file, 0, many, form ? LENGTH(many) : COUNT, MPI_INT, &request));
        int freeing = MPI_Request_free(&request), syncing = MPI_File_sync(file);
        CHECK_ERROR(freeing ? freeing : syncing, MPI_ERR_NO_SPACE);
    }
    disk_end = INT64_MAX;
    OK(MPI_File_close(&file));
}

static void size_limit(void)
{
    MPI_File file = open_interleaved();
    struct rlimit before;
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ROOM, before.rlim_max}) == 0);
    overfill(file, MPI_ERR_NO_SPACE);
    check_failure(MPI_File_preallocate(file, 2L * ROOM), MPI_ERR_NO_SPACE, NAME);
    check_failure(MPI_File_set_size(file, 2L * ROOM), MPI_ERR_NO_SPACE, NAME);
    CHECK(setrlimit(RLIMIT_FSIZE, &before) == 0);
    OK(MPI_File_close(&file));
}

static void partial_transfers(void)
{
    MPI_File file = open_interleaved();
    static int in[2][COUNT];
    most_at_once = 7;
    OK(MPI_File_write_all(file, values, COUNT / 2, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_write(file, values + COUNT / 2, COUNT / 2, MPI_INT, MPI_STATUS_IGNORE));
    check_stored(4LL * COUNT * size);
    OK(MPI_File_read_at(file, 0, in[0], COUNT, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_read_at_all(file, 0, in[1], COUNT, MPI_INT, MPI_STATUS_IGNORE));
    CHECK(memcmp(in[0], values, sizeof values) == 0 && memcmp(in[1], values, sizeof values) == 0);
    most_at_once = INT64_MAX;
    OK(MPI_File_close(&file));
}

/* A call for each window when collective, and for each vector of runs when reading alone. */
static void few_system_calls(void)
{
    MPI_File file = open_interleaved();
    calls = 0;
    OK(MPI_File_write_all(file, values, COUNT, MPI_INT, MPI_STATUS_IGNORE));
    CHECK(calls > 0 && calls <= COUNT * 4 / 2048 + 1);
    calls = 0;
    OK(MPI_File_read_at(file, 0, values, COUNT, MPI_INT, MPI_STATUS_IGNORE));
    CHECK(calls > 0 && calls <= 2 * COUNT / UIO_MAXIOV + 1);
    OK(MPI_File_close(&file));
}

/* Some file systems report a full disk only now. One rank's failure is everyone's. */
static void failed_flush(void)
{
    MPI_File file = open_interleaved();
    flush_error = rank == size - 1 ? ENOSPC : 0;
    OK(MPI_File_write(file, values, 1, MPI_INT, MPI_STATUS_IGNORE));
    check_failure(MPI_File_sync(file), MPI_ERR_NO_SPACE, "cannot flush " NAME);
    for (int flush = 0; flush < 2; flush++) {
        MPI_File again = open_file(MPI_MODE_WRONLY);
        if (!flush)
            set_hint(again, "weft_sync_on_close", "false");
        flushes = 0;
        OK(MPI_File_write(again, values, 1, MPI_INT, MPI_STATUS_IGNORE));
        CHECK_ERROR(MPI_File_close(&again), flush ? MPI_ERR_NO_SPACE : MPI_SUCCESS);
        CHECK(again == MPI_FILE_NULL && flushes == flush);
    }
    flush_error = 0;
    OK(MPI_File_close(&file));
}

static void check_not_opened(const char *name, int mode, int class, const char *words)
{
    MPI_File file;
    check_failure(MPI_File_open(WORLD, name, mode, MPI_INFO_NULL, &file), class, words);
    CHECK(file == MPI_FILE_NULL);
}

static void wrong_opening(void)
{
    check_not_opened("absent/file", SCRATCH, MPI_ERR_NO_SUCH_FILE, "absent/file");
    check_not_opened(".", MPI_MODE_RDONLY, MPI_ERR_BAD_FILE, "directory");
    check_not_opened(NAME, MPI_MODE_CREATE, MPI_ERR_AMODE, "exactly one");
    check_not_opened(NAME, MPI_MODE_CREATE | MPI_MODE_RDONLY, MPI_ERR_AMODE, "MPI_MODE_CREATE");
    check_not_opened(NAME, SCRATCH | MPI_MODE_SEQUENTIAL, MPI_ERR_AMODE, "MPI_MODE_SEQUENTIAL");
    MPI_File file = open_file(SCRATCH), reading = open_file(MPI_MODE_RDONLY), writing = open_file(MPI_MODE_WRONLY);
    check_not_opened(NAME, SCRATCH | MPI_MODE_EXCL, MPI_ERR_FILE_EXISTS, NAME);
    if (size > 1) {
        check_not_opened(NAME, rank ? MPI_MODE_RDONLY : MPI_MODE_RDWR, MPI_ERR_NOT_SAME, "amode");
        check_not_opened(rank == 1 ? "other" : NAME, SCRATCH, MPI_ERR_NO_SUCH_FILE, "other");
        check_failure(MPI_File_set_size(file, rank), MPI_ERR_NOT_SAME, "size");
    }
    check_failure(MPI_File_write_all(reading, values, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_READ_ONLY, NAME);
    check_failure(MPI_File_set_size(reading, 0), MPI_ERR_READ_ONLY, NAME);
    check_failure(MPI_File_read_ordered(writing, values, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ACCESS, NAME);
    OK(MPI_File_close(&writing));
    OK(MPI_File_close(&reading));
    OK(MPI_File_close(&file));
}

/* Only the last rank has the bad filetype. */
static void check_bad_filetype(MPI_File file, int first, int second, const char *words)
{
    MPI_Datatype type;
    MPI_Type_create_indexed_block(2, 2, (int[]){first, second}, MPI_INT, &type);
    MPI_Type_commit(&type);
    check_failure(MPI_File_set_view(file, 0, MPI_INT, rank == size - 1 ? type : MPI_INT, "native", MPI_INFO_NULL),
                  MPI_ERR_IO, words);
    MPI_Type_free(&type);
}

static void wrong_access(void)
{
    MPI_File file = open_interleaved();
    MPI_Status status;
    check_bad_filetype(file, -1, 4, "negative");
    check_bad_filetype(file, 4, 0, "decreasing");
    check_bad_filetype(file, 0, 1, "overlaps");
    check_failure(MPI_File_set_view(file, 0, MPI_INT, MPI_SHORT, "native", MPI_INFO_NULL), MPI_ERR_TYPE, "etypes");
    check_failure(MPI_File_set_view(file, -2, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MPI_ERR_ARG, "disp");
    check_failure(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "runes", MPI_INFO_NULL), MPI_ERR_UNSUPPORTED_DATAREP,
                  "runes");
    check_failure(MPI_File_write(file, values, 3, MPI_BYTE, &status), MPI_ERR_TYPE, "etypes");
    check_failure(MPI_File_write_at(file, INT64_MAX / 4, values, 1, MPI_INT, &status), MPI_ERR_ARG, "no room");
    check_failure(MPI_File_seek(file, 0, 77), MPI_ERR_ARG, "whence");

    /* The old view still holds, and one rank's mistake does not keep the others waiting. */
    int code = MPI_File_write_at_all(file, rank ? 0 : -1, values, COUNT, MPI_INT, &status);
    CHECK_ERROR(code, rank ? MPI_SUCCESS : MPI_ERR_ARG);
    if (rank == 0)
        OK(MPI_File_write_at(file, 0, values, COUNT, MPI_INT, &status));
    OK(MPI_File_sync(file));
    check_stored(4LL * COUNT * size);

    check_failure(MPI_File_read_all_end(file, values, &status), MPI_ERR_IO, "split");
    OK(MPI_File_read_all_begin(file, values, 1, MPI_INT));
    check_failure(MPI_File_read_all_begin(file, values, 1, MPI_INT), MPI_ERR_IO, "split");
    check_failure(MPI_File_write_all_end(file, values, &status), MPI_ERR_IO, "split");
    OK(MPI_File_close(&file));
}

int main(void)
{
    start_in_folder(MPI_THREAD_SINGLE);
    full_disk();
    freed_requests();
    size_limit();
    partial_transfers();
    few_system_calls();
    failed_flush();
    wrong_opening();
    wrong_access();
    return leave_folder();
}
