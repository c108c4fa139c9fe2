#include "agent/editable.h"

#include <string.h>

#include "agent/checkouts.h"
#include "common/environment.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"

#define IN_CHECKOUT "/" CHECKOUTS_FOLDER

enum {
    MAX_POINTER_BYTES = 1 << 20
};

/* Where a package may have moved within the range. */
static const char *const USUAL_ROOTS[] = {"", "src/", "lib/", "python/"};

/* By job: a map whose keys are paths from the top of the repository. One that is empty or ends in a
 * slash is a folder to import from. Any other is a package, or a module without its `.py`. */
static struct table imports_by_job;

static struct hash job_key(const struct task *task)
{
    struct doc *key = doc_new_map();
    doc_update_only(key, task->message, (const char *[]){"job", "pool", NULL});
    struct hash hash = hash_doc(key);
    doc_free(key);
    return hash;
}

static const char *last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* A bare folder may be what is left of a package that has moved. */
static bool has_module(const char *folder, const char *name)
{
    char *package = text_format("%s/%s", folder, name);
    char *module = text_format("%s.py", package);
    struct doc *names = files_list(package);
    bool found = files_exist(module);
    DOC_EACH (child, names) {
        char *inner = text_format("%s/%s/__init__.py", package, doc_as_text(child));
        found = found || text_ends(doc_as_text(child), ".py") || files_exist(inner);
        free(inner);
    }
    doc_free(names);
    free(module);
    free(package);
    return found;
}

/* The folder's own version of a package: at the longest tail of `path`, or in a usual place. Gives
 * its path from the folder, which the caller frees, or NULL. */
static char *find_own(const char *folder, const char *path)
{
    for (const char *tail = path; tail; tail = strchr(tail, '/')) {
        tail += *tail == '/';
        if (has_module(folder, tail)) {
            return text_copy(tail);
        }
    }
    for (size_t at = 0; at < COUNT_OF(USUAL_ROOTS); at++) {
        char *name = text_format("%s%s", USUAL_ROOTS[at], last_name(path));
        if (has_module(folder, name)) {
            return name;
        }
        free(name);
    }
    return NULL;
}

/* The texts by which installs point at their sources, each between newlines. A `.pth` file has a
 * folder on each line, and setuptools' finder has the path of each package in quotes. */
static void read_pointers(const struct accesses *accesses, struct buffer *pointers)
{
    TABLE_EACH (entry, &accesses->paths) {
        const char *name = last_name(entry->key);
        if (strstr(entry->key, "-packages/") && files_status(entry->key).kind == FILE_REGULAR &&
            (text_ends(name, ".pth") || text_starts(name, "__editable__"))) {
            buffer_add_char(pointers, '\n');
            files_read(entry->key, MAX_POINTER_BYTES, pointers, &(struct error){0});
            buffer_add_char(pointers, '\n');
        }
    }
}

/* The top package of a module, if an install points at it. The caller frees it. */
static char *find_installed_package(const char *pointers, const char *module)
{
    char *path = text_copy_part(module, strlen(module) - strlen(".py"));
    for (char *slash; (slash = strrchr(path, '/')) && slash > path; *slash = '\0') {
        char *line = text_format("\n%.*s\n", (int)(slash - path), path);
        char *quoted = text_format("'%s'", path);
        bool found = strstr(pointers, line) || strstr(pointers, quoted);
        free(quoted);
        free(line);
        if (found) {
            return path;
        }
    }
    free(path);
    return NULL;
}

/* Without its compiled parts, a package may quietly fall back on slower Python. */
static bool lacks_compiled_part(const struct accesses *accesses, const char *package,
                                const char *folder, const char *own)
{
    bool lacks = false;
    TABLE_EACH (entry, &accesses->paths) {
        const char *name = accesses_below(entry->key, package);
        if (!lacks && text_ends(name, ".so") && files_exist(entry->key)) {
            char *path = text_format("%s/%s/%s", folder, own, name);
            lacks = !files_exist(path);
            free(path);
        }
    }
    return lacks;
}

