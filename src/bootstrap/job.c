#include "bootstrap/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/kernel.h"
#include "base/tunable.h"
#include "bootstrap/launcher.h"

/* A process belongs to one job for life. */
static weft_job own_job;
static pid_t own_pid;
static uint64_t cookie;

/* Running as rank 0 of 1 beside siblings that do the same would give wrong results in silence. */
static int refuse_foreign_launcher(void)
{
    static const char *const sizes[] = {"SLURM_STEP_NUM_TASKS", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE"};
    for (int i = 0; i < WEFT_LENGTH(sizes); i++) {
        const char *text = getenv(sizes[i]);
        int64_t size;
        if (text && weft_parse_size(text, &size) && size > 1)
            return WEFT_FAIL(WEFT_ERR_OTHER,
                             "another launcher started this process as one of %s (%s); start it with Weft's mpiexec",
                             text, sizes[i]);
    }
    return WEFT_SUCCESS;
}

static int start_alone(weft_job *job)
{
    WEFT_TRY(refuse_foreign_launcher());
    job->size = 1;
    return weft_node_create(&job->node, 1, getpid());
}

/* If a later rank cannot be started the launcher kills the earlier ones, so they must not have touched anything. */
static int await_siblings(weft_member *first)
{
    while (!first->released) /* pairs with the launcher's store */
        weft_futex_wait(&first->released, 0, WEFT_SECOND);
    return first->world_size;
}

/* WEFT_JOB is the job's name and, in a spawned world, "+" and its first member. */
static int join_launcher(weft_job *job)
{
    uint64_t id;
    int64_t first = 0;
    const char *rest = weft_job_name_parse(weft_tunables.job, &id);
    if (!rest || (*rest && (!weft_parse_size(rest, &first) || first < 0 || first >= WEFT_MAX_MEMBERS)))
        return WEFT_FAIL(WEFT_ERR_OTHER, "WEFT_JOB is '%s', which mpiexec did not set", weft_tunables.job);
    WEFT_TRY(weft_launcher_call(id, &job->node));
    job->first = (int)first;
    job->size = first ? await_siblings(weft_job_member(job, job->first)) : job->node.header->ranks;
    if (weft_tunables.rank < 0 || weft_tunables.rank >= job->size)
        return WEFT_FAIL(WEFT_ERR_OTHER, "WEFT_RANK is %d in a job of %d ranks", (int)weft_tunables.rank, job->size);
    job->rank = job->first + (int)weft_tunables.rank;
    uint32_t phase = WEFT_MEMBER_STARTED;
    if (!atomic_compare_exchange_strong(&weft_job_member(job, job->rank)->phase, &phase, WEFT_MEMBER_JOINED))
        return WEFT_FAIL(WEFT_ERR_OTHER,
                         "another process has already been rank %d of this job; start each MPI program "
                         "with its own mpiexec, or unset WEFT_JOB to run it alone",
                         job->rank);
    /* Under Yama, this lets the launcher's descendants, and only them, copy to and from this process. */
    prctl(PR_SET_PTRACER, job->node.header->launcher_pid, 0, 0, 0);
    return WEFT_SUCCESS;
}

static int join_first_time(weft_job *job)
{
    WEFT_TRY(weft_tunables_load(environ));
    WEFT_TRY(weft_tunables.job ? join_launcher(job) : start_alone(job));
    weft_member *self = job->self = weft_job_member(job, job->rank);
    self->pid = own_pid = getpid();
    if (weft_tunables.job && getppid() != job->node.header->launcher_pid)
        self->pid_space = weft_pid_space();
    self->cookie = cookie = (uint64_t)weft_clock() * WEFT_MAX_MEMBERS + (uint64_t)job->rank;
    self->cookie_address = (uintptr_t)&cookie;
    weft_error_set_owner(job->rank, weft_job_abort);
    return WEFT_SUCCESS;
}

int weft_job_join(weft_job **job)
{
    if (!own_job.self)
        WEFT_TRY(join_first_time(&own_job));
    atomic_store(&own_job.self->phase, WEFT_MEMBER_JOINED);
    weft_guests_announce(&own_job.node, own_job.rank, true);
    *job = &own_job;
    return WEFT_SUCCESS;
}

void weft_job_leave(weft_job *job)
{
    weft_guests_announce(&job->node, job->rank, false);
    atomic_store(&job->self->phase, WEFT_MEMBER_FINISHED);
}

void weft_job_abort(int status)
{
    fflush(stdout);
    fflush(stderr);
    /* A forked child has no mapping of the node's memory. */
    if (getpid() == own_pid) {
        own_job.self->abort_status = status;
        atomic_store(&own_job.self->phase, WEFT_MEMBER_ABORTED);
    }
    _exit(status & 0xff || !status ? status : 1);
}
