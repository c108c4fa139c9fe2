#include "coordinator/server/forge/comment_sync.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/hash.h"
#include "common/text.h"
#include "coordinator/server/forge/comment.h"

enum {
    MAX_PAGES = 100
};

void comment_sync_clear(struct comment_sync *comment_sync)
{
    free(comment_sync->text);
    free(comment_sync->title);
    free(comment_sync->path);
    free(comment_sync->author);
    doc_free(comment_sync->extras);
    *comment_sync = (struct comment_sync){0};
}

static struct hash hash_of(const char *text)
{
    return hash_bytes(text, strlen(text));
}

static void add_unconfirmed(struct doc *thread, int64_t count)
{
    doc_set_integer(thread, "doubts", doc_integer(thread, "doubts", 0) + count);
}

static enum comment_sync_kind choose(const struct comment_sync *comment_sync,
                                     const struct doc *thread, int64_t now_ms)
{
    bool exists = doc_get(thread, "comment") != NULL;
    bool unconfirmed = doc_integer(thread, "doubts", 0) > 0 && !comment_sync->searched;
    if (unconfirmed && now_ms >= doc_integer(thread, "landed_ms", 0)) {
        return COMMENT_SYNC_SEARCH;
    }
    if (!exists) {
        return unconfirmed ? COMMENT_SYNC_NONE : COMMENT_SYNC_CREATE;
    }
    if (doc_count(comment_sync->extras) > 0) {
        return COMMENT_SYNC_REMOVE;
    }
    return doc_text_is(thread, "shown", hash_of(comment_sync->text).hex) ? COMMENT_SYNC_NONE
                                                                         : COMMENT_SYNC_EDIT;
}

static const char *id_key(const struct comment_sync *comment_sync)
{
    return comment_sync->title ? "number" : "id";
}

static char *issue_path_of(const struct comment_sync *comment_sync, const struct doc *thread)
{
    const char *repo = doc_text(thread, "repo");
    if (comment_sync->kind == COMMENT_SYNC_SEARCH) {
        return text_format("/repos/%s/issues?state=all&direction=asc&since=%s&%s&page=%" PRId64,
                           repo, forge_format_time(doc_integer(thread, "since", 0)).text,
                           forge_kind_of(thread)->page_size, comment_sync->pages_searched + 1);
    }
    const struct doc *id = comment_sync->kind == COMMENT_SYNC_EDIT
                               ? doc_get(thread, "comment")
                               : doc_at(comment_sync->extras, 0);
    return comment_sync->kind == COMMENT_SYNC_CREATE
               ? text_format("/repos/%s/issues", repo)
               : text_format("/repos/%s/issues/%" PRId64, repo, doc_as_integer(id, 0));
}

static char *path_of(const struct comment_sync *comment_sync, const struct doc *thread)
{
    if (comment_sync->title) {
        return issue_path_of(comment_sync, thread);
    }
    const char *repo = doc_text(thread, "repo");
    const char *place = doc_text(thread, "place");
    if (comment_sync->kind == COMMENT_SYNC_SEARCH) {
        return text_format("/repos/%s/%s/comments?%s&page=%" PRId64, repo, place,
                           forge_kind_of(thread)->page_size, comment_sync->pages_searched + 1);
    }
    if (comment_sync->kind == COMMENT_SYNC_CREATE) {
        return text_format("/repos/%s/%s/comments", repo, place);
    }
    const struct doc *id = comment_sync->kind == COMMENT_SYNC_EDIT
                               ? doc_get(thread, "comment")
                               : doc_at(comment_sync->extras, 0);
    return text_format("/repos/%s/%scomments/%" PRId64, repo,
                       text_starts(place, "issues/") ? "issues/" : "", doc_as_integer(id, 0));
}

enum comment_sync_kind comment_sync_next(struct comment_sync *comment_sync, struct doc *thread,
                                         int64_t now_ms)
{
    comment_sync->kind = choose(comment_sync, thread, now_ms);
    if (comment_sync->kind == COMMENT_SYNC_CREATE) {
        add_unconfirmed(thread, 1);
        doc_set_integer(thread, "landed_ms", now_ms + comment_sync->late_ms);
        comment_sync->searched = false;
        comment_sync->pages_searched = 0;
    } else if (comment_sync->kind == COMMENT_SYNC_EDIT) {
        doc_remove(thread, "shown");
    } else if (comment_sync->kind == COMMENT_SYNC_NONE && comment_sync->searched) {
        doc_remove(thread, "doubts");
    }
    free(comment_sync->path);
    comment_sync->path =
        comment_sync->kind == COMMENT_SYNC_NONE ? NULL : path_of(comment_sync, thread);
    return comment_sync->kind;
}

