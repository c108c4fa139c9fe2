#include "coordinator/model/job.h"

#include <inttypes.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

enum {
    /* Raise it when agents check out a commit in another way, so that older builds are not used. */
    CHECKOUT_VERSION = 2,
    LISTED_CULPRITS = 5,
};

/* Bindings */

static const struct {
    const char *key;
    size_t offset;
    bool in_family;
} BINDING_FIELDS[] = {
    {"os", offsetof(struct pool_binding, os), false},
    {"platform", offsetof(struct pool_binding, platform), true},
    {"bench_pool", offsetof(struct pool_binding, bench_pool), false},
    {"build_pool", offsetof(struct pool_binding, build_pool), false},
    {"build_platform", offsetof(struct pool_binding, build_platform), true},
    {"toolchain", offsetof(struct pool_binding, toolchain), true},
    {"environment", offsetof(struct pool_binding, environment), true},
    {"with", offsetof(struct pool_binding, with), true},
    {"family", offsetof(struct pool_binding, family), false},
};

static void encode_binding(const struct pool_binding *binding, bool only_family, struct doc *map)
{
    for (size_t at = 0; at < COUNT_OF(BINDING_FIELDS); at++) {
        if (!only_family || BINDING_FIELDS[at].in_family) {
            codec_set_text(
                map, BINDING_FIELDS[at].key,
                *(const char *const *)((const char *)binding + BINDING_FIELDS[at].offset));
        }
    }
}

/* A command is a string or a list of words. */
static bool mentions_pool(const struct doc *command)
{
    bool mentions = doc_as_text(command) && strstr(doc_as_text(command), "CULPRIT_POOL");
    DOC_EACH (word, command) {
        mentions |= mentions_pool(word);
    }
    return mentions;
}

static void encode_harness(const struct job_pins *pins, struct doc *holder)
{
    if (pins->harness_repository) {
        struct doc *harness = doc_set_map(holder, "harness");
        doc_set_text(harness, "repository", pins->harness_repository);
        doc_set_text(harness, "commit", pins->harness_commit);
    }
}

struct hash pool_binding_family(const struct pool_binding *binding, const struct job_pins *pins)
{
    struct doc *inputs = doc_new_map();
    doc_set_integer(inputs, "checkout", CHECKOUT_VERSION);
    doc_set_text(inputs, "repository", pins->repository);
    encode_harness(pins, inputs);
    doc_update_only(inputs, binding->recipe,
                    (const char *const[]){"build", "artifacts", "env", "submodule_urls", "workdir",
                                          "install", NULL});
    doc_update_only(inputs, doc_get(binding->recipe, "prebuilt"),
                    (const char *const[]){"fetch", NULL});
    doc_update_only(inputs, doc_get(binding->recipe, "harness"),
                    (const char *const[]){"setup", NULL});
    encode_binding(binding, true, inputs);
    if (mentions_pool(doc_get(binding->recipe, "build")) || doc_get(binding->recipe, "prebuilt")) {
        doc_set_text(inputs, "pool", binding->pool);
    }
    struct hash family = hash_doc(inputs);
    doc_free(inputs);
    return family;
}

struct hash pool_binding_build_key(const struct pool_binding *binding,
                                   const struct build_ref *build)
{
    struct buffer name = {0};
    buffer_format(&name, "%s %s %s", binding->family ? binding->family : "", build->commit,
                  build->prebuilt ? "prebuilt"
                  : build->clean  ? "clean"
                                  : "incremental");
    if (build->copy > 0) {
        buffer_format(&name, " %" PRId64, build->copy);
    }
    struct hash key = hash_bytes(name.bytes, name.size);
    buffer_clear(&name);
    return key;
}

/* The spec */

struct job_pins job_pins_decode(const struct doc *pins)
{
    const struct doc *harness = doc_get(pins, "harness");
    return (struct job_pins){
        .repository = doc_text(pins, "repository"),
        .baseline = doc_text(pins, "baseline"),
        .compare = doc_text(pins, "compare"),
        .commit_url = doc_text(pins, "commit_url"),
        .harness_repository = doc_text(harness, "repository"),
        .harness_commit = doc_text(harness, "commit"),
    };
}

struct doc *job_pins_encode(const struct job_pins *pins)
{
    struct doc *stored = doc_new_map();
    doc_set_text(stored, "repository", pins->repository);
    doc_set_text(stored, "baseline", pins->baseline);
    doc_set_text(stored, "compare", pins->compare);
    doc_set_text(stored, "commit_url", pins->commit_url);
    encode_harness(pins, stored);
    return stored;
}

struct doc *job_spec_draft(const struct doc *request, const struct doc *project,
                           const struct doc *pools, int64_t seed)
{
    struct doc *draft = doc_new_map();
    doc_set(draft, "request", request);
    doc_set_integer(draft, "seed", seed);
    if (project) {
        doc_set(draft, "project", project);
    }
    doc_set(draft, "pools", pools);
    return draft;
}

void job_spec_number(struct doc *draft, int64_t id, int64_t began_ms)
{
    doc_set_integer(draft, "job", id);
    doc_set_integer(draft, "began_ms", began_ms);
}

