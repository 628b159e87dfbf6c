#include "base/machine.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CPU_FOLDER "/sys/devices/system/cpu/cpu%d"
enum { FILE_BYTES = 8192 };

static bool read_text(char *text, size_t room, const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text, room - 1);
    close(file);
    text[weft_max(length, 0)] = '\0';
    return length > 0;
}

static int64_t number_or(int64_t fallback, const char *text)
{
    char *end;
    int64_t number = strtoll(text, &end, 10);
    return end == text ? fallback : number;
}

int64_t weft_read_number(int64_t fallback, const char *format, ...)
{
    char path[PATH_MAX], text[32];
    va_list values;
    va_start(values, format);
    vsnprintf(path, sizeof path, format, values);
    va_end(values);
    return read_text(text, sizeof text, path) ? number_or(fallback, text) : fallback;
}

/* The number after KEY in the file NAME of FOLDER, or 0. */
static int64_t read_field(const char *folder, const char *name, const char *key)
{
    char path[PATH_MAX + 32], text[FILE_BYTES];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    const char *found = read_text(text, sizeof text, path) ? strstr(text, key) : NULL;
    return found ? number_or(0, found + strlen(key)) : 0;
}

static bool lists_controller(const char *list, const char *controller)
{
    size_t length = strlen(controller);
    for (const char *at = list; (at = strstr(at, controller)); at += length)
        if ((at == list || at[-1] == ',') && (at[length] == ',' || !at[length]))
            return true;
    return false;
}

/* The least LIMIT over this process's cgroup and its ancestors, in version 2 or version 1's CONTROLLER. */
static int64_t least_over_cgroups(const char *controller, int64_t (*limit)(const char *folder, bool version2))
{
    char text[FILE_BYTES], folder[PATH_MAX], *rest = text;
    int64_t least = INT64_MAX;
    if (!read_text(text, sizeof text, "/proc/self/cgroup"))
        return least;
    for (char *path; (path = strsep(&rest, "\n"));) {
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        if (!path || (*controllers && !lists_controller(controllers, controller)))
            continue;
        for (char *end = path + (strcmp(path, "/") ? strlen(path) : 0); end; end = strrchr(path, '/')) {
            *end = '\0';
            snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s%s", controllers, path);
            least = weft_min(least, limit(folder, !*controllers));
        }
    }
    return least;
}

static int64_t cpu_limit(const char *folder, bool version2)
{
    int64_t quota = weft_read_number(0, "%s/%s", folder, version2 ? "cpu.max" : "cpu.cfs_quota_us");
    if (quota <= 0)
        return INT64_MAX;
    int64_t period =
        version2 ? read_field(folder, "cpu.max", " ") : weft_read_number(0, "%s/cpu.cfs_period_us", folder);
    return quota / weft_max(period, 1);
}

int weft_machine_cpu_quota(void) { return (int)weft_clamp(least_over_cgroups("cpu", cpu_limit), 1, INT32_MAX); }

static int64_t memory_limit(const char *folder, bool version2)
{
    int64_t limit = weft_read_number(INT64_MAX, "%s/memory.%s", folder, version2 ? "max" : "limit_in_bytes");
    if (limit > INT64_MAX / 2)
        return INT64_MAX;
    int64_t used = weft_read_number(0, "%s/memory.%s", folder, version2 ? "current" : "usage_in_bytes");
    int64_t reclaimable = read_field(folder, "memory.stat", version2 ? "\ninactive_file" : "\ntotal_inactive_file") +
                          read_field(folder, "memory.stat", version2 ? "\nactive_file" : "\ntotal_active_file");
    return limit - used + reclaimable;
}

int64_t weft_machine_free_memory(void)
{
    int64_t kibibytes = read_field("/proc", "meminfo", "MemAvailable:") + read_field("/proc", "meminfo", "SwapFree:");
    return weft_min(kibibytes ? kibibytes * 1024 : INT64_MAX, least_over_cgroups("memory", memory_limit));
}

static int numa_node_of(int cpu)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, CPU_FOLDER, cpu);
    DIR *folder = opendir(path);
    if (!folder)
        return 0;
    int node = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strncmp(entry->d_name, "node", 4) == 0)
            node = (int)number_or(node, entry->d_name + 4);
    closedir(folder);
    return node;
}

weft_place weft_machine_place(int cpu)
{
    /* A list of CPUs begins with its lowest, which names the part that they share. */
    weft_place place = {
        .package = (int)weft_read_number(0, CPU_FOLDER "/topology/physical_package_id", cpu),
        .numa = numa_node_of(cpu),
        .core = (int)weft_read_number(cpu, CPU_FOLDER "/topology/thread_siblings_list", cpu),
    };
    place.cache = (int)weft_read_number(place.package, CPU_FOLDER "/cache/index3/shared_cpu_list", cpu);
    return place;
}
