#include "message/match.h"

#include "base/memory.h"

enum { SHORT_SEARCH = 4, OVERLAP_SEARCH = 32, FIRST_BINS = 64 };

/* The index: open addressing, at most half full. */

WEFT_INLINE uint32_t hash_of(weft_envelope key)
{
    uint64_t mixed =
        (((uint64_t)key.context << 32 | (uint32_t)key.source) * UINT64_C(0xd6e8feb86659fd93) + (uint32_t)key.tag);
    return (uint32_t)(mixed * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

WEFT_INLINE uint32_t home_of(const weft_index *index, uint32_t hash)
{
    return (uint32_t)((uint64_t)hash * (index->mask + 1ULL) >> 32);
}

/* The bin of KEY, or the empty one where it belongs. */
WEFT_INLINE weft_bin *locate(const weft_index *index, weft_envelope key, uint32_t hash)
{
    for (uint32_t at = home_of(index, hash);; at = (at + 1) & index->mask) {
        weft_bin *bin = &index->bins[at];
        if (!bin->oldest ||
            (bin->key.tag == key.tag && bin->key.source == key.source && bin->key.context == key.context))
            return bin;
    }
}

WEFT_INLINE weft_bin *bin_of(const weft_index *index, weft_envelope key) { return locate(index, key, hash_of(key)); }

WEFT_NOINLINE static void grow(weft_index *index)
{
    weft_index old = *index;
    index->mask = old.bins ? 2 * old.mask + 1 : FIRST_BINS - 1;
    index->bins = WEFT_NEW_ARRAY(weft_bin, index->mask + 1LL);
    for (uint32_t at = 0; old.bins && at <= old.mask; at++)
        if (old.bins[at].oldest)
            *locate(index, old.bins[at].key, old.bins[at].hash) = old.bins[at];
    free(old.bins);
}

WEFT_INLINE void index_add(weft_index *index, weft_envelope key, weft_node *node)
{
    if (WEFT_UNLIKELY(2 * index->used >= index->mask))
        grow(index);
    uint32_t hash = hash_of(key);
    weft_bin *bin = locate(index, key, hash);
    if (bin->oldest) {
        weft_list_append(bin->oldest, node);
        return;
    }
    weft_list_init(node);
    *bin = (weft_bin){key, hash, node};
    index->used++;
}

/* Empties BIN, moving back the bins that had probed past it. */
WEFT_INLINE void vacate(weft_index *index, weft_bin *bin)
{
    uint32_t hole = (uint32_t)(bin - index->bins), mask = index->mask;
    for (uint32_t at = (hole + 1) & mask; index->bins[at].oldest; at = (at + 1) & mask)
        if (((at - home_of(index, index->bins[at].hash)) & mask) >= ((at - hole) & mask)) {
            index->bins[hole] = index->bins[at];
            hole = at;
        }
    index->bins[hole].oldest = NULL;
    index->used--;
}

WEFT_INLINE void index_remove(weft_index *index, weft_bin *bin, weft_node *node)
{
    if (node->next == node) {
        vacate(index, bin);
        return;
    }
    if (bin->oldest == node)
        bin->oldest = node->next;
    weft_list_remove(node);
}

WEFT_INLINE int class_of(const weft_envelope *pattern)
{
    return (pattern->source == WEFT_ANY_SOURCE) | (pattern->tag == WEFT_ANY_TAG) << 1;
}

/* The pattern of CLASS that matches ENVELOPE. */
WEFT_INLINE weft_envelope pattern_for(const weft_envelope *envelope, int class)
{
    return (weft_envelope){envelope->context, class & 1 ? WEFT_ANY_SOURCE : envelope->source,
                           class & 2 ? WEFT_ANY_TAG : envelope->tag};
}

void weft_matcher_init(weft_matcher *matcher)
{
    *matcher = (weft_matcher){0};
    weft_list_init(&matcher->queued);
    weft_list_init(&matcher->arrived);
    for (int class = 0; class < WEFT_PATTERN_CLASSES; class ++)
        matcher->last_binned[class] = &matcher->arrived;
}

/* Receives */

static void bin_queued(weft_matcher *matcher)
{
    WEFT_LIST_EACH (node, &matcher->queued) {
        weft_posted *posted = (weft_posted *)node;
        posted->where = WEFT_BINNED;
        posted->order = matcher->next_order++;
        matcher->binned_by_class[class_of(&posted->pattern)]++;
        index_add(&matcher->posted_index, posted->pattern, node);
    }
    matcher->binned_count = matcher->posted_count;
    weft_list_init(&matcher->queued);
}

WEFT_INLINE weft_posted *unbin(weft_matcher *matcher, weft_bin *bin, weft_posted *posted)
{
    index_remove(&matcher->posted_index, bin, &posted->node);
    matcher->binned_by_class[class_of(&posted->pattern)]--;
    matcher->binned_count--;
    matcher->posted_count--;
    posted->where = WEFT_NOT_POSTED;
    return posted;
}

void weft_matcher_withdraw(weft_matcher *matcher, weft_posted *posted)
{
    if (posted->where == WEFT_BINNED) {
        unbin(matcher, bin_of(&matcher->posted_index, posted->pattern), posted);
        return;
    }
    weft_list_remove(&posted->node);
    matcher->posted_count--;
    posted->where = WEFT_NOT_POSTED;
}

static weft_posted *take_binned(weft_matcher *matcher, const weft_envelope *envelope)
{
    weft_bin *best = NULL;
#pragma GCC unroll 4
    for (int class = 0; class < WEFT_PATTERN_CLASSES; class ++) {
        if (!matcher->binned_by_class[class])
            continue;
        weft_bin *bin = bin_of(&matcher->posted_index, pattern_for(envelope, class));
        if (bin->oldest && (!best || ((weft_posted *)bin->oldest)->order < ((weft_posted *)best->oldest)->order))
            best = bin;
    }
    return best ? unbin(matcher, best, (weft_posted *)best->oldest) : NULL;
}

weft_posted *weft_matcher_take_posted_slowly(weft_matcher *matcher, const weft_envelope *envelope)
{
    weft_posted *posted = matcher->binned_count ? take_binned(matcher, envelope) : NULL;
    if (posted)
        return posted;
    int searched = 0;
    WEFT_LIST_EACH (node, &matcher->queued) {
        posted = (weft_posted *)node;
        if (weft_matches(&posted->pattern, envelope)) {
            weft_matcher_withdraw(matcher, posted);
            return posted;
        }
        if (++searched > 2 * SHORT_SEARCH) {
            bin_queued(matcher);
            return take_binned(matcher, envelope);
        }
    }
    return NULL;
}

bool weft_matcher_may_overlap(const weft_matcher *matcher, const weft_envelope *pattern)
{
    if (matcher->binned_count || matcher->posted_count > OVERLAP_SEARCH)
        return true;
    WEFT_LIST_EACH (node, &matcher->queued) {
        const weft_envelope *other = &((const weft_posted *)node)->pattern;
        weft_envelope common = *pattern;
        if (common.tag == WEFT_ANY_TAG)
            common.tag = other->tag;
        if (common.source == WEFT_ANY_SOURCE)
            common.source = other->source;
        if (weft_matches(other, &common))
            return true;
    }
    return false;
}

/* Messages */

static weft_arrived *find_binned(weft_matcher *matcher, const weft_envelope *pattern)
{
    int class = class_of(pattern);
    for (weft_node *node = matcher->last_binned[class]->next; node != &matcher->arrived; node = node->next) {
        weft_arrived *arrived = (weft_arrived *)node;
        arrived->binned |= 1U << class;
        index_add(&matcher->arrived_index, pattern_for(&arrived->envelope, class), &arrived->bins[class]);
    }
    matcher->last_binned[class] = matcher->arrived.previous;
    weft_node *oldest = bin_of(&matcher->arrived_index, *pattern)->oldest;
    return oldest ? WEFT_CONTAINER(oldest - class, weft_arrived, bins) : NULL;
}

weft_arrived *weft_matcher_find_arrived(weft_matcher *matcher, const weft_envelope *pattern)
{
    int searched = 0;
    for (weft_node *node = matcher->arrived.next; node != &matcher->arrived; node = node->next) {
        weft_arrived *arrived = (weft_arrived *)node;
        if (weft_matches(pattern, &arrived->envelope))
            return arrived;
        if (++searched > SHORT_SEARCH || arrived->binned >> class_of(pattern) & 1)
            return find_binned(matcher, pattern);
    }
    return NULL;
}

void weft_matcher_remove_arrived(weft_matcher *matcher, weft_arrived *arrived)
{
    for (uint32_t classes = arrived->binned; classes; classes &= classes - 1) {
        int class = __builtin_ctz(classes);
        index_remove(&matcher->arrived_index, bin_of(&matcher->arrived_index, pattern_for(&arrived->envelope, class)),
                     &arrived->bins[class]);
        if (matcher->last_binned[class] == &arrived->node)
            matcher->last_binned[class] = arrived->node.previous;
    }
    weft_list_remove(&arrived->node);
    matcher->arrived_count--;
}
