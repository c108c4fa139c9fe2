#include "coordinator/server/forge/forges.h"

#include <string.h>

#include "common/clock.h"
#include "common/hash.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/engine.h"
#include "coordinator/http/server.h"
#include "coordinator/http/signature.h"
#include "coordinator/server/forge/kind.h"
#include "coordinator/server/forge/poller.h"
#include "coordinator/server/forge/post.h"
#include "coordinator/server/forge/publisher.h"
#include "coordinator/server/forge/pull.h"
#include "coordinator/server/forge/reception.h"
#include "coordinator/server/hooks/receipt.h"
#include "coordinator/server/hooks/secret.h"
#include "coordinator/store/alerts.h"

/* The route that a forge calls. It checks, stores and replies, and does no more.
 */

enum {
    WEBHOOK_MAX_BYTES = 4 << 20, /* An event holds at most three texts of 65,536 characters. */
    WEBHOOK_MAX_NAME_BYTES = 100,
};

struct webhook {
    struct engine *engine;
    const struct forge_kind *kind;
    char *secret; /* Without one, every delivery is refused. */
};

static const char SIGNATURE_HEADER[] = "x-hub-signature-256";

static void deny(struct http_request *request, const char *reason)
{
    log_warning("webhook-denied", "peer=%s %s", http_peer(request), reason);
    http_reply_error(request, 401, ERROR_REFUSED, "%s", reason);
}

static void screen(struct http_request *request, void *context)
{
    const struct webhook *webhook = context;
    if (!webhook->secret) {
        deny(request, "the lab has no `secret_file` for this forge in lab.yaml, or cannot use it");
    } else if (!http_header(request, SIGNATURE_HEADER)) {
        deny(request, "the delivery is not signed; give the webhook the lab's secret");
    }
}

/* GitHub sends JSON either bare, or by default as a field of a form. */
static struct doc *payload_of(struct http_request *request, struct error *error)
{
    const struct buffer *body = http_body(request);
    if (!text_starts(buffer_text(body), "payload=")) {
        return doc_parse_json(buffer_text(body), body->size, false, error);
    }
    const char *json = doc_text_or(http_form(request), "payload", "");
    return doc_parse_json(json, strlen(json), false, error);
}

static void reply(struct engine *engine, struct http_request *request, int status,
                  const char *outcome)
{
    struct doc *body = doc_new_map();
    doc_set_text(body, "outcome", outcome);
    receipt_send_take(engine, request, status, body);
}

static void accept_post(struct engine *engine, struct http_request *request, const struct doc *post)
{
    /* Headers are not signed. A replay under a new name gets past this, but not past its thread. */
    const char *name = http_header(request, "x-github-delivery");
    bool named = name && *name && strlen(name) <= WEBHOOK_MAX_NAME_BYTES;
    bool is_new = store_add_delivery(engine->store, named ? name : hash_doc(post).hex, post,
                                     engine_now_ms(engine));
    reply(engine, request, is_new ? 202 : 200, is_new ? "stored" : "ignored: delivered before");
}

static void handle(struct http_request *request, void *context)
{
    struct webhook *webhook = context;
    struct engine *engine = webhook->engine;
    if (!webhook->secret || !signature_holds(webhook->secret, http_body(request),
                                             http_header(request, SIGNATURE_HEADER))) {
        deny(request, "the signature does not match; the webhook's secret must be the lab's");
        return;
    }
    struct error error;
    struct post post;
    struct doc *payload = payload_of(request, &error);
    const char *event = http_header(request, "x-github-event");
    const struct doc *settings = doc_get(engine->settings, webhook->kind->name);
    bool is_post = post_from_event(webhook->kind, event, payload, &post);
    struct doc *admitted = is_post ? post_admit(&post, settings)
                           : text_equal(event, "pull_request")
                               ? post_of_pull(webhook->kind, payload, settings)
                               : NULL;
    if (!payload) {
        http_reply_error(request, 400, ERROR_INPUT, "the payload is not JSON: %s", error.message);
    } else if (admitted) {
        doc_set_text(admitted, "forge", webhook->kind->name);
        accept_post(engine, request, admitted);
    } else {
        reply(engine, request, 200,
              is_post ? "ignored: not from one of the `senders` or `people`"
                      : "ignored: this event brings no alert");
    }
    doc_free(admitted);
    doc_free(payload);
}

/* The webhook must outlive the server. */
static void webhook_serve(struct webhook *webhook, struct http_server *server)
{
    http_server_add(server, (struct http_route){.method = "POST",
                                                .path = webhook->kind->hook_path,
                                                .max_body_bytes = WEBHOOK_MAX_BYTES,
                                                .screen = screen,
                                                .handle = handle,
                                                .context = webhook});
}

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
