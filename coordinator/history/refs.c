#include "coordinator/history/refs.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/history/mirror.h"

struct doc *refs_expand(const struct doc *refs)
{
    struct doc *globs = doc_new_list();
    DOC_EACH (ref, refs) {
        const char *glob = doc_as_text(ref);
        char *full =
            text_format("%s%s", text_starts(glob, "refs/") ? "" : "refs/heads/", glob ? glob : "");
        doc_add_text(globs, full);
        free(full);
    }
    if (doc_count(globs) == 0) {
        doc_add_text(globs, "refs/heads/*");
        doc_add_text(globs, "refs/tags/*");
    }
    return globs;
}

static bool are_steps(const char *rest)
{
    while (*rest) {
        if (text_starts(rest, "^{}") || text_starts(rest, "^{commit}")) {
            rest = strchr(rest, '}') + 1;
        } else if (*rest == '~' || *rest == '^') {
            rest += 1 + strspn(rest + 1, "0123456789");
        } else {
            return false;
        }
    }
    return true;
}

bool refs_check_revision(const char *revision, struct error *error)
{
    repo_start();
    int name_size = (int)strcspn(revision, "~^");
    char *as_branch = text_format("refs/heads/%.*s", name_size, revision);
    int valid = 0;
    bool ok = strlen(revision) <= REFS_MAX_REVISION_BYTES && revision[0] != '-' &&
              git_reference_name_is_valid(&valid, as_branch) == 0 && valid &&
              are_steps(revision + name_size);
    free(as_branch);
    return ok || error_set(error, ERROR_INPUT,
                           "a lab does not take the revision '%.100s'; give a commit id, branch or "
                           "tag, with ~N or ^N if you like",
                           revision);
}

struct tips {
    git_oid *commits;
    size_t count, capacity;
};

/* Stops, and gives true, at a ref that is `wanted` itself. */
static bool add_tips(git_repository *repository, const char *glob, const git_oid *wanted,
                     struct tips *tips)
{
    /* libgit2's globs have more syntax than ours, so it is given only the plain start. */
    char *start = text_format("%.*s*", (int)strcspn(glob, "*?[\\"), glob);
    git_reference_iterator *refs = NULL;
    bool listed = git_reference_iterator_glob_new(&refs, repository, start) == 0;
    bool found = false;
    for (git_reference *ref = NULL; listed && !found && git_reference_next(&ref, refs) == 0;) {
        const char *name = git_reference_name(ref);
        git_object *tip = NULL;
        if (text_glob(glob, name) && !text_starts(name, MIRROR_OWN_REFS) &&
            git_reference_peel(&tip, ref, GIT_OBJECT_COMMIT) == 0) {
            *MEMORY_APPEND(tips->commits, tips->count, tips->capacity) = *git_object_id(tip);
            found = git_oid_equal(git_object_id(tip), wanted);
        }
        git_object_free(tip);
        git_reference_free(ref);
    }
    git_reference_iterator_free(refs);
    free(start);
    return found;
}

bool refs_reach(git_repository *repository, const struct doc *globs, const git_oid *commit)
{
    struct tips tips = {0};
    bool reached = false;
    DOC_EACH (glob, globs) {
        reached = reached || add_tips(repository, doc_as_text(glob), commit, &tips);
    }
    reached = reached || (tips.count > 0 && git_graph_reachable_from_any(
                                                repository, commit, tips.commits, tips.count) == 1);
    free(tips.commits);
    return reached;
}
