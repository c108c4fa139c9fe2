#include "coordinator/server/forge/poller.h"

#include <inttypes.h>
#include <math.h>

#include "common/clock.h"
#include "common/hash.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/http/url.h"
#include "coordinator/server/forge/post.h"
#include "coordinator/store/alerts.h"

enum {
    OVERLAP_SECONDS = 300, /* A change may reach GitHub's lists later than a newer one. */
    MAX_COMMENT_PAGES = 30,
};

/* A round visits each of the `poll` sources. A visit lists issues by the time of their last change,
 * which does not skip any when they change meanwhile, as page numbers would. */
struct poller {
    struct store *store;
    struct api *api;
    void (*wake)(void *);
    void *context;

    struct doc *settings; /* For the round under way; NULL between rounds. */
    int64_t round_ended_ms;
    struct doc *read;        /* The issues whose comments this round knows, by hash. */
    struct doc *read_before; /* The same of the last round. */

    size_t source;
    int64_t since; /* Seconds since 1970. */
    int64_t page;
    int64_t newest;
    bool listed_all;
    struct doc *issues; /* Those whose comments are still to be read. */
    int64_t comment_page;
};

struct poller *poller_new(struct store *store, struct api *api, void (*wake)(void *), void *context)
{
    struct poller *poller = memory_new(sizeof *poller);
    *poller = (struct poller){.store = store, .api = api, .wake = wake, .context = context};
    return poller;
}

void poller_free(struct poller *poller)
{
    if (poller) {
        doc_free(poller->settings);
        doc_free(poller->read);
        doc_free(poller->read_before);
        doc_free(poller->issues);
        free(poller);
    }
}

static const char *source_text(const struct poller *poller, const char *key)
{
    return doc_text(doc_at(doc_get(poller->settings, "poll"), poller->source), key);
}

static char *cursor_name(const struct poller *poller)
{
    return text_format("%s-poll %s %s", api_kind(poller->api)->name, source_text(poller, "repo"),
                       source_text(poller, "label"));
}

static void save_cursor(const struct poller *poller, int64_t seconds)
{
    char *name = cursor_name(poller);
    struct doc *old = store_value(poller->store, name);
    struct doc *cursor = doc_new_integer(seconds);
    if (seconds > doc_as_integer(old, -1)) {
        store_set_value(poller->store, name, cursor);
    }
    doc_free(cursor);
    doc_free(old);
    free(name);
}

static void visit(struct poller *poller, size_t source)
{
    poller->source = source;
    if (!source_text(poller, "repo")) {
        doc_free(poller->settings);
        poller->settings = NULL;
        poller->round_ended_ms = clock_steady_ms();
        return;
    }
    char *name = cursor_name(poller);
    struct doc *cursor = store_value(poller->store, name);
    double first = (double)clock_unix_ms() / 1000 - doc_number(poller->settings, "look_back", 0);
    poller->since = poller->newest = doc_as_integer(cursor, (int64_t)fmax(first, 0));
    save_cursor(poller, poller->since);
    poller->page = poller->comment_page = 1;
    poller->listed_all = false;
    doc_free(poller->issues);
    poller->issues = doc_new_list();
    doc_free(cursor);
    free(name);
}

static void deliver(const struct poller *poller, const struct doc *issue, const struct doc *item)
{
    struct post post;
    struct doc *admitted = post_from_issue(source_text(poller, "repo"), issue, item, &post)
                               ? post_admit(&post, poller->settings)
                               : NULL;
    if (admitted) {
        doc_set_text(admitted, "forge", api_kind(poller->api)->name);
        store_add_delivery(poller->store, hash_doc(admitted).hex, admitted, clock_unix_ms());
    }
    doc_free(admitted);
}

static int64_t changed_at(const struct doc *issue)
{
    return forge_parse_time(doc_text(issue, "updated_at"));
}

