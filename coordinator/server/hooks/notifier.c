#include "coordinator/server/hooks/notifier.h"

#include <inttypes.h>
#include <math.h>

#include "common/hash.h"
#include "common/log.h"
#include "common/memory.h"
#include "coordinator/engine/view.h"
#include "coordinator/http/pace.h"
#include "coordinator/http/signature.h"
#include "coordinator/server/hooks/secret.h"
#include "coordinator/store/alerts.h"

struct notifier {
    struct engine *engine;
    struct http_client *client;
    struct doc *secrets; /* By URL. */
    struct table calls;  /* By URL: struct notice_call. */
};

struct notice_call {
    struct notifier *notifier;
    struct doc *notice;
};

static void call_free(void *context)
{
    struct notice_call *call = context;
    doc_free(call->notice);
    free(call);
}

static void send_due(void *context);

static void on_answer(const struct http_answer *answer, void *context)
{
    struct notice_call *call = context;
    struct notifier *notifier = call->notifier;
    int64_t now_ms = engine_now_ms(notifier->engine);
    int64_t failures = doc_integer(call->notice, "failures", 0);
    int64_t due_ms = 0;
    if (answer->status / 100 != 2) {
        failures++;
        int64_t wait_ms = (int64_t)fmax(pace_backoff_ms(NOTIFIER_FIRST_RETRY_MS, failures),
                                        pace_limit_ms(answer, 0, now_ms));
        due_ms = failures < PACE_MAX_FAILURES ? now_ms + wait_ms : 0;
        /* Without the URL, which is often a secret itself. */
        log_warning(due_ms ? "webhook-failed" : "webhook-abandoned", "job=%" PRId64 " status=%d %s",
                    doc_integer(call->notice, "job", 0), answer->status,
                    answer->status ? "" : answer->failure);
    }
    store_schedule_notice(notifier->engine->store, doc_text(call->notice, "name"), due_ms,
                          failures);
    call_free(table_remove(&notifier->calls, doc_text(call->notice, "url")));
    if (!due_ms) {
        send_due(notifier);
    }
}

static void send_take(struct notifier *notifier, struct doc *notice, const char *secret)
{
    struct doc *payload = doc_new_map();
    doc_set_text(payload, "event", "job-ended");
    doc_set_take(payload, "job",
                 view_job(notifier->engine, doc_integer(notice, "job", 0), &(struct error){0}));
    struct buffer body = {0};
    doc_write_json(payload, DOC_COMPACT, &body);
    char *signature = secret ? signature_of(secret, &body) : NULL;
    struct doc *headers = doc_new_map();
    doc_set_text(headers, "Content-Type", "application/json");
    doc_set_text(headers, "X-Culprit-Delivery", doc_text(notice, "name"));
    doc_set_text(headers, "X-Culprit-Signature-256", signature);

    const char *url = doc_text(notice, "url");
    struct notice_call *call = memory_copy(&(struct notice_call){notifier, notice}, sizeof *call);
    table_put(&notifier->calls, url, call);
    http_client_send(notifier->client,
                     (struct http_call){"POST", url, headers, &body, NOTIFIER_TIMEOUT_MS},
                     on_answer, call);
    doc_free(headers);
    free(signature);
    buffer_clear(&body);
    doc_free(payload);
}

static void send_due(void *context)
{
    struct notifier *notifier = context;
    struct engine *engine = notifier->engine;
    DOC_EACH (hook, doc_get(engine->settings, "webhooks")) {
        const char *url = doc_text(hook, "url");
        const char *secret = doc_text(notifier->secrets, url);
        if (table_get(&notifier->calls, url) || (doc_get(hook, "secret_file") && !secret)) {
            continue;
        }
        struct doc *notice = store_due_notice(engine->store, url, engine_now_ms(engine));
        if (notice) {
            send_take(notifier, notice, secret);
        }
    }
}

static void on_job_changed(void *context, const struct doc *head)
{
    struct engine *engine = ((struct notifier *)context)->engine;
    DOC_EACH (hook, doc_get(head, "ended") ? doc_get(engine->settings, "webhooks") : NULL) {
        const struct doc *teams = doc_get(hook, "teams");
        if (teams && !doc_has_text(teams, doc_text_or(head, "team", ""))) {
            continue;
        }
        /* A job that is resumed ends again, and that is news again. */
        struct doc *event = doc_new_map();
        doc_update_only(event, head, (const char *const[]){"job", "status", "ended", "cost", NULL});
        doc_set(event, "url", doc_get(hook, "url"));
        store_add_notice(engine->store, hash_doc(event).hex, doc_integer(head, "job", 0),
                         doc_text(hook, "url"), engine_now_ms(engine));
        doc_free(event);
    }
}

static void configure(void *context)
{
    struct notifier *notifier = context;
    doc_free(notifier->secrets);
    notifier->secrets = doc_new_map();
    DOC_EACH (hook, doc_get(notifier->engine->settings, "webhooks")) {
        char *secret = secret_read(notifier->engine->folder, hook, "secret_file");
        doc_set_text(notifier->secrets, doc_text(hook, "url"), secret);
        free(secret);
    }
}

struct notifier *notifier_new(struct engine *engine)
{
    struct notifier *notifier = memory_new(sizeof *notifier);
    notifier->engine = engine;
    notifier->client = http_client_new(engine->loop);
    configure(notifier);
    engine_observe(engine, (struct engine_observer){.job_changed = on_job_changed,
                                                    .settings_changed = configure,
                                                    .tick = send_due,
                                                    .context = notifier});
    return notifier;
}

void notifier_free(struct notifier *notifier)
{
    if (notifier) {
        http_client_free(notifier->client);
        table_clear(&notifier->calls, call_free);
        doc_free(notifier->secrets);
        free(notifier);
    }
}
