#include "coordinator/jobs/diagnosis.h"

#include "common/memory.h"
#include "coordinator/jobs/task_specs.h"
#include "coordinator/jobs/verdict.h"

enum {
    BENCHMARKS_OF_EACH_CULPRIT = 3
};

/* One list for all, since a commit may be one culprit and the parent of the next. */
static struct doc *choose_benchmarks(const struct catalog *catalog,
                                     const struct search_verdict *verdict)
{
    size_t *numbers =
        memory_array(verdict->culprit_count * BENCHMARKS_OF_EACH_CULPRIT + 1, sizeof *numbers);
    size_t count = 0;
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        const struct search_culprit *culprit = &verdict->culprits[i];
        for (size_t k = 0;
             verdict_blames(culprit) && k < culprit->effect_count && k < BENCHMARKS_OF_EACH_CULPRIT;
             k++) {
            numbers[count++] = catalog->series[culprit->effects[k].series].benchmark;
        }
    }
    struct doc *names = catalog_wanted(catalog, numbers, count, true);
    free(numbers);
    return names;
}

bool diagnosis_is_done(struct turn *turn, const struct search_verdict *verdict)
{
    struct measurements *measurements = turn->pools;
    if (!doc_get(measurements->recipe, "diagnose") || turn->stop) {
        return true;
    }
    struct doc *benchmarks = choose_benchmarks(&measurements->catalog, verdict);
    bool done = true;
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        const struct search_culprit *culprit = &verdict->culprits[i];
        const char *sides[] = {culprit->before, culprit->after};
        for (size_t k = 0; verdict_blames(culprit) && k < COUNT_OF(sides); k++) {
            const struct commit_state *side = measurements_commit_state(measurements, sides[k]);
            if (!side->diagnosis && commit_state_best(side)) {
                task_specs_add_diagnosis(turn, measurements, sides[k], benchmarks);
                done = false;
            }
        }
    }
    doc_free(benchmarks);
    return done;
}

void diagnosis_report(struct turn *turn, const struct search_culprit *culprit, struct doc *entry)
{
    if (!verdict_blames(culprit)) {
        return;
    }
    const struct doc *before = measurements_commit_state(turn->pools, culprit->before)->diagnosis;
    const struct doc *after = measurements_commit_state(turn->pools, culprit->after)->diagnosis;
    if (!before || !after) {
        return;
    }
    const char *old_text = doc_text_or(before, "output", "");
    const char *new_text = doc_text_or(after, "output", "");
    struct doc *diagnosis = doc_set_map(entry, "diagnosis");
    doc_set_text(diagnosis, "before", old_text);
    doc_set_text(diagnosis, "after", new_text);
    char *diff = history_diff_texts(old_text, new_text);
    doc_set_text(diagnosis, "diff", diff);
    free(diff);
    if (!doc_flag(before, "ok") || !doc_flag(after, "ok")) {
        turn_advise(turn, "The `diagnose` command failed; what it wrote is shown all the same.");
    }
}
