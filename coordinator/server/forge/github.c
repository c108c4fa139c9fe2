#include "coordinator/server/forge/github.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"
#include "coordinator/server/forge/poller.h"
#include "coordinator/server/forge/publisher.h"
#include "coordinator/server/forge/reception.h"
#include "coordinator/server/forge/webhook.h"
#include "coordinator/server/hooks/secret.h"
#include "coordinator/store/alerts.h"

enum {
    SLICE_MS = 40, /* Of work at a time, so that a backlog delays no reply. */
    HOUR_MS = 60 * 60 * 1000,
    DELIVERY_MEMORY_MS = 7 * 24 * HOUR_MS, /* GitHub redelivers for three days. */
};

struct github {
    struct engine *engine;
    struct webhook webhook;
    struct api *api;
    struct poller *poller;
    struct publisher *publisher;
    bool polled_last;
    int64_t next_forgetting_ms;
};

static const struct doc *settings_of(const struct github *github)
{
    return doc_get(github->engine->settings, "github");
}

/* The two take turns, so that neither can starve the other. */
static bool call_step(struct github *github)
{
    if (!github->polled_last && poller_step(github->poller, settings_of(github))) {
        github->polled_last = true;
        return true;
    }
    bool poller_passed = !github->polled_last;
    github->polled_last = false;
    return publisher_step(github->publisher) || !poller_passed;
}

static void make_calls(void *context)
{
    struct github *github = context;
    int64_t until_ms = clock_steady_ms() + SLICE_MS;
    bool more = true;
    while (more && api_is_ready(github->api) && clock_steady_ms() < until_ms) {
        more = call_step(github);
    }
}

static void on_tick(void *context)
{
    struct github *github = context;
    int64_t now_ms = engine_now_ms(github->engine);
    int64_t until_ms = clock_steady_ms() + SLICE_MS;
    if (!settings_of(github)) {
        return;
    }
    for (bool more = true; more; more = more && clock_steady_ms() < until_ms) {
        more = reception_step(github->engine, settings_of(github));
    }
    if (now_ms >= github->next_forgetting_ms) {
        store_forget_deliveries(github->engine->store, now_ms - DELIVERY_MEMORY_MS);
        github->next_forgetting_ms = now_ms + HOUR_MS;
    }
    make_calls(github);
}

static void on_job_changed(void *context, const struct doc *head)
{
    struct engine *engine = ((struct github *)context)->engine;
    if (doc_get(head, "ended")) {
        store_hasten_job_threads(engine->store, doc_integer(head, "job", 0), engine_now_ms(engine));
    }
}

static void warn_of_gaps(const struct doc *settings)
{
    if (!doc_get(settings, "token_file")) {
        log_warning("github-incomplete", "without `token_file`, nothing is answered or polled");
    }
    if (!doc_get(settings, "secret_file") && !doc_get(settings, "poll")) {
        log_warning("github-incomplete", "without `secret_file` or `poll`, no alert can come in");
    }
    if (!doc_get(settings, "senders") && !doc_get(settings, "people")) {
        log_warning("github-incomplete", "without `senders` or `people`, every post is ignored");
    }
}

static void configure(void *context)
{
    struct github *github = context;
    struct engine *engine = github->engine;
    const struct doc *settings = settings_of(github);
    char *token = secret_read(engine->folder, settings, "token_file");
    api_configure(github->api, settings, token);
    free(token);
    free(github->webhook.secret);
    github->webhook.secret = secret_read(engine->folder, settings, "secret_file");
    if (settings) {
        warn_of_gaps(settings);
        store_hasten_failed_threads(engine->store, engine_now_ms(engine));
    }
}

struct github *github_new(struct engine *engine, struct http_server *server)
{
    struct github *github = memory_new(sizeof *github);
    github->engine = github->webhook.engine = engine;
    github->api = api_new(engine->loop, engine->store);
    github->poller = poller_new(engine->store, github->api, make_calls, github);
    github->publisher = publisher_new(engine, github->api, make_calls, github);
    configure(github);
    engine_observe(engine, (struct engine_observer){.job_changed = on_job_changed,
                                                    .settings_changed = configure,
                                                    .tick = on_tick,
                                                    .context = github});
    if (server) {
        webhook_serve(&github->webhook, server);
    }
    return github;
}

void github_free(struct github *github)
{
    if (github) {
        api_free(github->api);
        poller_free(github->poller);
        publisher_free(github->publisher);
        free(github->webhook.secret);
        free(github);
    }
}
