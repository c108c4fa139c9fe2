#include "coordinator/plan/notebook.h"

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

void notebook_init(struct notebook *notebook, const struct doc *spec, const char *pool)
{
    const struct doc *request = doc_get(spec, "request");
    const struct doc *pins = doc_get(spec, "pins");
    *notebook = (struct notebook){.pool = pool, .recipe = doc_get(doc_get(spec, "recipes"), pool)};
    catalog_init(&notebook->catalog, doc_get(request, "options"),
                 doc_text_is(request, "kind", "compare"),
                 results_format_is_meter(doc_text(notebook->recipe, "format")));
    catalog_set_recipe(&notebook->catalog, notebook->recipe);
    notebook->baseline = notebook_standing(notebook, doc_text_or(pins, "baseline", ""));
    notebook->compare = notebook_standing(notebook, doc_text_or(pins, "compare", ""));
}

static void drop_notes(struct notebook *notebook)
{
    for (size_t i = 0; i < notebook->count; i++) {
        struct sample_block *block = &notebook->items[i].block;
        for (size_t k = 0; k < block->sample_count; k++) {
            free(block->samples[k].values);
        }
        free(block->samples);
        free(block->columns);
        free(block->host);
    }
    notebook->count = 0;
}

void notebook_clear(struct notebook *notebook)
{
    drop_notes(notebook);
    free(notebook->items);
    table_clear(&notebook->standings, standing_free);
    catalog_clear(&notebook->catalog);
    *notebook = (struct notebook){0};
}

struct standing *notebook_standing(struct notebook *notebook, const char *commit)
{
    struct standing *standing = table_get(&notebook->standings, commit);
    if (!standing) {
        standing = standing_new(commit);
        table_put(&notebook->standings, commit, standing);
    }
    return standing;
}

static struct standing *standing_of(struct notebook *notebook, const struct doc *fact)
{
    return notebook_standing(notebook, doc_text_or(fact, "commit", ""));
}

static void add_note(struct notebook *notebook, struct note note)
{
    *MEMORY_APPEND(notebook->items, notebook->count, notebook->capacity) = note;
}

static void add_to_mean(double *mean, size_t *count, double seconds)
{
    *mean += (seconds - *mean) / (double)++*count;
}

static bool is_end(const struct notebook *notebook, const struct standing *standing)
{
    return standing == notebook->baseline || standing == notebook->compare;
}

/* Builds */

static bool is_clean(const struct notebook *notebook, const struct doc *build)
{
    return doc_flag(build, "clean") || !doc_flag(notebook->recipe, "incremental");
}

/* Two builds of one commit have disagreed, so nothing that was built or measured so far counts. */
static void restart(struct notebook *notebook, const struct doc *fact)
{
    drop_notes(notebook);
    TABLE_EACH (entry, &notebook->standings) {
        standing_reset(entry->value);
    }
    notebook->latest_clean = NULL;
    notebook->bore_mismatch = false;
    notebook->failures_to_believe = 0;
    notebook->restarts++;
    notebook->restarted_ms = doc_integer(fact, "made_ms", 0);
}

/* Tells whether the failure is noted. One that is not is answered by another wish for the build. */
static bool accept_failure(struct notebook *notebook, struct standing *standing, bool clean,
                           const struct doc *fact)
{
    struct build_list *builds = clean ? &standing->clean : &standing->incremental;
    builds->failures++;
    if (builds->count > 0 || standing->built_clean) {
        return true;
    }
    /* Stale outputs can fail an incremental build, so it is made again clean, unless a clean build
     * has just borne out such a failure. */
    if (!clean) {
        bool believed = notebook->failures_to_believe > 0 && !is_end(notebook, standing);
        notebook->failures_to_believe -= believed;
        return believed;
    }
    if (standing->incremental.failures > 0) {
        notebook->failures_to_believe = FAILURES_BELIEVED;
    }
    /* The search cannot go around an end, or a commit that is built clean to confirm a step. */
    if ((is_end(notebook, standing) || standing->incremental.count > 0) &&
        standing_deserves_retry(standing)) {
        return false;
    }
    standing_give_up(standing, TROUBLE_BROKEN, fact);
    return true;
}

