#include "agent/git.h"

#include <git2.h>
#include <string.h>

#include "agent/task.h"
#include "common/memory.h"
#include "common/system.h"
#include "common/text.h"

#define MODULES_FILE ".gitmodules"
#define ATTRIBUTES_FILE ".gitattributes"
#define CHECK_OUT "check the commit out"

enum {
    READ_BYTES = 256 << 10,
    SMALL_PACK_BYTES = 32 << 10,
    MAX_SMALL_PACKS = 16,
};

/* On first use: starting libgit2 parses the system's certificates, which takes a while. */
static void start_library(void)
{
    static bool started;
    if (!started) {
        started = git_libgit2_init() > 0;
        /* A checkout must not depend on this machine's autocrlf or attributes. */
        for (int level = GIT_CONFIG_LEVEL_PROGRAMDATA; level <= GIT_CONFIG_LEVEL_GLOBAL; level++) {
            git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, level, "");
        }
    }
}

static bool succeeded(int result, const char *action, struct error *error)
{
    if (result >= 0) {
        return true;
    }
    if (lease_interrupted()) {
        return error_set(error, ERROR_STALE, "interrupted");
    }
    const git_error *last = git_error_last();
    const char *message = last ? last->message : "libgit2 gave no reason";
    bool bad_path = strstr(message, "invalid path") || strstr(message, "File name too long");
    return error_set(error, bad_path ? ERROR_INPUT : ERROR_MACHINE, "cannot %s: %s", action,
                     message);
}

static bool feed(git_indexer *indexer, const char *pack_path, struct error *error)
{
    struct file file = {0};
    git_indexer_progress progress = {0};
    char *block = memory_new(READ_BYTES);
    bool ok = file_open(&file, pack_path, FILE_READ, error);
    for (size_t got = READ_BYTES; ok && got == READ_BYTES;) {
        ok =
            file_read(&file, -1, block, READ_BYTES, &got, error) &&
            succeeded(lease_interrupted() ? -1 : git_indexer_append(indexer, block, got, &progress),
                      "read the sources", error);
    }
    free(block);
    file_close(&file);
    return ok && (progress.total_objects == 0 ||
                  succeeded(git_indexer_commit(indexer, &progress), "keep the sources", error));
}

static bool note_if_small(const char *path, const char *name, void *stems, struct error *error)
{
    (void)error;
    if (text_ends(name, ".pack") && files_status(path).size_bytes < SMALL_PACK_BYTES) {
        char *stem = text_copy_part(path, strlen(path) - strlen(".pack"));
        doc_add_text(stems, stem);
        free(stem);
    }
    return true;
}

static int add_to_pack(const git_oid *id, void *builder)
{
    return git_packbuilder_insert(builder, id, NULL);
}

/* Writes one pack with the objects of these, which are named without their endings. Gives its name
 * in that form, which the caller frees, or NULL. */
static char *write_joint_pack(const char *packs, const struct doc *stems)
{
    git_odb *objects = NULL;
    git_repository *repository = NULL;
    git_packbuilder *builder = NULL;
    bool ok = git_odb_new(&objects) == 0;
    DOC_EACH (stem, stems) {
        char *index = text_format("%s.idx", doc_as_text(stem));
        git_odb_backend *pack = NULL;
        ok = ok && git_odb_backend_one_pack(&pack, index) == 0 &&
             git_odb_add_backend(objects, pack, 1) == 0;
        free(index);
    }
    ok = ok && git_repository_wrap_odb(&repository, objects) == 0 &&
         git_packbuilder_new(&builder, repository) == 0 &&
         git_odb_foreach(objects, add_to_pack, builder) == 0 &&
         git_packbuilder_write(builder, packs, 0, NULL, NULL) == 0;
    char *joint = ok ? text_format("%s/pack-%s", packs, git_packbuilder_name(builder)) : NULL;
    git_packbuilder_free(builder);
    git_repository_free(repository);
    git_odb_free(objects);
    return joint;
}

/* Each build adds a pack, and each checkout opens them all, so the small ones are joined now and
 * then. Where that fails they stay as they are. */
static void join_small_packs(const char *packs)
{
    static const char *const ENDINGS[] = {"idx", "pack", "rev"};
    struct doc *stems = doc_new_list();
    struct error ignored;
    bool due =
        files_each(packs, note_if_small, stems, &ignored) && doc_count(stems) > MAX_SMALL_PACKS;
    char *joint = due ? write_joint_pack(packs, stems) : NULL;
    DOC_EACH (stem, stems) {
        /* If the others added nothing to one pack, the joint one has its name. */
        bool replaced = joint && !text_equal(doc_as_text(stem), joint);
        for (size_t i = 0; replaced && i < COUNT_OF(ENDINGS); i++) {
            char *path = text_format("%s.%s", doc_as_text(stem), ENDINGS[i]);
            files_remove(path, &ignored);
            free(path);
        }
    }
    free(joint);
    doc_free(stems);
}

