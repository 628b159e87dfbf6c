/* Collective write and read of a cube of doubles, of which each rank holds a block, beside a plain sequential write
 * and read of as many bytes by one process. It uses only standard MPI, so any library can build it.
 *
 *     mpiexec -n 8 io FILE [MIB [REPEATS [HINT=VALUE...]]]
 *
 * Each write makes a new file, and each read finds that file in the page cache. Every value read is checked. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROWS = 256, COLUMNS = 512, PLANES_PER_MIB = (1 << 20) / (ROWS * COLUMNS * 8), MOST_REPEATS = 99 };
enum { WRITE, WRITE_AND_SYNC, READ, PLAIN_WRITE, PLAIN_WRITE_AND_SYNC, PLAIN_READ, FIGURES };

typedef struct {
    int sizes[3], lengths[3], starts[3], count;
    MPI_Datatype type;
    double *values;
} block;

static int rank, size;

static void require(int condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "io: %s\n", what);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

/* The axis that is contiguous in the file is cut first, so that even two ranks' data interleave. */
static block own_block(int mib)
{
    block b = {.sizes = {mib * PLANES_PER_MIB, ROWS, COLUMNS}, .count = 1};
    int grid[3] = {0};
    MPI_Dims_create(size, 3, grid);
    for (int axis = 2, rest = rank; axis >= 0; rest /= grid[2 - axis--]) {
        int parts = grid[2 - axis], part = rest % parts;
        b.starts[axis] = b.sizes[axis] * part / parts;
        b.lengths[axis] = b.sizes[axis] * (part + 1) / parts - b.starts[axis];
        b.count *= b.lengths[axis];
    }
    require(b.count > 0, "the cube is too small for so many ranks");
    MPI_Type_create_subarray(3, b.sizes, b.lengths, b.starts, MPI_ORDER_C, MPI_DOUBLE, &b.type);
    MPI_Type_commit(&b.type);
    b.values = malloc((size_t)b.count * sizeof(double));
    require(b.values != NULL, "out of memory");
    return b;
}

/* Each value is its index in the file. */
static void fill_or_check(const block *b, int check)
{
    double *value = b->values;
    for (long plane = b->starts[0]; plane < b->starts[0] + b->lengths[0]; plane++)
        for (long row = b->starts[1]; row < b->starts[1] + b->lengths[1]; row++)
            for (long column = b->starts[2]; column < b->starts[2] + b->lengths[2]; column++, value++) {
                double index = (double)((plane * ROWS + row) * COLUMNS + column);
                require(!check || *value == index, "a value was read wrongly");
                *value = index;
            }
}

static double time_when_all_are_here(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Wtime();
}

static void time_collective(const char *name, const block *b, MPI_Info hints, double *seconds)
{
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  hints, &file);
    MPI_File_set_view(file, 0, MPI_DOUBLE, b->type, "native", hints);
    double start = time_when_all_are_here();
    MPI_File_write_at_all(file, 0, b->values, b->count, MPI_DOUBLE, MPI_STATUS_IGNORE);
    seconds[WRITE] = time_when_all_are_here() - start;
    MPI_File_sync(file);
    seconds[WRITE_AND_SYNC] = time_when_all_are_here() - start;
    memset(b->values, 0xff, (size_t)b->count * sizeof(double));
    start = time_when_all_are_here();
    MPI_File_read_at_all(file, 0, b->values, b->count, MPI_DOUBLE, MPI_STATUS_IGNORE);
    seconds[READ] = time_when_all_are_here() - start;
    fill_or_check(b, 1);
    MPI_File_close(&file);
}

static void time_plain(const char *name, char *memory, size_t bytes, double *seconds)
{
    int file = open(name, O_CREAT | O_EXCL | O_RDWR, 0666);
    require(file >= 0, "cannot create the file");
    double start = MPI_Wtime();
    require(pwrite(file, memory, bytes, 0) == (ssize_t)bytes, "the plain write was short");
    seconds[PLAIN_WRITE] = MPI_Wtime() - start;
    require(fsync(file) == 0, "cannot flush the file");
    seconds[PLAIN_WRITE_AND_SYNC] = MPI_Wtime() - start;
    start = MPI_Wtime();
    require(pread(file, memory, bytes, 0) == (ssize_t)bytes, "the plain read was short");
    seconds[PLAIN_READ] = MPI_Wtime() - start;
    close(file);
    unlink(name);
}

/* The other ranks sleep, so that they take no core from rank 0. */
static void wait_quietly(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;)
        usleep(5000);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report(double seconds[][FIGURES], int repeats, int mib)
{
    static const char *const names[] = {"write", "write+sync", "read", "plain write", "plain write+sync", "plain read"};
    printf("%d MiB, %d ranks, median ms of %d:", mib, size, repeats);
    for (int figure = 0; figure < FIGURES; figure++) {
        double samples[MOST_REPEATS];
        for (int i = 0; i < repeats; i++)
            samples[i] = seconds[i][figure];
        qsort(samples, (size_t)repeats, sizeof *samples, ascending);
        printf("%s %s %.1f", figure ? "," : "", names[figure], samples[repeats / 2] * 1e3);
    }
    putchar('\n');
}

static MPI_Info hints_of(int count, char **words)
{
    MPI_Info hints;
    MPI_Info_create(&hints);
    for (int i = 0; i < count; i++) {
        char *equals = strchr(words[i], '=');
        require(equals != NULL, "a hint must be KEY=VALUE");
        *equals = '\0';
        MPI_Info_set(hints, words[i], equals + 1);
    }
    return hints;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    long mib = argc > 2 ? strtol(argv[2], NULL, 10) : 256, repeats = argc > 3 ? strtol(argv[3], NULL, 10) : 5;
    require(argc > 1 && mib > 0 && mib < 2048 && repeats > 0 && repeats <= MOST_REPEATS,
            "usage: io NEW_FILE [MIB, below 2048 [REPEATS, below 100 [HINT=VALUE...]]]");
    MPI_Info hints = hints_of(argc - 4, argv + 4);
    block b = own_block((int)mib);
    fill_or_check(&b, 0);
    size_t bytes = rank ? 1 : (size_t)mib << 20;
    char *plain = malloc(bytes);
    require(plain != NULL, "out of memory");
    memset(plain, 1, bytes);
    static double seconds[MOST_REPEATS][FIGURES];
    for (int i = 0; i < repeats; i++) {
        time_collective(argv[1], &b, hints, seconds[i]);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0)
            time_plain(argv[1], plain, bytes, seconds[i]);
        wait_quietly();
    }
    if (rank == 0)
        report(seconds, (int)repeats, (int)mib);
    free(plain);
    free(b.values);
    MPI_Type_free(&b.type);
    MPI_Info_free(&hints);
    MPI_Finalize();
}