static void add_imported(struct doc *imports, const struct accesses *accesses, const char *pointers,
                         const char *folder)
{
    struct doc *packages = doc_new_map();
    TABLE_EACH (entry, &accesses->paths) {
        if (text_ends(entry->key, ".py") && !strstr(entry->key, "-packages/") &&
            !accesses_below(entry->key, folder)) {
            char *package = find_installed_package(pointers, entry->key);
            if (package) {
                doc_set_flag(packages, package, true);
            }
            free(package);
        }
    }
    DOC_EACH_MEMBER (package, packages) {
        char *own = find_own(folder, package.key);
        if (own && !lacks_compiled_part(accesses, package.key, folder, own)) {
            doc_set_flag(imports, own, true);
        }
        free(own);
    }
    doc_free(packages);
}

/* After a build that installs its own checkout, which is gone when the launch starts. */
static void add_built(struct doc *imports, const char *pointers)
{
    for (const char *rest = pointers; (rest = strstr(rest, IN_CHECKOUT));) {
        rest += strlen(IN_CHECKOUT);
        bool is_below = *rest == '/';
        rest += is_below;
        size_t size = strcspn(rest, "\n'");
        if (is_below || size == 0) {
            bool is_root = size > 0 && rest[size] == '\n';
            char *path = text_format("%.*s%s", (int)size, rest, is_root ? "/" : "");
            /* The finder also lists inner packages, which the folder above the top one covers. */
            bool covered = false;
            DOC_EACH_MEMBER (known, imports) {
                covered |= accesses_below(path, known.key) != NULL;
            }
            if (!covered) {
                doc_set_flag(imports, path, true);
            }
            free(path);
        }
    }
}

bool editable_learn(const struct task *task, const struct accesses *accesses, const char *folder)
{
    struct hash key = job_key(task);
    struct doc *imports = table_get(&imports_by_job, key.hex);
    size_t known = doc_count(imports);
    imports = imports ? imports : doc_new_map();
    struct buffer pointers = {0};
    read_pointers(accesses, &pointers);
    if (pointers.size > 0) {
        add_built(imports, buffer_text(&pointers));
        add_imported(imports, accesses, buffer_text(&pointers), folder);
    }
    buffer_clear(&pointers);
    if (doc_count(imports) == 0) {
        doc_free(imports);
        return false;
    }
    table_put(&imports_by_job, key.hex, imports);
    return doc_count(imports) > known;
}

struct hash editable_state(const struct task *task)
{
    const struct doc *imports = table_get(&imports_by_job, job_key(task).hex);
    return imports ? hash_doc(imports) : (struct hash){""};
}

bool editable_redirect(const struct task *task, const char *folder, struct doc *environment,
                       struct error *error)
{
    const struct doc *imports = table_get(&imports_by_job, job_key(task).hex);
    struct buffer roots = {0};
    bool ok = true;
    DOC_EACH_MEMBER (import, imports) {
        const char *name = last_name(import.key);
        char *own = *name ? find_own(folder, import.key) : text_copy(import.key);
        if (own) {
            buffer_format(&roots, "%s%s/%.*s", roots.size ? ":" : "", folder,
                          (int)(last_name(own) - own), own);
        } else {
            ok = error_set(error, ERROR_INPUT,
                           "the build has no %s, so the launch would import `%s` from an editable "
                           "install, which is not this commit's code",
                           import.key, name);
        }
        free(own);
    }
    const char *others = doc_text_or(environment, "PYTHONPATH", "");
    if (roots.size > 0) {
        buffer_format(&roots, "%s%s", *others ? ":" : "", others);
        environment_set(environment, "PYTHONPATH", buffer_text(&roots));
    }
    buffer_clear(&roots);
    return ok;
}