const char *comment_sync_method(const struct comment_sync *comment_sync)
{
    static const char *const METHODS[] = {[COMMENT_SYNC_SEARCH] = "GET",
                                          [COMMENT_SYNC_CREATE] = "POST",
                                          [COMMENT_SYNC_EDIT] = "PATCH",
                                          [COMMENT_SYNC_REMOVE] = "DELETE"};
    /* A token cannot delete an issue, so a double is closed. */
    return comment_sync->title && comment_sync->kind == COMMENT_SYNC_REMOVE
               ? "PATCH"
               : METHODS[comment_sync->kind];
}

struct doc *comment_sync_body(const struct comment_sync *comment_sync)
{
    bool writes =
        comment_sync->kind == COMMENT_SYNC_CREATE || comment_sync->kind == COMMENT_SYNC_EDIT;
    bool sets_state = comment_sync->title && (comment_sync->kind == COMMENT_SYNC_EDIT ||
                                              comment_sync->kind == COMMENT_SYNC_REMOVE);
    struct doc *body = writes || sets_state ? doc_new_map() : NULL;
    if (writes) {
        doc_set_text(body, "body", comment_sync->text);
    }
    if (comment_sync->title && comment_sync->kind == COMMENT_SYNC_CREATE) {
        doc_set_text(body, "title", comment_sync->title);
    }
    if (sets_state) {
        doc_set_text(body, "state", comment_sync->closed || !writes ? "closed" : "open");
    }
    return body;
}

/* An issue begins open, so one that should be closed still needs an edit. */
static void note_created(const struct comment_sync *comment_sync, struct doc *thread,
                         const struct doc *created, const char *text)
{
    doc_set(thread, "comment", doc_get(created, id_key(comment_sync)));
    doc_set(thread, "author", doc_get(doc_get(created, "user"), "login"));
    doc_set_text(thread, "shown", comment_sync->closed ? NULL : hash_of(text).hex);
}

/* Comments come oldest first, and nobody can copy the marker before it has been posted: so the
 * first that has it is the lab's own, and tells the lab's login. */
static void consider(struct comment_sync *comment_sync, struct doc *thread,
                     const struct doc *comment)
{
    const char *author = doc_text_or(doc_get(comment, "user"), "login", "");
    if (!comment_sync->author) {
        comment_sync->author = text_copy(doc_text_or(thread, "author", author));
        comment_sync->extras = doc_new_list();
    }
    if (!text_equal(author, comment_sync->author)) {
        return;
    }
    if (!doc_get(thread, "comment")) {
        note_created(comment_sync, thread, comment, doc_text(comment, "body"));
        add_unconfirmed(thread, -1);
    } else if (!doc_equal(doc_get(comment, id_key(comment_sync)), doc_get(thread, "comment"))) {
        doc_add(comment_sync->extras, doc_get(comment, id_key(comment_sync)));
    }
}

static void take_page(struct comment_sync *comment_sync, struct doc *thread,
                      const struct api_answer *answer)
{
    char *marker = comment_marker(thread);
    DOC_EACH (comment, answer->body) {
        if (text_starts(doc_text(comment, "body"), marker)) {
            consider(comment_sync, thread, comment);
        }
    }
    free(marker);
    comment_sync->searched = ++comment_sync->pages_searched >= MAX_PAGES || !answer->has_next_page;
}

static bool take_creation(const struct comment_sync *comment_sync, struct doc *thread,
                          const struct api_answer *answer)
{
    bool created = answer->outcome == API_DONE && doc_integer(answer->body, "id", 0) > 0;
    if (created) {
        note_created(comment_sync, thread, answer->body, comment_sync->text);
    }
    if (created || answer->outcome == API_LIMITED || answer->outcome == API_REFUSED) {
        add_unconfirmed(thread, -1);
    }
    return created;
}

static void take_edit(const struct comment_sync *comment_sync, struct doc *thread,
                      const struct api_answer *answer)
{
    if (answer->outcome == API_DONE) {
        doc_set_text(thread, "shown", hash_of(comment_sync->text).hex);
    } else if (answer->status == 404) {
        /* It was deleted, or the token cannot see it for now. A search will tell. */
        doc_remove(thread, "comment");
        add_unconfirmed(thread, 1);
    }
}

bool comment_sync_answered(struct comment_sync *comment_sync, struct doc *thread,
                           const struct api_answer *answer)
{
    bool done = answer->outcome == API_DONE;
    if (comment_sync->kind == COMMENT_SYNC_CREATE) {
        done = take_creation(comment_sync, thread, answer);
    } else if (comment_sync->kind == COMMENT_SYNC_EDIT) {
        take_edit(comment_sync, thread, answer);
    } else if (comment_sync->kind == COMMENT_SYNC_REMOVE && (done || answer->status == 404)) {
        doc_remove_at(comment_sync->extras, 0);
        done = true;
    } else if (comment_sync->kind == COMMENT_SYNC_SEARCH && done) {
        take_page(comment_sync, thread, answer);
    }
    return done;
}
