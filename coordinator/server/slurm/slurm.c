#include "coordinator/server/slurm/slurm.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "common/doc.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/config/members/members.h"
#include "coordinator/config/settings/settings.h"
#include "coordinator/engine/agents.h"
#include "coordinator/engine/lifecycle.h"
#include "coordinator/scheduler/advice.h"
#include "coordinator/server/slurm/client.h"
#include "coordinator/server/slurm/policy.h"

/* One visit to Slurm, made on a worker. Slurm's queue and the lab's keys are all the state there
 * is: each visit makes them agree, so a crash at any point leaves nothing behind for long. */

enum {
    /* A key lasts for its time limit and for this long in the queue. */
    ROUND_QUEUE_MS = 24 * 3600 * 1000
};

struct round {
    char *folder;
    char *prefix;         /* Of the names of this lab's agents, in Slurm and among its keys. */
    struct doc *settings; /* The lab's. */
    struct doc *cancel;   /* Slurm's job numbers. */
    struct doc *submit;   /* {pool: how many} */

    struct doc *refusals; /* {pool: why sbatch failed} */
    /* {agent: {id, running, ends_ms, reason, pool, expires_ms}}; NULL with `error` if
     * Slurm did not say. */
    struct doc *allocations;
    struct error error;
};

/* With nothing to cancel or submit yet. */
static struct round *round_new(const char *folder, const char *prefix, const struct doc *settings)
{
    struct round *round = memory_new(sizeof(*round));
    round->folder = text_copy(folder);
    round->prefix = text_copy(prefix);
    round->settings = doc_share(settings);
    round->cancel = doc_new_list();
    round->submit = doc_new_map();
    round->refusals = doc_new_map();
    return round;
}

static void round_free(struct round *round)
{
    free(round->folder);
    free(round->prefix);
    doc_free(round->settings);
    doc_free(round->cancel);
    doc_free(round->submit);
    doc_free(round->refusals);
    doc_free(round->allocations);
    free(round);
}

static void cancel(int64_t id)
{
    struct error error;
    if (client_cancel(id, &error)) {
        log_info("slurm-cancelled", "slurm_job=%" PRId64, id);
    } else {
        log_warning("slurm-failed", "%s", error.message);
    }
}

/* Unless the pool says otherwise, the agent is the one installed beside this program. */
static struct doc *settings_to_submit(const struct round *round, const char *pool)
{
    struct doc *settings =
        doc_copy(doc_get(doc_get(doc_get(round->settings, "pools"), pool), "slurm"));
    if (!doc_get(settings, "agent")) {
        char *program = files_own_program();
        const char *slash = program ? strrchr(program, '/') : NULL;
        doc_set_format(settings, "agent", "%.*sculprit-agent",
                       slash ? (int)(slash + 1 - program) : 0, slash ? program : "");
        free(program);
    }
    return settings;
}

/* If sbatch fails the key stays for now, since the job may have been queued all the same. */
static bool submit(const struct round *round, const char *pool, struct error *error)
{
    struct doc *settings = settings_to_submit(round, pool);
    struct member member = {.kind = MEMBER_AGENT, .builds = true, .benches = true};
    snprintf(member.name, sizeof member.name, "%s%.8s", round->prefix, hash_random().hex);
    snprintf(member.pool, sizeof member.pool, "%s", pool);
    member.expires_ms =
        clock_unix_ms() + ROUND_QUEUE_MS + (int64_t)(doc_number(settings, "time_limit", 0) * 1000);
    struct key_file key;
    char *address = settings_address(round->settings, error);
    bool ok = address && members_enroll(round->folder, &member, address, &key, error) &&
              client_submit(settings, &key, error);
    if (ok) {
        log_info("slurm-submitted", "agent=%s pool=%s", member.name, pool);
    }
    free(address);
    doc_free(settings);
    return ok;
}

static bool match_key(const char *path, const char *file, void *context, struct error *error)
{
    struct round *round = context;
    struct member member;
    if (!text_starts(file, round->prefix) || !member_read(path, &member, error)) {
        return true;
    }
    struct doc *allocation = doc_get(round->allocations, member.name);
    /* A suspended job is given up: it would wake in the middle of a measurement. */
    if (allocation && !doc_flag(allocation, "suspended")) {
        doc_set_text(allocation, "pool", member.pool);
        doc_set_integer(allocation, "expires_ms", member.expires_ms);
    } else if (!members_revoke(round->folder, member.name, error)) {
        log_warning("slurm-failed", "%s", error->message);
    }
    return true;
}

