/* Seeded random numbers (SplitMix64), so that a command gives the same result everywhere. */
#pragma once

#include <stdint.h>

static inline uint64_t fabric_random(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static inline int fabric_random_below(uint64_t *state, int limit)
{
    return (int)((fabric_random(state) >> 32) * (uint64_t)limit >> 32);
}

static inline float fabric_random_fraction(uint64_t *state) { return (float)(fabric_random(state) >> 40) * 0x1p-24f; }

/* Fills ORDER with a permutation of 0 to COUNT - 1. */
static inline void fabric_random_order(uint64_t *state, int *order, int count)
{
    for (int i = 0; i < count; i++) {
        int other = fabric_random_below(state, i + 1);
        order[i] = other == i ? i : order[other];
        order[other] = i;
    }
}
