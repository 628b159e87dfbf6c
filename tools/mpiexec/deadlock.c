#include "mpiexec/deadlock.h"

#include "base/kernel.h"
#include "base/tunable.h"
#include "common/job_view.h"

/* When the last rank blocked, or 0 if one has not. */
static int64_t all_blocked_since(const weft_node_header *node)
{
    int64_t latest = 0;
    for (int rank = 0; rank < node->member_count; rank++) {
        if (node->members[rank].ended)
            continue;
        int64_t since = atomic_load(&node->members[rank].report.blocked_since);
        if (!since)
            return 0;
        latest = weft_max(latest, since);
    }
    return latest;
}

static int64_t cpu_time_of(const weft_node_header *node)
{
    int64_t total = 0;
    for (int rank = 0; rank < node->member_count; rank++) {
        clockid_t clock;
        struct timespec used;
        if (!node->members[rank].ended && clock_getcpuclockid(node->members[rank].pid, &clock) == 0 &&
            clock_gettime(clock, &used) == 0)
            total += used.tv_sec * WEFT_SECOND + used.tv_nsec;
    }
    return total;
}

/* What another job will do cannot be told from here. */
static bool depends_on_other_jobs(const weft_node_header *node)
{
    for (const weft_guest *guest = node->guests; guest < node->guests + node->guest_count; guest++)
        if (guest->holds && !guest->finished)
            return true;
    return node->accepting;
}

bool deadlock_check(deadlock_watch *watch, const weft_node_header *node, int64_t now)
{
    int64_t blocked_since = all_blocked_since(node);
    if (!blocked_since || !weft_tunables.deadlock_after || depends_on_other_jobs(node)) {
        *watch = (deadlock_watch){0};
        return false;
    }
    /* A rank with one blocked thread may have another that computes, or a helper that is moving data. */
    int64_t cpu_time = cpu_time_of(node);
    bool working = watch->looked_at &&
                   cpu_time - watch->cpu_time > (now - watch->looked_at) / 10 + node->running * WEFT_MILLISECOND / 2;
    watch->quiet_since = working ? now : weft_max(watch->quiet_since, blocked_since);
    watch->looked_at = now;
    watch->cpu_time = cpu_time;
    if (watch->reported || now - watch->quiet_since < weft_tunables.deadlock_after * WEFT_SECOND)
        return false;
    watch->reported = true;
    fprintf(stderr, "mpiexec: deadlock: every rank has been blocked for %lld s, with nothing in flight\n",
            (long long)weft_tunables.deadlock_after);
    job_view_print(stderr, node);
    if (!weft_tunables.deadlock)
        fputs("  The job goes on waiting, since another thread may yet send. WEFT_DEADLOCK=abort would end it.\n",
              stderr);
    return true;
}
