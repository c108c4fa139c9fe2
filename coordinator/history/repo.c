#include "coordinator/history/repo.h"

#include <pthread.h>
#include <string.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    CACHE_BYTES = 16 << 20,
    CACHED_TREE_BYTES = 256 << 10,
    WINDOW_BYTES = 16 << 20,
    MAPPED_BYTES = 96 << 20,
    FIRST_CAPACITY = 64,
    CHUNK_BYTES = 256 << 10,
};

/* For LeakSanitizer. libgit2 1.5 leaks whenever a pattern fails to match, as in `:/text`, or on
 * opening a repository with extensions. A lab's mirrors meet neither. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libpcre2-8.so\n";
}

static void start_once(void)
{
    git_libgit2_init();
    /* The defaults would let one long history fill hundreds of megabytes. */
    git_libgit2_opts(GIT_OPT_SET_CACHE_MAX_SIZE, (ssize_t)CACHE_BYTES);
    git_libgit2_opts(GIT_OPT_SET_CACHE_OBJECT_LIMIT, GIT_OBJECT_COMMIT, (size_t)0);
    /* A folder of submodules is looked up for each of them. The default keeps only tiny ones. */
    git_libgit2_opts(GIT_OPT_SET_CACHE_OBJECT_LIMIT, GIT_OBJECT_TREE, (size_t)CACHED_TREE_BYTES);
    git_libgit2_opts(GIT_OPT_SET_MWINDOW_SIZE, (size_t)WINDOW_BYTES);
    git_libgit2_opts(GIT_OPT_SET_MWINDOW_MAPPED_LIMIT, (size_t)MAPPED_BYTES);
    /* Objects are hashed on arrival, here and on the agent; zlib's checksum guards the disk. */
    git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
    /* These do not affect reading, but an older libgit2 has not heard of them. */
    const char *extensions[] = {"partialclone", "preciousobjects", "relativeworktrees",
                                "worktreeconfig"};
    git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, extensions, COUNT_OF(extensions));
}

void repo_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
}

const char *repo_last_error(void)
{
    const git_error *last = git_error_last();
    return last && last->message ? last->message : "libgit2 gave no reason";
}

/* A missing or malformed object is bad input, since retrying would not help. */
static bool is_fault_of_data(int result)
{
    const git_error *last = git_error_last();
    int part = last ? last->klass : GIT_ERROR_NONE;
    return result == GIT_ENOTFOUND || part == GIT_ERROR_INVALID || part == GIT_ERROR_OBJECT ||
           part == GIT_ERROR_TREE;
}

bool repo_ok(int result, const char *doing, struct error *error)
{
    return result >= 0 || error_set(error, is_fault_of_data(result) ? ERROR_FAILED : ERROR_MACHINE,
                                    "cannot %s: %s", doing, repo_last_error());
}

struct commit_id repo_id(const git_oid *oid)
{
    struct commit_id id;
    git_oid_tostr(id.hex, sizeof id.hex, oid);
    return id;
}

bool repo_parse_id(const char *hex, git_oid *oid)
{
    return hex && text_is_hex(hex, COMMIT_ID_DIGITS) && git_oid_fromstr(oid, hex) == 0;
}

char *repo_setting(git_repository *repository, const char *key)
{
    git_config *config = NULL;
    const char *value = NULL;
    bool found = git_repository_config_snapshot(&config, repository) == 0 &&
                 git_config_get_string(&value, config, key) == 0;
    char *copy = found ? text_copy(value) : NULL;
    git_config_free(config);
    return copy;
}

/* Not git_remote_lookup: libgit2 1.5 leaks 20 KiB for each setting that a pattern fails to match.
 */
char *repo_remote_url(git_repository *repository, const char *name)
{
    char *key = text_format("remote.%s.url", name);
    char *url = repo_setting(repository, key);
    free(key);
    return url;
}

static int note_remote(const git_config_entry *entry, void *context)
{
    char **remote = context;
    if (text_glob("remote.*.url", entry->name) &&
        (!*remote || text_equal(entry->name, "remote.origin.url"))) {
        const char *name = entry->name + strlen("remote.");
        free(*remote);
        *remote = text_copy_part(name, strlen(name) - strlen(".url"));
    }
    return 0;
}

char *repo_main_remote(git_repository *repository)
{
    git_config *config = NULL;
    char *remote = NULL;
    if (git_repository_config_snapshot(&config, repository) == 0) {
        git_config_foreach(config, note_remote, &remote);
    }
    git_config_free(config);
    return remote;
}

bool repo_has_commit(git_repository *repository, const git_oid *commit)
{
    git_commit *found = NULL;
    bool present = git_commit_lookup(&found, repository, commit) == 0;
    git_commit_free(found);
    return present;
}

