#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/config/recipe/recipe.h"
#include "coordinator/engine/builds.h"
#include "coordinator/engine/leases.h"
#include "coordinator/engine/masking.h"
#include "coordinator/results/filter.h"
#include "coordinator/results/results.h"

enum {
    RENEWALS_PER_LEASE = 4,
    LONGEST_RENEWAL_MS = 2000 /* Also how soon a cancelled task stops, and its log is seen. */
};

static void copy_as(struct doc *to, const char *name, const struct doc *from, const char *key)
{
    const struct doc *value = doc_get(from, key);
    if (value) {
        doc_set(to, name, value);
    }
}

static void add_build(struct doc *message, const struct task *task,
                      const struct pool_binding *binding)
{
    const struct doc *prebuilt = doc_get(binding->recipe, "prebuilt");
    copy_as(message, "timeout_seconds", binding->recipe, "build_timeout");
    if (task->spec->kind == TASK_LIST) {
        copy_as(message, "command", prebuilt, "list");
        return;
    }
    codec_set_text(message, "commit", task->spec->build.commit);
    if (task->spec->build.prebuilt) {
        doc_set_text(message, "kind", "fetch");
        copy_as(message, "command", prebuilt, "fetch");
        return;
    }
    copy_as(message, "command", binding->recipe, "build");
    copy_as(message, "artifacts", binding->recipe, "artifacts");
    copy_as(message, "workdir", binding->recipe, "workdir");
    if (doc_get(binding->recipe, "install")) {
        struct doc *install = doc_set_map(message, "install");
        doc_update(install, doc_get(binding->recipe, "install"));
        doc_set_text(install, "family", binding->family);
        /* A rebuild tests whether the world has changed, which a kept download would hide. */
        codec_set_flag(install, "fresh", task->spec->build.copy > 0 || task->spec->restart);
    }
    codec_set_text(message, "repository", task->job->spec.pins.repository);
    codec_set_text(message, "incremental", task->spec->build.clean ? NULL : binding->family);
}

static size_t position_of(const struct task_spec *spec, const char *commit)
{
    size_t at = 0;
    while (at < spec->build_count && !text_equal(spec->builds[at].commit, commit)) {
        at++;
    }
    return at;
}

static void add_positions(struct doc *message, const char *key, const size_t *positions,
                          size_t count)
{
    struct doc *list = doc_set_list(message, key);
    for (size_t at = 0; at < count; at++) {
        doc_add_take(list, doc_new_integer((int64_t)(positions ? positions[at] : at)));
    }
}

static bool add_artifacts(struct doc *message, struct task *task, const struct doc *recipe)
{
    /* A task that measures both ends also finds out whether each runs its own code. */
    const struct task_spec *spec = task->spec;
    const struct job_pins *pins = &task->job->spec.pins;
    size_t ends[] = {position_of(spec, pins->baseline), position_of(spec, pins->compare)};
    bool audits = spec->kind == TASK_MEASURE && doc_get(recipe, "bench") && ends[0] != ends[1] &&
                  ends[0] < spec->build_count && ends[1] < spec->build_count;
    if (audits) {
        const char *repo = doc_text(recipe, "repo");
        add_positions(message, "ends", ends, COUNT_OF(ends));
        codec_set_text(message, "work_tree", text_starts(repo, "/") ? repo : NULL);
    }
    struct doc *builds = doc_set_list(message, "builds");
    for (size_t at = 0; at < spec->build_count; at++) {
        const struct own_build *build = builds_find(task->job, spec->pool, &spec->builds[at]);
        if (!build) {
            return false;
        }
        struct doc *entry = doc_add_map(builds);
        codec_set_text(entry, "commit", spec->builds[at].commit);
        codec_set_text(entry, "artifact", build->artifact);
        if (audits && (at == ends[0] || at == ends[1]) && build->installed) {
            doc_set(entry, "installed", build->installed);
        }
        task_allow_blob(task, build->artifact);
    }
    return true;
}

