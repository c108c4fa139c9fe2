#include "tests/jobs/rehearsal.h"

#include <math.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/jobs/plan.h"
#include "tests/support/noise.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

enum {
    BUILD_SECONDS = 20,
    MAX_OBSERVATIONS = 2000
};

static int number_of(const struct rehearsal *rehearsal, const struct doc *build)
{
    int number = rehearsal->commits;
    while (number > 0 &&
           !doc_text_is(build, "commit", repository_id(rehearsal->repository, number))) {
        number--;
    }
    return number;
}

static void build(struct rehearsal *rehearsal, const struct doc *task_spec, struct doc *observation)
{
    int number = number_of(rehearsal, task_spec);
    struct rehearsed_build made = {
        .commit = number,
        .copy = (int)doc_integer(task_spec, "copy", 0),
        .serial = rehearsal->builds++,
        .clean = doc_flag(task_spec, "clean"),
        .factor = 1,
        .random = &rehearsal->random,
    };
    if (rehearsal->build) {
        rehearsal->build(&made);
    }
    bool broken = made.broken || (rehearsal->breaks && rehearsal->breaks(number, made.clean));
    bool alike = rehearsal->alike_from && number >= rehearsal->alike_from;
    const char *content = alike ? "alike" : doc_text(task_spec, "commit");
    doc_set_text(observation, "outcome", broken ? "broken" : "built");
    if (broken) {
        doc_set_text(observation, "log", "no luck");
    } else {
        doc_set_format(observation, "content", "%s %f", content, made.factor);
    }
    doc_set_number(observation, "factor", made.factor);
    doc_set_integer(observation, "made_ms", rehearsal->builds);
    doc_set_number(observation, "seconds", BUILD_SECONDS);
    if (rehearsal->builder && !broken) {
        const char *builder = rehearsal->builder(number_of(rehearsal, task_spec),
                                                 doc_text(doc_get(task_spec, "like"), "builder"));
        doc_set_text(observation, "builder", builder);
        doc_set_format(observation, "content", "%s %s", doc_text(task_spec, "commit"), builder);
    }
    rehearsal->rounds = doc_integer(task_spec, "round", 0);
}

static double factor_of(const struct rehearsal *rehearsal, const struct doc *which)
{
    DOC_EACH (observation, rehearsal->observations) {
        if (doc_text_is(observation, "outcome", "built") &&
            doc_text_is(observation, "commit", doc_text(which, "commit")) &&
            doc_flag(observation, "clean") == doc_flag(which, "clean") &&
            doc_integer(observation, "copy", 0) == doc_integer(which, "copy", 0)) {
            return doc_number(observation, "factor", 1);
        }
    }
    ck_abort_msg("a launch of what was never built: %s", json_text(which));
}

static bool add_launch(struct rehearsal *rehearsal, const char *pool, int host,
                       const struct doc *which, struct doc *launches)
{
    int number = number_of(rehearsal, which);
    struct rehearsed_launch launch = {number,
                                      ++rehearsal->launches[number],
                                      pool,
                                      host,
                                      &rehearsal->random,
                                      "ok",
                                      {number >= REHEARSAL_CULPRIT ? 150 : 100, 100, 100}};
    if (rehearsal->launch) {
        rehearsal->launch(&launch);
    }
    launch.values[0] *= factor_of(rehearsal, which);
    struct doc *entry = doc_add_map(launches);
    doc_update(entry, which);
    doc_set_text(entry, "status", launch.status);
    doc_set_number(entry, "seconds", 1);
    struct doc *values = doc_set_list(entry, "values");
    for (size_t i = 0; i < REHEARSAL_SERIES; i++) {
        double noise = exp(rehearsal->noise * noise_normal(&rehearsal->random));
        doc_add_take(values, doc_new_number(launch.values[i] * noise));
    }
    return text_equal(launch.status, "ok");
}

