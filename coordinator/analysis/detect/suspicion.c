#include "coordinator/analysis/detect/suspicion.h"

#include <math.h>

#include "common/memory.h"
#include "coordinator/analysis/detect/detect.h"
#include "coordinator/analysis/detect/scan.h"

enum {
    LATEST_POINTS = 3,
    POINTS_BEFORE_LOSS = 10,
};

/* A loss of so many deviations is seen to be won back as soon as a few results are down again. */
#define PLAIN_DEVIATIONS 4.0
/* Stands for a change from or to zero. */
#define LARGEST_SIZE 1.0

struct candidate {
    struct suspected_change change;
    const char *baseline;
    int64_t low;
    size_t last;
    bool improves, machine_changed;
};

struct finder {
    const struct suspicion_input *input;
    struct candidate *candidates;
    size_t count, capacity;
    double *points;  /* Of one series, without gaps, */
    size_t *commits; /* and the commit of each. */
};

static double size_of(const struct suspected_change *change)
{
    double size = fabs(log(change->after / change->before));
    return isfinite(size) ? size : LARGEST_SIZE;
}

static size_t gather(struct finder *finder, size_t series)
{
    const struct trend *trend = finder->input->trend;
    size_t count = 0;
    for (size_t at = 0; at < trend->commit_count; at++) {
        finder->points[count] = trend_value(trend, series, at);
        finder->commits[count] = at;
        count += !isnan(finder->points[count]);
    }
    return count;
}

static bool was_visited(const struct suspicion_input *input, struct suspicion_visit gap)
{
    for (size_t i = 0; i < input->visit_count; i++) {
        const struct suspicion_visit *visit = &input->visits[i];
        if (visit->series == gap.series && visit->improves == gap.improves &&
            visit->low < gap.high && gap.low < visit->high) {
            return true;
        }
    }
    return false;
}

static bool follows_a_loss(const struct suspicion_input *input, size_t series, int64_t position)
{
    for (size_t i = 0; i < input->loss_count; i++) {
        if (input->losses[i].series == series && input->losses[i].position < position) {
            return true;
        }
    }
    return false;
}

static void consider_change(struct finder *finder, const struct detect_change *found)
{
    const struct suspicion_input *input = finder->input;
    struct suspected_change change = {found->series, found->before, found->after};
    bool improves =
        (found->after > found->before) == input->trend->series[found->series].higher_is_better;
    struct suspicion_visit gap = {found->series, input->positions[found->previous],
                                  input->positions[found->commit], improves};
    size_t count = gather(finder, found->series);
    double latest = scan_level(finder->points + count - LATEST_POINTS, LATEST_POINTS);
    bool lasts = (latest - found->before) / (found->after - found->before) > 0.5;
    if (size_of(&change) >= log1p(input->min_effect) && !was_visited(input, gap) &&
        (improves ? follows_a_loss(input, found->series, gap.high) : lasts)) {
        *MEMORY_APPEND(finder->candidates, finder->count, finder->capacity) =
            (struct candidate){change,
                               input->trend->commits[found->earliest].id,
                               input->positions[found->earliest],
                               found->latest,
                               improves,
                               found->machine_changed};
    }
}

/* A loss that is soon won back looks like a second mode to the detector, which does not know of it.
 */
static void consider_loss(struct finder *finder, const struct suspicion_loss *loss)
{
    const struct suspicion_input *input = finder->input;
    size_t count = gather(finder, loss->series);
    size_t lost = 0;
    while (lost < count && input->positions[finder->commits[lost]] < loss->position) {
        lost++;
    }
    if (lost < LATEST_POINTS) {
        return;
    }
    size_t first = lost > POINTS_BEFORE_LOSS ? lost - POINTS_BEFORE_LOSS : 0;
    double good = scan_level(finder->points + first, lost - first);
    double step = good * (loss->ratio - 1);
    size_t back = count;
    while (back > lost && (finder->points[back - 1] - good) / step < 0.5) {
        back--;
    }
    if (count - back < LATEST_POINTS ||
        !(fabs(step) > PLAIN_DEVIATIONS * scan_noise(finder->points, count))) {
        return;
    }
    size_t last_slow = finder->commits[back - 1];
    struct candidate candidate = {
        {loss->series, good + step, scan_level(finder->points + back, count - back)},
        back > lost ? input->trend->commits[last_slow].id : loss->commit,
        back > lost ? input->positions[last_slow] : loss->position,
        finder->commits[back],
        .improves = true};
    struct suspicion_visit gap = {loss->series, candidate.low, input->positions[candidate.last],
                                  true};
    if (gap.low < gap.high && !was_visited(input, gap)) {
        *MEMORY_APPEND(finder->candidates, finder->count, finder->capacity) = candidate;
    }
}

static int largest_first(const void *left, const void *right)
{
    const struct suspected_change *one = &((const struct candidate *)left)->change;
    const struct suspected_change *other = &((const struct candidate *)right)->change;
    return size_of(one) != size_of(other)
               ? (size_of(one) < size_of(other) ? 1 : -1)
               : (one->series > other->series) - (one->series < other->series);
}

static void add_to_group(const struct suspicion_input *input, const struct candidate *candidate,
                         struct suspicions *groups)
{
    int64_t high = input->positions[candidate->last];
    struct suspicion *group = NULL;
    for (size_t i = 0; !group && i < groups->count; i++) {
        struct suspicion *other = &groups->items[i];
        group = other->improves == candidate->improves && other->low < high &&
                        candidate->low < other->high
                    ? other
                    : NULL;
    }
    if (!group) {
        group = MEMORY_APPEND(groups->items, groups->count, groups->capacity);
        *group = (struct suspicion){.low = INT64_MAX,
                                    .improves = candidate->improves,
                                    .machine_changed = candidate->machine_changed};
    }
    if (candidate->low < group->low) {
        group->low = candidate->low;
        group->baseline = candidate->baseline;
    }
    if (high > group->high) {
        group->high = high;
        group->compare = input->trend->commits[candidate->last].id;
    }
    for (size_t i = 0; i < group->count; i++) {
        if (group->changes[i].series == candidate->change.series) {
            return;
        }
    }
    *MEMORY_APPEND(group->changes, group->count, group->capacity) = candidate->change;
}

struct suspicions suspicions_find(const struct suspicion_input *input)
{
    size_t room = input->trend->commit_count + 1;
    struct finder finder = {input, .points = memory_array(room, sizeof(double)),
                            .commits = memory_array(room, sizeof(size_t))};
    struct detect_changes changes = detect_changes(input->trend);
    for (size_t i = 0; i < changes.count; i++) {
        consider_change(&finder, &changes.items[i]);
    }
    for (size_t i = 0; i < input->loss_count; i++) {
        consider_loss(&finder, &input->losses[i]);
    }
    struct suspicions groups = {0};
    if (finder.count > 0) {
        qsort(finder.candidates, finder.count, sizeof *finder.candidates, largest_first);
    }
    for (size_t i = 0; i < finder.count; i++) {
        add_to_group(input, &finder.candidates[i], &groups);
    }
    free(changes.items);
    free(finder.candidates);
    free(finder.commits);
    free(finder.points);
    return groups;
}

void suspicions_clear(struct suspicions *suspicions)
{
    for (size_t i = 0; i < suspicions->count; i++) {
        free(suspicions->items[i].changes);
    }
    free(suspicions->items);
    *suspicions = (struct suspicions){0};
}

double suspicion_expected(const struct suspicion *suspicion)
{
    return expm1(size_of(&suspicion->changes[suspicion->count / 2]));
}
