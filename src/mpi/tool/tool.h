/* The tool interface, MPI_T: what its files share, and the functions behind the entry points that a binding writes by
 * hand. It needs nothing else of MPI to be initialised. Its functions return a WEFT_T_ERR_ code and record no cause. */
#pragma once

#include "mpi/arguments.h"

/* The lock is recursive, because event callbacks run under it and may call MPI_T. */
bool weft_tool_lock(void); /* returns whether MPI_T is initialised */
void weft_tool_unlock(const bool *initialised);

#define WEFT_TOOL_REQUIRE(condition, error) WEFT_TRY((condition) ? WEFT_SUCCESS : WEFT_T_ERR_##error)

/* Begins a function: holds the lock until it returns, and fails unless MPI_T is initialised. */
#define WEFT_TOOL_ENTER() \
    __attribute__((cleanup(weft_tool_unlock))) const bool initialised_ = weft_tool_lock(); \
    WEFT_TOOL_REQUIRE(initialised_, NOT_INITIALIZED)

/* A handle is a number, so a stray one is refused without being followed. Its object is one allocation. */
typedef enum {
    WEFT_TOOL_CVAR = 1,
    WEFT_TOOL_SESSION,
    WEFT_TOOL_PVAR,
    WEFT_TOOL_REGISTRATION,
    WEFT_TOOL_INSTANCE,
} weft_tool_kind;

#define WEFT_TOOL_ALL_HANDLES ((void *)1)

void *weft_tool_handle_new(weft_tool_kind kind, const void *object, int64_t bytes); /* copies OBJECT */
void *weft_tool_object(const void *handle, weft_tool_kind kind);                    /* or NULL */
void weft_tool_handle_free(const void *handle);

/* The next handle of KIND after HANDLE, which is NULL to begin with and may have been freed; NULL at the end. */
void *weft_tool_next(const void *handle, weft_tool_kind kind);

/* A caller's room for a string. Either pointer may be NULL. */
typedef struct {
    char *text;
    int *length;
} weft_tool_text;

void weft_tool_give_text(weft_tool_text to, const char *text);

/* Stores a result that the caller need not want. */
#define WEFT_TOOL_GIVE(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)

/* The whole of a function that answers with one fixed number. */
int weft_tool_answer(int *result, int value);

/* The meaning of one of MPI_T's error codes; NULL for any other number. */
const char *weft_tool_error_meaning(int code);

/* What the queries about variables, events and sources give. Each fills in the fields that apply. */
typedef struct {
    const char *name, *help;
    int verbosity, scope, class;
    weft_type *type;
    void *enumeration;
    bool fixed; /* a performance variable that always runs and can only be read */
} weft_tool_description;

int weft_tool_describe_cvar(int index, weft_tool_description *description);
int weft_tool_describe_pvar(int index, weft_tool_description *description);
int weft_tool_describe_event(int index, weft_tool_description *description);
int weft_tool_describe_source(int index, weft_tool_description *description);

/* There is one type of event, with one source: a control variable was written. Its elements are MPI_COUNT. */
enum { WEFT_TOOL_EVENTS = 1, WEFT_TOOL_EVENT_ELEMENTS = 2 };
void weft_tool_raise_written(int cvar_index, int64_t value);

typedef struct {
    weft_function function; /* NULL for none */
    void (*call)(weft_function function, void *instance, void *registration, int safety, void *user_data);
    void *user_data;
} weft_event_callback;

int weft_tool_register(int event_index, void **registration);
int weft_tool_unregister(void *registration);
int weft_tool_check_registration(void *registration, int safety);
int weft_tool_set_callback(void *registration, int safety, weft_event_callback callback);
