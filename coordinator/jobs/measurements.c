#include "coordinator/jobs/measurements.h"

#include <math.h>
#include <string.h>

#include "common/hash.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/results.h"

enum {
    /* Broken commits come in stretches, and a clean build of each would be dear. */
    FAILURES_BELIEVED = 4,
};

static const char *const PURPOSES[] = {
    [PURPOSE_SEARCH] = "search", [PURPOSE_CONFIRMATION] = "confirmation",
    [PURPOSE_REVERT] = "revert", [PURPOSE_COMPARISON] = "comparison",
    [PURPOSE_CHECK] = "check",
};

const char *purpose_name(enum purpose purpose)
{
    return PURPOSES[purpose];
}

enum purpose purpose_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(PURPOSES); i++) {
        if (text_equal(name, PURPOSES[i])) {
            return (enum purpose)i;
        }
    }
    return PURPOSE_SEARCH;
}

void measurements_init(struct measurements *measurements, const struct doc *spec, const char *pool)
{
    const struct doc *request = doc_get(spec, "request");
    const struct doc *pins = doc_get(spec, "pins");
    *measurements =
        (struct measurements){.pool = pool, .recipe = doc_get(doc_get(spec, "recipes"), pool)};
    catalog_init(&measurements->catalog, doc_get(request, "options"),
                 doc_text_is(request, "kind", "compare"),
                 results_format_is_meter(doc_text(measurements->recipe, "format")));
    catalog_set_recipe(&measurements->catalog, measurements->recipe);
    measurements->baseline =
        measurements_commit_state(measurements, doc_text_or(pins, "baseline", ""));
    measurements->compare =
        measurements_commit_state(measurements, doc_text_or(pins, "compare", ""));
}

static void drop_notes(struct measurements *measurements)
{
    for (size_t i = 0; i < measurements->count; i++) {
        struct sample_block *block = &measurements->items[i].block;
        for (size_t k = 0; k < block->sample_count; k++) {
            free(block->samples[k].values);
        }
        free(block->samples);
        free(block->columns);
        free(block->host);
    }
    measurements->count = 0;
}

void measurements_clear(struct measurements *measurements)
{
    drop_notes(measurements);
    free(measurements->items);
    table_clear(&measurements->states, commit_state_free);
    catalog_clear(&measurements->catalog);
    *measurements = (struct measurements){0};
}

struct commit_state *measurements_commit_state(struct measurements *measurements,
                                               const char *commit)
{
    struct commit_state *state = table_get(&measurements->states, commit);
    if (!state) {
        state = commit_state_new(commit);
        table_put(&measurements->states, commit, state);
    }
    return state;
}

static struct commit_state *commit_state_of(struct measurements *measurements,
                                            const struct doc *observation)
{
    return measurements_commit_state(measurements, doc_text_or(observation, "commit", ""));
}

static void add_note(struct measurements *measurements, struct note note)
{
    *MEMORY_APPEND(measurements->items, measurements->count, measurements->capacity) = note;
}

static void add_to_mean(double *mean, size_t *count, double seconds)
{
    *mean += (seconds - *mean) / (double)++*count;
}

static bool is_end(const struct measurements *measurements, const struct commit_state *state)
{
    return state == measurements->baseline || state == measurements->compare;
}

/* Builds */

static bool is_clean(const struct measurements *measurements, const struct doc *build)
{
    return doc_flag(build, "clean") || !doc_flag(measurements->recipe, "incremental");
}

/* Two builds of one commit have disagreed, so nothing that was built or measured so far counts. */
static void restart(struct measurements *measurements, const struct doc *observation)
{
    drop_notes(measurements);
    TABLE_EACH (entry, &measurements->states) {
        commit_state_reset(entry->value);
    }
    measurements->latest_clean = NULL;
    measurements->bore_mismatch = false;
    measurements->failures_to_believe = 0;
    measurements->restarts++;
    measurements->restarted_ms = doc_integer(observation, "made_ms", 0);
}

/* Tells whether the failure is noted. One that is not is answered by another ask for the build. */
static bool accept_failure(struct measurements *measurements, struct commit_state *state,
                           bool clean, const struct doc *observation)
{
    struct build_list *builds = clean ? &state->clean : &state->incremental;
    builds->failures++;
    if (builds->count > 0 || state->built_clean) {
        return true;
    }
    /* Stale outputs can fail an incremental build, so it is made again clean, unless a clean build
     * has just borne out such a failure. */
    if (!clean) {
        bool believed = measurements->failures_to_believe > 0 && !is_end(measurements, state);
        measurements->failures_to_believe -= believed;
        return believed;
    }
    if (state->incremental.failures > 0) {
        measurements->failures_to_believe = FAILURES_BELIEVED;
    }
    /* The search cannot go around an end, or a commit that is built clean to confirm a step. */
    if ((is_end(measurements, state) || state->incremental.count > 0) &&
        commit_state_deserves_retry(state)) {
        return false;
    }
    commit_state_give_up(state, FAILURE_BROKEN, observation);
    return true;
}

