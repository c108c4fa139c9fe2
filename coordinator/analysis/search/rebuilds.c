#include "coordinator/analysis/search/rebuilds.h"

#include <math.h>

#include "common/memory.h"

bool rebuilds_are_cheap(const struct acquisition_costs *costs)
{
    return costs->build_seconds < costs->parameters->cheap_build_launches * costs->own_seconds;
}

static const struct dataset_builds *builds_at(const struct segment *segment, size_t position)
{
    return dataset_builds_of(segment->search->dataset, segment->line->commits[position]);
}

/* Two builds of one commit and one builder, with other bytes. */
struct repeat {
    double difference, error;
};

/* Gives those that have been measured, and their number in *count. The caller frees them. */
static struct repeat *find_repeats(const struct segment *segment, size_t *count)
{
    struct repeat *repeats = NULL;
    size_t capacity = 0;
    *count = 0;
    for (size_t mark = 0; mark < segment->survey.map.mark_count; mark++) {
        const struct dataset_builds *builds =
            builds_at(segment, segment->survey.map.marks[mark].position);
        for (size_t i = 1; i < builds->count; i++) {
            const struct dataset_build *older = &builds->made[i - 1];
            const struct dataset_build *newer = &builds->made[i];
            size_t first = survey_point_of(&segment->survey, older->artifact);
            size_t second = survey_point_of(&segment->survey, newer->artifact);
            if (older->builder == newer->builder && first != second && first != SIZE_MAX &&
                second != SIZE_MAX) {
                *MEMORY_APPEND(repeats, *count, capacity) =
                    (struct repeat){segment->fit.level[second] - segment->fit.level[first],
                                    fit_point_error(&segment->fit, first, second)};
            }
        }
    }
    return repeats;
}

static bool was_confirmed(const struct survey *survey)
{
    for (size_t i = 0; i < survey->reading_count; i++) {
        if (survey->readings[i].confirmation) {
            return true;
        }
    }
    return false;
}

bool rebuilds_call_for_restart(const struct segment *segment)
{
    const struct search_parameters *parameters = segment->parameters;
    /* A series in which nothing was searched for has staked nothing on the older builds. */
    if (segment->search->options->restarts >= parameters->max_restarts ||
        !(segment->survey.pursued || was_confirmed(&segment->survey))) {
        return false;
    }
    double least = parameters->disagreement_share *
                   fmax(fabs(segment->ends.effect.size), segment->prior.expected);
    size_t count = 0;
    struct repeat *repeats = find_repeats(segment, &count);
    bool disagree = false;
    for (size_t i = 0; i < count; i++) {
        struct effect effect = {.error = repeats[i].error, .dof = segment->fit.dof};
        disagree |= fabs(repeats[i].difference) >
                    fmax(least, effect_margin(&effect, parameters->disagreement_risk));
    }
    free(repeats);
    return disagree;
}

const struct dataset_commit *rebuilds_unmeasured(const struct segment *segment)
{
    const struct survey *survey = &segment->survey;
    for (size_t mark = 0; mark < survey->map.mark_count; mark++) {
        size_t position = survey->map.marks[mark].position;
        const struct dataset_builds *builds = builds_at(segment, position);
        if (survey->map.marks[mark].usable && builds->count > 1 &&
            survey_point_of(survey, builds->artifact) == SIZE_MAX &&
            survey_point_of(survey, builds->made[builds->count - 2].artifact) != SIZE_MAX) {
            return segment->line->commits[position];
        }
    }
    return NULL;
}

static bool are_reproducible(const struct series_search *search)
{
    return search->options->checkout_only || search->dataset->bytes_repeat;
}

/* Builds differ in two ways: a commit's code falls at other addresses than its parent's, and one
 * commit gives other builds each time. A long line shows both together. A short one can show
 * neither. There the first is taken to be small, since it is the commit's own doing, and the second
 * must be measured. */
struct offsets_belief rebuilds_offsets(const struct segment *segment)
{
    struct offsets_belief by_commit = segment->prior.offsets;
    size_t count = 0;
    struct repeat *repeats = find_repeats(segment, &count);
    struct offsets_belief by_build = offsets_usual();
    for (size_t i = 0; i < count; i++) {
        offsets_weigh_rebuild(&by_build, repeats[i].difference,
                              repeats[i].error * sqrt(segment->parameters->variance_inflation));
    }
    free(repeats);
    bool matters = count > 0 || (segment->is_short && !are_reproducible(segment->search));
    return matters ? offsets_larger_of(&by_commit, &by_build) : by_commit;
}

