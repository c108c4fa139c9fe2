#include "coordinator/server/forge/reception.h"

#include <stdlib.h>
#include <string.h>

#include "common/hash.h"
#include "common/log.h"
#include "common/text.h"
#include "coordinator/alerts/alert.h"
#include "coordinator/server/forge/pull.h"
#include "coordinator/server/forge/slash.h"
#include "coordinator/server/forge/thread.h"
#include "coordinator/server/hooks/dispatch.h"
#include "coordinator/store/alerts.h"
#include "coordinator/store/jobs.h"

static struct doc *alert_in(const struct doc *post, struct error *error)
{
    const char *text = doc_text_or(post, "text", "");
    return alert_parse(text, strlen(text), error);
}

/* A stored entry may have left its rows to its job. */
static void recall_rows(struct engine *engine, const struct doc *entry, struct doc *request)
{
    if (!doc_get(request, "benchmarks")) {
        struct doc *spec = store_spec(engine->store, doc_integer(entry, "job", 0));
        const struct doc *options = doc_get(doc_get(spec, "request"), "options");
        doc_set(request, "benchmarks", doc_get(options, "claims"));
        doc_free(spec);
    }
}

/* Has the entries whose jobs failed wait again. Each keeps its job unless the recipe was fixed. */
static void retry_failed(struct engine *engine, struct doc *thread)
{
    DOC_EACH (entry, doc_get(thread, "entries")) {
        struct doc *head = store_head(engine->store, doc_integer(entry, "job", 0));
        if (doc_text_is(head, "status", "failed")) {
            recall_rows(engine, entry, doc_get(entry, "request"));
            doc_remove(entry, "job");
        }
        doc_free(head);
    }
}

static bool read_alert(struct engine *engine, struct doc *thread, const struct doc *post)
{
    struct error error;
    struct doc *alert = alert_in(post, &error);
    if (!alert) {
        return error.kind != ERROR_NOT_FOUND && thread_add_note(thread, error.message, "");
    }
    bool changed = thread_add_alert(thread, alert, NULL);
    retry_failed(engine, thread);
    changed |= thread_retry(thread);
    doc_free(alert);
    return changed;
}

/* Adds the requests that came to the command's place in comments and reviews. A pull request gets
 * an alert for each push, and then only the latest is meant. */
static void add_earlier_requests(struct engine *engine, const struct doc *post,
                                 struct doc *requests)
{
    struct doc *place = doc_copy_shallow(post);
    doc_remove(place, "command");
    char *key = thread_key(place);
    struct doc *thread = store_thread(engine->store, key);
    const struct doc *entries = doc_get(thread, "entries");
    const struct doc *latest = doc_get(doc_at(entries, doc_count(entries) - 1), "request");
    bool only_latest = doc_count(requests) == 0;
    DOC_EACH (entry, entries) {
        struct doc *request = doc_get(entry, "request");
        recall_rows(engine, entry, request);
        /* Without rows it would ask for every benchmark, which its forgotten job may not have. */
        if (doc_get(request, "benchmarks") &&
            (!only_latest || doc_text_is(request, "compare", doc_text(latest, "compare")))) {
            doc_add(requests, request);
        }
    }
    doc_free(thread);
    free(key);
    doc_free(place);
}

/* A command bisects the alerts of its issue, pull request or commit, if there are any, with what it
 * says laid over them. */
static struct doc *commanded_alert(struct engine *engine, const struct doc *post,
                                   const struct doc *command, struct error *error)
{
    static const char *const RANGE[] = {"baseline", "compare", "merge_base", NULL};
    struct doc *alert = alert_in(post, error);
    if (!alert) {
        alert = doc_new_map();
        doc_set_list(alert, "requests");
    }
    struct doc *requests = doc_get(alert, "requests");
    add_earlier_requests(engine, post, requests);
    if (doc_count(requests) == 0 && !doc_get(command, "baseline")) {
        error_prefix(error, "it names no revisions, and no alert here gives any");
        doc_free(alert);
        return NULL;
    }
    if (doc_count(requests) == 0) {
        doc_add_map(requests);
    }
    DOC_EACH (request, requests) {
        doc_update_only(request, command, RANGE);
    }
    return alert;
}

