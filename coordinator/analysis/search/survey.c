#include "coordinator/analysis/search/survey.h"

#include <math.h>

/* A build is unusable for a series once this many launches gave no value, and none gave one. */
#define MAX_ABSENCES 2
#define STRETCH_READINGS 4
/* Longer stretches keep the fit quick when there are very many readings. */
#define READINGS_PER_STRETCH_DOUBLING 800
#define BUILDS_TO_KNOW_STEADINESS 2
/* Zero has no logarithm, so such a series is shifted up by this share of its range. */
#define SHIFT_SHARE 0.25
#define MAX_SIGNIFICANT_DIGITS 6
/* Builds of other lines tell of the noise and the machines, but the fit is cubic in their number.
 */
#define MAX_BUILDS_OF_OTHER_LINES 16

/* What is known of one artifact in the series. */
struct tally {
    size_t values, absences;
    size_t runs;      /* How many runs of the line have it. */
    size_t first_run; /* The first of those. */
    size_t point;     /* Plus 1, if it is not on the line. */
    bool wanted;      /* Its launches are laid out. */
};

struct layout {
    const struct dataset *dataset;
    const struct dataset_series *series;
    const bool *hosts;
    struct tally *tallies;
    struct survey_node *runs; /* Like nodes, but measured or not. */
    size_t run_count;
};

/* A commit that was given up for its timeouts is just what the search for timeouts wants. */
static bool is_unusable(const struct layout *layout, const struct dataset_commit *commit)
{
    return commit->unusable && !(commit->timed_out && layout->series == &layout->dataset->timeouts);
}

/* 0 for a launch that does not count. */
static size_t artifact_of(const struct layout *layout, const struct dataset_sample *sample)
{
    const struct dataset_launch *launch = &layout->dataset->launches[sample->launch];
    bool counts =
        !is_unusable(layout, launch->commit) && (!layout->hosts || layout->hosts[launch->host]);
    return counts ? launch->artifact : 0;
}

static void want_builds(struct layout *layout, const struct dataset_builds *builds)
{
    for (size_t i = 0; i < builds->count; i++) {
        layout->tallies[builds->made[i].artifact].wanted = true;
    }
}

/* Every build of the line's own commits, and those of other lines that were launched last. */
static void choose_artifacts(const struct line *line, struct layout *layout)
{
    for (size_t i = 0; i < line->tried_count; i++) {
        want_builds(layout, &line->commits[line->tried[i]]->clean);
        want_builds(layout, &line->commits[line->tried[i]]->incremental);
    }
    size_t others = 0;
    for (size_t i = layout->series->sample_count; i-- > 0 && others < MAX_BUILDS_OF_OTHER_LINES;) {
        struct tally *tally = &layout->tallies[artifact_of(layout, &layout->series->samples[i])];
        others += !tally->wanted;
        tally->wanted = true;
    }
}

static void mark_line(struct survey *survey, struct arena *arena, struct layout *layout)
{
    for (size_t i = 0; i < layout->series->sample_count; i++) {
        const struct dataset_sample *sample = &layout->series->samples[i];
        struct tally *tally = &layout->tallies[artifact_of(layout, sample)];
        *(isnan(sample->value) ? &tally->absences : &tally->values) += 1;
    }
    const struct line *line = survey->map.line;
    survey->map.marks = ARENA_ARRAY(arena, struct line_mark, line->tried_count);
    survey->map.mark_count = line->tried_count;
    for (size_t i = 0; i < line->tried_count; i++) {
        const struct dataset_commit *commit = line->commits[line->tried[i]];
        size_t artifact = dataset_builds_of(layout->dataset, commit)->artifact;
        const struct tally *tally = &layout->tallies[artifact];
        bool absent = !tally->values && tally->absences >= MAX_ABSENCES;
        survey->map.marks[i] =
            (struct line_mark){line->tried[i], artifact && !is_unusable(layout, commit) && !absent};
    }
    survey->has_ends = line_usable_ends(&survey->map, &survey->low, &survey->high);
}

static void find_runs(const struct survey *survey, struct layout *layout)
{
    for (size_t i = 0; i < survey->map.mark_count; i++) {
        size_t position = survey->map.marks[i].position;
        if (!survey->map.marks[i].usable || position < survey->low || position > survey->high) {
            continue;
        }
        const struct dataset_commit *commit = survey->map.line->commits[position];
        size_t artifact = dataset_builds_of(layout->dataset, commit)->artifact;
        if (!layout->run_count || layout->runs[layout->run_count - 1].artifact != artifact) {
            struct tally *tally = &layout->tallies[artifact];
            tally->first_run = tally->runs++ ? tally->first_run : layout->run_count;
            layout->runs[layout->run_count++] =
                (struct survey_node){.first = position, .artifact = artifact, .commit = commit};
        }
        struct survey_node *run = &layout->runs[layout->run_count - 1];
        run->last = position;
        /* One that has run before needs no warming up. */
        run->commit = commit->launched && !run->commit->launched ? commit : run->commit;
    }
}

