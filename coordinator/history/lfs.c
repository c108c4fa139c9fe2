#include "coordinator/history/lfs.h"

#include <git2/sys/repository.h>
#include <string.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/history/pack.h"
#include "coordinator/history/repo.h"
#include "coordinator/history/url.h"

#define OID_KEY "\noid sha256:"
#define SIZE_KEY "\nsize "

enum {
    MAX_POINTER_BYTES = 1024 /* From LFS's specification. */
};

static const char DOING[] = "look for files in Git LFS";

/* A cheap test first, since most repositories do not use LFS. */
static bool mentions_lfs(git_repository *repository, const git_oid *id, int depth,
                         struct oid_set *seen)
{
    static const char FILTER[] = "filter=lfs";
    git_tree *tree = NULL;
    if (depth > PACK_MAX_FOLDER_DEPTH || !oid_set_add(seen, id) ||
        git_tree_lookup(&tree, repository, id) != 0) {
        return false;
    }
    const git_tree_entry *entry = git_tree_entry_byname(tree, ".gitattributes");
    git_blob *blob = NULL;
    bool found = entry && git_blob_lookup(&blob, repository, git_tree_entry_id(entry)) == 0 &&
                 memmem(git_blob_rawcontent(blob), git_blob_rawsize(blob), FILTER, strlen(FILTER));
    git_blob_free(blob);
    for (size_t i = 0; !found && (entry = git_tree_entry_byindex(tree, i)); i++) {
        found = git_tree_entry_type(entry) == GIT_OBJECT_TREE &&
                mentions_lfs(repository, git_tree_entry_id(entry), depth + 1, seen);
    }
    git_tree_free(tree);
    return found;
}

static bool read_pointer(git_odb *objects, const git_oid *id, struct lfs_file *file)
{
    size_t size = 0;
    git_object_t type;
    git_odb_object *blob = NULL;
    if (git_odb_read_header(&size, &type, objects, id) != 0 || size >= MAX_POINTER_BYTES ||
        git_odb_read(&blob, objects, id) != 0) {
        return false;
    }
    char *text = text_copy_part(git_odb_object_data(blob), size);
    const char *oid = strstr(text, OID_KEY);
    const char *bytes = strstr(text, SIZE_KEY);
    oid = oid ? oid + strlen(OID_KEY) : "";
    bool is_pointer = text_starts(text, "version https://") && bytes &&
                      strspn(oid, "0123456789abcdef") == LFS_OID_DIGITS;
    if (is_pointer) {
        *file = (struct lfs_file){.pointer = *id,
                                  .size_bytes = strtoll(bytes + strlen(SIZE_KEY), NULL, 10)};
        memcpy(file->oid, oid, LFS_OID_DIGITS);
    }
    free(text);
    git_odb_object_free(blob);
    return is_pointer;
}

/* The paths that a key of the commit's .lfsconfig lists; NULL if there are none. */
static git_pathspec *configured_paths(const struct mirror *mirror, const git_oid *commit,
                                      const char *key)
{
    git_oid id;
    if (!repo_find(mirror->repository, commit, ".lfsconfig", GIT_OBJECT_BLOB, &id)) {
        return NULL;
    }
    struct commit_id blob = repo_id(&id);
    struct buffer value = {0};
    struct git_call call = {
        .git_folder = mirror->path,
        .words = GIT_WORDS("config", "--no-includes", "--blob", blob.hex, "--get", key)};
    git_program_run(call, &value, &(struct error){0});
    git_strarray patterns = {0};
    size_t capacity = 0;
    for (char *rest = value.bytes, *pattern; (pattern = strsep(&rest, ",\n"));) {
        pattern += strspn(pattern, " /");
        if (*pattern) {
            *MEMORY_APPEND(patterns.strings, patterns.count, capacity) = pattern;
        }
    }
    git_pathspec *paths = NULL;
    if (patterns.count > 0) {
        git_pathspec_new(&paths, &patterns);
    }
    free(patterns.strings);
    buffer_clear(&value);
    return paths;
}