/* Revokes the keys that have no job, and cancels the jobs that have no key. */
static void reconcile(struct round *round)
{
    char *keys = text_format("%s/keys", round->folder);
    bool listed = files_each(keys, match_key, round, &round->error);
    free(keys);
    struct doc *matched = listed ? doc_new_map() : NULL;
    DOC_EACH_MEMBER (allocation, round->allocations) {
        if (listed && doc_get(allocation.value, "pool")) {
            doc_set(matched, allocation.key, allocation.value);
        } else if (listed) {
            cancel(doc_integer(allocation.value, "id", 0));
        }
    }
    doc_free(round->allocations);
    round->allocations = matched;
}

static void round_run(struct round *round)
{
    DOC_EACH (id, round->cancel) {
        cancel(doc_as_integer(id, 0));
    }
    DOC_EACH_MEMBER (pool, round->submit) {
        for (int64_t left = doc_as_integer(pool.value, 0); left > 0; left--) {
            struct error error;
            if (!submit(round, pool.key, &error)) {
                doc_set_text(round->refusals, pool.key, error.message);
                break;
            }
        }
    }
    round->allocations = client_list(round->prefix, &round->error);
    if (round->allocations) {
        reconcile(round);
    }
}

enum {
    PLAN_MS = 1000,
    /* Each look at the queue costs the cluster's controller, so they are rare while nothing moves:
     * the gap doubles from PLAN_MS to this. */
    LONGEST_GAP_MS = 30 * 1000,
};

struct pool {
    int failures;
    int64_t paused_until_ms;
    int64_t waited_ms; /* When work last waited. */
};

struct slurm {
    struct engine *engine;
    char prefix[24];
    struct table pools;
    /* As a round last gave them, each with: `online`; `since_ms`, when that changed or it began to
     * run; `connected`, if it ever has; `withdrawn`, if we cancelled it while it was pending. */
    struct doc *allocations;
    struct doc *news;
    bool is_current; /* False before the first round, and after a failed one. */
    bool in_round;
    int64_t planned_ms;
    int64_t look_ms; /* When the queue is next looked at. */
    int64_t gap_ms;
};

struct visit {
    struct slurm *slurm;
    struct round *round;
};

static const struct doc *settings_of(const struct slurm *slurm, const char *pool)
{
    return doc_get(doc_get(doc_get(slurm->engine->settings, "pools"), pool), "slurm");
}

static struct pool *pool_named(struct slurm *slurm, const char *name)
{
    struct pool *pool = table_get(&slurm->pools, name);
    if (!pool) {
        pool = memory_new(sizeof(*pool));
        pool->waited_ms = engine_now_ms(slurm->engine);
        table_put(&slurm->pools, name, pool);
    }
    return pool;
}

static void tell(struct slurm *slurm, const char *pool, const char *sentence)
{
    if (!text_equal(doc_text(slurm->news, pool), sentence)) {
        doc_set_text(slurm->news, pool, sentence);
        store_set_value(slurm->engine->store, SLURM_NEWS, slurm->news);
    }
}

static void note_failure(struct slurm *slurm, const char *name, const char *sentence)
{
    struct pool *pool = pool_named(slurm, name);
    int64_t now_ms = engine_now_ms(slurm->engine);
    if (now_ms >= pool->paused_until_ms) {
        pool->paused_until_ms = now_ms + policy_pause_ms(++pool->failures);
        log_warning("slurm-failed", "pool=%s %s", name, sentence);
    }
    tell(slurm, name, sentence);
}

static void note_end(struct slurm *slurm, const char *agent, const struct doc *allocation)
{
    const char *pool = doc_text(allocation, "pool");
    log_info("slurm-ended", "agent=%s pool=%s", agent, pool);
    if (!doc_flag(allocation, "connected") && !doc_flag(allocation, "withdrawn")) {
        note_failure(slurm, pool,
                     "a Slurm job ended before its agent connected; check `agent` and `address` in "
                     "lab.yaml, or see its output by adding --output=FILE to `options`");
    }
}

static void follow_allocations(struct slurm *slurm, const struct round *round)
{
    static const char *const remembered[] = {"since_ms", "online", "connected", "withdrawn", NULL};
    DOC_EACH_MEMBER (old, slurm->allocations) {
        struct doc *current = doc_get(round->allocations, old.key);
        if (current) {
            doc_update_only(current, old.value, remembered);
        } else {
            note_end(slurm, old.key, old.value);
        }
    }
    DOC_EACH_MEMBER (current, round->allocations) {
        const char *pool = doc_text(current.value, "pool");
        if (!doc_flag(current.value, "running") && pool_named(slurm, pool)->failures == 0) {
            char *sentence = text_format("an agent for pool %s waits in Slurm's queue (%s)", pool,
                                         doc_text(current.value, "reason"));
            tell(slurm, pool, sentence);
            free(sentence);
        }
    }
    doc_free(slurm->allocations);
    slurm->allocations = doc_share(round->allocations);
}

