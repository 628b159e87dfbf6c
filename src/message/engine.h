/* The engine of one rank: its lanes, their links to peers, and the work that they carry.
 * Unless a function says otherwise, its caller holds the lane's lock. */
#pragma once

#include "base/lock.h"
#include "base/memory.h"
#include "base/tunable.h"
#include "message/match.h"
#include "transport/transport.h"

typedef struct weft_engine weft_engine;
typedef struct weft_lane weft_lane;
typedef struct weft_link weft_link;
typedef struct weft_request weft_request;
typedef struct weft_message weft_message;

/* What a packet is. The first four carry an envelope; message/packets.h describes their words. */
typedef enum {
    WEFT_PACKET_SHORT,
    WEFT_PACKET_EAGER,
    WEFT_PACKET_OFFER,
    WEFT_PACKET_CLAIM,
    WEFT_PACKET_MORE,
    WEFT_PACKET_DATA,
    WEFT_PACKET_GRANT,
    WEFT_PACKET_SETTLE,
    WEFT_PACKET_ADVERT,
    WEFT_PACKET_REVOKE,
    WEFT_PACKET_REVOKED,
    WEFT_PACKET_CANCEL,
    WEFT_PACKET_CANCELLED,
    /* Upper layers register handlers for these. */
    WEFT_PACKET_RMA,
    WEFT_PACKET_RMA_REPLY,
    WEFT_PACKET_KINDS
} weft_packet_kind;

/* Returns false to be given the same packet again at a later poll. */
typedef bool weft_packet_handler(weft_link *link, const weft_packet *packet, const char *payload);

/* Work that polling advances, in whichever thread polls. */
typedef struct weft_task {
    weft_node node; /* `next` is NULL unless the task is running */
    const struct weft_task_class *class;
} weft_task;

typedef struct weft_task_class {
    /* Returns whether anything happened. It may stop its own task and start others, but stop no other. */
    bool (*advance)(weft_task *task);
    /* Nudges the peers that the task waits for, where their links would not show it. May be NULL. */
    void (*nudge)(weft_task *task);
    /* A peer that it waits for, or -1. May be NULL. */
    int (*awaited_peer)(weft_task *task);
} weft_task_class;

/* A receive that a peer has advertised. */
typedef struct {
    uint32_t context, request, serial;
    int32_t tag;
    uint64_t address;
    int64_t capacity;
} weft_advert;

enum { WEFT_ADVERTS = 8, WEFT_RECENT_TAGS = 8 };

/* Reasons why a send on a link cannot take the short way. */
enum { WEFT_BACKLOGGED = 1, WEFT_THROTTLED = 2, WEFT_ADVERTISED = 4 };

struct weft_link {
    weft_endpoint endpoint;
    weft_lane *lane;
    uint32_t obstacles;
    uint64_t envelopes_sent, envelopes_seen;
    int32_t recent_tags[WEFT_RECENT_TAGS];

    weft_node backlog; /* packets and eager messages that found the ring full, in order */
    weft_node streams; /* granted transfers, which may be overtaken */
    weft_task flush;
    int answers_due;
    uint32_t read_when_checked; /* tells whether the ring has been idle */
    bool throttling;
    bool impatient; /* the peer was away for the whole of the last large transfer */

    /* The eager message whose further packets come next goes to one of these. */
    weft_request *inflow_request;
    weft_message *inflow_message;
    int64_t inflow_at, inflow_bytes;

    int advert_count;
    weft_advert adverts[WEFT_ADVERTS];
};

/* How advertising has fared for an envelope. */
typedef struct {
    weft_envelope pattern;
    uint16_t misses, skips;
    bool missed_eager;
} weft_record;

enum { WEFT_RECORDS = 256 };

struct weft_lane {
    weft_lock lock;
    weft_engine *engine;
    weft_member_lane *shared;
    int index;
    weft_matcher matcher;
    weft_request *free_requests;
    weft_message *free_messages;
    weft_node tasks;
    WEFT_VECTOR(weft_link *) polled;
    uint32_t lap, short_lap; /* how much of a ring's payload area large and small messages use */
    uint32_t quick_turns;    /* polls before a wait looks at the clock */
    int64_t spin_time, yields_resume, yield_pause;
    _Atomic uint32_t polls; /* shows the helper that the application is polling */
    uint32_t vain_tests;
    int sleepers;
    int ranks_seen;  /* how many were running when its waits were configured */
    bool polling;    /* tasks are being advanced, as opposed to started */
    bool in_helper;  /* by the helper thread, which must not run the user's code */
    bool throttling; /* some link is */
    int64_t unexpected_bytes;
    int open_links;
    uint32_t next_serial;
    WEFT_VECTOR(weft_link *) links, link_of_peer;
    WEFT_VECTOR(weft_request *) request_slabs;
    WEFT_VECTOR(void *) windows; /* for src/rma, by the numbers that its packets carry */
    weft_counters counters;
    weft_record records[WEFT_RECORDS];
};

struct weft_engine {
    weft_job *job;
    _Atomic(weft_lane *) lanes[WEFT_MAX_LANES];
    _Atomic int lane_limit; /* no lane from here on exists */
    weft_packet_handler *handlers[WEFT_PACKET_KINDS];
    struct weft_profile *profile;
    _Atomic bool crowded; /* ranks outnumber cores */
    bool always_fence;    /* `may_sleep` is set for good */
    _Atomic int64_t sleep_after, nudge_after;
    _Atomic int roaming_waits; /* that depend on lanes besides their own */

    pthread_mutex_t mutex; /* guards the next four, the making of lanes, and the member's report */
    WEFT_VECTOR(struct weft_context *) contexts;
    WEFT_VECTOR(uint32_t) free_context_ids;
    int sleepers;
    int64_t last_sleep;

    _Atomic uint64_t teams_made;
    _Atomic uint32_t next_lane;
    bool spread_lanes; /* new teams take turns among the lanes, since threads may use them at once */

    pthread_t helper;
    _Atomic bool helper_ticking, helper_stopping, helper_has_reason;
};

/* These need no lock. An engine lasts as long as its process; it may be stopped and started again. */
int weft_engine_create(weft_job *job, weft_engine **engine);
int weft_engine_start(weft_engine *engine);
void weft_engine_stop(weft_engine *engine);
weft_lane *weft_engine_lane(weft_engine *engine, int index);
weft_counters weft_engine_counters(weft_engine *engine);

weft_link *weft_lane_link(weft_lane *lane, int peer);

/* Polls the rings and advances the tasks. Returns whether anything happened. */
bool weft_lane_progress(weft_lane *lane);

/* Wakes the helpers of peers that this lane is waiting for. */
void weft_lane_nudge(weft_lane *lane);

/* Wakes this process's sleeping threads, after a change in LANE that they may be waiting for. */
WEFT_INLINE void weft_lane_wake(weft_lane *lane)
{
    if (WEFT_UNLIKELY(lane->sleepers | atomic_load_explicit(&lane->engine->roaming_waits, memory_order_relaxed))) {
        weft_fence(); /* pairs with the fence of a thread that goes to sleep in another lane */
        weft_member_wake(lane->engine->job->self);
    }
}

WEFT_INLINE bool weft_task_running(const weft_task *task) { return task->node.next; }
void weft_task_start(weft_lane *lane, weft_task *task, const weft_task_class *class);
void weft_task_stop(weft_lane *lane, weft_task *task);
