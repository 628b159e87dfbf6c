/* weft status [PID]: a job is known by the process id of its mpiexec. */
#include <stdlib.h>

#include "base/error.h"
#include "bootstrap/launcher.h"
#include "common/job_view.h"
#include "weft/commands.h"

/* Other users' jobs refuse to answer. */
static bool show(uint64_t id)
{
    weft_node_memory node;
    if (weft_launcher_call(id, &node))
        return false;
    printf("job %d, %d ranks\n", weft_job_number(id), node.header->member_count);
    job_view_print(stdout, node.header);
    weft_node_close(&node);
    return true;
}

int command_status(int argc, char **argv)
{
    const char *wanted = argc > 1 ? argv[1] : "";
    if (argc > 2 || wanted[strspn(wanted, "0123456789")]) {
        fputs("usage: weft status [PROCESS ID OF MPIEXEC]\n", stderr);
        return 2;
    }
    weft_job_ids ids = weft_launcher_list();
    int shown = 0;
    for (int64_t i = 0; i < ids.count; i++)
        if (!*wanted || weft_job_number(ids.items[i]) == strtoll(wanted, NULL, 10))
            shown += show(ids.items[i]);
    free(ids.items);
    if (!shown)
        weft_warn("no %sjob of yours is running on this machine", *wanted ? "such " : "");
    return !shown;
}
