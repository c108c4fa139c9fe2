#include "coordinator/server/forge/post.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/alerts/commit_text.h"
#include "coordinator/server/forge/slash.h"

enum {
    MAX_REPO_BYTES = 200
};

static const struct event {
    const char *name;
    const char *item;       /* The member that holds the text. */
    const char *issue;      /* The member that it belongs to; NULL for a commit. */
    const char *actions[5]; /* The first is the one that writes the text. */
} EVENTS[] = {
    {"issues", "issue", "issue", {"opened", "edited", "labeled", "reopened"}},
    {"issue_comment", "comment", "issue", {"created", "edited"}},
    {"pull_request_review", "review", "pull_request", {"submitted", "edited"}},
    {"commit_comment", "comment", NULL, {"created"}},
};

static bool is_repo(const char *repo)
{
    const char *slash = strchr(repo, '/');
    bool valid = slash && slash == strrchr(repo, '/') && isalnum((unsigned char)repo[0]) &&
                 slash[1 + strspn(slash + 1, ".")] != '\0' && strlen(repo) <= MAX_REPO_BYTES;
    for (const char *at = repo; valid && *at; at++) {
        valid = isalnum((unsigned char)*at) || strchr("/-_.", *at);
    }
    return valid;
}

static bool read_item(const char *repo, const struct doc *item, struct post *post)
{
    const char *author = doc_text(doc_get(item, "user"), "login");
    *post = (struct post){
        .repo = repo,
        .id = doc_integer(item, "id", 0),
        .time = forge_parse_time(doc_text(item, "created_at")),
        .text = doc_text(item, "body"),
        .author = author,
        .sender = author,
    };
    return repo && is_repo(repo) && post->text && !text_starts(post->text, POST_MARKER);
}

bool post_from_issue(const char *repo, const struct doc *issue, const struct doc *item,
                     struct post *post)
{
    int64_t number = doc_integer(issue, "number", 0);
    bool readable = read_item(repo, item, post);
    snprintf(post->place, sizeof post->place, "issues/%" PRId64, number);
    post->issue = issue;
    post->edited = !text_equal(doc_text(item, "created_at"), doc_text(item, "updated_at"));
    return readable && number > 0;
}

static bool post_from_commit(const char *repo, const struct doc *comment, struct post *post)
{
    const char *commit = doc_text_or(comment, "commit_id", "");
    bool readable = read_item(repo, comment, post);
    snprintf(post->place, sizeof post->place, "commits/%.40s", commit);
    return readable && commit_text_is_id(commit);
}

static const struct event *event_named(const char *name, const char *action)
{
    for (size_t i = 0; i < COUNT_OF(EVENTS); i++) {
        for (const char *const *known = EVENTS[i].actions; *known; known++) {
            if (text_equal(name, EVENTS[i].name) && text_equal(action, *known)) {
                return &EVENTS[i];
            }
        }
    }
    return NULL;
}

bool post_from_event(const struct forge_kind *forge, const char *event, const struct doc *payload,
                     struct post *post)
{
    const struct event *kind = event_named(event, forge_action(forge, payload));
    if (!kind) {
        return false;
    }
    const char *repo = doc_text(doc_get(payload, "repository"), "full_name");
    const struct doc *item = doc_get(payload, kind->item);
    bool readable = kind->issue ? post_from_issue(repo, doc_get(payload, kind->issue), item, post)
                                : post_from_commit(repo, item, post);
    post->sender = doc_text(doc_get(payload, "sender"), "login");
    post->author = post->author ? post->author : post->sender;
    post->edited = !text_equal(forge_action(forge, payload), kind->actions[0]);
    return readable;
}

static bool is_listed(const struct doc *settings, const char *list, const char *login)
{
    DOC_EACH (name, login ? doc_get(settings, list) : NULL) {
        if (strcasecmp(doc_as_text(name), login) == 0) {
            return true;
        }
    }
    return false;
}

static bool may_alert(const struct post *post, const struct doc *settings)
{
    /* One of the people vouches for a stranger's issue by labelling it; a bot's label does not. */
    return is_listed(settings, "people", post->sender) ||
           (is_listed(settings, "senders", post->sender) &&
            (is_listed(settings, "senders", post->author) ||
             is_listed(settings, "people", post->author)));
}

/* Others than its author can edit a comment, so only its first words are the author's. */
static bool may_command(const struct post *post, const struct doc *settings)
{
    return !post->edited && is_listed(settings, "people", post->sender) &&
           is_listed(settings, "people", post->author);
}

static struct doc *stored_new(const struct post *post)
{
    struct doc *stored = doc_new_map();
    doc_set_text(stored, "repo", post->repo);
    doc_set_text(stored, "place", post->place);
    if (doc_text(post->issue, "html_url")) {
        struct doc *source = doc_set_map(stored, "source");
        doc_set_text(source, "url", doc_text(post->issue, "html_url"));
        doc_set_text(source, "title", doc_text(post->issue, "title"));
    }
    return stored;
}

struct doc *post_of_pull(const struct forge_kind *kind, const struct doc *payload,
                         const struct doc *settings)
{
    static const char *const ACTIONS[] = {"opened", "reopened", "synchronize", "labeled",
                                          "unlabeled"};
    const char *action = forge_action(kind, payload);
    const char *sender = doc_text(doc_get(payload, "sender"), "login");
    struct post post = {.repo = doc_text_or(doc_get(payload, "repository"), "full_name", ""),
                        .issue = doc_get(payload, "pull_request")};
    int64_t number = doc_integer(post.issue, "number", 0);
    if (!text_starts_with_any(action, ACTIONS, COUNT_OF(ACTIONS)) || !is_repo(post.repo) ||
        number <= 0) {
        return NULL;
    }
    snprintf(post.place, sizeof post.place, "issues/%" PRId64, number);
    struct doc *stored = stored_new(&post);
    doc_set_integer(stored, "pull", number);
    doc_set_text(stored, "head", doc_text_or(doc_get(post.issue, "head"), "sha", ""));
    doc_set_text(stored, "author", sender);
    doc_set_flag(stored, "by_person", is_listed(settings, "people", sender));
    doc_set_flag(stored, "labeling", text_equal(action, "labeled"));
    struct doc *labels = doc_set_list(stored, "labels");
    DOC_EACH (label, doc_get(post.issue, "labels")) {
        doc_add(labels, doc_get(label, "name"));
    }
    doc_set(stored, "added", doc_get(doc_get(payload, "label"), "name"));
    return stored;
}

struct doc *post_admit(const struct post *post, const struct doc *settings)
{
    const char *command = may_command(post, settings) ? slash_find(post->text) : NULL;
    if (!command && !may_alert(post, settings)) {
        return NULL;
    }
    struct doc *admitted = stored_new(post);
    doc_set_text(admitted, "text", command ? doc_text(post->issue, "body") : post->text);
    if (command && (doc_get(post->issue, "pull_request") || doc_get(post->issue, "head"))) {
        doc_set(admitted, "pull", doc_get(post->issue, "number"));
        doc_set_integer(admitted, "time", post->time);
    }
    if (command) {
        doc_set_integer(admitted, "id", post->id);
        doc_set_text(admitted, "author", post->author);
        doc_set_take(admitted, "command", doc_new_text_part(command, strcspn(command, "\r\n")));
    }
    return admitted;
}
