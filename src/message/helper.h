/* The helper thread makes progress while the application is away. It sleeps until a peer that has waited for an
 * answer calls it. While the rank has had work in flight lately, it also looks at the lanes every few
 * milliseconds, since both ends of a transfer may be computing. */
#pragma once

#include "message/engine.h"

int weft_helper_start(weft_engine *engine);
void weft_helper_stop(weft_engine *engine);
void weft_helper_start_ticking(weft_engine *engine);

/* Says that there is work that the helper should look at before long. */
WEFT_INLINE void weft_helper_keep_watch(weft_engine *engine)
{
    if (WEFT_UNLIKELY(!atomic_load_explicit(&engine->helper_has_reason, memory_order_relaxed)))
        weft_helper_start_ticking(engine);
}