struct job_spec job_spec_decode(const struct doc *stored)
{
    const struct doc *pools = doc_get(stored, "pools");
    const struct doc *bindings = doc_get(stored, "lanes");
    struct job_spec spec = {
        .id = doc_integer(stored, "job", 0),
        .seed = doc_integer(stored, "seed", 0),
        .began_ms = doc_integer(stored, "began_ms", 0),
        .request = request_decode(doc_get(stored, "request")),
        .project = doc_get(stored, "project"),
        .pools = memory_array(doc_count(pools) + 1, sizeof *spec.pools),
        .pinned = doc_get(stored, "pins") != NULL,
        .bound = bindings != NULL,
        .pins = job_pins_decode(doc_get(stored, "pins")),
        .pinned_files = doc_get(stored, "pinned_files"),
        .budget_seconds = doc_number(stored, "budget_seconds", 0),
        .written_off_seconds = doc_number(stored, "written_off_seconds", 0),
        .warning = doc_text(doc_get(stored, "pins"), "warning"),
        .explained = doc_get(stored, "explained"),
        .explanations = doc_integer(stored, "explanations", 0),
        .stored = doc_share(stored),
    };
    DOC_EACH (pool, pools) {
        struct pool_binding *binding = &spec.pools[spec.pool_count++];
        binding->pool = doc_as_text(pool);
        binding->recipe = doc_get(doc_get(stored, "recipes"), binding->pool);
        for (size_t at = 0; at < COUNT_OF(BINDING_FIELDS); at++) {
            *(const char **)((char *)binding + BINDING_FIELDS[at].offset) =
                doc_text(doc_get(bindings, binding->pool), BINDING_FIELDS[at].key);
        }
    }
    return spec;
}

void job_spec_clear(struct job_spec *spec)
{
    free(spec->pools);
    doc_free(spec->stored);
    *spec = (struct job_spec){0};
}

const struct pool_binding *job_spec_binding(const struct job_spec *spec, const char *pool)
{
    size_t at = 0;
    while (at < spec->pool_count && !text_equal(spec->pools[at].pool, pool)) {
        at++;
    }
    return &spec->pools[at]; /* The one after the last is empty. */
}

static void replace_take(struct job_spec *spec, struct doc *stored)
{
    job_spec_clear(spec);
    *spec = job_spec_decode(stored);
    doc_free(stored);
}

void job_spec_pin(struct job_spec *spec, const struct doc *pins, const struct doc *pinned_files)
{
    struct doc *stored = doc_copy_shallow(spec->stored);
    doc_set(stored, "pins", pins);
    if (pinned_files) {
        doc_set(stored, "pinned_files", pinned_files);
    }
    replace_take(spec, stored);
}

void job_spec_bind(struct job_spec *spec, const struct pool_binding *bindings)
{
    struct doc *stored = doc_copy_shallow(spec->stored);
    struct doc *encoded = doc_set_map(stored, "lanes");
    struct doc *recipes = doc_set_map(stored, "recipes");
    for (size_t at = 0; at < spec->pool_count; at++) {
        encode_binding(&bindings[at], false, doc_set_map(encoded, bindings[at].pool));
        doc_set(recipes, bindings[at].pool, bindings[at].recipe);
    }
    replace_take(spec, stored);
}

void job_spec_unbind(struct job_spec *spec, double written_off_seconds)
{
    struct doc *stored = doc_copy_shallow(spec->stored);
    doc_remove(stored, "lanes");
    doc_remove(stored, "recipes");
    doc_set_number(stored, "written_off_seconds", written_off_seconds);
    replace_take(spec, stored);
}

void job_spec_set_budget(struct job_spec *spec, double seconds)
{
    struct doc *stored = doc_copy_shallow(spec->stored);
    doc_set_number(stored, "budget_seconds", seconds);
    replace_take(spec, stored);
}

void job_spec_set_explained(struct job_spec *spec, const struct doc *report)
{
    struct doc *stored = doc_copy_shallow(spec->stored);
    doc_set(stored, "explained", report);
    doc_set_integer(stored, "explanations", spec->explanations + (report != NULL));
    replace_take(spec, stored);
}

/* The record */

static const char *const STATUSES[] = {
    [JOB_QUEUED] = "queued",
    [JOB_RUNNING] = "running",
    [JOB_FOUND] = "found",
    [JOB_NOT_REPRODUCED] = "not-reproduced",
    [JOB_INCONCLUSIVE] = "inconclusive",
    [JOB_COMPARED] = "compared",
    [JOB_CHECKED] = "checked",
    [JOB_MEASURED] = "measured",
    [JOB_FAILED] = "failed",
    [JOB_CANCELLED] = "cancelled",
};

const char *job_status_name(enum job_status status)
{
    return STATUSES[status];
}

enum job_status job_status_of(const struct doc *record_or_report)
{
    return codec_find(STATUSES, COUNT_OF(STATUSES), doc_text(record_or_report, "status"),
                      JOB_FAILED);
}

