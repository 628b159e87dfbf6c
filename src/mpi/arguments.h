/* The forms in which the bindings hand arguments to the weft_mpi_ functions. They have checked every handle, count,
 * rank and tag. Nothing here depends on an ABI: the constants are the core's own, in mpi/constants.h. */
#pragma once

#include "base/error.h"
#include "collective/schedule.h"
#include "mpi/constants.h"
#include "mpi/info_array.h"

typedef struct weft_subject weft_subject;
typedef struct weft_comm weft_comm;
typedef struct weft_group weft_group;
typedef struct weft_type weft_type;
typedef struct weft_op weft_op;
typedef struct weft_info weft_info;
typedef struct weft_errhandler weft_errhandler;
typedef struct weft_win weft_win;
typedef struct weft_file weft_file;
typedef struct weft_session weft_session;

#define WEFT_IN_PLACE ((char *)1)
#define WEFT_BUFFER_AUTOMATIC ((char *)2)
#define WEFT_UNWEIGHTED ((int *)10)

/* The type is NULL where the argument is in place, or has no meaning on this rank. */
typedef struct {
    char *base;
    int64_t count;
    weft_type *type;
} weft_data;

/* A caller's array of datatype handles. `at` gives NULL for an invalid one. */
typedef struct {
    const void *handles;
    weft_type *(*at)(const void *handles, int64_t index);
} weft_types;

/* A block for each peer, with one type or with `types`. The arrays have not been checked. */
typedef struct {
    char *base;
    weft_numbers counts, displacements;
    weft_type *type;
    weft_types types;
    const char *names[4]; /* of the arguments */
} weft_vdata;

typedef struct {
    weft_form form;
    weft_request **request;
} weft_launch;

enum { WEFT_SEND_STANDARD, WEFT_SEND_SYNCHRONOUS, WEFT_SEND_BUFFERED };

/* A callback is the user's function, and the binding's way of calling it. */
typedef void (*weft_function)(void);

typedef void weft_op_caller(weft_function function, void *in, void *inout, int64_t count, weft_type *type);
typedef int weft_copy_caller(weft_function function, weft_subject *subject, int keyval, void *extra, void *value,
                             void **copy, int *keep);
typedef int weft_delete_caller(weft_function function, weft_subject *subject, int keyval, void *value, void *extra);
typedef void weft_errhandler_caller(weft_function function, weft_subject *subject, int *code);
typedef int weft_query_caller(weft_function function, void *extra, weft_status *status);
typedef int weft_free_caller(weft_function function, void *extra);
typedef int weft_cancel_caller(weft_function function, void *extra, bool complete);
typedef int weft_conversion_caller(weft_function function, void *native, weft_type *type, int64_t count, void *stored,
                                   int64_t position, void *extra);
typedef int weft_extent_caller(weft_function function, weft_type *type, int64_t *extent, void *extra);

#define WEFT_CALLBACK(role) \
    typedef struct { \
        weft_function function; \
        weft_##role##_caller *call; \
    } weft_##role##_callback

WEFT_CALLBACK(op);
WEFT_CALLBACK(copy);
WEFT_CALLBACK(delete);
WEFT_CALLBACK(errhandler);
WEFT_CALLBACK(query);
WEFT_CALLBACK(free);
WEFT_CALLBACK(cancel);
WEFT_CALLBACK(conversion);
WEFT_CALLBACK(extent);

/* The header of an object that each ABI has a constant for. */
#define WEFT_PREDEFINED(of_kind) \
    { \
        .kind = (of_kind), .index = -1 \
    }

static inline bool weft_is_predefined(const weft_object *object)
{
    return atomic_load_explicit(&object->index, memory_order_relaxed) < 0;
}

/* Copies TEXT into a caller's buffer of ROOM bytes, and returns the length of the copy. */
static inline int weft_copy_text(char *to, int64_t room, const char *text)
{
    size_t length = strnlen(text, (size_t)room - 1);
    memcpy(to, text, length);
    to[length] = '\0';
    return (int)length;
}
