/* A plan turns what is known of one job (observations) into what to do next (task specs), and at
 * last into its report. It joins history to the pure search and comparison. It reads git, so it
 * runs on worker threads, one at a time for each plan; it touches no clock, socket or store.
 *
 * Its state is a function of its spec and observations: after a restart it is given all of them
 * again, in order, before it first decides. Thousands of plans may be alive, so an idle one holds
 * no files.
 *
 * An observation has a `kind`:
 *   build    {pool, commit, clean, copy, outcome: built|broken|timeout, content, seconds, agent,
 *             reason, log (its end, unless built), cached (another job paid for it; any commit may
 *             occur), builder (where it was made; absent if that cannot matter), time, made_ms,
 *             stale (made before this job began), and the wish's `restart` and `remake`}
 *   block    {pool, agent, host, purpose, tag, benchmarks, seconds,
 *             series: [{benchmark, metric, unit, better, main}],
 *             launches: [{commit, clean, copy, warmup, seconds, reason, log,
 *                         status: ok|skipped|failed|timeout|unreadable|wrong-format,
 *                         values: [a number or null for each of series; may be shorter]}]}
 *            A block ends early at a launch that is not ok. The next goes to another machine.
 *   diagnosis {pool, commit, ok, output}
 *   suspect  {commit}: another job of this repository blamed it
 *   fatal    {reason, log}: the harness cannot be set up
 *
 * So has a task spec:
 *   build    {pool, commit, clean, copy, like: {builder} on which it is to be made,
 *             remake (it is built again only to match), restart (the job starts over with this
 *             build, and the engine forgets all cached builds of its family)}
 *   measure  {pool, builds: [{commit, clean, copy}], order: [positions in builds], purpose, tag,
 *             benchmarks: [exact names, or {glob} until names are known; empty for all],
 *             hosts (the best first), placement: preferred|while-ready|only (see search.h)}
 *   diagnose {pool, builds: [{commit, clean, copy}], benchmarks}
 * A commit may be built several times. `copy` numbers its builds of one kind, failed ones too, and
 * is part of a build's key; absent, it is 0. A second observation for one copy means that its
 * artifacts were pruned and made again. `clean` is true wherever the recipe is not incremental.
 * Only what has been built can be measured. Any task spec may carry `seconds`, an estimate for the
 * scheduler, and `shown`, the commit that a person knows in place of a made-up one. */
#ifndef COORDINATOR_JOBS_PLAN_H
#define COORDINATOR_JOBS_PLAN_H

#include "common/doc.h"

/* Brings the repository's mirror under `mirrors` up to date and pins what a request names.
 * `order` is {request, recipe (resolved for its first pool), local (repositories are the user's
 * own, and any revision goes), pack (the path of unpushed commits)}.
 * Gives the pins, or NULL: {repository, baseline, compare, harness: {repository, commit},
 * commit_url, warning}, where `repository` names a folder under `mirrors`, and is the same for
 * every job on that source. */
struct doc *plan_prepare(const char *mirrors, const struct doc *input, struct error *error);

struct plan;

/* `spec` is {job, request, pins, seed, pools: [names], recipes: {pool: resolved recipe}}.
 * Does no work.
 */
struct plan *plan_new(const char *mirrors, const struct doc *spec);
void plan_free(struct plan *plan);

void plan_learn(struct plan *plan, const struct doc *observation);

/* `situation` is {pending: [wishes not yet answered], width (builds at once), builders (that could
 * build now), hosts (up to 12 that could measure now), mixed (they are known to differ),
 * hosts_by_pool, spent_seconds, budget_seconds (replaces the request's), stop (report what is
 * known)}.
 *
 * Gives {wishes: [new ones], progress} or, at the end, {report}; there is always a task spec
 * pending or a report. The report is the part of docs/json.md that does not come from the store:
 * from `status` to `levels`. A failure is a report too, with the status `failed` and an `error`. */
struct doc *plan_decide(struct plan *plan, const struct doc *situation);

#endif
