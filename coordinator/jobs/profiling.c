#include "coordinator/jobs/profiling.h"

#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/config/recipe/recipe.h"
#include "coordinator/history/changes.h"
#include "coordinator/results/results.h"

/* So many samples, over the square of the step, show a function that took all of it at about seven
 * deviations. */
#define SAMPLES_AT_UNIT_STEP 100
#define FEWEST_SAMPLES 400
#define MOST_SAMPLES 20000
/* Smaller steps drown in the wandering of a machine's speed, so they are counted instead. */
#define SMALLEST_SAMPLED_STEP 0.05
/* What a profiler adds to a launch, and what valgrind makes of one when it profiles and counts. */
#define PROFILER_SECONDS 0.3
#define CALLGRIND_SLOWDOWN 25
#define CACHEGRIND_SLOWDOWN 10
/* Weights save about this share of the halvings beyond the two builds that are needed anyway. */
#define SAVED_SHARE 0.6
/* An explanation may take this share of the job's time so far, and at least the seconds. */
#define EXPLAINING_SHARE 0.25
#define EXPLAINING_SECONDS 3
#define REQUESTED_SECONDS 600
/* A submodule's bump is weighed without looking inside. */
#define SUBMODULE_WEIGHT 0.1

enum {
    STUDIED_BYTES = 48 << 20,  /* Of the sources of each side, beyond those that a profile names. */
    WEIGHED_BYTES = 400 << 20, /* Of all versions of files, for one line. */
    MAX_WEIGHED_COMMITS = 20000,
    MAX_CHANGED_FILES = 200,
};

/* Asking */

/* How many times worse the second side is, whichever way the unit points. */
static double worsening(const struct series *series, double ratio)
{
    return series->higher_is_better ? 1 / ratio : ratio;
}

/* A CPU profile says nothing of memory or sizes. */
static bool is_about_time(const struct series *series)
{
    return !isnan(results_unit_factor(series->unit, "ns")) || series->higher_is_better ||
           strstr(series->metric, "time") || strstr(series->metric, "instructions") ||
           strstr(series->metric, "cycles");
}

static const struct observation *find_profiles(const struct measurements *pool,
                                               const char *const commits[2], int64_t tag)
{
    for (size_t i = pool->profile_count; i-- > 0;) {
        const struct profile_observation *seen = &pool->profiles[i]->profile;
        if (text_equal(seen->commits[0], commits[0]) && text_equal(seen->commits[1], commits[1]) &&
            (tag < 0 || seen->tag == tag)) {
            return pool->profiles[i];
        }
    }
    return NULL;
}

static const char *runtime_of(const struct measurements *pool)
{
    static const char *const BY_FORMAT[][2] = {
        {"go", "go"},
        {"jmh", "java"},
        {"benchmarkdotnet", "dotnet"},
        {"perflab", "dotnet"},
    };
    for (size_t i = 0; i < COUNT_OF(BY_FORMAT); i++) {
        if (doc_text_is(pool->recipe, "format", BY_FORMAT[i][0])) {
            return BY_FORMAT[i][1];
        }
    }
    return launch_audit_decode(pool->audit).runtime;
}

/* The latest launches of a series were the most like those that a profile makes. */
static double launch_seconds_of(const struct measurements *pool, size_t series)
{
    for (size_t i = pool->event_count; i-- > 0;) {
        const struct sample_block *block = &pool->events[i].block;
        for (size_t at = 0; block->sample_count > 0 && at < block->column_count; at++) {
            if (block->columns[at] == series) {
                double whole = block->samples[block->sample_count - 1].seconds;
                /* A count of instructions may have been emulated itself. */
                return pool->catalog.meter == METER_INSTRUCTIONS ? whole / CACHEGRIND_SLOWDOWN
                                                                 : whole;
            }
        }
    }
    return pool->launch_seconds;
}

