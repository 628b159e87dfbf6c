/* Spawning. The root has the launcher start a further world in this job, whose leader it then greets. */
#include <errno.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bootstrap/order.h"
#include "collective/collective.h"
#include "mpi/api.h"
#include "mpi/dynamic.h"
#include "mpi/greeting.h"
#include "mpi/info_array.h"
#include "mpi/runtime.h"

enum { PARENTS, CHILDREN };

static weft_greeting greeting_for(int peer, int side, int first)
{
    return (weft_greeting){peer, side, weft_key_add(weft_key_add(0, "spawn", 5), &first, sizeof first)};
}

int weft_spawn_meet_parents(void)
{
    const weft_job *job = weft_runtime.job;
    if (!job->first)
        return WEFT_SUCCESS;
    weft_greeting greeting = greeting_for(weft_job_member(job, job->first)->parent, CHILDREN, job->first);
    weft_comm *parents;
    WEFT_TRY(weft_comm_greet(&weft_comm_COMM_WORLD, 0, WEFT_SUCCESS, greeting, &parents));
    weft_comm_of_parents = parents;
    return weft_mpi_comm_set_name(parents, "MPI_COMM_PARENT");
}

int weft_mpi_comm_get_parent(weft_comm **parent)
{
    *parent = weft_comm_of_parents;
    return weft_runtime_check();
}

/* Finding programs. The launcher has another folder and PATH than the root, so it is given absolute paths. */

static char *path_from(const char *folder, const char *path)
{
    return *path == '/' ? weft_duplicate_text(path) : weft_format("%s/%s", folder, path);
}

static char *program_in(const char *here, const char *folder, const char *command)
{
    char *absolute = path_from(here, folder), *path = path_from(absolute, command);
    free(absolute);
    struct stat facts;
    if (stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && access(path, X_OK) == 0)
        return path;
    free(path);
    return NULL;
}

static char *program_along(const char *here, const char *folders, const char *command)
{
    char *copy = folders ? weft_duplicate_text(folders) : NULL, *rest = copy, *path = NULL;
    while (rest && !path)
        path = program_in(here, strsep(&rest, ":"), command);
    free(copy);
    return path;
}

static char *find_program(const char *here, const char *folder, const char *search, const char *command)
{
    char *path = program_along(here, search, command);
    if (!path && !strchr(command, '/'))
        path = program_along(here, getenv("PATH"), command);
    if (!path)
        path = program_in(here, folder, command);
    return path ? path : program_in(here, here, command);
}

static int check_host(const char *host)
{
    char own[WEFT_MAX_PROCESSOR_NAME];
    weft_mpi_get_processor_name(own, &(int){0});
    if (host && strcasecmp(host, own) != 0 && strcasecmp(host, "localhost") != 0 && strcmp(host, "127.0.0.1") != 0)
        return WEFT_FAIL(WEFT_ERR_SPAWN, "host is '%s'; processes can be started only on this one, %s", host, own);
    return WEFT_SUCCESS;
}

/* What the user asked for. Only the root may read it. */
typedef struct {
    int count;
    char *const *commands;
    char **const *arguments; /* may be NULL, as may each */
    const int *ranks;
    weft_infos infos;
} wish;

static int describe_program(const wish *w, int index, const char *here, weft_program *p)
{
    const weft_info *info = w->infos.at(w->infos.handles, index);
    const char *command = w->commands[index], *folder = weft_info_value(info, "wdir");
    char *const *arguments = w->arguments ? w->arguments[index] : NULL;
    if (!command)
        return WEFT_FAIL(WEFT_ERR_ARG, "command %d is NULL", index);
    WEFT_TRY(check_host(weft_info_value(info, "host")));
    p->ranks = w->ranks[index];
    p->folder = path_from(here, folder ? folder : here);
    weft_words words = {0};
    WEFT_PUSH(&words, find_program(here, p->folder, weft_info_value(info, "path"), command));
    for (; arguments && *arguments; arguments++)
        WEFT_PUSH(&words, *arguments);
    WEFT_PUSH(&words, NULL);
    p->arguments = words.items;
    return p->arguments[0] ? WEFT_SUCCESS : WEFT_FAIL(WEFT_ERR_SPAWN, "there is no executable file '%s'", command);
}

static int count_ranks(const wish *w, int *total)
{
    int64_t sum = 0;
    for (int i = 0; i < w->count; i++) {
        if (w->ranks[i] < 0)
            return WEFT_FAIL(WEFT_ERR_ARG, "maxprocs is %d; it must not be negative", w->ranks[i]);
        sum += w->ranks[i];
    }
    if (sum < 1 || sum >= WEFT_MAX_MEMBERS)
        return WEFT_FAIL(sum ? WEFT_ERR_SPAWN : WEFT_ERR_ARG,
                         "%lld processes are asked for; from 1 to %d can be started", (long long)sum,
                         WEFT_MAX_MEMBERS - 1);
    *total = (int)sum;
    return WEFT_SUCCESS;
}

static int start_world(const wish *w, int *total, int *first)
{
    WEFT_TRY(count_ranks(w, total));
    char *here = getcwd(NULL, 0);
    if (!here)
        return WEFT_FAIL(WEFT_ERR_SPAWN, "cannot tell the current folder: %s", strerror(errno));
    weft_program *programs = WEFT_NEW_ARRAY(weft_program, w->count);
    int error = WEFT_SUCCESS;
    for (int i = 0; i < w->count && !error; i++)
        error = describe_program(w, i, here, &programs[i]);
    if (!error)
        error = weft_order_place(weft_runtime.job, programs, w->count, first);
    for (weft_program *p = programs; p < programs + w->count && p->arguments; p++) {
        free((char *)p->folder);
        free(p->arguments[0]);
        free(p->arguments);
    }
    free(programs);
    free(here);
    return error;
}

static int spawn(const wish *w, int root, weft_comm *comm, weft_comm **children, int *codes)
{
    WEFT_TRY(weft_comm_require(comm, false));
    int total = 0, first = 0, error = weft_comm_rank(comm) == root ? start_world(w, &total, &first) : WEFT_SUCCESS;
    weft_team_bcast(&comm->team, root, &total, sizeof total);
    error = weft_comm_greet(comm, root, error, greeting_for(first, PARENTS, first), children);
    for (int i = 0; codes && i < total; i++)
        codes[i] = error ? WEFT_ERR_SPAWN : WEFT_SUCCESS;
    return error;
}

static weft_info *only_info(const void *info, int64_t index)
{
    (void)index;
    return (weft_info *)info;
}

int weft_mpi_comm_spawn(const char *command, char **arguments, int ranks, weft_info *info, int root, weft_comm *comm,
                        weft_comm **children, int *codes)
{
    wish w = {1, (char *const[]){(char *)command}, &arguments, &ranks, {info, only_info}};
    return spawn(&w, root, comm, children, codes);
}

int weft_mpi_comm_spawn_multiple(int count, char **commands, char ***arguments, const int *ranks, weft_infos infos,
                                 int root, weft_comm *comm, weft_comm **children, int *codes)
{
    return spawn(&(wish){count, commands, arguments, ranks, infos}, root, comm, children, codes);
}
