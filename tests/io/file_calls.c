/* Every procedure of MPI-IO, in both of its forms. file_datareps.c has those of representations. */
#include "io/files.h"

enum { COUNT = 5, SKIPPED = 2 };
typedef enum { EXPLICIT, INDIVIDUAL, SHARED, ORDERED } positioning;
typedef void mover(MPI_File file, int *values, MPI_Status *status);

#define ACCESSES(BLOCKING, NONBLOCKING, SPLIT) \
    BLOCKING(INDIVIDUAL, DATA, MPI_File_write, MPI_File_read) \
    NONBLOCKING(INDIVIDUAL, DATA, MPI_File_iwrite, MPI_File_iread) \
    BLOCKING(EXPLICIT, AT, MPI_File_write_at, MPI_File_read_at) \
    NONBLOCKING(EXPLICIT, AT, MPI_File_iwrite_at, MPI_File_iread_at) \
    BLOCKING(INDIVIDUAL, DATA, MPI_File_write_all, MPI_File_read_all) \
    NONBLOCKING(INDIVIDUAL, DATA, MPI_File_iwrite_all, MPI_File_iread_all) \
    SPLIT(INDIVIDUAL, DATA, MPI_File_write_all, MPI_File_read_all) \
    BLOCKING(EXPLICIT, AT, MPI_File_write_at_all, MPI_File_read_at_all) \
    NONBLOCKING(EXPLICIT, AT, MPI_File_iwrite_at_all, MPI_File_iread_at_all) \
    SPLIT(EXPLICIT, AT, MPI_File_write_at_all, MPI_File_read_at_all) \
    BLOCKING(SHARED, DATA, MPI_File_write_shared, MPI_File_read_shared) \
    NONBLOCKING(SHARED, DATA, MPI_File_iwrite_shared, MPI_File_iread_shared) \
    BLOCKING(ORDERED, DATA, MPI_File_write_ordered, MPI_File_read_ordered) \
    SPLIT(ORDERED, DATA, MPI_File_write_ordered, MPI_File_read_ordered)

#define DATA file, values, COUNT, MPI_INT
#define AT file, SKIPPED, values, COUNT, MPI_INT
#define MOVER(name, ...) \
    static void by_##name(MPI_File file, int *values, MPI_Status *status) { __VA_ARGS__; }
#define AT_ONCE(call, ...) MOVER(call, OK(call(__VA_ARGS__, status)))
#define WITH_WAIT(call, ...) \
    MOVER(call, MPI_Request request; OK(call(__VA_ARGS__, &request)); OK(MPI_Wait(&request, status)))
#define WITH_END(call, end, ...) MOVER(call, OK(call(__VA_ARGS__)); OK(end(file, values, status)))