static void add_launches(struct doc *message, const struct task *task,
                         const struct pool_binding *binding)
{
    const struct task_spec *spec = task->spec;
    const struct doc *recipe = binding->recipe;
    copy_as(message, "timeout_seconds", recipe, "bench_timeout");
    copy_as(message, "workdir", recipe, "workdir");
    copy_as(message, "prepare", recipe, "prepare");
    doc_set_take(message, "batches",
                 task->agent->traits.joins_filters
                     ? results_joined_batches(recipe, spec->benchmarks, binding->os)
                     : results_batches(recipe, spec->benchmarks, binding->os));
    if (spec->kind == TASK_DIAGNOSE) {
        copy_as(message, "command", recipe, "diagnose");
        add_positions(message, "order", NULL, spec->build_count);
        return;
    }
    const char *format = doc_text(recipe, "format");
    copy_as(message, "command", recipe, "bench");
    add_positions(message, "order", spec->order, spec->launch_count);
    copy_as(message, "warmup", recipe, "warmup");
    if (spec->kind == TASK_PROFILE) {
        struct doc *terms = doc_set_map(message, "profile");
        doc_update(terms, doc_get(spec->stored, "profile"));
        doc_set(terms, "command", recipe_profile_command(recipe));
    }
    codec_set_flag(message, "keep_going", results_format_survives_failures(format));
    enum meter_kind meter = meter_kind_of(format);
    if (meter != METER_NONE) {
        codec_set_text(message, "meter", METERS[meter].format);
        if (meter == METER_SIZE && !doc_get(recipe, "prebuilt")) {
            copy_as(message, "artifacts", recipe, "artifacts");
        }
    } else {
        copy_as(message, "results", recipe, "results");
    }
}

struct doc *task_message_write(struct task *task)
{
    const struct job *job = task->job;
    const struct pool_binding *binding = task_binding(task);
    const struct doc *recipe = binding->recipe;
    int64_t renew_ms = engine_lease_ms(job->engine) / RENEWALS_PER_LEASE;
    struct doc *message = doc_new_map();
    doc_set_integer(message, "task", task->id);
    doc_set_integer(message, "attempt", task->attempt);
    doc_set_integer(message, "renew_ms",
                    renew_ms < LONGEST_RENEWAL_MS ? renew_ms : LONGEST_RENEWAL_MS);
    doc_set_integer(message, "job", job->id);
    /* To an agent that cannot profile, such a task is a measurement without launches. */
    bool too_old = task->spec->kind == TASK_PROFILE && !task->agent->traits.profiles;
    codec_set_text(message, "kind", task_kind_name(too_old ? TASK_MEASURE : task->spec->kind));
    codec_set_text(message, "pool", task->spec->pool);
    codec_set_text(message, "agent", task->agent->member.name);
    struct doc *env = doc_set_map(message, "env");
    doc_update(env, doc_get(recipe, "env"));
    copy_as(message, "environment", job->local, "environment");
    codec_set_text(message, "with", binding->with);
    if (binding->with) {
        task_allow_blob(task, binding->with);
    }
    if (job->spec.pins.harness_repository) {
        struct doc *harness = doc_set_map(message, "harness");
        codec_set_text(harness, "repository", job->spec.pins.harness_repository);
        codec_set_text(harness, "commit", job->spec.pins.harness_commit);
        copy_as(harness, "setup", doc_get(recipe, "harness"), "setup");
        copy_as(harness, "env", recipe, "env");
        copy_as(harness, "timeout_seconds", recipe, "build_timeout");
    }
    struct doc *hidden =
        job->engine->policy.trusts_users ? NULL : masking_private_paths(job->engine);
    if (hidden) {
        doc_set_take(message, "hide", hidden);
    }

    if (task->spec->kind == TASK_BUILD || task->spec->kind == TASK_LIST) {
        add_build(message, task, binding);
    } else if (add_artifacts(message, task, recipe)) {
        doc_update(env, doc_get(recipe, "bench_env"));
        add_launches(message, task, binding);
    } else {
        doc_free(message);
        return NULL;
    }
    /* An agent passes over keys that it does not know, but refuses such a kind as too new. */
    if (!task->agent->traits.has_steps &&
        (doc_get(message, "workdir") || doc_get(message, "install") ||
         doc_get(message, "prepare"))) {
        doc_set_text(message, "kind", "workdir, install or prepare");
    }
    return message;
}