bool lfs_list(const struct mirror *mirror, const git_oid *commit, struct lfs_files *files,
              struct error *error)
{
    git_tree *tree = repo_tree_of(mirror->repository, commit);
    struct oid_set seen = {0};
    bool used = tree && mentions_lfs(mirror->repository, git_tree_id(tree), 0, &seen);
    oid_set_clear(&seen);
    git_tree_free(tree);
    if (!used) {
        return true;
    }
    /* libgit2 reads attributes from a repository's index, so this commit gets both of its own. */
    git_repository *repository = NULL;
    git_index *index = NULL;
    git_odb *objects = NULL;
    bool ok = repo_ok(git_repository_open_bare(&repository, mirror->path), DOING, error) &&
              repo_ok(git_repository_odb(&objects, repository), DOING, error) &&
              repo_ok(git_index_new(&index), DOING, error);
    tree = ok ? repo_tree_of(repository, commit) : NULL;
    ok = ok && repo_ok(tree ? git_index_read_tree(index, tree) : -1, DOING, error) &&
         repo_ok(git_repository_set_index(repository, index), DOING, error);
    git_pathspec *included = configured_paths(mirror, commit, "lfs.fetchinclude");
    git_pathspec *excluded = configured_paths(mirror, commit, "lfs.fetchexclude");
    for (size_t i = 0; ok && i < git_index_entrycount(index); i++) {
        const git_index_entry *entry = git_index_get_byindex(index, i);
        struct lfs_file file;
        const char *filter = NULL;
        if (!S_ISREG(entry->mode) || !read_pointer(objects, &entry->id, &file) ||
            (included && !git_pathspec_matches_path(included, 0, entry->path)) ||
            (excluded && git_pathspec_matches_path(excluded, 0, entry->path))) {
            continue;
        }
        ok = repo_ok(git_attr_get(&filter, repository,
                                  GIT_ATTR_CHECK_INDEX_ONLY | GIT_ATTR_CHECK_NO_SYSTEM, entry->path,
                                  "filter"),
                     DOING, error);
        if (ok && GIT_ATTR_HAS_VALUE(filter) && text_equal(filter, "lfs")) {
            file.path = text_copy(entry->path);
            *MEMORY_APPEND(files->items, files->count, files->capacity) = file;
        }
    }
    git_pathspec_free(excluded);
    git_pathspec_free(included);
    git_tree_free(tree);
    git_index_free(index);
    git_odb_free(objects);
    git_repository_free(repository);
    return ok;
}

void lfs_files_clear(struct lfs_files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        free(files->items[i].path);
    }
    free(files->items);
    *files = (struct lfs_files){0};
}

static char *find_content(const struct home *home, const struct lfs_file *file)
{
    char *storage = repo_setting(home->repository, "lfs.storage");
    char *folder =
        files_path_from(git_repository_commondir(home->repository), storage ? storage : "lfs");
    char *path =
        text_format("%s/objects/%.2s/%.2s/%s", folder, file->oid, file->oid + 2, file->oid);
    free(folder);
    free(storage);
    struct file_status status = files_status(path);
    if (status.kind == FILE_REGULAR && status.size_bytes == file->size_bytes) {
        return path;
    }
    free(path);
    return NULL;
}

/* A mirror takes the server's address from the .lfsconfig of the remote's HEAD, which `git lfs`
 * reads by itself. So no commit that a lab's user sends can point the lab at another server. */
static bool fetch(const struct home *home, const git_oid *commit, struct error *error)
{
    if (!git_program_run(home_call(home, GIT_WORDS("lfs", "version")), NULL, error)) {
        return error_set(error, ERROR_INPUT,
                         "git-lfs is not installed on the coordinator's machine");
    }
    char *url = url_without_secret(home->url);
    char *origin = text_format("remote.origin.url=%s", url);
    struct doc *words = doc_new_list();
    if (home->is_users) {
        const char *work_tree = git_repository_workdir(home->repository);
        if (work_tree) {
            doc_add_text(words, "--work-tree");
            doc_add_text(words, work_tree);
        }
    } else {
        doc_add_text(words, "-c");
        doc_add_text(words, origin);
        const char *refspec = "+HEAD:" MIRROR_OWN_REFS "head";
        git_program_run(
            home_call(home, GIT_WORDS("fetch", "--progress", "--no-tags", "--", url, refspec)),
            NULL, &(struct error){0});
    }
    char *remote = home->is_users ? repo_main_remote(home->repository) : text_copy("origin");
    struct commit_id id = repo_id(commit);
    const char *const rest[] = {"lfs", "fetch", "--include=", "--exclude=", remote, id.hex};
    for (size_t i = 0; i < COUNT_OF(rest); i++) {
        doc_add_text(words, rest[i]);
    }
    /* Without progress, a long download would pass for a silent git. */
    struct git_call call = home_call(
        home, GIT_WORDS("-c", "lfs.forceprogress=true", "-c", "lfs.fetchrecentalways=false"));
    call.more_words = words;
    bool ok = remote ? git_program_run(call, NULL, error)
                     : error_set(error, ERROR_INPUT, "the clone lacks it and has no remote");
    doc_free(words);
    free(remote);
    free(origin);
    free(url);
    return ok;
}

char *lfs_obtain(const struct home *home, const git_oid *commit, const struct lfs_file *file,
                 struct error *error)
{
    char *path = find_content(home, file);
    if (path) {
        return path;
    }
    /* A fetch that fails over another file may still have brought this one. */
    bool fetched = fetch(home, commit, error);
    path = find_content(home, file);
    if (!path) {
        if (fetched) {
            error_fill(error, ERROR_INPUT, "`git lfs fetch` did not bring it");
        }
        error->kind = ERROR_INPUT;
        error_prefix(error,
                     "%.200s is in Git LFS, and its content at %.12s cannot be had; make `git lfs "
                     "fetch` work for that commit, or, if the benchmark needs no LFS file, add "
                     "--env " PACK_SKIP_LFS "=1",
                     file->path, repo_id(commit).hex);
    }
    return path;
}
