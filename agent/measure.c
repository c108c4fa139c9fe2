#include <math.h>
#include <string.h>

#include "agent/checkouts.h"
#include "agent/editable.h"
#include "agent/meter.h"
#include "agent/outputs.h"
#include "agent/profile.h"
#include "agent/run.h"
#include "agent/task.h"
#include "common/blobs.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"

/* One launch of one build: the command, once for each batch of benchmarks, and what it gave. */

struct launch {
    const char *folder;
    const char *commit;
    const struct meter *meter;
    bool first;                /* Of its task. */
    size_t spilled_bytes;      /* Of outputs that have left the task's data for its bundle. */
    struct doc *record;        /* Filled as docs/protocol.md says; outputs go to the task's data. */
    struct accesses *accesses; /* If not NULL, the launch is watched, and must not be measured. */

    /* Out. */
    struct background background; /* Only of a watched launch. */
    bool disturbed;               /* As in struct command. */
};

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
        char *log = command_log_end(command, SAMPLE_BYTES);
        struct buffer text = {0};
        buffer_add_text(&text, log);
        ok = outputs_add_stdout(outputs, "log", &text, error);
        buffer_clear(&text);
        free(log);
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

static bool launch_perform(struct task *task, struct launch *launch, struct error *error)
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

/* A stall of the machine does not explain a longer warm-up. */
#define LONGEST_STALL_SECONDS 2

enum {
    SPILL_BYTES = 8 << 20, /* Less stays in memory, since writing would disturb the next launch. */
    ENOUGH_OUTPUT_BYTES = 1 << 30, /* The task ends early, with the launches that it has. */
};

struct block {
    struct task *task;
    struct meter meter;
    struct run *runs;
    size_t run_count;
    struct hash batches;
    struct doc *launches;
    struct doc *named_checkouts; /* By any of the runs. */
    size_t measured_count;
    size_t output_count;
    size_t output_name_bytes;
    bool stopped;
    bool void_so_far;   /* A run is no longer like the others, and the block must start again. */
    struct file bundle; /* A draft, opened once the outputs outgrow memory. */
    size_t spilled_bytes;
};

static bool spill(struct block *block, struct error *error)
{
    struct buffer *data = &block->task->data;
    char *draft = blobs_draft(cache_shelf(block->task->cache, SHELF_BLOBS), "bundle", error);
    bool ok = draft &&
              (block->bundle.path || file_open(&block->bundle, draft, FILE_CREATE, error)) &&
              file_write(&block->bundle, -1, data->bytes, data->size, error);
    block->spilled_bytes += data->size;
    buffer_clear(data);
    free(draft);
    return ok;
}

/* One more launch may bring as much again, and the result must still fit in a message. */
static bool has_enough(struct block *block, const struct doc *record)
{
    DOC_EACH (output, doc_get(record, "outputs")) {
        block->output_count++;
        block->output_name_bytes += strlen(doc_text_or(output, "name", ""));
    }
    return block->spilled_bytes > ENOUGH_OUTPUT_BYTES || block->output_count > OUTPUTS_MAX_FILES ||
           block->output_name_bytes > OUTPUTS_MAX_NAME_BYTES;
}

static struct doc *add_record(struct block *block, const struct run *run)
{
    struct doc *record = doc_add_map(block->launches);
    doc_set_integer(record, "build", run - block->runs);
    return record;
}

/* A launch with `accesses` is watched, and counts as a warm-up. */
static bool launch(struct block *block, struct run *run, bool warmup, struct accesses *accesses,
                   struct error *error)
{
    struct launch one = {
        .folder = run->folder,
        .commit = doc_text_or(run->build, "commit", ""),
        .meter = &block->meter,
        .first = doc_count(block->launches) == 0,
        .spilled_bytes = block->spilled_bytes,
        .record = add_record(block, run),
        .accesses = accesses,
    };
    doc_set_flag(one.record, "warmup", warmup);
    if (warmup) {
        lease_set_step("the warm-up of %.10s", one.commit);
    } else {
        lease_set_step("launch %zu of %zu, of %.10s", ++block->measured_count,
                       doc_count(doc_get(block->task->message, "order")), one.commit);
    }
    bool ok = launch_perform(block->task, &one, error);
    run->spoiled = !ok || !doc_text_is(one.record, "status", "ok");
    block->void_so_far |= one.disturbed;
    block->stopped = run->spoiled || has_enough(block, one.record);
    struct run_notes *notes = &run->notes;
    double seconds = doc_number(one.record, "seconds", 0);
    if (ok && accesses && !notes->examined && !run->spoiled) {
        notes->first_seconds = seconds;
        notes->background = one.background;
        ok = run_note_accesses(run, accesses, error);
    } else if (accesses) {
        notes->rewatched_seconds = seconds;
    } else if (!warmup && (!notes->shortest_seconds || seconds < notes->shortest_seconds)) {
        notes->shortest_seconds = seconds;
    }
    return ok && (block->task->data.size < SPILL_BYTES || spill(block, error));
}

