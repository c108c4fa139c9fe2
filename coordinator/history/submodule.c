#include "coordinator/history/submodule.h"

#include <string.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/quantity.h"
#include "common/table.h"
#include "common/text.h"
#include "coordinator/history/home.h"
#include "coordinator/history/mirror.h"
#include "coordinator/history/url.h"

struct place submodule_top(const struct mirror *mirror)
{
    return (struct place){.path = "", .url = mirror->url};
}

/* Whether a glob of `submodule_urls` with this prefix matches. `!` means: leave it empty. */
static bool is_listed(const struct mirror *mirror, const char *prefix, const char *url)
{
    /* A relative URL inherits the project's password, which a glob need not repeat. */
    char *plain = url_without_secret(url);
    bool listed = false;
    DOC_EACH (item, mirror->submodule_urls) {
        const char *glob = doc_as_text(item);
        listed |= text_starts(glob, prefix) && (text_glob(glob + strlen(prefix), url) ||
                                                text_glob(glob + strlen(prefix), plain));
    }
    free(plain);
    return listed;
}

static bool check_gitmodules_size(git_repository *repository, const git_oid *blob,
                                  struct error *error)
{
    const char *doing = "read .gitmodules";
    git_odb *objects = NULL;
    size_t size_bytes = 0;
    git_object_t type;
    bool ok = repo_ok(git_repository_odb(&objects, repository), doing, error) &&
              repo_ok(git_odb_read_header(&size_bytes, &type, objects, blob), doing, error);
    git_odb_free(objects);
    return ok && (size_bytes <= SUBMODULE_MAX_GITMODULES_BYTES ||
                  error_set(error, ERROR_INPUT, ".gitmodules is larger than the limit of %s",
                            quantity_size(SUBMODULE_MAX_GITMODULES_BYTES).text));
}

/* Gives {name: {path, url, update}}. */
static struct doc *read_gitmodules(struct mirror *mirror, const git_oid *blob, struct error *error)
{
    if (!check_gitmodules_size(mirror->repository, blob, error)) {
        return NULL;
    }
    struct commit_id id = repo_id(blob);
    struct git_call call = {
        .git_folder = mirror->path,
        .words = GIT_WORDS("config", "--no-includes", "--null", "--list", "--blob", id.hex)};
    struct buffer out = {0};
    struct doc *named = git_program_run(call, &out, error) ? doc_new_map() : NULL;
    /* Each entry is "submodule.NAME.KEY\nVALUE" and a NUL. */
    for (size_t at = 0, size = 0; named && at < out.size; at += size + 1) {
        char *entry = out.bytes + at;
        size = strlen(entry);
        char *value = strchr(entry, '\n');
        char *key = value ? memrchr(entry, '.', (size_t)(value - entry)) : NULL;
        if (key && text_starts(entry, "submodule.")) {
            *key++ = *value++ = '\0';
            struct doc *fields = doc_get(named, entry);
            doc_set_text(fields ? fields : doc_set_map(named, entry), key, value);
        }
    }
    if (!named && error->kind == ERROR_FAILED) {
        error->kind = ERROR_INPUT;
        error_prefix(error, "cannot read .gitmodules");
    }
    buffer_clear(&out);
    return named;
}

static bool has_part(const char *path, const char *part)
{
    char *wrapped = text_format("/%s/", path);
    bool found = strcasestr(wrapped, part);
    free(wrapped);
    return found;
}

bool submodule_list(struct mirror *mirror, struct place place, const git_oid *commit,
                    struct submodules *list, struct error *error)
{
    git_oid id;
    if (!repo_find(mirror->repository, commit, ".gitmodules", GIT_OBJECT_BLOB, &id)) {
        return true;
    }
    struct doc *named = read_gitmodules(mirror, &id, error);
    if (!named) {
        return false;
    }
    struct table paths = {0}; /* A renamed submodule may have left its old section behind. */
    DOC_EACH_MEMBER (one, named) {
        const char *path = doc_text(one.value, "path");
        char *url = url_resolve(place.url, doc_text_or(one.value, "url", ""));
        if (!path || table_get(&paths, path) || has_part(path, "/../") ||
            has_part(path, "/.git/") || doc_text_is(one.value, "update", "none") ||
            is_listed(mirror, "!", url) ||
            !repo_find(mirror->repository, commit, path, GIT_OBJECT_COMMIT, &id)) {
            free(url);
            continue;
        }
        table_put(&paths, path, one.value);
        *MEMORY_APPEND(list->items, list->count, list->capacity) = (struct submodule){
            .path = text_copy(path),
            .full_path = text_format("%s%s%s", place.path, *place.path ? "/" : "", path),
            .url = url,
            .commit = id,
        };
    }
    table_clear(&paths, NULL);
    doc_free(named);
    return true;
}

void submodules_clear(struct submodules *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].path);
        free(list->items[i].full_path);
        free(list->items[i].url);
    }
    free(list->items);
    *list = (struct submodules){0};
}