git_tree *repo_tree_of(git_repository *repository, const git_oid *commit)
{
    git_commit *found = NULL;
    git_tree *tree = NULL;
    bool ok =
        git_commit_lookup(&found, repository, commit) == 0 && git_commit_tree(&tree, found) == 0;
    git_commit_free(found);
    return ok ? tree : NULL;
}

bool repo_find(git_repository *repository, const git_oid *commit, const char *path,
               git_object_t type, git_oid *found)
{
    git_tree *tree = repo_tree_of(repository, commit);
    git_tree_entry *entry = NULL;
    bool present = tree && git_tree_entry_bypath(&entry, tree, path) == 0 &&
                   git_tree_entry_type(entry) == type;
    if (present) {
        *found = *git_tree_entry_id(entry);
    }
    git_tree_entry_free(entry);
    git_tree_free(tree);
    return present;
}

int repo_resolve(git_repository *repository, const char *revision, git_oid *commit)
{
    /* libgit2 before 1.7 does not know that a lone @ is HEAD. */
    bool short_head = revision[0] == '@' && strchr("~^", revision[1]);
    char *spelled = text_format("%s%s", short_head ? "HEAD" : "", revision + short_head);
    git_object *named = NULL;
    git_object *peeled = NULL;
    int result = git_revparse_single(&named, repository, spelled);
    if (result == 0 && git_object_peel(&peeled, named, GIT_OBJECT_COMMIT) != 0) {
        result = GIT_EPEEL;
    }
    if (result == 0) {
        *commit = *git_object_id(peeled);
    }
    git_object_free(peeled);
    git_object_free(named);
    free(spelled);
    return result;
}

/* An id is a hash already. The zero id, which no object has, marks a free slot. */
static git_oid *slot_for(const struct oid_set *set, const git_oid *oid)
{
    size_t at = 0;
    memcpy(&at, oid->id, sizeof at);
    for (;; at++) {
        git_oid *slot = &set->slots[at & (set->capacity - 1)];
        if (git_oid_is_zero(slot) || git_oid_equal(slot, oid)) {
            return slot;
        }
    }
}

static void grow(struct oid_set *set)
{
    struct oid_set old = *set;
    set->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    set->slots = memory_array(set->capacity, sizeof *set->slots);
    for (size_t i = 0; i < old.capacity; i++) {
        if (!git_oid_is_zero(&old.slots[i])) {
            *slot_for(set, &old.slots[i]) = old.slots[i];
        }
    }
    free(old.slots);
}

bool oid_set_add(struct oid_set *set, const git_oid *oid)
{
    if (2 * set->count >= set->capacity) {
        grow(set);
    }
    git_oid *slot = slot_for(set, oid);
    if (!git_oid_is_zero(slot)) {
        return false;
    }
    *slot = *oid;
    set->count++;
    return true;
}

bool oid_set_has(const struct oid_set *set, const git_oid *oid)
{
    return set->count > 0 && !git_oid_is_zero(slot_for(set, oid));
}

void oid_set_clear(struct oid_set *set)
{
    free(set->slots);
    *set = (struct oid_set){0};
}

struct output {
    struct file file;
    struct buffer waiting; /* libgit2 hands over a few bytes at a time. */
    struct error *error;
    bool failed;
};

static bool flush(struct output *output)
{
    output->failed =
        !file_write(&output->file, -1, output->waiting.bytes, output->waiting.size, output->error);
    buffer_truncate(&output->waiting, 0);
    return !output->failed;
}

static int write_part(void *bytes, size_t size, void *context)
{
    struct output *output = context;
    buffer_add(&output->waiting, bytes, size);
    return output->waiting.size < CHUNK_BYTES || flush(output) ? 0 : -1;
}

bool pack_file_write(git_packbuilder *builder, const char *path, struct error *error)
{
    struct output output = {.error = error};
    if (!file_open(&output.file, path, FILE_CREATE, error)) {
        return false;
    }
    int result = git_packbuilder_foreach(builder, write_part, &output);
    bool ok = !output.failed && repo_ok(result, "write a pack", error) && flush(&output);
    buffer_clear(&output.waiting);
    file_close(&output.file);
    return ok;
}

static bool refuse_pack(struct error *error)
{
    return error_set(error, ERROR_INPUT,
                     "the lab cannot use your unpushed commits (%s); they must build on commits "
                     "that the project has, so fetch from it and rebase, or push them",
                     repo_last_error());
}

