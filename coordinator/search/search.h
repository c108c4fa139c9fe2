/* The search: facts about builds and launches in, wishes and a verdict out. It does no I/O, reads
 * no clock and has no globals. docs/method.md explains the model.
 *
 * A driver calls search_new, feeds every stored fact in order, and then alternates search_decide
 * with feeding the outcomes of the wishes. Facts may name any commit, even one of a line that the
 * search has not asked for yet or one outside the range. Every argument is copied. */
#ifndef COORDINATOR_SEARCH_SEARCH_H
#define COORDINATOR_SEARCH_SEARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SEARCH_ID_SIZE 41 /* 40 hex digits and a NUL. */

struct search;

/* History */

struct search_commit {
    char id[SEARCH_ID_SIZE];
    bool has_inside; /* A merge or a submodule bump. */
    bool unlikely;   /* Touches only ignored paths: tried last. */
    bool suspect;    /* Is, or brought in, a culprit known from elsewhere: tried first. */
};

/* Commits in order, oldest first, each one a child of the one before it. */
struct search_line {
    const struct search_commit *commits;
    size_t count;
    /* Normally commits[0] is the base: the baseline or a fork point, and itself no candidate. A
     * side line that starts at an unrelated root has no base. */
    bool baseless;
};

struct search_history {
    struct search_line range; /* From the baseline to the compare: two commits or more. */
    /* Gives the side lines that `commit` brought in, and returns how many (0 if there are none or
     * they cannot be read). Asked at most once for each commit, from within search_decide or
     * search_verdict. The lines need only last until the next call. */
    size_t (*inside)(void *context, const char *commit, const struct search_line **lines);
    void *context;
};

struct search_options {
    uint64_t seed;
    double expect;         /* The smallest reported change: 0.1 is 10 %. 0: none was reported. */
    double min_effect;     /* Smaller steps are not hunted or blamed. 0: the default. */
    double budget_seconds; /* Machine time. 0: grows with the range and the measured costs. */
    bool improvements;     /* Look for what made it better. */
    bool first_parent;     /* Never ask for the inside of a commit. */
    bool incremental;      /* Search on incremental builds, confirm on clean ones. */
};

struct search *search_new(const struct search_history *history,
                          const struct search_options *options);
void search_free(struct search *search);

/* Facts */

/* Declares a series (one metric of one benchmark) and returns its index, counted from 0. Declare
 * only those to be searched, each before the first block that has a value for it. Series with the
 * same `benchmark` number come from the same launches. */
size_t search_add_series(struct search *search, size_t benchmark, bool higher_is_better);

struct search_build {
    const char *commit;
    const char *hash; /* Of the artifacts' contents, any text. NULL: it does not build. */
    double seconds;   /* For a cached build, what it took back then, or 0 if unknown. */
    bool clean;       /* Always true without the incremental option. */
    bool cached;      /* Left by another job: free, and not charged to the budget. */
};

void search_add_build(struct search *search, const struct search_build *build);

/* The commit builds but cannot be measured. If it is the compare and it `timed_out`, the search
 * looks for the commit where timeouts begin. `seconds` is what finding this out cost, beyond the
 * launches of any block. */
void search_add_unusable(struct search *search, const char *commit, bool timed_out, double seconds);

enum search_purpose {
    SEARCH_PURPOSE_SEARCH,
    SEARCH_PURPOSE_CONFIRMATION,
};

struct search_launch {
    const char *commit;
    double seconds;
    const double *values; /* By series index; NaN where absent or failed. */
    size_t value_count;   /* Series from this index on are absent. */
};

/* Launches that ran one after the other on one machine. It may be shorter than the wish, if a
 * launch failed: leave that launch out. */
struct search_block {
    uint64_t machine;
    enum search_purpose purpose; /* These three as in the wish. */
    int tag;
    bool clean;
    const struct search_launch *launches;
    size_t launch_count;
};

void search_add_block(struct search *search, const struct search_block *block);

/* Decisions */

enum search_wish_kind {
    SEARCH_WISH_BUILD,
    SEARCH_WISH_BLOCK,
};

struct search_wish {
    enum search_wish_kind kind;
    bool clean; /* Make a clean build, or launch only clean builds. Otherwise either will do. */
    /* A build has one commit. A block has one for each launch, in order, all of them built. */
    const char *const *commits;
    size_t commit_count;
    const size_t *series; /* The series wanted from a block's launches; none means all. */
    size_t series_count;
    enum search_purpose purpose;
    int tag; /* From 0 to 1,000,000. */
};

/* What the lab is doing for this search, and what it could do. */
struct search_lab {
    const struct search_wish *pending; /* Given earlier, outcome not fed yet. Series are unread. */
    size_t pending_count;
    size_t width; /* Commits that may be building at once, the pending included; 0 counts as 1. */
};