static void learn_build(struct measurements *measurements, const struct doc *observation)
{
    struct commit_state *state = commit_state_of(measurements, observation);
    struct note note = {
        .kind = NOTE_BUILD,
        .state = state,
        .seconds = doc_number(observation, "seconds", 0),
        .clean = is_clean(measurements, observation),
        .cached = doc_flag(observation, "cached"),
    };
    struct build_list *builds = note.clean ? &state->clean : &state->incremental;
    int64_t copy = doc_integer(observation, "copy", 0);
    builds->next_copy = copy < builds->next_copy ? builds->next_copy : copy + 1;
    state->remakes += doc_flag(observation, "remake");
    if (!note.cached) {
        measurements->spent_seconds += note.seconds;
        if (doc_flag(observation, "restart")) {
            restart(measurements, observation);
        }
    } else if (doc_integer(observation, "made_ms", 0) < measurements->restarted_ms) {
        return;
    }
    if (!doc_text_is(observation, "outcome", "built")) {
        if (accept_failure(measurements, state, note.clean, observation)) {
            add_note(measurements, note);
        }
        return;
    }
    if (note.clean && !state->built_clean && state->incremental.failures > 0) {
        measurements->failures_to_believe = 0;
    }
    measurements->latest_clean = note.clean ? state : measurements->latest_clean;
    note.build = commit_state_add_build(state, observation, note.clean);
    if (note.build) {
        add_to_mean(&measurements->build_seconds, &measurements->builds_timed, note.seconds);
        add_note(measurements, note);
    }
}

/* Launches */

static bool counts(const struct doc *launch)
{
    return doc_text_is(launch, "status", "ok") && !doc_flag(launch, "warmup");
}

static bool launches_an_end(struct measurements *measurements, const struct doc *observation)
{
    DOC_EACH (launch, doc_get(observation, "launches")) {
        if (counts(launch) && is_end(measurements, commit_state_of(measurements, launch))) {
            return true;
        }
    }
    return false;
}

/* Where a column's values lie in the observation's launches, and what brings them to the series'
 * unit. */
struct column_source {
    size_t position;
    double factor;
};

/* A series that neither end has cannot have changed between them. */
static struct column_source *choose_columns(struct measurements *measurements,
                                            const struct doc *observation,
                                            struct sample_block *block)
{
    const struct doc *entries = doc_get(observation, "series");
    struct column_source *sources = memory_array(doc_count(entries) + 1, sizeof *sources);
    block->columns = memory_array(doc_count(entries) + 1, sizeof *block->columns);
    bool may_add = launches_an_end(measurements, observation);
    DOC_EACH (entry, entries) {
        size_t index = 0;
        if (catalog_find(&measurements->catalog, entry, may_add, &index)) {
            const char *from = doc_text_or(entry, "unit", "");
            const char *to = measurements->catalog.series[index].unit;
            sources[block->column_count] = (struct column_source){
                entry_index, text_equal(from, to) ? 1 : results_unit_factor(from, to)};
            block->columns[block->column_count++] = index;
        }
    }
    return sources;
}

/* Tells whether the launch gave any value. */
static bool add_sample(struct sample_block *block, struct sample sample, const struct doc *launch,
                       const struct column_source *sources)
{
    sample.values = memory_array(block->column_count + 1, sizeof *sample.values);
    const struct doc *given = doc_get(launch, "values");
    bool any = false;
    for (size_t i = 0; i < block->column_count; i++) {
        sample.values[i] =
            doc_as_number(doc_at(given, sources[i].position), NAN) * sources[i].factor;
        any |= !isnan(sample.values[i]);
    }
    block->samples[block->sample_count++] = sample;
    return any;
}

static enum failure_kind failure_of(const struct doc *launch)
{
    static const char *const STATUSES[] = {
        [FAILURE_SKIPPED] = "skipped",       [FAILURE_TIMES_OUT] = "timeout",
        [FAILURE_UNREADABLE] = "unreadable", [FAILURE_WRONG_FORMAT] = "wrong-format",
        [FAILURE_NO_VALUES] = "ok",
    };
    for (size_t i = 0; i < COUNT_OF(STATUSES); i++) {
        if (STATUSES[i] && doc_text_is(launch, "status", STATUSES[i])) {
            return (enum failure_kind)i;
        }
    }
    return FAILURE_FAILS;
}

