/* The agent runs a node's ranks: it starts them, passes on their output and signals, and judges how they end. */
#pragma once

#include <signal.h>

#include "mpiexec/options.h"

/* The signals that mpiexec passes on, and SIGCHLD and SIGPIPE. They are blocked before the agent starts. */
sigset_t agent_signals(void);

/* Runs the job and returns its status. CONTROL brings signals as bytes, and ends if the front process dies.
 * READY, unless it is -1, gets a byte once the job can be reached. RANK_MASK is the signal mask that ranks start with.
 */
int agent_run(const options *o, int control, int ready, const sigset_t *rank_mask);
