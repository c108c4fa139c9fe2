/* What the search of one series has come to so far, and what it needs next. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_FINDINGS_H
#define COORDINATOR_ANALYSIS_SEARCH_FINDINGS_H

#include "coordinator/analysis/search/line.h"

#define ACTION_MAX_COMMITS 64
/* The fewest rounds that say anything about the noise. */
#define ACTION_FIRST_ROUNDS 2

/* What a search wants done next. Start from {0}, which asks for nothing. */
struct action {
    const struct dataset_commit *commits[ACTION_MAX_COMMITS];
    size_t count;
    size_t rounds; /* Launches of each commit, in one block. 0: build them instead. */
    bool clean;
    bool restart; /* As in a task spec. */
    enum search_stage stage;
    enum search_placement placement;
    size_t hosts[SEARCH_MAX_HOSTS];
    size_t host_count;
};

/* One step. Its candidates are a stretch of one line, and perhaps the merge of that line. */
struct findings_step {
    struct dataset_commit *const *commits;
    size_t count;
    const struct dataset_commit *merge;
    const struct dataset_commit *before, *after;
    const struct line *via; /* The line that it lies on, whose merges brought it in. */
    enum search_reason reason;
    struct search_effect effect;
    double size, model_size; /* Positive: as confirmed, and as all launches show it. */
    double position;         /* As a level's. */
    enum search_support support;
    const struct dataset_commit *undone_by, *undoes;
    bool sought, timeouts;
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
    struct action action;
    bool distrusts_incremental; /* Clean builds did not bear a step out. */

    enum findings_outcome outcome;
    bool looks_alike; /* The ends do, though it may take more launches to be sure. */
    bool partial;     /* Only the line that had the last action was studied, for its next. */
    bool creeps;
    struct findings_step *steps;
    size_t step_count, step_capacity;
    struct search_level *levels;
    size_t level_count, level_capacity;
    struct search_effect overall;
    double ruled_out, build_spread; /* On the model's scale. */
    double snr;                     /* The whole change, in deviations of one launch. */
    size_t compare_launches;
    struct search_host *hosts;
    size_t host_count;
    size_t candidates_left;
    double halvings_left;
};

void findings_clear(struct findings *findings);

/* The first action stands; later ones wait for their turn. */
void findings_ask(struct findings *findings, const struct action *action);

void findings_add_step(struct findings *findings, const struct findings_step *step);

/* Finds the pairs of steps that cancel, which then explain nothing of the change between the ends.
 */
void findings_cancel_steps(struct findings *findings);

/* An effect with no numbers. */
struct search_effect findings_no_effect(size_t series, enum search_change change);

/* Gathers the findings of all series into one verdict. `findings` has one entry for each series, or
 * a single one for all where `timeouts` were searched. The verdict's budget fields must be set; the
 * rest is filled in, and borrows from the arena, the dataset and the findings. */
void findings_gather(struct search_verdict *verdict, struct arena *arena,
                     const struct dataset *dataset, const struct findings *findings, size_t count,
                     bool timeouts);

#endif
