#include "base/object.h"

#include <pthread.h>

#include "base/error.h"
#include "base/memory.h"

/* Pages never move, so that a look-up needs no lock. */
enum { PAGE_ENTRIES = 4096, PAGES = 4096 };
typedef _Atomic(weft_object *) entry;

static _Atomic(entry *) pages[PAGES];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static WEFT_VECTOR(int32_t) free_indices;
static int32_t next_index = 1;

static int32_t take_index(void)
{
    if (free_indices.count)
        return free_indices.items[--free_indices.count];
    if (next_index == PAGES * PAGE_ENTRIES)
        weft_fatal(WEFT_ERR_NO_MEM, "more than %d handles are in use", next_index - 1);
    if (!pages[next_index / PAGE_ENTRIES])
        pages[next_index / PAGE_ENTRIES] = WEFT_NEW_ARRAY(entry, PAGE_ENTRIES);
    return next_index++;
}

int32_t weft_object_index(weft_object *object)
{
    if (object->index)
        return object->index;
    pthread_mutex_lock(&mutex);
    if (!object->index) {
        int32_t index = take_index();
        pages[index / PAGE_ENTRIES][index % PAGE_ENTRIES] = object;
        object->index = index;
    }
    pthread_mutex_unlock(&mutex);
    return object->index;
}

void *weft_object_find(weft_kind kind, int64_t index)
{
    entry *page = index > 0 && index < (int64_t)PAGES * PAGE_ENTRIES ? pages[index / PAGE_ENTRIES] : NULL;
    weft_object *object = page ? page[index % PAGE_ENTRIES] : NULL;
    return object && object->kind == kind ? object : NULL;
}

void weft_object_retire(weft_object *object)
{
    *(volatile uint32_t *)&object->kind = WEFT_KIND_NONE; /* volatile, or the free() that follows would drop it */
    int32_t index = object->index;
    if (index <= 0)
        return;
    pthread_mutex_lock(&mutex);
    pages[index / PAGE_ENTRIES][index % PAGE_ENTRIES] = NULL;
    WEFT_PUSH(&free_indices, index);
    pthread_mutex_unlock(&mutex);
    object->index = 0;
}
