/* Connecting groups that run already. A port is a word in its job's memory, which says that it is open and counts the
 * callers. A caller adds itself, sends the owner a knock and waits for a verdict; the owner answers every one. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/kernel.h"
#include "bootstrap/launcher.h"
#include "bootstrap/order.h"
#include "mpi/api.h"
#include "mpi/drain.h"
#include "mpi/dynamic.h"
#include "mpi/greeting.h"
#include "mpi/runtime.h"

#define SCHEME "weft://"
enum { SERVER, CLIENT };

typedef struct {
    _Atomic uint64_t state; /* the cookie that its name has, above the count of callers; 0 once closed */
    int32_t owner, tag;
} door;

typedef struct port {
    struct port *next;
    char *name;
    door *door;
    uint64_t offset;
    uint32_t accepts; /* knocks that have been taken, or are awaited */
} port;

typedef struct {
    weft_process caller;
    uint64_t key;
} knock;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards the list, and its ports' accepts */
static port *ports;
static _Atomic uint32_t last_serial;

static const weft_node_memory *home(void) { return &weft_runtime.job->node; }

/* A key that no other meeting has. */
static knock new_knock(void)
{
    knock k = {weft_process_of(home(), weft_runtime.job->rank), ++last_serial};
    k.key = weft_key_add(0, &k, sizeof k);
    return k;
}

int weft_mpi_open_port(weft_info *info, char *name)
{
    (void)info;
    WEFT_TRY(weft_runtime_check());
    WEFT_TRY(weft_job_need_launcher(weft_runtime.job));
    port *p = WEFT_NEW(port);
    uint32_t cookie = (uint32_t)weft_key_tag(new_knock().key);
    p->offset = weft_node_reserve(home(), sizeof(door));
    p->door = weft_node_map_or_end(home(), p->offset, sizeof(door));
    p->door->owner = weft_runtime.job->rank;
    p->door->tag = (int32_t)(++last_serial * 2 & INT32_MAX); /* the tags of keys are odd */
    p->door->state = (uint64_t)cookie << 32;
    p->name = weft_format(SCHEME "%s/%" PRIx64 "/%" PRIx32, weft_job_name_of(home()->header->id).text,
                          p->offset / WEFT_GRANULE, cookie);
    weft_copy_text(name, WEFT_MAX_PORT_NAME, p->name);
    pthread_mutex_lock(&mutex);
    p->next = ports;
    ports = p;
    pthread_mutex_unlock(&mutex);
    return WEFT_SUCCESS;
}

/* Programs pass names through files and terminals, which add white space. */
static size_t trim(const char **name)
{
    static const char space[] = " \t\r\n";
    *name += strspn(*name, space);
    size_t length = strlen(*name);
    while (length && strchr(space, (*name)[length - 1]))
        length--;
    return length;
}

/* The caller holds the mutex. */
static port **place_of(const char *name)
{
    size_t length = trim(&name);
    port **place = &ports;
    while (*place && (strlen((*place)->name) != length || memcmp((*place)->name, name, length) != 0))
        place = &(*place)->next;
    return place;
}

static int not_ours(const char *name)
{
    return WEFT_FAIL(WEFT_ERR_PORT, "'%.200s' is not a port that this process has open", name);
}

/* Takes the next knock and gives its verdict. False if the caller's job has ended meanwhile. */
static bool answer(int tag, int verdict, weft_greeting *greeting)
{
    knock k;
    weft_greeting_receive(WEFT_ANY_SOURCE, tag, &k, sizeof k);
    *greeting = (weft_greeting){.side = SERVER, .key = k.key};
    if (weft_process_reach(home(), k.caller, &greeting->peer) ||
        (weft_is_guest(greeting->peer) && !weft_launcher_ring(k.caller.job)))
        return false;
    weft_greeting_send(greeting->peer, weft_key_tag(k.key), &verdict, sizeof verdict);
    return true;
}

static void close_port(port *p)
{
    uint32_t callers = (uint32_t)atomic_exchange(&p->door->state, 0);
    for (; p->accepts < callers; p->accepts++)
        answer(p->door->tag, WEFT_ERR_PORT, &(weft_greeting){0});
    weft_node_unmap(p->door, sizeof(door));
    weft_node_discard(home(), p->offset, sizeof(door));
    free(p->name);
    free(p);
}

int weft_mpi_close_port(const char *name)
{
    pthread_mutex_lock(&mutex);
    port **place = place_of(name), *p = *place;
    if (p)
        *place = p->next;
    pthread_mutex_unlock(&mutex);
    if (!p)
        return not_ours(name);
    close_port(p);
    return WEFT_SUCCESS;
}

void weft_ports_close_all(void)
{
    while (ports) {
        port *p = ports;
        ports = p->next;
        close_port(p);
    }
}

static int await_client(const char *name, weft_greeting *greeting)
{
    for (bool answered = false; !answered;) {
        pthread_mutex_lock(&mutex);
        port *p = *place_of(name);
        int tag = p ? p->door->tag : 0;
        if (p)
            p->accepts++;
        pthread_mutex_unlock(&mutex);
        if (!p)
            return not_ours(name);
        home()->header->accepting++;
        answered = answer(tag, WEFT_SUCCESS, greeting);
        home()->header->accepting--;
    }
    return WEFT_SUCCESS;
}

typedef struct {
    uint64_t job, granule, cookie;
} address;

