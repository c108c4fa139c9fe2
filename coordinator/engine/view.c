#include "coordinator/engine/view.h"

#include <inttypes.h>

#include "coordinator/engine/task.h"
#include "coordinator/model/observation.h"
#include "coordinator/model/profile.h"
#include "coordinator/scheduler/advice.h"
#include "coordinator/store/agents.h"
#include "coordinator/store/culprits.h"
#include "coordinator/store/evidence.h"
#include "coordinator/store/job_list.h"
#include "coordinator/store/jobs.h"

enum {
    PROFILE_BYTES_PER_PAGE = 4 << 20,
    VALUES_PER_PAGE = 200000
};

struct doc *view_head(struct engine *engine, int64_t id, struct error *error)
{
    struct job *job = job_find(engine, id);
    struct doc *head =
        job ? doc_copy(job_record_encode(&job->record)) : store_head(engine->store, id);
    if (!head) {
        error_fill(error, ERROR_NOT_FOUND, "there is no job %" PRId64 "; `culprit jobs` lists them",
                   id);
    }
    return head;
}

static int64_t silence_ms(const struct task *task)
{
    int64_t heard_ms =
        task->agent->seen_ms > task->granted_ms ? task->agent->seen_ms : task->granted_ms;
    return engine_now_ms(task->job->engine) - heard_ms;
}

/* Its agent has missed several renewals, and has probably died. */
static bool is_silent(const struct task *task)
{
    return task->agent->seen_ms && silence_ms(task) > engine_lease_ms(task->job->engine) / 2;
}

static bool is_stalled(const struct job *job)
{
    for (size_t at = 0; at < job->task_count; at++) {
        if (job->tasks[at]->agent && !is_silent(job->tasks[at])) {
            return false;
        }
    }
    return !job->stage;
}

/* The plan's estimate says nothing about how long the wait for a machine is. */
static void set_progress(struct doc *view, const struct job *job)
{
    struct doc *progress = doc_copy_shallow(doc_get(job->record.stored, "progress"));
    if (progress && is_stalled(job)) {
        doc_remove(progress, "seconds_left");
    }
    if (progress) {
        doc_set_take(view, "progress", progress);
    }
}

static void add_activity(struct doc *activity, const struct task *task)
{
    struct doc *entry = doc_add_map(activity);
    const struct task_spec *spec = task->spec;
    doc_set_text(entry, "kind", spec->build.prebuilt ? "fetch" : task_kind_name(spec->kind));
    struct doc *commits = doc_set_list(entry, "commits");
    const struct build_ref *builds = spec->kind == TASK_BUILD ? &spec->build : spec->builds;
    for (size_t at = 0; at < (spec->kind == TASK_BUILD ? 1 : spec->build_count); at++) {
        doc_add_text(commits, builds[at].shown ? builds[at].shown : builds[at].commit);
    }
    doc_set_text(entry, "agent", task->agent->member.name);
    int64_t now_ms = engine_now_ms(task->job->engine);
    doc_set_number(entry, "seconds", (double)(now_ms - task->granted_ms) / 1000);
    if (is_silent(task)) {
        doc_set_number(entry, "silent_seconds", (double)silence_ms(task) / 1000);
    }
    codec_set_text(entry, "log", task->log);
    codec_set_text(entry, "step", task->step);
}

static void add_waiting(struct doc *view, const struct job *job)
{
    struct engine *engine = job->engine;
    bool fetching = !job->spec.pinned;
    /* On one machine, other waits are too short to mention. */
    if (engine->policy.one_machine && !(fetching && job->remote) &&
        (job->waiting_pool || engine->jobs.count == 1)) {
        return;
    }
    if (job->retry_reason) {
        doc_set_format(view, "waiting", "to try again, after: %s", job->retry_reason);
    } else if (fetching) {
        doc_set_text(view, "waiting", "fetching the repository");
    } else if (job->waiting_pool) {
        doc_set_format(view, "waiting", "no suitable agent of pool %s has connected yet",
                       job->waiting_pool);
    } else if (job->task_count > 0) {
        struct doc *advice = advice_job(engine->scheduler, job->id, engine_now_ms(engine));
        codec_set_text(view, "waiting", doc_text(advice, "reason"));
        doc_free(advice);
    }
}

static void add_present(struct doc *view, const struct job *job)
{
    set_progress(view, job);
    struct doc *activity = doc_set_list(view, "activity");
    for (size_t at = 0; at < job->task_count; at++) {
        if (job->tasks[at]->agent) {
            add_activity(activity, job->tasks[at]);
        }
    }
    if (doc_count(activity) == 0) {
        add_waiting(view, job);
    }
}

static void add_report(struct doc *view, struct store *store, int64_t id)
{
    struct doc *report = store_report(store, id);
    DOC_EACH (culprit, doc_get(report, "culprits")) {
        struct doc *elsewhere = store_blamed_elsewhere(store, doc_text(culprit, "commit"), id);
        if (doc_count(elsewhere) > 0) {
            doc_set(culprit, "elsewhere", elsewhere);
        }
        doc_free(elsewhere);
    }
    doc_update(view, report);
    doc_free(report);
}

