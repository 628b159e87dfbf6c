/* What the generated functions behind the Fortran procedures share. They follow gfortran's conventions: a name in
 * lower case with an underscore, arguments by reference, NULL for an absent one, and the lengths of strings last. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>

#include "c/fortran.h"

#define WEFT_F_RARELY(condition) __builtin_expect(!!(condition), 0)
#define WEFT_F_PUBLIC __attribute__((visibility("default")))
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define WEFT_F_ALIAS(name, original) \
    WEFT_F_PUBLIC extern __typeof__(original) name __attribute__((weak, alias(#original)))

/* Constants that are known by their addresses */

static inline void *weft_f_buffer(void *buffer)
{
    if (WEFT_F_RARELY((buffer == weft_in_place_) | (buffer == weft_bottom_) | (buffer == weft_buffer_automatic_)))
        return buffer == weft_in_place_ ? MPI_IN_PLACE : buffer == weft_bottom_ ? MPI_BOTTOM : MPI_BUFFER_AUTOMATIC;
    return buffer;
}

static inline MPI_Status *weft_f_status(MPI_Fint *status)
{
    return status == weft_status_ignore_ || status == weft_statuses_ignore_ ? MPI_STATUS_IGNORE : (MPI_Status *)status;
}

static inline int *weft_f_weights(int *weights)
{
    return weights == weft_unweighted_ ? MPI_UNWEIGHTED : weights == weft_weights_empty_ ? MPI_WEIGHTS_EMPTY : weights;
}

static inline int *weft_f_errcodes(int *codes) { return codes == weft_errcodes_ignore_ ? MPI_ERRCODES_IGNORE : codes; }

/* Memory that lasts until its variable goes out of scope */

__attribute__((returns_nonnull)) void *weft_f_allocate(int64_t count, size_t bytes);
void weft_f_free_texts(char ***texts);
void weft_f_free_lists(char ****lists);

static inline void weft_f_free(void *variable)
{
    if (*(void **)variable) /* usually not, and the test is cheaper than the call */
        free(*(void **)variable);
}

#define WEFT_F_FREED __attribute__((cleanup(weft_f_free)))
#define WEFT_F_TEXTS_FREED __attribute__((cleanup(weft_f_free_texts)))
#define WEFT_F_LISTS_FREED __attribute__((cleanup(weft_f_free_lists)))

/* Declares the array NAME and its length NAMEcount. */
enum { WEFT_F_ON_STACK = 128 };
#define WEFT_F_ARRAY(Type, name, length) \
    int64_t name##count = (length); \
    Type name##stack[WEFT_F_ON_STACK]; \
    WEFT_F_FREED void *name##heap = name##count > WEFT_F_ON_STACK ? weft_f_allocate(name##count, sizeof(Type)) : NULL; \
    Type *name = name##heap ? name##heap : name##stack /* NOLINT(bugprone-macro-parentheses) */

/* Strings, which Fortran pads with blanks */

typedef enum { WEFT_F_TRAILING, WEFT_F_BOTH_ENDS } weft_f_trim;
char *weft_f_text(const char *text, size_t length, weft_f_trim trim);
char *weft_f_room(int length);
void weft_f_give_text(char *to, size_t length, const char *text);

/* COUNT strings that are STRIDE strings apart, or those before the first blank one. The lists end with NULL. */
char **weft_f_texts(const char *texts, size_t length, int stride, int count);
char **weft_f_arguments(const char *texts, size_t length, int stride);
char ***weft_f_argument_lists(const char *texts, size_t length, int count);

/* The lengths of arrays that no argument gives */

typedef enum { WEFT_F_PEERS, WEFT_F_SOURCES, WEFT_F_TARGETS } weft_f_ranks;
int weft_f_count_ranks(MPI_Fint comm, weft_f_ranks whom);
bool weft_f_is_root(MPI_Fint comm, int root);

static inline void weft_f_count_from_one(int *indices, int count)
{
    for (int i = 0; i < count; i++)
        indices[i] += indices[i] != MPI_UNDEFINED;
}

/* These are the MPI procedures of the same names, for Fortran's files and callbacks. */
int weft_fortran_abort(MPI_Comm comm, int code);
int weft_fortran_grequest_start(weft_f_procedure *query, weft_f_procedure *release, weft_f_procedure *cancel,
                                MPI_Aint *extra, MPI_Request *request);
typedef int weft_fortran_datarep_maker(const char *name, weft_f_procedure *read, weft_f_procedure *write,
                                       weft_f_procedure *extent, void *extra);
weft_fortran_datarep_maker weft_fortran_register_datarep, weft_fortran_register_datarep_c;
