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

enum {
    SMALL_FILE_BYTES = 1 << 20,
    LABEL_LETTERS = 16
};

static const char CONFIG[] =
    "[core]\n\trepositoryformatversion = 0\n\tbare = true\n"
    /* Packs for agents hold one tree, in which deltas cost much time and save little. libgit2
     * tries none for objects larger than this setting. */
    "[pack]\n\tdeltaCacheSize = 1\n"
    "[gc]\n\tautoDetach = false\n\tpruneExpire = never\n"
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

static void read_small(const struct mirror *mirror, const char *name, struct buffer *out)
{
    char *path = text_format("%s/%s", mirror->path, name);
    files_read(path, SMALL_FILE_BYTES, out, &(struct error){0});
    free(path);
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

static void load_settings(struct mirror *mirror)
{
    struct buffer text = {0};
    read_small(mirror, "culprit.json", &text);
    doc_free(mirror->settings);
    mirror->settings = doc_parse_json(buffer_text(&text), text.size, false, &(struct error){0});
    mirror->settings = mirror->settings ? mirror->settings : doc_new_map();
    buffer_clear(&text);
}

static bool reopen(struct mirror *mirror, struct error *error)
{
    git_repository_free(mirror->repository);
    mirror->repository = NULL;
    return repo_ok(git_repository_open_bare(&mirror->repository, mirror->path),
                   "open the repository's mirror", error);
}

bool mirror_open(struct mirror *mirror, const char *mirrors, const char *name, struct error *error)
{
    repo_start();
    if (!name || !*name || name[strspn(name, NAME_LETTERS)]) {
        return error_set(error, ERROR_FAILED, "'%s' is not a mirror's name", name ? name : "");
    }
    *mirror = (struct mirror){.mirrors = text_copy(mirrors),
                              .name = text_copy(name),
                              .path = text_format("%s/%s", mirrors, name)};
    load_settings(mirror);
    if (!reopen(mirror, error)) {
        mirror_close(mirror);
        return false;
    }
    return true;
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

bool mirror_open_for(struct mirror *mirror, const char *mirrors, const char *source,
                     struct error *error)
{
    char *name = name_for(source);
    char *folder = text_format("%s/%s", mirrors, name);
    char *head = text_format("%s/HEAD", folder);
    bool ok =
        (files_exist(head) || create(folder, error)) && mirror_open(mirror, mirrors, name, error);
    free(head);
    free(folder);
    free(name);
    return ok;
}

void mirror_close(struct mirror *mirror)
{
    git_repository_free(mirror->repository);
    doc_free(mirror->settings);
    free(mirror->path);
    free(mirror->name);
    free(mirror->mirrors);
    *mirror = (struct mirror){0};
}

bool mirror_remember(struct mirror *mirror, const struct doc *settings, const char *project,
                     const struct doc *submodule_urls, struct error *error)
{
    struct lock *lock = lock_for(mirror->path, "edit", error);
    if (!lock) {
        return false;
    }
    load_settings(mirror);
    struct doc *fresh = doc_copy(mirror->settings);
    doc_update(fresh, settings);
    struct doc *lists = doc_get(fresh, "submodule_urls");
    doc_set(lists ? lists : doc_set_map(fresh, "submodule_urls"), project, submodule_urls);
    char *text = doc_to_json(fresh, DOC_PRETTY);
    bool ok = doc_equal(fresh, mirror->settings) ||
              write_small(mirror->path, "culprit.json", text, error);
    free(text);
    doc_free(mirror->settings);
    mirror->settings = fresh;
    lock_release(lock);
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
    read_small(mirror, "objects/info/alternates", &list);
    char *line = text_format("\n%s\n", objects);
    bool ok = true;
    if (!strstr(list.bytes, line)) {
        buffer_add_text(&list, line + 1);
        ok = write_small(mirror->path, "objects/info/alternates", list.bytes + 1, error);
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

static bool fetch(struct mirror *mirror, const char *url, const struct doc *refspecs,
                  struct error *error)
{
    static const char *const fixed[] = {
        "fetch", "--progress", "--prune", "--no-tags", "--no-recurse-submodules", "--",
    };
    struct doc *arguments = doc_new_list();
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        doc_add_text(arguments, fixed[i]);
    }
    doc_add_text(arguments, url);
    DOC_EACH (refspec, refspecs) {
        doc_add(arguments, refspec);
    }
    struct buffer out = {0};
    struct lock *lock = lock_for(mirror->path, "fetch", error);
    bool ok = lock && git_program_run(mirror->path, arguments, &out, error);
    if (!ok) {
        char *shown = url_public(url);
        error_prefix(error, "cannot fetch %s", shown);
        free(shown);
    }
    lock_release(lock);
    buffer_clear(&out);
    doc_free(arguments);
    return ok;
}

static void add_refspec(struct doc *refspecs, const char *from, const char *to)
{
    char *refspec = text_format("+%s:%s", from, to);
    doc_add_text(refspecs, refspec);
    free(refspec);
}

bool mirror_fetch(struct mirror *mirror, const char *url, const struct doc *globs, bool head,
                  struct error *error)
{
    struct doc *refspecs = doc_new_list();
    DOC_EACH (glob, globs) {
        add_refspec(refspecs, doc_as_text(glob), doc_as_text(glob));
        if (text_glob(doc_as_text(glob), REMOTE_HEAD)) {
            doc_add_text(refspecs, "^" MIRROR_OWN_REFS "*");
        }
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

/* It fails where the ref exists or another thread is writing it, and either is as good. */
void mirror_hold(struct mirror *mirror, const git_oid *commit)
{
    char *name = holding_ref(commit);
    git_reference *ref = NULL;
    git_reference_create(&ref, mirror->repository, name, commit, 0, NULL);
    git_reference_free(ref);
    free(name);
}
