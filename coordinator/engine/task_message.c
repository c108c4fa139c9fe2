#include "coordinator/engine/task_message.h"

#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/agents.h"
#include "coordinator/engine/builds.h"
#include "coordinator/engine/leases.h"
#include "coordinator/results/filter.h"
#include "coordinator/results/results.h"

enum {
    RENEWALS_PER_LEASE = 4,
    LONGEST_RENEWAL_MS = 2000 /* Also how soon a cancelled task stops, and its log is seen. */
};

static void copy_as(struct doc *to, const char *name, const struct doc *from, const char *key)
{
    if (doc_get(from, key)) {
        doc_set(to, name, doc_get(from, key));
    }
}

static void add_harness(struct doc *message, const struct job *job, const struct doc *recipe)
{
    const struct doc *pinned = doc_get(doc_get(job->spec, "pins"), "harness");
    if (pinned) {
        struct doc *harness = doc_set_map(message, "harness");
        doc_update(harness, pinned);
        copy_as(harness, "setup", doc_get(recipe, "harness"), "setup");
        copy_as(harness, "env", recipe, "env");
        copy_as(harness, "timeout_seconds", recipe, "build_timeout");
    }
}

static void add_build(struct doc *message, const struct task *task, const struct doc *recipe)
{
    copy_as(message, "command", recipe, "build");
    copy_as(message, "timeout_seconds", recipe, "build_timeout");
    copy_as(message, "artifacts", recipe, "artifacts");
    copy_as(message, "commit", task->task_spec, "commit");
    doc_set_text(message, "repository", job_repository(task->job));
    if (!doc_flag(task->task_spec, "clean")) {
        copy_as(message, "incremental", job_binding(task->job, task_pool(task)), "family");
    }
}

static bool add_artifacts(struct doc *message, struct task *task)
{
    struct doc *builds = doc_set_list(message, "builds");
    DOC_EACH (build, doc_get(task->task_spec, "builds")) {
        const char *artifact = builds_artifact(task->job, task_pool(task), build);
        if (!artifact) {
            return false;
        }
        struct doc *entry = doc_add_map(builds);
        copy_as(entry, "commit", build, "commit");
        doc_set_text(entry, "artifact", artifact);
        task_allow_blob(task, artifact);
    }
    return true;
}

/* A task that launches both ends also finds out whether each runs its own code. */
static void add_ends(struct doc *message, const struct task *task, const struct doc *recipe)
{
    static const char *const ENDS[] = {"baseline", "compare"};
    const struct job *job = task->job;
    const struct doc *builds = doc_get(task->task_spec, "builds");
    size_t positions[COUNT_OF(ENDS)] = {0};
    for (size_t side = 0; side < COUNT_OF(ENDS); side++) {
        const char *commit = doc_text(doc_get(job->spec, "pins"), ENDS[side]);
        while (!doc_text_is(doc_at(builds, positions[side]), "commit", commit)) {
            if (++positions[side] >= doc_count(builds)) {
                return;
            }
        }
    }
    if (positions[0] == positions[1]) {
        return;
    }
    struct doc *ends = doc_set_list(message, "ends");
    for (size_t side = 0; side < COUNT_OF(ENDS); side++) {
        doc_add_take(ends, doc_new_integer((int64_t)positions[side]));
        const struct doc *installed =
            builds_installed(job, task_pool(task), doc_at(builds, positions[side]));
        if (installed) {
            doc_set(doc_at(doc_get(message, "builds"), positions[side]), "installed", installed);
        }
    }
    if (text_starts(doc_text(recipe, "repo"), "/")) {
        copy_as(message, "work_tree", recipe, "repo");
    }
}

