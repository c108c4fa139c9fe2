/* What the store can account for: machine time, jobs, and the acts of admins.
 * The caller frees what is returned. */
#ifndef COORDINATOR_STORE_ACCOUNTS_H
#define COORDINATOR_STORE_ACCOUNTS_H

#include "coordinator/store/store.h"

/* Bills the team and user of a job's head. */
void store_add_charge(struct store *store, const struct doc *head, const char *pool,
                      int64_t ended_ms, double seconds);
/* Their sums by the hour are kept. */
void store_forget_charges(struct store *store, int64_t before_ms);

/* [{team, user, pool, seconds}] for the leases that ended then or later. Where those of the first
 * hour are forgotten, they are taken to have been spread evenly over it. */
struct doc *store_charges_since(struct store *store, int64_t since_ms);

/* [{status, jobs}] */
struct doc *store_count_jobs(struct store *store);

/* Also writes a line to the log. `act` is a word, and `subject` an agent or "job 7". */
void store_add_admin_act(struct store *store, const char *user, const char *act,
                         const char *subject);
/* One of config/members/acts.h. Each counts once, however often it is read. */
void store_add_key_act(struct store *store, const struct doc *act);
/* [{entry, time, user, act, subject}], newest first, from below the entry `before`. */
struct doc *store_admin_acts(struct store *store, int64_t before, int64_t limit);

#endif
