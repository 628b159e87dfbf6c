/* Which bytes of a window some rank has written: one bit for each. */
#pragma once

#include "base/compiler.h"

static inline int64_t weft_coverage_bytes(int64_t window_bytes) { return (window_bytes / 64 + 1) * 8; }

static inline void weft_coverage_add(uint64_t *bits, int64_t first, int64_t end)
{
    uint64_t *word = bits + first / 64, *last = bits + end / 64, from_first = UINT64_MAX << first % 64,
             before_end = ~(UINT64_MAX << end % 64);
    if (word == last) {
        *word |= from_first & before_end;
        return;
    }
    *word++ |= from_first;
    memset(word, 0xff, (size_t)(last - word) * sizeof *word);
    *last |= before_end;
}

/* The first byte from AT that is COVERED, or else END. */
static inline int64_t weft_coverage_find(const uint64_t *bits, int64_t at, int64_t end, bool covered)
{
    for (; at < end; at = (at | 63) + 1) {
        uint64_t found = (covered ? bits[at / 64] : ~bits[at / 64]) >> at % 64;
        if (found)
            return weft_min(at + __builtin_ctzll(found), end);
    }
    return end;
}
