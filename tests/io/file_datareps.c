/* external32 and registered representations. */
#include <stddef.h>

#include "io/files.h"

enum { DIGITS = 6 };

static MPI_File open_as(const char *datarep)
{
    MPI_File file = open_file(SCRATCH);
    OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, datarep, MPI_INFO_NULL));
    return file;
}

static void check_contents(const char *wanted, int64_t wanted_bytes)
{
    int64_t bytes;
    char *stored = contents(&bytes);
    CHECK_EQUAL(bytes, wanted_bytes);
    CHECK(memcmp(stored, wanted, (size_t)bytes) == 0);
    free(stored);
}

/* Frees TYPE. */
static void check_extent(MPI_File file, MPI_Datatype type, MPI_Aint wanted)
{
    MPI_Aint narrow;
    MPI_Count wide;
    OK(MPI_File_get_type_extent(file, type, &narrow));
    OK(MPI_File_get_type_extent_c(file, type, &wide));
    CHECK_EQUAL(narrow, wanted);
    CHECK_EQUAL(wide, wanted);
    MPI_Type_free(&type);
}

/* A long has 4 bytes in the file. Displacements in elements shrink with it; those in bytes do not. */
static void extents(void)
{
    MPI_File file = open_as("external32");
    MPI_Datatype t, longs[] = {MPI_LONG, MPI_CHAR};
    int lengths[] = {2, 1}, places[] = {1, 10};
    MPI_Aint bytes[] = {4, 100};
    MPI_Count wide_lengths[] = {2, 1}, wide_bytes[] = {4, 100};
#define EXTENT(wanted, constructor, ...) (constructor(__VA_ARGS__, &t), check_extent(file, t, wanted))
    EXTENT(4, MPI_Type_dup, MPI_LONG);
    EXTENT(12, MPI_Type_dup, MPI_DOUBLE_INT);
    EXTENT(0, MPI_Type_contiguous, 0, MPI_LONG);
    EXTENT(12, MPI_Type_contiguous_c, 3, MPI_LONG);
    EXTENT(48, MPI_Type_vector, 3, 2, 5, MPI_LONG);
    EXTENT(48, MPI_Type_vector_c, 3, 2, 5, MPI_LONG);
    EXTENT(88, MPI_Type_create_hvector, 3, 2, 40, MPI_LONG);
    EXTENT(40, MPI_Type_indexed, 2, lengths, places, MPI_LONG);
    EXTENT(48, MPI_Type_create_indexed_block, 2, 3, places, MPI_LONG);
    EXTENT(100, MPI_Type_create_hindexed, 2, lengths, bytes, MPI_LONG);
    EXTENT(0, MPI_Type_create_hindexed, 0, lengths, bytes, MPI_LONG);
    EXTENT(108, MPI_Type_create_hindexed_block_c, 2, 3, wide_bytes, MPI_LONG);
    EXTENT(97, MPI_Type_create_struct, 2, lengths, bytes, longs);
    EXTENT(97, MPI_Type_create_struct_c, 2, wide_lengths, wide_bytes, longs);
    EXTENT(0, MPI_Type_create_struct, 0, lengths, bytes, longs);
    EXTENT(24, MPI_Type_create_resized, MPI_LONG, 8, 24);
    OK(MPI_File_close(&file));
}

static void external32(void)
{
    typedef struct {
        short tag;
        double weight;
        long count;
    } record;
    record out[] = {{0x0102, 1.0, -2}, {-1, -2.0, 0x03040506}}, in[2] = {{0}};
    MPI_Aint places[] = {offsetof(record, tag), offsetof(record, weight), offsetof(record, count)};
    MPI_Datatype type;
    MPI_Status status;
    MPI_Type_create_struct(3, (int[]){1, 1, 1}, places, (MPI_Datatype[]){MPI_SHORT, MPI_DOUBLE, MPI_LONG}, &type);
    MPI_File file = open_as("external32");
    OK(MPI_File_write(file, out, 2, committed(type), &status));
    CHECK_EQUAL(count_of(&status, type), 6);
    check_contents("\1\2\x3f\xf0\0\0\0\0\0\0\xff\xff\xff\xfe\xff\xff\xc0\0\0\0\0\0\0\0\3\4\5\6", 28);
    OK(MPI_File_set_size(file, 26)); /* within the last element */
    OK(MPI_File_read_at(file, 0, in, 2, type, &status));
    CHECK_EQUAL(count_of(&status, type), 5);
    CHECK(in[0].tag == 0x0102 && in[0].weight == 1 && in[0].count == -2);
    CHECK(in[1].tag == -1 && in[1].weight == -2 && in[1].count == 0);
    MPI_Type_free(&type);
    OK(MPI_File_close(&file));
}

/* A representation of ints as decimal digits. Its state counts the conversions. */

