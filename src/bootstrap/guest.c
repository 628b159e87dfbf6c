#include "bootstrap/guest.h"

#include <pthread.h>
#include <unistd.h>

#include "base/error.h"
#include "bootstrap/launcher.h"

/* Another job whose memory this process has mapped. It stays mapped, since links point into it. */
typedef struct visit {
    struct visit *next;
    uint64_t id;
    weft_node_memory node;
    int own_number; /* there */
} visit;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards the next three */
static visit *visits;
static WEFT_VECTOR(visit *) visit_of_guest;
static weft_process own_name;

static weft_guest *entry_at(const visit *v) { return &v->node.header->guests[v->own_number - WEFT_MAX_MEMBERS]; }

void weft_guests_announce(const weft_node_memory *home, int member, bool active)
{
    pthread_mutex_lock(&mutex);
    own_name = weft_process_of(home, member);
    for (const visit *v = visits; v; v = v->next)
        entry_at(v)->finished = !active;
    pthread_mutex_unlock(&mutex);
}

weft_process weft_process_of(const weft_node_memory *home, int peer)
{
    return weft_is_guest(peer) ? home->header->guests[peer - WEFT_MAX_MEMBERS].process
                               : (weft_process){home->header->id, peer};
}

/* Finds PROCESS in the guests of HOST, or adds it. */
static int enrol(weft_node_header *host, weft_process process, int *peer)
{
    weft_spinlock_acquire(&host->directory_lock);
    int index = 0, party = host->guest_count + 1;
    for (; index < host->guest_count && weft_process_compare(host->guests[index].process, process); index++)
        if (host->guests[index].process.job == process.job)
            party = host->guests[index].party;
    if (index == host->guest_count && index < WEFT_MAX_GUESTS) {
        host->guests[index].process = process;
        host->guests[index].party = party;
        host->guest_count++; /* pairs with the launcher's load, which takes no lock */
    }
    weft_spinlock_release(&host->directory_lock);
    *peer = WEFT_MAX_MEMBERS + index;
    if (index == WEFT_MAX_GUESTS)
        return WEFT_FAIL(WEFT_ERR_OTHER, "a job can meet %d processes of other jobs in its life", WEFT_MAX_GUESTS);
    return WEFT_SUCCESS;
}

/* A server would otherwise keep a descriptor for each client that it has ever had. */
static void close_ended_visits(void)
{
    for (visit *v = visits; v; v = v->next)
        if (v->node.file >= 0 && v->node.header->over) {
            close(v->node.file);
            v->node.file = -1;
        }
}

static int visit_job(uint64_t id, visit **found)
{
    for (*found = visits; *found; *found = (*found)->next)
        if ((*found)->id == id)
            return WEFT_SUCCESS;
    close_ended_visits();
    visit v = {visits, id};
    WEFT_TRY(weft_launcher_call(id, &v.node));
    int error = enrol(v.node.header, own_name, &v.own_number);
    if (error)
        weft_node_close(&v.node);
    else
        *found = visits = weft_duplicate(&v, sizeof v);
    return error;
}

int weft_process_reach(const weft_node_memory *home, weft_process process, int *peer)
{
    *peer = (int)process.member;
    if (process.member < 0 || process.member >= WEFT_MAX_MEMBERS)
        return WEFT_FAIL(WEFT_ERR_OTHER, "no job has a process %lld", (long long)process.member);
    if (process.job == home->header->id)
        return WEFT_SUCCESS;
    visit *v;
    pthread_mutex_lock(&mutex);
    int error = visit_job(process.job, &v);
    pthread_mutex_unlock(&mutex);
    WEFT_TRY(error);
    if (v->node.header->over)
        return WEFT_FAIL(WEFT_ERR_OTHER, "job %s has ended", weft_job_name_of(process.job).text);
    return enrol(home->header, process, peer);
}

/* NULL if the guest's job has ended. */
static const visit *visit_of(const weft_node_memory *home, int peer)
{
    int index = peer - WEFT_MAX_MEMBERS;
    pthread_mutex_lock(&mutex);
    WEFT_RESERVE(&visit_of_guest, index + 1);
    if (!visit_of_guest.items[index])
        visit_job(weft_process_of(home, peer).job, &visit_of_guest.items[index]);
    const visit *v = visit_of_guest.items[index];
    pthread_mutex_unlock(&mutex);
    return v && !v->node.header->over ? v : NULL;
}

weft_member *weft_guest_member(const weft_node_memory *home, int peer)
{
    static weft_member departed;
    const visit *v = visit_of(home, peer);
    if (v)
        return &v->node.header->members[weft_process_of(home, peer).member];
    departed.phase = WEFT_MEMBER_FINISHED;
    return &departed;
}

const weft_node_memory *weft_guest_memory(const weft_node_memory *home, int peer)
{
    const visit *v = visit_of(home, peer);
    return v ? &v->node : home;
}

int weft_guest_number_of_host(const weft_node_memory *home, int peer)
{
    const visit *v = visit_of(home, peer);
    return v ? v->own_number : WEFT_MAX_MEMBERS;
}
