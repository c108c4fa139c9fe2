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

void notebook_clear(struct notebook *notebook)
{
    for (size_t i = 0; i < notebook->count; i++) {
        struct note *note = &notebook->items[i];
        for (size_t k = 0; k < note->block.sample_count; k++) {
            free(note->block.samples[k].values);
        }
        free(note->block.samples);
        free(note->block.columns);
        free(note->content);
    }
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

/* Stale outputs can fail an incremental build, so it is made again clean, unless a clean build has
 * just borne out such a failure. Tells whether the outcome stands. */
static bool weigh_build(struct notebook *notebook, struct standing *standing, bool clean,
                        bool built)
{
    if (clean && standing->needs_clean) {
        notebook->failures_to_believe = built ? 0 : FAILURES_BELIEVED;
        notebook->retractions += built && standing->believed_broken;
        standing->believed_broken = false;
    }
    if (clean || built) {
        return true;
    }
    standing->needs_clean = true;
    standing->believed_broken = notebook->failures_to_believe > 0 && !is_end(notebook, standing);
    notebook->failures_to_believe -= standing->believed_broken;
    return standing->believed_broken;
}

static void learn_success(struct notebook *notebook, struct standing *standing,
                          const struct doc *fact, struct note build)
{
    bool replaces = build.clean && standing->built_clean;
    notebook->latest_clean = build.clean ? standing : notebook->latest_clean;
    if (!standing_add_build(standing, fact, build.clean)) {
        return;
    }
    /* Launches of the old artifacts say nothing about these. */
    if (replaces) {
        standing->clean.since_note = notebook->count;
        notebook->retractions++;
    }
    build.content = text_copy(standing->content);
    add_to_mean(&notebook->build_seconds, &notebook->builds_timed, build.seconds);
    add_note(notebook, build);
}

static void learn_build(struct notebook *notebook, const struct doc *fact)
{
    struct standing *standing = standing_of(notebook, fact);
    struct note build = {
        .kind = NOTE_BUILD,
        .standing = standing,
        .seconds = doc_number(fact, "seconds", 0),
        .clean = doc_flag(fact, "clean") || !doc_flag(notebook->recipe, "incremental"),
        .cached = doc_flag(fact, "cached"),
    };
    notebook->spent_seconds += build.cached ? 0 : build.seconds;
    bool built = doc_text_is(fact, "outcome", "built");
    bool remade = build.clean && standing->built_clean;
    standing->clean.remakes += remade;
    if ((remade && !built) || !weigh_build(notebook, standing, build.clean, built)) {
        return;
    }
    if (built) {
        learn_success(notebook, standing, fact, build);
        return;
    }
    if (build.clean) {
        standing_give_up(standing, TROUBLE_BROKEN, fact);
    }
    add_note(notebook, build);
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
static bool add_sample(struct sample_block *block, const struct standing *standing,
                       const struct doc *launch, const struct column_source *sources)
{
    double *values = memory_array(block->column_count + 1, sizeof *values);
    const struct doc *given = doc_get(launch, "values");
    bool any = false;
    for (size_t i = 0; i < block->column_count; i++) {
        values[i] = doc_as_number(doc_at(given, sources[i].position), NAN) * sources[i].factor;
        any |= !isnan(values[i]);
    }
    block->samples[block->sample_count++] = (struct sample){
        standing, doc_flag(launch, "clean"), doc_number(launch, "seconds", 0), values};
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
        double seconds = doc_number(launch, "seconds", 0) * (double)standing->failures_in_a_row;
        add_note(notebook,
                 (struct note){.kind = NOTE_UNUSABLE, .standing = standing, .seconds = seconds});
    }
}

static void learn_launch(struct notebook *notebook, const struct doc *launch,
                         const struct column_source *sources, struct sample_block *block)
{
    struct standing *standing = standing_of(notebook, launch);
    if (!doc_text_is(launch, "status", "ok")) {
        note_failure(notebook, standing, launch);
        return;
    }
    if (!counts(launch)) {
        return;
    }
    standing->launched = true;
    add_to_mean(&notebook->launch_seconds, &notebook->launches_timed,
                doc_number(launch, "seconds", 0));
    if (!add_sample(block, standing, launch, sources)) {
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
        if (block->purpose != PURPOSE_SEARCH && block->purpose != PURPOSE_CHECK && first->clean &&
            sample->clean &&
            !provenance_matches(standing_provenance(first->standing),
                                standing_provenance(sample->standing))) {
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
