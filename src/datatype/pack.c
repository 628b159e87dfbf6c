#include "datatype/pack.h"

#include "base/memory.h"

/* A stage fits in the first-level cache beside the data that pass through it. */
enum { STAGE_BYTES = 8192, FETCH_AHEAD = 4096, STRUCTS_AT_ONCE = 64, MOST_FIELDS = 16 };

/* With a constant SIZE this is the loop that one would write by hand. */
WEFT_INLINE void move_runs(char *to, int64_t to_stride, const char *from, int64_t from_stride, int64_t count,
                           size_t size)
{
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, size);
}

static void move_strided(char *to, int64_t to_stride, const char *from, int64_t from_stride, int64_t count,
                         int64_t size)
{
    switch (size) {
#define FIXED(bytes) \
    case bytes: \
        move_runs(to, to_stride, from, from_stride, count, bytes); \
        return;
        FIXED(1)
        FIXED(2)
        FIXED(4)
        FIXED(8)
        FIXED(12)
        FIXED(16)
        FIXED(24)
        FIXED(32)
        FIXED(64)
#undef FIXED
    default:
        for (int64_t i = 0; i < count; i++)
            weft_copy(to + i * to_stride, from + i * from_stride, size);
    }
}

/* Stores limit a gather of 8-byte runs, so this joins two into each. */
static void gather_words(weft_runs runs, char *packed)
{
    typedef uint64_t pair __attribute__((vector_size(16)));
    int64_t even = runs.count & ~1;
#pragma GCC unroll 4
    for (int64_t i = 0; i < even; i += 2) {
        uint64_t first, second;
        memcpy(&first, runs.address + i * runs.stride, 8);
        memcpy(&second, runs.address + (i + 1) * runs.stride, 8);
        memcpy(packed + i * 8, &(pair){first, second}, 16);
    }
    if (even < runs.count)
        memcpy(packed + even * 8, runs.address + even * runs.stride, 8);
}

void weft_runs_gather(weft_runs runs, char *packed)
{
    if (runs.size == 8) {
        gather_words(runs, packed);
        return;
    }
    move_strided(packed, runs.size, runs.address, runs.stride, runs.count, runs.size);
}
void weft_runs_scatter(weft_runs runs, const char *packed)
{
    move_strided(runs.address, runs.stride, packed, runs.size, runs.count, runs.size);
}

/* One traversal serves packing, unpacking and visiting. */
typedef struct {
    enum { PACK, UNPACK, VISIT } action;
    char *packed;
    void (*visit)(void *state, weft_runs runs);
    void *state;
} walker;

static void walk(walker *w, char *address, const weft_shape *shape, int64_t skip, int64_t length);

static void emit(walker *w, weft_runs runs)
{
    if (w->action == VISIT) {
        w->visit(w->state, runs);
        return;
    }
    if (w->action == PACK)
        weft_runs_gather(runs, w->packed);
    else
        weft_runs_scatter(runs, w->packed);
    w->packed += runs.size * runs.count;
}

/* Moves an array of structures field by field, so that each inner loop has one size. */
static void move_structs(walker *w, char *address, int64_t stride, int64_t count, const weft_shape *list)
{
    int64_t size = list->items[list->count].start;
    for (int64_t first = 0; first < count; first += STRUCTS_AT_ONCE) {
        int64_t batch = weft_min(STRUCTS_AT_ONCE, count - first);
        for (const weft_item *item = list->items; item < list->items + list->count; item++) {
            char *field = weft_offset(address, first * stride + item->offset), *packed = w->packed + item->start;
            if (w->action == PACK)
                move_strided(packed, size, field, stride, batch, item[1].start - item->start);
            else
                move_strided(field, stride, packed, size, batch, item[1].start - item->start);
        }
        w->packed += batch * size;
    }
}

static void walk_whole_copies(walker *w, char *address, const weft_piece *child, int64_t stride, int64_t count)
{
    const weft_shape *shape = child->shape;
    if (!shape)
        emit(w, (weft_runs){address, child->size, stride, count});
    else if (w->action != VISIT && shape->only_runs && shape->count <= MOST_FIELDS)
        move_structs(w, address, stride, count, shape);
    else if (!shape->items && !shape->child.shape)
        for (int64_t i = 0; i < count; i++)
            emit(w, (weft_runs){weft_offset(address, i * stride + shape->child.offset), shape->child.size,
                                shape->stride, shape->count});
    else
        for (int64_t i = 0; i < count; i++)
            walk(w, weft_offset(address, i * stride), shape, 0, child->size);
}

static void walk_copies(walker *w, char *address, const weft_piece *child, int64_t stride, int64_t skip, int64_t length)
{
    int64_t index = skip / child->size, within = skip % child->size;
    address = weft_offset(address, child->offset + index * stride);
    if (within) {
        int64_t head = weft_min(length, child->size - within);
        walk(w, address, child->shape, within, head);
        address = weft_offset(address, stride);
        length -= head;
    }
    int64_t whole = length / child->size, tail = length % child->size;
    if (whole)
        walk_whole_copies(w, address, child, stride, whole);
    if (tail)
        walk(w, weft_offset(address, whole * stride), child->shape, 0, tail);
}

