#include "coordinator/model/observation.h"

#include <math.h>

#include "common/memory.h"

static const char *const KINDS[] = {
    [OBSERVATION_BUILD] = "build",         [OBSERVATION_BLOCK] = "block",
    [OBSERVATION_DIAGNOSIS] = "diagnosis", [OBSERVATION_SUSPECT] = "suspect",
    [OBSERVATION_FATAL] = "fatal",         [OBSERVATION_UNKNOWN] = "unknown",
    [OBSERVATION_PROFILE] = "profile",     [OBSERVATION_LISTING] = "listing",
};

static const char *const STATUSES[] = {
    [LAUNCH_OK] = "ok",
    [LAUNCH_SKIPPED] = "skipped",
    [LAUNCH_FAILED] = "failed",
    [LAUNCH_TIMEOUT] = "timeout",
    [LAUNCH_UNREADABLE] = "unreadable",
    [LAUNCH_WRONG_FORMAT] = "wrong-format",
};

const char *launch_status_name(enum launch_status status)
{
    return STATUSES[status];
}

struct claim claim_decode(const struct doc *row)
{
    return (struct claim){
        .benchmark = doc_text_or(row, "benchmark", ""),
        .unit = doc_text_or(row, "unit", ""),
        .metric = doc_text(row, "metric"),
        .variant = doc_text(row, "variant"),
        .partial = doc_flag(row, "partial"),
        .has_direction = doc_get(row, "better"),
        .higher_is_better = doc_text_is(row, "better", "higher"),
        .after = doc_number(row, "after", NAN),
        .ratio = doc_number(row, "ratio", NAN),
    };
}

static struct audited_end decode_audited_end(const struct doc *end)
{
    const struct doc *background = doc_get(end, "background");
    const struct doc *later = doc_get(end, "after_warmup");
    return (struct audited_end){
        .first_seconds = doc_number(end, "first_seconds", 0),
        .background = !background                                ? BACKGROUND_NONE
                      : doc_text_is(background, "state", "idle") ? BACKGROUND_IDLE
                      : doc_text_is(background, "state", "busy") ? BACKGROUND_BUSY
                                                                 : BACKGROUND_ENDED,
        .background_name = doc_text_or(background, "name", ""),
        .background_seconds = doc_number(background, "seconds", 0),
        .has_later = later,
        .later_writes = doc_flag(later, "writes"),
        .writes_outside = doc_flag(later, "outside"),
        .reuses = !doc_text(later, "reuses")                ? REUSES_UNKNOWN
                  : doc_text_is(later, "reuses", "nothing") ? REUSES_NOTHING
                  : doc_text_is(later, "reuses", "code")    ? REUSES_CODE
                                                            : REUSES_DATA,
        .later_seconds = doc_number(later, "seconds", 0),
    };
}

struct launch_audit launch_audit_decode(const struct doc *audit)
{
    static const char *const FINDINGS[] = {
        [AUDIT_NOTHING] = "",
        [AUDIT_INSTALLED] = "installed",
        [AUDIT_WORK_TREE] = "work-tree",
        [AUDIT_COPY] = "copy",
        [AUDIT_SHARED] = "shared",
        [AUDIT_PROGRAM] = "program",
        [AUDIT_ELSEWHERE] = "elsewhere",
    };
    const struct doc *files = doc_get(audit, "files");
    const struct doc *ends = doc_get(audit, "ends");
    return (struct launch_audit){
        .ends = {decode_audited_end(doc_at(ends, 0)), decode_audited_end(doc_at(ends, 1))},
        .editable = doc_flag(audit, "editable"),
        .watched_files = files,
        .finding =
            codec_find(FINDINGS, COUNT_OF(FINDINGS), doc_text(files, "finding"), AUDIT_NOTHING),
        .path = doc_text_or(files, "path", ""),
        .differing = doc_text(files, "differing"),
        .work_tree_files = doc_get(files, "work_tree_files"),
        .runtime = doc_text(files, "runtime"),
    };
}

static void encode_build(const struct build_observation *build, struct doc *stored)
{
    struct build_ref ref = build->ref;
    ref.shown = NULL;
    build_ref_encode(&ref, stored);
    doc_set_text(stored, "outcome", task_outcome_name(build->outcome));
    codec_set_text(stored, "content", build->content);
    if (build->installed) {
        doc_set(stored, "installed", build->installed);
    }
    codec_set_text(stored, "builder", build->builder);
    doc_set_integer(stored, "time", build->made_ms / 1000);
    doc_set_integer(stored, "made_ms", build->made_ms);
    codec_set_flag(stored, "cached", build->cached);
    codec_set_flag(stored, "stale", build->stale);
    codec_set_flag(stored, "restart", build->restart);
    codec_set_flag(stored, "remake", build->remake);
}

