/* What every object that a user can hold begins with. */
#pragma once

#include "base/compiler.h"

/* Unlikely values, so that a stray or freed handle is seldom taken for an object. */
typedef enum {
    WEFT_KIND_NONE,
    WEFT_KIND_COMM = 0x57f7a001,
    WEFT_KIND_GROUP,
    WEFT_KIND_TYPE,
    WEFT_KIND_OP,
    WEFT_KIND_INFO,
    WEFT_KIND_ERRHANDLER,
    WEFT_KIND_REQUEST,
    WEFT_KIND_MESSAGE,
    WEFT_KIND_WIN,
    WEFT_KIND_FILE,
    WEFT_KIND_SESSION,
    WEFT_KIND_KEYVAL,
} weft_kind;

typedef struct {
    uint32_t kind;
    /* The object's handle in interfaces whose handles are integers. It is 0 until asked for, and negative for a
     * predefined object, whose handle each ABI fixes. */
    _Atomic int32_t index;
} weft_object;

int32_t weft_object_index(weft_object *object);

/* The object of KIND with INDEX, or NULL. */
void *weft_object_find(weft_kind kind, int64_t index);

/* Makes handles to OBJECT invalid, before its memory is freed. */
void weft_object_retire(weft_object *object);