static void measure(struct rehearsal *rehearsal, const struct doc *task_spec,
                    struct doc *observation)
{
    doc_set_text(observation, "kind", "block");
    const char *wanted = doc_as_text(doc_at(doc_get(task_spec, "hosts"), 0));
    int host = wanted             ? wanted[1] - '0'
               : rehearsal->hosts ? rehearsal->blocks % rehearsal->hosts
                                  : 0;
    rehearsal->blocks++;
    doc_set_format(observation, "agent", "a%d", host);
    doc_set_format(observation, "host", "h%d", host);
    doc_set(observation, "series",
            json_of("[{'benchmark': 'parse', 'metric': 'time', 'unit': 'ns', 'main': true},"
                    " {'benchmark': 'parse', 'metric': 'memory', 'unit': 'B'},"
                    " {'benchmark': 'dump', 'metric': 'time', 'unit': 'ns', 'main': true}]"));
    struct doc *launches = doc_set_list(observation, "launches");
    DOC_EACH (position, doc_get(task_spec, "order")) {
        const struct doc *which = doc_at(doc_get(task_spec, "builds"), doc_as_integer(position, 0));
        if (!add_launch(rehearsal, doc_text(task_spec, "pool"), host, which, launches)) {
            break;
        }
    }
    doc_set_number(observation, "seconds",
                   (double)doc_count(launches) * (1 + rehearsal->prepare_seconds));
}

/* The made-up lab runs nothing that could be profiled. */
static void profile(struct rehearsal *rehearsal, const struct doc *task_spec,
                    struct doc *observation)
{
    (void)rehearsal;
    doc_set(observation, "before", doc_at(doc_get(task_spec, "builds"), 0));
    doc_set(observation, "after", doc_at(doc_get(task_spec, "builds"), 1));
    doc_set_text(observation, "runtime", "none");
    doc_set_number(observation, "seconds", 0);
}

static const struct doc *grant(struct rehearsal *rehearsal, const struct doc *task_spec)
{
    ck_assert_uint_lt(doc_count(rehearsal->observations), MAX_OBSERVATIONS);
    doc_add(rehearsal->task_specs, task_spec);
    struct doc *observation = doc_add_map(rehearsal->observations);
    doc_update(observation, task_spec);
    (doc_text_is(task_spec, "kind", "build")     ? build
     : doc_text_is(task_spec, "kind", "profile") ? profile
                                                 : measure)(rehearsal, task_spec, observation);
    rehearsal->spent_seconds += doc_number(observation, "seconds", 0);
    return observation;
}

static const struct doc *make_spec(const struct rehearsal *rehearsal)
{
    struct doc *request =
        json_of("{'kind': '%s', 'baseline': '%s', 'compare': 'tip', 'options': %s, 'command': "
                "['culprit', 'compare', 'base', 'tip', '--bench', './run all', '--metric', '*']}",
                rehearsal->kind ? rehearsal->kind : "bisect", rehearsal->same_ends ? "tip" : "base",
                rehearsal->options ? rehearsal->options : "{}");
    struct doc *recipe = json_of("{'repo': '%s', 'build': 'make', 'format': 'lines'}",
                                 repository_path(rehearsal->repository));
    doc_update(recipe, json_of("%s", rehearsal->recipe ? rehearsal->recipe : "{}"));
    struct plan_sources sources = {scratch_path("mirrors"), recipe, true, NULL};
    struct request decoded = request_decode(request);
    struct error error = {0};
    struct doc *pins = plan_prepare(&sources, &decoded, &error);
    ASSERT_OK(pins);

    struct doc *spec = json_of("{'job': 7, 'seed': 1, 'recipes': {}, 'pools': %s}",
                               rehearsal->pools ? rehearsal->pools : "['here']");
    doc_set(spec, "request", request);
    doc_set_take(spec, "pins", pins);
    DOC_EACH (pool, doc_get(spec, "pools")) {
        doc_set(doc_get(spec, "recipes"), doc_as_text(pool), recipe);
    }
    return spec;
}

static void observe(struct plan *plan, const struct doc *stored)
{
    struct observation *observation = observation_decode(stored);
    plan_observe(plan, observation);
    observation_free(observation);
}