static int parse_address(const char *name, address *a)
{
    const char *start = name;
    size_t length = trim(&start);
    char *rest = strncmp(start, SCHEME, strlen(SCHEME)) == 0
                     ? (char *)weft_job_name_parse(start + strlen(SCHEME), &a->job)
                     : NULL;
    if (rest && *rest == '/')
        a->granule = strtoull(rest + 1, &rest, 16);
    if (rest && *rest == '/')
        a->cookie = strtoull(rest + 1, &rest, 16);
    if (rest != start + length || !a->cookie)
        return WEFT_FAIL(WEFT_ERR_PORT, "'%.200s' is not a name that MPI_Open_port gave", name);
    return WEFT_SUCCESS;
}

/* Adds the caller to the port's count, and says who will answer. False if it is not open. */
static bool enter(const weft_node_memory *memory, const address *a, int64_t *owner, int *tag)
{
    door *d = a->granule < memory->header->next_offset / WEFT_GRANULE
                  ? weft_node_map(memory, a->granule * WEFT_GRANULE, sizeof *d)
                  : NULL;
    if (!d)
        return false;
    uint64_t state = d->state;
    while (state >> 32 == a->cookie && !atomic_compare_exchange_weak(&d->state, &state, state + 1)) {
    }
    *owner = d->owner; /* the owner keeps the door until it has this caller's knock */
    *tag = d->tag;
    weft_node_unmap(d, sizeof *d);
    return state >> 32 == a->cookie;
}

static int call_server(const char *name, weft_greeting *greeting)
{
    address a = {0};
    WEFT_TRY(parse_address(name, &a));
    weft_process server = {a.job, 0};
    int peer, tag, verdict = WEFT_ERR_PORT, error = weft_process_reach(home(), server, &peer);
    if (error)
        return WEFT_FAIL(WEFT_ERR_PORT, "%s", weft_error_cause(error));
    WEFT_TRY(weft_job_need_launcher(weft_runtime.job));
    if (enter(weft_job_memory_of(weft_runtime.job, peer), &a, &server.member, &tag)) {
        knock k = new_knock();
        WEFT_TRY(weft_process_reach(home(), server, &peer));
        weft_greeting_send(peer, tag, &k, sizeof k);
        weft_greeting_receive(peer, weft_key_tag(k.key), &verdict, sizeof verdict);
        *greeting = (weft_greeting){peer, CLIENT, k.key};
    }
    return verdict ? WEFT_FAIL(WEFT_ERR_PORT, "the port %.200s has been closed", name) : WEFT_SUCCESS;
}

static int meet_at(const char *name, int root, weft_comm *comm, weft_comm **result,
                   int (*find_partner)(const char *name, weft_greeting *greeting))
{
    WEFT_TRY(weft_comm_require(comm, false));
    weft_greeting greeting = {0};
    int error = weft_comm_rank(comm) == root ? find_partner(name, &greeting) : WEFT_SUCCESS;
    return weft_comm_greet(comm, root, error, greeting, result);
}

int weft_mpi_comm_accept(const char *name, weft_info *info, int root, weft_comm *comm, weft_comm **result)
{
    (void)info;
    return meet_at(name, root, comm, result, await_client);
}

int weft_mpi_comm_connect(const char *name, weft_info *info, int root, weft_comm *comm, weft_comm **result)
{
    (void)info;
    return meet_at(name, root, comm, result, call_server);
}

/* Joining */

/* Moves exactly BYTES, so that the user finds the socket as quiet as it was. It may be nonblocking. */
static int move_all(int socket, bool sending, char *data, ssize_t bytes)
{
    while (bytes) {
        ssize_t moved =
            sending ? send(socket, data, (size_t)bytes, MSG_NOSIGNAL) : recv(socket, data, (size_t)bytes, 0);
        if (moved < 0 && errno == EAGAIN)
            poll(&(struct pollfd){socket, sending ? POLLOUT : POLLIN, 0}, 1, -1);
        else if (moved == 0 || (moved < 0 && errno != EINTR))
            return WEFT_FAIL(WEFT_ERR_OTHER, "cannot use fd %d: %s", socket,
                             moved ? strerror(errno) : "the other end has closed it");
        data += weft_max(moved, 0);
        bytes -= weft_max(moved, 0);
    }
    return WEFT_SUCCESS;
}

static int swap_over(int socket, void *ours, void *theirs, ssize_t bytes)
{
    WEFT_TRY(move_all(socket, true, ours, bytes));
    return move_all(socket, false, theirs, bytes);
}

/* The result stays null if either process cannot reach the other, as on two machines. */
int weft_mpi_comm_join(int socket, weft_comm **result)
{
    WEFT_TRY(weft_runtime_check());
    WEFT_TRY(weft_job_need_launcher(weft_runtime.job));
    knock ours = new_knock(), theirs;
    WEFT_TRY(swap_over(socket, &ours, &theirs, sizeof ours));
    weft_greeting greeting = {.side = memcmp(&ours, &theirs, sizeof ours) > 0, .key = ours.key ^ theirs.key};
    char we_reach = !weft_process_reach(home(), theirs.caller, &greeting.peer), they_reach;
    WEFT_TRY(swap_over(socket, &we_reach, &they_reach, 1));
    return we_reach && they_reach ? weft_comm_greet(&weft_comm_COMM_SELF, 0, WEFT_SUCCESS, greeting, result)
                                  : WEFT_SUCCESS;
}

int weft_mpi_comm_disconnect(weft_comm **comm)
{
    if (!weft_is_predefined(&(*comm)->subject.object)) { /* freeing refuses the others */
        weft_drain_comm(*comm);
        WEFT_TRY(weft_mpi_barrier(*comm, (weft_launch){WEFT_BLOCKING}));
    }
    return weft_mpi_comm_free(comm);
}
