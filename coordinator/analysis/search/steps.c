#include "coordinator/analysis/search/steps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/sample.h"
#include "coordinator/analysis/stats/matrix.h"

static double step_variance(const struct fit *fit, const struct steps_prior *prior)
{
    double scale = fmax(prior->expected, fabs(fit->level[fit->count - 1] - fit->level[0]));
    for (size_t i = 0; i + 1 < fit->count; i++) {
        double jump = fabs(fit->level[i + 1] - fit->level[i]) - 2 * fit_error(fit, i, i + 1);
        scale = fmax(scale, jump / 2);
    }
    return fmax(scale * scale, fit->variance / 100);
}

static size_t likeliest_setting(const struct steps *steps, const struct beam_hypothesis *hypothesis)
{
    size_t best = 0;
    for (size_t i = 1; i < steps->offsets.count; i++) {
        best = hypothesis->shares[i] > hypothesis->shares[best] ? i : best;
    }
    return best;
}

/* The size from which a hypothesis' steps matter. */
static double material_size(const struct search_parameters *parameters, const double *sizes,
                            size_t count, const struct steps_prior *prior)
{
    if (prior->min_effect > 0) {
        return prior->min_effect;
    }
    double net = 0;
    for (size_t i = 0; i < count; i++) {
        net += sizes[i];
    }
    double least = parameters->material_share * fmax(fabs(net), prior->whole_change);
    for (size_t round = 0; round < count; round++) {
        double unexplained = 0;
        double next = 0;
        for (size_t i = 0; i < count; i++) {
            unexplained += fabs(sizes[i]) < least ? sizes[i] : 0;
            next = fabs(sizes[i]) < least ? fmax(next, fabs(sizes[i])) : next;
        }
        if (unexplained * net <= parameters->material_share * net * net) {
            break;
        }
        least = next;
    }
    return least;
}

static struct steps_answer *answer_for(struct steps *steps, struct arena *arena,
                                       const struct beam_hypothesis *hypothesis,
                                       const struct steps_prior *prior)
{
    struct beam_sizes sizes;
    beam_sizes(&steps->model, &hypothesis->set, likeliest_setting(steps, hypothesis), &sizes);
    double least = material_size(steps->model.parameters, sizes.mean, hypothesis->set.count, prior);
    struct steps_answer answer = {0};
    for (size_t i = 0; i < hypothesis->set.count; i++) {
        /* A step that may well be large enough counts. */
        double tolerance = fmin(2 * beam_error(&sizes, hypothesis->set.count, i),
                                steps->model.parameters->material_tolerance * least);
        if (fabs(sizes.mean[i]) + tolerance >= least) {
            answer.sizes[answer.set.count] = sizes.mean[i];
            answer.set.gaps[answer.set.count++] = hypothesis->set.gaps[i];
        }
    }
    for (size_t i = 0; i < steps->answer_count; i++) {
        const struct beam_set *known = &steps->answers[i]->set;
        if (known->count == answer.set.count &&
            memcmp(known->gaps, answer.set.gaps, known->count * sizeof(known->gaps[0])) == 0) {
            return steps->answers[i];
        }
    }
    return steps->answers[steps->answer_count++] = arena_copy(arena, &answer, 1, sizeof(answer));
}

static int likeliest_first(const void *left, const void *right)
{
    double a = (*(struct steps_answer *const *)left)->chance;
    double b = (*(struct steps_answer *const *)right)->chance;
    return (a < b) - (a > b);
}

static bool only_adds_to(const struct beam_set *set, const struct beam_set *best)
{
    bool holds_all = set->count > best->count;
    for (size_t i = 0; holds_all && i < best->count; i++) {
        holds_all = beam_set_meets(set, best->gaps[i], best->gaps[i]);
    }
    return holds_all;
}

/* A further step is pursued only from a chance far above that at which a rival place for a step
 * still matters. Below it, such answers count as the best one, or they would draw all launches. */
static void absorb_further_steps(struct steps *steps)
{
    struct steps_answer *best = steps->answers[0];
    double further = 0;
    for (size_t i = 1; i < steps->answer_count; i++) {
        further +=
            only_adds_to(&steps->answers[i]->set, &best->set) ? steps->answers[i]->chance : 0;
    }
    if (best->set.count == 0 || further >= steps->model.parameters->further_step_chance) {
        return;
    }
    for (size_t at = 0; at < steps->beam.count; at++) {
        if (only_adds_to(&steps->answer_of[at]->set, &best->set)) {
            steps->answer_of[at] = best;
        }
    }
    size_t kept = 1;
    for (size_t i = 1; i < steps->answer_count; i++) {
        if (!only_adds_to(&steps->answers[i]->set, &best->set)) {
            steps->answers[kept++] = steps->answers[i];
        }
    }
    steps->answer_count = kept;
    best->chance += further;
}

