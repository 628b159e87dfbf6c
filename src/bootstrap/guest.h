/* Processes of other jobs on this machine. A job numbers them after its own members, in a table that all its members
 * share. A process that talks to one maps the other job's memory, where it is a guest in turn. Functions take the
 * caller's own job's memory as HOME. */
#pragma once

#include "bootstrap/node.h"

static inline bool weft_is_guest(int peer) { return peer >= WEFT_MAX_MEMBERS; }

/* Says whether MEMBER, this process, uses MPI. Other jobs need not mind its end while it does not. */
void weft_guests_announce(const weft_node_memory *home, int member, bool active);

weft_process weft_process_of(const weft_node_memory *home, int peer);

/* The peer number of PROCESS. Fails if its job has ended, belongs to another user or runs elsewhere. */
int weft_process_reach(const weft_node_memory *home, weft_process process, int *peer);

/* A number that peers share if they are of one job. */
static inline int weft_peer_party(const weft_node_memory *home, int peer)
{
    return weft_is_guest(peer) ? home->header->guests[peer - WEFT_MAX_MEMBERS].party : 0;
}

/* Counts the teams that hold PEER, a guest. The launcher ends the job if one that is held fails. */
static inline void weft_guest_hold(const weft_node_memory *home, int peer, int change)
{
    home->header->guests[peer - WEFT_MAX_MEMBERS].holds += change;
}

/* For a guest whose job has ended, these describe a process that has finished and reads nothing. */
weft_member *weft_guest_member(const weft_node_memory *home, int peer);
const weft_node_memory *weft_guest_memory(const weft_node_memory *home, int peer);
int weft_guest_number_of_host(const weft_node_memory *home, int peer);
