#include "mpiexec/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "base/error.h"
#include "base/kernel.h"
#include "base/tunable.h"
#include "bootstrap/launcher.h"
#include "common/job_view.h"
#include "mpiexec/deadlock.h"
#include "mpiexec/output.h"
#include "mpiexec/placement.h"
#include "mpiexec/processes.h"

#define TICK (100 * WEFT_MILLISECOND)
#define WATCH_EVERY (500 * WEFT_MILLISECOND)
#define FAILURE_GRACE (50 * WEFT_MILLISECOND) /* for other ranks to say why they are failing too */
#define TERM_GRACE (400 * WEFT_MILLISECOND)
#define SIGNAL_GRACE (5 * WEFT_SECOND) /* after the first rank that a forwarded signal ends */

enum { TIMED_OUT = 124, DEADLOCKED = 125, CANNOT_RUN = 126, NOT_FOUND = 127 };
enum { CONTROL, CHILDREN, LISTENER, FIRST_STREAM };

typedef struct {
    const options *options;
    weft_node_memory node;
    pid_t *pids; /* 0 once reaped */
    int running;
    stream *streams; /* two for each rank */
    struct pollfd *watched;
    int status, last_signal;
    bool failed;
    int never_joined; /* a rank that ended well without MPI, or -1 */
    int64_t started, term_at, kill_at, watch_at;
    deadlock_watch deadlock;
} job;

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

static void signal_ranks(const job *j, int number)
{
    for (int rank = 0; rank < j->options->ranks; rank++)
        if (j->pids[rank] > 0)
            kill(j->pids[rank], number);
}

/* The first failure gives the job its status. Returns whether this was it. */
static bool fail(job *j, int status, int64_t grace)
{
    if (j->failed)
        return false;
    j->failed = true;
    j->status = status;
    j->term_at = weft_clock() + grace;
    j->kill_at = j->term_at + TERM_GRACE;
    return true;
}

/* Starting */

static void open_stream(job *j, int index, int to, int *rank_end)
{
    int ends[2] = {-1, -1};
    /* A rank's C library buffers by lines only on a terminal, so give it one if the user has. */
    if (to == STDOUT_FILENO && isatty(to) && (ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)) >= 0) {
        struct termios mode;
        if (unlockpt(ends[0]) == 0 && (ends[1] = open(ptsname(ends[0]), O_RDWR | O_NOCTTY | O_CLOEXEC)) >= 0 &&
            tcgetattr(ends[1], &mode) == 0) {
            cfmakeraw(&mode);
            tcsetattr(ends[1], TCSANOW, &mode);
        } else {
            close(ends[0]);
        }
    }
    if (ends[1] < 0 && pipe2(ends, O_CLOEXEC))
        refuse("cannot make pipes for %d ranks: %m", j->options->ranks);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    j->streams[index] = (stream){.from = ends[0], .to = to, .rank = j->options->tag_output ? index / 2 : -1};
    *rank_end = ends[1];
}

static bool is_overridden(const char *entry, const word_list *settings)
{
    for (int64_t i = 0; i < settings->count; i++)
        if (strncmp(entry, settings->items[i], strcspn(entry, "=") + 1) == 0)
            return true;
    return false;
}

/* OWN are the settings that tell a rank its place. */
static char **environment_for(const program *p, char *const own[2])
{
    word_list list = {0};
    WEFT_PUSH(&list, own[0]);
    WEFT_PUSH(&list, own[1]);
    for (int64_t i = p->settings.count - 1; i >= 0; i--)
        if (!is_overridden(p->settings.items[i], &list))
            WEFT_PUSH(&list, p->settings.items[i]);
    word_list settings = {weft_duplicate(list.items, list.count * (int64_t)sizeof(char *)), list.count, list.count};
    for (char **entry = environ; *entry; entry++)
        if (!is_overridden(*entry, &settings))
            WEFT_PUSH(&list, *entry);
    WEFT_PUSH(&list, NULL);
    free(settings.items);
    return list.items;
}

static void start_one(job *j, int rank, rank_plan *plan)
{
    open_stream(j, 2 * rank, STDOUT_FILENO, &plan->output);
    open_stream(j, 2 * rank + 1, STDERR_FILENO, &plan->errors);
    const char *culprit;
    pid_t pid = start_rank(plan, &culprit);
    if (pid < 0 && fail(j, errno == ENOENT ? NOT_FOUND : CANNOT_RUN, 0))
        fprintf(stderr, "mpiexec: cannot start rank %d: %s: %m\n", rank, culprit);
    close(plan->output);
    close(plan->errors);
    j->pids[rank] = (pid_t)weft_max(pid, 0);
    j->running += pid > 0;
}

