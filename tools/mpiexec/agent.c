#include "mpiexec/agent.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/tunable.h"
#include "bootstrap/launcher.h"
#include "common/job_view.h"
#include "mpiexec/deadlock.h"
#include "mpiexec/job.h"
#include "mpiexec/processes.h"

#define TICK (100 * WEFT_MILLISECOND)
#define WATCH_EVERY (250 * WEFT_MILLISECOND)

enum { CONTROL, CHILDREN, LISTENER, ADOPTED, FIRST_STREAM };

typedef struct {
    job job;
    WEFT_VECTOR(struct pollfd) watched;
    WEFT_VECTOR(stream *) streams; /* those of `watched` */
    int64_t started, watch_at;
    deadlock_watch deadlock;
} agent;

sigset_t agent_signals(void)
{
    static const int numbers[] = {SIGHUP,  SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
                                  SIGALRM, SIGURG, SIGXCPU, SIGCHLD, SIGPIPE};
    sigset_t set;
    sigemptyset(&set);
    for (int i = 0; i < WEFT_LENGTH(numbers); i++)
        sigaddset(&set, numbers[i]);
    return set;
}

static void signal_children(const job *j, int number)
{
    for (const rank_process *r = j->ranks.items; r < j->ranks.items + j->ranks.count; r++)
        if (r->pid)
            kill(r->pid, number);
}

static void signal_ranks(const job *j, int number)
{
    signal_children(j, number);
    if (j->adopted >= 0)
        signal_process(j->adopted, number);
}

static void reap(job *j, int exits)
{
    struct signalfd_siginfo ignored[16];
    while (read(exits, ignored, sizeof ignored) > 0) {
    }
    int how;
    for (pid_t pid; (pid = waitpid(-1, &how, WNOHANG)) > 0;)
        for (int rank = 0; rank < j->ranks.count; rank++)
            if (j->ranks.items[rank].pid == pid)
                job_judge(j, rank, how);
}

static void keep_time(agent *a, int64_t now)
{
    job *j = &a->job;
    if (j->options->timeout && now - a->started >= j->options->timeout && job_fail(j, TIMED_OUT, 0)) {
        fprintf(stderr, "mpiexec: the job has reached its time limit of %g s\n",
                (double)j->options->timeout / (double)WEFT_SECOND);
        job_view_print(stderr, j->node.header);
    }
    if (now >= a->watch_at && !j->failed) {
        a->watch_at = now + WATCH_EVERY;
        job_inspect(j);
        if (!j->failed && deadlock_check(&a->deadlock, j->node.header, now) && weft_tunables.deadlock)
            job_fail(j, DEADLOCKED, 0);
    }
    if (j->term_at && now >= j->term_at) {
        signal_ranks(j, SIGTERM);
        j->term_at = 0;
    }
}

/* A byte is a signal's number, plus 128 if the terminal has sent it to the ranks as well. */
static void obey_front(job *j, int control)
{
    unsigned char order;
    if (read(control, &order, 1) != 1) {
        job_fail(j, 128 + SIGKILL, 0);
        j->kill_at = weft_clock();
        return;
    }
    int number = order % 128;
    bool ends = number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
    if (ends && number == j->last_signal) { /* asked twice */
        job_fail(j, 128 + number, 0);
        j->kill_at = weft_clock() + TERM_GRACE;
    }
    j->last_signal = number;
    if (order < 128)
        signal_children(j, number);
}

static int next_timeout(const agent *a, int64_t now, bool holding)
{
    const job *j = &a->job;
    int64_t due = j->failed ? (j->term_at ? j->term_at : j->kill_at) : a->watch_at;
    if (j->options->timeout && !j->failed)
        due = weft_min(due, a->started + j->options->timeout);
    return (int)weft_divide_up(weft_clamp(due - now, 0, holding ? TICK / 2 : WATCH_EVERY), WEFT_MILLISECOND);
}

/* Lists the streams that are still open. Returns whether one holds an unfinished line. */
static bool watch_streams(agent *a, int64_t now)
{
    bool holding = false;
    a->watched.count = FIRST_STREAM;
    a->streams.count = 0;
    for (int64_t i = 0; i < 2 * a->job.ranks.count; i++) {
        stream *s = &a->job.ranks.items[i / 2].streams[i % 2];
        holding |= stream_release_stale(s, now);
        if (s->from < 0)
            continue;
        WEFT_PUSH(&a->watched, (struct pollfd){s->from, POLLIN, 0});
        WEFT_PUSH(&a->streams, s);
    }
    return holding;
}

static void handle_events(agent *a)
{
    job *j = &a->job;
    const struct pollfd *watched = a->watched.items;
    while (watched[LISTENER].revents && weft_launcher_answer(watched[LISTENER].fd, &j->node)) {
    }
    for (int64_t i = 0; i < a->streams.count; i++)
        if (watched[FIRST_STREAM + i].revents)
            stream_read(a->streams.items[i]);
    if (watched[CONTROL].revents)
        obey_front(j, watched[CONTROL].fd);
    if (watched[CHILDREN].revents)
        reap(j, watched[CHILDREN].fd);
    if (watched[ADOPTED].revents)
        job_judge_adopted(j);
    job_fill_orders(j);
}

static void supervise(agent *a)
{
    const job *j = &a->job;
    for (int64_t now = weft_clock(); j->node.header->running && !(j->failed && now >= j->kill_at); now = weft_clock()) {
        keep_time(a, now);
        bool holding = watch_streams(a, now);
        a->watched.items[ADOPTED].fd = j->adopted;
        if (poll(a->watched.items, (nfds_t)a->watched.count, next_timeout(a, now, holding)) > 0)
            handle_events(a);
    }
}

/* Returns the listener. */
static int open_node(const options *o, weft_node_memory *node)
{
    int error = o->adopting ? weft_node_open(node, o->memory) : weft_node_create(node, o->ranks, getppid());
    if (error)
        refuse("%s", weft_error_cause(error));
    node->header->launcher_pid = getpid();
    return o->adopting ? o->listener : weft_launcher_listen(node->header->id);
}

int agent_run(const options *o, int control, int ready, const sigset_t *rank_mask)
{
    agent a = {
        .job = {.options = o, .adopted = o->adopting ? o->process : -1, .signal_mask = rank_mask, .never_joined = -1},
        .started = weft_clock()};
    job *j = &a.job;
    a.watch_at = a.started + WATCH_EVERY;
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    int listener = open_node(o, &j->node), exits = signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK);
    if (listener < 0 || exits < 0 || (ready >= 0 && (write(ready, "", 1) != 1 || close(ready))))
        refuse("cannot listen for the ranks: %m");
    const int files[FIRST_STREAM] = {[CONTROL] = control, [CHILDREN] = exits, [LISTENER] = listener, [ADOPTED] = -1};
    for (int i = 0; i < FIRST_STREAM; i++)
        WEFT_PUSH(&a.watched, (struct pollfd){files[i], POLLIN, 0});
    job_start(j);
    supervise(&a);
    signal_ranks(j, SIGKILL);
    end_descendants();
    weft_node_end(&j->node);
    close(listener);
    for (int64_t i = 0; i < 2 * j->ranks.count; i++) {
        stream *s = &j->ranks.items[i / 2].streams[i % 2];
        stream_drain(s);
        stream_close(s);
        j->status = j->status ? j->status : s->lost;
    }
    return j->status;
}