static void take_issues(struct poller *poller, const struct api_answer *answer)
{
    DOC_EACH (issue, answer->body) {
        struct hash version = hash_doc(issue);
        if (doc_flag(poller->read_before, version.hex) || doc_flag(poller->read, version.hex) ||
            doc_integer(issue, "comments", 0) == 0) {
            deliver(poller, issue, issue);
            doc_set_flag(poller->read, version.hex, true);
        } else {
            doc_add(poller->issues, issue);
        }
        poller->newest = changed_at(issue) > poller->newest ? changed_at(issue) : poller->newest;
    }
    poller->listed_all = !answer->has_next_page || doc_count(answer->body) == 0;
    /* Only a page full of one second's changes needs the page after it. */
    bool by_change = api_kind(poller->api)->lists_by_change;
    poller->page = by_change && poller->newest > poller->since ? 1 : poller->page + 1;
    poller->since = by_change ? poller->newest : poller->since;
}

/* An issue waits for its comments, so that an alert that goes on in them is one job. */
static void take_comments(struct poller *poller, const struct api_answer *answer)
{
    const struct doc *issue = doc_at(poller->issues, 0);
    deliver(poller, issue, issue);
    DOC_EACH (comment, answer->body) {
        deliver(poller, issue, comment);
    }
    if (!answer->has_next_page || ++poller->comment_page > MAX_COMMENT_PAGES) {
        doc_set_flag(poller->read, hash_doc(issue).hex, true);
        doc_remove_at(poller->issues, 0);
        poller->comment_page = 1;
    }
}

static void take(struct poller *poller, const struct api_answer *answer)
{
    if (doc_count(poller->issues) > 0) {
        take_comments(poller, answer);
    } else {
        take_issues(poller, answer);
    }
    if (doc_count(poller->issues) == 0) {
        save_cursor(poller,
                    (poller->listed_all ? poller->newest : poller->since) - OVERLAP_SECONDS);
        if (poller->listed_all) {
            visit(poller, poller->source + 1);
        }
    }
}

static void on_answer(const struct api_answer *answer, void *context)
{
    struct poller *poller = context;
    if (answer->outcome == API_DONE) {
        take(poller, answer);
    } else if (answer->outcome != API_LIMITED) {
        log_warning("github-poll-failed", "repo=%s %s", source_text(poller, "repo"),
                    answer->failure);
        DOC_EACH (issue, poller->issues) {
            deliver(poller, issue, issue);
        }
        visit(poller, poller->source + 1);
    }
    poller->wake(poller->context);
}

static char *next_path(const struct poller *poller)
{
    const char *repo = source_text(poller, "repo");
    if (doc_count(poller->issues) > 0) {
        return text_format("/repos/%s/issues/%" PRId64 "/comments?%s&page=%" PRId64, repo,
                           doc_integer(doc_at(poller->issues, 0), "number", 0),
                           api_kind(poller->api)->page_size, poller->comment_page);
    }
    char *label = url_encode(source_text(poller, "label"));
    char *path = text_format("/repos/%s/issues?labels=%s&state=open&sort=updated&direction=asc"
                             "&since=%s&%s&page=%" PRId64,
                             repo, label, forge_format_time(poller->since).text,
                             api_kind(poller->api)->page_size, poller->page);
    free(label);
    return path;
}

bool poller_step(struct poller *poller, const struct doc *settings)
{
    double rested_ms = (double)(clock_steady_ms() - poller->round_ended_ms);
    if (!poller->settings && doc_count(doc_get(settings, "poll")) > 0 &&
        (!poller->read || rested_ms >= 1000 * doc_number(settings, "poll_every", 0))) {
        poller->settings = doc_share(settings);
        doc_free(poller->read_before);
        poller->read_before = poller->read;
        poller->read = doc_new_map();
        visit(poller, 0);
    }
    if (!poller->settings) {
        return false;
    }
    char *path = next_path(poller);
    api_call(poller->api, "GET", path, NULL, on_answer, poller);
    free(path);
    return true;
}