/* What launches leave behind depends on the benchmarks that they run, so where it matters all runs
 * must have been warmed up with the same ones. All must also import packages in the same way. */
static bool is_warmed_otherwise(const struct block *block, const struct run *run)
{
    const struct run_notes *notes = &run->notes;
    return notes->warm && (!text_equal(notes->imports.hex, editable_state(block->task).hex) ||
                           (notes->leaves_state && notes->warmup_files > 0 &&
                            !text_equal(notes->batches.hex, block->batches.hex)));
}

/* A launch that starts from the state after the warm-up, and leaves no trace. */
static bool launch_warm(struct block *block, struct run *run, struct accesses *accesses,
                        struct error *error)
{
    if (!launch(block, run, accesses != NULL, accesses, error)) {
        run->spoiled = true;
        return false;
    }
    /* A folder that cannot be put back is unpacked anew for the next task. */
    if (!run->spoiled && !run_restore(run, error)) {
        run->spoiled = block->stopped = true;
        return error->kind != ERROR_STALE;
    }
    if (!run->spoiled && is_warmed_otherwise(block, run)) {
        block->void_so_far = block->stopped = true;
    }
    return true;
}

static bool warm_up(struct block *block, struct run *run, struct error *error)
{
    int64_t rounds = doc_integer(block->task->message, "warmup", 0);
    struct accesses accesses = {0};
    bool ok = true;
    int64_t round = 0;
    for (; ok && !block->stopped && round < rounds; round++) {
        ok = launch(block, run, true, round == 0 ? &accesses : NULL, error);
        if (ok && round == 0 && editable_learn(block->task, &accesses, run->folder)) {
            run->spoiled = block->void_so_far = block->stopped = true;
        }
    }
    accesses_clear(&accesses);
    ok = ok && (rounds <= 0 || run->spoiled || run_keep_warmup(run, error));
    run->notes.warm = ok && round >= rounds;
    run->notes.batches = block->batches;
    run->notes.imports = editable_state(block->task);
    return ok;
}

/* The run of the range's baseline (0) or compare (1), if the task has both. */
static struct run *end_run(const struct block *block, size_t side)
{
    const struct doc *ends = doc_get(block->task->message, "ends");
    uint64_t positions[2];
    for (size_t at = 0; at < 2; at++) {
        positions[at] = (uint64_t)doc_as_integer(doc_at(ends, at), -1);
        if (positions[at] >= block->run_count) {
            return NULL;
        }
    }
    return &block->runs[positions[side]];
}

static bool repeat_warmup(struct block *block, struct run *run, struct error *error)
{
    struct run_notes before = run->notes;
    bool ok = run_reset(run, error) && warm_up(block, run, error);
    run->notes.first_seconds = fmin(run->notes.first_seconds, before.first_seconds);
    run->notes.shortest_seconds = before.shortest_seconds;
    run->notes.leaves_state = before.leaves_state;
    return ok;
}

static bool is_reuse_in_question(const struct run *run)
{
    return run->notes.watched && !run->notes.reuse && run_warmup_dominates(run);
}

/* An end gets one more launch to be watched: if it has no warm-up, or to see what the launches
 * after a long warm-up make of its files. A launch of the second kind is known to be short. */
