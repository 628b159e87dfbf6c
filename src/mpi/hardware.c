/* Splits by the hardware that ranks are bound to. Resources have the names that hwloc gives them. */
#include <strings.h>

#include "base/machine.h"
#include "collective/collective.h"
#include "mpi/api.h"
#include "mpi/greeting.h"
#include "mpi/runtime.h"

#define RESOURCE_KEY "mpi_hw_resource_type"
#define PROVIDER "hwloc://"

enum { MACHINE, PACKAGE, NUMA_NODE, CACHE, CORE, THREAD, LEVELS };
static const char *const resources[LEVELS] = {PROVIDER "Machine", PROVIDER "Package", PROVIDER "NUMANode",
                                              PROVIDER "L3Cache", PROVIDER "Core",    PROVIDER "PU"};

/* For each level, the part that holds all the CPUs that the calling thread may use, or WEFT_UNDEFINED. */
typedef struct {
    int part[LEVELS];
} confinement;

static confinement find_confinement(void)
{
    confinement c = {{0, WEFT_UNDEFINED, WEFT_UNDEFINED, WEFT_UNDEFINED, WEFT_UNDEFINED, WEFT_UNDEFINED}};
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus))
        return c;
    for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &cpus))
            continue;
        weft_place place = weft_machine_place(cpu);
        const int parts[LEVELS] = {0, place.package, place.numa, place.cache, place.core, cpu};
        for (int level = 0; level < LEVELS; level++) /* sysfs gives -1 for a package that it cannot tell */
            c.part[level] =
                parts[level] >= 0 && (!seen || c.part[level] == parts[level]) ? parts[level] : WEFT_UNDEFINED;
        seen++;
    }
    return c;
}

int weft_mpi_get_hw_resource_info(weft_info **info)
{
    confinement c = find_confinement();
    weft_mpi_info_create(info);
    for (int level = 0; level < LEVELS; level++)
        weft_info_put(*info, resources[level], c.part[level] == WEFT_UNDEFINED ? "false" : "true");
    return WEFT_SUCCESS;
}

/* Only processes of one job can share memory. */
static int color_of_job(void) { return weft_key_tag(weft_runtime.job->node.header->id); }

static int color_of_resource(const char *name)
{
    if (strcasecmp(name, "mpi_shared_memory") == 0)
        return color_of_job();
    for (int level = 0; level < LEVELS; level++)
        if (strcasecmp(name, resources[level]) == 0 || strcasecmp(name, resources[level] + strlen(PROVIDER)) == 0)
            return find_confinement().part[level];
    return WEFT_UNDEFINED;
}

/* The first of two splits. All ranks take part in it, whatever their types. */
static int first_color(int type, const char *resource, const char *pset)
{
    if (type == WEFT_COMM_TYPE_SHARED || pset)
        return color_of_job();
    if (type == WEFT_COMM_TYPE_HW_UNGUIDED)
        return 0;
    return resource && type != WEFT_UNDEFINED ? color_of_resource(resource) : WEFT_UNDEFINED;
}

/* The greatest resource that parts the ranks of COMM, which INFO is told. */
static int unguided_color(weft_comm *comm, weft_info *info)
{
    int size = weft_comm_size(comm), found = LEVELS;
    confinement own = find_confinement(), *all = WEFT_NEW_ARRAY(confinement, size);
    weft_team_allgather(weft_comm_own_team(comm), &own, all, sizeof own);
    for (int rank = 1; rank < size; rank++)
        for (int level = 0; level < found; level++)
            if (all[rank].part[level] != all[0].part[level])
                found = level;
    free(all);
    if (found == LEVELS || own.part[found] == WEFT_UNDEFINED)
        return WEFT_UNDEFINED;
    if (info)
        weft_info_put(info, RESOURCE_KEY, resources[found]);
    return own.part[found];
}

static int pset_color(const char *name)
{
    int first, count;
    return weft_pset_find(name, &first, &count) ? first : WEFT_UNDEFINED;
}

int weft_mpi_comm_split_type(weft_comm *parent, int type, int key, weft_info *info, weft_comm **comm)
{
    if (type != WEFT_UNDEFINED && (type < WEFT_COMM_TYPE_SHARED || type > WEFT_COMM_TYPE_RESOURCE_GUIDED))
        return WEFT_FAIL(WEFT_ERR_ARG, "split_type is %d, which is not a type of split", type);
    const char *resource = weft_info_value(info, RESOURCE_KEY);
    const char *pset = type == WEFT_COMM_TYPE_RESOURCE_GUIDED ? weft_info_value(info, "mpi_pset_name") : NULL;
    if (resource && pset)
        return WEFT_FAIL(WEFT_ERR_INFO, "info has both mpi_pset_name and " RESOURCE_KEY);
    WEFT_TRY(weft_mpi_comm_split(parent, first_color(type, resource, pset), key, comm));
    if (*comm && (pset || type == WEFT_COMM_TYPE_HW_UNGUIDED)) {
        weft_comm *whole = *comm;
        int error = weft_mpi_comm_split(whole, pset ? pset_color(pset) : unguided_color(whole, info), 0, comm);
        weft_comm_release(whole);
        WEFT_TRY(error);
    }
    if (!*comm)
        return WEFT_SUCCESS;
    weft_comm_take_hints(*comm, info);
    resource = type == WEFT_COMM_TYPE_SHARED ? NULL : weft_info_value(info, RESOURCE_KEY);
    if (resource)
        weft_info_put(&(*comm)->hints, RESOURCE_KEY, resource);
    return WEFT_SUCCESS;
}
