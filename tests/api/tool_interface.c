/* MPI_T, before, during and after MPI. The environment has WEFT_RADIX=3 and WEFT_SLEEP_AFTER=2000. The error handler
 * is fatal throughout, which shows that MPI_T calls none. */
#include "check.h"

#define OK(call) CHECK_EQUAL(call, MPI_SUCCESS)

static int cvar_index(const char *name)
{
    int index;
    OK(MPI_T_cvar_get_index(name, &index));
    return index;
}

/* The handles are left for MPI_T_finalize to free. */
static MPI_T_cvar_handle cvar(const char *name)
{
    int count;
    MPI_T_cvar_handle handle;
    OK(MPI_T_cvar_handle_alloc(cvar_index(name), NULL, &handle, &count));
    return handle;
}

static MPI_Count number(const char *name)
{
    MPI_Count value;
    OK(MPI_T_cvar_read(cvar(name), &value));
    return value;
}

static int set_number(const char *name, MPI_Count value) { return MPI_T_cvar_write(cvar(name), &value); }
static int set_choice(const char *name, int value) { return MPI_T_cvar_write(cvar(name), &value); }

static void descriptions(void)
{
    int count, length, index, words, value;
    char name[100];
    MPI_Datatype type;
    MPI_T_enum choices;
    OK(MPI_T_cvar_get_num(&count));
    for (int i = 0; i < count; i++) {
        OK(MPI_T_cvar_get_info(i, name, &(int){sizeof name}, NULL, &type, &choices, NULL, &length, NULL, NULL));
        CHECK(cvar_index(name) == i && length > 1 && (type == MPI_INT) == (choices != MPI_T_ENUM_NULL));
    }
    CHECK_EQUAL(MPI_T_cvar_get_info(count, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
                MPI_T_ERR_INVALID_INDEX);
    CHECK_EQUAL(MPI_T_cvar_get_index("WEFT_NOTHING", &index), MPI_T_ERR_INVALID_NAME);
    length = 5;
    OK(MPI_T_cvar_get_info(cvar_index("WEFT_SPECULATION"), name, &length, NULL, NULL, &choices, NULL, NULL, NULL,
                           NULL));
    CHECK(strcmp(name, "WEFT") == 0 && length == sizeof "WEFT_SPECULATION");
    OK(MPI_T_enum_get_info(choices, &words, NULL, NULL));
    OK(MPI_T_enum_get_item(choices, 1, &value, name, &(int){sizeof name}));
    CHECK(words == 3 && value == 1 && strcmp(name, "always") == 0);
    CHECK_EQUAL(MPI_T_enum_get_item(choices, 3, &value, NULL, NULL), MPI_T_ERR_INVALID_INDEX);

    OK(MPI_T_pvar_get_num(&count));
    for (int i = 0, class; i < count; i++) {
        OK(MPI_T_pvar_get_info(i, name, &(int){sizeof name}, NULL, &class, &type, NULL, NULL, NULL, NULL, NULL, NULL,
                               NULL));
        OK(MPI_T_pvar_get_index(name, class, &index));
        CHECK(index == i && type == MPI_UNSIGNED_LONG_LONG);
    }
}

/* Adds up the control variables, performance variables and events at and below a category. */
static void count_members(int category, int totals[3])
{
    int counts[4], members[256];
    OK(MPI_T_category_get_info(category, NULL, NULL, NULL, NULL, &counts[0], &counts[1], &counts[3]));
    OK(MPI_T_category_get_num_events(category, &counts[2]));
    int (*const lists[])(int, int, int *) = {MPI_T_category_get_cvars, MPI_T_category_get_pvars,
                                             MPI_T_category_get_events};
    for (int kind = 0; kind < 3; kind++) {
        memset(members, -1, sizeof members);
        OK(lists[kind](category, LENGTH(members), members));
        CHECK(members[counts[kind]] == -1 && (!counts[kind] || members[counts[kind] - 1] >= 0));
        totals[kind] += counts[kind];
    }
    OK(MPI_T_category_get_categories(category, counts[3], members));
    for (int i = 0; i < counts[3]; i++)
        count_members(members[i], totals);
}

static void categories(void)
{
    int root, count, totals[3] = {0}, wanted[3], stamps[2];
    OK(MPI_T_category_changed(&stamps[0]));
    OK(MPI_T_category_get_index("weft", &root));
    OK(MPI_T_category_get_num(&count));
    CHECK_EQUAL(MPI_T_category_get_num_events(count, &count), MPI_T_ERR_INVALID_INDEX);
    count_members(root, totals);
    OK(MPI_T_cvar_get_num(&wanted[0]) | MPI_T_pvar_get_num(&wanted[1]) | MPI_T_event_get_num(&wanted[2]));
    OK(MPI_T_category_changed(&stamps[1]));
    CHECK(memcmp(totals, wanted, sizeof totals) == 0 && stamps[0] == stamps[1]);
}

static void settings_before_start(void)
{
    CHECK(number("WEFT_RADIX") == 3 && number("WEFT_SLEEP_AFTER") == 2000);
    OK(set_number("WEFT_RADIX", 4));
    CHECK_EQUAL(set_number("WEFT_LANES", 0), MPI_T_ERR_INVALID);
    CHECK_EQUAL(set_choice("WEFT_BCAST", 123), MPI_T_ERR_INVALID);
    CHECK_EQUAL(set_number("WEFT_RANK", 0), MPI_T_ERR_CVAR_SET_NEVER);
    static char text[4096];
    MPI_T_cvar_handle profile = cvar("WEFT_PROFILE"), stale = profile;
    OK(MPI_T_cvar_write(profile, "somewhere") | MPI_T_cvar_read(profile, text));
    CHECK(strcmp(text, "somewhere") == 0);
    OK(MPI_T_cvar_write(profile, ""));
    OK(MPI_T_cvar_handle_free(&profile));
    CHECK(profile == MPI_T_CVAR_HANDLE_NULL && cvar("WEFT_PROFILE") != stale);
    CHECK_EQUAL(MPI_T_cvar_read(stale, text), MPI_T_ERR_INVALID_HANDLE);
}

/* Each rank changes its settings in its own way while messages are in flight. */
static void settings_under_traffic(void)
{
    enum { MOST = 60000 };
    static int out[MOST], in[MOST];
    CHECK_EQUAL(number("WEFT_RADIX"), 4);
    CHECK_EQUAL(set_number("WEFT_RADIX", 2), MPI_T_ERR_CVAR_SET_NEVER);
    uint64_t shared = seed(), own = seed() + 1 + (uint64_t)rank;
    for (int round = 0; round < 300; round++) {
        int count = (int)draw(&shared, MOST >> draw(&shared, 10)), previous = (rank + size - 1) % size;
        for (int i = 0; i < count; i++)
            out[i] = i + round + rank;
        MPI_Request requests[2];
        for (int step = 0; step < 3; step++) {
            OK(set_number("WEFT_EAGER_LIMIT", draw(&own, 1 << draw(&own, 20))));
            OK(set_number("WEFT_UNEXPECTED_LIMIT", draw(&own, 1 << draw(&own, 24))));
            OK(set_choice("WEFT_PROTOCOL", (int)draw(&own, 6)) | set_choice("WEFT_SPECULATION", (int)draw(&own, 3)));
            if (step == round % 2)
                MPI_Irecv(in, MOST, MPI_INT, previous, 0, WORLD, &requests[0]);
            else if (step < 2)
                MPI_Isend(out, count, MPI_INT, (rank + 1) % size, 0, WORLD, &requests[1]);
        }
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < count; i++)
            CHECK_EQUAL(in[i], i + round + previous);
    }
}

