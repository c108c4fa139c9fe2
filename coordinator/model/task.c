#include "coordinator/model/task.h"

#include <math.h>

#include "common/memory.h"
#include "common/text.h"

enum {
    MAX_TASK_SECONDS = 100 * 24 * 3600
};

static const char *const KINDS[] = {
    [TASK_BUILD] = "build",     [TASK_MEASURE] = "measure", [TASK_DIAGNOSE] = "diagnose",
    [TASK_PROFILE] = "profile", [TASK_LIST] = "list",
};

static const char *const PURPOSES[] = {
    [PURPOSE_SEARCH] = "search", [PURPOSE_CONFIRMATION] = "confirmation",
    [PURPOSE_REVERT] = "revert", [PURPOSE_COMPARISON] = "comparison",
    [PURPOSE_CHECK] = "check",
};

static const char *const PLACEMENTS[] = {
    [PLACEMENT_ANYWHERE] = "anywhere",
    [PLACEMENT_PREFERRED] = "preferred",
    [PLACEMENT_WHILE_READY] = "while-ready",
    [PLACEMENT_ONLY] = "only",
};

static const char *const OUTCOMES[] = {
    [OUTCOME_FAULT] = "fault",       [OUTCOME_BUILT] = "built",
    [OUTCOME_BROKEN] = "broken",     [OUTCOME_TIMEOUT] = "timeout",
    [OUTCOME_MEASURED] = "measured", [OUTCOME_HARNESS_FAILED] = "harness-failed",
};

size_t codec_find(const char *const *names, size_t count, const char *name, size_t fallback)
{
    for (size_t i = 0; i < count; i++) {
        if (text_equal(names[i], name)) {
            return i;
        }
    }
    return fallback;
}

void codec_set_text(struct doc *map, const char *key, const char *text)
{
    if (text) {
        doc_set_text(map, key, text);
    }
}

void codec_set_flag(struct doc *map, const char *key, bool flag)
{
    if (flag) {
        doc_set_flag(map, key, true);
    }
}

const char *task_kind_name(enum task_kind kind)
{
    return KINDS[kind];
}

const char *task_purpose_name(enum task_purpose purpose)
{
    return PURPOSES[purpose];
}

enum task_purpose task_purpose_parse(const char *name)
{
    return codec_find(PURPOSES, COUNT_OF(PURPOSES), name, PURPOSE_SEARCH);
}

const char *task_outcome_name(enum task_outcome outcome)
{
    return OUTCOMES[outcome];
}

enum task_outcome task_outcome_parse(const char *name)
{
    return codec_find(OUTCOMES, COUNT_OF(OUTCOMES), name, OUTCOME_FAULT);
}

struct build_ref build_ref_decode(const struct doc *map)
{
    return (struct build_ref){doc_text_or(map, "commit", ""), doc_flag(map, "clean"),
                              doc_integer(map, "copy", 0), doc_text(map, "shown"),
                              doc_flag(map, "prebuilt")};
}

void build_ref_encode(const struct build_ref *build, struct doc *map)
{
    doc_set_text(map, "commit", build->commit);
    doc_set_flag(map, "clean", build->clean);
    if (build->copy > 0) {
        doc_set_integer(map, "copy", build->copy);
    }
    codec_set_text(map, "shown", build->shown);
    codec_set_flag(map, "prebuilt", build->prebuilt);
}

static void encode_launches(const struct task_spec *spec, struct doc *stored)
{
    struct doc *order = doc_set_list(stored, "order");
    for (size_t i = 0; i < spec->launch_count; i++) {
        doc_add_take(order, doc_new_integer((int64_t)spec->order[i]));
    }
    if (spec->placement != PLACEMENT_ANYWHERE) {
        doc_set_text(stored, "placement", PLACEMENTS[spec->placement]);
        struct doc *hosts = doc_set_list(stored, "hosts");
        for (size_t i = 0; i < spec->host_count; i++) {
            doc_add_text(hosts, spec->hosts[i]);
        }
    }
    doc_set_text(stored, "purpose", PURPOSES[spec->purpose]);
    doc_set_integer(stored, "tag", spec->tag);
}

static void encode_profile(const struct profile_terms *terms, struct doc *stored)
{
    codec_set_text(stored, "runtime", terms->runtime);
    doc_set_number(stored, "samples", terms->samples);
    doc_set_number(stored, "launch_seconds", terms->launch_seconds);
    doc_set_number(stored, "seconds", terms->seconds);
    codec_set_flag(stored, "exact", terms->exact);
    codec_set_flag(stored, "may_emulate", terms->may_emulate);
    codec_set_flag(stored, "counts", terms->counts);
    codec_set_flag(stored, "may_emulate_to_count", terms->may_emulate_to_count);
}

