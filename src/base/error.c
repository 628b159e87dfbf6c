#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CAUSE_BYTES = 400, LINE_BYTES = 1024 };

WEFT_THREAD_LOCAL const char *weft_current_call;

/* Libraries that dlopen loads share little initial-exec space, which bounds CAUSE_BYTES. */
static _Thread_local struct {
    int class;
    char text[CAUSE_BYTES];
} last_error;

static int own_rank = -1;
static void (*end_job)(int status);

void weft_error_record(int class, const char *format, ...)
{
    char text[CAUSE_BYTES]; /* an argument may be the previous cause */
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    memcpy(last_error.text, text, sizeof text);
    last_error.class = class;
}

const char *weft_error_cause(int class) { return class && last_error.class == class ? last_error.text : NULL; }

const char *weft_error_meaning(int class)
{
    static const char *const meanings[] = {"no error",
#define X(name, meaning) meaning,
                                           WEFT_ERROR_CLASSES(X)
#undef X
    };
    return class >= 0 && class < WEFT_ERROR_CLASS_COUNT ? meanings[class] : NULL;
}

void weft_error_set_owner(int rank, void (*abort_job)(int status))
{
    own_rank = rank;
    end_job = abort_job;
}

void weft_fatal(int status, const char *format, ...)
{
    char text[LINE_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    const char *call = weft_current_call ? weft_current_call : "weft";
    fflush(stdout);
    if (own_rank >= 0)
        dprintf(STDERR_FILENO, "%s on rank %d: %s\n", call, own_rank, text);
    else
        dprintf(STDERR_FILENO, "%s: %s\n", call, text);
    if (end_job)
        end_job(status);
    _exit(status);
}

void weft_warn(const char *format, ...)
{
    char text[LINE_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    dprintf(STDERR_FILENO, "weft: %s\n", text);
}