enum search_stage {
    SEARCH_STAGE_ENDPOINTS,
    SEARCH_STAGE_NARROWING,
    SEARCH_STAGE_CONFIRMING,
    SEARCH_STAGE_FINISHED,
};

struct search_progress {
    enum search_stage stage;
    size_t candidates_left;
    double seconds_left; /* Machine time; 0 until a build and a launch have been timed. */
    double fraction_done;
};

struct search_decision {
    const struct search_wish *wishes; /* New ones. None, if the search waits for the pending. */
    size_t wish_count;
    struct search_progress progress; /* At SEARCH_STAGE_FINISHED, ask for the verdict. */
};

/* Decides what to do next. Unless it has finished, there is always a new or a pending wish. The
 * first wishes build the endpoints. The decision is borrowed until the next search_decide. */
const struct search_decision *search_decide(struct search *search, const struct search_lab *lab);

struct search_estimate {
    size_t builds;
    size_t launches;
    double seconds;
};

/* What finding one clear step among `candidates` commits would cost, endpoints included. */
struct search_estimate search_estimate(size_t candidates, double build_seconds,
                                       double launch_seconds);

/* Verdict */

enum search_change {
    SEARCH_CHANGE_REGRESSION,
    SEARCH_CHANGE_IMPROVEMENT,
    SEARCH_CHANGE_SAME,
    SEARCH_CHANGE_UNCLEAR,
    SEARCH_CHANGE_MISSING,
};

/* Numbers are NaN where there are none: a missing side, timeouts, a ratio over zero. */
struct search_effect {
    size_t series;
    double before, after;
    double ratio, ratio_low, ratio_high; /* after / before, with its 95 % interval. */
    enum search_change change;
    /* The launches behind it. For a single commit these are the fresh ones of its confirmation. */
    const double *before_samples, *after_samples;
    size_t before_count, after_count;
};

/* Why a step could not be pinned on one commit. */
enum search_reason {
    SEARCH_REASON_NONE,       /* It could: there is one candidate. */
    SEARCH_REASON_UNUSABLE,   /* The commits between do not build or run. */
    SEARCH_REASON_OFFSETS,    /* Builds differ from each other by more than the step. */
    SEARCH_REASON_BUDGET,     /* The budget is spent. */
    SEARCH_REASON_UNFINISHED, /* The verdict was asked for early, as on a cancel. */
};

struct search_culprit {
    /* Oldest first. With SEARCH_REASON_NONE there is one, and it is the culprit. With another
     * reason, even a single candidate is not confirmed and must not be named as the commit. */
    const char *const *candidates;
    size_t candidate_count;
    enum search_reason reason;
    const char *before, *after; /* The two commits that the effects compare. */
    const char *const *via;     /* The merges and bumps that brought it in, outermost first. */
    size_t via_count;
    const struct search_effect *effects; /* Only the series that it changed, largest first. */
    size_t effect_count;
    bool sought;     /* False for a step in the other direction, met on the way. */
    bool face_value; /* Too few builds to learn how far builds differ for their own reasons. */
    bool timeouts;   /* Launches time out from here on; the ratios are NaN. */
};

/* One measured commit in one series, for plots. */
struct search_level {
    size_t series;
    const char *commit;
    /* 0 is the baseline, 1 the next commit of the range, and so on. The commits that a merge at n
     * brought in lie between n - 1 and n. */
    double position;
    double value, low, high; /* In the series' unit, with its 95 % interval. */
    size_t launches;
};

enum search_status {
    SEARCH_STATUS_FOUND,           /* Every step sought is pinned on one commit. */
    SEARCH_STATUS_NOT_REPRODUCED,  /* See ruled_out. */
    SEARCH_STATUS_NARROWED,        /* Some culprit is a range; see its reason. */
    SEARCH_STATUS_NO_LASTING_STEP, /* The endpoints differ, but only as any two builds do. */
    SEARCH_STATUS_UNDECIDED,       /* Stopped before a change was either shown or ruled out. */
};

struct search_verdict {
    enum search_status status;
    const struct search_culprit *culprits; /* Those sought first, and largest first. */
    size_t culprit_count;
    const struct search_effect *benchmarks; /* Baseline to compare, by series index. */
    size_t benchmark_count;
    const struct search_level *levels; /* By series, then by position. */
    size_t level_count;
    const char *const *unusable; /* Commits met that do not build or run. */
    size_t unusable_count;
    double ruled_out;    /* Not reproduced: no series changed by this much (0.05 is 5 %), or NaN. */
    double build_spread; /* How far builds differ for reasons of their own (0.03 is 3 %). */
    double spent_seconds, budget_seconds;
    bool out_of_budget;
    bool creeps; /* Some series has no step because it changes a little at every commit. */
};

/* The verdict on the facts so far, at any time. Borrowed until the next call on the search. */
const struct search_verdict *search_verdict(struct search *search);

#endif
