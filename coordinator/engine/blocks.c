#include "coordinator/engine/blocks.h"

#include <math.h>

#include "common/files.h"
#include "common/hash.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/agents.h"
#include "coordinator/results/results.h"

enum {
    MAX_DIAGNOSIS_BYTES = 1 << 20
};

void blocks_clear_report(struct block_report *report)
{
    doc_free(report->task_spec);
    doc_free(report->recipe);
    doc_free(report->result);
    buffer_clear(&report->data);
    free(report->bundle_path);
}

/* A launch filed under the wrong commit could blame an innocent one. */
static bool check_order(const struct block_report *report, struct error *error)
{
    const struct doc *launches = doc_get(report->result, "launches");
    const struct doc *order = doc_get(report->task_spec, "order");
    int64_t build_count = (int64_t)doc_count(doc_get(report->task_spec, "builds"));
    bool sound = doc_count(launches) > 0 && doc_kind(launches) == DOC_LIST;
    size_t counted = 0;
    DOC_EACH (launch, launches) {
        int64_t build = doc_integer(launch, "build", -1);
        sound = sound && build >= 0 && build < build_count;
        if (order && !doc_flag(launch, "warmup")) {
            sound = sound && build == doc_as_integer(doc_at(order, counted++), -1);
        }
    }
    return sound ||
           error_set(error, ERROR_INPUT, "the agent's launches are not those that were asked for");
}

static struct doc *read_measurement(const struct block_report *report, struct error *error)
{
    struct doc *observation = results_read_launches(report->recipe, doc_get(report->task_spec, "benchmarks"),
                                             doc_get(report->result, "launches"), &report->data,
                                             report->bundle_path, error);
    if (!observation) {
        return NULL;
    }
    doc_set_text(observation, "kind", "block");
    doc_set_text(observation, "agent", report->agent);
    doc_set_number(observation, "seconds", report->seconds);
    doc_update_only(observation, report->result, (const char *const[]){"audit", NULL});
    doc_update_only(observation, report->task_spec,
                    (const char *const[]){"pool", "purpose", "tag", "benchmarks", NULL});
    DOC_EACH (launch, doc_get(observation, "launches")) {
        size_t position = (size_t)doc_integer(launch, "build", 0);
        doc_update_only(launch, doc_at(doc_get(report->task_spec, "builds"), position),
                        (const char *const[]){"commit", "clean", "copy", NULL});
        doc_remove(launch, "build");
    }
    struct doc *observations = doc_new_list();
    doc_add_take(observations, observation);
    return observations;
}

static void add_output(const struct block_report *report, const struct doc *output,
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

static struct doc *read_diagnoses(const struct block_report *report)
{
    struct doc *observations = doc_new_list();
    DOC_EACH (build, doc_get(report->task_spec, "builds")) {
        const struct doc *launch = doc_at(doc_get(report->result, "launches"), build_index);
        struct buffer text = {0};
        DOC_EACH (output, doc_get(launch, "outputs")) {
            add_output(report, output, &text);
        }
        if (text.size == 0) {
            buffer_add_text(&text, doc_text_or(launch, "log", ""));
        }
        struct doc *observation = doc_add_map(observations);
        doc_set_text(observation, "kind", "diagnosis");
        doc_set(observation, "pool", doc_get(report->task_spec, "pool"));
        doc_set(observation, "commit", doc_get(build, "commit"));
        doc_set_flag(observation, "ok", doc_text_is(launch, "status", "ok"));
        doc_set_take(observation, "output", doc_new_text_part(buffer_text(&text), text.size));
        buffer_clear(&text);
    }
    return observations;
}

struct doc *blocks_read(const struct block_report *report, struct error *error)
{
    if (!check_order(report, error)) {
        return NULL;
    }
    return doc_text_is(report->task_spec, "kind", "diagnose") ? read_diagnoses(report)
                                                         : read_measurement(report, error);
}

static size_t position_of(const struct doc *builds, const struct doc *launch)
{
    size_t at = 0;
    while (at < doc_count(builds) &&
           !(doc_text_is(doc_at(builds, at), "commit", doc_text(launch, "commit")) &&
             doc_integer(doc_at(builds, at), "copy", 0) == doc_integer(launch, "copy", 0))) {
        at++;
    }
    return at;
}

bool blocks_judge_agent(const struct task *task, const struct doc *block)
{
    struct engine *engine = task->job->engine;
    const struct doc *launches = doc_get(block, "launches");
    const struct doc *series = doc_at(doc_get(block, "series"), 0);
    struct health_launch *readings = memory_array(doc_count(launches) + 1, sizeof *readings);
    size_t count = 0;
    DOC_EACH (launch, launches) {
        double value = doc_as_number(doc_at(doc_get(launch, "values"), 0), 0);
        if (value > 0 && !doc_flag(launch, "warmup")) {
            readings[count++] = (struct health_launch){
                position_of(doc_get(task->task_spec, "builds"), launch), log(value)};
        }
    }
    char *subject =
        text_format("%s %s %s", hash_doc(job_recipe(task->job, task_pool(task))).hex,
                    doc_text_or(series, "benchmark", ""), doc_text_or(series, "metric", ""));
    struct health_block noise = {
        .agent = task->agent->member.name,
        .pool = task->agent->member.pool,
        .job = task->job->id,
        .subject = subject,
        .launches = readings,
        .launch_count = count,
        .ready_agents = task_machines(task),
    };
    bool set_aside = count > 0 && health_note_block(engine->health, &noise, engine_now_ms(engine));
    free(subject);
    free(readings);
    return set_aside;
}
