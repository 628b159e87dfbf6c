/* How a rank has its launcher start a further world: it leaves an order in the node's memory, and rings. */
#pragma once

#include "base/memory.h"
#include "bootstrap/job.h"

typedef WEFT_VECTOR(char *) weft_words;

typedef struct {
    int ranks;
    const char *folder;  /* or NULL */
    weft_words settings; /* NAME=VALUE, over the job's environment */
    char **arguments;    /* ends with NULL */
} weft_program;

enum { WEFT_ORDER_CAUSE_BYTES = 360 };

typedef struct {
    _Atomic uint32_t answered;
    int32_t first; /* member of the new world, or 0 if `cause` says why there is none */
    char cause[WEFT_ORDER_CAUSE_BYTES];
    int32_t parent;
    uint64_t next;
    int64_t bytes;
    char words[];
} weft_order_form;

/* An order as the launcher reads it. The texts lie in the form. */
typedef struct {
    weft_order_form *form;
    int64_t bytes;
    WEFT_VECTOR(weft_program) programs;
    char **environment;
} weft_order;

/* Starts a launcher for a process that has none, so that it can have children and be reached from other jobs. */
int weft_job_need_launcher(weft_job *job);

/* Starts the COUNT programs, which have folders and no settings, as one world with this process's environment. */
int weft_order_place(weft_job *job, const weft_program *programs, int count, int *first);

/* The launcher's side. It takes each order and answers it, having set the form's `first` or `cause`. */
bool weft_order_take(const weft_node_memory *node, weft_order *order);
void weft_order_answer(weft_order *order);