static bool check_allowed(const struct mirror *mirror, const struct submodule *submodule,
                          struct error *error)
{
    /* Dots, plain or escaped, would lead out of the folder that a glob allows. */
    bool escapes = has_part(submodule->url, "/../") || strcasestr(submodule->url, "%2e");
    if (doc_flag(mirror->settings, "local") ||
        (!escapes && is_listed(mirror, "", submodule->url))) {
        return true;
    }
    char *shown = url_public(submodule->url);
    error_fill(error, ERROR_INPUT,
               "the submodule %s comes from %s, which the project does not allow; an admin can add "
               "that URL to `submodule_urls`, or add it with ! in front to leave the folder empty",
               submodule->full_path, shown);
    free(shown);
    return false;
}

/* A submodule that was cloned by hand keeps its objects in its own folder. */
static bool borrow_checked_out(struct mirror *mirror, const struct submodule *submodule,
                               struct error *error)
{
    const char *work_tree = doc_text(mirror->settings, "work_tree");
    if (!work_tree) {
        return true;
    }
    char *objects = text_format("%s/%s/.git/objects", work_tree, submodule->full_path);
    bool ok = !files_exist(objects) || mirror_borrow(mirror, objects, error);
    free(objects);
    return ok;
}

bool submodule_borrow(struct mirror *mirror, const char *url, const git_oid *commit,
                      struct error *error)
{
    struct mirror own = {0};
    if (!mirror_open_for(&own, mirror->mirrors, url, NULL, error)) {
        return false;
    }
    struct doc *globs = refs_expand(NULL);
    bool ok =
        repo_has_commit(own.repository, commit) || mirror_fetch(&own, url, globs, false, error);
    if (ok && !repo_has_commit(own.repository, commit) &&
        !mirror_fetch_commit(&own, url, commit, error)) {
        /* The server has just answered, so it is the commit that is gone. */
        error->kind = error->kind == ERROR_FAILED ? ERROR_INPUT : error->kind;
        ok = false;
    }
    if (ok) {
        mirror_hold(&own, commit);
        char *objects = text_format("%s/objects", own.path);
        ok = text_equal(own.name, mirror->name) || mirror_borrow(mirror, objects, error);
        free(objects);
    }
    doc_free(globs);
    mirror_close(&own);
    return ok;
}

bool submodule_fetch(struct mirror *mirror, const struct submodule *submodule, struct error *error)
{
    return check_allowed(mirror, submodule, error) &&
           submodule_borrow(mirror, submodule->url, &submodule->commit, error);
}

bool submodule_obtain(struct mirror *mirror, const struct submodule *submodule,
                      const git_oid *commit, struct error *error)
{
    if (!check_allowed(mirror, submodule, error)) {
        return false;
    }
    if (!repo_has_commit(mirror->repository, commit) &&
        !borrow_checked_out(mirror, submodule, error)) {
        return false;
    }
    return repo_has_commit(mirror->repository, commit) ||
           submodule_borrow(mirror, submodule->url, commit, error) ||
           error_wrap(error,
                      "the submodule %s is needed at %.12s (if the build can do without it, list "
                      "its URL with ! in front in `submodule_urls`)",
                      submodule->full_path, repo_id(commit).hex);
}

struct tour {
    struct mirror *mirror;
    submodule_visitor *visit;
    void *context;
    size_t count; /* Of those listed so far. */
};

static bool admit(struct tour *tour, const struct submodules *list, int depth, struct error *error)
{
    static const char REMEDY[] = "leave some empty with ! in `submodule_urls`";
    if (list->count > 0 && depth > SUBMODULE_MAX_DEPTH) {
        return error_set(error, ERROR_INPUT,
                         "submodules are nested more than %d deep at %.500s; %s",
                         SUBMODULE_MAX_DEPTH, list->items[0].full_path, REMEDY);
    }
    tour->count += list->count;
    return tour->count <= SUBMODULE_MAX_COUNT ||
           error_set(error, ERROR_INPUT, "the commit has more than %d submodules; %s",
                     SUBMODULE_MAX_COUNT, REMEDY);
}

static bool tour_level(struct tour *tour, struct place place, const git_oid *commit, int depth,
                       struct error *error)
{
    struct submodules list = {0};
    bool ok = submodule_list(tour->mirror, place, commit, &list, error) &&
              admit(tour, &list, depth, error);
    for (size_t i = 0; ok && i < list.count; i++) {
        const struct submodule *one = &list.items[i];
        struct place inner = {one->full_path, one->url};
        ok = submodule_obtain(tour->mirror, one, &one->commit, error) &&
             home_complete(tour->mirror, inner, &one->commit, error) &&
             (!tour->visit || tour->visit(one, depth, tour->context, error)) &&
             tour_level(tour, inner, &one->commit, depth + 1, error);
    }
    submodules_clear(&list);
    return ok;
}

bool submodule_each(struct mirror *mirror, const git_oid *commit, submodule_visitor *visit,
                    void *context, struct error *error)
{
    struct tour tour = {mirror, visit, context, 0};
    return tour_level(&tour, submodule_top(mirror), commit, 1, error);
}

bool submodule_gather(struct mirror *mirror, const git_oid *commit, struct error *error)
{
    return home_complete(mirror, submodule_top(mirror), commit, error) &&
           submodule_each(mirror, commit, NULL, NULL, error);
}