static void note_failure(struct measurements *measurements, struct commit_state *state,
                         const struct doc *launch)
{
    enum failure_kind failure = failure_of(launch);
    /* An end that lacks only some of the benchmarks still serves for the others. */
    if (state->failure ||
        (failure == FAILURE_NO_VALUES && state->measured && is_end(measurements, state))) {
        return;
    }
    state->failures++;
    state->failures_in_a_row++;
    measurements->launches_failed += state->measured;
    /* One benchmark that crashes must not cost an end all the others. */
    bool crashed = failure == FAILURE_FAILS || failure == FAILURE_UNREADABLE;
    if (crashed && is_end(measurements, state) && commit_state_has_had_its_tries(state) &&
        catalog_run_apart(&measurements->catalog)) {
        state->failures = state->failures_in_a_row = 0;
    }
    if (failure == FAILURE_SKIPPED || failure == FAILURE_WRONG_FORMAT ||
        commit_state_has_had_its_tries(state)) {
        commit_state_give_up(state, failure, launch);
        /* A launch that timed out is counted with its block. */
        size_t uncounted = failure == FAILURE_TIMES_OUT ? 0 : state->failures_in_a_row;
        double seconds = doc_number(launch, "seconds", 0) * (double)uncounted;
        add_note(measurements,
                 (struct note){.kind = NOTE_UNUSABLE, .state = state, .seconds = seconds});
    }
}

static void learn_launch(struct measurements *measurements, const struct doc *launch,
                         const struct column_source *sources, struct sample_block *block)
{
    struct commit_state *state = commit_state_of(measurements, launch);
    struct sample sample = {
        .state = state,
        .build = commit_state_copy(state, is_clean(measurements, launch),
                                   doc_integer(launch, "copy", 0)),
        .seconds = doc_number(launch, "seconds", 0),
    };
    state->starts++;
    state->timeouts += failure_of(launch) == FAILURE_TIMES_OUT;
    if (!doc_text_is(launch, "status", "ok")) {
        if (sample.build && failure_of(launch) == FAILURE_TIMES_OUT) {
            block->timeout = sample;
        }
        note_failure(measurements, state, launch);
        return;
    }
    if (!counts(launch) || !sample.build) {
        return;
    }
    state->launched = true;
    add_to_mean(&measurements->launch_seconds, &measurements->launches_timed, sample.seconds);
    if (!add_sample(block, sample, launch, sources)) {
        note_failure(measurements, state, launch);
        return;
    }
    state->measured = true;
    state->successes++;
    state->failures_in_a_row = 0;
}

static uint64_t machine_of(const char *agent)
{
    struct hash hash = hash_bytes(agent, strlen(agent));
    hash.hex[2 * sizeof(uint64_t)] = '\0';
    return strtoull(hash.hex, NULL, 16);
}

static void check_provenance(struct measurements *measurements, struct sample_block *block)
{
    const struct sample *first = block->samples;
    for (const struct sample *sample = first; sample < first + block->sample_count; sample++) {
        if (block->purpose != PURPOSE_SEARCH && block->purpose != PURPOSE_CHECK &&
            first->build->clean && sample->build->clean && first->state != sample->state &&
            !commit_state_builds_match(first->build, sample->build)) {
            block->mismatched = commit_state_to_remake(first->state, sample->state) != NULL;
            measurements->bore_mismatch |= !block->mismatched;
        }
    }
}

static void learn_block(struct measurements *measurements, const struct doc *observation)
{
    const struct doc *launches = doc_get(observation, "launches");
    struct sample_block block = {
        .machine = machine_of(doc_text_or(observation, "agent", "")),
        .host = text_copy(doc_text(observation, "host")),
        .purpose = purpose_named(doc_text(observation, "purpose")),
        .tag = doc_integer(observation, "tag", 0),
        .samples = memory_array(doc_count(launches) + 1, sizeof *block.samples),
    };
    struct column_source *sources = choose_columns(measurements, observation, &block);
    DOC_EACH (launch, launches) {
        learn_launch(measurements, launch, sources, &block);
    }
    free(sources);
    check_provenance(measurements, &block);
    measurements->spent_seconds += doc_number(observation, "seconds", 0);
    add_note(measurements, (struct note){.kind = NOTE_BLOCK, .block = block});
}

void measurements_learn(struct measurements *measurements, const struct doc *observation)
{
    if (doc_text_is(observation, "kind", "build")) {
        learn_build(measurements, observation);
    } else if (doc_text_is(observation, "kind", "block")) {
        learn_block(measurements, observation);
    } else if (doc_text_is(observation, "kind", "diagnosis")) {
        struct commit_state *state = commit_state_of(measurements, observation);
        doc_free(state->diagnosis);
        state->diagnosis = doc_share(observation);
    }
}

double *measurements_spread(const struct measurements *measurements,
                            const struct sample_block *block)
{
    size_t width = measurements->catalog.count;
    double *rows = memory_array(block->sample_count * width + 1, sizeof *rows);
    for (size_t i = 0; i < block->sample_count; i++) {
        double *row = rows + i * width;
        for (size_t k = 0; k < width; k++) {
            row[k] = NAN;
        }
        for (size_t k = 0; k < block->column_count; k++) {
            row[block->columns[k]] = block->samples[i].values[k];
        }
    }
    return rows;
}
