#include "agent/launch.h"

#include "agent/outputs.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    SKIP_CODE = 125,
    SAMPLE_BYTES = 16 << 10, /* Enough to recognise a harness by. */
    DIAGNOSIS_BYTES = 1 << 20,
};

static void fail(const struct launch *launch, const struct command *command, const char *status,
                 const char *reason)
{
    doc_set_text(launch->record, "status", status);
    doc_set_text(launch->record, "reason", reason);
    doc_set_take(launch->record, "log", tail_text(&command->log));
}

static void note_ending(const struct launch *launch, const struct command *command)
{
    if (!command_succeeded(command)) {
        char *reason = command_explain(command, "the launch");
        fail(launch, command,
             command->ending.kind == ENDING_TIMED_OUT ? "timeout"
             : command->ending.code == SKIP_CODE      ? "skipped"
                                                      : "failed",
             reason);
        free(reason);
    }
    doc_set_number(launch->record, "seconds",
                   doc_number(launch->record, "seconds", 0) + command->ending.seconds);
}

static bool collect(struct task *task, const struct launch *launch, const struct command *command,
                    struct outputs *outputs, struct error *error)
{
    bool metered = launch->meter->kind != METER_NONE;
    if (metered && !meter_read(launch->meter, &command->ending, launch->record, error)) {
        return false;
    }
    if (outputs->pattern) {
        /* A harness may well end happily after writing half a file. */
        return cache_disk_is_full(task->cache)
                   ? error_set(error, ERROR_MACHINE, "the disk of %s is full", launch->folder)
                   : outputs_collect_files(outputs, error);
    }
    if (metered && !launch->first) {
        return true;
    }
    return outputs_add_stdout(outputs, &command->out, error);
}

static bool run_batch(struct task *task, const struct launch *launch, const struct doc *batch,
                      struct outputs *outputs, struct error *error)
{
    bool diagnoses = doc_text_is(task->order, "kind", "diagnose");
    bool metered = launch->meter->kind != METER_NONE;
    struct command command = {
        .settings = task->order,
        .words = doc_get(task->order, "command"),
        .folder = launch->folder,
        .commit = launch->commit,
        .batch = batch,
        .measured = !diagnoses,
        .out_limit_bytes = diagnoses          ? DIAGNOSIS_BYTES
                           : metered          ? SAMPLE_BYTES
                           : outputs->pattern ? 0
                                              : OUTPUTS_MAX_LAUNCH_BYTES,
        .needs_whole_out = !diagnoses && !metered && !outputs->pattern,
    };
    bool ok = meter_arm(launch->meter, &command, error) && outputs_survey(outputs, error) &&
              command_run(task, &command, error);
    if (ok) {
        note_ending(launch, &command);
        /* What a failing diagnosis printed is still worth reading. */
        ok = !(command_succeeded(&command) || diagnoses) ||
             collect(task, launch, &command, outputs, error);
    }
    if (!ok && error->kind == ERROR_INPUT) {
        fail(launch, &command, "failed", error->message);
        outputs_drop(outputs);
        ok = true;
    }
    command_clear(&command);
    return ok;
}

bool launch_perform(struct task *task, const struct launch *launch, struct error *error)
{
    const struct doc *batches = doc_get(task->order, "batches");
    struct outputs outputs = {
        .folder = launch->folder,
        .pattern = launch->meter->kind == METER_NONE ? doc_text(task->order, "results") : NULL,
        .list = doc_set_list(launch->record, "outputs"),
        .data = &task->data,
        .data_offset = launch->spilled_bytes,
    };
    doc_set_text(launch->record, "status", "ok");
    size_t at = 0;
    bool ok = true;
    do {
        ok = run_batch(task, launch, doc_at(batches, at), &outputs, error);
    } while (ok && doc_text_is(launch->record, "status", "ok") && ++at < doc_count(batches));
    outputs_clear(&outputs);
    return ok;
}