static void start_ranks(job *j, const char *name, const sigset_t *mask)
{
    struct rlimit open_files;
    getrlimit(RLIMIT_NOFILE, &open_files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){open_files.rlim_max, open_files.rlim_max});
    cpu_set_t *cpus = place_ranks(j->node.header, j->options->bind);
    char rank_setting[32] = "WEFT_RANK=", *own[] = {rank_setting, weft_format("WEFT_JOB=%s", name)};
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC), rank = 0;
    for (int index = 0; index < j->options->programs.count; index++) {
        const program *p = &j->options->programs.items[index];
        rank_plan plan = {
            .program = p, .environment = environment_for(p, own), .signal_mask = mask, .open_files = &open_files};
        for (int end = rank + p->ranks; rank < end && !j->failed; rank++) {
            snprintf(rank_setting, sizeof rank_setting, "WEFT_RANK=%d", rank);
            j->node.header->members[rank].program = index;
            plan.cpus = cpus ? &cpus[rank] : NULL;
            plan.input = rank == 0 ? STDIN_FILENO : nothing;
            start_one(j, rank, &plan);
        }
        free(plan.environment);
    }
    close(nothing);
    free(own[1]);
    free(cpus);
}

/* Judging */

static void drain_rank(job *j, int rank)
{
    for (int index = 2 * rank; index < 2 * rank + 2; index++)
        for (int reads = 0; reads < 64 && stream_read(&j->streams[index]); reads++) { /* a child may be writing on */
        }
}

static void judge(job *j, int rank, int how)
{
    const weft_member *member = &j->node.header->members[rank];
    uint32_t phase = atomic_load(&member->phase);
    int number = WIFSIGNALED(how) ? WTERMSIG(how) : 0, status = number ? 128 + number : WEXITSTATUS(how);
    drain_rank(j, rank);
    if (phase == WEFT_MEMBER_ABORTED) {
        int code = member->abort_status;
        if (fail(j, code & 0xff || !code ? code & 0xff : 1, FAILURE_GRACE))
            fprintf(stderr, "mpiexec: rank %d aborted the job with code %d\n", rank, code);
    } else if (number) {
        bool forwarded = number == j->last_signal;
        if (fail(j, status, forwarded ? SIGNAL_GRACE : FAILURE_GRACE) && !forwarded && number != SIGPIPE)
            fprintf(stderr, "mpiexec: rank %d was ended by signal %d (%s)\n", rank, number, strsignal(number));
    } else if (phase == WEFT_MEMBER_FINISHED) { /* the others need nothing more of it */
        j->status = j->failed || j->status ? j->status : status;
    } else if (phase == WEFT_MEMBER_JOINED || status) {
        if (fail(j, status ? status : 1, j->last_signal ? SIGNAL_GRACE : FAILURE_GRACE))
            fprintf(stderr, "mpiexec: rank %d exited with status %d%s\n", rank, status,
                    phase == WEFT_MEMBER_JOINED ? " without calling MPI_Finalize" : "");
    } else {
        j->never_joined = rank;
    }
}

static void reap(job *j)
{
    struct signalfd_siginfo ignored[16];
    while (read(j->watched[CHILDREN].fd, ignored, sizeof ignored) > 0) {
    }
    int how;
    for (pid_t pid; (pid = waitpid(-1, &how, WNOHANG)) > 0;)
        for (int rank = 0; rank < j->options->ranks; rank++)
            if (j->pids[rank] == pid) {
                j->pids[rank] = 0;
                j->running--;
                judge(j, rank, how);
            }
}

/* Finds failures that no exit has shown: a rank that others wait for in vain, or one that a wrapper outlives. */
static void inspect_members(job *j)
{
    for (int rank = 0; rank < j->options->ranks && !j->failed; rank++) {
        const weft_member *member = &j->node.header->members[rank];
        uint32_t phase = atomic_load(&member->phase);
        if (phase == WEFT_MEMBER_ABORTED)
            judge(j, rank, 0);
        else if (phase == WEFT_MEMBER_JOINED && j->never_joined >= 0 && fail(j, 1, 0))
            fprintf(stderr, "mpiexec: rank %d exited without calling MPI_Init, which rank %d has called\n",
                    j->never_joined, rank);
    }
}

