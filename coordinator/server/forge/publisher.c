#include "coordinator/server/forge/publisher.h"

#include <inttypes.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/view.h"
#include "coordinator/http/pace.h"
#include "coordinator/report/regression.h"
#include "coordinator/server/forge/comment.h"
#include "coordinator/server/forge/comment_sync.h"
#include "coordinator/server/forge/pull.h"
#include "coordinator/store/alerts.h"
#include "coordinator/store/trends.h"

enum {
    PROGRESS_EDITS = 4, /* Of all comments together, in each `edit_every`. */
    LATE_TIMEOUTS = 2,  /* How long an attempt to create a comment may take to land. */
    FIRST_RETRY_PAUSES = 5,
    STATUS_GONE = 410, /* The issue was deleted. */
};

/* The thread is read afresh at each step, since new posts change it while a call is under way. */
struct publisher {
    struct engine *engine;
    struct api *api;
    void (*wake)(void *);
    void *context;
    int64_t next_progress_ms;

    char *key; /* Of the thread being visited, or NULL. */
    int64_t urgency;
    bool has_open_jobs;
    bool composing;     /* A worker is writing the text. */
    int64_t lookup;     /* The thread's count, when its lookup was asked for. */
    struct doc *status; /* The commit status that it should have, or NULL; */
    char *status_path;  /* and where that goes. */
    struct comment_sync comment_sync;
};

struct publisher *publisher_new(struct engine *engine, struct api *api, void (*wake)(void *),
                                void *context)
{
    struct publisher publisher = {.engine = engine, .api = api, .wake = wake, .context = context};
    return memory_copy(&publisher, sizeof publisher);
}

static void end_visit(struct publisher *publisher)
{
    comment_sync_clear(&publisher->comment_sync);
    doc_free(publisher->status);
    free(publisher->status_path);
    free(publisher->key);
    publisher->status = NULL;
    publisher->key = publisher->status_path = NULL;
}

void publisher_free(struct publisher *publisher)
{
    if (publisher) {
        end_visit(publisher);
        free(publisher);
    }
}

static int64_t setting_ms(const struct publisher *publisher, const char *key)
{
    return api_setting_ms(publisher->api, key);
}

/* A table of thousands of rows takes too long to lay out on the loop. */
struct composition {
    struct publisher *publisher; /* Not for the worker. */
    struct doc *thread, *jobs, *settings, *regression;
    char *text;
    struct doc *status;
};

static void run_composition(void *context)
{
    struct composition *work = context;
    const struct doc *job = doc_at(work->jobs, 0);
    work->text = work->regression
                     ? comment_issue_text(work->thread, work->regression, job, work->settings)
                     : comment_text(work->thread, work->jobs, work->settings);
    work->status = pull_status(work->thread, job, doc_text(doc_get(work->settings, "web"), "url"));
}

static void finish_composition(void *context, bool live)
{
    struct composition *work = context;
    struct publisher *publisher = work->publisher;
    publisher->composing = false;
    publisher->comment_sync.text = work->text;
    publisher->status = work->status;
    publisher->status_path = text_format("/repos/%s/statuses/%s", doc_text(work->thread, "repo"),
                                         doc_text_or(work->thread, "head", ""));
    if (work->regression) {
        publisher->comment_sync.title = regression_headline(work->regression);
        publisher->comment_sync.closed = !doc_text_is(work->regression, "state", "open");
    }
    doc_free(work->thread);
    doc_free(work->jobs);
    doc_free(work->settings);
    doc_free(work->regression);
    free(work);
    if (live) {
        publisher->wake(publisher->context);
    }
}

