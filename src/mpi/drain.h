/* Waiting for work that the user no longer holds: freed requests, buffered sends and packets that found no room.
 * Nothing waits for a peer that has finished with MPI. */
#pragma once

#include "mpi/comm.h"

void weft_drain_comm(const weft_comm *comm);
void weft_drain_session(int64_t serial);

/* Waits until no peer needs anything more of this process, leaving out those of its own world if WORLD_IS_DONE. */
void weft_drain_links(bool world_is_done);
