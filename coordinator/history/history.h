/* One job's view of a mirror: the lines of commits to search, and what to say of a commit.
 *
 * To search inside a submodule bump, it makes up commits of the outer repository that differ only
 * in where the submodule points. Their ids are the same every time, so builds of them are shared
 * and survive a restart. history_describe gives back the commit that people know. */
#ifndef COORDINATOR_HISTORY_HISTORY_H
#define COORDINATOR_HISTORY_HISTORY_H

#include "common/doc.h"
#include "common/table.h"
#include "coordinator/analysis/search/search.h"
#include "coordinator/history/origin.h"

enum {
    HISTORY_MAX_TITLE_BYTES = 500, /* Longer titles and authors' names are cut. */
    /* Each is written to the mirror, and one commit holds them all: libgit2 allows 65,535 parents.
     */
    HISTORY_MAX_SUBMODULE_COMMITS = 50000,
};

struct history;

/* Opens nothing yet. `ignore_paths` is a list of globs. */
struct history *history_new(struct history_origin origin, const struct doc *ignore_paths);

/* The recipe's `dependencies`, whose rolls can be searched inside. */
void history_set_dependencies(struct history *history, const struct doc *dependencies);
void history_free(struct history *history);

/* Closes all files and frees the lines given out. Any later call opens the files again. */
void history_rest(struct history *history);

/* Lines made from now on mark this commit, or the merge that brought it in. */
void history_add_suspect(struct history *history, const char *commit);

/* The ends of a range, as ids and as the user named them. */
struct history_ends {
    const char *baseline, *compare;
    const char *baseline_name, *compare_name;
};

/* The line from the baseline to the compare, or an ERROR_INPUT that says why there is none.
 * Lines are borrowed until the next is asked for. */
bool history_range(struct history *history, struct history_ends ends, struct search_line *line,
                   struct error *error);

/* These two change the line that history_range has just given, by a table of commits. The first
 * leaves only those in it, and gives the new line; the second marks all others as unlikely. */
struct search_line history_thin_range(struct history *history, const struct table *kept);
void history_favour(struct history *history, const struct table *likely);

/* The lines that a merge, a dependency's roll or a submodule bump brought in. On failure there are
 * none. */
bool history_inside(struct history *history, const char *commit, const struct search_line **lines,
                    size_t *count, struct error *error);

/* The submodule's commit for a synthetic one; otherwise the commit itself. */
struct commit_id history_shown(const struct history *history, const char *commit);

/* The repository, without any password, of a commit that is made up inside a roll; or NULL. */
const char *history_dependency(const struct history *history, const char *commit);

struct unlisted_roll {
    char file[256];
    char url[256]; /* Empty if the file gives none. */
};

/* Whether the commit changes little, and replaces one commit id by another in a file that is not
 * among the dependencies. */
bool history_find_roll(struct history *history, const char *commit, struct unlisted_roll *roll);

/* {commit (as shown), title, author, date, parent, submodule, dependency, pull_request, merge (a
 * flag)}. The caller frees it. */
struct doc *history_describe(struct history *history, const char *commit);

bool history_has_path(struct history *history, const char *commit, const char *path);

/* Whether both commits have `path`, or a submodule above it, and with different contents. False if
 * that cannot be read. */
bool history_file_differs(struct history *history, const char *one, const char *other,
                          const char *path);

enum history_undoing {
    HISTORY_NOT_UNDONE,
    HISTORY_REWRITTEN, /* With a later commit, most of its lines have been replaced by others. */
    HISTORY_UNDONE,    /* One says that it reverts it, or restores its files or lines. */
};

/* Finds the commit beyond `after` on the line to `compare` that most seems to undo `commit`.
 * `after` is `commit`, or the merge that brought it in. This is a hint, to be measured. */
enum history_undoing history_find_revert(struct history *history, const char *commit,
                                         const char *after, const char *compare,
                                         struct commit_id *revert);

enum history_reversal {
    HISTORY_REVERTED,
    HISTORY_CONFLICTS,
};

/* Makes up a commit that is `onto` without the change of `culprit`. */
bool history_revert(struct history *history, const char *culprit, const char *onto,
                    enum history_reversal *outcome, struct commit_id *reverted,
                    struct error *error);

/* A unified diff of two texts; empty if they are the same. The caller frees it. */
char *history_diff_texts(const char *before, const char *after);

#endif
