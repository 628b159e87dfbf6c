/* Building schedules. */
#include "collective/schedule.h"

weft_layout weft_byte_layout = {.piece.size = 1, .extent = 1, .dense = true};

void *weft_plan_scratch_slowly(weft_schedule *schedule, int64_t bytes)
{
    enum { HEADER = 32 }; /* keeps what follows aligned for any type */
    weft_cleanup *cleanup = weft_allocate(HEADER + bytes);
    *cleanup = (weft_cleanup){schedule->cleanups, free, cleanup};
    schedule->cleanups = cleanup;
    return (char *)cleanup + HEADER;
}

/* Cleanups run in reverse, so each runs before the memory that holds it is freed. */
void weft_plan_cleanup(weft_schedule *schedule, void (*function)(void *argument), void *argument)
{
    weft_cleanup *cleanup = weft_plan_scratch(schedule, sizeof *cleanup);
    *cleanup = (weft_cleanup){schedule->cleanups, function, argument};
    schedule->cleanups = cleanup;
}

static void drop_layout(void *layout) { weft_layout_drop(layout); }

void weft_plan_adopt(weft_schedule *schedule, weft_layout *layout) { weft_plan_cleanup(schedule, drop_layout, layout); }

void weft_plan_hold(weft_schedule *schedule, weft_layout *layout)
{
    if (schedule->form == WEFT_BLOCKING || !weft_layout_counted(layout) ||
        (schedule->cleanups && schedule->cleanups->argument == layout))
        return;
    weft_layout_hold(layout);
    weft_plan_adopt(schedule, layout);
}

static void keep_numbers(weft_schedule *schedule, weft_numbers *numbers)
{
    size_t bytes = (size_t)schedule->team->context.size * (numbers->wide ? sizeof(int64_t) : sizeof(int32_t));
    if (numbers->values)
        numbers->values = memcpy(weft_plan_scratch(schedule, (int64_t)bytes), numbers->values, bytes);
}

const weft_blocks *weft_plan_keep_blocks(weft_schedule *schedule, const weft_blocks *blocks)
{
    weft_plan_hold(schedule, blocks->layout);
    weft_blocks *kept = memcpy(weft_plan_scratch(schedule, sizeof *blocks), blocks, sizeof *blocks);
    if (schedule->form != WEFT_BLOCKING) { /* mpi4py, for one, frees its arrays as soon as the call returns */
        keep_numbers(schedule, &kept->counts);
        keep_numbers(schedule, &kept->displacements);
    }
    return kept;
}

WEFT_NOINLINE static void grow(weft_schedule *schedule)
{
    weft_step *steps = weft_plan_scratch(schedule, (schedule->capacity *= 4) * (int64_t)sizeof *steps);
    schedule->steps = memcpy(steps, schedule->steps, (size_t)schedule->count * sizeof *steps);
}

static weft_step *add_step(weft_schedule *schedule, int kind)
{
    if (schedule->count == schedule->capacity)
        grow(schedule);
    weft_step *step = &schedule->steps[schedule->count++];
    step->kind = kind;
    step->waits = schedule->next_waits || kind >= WEFT_STEP_COMBINE;
    schedule->next_waits = kind == WEFT_STEP_BOARD;
    return step;
}

static void add_message(weft_schedule *schedule, int kind, int rank, weft_buffer buffer)
{
    weft_step *step = add_step(schedule, kind);
    step->rank = rank;
    step->tag = schedule->tag;
    step->buffer = buffer;
    step->context = &schedule->team->context;
    if (buffer.layout)
        weft_plan_hold(schedule, buffer.layout);
}

void weft_plan_send(weft_schedule *schedule, const weft_circle *circle, int64_t position, weft_buffer buffer)
{
    add_message(schedule, WEFT_STEP_SEND, weft_circle_rank(circle, position), buffer);
}

void weft_plan_receive(weft_schedule *schedule, const weft_circle *circle, int64_t position, weft_buffer buffer)
{
    add_message(schedule, WEFT_STEP_RECEIVE, weft_circle_rank(circle, position), buffer);
}

void weft_plan_copy(weft_schedule *schedule, weft_buffer to, weft_buffer from)
{
    if (!from.bytes || (to.base == from.base && to.layout == from.layout))
        return;
    weft_step *step = add_step(schedule, WEFT_STEP_COPY);
    step->buffer = to;
    step->source = from;
    weft_plan_hold(schedule, to.layout);
    weft_plan_hold(schedule, from.layout);
}

void weft_plan_combine(weft_schedule *schedule, char *out, const char *left, const char *right, int64_t bytes)
{
    weft_step *step = add_step(schedule, WEFT_STEP_COMBINE);
    step->buffer = weft_bytes(out, bytes);
    step->left = left;
    step->right = right;
}

void weft_plan_call(weft_schedule *schedule, void (*function)(void *argument), void *argument)
{
    weft_step *step = add_step(schedule, WEFT_STEP_CALL);
    step->function = function;
    step->argument = argument;
}

weft_board_op *weft_plan_board(weft_schedule *schedule, weft_board *board, weft_board_kind kind, int root,
                               int64_t bytes)
{
    weft_board_op *op = add_step(schedule, WEFT_STEP_BOARD)->op = weft_plan_scratch(schedule, sizeof *op);
    op->board = board;
    op->kind = kind;
    op->root = root;
    op->bytes = bytes;
    op->reduction = &schedule->reduction;
    return op;
}

char *weft_plan_packed(weft_schedule *schedule, weft_buffer buffer)
{
    if (!buffer.layout)
        return buffer.base;
    char *packed = weft_plan_scratch(schedule, buffer.bytes);
    weft_plan_copy(schedule, weft_bytes(packed, buffer.bytes), buffer);
    return packed;
}
