/* The steps of making communicators that the constructors without a parent share with the others. */
#pragma once

#include "mpi/comm.h"

/* Where some ranks of a team talk among themselves. */
typedef struct {
    weft_team *team;
    int tag; /* not negative */
} weft_channel;

/* Makes a communicator like PARENT of the ranks in CIRCLE of the channel's team. */
int weft_comm_assemble(const weft_comm *parent, weft_channel channel, const weft_circle *circle, weft_comm **comm);

/* Makes an intercommunicator of PARENT's group and another. The LEADER alone has a channel, where OTHER leads that. */
int weft_comm_bridge(weft_comm *parent, int leader, weft_channel channel, int other, weft_comm **comm);

/* Gives all ranks of COMM, an intracommunicator, the error that ROOT has, with its cause. */
int weft_comm_share_error(weft_comm *comm, int root, int error);
