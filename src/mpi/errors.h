/* Error handlers, and the objects that errors are raised on. */
#pragma once

#include "mpi/arguments.h"

struct weft_errhandler {
    weft_object object;
    _Atomic int references;
    weft_kind serves;
    weft_errhandler_callback callback;
};

extern weft_errhandler weft_errhandler_ERRORS_ARE_FATAL, weft_errhandler_ERRORS_ABORT, weft_errhandler_ERRORS_RETURN;

/* What communicators, windows and datatypes begin with. */
struct weft_subject {
    weft_object object;
    weft_errhandler *errhandler; /* NULL means fatal */
    struct weft_attribute *attributes;
};

void weft_subject_inherit_errhandler(weft_subject *subject, const weft_subject *parent);
void weft_errhandler_drop(weft_errhandler *errhandler);

/* Fails if ERRHANDLER, which may be NULL, was made for objects of another KIND. */
int weft_errhandler_check(const weft_errhandler *errhandler, weft_kind kind);

/* For calls that are given a handler and have no object yet. If CODE is an error, which the caller returns to its
 * binding, ERRHANDLER gets it, with a null object. */
int weft_raise_later_on(weft_errhandler *errhandler, weft_kind kind, int code);

/* Calls the handler of SUBJECT, a weft_subject or NULL, and returns CODE as that has left it. */
WEFT_COLD int weft_raise(void *subject, int code);

/* The greatest error class so far. */
extern int weft_last_error_class;