/* The item that holds the packed byte AT. */
static const weft_item *find_item(const weft_shape *list, int64_t at)
{
    if (list->run_size)
        return &list->items[at / list->run_size];
    int64_t low = 0, high = list->count;
    while (high - low > 1) {
        int64_t middle = (low + high) / 2;
        *(list->items[middle].start <= at ? &low : &high) = middle;
    }
    return &list->items[low];
}

/* SIZE is the size of every run, or 0 if they differ. */
WEFT_INLINE void move_items(walker *w, char *address, const weft_item *item, const weft_item *end, size_t size)
{
    char *packed = w->packed;
    bool packing = w->action == PACK;
    for (; item < end; item++) {
        int64_t bytes = size ? (int64_t)size : item[1].start - item->start;
        char *run = weft_offset(address, item->offset);
        if (size)
            packing ? memcpy(packed, run, size) : memcpy(run, packed, size);
        else
            weft_copy(packing ? packed : run, packing ? run : packed, bytes);
        packed += bytes;
    }
    w->packed = packed;
}

static void walk_whole_items(walker *w, char *address, const weft_shape *list, const weft_item *item,
                             const weft_item *end)
{
    if (w->action == VISIT || !list->only_runs)
        for (; item < end; item++)
            walk(w, weft_offset(address, item->offset), item->shape, 0, item[1].start - item->start);
    else if (list->run_size == 4)
        move_items(w, address, item, end, 4);
    else if (list->run_size == 8)
        move_items(w, address, item, end, 8);
    else
        move_items(w, address, item, end, 0);
}

static void walk_list(walker *w, char *address, const weft_shape *list, int64_t skip, int64_t length)
{
    int64_t end = skip + length;
    const weft_item *first = skip ? find_item(list, skip) : list->items;
    const weft_item *last = end == list->items[list->count].start ? list->items + list->count : find_item(list, end);
    if (skip > first->start) {
        walk(w, weft_offset(address, first->offset), first->shape, skip - first->start,
             weft_min(end, first[1].start) - skip);
        if (first++ == last)
            return;
    }
    walk_whole_items(w, address, list, first, last);
    if (end > last->start)
        walk(w, weft_offset(address, last->offset), last->shape, 0, end - last->start);
}

static void walk(walker *w, char *address, const weft_shape *shape, int64_t skip, int64_t length)
{
    if (!shape)
        emit(w, (weft_runs){weft_offset(address, skip), length, length, 1});
    else if (shape->items)
        walk_list(w, address, shape, skip, length);
    else
        walk_copies(w, address, &shape->child, shape->stride, skip, length);
}

static void walk_buffer(walker *w, const weft_buffer *buffer, int64_t skip, int64_t length)
{
    if (length == 0)
        return;
    if (buffer->layout)
        walk_copies(w, buffer->base, &buffer->layout->piece, buffer->layout->extent, skip, length);
    else
        walk(w, buffer->base, NULL, skip, length);
}

void weft_buffer_walk(const weft_buffer *buffer, int64_t skip, int64_t length,
                      void (*visit)(void *state, weft_runs runs), void *state)
{
    walk_buffer(&(walker){.action = VISIT, .visit = visit, .state = state}, buffer, skip, length);
}

void weft_pack_scattered(const weft_buffer *buffer, int64_t skip, int64_t length, char *packed)
{
    walk_buffer(&(walker){.action = PACK, .packed = packed}, buffer, skip, length);
}

void weft_unpack_scattered(const weft_buffer *buffer, int64_t skip, int64_t length, const char *packed)
{
    /* Another core may hold these lines, and small loads would fetch only a few at a time until the stream is seen. */
    for (int64_t at = 0; at < weft_min(length, FETCH_AHEAD); at += WEFT_LINE)
        __builtin_prefetch(packed + at);
    walk_buffer(&(walker){.action = UNPACK, .packed = (char *)packed}, buffer, skip, length);
}

/* A small store must first fetch its line from the core that holds it. A long memcpy replaces whole lines without
 * fetching them, which is worth an extra copy within the cache. */
void weft_pack_shared(const weft_buffer *buffer, int64_t skip, int64_t length, char *packed)
{
    if (!buffer->layout || length < 1024) {
        weft_pack(buffer, skip, length, packed);
        return;
    }
    _Alignas(WEFT_LINE) char stage[STAGE_BYTES];
    for (int64_t done = 0; done < length; done += STAGE_BYTES) {
        int64_t bytes = weft_min(STAGE_BYTES, length - done);
        weft_pack_scattered(buffer, skip + done, bytes, stage);
        memcpy(packed + done, stage, (size_t)bytes);
    }
}

void weft_buffer_copy(const weft_buffer *to, const weft_buffer *from)
{
    int64_t length = weft_min(to->bytes, from->bytes);
    if (!from->layout) {
        if (to->layout || to->base != from->base)
            weft_unpack(to, 0, length, from->base);
    } else if (!to->layout) {
        weft_pack_scattered(from, 0, length, to->base);
    } else {
        _Alignas(WEFT_LINE) char stage[STAGE_BYTES];
        for (int64_t done = 0; done < length; done += STAGE_BYTES) {
            int64_t bytes = weft_min(STAGE_BYTES, length - done);
            weft_pack_scattered(from, done, bytes, stage);
            weft_unpack_scattered(to, done, bytes, stage);
        }
    }
}

char *weft_buffer_snapshot(const weft_buffer *buffer)
{
    char *copy = weft_allocate(buffer->bytes);
    weft_pack(buffer, 0, buffer->bytes, copy);
    return copy;
}
