#include "mpi/io/view.h"

/* How the runs of a piece follow each other. */
typedef struct {
    int64_t runs;
    int64_t first, last, end; /* where the first run and the last begin, and where the last ends */
    bool overlaps, descends;
} survey;

static survey shifted(survey s, int64_t by)
{
    return (survey){s.runs, s.first + by, s.last + by, s.end + by, s.overlaps, s.descends};
}

static survey joined(survey a, survey b)
{
    return (survey){a.runs + b.runs,
                    a.first,
                    b.last,
                    b.end,
                    a.overlaps || b.overlaps || b.first < a.end,
                    a.descends || b.descends || b.first < a.last};
}

static survey survey_of(weft_piece piece)
{
    const weft_shape *shape = piece.shape;
    survey whole = {.runs = 1, .end = piece.size};
    if (shape && shape->items) {
        for (const weft_item *item = shape->items; item < shape->items + shape->count; item++) {
            survey next = survey_of((weft_piece){item->offset, item[1].start - item->start, item->shape});
            whole = item == shape->items ? next : joined(whole, next);
        }
    } else if (shape) { /* all copies follow each other as the second does the first */
        survey one = survey_of(shape->child);
        whole = shifted(joined(one, shifted(one, shape->stride)), (shape->count - 2) * shape->stride);
        whole.first = one.first;
        whole.runs = one.runs * shape->count;
    }
    return shifted(whole, piece.offset);
}

int64_t weft_layout_run_bytes(const weft_layout *layout)
{
    return layout->dense ? INT64_MAX : layout->piece.size / survey_of(layout->piece).runs;
}

static int check_displacements(const weft_type *type, const char *name, bool writable)
{
    survey s = survey_of(type->layout->piece);
    if (s.first < 0 || s.descends)
        return WEFT_FAIL(WEFT_ERR_IO, "%s has %s displacements", name, s.first < 0 ? "negative" : "decreasing");
    if (s.overlaps && writable)
        return WEFT_FAIL(WEFT_ERR_IO, "%s overlaps itself, and the file is open for writing", name);
    return WEFT_SUCCESS;
}

static int check_tile(const weft_view *view, bool writable)
{
    int64_t size = weft_type_size(view->tile);
    if (size % view->unit)
        return WEFT_FAIL(WEFT_ERR_TYPE, "filetype has %lld bytes, and so is not made of etypes of %lld",
                         (long long)size, (long long)view->unit);
    if (size && weft_type_extent(view->tile) < 0)
        return WEFT_FAIL(WEFT_ERR_IO, "filetype has a negative extent");
    return check_displacements(view->tile, "filetype", writable);
}

static void describe_tiling(weft_view *view)
{
    const weft_type *tile = view->tile;
    int64_t size = weft_type_size(tile), extent = weft_type_extent(tile);
    int64_t room = INT64_MAX - view->displacement - tile->true_lb - tile->true_extent;
    view->limit = size && room >= 0 ? size * weft_max(room / weft_max(extent, size), 1) : 0;
    view->run_bytes = weft_layout_run_bytes(tile->layout);
    view->ordered = !survey_of(tile->layout->piece).overlaps && tile->true_extent <= extent;
}

int weft_view_begin(weft_view *view, bool writable)
{
    WEFT_TRY(weft_datarep_size(view->datarep, view->etype, &view->unit));
    if (!view->unit)
        return WEFT_FAIL(WEFT_ERR_TYPE, "etype is empty");
    WEFT_TRY(check_displacements(view->etype, "etype", writable));
    WEFT_TRY(weft_datarep_stored_type(view->datarep, view->filetype, &view->tile));
    int error = check_tile(view, writable);
    if (error) {
        weft_type_drop(view->tile);
        return error;
    }
    describe_tiling(view);
    weft_type_hold(view->etype);
    weft_type_hold(view->filetype);
    return WEFT_SUCCESS;
}

void weft_view_end(weft_view *view)
{
    weft_type_drop(view->etype);
    weft_type_drop(view->filetype);
    weft_type_drop(view->tile);
}

void weft_view_walk(const weft_view *view, int64_t position, int64_t length, void (*visit)(void *state, weft_runs runs),
                    void *state)
{
    weft_layout *layout = view->tile->layout;
    weft_buffer tiles = {weft_offset(NULL, view->displacement), view->limit, layout};
    if (layout->dense)
        tiles = weft_bytes(weft_offset(tiles.base, layout->piece.offset), view->limit);
    weft_buffer_walk(&tiles, position, length, visit, state);
}

static void note_offset(void *offset, weft_runs runs) { *(int64_t *)offset = weft_runs_offset(runs); }

int64_t weft_view_offset(const weft_view *view, int64_t position)
{
    int64_t offset = view->displacement;
    weft_view_walk(view, position, view->limit > 0, note_offset, &offset);
    return offset;
}

int64_t weft_view_position(const weft_view *view, int64_t offset, int64_t low, int64_t high)
{
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (weft_view_offset(view, middle) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