static void take_in(struct slurm *slurm, const struct round *round)
{
    slurm->in_round = false;
    slurm->is_current = round->allocations != NULL;
    slurm->look_ms = engine_now_ms(slurm->engine) + slurm->gap_ms;
    slurm->gap_ms = slurm->gap_ms < LONGEST_GAP_MS / 2 ? slurm->gap_ms * 2 : LONGEST_GAP_MS;
    agents_reread_keys(slurm->engine);
    DOC_EACH_MEMBER (refusal, round->refusals) {
        note_failure(slurm, refusal.key, doc_as_text(refusal.value));
    }
    if (round->allocations) {
        follow_allocations(slurm, round);
        return;
    }
    TABLE_EACH (entry, &slurm->pools) {
        note_failure(slurm, entry->key, round->error.message);
    }
}

static void run_visit(void *context)
{
    round_run(((struct visit *)context)->round);
}

static void end_visit(void *context, bool live)
{
    struct visit *visit = context;
    if (live) {
        take_in(visit->slurm, visit->round);
    }
    round_free(visit->round);
    free(visit);
}

static void look_soon(struct slurm *slurm)
{
    slurm->gap_ms = PLAN_MS;
    slurm->look_ms = 0;
}

static struct policy_allocation observe(struct slurm *slurm, const char *name, struct doc *known)
{
    int64_t now_ms = engine_now_ms(slurm->engine);
    const struct agent *agent = agents_find(slurm->engine, name);
    bool online = agent && agent->seen_ms != 0;
    bool running = online || doc_flag(known, "running");
    if (online != doc_flag(known, "online")) {
        look_soon(slurm);
    }
    if (!running || online != doc_flag(known, "online") || !doc_get(known, "since_ms")) {
        doc_set_integer(known, "since_ms", now_ms);
    }
    doc_set_flag(known, "online", online);
    doc_set_flag(known, "connected", agent && agent->traits.stored);
    int64_t since_ms = doc_integer(known, "since_ms", now_ms);
    int64_t finished_ms = advice_last_finish_ms(slurm->engine->scheduler, name);
    int64_t ends_ms = doc_flag(known, "running") ? doc_integer(known, "ends_ms", 0) : 0;
    return (struct policy_allocation){
        .running = running,
        .online = online,
        .busy = agent && agent->task,
        .set_aside = agent && agent->state == SCHEDULER_SET_ASIDE,
        .dismissed = agent && agent->dismissed,
        .quiet_ms = now_ms - (finished_ms > since_ms ? finished_ms : since_ms),
        .left_ms = (ends_ms > 0 ? ends_ms : doc_integer(known, "expires_ms", 0)) - now_ms,
    };
}

static struct policy_pool measure_demand(struct slurm *slurm, const char *name,
                                         const struct doc *rows)
{
    const struct doc *settings = settings_of(slurm, name);
    struct policy_pool demand = {
        .max_agents = (int)doc_integer(settings, "max_agents", 0),
        .time_limit_ms = (int64_t)(doc_number(settings, "time_limit", 0) * 1000),
        .idle_ms = (int64_t)(doc_number(settings, "idle", 0) * 1000),
    };
    DOC_EACH (row, rows) {
        if (doc_text_is(row, "pool", name)) {
            demand.waiting = (int)doc_integer(row, "runnable", 0);
            demand.idle_agents = (int)doc_integer(row, "idle", 0);
            demand.long_task_ms = (int64_t)(doc_number(row, "long_task_seconds", 0) * 1000);
        }
    }
    TABLE_EACH (entry, &slurm->engine->jobs) {
        demand.waiting += text_equal(((struct job *)entry->value)->waiting_pool, name);
    }
    struct pool *pool = pool_named(slurm, name);
    pool->waited_ms = demand.waiting > 0 ? engine_now_ms(slurm->engine) : pool->waited_ms;
    demand.unwaited_ms = engine_now_ms(slurm->engine) - pool->waited_ms;
    return demand;
}

static void carry_out(struct slurm *slurm, const char *name, enum policy_fate fate,
                      struct round *round)
{
    struct doc *known = doc_get(slurm->allocations, name);
    struct agent *agent = agents_find(slurm->engine, name);
    if (fate == POLICY_CANCEL) {
        doc_set_flag(known, "withdrawn", !doc_flag(known, "running"));
        doc_add(round->cancel, doc_get(known, "id"));
    } else if (fate == POLICY_DISMISS && !agent->dismissed) {
        log_info("slurm-dismissed", "agent=%s", name);
        agent->dismissed = true;
    } else if (agent && agent->state == SCHEDULER_READY) {
        pool_named(slurm, agent->member.pool)->failures = 0;
        tell(slurm, agent->member.pool, NULL);
    }
}

