/* A datatype's life, and questions about it. type_create.c has the constructors. */
#include "mpi/type.h"

#include "mpi/api.h"
#include "mpi/attribute.h"

weft_type *weft_type_hold(weft_type *type)
{
    if (type->references)
        type->references++;
    return type;
}

void weft_type_drop(weft_type *type)
{
    if (!type->references || --type->references)
        return;
    weft_recipe *recipe = &type->recipe;
    for (int64_t i = 0; i < recipe->types.count; i++)
        weft_type_drop(recipe->types.items[i]);
    free(recipe->integers.items);
    free(recipe->addresses.items);
    free(recipe->large_counts.items);
    free(recipe->types.items);
    free((void *)type->parts);
    weft_layout_drop(type->layout);
    weft_object_retire(&type->subject.object);
    free(type);
}

weft_type *weft_type_share(weft_type *type)
{
    type->handles++;
    return weft_type_hold(type);
}

int weft_mpi_type_commit(weft_type **type)
{
    if (!(*type)->committed)
        (*type)->committed = true;
    return WEFT_SUCCESS;
}

int weft_mpi_type_free(weft_type **type)
{
    if (!(*type)->references || !(*type)->handles)
        return WEFT_FAIL(WEFT_ERR_TYPE, "datatype is %s",
                         (*type)->references ? "already freed" : "predefined, and cannot be freed");
    if ((*type)->handles == 1)
        WEFT_TRY(weft_attributes_clear(&(*type)->subject));
    (*type)->handles--;
    weft_type_drop(*type);
    *type = NULL;
    return WEFT_SUCCESS;
}

int weft_mpi_type_size(weft_type *type, int64_t *size)
{
    *size = weft_type_size(type);
    return WEFT_SUCCESS;
}

int weft_mpi_type_get_extent(weft_type *type, int64_t *lb, int64_t *extent)
{
    *lb = type->lb;
    *extent = weft_type_extent(type);
    return WEFT_SUCCESS;
}

int weft_mpi_type_get_true_extent(weft_type *type, int64_t *lb, int64_t *extent)
{
    *lb = type->true_lb;
    *extent = type->true_extent;
    return WEFT_SUCCESS;
}

int weft_mpi_type_get_envelope(weft_type *type, int64_t *integers, int64_t *addresses, int64_t *large_counts,
                               int64_t *types, int *combiner)
{
    *integers = type->recipe.integers.count;
    *addresses = type->recipe.addresses.count;
    *large_counts = type->recipe.large_counts.count;
    *types = type->recipe.types.count;
    *combiner = type->recipe.combiner;
    return WEFT_SUCCESS;
}

int weft_type_contents(const weft_type *type, const int64_t room[4], int *integers, int64_t *addresses,
                       int64_t *large_counts)
{
    const weft_recipe *recipe = &type->recipe;
    if (recipe->combiner == WEFT_COMBINER_NAMED)
        return WEFT_FAIL(WEFT_ERR_TYPE, "datatype is predefined, and has no contents");
    if (room[0] < recipe->integers.count || room[1] < recipe->addresses.count || room[2] < recipe->large_counts.count ||
        room[3] < recipe->types.count)
        return WEFT_FAIL(WEFT_ERR_ARG, "the arrays are shorter than MPI_Type_get_envelope says");
    weft_copy(integers, recipe->integers.items, recipe->integers.count * (int64_t)sizeof *integers);
    weft_copy(addresses, recipe->addresses.items, recipe->addresses.count * (int64_t)sizeof *addresses);
    weft_copy(large_counts, recipe->large_counts.items, recipe->large_counts.count * (int64_t)sizeof *large_counts);
    return WEFT_SUCCESS;
}

int weft_mpi_type_set_name(weft_type *type, const char *name)
{
    weft_copy_text(type->name, sizeof type->name, name);
    return WEFT_SUCCESS;
}

int weft_mpi_type_get_name(weft_type *type, char *name, int *length)
{
    const char *text = type ? type->name : "MPI_DATATYPE_NULL";
    /* A handle with two names gives the one that the standard lists first. */
    if (type == &weft_type_C_FLOAT_COMPLEX && strcmp(text, "MPI_C_FLOAT_COMPLEX") == 0)
        text = "MPI_C_COMPLEX";
    if (type == &weft_type_LONG_LONG && strcmp(text, "MPI_LONG_LONG") == 0)
        text = "MPI_LONG_LONG_INT";
    *length = weft_copy_text(name, WEFT_MAX_OBJECT_NAME, text);
    return WEFT_SUCCESS;
}

int weft_mpi_get_address(const void *location, int64_t *address)
{
    *address = (intptr_t)location;
    return WEFT_SUCCESS;
}

int64_t weft_mpi_aint_add(int64_t base, int64_t displacement)
{
    return (int64_t)((uint64_t)base + (uint64_t)displacement);
}
int64_t weft_mpi_aint_diff(int64_t a, int64_t b) { return (int64_t)((uint64_t)a - (uint64_t)b); }

/* Counting by statuses */

int weft_mpi_get_count(const weft_status *status, weft_type *type, int64_t *count)
{
    int64_t size = weft_type_size(type);
    *count = !status->bytes ? 0 : size && status->bytes % size == 0 ? status->bytes / size : WEFT_UNDEFINED;
    return WEFT_SUCCESS;
}

/* Turns bytes of repeated TYPE into elements, or elements into bytes. Returns -1 if AMOUNT ends within an element. */
static int64_t convert(const weft_type *type, int64_t amount, bool to_elements)
{
    int64_t from = to_elements ? weft_type_size(type) : type->elements,
            to = to_elements ? type->elements : weft_type_size(type);
    if (!from)
        return amount ? -1 : 0;
    int64_t result = amount / from * to;
    amount %= from;
    for (const weft_part *part = type->parts; amount && part; part++) {
        int64_t taken =
            weft_min(amount, part->count * (to_elements ? weft_type_size(part->type) : part->type->elements));
        int64_t converted = convert(part->type, taken, to_elements);
        if (converted < 0)
            return -1;
        result += converted;
        amount -= taken;
    }
    return amount ? -1 : result;
}

int weft_mpi_get_elements(const weft_status *status, weft_type *type, int64_t *count)
{
    int64_t elements = convert(type, status->bytes, true);
    *count = elements < 0 ? WEFT_UNDEFINED : elements;
    return WEFT_SUCCESS;
}

int weft_mpi_status_set_elements(weft_status *status, weft_type *type, int64_t count)
{
    if (count < 0)
        return WEFT_FAIL(WEFT_ERR_COUNT, "count is %lld; it must not be negative", (long long)count);
    status->bytes = weft_max(convert(type, count, false), 0);
    return WEFT_SUCCESS;
}
