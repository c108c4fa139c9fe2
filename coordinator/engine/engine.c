#include "coordinator/engine/engine.h"

#include <inttypes.h>
#include <stdio.h>
#include <uv.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/agents.h"
#include "coordinator/engine/job.h"
#include "coordinator/engine/leases.h"
#include "coordinator/engine/masking.h"
#include "coordinator/engine/rights_log.h"
#include "coordinator/engine/housekeeping.h"
#include "coordinator/store/jobs.h"

struct pending {
    void (*callback)(void *context, bool saved);
    void *context;
};

struct engine_turns {
    uv_prepare_t before_sleep;
    uv_timer_t tick;
    uv_timer_t wake;
    int open_handles;
    int64_t clock_offset_ms;
    struct engine_driver driver; /* In place of all the above, if it is set. */
    bool halted;

    struct pending *pending;
    size_t pending_count;
    size_t pending_capacity;

    struct engine_observer *observers;
    size_t observer_count;
    size_t observer_capacity;
};

#define TELL_OBSERVERS(engine, event, ...)                                \
    for (size_t at = 0; at < (engine)->turns->observer_count; at++) {     \
        struct engine_observer observer = (engine)->turns->observers[at]; \
        if (observer.event) {                                             \
            observer.event(observer.context __VA_OPT__(, ) __VA_ARGS__);  \
        }                                                                 \
    }

struct number_key engine_key(int64_t number)
{
    struct number_key key;
    snprintf(key.text, sizeof key.text, "%" PRId64, number);
    return key;
}

int64_t engine_now_ms(const struct engine *engine)
{
    const struct engine_turns *turns = engine->turns;
    return turns->driver.now_ms ? turns->driver.now_ms(turns->driver.context)
                                : clock_steady_ms() + turns->clock_offset_ms;
}

bool engine_has_halted(const struct engine *engine)
{
    return engine->turns->halted;
}

void engine_observe(struct engine *engine, struct engine_observer observer)
{
    struct engine_turns *turns = engine->turns;
    *MEMORY_APPEND(turns->observers, turns->observer_count, turns->observer_capacity) = observer;
}

void engine_note_job(struct engine *engine, const struct doc *head)
{
    TELL_OBSERVERS(engine, job_changed, head)
}

void engine_when_saved(struct engine *engine, void (*callback)(void *context, bool saved),
                       void *context)
{
    struct engine_turns *turns = engine->turns;
    if (turns->halted) {
        callback(context, false);
    } else {
        *MEMORY_APPEND(turns->pending, turns->pending_count, turns->pending_capacity) =
            (struct pending){callback, context};
    }
}

/* Gives whether anybody was waiting. They may have written more. */
static bool release_pending(struct engine_turns *turns, bool saved)
{
    struct pending *pending = turns->pending;
    size_t count = turns->pending_count;
    turns->pending = NULL;
    turns->pending_count = turns->pending_capacity = 0;
    for (size_t at = 0; at < count; at++) {
        pending[at].callback(pending[at].context, saved);
    }
    free(pending);
    return count > 0;
}

void engine_halt(struct engine *engine, const struct error *error)
{
    engine->turns->halted = true;
    release_pending(engine->turns, false);
    TELL_OBSERVERS(engine, halted, error)
}

static bool save(struct engine *engine)
{
    job_flush_changes(engine);
    struct error error;
    bool saved = store_commit(engine->store, &error);
    if (!saved) {
        engine_halt(engine, &error);
    }
    return saved;
}

int64_t engine_settle(struct engine *engine)
{
    struct engine_turns *turns = engine->turns;
    /* Only once: after a slow commit, the renewals that came meanwhile must be read first. */
    if (!turns->halted) {
        leases_expire(engine);
    }
    while (!turns->halted) {
        leases_hand_out(engine);
        if (save(engine) && !release_pending(turns, true)) {
            break;
        }
    }
    return scheduler_wake_ms(engine->scheduler);
}

void engine_tick(struct engine *engine)
{
    if (!engine->turns->halted) {
        agents_tick(engine);
        housekeeping_tick(engine);
        TELL_OBSERVERS(engine, tick)
    }
}

static void do_nothing(uv_timer_t *timer)
{
    (void)timer;
}

static void settle(uv_prepare_t *handle)
{
    struct engine *engine = handle->data;
    int64_t wait_ms = engine_settle(engine) - engine_now_ms(engine);
    if (wait_ms < ENGINE_TICK_MS) {
        uv_timer_start(&engine->turns->wake, do_nothing, wait_ms > 1 ? (uint64_t)wait_ms : 1, 0);
    }
}

static void tick(uv_timer_t *timer)
{
    engine_tick(timer->data);
}

static void configure_scheduler(struct engine *engine)
{
    const struct doc *named = doc_get(engine->settings, "teams");
    struct scheduler_team *teams = memory_array(doc_count(named) + 1, sizeof *teams);
    struct scheduler_settings settings = {
        .half_life_ms = (int64_t)(1000 * doc_number(engine->settings, "half_life", 0)),
        .lease_ms = leases_length_ms(engine),
        .teams = teams,
    };
    DOC_EACH_MEMBER (team, named) {
        teams[settings.team_count++] = (struct scheduler_team){
            .name = team.key,
            .share = doc_number(team.value, "share", 1),
            .machines = (int)doc_integer(team.value, "max_machines", 0),
        };
    }
    scheduler_configure(engine->scheduler, &settings, engine_now_ms(engine));
    free(teams);
}

