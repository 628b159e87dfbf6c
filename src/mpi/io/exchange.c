#include "mpi/io/exchange.h"

#include "collective/collective.h"
#include "message/message.h"
#include "mpi/io/coverage.h"

enum {
    WINDOW_BYTES = 1 << 20,
    AGGREGATORS_PER_NODE = 4,
    LONG_RUN = 128 << 10, /* runs like this are as well moved by their owners */
    SPARSEST = 16,        /* so is data that fills less than one part in so many of its span */
    WINDOWS_AHEAD = 2,    /* how many of each aggregator's windows a rank has in flight */
};

/* Choosing aggregators */

typedef struct {
    int key, rank;
} keyed_rank;

static int by_key(const void *left, const void *right)
{
    const keyed_rank *a = left, *b = right;
    return a->key != b->key ? a->key - b->key : a->rank - b->rank;
}

weft_aggregation weft_aggregation_for(const weft_team *team)
{
    int size = team->context.size;
    weft_aggregation aggregation = {WINDOW_BYTES, 0, WEFT_NEW_ARRAY(int, size)};
    keyed_rank *all = WEFT_NEW_ARRAY(keyed_rank, size);
    for (int rank = 0; rank < size; rank++)
        all[rank] = (keyed_rank){weft_team_node_of(team, rank), rank};
    qsort(all, (size_t)size, sizeof *all, by_key);
    for (int i = 0, node = 0, place = 0; i < size; i++) { /* from the node to the place on it */
        place = i && all[i].key == node ? place + 1 : 0;
        node = all[i].key;
        all[i].key = place;
        aggregation.count += place < AGGREGATORS_PER_NODE;
    }
    qsort(all, (size_t)size, sizeof *all, by_key);
    for (int i = 0; i < size; i++)
        aggregation.ranks[i] = all[i].rank;
    free(all);
    return aggregation;
}

/* What each rank tells all others at the start. */
typedef struct {
    int64_t first, end; /* the offsets that its data span */
    int64_t bytes, runs;
    int32_t window_bytes, aggregators; /* none, if it cannot take part */
} summary;

/* One rank's data in one window, as either end sees it. Its messages are the count of runs, the runs and the data. */
typedef struct {
    int rank; /* of the other end */
    WEFT_VECTOR(weft_runs) runs;
    int64_t skip, bytes; /* its place in the transfer's memory */
    char *stage;         /* its packed bytes, if that memory is scattered */
    weft_request *count_message, *runs_message, *data_message;
} parcel;

typedef enum { AWAITING_COUNTS, AWAITING_RUNS, AWAITING_DATA } window_phase;

struct weft_exchange {
    weft_context *context;
    weft_transfer *transfer;
    int to_aggregator, from_aggregator; /* tags */
    summary own, *summaries;
    weft_request *gathering;

    const int *aggregators;
    int aggregator_count;
    int64_t window_bytes;
    int64_t first_window, end_window; /* the first aggregator has the first */

    /* Every rank offers its parcels in order, and retires them in order. */
    int64_t offered, retired, end_offered;
    parcel *outgoing;
    int depth;

    /* An aggregator serves one window at a time. */
    bool serving;
    int64_t window;
    window_phase phase;
    parcel *incoming;
    int incoming_count, settled;
    char *memory;
    uint64_t *coverage;
    weft_fault fault;

    /* At the end each aggregator tells every rank its fault, or that there was none. */
    weft_fault *verdicts;
    WEFT_VECTOR(weft_request *) verdict_messages;
};

/* Messages */

static weft_request *send_to(weft_exchange *x, int rank, int tag, weft_buffer buffer)
{
    if (weft_send_at_once(x->context, WEFT_COLLECTIVE_TRAFFIC, rank, tag, buffer))
        return NULL;
    weft_request *send = weft_request_for(x->context, WEFT_REQUEST_SEND | WEFT_REQUEST_COLLECTIVE, rank, tag, buffer);
    weft_send_start(send);
    return send;
}

static weft_request *receive_from(weft_exchange *x, int rank, int tag, weft_buffer buffer)
{
    weft_request *receive =
        weft_request_for(x->context, WEFT_REQUEST_RECEIVE | WEFT_REQUEST_COLLECTIVE, rank, tag, buffer);
    weft_receive_start(receive);
    return receive;
}