bool git_store_add_pack(const char *store, const char *pack_path, struct error *error)
{
    start_library();
    char *packs = text_format("%s/pack", store);
    git_indexer *indexer = NULL;
    bool ok =
        files_make_folder(packs, error) &&
        succeeded(git_indexer_new(&indexer, packs, 0, NULL, NULL), "keep the sources", error) &&
        feed(indexer, pack_path, error);
    git_indexer_free(indexer);
    if (ok) {
        join_small_packs(packs);
    }
    free(packs);
    return ok;
}

static bool write_line(const char *folder, const char *name, const char *start, const char *rest,
                       struct error *error)
{
    char *line = text_format("%s%s\n", start, rest);
    for (char *letter = line; *letter; letter++) {
        *letter = *letter == SYSTEM_SLASH ? '/' : *letter;
    }
    bool ok = task_write_file(folder, name, line, error);
    free(line);
    return ok;
}

/* By hand, since git_repository_init writes hooks and probes the file system at every build. */
static bool make_git_folder(const char *git_folder, const char *store, struct error *error)
{
    char *info = text_format("%s/objects/info", git_folder);
    char *refs = text_format("%s/refs", git_folder);
    bool ok =
        files_exist(refs) ||
        (files_make_folder(info, error) && write_line(info, "alternates", "", store, error) &&
         write_line(git_folder, "HEAD", "ref: ", "refs/heads/none", error) &&
         write_line(git_folder, "config",
                    "[core]\nrepositoryformatversion = 0\nbare = false\nlongpaths = true\n"
                    /* Else the length of an id would follow from how much this store holds. */
                    "abbrev = 7\n",
                    SYSTEM_HAS_EXECUTE_BIT ? "" : "filemode = false\nsymlinks = false", error) &&
         files_make_folder(refs, error));
    free(refs);
    free(info);
    return ok;
}

static int go_on_unless_interrupted(git_checkout_notify_t why, const char *path,
                                    const git_diff_file *baseline, const git_diff_file *target,
                                    const git_diff_file *present, void *context)
{
    (void)why, (void)path, (void)baseline, (void)target, (void)present, (void)context;
    return lease_interrupted() ? -1 : 0;
}

/* With no `paths`, all of it. */
static bool write_tree(git_repository *repository, const git_object *tree, git_strarray paths,
                       unsigned strategy, struct error *error)
{
    git_checkout_options options;
    git_checkout_options_init(&options, GIT_CHECKOUT_OPTIONS_VERSION);
    options.checkout_strategy = GIT_CHECKOUT_FORCE | strategy;
    options.notify_flags = GIT_CHECKOUT_NOTIFY_UPDATED;
    options.notify_cb = go_on_unless_interrupted;
    options.paths = paths;
    return succeeded(git_checkout_tree(repository, tree, &options), CHECK_OUT, error);
}

/* While that file is there, libgit2 reads it again for each submodule. It fails if the file is
 * malformed, and before 1.6.1 it leaks 20 KB for each key in it, each time. */
static bool write_modules_last(git_repository *repository, const git_object *tree,
                               const char *folder, struct error *error)
{
    char *path = text_format("%s/" MODULES_FILE, folder);
    char *others[] = {"!" MODULES_FILE, "*"};
    char *modules[] = {MODULES_FILE};
    bool has_modules = git_tree_entry_byname((const git_tree *)tree, MODULES_FILE) != NULL;
    bool ok =
        files_remove(path, error) &&
        write_tree(repository, tree, (git_strarray){others, has_modules ? COUNT_OF(others) : 0}, 0,
                   error) &&
        (!has_modules || write_tree(repository, tree, (git_strarray){modules, COUNT_OF(modules)},
                                    GIT_CHECKOUT_DISABLE_PATHSPEC_MATCH, error));
    free(path);
    return ok;
}

bool git_is_real_folder(const char *root, const char *name)
{
    char *path = text_format("%s/%s", root, name);
    bool real = true;
    for (size_t at = strlen(path); real && at > strlen(root); at--) {
        if (path[at] == '/' || path[at] == '\0') {
            path[at] = '\0';
            real = files_link_status(path).kind == FILE_FOLDER;
        }
    }
    free(path);
    return real;
}

static bool is_attributes_file(const git_index_entry *entry)
{
    return entry->mode != GIT_FILEMODE_LINK && entry->mode != GIT_FILEMODE_COMMIT &&
           (text_equal(entry->path, ATTRIBUTES_FILE) ||
            text_ends(entry->path, "/" ATTRIBUTES_FILE));
}

static bool has_attributes_of(git_index *index, git_index *other)
{
    for (size_t i = 0; i < git_index_entrycount(other); i++) {
        const git_index_entry *entry = git_index_get_byindex(other, i);
        if (is_attributes_file(entry)) {
            const git_index_entry *ours = git_index_get_bypath(index, entry->path, 0);
            if (!ours || !git_oid_equal(&ours->id, &entry->id)) {
                return false;
            }
        }
    }
    return true;
}

