#include "coordinator/engine/briefing.h"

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

static void add_harness(struct doc *briefing, const struct job *job, const struct doc *recipe)
{
    const struct doc *pinned = doc_get(doc_get(job->spec, "pins"), "harness");
    if (pinned) {
        struct doc *harness = doc_set_map(briefing, "harness");
        doc_update(harness, pinned);
        copy_as(harness, "setup", doc_get(recipe, "harness"), "setup");
        copy_as(harness, "env", recipe, "env");
        copy_as(harness, "timeout_seconds", recipe, "build_timeout");
    }
}

static void add_build(struct doc *briefing, const struct task *task, const struct doc *recipe)
{
    copy_as(briefing, "command", recipe, "build");
    copy_as(briefing, "timeout_seconds", recipe, "build_timeout");
    copy_as(briefing, "artifacts", recipe, "artifacts");
    copy_as(briefing, "commit", task->wish, "commit");
    doc_set_text(briefing, "repository", job_repository(task->job));
    if (!doc_flag(task->wish, "clean")) {
        copy_as(briefing, "incremental", job_lane(task->job, task_pool(task)), "family");
    }
}

static bool add_artifacts(struct doc *briefing, struct task *task)
{
    struct doc *builds = doc_set_list(briefing, "builds");
    DOC_EACH (build, doc_get(task->wish, "builds")) {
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
static void add_ends(struct doc *briefing, const struct task *task, const struct doc *recipe)
{
    static const char *const ENDS[] = {"baseline", "compare"};
    const struct job *job = task->job;
    const struct doc *builds = doc_get(task->wish, "builds");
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
    struct doc *ends = doc_set_list(briefing, "ends");
    for (size_t side = 0; side < COUNT_OF(ENDS); side++) {
        doc_add_take(ends, doc_new_integer((int64_t)positions[side]));
        const struct doc *installed =
            builds_installed(job, task_pool(task), doc_at(builds, positions[side]));
        if (installed) {
            doc_set(doc_at(doc_get(briefing, "builds"), positions[side]), "installed", installed);
        }
    }
    if (text_starts(doc_text(recipe, "repo"), "/")) {
        copy_as(briefing, "work_tree", recipe, "repo");
    }
}

static void add_launches(struct doc *briefing, const struct task *task, const struct doc *recipe)
{
    const char *os = doc_text(job_lane(task->job, task_pool(task)), "os");
    copy_as(briefing, "timeout_seconds", recipe, "bench_timeout");
    doc_update(doc_get(briefing, "env"), doc_get(recipe, "bench_env"));
    const struct doc *benchmarks = doc_get(task->wish, "benchmarks");
    doc_set_take(briefing, "batches",
                 doc_has_text(doc_get(task->agent->traits, "abilities"), "filters")
                     ? results_joined_batches(recipe, benchmarks, os)
                     : results_batches(recipe, benchmarks, os));
    if (doc_text_is(task->wish, "kind", "diagnose")) {
        copy_as(briefing, "command", recipe, "diagnose");
        struct doc *order = doc_set_list(briefing, "order");
        for (size_t at = 0; at < doc_count(doc_get(task->wish, "builds")); at++) {
            doc_add_take(order, doc_new_integer((int64_t)at));
        }
        return;
    }
    copy_as(briefing, "command", recipe, "bench");
    copy_as(briefing, "order", task->wish, "order");
    copy_as(briefing, "warmup", recipe, "warmup");
    add_ends(briefing, task, recipe);
    if (results_format_survives_failures(doc_text(recipe, "format"))) {
        doc_set_flag(briefing, "keep_going", true);
    }
    if (results_format_is_meter(doc_text(recipe, "format"))) {
        doc_set_text(briefing, "meter", doc_text_or(recipe, "format", "wall"));
    } else {
        copy_as(briefing, "results", recipe, "results");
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
static void add_hidden(struct doc *briefing, const struct engine *engine)
{
    static const char *const PRIVATE[] = {"lab.secret",     "lab.yaml", "keys", "culprit.db",
                                          "culprit.db-wal", "mirrors",  "blobs"};
    char *folder = engine->local ? NULL : files_real_path(engine->folder);
    if (!folder) {
        return;
    }
    struct doc *paths = doc_set_list(briefing, "hide");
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
    struct doc *briefing = doc_new_map();
    doc_set_integer(briefing, "task", task->id);
    doc_set_integer(briefing, "attempt", task->attempt);
    doc_set_integer(briefing, "renew_ms",
                    renew_ms < LONGEST_RENEWAL_MS ? renew_ms : LONGEST_RENEWAL_MS);
    doc_update_only(briefing, task->wish, (const char *const[]){"kind", "pool", NULL});
    doc_set_integer(briefing, "job", job->id);
    doc_set_text(briefing, "agent", task->agent->member.name);
    doc_update(doc_set_map(briefing, "env"), doc_get(recipe, "env"));
    copy_as(briefing, "environment", job->local, "environment");
    copy_as(briefing, "with", job_lane(job, task_pool(task)), "with");
    if (doc_text(briefing, "with")) {
        task_allow_blob(task, doc_text(briefing, "with"));
    }
    add_harness(briefing, job, recipe);
    add_hidden(briefing, job->engine);
    return briefing;
}

struct doc *briefing_write(struct task *task)
{
    const struct doc *recipe = job_recipe(task->job, task_pool(task));
    struct doc *briefing = begin(task, recipe);
    if (task_builds(task)) {
        add_build(briefing, task, recipe);
    } else if (add_artifacts(briefing, task)) {
        add_launches(briefing, task, recipe);
    } else {
        doc_free(briefing);
        return NULL;
    }
    return briefing;
}
