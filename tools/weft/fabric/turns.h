/* A count of the table entries that take each turn from one link to the next, so that entries can be changed one at a
 * time to any port that closes no credit loop. */
#pragma once

#include "tables.h"

typedef struct {
    fabric_tables *tables;
    int *counts; /* by link, and port of the switch that it enters */
    int *stack;
    int64_t *visits, visit;
    int64_t work;
} fabric_turns;

/* TABLES must be free of credit loops. */
fabric_turns fabric_turns_of(fabric_tables *tables);
void fabric_turns_free(fabric_turns *turns);

/* Sends an adapter's LID over LINK, unless that would close a credit loop. Returns whether it did. */
bool fabric_turns_redirect(fabric_turns *turns, int link, int lid);

/* The LID of a switch with an adapter is not counted: this gives it that adapter's routes, which add no turn. */
void fabric_turns_settle(fabric_turns *turns);

/* Replaces the routes of TABLES with shortest ones that take any turn still free of loops when it is first wanted. That
 * finds sets of turns that no order of the switches gives; but it can come to a dead end, and then changes nothing. */
void fabric_turns_grow(fabric_tables *tables, uint64_t seed);