/* An artifact comes back after a revert. Its launches then count where their commit stands. */
static size_t run_of(const struct survey *survey, const struct layout *layout, size_t artifact,
                     const struct dataset_commit *commit)
{
    const struct tally *tally = &layout->tallies[artifact];
    for (size_t run = tally->first_run; tally->runs > 1 && run < layout->run_count; run++) {
        const struct survey_node *node = &layout->runs[run];
        for (size_t at = node->first; node->artifact == artifact && at <= node->last; at++) {
            if (survey->map.line->commits[at] == commit) {
                return run;
            }
        }
    }
    return tally->runs ? tally->first_run : SIZE_MAX;
}

/* Leaves each reading's `point` at its run, or SIZE_MAX, and gives its launch in `launches`. */
static void take_readings(struct survey *survey, struct layout *layout, int tag,
                          const struct dataset_launch **launches)
{
    for (size_t i = 0; i < layout->series->sample_count; i++) {
        const struct dataset_sample *sample = &layout->series->samples[i];
        const struct dataset_launch *launch = &layout->dataset->launches[sample->launch];
        size_t artifact = artifact_of(layout, sample);
        if (!artifact || !layout->tallies[artifact].wanted || isnan(sample->value)) {
            continue;
        }
        size_t run = run_of(survey, layout, artifact, launch->commit);
        if (run != SIZE_MAX) {
            layout->runs[run].launches++;
            survey->pursued |= launch->tag == tag && run > 0 && run + 1 < layout->run_count;
        }
        launches[survey->reading_count] = launch;
        survey->readings[survey->reading_count++] = (struct survey_reading){
            .point = run,
            .artifact = artifact,
            .machine = launch->machine,
            .confirmation = launch->confirmation,
            .raw = sample->value,
        };
    }
}

static void number_points(struct survey *survey, struct arena *arena, struct layout *layout)
{
    size_t *node_of_run = ARENA_ARRAY(arena, size_t, layout->run_count);
    survey->nodes = ARENA_ARRAY(arena, struct survey_node, layout->run_count);
    for (size_t run = 0; run < layout->run_count; run++) {
        if (layout->runs[run].launches) {
            node_of_run[run] = survey->node_count;
            survey->nodes[survey->node_count++] = layout->runs[run];
        }
    }
    survey->point_count = survey->node_count;
    for (size_t i = 0; i < survey->reading_count; i++) {
        struct survey_reading *reading = &survey->readings[i];
        struct tally *tally = &layout->tallies[reading->artifact];
        if (reading->point == SIZE_MAX && !tally->point) {
            tally->point = ++survey->point_count;
        }
        reading->point =
            reading->point == SIZE_MAX ? tally->point - 1 : node_of_run[reading->point];
    }
}

static bool all_are_multiples(const struct survey *survey, double unit)
{
    for (size_t i = 0; i < survey->reading_count; i++) {
        double units = survey->readings[i].raw / unit;
        if (fabs(units - round(units)) > 1e-6) {
            return false;
        }
    }
    return true;
}

/* A coarse timer repeats itself by rounding, which must not pass for the absence of noise. */
static double resolution(const struct survey *survey, double largest)
{
    double unit = pow(10, floor(log10(largest)) - 1);
    for (int digits = 2; digits <= MAX_SIGNIFICANT_DIGITS; digits++) {
        if (all_are_multiples(survey, unit)) {
            return unit;
        }
        unit /= 10;
    }
    return 0;
}

static void scale_readings(struct survey *survey)
{
    double lowest = INFINITY;
    double highest = -INFINITY;
    for (size_t i = 0; i < survey->reading_count; i++) {
        lowest = fmin(lowest, survey->readings[i].raw);
        highest = fmax(highest, survey->readings[i].raw);
    }
    if (lowest <= 0) {
        survey->shift = (highest > lowest ? SHIFT_SHARE * (highest - lowest) : 1) - lowest;
    }
    double origin = log(lowest + survey->shift);
    for (size_t i = 0; i < survey->reading_count; i++) {
        struct survey_reading *reading = &survey->readings[i];
        reading->value = survey->sign * (log(reading->raw + survey->shift) - origin);
    }
    if (highest > 0) {
        survey->quantum = resolution(survey, highest) / (highest + survey->shift);
    }
}

