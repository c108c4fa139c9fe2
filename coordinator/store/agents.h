/* What agents have said of themselves, and which have worked for a job.
 * The caller frees what is returned. */
#ifndef COORDINATOR_STORE_AGENTS_H
#define COORDINATOR_STORE_AGENTS_H

#include "coordinator/store/store.h"

struct stored_agent {
    struct doc *traits; /* The caller frees it. */
    bool drained;
    int64_t seen_ms;
};

struct stored_agent store_load_agent(struct store *store, const char *name); /* {0} if unknown. */
void store_save_agent(struct store *store, const char *name, const struct doc *traits,
                      bool drained);
void store_save_agent_seen(struct store *store, const char *name, int64_t seen_ms);
void store_forget_agent(struct store *store, const char *name);

/* The machines that have worked for a job: {agent, ...}. Each is kept once. */
void store_add_machine(struct store *store, int64_t job, const struct doc *machine);
struct doc *store_machines(struct store *store, int64_t job); /* The first 100, by name. */

#endif