static bool has_failed_before(const struct measurements *pool)
{
    for (size_t i = 0; i < pool->profile_count; i++) {
        if (!pool->profiles[i]->profile.profiles[0] && pool->profiles[i]->reason) {
            return true;
        }
    }
    return false;
}

/* A tag holds the series, and how often the job has been asked to explain itself again. */
static int64_t tag_of(size_t series, size_t request)
{
    return (int64_t)(request * CATALOG_MAX_COMPARED + series);
}

bool profiling_is_done(struct turn *turn, struct measurements *pool,
                       const struct profiled_step *step, enum profile_purpose purpose,
                       size_t candidates)
{
    const struct series *series = &pool->catalog.series[step->series];
    bool requested = purpose == PROFILE_ON_REQUEST;
    bool own_command = recipe_profile_command(pool->recipe);
    const char *runtime = runtime_of(pool);
    int64_t tag = tag_of(step->series, requested ? (size_t)turn->job->spec.explanations : 0);
    if (find_profiles(pool, step->commits, tag) || turn->input->stop ||
        !commit_best(measurements_commit(pool, step->commits[0])) ||
        !commit_best(measurements_commit(pool, step->commits[1])) ||
        (!requested && (!recipe_profiles(pool->recipe) || turn_is_over_budget(turn) ||
                        has_failed_before(pool))) ||
        (!own_command &&
         (!is_about_time(series) || (runtime && !conclusion_can_profile(runtime))))) {
        return true;
    }
    double launch = launch_seconds_of(pool, step->series);
    double seconds =
        requested ? REQUESTED_SECONDS
        : purpose != PROFILE_TO_WEIGH
            ? fmax(EXPLAINING_SECONDS, EXPLAINING_SHARE * turn->input->spent_seconds)
            : SAVED_SHARE * (log2((double)candidates) - 2) * (pool->build_seconds + 3 * launch);
    if (purpose == PROFILE_TO_WEIGH && seconds < 2 * (launch + PROFILER_SECONDS)) {
        return true;
    }
    double size = isfinite(step->ratio) && step->ratio > 0 ? fabs(log(step->ratio)) : 1;
    struct profile_terms terms = {
        .runtime = runtime,
        .samples = fmin(fmax(SAMPLES_AT_UNIT_STEP / (size * size), FEWEST_SAMPLES), MOST_SAMPLES),
        .launch_seconds = launch,
        .seconds = seconds / 2,
        .exact = size < SMALLEST_SAMPLED_STEP || strstr(series->metric, "instructions"),
        .may_emulate =
            2 * CALLGRIND_SLOWDOWN * launch < seconds * (purpose == PROFILE_TO_WEIGH ? 1 : 4),
        /* A harness chooses for itself how much work to do. */
        .counts = purpose >= PROFILE_TO_EXPLAIN && pool->catalog.meter != METER_NONE,
        .may_emulate_to_count = 2 * CACHEGRIND_SLOWDOWN * launch < seconds,
    };
    turn_profile(turn, pool, step->commits, series->benchmark, tag, &terms);
    return false;
}

/* Reading the sources */

struct analysis {
    struct history *history;
    struct contrast contrast;
    struct relevance *relevance;
    struct table studied;
    int64_t room_bytes;
};

static bool wants_source(void *context, const char *path)
{
    struct analysis *analysis = context;
    bool named = relevance_names_file(analysis->relevance, path);
    return relevance_role_of(path) == FILE_ROLE_SOURCE && !table_get(&analysis->studied, path) &&
           (named || analysis->room_bytes > 0);
}

static bool study_source(void *context, struct file_change *change)
{
    struct analysis *analysis = context;
    if (change->was_read) {
        if (change->before.size > 0) {
            relevance_study(analysis->relevance, change->path, change->before, false);
        }
        relevance_study(analysis->relevance, change->path, change->after, true);
        table_put(&analysis->studied, change->path, analysis);
        analysis->room_bytes -= (int64_t)(change->before.size + change->after.size);
    }
    return true;
}

