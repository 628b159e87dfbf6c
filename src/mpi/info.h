/* Info objects, and the hints that other objects keep in them. */
#pragma once

#include "mpi/arguments.h"

typedef struct {
    char *key, *value;
} weft_hint;

struct weft_info {
    weft_object object;
    WEFT_VECTOR(weft_hint) hints;
};

extern weft_info weft_info_INFO_ENV;

/* The value for KEY, or NULL. INFO may be NULL. */
const char *weft_info_value(const weft_info *info, const char *key);
bool weft_info_is_true(const weft_info *info, const char *key);
void weft_info_put(weft_info *info, const char *key, const char *value);
void weft_info_clear(weft_info *info);
void weft_info_describe_process(weft_info *info);

/* KNOWN lists the hints that an object understands, each followed by its default, and ends with NULL.
 * The first copies those that FROM gives; the second makes an info object with the values in force. */
void weft_hints_update(weft_info *hints, const char *const *known, const weft_info *from);
weft_info *weft_hints_report(const weft_info *hints, const char *const *known);
