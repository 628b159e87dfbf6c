/* Performance variables: the counters of base/tunable.h. The engine always counts, and a handle remembers where the
 * count stood when it was started, so sessions cost the fast path nothing and do not disturb each other. */
#include "mpi/api.h"
#include "mpi/runtime.h"
#include "mpi/tool/tool.h"
#include "mpi/type.h"

typedef struct {
    const void *session;
    const weft_counter *counter;
    bool running;
    uint64_t value, since; /* while it runs, the count's growth from `since` adds to `value` */
} variable;

static int class_of(const weft_counter *counter)
{
    return counter->peak ? WEFT_T_PVAR_CLASS_HIGHWATERMARK : WEFT_T_PVAR_CLASS_COUNTER;
}

static weft_counters sample(void)
{
    return weft_runtime.engine ? weft_engine_counters(weft_runtime.engine) : (weft_counters){0};
}

/* Brings the value up to date. */
static void settle(variable *v, weft_counters now)
{
    uint64_t count = (uint64_t)*weft_counter_in(&now, v->counter);
    if (v->running)
        v->value += count - v->since;
    v->since = count;
}

int weft_mpi_t_pvar_get_num(int *count) { return weft_tool_answer(count, weft_counter_count); }

int weft_mpi_t_pvar_get_index(const char *name, int class, int *index)
{
    WEFT_TOOL_ENTER();
    WEFT_TOOL_REQUIRE(name, INVALID);
    for (int i = 0; i < weft_counter_count; i++)
        if (strcmp(name, weft_counter_table[i].name) == 0 && class == class_of(&weft_counter_table[i]))
            return weft_tool_answer(index, i);
    return WEFT_T_ERR_INVALID_NAME;
}

int weft_tool_describe_pvar(int index, weft_tool_description *description)
{
    WEFT_TOOL_ENTER();
    WEFT_TOOL_REQUIRE(index >= 0 && index < weft_counter_count, INVALID_INDEX);
    const weft_counter *counter = &weft_counter_table[index];
    *description = (weft_tool_description){
        .name = counter->name,
        .help = counter->help,
        .verbosity = WEFT_T_VERBOSITY_TUNER_BASIC,
        .class = class_of(counter),
        .type = &weft_type_UNSIGNED_LONG_LONG,
        .fixed = counter->peak,
    };
    return WEFT_SUCCESS;
}

int weft_mpi_t_pvar_session_create(void **session)
{
    WEFT_TOOL_ENTER();
    WEFT_TOOL_REQUIRE(session, INVALID);
    *session = weft_tool_handle_new(WEFT_TOOL_SESSION, "", 1); /* only its identity matters */
    return WEFT_SUCCESS;
}

static variable *variable_in(const void *session, const void *handle)
{
    variable *v = weft_tool_object(handle, WEFT_TOOL_PVAR);
    return v && v->session == session ? v : NULL;
}

static int find(const void *session, const void *handle, variable **v)
{
    WEFT_TOOL_REQUIRE(weft_tool_object(session, WEFT_TOOL_SESSION), INVALID_SESSION);
    return (*v = variable_in(session, handle)) ? WEFT_SUCCESS : WEFT_T_ERR_INVALID_HANDLE;
}

int weft_mpi_t_pvar_session_free(void **session)
{
    WEFT_TOOL_ENTER();
    WEFT_TOOL_REQUIRE(session && weft_tool_object(*session, WEFT_TOOL_SESSION), INVALID_SESSION);
    for (void *handle = NULL; (handle = weft_tool_next(handle, WEFT_TOOL_PVAR));)
        if (variable_in(*session, handle))
            weft_tool_handle_free(handle);
    weft_tool_handle_free(*session);
    *session = NULL;
    return WEFT_SUCCESS;
}

int weft_mpi_t_pvar_handle_alloc(void *session, int index, void *object, void **handle, int *count)
{
    (void)object;
    WEFT_TOOL_ENTER();
    WEFT_TOOL_REQUIRE(weft_tool_object(session, WEFT_TOOL_SESSION), INVALID_SESSION);
    WEFT_TOOL_REQUIRE(index >= 0 && index < weft_counter_count, INVALID_INDEX);
    WEFT_TOOL_REQUIRE(handle && count, INVALID);
    const weft_counter *counter = &weft_counter_table[index];
    variable v = {.session = session, .counter = counter, .running = counter->peak};
    *handle = weft_tool_handle_new(WEFT_TOOL_PVAR, &v, sizeof v);
    *count = 1;
    return WEFT_SUCCESS;
}

int weft_mpi_t_pvar_handle_free(void *session, void **handle)
{
    WEFT_TOOL_ENTER();
    WEFT_TOOL_REQUIRE(handle, INVALID_HANDLE);
    WEFT_TRY(find(session, *handle, &(variable *){0}));
    weft_tool_handle_free(*handle);
    *handle = NULL;
    return WEFT_SUCCESS;
}

typedef enum { START, STOP, RESET } action;

static void apply(variable *v, action what, weft_counters now)
{
    settle(v, now);
    if (what == RESET)
        v->value = 0;
    else
        v->running = what == START;
}

/* Acts on one handle, or on all of the session's that allow it. */
static int act(void *session, void *handle, action what)
{
    WEFT_TOOL_ENTER();
    variable *v;
    if (handle != WEFT_TOOL_ALL_HANDLES) {
        WEFT_TRY(find(session, handle, &v));
        if (v->counter->peak)
            return what == RESET ? WEFT_T_ERR_PVAR_NO_WRITE : WEFT_T_ERR_PVAR_NO_STARTSTOP;
        apply(v, what, sample());
        return WEFT_SUCCESS;
    }
    WEFT_TOOL_REQUIRE(weft_tool_object(session, WEFT_TOOL_SESSION), INVALID_SESSION);
    weft_counters now = sample();
    for (handle = NULL; (handle = weft_tool_next(handle, WEFT_TOOL_PVAR));)
        if ((v = variable_in(session, handle)) && !v->counter->peak)
            apply(v, what, now);
    return WEFT_SUCCESS;
}

int weft_mpi_t_pvar_start(void *session, void *handle) { return act(session, handle, START); }
int weft_mpi_t_pvar_stop(void *session, void *handle) { return act(session, handle, STOP); }
int weft_mpi_t_pvar_reset(void *session, void *handle) { return act(session, handle, RESET); }

/* Gives the value in OLD and then replaces it with NEW. Either may be NULL. */
static int exchange(void *session, void *handle, const void *buffer, unsigned long long *old,
                    const unsigned long long *new)
{
    WEFT_TOOL_ENTER();
    variable *v;
    WEFT_TRY(find(session, handle, &v));
    WEFT_TOOL_REQUIRE(buffer, INVALID);
    WEFT_TOOL_REQUIRE(!new || !v->counter->peak, PVAR_NO_WRITE);
    settle(v, sample());
    WEFT_TOOL_GIVE(old, v->value);
    v->value = new ? *new : v->value;
    return WEFT_SUCCESS;
}

int weft_mpi_t_pvar_read(void *session, void *handle, void *buffer)
{
    return exchange(session, handle, buffer, buffer, NULL);
}

int weft_mpi_t_pvar_readreset(void *session, void *handle, void *buffer)
{
    return exchange(session, handle, buffer, buffer, &(unsigned long long){0});
}

int weft_mpi_t_pvar_write(void *session, void *handle, const void *buffer)
{
    return exchange(session, handle, buffer, NULL, buffer);
}
