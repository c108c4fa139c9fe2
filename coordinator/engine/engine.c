#include "coordinator/engine/engine.h"

#include <uv.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/housekeeping.h"
#include "coordinator/engine/leases.h"
#include "coordinator/engine/lifecycle.h"
#include "coordinator/engine/masking.h"

static const struct engine_policy LAB_POLICY = {
    .has_projects = true,
    .enrolls_agents = true,
    .judges_agents = true,
    .waits_out_trouble = true,
    .max_faults = 10,
    .faulty_agents = 3,
};

/* A person can free a disk and resume, so a job gives up sooner than in a lab. */
static const struct engine_policy LOCAL_POLICY = {
    .trusts_users = true,
    .one_machine = true,
    .user_environment = true,
    .max_faults = 3,
    .faulty_agents = 1,
};

struct engine_handles {
    uv_prepare_t before_sleep;
    uv_timer_t tick;
    uv_timer_t wake;
    int open;
};

/* Gives whether anybody was waiting. They may have written more. */
static bool call_back_unsaved(struct engine *engine, bool saved)
{
    struct save_callback *callbacks = engine->unsaved;
    size_t count = engine->unsaved_count;
    engine->unsaved = NULL;
    engine->unsaved_count = engine->unsaved_capacity = 0;
    for (size_t at = 0; at < count; at++) {
        callbacks[at].saved(callbacks[at].context, saved);
    }
    free(callbacks);
    return count > 0;
}

void engine_halt(struct engine *engine, const struct error *error)
{
    engine->halted = true;
    call_back_unsaved(engine, false);
    ENGINE_TELL_OBSERVERS(engine, halted, error)
}

static bool save(struct engine *engine)
{
    lifecycle_announce_touched(engine);
    struct error error;
    bool saved = store_commit(engine->store, &error);
    if (!saved) {
        engine_halt(engine, &error);
    }
    return saved;
}

int64_t engine_settle(struct engine *engine)
{
    /* Only once: after a slow commit, the renewals that came meanwhile must be read first. */
    if (!engine->halted) {
        agents_expire_leases(engine);
    }
    while (!engine->halted) {
        do {
            lifecycle_step_woken(engine);
            leases_hand_out(engine);
        } while (engine->woken.count > 0);
        if (save(engine) && !call_back_unsaved(engine, true) && engine->woken.count == 0) {
            break;
        }
    }
    return scheduler_wake_ms(engine->scheduler);
}

void engine_tick(struct engine *engine)
{
    if (!engine->halted) {
        agents_tick(engine);
        housekeeping_tick(engine);
        ENGINE_TELL_OBSERVERS(engine, tick)
    }
}

static void do_nothing(uv_timer_t *timer)
{
    (void)timer;
}

static void before_sleep(uv_prepare_t *handle)
{
    struct engine *engine = handle->data;
    int64_t wait_ms = engine_settle(engine) - engine_now_ms(engine);
    if (wait_ms < ENGINE_TICK_MS) {
        uv_timer_start(&engine->handles->wake, do_nothing, wait_ms > 1 ? (uint64_t)wait_ms : 1, 0);
    }
}

static void on_tick(uv_timer_t *timer)
{
    engine_tick(timer->data);
}

static void join_loop(struct engine *engine)
{
    struct engine_handles *handles = engine->handles = memory_new(sizeof *handles);
    uv_prepare_init(engine->loop, &handles->before_sleep);
    uv_timer_init(engine->loop, &handles->tick);
    uv_timer_init(engine->loop, &handles->wake);
    handles->before_sleep.data = handles->tick.data = engine;
    uv_prepare_start(&handles->before_sleep, before_sleep);
    uv_timer_start(&handles->tick, on_tick, 0, ENGINE_TICK_MS);
}

