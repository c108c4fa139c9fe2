/* One line of a search: the model of the series along it, and whether there is more to learn. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_SEGMENT_H
#define COORDINATOR_ANALYSIS_SEARCH_SEGMENT_H

#include "coordinator/analysis/search/ends.h"
#include "coordinator/analysis/search/series.h"

enum segment_state {
    SEGMENT_UNUSABLE,  /* Fewer than two of its commits can be measured. */
    SEGMENT_UNDECIDED, /* Its ends are still being built or compared. */
    SEGMENT_ALIKE,     /* Its ends do not differ. */
    SEGMENT_CREEPING,  /* They differ, by a little at every commit. */
    SEGMENT_NARROWING,
    SEGMENT_SETTLED, /* The best answer is sure, and its gaps cannot be split further. */
    SEGMENT_STALLED, /* It is not sure, and more work would hardly help. */
};

struct segment {
    /* Given by the caller; the rest starts zeroed. */
    const struct search_parameters *parameters;
    const struct series_search *search;
    struct line *line;
    struct steps_prior prior;
    double direction;
    double origin, extent;
    bool thorough, brief;          /* As in ends_question. */
    bool intermittent_elsewhere;   /* Another host has had slow and ordinary launches. */
    const struct tails_rule *rule; /* If the search is after a share of slow launches. */

    struct arena arena;
    enum segment_state state;
    struct action action;
    struct survey survey;
    bool fitted; /* Whether the next two are there. */
    struct fit fit;
    struct ends ends;
    bool is_short;      /* It has too few builds to show how far builds differ. */
    struct steps steps; /* From SEGMENT_NARROWING on. */
};

/* The segment of the whole range. */
struct segment segment_of_range(const struct series_search *search);

/* Fits the noise and compares the ends. If they differ, the state is SEGMENT_NARROWING, though
 * there is no model of the steps yet. A segment that is undecided has an action. */
void segment_judge_ends(struct segment *segment);

/* Does that, and then fits the steps and finds the state. */
void segment_study(struct segment *segment);

/* For a segment that is narrowing: finds its action, or that it has stalled. */
void segment_choose(struct segment *segment);

/* Adds the measured commits to the findings' levels. */
void segment_plot(const struct segment *segment, struct findings *findings);

void segment_clear(struct segment *segment);

/* A commit is named only when fresh launches of it and its parent, side by side, show the step. The
 * launches that picked it flatter it, so the reported effect comes from the fresh ones alone. */
enum confirm_state {
    CONFIRM_WANTED, /* See the action. */
    CONFIRM_PASSED, /* An action, if there is one, only narrows the interval. */
    CONFIRM_FAILED,
};

struct confirm {
    enum confirm_state state;
    struct action action;
    struct effect effect;
};

/* For a gap of one commit, in which the model sees a step of `size`. */
struct confirm confirm_gap(const struct segment *segment, size_t gap, double size);

#endif