/* Returns false, with nothing to clear, if there are no profiles. */
static bool analysis_init(struct analysis *analysis, const struct planned_job *job,
                          const struct measurements *pool, const struct observation *seen,
                          const struct series *series, double ratio)
{
    if (!seen || !seen->profile.profiles[0]) {
        return false;
    }
    const struct profile_observation *profiles = &seen->profile;
    *analysis = (struct analysis){.history = job->history, .room_bytes = STUDIED_BYTES};
    /* What a commit gained is what its parent would lose by it. */
    bool backwards = ratio < 1;
    contrast_init(&analysis->contrast, profiles->profiles[backwards],
                  profiles->profiles[!backwards], backwards ? 1 / ratio : ratio,
                  pool->catalog.meter == METER_NONE ? series->name : NULL);
    analysis->relevance = relevance_new(&analysis->contrast);
    /* The files that differ matter most; then come those that use what these define. */
    struct change_visitor visitor = {wants_source, study_source, analysis, false};
    changes_each(job->history, profiles->commits[0], profiles->commits[1], &visitor);
    analysis->room_bytes = STUDIED_BYTES;
    changes_each(job->history, NULL, profiles->commits[1], &visitor);
    table_clear(&analysis->studied, NULL);
    return true;
}

static void analysis_clear(struct analysis *analysis)
{
    relevance_free(analysis->relevance);
    contrast_clear(&analysis->contrast);
}

/* Explaining */

struct explainer {
    const struct relevance *relevance; /* NULL without profiles. */
    struct why_facts facts;
    size_t changed_capacity;
};

static bool wants_any(void *context, const char *path)
{
    (void)path;
    return ((const struct explainer *)context)->facts.changed_count < MAX_CHANGED_FILES;
}

static void add_lines(struct buffer *out, char sign, struct span text, size_t first, size_t count)
{
    for (size_t line = 0; text.size > 0 && line < first + count; line++) {
        const char *end = memchr(text.at, '\n', text.size);
        size_t size = end ? (size_t)(end - text.at) : text.size;
        if (line >= first && line < first + WHY_MAX_HUNK_LINES) {
            size_t shown = size - (size > 0 && text.at[size - 1] == '\r');
            buffer_add_char(out, sign);
            text_add_repaired(out, text.at,
                              shown < WHY_MAX_LINE_BYTES ? shown : WHY_MAX_LINE_BYTES);
            buffer_add_char(out, '\n');
        }
        text = (struct span){text.at + size + !!end, text.size - size - !!end};
    }
}

/* Keeps the hunks with the highest scores, in that order. */
static void keep_hunk(struct why_facts *facts, const struct file_change *change,
                      const struct hunk *hunk)
{
    size_t at = facts->hunk_count;
    while (at > 0 && facts->hunks[at - 1].score < hunk->score) {
        at--;
    }
    if (hunk->score < RELEVANCE_ON_PATH || at == WHY_MAX_HUNKS) {
        return;
    }
    if (facts->hunk_count == WHY_MAX_HUNKS) {
        facts->hunk_count--;
        free(facts->hunks[facts->hunk_count].file);
        free(facts->hunks[facts->hunk_count].diff);
    }
    memmove(&facts->hunks[at + 1], &facts->hunks[at],
            (facts->hunk_count++ - at) * sizeof *facts->hunks);
    struct buffer diff = {0};
    add_lines(&diff, '-', change->before, hunk->old_first, hunk->old_count);
    add_lines(&diff, '+', change->after, hunk->new_first, hunk->new_count);
    facts->hunks[at] = (struct why_hunk){text_copy(change->path), hunk->new_first + 1,
                                         buffer_release(&diff), hunk->score};
}

