/* Files that pin a commit of another repository. No format is parsed: a pin is a word that a commit
 * has replaced, and that names a commit or a tag over there. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "common/glob.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/history/changes.h"
#include "coordinator/history/state.h"
#include "coordinator/history/url.h"

enum {
    MAX_PIN_FILE_BYTES = 16 << 20,
    MAX_WORD_BYTES = 100,
    MAX_CHANGED_WORDS = 5000, /* That are looked up, for one file. */
    SHORTEST_ID = 7,
    MAX_ROLL_FILES = 6, /* A commit that changes more is not taken for a roll. */
    URL_REACH_BYTES = 400,
};

/* Takes the next word off the text. Tags have dots, dashes and slashes. */
static bool next_word(struct span *text, struct span *word)
{
    size_t start = 0;
    while (start < text->size && !isalnum((unsigned char)text->at[start])) {
        start++;
    }
    size_t end = start;
    while (end < text->size && (isalnum((unsigned char)text->at[end]) ||
                                (text->at[end] && strchr("._-/", text->at[end])))) {
        end++;
    }
    *word = (struct span){text->at + start, end - start};
    *text = (struct span){text->at + end, text->size - end};
    return end > start;
}

/* Counts each word. */
static void count_words(struct span text, struct table *counts)
{
    for (struct span word; next_word(&text, &word);) {
        char *key = word.size <= MAX_WORD_BYTES ? text_copy_part(word.at, word.size) : NULL;
        size_t count = 0;
        if (key) {
            table_get_index(counts, key, &count);
            table_put_index(counts, key, count + 1);
        }
        free(key);
    }
}

static bool is_id(const char *word)
{
    size_t size = strlen(word);
    return size >= SHORTEST_ID && size <= COMMIT_ID_DIGITS && text_is_hex(word, size);
}

/* The words that are more common in the first text than in the second. The caller frees them. */
static struct doc *words_lost(struct span one, struct span other)
{
    struct table counts[2] = {0};
    count_words(one, &counts[0]);
    count_words(other, &counts[1]);
    struct doc *lost = doc_new_map();
    TABLE_EACH (entry, &counts[0]) {
        size_t before = 0;
        size_t after = 0;
        table_get_index(&counts[0], entry->key, &before);
        table_get_index(&counts[1], entry->key, &after);
        if (before > after && doc_count(lost) < MAX_CHANGED_WORDS) {
            doc_set_flag(lost, entry->key, true);
        }
    }
    struct doc *sorted = doc_sorted_keys(lost);
    doc_free(lost);
    table_clear(&counts[0], NULL);
    table_clear(&counts[1], NULL);
    return sorted;
}

/* The text is borrowed from the blob, which the caller frees. Empty if there is no such file. */
static struct span read_file(git_repository *repository, const git_oid *commit, const char *path,
                             git_blob **blob)
{
    git_oid id;
    bool found = repo_find(repository, commit, path, GIT_OBJECT_BLOB, &id) &&
                 git_blob_lookup(blob, repository, &id) == 0 &&
                 git_blob_rawsize(*blob) <= MAX_PIN_FILE_BYTES;
    return found ? (struct span){git_blob_rawcontent(*blob), (size_t)git_blob_rawsize(*blob)}
                 : (struct span){"", 0};
}

/* Keeps the words that name one commit of the dependency. An id counts before a tag, which might be
 * only some package's version. Tells whether there is any. */
static bool keep_pins(git_repository *dependency, struct doc *words, git_oid *commit)
{
    for (int ids = 1; ids >= 0; ids--) {
        struct doc *pins = doc_new_list();
        DOC_EACH (item, words) {
            const char *word = doc_as_text(item);
            char *revision = ids ? text_copy(word) : text_format("refs/tags/%s", word);
            git_oid named;
            if (is_id(word) == ids && !strstr(word, "..") &&
                repo_resolve(dependency, revision, &named) == 0 &&
                (doc_count(pins) == 0 || git_oid_equal(&named, commit))) {
                *commit = named;
                doc_add(pins, item);
            }
            free(revision);
        }
        bool found = doc_count(pins) > 0;
        for (size_t at = doc_count(words); found && at-- > 0;) {
            if (!doc_has_text(pins, doc_as_text(doc_at(words, at)))) {
                doc_remove_at(words, at);
            }
        }
        doc_free(pins);
        if (found) {
            return true;
        }
    }
    return false;
}

