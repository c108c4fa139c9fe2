#include "coordinator/analysis/detect/detect.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "coordinator/analysis/detect/scan.h"
#include "coordinator/analysis/detect/shared_noise.h"

enum {
    VOTE_ROUNDS = 4,
    NEARBY_POINTS = 30
};

/* Votes for a commit count only beyond what chance gives, and this many more, since some series are
 * twins. So many further ones double the odds of a step there. */
#define CHANCE_DEVIATIONS 3.0
#define IDLE_VOTES 1.5
#define LONE_VOTES 0.4
/* No vote makes a step of less than this evidence. */
#define LEAST_EVIDENCE 0.0
#define PLACE_RISK 0.01

/* One series without its gaps. */
struct trace {
    size_t count;
    size_t *commits;
    double *points;
    size_t *steps; /* Those that it shows by itself. */
    size_t step_count;

    /* For a series with at most one of those. */
    double evidence;
    double *places, *votes;
};

struct detector {
    const struct detect_table *table;
    struct trace *traces;
    double *votes; /* By commit: how many series step there. */
    double usual_votes;
    struct detect_changes changes;
};

/* Sizes and counts may be 0, and scores negative. Such a series is taken as it is, over its size.
 */
static void take_logs(const double *values, size_t count, double *logs)
{
    double least = INFINITY;
    double largest = 0;
    for (size_t at = 0; at < count; at++) {
        least = values[at] < least ? values[at] : least;
        largest = fabs(values[at]) > largest ? fabs(values[at]) : largest;
    }
    for (size_t at = 0; at < count; at++) {
        logs[at] = least > 0 ? log(values[at]) : values[at] / (largest > 0 ? largest : 1);
    }
}

static void trace_init(struct trace *trace, const double *row, size_t count)
{
    *trace = (struct trace){.commits = memory_array(2 * count + 1, sizeof(size_t)),
                            .points = memory_array(3 * count + 1, sizeof(double)),
                            .evidence = -INFINITY};
    trace->steps = trace->commits + count;
    trace->places = trace->points + count;
    trace->votes = trace->places + count;
    for (size_t at = 0; at < count; at++) {
        if (isfinite(row[at])) {
            trace->commits[trace->count] = at;
            trace->points[trace->count++] = row[at];
        }
    }
    trace->step_count = scan_all_steps(trace->points, trace->count, trace->steps);
    if (trace->step_count <= 1) {
        trace->evidence = scan_step(trace->points, trace->count, trace->places);
    }
}

/* How many times likelier a step at this point is, for what the other series do at its commit. */
static double support(const struct detector *detector, const struct trace *trace, size_t at)
{
    double others = detector->votes[trace->commits[at]] - trace->votes[at];
    double usual = detector->usual_votes;
    return 1 + fmax(0, others - IDLE_VOTES - usual - CHANCE_DEVIATIONS * sqrt(usual)) / LONE_VOTES;
}

/* A commit that slows one benchmark often slows others. Each series votes with its chance of a step
 * at each commit, and the votes are the next round's prior: expectation maximisation. */
static void vote(struct detector *detector)
{
    const struct detect_table *table = detector->table;
    double *next = memory_array(table->commit_count, sizeof *next);
    for (size_t series = 0; series < table->series_count; series++) {
        struct trace *trace = &detector->traces[series];
        double odds = exp(fmin(trace->evidence, 50) - SCAN_EVIDENCE);
        double total = 1;
        for (size_t at = 0; at < trace->count; at++) {
            trace->votes[at] = odds * trace->places[at] * support(detector, trace, at);
            total += trace->votes[at];
        }
        for (size_t at = 0; at < trace->count; at++) {
            trace->votes[at] /= total;
        }
        for (size_t i = 0; trace->step_count > 1 && i < trace->step_count; i++) {
            trace->votes[trace->steps[i]] = 1;
        }
        for (size_t at = 0; at < trace->count; at++) {
            next[trace->commits[at]] += trace->votes[at];
        }
    }
    free(detector->votes);
    detector->votes = next;
    detector->usual_votes = scan_level(next, table->commit_count);
}

static void take_votes(struct trace *trace)
{
    double total = 0;
    size_t best = 0;
    for (size_t at = 0; at < trace->count; at++) {
        total += trace->votes[at];
        best = trace->votes[at] > trace->votes[best] ? at : best;
    }
    if (trace->step_count <= 1 && total > 0.5 && trace->evidence > LEAST_EVIDENCE) {
        trace->step_count = 1;
        trace->steps[0] = best;
    }
}

static double value_over(const struct detector *detector, size_t series, size_t first, size_t end)
{
    const struct detect_table *table = detector->table;
    double *values = memory_array(end - first + 1, sizeof *values);
    for (size_t at = first; at < end; at++) {
        values[at - first] =
            table->values[series * table->commit_count + detector->traces[series].commits[at]];
    }
    double value = scan_median(values, end - first);
    free(values);
    return value;
}

static size_t start_of(const struct trace *trace, size_t part)
{
    return part == 0 ? 0 : part <= trace->step_count ? trace->steps[part - 1] : trace->count;
}

