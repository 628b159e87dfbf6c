/* Making communicators among processes that have none in common. They meet in a context that every process has, and
 * a key that both sides can work out keeps their messages apart from other meetings'. */
#pragma once

#include "mpi/comm_create.h"

/* Mixes BYTES of DATA into KEY, which starts as 0. */
uint64_t weft_key_add(uint64_t key, const void *data, size_t bytes);

/* Two processes that talk. They take different sides, 0 and 1. */
typedef struct {
    int peer, side;
    uint64_t key;
} weft_greeting;

/* weft_comm_bridge() to the group that the greeting's peer leads. GREETING and ERROR count only at LEADER. */
int weft_comm_greet(weft_comm *parent, int leader, int error, weft_greeting greeting, weft_comm **comm);

/* The tag that stands for KEY. It is odd. */
int weft_key_tag(uint64_t key);

/* One message. A receive's PEER may be WEFT_ANY_SOURCE, and only TAG selects the message in any case. */
void weft_greeting_send(int peer, int tag, const void *data, int64_t bytes);
void weft_greeting_receive(int peer, int tag, void *data, int64_t bytes);