const struct dataset_commit *rebuilds_for_offsets(const struct segment *segment, bool stalled)
{
    const struct beam_set *best = &segment->steps.answers[0]->set;
    if (!segment->is_short || are_reproducible(segment->search) || best->count == 0 ||
        survey_gap_is_open(&segment->survey, best->gaps[0])) {
        return NULL;
    }
    size_t low = survey_gap_low(&segment->survey, best->gaps[0]);
    size_t high = survey_gap_high(&segment->survey, best->gaps[0]);
    const struct dataset_builds *before = builds_at(segment, low);
    const struct dataset_builds *after = builds_at(segment, high);
    /* The one with the older build, so that the two take turns. */
    bool first = before->made[before->count - 1].made_ms < after->made[after->count - 1].made_ms;
    const struct dataset_builds *chosen = first ? before : after;
    bool due =
        stalled ? chosen->count < segment->parameters->max_builds_for_offsets : chosen->count == 1;
    return due && chosen->failures < REBUILDS_MAX_FAILURES
               ? segment->line->commits[first ? low : high]
               : NULL;
}

/* A build that measures like the one on a side of a step. */
struct witness {
    double distance; /* 0 for the side's own commit, and else in commits as likely as the step's. */
    int64_t made_ms;
};

struct side {
    size_t position;
    const struct dataset_builds *builds;
    struct witness *witnesses; /* Nearest first. They include the side's newest build. */
    size_t count, capacity;
    bool fleeting; /* Further on, the step is undone, as that of a few odd builds would be. */
    const struct dataset_commit
        *unmeasured; /* Built nearby, so that a few launches may make one. */
};

static bool measures_like(const struct segment *segment, size_t artifact, size_t node, double size)
{
    size_t point = survey_point_of(&segment->survey, artifact);
    return point != SIZE_MAX &&
           fabs(segment->fit.level[point] - segment->fit.level[node]) < fabs(size) / 2;
}

/* An odd build that stands beside the true step is seldom off by just that step's size. */
static bool measures_the_same(const struct segment *segment, size_t point, size_t node)
{
    double spread = hypot(fit_point_error(&segment->fit, node, point),
                          M_SQRT2 * offsets_typical(&segment->steps.learned));
    return fabs(segment->fit.level[point] - segment->fit.level[node]) <=
           segment->parameters->same_level_errors * spread;
}

/* Walks away from the step, as far as the builds stay at the side's level. */
static struct side find_side(const struct segment *segment, size_t gap, double size, bool after)
{
    const struct survey *survey = &segment->survey;
    size_t low = survey_gap_low(survey, gap);
    size_t high = survey_gap_high(survey, gap);
    struct side side = {after ? high : low, .builds = builds_at(segment, after ? high : low)};
    const struct line_mark *marks = survey->map.marks;
    size_t mark = (size_t)(line_mark_at(&survey->map, side.position) - marks);
    for (; mark < survey->map.mark_count; mark = after ? mark + 1 : mark - 1) {
        size_t position = marks[mark].position;
        const struct dataset_builds *builds = builds_at(segment, position);
        double distance = fabs(line_guide(&survey->map, side.position, position)) /
                          line_guide(&survey->map, low, high);
        if (!marks[mark].usable) {
            continue;
        }
        size_t point = survey_point_of(survey, builds->artifact);
        if (point != SIZE_MAX && !measures_like(segment, builds->artifact, gap + after, size)) {
            double change = segment->fit.level[point] - segment->fit.level[gap + after];
            side.fleeting = (change * size < 0) == after;
            break;
        }
        if (point == SIZE_MAX || !measures_the_same(segment, point, gap + after)) {
            bool settled =
                point != SIZE_MAX && (point >= survey->node_count || segment->fit.exact ||
                                      survey->nodes[point].launches > ACTION_FIRST_ROUNDS);
            if (!settled && !side.unmeasured && distance < segment->parameters->witness_distance) {
                side.unmeasured = segment->line->commits[position];
            }
            if (position != side.position) {
                continue;
            }
        }
        for (size_t i = 0; i < builds->count; i++) {
            /* Had the job that made both builds found them to disagree, neither would be cached. */
            const struct dataset_build *build = &builds->made[i];
            bool vouched_for = builds->made[builds->count - 1].stale &&
                               survey_point_of(survey, build->artifact) == SIZE_MAX;
            if (vouched_for || measures_like(segment, build->artifact, gap + after, size)) {
                *MEMORY_APPEND(side.witnesses, side.count, side.capacity) =
                    (struct witness){distance, build->made_ms};
            }
        }
    }
    return side;
}

/* How far off the true step could be, if the side's nearest `odd` builds are odd. */
static double distance_if_odd(const struct segment *segment, const struct side *side, size_t odd)
{
    /* The end of a side line agrees with the step that led into it. */
    bool entered =
        segment->line->outer && (side->position == 0 || side->position == segment->line->count - 1);
    return fmin(side->count > odd ? side->witnesses[odd].distance : INFINITY,
                entered ? 1 : INFINITY);
}

/* Likewise, if something outside changed after all builds of the `earlier` side were made. */
static double distance_if_changed(const struct side *earlier, const struct side *later)
{
    int64_t moment_ms = INT64_MIN;
    for (size_t i = 0; i < earlier->count; i++) {
        moment_ms =
            earlier->witnesses[i].made_ms > moment_ms ? earlier->witnesses[i].made_ms : moment_ms;
    }
    for (size_t i = 0; i < later->count; i++) {
        if (later->witnesses[i].made_ms <= moment_ms) {
            return later->witnesses[i].distance;
        }
    }
    return INFINITY;
}

