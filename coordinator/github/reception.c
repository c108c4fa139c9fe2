#include "coordinator/github/reception.h"

#include <stdlib.h>
#include <string.h>

#include "common/hash.h"
#include "common/log.h"
#include "common/text.h"
#include "coordinator/alerts/alert.h"
#include "coordinator/alerts/dispatch.h"
#include "coordinator/github/slash.h"
#include "coordinator/github/thread.h"
#include "coordinator/store/alerts.h"

static struct doc *alert_in(const struct doc *post, struct error *error)
{
    const char *text = doc_text_or(post, "text", "");
    return alert_parse(text, strlen(text), error);
}

static bool read_alert(struct doc *thread, const struct doc *post)
{
    struct error error;
    struct doc *alert = alert_in(post, &error);
    if (!alert) {
        return error.kind != ERROR_NOT_FOUND && thread_add_note(thread, error.message, "");
    }
    bool changed = thread_add_alert(thread, alert, NULL);
    changed |= thread_retry(thread);
    doc_free(alert);
    return changed;
}

/* A command bisects the alert of its issue, if there is one, with what it says laid over that. */
static struct doc *commanded_alert(const struct doc *post, const struct doc *command,
                                   struct error *error)
{
    static const char *const RANGE[] = {"baseline", "compare", "merge_base", NULL};
    struct doc *alert = alert_in(post, error);
    if (!alert && !doc_get(command, "baseline")) {
        error_prefix(error, "it names no revisions, and the issue gives none");
        return NULL;
    }
    if (!alert) {
        alert = doc_new_map();
        doc_add_map(doc_set_list(alert, "requests"));
    }
    DOC_EACH (request, doc_get(alert, "requests")) {
        doc_update_only(request, command, RANGE);
    }
    return alert;
}

static void read_command(struct doc *thread, const struct doc *post)
{
    struct error error;
    struct doc *command = slash_parse(doc_text(post, "command"), &error);
    struct doc *alert = command ? commanded_alert(post, command, &error) : NULL;
    if (alert) {
        doc_set_format(command, "user", "github:%s", doc_text(post, "author"));
        thread_add_alert(thread, alert, command);
    } else {
        char *reason = text_format("%s. Usage: " SLASH_USAGE, error.message);
        thread_add_note(thread, reason, "");
        free(reason);
    }
    doc_free(alert);
    doc_free(command);
}

static void read_post(struct engine *engine, const struct doc *post, const struct doc *settings)
{
    char *key = thread_key(post);
    struct doc *thread = store_thread(engine->store, key);
    bool is_command = doc_get(post, "command") != NULL;
    bool changed = is_command && !thread;
    thread = thread ? thread : thread_new(post, key, hash_random().hex);
    if (changed) {
        read_command(thread, post);
    } else if (!is_command) {
        changed = read_alert(thread, post);
    }
    if (changed) {
        /* A bot goes on in comments where an issue is too short, and all of that is one job. */
        double gather_seconds = is_command ? 0 : doc_number(settings, "gather", 0);
        doc_set_integer(thread, "start_ms",
                        engine_now_ms(engine) + (int64_t)(1000 * gather_seconds));
        doc_set_flag(thread, "news", true);
        store_save_thread(engine->store, thread);
        log_info("alert-received", "thread=%s", key);
    }
    doc_free(thread);
    free(key);
}

/* Gives whether there is news of it. */
static bool start_entry(struct engine *engine, struct doc *thread, struct doc *entry,
                        const struct doc *settings)
{
    const struct doc *command = doc_get(entry, "command");
    struct dispatch dispatch = {
        .hints = {doc_text(thread, "repo"), doc_text(command, "project"), doc_text(command, "pool"),
                  command != NULL},
        .user = doc_text(command, "user"),
        .options = doc_get(command, "options"),
        .source = doc_get(thread, "source"),
        .occasion = command ? doc_text(thread, "key") : NULL,
    };
    struct doc *request = doc_get(entry, "request");
    struct doc *outcome = dispatch_request(engine, request, &dispatch);
    bool told = command || doc_get(outcome, "route") || doc_flag(settings, "answer_unrouted");
    const char *idle =
        command ? "no benchmark of the alert moved that way; see --improvements" : "";
    bool is_news = !doc_flag(outcome, "busy") || !doc_get(entry, "delay");
    doc_remove(entry, "delay");
    if (doc_flag(outcome, "busy")) {
        doc_set(entry, "delay", doc_get(outcome, "refusal"));
    } else if (doc_get(outcome, "job")) {
        doc_set(entry, "job", doc_get(outcome, "job"));
        doc_remove(request, "benchmarks"); /* The job has them now. */
        store_link_thread(engine->store, doc_text(thread, "key"), doc_integer(entry, "job", 0));
    } else {
        doc_set_text(entry, "refusal", told ? doc_text_or(outcome, "refusal", idle) : "");
    }
    doc_free(outcome);
    return is_news;
}

static void start_thread(struct engine *engine, struct doc *thread, const struct doc *settings)
{
    bool is_news = doc_flag(thread, "news");
    DOC_EACH (entry, doc_get(thread, "entries")) {
        if (thread_entry_waits(entry)) {
            is_news |= start_entry(engine, thread, entry, settings);
        }
    }
    int64_t again_ms =
        engine_now_ms(engine) + (int64_t)(1000 * doc_number(settings, "edit_every", 0));
    doc_set_integer(thread, "start_ms", thread_waits(thread) ? again_ms : 0);
    doc_remove(thread, "news");
    store_save_thread(engine->store, thread);
    if (is_news) {
        store_hasten_thread(engine->store, doc_text(thread, "key"), engine_now_ms(engine));
    }
}

bool reception_step(struct engine *engine, const struct doc *settings)
{
    /* Posts first: one of them may belong to a thread that is due. */
    struct doc *post = store_take_post(engine->store);
    struct doc *thread = post ? NULL : store_thread_to_start(engine->store, engine_now_ms(engine));
    bool worked = post || thread;
    if (post) {
        read_post(engine, post, settings);
    } else if (thread) {
        start_thread(engine, thread, settings);
    }
    doc_free(post);
    doc_free(thread);
    return worked;
}