static void add_launches(struct doc *message, const struct task *task, const struct doc *recipe)
{
    const char *os = doc_text(job_binding(task->job, task_pool(task)), "os");
    copy_as(message, "timeout_seconds", recipe, "bench_timeout");
    doc_update(doc_get(message, "env"), doc_get(recipe, "bench_env"));
    const struct doc *benchmarks = doc_get(task->task_spec, "benchmarks");
    doc_set_take(message, "batches",
                 doc_has_text(doc_get(task->agent->traits, "abilities"), "filters")
                     ? results_joined_batches(recipe, benchmarks, os)
                     : results_batches(recipe, benchmarks, os));
    if (doc_text_is(task->task_spec, "kind", "diagnose")) {
        copy_as(message, "command", recipe, "diagnose");
        struct doc *order = doc_set_list(message, "order");
        for (size_t at = 0; at < doc_count(doc_get(task->task_spec, "builds")); at++) {
            doc_add_take(order, doc_new_integer((int64_t)at));
        }
        return;
    }
    copy_as(message, "command", recipe, "bench");
    copy_as(message, "order", task->task_spec, "order");
    copy_as(message, "warmup", recipe, "warmup");
    add_ends(message, task, recipe);
    if (results_format_survives_failures(doc_text(recipe, "format"))) {
        doc_set_flag(message, "keep_going", true);
    }
    if (results_format_is_meter(doc_text(recipe, "format"))) {
        doc_set_text(message, "meter", doc_text_or(recipe, "format", "wall"));
    } else {
        copy_as(message, "results", recipe, "results");
    }
}

static void add_path(struct doc *paths, const char *folder, const char *name)
{
    char *path = files_path_from(folder, name);
    doc_add_text(paths, path);
    free(path);
}

/* Settings name each secret by a key that ends in `_file`. */
static void add_secret_files(struct doc *paths, const char *folder, const struct doc *settings)
{
    DOC_EACH_MEMBER (setting, settings) {
        if (text_ends(setting.key, "_file") && doc_as_text(setting.value)) {
            add_path(paths, folder, doc_as_text(setting.value));
        } else if (!text_equal(setting.key, "projects")) {
            add_secret_files(paths, folder, setting.value);
        }
    }
    DOC_EACH (item, settings) {
        add_secret_files(paths, folder, item);
    }
}

/* For an agent on the lab's own machine. The whole folder is not named, since it may also hold the
 * agent's work folder or scripts that recipes call. */
static void add_hidden(struct doc *message, const struct engine *engine)
{
    static const char *const PRIVATE[] = {"lab.secret",     "lab.yaml", "keys", "culprit.db",
                                          "culprit.db-wal", "mirrors",  "blobs"};
    char *folder = engine->local ? NULL : files_real_path(engine->folder);
    if (!folder) {
        return;
    }
    struct doc *paths = doc_set_list(message, "hide");
    for (size_t at = 0; at < COUNT_OF(PRIVATE); at++) {
        add_path(paths, folder, PRIVATE[at]);
    }
    DOC_EACH_MEMBER (project, doc_get(engine->settings, "projects")) {
        for (int spelling = 0; spelling < 2; spelling++) {
            char *name = text_format("projects/%s.%s", project.key, spelling ? "yml" : "yaml");
            add_path(paths, folder, name);
            free(name);
        }
    }
    add_secret_files(paths, folder, engine->settings);
    free(folder);
}

static struct doc *begin(struct task *task, const struct doc *recipe)
{
    const struct job *job = task->job;
    int64_t renew_ms = leases_length_ms(job->engine) / RENEWALS_PER_LEASE;
    struct doc *message = doc_new_map();
    doc_set_integer(message, "task", task->id);
    doc_set_integer(message, "attempt", task->attempt);
    doc_set_integer(message, "renew_ms",
                    renew_ms < LONGEST_RENEWAL_MS ? renew_ms : LONGEST_RENEWAL_MS);
    doc_update_only(message, task->task_spec, (const char *const[]){"kind", "pool", NULL});
    doc_set_integer(message, "job", job->id);
    doc_set_text(message, "agent", task->agent->member.name);
    doc_update(doc_set_map(message, "env"), doc_get(recipe, "env"));
    copy_as(message, "environment", job->local, "environment");
    copy_as(message, "with", job_binding(job, task_pool(task)), "with");
    if (doc_text(message, "with")) {
        task_allow_blob(task, doc_text(message, "with"));
    }
    add_harness(message, job, recipe);
    add_hidden(message, job->engine);
    return message;
}

struct doc *task_message_write(struct task *task)
{
    const struct doc *recipe = job_recipe(task->job, task_pool(task));
    struct doc *message = begin(task, recipe);
    if (task_builds(task)) {
        add_build(message, task, recipe);
    } else if (add_artifacts(message, task)) {
        add_launches(message, task, recipe);
    } else {
        doc_free(message);
        return NULL;
    }
    return message;
}
