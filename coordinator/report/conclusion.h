/* Turns what a job has found into its report: the part of docs/json.md that does not come from the
 * store. The planner passes facts in, and every sentence of a verdict is written here. */
#ifndef COORDINATOR_REPORT_CONCLUSION_H
#define COORDINATOR_REPORT_CONCLUSION_H

#include "common/meters.h"
#include "coordinator/analysis/compare/compare.h"
#include "coordinator/analysis/profile/relevance.h"
#include "coordinator/history/history.h"
#include "coordinator/model/observation.h"
#include "coordinator/model/request.h"

/* The start of any advice on a profile that is lacking. */
#define CONCLUSION_NO_PROFILE "There is no profile"

/* A report while it is being written. Set the first group of members, and leave the rest 0. */
struct conclusion {
    int64_t job;
    const struct request *request;
    const char *baseline, *compare; /* Commit ids. */
    struct history *history;
    bool cancelled;
    double spent_seconds;
    double budget_seconds; /* 0: the default. */

    struct doc *report; /* NULL until the job has an answer or has failed. */
    struct error error; /* Its kind is ERROR_NONE unless the job has failed. */
    bool clears;        /* It finds no change in something, or says that a recipe is sound. */
    bool reopened;
    struct doc *advice, *checked;
};

/* Starts the report, in place of any earlier one. `verdict` may be NULL, to be set later. */
void conclusion_begin(struct conclusion *conclusion, const char *status, const char *verdict);

/* Goes on with a finished report, which it shares. */
void conclusion_reopen(struct conclusion *conclusion, struct doc *report);

/* Starts the report of a failure, and gives its `error`. Earlier advice is dropped. */
PRINTF_LIKE(3)
struct doc *conclusion_fail(struct conclusion *conclusion, enum error_kind kind, const char *format,
                            ...);

/* Gives the report, with the lists that scripts may rely on however the job ended, or NULL if none
 * was begun. The caller frees it. */
struct doc *conclusion_finish(struct conclusion *conclusion);

/* Each adds a sentence, unless it is there already: a caveat or what to do next; and another
 * explanation that was excluded before the verdict. */
PRINTF_LIKE(2) void conclusion_advise(struct conclusion *conclusion, const char *format, ...);
PRINTF_LIKE(2) void conclusion_note_check(struct conclusion *conclusion, const char *format, ...);

/* For a job that ends early: why, as the start of a sentence; and how to go on. */
const char *conclusion_cause(const struct conclusion *conclusion);
void conclusion_advise_to_resume(struct conclusion *conclusion);

/* "regression", or "improvement" if that is what the job looks for. */
const char *conclusion_sought(const struct conclusion *conclusion);

/* An effect as docs/json.md describes it; without `numbers`, only its names. The caller frees it.
 */
struct doc *conclusion_effect(const struct series *series, const struct compare_effect *numbers);

/* "24.5% slower", "3.6× worse in B/op", or without a ratio "worse in B/op". The caller frees it. */
char *conclusion_phrase(const struct series *series, double ratio, bool worse);

/* The ends of a job */

enum presence {
    PRESENT_AT_BASELINE = 1,
    PRESENT_AT_COMPARE = 2,
    PRESENT_AT_BOTH = PRESENT_AT_BASELINE | PRESENT_AT_COMPARE,
};

/* What any kind of job has found on one of its pools. */
struct pool_facts {
    const char *name;
    bool one_of_several;
    const struct doc *recipe;
    enum meter_kind meter;
    const struct series *series;
    size_t series_count, benchmark_count;
    unsigned char *presence; /* By series: the ends at which it has had a value. */
    struct doc *unmatched;   /* The names and globs that have selected nothing. */
    bool ends_launched, ends_measured;
    bool identical_artifacts;
    bool restarted;
    bool compared_unmatched; /* Two builds were compared that could not be made on one machine. */
    size_t flaky_launches;   /* They failed on commits that otherwise run. */
};

void conclusion_fail_at_end(struct conclusion *conclusion, const struct pool_facts *pool,
                            bool baseline, const struct commit_failure *failure);
void conclusion_fail_for_too_many(struct conclusion *conclusion, size_t limit);
void conclusion_fail_for_none_shared(struct conclusion *conclusion, const struct pool_facts *pool);

/* `names` and `metrics` have as their keys what was read but not selected. */
void conclusion_fail_for_none_selected(struct conclusion *conclusion, const struct doc *names,
                                       const struct doc *metrics);

/* What the audit has found */

/* The launches use `path` in place of the commit's own file. */
void conclusion_fail_for_file(struct conclusion *conclusion, enum audit_finding finding,
                              const char *path, const struct doc *recipe);
void conclusion_fail_for_background(struct conclusion *conclusion, const struct audited_end *end);
void conclusion_fail_for_warmup(struct conclusion *conclusion, const struct audited_end *end);
void conclusion_note_editable(struct conclusion *conclusion);
void conclusion_note_audit(struct conclusion *conclusion, const struct launch_audit *audit);

/* A bisect */

enum revert_outcome {
    REVERT_NOT_WANTED,
    REVERT_NOT_POSSIBLE, /* See its error. */
    REVERT_CONFLICTS,
    REVERT_UNBUILDABLE,
    REVERT_NOT_MEASURED,
    REVERT_MEASURED,
};

