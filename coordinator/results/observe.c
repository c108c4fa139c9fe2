/* Turns an agent's result of a task that launches builds into observations. */
#include <math.h>
#include <string.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/model/observation.h"
#include "coordinator/results/profiles/profiles.h"
#include "coordinator/results/results.h"

enum {
    SHORTEST_ID = 7,
    LONGEST_ID = 40,
    MAX_DIAGNOSIS_BYTES = 1 << 20,
    MAX_PROFILES_BYTES = 4 * PROFILES_MAX_BYTES, /* Of all launches of one build. */
};

/* A launch filed under the wrong commit could blame an innocent one. */
static bool check_order(const struct results_report *report, struct error *error)
{
    const struct task_spec *task = report->task;
    bool sound = (doc_count(report->result.launches) > 0 || task->kind == TASK_PROFILE) &&
                 doc_kind(report->result.launches) == DOC_LIST;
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
                       size_t limit_bytes, struct buffer *text)
{
    int64_t offset = doc_integer(output, "offset", -1);
    int64_t wanted = doc_integer(output, "size", -1);
    size_t room = limit_bytes - text->size;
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
            add_output(report, output, MAX_DIAGNOSIS_BYTES, &bytes);
        }
        if (bytes.size == 0) {
            buffer_add_text(&bytes, doc_text_or(launch, "log", ""));
        }
        struct doc *text = doc_new_text_part(buffer_text(&bytes), bytes.size);
        struct observation diagnosis = {.kind = OBSERVATION_DIAGNOSIS,
                                        .pool = report->task->pool,
                                        .commit = report->task->builds[at].commit,
                                        .prebuilt = report->task->builds[at].prebuilt,
                                        .ok = doc_text_is(launch, "status", "ok"),
                                        .output = doc_as_text(text)};
        doc_add_take(observations, observation_encode(&diagnosis));
        doc_free(text);
        buffer_clear(&bytes);
    }
    return observations;
}

/* Each build runs in a folder of its own, which says nothing about its files. */
static void cut_folder(struct profile *profile, const char *folder)
{
    for (size_t i = 0; folder && i < profile->function_count; i++) {
        char *file = profile->functions[i].file;
        if (text_starts(file, folder) && file[strlen(folder)]) {
            memmove(file, file + strlen(folder) + 1, strlen(file) - strlen(folder));
        }
    }
}

/* A launch's profile is that of all its processes, of which some may have had no samples. */
static bool read_profiled_launch(const struct results_report *report, const struct doc *launch,
                                 struct profile *profile, size_t *room_bytes, struct error *error)
{
    bool any = false;
    DOC_EACH (output, doc_get(launch, "outputs")) {
        struct buffer bytes = {0};
        add_output(report, output,
                   *room_bytes < PROFILES_MAX_BYTES + 1 ? *room_bytes : PROFILES_MAX_BYTES + 1,
                   &bytes);
        *room_bytes -= bytes.size;
        any |= profiles_read(profile, buffer_text(&bytes), bytes.size, error);
        buffer_clear(&bytes);
    }
    cut_folder(profile, doc_text(launch, "folder"));
    return any;
}

/* The mean of a build's launches under the profiler, encoded; or NULL. */
static struct doc *read_side(const struct results_report *report, int64_t side,
                             const char *profiler, double *instructions, struct error *error)
{
    struct profile profile;
    profile_init(&profile);
    size_t launches = 0;
    size_t room_bytes = MAX_PROFILES_BYTES;
    DOC_EACH (launch, report->result.launches) {
        if (doc_integer(launch, "build", -1) != side || !doc_text_is(launch, "status", "ok")) {
            continue;
        }
        if (doc_flag(launch, "counts")) {
            *instructions = doc_number(launch, "value", NAN);
        } else if (profiler && doc_text_is(launch, "profiler", profiler)) {
            launches += read_profiled_launch(report, launch, &profile, &room_bytes, error);
        }
    }
    profile_scale(&profile, 1.0 / fmax(1, (double)launches));
    if (launches > 0 && text_equal(profile.unit, "instructions")) {
        *instructions = profile_total(&profile);
    }
    struct doc *encoded = launches > 0 ? profile_encode(&profile) : NULL;
    profile_clear(&profile);
    return encoded;
}

static struct doc *observe_profiles(const struct results_report *report)
{
    struct observation seen = {
        .kind = OBSERVATION_PROFILE,
        .prebuilt = report->task->builds->prebuilt,
        .pool = report->task->pool,
        .agent = report->agent,
        .seconds = report->result.seconds,
        .profile = {.tag = report->task->tag,
                    .runtime = report->result.runtime,
                    .instructions = {NAN, NAN}},
    };
    /* The agent stops at the first profiler that works, so the last one is the one to read. */
    DOC_EACH (launch, report->result.launches) {
        seen.profile.profiler = doc_text_or(launch, "profiler", seen.profile.profiler);
        if (!doc_text_is(launch, "status", "ok") && !doc_flag(launch, "counts")) {
            seen.reason = doc_text(launch, "reason");
            seen.log = doc_text(launch, "log");
        }
    }
    struct error error = {0};
    struct doc *sides[2];
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        seen.profile.commits[i] = report->task->builds[i].commit;
        sides[i] = read_side(report, (int64_t)i, seen.profile.profiler,
                             &seen.profile.instructions[i], &error);
    }
    if (sides[0] && sides[1]) {
        seen.profile.profiles[0] = sides[0];
        seen.profile.profiles[1] = sides[1];
        seen.reason = seen.log = NULL;
    } else if (error.kind != ERROR_NONE) {
        error_prefix(&error, "the profile cannot be read");
        seen.reason = error.message;
    }
    struct doc *observations = doc_new_list();
    doc_add_take(observations, observation_encode(&seen));
    doc_free(sides[0]);
    doc_free(sides[1]);
    return observations;
}

/* Keeps the words that are a commit's id, or at least seven digits of one. */
static struct doc *observe_listing(const struct results_report *report, struct error *error)
{
    const char *bytes = buffer_text(&report->data);
    size_t size = report->data.size;
    struct buffer converted = {0};
    if (!text_decode(&bytes, &size, &converted, error)) {
        return NULL;
    }
    char *text = text_copy_part(bytes, size);
    struct buffer ids = {0};
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        for (char *word; (word = strsep(&line, " \t\r,;\"'/"));) {
            size_t digits = strspn(word, "0123456789abcdefABCDEF");
            if (!word[digits] && digits >= SHORTEST_ID && digits <= LONGEST_ID) {
                char *lower = text_lower_case(word);
                buffer_format(&ids, "%s\n", lower);
                free(lower);
            }
        }
    }
    struct doc *observations = doc_new_list();
    doc_add_take(observations,
                 observation_encode(&(struct observation){.kind = OBSERVATION_LISTING,
                                                          .pool = report->task->pool,
                                                          .output = buffer_text(&ids)}));
    buffer_clear(&ids);
    buffer_clear(&converted);
    free(text);
    return observations;
}

struct doc *results_observe(const struct results_report *report, struct error *error)
{
    if (report->task->kind == TASK_LIST) {
        return observe_listing(report, error);
    }
    if (!check_order(report, error)) {
        return NULL;
    }
    return report->task->kind == TASK_DIAGNOSE  ? observe_diagnoses(report)
           : report->task->kind == TASK_PROFILE ? observe_profiles(report)
                                                : observe_block(report, error);
}
