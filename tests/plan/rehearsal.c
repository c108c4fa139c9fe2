#include "tests/plan/rehearsal.h"

#include <math.h>

#include "common/text.h"
#include "coordinator/plan/plan.h"
#include "tests/support/noise.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

enum {
    BUILD_SECONDS = 20,
    MAX_FACTS = 2000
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

static void build(struct rehearsal *rehearsal, const struct doc *wish, struct doc *fact)
{
    int number = number_of(rehearsal, wish);
    struct rehearsed_build made = {
        .commit = number,
        .copy = (int)doc_integer(wish, "copy", 0),
        .serial = rehearsal->builds++,
        .clean = doc_flag(wish, "clean"),
        .factor = 1,
        .random = &rehearsal->random,
    };
    if (rehearsal->build) {
        rehearsal->build(&made);
    }
    bool broken = made.broken || (rehearsal->breaks && rehearsal->breaks(number, made.clean));
    bool alike = rehearsal->alike_from && number >= rehearsal->alike_from;
    const char *content = alike ? "alike" : doc_text(wish, "commit");
    doc_set_text(fact, "outcome", broken ? "broken" : "built");
    if (broken) {
        doc_set_text(fact, "log", "no luck");
    } else {
        doc_set_format(fact, "content", "%s %f", content, made.factor);
    }
    doc_set_number(fact, "factor", made.factor);
    doc_set_integer(fact, "made_ms", rehearsal->builds);
    doc_set_number(fact, "seconds", BUILD_SECONDS);
    if (rehearsal->builder && !broken) {
        const char *builder = rehearsal->builder(number_of(rehearsal, wish),
                                                 doc_text(doc_get(wish, "like"), "builder"));
        doc_set_text(fact, "builder", builder);
        doc_set_format(fact, "content", "%s %s", doc_text(wish, "commit"), builder);
    }
    rehearsal->rounds = doc_integer(wish, "round", 0);
}

static double factor_of(const struct rehearsal *rehearsal, const struct doc *which)
{
    DOC_EACH (fact, rehearsal->facts) {
        if (doc_text_is(fact, "outcome", "built") &&
            doc_text_is(fact, "commit", doc_text(which, "commit")) &&
            doc_flag(fact, "clean") == doc_flag(which, "clean") &&
            doc_integer(fact, "copy", 0) == doc_integer(which, "copy", 0)) {
            return doc_number(fact, "factor", 1);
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

static void measure(struct rehearsal *rehearsal, const struct doc *wish, struct doc *fact)
{
    doc_set_text(fact, "kind", "block");
    const char *wanted = doc_as_text(doc_at(doc_get(wish, "hosts"), 0));
    int host = wanted             ? wanted[1] - '0'
               : rehearsal->hosts ? rehearsal->blocks % rehearsal->hosts
                                  : 0;
    rehearsal->blocks++;
    doc_set_format(fact, "agent", "a%d", host);
    doc_set_format(fact, "host", "h%d", host);
    doc_set(fact, "series",
            json_of("[{'benchmark': 'parse', 'metric': 'time', 'unit': 'ns', 'main': true},"
                    " {'benchmark': 'parse', 'metric': 'memory', 'unit': 'B'},"
                    " {'benchmark': 'dump', 'metric': 'time', 'unit': 'ns', 'main': true}]"));
    struct doc *launches = doc_set_list(fact, "launches");
    DOC_EACH (position, doc_get(wish, "order")) {
        const struct doc *which = doc_at(doc_get(wish, "builds"), doc_as_integer(position, 0));
        if (!add_launch(rehearsal, doc_text(wish, "pool"), host, which, launches)) {
            break;
        }
    }
    doc_set_number(fact, "seconds", (double)doc_count(launches));
}

static const struct doc *grant(struct rehearsal *rehearsal, const struct doc *wish)
{
    ck_assert_uint_lt(doc_count(rehearsal->facts), MAX_FACTS);
    doc_add(rehearsal->wishes, wish);
    struct doc *fact = doc_add_map(rehearsal->facts);
    doc_update(fact, wish);
    (doc_text_is(wish, "kind", "build") ? build : measure)(rehearsal, wish, fact);
    rehearsal->spent_seconds += doc_number(fact, "seconds", 0);
    return fact;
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
    struct doc *order = json_of("{'local': true}");
    doc_set(order, "request", request);
    doc_set(order, "recipe", recipe);
    struct error error = {0};
    struct doc *pins = plan_prepare(scratch_path("mirrors"), order, &error);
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

static struct plan *replay(const struct rehearsal *rehearsal, const struct doc *spec)
{
    struct plan *plan = plan_new(scratch_path("mirrors"), spec);
    DOC_EACH (fact, rehearsal->facts) {
        plan_learn(plan, fact);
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
    rehearsal->facts = json_of("[]");
    rehearsal->wishes = json_of("[]");
    if (rehearsal->suspect) {
        doc_add(rehearsal->facts,
                json_of("{'kind': 'suspect', 'commit': '%s'}",
                        repository_id(rehearsal->repository, rehearsal->suspect)));
    }
}

const struct doc *rehearse(struct rehearsal *rehearsal)
{
    if (!rehearsal->facts) {
        set_up(rehearsal);
    }
    const struct doc *spec = make_spec(rehearsal);
    struct doc *situation = json_of("{'width': %d, 'pending': []}", rehearsal->width);
    doc_set_integer(situation, "builders", rehearsal->builder ? 2 : 1);
    struct doc *hosts = doc_set_list(situation, "hosts");
    for (int host = 0; host < rehearsal->hosts; host++) {
        doc_add_text(hosts, scratch_keep(text_format("h%d", host)));
    }
    struct doc *pending = doc_get(situation, "pending");
    struct plan *plan = replay(rehearsal, spec);
    for (;;) {
        doc_set_number(situation, "spent_seconds", rehearsal->spent_seconds);
        doc_set_flag(situation, "stop",
                     rehearsal->stop_at_fact &&
                         doc_count(rehearsal->facts) >= rehearsal->stop_at_fact);
        const struct doc *answer = scratch_keep(plan_think(plan, situation));
        if (doc_get(answer, "report")) {
            plan_free(plan);
            return doc_get(answer, "report");
        }
        rehearsal->progress = doc_get(answer, "progress");
        DOC_EACH (wish, doc_get(answer, "wishes")) {
            doc_set_integer(wish, "round", rehearsal->rounds + 1);
            doc_add(pending, wish);
        }
        ck_assert_msg(doc_count(pending) > 0, "neither a wish nor a report");
        plan_learn(plan, grant(rehearsal, doc_at(pending, 0)));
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
    DOC_EACH (fact, rehearsal->facts) {
        if (doc_text_is(fact, "outcome", "built")) {
            doc_update(fact, json_of("{'cached': true, 'stale': true}"));
            doc_add(cache, fact);
        }
    }
    rehearsal->facts = cache;
    rehearsal->wishes = json_of("[]");
    rehearsal->spent_seconds = 0;
}

size_t rehearsal_count_builds(const struct rehearsal *rehearsal)
{
    size_t count = 0;
    DOC_EACH (wish, rehearsal->wishes) {
        count += doc_text_is(wish, "kind", "build");
    }
    return count;
}
