#include "common/job_view.h"

#include "base/memory.h"

enum { MOST_GROUPS = 24, LONGEST_CYCLE = 12 };

typedef struct {
    int awaits;
    bool shown;
    char text[WEFT_REPORT_BYTES];
} view;

static view view_of(const weft_member *member)
{
    static const char *const phases[] = {"has not called MPI_Init", "running", "has finalised", "has aborted"};
    view v = {.awaits = -1};
    if (!member->ended && atomic_load(&member->report.blocked_since)) {
        snprintf(v.text, sizeof v.text, "in %.*s", WEFT_REPORT_BYTES - 4, member->report.text);
        v.awaits = member->report.awaits;
    } else {
        snprintf(v.text, sizeof v.text, "%s", phases[member->phase % WEFT_LENGTH(phases)]);
    }
    return v;
}

/* Prints "rank 3" or "ranks 0-2, 7". */
static void print_ranks(FILE *out, const bool *chosen, int size)
{
    int count = 0;
    for (int rank = 0; rank < size; rank++)
        count += chosen[rank];
    const char *separator = count == 1 ? "rank " : "ranks ";
    for (int first = 0, last; first < size; first = last + 1) {
        for (last = first; chosen[first] && last + 1 < size && chosen[last + 1];)
            last++;
        if (!chosen[first])
            continue;
        fprintf(out, last > first ? "%s%d-%d" : "%s%d", separator, first, last);
        separator = ", ";
    }
}

/* Prints all ranks that look like FIRST. */
static void print_group(FILE *out, view *views, int size, int first)
{
    bool *alike = WEFT_NEW_ARRAY(bool, 2LL * size), *awaited = alike + size, awaits = false;
    char *rest = weft_duplicate_text(views[first].text), *text = rest;
    for (int rank = first; rank < size; rank++) {
        if (strcmp(views[rank].text, text) != 0)
            continue;
        views[rank].shown = alike[rank] = true;
        if (views[rank].awaits >= 0)
            awaits = awaited[views[rank].awaits] = true;
    }
    fputs("  ", out);
    print_ranks(out, alike, size);
    fprintf(out, ": %s", strsep(&rest, "\n"));
    if (awaits) {
        fputs(", waiting for ", out);
        print_ranks(out, awaited, size);
    }
    while (rest)
        fprintf(out, "\n    %s", strsep(&rest, "\n"));
    fputc('\n', out);
    free(text);
    free(alike);
}

/* A rank on a cycle of waits, or -1. */
static int find_cycle(const view *views, int size)
{
    int *visit = WEFT_NEW_ARRAY(int, size), found = -1;
    for (int start = 0; start < size && found < 0; start++) {
        int rank = start;
        for (; rank >= 0 && !visit[rank]; rank = views[rank].awaits)
            visit[rank] = start + 1;
        found = rank >= 0 && visit[rank] == start + 1 ? rank : -1;
    }
    free(visit);
    return found;
}

static void print_cycle(FILE *out, const view *views, int start)
{
    fprintf(out, "  cycle: rank %d", start);
    int length = 1;
    for (int rank = views[start].awaits; rank != start; rank = views[rank].awaits)
        if (++length <= LONGEST_CYCLE)
            fprintf(out, " -> %d", rank);
    if (length > LONGEST_CYCLE)
        fprintf(out, " -> (%d more)", length - LONGEST_CYCLE);
    fprintf(out, " -> %d\n", start);
}

void job_view_print(FILE *out, const weft_node_header *node)
{
    int size = node->member_count, groups = 0, hidden = 0;
    view *views = WEFT_NEW_ARRAY(view, size);
    for (int rank = 0; rank < size; rank++) {
        views[rank] = view_of(&node->members[rank]);
        if (views[rank].awaits >= size)
            views[rank].awaits = -1;
    }
    for (int rank = 0; rank < size; rank++)
        if (!views[rank].shown && groups++ < MOST_GROUPS)
            print_group(out, views, size, rank);
    for (int rank = 0; rank < size; rank++)
        hidden += !views[rank].shown;
    if (hidden)
        fprintf(out, "  and %d more ranks\n", hidden);
    int start = find_cycle(views, size);
    if (start >= 0)
        print_cycle(out, views, start);
    free(views);
}
