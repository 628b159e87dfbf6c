/* Entry points whose parameters follow no pattern that the generator knows. */
#include "c/binding.h"

int PMPI_Pcontrol(int level, ...) /* only a profiling library gives it a meaning */
{
    (void)level;
    return MPI_SUCCESS;
}
WEFT_C_ALIAS(MPI_Pcontrol);

static int decode_type(MPI_Datatype datatype, bool wide, weft_type **type)
{
    if (!(*type = weft_c_object(datatype, WEFT_KIND_TYPE)))
        return weft_c_bad_handle(NULL, WEFT_ERR_TYPE, "datatype", datatype,
                                 datatype == MPI_DATATYPE_NULL ? "MPI_DATATYPE_NULL" : NULL);
    if (!wide && (*type)->recipe.large_counts.count)
        return weft_c_reject(NULL, WEFT_ERR_TYPE,
                             "the datatype was made with large counts, so it needs the _c form of this call");
    return MPI_SUCCESS;
}

int PMPI_Type_get_envelope(MPI_Datatype datatype, int *num_integers, int *num_addresses, int *num_datatypes,
                           int *combiner)
{
    weft_current_call = "MPI_Type_get_envelope";
    weft_type *type;
    WEFT_TRY(decode_type(datatype, false, &type));
    if (!num_integers || !num_addresses || !num_datatypes || !combiner)
        return weft_c_reject(NULL, WEFT_ERR_ARG, "an output argument is NULL");
    *num_integers = (int)type->recipe.integers.count;
    *num_addresses = (int)type->recipe.addresses.count;
    *num_datatypes = (int)type->recipe.types.count;
    *combiner = type->recipe.combiner;
    return MPI_SUCCESS;
}
WEFT_C_ALIAS(MPI_Type_get_envelope);

static int get_contents(MPI_Datatype datatype, bool wide, const int64_t room[4], int *integers, MPI_Aint *addresses,
                        MPI_Count *large_counts, MPI_Datatype *types)
{
    weft_type *type;
    WEFT_TRY(decode_type(datatype, wide, &type));
    int error = weft_type_contents(type, room, integers, addresses, large_counts);
    if (error)
        return weft_raise(NULL, error);
    for (int64_t i = 0; i < type->recipe.types.count; i++)
        types[i] = weft_c_handle(weft_type_share(type->recipe.types.items[i]), NULL);
    return MPI_SUCCESS;
}

int PMPI_Type_get_contents(MPI_Datatype datatype, int max_integers, int max_addresses, int max_datatypes,
                           int array_of_integers[], MPI_Aint array_of_addresses[], MPI_Datatype array_of_datatypes[])
{
    weft_current_call = "MPI_Type_get_contents";
    const int64_t room[] = {max_integers, max_addresses, 0, max_datatypes};
    return get_contents(datatype, false, room, array_of_integers, array_of_addresses, NULL, array_of_datatypes);
}
WEFT_C_ALIAS(MPI_Type_get_contents);

int PMPI_Type_get_contents_c(MPI_Datatype datatype, MPI_Count max_integers, MPI_Count max_addresses,
                             MPI_Count max_large_counts, MPI_Count max_datatypes, int array_of_integers[],
                             MPI_Aint array_of_addresses[], MPI_Count array_of_large_counts[],
                             MPI_Datatype array_of_datatypes[])
{
    weft_current_call = "MPI_Type_get_contents_c";
    const int64_t room[] = {max_integers, max_addresses, max_large_counts, max_datatypes};
    return get_contents(datatype, true, room, array_of_integers, array_of_addresses, array_of_large_counts,
                        array_of_datatypes);
}
WEFT_C_ALIAS(MPI_Type_get_contents_c);