static void add_step(struct detector *detector, size_t series, size_t index)
{
    struct trace *trace = &detector->traces[series];
    const size_t *machines = detector->table->machines;
    size_t first = start_of(trace, index);
    size_t at = trace->steps[index];
    size_t end = start_of(trace, index + 2);
    scan_step(trace->points + first, end - first, trace->places + first);
    size_t earliest = at;
    size_t latest = at;
    double sum = 0;
    for (size_t i = first + 1; i < end; i++) {
        latest = sum < 1 - PLACE_RISK && i > latest && trace->places[i] > 0 ? i : latest;
        sum += trace->places[i];
        earliest = sum > PLACE_RISK && i < earliest ? i : earliest;
    }
    struct detect_changes *changes = &detector->changes;
    *MEMORY_APPEND(changes->items, changes->count, changes->capacity) = (struct detect_change){
        .series = series,
        .previous = trace->commits[at - 1],
        .commit = trace->commits[at],
        .earliest = trace->commits[earliest - 1],
        .latest = trace->commits[latest],
        .before = value_over(detector, series,
                             at - first > NEARBY_POINTS ? at - NEARBY_POINTS : first, at),
        .after =
            value_over(detector, series, at, end - at > NEARBY_POINTS ? at + NEARBY_POINTS : end),
        .machine_changed =
            machines && machines[trace->commits[at - 1]] != machines[trace->commits[at]],
    };
}

static bool rises(const struct trace *trace, size_t index)
{
    size_t first = start_of(trace, index);
    size_t at = trace->steps[index];
    return scan_level(trace->points + at, start_of(trace, index + 2) - at) >
           scan_level(trace->points + first, at - first);
}

/* Steps in a row that go one way may be how a creep looks to the scan. */
static bool add_creep(struct detector *detector, size_t series, size_t index, size_t steps)
{
    const struct trace *trace = &detector->traces[series];
    size_t first = start_of(trace, index);
    size_t count = start_of(trace, index + steps + 1) - first;
    size_t *inner = memory_array(steps, sizeof *inner);
    for (size_t i = 0; i < steps; i++) {
        inner[i] = trace->steps[index + i] - first;
    }
    double line[2];
    bool creeps = scan_is_creep(trace->points + first, count, inner, steps, line);
    free(inner);
    if (creeps) {
        struct detect_changes *changes = &detector->changes;
        size_t from = trace->commits[first];
        size_t to = trace->commits[first + count - 1];
        size_t part = count / 10 + 1;
        *MEMORY_APPEND(changes->items, changes->count, changes->capacity) = (struct detect_change){
            series,
            from,
            to,
            from,
            to,
            value_over(detector, series, first, first + part),
            value_over(detector, series, first + count - part, first + count),
            .creep = true};
    }
    return creeps;
}

static void add_changes(struct detector *detector, size_t series)
{
    const struct trace *trace = &detector->traces[series];
    for (size_t index = 0, run = 0; index < trace->step_count; index += run) {
        for (run = 1;
             index + run < trace->step_count && rises(trace, index + run) == rises(trace, index);) {
            run++;
        }
        bool creeps = add_creep(detector, series, index, run);
        for (size_t i = 0; !creeps && i < run; i++) {
            add_step(detector, series, index + i);
        }
    }
}

static struct detect_changes search_table(const struct detect_table *table)
{
    size_t count = table->commit_count;
    double *logs = memory_array(table->series_count * count + 1, sizeof *logs);
    for (size_t series = 0; series < table->series_count; series++) {
        take_logs(&table->values[series * count], count, &logs[series * count]);
    }
    shared_noise_remove_machines(table, logs);
    shared_noise_remove(table, logs);

    struct detector detector = {table, memory_array(table->series_count + 1, sizeof(struct trace)),
                                memory_array(count + 1, sizeof(double)), .changes = {0}};
    for (size_t series = 0; series < table->series_count; series++) {
        trace_init(&detector.traces[series], &logs[series * count], count);
    }
    free(logs);
    for (int round = 0; count > 0 && round < VOTE_ROUNDS; round++) {
        vote(&detector);
    }
    for (size_t series = 0; series < table->series_count; series++) {
        take_votes(&detector.traces[series]);
        add_changes(&detector, series);
        free(detector.traces[series].commits);
        free(detector.traces[series].points);
    }
    free(detector.votes);
    free(detector.traces);
    return detector.changes;
}

struct detect_changes detect_changes(const struct trend *trend)
{
    size_t count = trend->commit_count;
    double *values = memory_array(trend->series_count * count + 1, sizeof *values);
    size_t *machines = memory_array(count + 1, sizeof *machines);
    struct table numbers = {0};
    for (size_t at = 0; at < count; at++) {
        const char *machine = trend->commits[at].machine ? trend->commits[at].machine : "";
        machines[at] = numbers.count;
        table_get_index(&numbers, machine, &machines[at]);
        table_put_index(&numbers, machine, machines[at]);
        for (size_t series = 0; series < trend->series_count; series++) {
            values[series * count + at] = trend_value(trend, series, at);
        }
    }
    struct detect_changes changes =
        search_table(&(struct detect_table){trend->series_count, count, values, machines});
    table_clear(&numbers, NULL);
    free(machines);
    free(values);
    return changes;
}
