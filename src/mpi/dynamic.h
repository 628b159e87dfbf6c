/* What starting and ending MPI must do for dynamic processes. */
#pragma once

/* In a spawned world, makes the communicator with its parents. */
int weft_spawn_meet_parents(void);

void weft_ports_close_all(void);