static void add_request(struct doc *view, const struct doc *request)
{
    doc_update_only(view, request, (const char *const[]){"options", "command", NULL});
    struct doc *requested = doc_set_map(view, "requested");
    doc_update_only(requested, request,
                    (const char *const[]){"baseline", "compare", "merge_base", NULL});
    struct request decoded = request_decode(request);
    codec_set_flag(requested, "own_recipe", request_brings_code(&decoded));
}

struct doc *view_job(struct engine *engine, int64_t id, struct error *error)
{
    static const char *const ALWAYS[] = {"culprits", "benchmarks", "unbuildable", NULL};
    struct doc *view = view_head(engine, id, error);
    if (!view) {
        return NULL;
    }
    const struct job *job = job_find(engine, id);
    struct doc *spec = job ? doc_share(job->spec.stored) : store_spec(engine->store, id);
    add_request(view, doc_get(spec, "request"));
    doc_free(spec);
    doc_set_take(view, "machines", store_machines(engine->store, id));
    if (job) {
        add_present(view, job);
    } else {
        add_report(view, engine->store, id);
    }
    for (const char *const *key = ALWAYS; *key && doc_text_is(view, "kind", "bisect"); key++) {
        if (!doc_get(view, *key)) {
            doc_set_list(view, *key);
        }
    }
    return view;
}

struct doc *view_jobs(struct engine *engine, const struct doc *filters)
{
    struct doc *page = store_list_jobs(engine->store, filters);
    DOC_EACH (head, doc_get(page, "jobs")) {
        const struct job *job = job_find(engine, doc_integer(head, "job", 0));
        if (job) {
            doc_update_only(head, job->record.stored, (const char *const[]){"revision", NULL});
            set_progress(head, job);
        }
        /* A list that only said "running" of such a job would mislead. */
        if (job && job_status_of(head) == JOB_RUNNING && is_stalled(job)) {
            add_waiting(head, job);
        }
    }
    return page;
}

/* Gives the number of its values. Logs have a request of their own. */
static size_t add_block(struct doc *blocks, const struct doc *observation, int64_t entry)
{
    struct doc *block = doc_add_map(blocks);
    doc_set_integer(block, "entry", entry);
    doc_update_only(block, observation,
                    (const char *const[]){"pool", "agent", "purpose", "series", NULL});
    struct doc *launches = doc_set_list(block, "launches");
    DOC_EACH (launch, doc_get(observation, "launches")) {
        doc_update_only(
            doc_add_map(launches), launch,
            (const char *const[]){"commit", "warmup", "status", "seconds", "values", NULL});
    }
    return doc_count(launches) * (doc_count(doc_get(observation, "series")) + 1);
}

struct doc *view_launches(struct engine *engine, int64_t id, int64_t after, struct error *error)
{
    struct doc *head = view_head(engine, id, error);
    if (!head) {
        return NULL;
    }
    doc_free(head);
    struct doc *page = doc_new_map();
    struct doc *blocks = doc_set_list(page, "blocks");
    size_t values = 0;
    for (struct doc *row; (row = store_next_block(engine->store, id, after));) {
        after = doc_integer(row, "entry", 0);
        values += add_block(blocks, doc_get(row, "observation"), after);
        doc_free(row);
        if (values >= VALUES_PER_PAGE) {
            doc_set_integer(page, "next", after);
            break;
        }
    }
    return page;
}

struct doc *view_profiles(struct engine *engine, int64_t id, struct error *error)
{
    struct doc *head = view_head(engine, id, error);
    if (!head) {
        return NULL;
    }
    doc_free(head);
    struct doc *page = doc_new_map();
    struct doc *list = doc_set_list(page, "profiles");
    struct stored_observations stored = store_load_profiles(engine->store, id);
    size_t size_bytes = 0;
    for (size_t at = 0; at < stored.count && size_bytes < PROFILE_BYTES_PER_PAGE; at++) {
        struct observation *seen = observation_decode(stored.items[at].observation);
        for (size_t side = 0; side < 2 && seen->profile.profiles[side]; side++) {
            struct profile profile;
            struct buffer folded = {0};
            profile_init(&profile);
            profile_decode(&profile, seen->profile.profiles[side]);
            profile_write_folded(&profile, PROFILE_BYTES_PER_PAGE / 2, &folded);
            struct doc *entry = doc_add_map(list);
            doc_set_text(entry, "commit", seen->profile.commits[side]);
            doc_set_text(entry, "pool", seen->pool);
            doc_set_text(entry, "profiler", seen->profile.profiler);
            doc_set_text(entry, "unit", profile.unit);
            doc_set_text(entry, "folded", buffer_text(&folded));
            size_bytes += folded.size;
            buffer_clear(&folded);
            profile_clear(&profile);
        }
        observation_free(seen);
    }
    stored_observations_clear(&stored);
    return page;
}
