#include "coordinator/history/home.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"

/* A treeless clone needs three rounds: one fetches trees, one their files, and one finds nothing
 * missing. */
enum {
    MAX_FETCH_ROUNDS = 3
};

static bool open_if_home(struct home *home, const struct mirror *mirror, const char *folder,
                         const git_oid *commit)
{
    if (git_repository_open_ext(&home->repository, folder, GIT_REPOSITORY_OPEN_NO_SEARCH, NULL) !=
        0) {
        return false;
    }
    if (repo_has_commit(home->repository, commit)) {
        return true;
    }
    /* A synthetic commit has the home of its parent. */
    git_commit *made_up = NULL;
    if (git_commit_lookup(&made_up, mirror->repository, commit) == 0 &&
        git_commit_parentcount(made_up) > 0 &&
        repo_has_commit(home->repository, git_commit_parent_id(made_up, 0))) {
        home->alternate = text_format("%sobjects", git_repository_path(mirror->repository));
    } else {
        git_repository_free(home->repository);
        home->repository = NULL;
    }
    git_commit_free(made_up);
    return home->repository != NULL;
}

bool home_open(struct home *home, const struct mirror *mirror, struct place place,
               const git_oid *commit, struct error *error)
{
    *home = (struct home){.url = place.url};
    const char *work_tree = doc_text(mirror->settings, "work_tree");
    /* A submodule's mirror comes first: it was fetched because the clone's copy fell short. */
    char *fetched = *place.path ? mirror_folder_for(mirror->mirrors, place.url) : NULL;
    char *own = work_tree ? text_format("%s/%s", work_tree, place.path) : NULL;
    if (!fetched || !open_if_home(home, mirror, fetched, commit)) {
        home->is_users = own && open_if_home(home, mirror, own, commit);
    }
    free(own);
    free(fetched);
    return home->repository || repo_ok(git_repository_open_bare(&home->repository, mirror->path),
                                       "open the repository's mirror", error);
}

void home_close(struct home *home)
{
    git_repository_free(home->repository);
    free(home->alternate);
    *home = (struct home){0};
}

struct git_call home_call(const struct home *home, const char *const *words)
{
    return (struct git_call){.git_folder = git_repository_commondir(home->repository),
                             .words = words,
                             .url = home->url,
                             .alternate = home->alternate};
}

static int note_promisor(const git_config_entry *entry, void *context)
{
    char **remote = context;
    int promises = 0;
    if (text_equal(entry->name, "extensions.partialclone")) {
        *remote = text_copy(entry->value);
    } else if (text_glob("remote.*.promisor", entry->name) &&
               git_config_parse_bool(&promises, entry->value) == 0 && promises) {
        const char *name = entry->name + strlen("remote.");
        *remote = text_copy_part(name, strlen(name) - strlen(".promisor"));
    }
    return *remote != NULL;
}

/* The remote that has promised what a partial clone lacks, or NULL. The caller frees it. */
static char *promisor_of(const struct home *home)
{
    git_config *config = NULL;
    char *remote = NULL;
    if (home->is_users && git_repository_config_snapshot(&config, home->repository) == 0) {
        git_config_foreach(config, note_promisor, &remote);
    }
    git_config_free(config);
    return remote;
}

/* `extent` is the option of `git rev-list` that says which objects of the revisions are wanted. */
static bool fetch_missing(const struct home *home, const char *remote, const char *revisions,
                          const char *extent, struct error *error)
{
    bool ok = true;
    bool lacking = true;
    for (int round = 0; ok && lacking && round < MAX_FETCH_ROUNDS; round++) {
        struct buffer listed = {0};
        struct buffer missing = {0};
        struct git_call list =
            home_call(home, GIT_WORDS("rev-list", "--objects", "--no-object-names", extent,
                                      "--missing=print", revisions, "--"));
        list.long_output = true;
        ok = git_program_run(list, &listed, error);
        for (char *rest = listed.bytes, *line; ok && (line = strsep(&rest, "\n"));) {
            if (line[0] == '?') {
                buffer_format(&missing, "%s\n", line + 1);
            }
        }
        lacking = missing.size > 0;
        /* These are the words with which git itself fetches on demand. No ref changes. */
        struct git_call fetch = home_call(
            home, GIT_WORDS("-c", "fetch.negotiationAlgorithm=noop", "fetch", "--progress",
                            "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no",
                            "--no-auto-gc", "--filter=blob:none", "--stdin", "--", remote));
        fetch.input = &missing;
        ok = ok && (!lacking || git_program_run(fetch, NULL, error));
        buffer_clear(&missing);
        buffer_clear(&listed);
    }
    return ok;
}

bool home_complete(const struct mirror *mirror, struct place place, const git_oid *commit,
                   struct error *error)
{
    struct home home = {0};
    if (!doc_text(mirror->settings, "work_tree")) {
        return true;
    }
    if (!home_open(&home, mirror, place, commit, error)) {
        return false;
    }
    char *remote = promisor_of(&home);
    bool ok = !remote || fetch_missing(&home, remote, repo_id(commit).hex, "--no-walk", error);
    if (ok && remote) {
        char *parents = text_format("%s^@", repo_id(commit).hex);
        fetch_missing(&home, remote, parents, "--no-walk", &(struct error){0});
        free(parents);
    } else if (!ok) {
        error->kind = error->kind == ERROR_MACHINE ? ERROR_MACHINE : ERROR_INPUT;
        error_prefix(error,
                     "this partial clone lacks files of commit %.12s, and its remote did not give "
                     "them; make `git fetch %.100s` work in it, or use a whole clone",
                     repo_id(commit).hex, remote);
    }
    free(remote);
    home_close(&home);
    return ok;
}

void home_complete_trees(const struct home *home, const char *commit)
{
    char *remote = promisor_of(home);
    if (remote) {
        fetch_missing(home, remote, commit, "--filter=blob:none", &(struct error){0});
    }
    free(remote);
}
