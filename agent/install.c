/* A recipe's `install`: dependencies that many commits share, kept by their lock file. */
#include <string.h>

#include "agent/command.h"
#include "common/glob.h"
#include "common/hash.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    MAX_READ_BYTES = 256 << 20
};

static bool add_file(const char *path, const char *name, void *files, struct error *error)
{
    struct buffer bytes = {0};
    bool ok = files_link_status(path).kind == FILE_FOLDER ||
              files_status(path).kind != FILE_REGULAR ||
              files_read(path, MAX_READ_BYTES, &bytes, error);
    doc_set_text(files, name, hash_bytes(buffer_text(&bytes), bytes.size).hex);
    buffer_clear(&bytes);
    return ok;
}

static const char *open_slot(struct task *task, const struct doc *install, const char *start,
                             struct error *error)
{
    struct doc *key = doc_new_map();
    doc_update_only(key, install, (const char *[]){"family", NULL});
    struct doc *files = doc_set_map(key, "reads");
    bool ok = glob_each_listed(start, doc_get(install, "reads"), add_file, files, error);
    const char *slot = ok ? task_open_slot(task, SHELF_HARNESSES, key, error) : NULL;
    doc_free(key);
    return slot;
}

static bool run(struct task *task, const struct doc *install, const char *folder,
                struct error *error)
{
    struct command command = {
        .settings = task->message,
        .words = doc_get(install, "run"),
        .folder = folder,
        .commit = doc_text(task->message, "commit"),
    };
    bool ok = platform_lend(folder, error) && command_run(task, &command, error);
    if (ok && !command_succeeded(&command)) {
        command_end_task(task, &command, "broken", "`install`");
        ok = error_set(error, ERROR_INPUT, "%s", doc_text_or(task->result, "reason", ""));
    }
    command_clear(&command);
    return ok;
}

/* An install that made nothing, as for a project without dependencies, is not worth keeping. */
static bool keep(const struct doc *install, const char *start, const char *archive,
                 struct error *error)
{
    char *draft = text_format("%s.new", archive);
    struct file file = {0};
    bool packed = files_remove(archive, error) && files_remove(draft, error) &&
                  file_open(&file, draft, FILE_CREATE, error) &&
                  archive_pack_tree(start, doc_get(install, "makes"), task_archive_limits(), &file,
                                    &(struct hash){0}, error) &&
                  file_sync(&file, error);
    file_close(&file);
    bool ok = packed ? files_rename(draft, archive, error) : error->kind == ERROR_INPUT;
    free(draft);
    return ok;
}

/* The checkout itself stays, even if the recipe says that the install makes all of it. */
static bool remove_made(const char *path, const char *name, void *context, struct error *error)
{
    (void)context;
    return !*name || platform_remove(path, error);
}

bool install_perform(struct task *task, const char *folder, struct error *error)
{
    const struct doc *install = doc_get(task->message, "install");
    if (!install) {
        return true;
    }
    char *start = command_start_folder(task->message, folder);
    const char *slot = open_slot(task, install, start, error);
    char *archive = slot ? text_format("%s/installed", slot) : NULL;
    bool ok = slot != NULL;
    /* An incremental checkout still holds another commit's. */
    if (ok && doc_get(task->message, "incremental")) {
        ok = glob_each_listed(start, doc_get(install, "makes"), remove_made, NULL, error);
    }
    if (ok && files_exist(archive) && !doc_flag(install, "fresh")) {
        struct file file = {0};
        ok = file_open(&file, archive, FILE_READ, error) &&
             archive_unpack(&file, start, task_archive_limits(), error);
        file_close(&file);
        if (!ok && error->kind == ERROR_INPUT) {
            error->kind = ERROR_MACHINE; /* A damaged archive says nothing about the commit. */
            files_remove(archive, &(struct error){0});
        }
    } else if (ok) {
        ok = run(task, install, folder, error) && keep(install, start, archive, error);
    }
    free(archive);
    free(start);
    return ok;
}
