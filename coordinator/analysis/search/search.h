/* The search: observations about builds and launches in, task specs and a verdict out. It does no
 * I/O, reads no clock and has no globals. docs/method.md explains the model.
 *
 * A driver calls search_new, feeds every stored observation in order, and then alternates
 * search_decide with feeding the outcomes of the task specs. Observations may name any commit, even
 * one of a line that the search has not asked for yet or one outside the range. Every argument is
 * copied. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_SEARCH_H
#define COORDINATOR_ANALYSIS_SEARCH_SEARCH_H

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

struct search_revert {
    const char *commit; /* NULL: there is none. */
    bool only_rewrites; /* It replaces the lines by new ones, which mostly leaves the cost as it is.
                         */
};

struct search_history {
    struct search_line range; /* From the baseline to the compare: two commits or more. */
    /* Gives the side lines that `commit` brought in, and returns how many (0 if there are none or
     * they cannot be read). Asked at most once for each commit, from within search_decide or
     * search_verdict. The lines need only last until the next call. */
    size_t (*inside)(void *context, const char *commit, const struct search_line **lines);
    /* The commit of the range that seems to revert `commit`. `outer` is the commit of the
     * range that brought `commit` in, or is `commit`. Asked at most once for each commit. The text
     * need only last until the next call. May be NULL. */
    struct search_revert (*revert_of)(void *context, const char *commit, const char *outer);
    void *context;
};

struct search_parameters {
#define PARAMETER(name, value) double name;
#include "coordinator/analysis/search/parameters.def"
#undef PARAMETER
};

extern const struct search_parameters SEARCH_DEFAULTS;

struct search_options {
    const struct search_parameters *parameters; /* Borrowed. NULL: the defaults. */
    uint64_t seed;
    double expect;         /* The smallest reported change: 0.1 is 10 %. 0: none was reported. */
    double min_effect;     /* Smaller steps are not searched for or blamed. 0: the default. */
    double budget_seconds; /* Machine time. 0: grows with the range and the measured costs. */
    bool improvements;     /* Look for what made it better. */
    bool first_parent;     /* Never ask for the inside of a commit. */
    bool incremental;      /* Search on incremental builds, confirm on clean ones. */
    bool checkout_only;    /* Nothing is built, so a commit's artifacts cannot vary. */
    bool pass_or_fail;     /* Every value is 1 for a launch that failed, and else 0. */
    bool downloads;        /* Builds were made elsewhere, and cannot be made again. */
    size_t restarts;       /* How often the job has started over; see search_task_spec. */
};

struct search *search_new(const struct search_history *history,
                          const struct search_options *options);
void search_free(struct search *search);

/* Observations */

/* Declares a series (one metric of one benchmark) and returns its index, counted from 0. Declare
 * only those to be searched, each before the first block that has a value for it. Series with the
 * same `benchmark` number come from the same launches. */
size_t search_add_series(struct search *search, size_t benchmark, bool higher_is_better);

struct search_build {
    const char *commit;
    const char *hash;    /* Of the artifacts' contents, any text. NULL: the build failed. */
    const char *builder; /* Where it was made, any text; or NULL. */
    int64_t made_ms;     /* When. Only the order matters. */
    double seconds;      /* For a cached build, what it took back then, or 0 if unknown. */
    bool clean;          /* Always true without the incremental option. */
    bool cached;         /* Paid for by another job: free, and not charged to the budget. */
    bool stale;          /* Made before this job began. */
};

/* A commit may be built several times. Its newest build is the one that blocks launch. */
void search_add_build(struct search *search, const struct search_build *build);

/* The commit builds but cannot be measured. `seconds` is what finding this out cost, beyond the
 * launches of any block. One that has `timed_out` may still be launched, to see how often. */
void search_add_unusable(struct search *search, const char *commit, bool timed_out, double seconds);

enum search_purpose {
    SEARCH_PURPOSE_SEARCH,
    SEARCH_PURPOSE_CONFIRMATION,
};

struct search_launch {
    const char *commit;
    const char *hash; /* Of the build that ran. */
    bool timed_out;
    double seconds;
    const double *values; /* By series index; NaN where absent or failed. */
    size_t value_count;   /* Series from this index on are absent. */
};

/* Launches that ran one after the other on one machine. It may be shorter than the task spec, if a
 * launch failed: leave that launch out, unless it timed out. */
struct search_block {
    uint64_t machine; /* The agent, which has a speed of its own. */
    const char *host; /* Its computer, which may or may not show a change. NULL counts as one. */
    enum search_purpose purpose; /* These three as in the task spec. */
    int tag;
    bool clean;
    const struct search_launch *launches;
    size_t launch_count;
};

void search_add_block(struct search *search, const struct search_block *block);

/* Says how much a commit has to do with what a profile of `benchmark` shows: about 1 if it changed
 * the code that took all the added time. Weights only choose where to build for that benchmark. */
void search_set_weight(struct search *search, size_t benchmark, const char *commit, double weight);

/* Decisions */

enum search_task_kind {
    SEARCH_TASK_BUILD,
    SEARCH_TASK_BLOCK,
};