static bool explain_change(void *context, struct file_change *change)
{
    struct explainer *explainer = context;
    struct why_facts *facts = &explainer->facts;
    if (facts->changed_count == MAX_CHANGED_FILES) {
        facts->more_changed++;
        return true;
    }
    enum file_role role = relevance_role_of(change->path);
    if (explainer->relevance && role == FILE_ROLE_SOURCE) {
        relevance_score(explainer->relevance, change->path, change->before, change->after,
                        change->hunks, change->hunk_count);
    }
    struct why_file file = {.path = text_copy(change->path)};
    for (struct hunk *hunk = change->hunks; hunk < change->hunks + change->hunk_count; hunk++) {
        file.added += hunk->new_count;
        file.removed += hunk->old_count;
        hunk->score =
            explainer->relevance && role == FILE_ROLE_BUILD ? RELEVANCE_ON_PATH : hunk->score;
        keep_hunk(facts, change, hunk);
    }
    *MEMORY_APPEND(facts->changed, facts->changed_count, explainer->changed_capacity) = file;
    return true;
}

void profiling_explain(struct turn *turn, struct measurements *pool,
                       const struct profiled_step *step, bool with_diff, struct doc *holder)
{
    const struct series *series = &pool->catalog.series[step->series];
    const struct observation *seen = find_profiles(pool, step->commits, -1);
    for (size_t i = 0; !seen && i < pool->profile_count; i++) {
        seen = pool->profiles[i]->reason ? pool->profiles[i] : NULL;
    }
    struct analysis analysis = {0};
    double ratio = worsening(series, step->ratio);
    bool profiled = analysis_init(&analysis, turn->job, pool, seen, series, ratio);
    bool wanted = (recipe_profiles(pool->recipe) || turn->job->spec.explained) &&
                  !turn->input->stop && is_about_time(series);
    struct explainer explainer = {
        .relevance = analysis.relevance,
        .facts = {.series = series,
                  .ratio = ratio,
                  .profiles = seen,
                  .runtime = !wanted                         ? NULL
                             : seen && seen->profile.runtime ? seen->profile.runtime
                                                             : runtime_of(pool),
                  .wanted = wanted,
                  .contrast = profiled ? &analysis.contrast : NULL,
                  .relevance = analysis.relevance},
    };
    if (with_diff) {
        changes_each(turn->job->history, step->commits[0], step->commits[1],
                     &(struct change_visitor){wants_any, explain_change, &explainer, true});
    }
    struct why_facts *facts = &explainer.facts;
    conclusion_of_profiles(&turn->conclusion, facts, holder);
    for (size_t i = 0; i < facts->hunk_count; i++) {
        free(facts->hunks[i].file);
        free(facts->hunks[i].diff);
    }
    for (size_t i = 0; i < facts->changed_count; i++) {
        free(facts->changed[i].path);
    }
    free(facts->changed);
    analysis_clear(&analysis);
}

/* Weighing */

struct weigher {
    struct analysis analysis;
    size_t benchmark;
    struct table weights; /* By commit: a double. */
    double weight;        /* Of the commit that is being read. */
};

/* The series' mean at one end. */
static double mean_at(const struct measurements *pool, size_t series,
                      const struct commit_state *end)
{
    double sum = 0;
    size_t count = 0;
    for (size_t i = 0; i < pool->event_count; i++) {
        const struct sample_block *block = &pool->events[i].block;
        for (size_t at = 0; at < block->column_count; at++) {
            for (size_t k = 0; block->columns[at] == series && k < block->sample_count; k++) {
                bool counts =
                    block->samples[k].state == end && !isnan(block->samples[k].values[at]);
                sum += counts ? block->samples[k].values[at] : 0;
                count += counts;
            }
        }
    }
    return sum / (double)count;
}