/* The last build may have put a link in place of one of its folders. */
static bool remove_tracked(const char *folder, const char *name, struct error *error)
{
    const char *slash = strrchr(name, '/');
    char *parent = slash ? text_copy_part(name, (size_t)(slash - name)) : NULL;
    char *path = text_format("%s/%s", folder, name);
    bool ok = (parent && !git_is_real_folder(folder, parent)) || files_remove(path, error);
    free(path);
    free(parent);
    return ok;
}

/* libgit2 takes attributes from the disk and from the index while it changes both, so a path that
 * sorts before .gitattributes would get the last commit's rules, or none. So the new rules go into
 * the index first. If they differ from the old, every file is written again, as in a new clone. */
static bool put_attributes_first(git_repository *repository, const git_tree *tree,
                                 const char *folder, bool *has_any, struct error *error)
{
    git_index *index = NULL;
    git_index *target = NULL;
    bool ok = succeeded(git_repository_index(&index, repository), CHECK_OUT, error) &&
              succeeded(git_index_new(&target), CHECK_OUT, error) &&
              succeeded(git_index_read_tree(target, tree), CHECK_OUT, error);
    bool changed = ok && !(has_attributes_of(index, target) && has_attributes_of(target, index));
    for (size_t i = ok ? git_index_entrycount(index) : 0; ok && i-- > 0;) {
        const git_index_entry *entry = git_index_get_byindex(index, i);
        if (is_attributes_file(entry) || (changed && entry->mode != GIT_FILEMODE_COMMIT)) {
            ok = remove_tracked(folder, entry->path, error);
        }
    }
    ok = ok && (!changed || succeeded(git_index_clear(index), CHECK_OUT, error));
    for (size_t i = 0; ok && i < git_index_entrycount(target); i++) {
        const git_index_entry *entry = git_index_get_byindex(target, i);
        if (is_attributes_file(entry)) {
            *has_any = true;
            ok = succeeded(git_index_add(index, entry), CHECK_OUT, error);
        }
    }
    ok = ok && (!changed || succeeded(git_index_write(index), CHECK_OUT, error));
    git_index_free(target);
    git_index_free(index);
    return ok;
}

/* A build's git may have no LFS filter, and would then call these files modified. */
static bool vouch_for_lfs_files(git_repository *repository, const struct table *lfs,
                                struct error *error)
{
    git_index *index = NULL;
    bool ok = succeeded(git_repository_index(&index, repository), CHECK_OUT, error);
    for (size_t i = 0; ok && i < git_index_entrycount(index); i++) {
        git_index_entry entry = *git_index_get_byindex(index, i);
        if (table_get(lfs, git_oid_tostr_s(&entry.id))) {
            entry.flags |= GIT_INDEX_ENTRY_VALID;
            ok = succeeded(git_index_add(index, &entry), CHECK_OUT, error);
        }
    }
    ok = ok && succeeded(git_index_write(index), CHECK_OUT, error);
    git_index_free(index);
    return ok;
}

static bool write_files(const struct git_checkout *checkout, struct error *error)
{
    const char *folder = checkout->folder;
    git_repository *repository = NULL;
    git_object *target = NULL;
    git_object *tree = NULL;
    git_oid id;
    bool has_attributes = false;
    bool ok =
        succeeded(git_oid_fromstr(&id, checkout->commit), CHECK_OUT, error) &&
        succeeded(git_repository_open_bare(&repository, checkout->git_folder), CHECK_OUT, error) &&
        succeeded(git_repository_set_workdir(repository, folder, 0), CHECK_OUT, error) &&
        succeeded(git_object_lookup(&target, repository, &id, GIT_OBJECT_COMMIT), CHECK_OUT,
                  error) &&
        succeeded(git_object_peel(&tree, target, GIT_OBJECT_TREE), CHECK_OUT, error) &&
        put_attributes_first(repository, (git_tree *)tree, folder, &has_attributes, error) &&
        (!has_attributes || succeeded(smudge_start(checkout->lfs), CHECK_OUT, error)) &&
        write_modules_last(repository, tree, folder, error) &&
        (checkout->lfs->count == 0 || vouch_for_lfs_files(repository, checkout->lfs, error));
    smudge_stop();
    git_object_free(tree);
    git_object_free(target);
    git_repository_free(repository);
    return ok;
}

bool git_store_check_out(const struct git_checkout *checkout, struct error *error)
{
    start_library();
    const char *git_folder = checkout->git_folder;
    char *shallow = text_format("%s/shallow", git_folder);
    /* With these, `git describe` and its like work in a build. */
    bool ok =
        make_git_folder(git_folder, checkout->store, error) && files_remove(shallow, error) &&
        files_make_folder(checkout->folder, error) && write_files(checkout, error) &&
        write_line(git_folder, "HEAD", "", checkout->commit, error) &&
        task_write_file(git_folder, "packed-refs", checkout->tags, error) &&
        (!*checkout->shallow || task_write_file(git_folder, "shallow", checkout->shallow, error)) &&
        write_line(checkout->folder, ".git", "gitdir: ", git_folder, error);
    free(shallow);
    return ok;
}