static bool watch_ends(struct block *block, struct error *error)
{
    bool ok = true;
    for (size_t side = 0; ok && !block->stopped && side < 2 && end_run(block, side); side++) {
        struct run *run = end_run(block, side);
        if (is_reuse_in_question(run) && !run->notes.outside_files &&
            run->notes.first_seconds < LONGEST_STALL_SECONDS) {
            ok = repeat_warmup(block, run, error);
        }
        bool asks_reuse = is_reuse_in_question(run);
        if (ok && !block->stopped && (!run->notes.examined || asks_reuse)) {
            struct accesses accesses = {0};
            ok = launch_warm(block, run, &accesses, error) &&
                 (!asks_reuse || run->spoiled || run_note_reuse(run, &accesses, error));
            accesses_clear(&accesses);
        }
    }
    return ok;
}

/* Puts a run's folder back after a launch that was no sample. If it cannot, the task ends early. */
static bool tidy_after(struct block *block, struct run *run, const struct doc *record,
                       struct error *error)
{
    run->spoiled = !run_restore(run, error);
    block->stopped = run->spoiled || has_enough(block, record);
    return (!run->spoiled || error->kind != ERROR_STALE) &&
           (block->task->data.size < SPILL_BYTES || spill(block, error));
}

/* Tells in `worked` whether the profiler gave a profile of each build. */
static bool try_profiler(struct block *block, const struct profiler *profiler, bool *worked,
                         struct error *error)
{
    size_t count = block->run_count;
    size_t launches = count * profile_rounds(block->task, profiler);
    bool ok = true;
    bool going = true;
    for (size_t at = 0; ok && going && !block->stopped && at < launches; at++) {
        struct run *run = &block->runs[at / count % 2 ? count - 1 - at % count : at % count];
        struct profiled_launch one = {run->folder, doc_text_or(run->build, "commit", ""),
                                      block->spilled_bytes, add_record(block, run)};
        ok = profile_launch(block->task, profiler, &one, error) &&
             tidy_after(block, run, one.record, error);
        going = doc_text_is(one.record, "status", "ok");
        *worked |= going && at + 1 == count;
    }
    return ok;
}

/* Counting is an extra, so a machine that cannot do it leaves it out. */
static bool count_instructions(struct block *block, struct error *error)
{
    const struct doc *wanted = doc_get(block->task->message, "profile");
    struct meter meter = {0};
    bool counts = (platform_counts_instructions() || doc_flag(wanted, "may_emulate_to_count")) &&
                  meter_init(&meter, block->task, METERS[METER_INSTRUCTIONS].format, error);
    bool ok = true;
    for (size_t at = 0; counts && ok && !block->stopped && at < block->run_count; at++) {
        struct run *run = &block->runs[at];
        struct launch one = {.folder = run->folder,
                             .commit = doc_text_or(run->build, "commit", ""),
                             .meter = &meter,
                             .record = add_record(block, run)};
        doc_set_flag(one.record, "counts", true);
        ok = (launch_perform(block->task, &one, error) || error->kind != ERROR_STALE) &&
             tidy_after(block, run, one.record, error);
    }
    meter_clear(&meter);
    return ok;
}

static bool profile_all(struct block *block, struct error *error)
{
    struct task *task = block->task;
    const struct doc *wanted = doc_get(task->message, "profile");
    struct run *last = &block->runs[block->run_count - 1];
    const char *runtime = doc_text(wanted, "runtime");
    bool ok = true;
    if (!runtime && !doc_get(wanted, "command") && !block->stopped) {
        struct accesses accesses = {0};
        ok = last->notes.examined || launch_warm(block, last, &accesses, error);
        accesses_clear(&accesses);
        runtime = ok && !last->spoiled ? run_runtime(last, NULL) : NULL;
    }
    doc_set_text(task->result, "runtime", runtime);
    bool worked = false;
    const struct profiler *profiler = NULL;
    for (size_t rank = 0; ok && !worked && (profiler = profile_choose(task, runtime, rank));
         rank++) {
        ok = try_profiler(block, profiler, &worked, error);
    }
    /* Callgrind has counted them already. */
    const struct doc *latest = doc_at(block->launches, doc_count(block->launches) - 1);
    return ok && (!doc_flag(wanted, "counts") ||
                  (worked && doc_text_is(latest, "profiler", "callgrind")) ||
                  count_instructions(block, error));
}

