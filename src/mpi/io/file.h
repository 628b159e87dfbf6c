/* Open files. */
#pragma once

#include "mpi/comm.h"
#include "mpi/io/exchange.h"

/* The ways to access a file, which the API table combines. */
enum {
    WEFT_FILE_READ = 0,
    WEFT_FILE_WRITE = 1 << 0,
    WEFT_FILE_ALL = 1 << 1,
    WEFT_FILE_AT = 1 << 2, /* without this or the next two, at the individual pointer */
    WEFT_FILE_SHARED = 1 << 3,
    WEFT_FILE_ORDERED = 1 << 4,
};

struct weft_file {
    weft_subject subject;
    weft_comm *comm; /* for this file alone */
    int mode;
    weft_storage storage;
    char *doomed_path; /* that this rank removes on closing */
    weft_view view;
    bool atomic, flush_on_close;
    weft_aggregation aggregation;
    int aggregators; /* the count for when there is to be an exchange */

    _Atomic int64_t pointer;  /* in etypes, like the next */
    weft_win *shared_pointer; /* the word is rank 0's */

    int unfinished;        /* accesses that are still tasks; under the lane's lock */
    weft_fault unreported; /* of a write whose request had been freed; likewise */
    weft_request *split;   /* the split collective access, between its beginning and its end */
    int split_way;
};

/* Stands for MPI_FILE_NULL, which has an error handler of its own. */
extern weft_subject weft_no_file;

static inline weft_subject *weft_file_subject(weft_file *file) { return file ? &file->subject : &weft_no_file; }

/* Collective. Every rank gets the ERROR of the lowest that has one, with its cause. */
int weft_file_agree(weft_file *file, int error);

/* The same, and it is also an error if the argument NAME does not have one VALUE everywhere. */
int weft_file_agree_on(weft_file *file, int error, const char *name, int64_t value);

/* Fails for a file that was opened with MPI_MODE_SEQUENTIAL. */
int weft_file_require_seekable(const weft_file *file);

/* Waits until this rank's accesses have left the file alone. */
void weft_file_drain(weft_file *file);

/* Ends the split access that is open, if there is one. */
int weft_file_end_split(weft_file *file, weft_status *status);

/* Collective. These make and free the shared pointer, and set both pointers to START. */
int weft_file_make_pointers(weft_file *file, int64_t start);
void weft_file_free_pointers(weft_file *file);

/* Moves the pointer that WAY names past UNITS, and returns where they begin. Collective for ordered access. */
int64_t weft_file_claim(weft_file *file, int way, int64_t units);
