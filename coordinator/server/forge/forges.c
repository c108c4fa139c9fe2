#include "coordinator/server/forge/forges.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"
#include "coordinator/server/forge/poller.h"
#include "coordinator/server/forge/publisher.h"
#include "coordinator/server/forge/pull.h"
#include "coordinator/server/forge/reception.h"
#include "coordinator/server/forge/webhook.h"
#include "coordinator/server/hooks/secret.h"
#include "coordinator/store/alerts.h"

enum {
    SLICE_MS = 40, /* Of work at a time, so that a backlog delays no reply. */
    HOUR_MS = 60 * 60 * 1000,
    DELIVERY_MEMORY_MS = 7 * 24 * HOUR_MS, /* GitHub redelivers for three days. */
};

struct forge {
    struct engine *engine;
    struct webhook webhook;
    struct api *api;
    struct poller *poller;
    struct publisher *publisher;
    bool polled_last;
};

struct forges {
    struct engine *engine;
    struct forge each[FORGE_KIND_COUNT];
    int64_t next_forgetting_ms;
};

static const struct doc *settings_of(const struct forge *forge)
{
    return doc_get(forge->engine->settings, forge->webhook.kind->name);
}

/* The two take turns, so that neither can starve the other. */
static bool call_step(struct forge *forge)
{
    if (!forge->polled_last && poller_step(forge->poller, settings_of(forge))) {
        forge->polled_last = true;
        return true;
    }
    bool poller_passed = !forge->polled_last;
    forge->polled_last = false;
    return publisher_step(forge->publisher) || !poller_passed;
}

static void make_calls(void *context)
{
    struct forge *forge = context;
    int64_t until_ms = clock_steady_ms() + SLICE_MS;
    bool more = true;
    while (more && api_is_ready(forge->api) && clock_steady_ms() < until_ms) {
        more = call_step(forge);
    }
}

static void on_tick(void *context)
{
    struct forges *forges = context;
    int64_t now_ms = engine_now_ms(forges->engine);
    int64_t until_ms = clock_steady_ms() + SLICE_MS;
    if (!forge_kind_for(forges->engine->settings, NULL)) {
        return;
    }
    for (bool more = true; more; more = more && clock_steady_ms() < until_ms) {
        more = reception_step(forges->engine);
    }
    if (now_ms >= forges->next_forgetting_ms) {
        store_forget_deliveries(forges->engine->store, now_ms - DELIVERY_MEMORY_MS);
        forges->next_forgetting_ms = now_ms + HOUR_MS;
    }
    for (size_t i = 0; i < FORGE_KIND_COUNT; i++) {
        api_tend(forges->each[i].api);
        make_calls(&forges->each[i]);
    }
}

static void on_job_changed(void *context, const struct doc *head)
{
    struct engine *engine = ((struct forges *)context)->engine;
    if (doc_get(head, "ended")) {
        store_hasten_job_threads(engine->store, doc_integer(head, "job", 0), engine_now_ms(engine));
        pull_tell_of_culprits(engine, head);
    }
}

static void warn_of_gaps(const char *name, const struct doc *settings)
{
    if (!doc_get(settings, "token_file") && !doc_get(settings, "app")) {
        log_warning("github-incomplete",
                    "forge=%s without `token_file`, nothing is answered or polled", name);
    }
    if (!doc_get(settings, "secret_file") && !doc_get(settings, "poll")) {
        log_warning("github-incomplete",
                    "forge=%s without `secret_file` or `poll`, no alert can come in", name);
    }
    if (!doc_get(settings, "senders") && !doc_get(settings, "people")) {
        log_warning("github-incomplete",
                    "forge=%s without `senders` or `people`, every post is ignored", name);
    }
}

static void configure(void *context)
{
    struct forges *forges = context;
    struct engine *engine = forges->engine;
    for (struct forge *forge = forges->each; forge < forges->each + FORGE_KIND_COUNT; forge++) {
        const struct doc *settings = settings_of(forge);
        api_configure(forge->api, settings, engine->folder);
        free(forge->webhook.secret);
        forge->webhook.secret = secret_read(engine->folder, settings, "secret_file");
        if (settings) {
            warn_of_gaps(forge->webhook.kind->name, settings);
            store_hasten_failed_threads(engine->store, engine_now_ms(engine));
        }
    }
}

struct forges *forges_new(struct engine *engine, struct http_server *server)
{
    struct forges *forges = memory_new(sizeof *forges);
    forges->engine = engine;
    for (size_t i = 0; i < FORGE_KIND_COUNT; i++) {
        struct forge *forge = &forges->each[i];
        forge->engine = engine;
        forge->webhook = (struct webhook){.engine = engine, .kind = &FORGE_KINDS[i]};
        forge->api = api_new(engine->loop, engine->store, &FORGE_KINDS[i]);
        forge->poller = poller_new(engine->store, forge->api, make_calls, forge);
        forge->publisher = publisher_new(engine, forge->api, make_calls, forge);
        if (server) {
            webhook_serve(&forge->webhook, server);
        }
    }
    configure(forges);
    engine_observe(engine, (struct engine_observer){.job_changed = on_job_changed,
                                                    .settings_changed = configure,
                                                    .tick = on_tick,
                                                    .context = forges});
    return forges;
}

void forges_free(struct forges *forges)
{
    for (struct forge *forge = forges->each; forge < forges->each + FORGE_KIND_COUNT; forge++) {
        api_free(forge->api);
        poller_free(forge->poller);
        publisher_free(forge->publisher);
        free(forge->webhook.secret);
    }
    free(forges);
}