static bool is_stale(const struct side *side)
{
    return side->builds->made[side->builds->count - 1].stale;
}

/* The side that lacks evidence, or NULL. The earlier goes first, as its rebuild answers most. */
static const struct side *unsupported_side(const struct segment *segment, const struct side *sides)
{
    const struct search_parameters *parameters = segment->parameters;
    const struct series_search *search = segment->search;
    bool all_stale = is_stale(&sides[0]) && is_stale(&sides[1]);
    bool strict =
        search->options->restarts > 0 || (rebuilds_are_cheap(&search->costs) && !all_stale);
    double limit = strict ? 0 : parameters->witness_distance;
    for (size_t i = 0; i < 2; i++) {
        /* Much may have changed between two jobs. */
        bool spans_jobs = is_stale(&sides[i]) && !all_stale;
        if (distance_if_changed(&sides[i], &sides[!i]) > (spans_jobs ? 0 : limit)) {
            return &sides[i];
        }
    }
    for (size_t i = 0; i < 2; i++) {
        /* Each restart has shown that odd builds are common here. */
        if (distance_if_odd(segment, &sides[i], 1) > (sides[i].fleeting ? 0 : limit) ||
            distance_if_odd(segment, &sides[i], 1 + search->options->restarts) >
                parameters->witness_distance) {
            return &sides[i];
        }
    }
    return NULL;
}

static enum search_support support_of(const struct side *sides)
{
    enum search_support support = SEARCH_SUPPORT_NEIGHBOURS;
    for (size_t i = 0; i < 2; i++) {
        const struct dataset_builds *builds = sides[i].builds;
        if (builds->count > 1 && support != SEARCH_SUPPORT_SAME_LEVEL) {
            bool same = builds->made[builds->count - 2].artifact == builds->artifact;
            support = same ? SEARCH_SUPPORT_SAME_BYTES : SEARCH_SUPPORT_SAME_LEVEL;
        }
    }
    return support;
}

/* Downloading again would give the same bytes, so the next build outwards must agree instead. */
static struct rebuilds_check check_neighbours(const struct segment *segment, size_t gap)
{
    const struct survey *survey = &segment->survey;
    size_t sides[] = {survey_gap_low(survey, gap), survey_gap_high(survey, gap)};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        size_t next = i ? sides[i] + 1 : sides[i] - 1;
        const struct line_mark *mark =
            next < segment->line->count ? line_mark_at(&survey->map, next) : NULL;
        if (next < segment->line->count &&
            (!mark || (mark->usable &&
                       survey_point_of(survey, builds_at(segment, next)->artifact) == SIZE_MAX))) {
            struct action action = {
                {segment->line->commits[next], segment->line->commits[sides[i]]},
                mark ? 2 : 1,
                mark ? ACTION_FIRST_ROUNDS : 0,
                .stage = SEARCH_STAGE_NARROWING};
            return (struct rebuilds_check){REBUILDS_WANTED, action, SEARCH_SUPPORT_NONE};
        }
    }
    return (struct rebuilds_check){.state = REBUILDS_PASSED};
}

struct rebuilds_check rebuilds_check_step(const struct segment *segment, size_t gap, double size)
{
    struct rebuilds_check check = {.state = REBUILDS_PASSED};
    if (segment->search->options->downloads) {
        return check_neighbours(segment, gap);
    }
    if (segment->search->options->checkout_only) {
        return check;
    }
    /* Another series has vouched for these builds. */
    const struct dataset_commit *commit =
        segment->line->commits[survey_gap_high(&segment->survey, gap)];
    if (commit->support != SEARCH_SUPPORT_NONE) {
        check.support = commit->support;
        return check;
    }
    struct side sides[] = {find_side(segment, gap, size, false),
                           find_side(segment, gap, size, true)};
    const struct side *unsupported = unsupported_side(segment, sides);
    /* A witness on either side may show that no moment separates the fast builds from the slow. */
    const struct side *hopeful =
        unsupported && !unsupported->unmeasured ? &sides[unsupported == sides] : unsupported;
    if (!unsupported) {
        check.support = support_of(sides);
    } else if (hopeful->unmeasured) {
        check.state = REBUILDS_WANTED;
        check.action =
            (struct action){{hopeful->unmeasured, segment->line->commits[hopeful->position]},
                            2,
                            ACTION_FIRST_ROUNDS,
                            .stage = SEARCH_STAGE_NARROWING};
    } else if (unsupported->builds->failures >= REBUILDS_MAX_FAILURES ||
               unsupported->builds->count >= 2 * segment->parameters->max_builds_for_offsets) {
        check.state = REBUILDS_IMPOSSIBLE;
    } else {
        check.state = REBUILDS_WANTED;
        check.action = (struct action){
            {segment->line->commits[unsupported->position]}, 1, .stage = SEARCH_STAGE_CONFIRMING};
    }
    free(sides[0].witnesses);
    free(sides[1].witnesses);
    return check;
}
