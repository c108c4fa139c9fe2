#include "coordinator/engine/housekeeping.h"

#include "common/blobs.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/engine/task.h"
#include "coordinator/scheduler/advice.h"
#include "coordinator/store/accounts.h"
#include "coordinator/store/evidence.h"
#include "coordinator/store/jobs.h"

#define USAGE_NAME "usage"
#define OWN_CODE_TEAMS "own-code-teams"

enum {
    CHARGE_LIFE_SECONDS = 35 * 24 * 3600,
    SAVE_USAGE_EVERY_MS = 5000,
    /* The rest is timed in leases, so that one setting gives a lab its pace. */
    REBIND_EVERY_LEASES = 4,
    PRUNE_EVERY_LEASES = 10,
    PRUNE_AFTER_PARTS = 20, /* Also when the cache has grown by this part of its size. */
};

/* Blobs */

struct blob_work {
    struct engine *engine; /* Not for the worker. */
    char *folder;
    struct table hashes; /* To keep, or to inspect. */
    int64_t limit_bytes, spare_ms;
    int64_t left_bytes;
};

static struct blob_work *new_blob_work(struct engine *engine)
{
    struct blob_work work = {.engine = engine, .folder = text_copy(engine->blobs)};
    return memory_copy(&work, sizeof work);
}

static void add_hashes(struct blob_work *work, const struct doc *hashes)
{
    DOC_EACH (hash, hashes) {
        table_put_index(&work->hashes, doc_as_text(hash), 0);
    }
}

static void free_blob_work(void *context, bool live)
{
    (void)live;
    struct blob_work *work = context;
    table_clear(&work->hashes, NULL);
    free(work->folder);
    free(work);
}

static void inspect(void *context)
{
    const struct blob_work *work = context;
    TABLE_EACH (entry, &work->hashes) {
        if (blobs_drop_if_damaged(work->folder, entry->key)) {
            log_error("blob-damaged", "blob=%s it has been removed", entry->key);
        }
    }
}

void housekeeping_inspect_blobs(struct engine *engine, const struct doc *hashes)
{
    struct blob_work *work = new_blob_work(engine);
    add_hashes(work, hashes);
    workers_add(engine->workers, (struct work){WORK_DISK, inspect, free_blob_work, work});
}

static void prune(void *context)
{
    struct blob_work *work = context;
    work->left_bytes = blobs_prune(work->folder, work->limit_bytes, &work->hashes, work->spare_ms);
}

static void after_pruning(void *context, bool live)
{
    struct blob_work *work = context;
    work->engine->cache.pruning = false;
    work->engine->cache.kept_bytes = work->left_bytes;
    if (live && work->left_bytes > work->limit_bytes) {
        log_warning("cache-full", "jobs still need %s, more than the cache_size of %s",
                    quantity_size(work->left_bytes).text, quantity_size(work->limit_bytes).text);
    }
    free_blob_work(work, live);
}

/* Removes what does not fit and no open job needs. */
static void start_pruning(struct engine *engine, int64_t limit_bytes)
{
    struct blob_work *work = new_blob_work(engine);
    work->limit_bytes = limit_bytes;
    /* A blob arrives a little before the request that says what it is for. */
    work->spare_ms = 2 * engine_lease_ms(engine);
    struct doc *needed = store_needed_blobs(engine->store);
    add_hashes(work, needed);
    doc_free(needed);
    TABLE_EACH (entry, &engine->tasks) {
        add_hashes(work, ((struct task *)entry->value)->blobs);
    }
    engine->cache.pruning = true;
    engine->cache.new_bytes = 0;
    engine->cache.pruned_ms = engine_now_ms(engine);
    workers_add(engine->workers, (struct work){WORK_DISK, prune, after_pruning, work});
}

/* The store */

/* Gives whether there may be more to forget. */
static bool forget_old_jobs(struct engine *engine)
{
    int64_t now_ms = engine_now_ms(engine);
    int64_t retention_seconds = (int64_t)doc_number(engine->settings, "retention", 0);
    bool is_short = retention_seconds > 0 && retention_seconds < CHARGE_LIFE_SECONDS;
    store_forget_charges(engine->store,
                         now_ms - 1000 * (is_short ? retention_seconds : CHARGE_LIFE_SECONDS));
    if (retention_seconds == 0) {
        return false;
    }
    size_t count = store_forget_jobs(engine->store, now_ms / 1000 - retention_seconds);
    if (count > 0) {
        log_info("jobs-forgotten", "count=%zu", count);
    } else {
        store_forget_builds(engine->store, now_ms / 1000 - retention_seconds);
    }
    return count > 0;
}