static void configure_scheduler(struct engine *engine)
{
    const struct doc *named = doc_get(engine->settings, "teams");
    struct scheduler_team *teams = memory_array(doc_count(named) + 1, sizeof *teams);
    struct scheduler_settings settings = {
        .half_life_ms = (int64_t)(1000 * doc_number(engine->settings, "half_life", 0)),
        .lease_ms = engine_lease_ms(engine),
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
    housekeeping_log_rights(engine);
    agents_follow_members(engine);
    ENGINE_TELL_OBSERVERS(engine, settings_changed)
}

static struct engine *open_engine(struct uv_loop_s *loop, struct engine_driver driver,
                                  const char *folder, const struct doc *settings,
                                  struct engine_policy policy, struct error *error)
{
    struct store *store = store_open(folder, error);
    if (!store) {
        return NULL;
    }
    struct engine *engine = memory_new(sizeof *engine);
    *engine = (struct engine){
        .loop = loop,
        .driver = driver,
        .clock_offset_ms = clock_unix_ms() - clock_steady_ms(),
        .folder = text_copy(folder),
        .mirrors = text_format("%s/mirrors", folder),
        .blobs = text_format("%s/blobs", folder),
        .policy = policy,
        .settings = doc_share(settings),
        .store = store,
        .scheduler = scheduler_new(),
        .health = health_new(),
        .workers = loop ? workers_new(loop) : workers_new_driven(driver.add_work, driver.context),
    };
    configure_scheduler(engine);
    housekeeping_restore_usage(engine);
    agents_reread_keys(engine);
    masking_read_lab(engine);
    masking_upgrade_store(engine);
    housekeeping_log_rights(engine);
    lifecycle_load_all(engine);
    lifecycle_step_woken(engine);
    if (loop) {
        join_loop(engine);
    }
    return engine;
}

struct engine *engine_new(struct uv_loop_s *loop, const char *folder, const struct doc *settings,
                          bool local, struct error *error)
{
    return open_engine(loop, (struct engine_driver){0}, folder, settings,
                       local ? LOCAL_POLICY : LAB_POLICY, error);
}

struct engine *engine_new_driven(struct engine_driver driver, const char *folder,
                                 const struct doc *settings, struct error *error)
{
    return open_engine(NULL, driver, folder, settings, LAB_POLICY, error);
}

void engine_stop(struct engine *engine)
{
    if (!engine->halted) {
        /* A pause that is about to be answered must have happened. */
        lifecycle_step_woken(engine);
        housekeeping_save_usage(engine);
        agents_save_last_seen(engine);
        if (save(engine)) {
            engine->halted = true;
            call_back_unsaved(engine, true);
        }
    }
    engine->observer_count = 0;
    lifecycle_unload_all(engine);
    agents_clear(engine);
    workers_free(engine->workers);
    engine->workers = NULL;
}

static void on_closed(uv_handle_t *handle)
{
    struct engine_handles *handles = handle->data;
    if (--handles->open == 0) {
        free(handles);
    }
}

void engine_free(struct engine *engine)
{
    struct engine_handles *handles = engine->handles;
    if (handles) {
        handles->open = 3;
        handles->before_sleep.data = handles->tick.data = handles->wake.data = handles;
        uv_close((uv_handle_t *)&handles->before_sleep, on_closed);
        uv_close((uv_handle_t *)&handles->tick, on_closed);
        uv_close((uv_handle_t *)&handles->wake, on_closed);
    }
    table_clear(&engine->jobs, NULL);
    table_clear(&engine->tasks, NULL);
    table_clear(&engine->builders, NULL);
    table_clear(&engine->woken, NULL);
    table_clear(&engine->touched, NULL);
    secrets_clear(&engine->secrets);
    members_clear(&engine->members);
    health_free(engine->health);
    scheduler_free(engine->scheduler);
    store_close(engine->store);
    doc_free(engine->settings);
    free(engine->observers);
    free(engine->blobs);
    free(engine->mirrors);
    free(engine->folder);
    free(engine);
}
