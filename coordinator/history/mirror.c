#include "coordinator/history/mirror.h"

#include <ctype.h>
#include <string.h>

#include "common/files.h"
#include "common/hash.h"
#include "common/lock.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/history/git_program.h"
#include "coordinator/history/url.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-"
#define REMOTE_HEAD MIRROR_OWN_REFS "head"
#define SETTINGS_FILE "culprit.json"
#define ALTERNATES_FILE "objects/info/alternates"

enum {
    SMALL_FILE_BYTES = 16 << 20,
    LABEL_LETTERS = 16
};

static const char CONFIG[] =
    "[core]\n\trepositoryformatversion = 0\n\tbare = true\n"
    /* Packs for agents hold one tree, in which deltas cost much time and save little. libgit2
     * tries none for objects larger than this setting. */
    "[pack]\n\tdeltaCacheSize = 1\n"
    "[gc]\n\tautoDetach = false\n\tpruneExpire = never\n"
    "[fetch]\n\twriteCommitGraph = true\n"
    "[maintenance]\n\tautoDetach = false\n";

/* The end of the source's name, for people, and a hash of the whole. */
static char *name_for(const char *source)
{
    size_t end = strlen(source);
    end -= text_ends(source, "/");
    end -= end >= 4 && text_starts(source + end - 4, ".git") ? 4 : 0;
    end -= end > 0 && source[end - 1] == '/';
    const char *slash = memrchr(source, '/', end);
    struct buffer name = {0};
    for (const char *at = slash ? slash : source; at < source + end; at++) {
        if (isascii(*at) && isalnum(*at) && name.size < LABEL_LETTERS) {
            buffer_add_char(&name, (char)tolower(*at));
        }
    }
    buffer_format(&name, "%s%.16s", name.size ? "-" : "", hash_bytes(source, strlen(source)).hex);
    return buffer_release(&name);
}

/* A file that is absent reads as empty. */
static bool read_small(const struct mirror *mirror, const char *name, struct buffer *out,
                       struct error *error)
{
    char *path = text_format("%s/%s", mirror->path, name);
    struct error failure = {0};
    bool ok = files_read(path, SMALL_FILE_BYTES, out, &failure) ||
              failure.kind == ERROR_NOT_FOUND ||
              error_set(error, ERROR_MACHINE, "%s", failure.message);
    free(path);
    return ok;
}

static bool write_small(const char *folder, const char *name, const char *text, struct error *error)
{
    char *path = text_format("%s/%s", folder, name);
    bool ok = files_write(path, text, strlen(text), 0600, error);
    free(path);
    return ok;
}

static struct lock *lock_for(const char *folder, const char *purpose, struct error *error)
{
    char *path = text_format("%s/culprit-%s", folder, purpose);
    struct lock *lock = lock_take(path, LOCK_EXCLUSIVE, true, error);
    free(path);
    return lock;
}

static bool load_settings(struct mirror *mirror, struct error *error)
{
    struct buffer text = {0};
    bool ok = read_small(mirror, SETTINGS_FILE, &text, error);
    mirror->settings = doc_parse_json(buffer_text(&text), text.size, false, &(struct error){0});
    buffer_clear(&text);
    return ok;
}

/* The stored URL, with the password that the job's recipe or the user's clone has for it. */
static char *url_with_secret(const struct mirror *mirror, const char *given)
{
    const char *stored = doc_text_or(mirror->settings, "url", "");
    const char *work_tree = doc_text(mirror->settings, "work_tree");
    git_repository *own = NULL;
    char *url = work_tree && git_repository_open(&own, work_tree) == 0
                    ? repo_remote_url(own, "origin")
                    : text_copy(given);
    git_repository_free(own);
    char *plain = url ? url_without_secret(url) : NULL;
    if (!text_equal(plain, stored)) {
        free(url);
        url = text_copy(stored);
    }
    free(plain);
    return url;
}

