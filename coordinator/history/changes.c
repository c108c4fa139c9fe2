#include "coordinator/history/changes.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/history/state.h"

struct reader {
    git_repository *repository;
    git_odb *objects;
    const struct change_visitor *visitor;
    struct file_change change;
    size_t hunk_capacity;
};

static int take_hunk(const git_diff_delta *delta, const git_diff_hunk *hunk, void *context)
{
    (void)delta;
    struct reader *reader = context;
    /* Git counts from 1, and names the line before a range that is empty. */
    *MEMORY_APPEND(reader->change.hunks, reader->change.hunk_count, reader->hunk_capacity) =
        (struct hunk){(size_t)(hunk->old_start - (hunk->old_lines > 0)), (size_t)hunk->old_lines,
                      (size_t)(hunk->new_start - (hunk->new_lines > 0)), (size_t)hunk->new_lines,
                      0};
    return 0;
}

static bool read_text(const struct reader *reader, const git_tree_entry *entry, git_blob **blob,
                      struct span *text)
{
    size_t size = 0;
    git_object_t type;
    *text = (struct span){"", 0};
    if (!entry) {
        return true;
    }
    if (git_odb_read_header(&size, &type, reader->objects, git_tree_entry_id(entry)) != 0 ||
        size > CHANGES_MAX_FILE_BYTES ||
        git_blob_lookup(blob, reader->repository, git_tree_entry_id(entry)) != 0) {
        return false;
    }
    *text = (struct span){git_blob_rawcontent(*blob), size};
    return !memchr(text->at, '\0', size);
}

static enum repo_verdict visit_entry(void *context, const char *path, const git_tree_entry *old,
                                     const git_tree_entry *new)
{
    struct reader *reader = context;
    const struct change_visitor *visitor = reader->visitor;
    if (text_ends(path, "/")) {
        return REPO_ENTER;
    }
    struct file_change *change = &reader->change;
    *change = (struct file_change){
        .path = path,
        .is_submodule = git_tree_entry_type(new ? new : old) == GIT_OBJECT_COMMIT,
        .hunks = change->hunks,
    };
    git_blob *blobs[2] = {0};
    change->was_read = !change->is_submodule && visitor->wants_text(visitor->context, path) &&
                       read_text(reader, old, &blobs[0], &change->before) &&
                       read_text(reader, new, &blobs[1], &change->after);
    if (change->was_read && visitor->with_hunks) {
        git_diff_options options = {.version = GIT_DIFF_OPTIONS_VERSION,
                                    .flags = GIT_DIFF_FORCE_TEXT | GIT_DIFF_INDENT_HEURISTIC};
        git_diff_buffers(change->before.at, change->before.size, NULL, change->after.at,
                         change->after.size, NULL, &options, NULL, NULL, take_hunk, NULL, reader);
    }
    bool goes_on = visitor->visit(visitor->context, change);
    git_blob_free(blobs[0]);
    git_blob_free(blobs[1]);
    return goes_on ? REPO_PASS : REPO_STOP;
}

void changes_each(struct history *history, const char *before, const char *after,
                  const struct change_visitor *visitor)
{
    if (!history_wake(history, &(struct error){0})) {
        return;
    }
    struct reader reader = {.repository = history->mirror.repository, .visitor = visitor};
    struct node node = history_node(history, after);
    git_oid parent = before ? history_node(history, before).real : node.real;
    /* A submodule's line may begin with the outer commit, so its own parent is taken. */
    if (before && node.frame) {
        history_predecessor(history, &node, &parent);
    }
    git_tree *old = before ? repo_tree_of(reader.repository, &parent) : NULL;
    git_tree *new = repo_tree_of(reader.repository, &node.real);
    if (new && (old || !before) && git_repository_odb(&reader.objects, reader.repository) == 0) {
        repo_each_difference(reader.repository, node.frame ? node.frame->full_path : "", old, new,
                             visit_entry, &reader);
    }
    free(reader.change.hunks);
    git_odb_free(reader.objects);
    git_tree_free(old);
    git_tree_free(new);
}