static bool open_dependency(struct history *history, const char *url, struct mirror *own,
                            struct error *error)
{
    struct doc *globs = refs_expand(NULL);
    bool ok = own->repository || (mirror_open_for(own, history->mirrors, url, NULL, error) &&
                                  mirror_fetch(own, url, globs, false, error));
    doc_free(globs);
    return ok;
}

bool pins_find_roll(struct history *history, const char *url, const git_oid *before,
                    const git_oid *after, struct frame *frame, git_oid *moved_to,
                    struct error *error)
{
    git_repository *repository = history->mirror.repository;
    struct mirror own = {0};
    struct doc *pins = doc_new_map();
    bool ok = true;
    DOC_EACH (dependency, history->dependencies) {
        char *path = doc_text_is(dependency, "repo", url)
                         ? glob_normalize(doc_text_or(dependency, "file", ""))
                         : NULL;
        if (!path) {
            continue;
        }
        git_blob *blobs[2] = {0};
        struct span texts[] = {read_file(repository, before, path, &blobs[0]),
                               read_file(repository, after, path, &blobs[1])};
        struct doc *old = words_lost(texts[0], texts[1]);
        struct doc *new = words_lost(texts[1], texts[0]);
        git_oid from;
        git_oid to;
        if (ok && doc_count(old) > 0 && doc_count(new) > 0 &&
            (ok = open_dependency(history, url, &own, error)) &&
            keep_pins(own.repository, old, &from) && keep_pins(own.repository, new, &to) &&
            !git_oid_equal(&from, &to)) {
            frame->pinned = from;
            *moved_to = to;
            doc_set(pins, path, old);
        }
        doc_free(old);
        doc_free(new);
        git_blob_free(blobs[0]);
        git_blob_free(blobs[1]);
        free(path);
    }
    mirror_close(&own);
    ok = ok &&
         (doc_count(pins) == 0 || (submodule_borrow(&history->mirror, url, &frame->pinned, error) &&
                                   submodule_borrow(&history->mirror, url, moved_to, error)));
    frame->pins = ok && doc_count(pins) > 0 ? doc_share(pins) : NULL;
    doc_free(pins);
    return ok;
}

static bool write_pinned(git_repository *repository, struct span text, const struct doc *words,
                         const git_oid *commit, git_oid *blob, struct error *error)
{
    struct buffer moved = {0};
    const char *copied = text.at;
    const char *end = text.at + text.size;
    for (struct span word; next_word(&text, &word);) {
        char *key = text_copy_part(word.at, word.size <= MAX_WORD_BYTES ? word.size : 0);
        if (doc_has_text(words, key)) {
            buffer_add(&moved, copied, (size_t)(word.at - copied));
            buffer_add_text(&moved, repo_id(commit).hex);
            copied = word.at + word.size;
        }
        free(key);
    }
    buffer_add(&moved, copied, (size_t)(end - copied));
    bool ok =
        repo_ok(git_blob_create_from_buffer(blob, repository, buffer_text(&moved), moved.size),
                "move a pin", error);
    buffer_clear(&moved);
    return ok;
}