bool mirror_open(struct mirror *mirror, struct history_origin origin, struct error *error)
{
    repo_start();
    const char *name = origin.repository ? origin.repository : "";
    if (!*name || name[strspn(name, NAME_LETTERS)]) {
        return error_set(error, ERROR_FAILED, "'%s' is not a mirror's name", name);
    }
    *mirror = (struct mirror){
        .mirrors = text_copy(origin.mirrors),
        .name = text_copy(name),
        .path = text_format("%s/%s", origin.mirrors, name),
        .submodule_urls = doc_share(origin.submodule_urls),
    };
    bool ok = load_settings(mirror, error) &&
              repo_ok(git_repository_open_bare(&mirror->repository, mirror->path),
                      "open the repository's mirror", error);
    if (ok) {
        mirror->url = url_with_secret(mirror, origin.url);
    } else {
        mirror_close(mirror);
    }
    return ok;
}

/* HEAD comes last: without it the folder is no repository, and is set up again. */
static bool create(const char *folder, struct error *error)
{
    static const char *const parts[] = {"objects/info", "objects/pack", "refs"};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(parts); i++) {
        char *path = text_format("%s/%s", folder, parts[i]);
        ok = files_make_folder(path, error);
        free(path);
    }
    struct lock *lock = ok ? lock_for(folder, "edit", error) : NULL;
    ok = lock && write_small(folder, "config", CONFIG, error) &&
         write_small(folder, "HEAD", "ref: " REMOTE_HEAD "\n", error);
    lock_release(lock);
    return ok;
}

char *mirror_folder_for(const char *mirrors, const char *source)
{
    char *plain = url_without_secret(source);
    /* Stored jobs may use a mirror that was named after the whole URL. */
    const char *const spellings[] = {source, plain};
    char *folder = NULL;
    for (size_t i = 0; i < COUNT_OF(spellings) && !(folder && files_exist(folder)); i++) {
        char *name = name_for(spellings[i]);
        free(folder);
        folder = text_format("%s/%s", mirrors, name);
        free(name);
    }
    free(plain);
    return folder;
}

bool mirror_open_for(struct mirror *mirror, const char *mirrors, const char *source,
                     const struct doc *submodule_urls, struct error *error)
{
    char *folder = mirror_folder_for(mirrors, source);
    struct history_origin origin = {mirrors, strrchr(folder, '/') + 1, submodule_urls, source};
    char *head = text_format("%s/HEAD", folder);
    bool ok = (files_exist(head) || create(folder, error)) && mirror_open(mirror, origin, error);
    free(head);
    free(folder);
    return ok;
}

void mirror_close(struct mirror *mirror)
{
    git_repository_free(mirror->repository);
    doc_free(mirror->settings);
    doc_free(mirror->submodule_urls);
    free(mirror->url);
    free(mirror->path);
    free(mirror->name);
    free(mirror->mirrors);
    *mirror = (struct mirror){0};
}

bool mirror_remember(struct mirror *mirror, const struct doc *settings, struct error *error)
{
    if (doc_equal(settings, mirror->settings)) {
        return true;
    }
    struct lock *lock = lock_for(mirror->path, "edit", error);
    char *text = doc_to_json(settings, DOC_PRETTY);
    bool ok = lock && write_small(mirror->path, SETTINGS_FILE, text, error);
    free(text);
    lock_release(lock);
    if (ok) {
        doc_free(mirror->settings);
        mirror->settings = doc_share(settings);
    }
    return ok;
}

static bool list_alternate(struct mirror *mirror, const char *objects, struct error *error)
{
    struct lock *lock = lock_for(mirror->path, "edit", error);
    if (!lock) {
        return false;
    }
    struct buffer list = {0};
    buffer_add_char(&list, '\n');
    bool ok = read_small(mirror, ALTERNATES_FILE, &list, error);
    char *line = text_format("\n%s\n", objects);
    if (ok && !strstr(list.bytes, line)) {
        buffer_add_text(&list, line + 1);
        ok = write_small(mirror->path, ALTERNATES_FILE, list.bytes + 1, error);
    }
    free(line);
    buffer_clear(&list);
    lock_release(lock);
    return ok;
}

bool mirror_borrow(struct mirror *mirror, const char *objects, struct error *error)
{
    char *real = files_real_path(objects);
    if (!real || strchr(real, '\n')) {
        free(real);
        return error_set(
            error, ERROR_INPUT,
            "cannot read git objects from %s: it is gone, or its path has a line break", objects);
    }
    const char *doing = "read borrowed objects";
    git_odb *store = NULL;
    bool ok = list_alternate(mirror, real, error) &&
              repo_ok(git_repository_odb(&store, mirror->repository), doing, error) &&
              repo_ok(git_odb_add_disk_alternate(store, real), doing, error);
    git_odb_free(store);
    free(real);
    return ok;
}

