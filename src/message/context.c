#include "message/context.h"

#include "base/error.h"

/* An id is a slot of the table, doubled, under a count of the slot's uses. The count keeps a message that was never
 * received from matching in the slot's next context. */
enum { SLOT_BITS = 23 };

static const weft_packet never_written;
weft_link weft_unlinked = {.obstacles = WEFT_BACKLOGGED, .endpoint.in = {.next = &never_written, .stamp = 1}};

static uint32_t slot_of(uint32_t id) { return id / 2 % (1U << SLOT_BITS); }

void weft_context_register(weft_engine *engine, weft_context *context)
{
    pthread_mutex_lock(&engine->mutex);
    if (engine->free_context_ids.count) {
        context->id = engine->free_context_ids.items[--engine->free_context_ids.count] + (2U << SLOT_BITS);
        engine->contexts.items[slot_of(context->id)] = context;
    } else {
        if (engine->contexts.count == 1 << SLOT_BITS)
            weft_fatal(WEFT_ERR_NO_MEM, "more than %d communicators are in use", 1 << SLOT_BITS);
        context->id = 2 * (uint32_t)engine->contexts.count;
        WEFT_PUSH(&engine->contexts, context);
    }
    pthread_mutex_unlock(&engine->mutex);
}

void weft_context_unregister(weft_engine *engine, weft_context *context)
{
    pthread_mutex_lock(&engine->mutex);
    engine->contexts.items[slot_of(context->id)] = NULL;
    WEFT_PUSH(&engine->free_context_ids, context->id);
    pthread_mutex_unlock(&engine->mutex);
}

const weft_context *weft_context_find(const weft_engine *engine, uint32_t id)
{
    const weft_context *context = slot_of(id) < engine->contexts.count ? engine->contexts.items[slot_of(id)] : NULL;
    return context && context->id / 2 == id / 2 ? context : NULL;
}
