#include "coordinator/server/forge/thread.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/hash.h"
#include "common/text.h"
#include "coordinator/server/forge/kind.h"

char *thread_key(const struct doc *post)
{
    const char *repo = doc_text(post, "repo");
    const char *place = doc_text(post, "place");
    char *spelt = doc_get(post, "command")
                      ? text_format("%s/%s/%" PRId64, repo, place, doc_integer(post, "id", 0))
                      : text_format("%s/%s", repo, place);
    char *lowered = text_lower_case(spelt);
    const struct forge_kind *kind = forge_kind_of(post);
    /* GitHub's keys are stored without its name. */
    char *key =
        kind == FORGE_KINDS ? text_copy(lowered) : text_format("%s:%s", kind->name, lowered);
    free(lowered);
    free(spelt);
    return key;
}

struct doc *thread_new(const struct doc *post, const char *key, const char *token)
{
    struct doc *thread = doc_new_map();
    doc_set_text(thread, "key", key);
    doc_update_only(thread, post, (const char *const[]){"repo", "place", "source", "forge", NULL});
    doc_set_text(thread, "token", token);
    doc_set_list(thread, "entries");
    doc_set_map(thread, "seen");
    doc_set_list(thread, "notes");
    return thread;
}

bool thread_entry_waits(const struct doc *entry)
{
    return !doc_get(entry, "job") && !doc_get(entry, "refusal");
}

bool thread_waits(const struct doc *thread)
{
    DOC_EACH (entry, doc_get(thread, "entries")) {
        if (thread_entry_waits(entry)) {
            return true;
        }
    }
    return false;
}

bool thread_retry(struct doc *thread)
{
    DOC_EACH (entry, doc_get(thread, "entries")) {
        doc_remove(entry, "refusal");
    }
    return thread_waits(thread);
}

static bool is_first_sight(struct doc *thread, const char *kind, const char *name,
                           const char *detail)
{
    char *joined = text_format("%s\n%s\n%s", kind, name, detail);
    struct hash hash = hash_bytes(joined, strlen(joined));
    free(joined);
    hash.hex[HASH_DIGITS / 2] = '\0';
    struct doc *seen = doc_get(thread, "seen");
    bool first = !doc_flag(seen, hash.hex);
    doc_set_flag(seen, hash.hex, true);
    return first;
}

bool thread_add_note(struct doc *thread, const char *reason, const char *text)
{
    struct doc *notes = doc_get(thread, "notes");
    if (doc_count(notes) >= THREAD_MAX_NOTES || !is_first_sight(thread, "note", reason, text)) {
        return false;
    }
    struct doc *note = doc_add_map(notes);
    doc_set_text(note, "reason", reason);
    doc_set_text(note, "text", text);
    return true;
}

static struct hash run_of(const struct doc *request)
{
    struct doc *run = doc_copy_shallow(request);
    doc_remove(run, "benchmarks");
    struct hash hash = hash_doc(run);
    doc_free(run);
    return hash;
}

/* The rows of the entry that waits for this run, which is made if need be. NULL past the limit. */
static struct doc *waiting_rows(struct doc *thread, const struct doc *request,
                                const struct doc *command)
{
    struct hash run = run_of(request);
    struct doc *entries = doc_get(thread, "entries");
    DOC_EACH (entry, entries) {
        struct doc *known = doc_get(entry, "request");
        if (thread_entry_waits(entry) && text_equal(run_of(known).hex, run.hex)) {
            return doc_get(known, "benchmarks");
        }
    }
    if (doc_count(entries) >= THREAD_MAX_ENTRIES) {
        return NULL;
    }
    struct doc *entry = doc_add_map(entries);
    struct doc *copy = doc_copy_shallow(request);
    doc_set_take(entry, "request", copy);
    doc_set(entry, "command", command);
    return doc_set_list(copy, "benchmarks");
}

static bool add_request(struct doc *thread, const struct doc *request, const struct doc *command)
{
    struct hash run = run_of(request);
    const struct doc *rows = doc_get(request, "benchmarks");
    struct doc *fresh = doc_new_list();
    DOC_EACH (row, rows) {
        char *detail = text_format("%s%s", doc_text_or(row, "metric", doc_text(row, "change")),
                                   doc_text_or(row, "variant", ""));
        if (is_first_sight(thread, run.hex, doc_text(row, "benchmark"), detail)) {
            doc_add(fresh, row);
        }
        free(detail);
    }
    bool is_new =
        doc_count(fresh) > 0 || (doc_count(rows) == 0 && is_first_sight(thread, run.hex, "", ""));
    struct doc *waiting = is_new ? waiting_rows(thread, request, command) : NULL;
    DOC_EACH (row, waiting ? fresh : NULL) {
        doc_add(waiting, row);
    }
    if (is_new && !waiting) {
        char *reason = text_format("one comment answers for at most %d jobs", THREAD_MAX_ENTRIES);
        thread_add_note(thread, reason, doc_text_or(request, "compare", ""));
        free(reason);
    }
    doc_free(fresh);
    return is_new;
}

bool thread_add_alert(struct doc *thread, const struct doc *alert, const struct doc *command)
{
    bool changed = false;
    DOC_EACH (request, doc_get(alert, "requests")) {
        changed |= add_request(thread, request, command);
    }
    DOC_EACH (row, doc_get(alert, "unread")) {
        changed |= thread_add_note(thread, doc_text(row, "reason"), doc_text(row, "text"));
    }
    return changed;
}
