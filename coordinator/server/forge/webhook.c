#include "coordinator/server/forge/webhook.h"

#include <string.h>

#include "common/hash.h"
#include "common/log.h"
#include "common/text.h"
#include "coordinator/http/signature.h"
#include "coordinator/server/forge/post.h"
#include "coordinator/server/hooks/receipt.h"
#include "coordinator/store/alerts.h"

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

void webhook_serve(struct webhook *webhook, struct http_server *server)
{
    http_server_add(server, (struct http_route){.method = "POST",
                                                .path = webhook->kind->hook_path,
                                                .max_body_bytes = WEBHOOK_MAX_BYTES,
                                                .screen = screen,
                                                .handle = handle,
                                                .context = webhook});
}
