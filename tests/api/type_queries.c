/* What datatypes tell of themselves, types beyond 2 GiB, and packing. */
#include "check.h"

#define BIG (3LL << 30)

/* Frees TYPE, after checking its bounds and the large counts of its recipe. */
static void check_large(MPI_Datatype type, MPI_Count bytes, MPI_Count lb, MPI_Count extent, int combiner,
                        MPI_Count last_argument)
{
    MPI_Count got[2], wide[2], lengths[4], counts[8];
    int narrow, got_combiner, integers[4];
    MPI_Type_size_c(type, &got[0]);
    MPI_Type_size_x(type, &got[1]);
    MPI_Type_size(type, &narrow);
    CHECK(got[0] == bytes && got[1] == bytes && narrow == (bytes > INT32_MAX ? MPI_UNDEFINED : bytes));
    MPI_Type_get_extent_c(type, &got[0], &got[1]);
    MPI_Type_get_extent_x(type, &wide[0], &wide[1]);
    CHECK(got[0] == lb && got[1] == extent && wide[0] == lb && wide[1] == extent);
    MPI_Datatype old;
    MPI_Type_get_envelope_c(type, &lengths[0], &lengths[1], &lengths[2], &lengths[3], &got_combiner);
    CHECK(got_combiner == combiner && lengths[1] == 0 && lengths[3] == 1);
    MPI_Type_get_contents_c(type, 4, 0, 8, 1, integers, NULL, counts, &old);
    CHECK(old == MPI_SHORT && counts[lengths[2] - 1] == last_argument);
    MPI_Type_free(&type);
}

static void large_types(void)
{
    MPI_Datatype t;
    MPI_Count lengths[] = {BIG, 1}, places[] = {2, 2 * BIG + 2}, bounds[4];
    MPI_Type_create_hvector_c(2, BIG, 4 * BIG, MPI_SHORT, &t);
    check_large(t, 4 * BIG, 0, 6 * BIG, MPI_COMBINER_HVECTOR, 4 * BIG);
    MPI_Type_indexed_c(2, lengths, places, MPI_SHORT, &t);
    check_large(t, 2 * BIG + 2, 4, 4 * BIG + 2, MPI_COMBINER_INDEXED, places[1]);
    MPI_Type_create_hindexed_c(2, lengths, places, MPI_SHORT, &t);
    check_large(t, 2 * BIG + 2, 2, 2 * BIG + 2, MPI_COMBINER_HINDEXED, places[1]);
    MPI_Type_create_indexed_block_c(2, 1, places, MPI_SHORT, &t);
    check_large(t, 4, 4, 4 * BIG + 2, MPI_COMBINER_INDEXED_BLOCK, places[1]);
    MPI_Type_indexed_c(2, (MPI_Count[]){1, 0}, (MPI_Count[]){0, INT64_MAX}, MPI_SHORT, &t);
    check_large(t, 2, 0, 2, MPI_COMBINER_INDEXED, INT64_MAX);
    MPI_Type_create_resized_c(MPI_SHORT, -BIG, 2 * BIG, &t);
    check_large(t, 2, -BIG, 2 * BIG, MPI_COMBINER_RESIZED, 2 * BIG);
    MPI_Type_create_subarray_c(1, &places[1], lengths, &(MPI_Count){BIG}, MPI_ORDER_C, MPI_SHORT, &t);
    MPI_Type_get_true_extent_c(t, &bounds[0], &bounds[1]);
    MPI_Type_get_true_extent_x(t, &bounds[2], &bounds[3]);
    for (int i = 0; i < 4; i++)
        CHECK_EQUAL(bounds[i], 2 * BIG);
    check_large(t, 2 * BIG, 0, 2 * places[1], MPI_COMBINER_SUBARRAY, BIG);
}