#define BLOCKING(how, with, write, read) \
    AT_ONCE(write, with) AT_ONCE(read, with) AT_ONCE(write##_c, with) AT_ONCE(read##_c, with)
#define NONBLOCKING(how, with, write, read) \
    WITH_WAIT(write, with) WITH_WAIT(read, with) WITH_WAIT(write##_c, with) WITH_WAIT(read##_c, with)
#define SPLIT(how, with, write, read) \
    WITH_END(write##_begin, write##_end, with) \
    WITH_END(read##_begin, read##_end, with) \
    WITH_END(write##_begin_c, write##_end, with) WITH_END(read##_begin_c, read##_end, with)
ACCESSES(BLOCKING, NONBLOCKING, SPLIT)

#define ROWS(how, with, write, read) {how, by_##write, by_##read}, {how, by_##write##_c, by_##read##_c},
#define SPLIT_ROWS(how, with, write, read) ROWS(how, , write##_begin, read##_begin)
static const struct {
    positioning how;
    mover *write, *read;
} pairs[] = {ACCESSES(ROWS, ROWS, SPLIT_ROWS)};

static void check_pointers(MPI_File file, MPI_Offset individual, MPI_Offset shared)
{
    MPI_Offset position;
    MPI_Barrier(WORLD);
    OK(MPI_File_get_position(file, &position));
    CHECK_EQUAL(position, individual);
    OK(MPI_File_get_position_shared(file, &position));
    CHECK_EQUAL(position, shared);
}

/* Each access starts at SKIPPED, and moves its own pointer and no other. */
static void move(MPI_File file, positioning how, mover *call, int *values)
{
    MPI_Status status;
    int individual = how == INDIVIDUAL ? SKIPPED : 0, shared = how >= SHARED ? SKIPPED : 0;
    OK(MPI_File_seek(file, individual, MPI_SEEK_SET));
    OK(MPI_File_seek_shared(file, shared, MPI_SEEK_SET));
    for (int turn = 0; turn < (how == SHARED ? size : 1); turn++) {
        if (how != SHARED || turn == rank)
            call(file, values, &status);
        MPI_Barrier(WORLD);
    }
    CHECK_EQUAL(count_of(&status, MPI_INT), COUNT);
    check_pointers(file, individual ? SKIPPED + COUNT : 0, shared ? SKIPPED + size * COUNT : 0);
}

static void accesses(void)
{
    for (int pair = 0; pair < LENGTH(pairs); pair++) {
        positioning how = pairs[pair].how;
        MPI_File file = open_file(SCRATCH);
        view_slot(file, how >= SHARED ? 0 : rank, how >= SHARED ? 1 : size);
        int out[COUNT], in[COUNT] = {0};
        for (int i = 0; i < COUNT; i++)
            out[i] = 1000 * pair + 10 * rank + i + 1;
        move(file, how, pairs[pair].write, out);
        OK(MPI_File_sync(file));
        int64_t bytes;
        int *stored = contents(&bytes);
        for (int i = 0; i < COUNT; i++)
            CHECK_EQUAL(stored[how >= SHARED ? SKIPPED + rank * COUNT + i : (SKIPPED + i) * size + rank], out[i]);
        free(stored);
        move(file, how, pairs[pair].read, in);
        CHECK(memcmp(in, out, sizeof in) == 0);
        OK(MPI_File_close(&file));
        CHECK(file == MPI_FILE_NULL);
    }
}

static void check_size(MPI_File file, MPI_Offset wanted)
{
    MPI_Offset bytes;
    OK(MPI_File_get_size(file, &bytes));
    CHECK_EQUAL(bytes, wanted);
}

static void sizes_and_seeking(void)
{
    MPI_File file = open_file(MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY);
    OK(MPI_File_preallocate(file, 0));
    OK(MPI_File_preallocate(file, 5000));
    OK(MPI_File_preallocate(file, 10));
    check_size(file, 5000);
    OK(MPI_File_set_size(file, 42));
    check_size(file, 42);
    OK(MPI_File_close(&file));

    file = open_file(MPI_MODE_RDONLY | MPI_MODE_APPEND);
    check_pointers(file, 42, 42);
    view_slot(file, 1, 3); /* bytes 4 to 7, 16 to 19, 28 to 31, and half of 40 to 43 */
    check_pointers(file, 0, 0);
    OK(MPI_File_seek(file, -1, MPI_SEEK_END));
    OK(MPI_File_seek_shared(file, 2, MPI_SEEK_END));
    check_pointers(file, 3, 6);
    OK(MPI_File_seek(file, 4, MPI_SEEK_CUR));
    OK(MPI_File_seek_shared(file, -5, MPI_SEEK_CUR));
    check_pointers(file, 7, 1);
    MPI_Offset offset;
    OK(MPI_File_get_byte_offset(file, 1LL << 40, &offset));
    CHECK_EQUAL(offset, (12LL << 40) + 4);
    OK(MPI_File_close(&file));
    if (rank == 0)
        OK(MPI_File_delete("ufs:" NAME, MPI_INFO_NULL));
}

static void check_hint(MPI_File file, const char *key, const char *wanted)
{
    MPI_Info info;
    char value[MPI_MAX_INFO_VAL];
    int length = sizeof value, found;
    OK(MPI_File_get_info(file, &info));
    MPI_Info_get_string(info, key, &length, value, &found);
    CHECK(wanted ? found && strcmp(value, wanted) == 0 : !found);
    MPI_Info_free(&info);
}

static void hints(void)
{
    MPI_File file;
    MPI_Info info;
    struct stat about;
    MPI_Info_create(&info);
    MPI_Info_set(info, "file_perm", "0600");
    MPI_Info_set(info, "cb_buffer_size", "8K");
    MPI_Info_set(info, "unheard_of", "1");
    OK(MPI_File_open(WORLD, NAME, SCRATCH, info, &file));
    MPI_Info_free(&info);
    CHECK(stat(NAME, &about) == 0 && (about.st_mode & 0777) == 0600);
    set_hint(file, "cb_buffer_size", "large");
    set_hint(file, "cb_nodes", "1");
    set_hint(file, "collective_buffering", "False");
    check_hint(file, "cb_buffer_size", "8192");
    check_hint(file, "cb_nodes", "1");
    check_hint(file, "collective_buffering", "false");
    check_hint(file, "filename", NAME);
    check_hint(file, "unheard_of", NULL);
    CHECK(chdir("..") == 0); /* the right file must still be deleted */
    OK(MPI_File_close(&file));
    CHECK(chdir(folder) == 0 && access(NAME, F_OK) != 0);
}

static void questions(void)
{
    MPI_File file = open_file(SCRATCH);
    CHECK(MPI_File_fromint(MPI_File_toint(file)) == file);
    int answer;
    OK(MPI_File_get_amode(file, &answer));
    CHECK_EQUAL(answer, SCRATCH);
    for (int flag = 0; flag < 2; flag++) {
        OK(MPI_File_get_atomicity(file, &answer));
        CHECK_EQUAL(answer, flag);
        OK(MPI_File_set_atomicity(file, rank + 1));
    }
    MPI_Group group;
    OK(MPI_File_get_group(file, &group));
    MPI_Group_rank(group, &answer);
    CHECK_EQUAL(answer, rank);
    MPI_Group_free(&group);

    MPI_Offset displacement;
    MPI_Datatype etype, filetype;
    MPI_Aint lb, extent;
    char datarep[MPI_MAX_DATAREP_STRING];
    view_slot(file, 2, 7);
    OK(MPI_File_get_view(file, &displacement, &etype, &filetype, datarep));
    OK(MPI_File_close(&file));
    MPI_Type_get_extent(filetype, &lb, &extent);
    CHECK(displacement == 8 && etype == MPI_INT && extent == 28 && strcmp(datarep, "native") == 0);
    MPI_Type_free(&filetype);
}

static void sequential(void)
{
    MPI_File file = open_file(MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL | MPI_MODE_DELETE_ON_CLOSE);
    OK(MPI_File_write_shared(file, "head", 4, MPI_CHAR, MPI_STATUS_IGNORE));
    OK(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "internal", MPI_INFO_NULL));
    OK(MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
    CHECK_ERROR(MPI_File_write(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK_ERROR(MPI_File_set_size(file, 0), MPI_ERR_UNSUPPORTED_OPERATION);
    int64_t bytes;
    int *stored = contents(&bytes);
    CHECK(bytes == 8LL * size && memcmp(&stored[rank], "head", 4) == 0 && stored[size + rank] == rank);
    free(stored);
    OK(MPI_File_close(&file));
}

/* Offsets beyond 32 bits, and data far too sparse to pass through windows. */
static void far_apart(void)
{
    MPI_File file = open_file(SCRATCH);
    int out[8], in[8];
    for (int i = 0; i < LENGTH(out); i++)
        out[i] = 8 * rank + i;
    view_slot(file, rank, 1 << 30);
    OK(MPI_File_write_all(file, out, LENGTH(out), MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_read_at_all(file, 0, in, LENGTH(in), MPI_INT, MPI_STATUS_IGNORE));
    CHECK(memcmp(in, out, sizeof in) == 0);
    check_size(file, (7LL << 32) + 4LL * size);
    OK(MPI_File_close(&file));
}

static MPI_File handled_file;
static int handled_code;

static void note_error(MPI_File *file, int *code, ...)
{
    handled_file = *file;
    handled_code = *code;
}

static void check_handled(int result, MPI_File file, int class)
{
    CHECK(handled_file == file);
    CHECK_ERROR(handled_code, class);
    CHECK_ERROR(result, class);
    handled_code = MPI_SUCCESS;
}

static void handlers(void)
{
    MPI_Errhandler handler;
    MPI_File file;
    OK(MPI_File_get_errhandler(MPI_FILE_NULL, &handler));
    CHECK(handler == MPI_ERRORS_RETURN);
    OK(MPI_File_create_errhandler(note_error, &handler));
    OK(MPI_File_set_errhandler(MPI_FILE_NULL, handler));
    MPI_Errhandler_free(&handler);
    check_handled(MPI_File_open(WORLD, NAME, MPI_MODE_RDWR, MPI_INFO_NULL, &file), MPI_FILE_NULL, MPI_ERR_NO_SUCH_FILE);
    check_handled(MPI_File_open(WORLD, NULL, SCRATCH, MPI_INFO_NULL, &file), MPI_FILE_NULL, MPI_ERR_ARG);
    check_handled(MPI_File_delete(NAME, MPI_INFO_NULL), MPI_FILE_NULL, MPI_ERR_NO_SUCH_FILE);
    check_handled(MPI_File_sync(MPI_FILE_NULL), MPI_FILE_NULL, MPI_ERR_FILE);
    check_handled(MPI_File_close(NULL), MPI_FILE_NULL, MPI_ERR_ARG);

    file = open_file(SCRATCH); /* inherits the handler */
    OK(MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN));
    check_handled(MPI_File_seek(file, -1, MPI_SEEK_SET), file, MPI_ERR_ARG);
    check_handled(MPI_File_read(file, &handler, -1, MPI_BYTE, MPI_STATUS_IGNORE), file, MPI_ERR_COUNT);
    OK(MPI_File_call_errhandler(file, MPI_ERR_QUOTA));
    check_handled(MPI_ERR_QUOTA, file, MPI_ERR_QUOTA);
    if (rank == 0)
        CHECK(unlink(NAME) == 0);
    MPI_File closed = file;
    check_handled(MPI_File_close(&file), closed, MPI_ERR_NO_SUCH_FILE);
    CHECK(file == MPI_FILE_NULL);
}

int main(void)
{
    start_in_folder(MPI_THREAD_SINGLE);
    accesses();
    sizes_and_seeking();
    hints();
    questions();
    sequential();
    far_apart();
    handlers();
    return leave_folder();
}
