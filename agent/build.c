/* The tasks that make or fetch a commit's artifacts, and the set-up of a harness. */
#include <string.h>

#include "agent/checkouts.h"
#include "agent/command.h"
#include "agent/source.h"
#include "agent/task.h"
#include "common/blobs.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"

/* Every build runs at one path, so that paths in its outputs do not tell commits apart. */
struct checkout {
    const char *folder;
    struct lock *lock;
    char *git_folders;
    char *parking; /* Where an incremental one waits for its next build, or NULL. */
    bool reusable;
    bool disturbed; /* Its build must be made again. */
};

static bool open_checkout(struct task *task, struct checkout *checkout, struct error *error)
{
    const struct doc *key = doc_get(task->message, "incremental");
    const char *home = key ? task_open_slot(task, SHELF_TREES, key, error)
                           : cache_shelf(task->cache, SHELF_SCRATCH);
    checkout->folder = cache_checkout(task->cache);
    double start = clock_steady_seconds();
    checkout->lock = home ? checkouts_lock_own(cache_root(task->cache), error) : NULL;
    task->waited_seconds += clock_steady_seconds() - start;
    if (!checkout->lock || !platform_remove(checkout->folder, error)) {
        return false;
    }
    checkout->git_folders = text_format("%s/git", home);
    checkout->parking = key ? text_format("%s/files", home) : NULL;
    return key && files_exist(checkout->parking)
               ? platform_move(checkout->parking, checkout->folder, error)
               : platform_remove(checkout->git_folders, error);
}

static bool close_checkout(struct checkout *checkout, struct error *error)
{
    bool ok = (checkout->parking && checkout->reusable &&
               platform_move(checkout->folder, checkout->parking, error)) ||
              platform_remove(checkout->folder, error);
    lock_release(checkout->lock);
    free(checkout->git_folders);
    free(checkout->parking);
    return ok;
}

/* ERROR_INPUT if an artifact is missing. */
static bool pack(struct task *task, const char *folder, const char *draft, struct error *error)
{
    struct file file = {0};
    struct hash content;
    const struct doc *named = doc_get(task->message, "artifacts");
    struct doc *artifacts = named ? doc_copy(named) : doc_new_list();
    bool ok = platform_add_libraries(folder, artifacts, error) &&
              file_open(&file, draft, FILE_CREATE, error) &&
              archive_pack_tree(folder, artifacts, task_archive_limits(), &file, &content, error);
    doc_free(artifacts);
    file_close(&file);
    if (ok) {
        doc_set_text(task->result, "content", content.hex);
    } else if (error->kind == ERROR_INPUT) {
        error_prefix(error, "the build ended well, but its artifacts cannot be collected");
    }
    return ok;
}

/* Fills the draft if the outcome is `built`. */
static bool build_in(struct task *task, struct checkout *checkout, const char *draft,
                     struct error *error)
{
    struct accesses accesses = {0};
    struct command command = {
        .settings = task->message,
        .words = doc_get(task->message, "command"),
        .folder = checkout->folder,
        .commit = doc_text(task->message, "commit"),
        .watch = WATCH_WRITES,
        .accesses = &accesses,
    };
    int64_t start_ms = clock_unix_ms();
    bool ok = source_check_out(task, false, checkout->git_folders, checkout->folder, error) &&
              task_unpack(task, doc_text(task->message, "with"), checkout->folder, error) &&
              install_perform(task, checkout->folder, error) &&
              (!command.words ||
               (platform_lend(checkout->folder, error) && command_run(task, &command, error)));
    checkout->disturbed = command.disturbed;
    if (ok && !command.disturbed) {
        bool built = command_succeeded(&command);
        bool late = command.ending.kind == ENDING_TIMED_OUT;
        /* A build that was cut short may leave outputs that look finished. */
        checkout->reusable = command.ending.kind == ENDING_EXITED;
        command_end_task(task, &command,
                         built  ? "built"
                         : late ? "timeout"
                                : "broken",
                         "the build");
        ok = !built || pack(task, checkout->folder, draft, error);
        if (built && command.words && !accesses.unseen) {
            struct doc *installed = doc_set_map(task->result, "installed");
            doc_set_integer(installed, "time_ms", start_ms);
            doc_set_take(installed, "files",
                         accesses_of_build(&accesses, cache_root(task->cache), start_ms));
        }
    }
    if (!ok && error->kind == ERROR_INPUT && !cache_disk_is_full(task->cache)) {
        task_end(task, "broken", error->message);
        ok = true;
    }
    command_clear(&command);
    accesses_clear(&accesses);
    return ok;
}