struct task_spec *task_spec_new(const struct task_spec *fields)
{
    struct doc *stored = doc_new_map();
    doc_set_text(stored, "kind", KINDS[fields->kind]);
    doc_set_text(stored, "pool", fields->pool);
    if (fields->seconds > 0) {
        doc_set_number(stored, "seconds", fields->seconds);
    }
    if (fields->kind == TASK_BUILD) {
        build_ref_encode(&fields->build, stored);
        if (fields->builder) {
            doc_set_text(doc_set_map(stored, "like"), "builder", fields->builder);
        }
        codec_set_flag(stored, "remake", fields->remake);
        codec_set_flag(stored, "restart", fields->restart);
        codec_set_flag(stored, "again", fields->again);
    } else {
        struct doc *builds = doc_set_list(stored, "builds");
        for (size_t i = 0; i < fields->build_count; i++) {
            build_ref_encode(&fields->builds[i], doc_add_map(builds));
        }
        if (fields->kind != TASK_DIAGNOSE) {
            encode_launches(fields, stored);
        }
        if (fields->kind == TASK_PROFILE) {
            encode_profile(&fields->profile, doc_set_map(stored, "profile"));
        }
        doc_set(stored, "benchmarks", fields->benchmarks);
    }
    struct task_spec *spec = task_spec_decode(stored);
    doc_free(stored);
    return spec;
}

struct task_spec *task_spec_decode(const struct doc *stored)
{
    struct task_spec *spec = memory_new(sizeof *spec);
    *spec = (struct task_spec){
        .kind = codec_find(KINDS, COUNT_OF(KINDS), doc_text(stored, "kind"), TASK_MEASURE),
        .pool = doc_text_or(stored, "pool", ""),
        .seconds = doc_number(stored, "seconds", 0),
        .build = build_ref_decode(stored),
        .builder = doc_text(doc_get(stored, "like"), "builder"),
        .remake = doc_flag(stored, "remake"),
        .restart = doc_flag(stored, "restart"),
        .again = doc_flag(stored, "again"),
        .benchmarks = doc_get(stored, "benchmarks"),
        .purpose = task_purpose_parse(doc_text(stored, "purpose")),
        .tag = doc_integer(stored, "tag", 0),
        .placement = codec_find(PLACEMENTS, COUNT_OF(PLACEMENTS), doc_text(stored, "placement"),
                                PLACEMENT_ANYWHERE),
        .stored = doc_share(stored),
    };
    const struct doc *list = doc_get(stored, "builds");
    struct build_ref *builds = memory_array(doc_count(list) + 1, sizeof *builds);
    DOC_EACH (build, list) {
        builds[spec->build_count++] = build_ref_decode(build);
    }
    list = doc_get(stored, "order");
    size_t *order = memory_array(doc_count(list) + 1, sizeof *order);
    DOC_EACH (position, list) {
        order[spec->launch_count++] = (size_t)doc_as_integer(position, 0);
    }
    list = doc_get(stored, "hosts");
    const char **hosts = memory_array(doc_count(list) + 1, sizeof *hosts);
    DOC_EACH (host, list) {
        hosts[spec->host_count++] = doc_as_text(host);
    }
    spec->builds = builds;
    spec->order = order;
    spec->hosts = hosts;
    return spec;
}

void task_spec_free(struct task_spec *spec)
{
    if (spec) {
        free((void *)spec->builds);
        free((void *)spec->order);
        free((void *)spec->hosts);
        doc_free(spec->stored);
        free(spec);
    }
}

struct task_result task_result_decode(const struct doc *message)
{
    return (struct task_result){
        .task = doc_integer(message, "task", 0),
        .attempt = doc_integer(message, "attempt", 0),
        .outcome = task_outcome_parse(doc_text(message, "outcome")),
        .seconds = fmin(fmax(doc_number(message, "seconds", 0), 0), MAX_TASK_SECONDS),
        .reason = doc_text(message, "reason"),
        .killed = doc_flag(message, "killed"),
        .artifact = doc_text(message, "artifact"),
        .content = doc_text(message, "content"),
        .installed = doc_get(message, "installed"),
        .launches = doc_get(message, "launches"),
        .bundle = doc_text(message, "bundle"),
        .audit = doc_get(message, "audit"),
        .runtime = doc_text(message, "runtime"),
    };
}
