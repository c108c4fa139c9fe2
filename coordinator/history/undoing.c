/* Finding the later commit that seems to undo a culprit. */
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/history/ancestry.h"
#include "coordinator/history/state.h"

/* These bound the work on a long range. The answer is a hint, which the search then measures. */
enum {
    MAX_FILES = 16,
    MAX_LINES = 64,
    MAX_FILE_BYTES = 1 << 20,
    MAX_FILES_READ = 2000,
    MAX_BRANCH_COMMITS = 50,
};

/* The score for each sign that a commit undoes the culprit. The commit with the highest sum wins.
 */
enum {
    WEIGHT_LINES_GONE = 1,
    WEIGHT_LINES_RESTORED = 3,
    WEIGHT_FILE_RESTORED = 4,
    WEIGHT_MESSAGE = 100,
};

struct changed_file {
    char *path;
    git_oid original; /* Before the culprit. An absent file has the zero id. */
    git_oid current;
    struct doc *added, *removed;     /* The culprit's lines, each with a line break at both ends. */
    size_t added_left, removed_back; /* How many of them `current` holds. */
};

struct undoing {
    git_repository *repository;
    struct changed_file files[MAX_FILES];
    size_t file_count;
    size_t added_count;
    size_t files_read;
    struct doc *phrases; /* The text by which a message would name the culprit as reverted. */
};

static void note_lines(git_diff *diff, size_t index, struct changed_file *file)
{
    git_patch *patch = NULL;
    git_patch_from_diff(&patch, diff, index);
    for (size_t hunk = 0; patch && hunk < git_patch_num_hunks(patch); hunk++) {
        const git_diff_line *line = NULL;
        for (size_t i = 0; git_patch_get_line_in_hunk(&line, patch, hunk, i) == 0; i++) {
            struct doc *lines = line->origin == GIT_DIFF_LINE_ADDITION   ? file->added
                                : line->origin == GIT_DIFF_LINE_DELETION ? file->removed
                                                                         : NULL;
            char *text = text_format("\n%.*s", (int)line->content_len, line->content);
            /* Shorter lines, such as a lone brace, would match anywhere. */
            if (lines && doc_count(lines) < MAX_LINES && text[strspn(text, " \t\r\n{}();")]) {
                doc_add_text(lines, text);
            }
            free(text);
        }
    }
    git_patch_free(patch);
}

static void note_changes(struct undoing *undoing, const git_oid *before, const git_oid *culprit)
{
    git_tree *old = repo_tree_of(undoing->repository, before);
    git_tree *new = repo_tree_of(undoing->repository, culprit);
    git_diff_options options;
    git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
    options.max_size = MAX_FILE_BYTES;
    git_diff *diff = NULL;
    bool ok =
        old && new &&git_diff_tree_to_tree(&diff, undoing->repository, old, new, &options) == 0;
    for (size_t i = 0; ok && i < git_diff_num_deltas(diff) && i < MAX_FILES; i++) {
        const git_diff_delta *delta = git_diff_get_delta(diff, i);
        struct changed_file *file = &undoing->files[undoing->file_count++];
        *file = (struct changed_file){.path = text_copy(delta->new_file.path),
                                      .original = delta->old_file.id,
                                      .current = delta->new_file.id,
                                      .added = doc_new_list(),
                                      .removed = doc_new_list()};
        note_lines(diff, i, file);
        file->added_left = doc_count(file->added);
        undoing->added_count += file->added_left;
    }
    git_diff_free(diff);
    git_tree_free(new);
    git_tree_free(old);
}

static void note_phrases(struct undoing *undoing, const git_oid *id)
{
    git_commit *commit = NULL;
    if (git_commit_lookup(&commit, undoing->repository, id) == 0 && git_commit_summary(commit)) {
        char *by_id = text_format("reverts commit %.7s", repo_id(id).hex);
        char *by_title = text_format("Revert \"%s\"", git_commit_summary(commit));
        doc_add_text(undoing->phrases, by_id);
        doc_add_text(undoing->phrases, by_title);
        free(by_title);
        free(by_id);
    }
    git_commit_free(commit);
}

/* Reads the commit's message, and for a merge up to `more` of its branch's. */
static bool says_reverted(const struct undoing *undoing, git_oid id, size_t more)
{
    bool said = false;
    for (size_t i = 0; !said && i <= more; i++) {
        git_commit *commit = NULL;
        if (git_commit_lookup(&commit, undoing->repository, &id) != 0) {
            break;
        }
        DOC_EACH (phrase, undoing->phrases) {
            said |= strcasestr(git_commit_message(commit), doc_as_text(phrase)) != NULL;
        }
        const git_oid *next = git_commit_parent_id(commit, i == 0 ? 1 : 0);
        more = next ? more : 0;
        id = next ? *next : id;
        git_commit_free(commit);
    }
    return said;
}

