/* By default the job's cores are divided among its ranks, all of them, so that a rank's threads have room. No core is
 * then left idle by binding: two small jobs get wide, overlapping shares, within which the kernel parts them. */
#include "mpiexec/placement.h"

#include "base/machine.h"

typedef struct {
    weft_place place;
    int number;
} cpu;

static int by_nearness(const void *left, const void *right)
{
    const cpu *a = left, *b = right;
    const int differences[] = {a->place.package - b->place.package, a->place.numa - b->place.numa,
                               a->place.cache - b->place.cache, a->place.core - b->place.core};
    for (int i = 0; i < WEFT_LENGTH(differences); i++)
        if (differences[i])
            return differences[i];
    return a->number - b->number;
}

/* The allowed CPUs, with those that share most beside each other. */
static cpu *list_cpus(const cpu_set_t *allowed, bool describe)
{
    cpu *cpus = WEFT_NEW_ARRAY(cpu, CPU_COUNT(allowed));
    int count = 0;
    for (int number = 0; number < CPU_SETSIZE; number++)
        if (CPU_ISSET(number, allowed))
            cpus[count++] = (cpu){describe ? weft_machine_place(number) : (weft_place){.core = number}, number};
    qsort(cpus, (size_t)count, sizeof *cpus, by_nearness);
    return cpus;
}

static int part_of(const cpu *c, binding level)
{
    const int parts[] = {[BIND_HWTHREAD] = c->number, c->place.core, c->place.cache, c->place.numa, c->place.package};
    return parts[level];
}

/* Finds where each part at LEVEL starts, and where the last ends. Returns how many there are. */
static int find_parts(const cpu *cpus, int count, binding level, int *starts)
{
    int parts = 0;
    for (int i = 0; i < count; i++)
        if (i == 0 || part_of(&cpus[i], level) != part_of(&cpus[i - 1], level))
            starts[parts++] = i;
    starts[parts] = count;
    return parts;
}

cpu_set_t *place_ranks(weft_node_header *node, binding bind)
{
    int count = CPU_COUNT(&node->cpus), ranks = node->ranks;
    /* Ranks that outnumber the CPUs are best left to the kernel, unless they divide evenly among them. */
    if (bind == BIND_NONE || count == 0 || (bind == BIND_SHARE && (ranks == 1 || (ranks > count && ranks % count))))
        return NULL;
    cpu *cpus = list_cpus(&node->cpus, bind != BIND_SHARE || count > 2);
    int *starts = WEFT_NEW_ARRAY(int, count + 1),
        parts = find_parts(cpus, count, bind == BIND_SHARE ? BIND_CORE : bind, starts);
    if (bind == BIND_SHARE && ranks > parts)
        parts = find_parts(cpus, count, BIND_HWTHREAD, starts);
    cpu_set_t *sets = WEFT_NEW_ARRAY(cpu_set_t, ranks);
    for (int rank = 0; rank < ranks; rank++) {
        int first = (int)((int64_t)rank * parts / ranks),
            end = bind == BIND_SHARE ? (int)((rank + 1LL) * parts / ranks) : 0;
        for (int i = starts[first]; i < starts[weft_max(end, first + 1)]; i++)
            CPU_SET(cpus[i].number, &sets[rank]);
        node->members[rank].domain = cpus[starts[first]].place.numa * CPU_SETSIZE + cpus[starts[first]].place.cache;
    }
    free(starts);
    free(cpus);
    return sets;
}
