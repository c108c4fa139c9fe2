/* The processes below the launcher, as /proc shows them. Only for agent/platform/. */
#ifndef AGENT_PLATFORM_TREE_H
#define AGENT_PLATFORM_TREE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct tree_process {
    pid_t id, parent;
    char name[32];
    bool ended;       /* It only waits to be reaped. */
    bool runnable;    /* It is on a CPU, or waits for one. */
    bool only_forked; /* It has started no program of its own. */
    double cpu_seconds;
    int64_t resident_pages;
};

/* All descendants of `root`, parents first. The caller frees the array. */
struct tree_process *tree_list(pid_t root, size_t *count);

/* The memory that they hold now. What they share counts once. */
int64_t tree_resident_bytes(pid_t root);

/* The most that one process has held since it started its program; 0 if unknown. */
int64_t tree_peak_bytes(pid_t process);

#endif
