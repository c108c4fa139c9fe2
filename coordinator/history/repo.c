#include "coordinator/history/repo.h"

#include <pthread.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

enum {
    CACHE_BYTES = 16 << 20,
    CACHED_TREE_BYTES = 256 << 10,
    WINDOW_BYTES = 16 << 20,
    MAPPED_BYTES = 96 << 20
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

/* What is missing or malformed stays so, however long one waits. */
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
