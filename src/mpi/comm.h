/* Communicators. */
#pragma once

#include "mpi/errors.h"
#include "mpi/info.h"

/* Room for buffered sends. Their data are copied to the heap, and only counted against the user's buffer. */
typedef struct {
    char *base; /* NULL if none is attached */
    int64_t bytes;
    _Atomic int64_t used, messages;
} weft_send_buffer;

struct weft_comm {
    weft_subject subject;
    weft_team team;                 /* an intercommunicator's reaches the remote group */
    weft_team *local;               /* its own group; NULL for an intracommunicator */
    struct weft_topology *topology; /* one allocation */
    weft_info hints;
    weft_send_buffer send_buffer;
    int64_t session; /* the serial number of the one that it derives from, or 0 */
};

extern weft_comm weft_comm_COMM_WORLD, weft_comm_COMM_SELF;

/* What MPI_Comm_get_parent gives: NULL unless this process was spawned, and once it is freed. */
extern _Atomic(weft_comm *) weft_comm_of_parents;

/* Makes the teams of MPI_COMM_WORLD and MPI_COMM_SELF, which sessions use too. */
void weft_comm_start(weft_engine *engine);

/* The communicator whose messages CONTEXT carries, or NULL. */
const weft_comm *weft_comm_of_context(const weft_context *context);

static inline weft_team *weft_comm_own_team(weft_comm *comm) { return comm->local ? comm->local : &comm->team; }
static inline int weft_comm_rank(const weft_comm *comm) { return comm->team.context.rank; }
static inline int weft_comm_size(weft_comm *comm) { return weft_comm_own_team(comm)->context.size; }

/* Which ranks the kinds of argument accept. */
WEFT_INLINE bool weft_is_peer(const weft_comm *comm, int rank)
{
    return (unsigned)rank < (unsigned)comm->team.context.size;
}
WEFT_INLINE bool weft_is_dest(const weft_comm *comm, int rank)
{
    return WEFT_LIKELY(weft_is_peer(comm, rank)) || rank == WEFT_PROC_NULL;
}
WEFT_INLINE bool weft_is_source(const weft_comm *comm, int rank)
{
    return WEFT_LIKELY(weft_is_peer(comm, rank)) || rank == WEFT_PROC_NULL || rank == WEFT_ANY_SOURCE;
}

WEFT_INLINE bool weft_is_root(const weft_comm *comm, int rank)
{
    return weft_is_peer(comm, rank) || (comm->local && (rank == WEFT_ROOT || rank == WEFT_PROC_NULL));
}

WEFT_INLINE bool weft_comm_is_root(const weft_comm *comm, int root)
{
    return root == (comm->local ? WEFT_ROOT : weft_comm_rank(comm));
}

int weft_comm_require(const weft_comm *comm, bool inter);

/* Fails unless COMM is an intracommunicator whose ranks can all map the same memory. */
int weft_comm_require_one_job(const weft_comm *comm);

/* What a rank tells the others about a communicator that it has begun. */
typedef struct {
    weft_card card, local_card;
} weft_comm_cards;

/* Begins a communicator, which inherits PARENT's error handler and session. */
weft_comm *weft_comm_begin(const weft_comm *parent, bool inter, weft_comm_cards *cards);

/* Frees one that was begun, and perhaps connected, but has not been used. */
void weft_comm_abandon(weft_comm *comm);

/* Gives up the user's hold. Requests that still use it keep it alive. */
void weft_comm_release(weft_comm *comm);
void weft_comm_take_hints(weft_comm *comm, const weft_info *info);
