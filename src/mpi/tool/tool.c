/* Starting and ending MPI_T, its handles, and its conventions. */
#include "mpi/tool/tool.h"

#include <unistd.h>

#include "mpi/api.h"
#include "mpi/runtime.h"

/* A handle is a slot's position from FIRST_HANDLE, under a count of the slot's uses that exposes stale handles. */
enum { FIRST_HANDLE = 2, USES_SHIFT = 32 };

typedef struct {
    void *object;
    weft_tool_kind kind; /* 0 if free */
    uint32_t uses;
} slot;

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static int initialisations;
static WEFT_VECTOR(slot) slots;
static WEFT_VECTOR(int64_t) free_slots;

bool weft_tool_lock(void)
{
    pthread_mutex_lock(&mutex);
    return initialisations > 0;
}

void weft_tool_unlock(const bool *initialised)
{
    (void)initialised;
    pthread_mutex_unlock(&mutex);
}

static int64_t position_of(const void *handle) { return (int64_t)(uint32_t)(uintptr_t)handle - FIRST_HANDLE; }

static void *handle_at(int64_t position)
{
    return (void *)((uintptr_t)slots.items[position].uses << USES_SHIFT | (uintptr_t)(position + FIRST_HANDLE));
}

void *weft_tool_handle_new(weft_tool_kind kind, const void *object, int64_t bytes)
{
    if (!free_slots.count) {
        WEFT_PUSH(&free_slots, slots.count);
        WEFT_PUSH(&slots, (slot){0});
    }
    int64_t position = free_slots.items[--free_slots.count];
    slots.items[position].object = weft_duplicate(object, bytes);
    slots.items[position].kind = kind;
    return handle_at(position);
}

void *weft_tool_object(const void *handle, weft_tool_kind kind)
{
    int64_t position = position_of(handle);
    bool valid =
        position >= 0 && position < slots.count && slots.items[position].kind == kind && handle_at(position) == handle;
    return valid ? slots.items[position].object : NULL;
}

void weft_tool_handle_free(const void *handle)
{
    slot *freed = &slots.items[position_of(handle)];
    free(freed->object);
    *freed = (slot){.uses = freed->uses + 1};
    WEFT_PUSH(&free_slots, position_of(handle));
}

void *weft_tool_next(const void *handle, weft_tool_kind kind)
{
    for (int64_t position = handle ? position_of(handle) + 1 : 0; position < slots.count; position++)
        if (slots.items[position].kind == kind)
            return handle_at(position);
    return NULL;
}

int weft_mpi_t_init_thread(int required, int *provided)
{
    WEFT_TOOL_REQUIRE(provided && (required == WEFT_THREAD_SINGLE || required == WEFT_THREAD_FUNNELED ||
                                   required == WEFT_THREAD_SERIALIZED || required == WEFT_THREAD_MULTIPLE),
                      INVALID);
    static bool loaded;
    pthread_mutex_lock(&mutex);
    /* Once the process has joined its job, the settings are loaded and in use. */
    loaded = loaded || weft_runtime.job || weft_tunables_load(environ) == WEFT_SUCCESS;
    int error = loaded ? WEFT_SUCCESS : WEFT_T_ERR_CANNOT_INIT;
    initialisations += loaded;
    pthread_mutex_unlock(&mutex);
    if (error)
        weft_warn("MPI_T_init_thread: %s", weft_error_cause(WEFT_ERR_ARG));
    *provided = required;
    return error;
}

int weft_mpi_t_finalize(void)
{
    WEFT_TOOL_ENTER();
    if (--initialisations == 0)
        for (int64_t position = 0; position < slots.count; position++)
            if (slots.items[position].kind)
                weft_tool_handle_free(handle_at(position));
    return WEFT_SUCCESS;
}

void weft_tool_give_text(weft_tool_text to, const char *text)
{
    if (!to.length)
        return;
    if (to.text && *to.length > 0)
        weft_copy_text(to.text, *to.length, text);
    *to.length = (int)strlen(text) + 1;
}

int weft_tool_answer(int *result, int value)
{
    WEFT_TOOL_ENTER();
    WEFT_TOOL_REQUIRE(result, INVALID);
    *result = value;
    return WEFT_SUCCESS;
}

const char *weft_tool_error_meaning(int code)
{
#define MEANING(name, text) [WEFT_T_ERR_##name - WEFT_T_ERR_CANNOT_INIT] = text
    static const char *const meanings[] = {
        MEANING(CANNOT_INIT, "MPI_T cannot be initialised"),
        MEANING(NOT_ACCESSIBLE, "the requested function is not accessible"),
        MEANING(NOT_INITIALIZED, "MPI_T is not initialised"),
        MEANING(NOT_SUPPORTED, "the requested function is not supported"),
        MEANING(MEMORY, "MPI_T is out of memory"),
        MEANING(INVALID, "invalid argument to MPI_T"),
        MEANING(INVALID_INDEX, "no variable, event, source or category has this index"),
        MEANING(INVALID_ITEM, "no item of the enumeration has this index"),
        MEANING(INVALID_SESSION, "invalid session of performance variables"),
        MEANING(INVALID_HANDLE, "invalid MPI_T handle"),
        MEANING(INVALID_NAME, "no variable, event or category has this name"),
        MEANING(OUT_OF_HANDLES, "no MPI_T handles are left"),
        MEANING(OUT_OF_SESSIONS, "no sessions of performance variables are left"),
        MEANING(CVAR_SET_NOT_NOW, "the control variable cannot be set now"),
        MEANING(CVAR_SET_NEVER, "the control variable cannot be set for the rest of the run"),
        MEANING(PVAR_NO_WRITE, "the performance variable cannot be written or reset"),
        MEANING(PVAR_NO_STARTSTOP, "the performance variable cannot be started or stopped"),
        MEANING(PVAR_NO_ATOMIC, "the performance variable cannot be read and reset at once"),
    };
#undef MEANING
    unsigned position = (unsigned)code - WEFT_T_ERR_CANNOT_INIT;
    return position < WEFT_LENGTH(meanings) ? meanings[position] : NULL;
}
