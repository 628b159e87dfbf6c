/* The memory that the processes of a job share on one node: one sparse memfd, which the kernel frees with its last
 * user. It begins with a record for each process. Everything else (rings, boards, windows) is a range of the file
 * that any process can map, knowing only the offset. Ranges are never reused, so a new one is always zero. */
#pragma once

#include <sched.h>

#include "base/compiler.h"
#include "base/spinlock.h"

enum {
    WEFT_MAX_LANES = 16,
    WEFT_MAX_MEMBERS = 8192, /* in a job's life: a record is never used again */
    WEFT_MAX_GUESTS = 32768,
    WEFT_MAX_SERVICES = 1024,
    WEFT_SERVICE_BYTES = 1024,
    WEFT_GRANULE = 65536, /* ranges start at multiples of this, the largest page size */
    WEFT_REPORT_BYTES = 1024,
    WEFT_MAX_MEETINGS = 65536,
};

typedef enum { WEFT_MEMBER_STARTED, WEFT_MEMBER_JOINED, WEFT_MEMBER_FINISHED, WEFT_MEMBER_ABORTED } weft_member_phase;

/* What peers see of one lane of a process. */
typedef struct {
    _Alignas(WEFT_APART) _Atomic uint64_t arrivals; /* stack of rings that the lane should start polling */
    _Atomic uint32_t rings;                         /* how many lead to the lane */
    _Alignas(WEFT_LINE) _Atomic uint32_t present;   /* threads that wait in the lane, and so will answer */
    _Atomic uint32_t has_tasks;                     /* it has work that only its own process can advance */
} weft_member_lane;

/* What a blocked rank is doing, for deadlock reports. */
typedef struct {
    _Atomic int64_t blocked_since; /* 0 unless the rest is valid */
    int32_t awaits;                /* rank in the job, or -1 */
    char text[WEFT_REPORT_BYTES];
} weft_member_report;

typedef struct {
    _Alignas(WEFT_APART) _Atomic uint32_t may_sleep; /* senders must fence, then look at `asleep` */
    _Alignas(WEFT_APART) _Atomic uint32_t asleep;    /* a thread sleeps on `bell`, or is about to */
    _Atomic uint32_t bell;
    _Alignas(WEFT_APART) _Atomic uint32_t helper_called; /* the helper thread sleeps while this is 0 */

    _Alignas(WEFT_APART) _Atomic uint32_t phase;
    int32_t abort_status;
    int32_t program; /* which of the launcher's programs it runs */
    int32_t domain;  /* ranks that are bound near each other share it */
    int32_t pid;
    uint64_t pid_space;         /* that `pid` belongs to; 0 if it is the launcher's child, whose end cannot be missed */
    int32_t world_size, parent; /* in the first member of a spawned world: its ranks, and who ordered it */
    _Atomic uint32_t released;  /* likewise: all of them have been started */
    _Atomic bool ended;         /* the launcher has seen it exit */
    uint64_t cookie, cookie_address; /* prove that `pid` reaches this process */

    weft_member_lane lanes[WEFT_MAX_LANES];
    weft_member_report report;
} weft_member;

/* A range that some processes are to share, until the last of them has looked it up. */
typedef struct {
    uint64_t key[2], offset;
    int32_t missing;
} weft_meeting;

/* A process's name in every job. */
typedef struct {
    uint64_t job;
    int64_t member;
} weft_process;

static inline int weft_process_compare(weft_process a, weft_process b)
{
    return a.job != b.job ? (a.job > b.job) - (a.job < b.job) : (a.member > b.member) - (a.member < b.member);
}

/* A process of another job; see guest.h. */
typedef struct {
    weft_process process;
    int32_t party; /* the same for the guests from one job, and not 0 */
    _Atomic int32_t holds;
    _Atomic bool finished;
} weft_guest;

/* A name that MPI_Publish_name has given to a port. */
typedef struct {
    char name[WEFT_SERVICE_BYTES], port[WEFT_SERVICE_BYTES];
} weft_service;

/* A job's id is the process id of what the user started, above random bits: process ids repeat across the containers
 * that share a network namespace. */
static inline int weft_job_number(uint64_t id) { return (int)(id >> 32); }

typedef struct {
    uint32_t version;
    int32_t ranks; /* of the job's first world, which has the first members */
    uint64_t id;
    _Atomic int32_t member_count, running; /* started so far, with spawned ones; and not yet ended */
    _Atomic bool over;                     /* the launcher has ended the job */
    int32_t cores, quota;                  /* CPUs that the job may use, and its cgroup's worth of them */
    int32_t launcher_pid;                  /* 0 while a process runs without one */
    cpu_set_t cpus;
    uint64_t file_bytes;
    _Alignas(WEFT_APART) _Atomic uint64_t next_offset;
    _Atomic uint64_t orders;      /* stack of them; see order.h */
    _Atomic int32_t accepting;    /* threads that wait at a port, where any job may call */
    weft_spinlock directory_lock; /* guards the services, and additions to the guests */
    _Atomic int32_t guest_count;
    int32_t service_count;
    weft_spinlock meetings_lock;
    int32_t meeting_count;
    weft_meeting meetings[WEFT_MAX_MEETINGS];
    weft_guest guests[WEFT_MAX_GUESTS];
    weft_service services[WEFT_MAX_SERVICES];
    weft_member members[];
} weft_node_header;

typedef struct {
    int file;
    weft_node_header *header;
} weft_node_memory;

/* Makes the memory for a job of RANKS that may use the caller's CPUs, and is known by NUMBER. */
int weft_node_create(weft_node_memory *node, int ranks, int number);

/* Takes over FILE, even on failure. */
int weft_node_open(weft_node_memory *node, int file);
void weft_node_close(const weft_node_memory *node);

/* Marks the job as over. Other jobs may keep its memory mapped, so this empties all but the header. */
void weft_node_end(const weft_node_memory *node);

/* Tells this process's PID namespace from others; 0 if that is not known. */
uint64_t weft_pid_space(void);

/* Reserves a range, which takes no memory until it is touched. Returns 0 when the file's size limit is reached. */
uint64_t weft_node_reserve(const weft_node_memory *node, int64_t bytes);

/* Maps a range that starts at a multiple of WEFT_GRANULE. Returns NULL and records the cause on failure. */
void *weft_node_map(const weft_node_memory *node, uint64_t offset, int64_t bytes);
__attribute__((returns_nonnull)) void *weft_node_map_or_end(const weft_node_memory *node, uint64_t offset,
                                                            int64_t bytes);
void weft_node_unmap(void *address, int64_t bytes);

/* Gives a range's memory back to the kernel. */
void weft_node_discard(const weft_node_memory *node, uint64_t offset, int64_t bytes);

/* A zeroed range that each of its users maps by a key that they agree on, without communicating. */
typedef struct {
    void *address;
    uint64_t offset;
    int64_t bytes;
} weft_commons;

/* Its first word belongs to weft_commons_leave(). Failure ends the job. */
weft_commons weft_commons_join(const weft_node_memory *node, uint64_t key, uint64_t subkey, int users, int64_t bytes);
void weft_commons_leave(const weft_node_memory *node, const weft_commons *commons, int users);

/* Wakes the sleeping threads of MEMBER. The caller has fenced since it wrote what they wait for. */
void weft_member_wake_slowly(weft_member *member);

static inline void weft_member_wake(weft_member *member)
{
    if (atomic_load_explicit(&member->asleep, memory_order_relaxed))
        weft_member_wake_slowly(member);
}

void weft_member_call_helper(weft_member *member);
