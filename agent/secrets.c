#include "agent/secrets.h"

#include <string.h>

#include "agent/platform/platform.h"
#include "common/key.h"
#include "common/memory.h"
#include "common/text.h"

static void add_if_key(struct doc *paths, const char *path)
{
    struct key_file key;
    if (path && files_status(path).kind == FILE_REGULAR &&
        key_file_read(path, &key, &(struct error){0})) {
        doc_add_text(paths, path);
    }
}

static bool add_neighbour(const char *path, const char *name, void *paths, struct error *error)
{
    (void)error;
    if (text_ends(name, ".key")) {
        add_if_key(paths, path);
    }
    return true;
}

bool secrets_hide(const struct task *task, const char *key_path, struct error *error)
{
    struct doc *paths = doc_new_list();
    DOC_EACH (path, doc_get(task->message, "hide")) {
        if (text_starts(doc_as_text(path), "/")) {
            doc_add(paths, path);
        }
    }
    add_if_key(paths, doc_text(task->environment, "CULPRIT_LAB"));
    char *real = files_real_path(key_path);
    char *slash = real ? strrchr(real, '/') : NULL;
    if (slash) {
        doc_add_text(paths, real);
        slash[slash == real] = '\0';
        files_each(real, add_neighbour, paths, error);
    }
    bool ok = platform_hide(paths, error);
    free(real);
    doc_free(paths);
    return ok;
}