static bool feed(git_indexer *indexer, struct file *file, struct error *error)
{
    git_indexer_progress progress = {0};
    char *chunk = memory_new(CHUNK_BYTES);
    bool ok = true;
    for (size_t got = CHUNK_BYTES; ok && got == CHUNK_BYTES;) {
        ok = file_read(file, -1, chunk, CHUNK_BYTES, &got, error) &&
             (git_indexer_append(indexer, chunk, got, &progress) == 0 || refuse_pack(error));
    }
    free(chunk);
    return ok && (git_indexer_commit(indexer, &progress) == 0 || refuse_pack(error));
}

bool pack_file_import(git_repository *repository, const char *path, bool trusted,
                      struct error *error)
{
    const char *doing = "store the unpushed commits";
    git_indexer_options options;
    git_indexer_options_init(&options, GIT_INDEXER_OPTIONS_VERSION);
    options.verify = !trusted; /* In libgit2 1.5, verifying leaks each object that was known. */
    char *folder = text_format("%sobjects/pack", git_repository_path(repository));
    struct file file = {0};
    git_odb *objects = NULL;
    git_indexer *indexer = NULL;
    bool ok = file_open(&file, path, FILE_READ, error) &&
              repo_ok(git_repository_odb(&objects, repository), doing, error) &&
              repo_ok(git_indexer_new(&indexer, folder, 0, objects, &options), doing, error) &&
              feed(indexer, &file, error) && repo_ok(git_odb_refresh(objects), doing, error);
    git_indexer_free(indexer);
    git_odb_free(objects);
    file_close(&file);
    free(folder);
    return ok;
}

/* Differences */

enum {
    MAX_PATH_BYTES = 4096
};

struct walk {
    git_repository *repository;
    repo_visitor *visit;
    void *context;
    struct buffer path; /* Empty, or ends in a slash. */
};

static bool walk_trees(struct walk *walk, const git_tree *before, const git_tree *after);

static bool is_folder(const git_tree_entry *entry)
{
    return git_tree_entry_type(entry) == GIT_OBJECT_TREE;
}

static bool open_folder(const struct walk *walk, const git_tree_entry *entry, git_tree **tree)
{
    return !entry || git_tree_lookup(tree, walk->repository, git_tree_entry_id(entry)) == 0;
}

static bool walk_entries(struct walk *walk, const git_tree_entry *old, const git_tree_entry *new)
{
    if (old && new &&is_folder(old) != is_folder(new)) {
        return walk_entries(walk, old, NULL) && walk_entries(walk, NULL, new);
    }
    if (old && new &&git_oid_equal(git_tree_entry_id(old), git_tree_entry_id(new)) &&
        git_tree_entry_filemode(old) == git_tree_entry_filemode(new)) {
        return true;
    }
    const git_tree_entry *either = new ? new : old;
    size_t outer_size = walk->path.size;
    buffer_format(&walk->path, "%s%s", git_tree_entry_name(either), is_folder(either) ? "/" : "");
    enum repo_verdict verdict = walk->visit(walk->context, walk->path.bytes, old, new);
    git_tree *before = NULL;
    git_tree *after = NULL;
    bool goes_on =
        verdict == REPO_PASS || (verdict == REPO_ENTER && walk->path.size < MAX_PATH_BYTES &&
                                 open_folder(walk, old, &before) &&
                                 open_folder(walk, new, &after) && walk_trees(walk, before, after));
    git_tree_free(before);
    git_tree_free(after);
    buffer_truncate(&walk->path, outer_size);
    return goes_on;
}

static const git_tree_entry *namesake(const git_tree *tree, const git_tree_entry *entry)
{
    return tree ? git_tree_entry_byname(tree, git_tree_entry_name(entry)) : NULL;
}

static bool walk_trees(struct walk *walk, const git_tree *before, const git_tree *after)
{
    for (size_t i = 0; after && i < git_tree_entrycount(after); i++) {
        const git_tree_entry *entry = git_tree_entry_byindex(after, i);
        if (!walk_entries(walk, namesake(before, entry), entry)) {
            return false;
        }
    }
    for (size_t i = 0; before && i < git_tree_entrycount(before); i++) {
        const git_tree_entry *entry = git_tree_entry_byindex(before, i);
        if (!namesake(after, entry) && !walk_entries(walk, entry, NULL)) {
            return false;
        }
    }
    return true;
}

bool repo_each_difference(git_repository *repository, const char *prefix, const git_tree *before,
                          const git_tree *after, repo_visitor *visit, void *context)
{
    struct walk walk = {repository, visit, context, {0}};
    buffer_format(&walk.path, "%s%s", prefix, *prefix ? "/" : "");
    bool whole = walk_trees(&walk, before, after);
    buffer_clear(&walk.path);
    return whole;
}
