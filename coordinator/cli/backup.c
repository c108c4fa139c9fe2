#include "coordinator/cli/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "common/files.h"
#include "common/text.h"
#include "coordinator/store/store.h"

struct pass {
    const char *to;
    bool top;
    bool objects; /* Whether to copy git's object folders, which the first pass leaves out. */
};

/* The store is copied by itself, and git takes a copied lock for a fetch that is under way. */
static bool is_left_out(const char *name, struct pass pass)
{
    return text_ends(name, ".lock") || (pass.top && text_starts(name, "culprit.db"));
}

static bool copy_file(const char *from, const char *to, struct error *error)
{
    uv_fs_t request;
    int code = uv_fs_copyfile(NULL, &request, from, to,
                              UV_FS_COPYFILE_EXCL | UV_FS_COPYFILE_FICLONE, NULL);
    uv_fs_req_cleanup(&request);
    /* A running lab prunes its caches, and a link may lead nowhere. */
    return code == 0 || code == UV_EEXIST || code == UV_ENOENT ||
           error_set(error, ERROR_MACHINE, "cannot copy %s: %s", from, uv_strerror(code));
}

static bool copy_entry(const char *path, const char *name, void *context, struct error *error)
{
    const struct pass *pass = context;
    if (is_left_out(name, *pass) || (!pass->objects && text_equal(name, "objects"))) {
        return true;
    }
    char *to = text_format("%s/%s", pass->to, name);
    enum file_kind kind = files_status(path).kind;
    bool ok = true;
    if (kind == FILE_FOLDER) {
        struct pass inner = {.to = to, .objects = pass->objects};
        ok = (files_make_folder(to, error) && files_each(path, copy_entry, &inner, error)) ||
             !files_exist(path);
    } else if (kind == FILE_REGULAR) {
        ok = copy_file(path, to, error);
    }
    free(to);
    return ok;
}

static bool sync_file_system(const char *folder, struct error *error)
{
    int descriptor = open(folder, O_RDONLY | O_CLOEXEC);
    bool ok = (descriptor >= 0 && syncfs(descriptor) == 0) ||
              error_set(error, ERROR_MACHINE, "cannot write %s: %s", folder, strerror(errno));
    if (descriptor >= 0) {
        close(descriptor);
    }
    return ok;
}

/* Whatever points is copied before what it points at: the store, then refs, then objects. */
static bool fill(const char *folder, const char *draft, struct error *error)
{
    return store_backup(folder, draft, error) &&
           files_each(folder, copy_entry, &(struct pass){draft, true, false}, error) &&
           files_each(folder, copy_entry, &(struct pass){draft, true, true}, error) &&
           sync_file_system(draft, error);
}

static bool check_target(const char *folder, const char *target, struct error *error)
{
    char *source = files_real_path(folder);
    char *inside = text_format("%s/", source);
    struct doc *names = files_list(target);
    bool ok = true;
    if (text_starts(target, inside)) {
        ok = error_set(error, ERROR_INPUT, "%s is inside the lab; back up to somewhere else",
                       target);
    } else if (doc_count(names) > 0) {
        ok = error_set(error, ERROR_INPUT, "%s is not empty; name a new folder", target);
    }
    doc_free(names);
    free(inside);
    free(source);
    return ok;
}

bool backup_lab(const char *folder, const char *copy, struct error *error)
{
    bool existed = files_exist(copy);
    char *target = files_make_folder(copy, error) ? files_real_path(copy) : NULL;
    if (!target) {
        return false;
    }
    /* mkdtemp makes it private, as befits the lab's secret key. */
    char *draft = text_format("%s.partial-XXXXXX", target);
    bool begun = check_target(folder, target, error) &&
                 (mkdtemp(draft) ||
                  error_set(error, ERROR_MACHINE, "cannot make %s: %s", draft, strerror(errno)));
    bool ok = begun && fill(folder, draft, error) && files_rename(draft, target, error);
    if (begun && !ok) {
        files_remove(draft, &(struct error){0});
    }
    if (!ok && !existed) {
        rmdir(target);
    }
    free(draft);
    free(target);
    return ok;
}