/* Where a block is to run. */
enum search_placement {
    SEARCH_PLACE_ANYWHERE,
    SEARCH_PLACE_PREFERRED,   /* On one of its hosts, unless that means a long wait. */
    SEARCH_PLACE_WHILE_READY, /* On one of its hosts, unless none of them is ready. */
    SEARCH_PLACE_ONLY,        /* On one of its hosts, however long that takes. */
};

struct search_task_spec {
    enum search_task_kind kind;
    bool clean; /* Make a clean build, or launch only clean builds. Otherwise either will do. */
    /* Two builds of one commit disagree, so no build so far can be trusted. Once this one is made,
     * the driver starts a new search, with one more of `restarts` and only the observations from
     * then on.
     */
    bool restart;
    /* A build has one commit, which is built again if it has been before. A block has one for each
     * launch, in order, all of them built. */
    const char *const *commits;
    size_t commit_count;
    const size_t *series; /* The series wanted from a block's launches; none means all. */
    size_t series_count;
    enum search_purpose purpose; /* Of a build too. */
    int tag;                     /* From 0 to 1,000,000. */
    enum search_placement placement;
    const char *const *hosts; /* The best first. */
    size_t host_count;
};

/* Of a larger pool, so many hosts miss a kind that makes up a fifth of it 7 times in 100. */
#define SEARCH_MAX_HOSTS 12

/* What the lab is doing for this search, and what it could do. */
struct search_lab {
    const struct search_task_spec
        *pending; /* Given earlier, outcome not fed yet. Series are unread. */
    size_t pending_count;
    size_t width; /* Machines that it may use at once, the pending included; 0 counts as 1. */
    /* Up to SEARCH_MAX_HOSTS that could measure now. With none, all agents are on one machine: they
     * may build side by side, but nothing else runs during a launch. */
    const char *const *hosts;
    size_t host_count;
    bool mixed; /* They are known to differ, as in their CPUs. */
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
    double seconds_left; /* By the clock, at this width; 0 until a launch has been timed. */
    double fraction_done;
    /* While narrowing: the series that is being followed, and its effect from end to end. */
    size_t series;
    double ratio;
};

struct search_decision {
    const struct search_task_spec
        *task_specs; /* New ones. None, if the search waits for the pending. */
    size_t task_spec_count;
    const size_t *cancelled; /* The positions of those pending that have become pointless. */
    size_t cancelled_count;
    struct search_progress progress; /* At SEARCH_STAGE_FINISHED, ask for the verdict. */
};

/* Decides what to do next. Unless it has finished, there is always a new or a pending task spec.
 * The first task specs build the endpoints. The decision is borrowed until the next search_decide.
 */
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
    /* Where the change is in how many launches are slow: their share on each side. The values and
     * the ratio are then those of the means. Otherwise both are 0. */
    double slow_before, slow_after;
};

/* Why a step could not be pinned on one commit. */
enum search_reason {
    SEARCH_REASON_NONE,       /* It could: there is one candidate. */
    SEARCH_REASON_UNUSABLE,   /* The commits between do not build or run. */
    SEARCH_REASON_NO_REBUILD, /* A commit had to be built again, and no longer builds. */
    SEARCH_REASON_OFFSETS,    /* Builds differ from each other by more than the step. */
    SEARCH_REASON_BUDGET,     /* The budget is spent. */
    SEARCH_REASON_UNFINISHED, /* The verdict was asked for early, as on a cancel. */
};

/* What shows that a step is neither one odd build nor a change outside the repository. */
enum search_support {
    SEARCH_SUPPORT_NONE,       /* Nothing was built, or the step is not settled. */
    SEARCH_SUPPORT_NEIGHBOURS, /* Builds of nearby commits on both sides agree. */
    SEARCH_SUPPORT_SAME_BYTES, /* A side was built again, with the same result. */
    SEARCH_SUPPORT_SAME_LEVEL, /* A side was built again, and measures the same. */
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
    enum search_support support;
    /* False for a step that explains nothing of the change between the ends: one in the other
     * direction, or one that such a step cancels. The latter names that step's last commit. */
    bool sought;
    const char *undone_by, *undoes;
    bool timeouts; /* Launches time out from here on, all or some; the ratios are NaN. */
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

/* A computer on which the ends were compared. */
struct search_host {
    const char *name;
    bool shows; /* The change, in the series of the first culprit. */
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
    const struct search_host *hosts; /* None, where there was only one to choose from. */
    size_t host_count;
    /* Not reproduced: no series' typical value or mean changed by this much (0.05 is 5 %), or NaN.
     * Each was launched so often at the compare, at least. */
    double ruled_out;
    size_t compare_launches;
    bool ends_rebuilt;
    double build_spread; /* How far builds differ for reasons of their own (0.03 is 3 %). */
    double spent_seconds, budget_seconds;
    bool out_of_budget;
    bool creeps; /* Some series has no step because it changes a little at every commit. */
};

/* The verdict on the observations so far, at any time. Borrowed until the next call on the search.
 */
const struct search_verdict *search_verdict(struct search *search);

#endif
