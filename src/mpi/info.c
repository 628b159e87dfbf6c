#include "mpi/info.h"

#include <errno.h>
#include <limits.h>
#include <strings.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "mpi/api.h"

weft_info weft_info_INFO_ENV = {.object = WEFT_PREDEFINED(WEFT_KIND_INFO)};

static weft_hint *find(const weft_info *info, const char *key)
{
    for (int64_t i = 0; info && i < info->hints.count; i++)
        if (strcmp(info->hints.items[i].key, key) == 0)
            return &info->hints.items[i];
    return NULL;
}

const char *weft_info_value(const weft_info *info, const char *key)
{
    const weft_hint *hint = find(info, key);
    return hint ? hint->value : NULL;
}

bool weft_info_is_true(const weft_info *info, const char *key)
{
    const char *value = weft_info_value(info, key);
    return value && strcasecmp(value, "true") == 0;
}

void weft_info_put(weft_info *info, const char *key, const char *value)
{
    weft_hint *hint = find(info, key);
    char *copy = weft_duplicate_text(value);
    if (hint) {
        free(hint->value);
        hint->value = copy;
    } else {
        WEFT_PUSH(&info->hints, (weft_hint){weft_duplicate_text(key), copy});
    }
}

void weft_info_clear(weft_info *info)
{
    for (int64_t i = 0; i < info->hints.count; i++) {
        free(info->hints.items[i].key);
        free(info->hints.items[i].value);
    }
    free(info->hints.items);
    memset(&info->hints, 0, sizeof info->hints);
}

void weft_hints_update(weft_info *hints, const char *const *known, const weft_info *from)
{
    for (; from && *known; known += 2)
        if (find(from, *known))
            weft_info_put(hints, *known, weft_info_value(from, *known));
}

weft_info *weft_hints_report(const weft_info *hints, const char *const *known)
{
    weft_info *report;
    weft_mpi_info_create(&report);
    for (; *known; known += 2)
        weft_info_put(report, known[0], find(hints, known[0]) ? weft_info_value(hints, known[0]) : known[1]);
    weft_info_put(report, "mpi_memory_alloc_kinds", "mpi,system");
    return report;
}

void weft_info_describe_process(weft_info *info)
{
    char text[WEFT_MAX_INFO_VAL];
    struct utsname system;
    uname(&system);
    weft_copy_text(text, sizeof text, program_invocation_name);
    weft_info_put(info, "command", text);
    weft_info_put(info, "host", system.nodename);
    weft_info_put(info, "arch", system.machine);
    if (getcwd(text, sizeof text))
        weft_info_put(info, "wdir", text);
    const char *size = getenv("WEFT_JOB") ? getenv("WEFT_SIZE") : NULL; /* MPI may not have started */
    weft_info_put(info, "maxprocs", size ? size : "1");
}

int weft_mpi_info_create(weft_info **info)
{
    *info = WEFT_NEW(weft_info);
    (*info)->object.kind = WEFT_KIND_INFO;
    return WEFT_SUCCESS;
}

int weft_mpi_info_create_env(int argc, char **argv, weft_info **info)
{
    (void)argc, (void)argv;
    weft_mpi_info_create(info);
    weft_info_describe_process(*info);
    return WEFT_SUCCESS;
}

int weft_mpi_info_dup(weft_info *info, weft_info **copy)
{
    weft_mpi_info_create(copy);
    for (const weft_hint *hint = info->hints.items; hint && hint < info->hints.items + info->hints.count; hint++)
        WEFT_PUSH(&(*copy)->hints, (weft_hint){weft_duplicate_text(hint->key), weft_duplicate_text(hint->value)});
    return WEFT_SUCCESS;
}

int weft_mpi_info_free(weft_info **info)
{
    if (weft_is_predefined(&(*info)->object))
        return WEFT_FAIL(WEFT_ERR_INFO, "info is MPI_INFO_ENV, which cannot be freed");
    weft_info_clear(*info);
    weft_object_retire(&(*info)->object);
    free(*info);
    *info = NULL;
    return WEFT_SUCCESS;
}

static int check_key(const char *key)
{
    if (!*key || strlen(key) >= WEFT_MAX_INFO_KEY)
        return WEFT_FAIL(WEFT_ERR_INFO_KEY, "key has %zu characters; it must have 1 to %d", strlen(key),
                         WEFT_MAX_INFO_KEY - 1);
    return WEFT_SUCCESS;
}

int weft_mpi_info_set(weft_info *info, const char *key, const char *value)
{
    WEFT_TRY(check_key(key));
    if (strlen(value) > WEFT_MAX_INFO_VAL)
        return WEFT_FAIL(WEFT_ERR_INFO_VALUE, "value has %zu characters; the limit is %d", strlen(value),
                         WEFT_MAX_INFO_VAL);
    weft_info_put(info, key, value);
    return WEFT_SUCCESS;
}

int weft_mpi_info_delete(weft_info *info, const char *key)
{
    WEFT_TRY(check_key(key));
    weft_hint *hint = find(info, key);
    if (!hint)
        return WEFT_FAIL(WEFT_ERR_INFO_NOKEY, "info has no key '%s'", key);
    free(hint->key);
    free(hint->value);
    memmove(hint, hint + 1, (size_t)(info->hints.items + --info->hints.count - hint) * sizeof *hint);
    return WEFT_SUCCESS;
}

/* Copies as much of the value as fits in ROOM, and gives its whole length if there is one. */
static int get(const weft_info *info, const char *key, int64_t room, char *value, int *length, int *flag)
{
    WEFT_TRY(check_key(key));
    if (room < 0 || (room && !value))
        return WEFT_FAIL(WEFT_ERR_ARG, "the buffer for the value is NULL or has a negative length");
    const char *found = weft_info_value(info, key);
    *flag = found != NULL;
    if (found && room)
        weft_copy_text(value, room, found);
    if (found)
        *length = (int)strlen(found);
    return WEFT_SUCCESS;
}

int weft_mpi_info_get_string(weft_info *info, const char *key, int *room, char *value, int *flag)
{
    WEFT_TRY(get(info, key, *room, value, room, flag));
    *room += *flag;
    return WEFT_SUCCESS;
}

int weft_mpi_info_get(weft_info *info, const char *key, int length, char *value, int *flag)
{
    return get(info, key, length < 0 ? -1 : length + 1LL, value, &length, flag);
}

int weft_mpi_info_get_valuelen(weft_info *info, const char *key, int *length, int *flag)
{
    return get(info, key, 0, NULL, length, flag);
}

int weft_mpi_info_get_nkeys(weft_info *info, int *count)
{
    *count = (int)info->hints.count;
    return WEFT_SUCCESS;
}

int weft_mpi_info_get_nthkey(weft_info *info, int n, char *key)
{
    if (n < 0 || n >= info->hints.count)
        return WEFT_FAIL(WEFT_ERR_ARG, "n is %d, and info has %lld keys", n, (long long)info->hints.count);
    weft_copy_text(key, WEFT_MAX_INFO_KEY, info->hints.items[n].key);
    return WEFT_SUCCESS;
}