void housekeeping_restore_usage(struct engine *engine)
{
    struct doc *saved = store_value(engine->store, USAGE_NAME);
    int64_t now_ms = engine_now_ms(engine);
    int64_t age_ms = now_ms - doc_integer(saved, "time_ms", now_ms);
    scheduler_restore_usage(engine->scheduler, doc_get(saved, "usage"), age_ms > 0 ? age_ms : 0,
                            now_ms);
    doc_free(saved);
}

void housekeeping_save_usage(struct engine *engine)
{
    if (!engine->housekeeping.usage_changed || !engine->policy.enrolls_agents) {
        return;
    }
    int64_t now_ms = engine_now_ms(engine);
    struct doc *saved = doc_new_map();
    doc_set_integer(saved, "time_ms", now_ms);
    doc_set_take(saved, "usage", scheduler_export_usage(engine->scheduler, now_ms));
    store_set_value(engine->store, USAGE_NAME, saved);
    doc_free(saved);
    engine->housekeeping.usage_changed = false;
    engine->housekeeping.usage_saved_ms = now_ms;
}

static void log_difference(struct store *store, const struct doc *teams, const struct doc *others,
                           const char *act)
{
    DOC_EACH (team, teams) {
        const char *name = doc_as_text(team);
        if (!doc_has_text(others, name)) {
            char *subject = text_format("own_code for team %s", name);
            store_add_admin_act(store, "file:lab.yaml", act, subject);
            free(subject);
        }
    }
}

void housekeeping_log_rights(struct engine *engine)
{
    struct doc *before = store_value(engine->store, OWN_CODE_TEAMS);
    struct doc *now = doc_new_list();
    DOC_EACH_MEMBER (team, doc_get(engine->settings, "teams")) {
        if (doc_flag(team.value, "own_code")) {
            doc_add_text(now, team.key);
        }
    }
    log_difference(engine->store, now, before, "grant");
    log_difference(engine->store, before, now, "withdraw");
    if (doc_count(now) > 0 || before) {
        store_set_value(engine->store, OWN_CODE_TEAMS, now);
    }
    doc_free(now);
    doc_free(before);
}

/* Jobs */

/* Whether the job's pool has agents, but none of the kind that it is bound to, as after an upgrade
 * of their compiler. */
static bool lacks_its_agents(const struct job *job)
{
    const struct task *queued = NULL;
    for (size_t at = 0; at < job->task_count; at++) {
        if (job->tasks[at]->agent) {
            return false;
        }
        queued = job->tasks[at]->parked ? queued : job->tasks[at];
    }
    if (!queued || job->stage) {
        return false;
    }
    const struct scheduler *scheduler = job->engine->scheduler;
    struct scheduler_task bound = task_own_needs(queued);
    struct scheduler_task unbound = {.kind = bound.kind, .pool = bound.pool};
    return !advice_can_serve(scheduler, &bound, &(struct error){0}) &&
           advice_machines(scheduler, &unbound) > 0;
}

static void signal_waiting_jobs(struct engine *engine, bool retry, bool rebind)
{
    TABLE_EACH (entry, &engine->jobs) {
        struct job *job = entry->value;
        if (retry && job->state == JOB_STATE_RETRYING) {
            job_signal(job, JOB_SIGNAL_RETRY);
        }
        /* Two looks give an agent of the right kind the time to come back. */
        if (rebind) {
            bool lacked = job->lacked_agents;
            job->lacked_agents = lacks_its_agents(job);
            if (lacked && job->lacked_agents) {
                job_signal(job, JOB_SIGNAL_REBIND);
            }
        }
    }
}

void housekeeping_tick(struct engine *engine)
{
    int64_t now_ms = engine_now_ms(engine);
    int64_t lease_ms = engine_lease_ms(engine);
    if (now_ms - engine->housekeeping.usage_saved_ms >= SAVE_USAGE_EVERY_MS) {
        housekeeping_save_usage(engine);
    }
    bool retry = now_ms - engine->housekeeping.retried_ms >= lease_ms;
    bool rebind = !engine->policy.one_machine &&
                  now_ms - engine->housekeeping.rebound_ms >= REBIND_EVERY_LEASES * lease_ms;
    if (retry || rebind) {
        signal_waiting_jobs(engine, retry, rebind);
        engine->housekeeping.retried_ms = retry ? now_ms : engine->housekeeping.retried_ms;
        engine->housekeeping.rebound_ms = rebind ? now_ms : engine->housekeeping.rebound_ms;
    }
    int64_t limit_bytes = doc_integer(engine->settings, "cache_size", INT64_MAX);
    bool due = now_ms - engine->cache.pruned_ms >= PRUNE_EVERY_LEASES * lease_ms ||
               engine->cache.new_bytes > limit_bytes / PRUNE_AFTER_PARTS;
    if (due && !engine->cache.pruning && !forget_old_jobs(engine)) {
        start_pruning(engine, limit_bytes);
    }
}
