#include "coordinator/jobs/check.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/jobs/effect.h"
#include "coordinator/jobs/ends.h"
#include "coordinator/jobs/task_specs.h"

/* Each series' latest value at this end. The caller frees them. */
static double *read_end(const struct measurements *measurements, const struct commit_state *end)
{
    double *values = memory_array(measurements->catalog.count + 1, sizeof *values);
    for (size_t i = 0; i < measurements->catalog.count; i++) {
        values[i] = NAN;
    }
    for (size_t i = 0; i < measurements->count; i++) {
        const struct sample_block *block = &measurements->items[i].block;
        for (size_t k = 0; k < block->sample_count; k++) {
            const struct sample *sample = &block->samples[k];
            for (size_t at = 0; sample->state == end && at < block->column_count; at++) {
                values[block->columns[at]] = sample->values[at];
            }
        }
    }
    return values;
}

static void set_benchmarks(struct doc *report, const struct measurements *measurements)
{
    double *before = read_end(measurements, measurements->baseline);
    double *after = read_end(measurements, measurements->compare);
    struct doc *effects = doc_set_list(report, "benchmarks");
    for (size_t i = 0; i < measurements->catalog.count; i++) {
        size_t launches = !isnan(before[i]) + !isnan(after[i]);
        struct compare_effect numbers = {
            .before = before[i],
            .after = after[i],
            .ratio = after[i] / before[i],
            .ratio_low = NAN,
            .ratio_high = NAN,
            .change = launches == 2 ? COMPARE_UNCLEAR : COMPARE_MISSING,
            .launches = launches,
        };
        doc_add_take(effects, effect_new(&measurements->catalog.series[i], numbers));
    }
    free(after);
    free(before);
}

/* Its two revisions need not be a range. */
static bool checks_comparison(const struct turn *turn)
{
    return doc_flag(turn->options, "compares");
}

static void conclude(struct turn *turn, size_t candidates)
{
    const struct measurements *measurements = turn->pools;
    struct doc *report = turn_conclude(turn, "checked");
    doc_set_format(
        report, "verdict", "Both ends build and run, and give %s.",
        format_count((int64_t)doc_count(measurements->catalog.benchmarks), "benchmark").text);
    set_benchmarks(report, measurements);
    if (!checks_comparison(turn)) {
        struct search_estimate cost =
            search_estimate(candidates, measurements->build_seconds, measurements->launch_seconds);
        struct doc *estimate = doc_set_map(report, "estimate");
        doc_set_integer(estimate, "candidates", (int64_t)candidates);
        doc_set_integer(estimate, "builds", (int64_t)cost.builds);
        doc_set_integer(estimate, "runs", (int64_t)cost.launches);
        doc_set_number(estimate, "machine_seconds", cost.seconds);
    }
    ends_advise(turn, measurements);
    turn_advise(turn,
                "One launch of each says little. Run this again without --check to %s; the two "
                "builds are kept.",
                checks_comparison(turn) ? "compare them" : "search");
}

static void launch_missing_ends(struct turn *turn)
{
    struct measurements *measurements = turn->pools;
    const struct commit_state *ends[] = {measurements->baseline, measurements->compare};
    const char *commits[COUNT_OF(ends)];
    struct block_task_spec block = {.commits = commits, .clean = true, .purpose = PURPOSE_CHECK};
    bool built = true;
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        built &= task_specs_have_built(turn, measurements, ends[i]->commit.hex);
        if (!ends[i]->measured) {
            commits[block.launch_count++] = ends[i]->commit.hex;
        }
    }
    if (built && !task_specs_block_is_pending(turn, measurements, PURPOSE_CHECK)) {
        task_specs_add_block(turn, measurements, &block);
    }
    doc_set_text(turn->progress, "stage", built ? "launching the ends" : "building the ends");
}

void check_decide(struct turn *turn)
{
    const struct measurements *measurements = turn->pools;
    bool measured = measurements->baseline->measured && measurements->compare->measured;
    /* The range is walked to refuse a bad one before any build, and then only to count it. */
    bool walks = !checks_comparison(turn) && (measured || turn->spent_seconds == 0);
    struct search_line line = {0};
    if ((walks && !turn_range(turn, &line)) || !ends_are_usable(turn, measurements, FAILURE_NONE)) {
        return;
    }
    if (measured) {
        conclude(turn, line.count - 1);
    } else if (turn->stop) {
        doc_set_text(turn_conclude(turn, "cancelled"), "verdict",
                     "The job was cancelled before both ends had run.");
    } else {
        launch_missing_ends(turn);
    }
}