/* Whether *MESSAGE is done, and so freed, or was never there. */
static bool is_over(weft_request **message)
{
    if (*message && weft_request_done(*message)) {
        weft_request_free(*message);
        *message = NULL;
    }
    return !*message;
}

/* Parcels */

static weft_buffer count_buffer(parcel *p) { return weft_bytes(&p->runs.count, sizeof p->runs.count); }
static weft_buffer runs_buffer(parcel *p)
{
    return weft_bytes(p->runs.items, p->runs.count * (int64_t)sizeof(weft_runs));
}

static void note_runs(void *state, weft_runs runs) { WEFT_PUSH(&((parcel *)state)->runs, runs); }

/* Makes P this rank's own parcel in WINDOW. */
static void describe(const weft_exchange *x, parcel *p, int64_t window)
{
    const weft_transfer *t = x->transfer;
    int64_t end = t->position + t->memory.bytes, offset = window * x->window_bytes;
    int64_t first = weft_view_position(t->view, offset, t->position, end);
    end = weft_view_position(t->view, offset + x->window_bytes, first, weft_min(end, first + x->window_bytes));
    p->skip = first - t->position;
    p->bytes = end - first;
    p->runs.count = 0;
    weft_view_walk(t->view, first, p->bytes, note_runs, p);
}

/* The data of an own parcel, as contiguous bytes. */
static weft_buffer open_data(const weft_exchange *x, parcel *p)
{
    const weft_buffer *memory = &x->transfer->memory;
    if (!memory->layout)
        return weft_bytes(weft_offset(memory->base, p->skip), p->bytes);
    p->stage = weft_allocate(p->bytes);
    if (x->transfer->writing)
        weft_pack(memory, p->skip, p->bytes, p->stage);
    return weft_bytes(p->stage, p->bytes);
}

/* Ends the use of an own parcel, of which BYTES have moved. */
static void close_data(const weft_exchange *x, parcel *p, int64_t bytes)
{
    if (p->stage && !x->transfer->writing)
        weft_unpack(&x->transfer->memory, p->skip, bytes, p->stage);
    free(p->stage);
    p->stage = NULL;
    x->transfer->moved += bytes;
}

/* Every rank's part */

static int aggregator_of(const weft_exchange *x, int64_t window)
{
    return x->aggregators[(window - x->first_window) % x->aggregator_count];
}

static void offer(weft_exchange *x, parcel *p, int64_t window)
{
    p->rank = aggregator_of(x, window);
    if (p->rank == x->context->rank)
        return;
    describe(x, p, window);
    p->count_message = send_to(x, p->rank, x->to_aggregator, count_buffer(p));
    if (!p->bytes)
        return;
    p->runs_message = send_to(x, p->rank, x->to_aggregator, runs_buffer(p));
    p->data_message = x->transfer->writing ? send_to(x, p->rank, x->to_aggregator, open_data(x, p))
                                           : receive_from(x, p->rank, x->from_aggregator, open_data(x, p));
}

static bool retire(weft_exchange *x, parcel *p)
{
    if (!is_over(&p->count_message) || !is_over(&p->runs_message) ||
        (p->data_message && !weft_request_done(p->data_message)))
        return false;
    if (p->data_message && !x->transfer->writing) /* the file may have ended */
        p->bytes = p->data_message->status.bytes;
    is_over(&p->data_message);
    close_data(x, p, p->bytes);
    p->bytes = 0;
    return true;
}

/* Only now, since these receives must not take a read's data. */
static void await_verdicts(weft_exchange *x)
{
    x->verdicts = WEFT_NEW_ARRAY(weft_fault, x->aggregator_count);
    for (int i = 0; i < x->aggregator_count; i++)
        if (x->aggregators[i] != x->context->rank)
            WEFT_PUSH(&x->verdict_messages, receive_from(x, x->aggregators[i], x->from_aggregator,
                                                         weft_bytes(&x->verdicts[i], sizeof(weft_fault))));
}

