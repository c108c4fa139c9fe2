/* Masks secrets in what is stored already. */
#ifndef COORDINATOR_STORE_MASKING_H
#define COORDINATOR_STORE_MASKING_H

#include "coordinator/store/secrets/secrets.h"
#include "coordinator/store/store.h"

/* Its command, head, report, logs and observations, and the builds that it has used. Its recipe
 * stays, since the job may be resumed; no request shows that. */
void store_mask_job(struct store *store, int64_t job, const struct secrets *secrets);

/* Builds outlive their jobs. */
void store_mask_builds(struct store *store, const struct secrets *secrets);

#endif
