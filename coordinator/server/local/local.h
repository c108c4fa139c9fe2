/* A lab of one machine. Each state folder has at most one coordinator, started by the first command
 * that needs it and shared by the rest, so that their jobs never disturb each other's measuring.
 * It stops, with its agents, when no command and no detached job is left. */
#ifndef COORDINATOR_SERVER_LOCAL_LOCAL_H
#define COORDINATOR_SERVER_LOCAL_LOCAL_H

#include "common/link.h"

enum {
    LOCAL_MAX_AGENTS = 256
};

struct local;

/* Starts or joins the folder's coordinator and gives the key to it. NULL on failure. */
struct local *local_open(const char *state_folder, struct key_file *key, struct error *error);

/* If nothing else needs the coordinator, waits until it is gone. `link` may be NULL. */
void local_close(struct local *local, struct link *link);

/* Removes the builds and the agents' caches, and keeps the jobs. Fails while a job runs. */
bool local_clean(const char *state_folder, int64_t *freed_bytes, struct error *error);

/* The most that the folder's builds and caches may take: CULPRIT_CACHE_SIZE, or 10 GiB. */
bool local_cache_bytes(int64_t *bytes, struct error *error);

/* The coordinator itself: `culprit local-coordinator DIR`. Gives the exit code. */
int local_serve(const char *state_folder);

#endif
