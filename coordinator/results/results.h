/* What harnesses write, read as named values; and which benchmarks to ask them for.
 * docs/formats.md describes each format. Nothing here keeps state, so any thread may call it.
 * Documents that are returned are the caller's to free. */
#ifndef COORDINATOR_RESULTS_RESULTS_H
#define COORDINATOR_RESULTS_RESULTS_H

#include "common/doc.h"
#include "common/meters.h"
#include "coordinator/model/task.h"

/* Every value that `format` may have, meters first. The list ends in NULL; `count` may be NULL. */
const char *const *results_format_names(size_t *count);

/* How the agent measures the launches of a flat recipe; METER_NONE if a harness does. */
enum meter_kind results_meter(const struct doc *recipe);

/* Whether the harness names a benchmark that fails, and goes on with the others. Its output is then
 * worth reading even if it exits with an error. */
bool results_format_survives_failures(const char *format);

/* What `culprit read` prints for a file, a folder or "-": {results: [{benchmark, metric, unit,
 * better, value, main, reason (why `value` is null, if the harness says)}]}.
 * Of the flat recipe, `format`, `pattern` and `better` count. NULL on failure. */
struct doc *results_read_path(const char *path, const struct doc *recipe, struct error *error);

struct doc *results_read_text(const char *text, const struct doc *recipe, struct error *error);

/* Whether the text is a regular expression that the format `pattern` can use. */
bool results_check_pattern(const char *text, struct error *error);

/* A task's `batches`: [{benchmarks, filter}], at least one, that together select at least
 * `benchmarks` (exact names; empty or NULL for all) within the limits of `os`. While the names are
 * not known yet, an item may be {glob}, which narrows the filter but not the list. */
struct doc *results_batches(const struct doc *recipe, const struct doc *benchmarks, const char *os);

/* Reads an agent's `launches`, whose outputs lie in `data`, or in the file `bundle_path` if that
 * is not NULL. Gives {series, launches} as in a block observation (coordinator/jobs/plan.h), with
 * `build` in place of `commit` and `clean`. Output that cannot be read ends the block, with a
 * launch that is `unreadable` or `wrong-format`. NULL only for a malformed message (ERROR_INPUT) or
 * disk trouble. `wanted` is the task's `benchmarks`, as for results_batches.
 *
 * A series has one unit within a block, the harness's own. Another block may have another: see
 * results_unit_factor. */
struct doc *results_read_launches(const struct doc *recipe, const struct doc *wanted,
                                  const struct doc *launches, const struct buffer *data,
                                  const char *bundle_path, struct error *error);

/* What to multiply a value in the unit `from` by to have it in `to`: 1000 from us to ns, and from
 * ops/ms to ops/s. NaN if they do not measure the same thing. */
double results_unit_factor(const char *from, const char *to);

/* What an agent has reported of a task that launches builds. */
struct results_report {
    struct task_spec *task;
    struct doc *recipe;
    char *agent, *host;
    struct task_result result;
    struct buffer data; /* These two as for results_read_launches. */
    char *bundle_path;
};

/* A list of encoded observations: one block, a diagnosis for each build, or one of profiles. NULL
 * if the report is malformed. The caller frees it. */
struct doc *results_observe(const struct results_report *report, struct error *error);

#endif