static struct build_observation decode_build(const struct doc *stored)
{
    return (struct build_observation){
        .ref = build_ref_decode(stored),
        .outcome = task_outcome_parse(doc_text(stored, "outcome")),
        .content = doc_text(stored, "content"),
        .installed = doc_get(stored, "installed"),
        .builder = doc_text(stored, "builder"),
        /* Older stores have only whole seconds. */
        .made_ms = doc_integer(stored, "made_ms", 1000 * doc_integer(stored, "time", 0)),
        .cached = doc_flag(stored, "cached"),
        .stale = doc_flag(stored, "stale"),
        .restart = doc_flag(stored, "restart"),
        .remake = doc_flag(stored, "remake"),
    };
}

static void encode_block(const struct block_observation *block, struct doc *stored)
{
    codec_set_text(stored, "host", block->host);
    doc_set_text(stored, "purpose", task_purpose_name(block->purpose));
    doc_set_integer(stored, "tag", block->tag);
    struct doc *list = doc_set_list(stored, "series");
    for (size_t i = 0; i < block->series_count; i++) {
        const struct observed_series *series = &block->series[i];
        struct doc *entry = doc_add_map(list);
        doc_set_text(entry, "benchmark", series->benchmark);
        doc_set_text(entry, "metric", series->metric);
        doc_set_text(entry, "unit", series->unit);
        doc_set_text(entry, "better", series->higher_is_better ? "higher" : "lower");
        doc_set_flag(entry, "main", series->main);
        codec_set_flag(entry, "filters_parameters", series->filters_parameters);
    }
    list = doc_set_list(stored, "launches");
    for (size_t i = 0; i < block->launch_count; i++) {
        const struct observed_launch *launch = &block->launches[i];
        struct doc *entry = doc_add_map(list);
        build_ref_encode(&launch->build, entry);
        doc_set_text(entry, "status", STATUSES[launch->status]);
        codec_set_flag(entry, "warmup", launch->warmup);
        doc_set_number(entry, "seconds", launch->seconds);
        codec_set_text(entry, "reason", launch->reason);
        codec_set_text(entry, "log", launch->log);
        struct doc *values = launch->values ? doc_set_list(entry, "values") : NULL;
        for (size_t k = 0; values && k < block->series_count; k++) {
            doc_add_take(values, doc_new_number(launch->values[k]));
        }
    }
    if (block->audit) {
        doc_set(stored, "audit", block->audit);
    }
}

static struct block_observation decode_block(const struct doc *stored)
{
    struct block_observation block = {
        .host = doc_text(stored, "host"),
        .purpose = task_purpose_parse(doc_text(stored, "purpose")),
        .tag = doc_integer(stored, "tag", 0),
        .audit = doc_get(stored, "audit"),
    };
    const struct doc *list = doc_get(stored, "series");
    struct observed_series *series = memory_array(doc_count(list) + 1, sizeof *series);
    DOC_EACH (entry, list) {
        series[block.series_count++] = (struct observed_series){
            .benchmark = doc_text_or(entry, "benchmark", ""),
            .metric = doc_text_or(entry, "metric", ""),
            .unit = doc_text_or(entry, "unit", ""),
            .higher_is_better = doc_text_is(entry, "better", "higher"),
            .main = doc_flag(entry, "main"),
            .filters_parameters = doc_flag(entry, "filters_parameters"),
        };
    }
    list = doc_get(stored, "launches");
    struct observed_launch *launches = memory_array(doc_count(list) + 1, sizeof *launches);
    DOC_EACH (entry, list) {
        const struct doc *given = doc_get(entry, "values");
        double *values = memory_array(block.series_count + 1, sizeof *values);
        for (size_t i = 0; i < block.series_count; i++) {
            values[i] = doc_as_number(doc_at(given, i), NAN);
        }
        launches[block.launch_count++] = (struct observed_launch){
            .build = build_ref_decode(entry),
            .status =
                codec_find(STATUSES, COUNT_OF(STATUSES), doc_text(entry, "status"), LAUNCH_FAILED),
            .warmup = doc_flag(entry, "warmup"),
            .seconds = doc_number(entry, "seconds", 0),
            .reason = doc_text(entry, "reason"),
            .log = doc_text(entry, "log"),
            .values = values,
        };
    }
    block.series = series;
    block.launches = launches;
    return block;
}

