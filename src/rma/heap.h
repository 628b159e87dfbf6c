/* Memory for the application that the node's other ranks can map. These need no lock. */
#pragma once

#include "bootstrap/node.h"

/* A range of the node's memory, and where its owner has it. */
typedef struct {
    uint64_t offset, address;
    int64_t bytes;
} weft_extent;

/* ALIGNMENT is a power of two, or 0. */
int weft_heap_allocate(const weft_node_memory *node, int64_t bytes, int64_t alignment, void **memory);
int weft_heap_free(const weft_node_memory *node, void *memory);

/* The extent that holds all of BYTES from MEMORY. Its offset is 0 if there is none. */
weft_extent weft_heap_find(const void *memory, int64_t bytes);

/* Fails if taking BYTES more could get a process killed. */
int weft_heap_check_room(int64_t bytes);
