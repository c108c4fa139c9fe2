#include "agent/launch.h"

#include <string.h>

#include "agent/outputs.h"
#include "common/memory.h"
#include "common/text.h"

enum {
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
    if (!command_succeeded(command) && !meter_sees_failure(launch->meter, &command->ending)) {
        char *reason = command_explain(command, "the launch");
        fail(launch, command,
             command->ending.kind == ENDING_TIMED_OUT    ? "timeout"
             : command->ending.code == COMMAND_SKIP_CODE ? "skipped"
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
    bool ok = outputs_add_stdout(outputs, "", &command->out, error);
    if (ok && metered) {
        /* A harness that was mistaken for a plain program may print its results last. */
        struct doc *log = tail_text(&command->log);
        struct buffer text = {0};
        size_t size = strlen(doc_as_text(log));
        buffer_add_text(&text, doc_as_text(log) + (size > SAMPLE_BYTES ? size - SAMPLE_BYTES : 0));
        ok = outputs_add_stdout(outputs, "log", &text, error);
        buffer_clear(&text);
        doc_free(log);
    }
    return ok;
}

/* Whether the other batches are still worth running. */
static bool failed_alone(const struct launch *launch, const struct command *command)
{
    const struct ending *ending = &command->ending;
    return command->measured && launch->meter->kind == METER_NONE &&
           (ending->kind == ENDING_CRASHED || (ending->kind == ENDING_EXITED && ending->code != 0 &&
                                               ending->code != COMMAND_SKIP_CODE));
}

/* Some harnesses fail as a whole for one benchmark, and still report the others. Tells whether
 * there was any such output. */
static bool salvage(struct task *task, const struct launch *launch, const struct command *command,
                    struct outputs *outputs)
{
    if (!doc_flag(task->message, "keep_going") || command->ending.kind != ENDING_EXITED) {
        return false;
    }
    size_t first = doc_count(outputs->list);
    size_t size_bytes = outputs->data->size;
    collect(task, launch, command, outputs, &(struct error){0});
    for (size_t at = first; at < doc_count(outputs->list); at++) {
        doc_set_flag(doc_at(outputs->list, at), "failed", true);
    }
    return outputs->data->size > size_bytes;
}

enum batch_outcome {
    BATCH_USEFUL,
    BATCH_USELESS,
    BATCH_ENDS_LAUNCH,
};

static bool run_batch(struct task *task, struct launch *launch, size_t index,
                      struct outputs *outputs, enum batch_outcome *outcome, struct error *error)
{
    bool diagnoses = doc_text_is(task->message, "kind", "diagnose");
    bool metered = launch->meter->kind != METER_NONE;
    struct command command = {
        .settings = task->message,
        .words = doc_get(task->message, "command"),
        .folder = launch->folder,
        .commit = launch->commit,
        .batch = doc_at(doc_get(task->message, "batches"), index),
        .measured = !diagnoses,
        .in_run_folder = true,
        .accesses = launch->accesses,
        .lingers = launch->accesses && metered,
        .out_limit_bytes = diagnoses          ? DIAGNOSIS_BYTES
                           : metered          ? SAMPLE_BYTES
                           : outputs->pattern ? 0
                                              : OUTPUTS_MAX_LAUNCH_BYTES,
        .needs_whole_out = !diagnoses && !metered && !outputs->pattern,
    };
    bool ok = command_prepare(task, &command, error) && meter_arm(launch->meter, &command, error) &&
              outputs_survey(outputs, error);
    command.watch = launch->accesses ? WATCH_FILES : command.watch;
    ok = ok && command_run(task, &command, error);
    launch->disturbed = command.disturbed;
    *outcome = BATCH_ENDS_LAUNCH;
    if (ok && !command.disturbed) {
        note_ending(launch, &command);
        launch->background = command.ending.background;
        if (failed_alone(launch, &command)) {
            struct doc *failed = doc_get(launch->record, "failed_batches");
            doc_add_take(failed ? failed : doc_set_list(launch->record, "failed_batches"),
                         doc_new_integer((int64_t)index));
            *outcome = salvage(task, launch, &command, outputs) ? BATCH_USEFUL : BATCH_USELESS;
        } else if (meter_sees_failure(launch->meter, &command.ending)) {
            ok = meter_read(launch->meter, &command.ending, launch->record, error);
            *outcome = BATCH_USEFUL;
        } else if (command_succeeded(&command) || diagnoses) {
            /* What a failing diagnosis printed is still worth reading. */
            ok = collect(task, launch, &command, outputs, error);
            *outcome = ok && command_succeeded(&command) ? BATCH_USEFUL : BATCH_ENDS_LAUNCH;
        }
    }
    if (!ok && error->kind == ERROR_INPUT) {
        fail(launch, &command, "failed", error->message);
        outputs_drop(outputs);
        ok = true;
    }
    command_clear(&command);
    return ok;
}

bool launch_perform(struct task *task, struct launch *launch, struct error *error)
{
    if (launch->meter->kind == METER_SIZE) {
        doc_set_text(launch->record, "status", "ok");
        return meter_read_size(task, launch->folder, launch->record, error);
    }
    char *start = command_start_folder(task->message, launch->folder);
    struct outputs outputs = {
        .folder = start,
        .pattern = launch->meter->kind == METER_NONE ? doc_text(task->message, "results") : NULL,
        .list = doc_set_list(launch->record, "outputs"),
        .data = &task->data,
        .data_offset = launch->spilled_bytes,
    };
    size_t at = 0;
    enum batch_outcome outcome = BATCH_USEFUL;
    bool useful = false;
    bool ok = true;
    do {
        ok = run_batch(task, launch, at, &outputs, &outcome, error);
        useful |= outcome == BATCH_USEFUL;
    } while (ok && outcome != BATCH_ENDS_LAUNCH &&
             ++at < doc_count(doc_get(task->message, "batches")));
    if (useful && outcome != BATCH_ENDS_LAUNCH) {
        doc_set_text(launch->record, "status", "ok");
    }
    outputs_clear(&outputs);
    free(start);
    return ok;
}