static void compose(struct publisher *publisher, const struct doc *thread)
{
    struct engine *engine = publisher->engine;
    struct doc *jobs = doc_new_list();
    bool forgotten = false;
    publisher->has_open_jobs = false;
    DOC_EACH (entry, doc_get(thread, "entries")) {
        int64_t number = doc_integer(entry, "job", 0);
        struct doc *job = number ? view_job(engine, number, &(struct error){0}) : NULL;
        forgotten = forgotten || (number && !job);
        if (job) {
            publisher->has_open_jobs = publisher->has_open_jobs || !doc_get(job, "ended");
            doc_add_take(jobs, job);
        }
    }
    struct doc *regression = store_regression(engine->store, doc_integer(thread, "regression", 0));
    /* An answer that has outlived its jobs is left as it stands. */
    publisher->composing = regression || (doc_get(thread, "place") && !doc_get(thread, "lookup") &&
                                          (!forgotten || doc_count(jobs) > 0));
    if (publisher->composing) {
        struct composition work = {publisher,
                                   doc_share(thread),
                                   doc_share(jobs),
                                   doc_share(engine->settings),
                                   regression,
                                   NULL,
                                   NULL};
        workers_add(engine->workers, (struct work){WORK_QUICK, run_composition, finish_composition,
                                                   memory_copy(&work, sizeof work)});
    }
    doc_free(jobs);
}

static bool begin_visit(struct publisher *publisher, int64_t now_ms)
{
    struct doc *due =
        store_thread_to_publish(publisher->engine->store, api_kind(publisher->api)->name, now_ms,
                                now_ms < publisher->next_progress_ms);
    if (!due) {
        return false;
    }
    publisher->key = text_copy(doc_text(due, "key"));
    publisher->urgency = doc_integer(due, "urgency", 0);
    publisher->comment_sync.late_ms = LATE_TIMEOUTS * setting_ms(publisher, "timeout");
    compose(publisher, doc_get(due, "thread"));
    doc_free(due);
    return true;
}

static void finish_visit(struct publisher *publisher, const struct doc *thread, int64_t now_ms)
{
    struct store *store = publisher->engine->store;
    bool unconfirmed = publisher->comment_sync.text && doc_integer(thread, "doubts", 0) > 0;
    int64_t due_ms = publisher->has_open_jobs ? now_ms + setting_ms(publisher, "edit_every") : 0;
    /* News that came during the visit keeps the thread due. */
    if (store_thread_urgency(store, publisher->key) == publisher->urgency) {
        store_schedule_thread(store, publisher->key,
                              unconfirmed ? doc_integer(thread, "landed_ms", now_ms) : due_ms,
                              unconfirmed);
    }
    end_visit(publisher);
}

static void retry_later(struct publisher *publisher, struct doc *thread,
                        const struct api_answer *answer)
{
    int64_t failures = doc_integer(thread, "failures", 0) + 1;
    int64_t wait_ms =
        pace_backoff_ms(FIRST_RETRY_PAUSES * setting_ms(publisher, "pause"), failures);
    bool abandoned = failures >= PACE_MAX_FAILURES || answer->status == STATUS_GONE;
    doc_set_integer(thread, "failures", abandoned ? 0 : failures);
    log_warning(abandoned ? "comment-abandoned" : "comment-failed", "thread=%s %s", publisher->key,
                answer->failure);
    store_schedule_thread(publisher->engine->store, publisher->key,
                          abandoned ? 0 : engine_now_ms(publisher->engine) + wait_ms, true);
}

static void on_answer(const struct api_answer *answer, void *context)
{
    struct publisher *publisher = context;
    struct store *store = publisher->engine->store;
    struct doc *thread = store_thread(store, publisher->key);
    bool done = thread && comment_sync_answered(&publisher->comment_sync, thread, answer);
    if (done && publisher->comment_sync.kind == COMMENT_SYNC_CREATE) {
        log_info("comment-created", "thread=%s comment=%" PRId64, publisher->key,
                 doc_integer(thread, "comment", 0));
    }
    if (done && publisher->comment_sync.kind != COMMENT_SYNC_SEARCH) {
        doc_remove(thread, "failures");
    } else if (thread && !done && answer->outcome != API_LIMITED) {
        retry_later(publisher, thread, answer);
    }
    if (thread) {
        store_save_thread(store, thread);
    }
    if (!done) {
        end_visit(publisher);
    }
    doc_free(thread);
    publisher->wake(publisher->context);
}