static void keep_time(job *j, int64_t now)
{
    if (j->options->timeout && now - j->started >= j->options->timeout && fail(j, TIMED_OUT, 0)) {
        fprintf(stderr, "mpiexec: the job has reached its time limit of %g s\n",
                (double)j->options->timeout / (double)WEFT_SECOND);
        job_view_print(stderr, j->node.header);
    }
    if (now >= j->watch_at && !j->failed) {
        j->watch_at = now + WATCH_EVERY;
        inspect_members(j);
        if (deadlock_check(&j->deadlock, j->node.header, now) && weft_tunables.deadlock)
            fail(j, DEADLOCKED, 0);
    }
    if (j->term_at && now >= j->term_at) {
        signal_ranks(j, SIGTERM);
        j->term_at = 0;
    }
}

/* A byte is a signal's number, plus 128 if the terminal has sent it to the ranks as well. */
static void obey_front(job *j)
{
    unsigned char order;
    if (read(j->watched[CONTROL].fd, &order, 1) != 1) {
        fail(j, 128 + SIGKILL, 0);
        j->kill_at = weft_clock();
        return;
    }
    int number = order % 128;
    bool ends = number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
    if (ends && number == j->last_signal) { /* asked twice */
        fail(j, 128 + number, 0);
        j->kill_at = weft_clock() + TERM_GRACE;
    }
    j->last_signal = number;
    if (order < 128)
        signal_ranks(j, number);
}

static int next_timeout(const job *j, int64_t now, bool holding)
{
    int64_t due = j->failed ? (j->term_at ? j->term_at : j->kill_at) : j->watch_at;
    if (j->options->timeout && !j->failed)
        due = weft_min(due, j->started + j->options->timeout);
    return (int)weft_divide_up(weft_clamp(due - now, 0, holding ? TICK / 2 : WATCH_EVERY), WEFT_MILLISECOND);
}

static void supervise(job *j)
{
    int count = 2 * j->options->ranks;
    for (int64_t now = weft_clock(); j->running && !(j->failed && now >= j->kill_at); now = weft_clock()) {
        keep_time(j, now);
        bool holding = false;
        for (int i = 0; i < count; i++) {
            holding |= stream_release_stale(&j->streams[i], now);
            j->watched[FIRST_STREAM + i] = (struct pollfd){j->streams[i].from, POLLIN, 0};
        }
        if (poll(j->watched, (nfds_t)FIRST_STREAM + (nfds_t)count, next_timeout(j, now, holding)) <= 0)
            continue;
        while (j->watched[LISTENER].revents && weft_launcher_answer(j->watched[LISTENER].fd, &j->node)) {
        }
        for (int i = 0; i < count; i++)
            if (j->watched[FIRST_STREAM + i].revents)
                stream_read(&j->streams[i]);
        if (j->watched[CONTROL].revents)
            obey_front(j);
        if (j->watched[CHILDREN].revents)
            reap(j);
    }
}

int agent_run(const options *o, int control, const sigset_t *rank_mask)
{
    job j = {.options = o, .never_joined = -1, .started = weft_clock()};
    j.watch_at = j.started + WATCH_EVERY;
    if (weft_node_create(&j.node, o->ranks))
        refuse("%s", weft_error_cause(WEFT_ERR_NO_MEM));
    j.node.header->launcher_pid = getpid();
    char *name;
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    int listener = weft_launcher_listen(getppid(), &name), exits = signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK);
    if (listener < 0 || exits < 0)
        refuse("cannot listen for the ranks: %m");
    j.pids = WEFT_NEW_ARRAY(pid_t, o->ranks);
    j.streams = WEFT_NEW_ARRAY(stream, 2LL * o->ranks);
    j.watched = WEFT_NEW_ARRAY(struct pollfd, FIRST_STREAM + 2LL * o->ranks);
    j.watched[CONTROL] = (struct pollfd){control, POLLIN, 0};
    j.watched[CHILDREN] = (struct pollfd){exits, POLLIN, 0};
    j.watched[LISTENER] = (struct pollfd){listener, POLLIN, 0};
    for (int i = 0; i < 2 * o->ranks; i++)
        j.streams[i].from = -1;
    start_ranks(&j, name, rank_mask);
    supervise(&j);
    signal_ranks(&j, SIGKILL);
    end_descendants();
    for (int rank = 0; rank < o->ranks; rank++) {
        drain_rank(&j, rank);
        stream_close(&j.streams[2L * rank]);
        stream_close(&j.streams[2L * rank + 1]);
    }
    return j.status;
}
