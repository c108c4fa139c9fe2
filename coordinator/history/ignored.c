#include "coordinator/history/ignored.h"

#include <string.h>

#include "common/text.h"

enum {
    MAX_PATH_BYTES = 4096
};

/* libgit2's own diff lists both trees whole. This enters only the folders that differ, and stops
 * at the first path that counts. */
struct walk {
    git_repository *repository;
    const struct doc *globs;
    struct buffer path; /* Empty, or ends in a slash. */
};

static bool matches(const struct walk *walk)
{
    const char *path = buffer_text(&walk->path);
    DOC_EACH (item, walk->globs) {
        const char *glob = doc_as_text(item);
        if (!glob) {
            continue;
        }
        glob += text_starts(glob, "./") ? 2 : text_starts(glob, "/");
        bool any_depth = text_starts(glob, "**/");
        if (text_glob(glob, path) || (any_depth && text_glob(glob + strlen("**/"), path))) {
            return true;
        }
    }
    return false;
}

static bool trees_agree(struct walk *walk, const git_tree *before, const git_tree *after);

/* NULL for an absent entry. False for a file. */
static bool open_folder(struct walk *walk, const git_tree_entry *entry, git_tree **tree)
{
    return !entry || (git_tree_entry_type(entry) == GIT_OBJECT_TREE &&
                      git_tree_lookup(tree, walk->repository, git_tree_entry_id(entry)) == 0);
}

static bool are_same(const git_tree_entry *left, const git_tree_entry *right)
{
    return left && right && git_oid_equal(git_tree_entry_id(left), git_tree_entry_id(right)) &&
           git_tree_entry_filemode(left) == git_tree_entry_filemode(right);
}

static bool entries_agree(struct walk *walk, const git_tree_entry *old, const git_tree_entry *new)
{
    if (are_same(old, new)) {
        return true;
    }
    const git_tree_entry *either = new ? new : old;
    size_t outer_size = walk->path.size;
    buffer_add_text(&walk->path, git_tree_entry_name(either));
    bool agree = matches(walk);
    if (!agree && git_tree_entry_type(either) != GIT_OBJECT_BLOB) {
        buffer_add_char(&walk->path, '/');
        git_tree *before = NULL;
        git_tree *after = NULL;
        agree =
            matches(walk) || (walk->path.size < MAX_PATH_BYTES && open_folder(walk, old, &before) &&
                              open_folder(walk, new, &after) && trees_agree(walk, before, after));
        git_tree_free(before);
        git_tree_free(after);
    }
    buffer_truncate(&walk->path, outer_size);
    return agree;
}

static const git_tree_entry *namesake(const git_tree *tree, const git_tree_entry *entry)
{
    return tree ? git_tree_entry_byname(tree, git_tree_entry_name(entry)) : NULL;
}

static bool trees_agree(struct walk *walk, const git_tree *before, const git_tree *after)
{
    for (size_t i = 0; after && i < git_tree_entrycount(after); i++) {
        const git_tree_entry *entry = git_tree_entry_byindex(after, i);
        if (!entries_agree(walk, namesake(before, entry), entry)) {
            return false;
        }
    }
    for (size_t i = 0; before && i < git_tree_entrycount(before); i++) {
        const git_tree_entry *entry = git_tree_entry_byindex(before, i);
        if (!namesake(after, entry) && !entries_agree(walk, entry, NULL)) {
            return false;
        }
    }
    return true;
}

bool ignored_difference(git_repository *repository, const struct doc *globs, const char *prefix,
                        const git_tree *before, const git_tree *after)
{
    struct walk walk = {repository, globs, {0}};
    buffer_format(&walk.path, "%s%s", prefix, *prefix ? "/" : "");
    bool ignored = trees_agree(&walk, before, after);
    buffer_clear(&walk.path);
    return ignored;
}