static struct plan *replay(const struct rehearsal *rehearsal, const struct doc *spec)
{
    struct plan *plan = plan_new(scratch_path("mirrors"), spec);
    DOC_EACH (observation, rehearsal->observations) {
        observe(plan, observation);
    }
    return plan;
}

static void set_up(struct rehearsal *rehearsal)
{
    static int made;
    const char *name = scratch_keep(text_format("repo%d", ++made));
    rehearsal->commits = rehearsal->commits ? rehearsal->commits : REHEARSAL_COMMITS;
    if (!rehearsal->repository) {
        rehearsal->repository = repository_with_step(name, rehearsal->commits, REHEARSAL_CULPRIT);
    }
    rehearsal->observations = json_of("[]");
    rehearsal->task_specs = json_of("[]");
    if (rehearsal->suspect) {
        doc_add(rehearsal->observations,
                json_of("{'kind': 'suspect', 'commit': '%s'}",
                        repository_id(rehearsal->repository, rehearsal->suspect)));
    }
}

/* `pending` has the stored forms of the tasks that are not yet answered. */
static struct plan_output ask(const struct rehearsal *rehearsal, struct plan *plan,
                              const struct doc *pending)
{
    struct plan_input input = {
        .pending = memory_array(doc_count(pending) + 1, sizeof *input.pending),
        .width = (size_t)rehearsal->width,
        .builders = rehearsal->builder ? 2 : 1,
        .hosts = doc_new_map(),
        .spent_seconds = rehearsal->spent_seconds,
        .stop = rehearsal->stop_at_observation &&
                doc_count(rehearsal->observations) >= rehearsal->stop_at_observation,
    };
    struct doc *hosts = doc_set_list(input.hosts, "here");
    for (int host = 0; host < rehearsal->hosts; host++) {
        doc_add_text(hosts, scratch_keep(text_format("h%d", host)));
    }
    DOC_EACH (task, pending) {
        input.pending[input.pending_count++] = task_spec_decode(task);
    }
    struct plan_output output;
    plan_next(plan, &input, &output);
    plan_input_clear(&input);
    return output;
}

const struct doc *rehearse(struct rehearsal *rehearsal)
{
    if (!rehearsal->observations) {
        set_up(rehearsal);
    }
    const struct doc *spec = make_spec(rehearsal);
    struct doc *pending = json_of("[]");
    struct plan *plan = replay(rehearsal, spec);
    for (;;) {
        struct plan_output output = ask(rehearsal, plan, pending);
        if (output.report) {
            const struct doc *report = scratch_keep(doc_share(output.report));
            plan_output_clear(&output);
            plan_free(plan);
            return report;
        }
        rehearsal->progress = output.progress.candidates ? output.progress : rehearsal->progress;
        for (size_t i = 0; i < output.task_count; i++) {
            doc_set_integer(output.tasks[i]->stored, "round", rehearsal->rounds + 1);
            doc_add(pending, output.tasks[i]->stored);
        }
        plan_output_clear(&output);
        ck_assert_msg(doc_count(pending) > 0, "neither a task nor a report");
        observe(plan, grant(rehearsal, doc_at(pending, 0)));
        doc_remove_at(pending, 0);
        if (rehearsal->restarts) {
            plan_free(plan);
            plan = replay(rehearsal, spec);
        }
    }
}

void rehearsal_begin_next_job(struct rehearsal *rehearsal)
{
    struct doc *cache = json_of("[]");
    DOC_EACH (observation, rehearsal->observations) {
        if (doc_text_is(observation, "outcome", "built")) {
            doc_update(observation, json_of("{'cached': true, 'stale': true}"));
            doc_add(cache, observation);
        }
    }
    rehearsal->observations = cache;
    rehearsal->task_specs = json_of("[]");
    rehearsal->spent_seconds = 0;
}

size_t rehearsal_count_builds(const struct rehearsal *rehearsal)
{
    size_t count = 0;
    DOC_EACH (task_spec, rehearsal->task_specs) {
        count += doc_text_is(task_spec, "kind", "build");
    }
    return count;
}
