#include "common/glob.h"

#include <string.h>

#include "common/memory.h"
#include "common/system.h"
#include "common/text.h"

struct walk {
    size_t root_size;
    const char *pattern; /* What is left of it. */
    files_visitor *visit;
    void *context;
};

static bool descend(const char *path, struct walk walk, struct error *error);

static const char *after_name(const char *pattern)
{
    pattern += strcspn(pattern, SYSTEM_SLASHES);
    return pattern + strspn(pattern, SYSTEM_SLASHES);
}

static bool try_name(const char *path, const char *name, void *context, struct error *error)
{
    struct walk walk = *(struct walk *)context;
    char *wanted = text_copy_part(walk.pattern, strcspn(walk.pattern, "/"));
    bool any_depth = text_equal(wanted, "**");
    bool matches = !text_equal(name, ".git") && text_glob(wanted, name);
    free(wanted);
    if (any_depth) {
        /* Not through links, which may go round in a circle. */
        matches = matches && files_link_status(path).kind == FILE_FOLDER;
    } else {
        walk.pattern = after_name(walk.pattern);
    }
    return !matches || descend(path, walk, error);
}

static bool descend(const char *path, struct walk walk, struct error *error)
{
    if (!*walk.pattern || text_equal(walk.pattern, "**")) {
        const char *name = path + walk.root_size;
        return files_link_status(path).kind == FILE_ABSENT ||
               walk.visit(path, name + (*name == '/'), walk.context, error);
    }
    size_t name_size = strcspn(walk.pattern, "/");
    struct walk rest = walk;
    rest.pattern = after_name(walk.pattern);
    if (strcspn(walk.pattern, "*?") >= name_size) {
        char *inner = text_format("%s/%.*s", path, (int)name_size, walk.pattern);
        bool ok = descend(inner, rest, error);
        free(inner);
        return ok;
    }
    if (text_starts(walk.pattern, "**/**/")) {
        return descend(path, rest, error); /* Each further one would multiply the work. */
    }
    if (text_starts(walk.pattern, "**/") && !descend(path, rest, error)) {
        return false;
    }
    return files_status(path).kind != FILE_FOLDER || files_each(path, try_name, &walk, error);
}

bool glob_each(const char *root, const char *pattern, files_visitor *visit, void *context,
               struct error *error)
{
    return descend(root, (struct walk){strlen(root), pattern, visit, context}, error);
}

bool glob_each_listed(const char *root, const struct doc *patterns, files_visitor *visit,
                      void *context, struct error *error)
{
    bool ok = true;
    DOC_EACH (pattern, patterns) {
        char *normal = ok && doc_as_text(pattern) ? glob_normalize(doc_as_text(pattern)) : NULL;
        if (normal) {
            ok = *normal ? glob_each(root, normal, visit, context, error)
                         : visit(root, "", context, error);
        }
        free(normal);
    }
    return ok;
}

char *glob_normalize(const char *path)
{
    struct buffer clean = {0};
    bool inside = strspn(path, SYSTEM_SLASHES) == 0;
    for (; inside && *path; path = after_name(path)) {
        size_t size = strcspn(path, SYSTEM_SLASHES);
        if (size == 2 && text_starts(path, "..")) {
            const char *slash = strrchr(buffer_text(&clean), '/');
            inside = clean.size > 0;
            buffer_truncate(&clean, slash ? (size_t)(slash - clean.bytes) : 0);
        } else if (size != 1 || *path != '.') {
            buffer_format(&clean, "%s%.*s", clean.size ? "/" : "", (int)size, path);
        }
    }
    if (!inside) {
        buffer_clear(&clean);
        return NULL;
    }
    return buffer_release(&clean);
}