void engine_reconfigure(struct engine *engine, const struct doc *settings)
{
    doc_free(engine->settings);
    engine->settings = doc_share(settings);
    configure_scheduler(engine);
    masking_read_lab(engine);
    rights_log_settings(engine);
    agents_follow_members(engine);
    TELL_OBSERVERS(engine, settings_changed)
}

static void start_turning(struct engine *engine)
{
    struct engine_turns *turns = engine->turns;
    uv_prepare_init(engine->loop, &turns->before_sleep);
    uv_timer_init(engine->loop, &turns->tick);
    uv_timer_init(engine->loop, &turns->wake);
    turns->open_handles = 3;
    turns->before_sleep.data = turns->tick.data = engine;
    uv_prepare_start(&turns->before_sleep, settle);
    uv_timer_start(&turns->tick, tick, 0, ENGINE_TICK_MS);
}

static void take_up_jobs(struct engine *engine)
{
    struct doc *unended = store_unended_jobs(engine->store);
    DOC_EACH (number, unended) {
        int64_t id = doc_as_integer(number, 0);
        struct doc *head = store_head(engine->store, id);
        /* Without a lab, a job needs its user's environment, which is never stored. */
        struct job *job = doc_flag(head, "paused") ? NULL : job_load(engine, id, NULL);
        if (job && engine->local) {
            job_pause(job);
        } else if (job) {
            job_advance(job);
        }
        doc_free(head);
    }
    doc_free(unended);
}

static struct engine *open_engine(struct uv_loop_s *loop, struct engine_driver driver,
                                  const char *folder, const struct doc *settings, bool local,
                                  struct error *error)
{
    struct store *store = store_open(folder, error);
    if (!store) {
        return NULL;
    }
    struct engine *engine = memory_new(sizeof *engine);
    *engine = (struct engine){
        .loop = loop,
        .folder = text_copy(folder),
        .mirrors = text_format("%s/mirrors", folder),
        .blobs = text_format("%s/blobs", folder),
        .local = local,
        .settings = doc_share(settings),
        .store = store,
        .scheduler = scheduler_new(),
        .health = health_new(),
        .workers = loop ? workers_new(loop) : workers_new_driven(driver.add_work, driver.context),
        .turns = memory_new(sizeof *engine->turns),
    };
    engine->turns->driver = driver;
    engine->turns->clock_offset_ms = clock_unix_ms() - clock_steady_ms();
    configure_scheduler(engine);
    housekeeping_start(engine);
    agents_reread_keys(engine);
    masking_read_lab(engine);
    masking_upgrade_store(engine);
    rights_log_settings(engine);
    take_up_jobs(engine);
    if (loop) {
        start_turning(engine);
    }
    return engine;
}

struct engine *engine_new(struct uv_loop_s *loop, const char *folder, const struct doc *settings,
                          bool local, struct error *error)
{
    return open_engine(loop, (struct engine_driver){0}, folder, settings, local, error);
}

struct engine *engine_new_driven(struct engine_driver driver, const char *folder,
                                 const struct doc *settings, struct error *error)
{
    return open_engine(NULL, driver, folder, settings, false, error);
}

void engine_stop(struct engine *engine)
{
    struct engine_turns *turns = engine->turns;
    if (!turns->halted) {
        housekeeping_save_usage(engine);
        agents_save_last_seen(engine);
        if (save(engine)) {
            turns->halted = true;
            release_pending(turns, true);
        }
    }
    turns->observer_count = 0;
    job_visit_all(engine, job_unload);
    agents_clear(engine);
    workers_free(engine->workers);
    engine->workers = NULL;
}

static void on_closed(uv_handle_t *handle)
{
    struct engine_turns *turns = handle->data;
    if (--turns->open_handles == 0) {
        free(turns);
    }
}

void engine_free(struct engine *engine)
{
    struct engine_turns *turns = engine->turns;
    uv_handle_t *handles[] = {(uv_handle_t *)&turns->before_sleep, (uv_handle_t *)&turns->tick,
                              (uv_handle_t *)&turns->wake};
    free(turns->observers);
    for (size_t at = 0; engine->loop && at < COUNT_OF(handles); at++) {
        handles[at]->data = turns;
        uv_close(handles[at], on_closed);
    }
    if (!engine->loop) {
        free(turns);
    }
    table_clear(&engine->jobs, NULL);
    table_clear(&engine->tasks, NULL);
    table_clear(&engine->builders, NULL);
    table_clear(&engine->touched, NULL);
    secrets_clear(&engine->secrets);
    members_clear(&engine->members);
    health_free(engine->health);
    scheduler_free(engine->scheduler);
    store_close(engine->store);
    doc_free(engine->settings);
    free(engine->blobs);
    free(engine->mirrors);
    free(engine->folder);
    free(engine);
}