static const char *const SIDES[] = {"before", "after"};

static void encode_profiles(const struct profile_observation *profile, struct doc *stored)
{
    doc_set_integer(stored, "tag", profile->tag);
    codec_set_text(stored, "runtime", profile->runtime);
    codec_set_text(stored, "profiler", profile->profiler);
    for (size_t i = 0; i < COUNT_OF(SIDES); i++) {
        struct doc *side = doc_set_map(stored, SIDES[i]);
        doc_set_text(side, "commit", profile->commits[i]);
        doc_set(side, "profile", profile->profiles[i]);
        doc_set_number(side, "instructions", profile->instructions[i]);
    }
}

static struct profile_observation decode_profiles(const struct doc *stored)
{
    struct profile_observation profile = {.tag = doc_integer(stored, "tag", 0),
                                          .runtime = doc_text(stored, "runtime"),
                                          .profiler = doc_text(stored, "profiler")};
    for (size_t i = 0; i < COUNT_OF(SIDES); i++) {
        const struct doc *side = doc_get(stored, SIDES[i]);
        profile.commits[i] = doc_text_or(side, "commit", "");
        profile.profiles[i] = doc_get(side, "profile");
        profile.instructions[i] = doc_number(side, "instructions", NAN);
    }
    return profile;
}

struct doc *observation_encode(const struct observation *fields)
{
    struct doc *stored = doc_new_map();
    doc_set_text(stored, "kind", KINDS[fields->kind]);
    codec_set_text(stored, "pool", fields->pool);
    codec_set_text(stored, "agent", fields->agent);
    codec_set_text(stored, "reason", fields->reason);
    codec_set_text(stored, "log", fields->log);
    codec_set_flag(stored, "prebuilt", fields->prebuilt);
    if (fields->kind == OBSERVATION_BUILD) {
        doc_set_number(stored, "seconds", fields->seconds);
        encode_build(&fields->build, stored);
    } else if (fields->kind == OBSERVATION_BLOCK) {
        doc_set_number(stored, "seconds", fields->seconds);
        encode_block(&fields->block, stored);
    } else if (fields->kind == OBSERVATION_PROFILE) {
        doc_set_number(stored, "seconds", fields->seconds);
        encode_profiles(&fields->profile, stored);
    } else if (fields->kind == OBSERVATION_DIAGNOSIS) {
        doc_set_text(stored, "commit", fields->commit);
        doc_set_flag(stored, "ok", fields->ok);
        doc_set_text(stored, "output", fields->output);
    } else {
        codec_set_text(stored, "commit", fields->commit);
        codec_set_text(stored, "output", fields->output);
    }
    return stored;
}

bool observation_is_of_prebuilt(const struct observation *observation)
{
    return observation->prebuilt || observation->kind == OBSERVATION_LISTING ||
           (observation->block.launch_count > 0 && observation->block.launches->build.prebuilt);
}

struct observation *observation_decode(const struct doc *stored)
{
    struct observation *observation = memory_new(sizeof *observation);
    *observation = (struct observation){
        .kind = codec_find(KINDS, COUNT_OF(KINDS), doc_text(stored, "kind"), OBSERVATION_UNKNOWN),
        .pool = doc_text(stored, "pool"),
        .agent = doc_text(stored, "agent"),
        .seconds = doc_number(stored, "seconds", 0),
        .reason = doc_text(stored, "reason"),
        .log = doc_text(stored, "log"),
        .commit = doc_text(stored, "commit"),
        .output = doc_text(stored, "output"),
        .ok = doc_flag(stored, "ok"),
        .prebuilt = doc_flag(stored, "prebuilt"),
        .stored = doc_share(stored),
    };
    if (observation->kind == OBSERVATION_BUILD) {
        observation->build = decode_build(stored);
    } else if (observation->kind == OBSERVATION_BLOCK) {
        observation->block = decode_block(stored);
    } else if (observation->kind == OBSERVATION_PROFILE) {
        observation->profile = decode_profiles(stored);
    }
    return observation;
}

void observation_free(struct observation *observation)
{
    if (!observation) {
        return;
    }
    const struct block_observation *block = &observation->block;
    for (size_t i = 0; i < block->launch_count; i++) {
        free((void *)block->launches[i].values);
    }
    free((void *)block->launches);
    free((void *)block->series);
    doc_free(observation->stored);
    free(observation);
}