enum {
    REVERT_MAX_EFFECTS = 20,
    CONCLUSION_MAX_TITLES = 20, /* Of the commits of a range. */
};

/* The commits of a dependency that a roll brought in, and that could not be told apart. */
struct inner_range {
    char *dependency;
    struct commit_id first, last;
    size_t count;
};

/* What is known of a culprit, beside what the search says. */
struct culprit_facts {
    /* Of its first candidate. */
    struct commit_failure failure;
    bool launched, prebuilt;
    bool opened;              /* The search has looked inside it, as into a merge, */
    size_t lines;             /* and found so many lines of commits, */
    const char *open_failure; /* or could not read them. */

    const struct inner_range *inner; /* If it is such a roll; or NULL. */

    const char *not_rebuilt;                /* The side of the step whose builds failed, or NULL. */
    double timeouts_before, timeouts_after; /* As shares of each side's launches. */

    const char *diagnoses[2]; /* Before and after; NULL unless there are both. */
    bool diagnosis_failed;

    enum revert_outcome revert;
    const char *revert_error;
    struct compare_effect reverted[REVERT_MAX_EFFECTS]; /* In the order of its effects. */
    size_t reverted_count;
};

struct bisect_facts {
    const struct pool_facts *pool;
    const struct search_verdict *verdict;
    const struct culprit_facts *culprits; /* In the verdict's order. */
    size_t candidates;                    /* The commits of the first-parent line. */
    bool compare_measured, compare_times_out;
    const struct doc *spec; /* For the command that repeats a lab's job; otherwise NULL. */
};

/* Whether it is one confirmed commit, with a step of the kind sought. */
bool conclusion_blames(const struct search_culprit *culprit);

void conclusion_of_bisect(struct conclusion *conclusion, const struct bisect_facts *facts);

/* The part of that which sets the report's `levels`. */
void conclusion_add_levels(struct conclusion *out, const struct bisect_facts *facts);

/* Prebuilt builds */

/* Makes a culprit of the report the commits that lie between two prebuilt builds. */
void conclusion_widen_to_gap(struct conclusion *conclusion, struct doc *culprit,
                             const struct search_commit *commits, size_t count);

/* For the report of a search among them. `covers` says that it had both ends of the range. */
void conclusion_note_prebuilt(struct conclusion *conclusion, bool covers);

/* For the report of the search with our own builds that followed. If that has found nothing, the
 * first one's gaps are the answer. */
void conclusion_join_prebuilt(struct conclusion *conclusion, const struct doc *scouted);

/* Why it is slower */

enum {
    WHY_MAX_HUNKS = 5,
    WHY_MAX_HUNK_LINES = 20, /* Of each side. */
    WHY_MAX_LINE_BYTES = 200,
    WEIGHED_COMMITS_LISTED = 5,
};

struct why_file {
    char *path;
    size_t added, removed;
};

struct why_hunk {
    char *file;
    size_t line;
    char *diff;
    double score;
};

struct why_facts {
    const struct series *series;
    double ratio;                       /* How many times worse it became. */
    bool wanted;                        /* A profile was, and would say something. */
    const char *runtime;                /* NULL if it is not known. */
    const struct observation *profiles; /* NULL if none were tried. */
    const struct contrast *contrast;    /* These two are NULL unless there are some. */
    const struct relevance *relevance;
    struct why_file *changed;
    size_t changed_count, more_changed;
    struct why_hunk hunks[WHY_MAX_HUNKS];
    size_t hunk_count;
};

/* Whether agents choose a profiler for such code by themselves. */
bool conclusion_can_profile(const char *runtime);

/* Sets the `why` of a culprit or a comparison, or says how to get one. */
void conclusion_of_profiles(struct conclusion *conclusion, const struct why_facts *facts,
                            struct doc *holder);

struct weighed_commit {
    const char *commit;
    double share; /* Of all weight. */
};

/* Sets the `likeliest` of a range or a check, unless there are none. */
void conclusion_of_weights(struct conclusion *conclusion, const struct weighed_commit *commits,
                           size_t count, struct doc *holder);

/* A comparison, and a check */

/* What a comparison's verdicts rest on, beside the launches. */
struct paired_evidence {
    bool identical;  /* The sides have the same bytes. */
    bool reproduced; /* Each side was built twice, with the same bytes. */
    size_t rounds;   /* Of builds that were launched. */
    size_t hosts;
};

/* The rows of one pool. */
struct comparison_facts {
    struct pool_facts pool;
    struct compare_effect *effects; /* By series. */
    size_t effect_count;
    struct paired_evidence evidence;
};

void conclusion_of_comparison(struct conclusion *conclusion, const struct comparison_facts *pools,
                              size_t pool_count, bool out_of_budget);

/* `before` and `after` have a value for each series. `estimate` is NULL for a comparison's check.
 */
void conclusion_of_check(struct conclusion *conclusion, const struct pool_facts *pool,
                         const double *before, const double *after, size_t candidates,
                         const struct search_estimate *estimate);

/* `values` has one for each series, or NaN. `host` may be NULL. */
void conclusion_of_measurement(struct conclusion *conclusion, const struct series *series,
                               const double *values, size_t count, const char *host);

/* The caveats that any kind of job may need. A report that says "not reproduced" becomes
 * inconclusive if only one end gave some result. */
void conclusion_advise_on_pool(struct conclusion *conclusion, const struct pool_facts *pool);

#endif
