#include "coordinator/engine/state.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/store/evidence.h"
#include "coordinator/store/jobs.h"

int64_t engine_now_ms(const struct engine *engine)
{
    return engine->driver.now_ms ? engine->driver.now_ms(engine->driver.context)
                                 : clock_steady_ms() + engine->clock_offset_ms;
}

int64_t engine_lease_ms(const struct engine *engine)
{
    return (int64_t)(1000 * doc_number(engine->settings, "lease", SCHEDULER_LEASE_MS / 1000.0));
}

bool engine_has_halted(const struct engine *engine)
{
    return engine->halted;
}

const struct doc *engine_team_setting(const struct engine *engine, const char *team,
                                      const char *key)
{
    return doc_get(doc_get(doc_get(engine->settings, "teams"), team), key);
}

const struct doc *engine_pool_setting(const struct engine *engine, const char *pool,
                                      const char *key)
{
    return doc_get(doc_get(doc_get(engine->settings, "pools"), pool), key);
}

void engine_observe(struct engine *engine, struct engine_observer observer)
{
    *MEMORY_APPEND(engine->observers, engine->observer_count, engine->observer_capacity) = observer;
}

void engine_when_saved(struct engine *engine, void (*callback)(void *context, bool saved),
                       void *context)
{
    if (engine->halted) {
        callback(context, false);
    } else {
        *MEMORY_APPEND(engine->unsaved, engine->unsaved_count, engine->unsaved_capacity) =
            (struct save_callback){callback, context};
    }
}

struct number_key engine_key(int64_t number)
{
    struct number_key key;
    snprintf(key.text, sizeof key.text, "%" PRId64, number);
    return key;
}

struct job *job_find(const struct engine *engine, int64_t id)
{
    return table_get(&engine->jobs, engine_key(id).text);
}

void job_wake(struct job *job)
{
    table_put_index(&job->engine->woken, engine_key(job->id).text, 0);
}

void job_signal(struct job *job, enum job_signal signal)
{
    job->signal = signal > job->signal ? signal : job->signal;
    job_wake(job);
}

void job_touch(struct job *job, bool save)
{
    job->unsaved |= save;
    table_put_index(&job->engine->touched, engine_key(job->id).text, 0);
}

void job_save_spec(const struct job *job)
{
    store_save_spec(job->engine->store, job->id, job->spec.stored);
}

void job_schedule(const struct job *job, int64_t waiting_since_ms)
{
    struct scheduler_job description = {
        .id = job->id,
        .team = job->record.team,
        .user = job->record.user,
        .automatic = job->record.automatic,
        .raised = job->record.raised,
        .submitted_ms = 1000 * job->record.submitted,
        .done = job->record.fraction_done,
        .waiting_since_ms = waiting_since_ms,
        .spent_seconds = job->record.machine_seconds,
    };
    scheduler_set_job(job->engine->scheduler, &description);
}

void job_tell(struct job *job, const struct doc *observation)
{
    /* A plan that is yet to be made reads the store. */
    if (job->plan) {
        doc_add(job->news, observation);
    }
    job->plan_due = true;
    job_wake(job);
}

void job_log(struct job *job, struct job_log_entry entry)
{
    struct doc *encoded = doc_new_map();
    codec_set_text(encoded, "kind", entry.kind);
    codec_set_text(encoded, "commit", entry.commit);
    codec_set_text(encoded, "agent", entry.agent);
    codec_set_text(encoded, "outcome", entry.outcome);
    codec_set_text(encoded, "text", entry.text);
    store_add_log(job->engine->store, job->id, engine_now_ms(job->engine) / 1000, encoded);
    doc_free(encoded);
}
