#include "agent/measure.h"

#include <string.h>

#include "agent/checkouts.h"
#include "agent/launch.h"
#include "agent/outputs.h"
#include "agent/platform/platform.h"
#include "common/blobs.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"

#define WARM_FILE "warm"
#define CHECKOUTS_FILE "checkouts.json"

enum {
    SPILL_BYTES = 8 << 20, /* Less stays in memory, since writing would disturb the next launch. */
    ENOUGH_OUTPUT_BYTES = 1 << 30, /* The task ends early, with the launches that it has. */
};

/* A build's run folder. It is kept for one command only, so that it is warm if it is there, and
 * one job's launches cannot alter what another job measures. */
struct run {
    const char *slot;
    char *folder;
    bool warm;
    bool spoiled; /* Its last launch did not end well, and may have left anything behind. */
};

struct block {
    struct task *task;
    struct meter meter;
    struct run *runs;
    struct doc *launches;
    struct doc *named_checkouts; /* By any of the runs. */
    size_t output_count;
    size_t output_name_bytes;
    bool stopped;
    struct file bundle; /* A draft, opened once the outputs outgrow memory. */
    size_t spilled_bytes;
};

static bool note_checkouts(const struct run *run, struct error *error)
{
    struct doc *roots = doc_new_map();
    bool ok = checkouts_find_named(run->folder, roots, error) &&
              task_write_doc(run->slot, CHECKOUTS_FILE, roots, error);
    doc_free(roots);
    return ok;
}

static bool recall_checkouts(struct block *block, const struct run *run, struct error *error)
{
    struct doc *roots = task_read_doc(run->slot, CHECKOUTS_FILE, error);
    bool ok = roots != NULL;
    doc_update(block->named_checkouts, roots);
    doc_free(roots);
    return ok;
}

static bool fill_run(struct task *task, const struct doc *build, const struct run *run,
                     struct error *error)
{
    const char *folder = run->folder;
    return platform_remove(folder, error) && files_make_folder(folder, error) &&
           task_unpack(task, doc_text_or(build, "artifact", ""), folder, error) &&
           task_unpack(task, doc_text(task->order, "with"), folder, error) &&
           platform_redirect_libraries(folder, "/" CHECKOUTS_FOLDER, error) &&
           note_checkouts(run, error) && platform_lend(folder, error);
}

static bool open_run(struct block *block, size_t index, struct error *error)
{
    struct task *task = block->task;
    const struct doc *build = doc_at(doc_get(task->order, "builds"), index);
    struct run *run = &block->runs[index];
    struct doc *key = doc_new_map();
    doc_update_only(key, build, (const char *[]){"artifact", "commit", NULL});
    doc_update_only(key, task->order, (const char *[]){"with", "command", "env", "harness", NULL});
    run->slot = task_open_slot(task, SHELF_RUNS, key, error);
    doc_free(key);
    if (!run->slot) {
        return false;
    }
    run->folder = text_format("%s/files", run->slot);
    char *mark = text_format("%s/" WARM_FILE, run->slot);
    run->warm = files_exist(mark);
    free(mark);
    return (run->warm || fill_run(task, build, run, error)) && recall_checkouts(block, run, error);
}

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

static bool launch(struct block *block, size_t index, bool warmup, struct error *error)
{
    struct run *run = &block->runs[index];
    struct launch one = {
        .folder = run->folder,
        .commit = doc_text_or(doc_at(doc_get(block->task->order, "builds"), index), "commit", ""),
        .meter = &block->meter,
        .first = doc_count(block->launches) == 0,
        .spilled_bytes = block->spilled_bytes,
        .record = doc_add_map(block->launches),
    };
    doc_set_integer(one.record, "build", (int64_t)index);
    doc_set_flag(one.record, "warmup", warmup);
    bool ok = launch_perform(block->task, &one, error);
    run->spoiled = !ok || !doc_text_is(one.record, "status", "ok");
    block->stopped = run->spoiled || has_enough(block, one.record);
    return ok && (block->task->data.size < SPILL_BYTES || spill(block, error));
}

static bool warm_up(struct block *block, size_t index, struct error *error)
{
    struct run *run = &block->runs[index];
    int64_t rounds = doc_integer(block->task->order, "warmup", 0);
    bool ok = true;
    for (int64_t round = 0; ok && !block->stopped && round < rounds; round++) {
        ok = launch(block, index, true, error);
    }
    return ok && (run->spoiled || task_write_file(run->slot, WARM_FILE, "", error));
}

static bool launch_all(struct block *block, size_t count, struct error *error)
{
    bool ok = true;
    for (size_t index = 0; ok && !block->stopped && index < count; index++) {
        ok = block->runs[index].warm || warm_up(block, index, error);
    }
    DOC_EACH (position, doc_get(block->task->order, "order")) {
        uint64_t index = (uint64_t)doc_as_integer(position, -1);
        if (ok && !block->stopped) {
            ok = index < count ? launch(block, (size_t)index, false, error)
                               : error_set(error, ERROR_FAILED, "the task's order names no build");
        }
    }
    return ok;
}

static bool unpack_and_launch(struct block *block, size_t count, struct error *error)
{
    /* Everything is unpacked first, so that no transfer falls between two launches. */
    for (size_t index = 0; index < count; index++) {
        if (!open_run(block, index, error)) {
            return false;
        }
    }
    struct checkouts_hold hold = {0};
    double start = clock_steady_seconds();
    bool ok = checkouts_keep_away(&hold, block->named_checkouts, error);
    block->task->waited_seconds += clock_steady_seconds() - start;
    ok = ok && launch_all(block, count, error);
    checkouts_clear_hold(&hold);
    return ok;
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

bool measure_perform(struct task *task, struct error *error)
{
    size_t count = doc_count(doc_get(task->order, "builds"));
    struct block block = {
        .task = task,
        .runs = memory_array(count + 1, sizeof *block.runs),
        .launches = doc_set_list(task->result, "launches"),
        .named_checkouts = doc_new_map(),
    };
    bool ok = meter_init(&block.meter, task, error) && unpack_and_launch(&block, count, error) &&
              (block.spilled_bytes + task->data.size <= WIRE_MAX_INLINE_BYTES ||
               send_bundle(&block, error));
    drop_bundle(&block);
    for (size_t index = 0; index < count; index++) {
        const struct run *run = &block.runs[index];
        if (run->spoiled) {
            platform_remove(run->slot, &(struct error){0});
        }
        free(run->folder);
    }
    meter_clear(&block.meter);
    doc_free(block.named_checkouts);
    free(block.runs);
    task_end(task, "measured", NULL);
    return ok;
}
