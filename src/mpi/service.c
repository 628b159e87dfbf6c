/* Published names. They lie in their job's memory, and go with it. */
#include "bootstrap/launcher.h"
#include "mpi/api.h"
#include "mpi/runtime.h"

enum { SCOPE_JOB, SCOPE_USER };

/* The caller holds the directory's lock. */
static weft_service *find(weft_node_header *job, const char *name)
{
    for (weft_service *service = job->services; service < job->services + job->service_count; service++)
        if (strcmp(service->name, name) == 0)
            return service;
    return NULL;
}

static int add(weft_node_header *job, const char *name, const char *port)
{
    if (strlen(name) >= WEFT_SERVICE_BYTES || strlen(port) >= WEFT_MAX_PORT_NAME)
        return WEFT_FAIL(WEFT_ERR_ARG, "service_name and port_name can have %d characters", WEFT_SERVICE_BYTES - 1);
    if (find(job, name))
        return WEFT_FAIL(WEFT_ERR_SERVICE, "'%.200s' is published already", name);
    if (job->service_count == WEFT_MAX_SERVICES)
        return WEFT_FAIL(WEFT_ERR_SERVICE, "a job can have %d names published at once", WEFT_MAX_SERVICES);
    weft_service *service = &job->services[job->service_count++];
    weft_copy_text(service->name, sizeof service->name, name);
    weft_copy_text(service->port, sizeof service->port, port);
    return WEFT_SUCCESS;
}

static int withdraw(weft_node_header *job, const char *name, const char *port)
{
    weft_service *service = find(job, name);
    if (!service || strcmp(service->port, port) != 0)
        return WEFT_FAIL(WEFT_ERR_SERVICE, "this job has not published '%.200s' for that port", name);
    *service = job->services[--job->service_count];
    return WEFT_SUCCESS;
}

static int edit(int (*change)(weft_node_header *job, const char *name, const char *port), const char *name,
                const char *port)
{
    WEFT_TRY(weft_runtime_check());
    weft_node_header *job = weft_runtime.job->node.header;
    weft_spinlock_acquire(&job->directory_lock);
    int error = change(job, name, port);
    weft_spinlock_release(&job->directory_lock);
    return error;
}

int weft_mpi_publish_name(const char *name, weft_info *info, const char *port)
{
    (void)info;
    return edit(add, name, port);
}

int weft_mpi_unpublish_name(const char *name, weft_info *info, const char *port)
{
    (void)info;
    return edit(withdraw, name, port);
}

static bool look_in(weft_node_header *job, const char *name, char *port)
{
    weft_spinlock_acquire(&job->directory_lock);
    const weft_service *service = find(job, name);
    if (service)
        weft_copy_text(port, WEFT_MAX_PORT_NAME, service->port);
    weft_spinlock_release(&job->directory_lock);
    return service;
}

/* Other users' jobs refuse to answer. */
static bool look_in_other_jobs(const char *name, char *port)
{
    weft_job_ids ids = weft_launcher_list();
    bool found = false;
    for (int64_t i = 0; i < ids.count && !found; i++) {
        weft_node_memory node;
        if (weft_launcher_call(ids.items[i], &node))
            continue;
        found = look_in(node.header, name, port);
        weft_node_close(&node);
    }
    free(ids.items);
    return found;
}

int weft_mpi_lookup_name(const char *name, weft_info *info, char *port)
{
    (void)info;
    WEFT_TRY(weft_runtime_check());
    bool widely = weft_tunables.name_scope == SCOPE_USER;
    if (look_in(weft_runtime.job->node.header, name, port) || (widely && look_in_other_jobs(name, port)))
        return WEFT_SUCCESS;
    return WEFT_FAIL(WEFT_ERR_NAME, "'%.200s' is not published %s", name,
                     widely ? "by any job of this user" : "in this job; WEFT_NAME_SCOPE=user also searches others");
}
