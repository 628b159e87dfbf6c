/* A short way through the smallest blocking collectives: one round on the team's board, with no schedule. It makes the
 * same posts as the general way, so ranks need not agree on which they take; but all must offer it a barrier, and an
 * allreduce of a predefined type. Each returns false, having done
 * nothing, when it does not apply. They take the lane's lock. */
#pragma once

#include "collective/board.h"

enum { WEFT_QUICK_BYTES = 48 };

bool weft_quick_barrier(weft_team *team);

/* These set *ERROR if the ranks disagree about BYTES. */
bool weft_quick_bcast(weft_team *team, int root, char *data, int64_t bytes, int *error);

/* An allgather of BYTES from each rank; or, if PERSONAL, an alltoall whose blocks together fit in a post. */
bool weft_quick_exchange(weft_team *team, bool personal, const char *in, char *out, int64_t bytes, int *error);

typedef struct {
    weft_kernel *kernel;
    const char *in;
    char *out;
    int64_t bytes;
} weft_quick_operands;

/* ROOT may be WEFT_EVERY_RANK. */
bool weft_quick_reduce(weft_team *team, int root, const weft_quick_operands *operands, int *error);
bool weft_quick_scan(weft_team *team, bool exclusive, const weft_quick_operands *operands, int *error);
