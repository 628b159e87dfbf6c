#include "bootstrap/order.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/kernel.h"
#include "bootstrap/launcher.h"

/* The mpiexec of the prefix that this library lies in. The loader's own record of the library's folder may be
 * relative to a folder that the process has left, and the kernel's is not. */
static char *find_mpiexec(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL, *path = NULL;
    for (size_t room = 0; maps && !path && getline(&line, &room, maps) > 0;) {
        char *rest, *file = strchr(line, '/');
        uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, NULL, 16), own = (uintptr_t)find_mpiexec;
        if (file && own >= start && own < end)
            path = weft_format("%.*s/../bin/mpiexec", (int)(strrchr(file, '/') - file), file);
    }
    free(line);
    if (maps)
        fclose(maps);
    return path ? path : weft_duplicate_text("mpiexec");
}

/* FILES are the node's memory, the launcher's socket and this process. mpiexec takes them and detaches itself. */
static int run_mpiexec(const int files[3])
{
    char *path = find_mpiexec(), *list = weft_format("%d,%d,%d", files[0], files[1], files[2]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&actions, files[i], files[i]); /* keeps it open across exec */
    pid_t pid;
    int failure = posix_spawnp(&pid, path, &actions, NULL, (char *[]){path, "--adopt", list, NULL}, environ), how = 0;
    if (failure)
        weft_error_record(WEFT_ERR_OTHER, "cannot run %s: %s", path, strerror(failure));
    else if (TEMP_FAILURE_RETRY(waitpid(pid, &how, 0)) == pid && how)
        weft_error_record(WEFT_ERR_OTHER, "%s could not take charge of this process", path);
    posix_spawn_file_actions_destroy(&actions);
    free(list);
    free(path);
    return failure || how ? WEFT_ERR_OTHER : WEFT_SUCCESS;
}

static int start_launcher(const weft_job *job)
{
    int listener = weft_launcher_listen(job->node.header->id);
    int self = listener < 0 ? -1 : (int)syscall(SYS_pidfd_open, getpid(), 0);
    int error = self < 0 ? WEFT_FAIL(WEFT_ERR_OTHER, "cannot start a launcher (%s); start the program with mpiexec",
                                     strerror(errno))
                         : run_mpiexec((int[]){job->node.file, listener, self});
    if (listener >= 0)
        close(listener);
    if (self >= 0)
        close(self);
    return error;
}

int weft_job_need_launcher(weft_job *job)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    int error = WEFT_SUCCESS;
    if (!job->node.header->launcher_pid && !(error = start_launcher(job)))
        prctl(PR_SET_PTRACER, job->node.header->launcher_pid, 0, 0, 0);
    pthread_mutex_unlock(&mutex);
    return error;
}

/* The words are texts that each end with a zero: the environment as a list, the number of programs, and for each its
 * ranks, its folder and the list of its arguments. A list begins with its length. */

static void put_number(FILE *words, int number) { fprintf(words, "%d%c", number, '\0'); }
static void put_text(FILE *words, const char *text) { fwrite(text, 1, strlen(text) + 1, words); }

static void put_list(FILE *words, char *const *list)
{
    int length = 0;
    while (list && list[length])
        length++;
    put_number(words, length);
    for (int i = 0; i < length; i++)
        put_text(words, list[i]);
}

static char *take_text(char **words)
{
    char *text = *words;
    *words += strlen(text) + 1;
    return text;
}

static int take_number(char **words) { return (int)strtol(take_text(words), NULL, 10); }

static char **take_list(char **words)
{
    int length = take_number(words);
    char **list = WEFT_NEW_ARRAY(char *, length + 1);
    for (int i = 0; i < length; i++)
        list[i] = take_text(words);
    return list;
}

static weft_order_form *write_form(const weft_job *job, const weft_program *programs, int count, uint64_t *offset)
{
    char *text;
    size_t length;
    FILE *words = open_memstream(&text, &length);
    if (!words)
        weft_fatal(WEFT_ERR_NO_MEM, "out of memory");
    put_list(words, environ);
    put_number(words, count);
    for (const weft_program *p = programs; p < programs + count; p++) {
        put_number(words, p->ranks);
        put_text(words, p->folder);
        put_list(words, p->arguments);
    }
    if (fclose(words))
        weft_fatal(WEFT_ERR_NO_MEM, "out of memory");
    int64_t bytes = (int64_t)(sizeof(weft_order_form) + length);
    *offset = weft_node_reserve(&job->node, bytes);
    weft_order_form *form = weft_node_map_or_end(&job->node, *offset, bytes);
    form->parent = job->rank;
    form->bytes = bytes;
    memcpy(form->words, text, length);
    free(text);
    return form;
}

static int await_answer(const weft_node_header *header, weft_order_form *form)
{
    while (!form->answered) { /* pairs with the store in weft_order_answer() */
        if (!weft_launcher_ring(header->id))
            return WEFT_FAIL(WEFT_ERR_SPAWN, "the job's launcher has ended");
        weft_futex_wait(&form->answered, 0, WEFT_SECOND);
    }
    return form->first ? WEFT_SUCCESS : WEFT_FAIL(WEFT_ERR_SPAWN, "%s", form->cause);
}

int weft_order_place(weft_job *job, const weft_program *programs, int count, int *first)
{
    if (weft_job_need_launcher(job))
        return WEFT_FAIL(WEFT_ERR_SPAWN, "%s", weft_error_cause(WEFT_ERR_OTHER));
    uint64_t offset;
    weft_order_form *form = write_form(job, programs, count, &offset);
    weft_node_header *header = job->node.header;
    uint64_t top = header->orders;
    do
        form->next = top;
    while (!atomic_compare_exchange_weak(&header->orders, &top, offset)); /* pairs with weft_order_take() */
    int error = await_answer(header, form);
    int64_t bytes = form->bytes;
    *first = form->first;
    weft_node_unmap(form, bytes);
    weft_node_discard(&job->node, offset, bytes);
    return error;
}

bool weft_order_take(const weft_node_memory *node, weft_order *order)
{
    weft_order_form head;
    uint64_t top = node->header->orders;
    do /* offsets are never used again, so an unchanged top has an unchanged successor */
        if (!top || pread(node->file, &head, sizeof head, (off_t)top) != sizeof head)
            return false;
    while (!atomic_compare_exchange_strong(&node->header->orders, &top, head.next));
    *order = (weft_order){weft_node_map_or_end(node, top, head.bytes), head.bytes};
    char *words = order->form->words;
    order->environment = take_list(&words);
    for (int count = take_number(&words); count > 0; count--) {
        weft_program p = {.ranks = take_number(&words)};
        p.folder = take_text(&words);
        p.arguments = take_list(&words);
        WEFT_PUSH(&order->programs, p);
    }
    return true;
}

void weft_order_answer(weft_order *order)
{
    for (int64_t i = 0; i < order->programs.count; i++)
        free(order->programs.items[i].arguments);
    free(order->programs.items);
    free(order->environment);
    order->form->answered = 1;
    weft_futex_wake(&order->form->answered);
    weft_node_unmap(order->form, order->bytes);
}
