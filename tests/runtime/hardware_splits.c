/* Each rank binds itself to one CPU, so the right groups are known. */
#include <sched.h>

#include "check.h"

static int size_of_split(int type, const char *key, const char *value)
{
    MPI_Info info;
    MPI_Comm comm;
    int count = 0;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    MPI_Comm_split_type(WORLD, type, 0, info, &comm);
    MPI_Info_free(&info);
    if (comm != MPI_COMM_NULL) {
        MPI_Comm_size(comm, &count);
        MPI_Comm_free(&comm);
    }
    return count;
}

static int guided(const char *resource)
{
    return size_of_split(MPI_COMM_TYPE_HW_GUIDED, "mpi_hw_resource_type", resource);
}

static int is_confined_to(const char *resource)
{
    MPI_Info info;
    char value[8];
    int found;
    MPI_Get_hw_resource_info(&info);
    MPI_Info_get_string(info, resource, &(int){sizeof value}, value, &found);
    MPI_Info_free(&info);
    CHECK(found);
    return strcmp(value, "true") == 0;
}

/* The result must be a proper part, and the one that a guided split by the named resource gives. */
static void unguided(int cpus_in_use)
{
    MPI_Info info;
    MPI_Comm comm;
    MPI_Info_create(&info);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_HW_UNGUIDED, 0, info, &comm);
    CHECK_EQUAL(comm != MPI_COMM_NULL, cpus_in_use > 1);
    if (comm != MPI_COMM_NULL) {
        char resource[64];
        int count, found;
        MPI_Comm_size(comm, &count);
        MPI_Info_get_string(info, "mpi_hw_resource_type", &(int){sizeof resource}, resource, &found);
        CHECK(found && count < size);
        CHECK_EQUAL(guided(resource), count);
        MPI_Comm_free(&comm);
    }
    MPI_Info_free(&info);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    cpu_set_t own, all;
    sched_getaffinity(0, sizeof own, &own);
    MPI_Allreduce(&own, &all, sizeof all, MPI_BYTE, MPI_BOR, WORLD);
    int cpus = CPU_COUNT(&all), cpu = -1;
    CHECK_EQUAL(sched_setaffinity(0, sizeof all, &all), 0);
    CHECK(is_confined_to("hwloc://Machine"));
    CHECK_EQUAL(is_confined_to("hwloc://PU"), cpus == 1);
    CHECK_EQUAL(guided("hwloc://PU"), cpus == 1 ? size : 0);
    unguided(1);

    for (int skip = rank % cpus; skip >= 0; skip -= CPU_ISSET(cpu, &all) != 0)
        cpu++;
    CPU_ZERO(&own);
    CPU_SET(cpu, &own);
    CHECK_EQUAL(sched_setaffinity(0, sizeof own, &own), 0);
    CHECK(is_confined_to("hwloc://PU") && is_confined_to("hwloc://Core") && is_confined_to("hwloc://NUMANode"));
    CHECK_EQUAL(guided("hwloc://PU"), size / cpus + (rank % cpus < size % cpus));
    CHECK(guided("core") >= guided("pu"));
    CHECK_EQUAL(guided("mpi_shared_memory"), size);
    CHECK_EQUAL(guided("abacus"), 0);
    unguided(cpus < size ? cpus : size);
    CHECK_EQUAL(size_of_split(MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_pset_name", "mpi://WORLD"), size);
    CHECK_EQUAL(size_of_split(MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_pset_name", "mpi://SELF"), 1);
    CHECK_EQUAL(size_of_split(rank ? MPI_UNDEFINED : MPI_COMM_TYPE_HW_UNGUIDED, "a", "b"), 0);
    return MPI_Finalize();
}
