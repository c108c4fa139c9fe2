/* One line of a hunt: the model of the series along it, and whether there is more to learn. */
#ifndef COORDINATOR_SEARCH_LEG_H
#define COORDINATOR_SEARCH_LEG_H

#include "coordinator/search/ends.h"
#include "coordinator/search/hunt.h"

enum leg_state {
    LEG_UNUSABLE,  /* Fewer than two of its commits can be measured. */
    LEG_UNDECIDED, /* Its ends are still being built or compared. */
    LEG_ALIKE,     /* Its ends do not differ. */
    LEG_CREEPING,  /* They differ, by a little at every commit. */
    LEG_NARROWING,
    LEG_SETTLED, /* The best answer is sure, and its gaps cannot be split further. */
    LEG_STALLED, /* It is not sure, and more work would hardly help. */
};

struct leg {
    /* Given by the caller; the rest starts zeroed. */
    const struct search_parameters *parameters;
    const struct hunt *hunt;
    struct line *line;
    struct steps_prior prior;
    double direction;
    double origin, extent;
    bool thorough, brief;          /* As in ends_question. */
    bool intermittent_elsewhere;   /* Another host has had slow and ordinary launches. */
    const struct tails_rule *rule; /* If the hunt is after a share of slow launches. */

    struct arena arena;
    enum leg_state state;
    struct need need;
    struct survey survey;
    bool fitted; /* Whether the next two are there. */
    struct fit fit;
    struct ends ends;
    bool is_short;      /* It has too few builds to show how far builds differ. */
    struct steps steps; /* From LEG_NARROWING on. */
};

/* The leg of the whole range. */
struct leg leg_of_range(const struct hunt *hunt);

/* Fits the noise and compares the ends. If they differ, the state is LEG_NARROWING, though there is
 * no model of the steps yet. A leg that is undecided has a need. */
void leg_judge_ends(struct leg *leg);

/* Does that, and then fits the steps and finds the state. */
void leg_study(struct leg *leg);

/* For a leg that is narrowing: finds its need, or that it has stalled. */
void leg_choose(struct leg *leg);

/* Adds the measured commits to the findings' levels. */
void leg_plot(const struct leg *leg, struct findings *findings);

void leg_clear(struct leg *leg);

/* A commit is named only when fresh launches of it and its parent, side by side, show the step. The
 * launches that picked it flatter it, so the reported effect comes from the fresh ones alone. */
enum confirm_state {
    CONFIRM_WANTED, /* See the need. */
    CONFIRM_PASSED,
    CONFIRM_FAILED,
};

struct confirm {
    enum confirm_state state;
    struct need need;
    struct effect effect;
};

/* For a gap of one commit, in which the model sees a step of `size`. */
struct confirm confirm_gap(const struct leg *leg, size_t gap, double size);

#endif
