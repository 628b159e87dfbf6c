#include "fortran/sections.h"

#include <ISO_Fortran_binding.h>
#include <string.h>

/* Runs of contiguous bytes, repeated along each dimension. The strides are in bytes. */
typedef struct {
    char *base;
    int64_t run, bytes;
    int rank;
    int64_t extents[WEFT_F_MAX_RANK], strides[WEFT_F_MAX_RANK];
} section;

/* Either a datatype that describes a section, or a contiguous copy of it. */
struct weft_f_stand_in {
    weft_f_stand_in *next;
    MPI_Datatype type;
    section section;
    bool written;
    _Alignas(max_align_t) char copy[];
};

const weft_f_descriptor *weft_f_from_cfi(const void *from, weft_f_descriptor *to)
{
    const CFI_cdesc_t *array = from;
    /* gfortran's numbers for the types, should a profiling library pass the descriptor on */
    signed char type = (signed char)(array->type < 0 ? CFI_type_struct : array->type & CFI_type_mask);
    memset(to, 0, offsetof(weft_f_descriptor, dimensions));
    to->base = array->base_addr;
    to->element_bytes = array->elem_len;
    to->rank = array->rank;
    to->type = type == CFI_type_Character ? 6 : type == CFI_type_struct ? 5 : type;
    to->span = array->elem_len ? (ptrdiff_t)array->elem_len : 1;
    for (int i = 0; i < array->rank; i++)
        if (array->dim[i].sm != to->span && array->dim[i].sm % to->span)
            to->span = 1;
    for (int i = 0; i < array->rank; i++) {
        to->dimensions[i].stride = array->dim[i].sm == to->span ? 1 : array->dim[i].sm / to->span;
        to->dimensions[i].lower = 1;
        to->dimensions[i].upper = array->dim[i].extent;
        to->offset -= to->dimensions[i].stride;
    }
    return to;
}

/* A contiguous array has rank 0. So has an empty one, and one of assumed size, whose last extent is negative. */
static section section_of(const weft_f_descriptor *array)
{
    section s = {array->base, (int64_t)array->element_bytes, (int64_t)array->element_bytes};
    int64_t span = array->span ? array->span : s.run; /* the results of some intrinsics have none */
    for (int i = 0; i < array->rank; i++) {
        int64_t extent = array->dimensions[i].upper - array->dimensions[i].lower + 1;
        int64_t stride = array->dimensions[i].stride * span;
        if (extent <= 0 || !s.bytes)
            return (section){array->base};
        s.bytes *= extent;
        if (!s.rank && stride == s.run) {
            s.run = s.bytes;
        } else if (extent > 1) {
            s.extents[s.rank] = extent;
            s.strides[s.rank++] = stride;
        }
    }
    return s;
}

static inline void move_row(char *to, int64_t to_stride, const char *from, int64_t from_stride, int64_t count,
                            size_t run)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, run);
}

/* Copies between the first RANK dimensions at PLACE and their copy. Returns the end of that. */
static char *move(const section *s, int rank, char *place, char *copy, bool back)
{
    int64_t count = s->extents[rank - 1], stride = s->strides[rank - 1];
    if (rank > 1) {
        for (int64_t i = 0; i < count; i++)
            copy = move(s, rank - 1, place + i * stride, copy, back);
        return copy;
    }
    char *to = back ? place : copy, *from = back ? copy : place;
    int64_t to_stride = back ? stride : s->run, from_stride = back ? s->run : stride;
    if (s->run == 4) /* a constant size makes each copy one instruction */
        move_row(to, to_stride, from, from_stride, count, 4);
    else if (s->run == 8)
        move_row(to, to_stride, from, from_stride, count, 8);
    else
        move_row(to, to_stride, from, from_stride, count, (size_t)s->run);
    return copy + count * s->run;
}

/* The datatype for the first COUNT items of a section, each of whose runs holds PER_RUN items of TYPE. Each dimension
 * in turn puts its whole slices before what is left over from those below. */
