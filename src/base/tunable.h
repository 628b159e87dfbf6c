/* Every setting and every counter of the library, each in one table. A setting is the variable WEFT_<NAME>. */
#pragma once

#include "base/compiler.h"

#define WEFT_PROTOCOL_WORDS "auto pipeline read write buffered split"

/* NUMBER(NAME, field, default, least, most, help): a whole number, with an optional K, M or G.
 * CHOICE(NAME, field, words, help): one of the words, stored as its position. The first is the default.
 * TEXT(NAME, field, help): NULL by default. */
#define WEFT_TUNABLES(NUMBER, CHOICE, TEXT) \
    NUMBER(EAGER_LIMIT, eager_limit, 128 << 10, 0, 1 << 30, \
           "Largest message, in bytes, that is sent before its receive is known") \
    NUMBER(UNEXPECTED_LIMIT, unexpected_limit, 32 << 20, 0, INT64_MAX, \
           "Bytes of unmatched messages that a lane holds before their senders must wait") \
    CHOICE(PROTOCOL, protocol, WEFT_PROTOCOL_WORDS, "How messages above the eager limit move") \
    CHOICE(SPECULATION, speculation, "adaptive always never", "Whether an early receive advertises its buffer") \
    TEXT(PROFILE, profile, "File that gives the protocol for each peer, communicator, tag and size") \
    CHOICE(KERNEL_COPY, kernel_copy, "on off", "Whether to use cross-memory attach where it is allowed") \
    NUMBER(RING_MEMORY, ring_memory, 1536 << 10, 0, 1 << 30, \
           "Bytes of shared memory that a lane divides among its peers for payloads") \
    NUMBER(LANES, lanes, 8, 1, 16, "Lanes that communicators are spread over under MPI_THREAD_MULTIPLE") \
    CHOICE(WAIT, wait, "auto spin yield sleep", "How a wait begins; auto spins only if every rank has a core") \
    NUMBER(SLEEP_AFTER, sleep_after, 3000, 0, 1000000000, "Microseconds that a waiting rank stays awake") \
    NUMBER(DEADLOCK_AFTER, deadlock_after, 5, 0, 1000000, \
           "Seconds for which all ranks must be blocked before that is reported; 0 for never") \
    CHOICE(DEADLOCK, deadlock, "report abort", "Whether a reported deadlock ends the job") \
    CHOICE(STATS, stats, "off on", "Whether each rank prints its counters at the end") \
    CHOICE(BARRIER, barrier, "auto board dissemination", "Algorithm for barriers") \
    CHOICE(BCAST, bcast, "auto board tree scatter_allgather", "Algorithm for broadcasts") \
    CHOICE(REDUCE, reduce, "auto board tree rabenseifner", "Algorithm for reductions to a root") \
    CHOICE(ALLREDUCE, allreduce, "auto board doubling rabenseifner ring", "Algorithm for MPI_Allreduce") \
    CHOICE(REDUCE_SCATTER, reduce_scatter, "auto board pairwise tree", "Algorithm for reduce-scatter") \
    CHOICE(SCAN, scan, "auto board doubling", "Algorithm for scans") \
    CHOICE(GATHER, gather, "auto linear tree", "Algorithm for MPI_Gather and MPI_Scatter") \
    CHOICE(ALLGATHER, allgather, "auto board direct bruck ring", "Algorithm for MPI_Allgather") \
    CHOICE(ALLTOALL, alltoall, "auto board direct bruck pairwise", "Algorithm for MPI_Alltoall") \
    NUMBER(RADIX, radix, 0, 0, 64, \
           "Branches of trees and of the dissemination barrier; 0 chooses from latency and gap") \
    NUMBER(BOARD_RANKS, board_ranks, 0, 0, 512, \
           "Most ranks that combine on one board before a tree of boards is used; 0 chooses") \
    NUMBER(RANKS_PER_NODE, ranks_per_node, 0, 0, 1 << 30, \
           "Makes collectives treat each so many consecutive ranks as a node, for testing") \
    CHOICE(RMA_PATH, rma_path, "auto kernel message", "How one-sided operations reach memory that is not mapped") \
    NUMBER(RMA_OFFLOAD, rma_offload, 256 << 10, 0, INT64_MAX, \
           "Least size of an MPI_Rput or MPI_Rget that the helper thread copies; 0 for none") \
    CHOICE(NAME_SCOPE, name_scope, "job user", "Whether MPI_Lookup_name also searches the user's other jobs") \
    TEXT(CC, cc, "The compiler that mpicc runs") \
    TEXT(CXX, cxx, "The compiler that mpicxx runs") \
    TEXT(JOB, job, "Set by mpiexec: where a rank finds its launcher") \
    NUMBER(SIZE, size, 1, 1, INT32_MAX, "Set by mpiexec: the size of MPI_COMM_WORLD") \
    NUMBER(RANK, rank, -1, -1, INT32_MAX, "Set by mpiexec: the rank in MPI_COMM_WORLD")