static bool advance_own_parcels(weft_exchange *x)
{
    for (bool progressed = false;; progressed = true) {
        if (x->offered < x->end_offered && x->offered - x->retired < x->depth) {
            offer(x, &x->outgoing[x->offered % x->depth], x->offered);
            x->offered++;
        } else if (x->retired < x->offered && retire(x, &x->outgoing[x->retired % x->depth])) {
            x->retired++;
        } else if (x->retired == x->end_offered && !x->verdicts) {
            await_verdicts(x);
        } else {
            return progressed;
        }
    }
}

/* An aggregator's part */

static int64_t window_offset(const weft_exchange *x) { return x->window * x->window_bytes; }

static void open_window(weft_exchange *x)
{
    x->phase = AWAITING_COUNTS;
    x->incoming_count = 0;
    for (int rank = 0; rank < x->context->size; rank++) {
        const summary *s = &x->summaries[rank];
        if (!s->bytes || s->end <= window_offset(x) || s->first >= window_offset(x) + x->window_bytes)
            continue;
        parcel *p = &x->incoming[x->incoming_count++];
        p->rank = rank;
        if (rank == x->context->rank)
            describe(x, p, x->window);
        else
            p->count_message = receive_from(x, rank, x->to_aggregator, count_buffer(p));
    }
}

static void receive_runs(weft_exchange *x)
{
    for (parcel *p = x->incoming; p < x->incoming + x->incoming_count; p++)
        if (p->rank != x->context->rank && p->runs.count) {
            WEFT_RESERVE(&p->runs, p->runs.count);
            p->runs_message = receive_from(x, p->rank, x->to_aggregator, runs_buffer(p));
        }
    x->phase = AWAITING_RUNS;
}

/* Where a parcel's bytes below the offset END lie in the window. */
static weft_layout *layout_of(const weft_exchange *x, const parcel *p, int64_t end)
{
    weft_joiner joiner = {0};
    for (const weft_runs *r = p->runs.items; r < p->runs.items + p->runs.count; r++) {
        int64_t at = weft_runs_offset(*r) - window_offset(x), room = end - weft_runs_offset(*r);
        int64_t whole = room < r->size ? 0 : r->count == 1 ? 1 : weft_min((room - r->size) / r->stride + 1, r->count);
        weft_joiner_add(&joiner, weft_piece_repeat((weft_piece){at, r->size, NULL}, whole, r->stride));
        if (whole < r->count)
            weft_joiner_add(&joiner, (weft_piece){at + whole * r->stride, weft_max(room - whole * r->stride, 0), NULL});
    }
    return weft_layout_create(weft_joiner_finish(&joiner), x->window_bytes);
}

static void move_data(weft_exchange *x, parcel *p, int64_t end)
{
    bool writing = x->transfer->writing;
    weft_layout *layout = layout_of(x, p, end);
    weft_buffer place = weft_buffer_of(x->memory, 1, layout);
    if (p->rank == x->context->rank) {
        weft_buffer own = open_data(x, p);
        weft_buffer_copy(writing ? &place : &own, writing ? &own : &place);
        close_data(x, p, place.bytes);
    } else {
        p->data_message = writing ? receive_from(x, p->rank, x->to_aggregator, place)
                                  : send_to(x, p->rank, x->from_aggregator, place);
    }
    weft_layout_drop(layout);
}

/* The offsets that the window's parcels span. */
static weft_span used_span(const weft_exchange *x)
{
    weft_span span = {window_offset(x) + x->window_bytes, window_offset(x)};
    for (const parcel *p = x->incoming; p < x->incoming + x->incoming_count; p++)
        if (p->runs.count) {
            weft_runs last = p->runs.items[p->runs.count - 1];
            span.first = weft_min(span.first, weft_runs_offset(p->runs.items[0]));
            span.end = weft_max(span.end, weft_runs_offset(last) + (last.count - 1) * last.stride + last.size);
        }
    return span;
}

/* After a fault the windows still go round, so that no rank waits for ever, but the file is left alone. */
static int64_t move_stored(weft_exchange *x, int64_t first, int64_t end)
{
    if (x->fault.number || first >= end)
        return 0;
    return weft_storage_move(x->transfer->storage, x->transfer->writing, x->memory + (first - window_offset(x)),
                             end - first, first, &x->fault);
}