bool pins_write_tree(git_repository *repository, const struct frame *frame, const git_oid *commit,
                     git_oid *tree, struct error *error)
{
    git_tree *old = repo_tree_of(repository, &frame->host);
    git_tree_update *updates = memory_array(doc_count(frame->pins), sizeof *updates);
    size_t count = 0;
    bool ok = repo_ok(old ? 0 : -1, "move a pin", error);
    DOC_EACH_MEMBER (file, frame->pins) {
        git_blob *blob = NULL;
        git_tree_entry *entry = NULL;
        git_tree_update *update = &updates[count++];
        ok = ok && repo_ok(git_tree_entry_bypath(&entry, old, file.key), "move a pin", error) &&
             write_pinned(repository, read_file(repository, &frame->host, file.key, &blob),
                          file.value, commit, &update->id, error);
        update->action = GIT_TREE_UPDATE_UPSERT;
        update->filemode = entry ? git_tree_entry_filemode(entry) : GIT_FILEMODE_BLOB;
        update->path = file.key;
        git_tree_entry_free(entry);
        git_blob_free(blob);
    }
    ok = ok && repo_ok(git_tree_create_updated(tree, repository, old, count, updates), "move a pin",
                       error);
    free(updates);
    git_tree_free(old);
    return ok;
}

/* Rolls that the recipe does not list */

struct roll_finder {
    const struct doc *dependencies;
    struct unlisted_roll *roll;
    size_t files;
};

static bool wants_all(void *context, const char *path)
{
    (void)context;
    return relevance_role_of(path) != FILE_ROLE_PROSE;
}

/* The caller frees it. NULL if there is none. */
static char *first_full_id(struct span one, struct span other)
{
    struct doc *words = words_lost(one, other);
    char *found = NULL;
    DOC_EACH (word, words) {
        found = found || !text_is_hex(doc_as_text(word), COMMIT_ID_DIGITS)
                    ? found
                    : text_copy(doc_as_text(word));
    }
    doc_free(words);
    return found;
}

/* Formats name the repository shortly before its commit. */
static void find_url(struct span text, const char *id, struct unlisted_roll *roll)
{
    const char *at = memmem(text.at, text.size, id, strlen(id));
    size_t reach =
        (size_t)(at - text.at) < URL_REACH_BYTES ? (size_t)(at - text.at) : URL_REACH_BYTES;
    char *before = text_copy_part(at - reach, reach);
    char *last = NULL;
    for (char *url = before; (url = strstr(url, "https://")); url++) {
        last = url;
    }
    if (last) {
        last[strcspn(last, " \t\r\n\"'<>?#)`,")] = '\0';
        last[strlen(last) - text_ends(last, "@")] = '\0';
        char *shown = url_public(last);
        snprintf(roll->url, sizeof roll->url, "%s", shown);
        free(shown);
    }
    free(before);
}

static bool look_for_roll(void *context, struct file_change *change)
{
    struct roll_finder *finder = context;
    bool skips = !change->was_read || *finder->roll->file ||
                 strlen(change->path) >= sizeof finder->roll->file;
    DOC_EACH (dependency, finder->dependencies) {
        skips |= text_ends(doc_text(dependency, "file"), change->path);
    }
    char *old = skips ? NULL : first_full_id(change->before, change->after);
    char *new = old ? first_full_id(change->after, change->before) : NULL;
    if (new) {
        snprintf(finder->roll->file, sizeof finder->roll->file, "%s", change->path);
        find_url(change->after, new, finder->roll);
    }
    free(old);
    free(new);
    return ++finder->files <= MAX_ROLL_FILES;
}

bool history_find_roll(struct history *history, const char *commit, struct unlisted_roll *roll)
{
    struct node node = history_node(history, commit);
    struct roll_finder finder = {history->dependencies, roll, 0};
    git_oid parent;
    *roll = (struct unlisted_roll){0};
    if (!node.frame && history_wake(history, &(struct error){0}) &&
        history_predecessor(history, &node, &parent)) {
        changes_each(history, repo_id(&parent).hex, commit,
                     &(struct change_visitor){wants_all, look_for_roll, &finder, false});
    }
    return *roll->file && finder.files <= MAX_ROLL_FILES;
}