static int digits_extent(MPI_Datatype type, MPI_Aint *extent, void *state)
{
    (void)state;
    *extent = type == MPI_INT ? DIGITS : type == MPI_BYTE ? 1 : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

static int write_digits_c(void *native, MPI_Datatype type, MPI_Count count, void *stored, MPI_Offset position,
                          void *state)
{
    CHECK(type == MPI_INT);
    ++*(int *)state;
    for (MPI_Count i = 0; i < count; i++) {
        int value = ((int *)native)[position + i];
        if (value < 0)
            return MPI_ERR_OTHER;
        for (int digit = DIGITS - 1; digit >= 0; digit--, value /= 10)
            ((char *)stored)[i * DIGITS + digit] = (char)('0' + value % 10);
    }
    return MPI_SUCCESS;
}

static int read_digits_c(void *native, MPI_Datatype type, MPI_Count count, void *stored, MPI_Offset position,
                         void *state)
{
    CHECK(type == MPI_INT);
    ++*(int *)state;
    for (MPI_Count i = 0; i < count; i++) {
        char text[DIGITS + 1] = "";
        ((int *)native)[position + i] = (int)strtol(memcpy(text, (char *)stored + i * DIGITS, DIGITS), NULL, 10);
    }
    return MPI_SUCCESS;
}

static int write_digits(void *native, MPI_Datatype type, int count, void *stored, MPI_Offset position, void *state)
{
    return write_digits_c(native, type, count, stored, position, state);
}

static int read_digits(void *native, MPI_Datatype type, int count, void *stored, MPI_Offset position, void *state)
{
    return read_digits_c(native, type, count, stored, position, state);
}

static void use_digits(const char *name, const int *conversions)
{
    MPI_File file = open_file(SCRATCH);
    MPI_Datatype every_other;
    MPI_Request request;
    MPI_Status status;
    int in[4] = {0}, done = 0;
    MPI_Type_vector(2, 1, 2, MPI_INT, &every_other);
    OK(MPI_File_set_view(file, 1, MPI_INT, committed(every_other), name, MPI_INFO_NULL));
    check_extent(file, every_other, 3L * DIGITS);
    OK(MPI_File_write(file, (int[]){7, 4711, 123456}, 3, MPI_INT, &status));
    CHECK_EQUAL(count_of(&status, MPI_INT), 3);
    check_contents("\0"
                   "000007\0\0\0\0\0\0"
                   "004711123456",
                   25);
    OK(MPI_File_iread_at(file, 0, in, 4, MPI_INT, &request));
    while (!done)
        OK(MPI_Request_get_status(request, &done, &status));
    OK(MPI_Wait(&request, &status));
    CHECK(count_of(&status, MPI_INT) == 3 && in[0] == 7 && in[1] == 4711 && in[2] == 123456 && in[3] == 0);
    CHECK_EQUAL(*conversions, 2);
    CHECK_ERROR(MPI_File_write(file, (int[]){-1}, 1, MPI_INT, &status), MPI_ERR_CONVERSION);
    CHECK_ERROR(MPI_File_write(file, (float[]){1}, 1, MPI_FLOAT, &status), MPI_ERR_CONVERSION);
    OK(MPI_File_close(&file));
}

static void registered(void)
{
    static int narrow, wide;
    OK(MPI_Register_datarep("digits", read_digits, write_digits, digits_extent, &narrow));
    OK(MPI_Register_datarep_c("digits_c", read_digits_c, write_digits_c, digits_extent, &wide));
    use_digits("digits", &narrow);
    use_digits("digits_c", &wide);
    CHECK_ERROR(MPI_Register_datarep("digits", NULL, NULL, digits_extent, NULL), MPI_ERR_DUP_DATAREP);
    CHECK_ERROR(MPI_Register_datarep("native", NULL, NULL, digits_extent, NULL), MPI_ERR_DUP_DATAREP);
    CHECK_ERROR(MPI_Register_datarep("sizeless", NULL, NULL, NULL, NULL), MPI_ERR_ARG);

    OK(MPI_Register_datarep("unconverted", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, digits_extent, NULL));
    MPI_File file = open_as("unconverted");
    char in[4] = "";
    OK(MPI_File_write(file, "abc", 3, MPI_BYTE, MPI_STATUS_IGNORE));
    OK(MPI_File_read_at(file, 1, in, 3, MPI_BYTE, MPI_STATUS_IGNORE));
    CHECK(strcmp(in, "bc") == 0);
    CHECK_ERROR(MPI_File_write(file, &wide, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_CONVERSION);
    OK(MPI_File_close(&file));
}

int main(void)
{
    start_in_folder(MPI_THREAD_SINGLE);
    extents();
    external32();
    registered();
    return leave_folder();
}