static void start_data(weft_exchange *x)
{
    weft_span span = used_span(x);
    if (!x->transfer->writing)
        span.end = span.first + move_stored(x, span.first, span.end);
    for (int own = 0; own < 2; own++) /* the others can get on while this rank copies its own */
        for (parcel *p = x->incoming; p < x->incoming + x->incoming_count; p++)
            if (p->runs.count && (p->rank == x->context->rank) == own)
                move_data(x, p, span.end);
    x->phase = AWAITING_DATA;
}

/* Writes each covered stretch by itself. Reading the holes in and writing them back could undo another's write. */
static void write_window(weft_exchange *x)
{
    weft_span span = used_span(x);
    int64_t base = window_offset(x), first = span.first - base, end = span.end - base;
    if (first >= end)
        return;
    memset(x->coverage + first / 64, 0, (size_t)(end / 64 - first / 64 + 1) * sizeof *x->coverage);
    for (const parcel *p = x->incoming; p < x->incoming + x->incoming_count; p++)
        for (const weft_runs *r = p->runs.items; r < p->runs.items + p->runs.count; r++)
            for (int64_t i = 0, at = weft_runs_offset(*r) - base; i < r->count; i++)
                weft_coverage_add(x->coverage, at + i * r->stride, at + i * r->stride + r->size);
    while (first < end) {
        int64_t hole = weft_coverage_find(x->coverage, first, end, false);
        move_stored(x, base + first, base + hole);
        first = weft_coverage_find(x->coverage, hole, end, true);
    }
}

static void close_window(weft_exchange *x)
{
    if (x->transfer->writing)
        write_window(x);
    x->window += x->aggregator_count;
    x->serving = x->window < x->end_window;
    if (x->serving) {
        open_window(x);
        return;
    }
    for (int rank = 0; rank < x->context->size; rank++)
        if (rank != x->context->rank)
            WEFT_PUSH(&x->verdict_messages,
                      send_to(x, rank, x->from_aggregator, weft_bytes(&x->fault, sizeof x->fault)));
}

static bool advance_window(weft_exchange *x)
{
    for (; x->settled < x->incoming_count; x->settled++) {
        parcel *p = &x->incoming[x->settled];
        if (!is_over(&p->count_message) || !is_over(&p->runs_message) || !is_over(&p->data_message))
            return false;
    }
    x->settled = 0;
    if (x->phase == AWAITING_COUNTS)
        receive_runs(x);
    else if (x->phase == AWAITING_RUNS)
        start_data(x);
    else
        close_window(x);
    return true;
}

/* The whole */

static summary summarise(const weft_transfer *t, const weft_aggregation *aggregation)
{
    summary s = {.bytes = t->memory.bytes, .window_bytes = (int32_t)aggregation->window_bytes};
    if (s.bytes) {
        weft_span span = weft_transfer_span(t);
        s.first = span.first;
        s.end = span.end;
        s.runs = s.end - s.first == s.bytes ? 1 : s.bytes / t->view->run_bytes + 1;
    }
    if (!s.bytes || (t->view->ordered && s.end < INT64_MAX / 2))
        s.aggregators = aggregation->count;
    return s;
}

weft_exchange *weft_exchange_begin(weft_team *team, const weft_aggregation *aggregation, weft_transfer *transfer)
{
    weft_exchange *x = WEFT_NEW(weft_exchange);
    x->context = &team->context;
    x->transfer = transfer;
    x->to_aggregator = weft_team_next_tag(team);
    x->from_aggregator = weft_team_next_tag(team);
    x->aggregators = aggregation->ranks;
    x->own = summarise(transfer, aggregation);
    x->summaries = WEFT_NEW_ARRAY(summary, team->context.size);
    weft_schedule *schedule = weft_schedule_for(NULL, team, WEFT_NONBLOCKING);
    weft_blocks blocks = weft_even_bytes(x->summaries, sizeof x->own);
    weft_plan_allgather(schedule, weft_bytes(&x->own, sizeof x->own), &blocks);
    weft_schedule_launch(schedule, &x->gathering);
    return x;
}