static void on_saved(void *context, bool saved)
{
    struct publisher *publisher = context;
    const struct comment_sync *comment_sync = &publisher->comment_sync;
    if (saved) {
        struct doc *body = comment_sync_body(comment_sync);
        api_call(publisher->api, comment_sync_method(comment_sync), comment_sync->path, body,
                 on_answer, publisher);
        doc_free(body);
    }
}

/* Ends the visit, which leaves the thread due unless it must wait after a failure. */
static void conclude_call_take(struct publisher *publisher, struct doc *thread,
                               const struct api_answer *answer, bool done)
{
    if (!done && answer->outcome != API_LIMITED) {
        retry_later(publisher, thread, answer);
    }
    store_save_thread(publisher->engine->store, thread);
    doc_free(thread);
    end_visit(publisher);
    publisher->wake(publisher->context);
}

static void on_lookup(const struct api_answer *answer, void *context)
{
    struct publisher *publisher = context;
    struct doc *thread = store_thread(publisher->engine->store, publisher->key);
    bool done = answer->outcome == API_DONE || answer->status == 403 || answer->status == 404 ||
                answer->status == 422;
    done &= answer->outcome != API_LIMITED;
    /* An answer from before the latest event may be out of date. */
    if (done && doc_integer(thread, "lookup", 0) == publisher->lookup) {
        pull_take_lookup(publisher->engine, thread, answer);
    }
    conclude_call_take(publisher, thread, answer, done);
}

static struct hash hash_status(const struct publisher *publisher)
{
    struct doc *both = doc_copy_shallow(publisher->status);
    doc_set_text(both, "path", publisher->status_path);
    struct hash hash = hash_doc(both);
    doc_free(both);
    return hash;
}

static void on_status(const struct api_answer *answer, void *context)
{
    struct publisher *publisher = context;
    struct doc *thread = store_thread(publisher->engine->store, publisher->key);
    if (answer->outcome == API_DONE) {
        doc_set_text(thread, "status", hash_status(publisher).hex);
    }
    conclude_call_take(publisher, thread, answer, answer->outcome == API_DONE);
}

static void send_status(void *context, bool saved)
{
    struct publisher *publisher = context;
    if (saved) {
        api_call(publisher->api, "POST", publisher->status_path, publisher->status, on_status,
                 publisher);
    }
}

bool publisher_step(struct publisher *publisher)
{
    struct engine *engine = publisher->engine;
    int64_t now_ms = engine_now_ms(engine);
    if ((!publisher->key && !begin_visit(publisher, now_ms)) || publisher->composing) {
        return false;
    }
    struct doc *thread = store_thread(engine->store, publisher->key);
    bool calls = false;
    if (thread && publisher->comment_sync.text) {
        calls = comment_sync_next(&publisher->comment_sync, thread, now_ms) != COMMENT_SYNC_NONE;
        store_save_thread(engine->store, thread);
    }
    if (calls && publisher->urgency == 0) {
        publisher->next_progress_ms = now_ms + setting_ms(publisher, "edit_every") / PROGRESS_EDITS;
    }
    if (calls ||
        (publisher->status && !doc_text_is(thread, "status", hash_status(publisher).hex))) {
        /* A forge must never show what a crash could take back. */
        api_reserve(publisher->api);
        engine_when_saved(engine, calls ? on_saved : send_status, publisher);
    } else if (doc_get(thread, "lookup")) {
        char *path = pull_lookup_path(thread);
        publisher->lookup = doc_integer(thread, "lookup", 0);
        api_call(publisher->api, "GET", path, NULL, on_lookup, publisher);
        free(path);
    } else {
        finish_visit(publisher, thread, now_ms);
    }
    doc_free(thread);
    return true;
}
