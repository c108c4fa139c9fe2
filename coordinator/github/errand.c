#include "coordinator/github/errand.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/hash.h"
#include "common/text.h"
#include "coordinator/github/comment.h"

enum {
    MAX_PAGES = 100
};

void errand_clear(struct errand *errand)
{
    free(errand->text);
    free(errand->path);
    free(errand->author);
    doc_free(errand->extras);
    *errand = (struct errand){0};
}

static struct hash hash_of(const char *text)
{
    return hash_bytes(text, strlen(text));
}

static void add_doubts(struct doc *thread, int64_t count)
{
    doc_set_integer(thread, "doubts", doc_integer(thread, "doubts", 0) + count);
}

static enum errand_kind choose(const struct errand *errand, const struct doc *thread,
                               int64_t now_ms)
{
    bool exists = doc_get(thread, "comment") != NULL;
    bool in_doubt = doc_integer(thread, "doubts", 0) > 0 && !errand->searched;
    if (in_doubt && now_ms >= doc_integer(thread, "landed_ms", 0)) {
        return ERRAND_SEARCH;
    }
    if (!exists) {
        return in_doubt ? ERRAND_NONE : ERRAND_CREATE;
    }
    if (doc_count(errand->extras) > 0) {
        return ERRAND_REMOVE;
    }
    return doc_text_is(thread, "shown", hash_of(errand->text).hex) ? ERRAND_NONE : ERRAND_EDIT;
}

static char *path_of(const struct errand *errand, const struct doc *thread)
{
    const char *repo = doc_text(thread, "repo");
    const char *place = doc_text(thread, "place");
    if (errand->kind == ERRAND_SEARCH) {
        return text_format("/repos/%s/%s/comments?per_page=%d&page=%" PRId64, repo, place,
                           API_PAGE_ITEMS, errand->pages_searched + 1);
    }
    if (errand->kind == ERRAND_CREATE) {
        return text_format("/repos/%s/%s/comments", repo, place);
    }
    const struct doc *id =
        errand->kind == ERRAND_EDIT ? doc_get(thread, "comment") : doc_at(errand->extras, 0);
    return text_format("/repos/%s/%scomments/%" PRId64, repo,
                       text_starts(place, "issues/") ? "issues/" : "", doc_as_integer(id, 0));
}

enum errand_kind errand_next(struct errand *errand, struct doc *thread, int64_t now_ms)
{
    errand->kind = choose(errand, thread, now_ms);
    if (errand->kind == ERRAND_CREATE) {
        add_doubts(thread, 1);
        doc_set_integer(thread, "landed_ms", now_ms + errand->late_ms);
        errand->searched = false;
        errand->pages_searched = 0;
    } else if (errand->kind == ERRAND_EDIT) {
        doc_remove(thread, "shown");
    } else if (errand->kind == ERRAND_NONE && errand->searched) {
        doc_remove(thread, "doubts");
    }
    free(errand->path);
    errand->path = errand->kind == ERRAND_NONE ? NULL : path_of(errand, thread);
    return errand->kind;
}

const char *errand_method(const struct errand *errand)
{
    static const char *const METHODS[] = {[ERRAND_SEARCH] = "GET",
                                          [ERRAND_CREATE] = "POST",
                                          [ERRAND_EDIT] = "PATCH",
                                          [ERRAND_REMOVE] = "DELETE"};
    return METHODS[errand->kind];
}

/* Comments come oldest first, and nobody can copy the marker before it has been posted: so the
 * first that has it is the lab's own, and tells the lab's login. */
static void consider(struct errand *errand, struct doc *thread, const struct doc *comment)
{
    const char *author = doc_text_or(doc_get(comment, "user"), "login", "");
    if (!errand->author) {
        errand->author = text_copy(doc_text_or(thread, "author", author));
        errand->extras = doc_new_list();
    }
    if (!text_equal(author, errand->author)) {
        return;
    }
    if (!doc_get(thread, "comment")) {
        doc_set(thread, "comment", doc_get(comment, "id"));
        doc_set_text(thread, "author", author);
        doc_set_text(thread, "shown", hash_of(doc_text(comment, "body")).hex);
        add_doubts(thread, -1);
    } else if (!doc_equal(doc_get(comment, "id"), doc_get(thread, "comment"))) {
        doc_add(errand->extras, doc_get(comment, "id"));
    }
}

static void take_page(struct errand *errand, struct doc *thread, const struct api_answer *answer)
{
    char *marker = comment_marker(thread);
    DOC_EACH (comment, answer->body) {
        if (text_starts(doc_text(comment, "body"), marker)) {
            consider(errand, thread, comment);
        }
    }
    free(marker);
    errand->searched = ++errand->pages_searched >= MAX_PAGES || !answer->has_next_page;
}

static bool take_creation(const struct errand *errand, struct doc *thread,
                          const struct api_answer *answer)
{
    bool created = answer->outcome == API_DONE && doc_integer(answer->body, "id", 0) > 0;
    if (created) {
        doc_set(thread, "comment", doc_get(answer->body, "id"));
        doc_set(thread, "author", doc_get(doc_get(answer->body, "user"), "login"));
        doc_set_text(thread, "shown", hash_of(errand->text).hex);
    }
    if (created || answer->outcome == API_LIMITED || answer->outcome == API_REFUSED) {
        add_doubts(thread, -1);
    }
    return created;
}

static void take_edit(const struct errand *errand, struct doc *thread,
                      const struct api_answer *answer)
{
    if (answer->outcome == API_DONE) {
        doc_set_text(thread, "shown", hash_of(errand->text).hex);
    } else if (answer->status == 404) {
        /* It was deleted, or the token cannot see it for now. A search will tell. */
        doc_remove(thread, "comment");
        add_doubts(thread, 1);
    }
}

bool errand_answered(struct errand *errand, struct doc *thread, const struct api_answer *answer)
{
    bool done = answer->outcome == API_DONE;
    if (errand->kind == ERRAND_CREATE) {
        done = take_creation(errand, thread, answer);
    } else if (errand->kind == ERRAND_EDIT) {
        take_edit(errand, thread, answer);
    } else if (errand->kind == ERRAND_REMOVE && (done || answer->status == 404)) {
        doc_remove_at(errand->extras, 0);
        done = true;
    } else if (errand->kind == ERRAND_SEARCH && done) {
        take_page(errand, thread, answer);
    }
    return done;
}
