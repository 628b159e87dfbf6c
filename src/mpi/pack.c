/* MPI_Pack and its relatives. The native format is the packed bytes and nothing else. */
#include "datatype/pack.h"

#include "mpi/api.h"
#include "mpi/external32.h"

/* Takes BYTES from *POSITION of a buffer of SIZE. */
static int take_room(const void *buffer, int64_t size, int64_t *position, int64_t bytes, char **room)
{
    if (*position < 0 || *position > size)
        return WEFT_FAIL(WEFT_ERR_ARG, "position is %lld in a buffer of %lld bytes", (long long)*position,
                         (long long)size);
    if (bytes > size - *position)
        return WEFT_FAIL(WEFT_ERR_TRUNCATE, "the data take %lld bytes, and the buffer has %lld left", (long long)bytes,
                         (long long)(size - *position));
    if (!buffer && bytes)
        return WEFT_FAIL(WEFT_ERR_BUFFER, "the buffer for packed data is NULL");
    *room = weft_offset(buffer, *position);
    *position += bytes;
    return WEFT_SUCCESS;
}

int weft_mpi_pack(weft_data data, void *packed, int64_t size, int64_t *position, weft_comm *comm)
{
    (void)comm;
    weft_buffer buffer = weft_data_buffer(data);
    char *room;
    WEFT_TRY(take_room(packed, size, position, buffer.bytes, &room));
    weft_pack(&buffer, 0, buffer.bytes, room);
    return WEFT_SUCCESS;
}

int weft_mpi_unpack(const void *packed, int64_t size, int64_t *position, weft_data data, weft_comm *comm)
{
    (void)comm;
    weft_buffer buffer = weft_data_buffer(data);
    char *room;
    WEFT_TRY(take_room(packed, size, position, buffer.bytes, &room));
    weft_unpack(&buffer, 0, buffer.bytes, room);
    return WEFT_SUCCESS;
}

int weft_mpi_pack_size(int64_t count, weft_type *type, weft_comm *comm, int64_t *size)
{
    (void)comm;
    *size = count * weft_type_size(type);
    return WEFT_SUCCESS;
}

int weft_mpi_pack_external_size(const char *representation, int64_t count, weft_type *type, int64_t *size)
{
    if (strcmp(representation, "external32") != 0)
        return WEFT_FAIL(WEFT_ERR_UNSUPPORTED_DATAREP, "datarep is '%s'; it must be 'external32'", representation);
    *size = count * type->external_size;
    return WEFT_SUCCESS;
}

static int convert(const char *representation, weft_data data, const void *external, int64_t size, int64_t *position,
                   bool encode)
{
    int64_t bytes;
    char *room;
    WEFT_TRY(weft_mpi_pack_external_size(representation, data.count, data.type, &bytes));
    WEFT_TRY(take_room(external, size, position, bytes, &room));
    weft_buffer buffer = weft_data_buffer(data);
    char *native = !buffer.layout ? buffer.base : encode ? weft_buffer_snapshot(&buffer) : weft_allocate(buffer.bytes);
    weft_external32_convert(data.type, data.count, native, room, encode);
    if (buffer.layout && !encode)
        weft_unpack(&buffer, 0, buffer.bytes, native);
    if (buffer.layout)
        free(native);
    return WEFT_SUCCESS;
}

int weft_mpi_pack_external(const char *representation, weft_data data, void *external, int64_t size, int64_t *position)
{
    return convert(representation, data, external, size, position, true);
}

int weft_mpi_unpack_external(const char *representation, const void *external, int64_t size, int64_t *position,
                             weft_data data)
{
    return convert(representation, data, external, size, position, false);
}
