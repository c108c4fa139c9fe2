/* The submodules of a commit, and getting their objects into its mirror. */
#ifndef COORDINATOR_HISTORY_SUBMODULE_H
#define COORDINATOR_HISTORY_SUBMODULE_H

#include "coordinator/history/mirror.h"

enum {
    SUBMODULE_MAX_DEPTH = 8,
    SUBMODULE_MAX_COUNT = 2000, /* Of one commit, at all depths together. */
    SUBMODULE_MAX_GITMODULES_BYTES = 1 << 20,
};

/* Where a repository lies: `path` from the top of the outermost one, which has "". */
struct place {
    const char *path;
    const char *url;
};

struct submodule {
    char *path;      /* In its parent. */
    char *full_path; /* In the outermost repository. */
    char *url;
    git_oid commit;
};

struct submodules {
    struct submodule *items;
    size_t count;
    size_t capacity;
};

struct place submodule_top(const struct mirror *mirror);

/* Those that the commit's .gitmodules names and its tree holds, less those to be left empty. */
bool submodule_list(struct mirror *mirror, struct place place, const git_oid *commit,
                    struct submodules *list, struct error *error);
void submodules_clear(struct submodules *list);

/* Makes sure that the mirror has this commit of the submodule, and that it may. */
bool submodule_obtain(struct mirror *mirror, const struct submodule *submodule,
                      const git_oid *commit, struct error *error);

/* Takes the history of an allowed submodule from its URL, whatever the mirror has of it. */
bool submodule_fetch(struct mirror *mirror, const struct submodule *submodule, struct error *error);

/* Lets the mirror read the repository at `url`, which is fetched unless it has `commit`. */
bool submodule_borrow(struct mirror *mirror, const char *url, const git_oid *commit,
                      struct error *error);

/* Obtains every submodule of a commit, and theirs. Each is visited, if `visit` is given, before its
 * own; `depth` is 1 for those of the commit itself. */
typedef bool submodule_visitor(const struct submodule *submodule, int depth, void *context,
                               struct error *error);
bool submodule_each(struct mirror *mirror, const git_oid *commit, submodule_visitor *visit,
                    void *context, struct error *error);

/* Obtains all that a checkout of the commit needs from git: its own files, and its submodules. */
bool submodule_gather(struct mirror *mirror, const git_oid *commit, struct error *error);

#endif
