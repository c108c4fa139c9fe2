/* Two commits measured against each other on one pool: the driver of analysis/compare. */
#ifndef COORDINATOR_JOBS_PAIRED_H
#define COORDINATOR_JOBS_PAIRED_H

#include "coordinator/analysis/compare/compare.h"
#include "coordinator/jobs/turn.h"

struct paired_terms {
    const char *before, *after;
    enum task_purpose purpose;
    struct compare_options options;
    const size_t *series; /* Its rows. None means every series of the catalog, in that order. */
    size_t series_count;
};

struct paired_comparison;

struct paired_comparison *paired_new(struct measurements *pool, const struct paired_terms *terms);
void paired_free(struct paired_comparison *paired);

/* Takes in what is new. Unless it has finished, a build or a block is then under way.
 * The decision is borrowed until the next call. */
const struct compare_decision *paired_advance(struct paired_comparison *paired, struct turn *turn,
                                              struct compare_budget budget);

struct paired_evidence paired_evidence(const struct paired_comparison *paired);

size_t paired_row_count(const struct paired_comparison *paired);
struct compare_effect paired_effect(const struct paired_comparison *paired, size_t row);

#endif
