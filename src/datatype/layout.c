#include "datatype/layout.h"

#include "base/memory.h"

static weft_piece hold(weft_piece piece)
{
    if (piece.shape && atomic_load_explicit(&piece.shape->references, memory_order_relaxed))
        atomic_fetch_add_explicit(&piece.shape->references, 1, memory_order_relaxed);
    return piece;
}

static void drop(weft_shape *shape)
{
    if (!shape || !atomic_load_explicit(&shape->references, memory_order_relaxed) ||
        atomic_fetch_sub_explicit(&shape->references, 1, memory_order_acq_rel) != 1) /* as in weft_layout_drop() */
        return;
    for (int64_t i = 0; shape->items && !shape->only_runs && i < shape->count; i++)
        drop(shape->items[i].shape);
    drop(shape->child.shape);
    free(shape->items);
    free(shape);
}

static weft_shape *new_shape(int64_t count)
{
    weft_shape *shape = WEFT_NEW(weft_shape);
    atomic_init(&shape->references, 1);
    shape->count = count;
    return shape;
}

weft_piece weft_piece_repeat(weft_piece piece, int64_t count, int64_t stride)
{
    if (count == 0 || piece.size == 0) {
        drop(piece.shape);
        return (weft_piece){0};
    }
    if (count == 1 || (!piece.shape && stride == piece.size))
        return (weft_piece){piece.offset, piece.size * count, piece.shape};
    weft_shape *inner = piece.shape, *shape = new_shape(count);
    if (inner && !inner->items && inner->count * inner->stride == stride) { /* the inner loop just goes on */
        shape->count *= inner->count;
        shape->stride = inner->stride;
        shape->child = hold(inner->child);
        drop(inner);
    } else {
        shape->stride = stride;
        shape->child = (weft_piece){0, piece.size, inner};
    }
    return (weft_piece){piece.offset, piece.size * count, shape};
}

weft_piece weft_piece_of(const weft_layout *layout, int64_t count, int64_t offset)
{
    weft_piece piece = weft_piece_repeat(hold(layout->piece), count, layout->extent);
    piece.offset += offset;
    return piece;
}

void weft_joiner_add(weft_joiner *joiner, weft_piece piece)
{
    if (piece.size == 0)
        return;
    weft_item last = joiner->count ? joiner->items[joiner->count - 1] : (weft_item){0};
    if (!joiner->count || last.shape || piece.shape || last.offset + joiner->size - last.start != piece.offset)
        WEFT_PUSH(joiner, (weft_item){piece.offset, joiner->size, piece.shape});
    joiner->size += piece.size;
}

/* Whether the items are copies of the first at one stride. */
static bool is_regular(const weft_item *items, int64_t count)
{
    for (int64_t i = 1; i < count; i++)
        if (items[i].shape != items[0].shape || items[i + 1].start - items[i].start != items[1].start ||
            items[i].offset - items[i - 1].offset != items[1].offset - items[0].offset)
            return false;
    return true;
}

static weft_piece make_list(weft_item *items, int64_t count)
{
    weft_shape *shape = new_shape(count);
    shape->items = items;
    shape->only_runs = true;
    shape->run_size = items[1].start;
    for (int64_t i = 0; i < count; i++) {
        shape->only_runs &= !items[i].shape;
        if (items[i].shape || items[i + 1].start - items[i].start != shape->run_size)
            shape->run_size = 0;
    }
    return (weft_piece){0, items[count].start, shape};
}

weft_piece weft_joiner_finish(weft_joiner *joiner)
{
    int64_t count = joiner->count;
    if (count == 0)
        return (weft_piece){0};
    WEFT_PUSH(joiner, (weft_item){.start = joiner->size});
    weft_item *items = joiner->items;
    if (!is_regular(items, count))
        return make_list(items, count);
    for (int64_t i = 1; i < count; i++)
        drop(items[i].shape);
    weft_piece first = {items[0].offset, items[1].start, items[0].shape};
    int64_t stride = items[1].offset - items[0].offset;
    free(items);
    return weft_piece_repeat(first, count, stride);
}

weft_layout *weft_layout_create(weft_piece piece, int64_t extent)
{
    weft_layout *layout = WEFT_NEW(weft_layout);
    layout->piece = piece;
    layout->extent = extent;
    layout->dense = !piece.shape && (piece.size == extent || piece.size == 0);
    atomic_init(&layout->references, 1);
    return layout;
}

void weft_layout_destroy(weft_layout *layout)
{
    drop(layout->piece.shape);
    free(layout);
}
