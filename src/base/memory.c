#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"

static void *checked(void *memory, int64_t bytes)
{
    if (!memory)
        weft_fatal(WEFT_ERR_NO_MEM, "out of memory: could not allocate %lld bytes", (long long)bytes);
    return memory;
}

void *weft_allocate(int64_t bytes) { return checked(malloc(bytes ? (size_t)bytes : 1), bytes); }
void *weft_allocate_zeroed(int64_t bytes) { return checked(calloc(bytes ? (size_t)bytes : 1, 1), bytes); }

void *weft_allocate_apart(int64_t bytes)
{
    size_t rounded = (size_t)weft_round_up(bytes, WEFT_APART);
    return memset(checked(aligned_alloc(WEFT_APART, rounded), bytes), 0, rounded);
}

void *weft_duplicate(const void *memory, int64_t bytes)
{
    void *copy = weft_allocate(bytes);
    return bytes ? memcpy(copy, memory, (size_t)bytes) : copy;
}

char *weft_duplicate_text(const char *text) { return weft_duplicate(text, (int64_t)strlen(text) + 1); }

char *weft_format(const char *format, ...)
{
    char *text;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&text, format, values);
    va_end(values);
    return checked(length < 0 ? NULL : text, (int64_t)strlen(format));
}

void *weft_grow(void *items, int64_t *capacity, int64_t wanted, size_t item_bytes)
{
    int64_t count = weft_max(wanted, weft_max(8, 2 * *capacity));
    size_t old_bytes = (size_t)*capacity * item_bytes, bytes = (size_t)count * item_bytes;
    char *grown = checked(realloc(items, bytes), (int64_t)bytes);
    memset(grown + old_bytes, 0, bytes - old_bytes);
    *capacity = count;
    return grown;
}
