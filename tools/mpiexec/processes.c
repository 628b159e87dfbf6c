#include "mpiexec/processes.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The child borrows the parent's memory until it runs the program, and reports failure through it. */
typedef struct {
    const rank_plan *plan;
    pid_t parent;
    int error;
    const char *culprit;
} birth;

static int become_rank(void *argument)
{
    birth *b = argument;
    const rank_plan *plan = b->plan;
    char **arguments = plan->program->arguments;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != b->parent)
        return 1;
    if (plan->cpus)
        sched_setaffinity(0, sizeof *plan->cpus, plan->cpus);
    dup2(plan->input, STDIN_FILENO);
    dup2(plan->output, STDOUT_FILENO);
    dup2(plan->errors, STDERR_FILENO);
    setrlimit(RLIMIT_NOFILE, plan->open_files);
    sigprocmask(SIG_SETMASK, plan->signal_mask, NULL);
    b->culprit = plan->program->folder;
    if (!b->culprit || chdir(b->culprit) == 0) {
        b->culprit = arguments[0];
        execvpe(arguments[0], arguments, plan->environment);
        if (errno == ENOENT) /* other launchers also look in the current folder */
            execve(arguments[0], arguments, plan->environment);
    }
    b->error = errno;
    return 127;
}

pid_t start_rank(const rank_plan *plan, const char **culprit)
{
    static _Alignas(16) char stack[1 << 20];
    birth b = {plan, getpid(), 0, plan->program->arguments[0]};
    pid_t pid = clone(become_rank, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &b);
    *culprit = b.culprit;
    if (!b.error)
        return pid;
    waitpid(pid, NULL, 0);
    errno = b.error;
    return -1;
}

void signal_process(int process, int number) { syscall(SYS_pidfd_send_signal, process, number, NULL, 0); }

static pid_t parent_of(const char *pid)
{
    char path[300], text[512];
    snprintf(path, sizeof path, "/proc/%s/stat", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return -1;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    const char *after_name = strrchr(text, ')');
    return after_name && strlen(after_name) > 4 ? (pid_t)strtol(after_name + 4, NULL, 10) : -1;
}

/* Returns whether there were any. */
static bool kill_children(void)
{
    DIR *processes = opendir("/proc");
    bool found = false;
    for (const struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && parent_of(entry->d_name) == getpid())
            found |= kill(pid, SIGKILL) == 0;
    }
    if (processes)
        closedir(processes);
    return found;
}

void end_descendants(void)
{
    for (pid_t reaped; (reaped = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        if (reaped > 0)
            continue;
        if (!kill_children())
            return;
        waitpid(-1, NULL, 0);
    }
}
