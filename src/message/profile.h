/* A profile assigns protocols to messages. docs/tuning.md gives the file's format. */
#pragma once

#include "message/request.h"

typedef struct weft_profile weft_profile;

typedef struct {
    int from, to; /* ranks in the communicator */
    const char *communicator;
    int tag;
    int64_t bytes;
} weft_profile_key;

int weft_profile_load(const char *path, weft_profile **profile);

/* The protocol of the first rule that covers KEY, or WEFT_PROTOCOL_AUTO. */
weft_protocol weft_profile_find(const weft_profile *profile, const weft_profile_key *key);
