/* A mirror is a bare repository of ours, one for each source. It either fetches from a URL, or
 * borrows the objects of a user's repository through alternates; the objects of submodules are
 * borrowed too, so that one store answers for all. Objects are only ever added.
 *
 * Any number of threads and processes may use a mirror, each through its own `struct mirror`. */
#ifndef COORDINATOR_HISTORY_MIRROR_H
#define COORDINATOR_HISTORY_MIRROR_H

#include "common/doc.h"
#include "coordinator/history/origin.h"
#include "coordinator/history/repo.h"

#define MIRROR_OWN_REFS "refs/culprit/"

struct mirror {
    char *mirrors;
    char *name;
    char *path;
    char *url; /* The source's URL with its password, which is never stored. */
    git_repository *repository;
    struct doc *settings; /* What later work must know of the source: {url, local, work_tree}. */
    struct doc *submodule_urls; /* Those of the job that has it open. */
};

bool mirror_open(struct mirror *mirror, struct history_origin origin, struct error *error);

/* Where the mirror of a URL or path is or would be. The caller frees it. */
char *mirror_folder_for(const char *mirrors, const char *source);

/* Opens the mirror of a URL or path, and creates it if need be. */
bool mirror_open_for(struct mirror *mirror, const char *mirrors, const char *source,
                     const struct doc *submodule_urls, struct error *error);
void mirror_close(struct mirror *mirror);

/* Saves these settings in place of the old ones. */
bool mirror_remember(struct mirror *mirror, const struct doc *settings, struct error *error);

/* From now on the mirror also has what lies in this `objects` folder. */
bool mirror_borrow(struct mirror *mirror, const char *objects, struct error *error);

/* Brings the refs that match the list of globs up to date, and the remote's HEAD if `head`. */
bool mirror_fetch(struct mirror *mirror, const char *url, const struct doc *globs, bool head,
                  struct error *error);

/* Asks for one commit by its id, which not every server allows. */
bool mirror_fetch_commit(struct mirror *mirror, const char *url, const git_oid *commit,
                         struct error *error);

/* Gives the commit a ref of its own, so that `git gc` keeps it. */
void mirror_hold(struct mirror *mirror, const git_oid *commit);

/* Which revisions a lab's users may name. */

enum {
    REFS_MAX_REVISION_BYTES = 255
};

/* A recipe's `refs` as a list of full globs: `release/x` is a branch. None gives all branches and
 * tags. The caller frees it. */
struct doc *refs_expand(const struct doc *refs);

/* Allows an id or a ref's name, followed by steps such as ~3, ^2 or ^{commit}. All else is refused:
 * searches by regular expression above all. */
bool refs_check_revision(const char *revision, struct error *error);

/* Whether the commit is an ancestor of, or is, a ref that matches one of the globs. */
bool refs_reach(git_repository *repository, const struct doc *globs, const git_oid *commit);

#endif
