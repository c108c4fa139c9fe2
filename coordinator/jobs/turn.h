/* One call of plan_decide: the job as it stands, and the answer being put together. */
#ifndef COORDINATOR_JOBS_TURN_H
#define COORDINATOR_JOBS_TURN_H

#include "coordinator/history/history.h"
#include "coordinator/jobs/measurements.h"
#include "coordinator/report/format.h"

struct turn {
    const struct doc *spec, *request, *options;
    struct history *history;
    struct measurements *pools;
    size_t pool_count;

    const struct doc *pending;
    size_t width;
    bool has_many_builders;
    const struct doc *hosts;         /* Those of the first pool that could measure now. */
    const struct doc *hosts_by_pool; /* The same for each pool, by its name. */
    bool has_mixed_hosts;
    double spent_seconds;
    double budget_seconds; /* 0: the default. */
    bool stop;

    struct doc *task_specs;
    struct doc *progress;
    struct doc *report; /* Once there is one, the job is over. */
    struct doc *advice;
    struct doc *checked;
};

/* Whether a budget was given, and is spent. */
bool turn_is_over_budget(const struct turn *turn);

/* The short id of "baseline" or "compare". */
struct label turn_end_name(const struct turn *turn, const char *end);

/* The job's number, for commands in advice. */
struct label turn_job(const struct turn *turn);

/* The range's first-parent line, borrowed from the history. If there is none, the job fails. */
bool turn_range(struct turn *turn, struct search_line *line);

/* Starts the report. */
struct doc *turn_conclude(struct turn *turn, const char *status);
PRINTF_LIKE(2) void turn_advise(struct turn *turn, const char *format, ...);

/* Adds a short sentence on another explanation that was excluded before the verdict. */
PRINTF_LIKE(2) void turn_note_check(struct turn *turn, const char *format, ...);

/* Ends the job as failed, and gives the report's `error`. */
PRINTF_LIKE(3)
struct doc *turn_fail(struct turn *turn, enum error_kind kind, const char *format, ...);

#endif
