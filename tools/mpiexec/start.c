/* Starting worlds: that of the command line, and those that ranks spawn. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "base/kernel.h"
#include "base/machine.h"
#include "bootstrap/launcher.h"
#include "mpiexec/job.h"
#include "mpiexec/placement.h"
#include "mpiexec/processes.h"

/* A rank's C library buffers by lines only on a terminal, so it gets one if the user has. */
static bool open_terminal(int ends[2])
{
    struct termios mode;
    if ((ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0)
        return false;
    if (unlockpt(ends[0]) || (ends[1] = open(ptsname(ends[0]), O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0) {
        close(ends[0]);
        return false;
    }
    if (tcgetattr(ends[1], &mode) == 0) {
        cfmakeraw(&mode);
        tcsetattr(ends[1], TCSANOW, &mode);
    }
    return true;
}

/* Returns the rank's end, or -1 with errno. */
static int open_stream(stream *s, int to, int tag)
{
    int ends[2];
    if (!(to == STDOUT_FILENO && isatty(to) && open_terminal(ends)) && pipe2(ends, O_CLOEXEC))
        return -1;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *s = (stream){.from = ends[0], .to = to, .rank = tag};
    return ends[1];
}

static bool is_overridden(const char *entry, const weft_words *settings)
{
    for (int64_t i = 0; i < settings->count; i++)
        if (strncmp(entry, settings->items[i], strcspn(entry, "=") + 1) == 0)
            return true;
    return false;
}

/* OWN are the settings that tell a rank its place. */
static char **environment_for(const weft_program *p, char *const own[3], char **base)
{
    weft_words list = {0};
    for (int i = 0; i < 3; i++)
        WEFT_PUSH(&list, own[i]);
    for (int64_t i = p->settings.count - 1; i >= 0; i--)
        if (!is_overridden(p->settings.items[i], &list))
            WEFT_PUSH(&list, p->settings.items[i]);
    weft_words settings = {weft_duplicate(list.items, list.count * (int64_t)sizeof(char *)), list.count, list.count};
    for (char **entry = base; *entry; entry++)
        if (!is_overridden(*entry, &settings))
            WEFT_PUSH(&list, *entry);
    WEFT_PUSH(&list, NULL);
    free(settings.items);
    return list.items;
}

typedef struct {
    const weft_program *programs;
    int count;
    char **environment;
    const cpu_set_t *cpus; /* for each rank, or NULL */
    /* Why it could not be started. */
    int error;
    const char *culprit;
} world;

static int size_of(const world *w)
{
    int size = 0;
    for (int i = 0; i < w->count; i++)
        size += w->programs[i].ranks;
    return size;
}

static void start_one(job *j, world *w, rank_plan *plan)
{
    int tag = j->options->tag_output ? (int)j->ranks.count : -1;
    rank_process r = {.streams = {{.from = -1}, {.from = -1}}};
    w->culprit = "a pipe for its output";
    plan->output = open_stream(&r.streams[0], STDOUT_FILENO, tag);
    plan->errors = plan->output < 0 ? -1 : open_stream(&r.streams[1], STDERR_FILENO, tag);
    pid_t pid = plan->errors < 0 ? -1 : start_rank(plan, &w->culprit);
    w->error = pid < 0 ? errno : 0;
    if (plan->output >= 0)
        close(plan->output);
    if (plan->errors >= 0)
        close(plan->errors);
    r.pid = (pid_t)weft_max(pid, 0);
    WEFT_PUSH(&j->ranks, r);
}

/* Adds the world's ranks to the job's, up to and with one that cannot be started. */
static void start_world(job *j, world *w)
{
    int first = (int)j->ranks.count, nothing = open("/dev/null", O_RDONLY | O_CLOEXEC), rank = 0;
    const weft_job_name name = weft_job_name_of(j->node.header->id);
    char rank_setting[32] = "WEFT_RANK=";
    char *own[] = {rank_setting, weft_format(first ? "WEFT_JOB=%s+%d" : "WEFT_JOB=%s", name.text, first),
                   weft_format("WEFT_SIZE=%d", size_of(w))};
    for (const weft_program *p = w->programs; p < w->programs + w->count; p++) {
        rank_plan plan = {.program = p,
                          .environment = environment_for(p, own, w->environment),
                          .signal_mask = j->signal_mask,
                          .open_files = &j->open_files};
        for (int end = rank + p->ranks; rank < end && !w->error; rank++) {
            snprintf(rank_setting, sizeof rank_setting, "WEFT_RANK=%d", rank);
            j->node.header->members[first + rank].program = (int)(p - w->programs);
            plan.cpus = w->cpus ? &w->cpus[rank] : NULL;
            plan.input = first + rank == 0 ? STDIN_FILENO : nothing;
            start_one(j, w, &plan);
        }
        free(plan.environment);
    }
    close(nothing);
    free(own[1]);
    free(own[2]);
}

void job_start(job *j)
{
    getrlimit(RLIMIT_NOFILE, &j->open_files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){j->open_files.rlim_max, j->open_files.rlim_max});
    if (j->options->adopting) {
        WEFT_PUSH(&j->ranks, (rank_process){.streams = {{.from = -1}, {.from = -1}}});
        return;
    }
    cpu_set_t *cpus = place_ranks(j->node.header, j->options->bind);
    world w = {j->options->programs.items, (int)j->options->programs.count, environ, cpus};
    start_world(j, &w);
    free(cpus);
    if (!w.error)
        return;
    job_fail(j, w.error == ENOENT ? NOT_FOUND : CANNOT_RUN, 0);
    j->node.header->running = (int)j->ranks.count - 1;
    fprintf(stderr, "mpiexec: cannot start rank %d: %s: %s\n", (int)j->ranks.count - 1, w.culprit, strerror(w.error));
}

/* The ranks from FIRST on have not been released, so they have left no trace in their records. */
static void undo_world(job *j, int first)
{
    for (; j->ranks.count > first; j->ranks.count--) {
        rank_process *r = &j->ranks.items[j->ranks.count - 1];
        if (r->pid && kill(r->pid, SIGKILL) == 0)
            waitpid(r->pid, NULL, 0);
        stream_close(&r->streams[0]);
        stream_close(&r->streams[1]);
    }
}

static void fill_order(job *j, const weft_order *order)
{
    weft_node_header *node = j->node.header;
    weft_order_form *form = order->form;
    world w = {order->programs.items, (int)order->programs.count, order->environment};
    int first = (int)j->ranks.count, size = size_of(&w);
    if (first + size > WEFT_MAX_MEMBERS) {
        snprintf(form->cause, sizeof form->cause, "a job can start %d processes in its life, and this has started %d",
                 WEFT_MAX_MEMBERS, first);
        return;
    }
    start_world(j, &w);
    if (w.error) {
        snprintf(form->cause, sizeof form->cause, "cannot start a process: %s: %s", w.culprit, strerror(w.error));
        undo_world(j, first);
        return;
    }
    if (first == 1) /* a job of one rank has not looked */
        node->quota = weft_machine_cpu_quota();
    node->member_count += size;
    node->running += size;
    weft_member *leader = &node->members[first];
    leader->world_size = size;
    leader->parent = form->parent;
    leader->released = 1; /* pairs with the load in await_siblings() */
    weft_futex_wake(&leader->released);
    form->first = first;
}

void job_fill_orders(job *j)
{
    for (weft_order order; !j->failed && weft_order_take(&j->node, &order); weft_order_answer(&order))
        fill_order(j, &order);
}
