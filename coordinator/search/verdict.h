/* Gathers the findings of all series into one verdict. */
#ifndef COORDINATOR_SEARCH_VERDICT_H
#define COORDINATOR_SEARCH_VERDICT_H

#include "coordinator/search/findings.h"

/* `findings` has one entry for each series, or a single one for all where `timeouts` were hunted.
 * The verdict's budget fields must be set; the rest is filled in, and borrows from the arena, the
 * ledger and the findings. */
void verdict_gather(struct search_verdict *verdict, struct arena *arena,
                    const struct ledger *ledger, const struct findings *findings, size_t count,
                    bool timeouts);

#endif