static void cut_stretches(struct survey *survey, struct arena *arena, const struct dataset *dataset,
                          const struct dataset_launch *const *launches)
{
    const struct search_parameters *parameters = survey->parameters;
    size_t length = STRETCH_READINGS * (1 + survey->reading_count / READINGS_PER_STRETCH_DOUBLING);
    const struct dataset_launch **latest =
        ARENA_ARRAY(arena, const struct dataset_launch *, survey->machine_count);
    survey->stretches = ARENA_ARRAY(arena, struct survey_stretch, survey->reading_count);
    size_t builds_bridged = 0;
    size_t blocks_since_new_machine = 0;
    const struct dataset_launch *expected = launches[0];
    for (size_t begin = 0, end = 0; begin < survey->reading_count; begin = end) {
        const struct dataset_launch *launch = launches[begin];
        while (end < survey->reading_count && end - begin < length &&
               launches[end]->block == launch->block) {
            end++;
        }
        const struct dataset_launch *before = latest[launch->machine];
        bool after_build = before && before->builds_before != launch->builds_before;
        builds_bridged += after_build && end - begin > 1;
        if (!before || before->block != launch->block) {
            blocks_since_new_machine = before ? blocks_since_new_machine + 1 : 0;
        }
        survey->stretches[survey->stretch_count++] = (struct survey_stretch){
            begin, end, launch->machine, after_build ? 1 : parameters->wander_without_build};
        latest[launch->machine] = expected = launch;
    }
    survey->next_machine = expected->machine;
    survey->next_wander =
        expected->builds_before == dataset->build_count ? parameters->wander_without_build : 1;
    survey->knows_steadiness = builds_bridged >= BUILDS_TO_KNOW_STEADINESS &&
                               blocks_since_new_machine >= BUILDS_TO_KNOW_STEADINESS;
}

void survey_init(struct survey *survey, struct arena *arena, const struct survey_source *source,
                 const struct line *line)
{
    const struct dataset *dataset = source->dataset;
    struct layout layout = {
        .dataset = dataset,
        .series = source->series,
        .hosts = source->hosts,
        .tallies = ARENA_ARRAY(arena, struct tally, dataset->artifacts.count + 1),
        .runs = ARENA_ARRAY(arena, struct survey_node, line->tried_count),
    };
    *survey = (struct survey){
        .parameters = dataset->parameters,
        .map = {.line = line,
                .guided = dataset->has_weights && source->series != &dataset->timeouts &&
                          source->series->benchmark == dataset->weighed_benchmark},
        .readings = ARENA_ARRAY(arena, struct survey_reading, layout.series->sample_count),
        .machine_count = dataset->machines.count,
        .counts_timeouts = source->series == &dataset->timeouts,
        .counts_failures = dataset->pass_or_fail && source->series != &dataset->timeouts,
        .sign = layout.series->higher_is_better ? -1 : 1,
    };
    const struct dataset_launch **launches =
        ARENA_ARRAY(arena, const struct dataset_launch *, layout.series->sample_count);
    mark_line(survey, arena, &layout);
    if (survey->has_ends) {
        find_runs(survey, &layout);
    }
    choose_artifacts(line, &layout);
    take_readings(survey, &layout, source->tag, launches);
    number_points(survey, arena, &layout);
    if (survey->reading_count) {
        scale_readings(survey);
        cut_stretches(survey, arena, dataset, launches);
    }
}

size_t survey_point_of(const struct survey *survey, size_t artifact)
{
    for (size_t i = 0; i < survey->reading_count; i++) {
        if (survey->readings[i].artifact == artifact) {
            return survey->readings[i].point;
        }
    }
    return SIZE_MAX;
}

bool survey_has_measured_ends(const struct survey *survey)
{
    return survey->node_count && survey->nodes[0].first == survey->low &&
           survey->nodes[survey->node_count - 1].last == survey->high;
}

size_t survey_node_at(const struct survey *survey, size_t position)
{
    for (size_t node = 0; node < survey->node_count; node++) {
        if (survey->nodes[node].first <= position && position <= survey->nodes[node].last) {
            return node;
        }
    }
    return SIZE_MAX;
}

size_t survey_gap_low(const struct survey *survey, size_t gap)
{
    return survey->nodes[gap].last;
}

size_t survey_gap_high(const struct survey *survey, size_t gap)
{
    return survey->nodes[gap + 1].first;
}

bool survey_gap_is_open(const struct survey *survey, size_t gap)
{
    return line_is_open(&survey->map, survey_gap_low(survey, gap), survey_gap_high(survey, gap));
}
