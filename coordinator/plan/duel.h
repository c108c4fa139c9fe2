/* Two commits measured against each other on one pool: the driver of coordinator/compare. */
#ifndef COORDINATOR_PLAN_DUEL_H
#define COORDINATOR_PLAN_DUEL_H

#include "coordinator/compare/compare.h"
#include "coordinator/plan/turn.h"

struct duel_terms {
    const char *before, *after;
    enum purpose purpose;
    struct compare_options options;
    const size_t *series; /* Its rows. None means every series of the catalog, in that order. */
    size_t series_count;
};

struct duel;

struct duel *duel_new(struct notebook *notebook, const struct duel_terms *terms);
void duel_free(struct duel *duel);

/* Takes in what is new. Unless it has finished, a build or a block is then under way.
 * The decision is borrowed until the next call. */
const struct compare_decision *duel_advance(struct duel *duel, struct turn *turn,
                                            struct compare_budget budget);

/* What its verdicts rest on, beside the launches. */
struct duel_evidence {
    bool identical;  /* The sides have the same bytes. */
    bool reproduced; /* Each side was built twice, with the same bytes. */
    size_t rounds;   /* Of builds that were launched. */
    size_t hosts;
};

struct duel_evidence duel_evidence(const struct duel *duel);

size_t duel_row_count(const struct duel *duel);
struct compare_effect duel_numbers(const struct duel *duel, size_t row);
const struct series *duel_series(const struct duel *duel, size_t row);

#endif
