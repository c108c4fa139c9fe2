#include "common/text.h"
#include "coordinator/history/state.h"

#define SIGNATURE "Culprit <culprit@culprit.invalid> 1000000000 +0000"

static const char DOING[] = "make up a commit";

/* `parents` is whole header lines. */
static bool write_commit(git_repository *repository, const git_oid *tree, const char *parents,
                         const char *message, git_oid *made, struct error *error)
{
    struct buffer text = {0};
    buffer_format(&text, "tree %s\n%sauthor " SIGNATURE "\ncommitter " SIGNATURE "\n\n%s\n",
                  repo_id(tree).hex, parents, message);
    git_odb *objects = NULL;
    bool ok = repo_ok(git_repository_odb(&objects, repository), DOING, error) &&
              repo_ok(git_odb_write(made, objects, text.bytes, text.size, GIT_OBJECT_COMMIT), DOING,
                      error);
    git_odb_free(objects);
    buffer_clear(&text);
    return ok;
}

/* It has a parent, so that `git describe` works in its builds. */
static bool write_child(git_repository *repository, const git_oid *tree, const git_oid *parent,
                        const char *message, git_oid *made, struct error *error)
{
    char *header = text_format("parent %s\n", repo_id(parent).hex);
    bool ok = write_commit(repository, tree, header, message, made, error);
    free(header);
    return ok;
}

/* `host` with the submodule at `path` moved to *commit, which becomes the result. */
static bool graft(git_repository *repository, const git_oid *host, const char *path,
                  git_oid *commit, struct error *error)
{
    git_oid current;
    if (repo_find(repository, host, path, GIT_OBJECT_COMMIT, &current) &&
        git_oid_equal(&current, commit)) {
        *commit = *host;
        return true;
    }
    git_tree_update update = {GIT_TREE_UPDATE_UPSERT, *commit, GIT_FILEMODE_COMMIT, path};
    git_tree *old = repo_tree_of(repository, host);
    char *message = text_format("%s with %s at %s", repo_id(host).hex, path, repo_id(commit).hex);
    git_oid tree;
    bool ok = repo_ok(old ? git_tree_create_updated(&tree, repository, old, 1, &update) : -1, DOING,
                      error) &&
              write_child(repository, &tree, host, message, commit, error);
    free(message);
    git_tree_free(old);
    return ok;
}

/* The same for the pins of a dependency. */
static bool move_pins(git_repository *repository, const struct frame *frame, git_oid *commit,
                      struct error *error)
{
    if (git_oid_equal(&frame->pinned, commit)) {
        *commit = frame->host;
        return true;
    }
    git_oid tree;
    char *message =
        text_format("%s with a dependency at %s", repo_id(&frame->host).hex, repo_id(commit).hex);
    bool ok = pins_write_tree(repository, frame, commit, &tree, error) &&
              write_child(repository, &tree, &frame->host, message, commit, error);
    free(message);
    return ok;
}

bool synthetic_wrap(struct mirror *mirror, const struct frame *frame, const git_oid *real,
                    git_oid *wrapped, struct error *error)
{
    git_oid commit = *real;
    for (; frame; frame = frame->outer) {
        if (frame->pins ? !move_pins(mirror->repository, frame, &commit, error)
                        : !graft(mirror->repository, &frame->host, frame->path, &commit, error)) {
            return false;
        }
        if (frame->outer) {
            mirror_hold(mirror, &commit); /* A tree does not keep a submodule's commit alive. */
        }
    }
    *wrapped = commit;
    return true;
}

bool synthetic_hold(struct mirror *mirror, const struct search_line *line, struct error *error)
{
    struct buffer parents = {0};
    for (size_t i = 0; i < line->count; i++) {
        buffer_format(&parents, "parent %s\n", line->commits[i].id);
    }
    git_oid any = {0};
    git_oid holder;
    repo_parse_id(line->commits[0].id, &any);
    git_tree *tree = repo_tree_of(mirror->repository, &any);
    bool ok = repo_ok(tree ? 0 : -1, DOING, error) &&
              write_commit(mirror->repository, git_tree_id(tree), buffer_text(&parents),
                           "Holds synthetic commits", &holder, error);
    if (ok) {
        mirror_hold(mirror, &holder);
    }
    git_tree_free(tree);
    buffer_clear(&parents);
    return ok;
}

/* Reverts */

struct reversal {
    git_repository *repository;
    git_oid culprit;
    git_oid predecessor;
    bool conflicts;
};

/* A three-way merge from the culprit back to its predecessor. *commit becomes the result. */
static bool undo(struct reversal *reversal, git_oid *commit, struct error *error)
{
    git_repository *repository = reversal->repository;
    git_tree *ancestor = repo_tree_of(repository, &reversal->culprit);
    git_tree *ours = repo_tree_of(repository, commit);
    git_tree *theirs = repo_tree_of(repository, &reversal->predecessor);
    git_index *index = NULL;
    bool ok = repo_ok(ancestor && ours && theirs
                          ? git_merge_trees(&index, repository, ancestor, ours, theirs, NULL)
                          : -1,
                      "revert the culprit", error);
    reversal->conflicts = ok && git_index_has_conflicts(index);
    if (ok && !reversal->conflicts) {
        char *message =
            text_format("%s without %s", repo_id(commit).hex, repo_id(&reversal->culprit).hex);
        git_oid tree;
        ok = repo_ok(git_index_write_tree_to(&tree, index, repository), DOING, error) &&
             write_child(repository, &tree, commit, message, commit, error);
        free(message);
    }
    git_index_free(index);
    git_tree_free(theirs);
    git_tree_free(ours);
    git_tree_free(ancestor);
    return ok;
}

/* Gives the frames that lie in `onto` where `frame` lay in its own hosts, using `frames`, and the
 * commit that the innermost points to. False if the submodule is gone. */
static bool follow(git_repository *repository, const struct frame *frame, struct frame *frames,
                   git_oid *commit)
{
    if (!frame) {
        return true;
    }
    if (!follow(repository, frame->outer, frames + 1, commit)) {
        return false;
    }
    *frames = (struct frame){
        .outer = frame->outer ? frames + 1 : NULL, .host = *commit, .path = frame->path};
    return repo_find(repository, &frames->host, frame->path, GIT_OBJECT_COMMIT, commit);
}

bool history_revert(struct history *history, const char *culprit, const char *onto,
                    enum history_reversal *outcome, struct commit_id *reverted, struct error *error)
{
    if (!history_wake(history, error)) {
        return false;
    }
    struct mirror *mirror = &history->mirror;
    struct node node = history_node(history, culprit);
    if (node.frame && node.frame->pins) {
        return error_set(
            error, ERROR_INPUT,
            "the build fetches the dependency itself, and would not find a commit that is made up");
    }
    struct reversal reversal = {.repository = mirror->repository, .culprit = node.real};
    struct frame frames[SUBMODULE_MAX_DEPTH];
    git_oid commit = history_node(history, onto).real;
    reversal.conflicts = !history_predecessor(history, &node, &reversal.predecessor) ||
                         !follow(mirror->repository, node.frame, frames, &commit);
    if (!reversal.conflicts && !undo(&reversal, &commit, error)) {
        return false;
    }
    if (!reversal.conflicts) {
        mirror_hold(mirror, &commit);
        if (!synthetic_wrap(mirror, node.frame ? frames : NULL, &commit, &commit, error)) {
            return false;
        }
        mirror_hold(mirror, &commit);
        *reverted = repo_id(&commit);
    }
    *outcome = reversal.conflicts ? HISTORY_CONFLICTS : HISTORY_REVERTED;
    return true;
}