/* Sums up all ranks' transfers in *ALL, and tells whether they are short runs that lie among each other. */
static bool is_worthwhile(const weft_exchange *x, summary *all)
{
    *all = (summary){.first = INT64_MAX};
    double spans = 0;
    for (const summary *s = x->summaries; s < x->summaries + x->context->size; s++) {
        if (!s->aggregators)
            return false;
        if (!s->bytes)
            continue;
        *all = (summary){weft_min(all->first, s->first), weft_max(all->end, s->end), all->bytes + s->bytes,
                         all->runs + s->runs};
        spans += (double)(s->end - s->first);
    }
    int64_t span = all->end - all->first;
    return all->bytes && spans > (double)span && all->bytes / all->runs < LONG_RUN && span / SPARSEST <= all->bytes;
}

static void start_serving(weft_exchange *x, int64_t window)
{
    x->serving = true;
    x->window = window;
    x->incoming = WEFT_NEW_ARRAY(parcel, x->context->size);
    x->memory = weft_allocate(x->window_bytes);
    if (x->transfer->writing)
        x->coverage = weft_allocate(weft_coverage_bytes(x->window_bytes));
    open_window(x);
}

static void start(weft_exchange *x, const summary *all)
{
    x->window_bytes = x->summaries[0].window_bytes;
    x->first_window = all->first / x->window_bytes;
    x->end_window = weft_divide_up(all->end, x->window_bytes);
    x->aggregator_count = (int)weft_min(x->summaries[0].aggregators, x->end_window - x->first_window);
    x->offered = x->retired = x->own.first / x->window_bytes;
    x->end_offered = weft_divide_up(x->own.end, x->window_bytes);
    x->depth = WINDOWS_AHEAD * x->aggregator_count;
    x->outgoing = WEFT_NEW_ARRAY(parcel, x->depth);
    if (x->transfer->writing && x->context->rank == x->aggregators[0] && all->bytes >= all->end - all->first)
        weft_storage_reserve(x->transfer->storage, (weft_span){all->first, all->end});
    for (int i = 0; i < x->aggregator_count; i++)
        if (x->aggregators[i] == x->context->rank)
            start_serving(x, x->first_window + i);
}

/* Gives the transfer the earliest fault of any aggregator. It counts only the bytes before that. */
static void conclude(weft_exchange *x)
{
    weft_transfer *t = x->transfer;
    t->fault = x->fault;
    for (const weft_fault *f = x->verdicts; f < x->verdicts + x->aggregator_count; f++)
        if (f->number && (!t->fault.number || f->offset < t->fault.offset))
            t->fault = *f;
    if (t->fault.number)
        t->moved = weft_view_position(t->view, t->fault.offset, t->position, t->position + t->moved) - t->position;
}

weft_exchange_state weft_exchange_advance(weft_exchange *x, bool *progressed)
{
    if (x->gathering) {
        if (!is_over(&x->gathering))
            return WEFT_EXCHANGE_RUNNING;
        summary all;
        *progressed = true;
        if (!is_worthwhile(x, &all))
            return WEFT_EXCHANGE_DECLINED;
        start(x, &all);
    }
    *progressed |= advance_own_parcels(x);
    *progressed |= x->serving && advance_window(x);
    if (x->serving || !x->verdicts)
        return WEFT_EXCHANGE_RUNNING;
    for (; x->verdict_messages.count; x->verdict_messages.count--)
        if (!is_over(&x->verdict_messages.items[x->verdict_messages.count - 1]))
            return WEFT_EXCHANGE_RUNNING;
    conclude(x);
    *progressed = true;
    return WEFT_EXCHANGE_DONE;
}

static void free_parcels(parcel *parcels, int count)
{
    for (int i = 0; parcels && i < count; i++)
        free(parcels[i].runs.items);
    free(parcels);
}

void weft_exchange_free(weft_exchange *x)
{
    free_parcels(x->outgoing, x->depth);
    free_parcels(x->incoming, x->context->size);
    free(x->summaries);
    free(x->memory);
    free(x->coverage);
    free(x->verdicts);
    free(x->verdict_messages.items);
    free(x);
}
