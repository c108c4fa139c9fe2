#include "coordinator/history/source.h"

#include <inttypes.h>
#include <string.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/history/ancestry.h"
#include "coordinator/history/mirror.h"
#include "coordinator/history/repo.h"
#include "coordinator/history/submodule.h"
#include "coordinator/history/url.h"

enum {
    MAX_STORE_DEPTH = 24 /* Of folders under .git/modules. */
};

/* The user's own repository */

static bool borrow_store(struct mirror *mirror, const char *git_folder, int depth,
                         struct error *error);

/* A submodule's name may hold slashes, so its store lies at any depth. */
static bool borrow_stores_under(struct mirror *mirror, const char *folder, int depth,
                                struct error *error)
{
    struct doc *names = depth < MAX_STORE_DEPTH ? files_list(folder) : NULL;
    bool is_store = doc_has_text(names, "HEAD") && doc_has_text(names, "objects");
    bool ok = !is_store || borrow_store(mirror, folder, depth, error);
    for (size_t i = 0; ok && !is_store && i < doc_count(names); i++) {
        char *inner = text_format("%s/%s", folder, doc_as_text(doc_at(names, i)));
        ok = borrow_stores_under(mirror, inner, depth + 1, error);
        free(inner);
    }
    doc_free(names);
    return ok;
}

static bool borrow_store(struct mirror *mirror, const char *git_folder, int depth,
                         struct error *error)
{
    char *objects = text_format("%s/objects", git_folder);
    char *modules = text_format("%s/modules", git_folder);
    bool ok = (!files_exist(objects) || mirror_borrow(mirror, objects, error)) &&
              borrow_stores_under(mirror, modules, depth + 1, error);
    free(modules);
    free(objects);
    return ok;
}

static bool remember(struct mirror *mirror, const struct source *source, const char *url,
                     const char *work_tree, struct error *error)
{
    struct doc *settings = doc_new_map();
    char *stored = url_without_secret(url);
    doc_set_text(settings, "url", stored);
    free(stored);
    free(mirror->url);
    mirror->url = text_copy(url);
    doc_set_flag(settings, "local", source->local);
    doc_set_text(settings, "work_tree", work_tree);
    bool ok = mirror_remember(mirror, settings, error);
    doc_free(settings);
    return ok;
}

static bool mirror_workspace(struct mirror *mirror, const char *mirrors,
                             const struct source *source, struct workspace *workspace,
                             struct error *error)
{
    git_repository *own = workspace_repository(workspace);
    const char *shared = git_repository_commondir(own);
    const char *root = workspace_root(workspace);
    char *origin = repo_remote_url(own, "origin");
    /* A linked work tree shares the objects, but has submodules of its own. */
    bool ok = mirror_open_for(mirror, mirrors, shared, source->submodule_urls, error) &&
              borrow_store(mirror, shared, 0, error) &&
              (!git_repository_is_worktree(own) ||
               borrow_store(mirror, git_repository_path(own), 0, error)) &&
              remember(mirror, source, origin ? origin : root, root, error);
    free(origin);
    return ok;
}

static bool pin_own(struct mirror *mirror, const char *mirrors, const struct source *source,
                    struct revision_range range, struct range_ends *ends, struct error *error)
{
    struct workspace *workspace = workspace_open(source->repo, error);
    if (!workspace) {
        error->kind = ERROR_INPUT;
        return false;
    }
    struct commit_id baseline;
    struct commit_id compare;
    range.any_pair = true;
    /* The commit of the work tree is in the pack alone. */
    bool packed = source->pack && repo_parse_id(range.compare, &ends->compare);
    range.compare = packed ? range.baseline : range.compare;
    bool ok = workspace_resolve_range(workspace, range, &baseline, &compare, error) &&
              mirror_workspace(mirror, mirrors, source, workspace, error) &&
              repo_parse_id(baseline.hex, &ends->baseline) &&
              (packed ? pack_file_import(mirror->repository, source->pack, true, error)
                      : repo_parse_id(compare.hex, &ends->compare));
    workspace_free(workspace);
    return ok;
}

/* A fetched repository */

struct lookup {
    struct mirror *mirror;
    const struct source *source;
    struct doc *globs;
};

/* Whether the revision is a full id that is here and allowed, so that no fetch could change it. */
static bool is_settled(const struct lookup *lookup, const char *revision, git_oid *commit)
{
    git_repository *repository = lookup->mirror->repository;
    return repo_parse_id(revision, commit) && repo_has_commit(repository, commit) &&
           (lookup->source->local || refs_reach(repository, lookup->globs, commit));
}

