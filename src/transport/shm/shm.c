#include "transport/shm/shm.h"

#include "base/tunable.h"

/* A lane polls its first rings for ever. It parks later ones when idle, which costs their writers a fence for each
 * packet and keeps an empty poll short however many peers there are. */
enum { PERMANENT_RINGS = 16 };

static const _Atomic uint32_t always = 1;
static bool heavy_fences_work;

void weft_shm_trust_heavy_fences(bool trust) { heavy_fences_work = trust; }

static weft_member_lane *lane_of_peer(const weft_endpoint *endpoint)
{
    return &endpoint->member->lanes[endpoint->lane];
}

/* An arrival is a ring's offset, whose low bits are zero, plus its writer's peer number. */
_Static_assert(WEFT_MAX_MEMBERS + WEFT_MAX_GUESTS <= (int)WEFT_GRANULE, "a peer fits below an offset");

static weft_ring *map_ring(const weft_node_memory *node, uint64_t offset)
{
    return weft_node_map_or_end(node, offset, sizeof(weft_ring));
}

static void ask_to_poll(weft_endpoint *endpoint)
{
    weft_ring *ring = endpoint->out.ring;
    _Atomic uint64_t *arrivals = &lane_of_peer(endpoint)->arrivals;
    uint64_t arrival = endpoint->out_offset + (uint64_t)weft_job_number_at(endpoint->job, endpoint->peer);
    uint64_t top = atomic_load(arrivals);
    do
        ring->next_arrival = top;
    while (!atomic_compare_exchange_weak(arrivals, &top, arrival)); /* pairs with the exchange in weft_shm_accept() */
}

static void open_ring(weft_endpoint *endpoint)
{
    const weft_node_memory *node = weft_job_memory_of(endpoint->job, endpoint->peer);
    endpoint->out_offset = weft_node_reserve(node, sizeof(weft_ring));
    weft_ring *ring = endpoint->out.ring = map_ring(node, endpoint->out_offset);
    ring->may_park = atomic_fetch_add(&lane_of_peer(endpoint)->rings, 1) >= PERMANENT_RINGS;
    if (ring->may_park)
        endpoint->attention = &always;
    atomic_store_explicit(&ring->polled, 1, memory_order_relaxed);
    ask_to_poll(endpoint);
}

static void written(weft_endpoint *endpoint)
{
    _Atomic uint32_t *polled = &endpoint->out.ring->polled;
    weft_fence(); /* pairs with the fences of a reader that parks the ring or goes to sleep */
    if (!atomic_load_explicit(polled, memory_order_relaxed) && !atomic_exchange(polled, 1)) {
        ask_to_poll(endpoint);
        weft_fence(); /* pairs with a sleeper's */
    }
    weft_member_wake(endpoint->member);
}

static void drained(weft_endpoint *endpoint)
{
    weft_fence(); /* pairs with the fence of a stalled writer that goes to sleep */
    if (atomic_load_explicit(&endpoint->in.ring->writer_stalled, memory_order_relaxed))
        weft_member_wake(endpoint->member);
}

static bool park(weft_endpoint *endpoint)
{
    weft_ring *ring = endpoint->in.ring;
    if (!ring->may_park || weft_reader_peek(&endpoint->in))
        return false;
    atomic_store(&ring->polled, 0);
    weft_fence(); /* pairs with the fence in written() */
    /* Whoever sets `polled` again answers for the packet that slipped in. */
    return !weft_reader_peek(&endpoint->in) || atomic_exchange(&ring->polled, 1);
}

static bool peer_present(const weft_endpoint *endpoint)
{
    return atomic_load_explicit(&lane_of_peer(endpoint)->present, memory_order_relaxed);
}

static void nudge(weft_endpoint *endpoint, bool answer_due)
{
    if (!peer_present(endpoint) &&
        (answer_due || atomic_load_explicit(&lane_of_peer(endpoint)->has_tasks, memory_order_relaxed)))
        weft_member_call_helper(endpoint->member);
}

/* In another PID namespace the peer's id may name a different process, so read a word that only it holds. */
static bool reaches_peer(const weft_member *member)
{
    uint64_t cookie = 0;
    struct iovec local = {&cookie, sizeof cookie}, remote = {(void *)member->cookie_address, sizeof cookie};
    return process_vm_readv(member->pid, &local, 1, &remote, 1, 0) == sizeof cookie && cookie == member->cookie;
}

static bool can_copy(weft_endpoint *endpoint)
{
    if (endpoint->direct == WEFT_DIRECT_UNTRIED)
        endpoint->direct = weft_tunables.kernel_copy == WEFT_ON && reaches_peer(endpoint->member) ? WEFT_DIRECT_WORKS
                                                                                                  : WEFT_DIRECT_DENIED;
    return endpoint->direct == WEFT_DIRECT_WORKS;
}

static bool copy(weft_endpoint *endpoint, bool write, const struct iovec *local, int local_count,
                 const struct iovec *remote, int remote_count)
{
    ssize_t bytes = 0;
    for (int i = 0; i < local_count; i++)
        bytes += (ssize_t)local[i].iov_len;
    if ((write ? process_vm_writev : process_vm_readv)(endpoint->member->pid, local, (size_t)local_count, remote,
                                                       (size_t)remote_count, 0) == bytes)
        return true;
    endpoint->direct = WEFT_DIRECT_DENIED;
    return false;
}

static const weft_transport shm = {open_ring, written, drained, park, peer_present, nudge, can_copy, copy};

void weft_shm_init(weft_endpoint *endpoint, const weft_job *job, int lane, int peer)
{
    weft_member *member = weft_job_member(job, peer);
    *endpoint = (weft_endpoint){
        .attention = heavy_fences_work ? &member->may_sleep : &always,
        .transport = &shm,
        .job = job,
        .peer = peer,
        .lane = lane,
        .member = member,
    };
    weft_reader_init(&endpoint->in, NULL);
}

void weft_shm_accept(const weft_job *job, int lane, weft_endpoint *(*find)(void *owner, int peer), void *owner)
{
    for (uint64_t arrival = atomic_exchange(&job->self->lanes[lane].arrivals, 0); arrival;) {
        uint64_t peer = arrival % WEFT_GRANULE;
        weft_endpoint *endpoint = find(owner, (int)peer);
        if (!endpoint->in.ring)
            weft_reader_init(&endpoint->in, map_ring(&job->node, arrival - peer));
        arrival = endpoint->in.ring->next_arrival; /* NOLINT(clang-analyzer-core.NullDereference): mapped above */
    }
}