/* Git is never given the login as a part of the URL, so a rule of `insteadOf` that includes the
 * login has to be applied beforehand. The caller frees the result. */
static char *rewrite_url(const struct mirror *mirror, const char *url)
{
    static const char SETTING[] = "--config-env=remote.given.url=" GIT_URL_VARIABLE;
    struct git_call call = {.git_folder = mirror->path,
                            .words = GIT_WORDS(SETTING, "ls-remote", "--get-url", "given"),
                            .url = url};
    char *plain = url_without_secret(url);
    struct buffer out = {0};
    bool asked = !text_equal(plain, url) && git_program_run(call, &out, &(struct error){0});
    char *rewritten = asked ? text_copy_part(buffer_text(&out), strcspn(buffer_text(&out), "\n"))
                            : text_copy(url);
    buffer_clear(&out);
    free(plain);
    return rewritten;
}

static bool fetch(struct mirror *mirror, const char *given_url, const struct doc *refspecs,
                  struct error *error)
{
    char *url = rewrite_url(mirror, given_url);
    char *plain = url_without_secret(url);
    /* The tags of the fetched commits come along, for builds that run `git describe`. */
    struct git_call call = {
        .git_folder = mirror->path,
        .words =
            GIT_WORDS("fetch", "--progress", "--prune", "--no-recurse-submodules", "--", plain),
        .more_words = refspecs,
        .url = url,
    };
    struct lock *lock = lock_for(mirror->path, "fetch", error);
    bool ok = lock && git_program_run(call, NULL, error);
    if (!ok) {
        char *shown = url_public(given_url);
        error_prefix(error, "cannot fetch %s", shown);
        free(shown);
    }
    lock_release(lock);
    free(plain);
    free(url);
    return ok;
}

static void add_refspec(struct doc *refspecs, const char *from, const char *to)
{
    char *refspec = text_format("+%s:%s", from, to);
    doc_add_text(refspecs, refspec);
    free(refspec);
}

/* A refspec allows one `*` and no `?`. For other globs, every ref with the same prefix is fetched.
 */
static char *widen_to_refspec(const char *glob)
{
    bool fits = !strchr(glob, '?') && strchr(glob, '*') == strrchr(glob, '*');
    return fits ? text_copy(glob) : text_format("%.*s*", (int)strcspn(glob, "*?"), glob);
}

bool mirror_fetch(struct mirror *mirror, const char *url, const struct doc *globs, bool head,
                  struct error *error)
{
    struct doc *refspecs = doc_new_list();
    DOC_EACH (glob, globs) {
        char *pattern = widen_to_refspec(doc_as_text(glob));
        add_refspec(refspecs, pattern, pattern);
        if (text_glob(pattern, REMOTE_HEAD)) {
            doc_add_text(refspecs, "^" MIRROR_OWN_REFS "*");
        }
        free(pattern);
    }
    if (head) {
        add_refspec(refspecs, "HEAD", REMOTE_HEAD);
    }
    bool ok = fetch(mirror, url, refspecs, error);
    doc_free(refspecs);
    return ok;
}

static char *holding_ref(const git_oid *commit)
{
    return text_format(MIRROR_OWN_REFS "held/%s", repo_id(commit).hex);
}

bool mirror_fetch_commit(struct mirror *mirror, const char *url, const git_oid *commit,
                         struct error *error)
{
    struct doc *refspecs = doc_new_list();
    char *ref = holding_ref(commit);
    add_refspec(refspecs, repo_id(commit).hex, ref);
    bool ok = fetch(mirror, url, refspecs, error);
    free(ref);
    doc_free(refspecs);
    return ok;
}

/* This fails if the ref exists or another thread is writing it. Either way the commit is kept. */
void mirror_hold(struct mirror *mirror, const git_oid *commit)
{
    char *name = holding_ref(commit);
    git_reference *ref = NULL;
    git_reference_create(&ref, mirror->repository, name, commit, 0, NULL);
    git_reference_free(ref);
    free(name);
}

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
