/* Matching, in constant time at any depth and with any wildcards.
 *
 * Receives and messages each wait in a queue, and a search looks at its first few entries, which is all that
 * ordinary programs need. Only when that fails are entries put into hash bins, each of them once. */
#pragma once

#include "base/list.h"
#include "transport/ring.h"

enum { WEFT_ANY_SOURCE = -1, WEFT_ANY_TAG = -2 };

/* A pattern's class says which of its fields are wildcards: bit 0 the source, bit 1 the tag. */
enum { WEFT_PATTERN_CLASSES = 4 };

typedef struct {
    weft_envelope key;
    uint32_t hash;
    weft_node *oldest; /* of a circle with no head; NULL in an empty bin */
} weft_bin;

typedef struct {
    weft_bin *bins;
    uint32_t mask, used;
} weft_index;

/* A receive, as the matcher sees it. */
typedef struct {
    weft_node node;
    weft_envelope pattern;
    enum __attribute__((packed)) { WEFT_NOT_POSTED, WEFT_QUEUED, WEFT_BINNED } where;
    uint64_t order; /* among binned ones */
} weft_posted;

/* A message that came before its receive. */
typedef struct {
    weft_node node;
    weft_envelope envelope;
    uint32_t binned; /* a bit for each class */
    weft_node bins[WEFT_PATTERN_CLASSES];
} weft_arrived;

typedef struct {
    int64_t posted_count, arrived_count;
    weft_node queued; /* receives, all younger than the binned ones */
    int64_t binned_count, binned_by_class[WEFT_PATTERN_CLASSES];
    uint64_t next_order;
    weft_index posted_index;
    weft_node arrived;
    weft_node *last_binned[WEFT_PATTERN_CLASSES]; /* in `arrived` */
    weft_index arrived_index;
} weft_matcher;

WEFT_INLINE bool weft_matches(const weft_envelope *pattern, const weft_envelope *envelope)
{
    return pattern->context == envelope->context && (pattern->tag == envelope->tag || pattern->tag == WEFT_ANY_TAG) &&
           (pattern->source == envelope->source || pattern->source == WEFT_ANY_SOURCE);
}

void weft_matcher_init(weft_matcher *matcher);

WEFT_INLINE void weft_matcher_post(weft_matcher *matcher, weft_posted *posted)
{
    posted->where = WEFT_QUEUED;
    weft_list_append(&matcher->queued, &posted->node);
    matcher->posted_count++;
}

void weft_matcher_withdraw(weft_matcher *matcher, weft_posted *posted);
weft_posted *weft_matcher_take_posted_slowly(weft_matcher *matcher, const weft_envelope *envelope);

/* Removes and returns the oldest receive that matches ENVELOPE, if any. */
WEFT_INLINE weft_posted *weft_matcher_take_posted(weft_matcher *matcher, const weft_envelope *envelope)
{
    if (!matcher->posted_count)
        return NULL;
    weft_posted *first = (weft_posted *)matcher->queued.next;
    if (WEFT_UNLIKELY(matcher->binned_count || !weft_matches(&first->pattern, envelope)))
        return weft_matcher_take_posted_slowly(matcher, envelope);
    weft_list_remove(&first->node);
    first->where = WEFT_NOT_POSTED;
    matcher->posted_count--;
    return first;
}

/* False only if no waiting receive could match a message that PATTERN matches. */
bool weft_matcher_may_overlap(const weft_matcher *matcher, const weft_envelope *pattern);

WEFT_INLINE void weft_matcher_add_arrived(weft_matcher *matcher, weft_arrived *arrived)
{
    arrived->binned = 0;
    weft_list_append(&matcher->arrived, &arrived->node);
    matcher->arrived_count++;
}

/* The oldest message that PATTERN matches, if any. */
weft_arrived *weft_matcher_find_arrived(weft_matcher *matcher, const weft_envelope *pattern);
void weft_matcher_remove_arrived(weft_matcher *matcher, weft_arrived *arrived);
