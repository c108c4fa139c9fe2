/* What a job does with profiles: it weighs commits by those of the ends, and explains a culprit by
 * those of it and its parent. docs/method.md has the reasons. */
#ifndef COORDINATOR_JOBS_PROFILING_H
#define COORDINATOR_JOBS_PROFILING_H

#include "coordinator/jobs/turn.h"

/* A change in one series between two commits that are built. */
struct profiled_step {
    const char *commits[2];
    size_t series;
    double ratio; /* After over before, in the series' own unit. */
};

/* Why a job profiles, which sets how much it may spend on that. */
enum profile_purpose {
    PROFILE_TO_WEIGH,
    PROFILE_TO_LIST, /* The likeliest commits, for a check. */
    PROFILE_TO_EXPLAIN,
    PROFILE_ON_REQUEST,
};

/* Whether the step has its profiles, or is not going to get any. If not, they are under way. */
bool profiling_is_done(struct turn *turn, struct measurements *pool,
                       const struct profiled_step *step, enum profile_purpose purpose,
                       size_t candidates);

/* Sets the `why` of a culprit or of a comparison, from whatever profiles there are. `with_diff`
 * says that the first commit is the parent of the second. */
void profiling_explain(struct turn *turn, struct measurements *pool,
                       const struct profiled_step *step, bool with_diff, struct doc *holder);

/* The commits' weights. */
struct weigher;

/* NULL unless the ends have profiles that show where the cost went. */
struct weigher *weigher_new(const struct planned_job *job);
void weigher_free(struct weigher *weigher);

size_t weigher_benchmark(const struct weigher *weigher);

/* Works out those of a line's commits. That reads git, and frees no line. */
void weigher_add_line(struct weigher *weigher, const struct search_line *line);

/* As for search_set_weight; 0 for a commit of no line so far. `weigher` may be NULL. */
double weigher_weight(const struct weigher *weigher, const char *commit);

/* The weightiest of the commits, up to WEIGHED_COMMITS_LISTED, as `likeliest` in docs/json.md. */
void weigher_list(const struct weigher *weigher, const char *const *commits, size_t count,
                  struct conclusion *conclusion, struct doc *holder);

#endif