static void learn_build(struct notebook *notebook, const struct doc *fact)
{
    struct standing *standing = standing_of(notebook, fact);
    struct note note = {
        .kind = NOTE_BUILD,
        .standing = standing,
        .seconds = doc_number(fact, "seconds", 0),
        .clean = is_clean(notebook, fact),
        .cached = doc_flag(fact, "cached"),
    };
    struct build_list *builds = note.clean ? &standing->clean : &standing->incremental;
    int64_t copy = doc_integer(fact, "copy", 0);
    builds->next_copy = copy < builds->next_copy ? builds->next_copy : copy + 1;
    standing->remakes += doc_flag(fact, "remake");
    if (!note.cached) {
        notebook->spent_seconds += note.seconds;
        if (doc_flag(fact, "restart")) {
            restart(notebook, fact);
        }
    } else if (doc_integer(fact, "made_ms", 0) < notebook->restarted_ms) {
        return;
    }
    if (!doc_text_is(fact, "outcome", "built")) {
        if (accept_failure(notebook, standing, note.clean, fact)) {
            add_note(notebook, note);
        }
        return;
    }
    if (note.clean && !standing->built_clean && standing->incremental.failures > 0) {
        notebook->failures_to_believe = 0;
    }
    notebook->latest_clean = note.clean ? standing : notebook->latest_clean;
    note.build = standing_add_build(standing, fact, note.clean);
    if (note.build) {
        add_to_mean(&notebook->build_seconds, &notebook->builds_timed, note.seconds);
        add_note(notebook, note);
    }
}

/* Launches */

static bool counts(const struct doc *launch)
{
    return doc_text_is(launch, "status", "ok") && !doc_flag(launch, "warmup");
}

static bool launches_an_end(struct notebook *notebook, const struct doc *fact)
{
    DOC_EACH (launch, doc_get(fact, "launches")) {
        if (counts(launch) && is_end(notebook, standing_of(notebook, launch))) {
            return true;
        }
    }
    return false;
}

/* Where a column's values lie in the fact's launches, and what brings them to the series' unit. */
struct column_source {
    size_t position;
    double factor;
};

