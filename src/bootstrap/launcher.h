/* How a process reaches mpiexec: an abstract socket, named after the job, that hands over the node's memory. */
#pragma once

#include "base/memory.h"
#include "bootstrap/node.h"

/* A job's id in words, as in WEFT_JOB and in port names. */
typedef struct {
    char text[24];
} weft_job_name;

weft_job_name weft_job_name_of(uint64_t id);

/* Reads a name at the start of TEXT. Returns what follows it, or NULL. */
const char *weft_job_name_parse(const char *text, uint64_t *id);

/* Returns a listening socket, or -1 with errno. */
int weft_launcher_listen(uint64_t id);

/* Hands the node's memory to the next caller, if it runs as the same user. False when nobody is calling. */
bool weft_launcher_answer(int listener, const weft_node_memory *node);

/* Gets the node's memory from the launcher of job ID. */
int weft_launcher_call(uint64_t id, weft_node_memory *node);

/* Wakes that launcher, without waiting for it. False if it has ended. */
bool weft_launcher_ring(uint64_t id);

/* The jobs that run on this machine, whoever owns them. The caller frees the items. */
typedef WEFT_VECTOR(uint64_t) weft_job_ids;
weft_job_ids weft_launcher_list(void);
