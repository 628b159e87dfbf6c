/* weft status [PID]: a job is known by the process id of its mpiexec. */
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "bootstrap/launcher.h"
#include "common/job_view.h"
#include "weft/commands.h"

/* Other users' jobs refuse to answer. */
static bool show(const char *name)
{
    weft_node_memory node;
    if (weft_launcher_call(name, &node))
        return false;
    printf("job %.*s, %d ranks\n", (int)strcspn(name, "-"), name, node.header->ranks);
    job_view_print(stdout, node.header);
    close(node.file);
    return true;
}

int command_status(int argc, char **argv)
{
    const char *wanted = argc > 1 ? argv[1] : "";
    if (argc > 2 || wanted[strspn(wanted, "0123456789")]) {
        fputs("usage: weft status [PROCESS ID OF MPIEXEC]\n", stderr);
        return 2;
    }
    FILE *sockets = fopen("/proc/net/unix", "re");
    char *line = NULL;
    int shown = 0;
    for (size_t room = 0; sockets && getline(&line, &room, sockets) > 0;) {
        char *name = strstr(line, "@" WEFT_SOCKET_PREFIX);
        if (!name || !strstr(line, " 00010000 ")) /* the flag of a listener */
            continue;
        name += strlen("@" WEFT_SOCKET_PREFIX);
        name[strcspn(name, "\n")] = '\0';
        if (!*wanted || (strncmp(name, wanted, strlen(wanted)) == 0 && name[strlen(wanted)] == '-'))
            shown += show(name);
    }
    free(line);
    if (sockets)
        fclose(sockets);
    if (!shown)
        weft_warn("no %sjob of yours is running on this machine", *wanted ? "such " : "");
    return !shown;
}
