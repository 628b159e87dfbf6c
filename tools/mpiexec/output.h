/* Passes the ranks' output on in whole lines. */
#pragma once

#include "base/memory.h"

typedef struct {
    int from, to; /* `from` is -1 once it has ended */
    int rank;     /* to put before each line, or -1 */
    bool mid_line;
    bool lost; /* output that somebody wanted could not be written */
    int64_t held_since;
    WEFT_VECTOR(char) held; /* the start of a line */
} stream;

/* Reads what is there. Returns whether that was anything. */
bool stream_read(stream *s);

/* Reads what a rank that has ended left behind. */
void stream_drain(stream *s);

/* Lets through a line that has stayed unfinished, such as a prompt. Returns whether one is still held. */
bool stream_release_stale(stream *s, int64_t now);
void stream_close(stream *s);
