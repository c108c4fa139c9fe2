#include "coordinator/server/hooks/notifier.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/hash.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/view.h"
#include "coordinator/http/pace.h"
#include "coordinator/http/signature.h"
#include "coordinator/report/regression.h"
#include "coordinator/server/hooks/secret.h"
#include "coordinator/store/alerts.h"

#define JOB_ENDED "job-ended"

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

/* The incoming webhooks of Slack, Mattermost and Rocket.Chat take {text}. In code, with Slack's
 * three escapes, nothing can mention anybody or make a link. */
static struct doc *chat_message(const struct doc *payload)
{
    const struct doc *regression = doc_get(payload, "regression");
    const struct doc *job = doc_get(payload, "job");
    char *line =
        regression ? regression_headline(regression) : text_copy(doc_text_or(job, "verdict", ""));
    struct buffer text = {0};
    buffer_format(&text, "%s %" PRId64 " of %s, %s: `", regression ? "Regression" : "Job",
                  regression ? doc_integer(regression, "id", 0) : doc_integer(job, "job", 0),
                  doc_text_or(regression ? regression : job, "project", ""),
                  doc_text_or(regression, "state", doc_text_or(job, "status", "")));
    for (const char *at = line; *at; at++) {
        const char *escape = *at == '&'    ? "&amp;"
                             : *at == '<'  ? "&lt;"
                             : *at == '>'  ? "&gt;"
                             : *at == '`'  ? "'"
                             : *at == '\n' ? " "
                                           : NULL;
        buffer_add(&text, escape ? escape : at, escape ? strlen(escape) : 1);
    }
    struct doc *message = doc_new_map();
    doc_set_format(message, "text", "%s`", text.bytes);
    buffer_clear(&text);
    free(line);
    return message;
}

static void send_take(struct notifier *notifier, struct doc *notice, const char *secret, bool chat)
{
    struct doc *payload = doc_share(doc_get(notice, "payload"));
    if (!payload) {
        payload = doc_new_map();
        doc_set_text(payload, "event", JOB_ENDED);
        doc_set_take(payload, "job",
                     view_job(notifier->engine, doc_integer(notice, "job", 0), &(struct error){0}));
    }
    if (chat) {
        struct doc *message = chat_message(payload);
        doc_free(payload);
        payload = message;
    }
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
            send_take(notifier, notice, secret, doc_flag(hook, "chat"));
        }
    }
}

static bool wants(const struct doc *hook, const char *event, const char *team)
{
    bool named =
        !doc_get(hook, "events") && text_equal(event, "job-ended") != doc_flag(hook, "chat");
    DOC_EACH (glob, doc_get(hook, "events")) {
        named |= text_glob(doc_as_text(glob), event);
    }
    return named && (!doc_get(hook, "teams") || doc_has_text(doc_get(hook, "teams"), team));
}

/* Events with the same `identity` count once. */
static void add_notices(struct engine *engine, struct doc *identity, const char *team,
                        const struct doc *payload)
{
    DOC_EACH (hook, doc_get(engine->settings, "webhooks")) {
        if (wants(hook, doc_text_or(payload, "event", JOB_ENDED), team)) {
            doc_set(identity, "url", doc_get(hook, "url"));
            store_add_notice(engine->store, hash_doc(identity).hex, doc_integer(identity, "job", 0),
                             payload, doc_text(hook, "url"), engine_now_ms(engine));
        }
    }
}

static void on_job_changed(void *context, const struct doc *head)
{
    if (doc_get(head, "ended") && job_status_of(head) != JOB_MEASURED) {
        /* A job that is resumed ends again, and that is news again. */
        struct doc *identity = doc_new_map();
        doc_update_only(identity, head,
                        (const char *const[]){"job", "status", "ended", "cost", NULL});
        add_notices(((struct notifier *)context)->engine, identity, doc_text_or(head, "team", ""),
                    NULL);
        doc_free(identity);
    }
}

void notifier_tell_of_regression(struct engine *engine, const struct doc *regression)
{
    struct doc *payload = doc_new_map();
    doc_set_format(payload, "event", "regression-%s", doc_text(regression, "state"));
    doc_set(payload, "regression", regression);
    struct doc *identity = doc_copy_shallow(payload);
    add_notices(engine, identity, doc_text_or(regression, "team", ""), payload);
    doc_free(identity);
    doc_free(payload);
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
