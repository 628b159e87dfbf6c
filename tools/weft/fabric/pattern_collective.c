/* The library's own collective algorithms as patterns. Each rank's schedule is planned by the real code, and then all
 * are stepped together: a phase is the sends that can start once those of the phase before have arrived. */
#include "collective/algorithms.h"
#include "pattern.h"
#include "team/team.h"

enum { BLOCK = 8 }; /* bytes for each rank; only the ratios of message sizes matter */

/* Each name, and the arguments that follow the schedule and the circle. */
#define ALGORITHMS(X) \
    X(barrier_dissemination, 2) \
    X(bcast_tree, 0, 2, whole) \
    X(bcast_scatter_allgather, 0, whole) \
    X(gather_linear, 0, own, &blocks) \
    X(gather_tree, 0, own, &blocks) \
    X(scatter_linear, 0, &blocks, own) \
    X(scatter_tree, 0, &blocks, own) \
    X(allgather_direct, own, &blocks) \
    X(allgather_bruck, own, &blocks) \
    X(allgather_ring, own, &blocks) \
    X(alltoall_direct, &blocks, &blocks) \
    X(alltoall_pairwise, &blocks, &blocks) \
    X(alltoall_bruck, &blocks, &blocks) \
    X(reduce_tree, 0, data, data, whole.bytes) \
    X(reduce_rabenseifner, 0, data, data, whole.bytes) \
    X(allreduce_doubling, data, data, whole.bytes) \
    X(allreduce_rabenseifner, data, data, whole.bytes) \
    X(allreduce_ring, data, data, whole.bytes) \
    X(reduce_scatter_pairwise, &blocks, data) \
    X(scan_doubling, false, data, data, whole.bytes)

static void plan(const char *algorithm, weft_schedule *schedule, const weft_circle *circle, char *data)
{
    weft_buffer own = weft_bytes(data, BLOCK), whole = weft_bytes(data, (int64_t)BLOCK * circle->size);
    weft_blocks blocks = weft_even_bytes(data, BLOCK);
#define X(name, ...) \
    if (!strcasecmp(algorithm, #name)) { \
        weft_##name(schedule, circle, __VA_ARGS__); \
        return; \
    }
    ALGORITHMS(X)
#undef X
#define X(name, ...) " " #name
    fabric_refuse(NULL, 0, "there is no collective algorithm '%s'; there are" ALGORITHMS(X), algorithm);
#undef X
}

typedef struct {
    int peer;
    float bytes;
    bool is_send, waits;
} message;

typedef struct {
    WEFT_VECTOR(message) messages;
    WEFT_VECTOR(int) inbox; /* the senders of what has arrived and is not yet received */
    int64_t finished, started;
} process;

static void plan_process(process *self, const char *algorithm, const weft_circle *circle, char *data)
{
    weft_team team = {0};
    weft_schedule room, *schedule = weft_schedule_for(&room, &team, WEFT_BLOCKING);
    schedule->reduction = (weft_reduction){.element_bytes = 1, .commutative = true};
    plan(algorithm, schedule, circle, data);
    bool waits = false;
    for (const weft_step *step = schedule->steps; step < schedule->steps + schedule->count; step++) {
        waits |= step->waits;
        if (step->kind != WEFT_STEP_SEND && step->kind != WEFT_STEP_RECEIVE)
            continue;
        WEFT_PUSH(&self->messages,
                  (message){step->rank, (float)weft_max(step->buffer.bytes, 1), step->kind == WEFT_STEP_SEND, waits});
        waits = false;
    }
    for (weft_cleanup *cleanup = schedule->cleanups, *next; cleanup; cleanup = next) {
        next = cleanup->next;
        cleanup->function(cleanup->argument);
    }
}

/* Finishes the started messages, in order, as far as their data have arrived. ARRIVED is zeroed room, by rank. */
static void finish_messages(process *self, int *arrived)
{
    for (int64_t i = 0; i < self->inbox.count; i++)
        arrived[self->inbox.items[i]]++;
    for (; self->finished < self->started; self->finished++) {
        const message *next = &self->messages.items[self->finished];
        if (!next->is_send && !arrived[next->peer])
            break;
        arrived[next->peer] -= !next->is_send;
    }
    int64_t kept = 0;
    for (int64_t i = 0; i < self->inbox.count; i++)
        if (arrived[self->inbox.items[i]]) {
            arrived[self->inbox.items[i]]--;
            self->inbox.items[kept++] = self->inbox.items[i];
        }
    self->inbox.count = kept;
}

static bool start_messages(fabric_pattern *pattern, process *processes, int rank)
{
    process *self = &processes[rank];
    int64_t before = self->started;
    for (; self->started < self->messages.count; self->started++) {
        const message *next = &self->messages.items[self->started];
        if (next->waits && self->finished < self->started)
            break;
        if (next->is_send) {
            WEFT_PUSH(&pattern->stored, (fabric_flow){rank, next->peer, next->bytes});
            WEFT_PUSH(&processes[next->peer].inbox, rank);
        }
    }
    return self->started > before;
}

void fabric_pattern_add_collective(fabric_pattern *pattern, const char *algorithm)
{
    enum { MOST_RANKS = 1 << 15 }; /* planning one rank can take time in proportion to all */
    int ranks = pattern->ranks, *arrived = WEFT_NEW_ARRAY(int, ranks);
    process *processes = WEFT_NEW_ARRAY(process, ranks);
    char *data = weft_allocate((int64_t)BLOCK * ranks);
    int64_t messages = 0;
    for (int rank = 0; rank < ranks; rank++) {
        plan_process(&processes[rank], algorithm, &(weft_circle){ranks, rank}, data);
        messages += processes[rank].messages.count;
        if (ranks > MOST_RANKS || messages > FABRIC_MOST_FLOWS)
            fabric_refuse(NULL, 0, "%s on %d ranks is past the limit of %d ranks or %d messages", pattern->name, ranks,
                          MOST_RANKS, FABRIC_MOST_FLOWS / 2);
    }
    for (bool moved = true; moved;) {
        moved = false;
        for (int rank = 0; rank < ranks; rank++)
            moved |= start_messages(pattern, processes, rank);
        fabric_pattern_end_phase(pattern);
        for (int rank = 0; rank < ranks; rank++)
            finish_messages(&processes[rank], arrived);
    }
    for (int rank = 0; rank < ranks; rank++) {
        free(processes[rank].messages.items);
        free(processes[rank].inbox.items);
    }
    free(processes);
    free(arrived);
    free(data);
}
