/* The inside of `struct history`. */
#ifndef COORDINATOR_HISTORY_STATE_H
#define COORDINATOR_HISTORY_STATE_H

#include "common/table.h"
#include "coordinator/history/history.h"
#include "coordinator/history/submodule.h"

/* A submodule or a dependency within one commit of the repository around it. NULL is the outermost
 * repository. */
struct frame {
    const struct frame *outer;
    git_oid host;
    char *path; /* In the host. */
    char *full_path;
    char *url;
    /* Of a dependency: by the path of each file that pins it, the words there that do so. Otherwise
     * NULL. `pinned` is the commit that they name. */
    struct doc *pins;
    git_oid pinned;
    struct frame *older; /* For freeing. */
};

/* What a commit of a line stands for. */
struct node {
    const struct frame *frame;
    git_oid real;
    unsigned parent; /* Which of its parents comes before it in its line. */
};

struct history {
    char *mirrors;
    char *repository;
    char *url;
    struct doc *submodule_urls;
    struct doc *ignore_paths;
    struct doc *dependencies;
    struct mirror mirror; /* Closed while resting. */
    struct table nodes;   /* By id; only those that are synthetic, or follow a later parent. */
    struct frame *frames;
    git_oid *suspects;
    size_t suspect_count, suspect_capacity;
    struct search_line *lines;
    size_t line_count, line_capacity;
};

bool history_wake(struct history *history, struct error *error);
void history_drop_lines(struct history *history);

struct node history_node(const struct history *history, const char *commit);
void history_put_node(struct history *history, const char *commit, struct node node);

/* The real commit before this one in its line. False for a root. */
bool history_predecessor(struct history *history, const struct node *node, git_oid *predecessor);

/* Dependencies */

/* Finds how a commit moves the pins of one repository, and fetches that if it does. `frame` then
 * has its `pins` and `pinned`, and `moved_to` is the new commit; if not, `pins` is NULL. */
bool pins_find_roll(struct history *history, const char *url, const git_oid *before,
                    const git_oid *after, struct frame *frame, git_oid *moved_to,
                    struct error *error);

/* The tree of the frame's host, with its pins moved to `commit`. */
bool pins_write_tree(git_repository *repository, const struct frame *frame, const git_oid *commit,
                     git_oid *tree, struct error *error);

/* Synthetic commits. Nothing in them depends on when or where they are made. */

/* The commit of the outermost repository that has `real` in this frame. That is the frame's host
 * itself, or its stand-in, if the submodule points there already. */
bool synthetic_wrap(struct mirror *mirror, const struct frame *frame, const git_oid *real,
                    git_oid *wrapped, struct error *error);

/* Keeps all commits of a line under one ref. */
bool synthetic_hold(struct mirror *mirror, const struct search_line *line, struct error *error);

#endif
