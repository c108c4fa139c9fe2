#include "agent/harness.h"

#include "agent/command.h"
#include "agent/source.h"
#include "common/memory.h"
#include "common/text.h"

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
