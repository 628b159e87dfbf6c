/* A view is the bytes of a file that a rank sees. A position counts those bytes; an offset counts all of the file's. */
#pragma once

#include "datatype/pack.h"
#include "mpi/io/datarep.h"

typedef struct {
    int64_t displacement;
    weft_type *etype, *filetype;
    const weft_datarep *datarep;
    weft_type *tile;   /* the filetype as the file holds it */
    int64_t unit;      /* the etype's bytes in the file */
    int64_t limit;     /* from this position on, offsets would overflow */
    int64_t run_bytes; /* of the average run */
    bool ordered;      /* each byte lies after the one before */
} weft_view;

/* Makes a view of the first four members. It holds their types unless it fails. */
int weft_view_begin(weft_view *view, bool writable);
void weft_view_end(weft_view *view);

/* Visits the runs of LENGTH bytes from POSITION. Their addresses are offsets. */
void weft_view_walk(const weft_view *view, int64_t position, int64_t length, void (*visit)(void *state, weft_runs runs),
                    void *state);
static inline int64_t weft_runs_offset(weft_runs runs) { return (int64_t)(uintptr_t)runs.address; }

int64_t weft_view_offset(const weft_view *view, int64_t position);

/* The first position from LOW that lies at OFFSET or beyond, or else HIGH. */
int64_t weft_view_position(const weft_view *view, int64_t offset, int64_t low, int64_t high);

/* The bytes in the average run of many elements of LAYOUT. */
int64_t weft_layout_run_bytes(const weft_layout *layout);
