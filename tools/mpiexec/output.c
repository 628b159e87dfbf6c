#include "mpiexec/output.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/kernel.h"

enum { READ_BYTES = 64 << 10, LONGEST_LINE = 16 << 20 };

/* A prompt must show soon. Without a terminal nobody waits for one, and lines stay whole for longer. */
#define PROMPT_DELAY (100 * WEFT_MILLISECOND)
#define FILE_DELAY (2 * WEFT_SECOND)

static bool write_all(int file, const char *text, size_t bytes)
{
    while (bytes) {
        ssize_t written = write(file, text, bytes);
        if (written < 0 && errno == EAGAIN)
            poll(&(struct pollfd){file, POLLOUT, 0}, 1, -1);
        else if (written < 0 && errno != EINTR)
            return false;
        text += weft_max(written, 0);
        bytes -= (size_t)weft_max(written, 0);
    }
    return true;
}

static bool write_tagged(stream *s, const char *text, size_t bytes)
{
    char *tagged;
    size_t length;
    FILE *memory = open_memstream(&tagged, &length);
    if (!memory)
        return false;
    for (const char *end = text + bytes, *next; text < end; text = next) {
        const char *newline = memchr(text, '\n', (size_t)(end - text));
        next = newline ? newline + 1 : end;
        if (!s->mid_line)
            fprintf(memory, "[%d] ", s->rank);
        fwrite(text, 1, (size_t)(next - text), memory);
        s->mid_line = !newline;
    }
    fclose(memory);
    bool written = write_all(s->to, tagged, length);
    free(tagged);
    return written;
}

/* If nobody reads any more, closing the pipe gives the rank the SIGPIPE that it would get on its own. */
static void pass_on(stream *s, int64_t bytes)
{
    if (bytes == 0)
        return;
    bool written =
        s->rank >= 0 ? write_tagged(s, s->held.items, (size_t)bytes) : write_all(s->to, s->held.items, (size_t)bytes);
    memmove(s->held.items, s->held.items + bytes, (size_t)(s->held.count -= bytes));
    s->held_since = 0;
    if (!written) {
        s->lost = errno != EPIPE;
        if (s->lost)
            fprintf(stderr, "mpiexec: cannot write the job's output: %m\n");
        s->held.count = 0;
        stream_close(s);
    }
}

bool stream_read(stream *s)
{
    char text[READ_BYTES];
    ssize_t got = s->from < 0 ? 0 : read(s->from, text, sizeof text);
    if (got <= 0) {
        if (got == 0 || (errno != EAGAIN && errno != EINTR))
            stream_close(s);
        return false;
    }
    WEFT_RESERVE(&s->held, s->held.count + got);
    memcpy(s->held.items + s->held.count, text, (size_t)got);
    s->held.count += got;
    const char *last = memrchr(text, '\n', (size_t)got);
    pass_on(s, last ? s->held.count - (text + got - last - 1) : s->held.count > LONGEST_LINE ? s->held.count : 0);
    return true;
}

void stream_drain(stream *s)
{
    for (int reads = 0; reads < 64 && stream_read(s); reads++) { /* a child of the rank may be writing on */
    }
}

bool stream_release_stale(stream *s, int64_t now)
{
    if (!s->held.count)
        return false;
    if (!s->held_since)
        s->held_since = now;
    if (now - s->held_since >= (isatty(s->to) ? PROMPT_DELAY : FILE_DELAY))
        pass_on(s, s->held.count);
    return s->held.count;
}

void stream_close(stream *s)
{
    pass_on(s, s->held.count);
    if (s->from >= 0)
        close(s->from);
    s->from = -1;
    free(s->held.items);
    s->held.items = NULL;
    s->held.capacity = 0;
}
