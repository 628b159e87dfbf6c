#include "mpi/session.h"

#include <stdio.h>
#include <strings.h>

#include "mpi/api.h"
#include "mpi/drain.h"
#include "mpi/group.h"
#include "mpi/runtime.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards the next two */
static weft_node sessions = {&sessions, &sessions};
static int64_t last_serial;

static const struct {
    int level;
    const char *name;
} thread_levels[] = {{WEFT_THREAD_SINGLE, "MPI_THREAD_SINGLE"},
                     {WEFT_THREAD_FUNNELED, "MPI_THREAD_FUNNELED"},
                     {WEFT_THREAD_SERIALIZED, "MPI_THREAD_SERIALIZED"},
                     {WEFT_THREAD_MULTIPLE, "MPI_THREAD_MULTIPLE"}};

static int parse_thread_level(const char *name, int *level)
{
    *level = WEFT_THREAD_MULTIPLE;
    for (int i = 0; name && i < WEFT_LENGTH(thread_levels); i++)
        if (strcasecmp(name, thread_levels[i].name) == 0) {
            *level = thread_levels[i].level;
            return WEFT_SUCCESS;
        }
    if (name)
        return WEFT_FAIL(WEFT_ERR_INFO_VALUE, "thread_level is '%s'; it must be like MPI_THREAD_MULTIPLE", name);
    return WEFT_SUCCESS;
}

static int open_session(const weft_info *info, weft_errhandler *errhandler, weft_session **result)
{
    int level;
    WEFT_TRY(weft_errhandler_check(errhandler, WEFT_KIND_SESSION));
    WEFT_TRY(parse_thread_level(weft_info_value(info, "thread_level"), &level));
    WEFT_TRY(weft_runtime_acquire(level));
    weft_session *session = *result = WEFT_NEW(weft_session);
    session->subject.object.kind = WEFT_KIND_SESSION;
    session->thread_level = level;
    pthread_mutex_lock(&mutex);
    session->serial = ++last_serial;
    weft_list_append(&sessions, &session->node);
    pthread_mutex_unlock(&mutex);
    return errhandler ? weft_mpi_set_errhandler(&session->subject, errhandler) : WEFT_SUCCESS;
}

int weft_mpi_session_init(weft_info *info, weft_errhandler *errhandler, weft_session **session)
{
    return weft_raise_later_on(errhandler, WEFT_KIND_SESSION, open_session(info, errhandler, session));
}

int weft_mpi_session_finalize(weft_session **handle)
{
    weft_session *session = *handle;
    WEFT_TRY(weft_mpi_session_flush_buffer(session));
    weft_drain_session(session->serial);
    pthread_mutex_lock(&mutex);
    weft_list_remove(&session->node);
    pthread_mutex_unlock(&mutex);
    weft_errhandler_drop(session->subject.errhandler);
    weft_object_retire(&session->subject.object);
    free(session);
    *handle = NULL;
    weft_runtime_release(false);
    return WEFT_SUCCESS;
}

weft_session *weft_session_find(int64_t serial)
{
    weft_session *found = NULL;
    pthread_mutex_lock(&mutex);
    WEFT_LIST_EACH (node, &sessions)
        if (WEFT_CONTAINER(node, weft_session, node)->serial == serial)
            found = WEFT_CONTAINER(node, weft_session, node);
    pthread_mutex_unlock(&mutex);
    return found;
}

int weft_mpi_session_get_info(weft_session *session, weft_info **info)
{
    *info = weft_hints_report(NULL, (const char *const[]){NULL});
    for (int i = 0; i < WEFT_LENGTH(thread_levels); i++)
        if (thread_levels[i].level == session->thread_level)
            weft_info_put(*info, "thread_level", thread_levels[i].name);
    return WEFT_SUCCESS;
}

/* Process sets */

enum { PSET_WORLD, PSET_SELF, PSET_COUNT };
static const char *const pset_names[PSET_COUNT] = {"mpi://WORLD", "mpi://SELF"};

bool weft_pset_find(const char *name, int *first, int *count)
{
    const weft_job *job = weft_runtime.job;
    bool world = strcasecmp(name, pset_names[PSET_WORLD]) == 0;
    *first = world ? job->first : job->rank;
    *count = world ? job->size : 1;
    return world || strcasecmp(name, pset_names[PSET_SELF]) == 0;
}

static int require_pset(const char *name, int *first, int *count)
{
    if (!weft_pset_find(name, first, count))
        return WEFT_FAIL(WEFT_ERR_ARG, "pset_name is '%s'; the process sets are mpi://WORLD and mpi://SELF", name);
    return WEFT_SUCCESS;
}

int weft_mpi_session_get_num_psets(weft_session *session, weft_info *info, int *count)
{
    (void)session, (void)info;
    *count = PSET_COUNT;
    return WEFT_SUCCESS;
}

int weft_mpi_session_get_nth_pset(weft_session *session, weft_info *info, int n, int *room, char *name)
{
    (void)session, (void)info;
    if (n < 0 || n >= PSET_COUNT)
        return WEFT_FAIL(WEFT_ERR_ARG, "n is %d, and there are %d process sets", n, PSET_COUNT);
    if (*room < 0 || (*room && !name))
        return WEFT_FAIL(WEFT_ERR_ARG, "pset_name is NULL or has a negative length");
    if (*room)
        weft_copy_text(name, *room, pset_names[n]);
    *room = (int)strlen(pset_names[n]) + 1;
    return WEFT_SUCCESS;
}

int weft_mpi_session_get_pset_info(weft_session *session, const char *name, weft_info **info)
{
    (void)session;
    int first, count;
    WEFT_TRY(require_pset(name, &first, &count));
    char text[16];
    snprintf(text, sizeof text, "%d", count);
    weft_mpi_info_create(info);
    weft_info_put(*info, "mpi_size", text);
    return WEFT_SUCCESS;
}

int weft_mpi_group_from_session_pset(weft_session *session, const char *name, weft_group **group)
{
    int first, count;
    WEFT_TRY(require_pset(name, &first, &count));
    *group = weft_group_of_range(first, count, session->serial);
    return WEFT_SUCCESS;
}
