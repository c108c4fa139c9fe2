/* What the store can account for: machine time, jobs, and the acts of admins.
 * The caller frees what is returned. */
#ifndef COORDINATOR_STORE_ACCOUNTS_H
#define COORDINATOR_STORE_ACCOUNTS_H

#include "coordinator/store/store.h"

/* [{team, user, pool, seconds}] for the leases that ended then or later. */
struct doc *store_charges_since(struct store *store, int64_t since_ms);

/* [{status, jobs}] */
struct doc *store_count_jobs(struct store *store);

/* Also writes a line to the log. `act` is a word, and `subject` an agent or "job 7". */
void store_add_admin_act(struct store *store, const char *user, const char *act,
                         const char *subject);
/* [{entry, time, user, act, subject}], newest first, from below the entry `before`. */
struct doc *store_admin_acts(struct store *store, int64_t before, int64_t limit);

#endif