/* SUM(name, help) counts events; PEAK(name, help) keeps the greatest value seen. */
#define WEFT_COUNTERS(SUM, PEAK) \
    SUM(eager_sends, "Messages sent at once") \
    SUM(rendezvous_sends, "Messages that waited for their receive") \
    SUM(buffered_sends, "Large messages that the sender copied aside") \
    SUM(pipelined_transfers, "Large transfers through the ring") \
    SUM(read_transfers, "Large transfers that the receiver read") \
    SUM(written_transfers, "Large transfers that the sender wrote") \
    SUM(split_transfers, "Large transfers that both ends copied") \
    SUM(speculation_hits, "Advertised buffers that the sender used") \
    SUM(speculation_misses, "Advertised buffers that went unused") \
    SUM(speculation_skips, "Receives that did not advertise because of earlier misses") \
    SUM(unexpected_messages, "Messages that came before their receive") \
    SUM(throttles, "Times that a sender was told to stop sending eagerly") \
    SUM(backlogged_packets, "Packets that found their ring full") \
    SUM(sleeps, "Times that a waiting thread slept") \
    SUM(helper_turns, "Times that the helper thread made progress") \
    PEAK(posted_depth, "Most receives waiting at once") \
    PEAK(unexpected_depth, "Most messages waiting at once")

/* Positions of the words of CHOICE settings. */
enum { WEFT_ON, WEFT_OFF };
enum { WEFT_SPECULATE_ADAPTIVELY, WEFT_SPECULATE_ALWAYS, WEFT_SPECULATE_NEVER };
enum { WEFT_RMA_BY_KERNEL = 1, WEFT_RMA_BY_MESSAGE };
enum { WEFT_WAIT_AUTO, WEFT_WAIT_SPIN, WEFT_WAIT_YIELD, WEFT_WAIT_SLEEP };

typedef struct {
#define NUMBER(name, field, ...) int64_t field;
#define TEXT(name, field, ...) const char *field;
    WEFT_TUNABLES(NUMBER, NUMBER, TEXT)
#undef NUMBER
#undef TEXT
} weft_tunable_values;

typedef struct {
#define COUNTER(name, help) int64_t name;
    WEFT_COUNTERS(COUNTER, COUNTER)
#undef COUNTER
} weft_counters;

typedef struct {
    const char *name, *help;
    enum { WEFT_TUNABLE_NUMBER, WEFT_TUNABLE_CHOICE, WEFT_TUNABLE_TEXT } kind;
    void *value;
    int64_t initial, least, most;
    const char *words;
} weft_tunable;

typedef struct {
    const char *name, *help;
    size_t offset; /* in weft_counters */
    bool peak;
} weft_counter;

extern weft_tunable_values weft_tunables;
extern const weft_tunable weft_tunable_table[];
extern const weft_counter weft_counter_table[];
/* For each setting, whether the program has given it a value, which the environment then does not replace. */
extern bool weft_tunable_pinned[];
extern const int weft_tunable_count, weft_counter_count;

/* Reads the WEFT_ variables of ENVIRONMENT. A bad value is an error. An unknown name gets a warning, unless
 * mpiexec started this process and so has given it already. */
int weft_tunables_load(char *const *environment);
int weft_tunable_set(const weft_tunable *tunable, const char *text);

/* The position of TEXT among WORDS, which spaces separate, whatever its letter case; -1 if absent. */
int weft_word_position(const char *words, const char *text);

/* Parses a whole number with an optional K, M or G. */
bool weft_parse_size(const char *text, int64_t *value);

static inline int64_t *weft_counter_in(weft_counters *counters, const weft_counter *counter)
{
    return (int64_t *)(void *)((char *)counters + counter->offset);
}
