/* The buffers of mpi_f08, which may be array sections. A call acts as if on a contiguous copy of the section. */
#pragma once

#include "fortran/glue.h"

enum { WEFT_F_MAX_RANK = 15 };

/* How gfortran, since version 8, passes an array of assumed rank. A stride is in units of `span` bytes. */
typedef struct {
    char *base;
    ptrdiff_t offset;
    size_t element_bytes;
    int version;
    signed char rank, type;
    short attribute;
    ptrdiff_t span;
    struct {
        ptrdiff_t stride, lower, upper;
    } dimensions[WEFT_F_MAX_RANK];
} weft_f_descriptor;

/* Fills in TO from the standard's C descriptor, and returns it. */
const weft_f_descriptor *weft_f_from_cfi(const void *from, weft_f_descriptor *to);

/* The buffers of one call that are not contiguous. */
typedef struct weft_f_stand_in weft_f_stand_in;
typedef struct {
    weft_f_stand_in *first;
    const char *problem; /* why the call cannot be made */
} weft_f_sections;

enum { WEFT_F_MAY_COPY = 1, WEFT_F_WRITTEN = 2 };

void *weft_f_any_section(weft_f_sections *sections, const weft_f_descriptor *array, int use, MPI_Count *count,
                         MPI_Datatype *type);

/* The buffer to give to C. If COUNT and TYPE are given, they may be changed to describe the section in place. */
static inline void *weft_f_section(weft_f_sections *sections, const weft_f_descriptor *array, int use, MPI_Count *count,
                                   MPI_Datatype *type)
{
    if (WEFT_F_RARELY(array->rank && (array->rank > 1 || array->dimensions[0].stride != 1 ||
                                      array->span != (ptrdiff_t)array->element_bytes)))
        return weft_f_any_section(sections, array, use, count, type);
    return weft_f_buffer(array->base);
}

/* Copies results back, now or when REQUEST finishes, and frees what stood in for the sections. */
void weft_f_sections_end(weft_f_stand_in *first, MPI_Request request);