struct job_record job_record_new(const struct job_spec *spec, const char *team, const char *user,
                                 bool automatic)
{
    static const char *const ALERT_KEYS[] = {"url", "title"};
    struct doc *stored = doc_new_map();
    doc_set_integer(stored, "job", spec->id);
    doc_set_text(stored, "status", STATUSES[JOB_QUEUED]);
    doc_update_only(stored, doc_get(spec->stored, "request"),
                    (const char *const[]){"kind", "baseline", "compare", "project", NULL});
    /* A record is written at every change and listed by the thousand, so it must stay small. */
    struct doc *alert = spec->request.alert ? doc_set_map(stored, "alert") : NULL;
    for (size_t at = 0; at < COUNT_OF(ALERT_KEYS); at++) {
        const char *text = doc_text(spec->request.alert, ALERT_KEYS[at]);
        if (text) {
            doc_set_format(alert, ALERT_KEYS[at], "%.*s", REQUEST_MAX_NAME_BYTES, text);
        }
    }
    doc_set(stored, "pools", doc_get(spec->stored, "pools"));
    doc_set_text(stored, "team", team);
    doc_set_text(stored, "user", user);
    doc_set_integer(stored, "submitted", spec->began_ms / 1000);
    doc_set_map(stored, "cost");
    codec_set_flag(stored, "automatic", automatic);
    return job_record_take(stored);
}

struct job_record job_record_take(struct doc *stored)
{
    const struct doc *cost = doc_get(stored, "cost");
    struct job_record record = {
        .status = job_status_of(stored),
        .team = doc_text_or(stored, "team", ""),
        .user = doc_text_or(stored, "user", ""),
        .automatic = doc_flag(stored, "automatic"),
        .raised = doc_flag(stored, "raised"),
        .paused = doc_flag(stored, "paused"),
        .submitted = doc_integer(stored, "submitted", 0),
        .started = doc_integer(stored, "started", 0),
        .revision = doc_integer(stored, "revision", 0),
        .builds = doc_integer(cost, "builds", 0),
        .runs = doc_integer(cost, "runs", 0),
        .machine_seconds = doc_number(cost, "machine_seconds", 0),
        .fraction_done = doc_number(doc_get(stored, "progress"), "fraction", 0),
        .stored = stored,
    };
    job_kind_parse(doc_text(stored, "kind"), &record.kind);
    return record;
}

void job_record_clear(struct job_record *record)
{
    doc_free(record->stored);
    *record = (struct job_record){0};
}

const struct doc *job_record_encode(struct job_record *record)
{
    struct doc *stored = record->stored;
    doc_set_text(stored, "status", STATUSES[record->status]);
    struct doc *cost = doc_set_map(stored, "cost");
    doc_set_integer(cost, "builds", record->builds);
    doc_set_integer(cost, "runs", record->runs);
    doc_set_number(cost, "machine_seconds", record->machine_seconds);
    if (record->raised || doc_get(stored, "raised")) {
        doc_set_flag(stored, "raised", record->raised);
    }
    if (record->paused) {
        doc_set_flag(stored, "paused", true);
    } else {
        doc_remove(stored, "paused");
    }
    if (record->started) {
        doc_set_integer(stored, "started", record->started);
    }
    if (record->revision) {
        doc_set_integer(stored, "revision", record->revision);
    }
    return stored;
}

void job_record_set_pins(struct job_record *record, const struct job_pins *pins)
{
    codec_set_text(record->stored, "baseline", pins->baseline);
    codec_set_text(record->stored, "compare", pins->compare);
    codec_set_text(record->stored, "commit_url", pins->commit_url);
}

void job_record_set_progress(struct job_record *record, const struct job_progress *progress)
{
    struct doc *encoded = job_progress_encode(progress);
    record->fraction_done = doc_number(encoded, "fraction", 0);
    doc_set_take(record->stored, "progress", encoded);
}

void job_record_set_canceller(struct job_record *record, const char *user)
{
    doc_set_text(record->stored, "cancelled_by", user);
}

void job_record_conclude(struct job_record *record, const struct doc *report, int64_t now_seconds)
{
    struct doc *stored = record->stored;
    record->status = job_status_of(report);
    record->paused = false;
    codec_set_text(stored, "verdict",
                   doc_text_or(report, "verdict", doc_text(doc_get(report, "error"), "message")));
    doc_remove(stored, "progress");
    struct doc *culprits = doc_set_list(stored, "culprits");
    DOC_EACH (culprit, doc_get(report, "culprits")) {
        bool undone = doc_get(culprit, "undone_by") || doc_get(culprit, "undoes");
        if (!undone && doc_count(culprits) < LISTED_CULPRITS) {
            doc_update_only(doc_add_map(culprits), culprit,
                            (const char *const[]){"commit", "title", "author", NULL});
        }
    }
    doc_set_integer(stored, "ended", now_seconds);
}

void job_record_reopen(struct job_record *record)
{
    static const char *const ENDING[] = {"ended", "verdict", "culprits", "cancelled_by"};
    for (size_t at = 0; at < COUNT_OF(ENDING); at++) {
        doc_remove(record->stored, ENDING[at]);
    }
    record->status = JOB_QUEUED;
    record->paused = false;
}