/* A series that neither end has cannot have changed between them. */
static struct column_source *choose_columns(struct notebook *notebook, const struct doc *fact,
                                            struct sample_block *block)
{
    const struct doc *entries = doc_get(fact, "series");
    struct column_source *sources = memory_array(doc_count(entries) + 1, sizeof *sources);
    block->columns = memory_array(doc_count(entries) + 1, sizeof *block->columns);
    bool may_add = launches_an_end(notebook, fact);
    DOC_EACH (entry, entries) {
        size_t index = 0;
        if (catalog_find(&notebook->catalog, entry, may_add, &index)) {
            const char *from = doc_text_or(entry, "unit", "");
            const char *to = notebook->catalog.series[index].unit;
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

static enum trouble trouble_of(const struct doc *launch)
{
    static const char *const STATUSES[] = {
        [TROUBLE_SKIPPED] = "skipped",       [TROUBLE_TIMES_OUT] = "timeout",
        [TROUBLE_UNREADABLE] = "unreadable", [TROUBLE_WRONG_FORMAT] = "wrong-format",
        [TROUBLE_NO_VALUES] = "ok",
    };
    for (size_t i = 0; i < COUNT_OF(STATUSES); i++) {
        if (STATUSES[i] && doc_text_is(launch, "status", STATUSES[i])) {
            return (enum trouble)i;
        }
    }
    return TROUBLE_FAILS;
}

static void note_failure(struct notebook *notebook, struct standing *standing,
                         const struct doc *launch)
{
    enum trouble trouble = trouble_of(launch);
    /* An end that lacks only some of the benchmarks still serves for the others. */
    if (standing->trouble ||
        (trouble == TROUBLE_NO_VALUES && standing->measured && is_end(notebook, standing))) {
        return;
    }
    standing->failures++;
    standing->failures_in_a_row++;
    notebook->launches_failed += standing->measured;
    /* One benchmark that crashes must not cost an end all the others. */
    bool crashed = trouble == TROUBLE_FAILS || trouble == TROUBLE_UNREADABLE;
    if (crashed && is_end(notebook, standing) && standing_has_had_its_tries(standing) &&
        catalog_run_apart(&notebook->catalog)) {
        standing->failures = standing->failures_in_a_row = 0;
    }
    if (trouble == TROUBLE_SKIPPED || trouble == TROUBLE_WRONG_FORMAT ||
        standing_has_had_its_tries(standing)) {
        standing_give_up(standing, trouble, launch);
        /* A launch that timed out is counted with its block. */
        size_t uncounted = trouble == TROUBLE_TIMES_OUT ? 0 : standing->failures_in_a_row;
        double seconds = doc_number(launch, "seconds", 0) * (double)uncounted;
        add_note(notebook,
                 (struct note){.kind = NOTE_UNUSABLE, .standing = standing, .seconds = seconds});
    }
}

static void learn_launch(struct notebook *notebook, const struct doc *launch,
                         const struct column_source *sources, struct sample_block *block)
{
    struct standing *standing = standing_of(notebook, launch);
    struct sample sample = {
        .standing = standing,
        .build =
            standing_copy(standing, is_clean(notebook, launch), doc_integer(launch, "copy", 0)),
        .seconds = doc_number(launch, "seconds", 0),
    };
    standing->starts++;
    standing->timeouts += trouble_of(launch) == TROUBLE_TIMES_OUT;
    if (!doc_text_is(launch, "status", "ok")) {
        if (sample.build && trouble_of(launch) == TROUBLE_TIMES_OUT) {
            block->timeout = sample;
        }
        note_failure(notebook, standing, launch);
        return;
    }
    if (!counts(launch) || !sample.build) {
        return;
    }
    standing->launched = true;
    add_to_mean(&notebook->launch_seconds, &notebook->launches_timed, sample.seconds);
    if (!add_sample(block, sample, launch, sources)) {
        note_failure(notebook, standing, launch);
        return;
    }
    standing->measured = true;
    standing->successes++;
    standing->failures_in_a_row = 0;
}

static uint64_t machine_of(const char *agent)
{
    struct hash hash = hash_bytes(agent, strlen(agent));
    hash.hex[2 * sizeof(uint64_t)] = '\0';
    return strtoull(hash.hex, NULL, 16);
}

static void check_provenance(struct notebook *notebook, struct sample_block *block)
{
    const struct sample *first = block->samples;
    for (const struct sample *sample = first; sample < first + block->sample_count; sample++) {
        if (block->purpose != PURPOSE_SEARCH && block->purpose != PURPOSE_CHECK &&
            first->build->clean && sample->build->clean && first->standing != sample->standing &&
            !standing_builds_match(first->build, sample->build)) {
            block->mismatched = standing_to_remake(first->standing, sample->standing) != NULL;
            notebook->bore_mismatch |= !block->mismatched;
        }
    }
}

static void learn_block(struct notebook *notebook, const struct doc *fact)
{
    const struct doc *launches = doc_get(fact, "launches");
    struct sample_block block = {
        .machine = machine_of(doc_text_or(fact, "agent", "")),
        .host = text_copy(doc_text(fact, "host")),
        .purpose = purpose_named(doc_text(fact, "purpose")),
        .tag = doc_integer(fact, "tag", 0),
        .samples = memory_array(doc_count(launches) + 1, sizeof *block.samples),
    };
    struct column_source *sources = choose_columns(notebook, fact, &block);
    DOC_EACH (launch, launches) {
        learn_launch(notebook, launch, sources, &block);
    }
    free(sources);
    check_provenance(notebook, &block);
    notebook->spent_seconds += doc_number(fact, "seconds", 0);
    add_note(notebook, (struct note){.kind = NOTE_BLOCK, .block = block});
}

void notebook_learn(struct notebook *notebook, const struct doc *fact)
{
    if (doc_text_is(fact, "kind", "build")) {
        learn_build(notebook, fact);
    } else if (doc_text_is(fact, "kind", "block")) {
        learn_block(notebook, fact);
    } else if (doc_text_is(fact, "kind", "diagnosis")) {
        struct standing *standing = standing_of(notebook, fact);
        doc_free(standing->diagnosis);
        standing->diagnosis = doc_share(fact);
    }
}

double *notebook_spread(const struct notebook *notebook, const struct sample_block *block)
{
    size_t width = notebook->catalog.count;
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