static bool refuse_revision(const struct lookup *lookup, const char *revision, struct error *error)
{
    struct buffer refs = {0};
    DOC_EACH (glob, lookup->globs) {
        buffer_format(&refs, "%s%s", glob_index ? ", " : "", doc_as_text(glob));
    }
    char *shown = url_public(lookup->source->repo);
    error_fill(error, ERROR_INPUT,
               "no revision '%.100s' in %s, or none that its refs (%.300s) reach; check the name, "
               "push the commit, or have the recipe's `refs` widened. A fork's commit is measured "
               "only when a maintainer "
               "comments `/culprit bisect` or `/culprit compare` on its pull request",
               revision, shown, buffer_text(&refs));
    free(shown);
    buffer_clear(&refs);
    return false;
}

/* An unknown revision and a forbidden one get the same error, which reveals no hidden ref. */
static bool resolve_fetched(const struct lookup *lookup, const char *revision, git_oid *commit,
                            struct error *error)
{
    const struct source *source = lookup->source;
    git_repository *repository = lookup->mirror->repository;
    bool full_id = repo_parse_id(revision, commit);
    if (source->local && full_id && !repo_has_commit(repository, commit)) {
        mirror_fetch_commit(lookup->mirror, source->repo, commit, error);
    }
    int result = repo_resolve(repository, revision, commit);
    if (result != 0 && text_starts(revision, "origin/")) {
        result = repo_resolve(repository, revision + strlen("origin/"), commit);
    }
    bool trusted = source->local || (source->pack && full_id);
    return (result == 0 && (trusted || refs_reach(repository, lookup->globs, commit))) ||
           refuse_revision(lookup, revision, error);
}

static bool names_head(const char *revision)
{
    return text_starts(revision, "HEAD") || text_starts(revision, "@") ||
           text_starts(revision, "origin/HEAD");
}

static bool pin_fetched(struct mirror *mirror, const char *mirrors, const struct source *source,
                        struct revision_range range, struct range_ends *ends, struct error *error)
{
    struct lookup lookup = {mirror, source, refs_expand(source->refs)};
    if (source->pull) {
        char *ref = text_format("refs/pull/%" PRId64 "/head", source->pull);
        doc_add_text(lookup.globs, ref);
        free(ref);
    }
    bool head = names_head(range.baseline) || names_head(range.compare);
    bool ok = (source->local || (refs_check_revision(range.baseline, error) &&
                                 refs_check_revision(range.compare, error))) &&
              mirror_open_for(mirror, mirrors, source->repo, source->submodule_urls, error) &&
              remember(mirror, source, source->repo, NULL, error);
    if (ok && !(is_settled(&lookup, range.baseline, &ends->baseline) &&
                is_settled(&lookup, range.compare, &ends->compare))) {
        ok = mirror_fetch(mirror, source->repo, lookup.globs, head, error) &&
             (!source->pack || pack_file_import(mirror->repository, source->pack, false, error)) &&
             resolve_fetched(&lookup, range.baseline, &ends->baseline, error) &&
             resolve_fetched(&lookup, range.compare, &ends->compare, error);
    }
    ok = ok && (!range.merge_base ||
                ancestry_start_at_merge_base(mirror->repository, ends, range.any_pair, error));
    doc_free(lookup.globs);
    return ok;
}

bool source_pin(const char *mirrors, const struct source *source, struct revision_range range,
                struct pinned *pinned, struct error *error)
{
    struct mirror mirror = {0};
    struct range_ends ends = {.baseline_name = range.baseline, .compare_name = range.compare};
    bool own = source->local && !workspace_is_url(source->repo);
    /* The ends' submodules are fetched now, so that a refusal comes before any build. */
    bool ok = (own ? pin_own : pin_fetched)(&mirror, mirrors, source, range, &ends, error) &&
              submodule_gather(&mirror, &ends.compare, error) &&
              submodule_gather(&mirror, &ends.baseline, error);
    if (ok) {
        mirror_hold(&mirror, &ends.baseline);
        mirror_hold(&mirror, &ends.compare);
        *pinned = (struct pinned){
            .repository = text_copy(mirror.name),
            .commit_url = url_commit_page(doc_text(mirror.settings, "url")),
            .baseline = repo_id(&ends.baseline),
            .compare = repo_id(&ends.compare),
        };
    }
    mirror_close(&mirror);
    return ok;
}

void pinned_clear(struct pinned *pinned)
{
    free(pinned->repository);
    free(pinned->commit_url);
    *pinned = (struct pinned){0};
}
