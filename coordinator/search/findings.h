/* What the hunt of one series has come to so far, and what it needs next. */
#ifndef COORDINATOR_SEARCH_FINDINGS_H
#define COORDINATOR_SEARCH_FINDINGS_H

#include "coordinator/search/line.h"
#include "coordinator/search/need.h"

/* The merges and bumps that lead to a line, innermost first. */
struct findings_path {
    const struct ledger_commit *commit;
    const struct findings_path *outer;
    size_t depth;
};

/* One step. Its candidates are a stretch of one line, and perhaps the merge of that line. */
struct findings_step {
    struct ledger_commit *const *commits;
    size_t count;
    const struct ledger_commit *merge;
    const struct ledger_commit *before, *after;
    const struct findings_path *via;
    enum search_reason reason;
    struct search_effect effect;
    double size; /* Positive. */
    bool sought, face_value, timeouts;
};

enum findings_outcome {
    FINDINGS_UNDECIDED,
    FINDINGS_MISSING,
    FINDINGS_NOT_REPRODUCED,
    FINDINGS_NO_LASTING_STEP,
    FINDINGS_STEPS,
};

/* Start from {0}. */
struct findings {
    struct arena arena;
    struct need need;
    bool distrusts_incremental; /* Clean builds did not bear a step out. */

    enum findings_outcome outcome;
    bool creeps;
    struct findings_step *steps;
    size_t step_count, step_capacity;
    struct search_level *levels;
    size_t level_count, level_capacity;
    struct search_effect overall;
    double ruled_out, build_spread; /* On the model's scale. */
    double clarity;                 /* The whole change, in deviations of one launch. */
    size_t candidates_left;
    double halvings_left;
};

void findings_clear(struct findings *findings);

/* The first need stands; later ones wait for their turn. */
void findings_ask(struct findings *findings, const struct need *need);

void findings_add_step(struct findings *findings, const struct findings_step *step);

/* A path one merge deeper, which lasts as long as the findings. */
const struct findings_path *findings_enter(struct findings *findings,
                                           const struct findings_path *outer,
                                           const struct ledger_commit *commit);

/* An effect with no numbers. */
struct search_effect findings_no_effect(size_t series, enum search_change change);

#endif