static void plan_pool(struct slurm *slurm, const char *name, const struct policy_pool *demand,
                      struct round *round)
{
    size_t most = doc_count(slurm->allocations);
    struct policy_allocation *allocations = memory_array(most, sizeof(*allocations));
    enum policy_fate *fates = memory_array(most, sizeof(*fates));
    const char **names = memory_array(most, sizeof(*names));
    size_t count = 0;
    DOC_EACH_MEMBER (known, slurm->allocations) {
        if (doc_text_is(known.value, "pool", name)) {
            names[count] = known.key;
            allocations[count++] = observe(slurm, known.key, known.value);
        }
    }
    int wanted = policy_decide(demand, allocations, count, fates);
    for (size_t i = 0; i < count; i++) {
        carry_out(slurm, names[i], fates[i], round);
    }
    if (wanted > 0 && engine_now_ms(slurm->engine) >= pool_named(slurm, name)->paused_until_ms) {
        doc_set_integer(round->submit, name, wanted);
    }
    free(names);
    free(fates);
    free(allocations);
}

static void plan_round(struct slurm *slurm, struct round *round)
{
    struct doc *rows = advice_pools(slurm->engine->scheduler, engine_now_ms(slurm->engine));
    TABLE_EACH (entry, &slurm->pools) {
        struct policy_pool demand = measure_demand(slurm, entry->key, rows);
        plan_pool(slurm, entry->key, &demand, round);
    }
    doc_free(rows);
    if (doc_count(round->submit) + doc_count(round->cancel) > 0) {
        look_soon(slurm);
    }
}

static void tick(void *context)
{
    struct slurm *slurm = context;
    struct engine *engine = slurm->engine;
    int64_t now_ms = engine_now_ms(engine);
    if (slurm->pools.count == 0 || slurm->in_round || now_ms < slurm->planned_ms + PLAN_MS) {
        return;
    }
    slurm->planned_ms = now_ms;
    struct round *round = round_new(engine->folder, slurm->prefix, engine->settings);
    if (slurm->is_current) {
        plan_round(slurm, round);
    }
    bool at_rest = slurm->is_current && doc_count(slurm->allocations) == 0 && slurm->look_ms > 0;
    if (at_rest || now_ms < slurm->look_ms) {
        round_free(round);
        return;
    }
    slurm->in_round = true;
    struct visit *visit = memory_copy(&(struct visit){slurm, round}, sizeof(*visit));
    workers_add(engine->workers, (struct work){WORK_NETWORK, run_visit, end_visit, visit});
}

/* An edit may be the cure, so it ends every pause. */
static void follow_settings(void *context)
{
    struct slurm *slurm = context;
    DOC_EACH_MEMBER (pool, doc_get(slurm->engine->settings, "pools")) {
        if (settings_of(slurm, pool.key)) {
            pool_named(slurm, pool.key)->paused_until_ms = 0;
        }
    }
    look_soon(slurm);
}

struct slurm *slurm_new(struct engine *engine)
{
    struct slurm *slurm = memory_new(sizeof(*slurm));
    slurm->engine = engine;
    slurm->news = doc_new_map();
    store_set_value(engine->store, SLURM_NEWS, slurm->news);

    /* Several labs may submit as one user, and none may take another's jobs for its own. */
    struct key secret = {0};
    members_lab_secret(engine->folder, &secret, &(struct error){0});
    char *folder = files_real_path(engine->folder);
    struct doc *identity = doc_new_list();
    doc_add_text(identity, folder);
    doc_add_text(identity, secret.hex);
    snprintf(slurm->prefix, sizeof slurm->prefix, "slurm-%.6s-", hash_doc(identity).hex);
    doc_free(identity);
    free(folder);

    TABLE_EACH (entry, &engine->members.by_name) {
        if (text_starts(entry->key, slurm->prefix)) {
            pool_named(slurm, ((const struct member *)entry->value)->pool);
        }
    }
    follow_settings(slurm);
    engine_observe(engine, (struct engine_observer){.settings_changed = follow_settings,
                                                    .tick = tick,
                                                    .context = slurm});
    return slurm;
}

void slurm_free(struct slurm *slurm)
{
    if (slurm) {
        table_clear(&slurm->pools, free);
        doc_free(slurm->allocations);
        doc_free(slurm->news);
        free(slurm);
    }
}