static void gather_answers(struct steps *steps, struct arena *arena,
                           const struct steps_prior *prior)
{
    steps->answers = ARENA_ARRAY(arena, struct steps_answer *, steps->beam.count);
    steps->answer_of = ARENA_ARRAY(arena, const struct steps_answer *, steps->beam.count);
    double settings[OFFSETS_MAX_SETTINGS] = {0};
    for (size_t at = 0; at < steps->beam.count; at++) {
        const struct beam_hypothesis *hypothesis = &steps->beam.hypotheses[at];
        struct steps_answer *answer = answer_for(steps, arena, hypothesis, prior);
        steps->answer_of[at] = answer;
        answer->chance += hypothesis->chance;
        steps->chance_of_none += answer->set.count ? 0 : hypothesis->chance;
        for (size_t i = 0; i < answer->set.count; i++) {
            steps->in_gap[answer->set.gaps[i]] += hypothesis->chance;
        }
        for (size_t i = 0; i < steps->offsets.count; i++) {
            settings[i] += hypothesis->chance * hypothesis->shares[i];
        }
    }
    qsort(steps->answers, steps->answer_count, sizeof(*steps->answers), likeliest_first);
    absorb_further_steps(steps);
    steps->learned = offsets_learned(&steps->offsets, settings);
}

/* Creep is a change spread evenly over all commits. It is weighed against the best that steps do.
 */
static double chance_of_creep(const struct steps *steps)
{
    const struct search_parameters *parameters = steps->model.parameters;
    const struct beam_model *model = &steps->model;
    size_t gaps = model->gap_count;
    double scores[OFFSETS_MAX_SETTINGS + 1] = {steps->beam.log_evidence};
    for (size_t at = 0; at < steps->offsets.count; at++) {
        const struct offsets_setting *setting = &steps->offsets.settings[at];
        double pull = matrix_dot(setting->pull, model->masses, gaps);
        double gram = 0;
        for (size_t gap = 0; gap < gaps; gap++) {
            gram +=
                model->masses[gap] * matrix_dot(&setting->gram[gap * gaps], model->masses, gaps);
        }
        double widening = 1 + model->step_variance * fmax(0, gram);
        bool smooth = setting->first_size == 0 ||
                      setting->variance < model->step_variance * parameters->creep_roughness *
                                              parameters->creep_roughness;
        scores[at + 1] = setting->log_evidence +
                         (smooth ? log(parameters->creep_odds) : -INFINITY) +
                         (model->step_variance * pull * pull / widening - log(widening)) / 2;
    }
    sample_normalize_logs(scores, steps->offsets.count + 1);
    return 1 - scores[0];
}

void steps_init(struct steps *steps, struct arena *arena, const struct survey *survey,
                const struct fit *fit, const struct steps_prior *prior)
{
    const struct search_parameters *parameters = survey->parameters;
    size_t gaps = fit->count - 1;
    double *masses = ARENA_ARRAY(arena, double, gaps);
    double total = 0;
    for (size_t gap = 0; gap < gaps; gap++) {
        masses[gap] =
            line_mass(survey->map.line, survey_gap_low(survey, gap), survey_gap_high(survey, gap));
        total += masses[gap];
    }
    /* Commits that left the artifacts as they were have passed their share on to the others. */
    for (size_t gap = 0; gap < gaps; gap++) {
        masses[gap] /= total;
    }
    *steps = (struct steps){
        .model = {survey->parameters, &steps->offsets, gaps, masses, step_variance(fit, prior),
                  prior->whole_change > 0 ? parameters->side_step_odds
                                          : parameters->first_step_odds},
        .in_gap = ARENA_ARRAY(arena, double, gaps),
    };
    offsets_init(&steps->offsets, arena, fit, &prior->offsets);
    beam_init(&steps->beam, arena, &steps->model);
    gather_answers(steps, arena, prior);
    steps->chance_of_creep = chance_of_creep(steps);
}

size_t steps_dominant(const struct steps *steps)
{
    const struct search_parameters *parameters = steps->model.parameters;
    const struct steps_answer *best = steps->answers[0];
    for (size_t step = 0; best->set.count > 1 && step < best->set.count; step++) {
        bool dominant = steps->in_gap[best->set.gaps[step]] >= parameters->commit_chance;
        for (size_t other = 0; other < best->set.count; other++) {
            dominant &= other == step || fabs(best->sizes[step]) >
                                             parameters->dominant_factor * fabs(best->sizes[other]);
        }
        if (dominant) {
            return step;
        }
    }
    return SIZE_MAX;
}

/* Adds the answers that have a step in `gap` and had none in the span so far. */
static double take_in(const struct steps *steps, size_t first, size_t gap)
{
    double chance = 0;
    for (size_t i = 0; steps->in_gap[gap] > 0 && i < steps->answer_count; i++) {
        const struct beam_set *set = &steps->answers[i]->set;
        bool had = gap > first && beam_set_meets(set, first, gap - 1);
        chance += !had && beam_set_meets(set, gap, gap) ? steps->answers[i]->chance : 0;
    }
    return chance;
}

bool steps_span(const struct steps *steps, const struct survey *survey, size_t step, double wanted,
                struct steps_span *span)
{
    const struct beam_set *best = &steps->answers[0]->set;
    size_t gap = best->gaps[step];
    size_t begin = step ? best->gaps[step - 1] + 1U : 0;
    size_t end = step + 1 < best->count ? best->gaps[step + 1] : steps->model.gap_count;
    size_t fewest = SIZE_MAX;
    for (size_t first = gap + 1; first-- > begin;) {
        double chance = 0;
        for (size_t last = first; last < end; last++) {
            size_t commits = survey_gap_high(survey, last) - survey_gap_low(survey, first);
            if (commits >= fewest) {
                break;
            }
            chance += take_in(steps, first, last);
            if (last >= gap &&
                chance >=
                    (commits > 1 ? wanted : fmax(wanted, survey->parameters->commit_chance))) {
                *span = (struct steps_span){first, last};
                fewest = commits;
            }
        }
    }
    return fewest != SIZE_MAX;
}
