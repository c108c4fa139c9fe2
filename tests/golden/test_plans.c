/* What each kind of job asks for and reports in a simulated lab. The recordings whose names begin
 * with `search` depend on the search's decisions. */
#include "common/memory.h"
#include "tests/golden/golden.h"
#include "tests/jobs/rehearsal.h"
#include "tests/support/test.h"

static bool breaks_around_the_culprit(int commit, bool clean)
{
    return clean && commit >= REHEARSAL_CULPRIT - 1 && commit <= REHEARSAL_CULPRIT;
}

static bool breaks_the_tip(int commit, bool clean)
{
    return clean && commit == REHEARSAL_COMMITS;
}

static void never_changes(struct rehearsed_launch *launch)
{
    launch->values[0] = 100;
}

static void times_out_from_the_culprit(struct rehearsed_launch *launch)
{
    launch->status = launch->commit >= REHEARSAL_CULPRIT ? "timeout" : "ok";
}

static void baseline_fails(struct rehearsed_launch *launch)
{
    launch->status = launch->commit == 1 ? "failed" : "ok";
}

static const struct {
    const char *name;
    struct rehearsal rehearsal;
} PLANS[] = {
    {"plan-check", {.kind = "check", .noise = 0.01}},
    {"plan-compare", {.kind = "compare", .noise = 0.01}},
    {"plan-compare-pools", {.kind = "compare", .pools = "['x64', 'arm']", .restarts = true}},
    {"plan-compare-broken", {.kind = "compare", .breaks = breaks_the_tip}},
    {"plan-bisect-failed", {.launch = baseline_fails}},
    {"search-plan-found", {.noise = 0.02, .options = "{'revert': true}"}},
    {"search-plan-wide", {.noise = 0.01, .width = 3}},
    {"search-plan-incremental", {.recipe = "{'incremental': true}", .restarts = true}},
    {"search-plan-unbuildable", {.noise = 0.01, .breaks = breaks_around_the_culprit}},
    {"search-plan-not-reproduced",
     {.noise = 0.01, .launch = never_changes, .options = "{'expect': 0.2}"}},
    {"search-plan-timeouts", {.launch = times_out_from_the_culprit}},
    {"search-plan-budget", {.noise = 0.02, .options = "{'budget_seconds': 90}"}},
    {"search-plan-cancelled", {.noise = 0.02, .stop_at_observation = 6}},
};

TEST_ROUNDS(a_plan_asks_and_reports_as_recorded, COUNT_OF(PLANS))
{
    struct rehearsal rehearsal = PLANS[_i].rehearsal;
    const struct doc *report = rehearse(&rehearsal);
    golden_print("tasks:");
    golden_print_json(rehearsal.task_specs);
    golden_print("report:");
    golden_print_json(report);
    golden_check(PLANS[_i].name);
}
