/* `culprit lab backup`: a copy of a lab that can be served, taken while the lab may be running. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "common/files.h"
#include "common/text.h"
#include "coordinator/cli/command.h"
#include "coordinator/cli/console.h"
#include "coordinator/config/members/members.h"
#include "coordinator/store/store.h"

enum {
    MAX_OBJECT_PASSES = 10
};

struct copy {
    const char *to;
    bool top;
    bool in_mirror;
    bool *missed; /* Set when something was gone before it was copied. */
};

/* The store is copied by itself, and git takes a copied lock for a fetch that is under way. */
static bool is_left_out(const char *name, const struct copy *copy)
{
    return (text_ends(name, ".lock") && (copy->top || copy->in_mirror)) ||
           (copy->top && text_starts(name, "culprit.db"));
}

static bool copy_file(const char *from, const struct copy *copy, struct error *error)
{
    uv_fs_t request;
    int code = uv_fs_copyfile(NULL, &request, from, copy->to,
                              UV_FS_COPYFILE_EXCL | UV_FS_COPYFILE_FICLONE, NULL);
    uv_fs_req_cleanup(&request);
    *copy->missed |= code == UV_ENOENT;
    return code == 0 || code == UV_EEXIST || code == UV_ENOENT ||
           error_set(error, ERROR_MACHINE, "cannot copy %s: %s", from, uv_strerror(code));
}

static bool copy_folder(const char *from, struct copy *copy, struct error *error);

static bool copy_named(const char *path, const char *name, const struct copy *outer,
                       struct error *error)
{
    char *to = text_format("%s/%s", outer->to, name);
    struct copy copy = {.to = to,
                        .in_mirror =
                            outer->in_mirror || (outer->top && text_equal(name, "mirrors")),
                        .missed = outer->missed};
    enum file_kind kind = files_status(path).kind;
    bool ok = true;
    if (kind == FILE_FOLDER) {
        ok =
            files_make_folder(to, error) && (copy_folder(path, &copy, error) || !files_exist(path));
    } else if (kind == FILE_REGULAR) {
        ok = copy_file(path, &copy, error);
    }
    /* A running lab prunes its caches, and a link may lead nowhere. */
    *copy.missed |= kind == FILE_ABSENT && files_link_status(path).kind == FILE_ABSENT;
    free(to);
    return ok;
}

static bool copy_entry(const char *path, const char *name, void *context, struct error *error)
{
    const struct copy *copy = context;
    bool later =
        copy->in_mirror && (text_equal(name, "packed-refs") || text_equal(name, "objects"));
    return later || is_left_out(name, copy) || copy_named(path, name, copy, error);
}

/* Git may be fetching or repacking. It moves refs into `packed-refs` and objects into new packs,
 * each time writing the new place first; and a ref is written after what it points at. */
static bool copy_git_stores(const char *from, const struct copy *outer, struct error *error)
{
    bool missed = false;
    struct copy copy = {.to = outer->to, .in_mirror = true, .missed = &missed};
    char *refs = text_format("%s/packed-refs", from);
    char *objects = text_format("%s/objects", from);
    bool ok = copy_named(refs, "packed-refs", &copy, error);
    missed = true;
    for (int pass = 0; ok && missed && files_exist(objects); pass++) {
        missed = false;
        ok = pass < MAX_OBJECT_PASSES
                 ? copy_named(objects, "objects", &copy, error)
                 : error_set(error, ERROR_MACHINE, "%s keeps changing; try again", objects);
    }
    free(objects);
    free(refs);
    return ok;
}

static bool copy_folder(const char *from, struct copy *copy, struct error *error)
{
    return files_each(from, copy_entry, copy, error) &&
           (!copy->in_mirror || copy_git_stores(from, copy, error));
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

/* The store comes first, since it points at the rest. */
static bool fill(const char *folder, const char *draft, struct error *error)
{
    struct copy copy = {.to = draft, .top = true, .missed = &(bool){false}};
    return store_backup(folder, draft, error) && copy_folder(folder, &copy, error) &&
           sync_file_system(draft, error);
}

static bool is_mount_point(const char *folder)
{
    char *parent = text_format("%s/..", folder);
    struct stat own;
    struct stat above;
    bool mounted =
        stat(folder, &own) == 0 && stat(parent, &above) == 0 && own.st_dev != above.st_dev;
    free(parent);
    return mounted;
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
    } else if (is_mount_point(target)) {
        /* The draft would fill the disk around it, and could not be renamed. */
        ok = error_set(error, ERROR_INPUT, "%s is a mount point; name a new folder in it", target);
    }
    doc_free(names);
    free(inside);
    free(source);
    return ok;
}

/* `copy` must be absent or empty. It appears whole or not at all. */
static bool back_up(const char *folder, const char *copy, struct error *error)
{
    bool existed = files_exist(copy);
    if (existed && files_status(copy).kind != FILE_FOLDER) {
        return error_set(error, ERROR_INPUT, "%s is a file; name a new folder", copy);
    }
    char *target = files_make_folder(copy, error) ? files_real_path(copy) : NULL;
    if (!target) {
        return false;
    }
    /* mkdtemp makes it private, since it will hold the lab's secret key. */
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

static int run_backup(const struct invocation *invocation, struct error *error)
{
    const char *folder = invocation_operand(invocation, 0);
    const char *copy = invocation_operand(invocation, 1);
    if (!members_lab_secret(folder, &(struct key){0}, error) || !back_up(folder, copy, error)) {
        return EXIT_WITH_ERROR;
    }
    console_print_line("Backed up %s to %s, which can be served as it is.", folder, copy);
    return EXIT_DONE;
}

const struct command LAB_BACKUP_COMMAND = {
    .name = "lab backup",
    .operands = "DIR NEW_DIR",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "copy a lab, running or not",
    .details = "The copy is a whole lab, its secret key included: to restore it, serve it.",
    .examples = {"culprit lab backup lab lab-backup"},
    .run = run_backup,
};