static MPI_T_pvar_handle pvar(MPI_T_pvar_session session, const char *name, int class)
{
    int index, count;
    MPI_T_pvar_handle handle;
    OK(MPI_T_pvar_get_index(name, class, &index));
    OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));
    return handle;
}

static unsigned long long reading(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    unsigned long long value;
    OK(MPI_T_pvar_read(session, handle, &value));
    return value;
}

static void send_to_self(int messages)
{
    for (int i = 0; i < messages; i++)
        MPI_Sendrecv(&i, 1, MPI_INT, 0, 0, &(int){0}, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

static void counters(MPI_T_pvar_session first)
{
    MPI_T_pvar_session second;
    OK(MPI_T_pvar_session_create(&second));
    MPI_T_pvar_handle a = pvar(first, "eager_sends", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle b = pvar(second, "eager_sends", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle peak = pvar(second, "posted_depth", MPI_T_PVAR_CLASS_HIGHWATERMARK);
    send_to_self(1);
    OK(MPI_T_pvar_start(first, a));
    send_to_self(2);
    OK(MPI_T_pvar_start(second, MPI_T_PVAR_ALL_HANDLES));
    send_to_self(4);
    OK(MPI_T_pvar_stop(first, a));
    send_to_self(8);
    CHECK(reading(first, a) == 6 && reading(second, b) == 12);
    unsigned long long value = 100;
    OK(MPI_T_pvar_write(second, b, &value) | MPI_T_pvar_reset(first, a));
    send_to_self(1);
    OK(MPI_T_pvar_readreset(second, b, &value));
    CHECK(value == 101 && reading(second, b) == 0 && reading(first, a) == 0);
    CHECK_EQUAL(MPI_T_pvar_stop(second, peak), MPI_T_ERR_PVAR_NO_STARTSTOP);
    CHECK_EQUAL(MPI_T_pvar_reset(second, peak), MPI_T_ERR_PVAR_NO_WRITE);
    CHECK_EQUAL(MPI_T_pvar_read(first, b, &value), MPI_T_ERR_INVALID_HANDLE);
    OK(MPI_T_pvar_handle_free(first, &a) | MPI_T_pvar_session_free(&second));
    CHECK_EQUAL(MPI_T_pvar_read(second, b, &value), MPI_T_ERR_INVALID_SESSION);
}

typedef struct {
    int calls;
    MPI_Count elements[2], timestamp;
} record;

static void on_event(MPI_T_event_instance event, MPI_T_event_registration registration, MPI_T_cb_safety safety,
                     void *data)
{
    (void)registration, (void)safety;
    record *seen = data;
    MPI_Count value;
    int source;
    OK(MPI_T_event_copy(event, seen->elements) | MPI_T_event_read(event, 1, &value));
    OK(MPI_T_event_get_source(event, &source) | MPI_T_event_get_timestamp(event, &seen->timestamp));
    CHECK(value == seen->elements[1] && source == 0);
    seen->calls++;
}

static void on_free(MPI_T_event_registration registration, MPI_T_cb_safety safety, void *data)
{
    (void)registration, (void)safety;
    ((record *)data)->calls += 10;
}

static void check_no_hints(MPI_Info info)
{
    int keys;
    MPI_Info_get_nkeys(info, &keys);
    CHECK_EQUAL(keys, 0);
    MPI_Info_free(&info);
}

static void events(void)
{
    int index, elements = 4, sources;
    MPI_Datatype types[4];
    MPI_Aint offsets[4];
    MPI_Info info;
    MPI_Count ticks, before, after;
    OK(MPI_T_event_get_index("cvar_written", &index));
    OK(MPI_T_event_get_info(index, NULL, NULL, NULL, types, offsets, &elements, NULL, &info, NULL, NULL, NULL));
    CHECK(elements == 2 && types[1] == MPI_COUNT && offsets[1] == sizeof(MPI_Count));
    OK(MPI_T_source_get_num(&sources) | MPI_T_source_get_info(0, NULL, NULL, NULL, NULL, NULL, &ticks, NULL, NULL));
    CHECK(sources == 1 && ticks == 1000000000);

    record seen = {0}, unused = {0};
    MPI_T_event_registration registration;
    OK(MPI_T_event_handle_alloc(index, NULL, info, &registration));
    OK(MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE, info, &unused, on_event));
    OK(MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_THREAD_SAFE, info, &seen, on_event));
    OK(MPI_T_event_set_dropped_handler(registration, NULL) | MPI_T_event_handle_set_info(registration, info));
    OK(MPI_T_event_callback_set_info(registration, MPI_T_CB_REQUIRE_THREAD_SAFE, info));
    check_no_hints(info);
    OK(MPI_T_event_handle_get_info(registration, &info));
    check_no_hints(info);
    OK(MPI_T_event_callback_get_info(registration, MPI_T_CB_REQUIRE_THREAD_SAFE, &info));
    check_no_hints(info);
    OK(MPI_T_source_get_timestamp(0, &before));
    OK(set_number("WEFT_EAGER_LIMIT", 4321));
    OK(MPI_T_source_get_timestamp(0, &after));
    CHECK(seen.elements[0] == cvar_index("WEFT_EAGER_LIMIT") && seen.elements[1] == 4321);
    CHECK(before <= seen.timestamp && seen.timestamp <= after);
    OK(MPI_T_event_handle_free(registration, &seen, on_free));
    OK(set_number("WEFT_EAGER_LIMIT", 5000));
    CHECK(seen.calls == 11 && unused.calls == 0);
    CHECK_EQUAL(MPI_T_event_handle_free(registration, NULL, NULL), MPI_T_ERR_INVALID_HANDLE);
}

int main(void)
{
    int provided;
    CHECK_EQUAL(MPI_T_cvar_get_num(&provided), MPI_T_ERR_NOT_INITIALIZED);
    OK(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided));
    OK(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided));
    OK(MPI_T_finalize());
    descriptions();
    categories();
    settings_before_start();
    events();
    MPI_T_pvar_session session;
    OK(MPI_T_pvar_session_create(&session));
    MPI_T_pvar_handle whole_run = pvar(session, "eager_sends", MPI_T_PVAR_CLASS_COUNTER);
    OK(MPI_T_pvar_start(session, whole_run));
    start(MPI_THREAD_SINGLE);
    counters(session);
    settings_under_traffic();
    MPI_Finalize();
    CHECK(reading(session, whole_run) >= 16);
    descriptions();
    OK(MPI_T_finalize());
    CHECK_EQUAL(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
}
