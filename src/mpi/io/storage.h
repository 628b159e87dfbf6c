/* Moving bytes between this process and an open file. Nothing here communicates. */
#pragma once

#include "mpi/io/view.h"

typedef struct {
    int descriptor;
    char *name;            /* as the user gave it */
    bool reserves;         /* the file system writes faster to space that was allocated first */
    _Atomic bool dirty;    /* written since the last flush */
    pthread_mutex_t mutex; /* of atomic mode, since the threads of a process share its file locks */
} weft_storage;

/* What stopped a transfer: an errno, or 0. */
typedef struct {
    int64_t number, offset;
} weft_fault;

/* A rank's read or write. MEMORY is in the file's representation. */
typedef struct {
    weft_storage *storage;
    const weft_view *view;
    bool writing;
    int64_t position;
    weft_buffer memory;
    int64_t moved;
    weft_fault fault;
    bool staged; /* the memory is packed on the way */
} weft_transfer;

/* The offsets from FIRST up to END. */
typedef struct {
    int64_t first, end;
} weft_span;

/* From the first byte of a transfer that is not empty to its last. */
weft_span weft_transfer_span(const weft_transfer *transfer);

/* Records that the errno NUMBER came of trying to do VERB to the file NAME, and returns its class. */
int weft_storage_fail(int number, const char *verb, const char *name);
int weft_fault_explain(weft_fault fault, bool writing, const char *name);

/* These return an error class. FLAGS and PERMISSIONS are those of open(). */
int weft_storage_open(weft_storage *storage, const char *name, int flags, int permissions);
int weft_storage_close(weft_storage *storage);
int weft_storage_flush(weft_storage *storage);
int weft_storage_size(const weft_storage *storage, int64_t *size);

/* Says that all of the bytes of SPAN are about to be written. */
void weft_storage_reserve(const weft_storage *storage, weft_span span);

/* Returns how many of the BYTES at OFFSET were moved: fewer only at the end of the file, or with a fault. */
int64_t weft_storage_move(weft_storage *storage, bool writing, char *memory, int64_t bytes, int64_t offset,
                          weft_fault *fault);

/* Moves up to MOST further bytes. Returns whether the transfer is over. */
bool weft_transfer_step(weft_transfer *transfer, int64_t most);

/* Moves all, under a lock that excludes every conflicting transfer that is also atomic. */
void weft_transfer_atomically(weft_transfer *transfer);