static size_t count_present(const struct doc *lines, const struct buffer *text)
{
    size_t count = 0;
    DOC_EACH (line, lines) {
        count += strstr(text->bytes, doc_as_text(line)) != NULL;
    }
    return count;
}

static void count_lines(struct undoing *undoing, struct changed_file *file)
{
    git_blob *blob = NULL;
    bool absent = git_oid_is_zero(&file->current);
    if (absent || (undoing->files_read++ < MAX_FILES_READ &&
                   git_blob_lookup(&blob, undoing->repository, &file->current) == 0 &&
                   git_blob_rawsize(blob) <= MAX_FILE_BYTES)) {
        struct buffer text = {0};
        buffer_add_char(&text, '\n');
        if (blob) {
            text_add_repaired(&text, git_blob_rawcontent(blob), git_blob_rawsize(blob));
        }
        file->added_left = count_present(file->added, &text);
        file->removed_back = count_present(file->removed, &text);
        buffer_clear(&text);
    }
    git_blob_free(blob);
}

static bool lines_are_restored(const struct changed_file *file)
{
    size_t lines = doc_count(file->added) + doc_count(file->removed);
    return 2 * (doc_count(file->added) - file->added_left + file->removed_back) > lines;
}

static bool lines_are_gone(const struct undoing *undoing)
{
    size_t left = 0;
    for (size_t i = 0; i < undoing->file_count; i++) {
        left += undoing->files[i].added_left;
    }
    return 2 * left < undoing->added_count;
}

/* Moves the files on to this commit, and says how much it looks like an undoing. */
static int weigh(struct undoing *undoing, const git_oid *commit)
{
    git_tree *tree = repo_tree_of(undoing->repository, commit);
    int weight = 0;
    bool touched = false;
    bool were_gone = lines_are_gone(undoing);
    for (size_t i = 0; tree && i < undoing->file_count; i++) {
        struct changed_file *file = &undoing->files[i];
        git_tree_entry *entry = NULL;
        git_oid id = git_tree_entry_bypath(&entry, tree, file->path) == 0
                         ? *git_tree_entry_id(entry)
                         : (git_oid){0};
        git_tree_entry_free(entry);
        if (git_oid_equal(&id, &file->current)) {
            continue;
        }
        touched = true;
        file->current = id;
        bool were_restored = lines_are_restored(file);
        count_lines(undoing, file);
        weight += git_oid_equal(&id, &file->original)          ? WEIGHT_FILE_RESTORED
                  : !were_restored && lines_are_restored(file) ? WEIGHT_LINES_RESTORED
                                                               : 0;
    }
    git_tree_free(tree);
    weight += !were_gone && lines_are_gone(undoing) ? WEIGHT_LINES_GONE : 0;
    return weight +
           (says_reverted(undoing, *commit, touched ? MAX_BRANCH_COMMITS : 0) ? WEIGHT_MESSAGE : 0);
}

enum history_undoing history_find_revert(struct history *history, const char *commit,
                                         const char *after, const char *compare,
                                         struct commit_id *revert)
{
    struct node node = history_node(history, commit);
    git_oid start = history_node(history, after).real;
    git_oid end = history_node(history, compare).real;
    git_oid predecessor;
    if (node.frame || !history_wake(history, &(struct error){0}) ||
        !history_predecessor(history, &node, &predecessor)) {
        return HISTORY_NOT_UNDONE;
    }
    struct undoing undoing = {.repository = history->mirror.repository, .phrases = doc_new_list()};
    struct trail trail = {0};
    int best = 0;
    if (ancestry_trace(undoing.repository, &start, &end, &trail)) {
        note_changes(&undoing, &predecessor, &node.real);
        weigh(&undoing, &start);
        note_phrases(&undoing, &node.real);
        note_phrases(&undoing, &start);
        /* The first message counts: that of a later commit may revert the revert. */
        for (size_t i = 1; i < trail.count && best < WEIGHT_MESSAGE; i++) {
            int weight = weigh(&undoing, &trail.steps[i].commit);
            if (weight > best) {
                best = weight;
                *revert = repo_id(&trail.steps[i].commit);
            }
        }
    }
    for (size_t i = 0; i < undoing.file_count; i++) {
        free(undoing.files[i].path);
        doc_free(undoing.files[i].added);
        doc_free(undoing.files[i].removed);
    }
    doc_free(undoing.phrases);
    trail_clear(&trail);
    return best > WEIGHT_LINES_GONE ? HISTORY_UNDONE
           : best                   ? HISTORY_REWRITTEN
                                    : HISTORY_NOT_UNDONE;
}