/* `command` is NULL if it could not be read, for the reason in `error`. */
static void read_command(struct engine *engine, struct doc *thread, const struct doc *post,
                         struct doc *command, struct error *error)
{
    bool bisects = command && !doc_get(command, "kind");
    struct doc *alert = bisects ? commanded_alert(engine, post, command, error) : NULL;
    if (doc_text_is(command, "kind", "compare")) {
        error_fill(error, ERROR_INPUT, "compare measures a pull request, and this is none");
    }
    if (alert) {
        doc_set_format(command, "user", "%s:%s", forge_kind_of(post)->name,
                       doc_text(post, "author"));
        thread_add_alert(thread, alert, command);
    }
    if (bisects && doc_get(post, "pull")) {
        pull_prepare_bisect(thread, post, command);
    } else if (!alert) {
        doc_set_flag(thread, "help", true);
        if (!doc_text_is(command, "kind", "help")) {
            thread_add_note(thread, error->message, "");
        }
    }
    doc_free(alert);
}

static void read_text(struct engine *engine, const struct doc *post, struct doc *command,
                      struct error *error)
{
    const struct doc *settings = doc_get(engine->settings, forge_kind_of(post)->name);
    char *key = thread_key(post);
    struct doc *thread = store_thread(engine->store, key);
    bool is_command = doc_get(post, "command") != NULL;
    bool changed = is_command && !thread;
    thread = thread ? thread : thread_new(post, key, hash_random().hex);
    if (changed) {
        read_command(engine, thread, post, command, error);
    } else if (!is_command) {
        changed = read_alert(engine, thread, post);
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

static void read_post(struct engine *engine, const struct doc *post)
{
    struct error error = {0};
    struct doc *command =
        doc_get(post, "command") ? slash_parse(doc_text(post, "command"), &error) : NULL;
    if (doc_get(post, "labels") ||
        (doc_get(post, "pull") && doc_text_is(command, "kind", "compare"))) {
        pull_take_post(engine, post, command);
    } else {
        read_text(engine, post, command, &error);
    }
    doc_free(command);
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
        /* Posts come again by themselves, as when a bot edits or labels its issue. */
        .only_if_fixed = true,
        .pull = doc_flag(thread, "fork") ? doc_integer(thread, "pull", 0) : 0,
    };
    struct doc *request = doc_get(entry, "request");
    bool is_ready = doc_get(entry, "team") != NULL;
    struct doc *outcome =
        is_ready ? pull_start_entry(engine, entry) : dispatch_request(engine, request, &dispatch);
    bool told =
        command || is_ready || doc_get(outcome, "route") || doc_flag(settings, "answer_unrouted");
    const char *idle =
        command ? "no benchmark of the alert moved that way; see --improvements" : "";
    bool is_news = !doc_flag(outcome, "busy") || !doc_get(entry, "delay");
    doc_remove(entry, "delay");
    if (doc_flag(outcome, "busy")) {
        doc_set(entry, "delay", doc_get(outcome, "refusal"));
    } else if (doc_get(outcome, "job")) {
        doc_set(entry, "job", doc_get(outcome, "job"));
        store_link_thread(engine->store, doc_text(thread, "key"), doc_integer(entry, "job", 0));
    } else {
        doc_set_text(entry, "refusal", told ? doc_text_or(outcome, "refusal", idle) : "");
    }
    doc_free(outcome);
    return is_news;
}

static void start_thread(struct engine *engine, struct doc *thread)
{
    const struct doc *settings = doc_get(engine->settings, forge_kind_of(thread)->name);
    bool is_news = doc_flag(thread, "news");
    bool may_start = settings && !doc_get(thread, "asked");
    DOC_EACH (entry, may_start ? doc_get(thread, "entries") : NULL) {
        if (thread_entry_waits(entry)) {
            is_news |= start_entry(engine, thread, entry, settings);
        }
    }
    int64_t again_ms =
        engine_now_ms(engine) + (int64_t)(1000 * doc_number(settings, "edit_every", 60));
    doc_set_integer(thread, "start_ms", thread_waits(thread) ? again_ms : 0);
    doc_remove(thread, "news");
    store_save_thread(engine->store, thread);
    if (is_news) {
        store_hasten_thread(engine->store, doc_text(thread, "key"), engine_now_ms(engine));
    }
}

bool reception_step(struct engine *engine)
{
    /* Posts first: one of them may belong to a thread that is due. */
    struct doc *post = store_take_post(engine->store);
    struct doc *thread = post ? NULL : store_thread_to_start(engine->store, engine_now_ms(engine));
    bool worked = post || thread;
    if (post) {
        read_post(engine, post);
    } else if (thread) {
        start_thread(engine, thread);
    }
    doc_free(post);
    doc_free(thread);
    return worked;
}