bool build_perform(struct task *task, struct error *error)
{
    struct checkout checkout = {0};
    char *draft = blobs_draft(cache_shelf(task->cache, SHELF_BLOBS), "artifact", error);
    if (!draft) {
        return false;
    }
    bool ok = true;
    do {
        checkout = (struct checkout){0};
        ok = open_checkout(task, &checkout, error) && build_in(task, &checkout, draft, error);
        ok = close_checkout(&checkout, ok ? error : &(struct error){0}) && ok;
    } while (ok && checkout.disturbed);
    if (ok && doc_text_is(task->result, "outcome", "built")) {
        ok = task_deliver(task, draft, "artifact", error);
    } else {
        files_remove(draft, &(struct error){0});
    }
    free(draft);
    return ok;
}

/* Runs the command in an empty folder. A failure says nothing about any commit, so it is a fault.
 */
static bool run_prebuilt(struct task *task, struct command *command, const char *subject,
                         struct error *error)
{
    command->settings = task->message;
    command->words = doc_get(task->message, "command");
    command->commit = doc_text(task->message, "commit");
    if (!platform_remove(command->folder, error) || !files_make_folder(command->folder, error) ||
        !platform_lend(command->folder, error) || !command_run(task, command, error)) {
        return false;
    }
    bool has_none = command->commit && command->ending.kind == ENDING_EXITED &&
                    command->ending.code == COMMAND_SKIP_CODE;
    if (command_succeeded(command) || has_none) {
        return true;
    }
    char *reason = command_explain(command, subject);
    char *log = command_log_end(command, COMMAND_QUOTED_BYTES);
    error_fill(error, ERROR_MACHINE, "%s: %s", reason, log);
    free(log);
    free(reason);
    return false;
}

bool fetch_perform(struct task *task, struct error *error)
{
    char *folder = text_format("%s/prebuilt", cache_shelf(task->cache, SHELF_SCRATCH));
    char *draft = blobs_draft(cache_shelf(task->cache, SHELF_BLOBS), "artifact", error);
    struct command command = {.folder = folder};
    bool ok = draft && run_prebuilt(task, &command, "`prebuilt.fetch`", error);
    struct doc *names = files_list(folder);
    if (ok && !command_succeeded(&command)) {
        task_end(task, "broken", "it has no prebuilt build");
    } else if (ok && doc_count(names) == 0) {
        ok = error_set(error, ERROR_MACHINE,
                       "`prebuilt.fetch` left its folder empty; it should exit with 125 where "
                       "there is no build");
    } else if (ok) {
        command_end_task(task, &command, "built", "");
        ok = pack(task, folder, draft, error) && task_deliver(task, draft, "artifact", error);
    }
    platform_remove(folder, &(struct error){0});
    doc_free(names);
    command_clear(&command);
    free(draft);
    free(folder);
    return ok;
}

bool list_perform(struct task *task, struct error *error)
{
    char *folder = text_format("%s/prebuilt", cache_shelf(task->cache, SHELF_SCRATCH));
    struct command command = {
        .folder = folder, .measured = true, .out_limit_bytes = WIRE_MAX_INLINE_BYTES};
    bool ok = run_prebuilt(task, &command, "`prebuilt.list`", error) &&
              (!command.out_was_cut ||
               error_set(error, ERROR_MACHINE, "`prebuilt.list` printed more than the limit of %s",
                         quantity_size(WIRE_MAX_INLINE_BYTES).text));
    buffer_add(&task->data, buffer_text(&command.out), command.out.size);
    task_end(task, "measured", NULL);
    platform_remove(folder, &(struct error){0});
    command_clear(&command);
    free(folder);
    return ok;
}

static bool set_up(struct task *task, const struct doc *harness, const char *slot,
                   struct error *error)
{
    char *git_folders = text_format("%s/git", slot);
    struct command command = {
        .settings = harness,
        .words = doc_get(harness, "setup"),
        .folder = task->harness,
        .commit = doc_text(harness, "commit"),
    };
    bool ok = platform_remove(git_folders, error) && platform_remove(task->harness, error) &&
              source_check_out(task, true, git_folders, task->harness, error) &&
              platform_lend(task->harness, error) &&
              (!command.words || command_run(task, &command, error));
    if (ok && !command_succeeded(&command)) {
        command_end_task(task, &command, "harness-failed", "the harness's setup");
    } else if (!ok && error->kind == ERROR_INPUT) {
        task_end(task, "harness-failed", error->message);
        ok = true;
    }
    command_clear(&command);
    free(git_folders);
    return ok;
}

bool harness_prepare(struct task *task, struct error *error)
{
    const struct doc *harness = doc_get(task->message, "harness");
    if (!harness) {
        return true;
    }
    struct doc *key = doc_new_map();
    doc_update_only(key, harness, (const char *[]){"repository", "commit", "setup", "env", NULL});
    const char *slot = task_open_slot(task, SHELF_HARNESSES, key, error);
    doc_free(key);
    if (!slot) {
        return false;
    }
    task->harness = text_format("%s/files", slot);
    char *ready = text_format("%s/ready", slot);
    bool ok = files_exist(ready) ||
              (set_up(task, harness, slot, error) &&
               (doc_get(task->result, "outcome") || files_write(ready, "", 0, 0644, error)));
    free(ready);
    return ok;
}
