#include "coordinator/engine/binding.h"

#include <inttypes.h>
#include <string.h>

#include "common/hash.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/agents.h"
#include "coordinator/engine/builder.h"
#include "coordinator/engine/prepare.h"

enum {
    /* Raise it when agents check out a commit in another way, so that older builds are not used. */
    CHECKOUT_VERSION = 2,
    MAX_LISTED_HOSTS = 12,
};

struct wanted {
    const char *pool;
    bool builder;
    const char *platform; /* NULL: any. */
};

static bool serves(const struct agent *agent, struct wanted wanted)
{
    return agent->traits && agent->state != SCHEDULER_UNFIT &&
           text_equal(agent->member.pool, wanted.pool) &&
           (wanted.builder ? agent->member.builds : agent->member.benches) &&
           (!wanted.platform || text_equal(agent->platform, wanted.platform));
}

/* An agent of the most common kind among those that are ready, or failing that, among the rest. */
static const struct agent *typical_agent(const struct engine *engine, struct wanted wanted)
{
    struct table weights = {0};
    const struct agent *best = NULL;
    size_t best_weight = 0;
    TABLE_EACH (entry, &engine->agents) {
        const struct agent *agent = entry->value;
        if (!serves(agent, wanted)) {
            continue;
        }
        char *kind = text_format("%s %s", agent->platform,
                                 wanted.builder ? doc_text(agent->traits, "toolchain") : "");
        size_t weight = 0;
        table_get_index(&weights, kind, &weight);
        weight += agent->state == SCHEDULER_READY ? engine->agents.count + 1 : 1;
        table_put_index(&weights, kind, weight);
        free(kind);
        if (weight > best_weight) {
            best = agent;
            best_weight = weight;
        }
    }
    table_clear(&weights, NULL);
    return best;
}

const char *binding_likely_os(const struct engine *engine, const char *pool)
{
    const struct agent *agent = typical_agent(engine, (struct wanted){.pool = pool});
    const struct doc *required =
        doc_get(doc_get(doc_get(engine->settings, "pools"), pool), "require");
    return agent ? doc_text(agent->traits, "os") : doc_text_or(required, "os", "linux");
}

struct host_choice {
    const struct agent *agent;
    size_t earlier_alike; /* Hosts with the same hardware that go before it. */
    uint64_t draw;
};

static int by_draw(const void *left_item, const void *right_item)
{
    const struct host_choice *left = left_item;
    const struct host_choice *right = right_item;
    if (left->earlier_alike != right->earlier_alike) {
        return left->earlier_alike < right->earlier_alike ? -1 : 1;
    }
    return (left->draw > right->draw) - (left->draw < right->draw);
}

/* Each job has an order of its own, so that the jobs of a large pool do not all want one host. */
static uint64_t draw_for(const struct job *job, const char *host)
{
    char *text = text_format("%" PRId64 " %s", doc_integer(job->spec, "seed", 0), host);
    struct hash hash = hash_bytes(text, strlen(text));
    free(text);
    hash.hex[2 * sizeof(uint64_t)] = '\0';
    return strtoull(hash.hex, NULL, 16);
}

bool bindings_list_hosts(const struct job *job, const char *pool, struct doc *hosts)
{
    const struct doc *binding = job_binding(job, pool);
    struct wanted wanted = {doc_text(binding, "bench_pool"), false, doc_text(binding, "platform")};
    struct host_choice *choices = memory_array(job->engine->agents.count, sizeof *choices);
    size_t count = 0;
    struct table seen = {0};
    TABLE_EACH (entry, &job->engine->agents) {
        const struct agent *agent = entry->value;
        const char *host = doc_text(agent->traits, "host");
        if (host && agent->state == SCHEDULER_READY && serves(agent, wanted) &&
            !table_get(&seen, host)) {
            table_put(&seen, host, entry->value);
            choices[count++] = (struct host_choice){agent, 0, draw_for(job, host)};
        }
    }
    table_clear(&seen, NULL);
    qsort(choices, count, sizeof *choices, by_draw);
    struct table kinds = {0};
    for (size_t at = 0; at < count; at++) {
        const char *hardware = choices[at].agent->hardware.hex;
        table_get_index(&kinds, hardware, &choices[at].earlier_alike);
        table_put_index(&kinds, hardware, choices[at].earlier_alike + 1);
    }
    qsort(choices, count, sizeof *choices, by_draw);
    for (size_t at = 0; at < count && at < MAX_LISTED_HOSTS; at++) {
        doc_add(hosts, doc_get(choices[at].agent->traits, "host"));
    }
    bool mixed = kinds.count > 1;
    table_clear(&kinds, NULL);
    free(choices);
    return mixed;
}