static MPI_Datatype describe(const section *s, MPI_Count count, MPI_Datatype type, MPI_Count per_run)
{
    MPI_Datatype slice, rest;
    PMPI_Type_contiguous_c(per_run, type, &slice);
    PMPI_Type_contiguous_c(count % per_run, type, &rest);
    count /= per_run;
    for (int d = 0; d < s->rank; d++) {
        MPI_Count whole = d + 1 < s->rank ? count % s->extents[d] : count;
        MPI_Datatype parts[] = {MPI_DATATYPE_NULL, rest}, smaller = slice;
        count /= s->extents[d];
        PMPI_Type_create_hvector_c(whole, 1, s->strides[d], smaller, &parts[0]);
        PMPI_Type_create_struct_c(2, (MPI_Count[]){1, 1}, (MPI_Count[]){0, whole * s->strides[d]}, parts, &rest);
        PMPI_Type_create_hvector_c(s->extents[d], 1, s->strides[d], smaller, &slice);
        PMPI_Type_free(&parts[0]);
        PMPI_Type_free(&parts[1]);
        PMPI_Type_free(&smaller);
    }
    PMPI_Type_free(&slice);
    PMPI_Type_commit(&rest);
    return rest;
}

static weft_f_stand_in *add_stand_in(weft_f_sections *sections, const section *s, int64_t room)
{
    weft_f_stand_in *added = weft_f_allocate(1, sizeof *added + (size_t)room);
    added->next = sections->first;
    added->type = MPI_DATATYPE_NULL;
    added->section = *s;
    sections->first = added;
    return added;
}

/* Returns whether it has dealt with the section, which a copy has to do otherwise. */
static bool use_in_place(weft_f_sections *sections, const section *s, MPI_Count *count, MPI_Datatype *type)
{
    MPI_Count lb, extent, first, reach, last_item;
    if (*count <= 0 || !*type || *type == MPI_DATATYPE_NULL || PMPI_Type_get_extent_c(*type, &lb, &extent) ||
        PMPI_Type_get_true_extent_c(*type, &first, &reach) || !reach)
        return true; /* there is no data, or the call will report what is wrong */
    if (__builtin_mul_overflow(*count - 1, extent, &last_item) || first + (last_item < 0 ? last_item : 0) < 0 ||
        (last_item > 0 ? last_item : 0) > s->bytes - first - reach) {
        sections->problem = "the count and datatype reach beyond the array section";
        return true;
    }
    if (extent <= 0 || first + reach > extent || s->run % extent)
        return false;
    *type = add_stand_in(sections, s, 0)->type = describe(s, *count, *type, s->run / extent);
    *count = 1;
    return true;
}

void *weft_f_any_section(weft_f_sections *sections, const weft_f_descriptor *array, int use, MPI_Count *count,
                         MPI_Datatype *type)
{
    section s = section_of(array);
    if (!s.rank || (count && use_in_place(sections, &s, count, type)))
        return weft_f_buffer(s.base);
    if (!(use & WEFT_F_MAY_COPY)) {
        sections->problem = count ? "the datatype spans gaps in the array section, which this call cannot copy"
                                  : "the buffer is an array section with gaps; this call needs a contiguous one";
        return s.base;
    }
    weft_f_stand_in *added = add_stand_in(sections, &s, s.bytes);
    added->written = use & WEFT_F_WRITTEN;
    move(&s, s.rank, s.base, added->copy, false);
    return added->copy;
}

static void follow_request(void *first, weft_fortran_event event)
{
    for (weft_f_stand_in *c = first, *next; c; c = next) {
        next = c->next;
        if (event == WEFT_FORTRAN_FREED)
            free(c);
        else if (event == WEFT_FORTRAN_STARTING || c->written)
            move(&c->section, c->section.rank, c->section.base, c->copy, event == WEFT_FORTRAN_FINISHED);
    }
}

void weft_f_sections_end(weft_f_stand_in *first, MPI_Request request)
{
    weft_f_stand_in *copies = NULL;
    for (weft_f_stand_in *c = first, *next; c; c = next) {
        next = c->next;
        if (c->type == MPI_DATATYPE_NULL) {
            c->next = copies;
            copies = c;
        } else {
            PMPI_Type_free(&c->type);
            free(c);
        }
    }
    if (copies)
        weft_fortran_observe(request, follow_request, copies);
}
