/* What MPI_Abi_get_info tells of the library. */
#include "mpi/api.h"
#include "mpi/info.h"
#include "mpi/type.h"

static void put_size(weft_info *info, const char *key, const weft_type *type)
{
    char *size = weft_format("%lld", (long long)weft_type_size(type));
    weft_info_put(info, key, size);
    free(size);
}

int weft_mpi_abi_get_info(weft_info **info)
{
    WEFT_TRY(weft_mpi_info_create(info));
    put_size(*info, "mpi_aint_size", &weft_type_AINT);
    put_size(*info, "mpi_count_size", &weft_type_COUNT);
    put_size(*info, "mpi_offset_size", &weft_type_OFFSET);
    return WEFT_SUCCESS;
}
