/* The lines that the search walks: the range, a merge's branches, a submodule's commits. */
#include <string.h>

#include "common/doc.h"
#include "common/glob.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/history/ancestry.h"
#include "coordinator/history/home.h"
#include "coordinator/history/repo.h"
#include "coordinator/history/state.h"
#include "coordinator/history/url.h"

enum {
    /* On a longer line, reading every tree would delay the first build. Each commit is offered as a
     * bump instead, and only the guilty ones are looked into. */
    MAX_COMMITS_CHECKED_FOR_BUMPS = 10000,
};

static bool matches(const struct doc *globs, const char *path)
{
    DOC_EACH (item, globs) {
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

/* Stops at the first path that matches no glob, and lies in no folder that does. A folder or a
 * submodule may be named with or without a slash. */
static enum repo_verdict pass_ignored(void *globs, const char *path, const git_tree_entry *old,
                                      const git_tree_entry *new)
{
    bool is_folder = text_ends(path, "/");
    char *other = is_folder ? text_copy_part(path, strlen(path) - 1) : text_format("%s/", path);
    bool ignored =
        matches(globs, path) ||
        (git_tree_entry_type(new ? new : old) != GIT_OBJECT_BLOB && matches(globs, other));
    free(other);
    return ignored ? REPO_PASS : is_folder ? REPO_ENTER : REPO_STOP;
}

static struct place place_of(const struct history *history, const struct frame *frame)
{
    return frame ? (struct place){frame->full_path, frame->url} : submodule_top(&history->mirror);
}

/* Marks */

static bool points_elsewhere(const git_tree *before, const git_tree *after, const char *path)
{
    git_tree_entry *old = NULL;
    git_tree_entry *new = NULL;
    bool moved = git_tree_entry_bypath(&old, before, path) == 0 &&
                 git_tree_entry_bypath(&new, after, path) == 0 &&
                 !git_oid_equal(git_tree_entry_id(old), git_tree_entry_id(new));
    git_tree_entry_free(old);
    git_tree_entry_free(new);
    return moved;
}

static void mark_by_trees(struct history *history, const struct frame *frame,
                          const struct trail *trail, const struct submodules *submodules,
                          struct search_commit *commits)
{
    git_repository *repository = history->mirror.repository;
    git_tree *before = repo_tree_of(repository, &trail->steps[0].commit);
    for (size_t i = 1; i < trail->count; i++) {
        git_tree *after = repo_tree_of(repository, &trail->steps[i].commit);
        /* In a treeless clone this cannot be checked, so every commit counts as a possible bump. */
        for (size_t k = 0; k < submodules->count; k++) {
            commits[i].has_inside |=
                !before || !after || points_elsewhere(before, after, submodules->items[k].path);
        }
        DOC_EACH (dependency, frame ? NULL : history->dependencies) {
            char *path = glob_normalize(doc_text_or(dependency, "file", ""));
            commits[i].has_inside |=
                path && (!before || !after || points_elsewhere(before, after, path));
            free(path);
        }
        commits[i].unlikely =
            before && after && doc_count(history->ignore_paths) > 0 &&
            repo_each_difference(repository, place_of(history, frame).path, before, after,
                                 pass_ignored, history->ignore_paths);
        git_tree_free(before);
        before = after;
    }
    git_tree_free(before);
}

static void mark(struct history *history, const struct frame *frame, const struct trail *trail,
                 struct search_commit *commits)
{
    struct submodules submodules = {0};
    const git_oid *ends[] = {&trail->steps[0].commit, &trail->steps[trail->count - 1].commit};
    for (size_t i = 0; i < COUNT_OF(ends) && !(frame && frame->pins); i++) {
        /* If .gitmodules is unreadable, the builds will say so. */
        submodule_list(&history->mirror, place_of(history, frame), ends[i], &submodules,
                       &(struct error){0});
    }
    bool any_may_bump = submodules.count > 0 && trail->count > MAX_COMMITS_CHECKED_FOR_BUMPS;
    if (any_may_bump) {
        submodules_clear(&submodules);
    }
    struct oid_set bringers = {0};
    ancestry_find_bringers(history->mirror.repository, trail, history->suspects,
                           history->suspect_count, &bringers);
    for (size_t i = 1; i < trail->count; i++) {
        commits[i].has_inside = any_may_bump || trail->steps[i].parent_count > 1;
        commits[i].suspect = oid_set_has(&bringers, &trail->steps[i].commit);
    }
    if (submodules.count > 0 || doc_count(history->ignore_paths) > 0 ||
        doc_count(history->dependencies) > 0) {
        mark_by_trees(history, frame, trail, &submodules, commits);
    }
    oid_set_clear(&bringers);
    submodules_clear(&submodules);
}

/* Lines */

static bool name_commit(struct history *history, struct node node, bool is_base,
                        struct search_commit *commit, struct error *error)
{
    const struct frame *frame = node.frame;
    git_oid id;
    git_oid current;
    if (!synthetic_wrap(&history->mirror, frame, &node.real, &id, error)) {
        return false;
    }
    memcpy(commit->id, repo_id(&id).hex, sizeof commit->id);
    /* A line's base gets no node here: it belongs to another line, or is the outer commit itself.
     */
    bool spoken_for = is_base && (!frame || table_get(&history->nodes, commit->id) ||
                                  git_oid_equal(&id, &frame->host) ||
                                  (repo_find(history->mirror.repository, &frame->host, frame->path,
                                             GIT_OBJECT_COMMIT, &current) &&
                                   git_oid_equal(&current, &node.real)));
    if (!spoken_for && (frame || node.parent > 0)) {
        history_put_node(history, commit->id, node);
    }
    return true;
}

static bool add_line(struct history *history, const struct frame *frame, const struct trail *trail,
                     bool baseless, struct error *error)
{
    struct search_commit *commits = memory_array(trail->count, sizeof *commits);
    struct search_line line = {commits, trail->count, baseless};
    *MEMORY_APPEND(history->lines, history->line_count, history->line_capacity) = line;
    for (size_t i = 0; i < trail->count; i++) {
        struct node node = {frame, trail->steps[i].commit, trail->steps[i].parent};
        if (!name_commit(history, node, i == 0 && !baseless, &commits[i], error)) {
            return false;
        }
    }
    mark(history, frame, trail, commits);
    return !frame || synthetic_hold(&history->mirror, &line, error);
}

static bool refuse_untraced(const struct trail *trail, struct error *error)
{
    if (trail->fault.kind != ERROR_NONE) {
        *error = trail->fault;
        return false;
    }
    return error_set(error, ERROR_INPUT,
                     "the clone is shallow and lacks part of its history; run `git fetch "
                     "--unshallow` in it");
}

/* The line of what `tip` has and `known` lacks. It starts at their newest common ancestor, so that
 * a branch that merged the main line into itself does not meet the main line's steps again. */
static bool add_side_line(struct history *history, const struct frame *frame, const git_oid *known,
                          const git_oid *tip, struct error *error)
{
    git_repository *repository = history->mirror.repository;
    git_oid base;
    bool related = git_merge_base(&base, repository, known, tip) == 0;
    if (related && git_oid_equal(&base, tip)) {
        return true;
    }
    struct trail trail = {0};
    /* In a shallow clone libgit2 finds no merge base, even where `known` is one. */
    bool traced = ancestry_trace(repository, related ? &base : known, tip, &trail);
    bool baseless = !traced && !trail.cut_off && trail.fault.kind == ERROR_NONE &&
                    ancestry_trace(repository, NULL, tip, &trail);
    size_t limit = frame ? HISTORY_MAX_SUBMODULE_COMMITS : ANCESTRY_MAX_COMMITS;
    bool ok = (traced || baseless || refuse_untraced(&trail, error)) &&
              trail_check_length(&trail, limit, error) &&
              add_line(history, frame, &trail, baseless, error);
    trail_clear(&trail);
    return ok;
}

static bool add_branches(struct history *history, const struct node *node,
                         const git_oid *predecessor, struct error *error)
{
    git_commit *merge = NULL;
    bool ok = repo_ok(git_commit_lookup(&merge, history->mirror.repository, &node->real),
                      "read a commit", error);
    for (unsigned i = 0; ok && i < git_commit_parentcount(merge); i++) {
        ok = i == node->parent || add_side_line(history, node->frame, predecessor,
                                                git_commit_parent_id(merge, i), error);
    }
    git_commit_free(merge);
    return ok;
}

static const struct frame *add_frame(struct history *history, const struct frame *outer,
                                     const git_oid *host, const struct submodule *submodule)
{
    struct frame frame = {.outer = outer,
                          .host = *host,
                          .path = text_copy(submodule->path),
                          .full_path = text_copy(submodule->full_path),
                          .url = text_copy(submodule->url),
                          .older = history->frames};
    history->frames = memory_copy(&frame, sizeof frame);
    return history->frames;
}

static int depth_of(const struct frame *frame)
{
    return frame ? 1 + depth_of(frame->outer) : 0;
}

/* `git submodule update --depth 1` may leave both ends in a clone, and nothing between them. */
static bool lacks_history(git_repository *repository, const git_oid *old, const git_oid *new)
{
    struct trail trail = {0};
    bool lacks = !ancestry_trace(repository, old, new, &trail) && trail.cut_off;
    trail_clear(&trail);
    return lacks;
}

static bool add_bump(struct history *history, const struct frame *frame,
                     const struct submodule *submodule, const git_oid *old, struct error *error)
{
    struct mirror *mirror = &history->mirror;
    const git_oid *new = &submodule->commit;
    if (!submodule_obtain(mirror, submodule, new, error) ||
        !submodule_obtain(mirror, submodule, old, error)) {
        return false;
    }
    bool ok = (!lacks_history(mirror->repository, old, new) ||
               submodule_fetch(mirror, submodule, error)) &&
              add_side_line(history, frame, old, new, error);
    return ok || error_wrap(error, "in the submodule %s", submodule->full_path);
}

/* Each submodule is moved alone, on top of the commit before the bump. */
static bool add_bumps(struct history *history, const struct node *node, const git_oid *predecessor,
                      struct error *error)
{
    struct mirror *mirror = &history->mirror;
    struct submodules list = {0};
    struct place place = place_of(history, node->frame);
    bool ok = depth_of(node->frame) >= SUBMODULE_MAX_DEPTH ||
              (home_complete(mirror, place, &node->real, error) &&
               submodule_list(mirror, place, &node->real, &list, error));
    for (size_t i = 0; ok && i < list.count; i++) {
        const struct submodule *one = &list.items[i];
        git_oid old;
        if (repo_find(mirror->repository, predecessor, one->path, GIT_OBJECT_COMMIT, &old) &&
            !git_oid_equal(&old, &one->commit)) {
            const struct frame *frame = add_frame(history, node->frame, predecessor, one);
            ok = add_bump(history, frame, one, &old, error);
        }
    }
    submodules_clear(&list);
    return ok;
}

/* Likewise each dependency, though several files may pin it. */
static bool add_rolls(struct history *history, const struct node *node, const git_oid *predecessor,
                      struct error *error)
{
    struct table seen = {0};
    bool ok = true;
    DOC_EACH (dependency, node->frame ? NULL : history->dependencies) {
        const char *url = doc_text_or(dependency, "repo", "");
        struct frame frame = {.host = *predecessor};
        git_oid moved_to;
        ok = ok && (table_get(&seen, url) || pins_find_roll(history, url, predecessor, &node->real,
                                                            &frame, &moved_to, error));
        table_put(&seen, url, history);
        if (frame.pins) {
            frame.path = text_copy("");
            frame.full_path = text_copy("");
            frame.url = url_public(url);
            frame.older = history->frames;
            history->frames = memory_copy(&frame, sizeof frame);
            ok = add_side_line(history, history->frames, &frame.pinned, &moved_to, error) ||
                 error_wrap(error, "in %s", frame.url);
        }
    }
    table_clear(&seen, NULL);
    return ok;
}

bool history_inside(struct history *history, const char *commit, const struct search_line **lines,
                    size_t *count, struct error *error)
{
    history_drop_lines(history);
    struct node node = history_node(history, commit);
    git_oid predecessor;
    bool ok = history_wake(history, error);
    if (ok && history_predecessor(history, &node, &predecessor)) {
        ok = add_branches(history, &node, &predecessor, error) &&
             (history->line_count > 0 || (node.frame && node.frame->pins) ||
              (add_bumps(history, &node, &predecessor, error) &&
               add_rolls(history, &node, &predecessor, error)));
    }
    *lines = history->lines;
    *count = ok ? history->line_count : 0;
    return ok;
}

bool history_range(struct history *history, struct history_ends ends, struct search_line *line,
                   struct error *error)
{
    history_drop_lines(history);
    struct range_ends range = {history_node(history, ends.baseline).real,
                               history_node(history, ends.compare).real, ends.baseline_name,
                               ends.compare_name};
    struct trail trail = {0};
    bool ok = history_wake(history, error) &&
              ancestry_trace_range(history->mirror.repository, &range, &trail, error) &&
              add_line(history, NULL, &trail, false, error);
    if (ok) {
        *line = history->lines[0];
    }
    trail_clear(&trail);
    return ok;
}

struct search_line history_thin_range(struct history *history, const struct table *kept)
{
    struct search_line *line = history->lines;
    struct search_commit *commits = (struct search_commit *)line->commits;
    size_t count = 0;
    bool suspect = false;
    bool unlikely = true;
    for (size_t i = 0; i < line->count; i++) {
        suspect |= commits[i].suspect;
        unlikely &= commits[i].unlikely;
        if (table_get(kept, commits[i].id)) {
            commits[count] = commits[i];
            commits[count].suspect = suspect;
            commits[count++].unlikely = unlikely;
            suspect = false;
            unlikely = true;
        }
    }
    line->count = count;
    return *line;
}

void history_favour(struct history *history, const struct table *likely)
{
    struct search_commit *commits = (struct search_commit *)history->lines->commits;
    for (size_t i = 0; i < history->lines->count; i++) {
        commits[i].unlikely |= !table_get(likely, commits[i].id);
    }
}
