#include "bootstrap/node.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/kernel.h"
#include "base/machine.h"

/* Changes with the layout of anything in the file, or with the meaning of a packet. */
#define VERSION (UINT32_C(2) << 24 | (uint32_t)sizeof(weft_member))
#define NO_ROOM "shared memory has reached the limit on file sizes (ulimit -f)"
#define FILE_BYTES (UINT64_C(1) << 62)
#define HEADER_BYTES weft_round_up(sizeof(weft_node_header) + WEFT_MAX_MEMBERS * sizeof(weft_member), WEFT_GRANULE)

/* Gives FILE the greatest size that the limit on file sizes allows, and returns it; 0 on failure. */
static uint64_t stretch(int file)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    uint64_t bytes = limit.rlim_max < FILE_BYTES ? limit.rlim_max : FILE_BYTES;
    bool lowered = limit.rlim_cur < bytes;
    if (lowered)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    int failed = ftruncate(file, (off_t)bytes);
    if (lowered)
        setrlimit(RLIMIT_FSIZE, &limit);
    return failed ? 0 : bytes;
}

int weft_node_create(weft_node_memory *node, int ranks, int number)
{
    node->file = memfd_create("weft", MFD_CLOEXEC);
    uint64_t bytes = node->file < 0 ? 0 : stretch(node->file);
    if (!bytes)
        return WEFT_FAIL(WEFT_ERR_NO_MEM, "cannot make shared memory: %s", strerror(errno));
    if (bytes < 2 * (uint64_t)HEADER_BYTES)
        return WEFT_FAIL(WEFT_ERR_NO_MEM, "the limit on file sizes (ulimit -f) leaves no room for shared memory");
    weft_node_header *header = node->header = weft_node_map(node, 0, HEADER_BYTES);
    if (!header)
        return WEFT_ERR_NO_MEM;
    header->version = VERSION;
    header->ranks = ranks;
    header->member_count = ranks;
    header->running = ranks;
    uint32_t salt;
    if (getrandom(&salt, sizeof salt, GRND_NONBLOCK) != sizeof salt)
        salt = (uint32_t)weft_clock();
    header->id = (uint64_t)number << 32 | salt;
    header->file_bytes = bytes;
    header->next_offset = (uint64_t)HEADER_BYTES;
    bool known = sched_getaffinity(0, sizeof header->cpus, &header->cpus) == 0;
    header->cores = known ? CPU_COUNT(&header->cpus) : (int)sysconf(_SC_NPROCESSORS_ONLN);
    header->quota = ranks > 1 ? weft_machine_cpu_quota() : INT32_MAX;
    return WEFT_SUCCESS;
}

int weft_node_open(weft_node_memory *node, int file)
{
    node->file = file;
    node->header = weft_node_map(node, 0, HEADER_BYTES);
    if (node->header && node->header->version == VERSION)
        return WEFT_SUCCESS;
    weft_node_close(node);
    return node->header ? WEFT_FAIL(WEFT_ERR_OTHER, "the launcher and the library come from different versions of Weft")
                        : WEFT_ERR_NO_MEM;
}

void weft_node_close(const weft_node_memory *node)
{
    if (node->header)
        weft_node_unmap(node->header, HEADER_BYTES);
    close(node->file);
}

void weft_node_end(const weft_node_memory *node)
{
    node->header->over = true;
    if (node->header->guest_count)
        weft_node_discard(node, HEADER_BYTES, (int64_t)node->header->next_offset - HEADER_BYTES);
}

uint64_t weft_pid_space(void)
{
    struct stat facts;
    return stat("/proc/self/ns/pid", &facts) ? 0 : facts.st_ino;
}

uint64_t weft_node_reserve(const weft_node_memory *node, int64_t bytes)
{
    uint64_t length = (uint64_t)weft_round_up(bytes, WEFT_GRANULE);
    uint64_t offset = atomic_fetch_add_explicit(&node->header->next_offset, length, memory_order_relaxed);
    if (offset + length <= node->header->file_bytes)
        return offset;
    weft_error_record(WEFT_ERR_NO_MEM, NO_ROOM);
    return 0;
}

void *weft_node_map(const weft_node_memory *node, uint64_t offset, int64_t bytes)
{
    void *address =
        mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, node->file, (off_t)offset);
    if (address == MAP_FAILED) {
        weft_error_record(WEFT_ERR_NO_MEM, "cannot map %lld bytes of shared memory: %s", (long long)bytes,
                          strerror(errno));
        return NULL;
    }
    madvise(address, (size_t)bytes, MADV_DONTFORK);
    return address;
}

void *weft_node_map_or_end(const weft_node_memory *node, uint64_t offset, int64_t bytes)
{
    if (!offset)
        weft_fatal(WEFT_ERR_NO_MEM, NO_ROOM);
    void *address = weft_node_map(node, offset, bytes);
    if (!address)
        weft_fatal(WEFT_ERR_NO_MEM, "%s", weft_error_cause(WEFT_ERR_NO_MEM));
    return address;
}

void weft_node_unmap(void *address, int64_t bytes) { munmap(address, (size_t)bytes); }

void weft_node_discard(const weft_node_memory *node, uint64_t offset, int64_t bytes)
{
    fallocate(node->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
              weft_round_up(bytes, WEFT_GRANULE));
}

static uint64_t meet(const weft_node_memory *node, uint64_t key, uint64_t subkey, int users, int64_t bytes)
{
    weft_node_header *header = node->header;
    weft_meeting *meeting = header->meetings, *end = meeting + header->meeting_count;
    while (meeting < end && (meeting->key[0] != key || meeting->key[1] != subkey))
        meeting++;
    if (meeting == end) {
        if (header->meeting_count == WEFT_MAX_MEETINGS)
            weft_fatal(WEFT_ERR_NO_MEM, "over %d collective operations wait for other ranks to start them",
                       WEFT_MAX_MEETINGS);
        *meeting = (weft_meeting){{key, subkey}, weft_node_reserve(node, bytes), users};
        header->meeting_count++;
    }
    uint64_t offset = meeting->offset;
    if (--meeting->missing == 0)
        *meeting = header->meetings[--header->meeting_count];
    return offset;
}

weft_commons weft_commons_join(const weft_node_memory *node, uint64_t key, uint64_t subkey, int users, int64_t bytes)
{
    weft_spinlock_acquire(&node->header->meetings_lock);
    uint64_t offset = meet(node, key, subkey, users, bytes);
    weft_spinlock_release(&node->header->meetings_lock);
    return (weft_commons){weft_node_map_or_end(node, offset, bytes), offset, bytes};
}

void weft_commons_leave(const weft_node_memory *node, const weft_commons *commons, int users)
{
    bool last = atomic_fetch_add((_Atomic int32_t *)commons->address, 1) == users - 1;
    weft_node_unmap(commons->address, commons->bytes);
    if (last)
        weft_node_discard(node, commons->offset, commons->bytes);
}

void weft_member_wake_slowly(weft_member *member)
{
    /* One waker pays for the system call. Both steps are sequentially consistent, as are a sleeper's. */
    if (!atomic_exchange(&member->asleep, 0))
        return;
    atomic_fetch_add(&member->bell, 1);
    weft_futex_wake(&member->bell);
}

void weft_member_call_helper(weft_member *member)
{
    /* Pairs with the helper's exchange: it either sees what the caller wrote, or is called again. */
    if (!atomic_exchange(&member->helper_called, 1))
        weft_futex_wake(&member->helper_called);
}
