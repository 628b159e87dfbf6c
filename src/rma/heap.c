#include "rma/heap.h"

#include <pthread.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/machine.h"
#include "base/memory.h"

/* Small blocks have sizes that are powers of two, and are cut from slabs, since mappings are a limited resource. */
enum { SMALLEST_BLOCK = 64, CLASSES = 12, SLAB_BYTES = 2 << 20, PAGE = 4096, UNCHECKED_BYTES = 4 << 20 };

typedef struct {
    weft_extent extent;
    int class;   /* of a slab's blocks, or -1 */
    char *block; /* the one block of a mapping that is no slab */
} mapping;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static WEFT_VECTOR(mapping) mappings; /* by address */
static struct {
    WEFT_VECTOR(void *) freed;
    char *fresh, *end;
} classes[CLASSES];

int weft_heap_check_room(int64_t bytes)
{
    int64_t room = bytes > UNCHECKED_BYTES ? weft_machine_free_memory() : bytes;
    if (bytes > room)
        return WEFT_FAIL(WEFT_ERR_NO_MEM, "%lld bytes were asked for, and the machine or its cgroup can supply %lld",
                         (long long)bytes, (long long)room);
    return WEFT_SUCCESS;
}

/* The number of mappings that start at or before ADDRESS. */
static int64_t count_up_to(uint64_t address)
{
    int64_t low = 0, high = mappings.count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (mappings.items[middle].extent.address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static mapping *mapping_of(const void *memory, int64_t bytes)
{
    int64_t count = count_up_to((uintptr_t)memory);
    mapping *m = count ? &mappings.items[count - 1] : NULL;
    return m && (uintptr_t)memory + (uint64_t)bytes <= m->extent.address + (uint64_t)m->extent.bytes ? m : NULL;
}

static int add_mapping(const weft_node_memory *node, int64_t bytes, int class, mapping **result)
{
    WEFT_TRY(weft_heap_check_room(bytes));
    uint64_t offset = weft_node_reserve(node, bytes);
    char *address = offset ? weft_node_map(node, offset, bytes) : NULL;
    if (!address)
        return WEFT_ERR_NO_MEM;
    madvise(address, (size_t)bytes, MADV_DOFORK); /* a child may read the application's data */
    int64_t at = count_up_to((uintptr_t)address);
    WEFT_RESERVE(&mappings, mappings.count + 1);
    *result = &mappings.items[at];
    memmove(*result + 1, *result, (size_t)(mappings.count++ - at) * sizeof(mapping));
    **result = (mapping){{offset, (uintptr_t)address, bytes}, class, address};
    return WEFT_SUCCESS;
}

static int allocate(const weft_node_memory *node, int64_t bytes, int64_t alignment, void **memory)
{
    int class = 0;
    while (class < CLASSES && SMALLEST_BLOCK << class < weft_max(bytes, alignment))
        class ++;
    mapping *m;
    if (class == CLASSES || alignment > PAGE) {
        WEFT_TRY(weft_heap_check_room(bytes));
        WEFT_TRY(add_mapping(node, bytes + (alignment > PAGE ? alignment : 0), -1, &m));
        *memory = m->block = (char *)weft_round_up((int64_t)m->extent.address, weft_max(alignment, 1));
    } else if (classes[class].freed.count) {
        *memory = classes[class].freed.items[--classes[class].freed.count];
    } else {
        if (classes[class].fresh == classes[class].end) {
            WEFT_TRY(add_mapping(node, SLAB_BYTES, class, &m));
            classes[class].fresh = m->block;
            classes[class].end = m->block + SLAB_BYTES;
        }
        *memory = classes[class].fresh;
        classes[class].fresh += SMALLEST_BLOCK << class;
    }
    return WEFT_SUCCESS;
}

int weft_heap_allocate(const weft_node_memory *node, int64_t bytes, int64_t alignment, void **memory)
{
    pthread_mutex_lock(&mutex);
    int error = allocate(node, bytes, alignment, memory);
    pthread_mutex_unlock(&mutex);
    return error;
}

static int release(const weft_node_memory *node, char *memory)
{
    mapping *m = mapping_of(memory, 1);
    if (!m || (m->class < 0 ? memory != m->block : (memory - m->block) % (SMALLEST_BLOCK << m->class)))
        return WEFT_FAIL(WEFT_ERR_BASE, "%p did not come from this library's allocator", (void *)memory);
    if (m->class >= 0) {
        WEFT_PUSH(&classes[m->class].freed, memory);
        return WEFT_SUCCESS;
    }
    weft_node_unmap((void *)m->extent.address, m->extent.bytes);
    weft_node_discard(node, m->extent.offset, m->extent.bytes);
    memmove(m, m + 1, (size_t)(mappings.items + --mappings.count - m) * sizeof *m);
    return WEFT_SUCCESS;
}

int weft_heap_free(const weft_node_memory *node, void *memory)
{
    pthread_mutex_lock(&mutex);
    int error = release(node, memory);
    pthread_mutex_unlock(&mutex);
    return error;
}

weft_extent weft_heap_find(const void *memory, int64_t bytes)
{
    pthread_mutex_lock(&mutex);
    const mapping *m = mapping_of(memory, bytes);
    weft_extent extent = m ? m->extent : (weft_extent){0};
    pthread_mutex_unlock(&mutex);
    return extent;
}
