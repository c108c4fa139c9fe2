/* A commit's home is the repository that it came from: the user's own clone, a submodule's clone in
 * that, or a mirror that fetched it. A job's mirror borrows only objects, so tags, the edge of a
 * shallow clone, LFS files and a partial clone's remote are looked up here. */
#ifndef COORDINATOR_HISTORY_HOME_H
#define COORDINATOR_HISTORY_HOME_H

#include "coordinator/history/git_program.h"
#include "coordinator/history/submodule.h"

struct home {
    git_repository *repository;
    const char *url;
    bool is_users;
    char *alternate; /* The job's mirror's objects, where the commit is a synthetic one. */
};

/* Where no other repository has the commit, the mirror itself is its home. */
bool home_open(struct home *home, const struct mirror *mirror, struct place place,
               const git_oid *commit, struct error *error);
void home_close(struct home *home);

/* A call of git in the home. It borrows from both arguments. */
struct git_call home_call(const struct home *home, const char *const *words);

/* Has a partial clone fetch what it lacks of the files of the commit and of its parents, as
 * `git checkout` and `git show` would. ERROR_INPUT if the commit's own cannot be had. */
bool home_complete(const struct mirror *mirror, struct place place, const git_oid *commit,
                   struct error *error);

/* Has a clone without trees fetch those of the commit's history, if its remote gives them. */
void home_complete_trees(const struct home *home, const char *commit);

#endif
