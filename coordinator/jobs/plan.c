#include "coordinator/jobs/plan.h"

#include <assert.h>

#include "common/memory.h"
#include "coordinator/jobs/audit.h"
#include "coordinator/jobs/bisect.h"
#include "coordinator/jobs/check.h"
#include "coordinator/jobs/comparing.h"

struct plan {
    struct doc *spec;
    struct history *history;
    struct measurements *pools;
    size_t pool_count;
    struct doc *fatal;
    struct audit audit;
    struct bisect bisect;
    struct comparing comparing;
};

struct plan *plan_new(const char *mirrors, const struct doc *spec)
{
    struct plan *plan = memory_new(sizeof *plan);
    plan->spec = doc_copy(spec);
    const struct doc *names = doc_get(plan->spec, "pools");
    plan->pool_count = doc_count(names);
    assert(plan->pool_count > 0);
    plan->pools = memory_array(plan->pool_count, sizeof *plan->pools);
    DOC_EACH (name, names) {
        measurements_init(&plan->pools[name_index], plan->spec, doc_as_text(name));
    }
    const struct doc *recipe = plan->pools->recipe;
    struct history_origin origin =
        history_origin_of(mirrors, doc_text(doc_get(spec, "pins"), "repository"), recipe);
    plan->history = history_new(origin, doc_get(recipe, "ignore_paths"));
    return plan;
}

void plan_free(struct plan *plan)
{
    if (!plan) {
        return;
    }
    audit_clear(&plan->audit);
    bisect_clear(&plan->bisect);
    comparing_clear(&plan->comparing);
    for (size_t i = 0; i < plan->pool_count; i++) {
        measurements_clear(&plan->pools[i]);
    }
    free(plan->pools);
    history_free(plan->history);
    doc_free(plan->fatal);
    doc_free(plan->spec);
    free(plan);
}

void plan_learn(struct plan *plan, const struct doc *observation)
{
    audit_learn(&plan->audit, observation);
    if (doc_text_is(observation, "kind", "suspect")) {
        history_add_suspect(plan->history, doc_text(observation, "commit"));
        plan->bisect.has_new_suspects = true;
    } else if (doc_text_is(observation, "kind", "fatal") && !plan->fatal) {
        plan->fatal = doc_share(observation);
    }
    for (size_t i = 0; i < plan->pool_count; i++) {
        if (doc_text_is(observation, "pool", plan->pools[i].pool)) {
            measurements_learn(&plan->pools[i], observation);
        }
    }
}

static struct turn begin_turn(const struct plan *plan, const struct doc *situation)
{
    const struct doc *request = doc_get(plan->spec, "request");
    const struct doc *options = doc_get(request, "options");
    double budget_seconds = doc_number(situation, "budget_seconds", 0);
    int64_t width = doc_integer(situation, "width", 1);
    return (struct turn){
        .spec = plan->spec,
        .request = request,
        .options = options,
        .history = plan->history,
        .pools = plan->pools,
        .pool_count = plan->pool_count,
        .pending = doc_get(situation, "pending"),
        .width = width > 1 ? (size_t)width : 1,
        .has_many_builders = doc_integer(situation, "builders", 1) > 1,
        .hosts = doc_get(situation, "hosts"),
        .hosts_by_pool = doc_get(situation, "hosts_by_pool"),
        .has_mixed_hosts = doc_flag(situation, "mixed"),
        .spent_seconds = doc_number(situation, "spent_seconds", 0),
        .budget_seconds =
            budget_seconds > 0 ? budget_seconds : doc_number(options, "budget_seconds", 0),
        .stop = doc_flag(situation, "stop"),
        .task_specs = doc_new_list(),
        .progress = doc_new_map(),
        .advice = doc_new_list(),
        .checked = doc_new_list(),
    };
}

/* Scripts may rely on these lists, however the job ended. */
static void complete_report(struct turn *turn)
{
    static const char *const OF_BISECT[] = {"culprits", "benchmarks", "unbuildable", NULL};
    static const char *const OF_COMPARE[] = {"effects", "summary", NULL};
    bool compares = doc_text_is(turn->request, "kind", "compare");
    for (const char *const *key = compares ? OF_COMPARE : OF_BISECT; *key; key++) {
        if (!doc_get(turn->report, *key)) {
            doc_set_list(turn->report, *key);
        }
    }
    const char *warning = doc_text(doc_get(turn->spec, "pins"), "warning");
    if (warning) {
        turn_advise(turn, "%s", warning);
    }
    doc_set(turn->report, "advice", turn->advice);
    if (doc_count(turn->checked) > 0) {
        doc_set(turn->report, "checked", turn->checked);
    }
}

static struct doc *end_turn(struct turn *turn)
{
    struct doc *answer = doc_new_map();
    if (turn->report) {
        complete_report(turn);
        doc_set_take(answer, "report", turn->report);
    } else {
        doc_set(answer, "wishes", turn->task_specs);
        doc_set(answer, "progress", turn->progress);
    }
    doc_free(turn->task_specs);
    doc_free(turn->progress);
    doc_free(turn->advice);
    doc_free(turn->checked);
    return answer;
}

struct doc *plan_decide(struct plan *plan, const struct doc *situation)
{
    struct turn turn = begin_turn(plan, situation);
    if (plan->fatal) {
        struct doc *error = turn_fail(&turn, ERROR_FAILED, "%s",
                                      doc_text_or(plan->fatal, "reason", "the job cannot go on"));
        doc_update_only(error, plan->fatal, (const char *[]){"log", NULL});
    } else if (audit_stops(&plan->audit, &turn)) {
        /* The report says why. */
    } else if (doc_text_is(turn.request, "kind", "compare")) {
        comparing_decide(&plan->comparing, &turn);
    } else if (doc_text_is(turn.request, "kind", "check")) {
        check_decide(&turn);
    } else {
        bisect_decide(&plan->bisect, &turn);
    }
    audit_review(&plan->audit, &turn);
    history_rest(plan->history);
    return end_turn(&turn);
}
