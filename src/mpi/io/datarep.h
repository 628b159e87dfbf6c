/* Data representations: how large a file's elements are, and converting to and from them. */
#pragma once

#include "mpi/type.h"

typedef struct weft_datarep {
    const struct weft_datarep *next;
    char name[WEFT_MAX_DATAREP_STRING];
    enum { WEFT_DATAREP_NATIVE, WEFT_DATAREP_EXTERNAL32, WEFT_DATAREP_REGISTERED } kind;
    weft_conversion_callback read, write;
    weft_extent_callback extent;
    void *extra;
} weft_datarep;

/* The representation called NAME, or NULL. Representations last as long as the process. */
const weft_datarep *weft_datarep_find(const char *name);

/* Makes a type that lies in memory as TYPE lies in a file. The caller drops it. */
int weft_datarep_stored_type(const weft_datarep *datarep, weft_type *type, weft_type **stored);

/* The bytes that one of TYPE fills in a file. */
int weft_datarep_size(const weft_datarep *datarep, weft_type *type, int64_t *size);

/* Converts the whole elements of DATA that fit in the BYTES at STORED: into them if ENCODE, else out of them.
 * *NATIVE gets their size in memory. */
int weft_datarep_convert(const weft_datarep *datarep, weft_data data, char *stored, int64_t bytes, bool encode,
                         int64_t *native);