struct weigher *weigher_new(const struct planned_job *job)
{
    const struct measurements *pool = job->pools;
    const char *ends[] = {pool->baseline->commit.hex, pool->compare->commit.hex};
    const struct observation *seen = find_profiles(pool, ends, -1);
    size_t series = seen ? (size_t)seen->profile.tag % CATALOG_MAX_COMPARED : SIZE_MAX;
    if (series >= pool->catalog.count) {
        return NULL;
    }
    double ratio = mean_at(pool, series, pool->compare) / mean_at(pool, series, pool->baseline);
    struct weigher *weigher = memory_new(sizeof *weigher);
    weigher->benchmark = pool->catalog.series[series].benchmark;
    if (!analysis_init(&weigher->analysis, job, pool, seen, &pool->catalog.series[series],
                       worsening(&pool->catalog.series[series], ratio)) ||
        weigher->analysis.contrast.gainer_count == 0) {
        weigher_free(weigher);
        return NULL;
    }
    return weigher;
}

void weigher_free(struct weigher *weigher)
{
    if (weigher) {
        analysis_clear(&weigher->analysis);
        table_clear(&weigher->weights, free);
        free(weigher);
    }
}

size_t weigher_benchmark(const struct weigher *weigher)
{
    return weigher->benchmark;
}

static bool wants_relevant(void *context, const char *path)
{
    const struct analysis *analysis = &((struct weigher *)context)->analysis;
    return relevance_role_of(path) == FILE_ROLE_SOURCE && analysis->room_bytes > 0 &&
           relevance_wants(analysis->relevance, path);
}

/* Scores add up like the chances of independent causes, so that no commit weighs more than 1. */
static void add_score(struct weigher *weigher, double score)
{
    weigher->weight += (1 - weigher->weight) * fmin(score, 1);
}

static bool weigh_change(void *context, struct file_change *change)
{
    struct weigher *weigher = context;
    struct analysis *analysis = &weigher->analysis;
    if (change->was_read) {
        analysis->room_bytes -= (int64_t)(change->before.size + change->after.size);
        relevance_score(analysis->relevance, change->path, change->before, change->after,
                        change->hunks, change->hunk_count);
        double best = 0;
        for (size_t i = 0; i < change->hunk_count; i++) {
            best = fmax(best, change->hunks[i].score);
        }
        add_score(weigher, best);
    } else if (change->is_submodule) {
        add_score(weigher, SUBMODULE_WEIGHT);
    } else if (relevance_wants(analysis->relevance, change->path)) {
        weigher->weight = fmax(weigher->weight, relevance_of_file(change->path));
    }
    return true;
}

void weigher_add_line(struct weigher *weigher, const struct search_line *line)
{
    weigher->analysis.room_bytes = WEIGHED_BYTES;
    for (size_t i = 1; i < line->count && line->count <= MAX_WEIGHED_COMMITS; i++) {
        const char *commit = line->commits[i].id;
        if (!table_get(&weigher->weights, commit)) {
            weigher->weight = 0;
            changes_each(weigher->analysis.history, line->commits[i - 1].id, commit,
                         &(struct change_visitor){wants_relevant, weigh_change, weigher, true});
            table_put(&weigher->weights, commit,
                      memory_copy(&weigher->weight, sizeof weigher->weight));
        }
    }
}

double weigher_weight(const struct weigher *weigher, const char *commit)
{
    const double *weight = weigher ? table_get(&weigher->weights, commit) : NULL;
    return weight ? *weight : 0;
}

void weigher_list(const struct weigher *weigher, const char *const *commits, size_t count,
                  struct conclusion *conclusion, struct doc *holder)
{
    struct weighed_commit best[WEIGHED_COMMITS_LISTED + 1];
    size_t listed = 0;
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        double weight = weigher_weight(weigher, commits[i]);
        size_t at = listed;
        for (; at > 0 && best[at - 1].share < weight; at--) {
            best[at] = best[at - 1];
        }
        best[at] = (struct weighed_commit){commits[i], weight};
        listed += weight > 0 && listed < WEIGHED_COMMITS_LISTED;
        total += weight;
    }
    for (size_t i = 0; i < listed; i++) {
        best[i].share /= total;
    }
    conclusion_of_weights(conclusion, best, listed, holder);
}