/* A command is a string or a list of words. */
static bool mentions_pool(const struct doc *command)
{
    bool mentions = doc_as_text(command) && strstr(doc_as_text(command), "CULPRIT_POOL");
    DOC_EACH (word, command) {
        mentions |= doc_as_text(word) && strstr(doc_as_text(word), "CULPRIT_POOL");
    }
    return mentions;
}

static struct hash family_of(const struct job *job, const char *pool, const struct doc *binding,
                             const struct doc *recipe)
{
    const struct doc *pins = doc_get(job->spec, "pins");
    struct doc *inputs = doc_new_map();
    doc_update_only(inputs, pins, (const char *const[]){"repository", "harness", NULL});
    doc_update_only(inputs, recipe,
                    (const char *const[]){"build", "artifacts", "env", "submodule_urls", NULL});
    doc_update_only(inputs, doc_get(recipe, "harness"), (const char *const[]){"setup", NULL});
    doc_update_only(inputs, binding,
                    (const char *const[]){"platform", "build_platform", "toolchain", "with",
                                          "environment", NULL});
    doc_set_integer(inputs, "checkout", CHECKOUT_VERSION);
    if (mentions_pool(doc_get(recipe, "build"))) {
        doc_set_text(inputs, "pool", pool);
    }
    struct hash family = hash_doc(inputs);
    doc_free(inputs);
    return family;
}

static bool add_pinned_files(const struct job *job, const char *pool, struct doc *binding,
                             struct error *error)
{
    const struct doc *pinned =
        doc_get(doc_get(doc_get(job->spec, "pinned_files"), pool), doc_text(binding, "os"));
    const char *blob = doc_text_or(doc_get(job->spec, "request"), "with", doc_text(pinned, "blob"));
    if (blob) {
        doc_set_text(binding, "with", blob);
    }
    return !doc_text(pinned, "error") ||
           error_set(error, ERROR_INPUT, "the project's `with`: %s", doc_text(pinned, "error"));
}

static const struct agent *find_or_wait(struct job *job, struct wanted wanted)
{
    const struct agent *agent = typical_agent(job->engine, wanted);
    if (!agent) {
        job->waiting_pool = text_copy(wanted.pool);
    }
    return agent;
}

static bool bind_pool(struct job *job, const char *pool, struct doc *bound, struct error *error)
{
    bool local = job->engine->local;
    const char *bench_pool = local ? ENGINE_LOCAL_POOL : pool;
    const struct agent *bencher = find_or_wait(job, (struct wanted){.pool = bench_pool});
    if (!bencher) {
        return true;
    }
    struct doc *recipe = prepare_recipe(job->spec, doc_text(bencher->traits, "os"), pool, error);
    if (!recipe) {
        return false;
    }
    doc_set_take(doc_get(bound, "recipes"), pool, recipe);

    const char *build_pool = local ? bench_pool : doc_text_or(recipe, "build_pool", pool);
    const char *platform = text_equal(build_pool, bench_pool) ? bencher->platform : NULL;
    const struct agent *builder = find_or_wait(job, (struct wanted){build_pool, true, platform});
    if (!builder) {
        return true;
    }
    struct doc *binding = doc_set_map(doc_get(bound, "lanes"), pool);
    doc_set(binding, "os", doc_get(bencher->traits, "os"));
    doc_set_text(binding, "platform", bencher->platform);
    doc_set_text(binding, "bench_pool", bench_pool);
    doc_set_text(binding, "build_pool", build_pool);
    doc_set_text(binding, "build_platform", builder->platform);
    doc_set_text(binding, "toolchain",
                 doc_text_or(job->local, "toolchain", doc_text(builder->traits, "toolchain")));
    if (local && doc_get(recipe, "build")) {
        struct hash environment = builder_environment(job);
        doc_set_text(binding, "environment", environment.hex);
    }
    if (!add_pinned_files(job, pool, binding, error)) {
        return false;
    }
    struct hash family = family_of(job, pool, binding, recipe);
    doc_set_text(binding, "family", family.hex);
    return true;
}

bool binding_choose(struct job *job, struct error *error)
{
    free(job->waiting_pool);
    job->waiting_pool = NULL;
    struct doc *bound = doc_new_map();
    doc_set_map(bound, "lanes");
    doc_set_map(bound, "recipes");
    bool ok = true;
    DOC_EACH (pool, doc_get(job->spec, "pools")) {
        ok = ok && (job->waiting_pool || bind_pool(job, doc_as_text(pool), bound, error));
    }
    if (ok && !job->waiting_pool) {
        job_extend_spec(job, bound);
    }
    job_touch(job, false);
    doc_free(bound);
    return ok;
}
