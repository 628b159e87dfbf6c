/* Events and their source. Callbacks run in the thread that raises the event, one at a time, and with no lock of the
 * engine's held. So a callback of any safety level will do, and no event is ever dropped. */
#include "base/kernel.h"
#include "mpi/api.h"
#include "mpi/tool/tool.h"
#include "mpi/type.h"

static const char event_name[] = "cvar_written";

/* From the least demanding callback to write, to the most. */
static const int safety_levels[] = {WEFT_T_CB_REQUIRE_NONE, WEFT_T_CB_REQUIRE_MPI_RESTRICTED,
                                    WEFT_T_CB_REQUIRE_THREAD_SAFE, WEFT_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE};

typedef struct {
    weft_event_callback callbacks[WEFT_LENGTH(safety_levels)];
} listener;

typedef struct {
    int64_t elements[WEFT_TOOL_EVENT_ELEMENTS];
    int64_t timestamp;
} occurrence;

int weft_mpi_t_source_get_num(int *count) { return weft_tool_answer(count, 1); }

int weft_tool_describe_source(int index, weft_tool_description *description)
{
    WEFT_TOOL_ENTER();
    WEFT_TOOL_REQUIRE(index == 0, INVALID_INDEX);
    *description = (weft_tool_description){.name = "process", .help = "This process, by the clock of MPI_Wtime"};
    return WEFT_SUCCESS;
}

int weft_mpi_t_source_get_timestamp(int index, int64_t *timestamp)
{
    WEFT_TOOL_ENTER();
    WEFT_TOOL_REQUIRE(index == 0, INVALID_INDEX);
    WEFT_TOOL_REQUIRE(timestamp, INVALID);
    *timestamp = weft_clock();
    return WEFT_SUCCESS;
}

int weft_mpi_t_event_get_num(int *count) { return weft_tool_answer(count, WEFT_TOOL_EVENTS); }

int weft_mpi_t_event_get_index(const char *name, int *index)
{
    WEFT_TOOL_ENTER();
    WEFT_TOOL_REQUIRE(name, INVALID);
    WEFT_TOOL_REQUIRE(strcmp(name, event_name) == 0, INVALID_NAME);
    return weft_tool_answer(index, 0);
}

int weft_tool_describe_event(int index, weft_tool_description *description)
{
    WEFT_TOOL_ENTER();
    WEFT_TOOL_REQUIRE(index == 0, INVALID_INDEX);
    *description = (weft_tool_description){
        .name = event_name,
        .help = "A control variable was written. The elements are its index and its new value, which is 0 for a text",
        .verbosity = WEFT_T_VERBOSITY_TUNER_BASIC,
        .type = &weft_type_COUNT,
    };
    return WEFT_SUCCESS;
}

int weft_tool_register(int event_index, void **registration)
{
    WEFT_TOOL_ENTER();
    WEFT_TOOL_REQUIRE(event_index == 0, INVALID_INDEX);
    WEFT_TOOL_REQUIRE(registration, INVALID);
    *registration = weft_tool_handle_new(WEFT_TOOL_REGISTRATION, &(listener){0}, sizeof(listener));
    return WEFT_SUCCESS;
}

int weft_tool_unregister(void *registration)
{
    WEFT_TOOL_ENTER();
    WEFT_TOOL_REQUIRE(weft_tool_object(registration, WEFT_TOOL_REGISTRATION), INVALID_HANDLE);
    weft_tool_handle_free(registration);
    return WEFT_SUCCESS;
}

/* Replaces the callback for SAFETY, unless CALLBACK is NULL. */
static int visit_callback(void *registration, int safety, const weft_event_callback *callback)
{
    WEFT_TOOL_ENTER();
    listener *l = weft_tool_object(registration, WEFT_TOOL_REGISTRATION);
    WEFT_TOOL_REQUIRE(l, INVALID_HANDLE);
    for (int level = 0; level < WEFT_LENGTH(safety_levels); level++) {
        if (safety_levels[level] != safety)
            continue;
        if (callback)
            l->callbacks[level] = *callback;
        return WEFT_SUCCESS;
    }
    return WEFT_T_ERR_INVALID;
}

int weft_tool_check_registration(void *registration, int safety) { return visit_callback(registration, safety, NULL); }

int weft_tool_set_callback(void *registration, int safety, weft_event_callback callback)
{
    return visit_callback(registration, safety, &callback);
}

static void notify(void *registration, void *instance)
{
    const listener *l = weft_tool_object(registration, WEFT_TOOL_REGISTRATION);
    for (const weft_event_callback *c = l->callbacks; c < l->callbacks + WEFT_LENGTH(l->callbacks); c++) {
        if (c->function) {
            c->call(c->function, instance, registration, WEFT_T_CB_REQUIRE_NONE, c->user_data);
            return;
        }
    }
}

void weft_tool_raise_written(int cvar_index, int64_t value)
{
    occurrence event = {{cvar_index, value}, weft_clock()};
    void *instance = weft_tool_handle_new(WEFT_TOOL_INSTANCE, &event, sizeof event);
    for (void *registration = NULL; (registration = weft_tool_next(registration, WEFT_TOOL_REGISTRATION));)
        notify(registration, instance);
    if (weft_tool_object(instance, WEFT_TOOL_INSTANCE)) /* a callback may have finalised MPI_T */
        weft_tool_handle_free(instance);
}

static int read_occurrence(const void *instance, const void *destination, occurrence *event)
{
    WEFT_TOOL_ENTER();
    const occurrence *found = weft_tool_object(instance, WEFT_TOOL_INSTANCE);
    WEFT_TOOL_REQUIRE(found, INVALID_HANDLE);
    WEFT_TOOL_REQUIRE(destination, INVALID);
    *event = *found;
    return WEFT_SUCCESS;
}

int weft_mpi_t_event_read(void *instance, int index, void *buffer)
{
    occurrence event;
    WEFT_TRY(read_occurrence(instance, buffer, &event));
    WEFT_TOOL_REQUIRE(index >= 0 && index < WEFT_TOOL_EVENT_ELEMENTS, INVALID_INDEX);
    memcpy(buffer, &event.elements[index], sizeof *event.elements);
    return WEFT_SUCCESS;
}

int weft_mpi_t_event_copy(void *instance, void *buffer)
{
    occurrence event;
    WEFT_TRY(read_occurrence(instance, buffer, &event));
    memcpy(buffer, event.elements, sizeof event.elements);
    return WEFT_SUCCESS;
}

int weft_mpi_t_event_get_timestamp(void *instance, int64_t *timestamp)
{
    occurrence event;
    WEFT_TRY(read_occurrence(instance, timestamp, &event));
    *timestamp = event.timestamp;
    return WEFT_SUCCESS;
}

int weft_mpi_t_event_get_source(void *instance, int *index)
{
    WEFT_TRY(read_occurrence(instance, index, &(occurrence){0}));
    return weft_tool_answer(index, 0);
}
