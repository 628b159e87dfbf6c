/* Deciding whether a job has failed, and saying why. */
#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/kernel.h"
#include "bootstrap/launcher.h"
#include "mpiexec/job.h"

#define FAILURE_GRACE (50 * WEFT_MILLISECOND) /* for other ranks to say why they are failing too */
#define SIGNAL_GRACE (5 * WEFT_SECOND)        /* after the first rank that a forwarded signal ends */

bool job_fail(job *j, int status, int64_t grace)
{
    if (j->failed)
        return false;
    j->failed = true;
    j->status = status;
    j->term_at = weft_clock() + grace;
    j->kill_at = j->term_at + TERM_GRACE;
    return true;
}

/* Such as "rank 3" or "rank 5 (rank 1 of a world that rank 0 spawned)". It lasts until the next call. */
static const char *title_of(const job *j, int rank)
{
    static char title[96];
    const weft_member *members = j->node.header->members;
    int first = rank;
    while (first >= j->node.header->ranks && !members[first].world_size)
        first--;
    snprintf(title, sizeof title,
             first < j->node.header->ranks ? "rank %d" : "rank %d (rank %d of a world that rank %d spawned)", rank,
             rank - first, members[first].parent);
    return title;
}

static void judge_abort(job *j, int rank)
{
    int code = j->node.header->members[rank].abort_status;
    if (job_fail(j, code & 0xff || !code ? code & 0xff : 1, FAILURE_GRACE))
        fprintf(stderr, "mpiexec: %s aborted the job with code %d\n", title_of(j, rank), code);
}

/* Returns the rank's last phase. */
static uint32_t note_end(job *j, int rank)
{
    weft_member *member = &j->node.header->members[rank];
    j->ranks.items[rank].pid = 0;
    j->node.header->running--;
    member->ended = true;
    return member->phase;
}

static void drain_rank(job *j, int rank)
{
    stream_drain(&j->ranks.items[rank].streams[0]);
    stream_drain(&j->ranks.items[rank].streams[1]);
}

void job_judge(job *j, int rank, int how)
{
    uint32_t phase = note_end(j, rank);
    int number = WIFSIGNALED(how) ? WTERMSIG(how) : 0, status = number ? 128 + number : WEXITSTATUS(how);
    drain_rank(j, rank);
    if (phase == WEFT_MEMBER_ABORTED) {
        judge_abort(j, rank);
    } else if (number) {
        bool forwarded = number == j->last_signal;
        if (job_fail(j, status, forwarded ? SIGNAL_GRACE : FAILURE_GRACE) && !forwarded && number != SIGPIPE)
            fprintf(stderr, "mpiexec: %s was ended by signal %d (%s)\n", title_of(j, rank), number, strsignal(number));
    } else if (phase == WEFT_MEMBER_FINISHED) { /* the others need nothing more of it */
        j->status = j->failed || j->status ? j->status : status;
    } else if (phase == WEFT_MEMBER_JOINED || status) {
        if (job_fail(j, status ? status : 1, j->last_signal ? SIGNAL_GRACE : FAILURE_GRACE))
            fprintf(stderr, "mpiexec: %s exited with status %d%s\n", title_of(j, rank), status,
                    phase == WEFT_MEMBER_JOINED ? " without calling MPI_Finalize" : "");
    } else {
        j->never_joined = rank;
    }
}

/* Its own parent learns how it ended, and says so. */
void job_judge_adopted(job *j)
{
    close(j->adopted);
    j->adopted = -1;
    if (note_end(j, 0) != WEFT_MEMBER_FINISHED && job_fail(j, 1, 0) && j->node.header->running)
        fputs("mpiexec: rank 0 ended without calling MPI_Finalize, which ends the processes that it spawned\n", stderr);
}

/* The first time proves nothing: the wrapper may be about to exit, with a status that says more. */
static bool has_vanished(job *j, int rank)
{
    const weft_member *member = &j->node.header->members[rank];
    return member->pid_space && kill(member->pid, 0) && errno == ESRCH && member->pid_space == weft_pid_space() &&
           j->ranks.items[rank].missed++;
}

/* A rank that others wait for in vain, or one that a wrapper outlives. */
static void inspect_members(job *j)
{
    for (int rank = 0; rank < j->ranks.count && !j->failed; rank++) {
        uint32_t phase = j->node.header->members[rank].phase;
        if (phase == WEFT_MEMBER_ABORTED) {
            drain_rank(j, rank);
            judge_abort(j, rank);
        } else if (phase == WEFT_MEMBER_JOINED && has_vanished(j, rank) && job_fail(j, 1, 0)) {
            drain_rank(j, rank);
            fprintf(stderr, "mpiexec: %s ended without calling MPI_Finalize\n", title_of(j, rank));
        } else if (phase == WEFT_MEMBER_JOINED && j->never_joined >= 0 && job_fail(j, 1, 0)) {
            fprintf(stderr, "mpiexec: %s exited without calling MPI_Init, which rank %d has called\n",
                    title_of(j, j->never_joined), rank);
        }
    }
}

static bool anyone_uses_mpi(const job *j)
{
    for (int rank = 0; rank < j->ranks.count; rank++)
        if (j->node.header->members[rank].phase == WEFT_MEMBER_JOINED)
            return true;
    return false;
}

/* Any failure in another job ends its launcher. A guest that finished well has said so before that. */
static void inspect_guests(job *j)
{
    const weft_node_header *node = j->node.header;
    uint64_t alive = 0;
    for (const weft_guest *guest = node->guests; guest < node->guests + node->guest_count && !j->failed; guest++) {
        if (!guest->holds || guest->finished || guest->process.job == alive)
            continue;
        if (weft_launcher_ring(guest->process.job))
            alive = guest->process.job;
        else if (guest->holds && !guest->finished && anyone_uses_mpi(j) && job_fail(j, 1, 0))
            fprintf(stderr, "mpiexec: job %d, to whose rank %d this job is connected, has failed\n",
                    weft_job_number(guest->process.job), (int)guest->process.member);
    }
}

void job_inspect(job *j)
{
    inspect_members(j);
    inspect_guests(j);
}
