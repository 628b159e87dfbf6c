/* Errors. A function that can fail returns WEFT_SUCCESS or a class, and leaves the cause in words with its thread. */
#pragma once

#include "base/compiler.h"

/* Name and meaning of each class, numbered from 1. */
#define WEFT_ERROR_CLASSES(X) \
    X(BUFFER, "invalid buffer") \
    X(COUNT, "invalid count") \
    X(TYPE, "invalid datatype") \
    X(TAG, "invalid tag") \
    X(COMM, "invalid communicator") \
    X(RANK, "invalid rank") \
    X(REQUEST, "invalid request") \
    X(ROOT, "invalid root") \
    X(GROUP, "invalid group") \
    X(OP, "invalid operation") \
    X(TOPOLOGY, "invalid topology") \
    X(DIMS, "invalid dimensions") \
    X(ARG, "invalid argument") \
    X(UNKNOWN, "unknown error") \
    X(TRUNCATE, "message truncated") \
    X(OTHER, "error of no other class") \
    X(INTERN, "internal error") \
    X(PENDING, "request still pending") \
    X(IN_STATUS, "the statuses hold the errors") \
    X(ACCESS, "permission denied") \
    X(AMODE, "invalid access mode") \
    X(ASSERT, "invalid assertion") \
    X(BAD_FILE, "invalid file name") \
    X(BASE, "invalid base address") \
    X(CONVERSION, "a data conversion function failed") \
    X(DISP, "invalid displacement") \
    X(DUP_DATAREP, "data representation already defined") \
    X(FILE_EXISTS, "file exists") \
    X(FILE_IN_USE, "file in use") \
    X(FILE, "invalid file handle") \
    X(INFO_KEY, "invalid info key") \
    X(INFO_NOKEY, "no such info key") \
    X(INFO_VALUE, "invalid info value") \
    X(INFO, "invalid info object") \
    X(IO, "input or output failed") \
    X(KEYVAL, "invalid attribute key") \
    X(LOCKTYPE, "invalid lock type") \
    X(NAME, "service name not published") \
    X(NO_MEM, "out of memory") \
    X(NOT_SAME, "arguments differ between ranks") \
    X(NO_SPACE, "no space left") \
    X(NO_SUCH_FILE, "no such file") \
    X(PORT, "invalid port name") \
    X(QUOTA, "quota exceeded") \
    X(READ_ONLY, "read-only file or file system") \
    X(RMA_ATTACH, "memory cannot be attached") \
    X(RMA_CONFLICT, "conflicting accesses to a window") \
    X(RMA_RANGE, "access outside the window") \
    X(RMA_SHARED, "memory cannot be shared") \
    X(RMA_SYNC, "wrong synchronisation of one-sided calls") \
    X(SERVICE, "invalid service name") \
    X(SIZE, "invalid size") \
    X(SPAWN, "processes could not be started") \
    X(UNSUPPORTED_DATAREP, "unsupported data representation") \
    X(UNSUPPORTED_OPERATION, "unsupported operation") \
    X(WIN, "invalid window") \
    X(RMA_FLAVOR, "wrong flavour of window") \
    X(PROC_ABORTED, "a peer has aborted") \
    X(VALUE_TOO_LARGE, "value too large for its argument") \
    X(SESSION, "invalid session") \
    X(ERRHANDLER, "invalid error handler") \
    X(ABI, "ABI error")

enum {
    WEFT_SUCCESS,
#define X(name, meaning) WEFT_ERR_##name,
    WEFT_ERROR_CLASSES(X)
#undef X
        WEFT_ERROR_CLASS_COUNT
};

/* Returns from the calling function if EXPRESSION gives an error. */
#define WEFT_TRY(expression) \
    do { \
        int error_ = (expression); \
        if (WEFT_UNLIKELY(error_)) \
            return error_; \
    } while (0)

/* Records the cause and evaluates to CLASS: `return WEFT_FAIL(WEFT_ERR_TAG, "tag is %d", tag)`. */
#define WEFT_FAIL(class, ...) (weft_error_record(class, __VA_ARGS__), class)

/* The public call that this thread is in, for error messages and deadlock reports. */
extern WEFT_THREAD_LOCAL const char *weft_current_call;

WEFT_COLD WEFT_PRINTF(2) void weft_error_record(int class, const char *format, ...);

/* The cause of this thread's last error if it was of CLASS, else NULL. */
const char *weft_error_cause(int class);
const char *weft_error_meaning(int class);

/* Sets the rank that messages name, and what ends the job after a fatal error. */
void weft_error_set_owner(int rank, void (*abort_job)(int status));

/* Prints "CALL on rank N: ..." and ends the job. */
WEFT_COLD WEFT_PRINTF(2) _Noreturn void weft_fatal(int status, const char *format, ...);

/* Prints one line on stderr, in one write so that ranks do not interleave. */
WEFT_COLD WEFT_PRINTF(1) void weft_warn(const char *format, ...);
