/* mpiexec is two processes: this one, which the user sees and may kill, and the agent, which runs the job. Each
 * clears up if the other dies, so nothing is left however the job ends. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/tunable.h"
#include "mpiexec/agent.h"
#include "mpiexec/processes.h"

static void check_settings(const options *o)
{
    unsetenv("WEFT_JOB"); /* this may itself be a rank of another job */
    if (o->adopting)      /* that process has warned of unknown names, as if it were a launcher */
        setenv("WEFT_JOB", "adopted", true);
    for (int64_t index = 0; index < o->programs.count; index++) {
        weft_words settings = {0};
        for (int64_t i = 0; i < o->programs.items[index].settings.count; i++)
            WEFT_PUSH(&settings, o->programs.items[index].settings.items[i]);
        WEFT_PUSH(&settings, NULL);
        if (weft_tunables_load(settings.items))
            refuse("%s", weft_error_cause(WEFT_ERR_ARG));
        free(settings.items);
    }
    if (weft_tunables_load(environ))
        refuse("%s", weft_error_cause(WEFT_ERR_ARG));
}

/* Passes signals to the agent until it ends, and returns the job's status. */
static int attend(const options *o, pid_t agent, int control, const sigset_t *signals)
{
    int how;
    while (waitpid(agent, &how, WNOHANG) == 0) {
        siginfo_t info;
        if (sigwaitinfo(signals, &info) < 0 || info.si_signo == SIGCHLD || info.si_signo == SIGPIPE)
            continue;
        bool from_terminal = info.si_code == SI_KERNEL && (info.si_signo == SIGINT || info.si_signo == SIGQUIT);
        unsigned char order = (unsigned char)(info.si_signo + 128 * from_terminal);
        if (write(control, &order, 1) < 0)
            continue; /* the agent has just ended */
    }
    if (WIFEXITED(how))
        return WEXITSTATUS(how);
    fprintf(stderr, "mpiexec: its agent was ended by signal %d (%s)\n", WTERMSIG(how), strsignal(WTERMSIG(how)));
    if (o->adopting)
        signal_process(o->process, SIGKILL);
    end_descendants();
    return 128 + WTERMSIG(how);
}

/* A pipe or a socket that the adopted process closes must not stay open here. */
static void close_inherited_files(const options *o)
{
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int file = (int)strtol(entry->d_name, NULL, 10);
        if (file > STDERR_FILENO && file != dirfd(folder) && file != o->memory && file != o->listener &&
            file != o->process)
            close(file);
    }
    if (folder)
        closedir(folder);
}

/* A process that is adopted must not be left with a child that it knows nothing of. So its child ends as soon as the
 * agent writes to the descriptor that this returns, in a grandchild. */
static int detach(const options *o)
{
    close_inherited_files(o);
    int ready[2];
    pid_t heir = pipe2(ready, O_CLOEXEC) ? -1 : fork();
    if (heir < 0)
        refuse("cannot start: %m");
    close(ready[heir ? 1 : 0]);
    if (heir)
        _exit(TEMP_FAILURE_RETRY(read(ready[0], &(char){0}, 1)) != 1);
    return ready[1];
}

int main(int argc, char **argv)
{
    /* A closed standard descriptor would be taken by the next file opened, and then be written to. */
    for (int file = 0; file <= STDERR_FILENO; file++)
        if (fcntl(file, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return 2;
    static options o;
    o = options_parse(argc, argv);
    check_settings(&o);
    int ready = o.adopting ? detach(&o) : -1;
    sigset_t signals = agent_signals(), original;
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &original);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int control[2];
    pid_t agent = pipe2(control, O_CLOEXEC) ? -1 : fork();
    if (agent < 0)
        refuse("cannot start the job: %m");
    close(control[agent ? 0 : 1]);
    if (agent && o.adopting) {
        close(ready);
        close(o.listener);
    }
    if (agent)
        return attend(&o, agent, control[1], &signals);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_NAME, "weft-agent");
    _exit(agent_run(&o, control[0], ready, &original));
}