static bool launch_all(struct block *block, struct error *error)
{
    bool ok = true;
    for (struct run *run = block->runs; ok && run < block->runs + block->run_count; run++) {
        ok = !(run->spoiled || is_warmed_otherwise(block, run)) || run_reset(run, error);
    }
    for (size_t index = 0; ok && !block->stopped && index < block->run_count; index++) {
        ok = block->runs[index].notes.warm || warm_up(block, &block->runs[index], error);
    }
    if (doc_text_is(block->task->message, "kind", "profile")) {
        return ok && (block->run_count == 0 || profile_all(block, error));
    }
    ok = ok && watch_ends(block, error);
    DOC_EACH (position, doc_get(block->task->message, "order")) {
        uint64_t index = (uint64_t)doc_as_integer(position, -1);
        if (ok && !block->stopped) {
            ok = index < block->run_count
                     ? launch_warm(block, &block->runs[index], NULL, error)
                     : error_set(error, ERROR_FAILED, "the task's order names no build");
        }
    }
    return ok && watch_ends(block, error);
}

/* It is still open only if the task ended without sending it. */
static void drop_bundle(struct block *block)
{
    char *draft = text_copy(block->bundle.path);
    file_close(&block->bundle);
    if (draft) {
        files_remove(draft, &(struct error){0});
    }
    free(draft);
}

static void start_afresh(struct block *block)
{
    drop_bundle(block);
    buffer_clear(&block->task->data);
    block->launches = doc_set_list(block->task->result, "launches");
    block->measured_count = block->output_count = block->output_name_bytes = block->spilled_bytes =
        0;
    block->stopped = block->void_so_far = false;
}

static bool unpack_and_launch(struct block *block, struct error *error)
{
    struct task *task = block->task;
    /* Everything is unpacked first, so that no transfer falls between two launches. */
    DOC_EACH (build, doc_get(task->message, "builds")) {
        if (!run_open(&block->runs[build_index], task, build, block->named_checkouts, error)) {
            return false;
        }
    }
    struct checkouts_hold hold = {0};
    double start = clock_steady_seconds();
    bool ok = checkouts_keep_away(&hold, block->named_checkouts, error);
    task->waited_seconds += clock_steady_seconds() - start;
    do {
        start_afresh(block);
        ok = ok && launch_all(block, error);
    } while (ok && block->void_so_far);
    checkouts_clear_hold(&hold);
    return ok;
}

static bool add_audit(const struct block *block, struct error *error)
{
    for (size_t side = 0; side < 2; side++) {
        const struct run *run = end_run(block, side);
        if (!run || run->spoiled || !run->notes.examined) {
            return true;
        }
    }
    doc_set_take(block->task->result, "audit",
                 run_audit(end_run(block, 0), end_run(block, 1), error));
    return doc_get(block->task->result, "audit") != NULL;
}

static bool send_bundle(struct block *block, struct error *error)
{
    struct task *task = block->task;
    if (!spill(block, error)) {
        return false;
    }
    char *draft = text_copy(block->bundle.path);
    file_close(&block->bundle);
    bool ok = task_deliver(task, draft, "bundle", error);
    if (ok) {
        files_remove(cache_slot(task->cache, SHELF_BLOBS, doc_text(task->result, "bundle")), error);
    }
    free(draft);
    return ok;
}

bool measure_perform(struct task *task, struct error *error)
{
    size_t count = doc_count(doc_get(task->message, "builds"));
    const struct doc *batches = doc_get(task->message, "batches");
    struct block block = {
        .task = task,
        .runs = memory_array(count + 1, sizeof *block.runs),
        .run_count = count,
        .batches = batches ? hash_doc(batches) : (struct hash){""},
        .named_checkouts = doc_new_map(),
    };
    bool ok = meter_init(&block.meter, task, doc_text(task->message, "meter"), error) &&
              unpack_and_launch(&block, error) && add_audit(&block, error) &&
              (block.spilled_bytes + task->data.size <= WIRE_MAX_INLINE_BYTES ||
               send_bundle(&block, error));
    drop_bundle(&block);
    for (size_t index = 0; index < count; index++) {
        run_close(&block.runs[index]);
    }
    meter_clear(&block.meter);
    doc_free(block.named_checkouts);
    free(block.runs);
    task_end(task, "measured", NULL);
    return ok;
}
