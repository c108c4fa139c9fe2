/* Turns an agent's result of a measuring or diagnosing task into observations. */
#include "common/files.h"
#include "common/memory.h"
#include "coordinator/model/observation.h"
#include "coordinator/results/results.h"

enum {
    MAX_DIAGNOSIS_BYTES = 1 << 20
};

/* A launch filed under the wrong commit could blame an innocent one. */
static bool check_order(const struct results_report *report, struct error *error)
{
    const struct task_spec *task = report->task;
    bool sound =
        doc_count(report->result.launches) > 0 && doc_kind(report->result.launches) == DOC_LIST;
    size_t counted = 0;
    DOC_EACH (launch, report->result.launches) {
        int64_t build = doc_integer(launch, "build", -1);
        sound = sound && build >= 0 && build < (int64_t)task->build_count;
        if (task->kind == TASK_MEASURE && !doc_flag(launch, "warmup")) {
            sound =
                sound && counted < task->launch_count && (size_t)build == task->order[counted++];
        }
    }
    return sound ||
           error_set(error, ERROR_INPUT, "the agent's launches are not those that were asked for");
}

static struct doc *observe_block(const struct results_report *report, struct error *error)
{
    const struct task_spec *task = report->task;
    struct doc *block =
        results_read_launches(report->recipe, task->benchmarks, report->result.launches,
                              &report->data, report->bundle_path, error);
    if (!block) {
        return NULL;
    }
    doc_set_text(block, "kind", "block");
    doc_set_text(block, "agent", report->agent);
    doc_set_number(block, "seconds", report->result.seconds);
    if (report->result.audit) {
        doc_set(block, "audit", report->result.audit);
    }
    doc_update_only(block, task->stored,
                    (const char *const[]){"pool", "purpose", "tag", "benchmarks", NULL});
    codec_set_text(block, "host", report->host);
    DOC_EACH (launch, doc_get(block, "launches")) {
        struct build_ref build = task->builds[doc_integer(launch, "build", 0)];
        build.shown = NULL;
        build_ref_encode(&build, launch);
        doc_remove(launch, "build");
    }
    struct doc *observations = doc_new_list();
    doc_add_take(observations, block);
    return observations;
}

static void add_output(const struct results_report *report, const struct doc *output,
                       struct buffer *text)
{
    int64_t offset = doc_integer(output, "offset", -1);
    int64_t wanted = doc_integer(output, "size", -1);
    size_t room = MAX_DIAGNOSIS_BYTES - text->size;
    if (offset < 0 || wanted < 0) {
        return;
    }
    size_t size = (uint64_t)wanted < room ? (size_t)wanted : room;
    if (!report->bundle_path) {
        if ((uint64_t)offset + size <= report->data.size) {
            buffer_add(text, buffer_text(&report->data) + offset, size);
        }
        return;
    }
    struct error ignored;
    struct file bundle = {0};
    char *bytes = memory_new(size + 1);
    if (file_open(&bundle, report->bundle_path, FILE_READ, &ignored) &&
        file_read(&bundle, offset, bytes, size, &size, &ignored)) {
        buffer_add(text, bytes, size);
    }
    file_close(&bundle);
    free(bytes);
}

static struct doc *observe_diagnoses(const struct results_report *report)
{
    struct doc *observations = doc_new_list();
    for (size_t at = 0; at < report->task->build_count; at++) {
        const struct doc *launch = doc_at(report->result.launches, at);
        struct buffer bytes = {0};
        DOC_EACH (output, doc_get(launch, "outputs")) {
            add_output(report, output, &bytes);
        }
        if (bytes.size == 0) {
            buffer_add_text(&bytes, doc_text_or(launch, "log", ""));
        }
        struct doc *text = doc_new_text_part(buffer_text(&bytes), bytes.size);
        struct observation diagnosis = {.kind = OBSERVATION_DIAGNOSIS,
                                        .pool = report->task->pool,
                                        .commit = report->task->builds[at].commit,
                                        .ok = doc_text_is(launch, "status", "ok"),
                                        .output = doc_as_text(text)};
        doc_add_take(observations, observation_encode(&diagnosis));
        doc_free(text);
        buffer_clear(&bytes);
    }
    return observations;
}

struct doc *results_observe(const struct results_report *report, struct error *error)
{
    if (!check_order(report, error)) {
        return NULL;
    }
    return report->task->kind == TASK_DIAGNOSE ? observe_diagnoses(report)
                                               : observe_block(report, error);
}