/* Rank 1 of 2 gets every second pair of seven ints. */
static void distributed_array(void)
{
    int all[7] = {0, 1, 2, 3, 4, 5, 6}, packed[3], back[7] = {0}, bytes, counts[3], combiner, integers[8];
    MPI_Datatype type, old;
    MPI_Type_create_darray(2, 1, 1, (int[]){7}, (int[]){MPI_DISTRIBUTE_CYCLIC}, (int[]){2}, (int[]){2}, MPI_ORDER_C,
                           MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Count position = 0, wide_bytes;
    MPI_Pack_size(1, type, WORLD, &bytes);
    MPI_Pack_size_c(BIG, type, WORLD, &wide_bytes);
    MPI_Pack_c(all, 1, type, packed, sizeof packed, &position, WORLD);
    CHECK(bytes == 12 && wide_bytes == 12 * BIG && position == 12 && packed[1] == 3 && packed[2] == 6);
    MPI_Unpack_c(packed, sizeof packed, &(MPI_Count){0}, back, 1, type, WORLD);
    CHECK(memcmp(back, (int[]){0, 0, 2, 3, 0, 0, 6}, sizeof back) == 0);
    MPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &combiner);
    CHECK(counts[0] == 8 && counts[1] == 0 && counts[2] == 1 && combiner == MPI_COMBINER_DARRAY);
    MPI_Type_get_contents(type, 8, 0, 1, integers, NULL, &old);
    CHECK(memcmp(integers, (int[]){2, 1, 1, 7, MPI_DISTRIBUTE_CYCLIC, 2, 2, MPI_ORDER_C}, sizeof integers) == 0);

    char name[MPI_MAX_OBJECT_NAME];
    MPI_Type_set_name(type, "pairs");
    MPI_Type_get_name(type, name, &bytes);
    CHECK(strcmp(name, "pairs") == 0 && bytes == 5);
    MPI_Type_get_name(MPI_C_FLOAT_COMPLEX, name, &bytes);
    CHECK(strcmp(name, "MPI_C_COMPLEX") == 0);
    MPI_Type_get_name(MPI_LONG_LONG, name, &bytes);
    CHECK(strcmp(name, "MPI_LONG_LONG_INT") == 0);
    MPI_Type_free(&type);
}

static void check_external(const void *value, size_t native_bytes, MPI_Datatype type, const char *wanted, int bytes)
{
    char packed[2][16] = {0};
    _Alignas(16) char back[2][16] = {0};
    MPI_Aint narrow[2] = {0};
    MPI_Count wide[2] = {0};
    MPI_Pack_external_size("external32", 1, type, &narrow[0]);
    MPI_Pack_external_size_c("external32", BIG, type, &wide[0]);
    MPI_Pack_external("external32", value, 1, type, packed[0], 16, &narrow[1]);
    MPI_Pack_external_c("external32", value, 1, type, packed[1], 16, &wide[1]);
    CHECK(narrow[0] == bytes && narrow[1] == bytes && wide[0] == BIG * bytes && wide[1] == bytes);
    MPI_Unpack_external("external32", wanted, bytes, &(MPI_Aint){0}, back[0], 1, type);
    MPI_Unpack_external_c("external32", wanted, bytes, &(MPI_Count){0}, back[1], 1, type);
    for (int i = 0; i < 2; i++)
        CHECK(memcmp(packed[i], wanted, (size_t)bytes) == 0 && memcmp(back[i], value, native_bytes) == 0);
}

static void external32(void)
{
    check_external(&(int){0x01020304}, 4, MPI_INT, "\1\2\3\4", 4);
    check_external(&(long){-2}, 8, MPI_LONG, "\xff\xff\xff\xfe", 4);
    check_external(&(unsigned long){0xfffffffe}, 8, MPI_UNSIGNED_LONG, "\xff\xff\xff\xfe", 4);
    check_external((float[]){1, -2}, 8, MPI_C_FLOAT_COMPLEX, "\x3f\x80\0\0\xc0\0\0\0", 8);
    check_external(&(long double){1.5L}, 10, MPI_LONG_DOUBLE, "\x3f\xff\x80\0\0\0\0\0\0\0\0\0\0\0\0\0", 16);
    check_external((short[]){0x0102, 0, 7, 0}, 8, MPI_SHORT_INT, "\1\2\0\0\0\7", 6);
}

static int size_of(MPI_Datatype type)
{
    int bytes;
    MPI_Type_size(type, &bytes);
    return bytes;
}

static void chosen_types(void)
{
    MPI_Datatype types[4];
    MPI_Type_create_f90_integer(10, &types[0]);
    MPI_Type_create_f90_real(2, MPI_UNDEFINED, &types[1]);
    MPI_Type_create_f90_complex(7, 30, &types[2]);
    MPI_Type_create_f90_complex(7, 30, &types[3]);
    CHECK(size_of(types[0]) == 8 && size_of(types[1]) == 4 && size_of(types[2]) == 16 && types[2] == types[3]);
    MPI_Type_match_size(MPI_TYPECLASS_REAL, 2, &types[0]);
    MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &types[1]);
    MPI_Type_get_value_index(MPI_INT, MPI_DOUBLE, &types[2]);
    CHECK(types[0] == MPI_REAL2 && types[1] == MPI_DOUBLE_INT && types[2] == MPI_DATATYPE_NULL);
}

static void addresses(void)
{
    double array[3] = {0};
    MPI_Aint first, last;
    MPI_Get_address(&array[0], &first);
    MPI_Get_address(&array[2], &last);
    CHECK(MPI_Aint_diff(first, last) == -16 && MPI_Aint_add(first, 16) == last);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    large_types();
    distributed_array();
    external32();
    chosen_types();
    addresses();
    MPI_Finalize();
}
