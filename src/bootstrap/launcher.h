/* How a process reaches mpiexec: an abstract socket, named by WEFT_JOB, that hands over the node's memory. */
#pragma once

#include "bootstrap/node.h"

#define WEFT_SOCKET_PREFIX "weft-job-"

/* Listens under a new name that begins with the number JOB, and which the caller frees. Returns the socket, or -1 with
 * errno. */
int weft_launcher_listen(int job, char **name);

/* Hands the node's memory to the next caller, if it runs as the same user. False when nobody is calling. */
bool weft_launcher_answer(int listener, const weft_node_memory *node);

/* Gets the node's memory from the launcher called NAME. */
int weft_launcher_call(const char *name, weft_node_memory *node);
