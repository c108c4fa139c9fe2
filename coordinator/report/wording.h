/* A job put into words, once for the terminal, Markdown and HTML. Nothing in a view is escaped.
 *
 * A commit is {id, short, url}. A `tone` is `bad`, `good`, `warning` or `plain`.
 * A table is as in rows.h. The job is
 *   job, status, label, tone, live, verdict, alert {title, url},
 *   baseline, compare (commits), place, cost, command,
 *   advice, machines, unbuildable (commits), estimate, progress, waiting,
 *   checked (sentences), measured_on, other_platform (a warning), repeat {script, note},
 *   activity   [{kind, commits, agent, time, log}]
 *   error      {message, commit, log}
 *   culprits   [{commit, or one_of, candidates (commits with a title) and more_candidates;
 *                explanation,
 *                improvement, title, author, date, submodule, via (commits), pull_request
 *                {number, url}, table, revert, elsewhere [{job, pool, benchmark, more}], source}]
 *   why, likeliest as in why.h; a culprit has them too
 *   sections   [{heading, table}]: the benchmarks that the culprits leave untold
 *   comparison as in rows.h
 * where `source` is the part of the job that a view was made from. */
#ifndef COORDINATOR_REPORT_WORDING_H
#define COORDINATOR_REPORT_WORDING_H

#include "common/doc.h"

/* The caller frees these. */
struct doc *wording_job(const struct doc *job);
struct doc *wording_heading(const struct doc *job); /* Only from `job` to `cost`. */
struct doc *wording_commit(const char *revision, const char *commit_url); /* NULL gives NULL. */
struct doc *wording_statuses(void); /* The names that a job's `status` may have. */

/* An error's message with a capital and a full stop. */
char *wording_sentence(const char *message);

/* Our own sentences put commands in backticks. This parts them: [{text, code}]. */
struct doc *wording_prose(const char *text);

#endif
