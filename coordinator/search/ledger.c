#include "coordinator/search/ledger.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/memory.h"
#include "coordinator/stats/sample.h"

#define RECENT_LAUNCHES 15

void ledger_clear(struct ledger *ledger)
{
    table_clear(&ledger->commits, free);
    table_clear(&ledger->artifacts, NULL);
    table_clear(&ledger->machines, NULL);
    for (size_t i = 0; i < ledger->series_count; i++) {
        free(ledger->series[i].samples);
    }
    free(ledger->series);
    free(ledger->launches);
    free(ledger->unusable);
    *ledger = (struct ledger){0};
}

struct ledger_commit *ledger_commit(struct ledger *ledger, const char *id)
{
    struct ledger_commit *commit = table_get(&ledger->commits, id);
    if (!commit) {
        commit = memory_new(sizeof(*commit));
        snprintf(commit->id, sizeof(commit->id), "%s", id);
        table_put(&ledger->commits, id, commit);
    }
    return commit;
}

static size_t number_of(struct table *table, const char *key)
{
    size_t number = table->count;
    if (!table_get_index(table, key, &number)) {
        table_put_index(table, key, number);
    }
    return number;
}

size_t ledger_add_series(struct ledger *ledger, size_t benchmark, bool higher_is_better)
{
    *MEMORY_APPEND(ledger->series, ledger->series_count, ledger->series_capacity) =
        (struct ledger_series){.benchmark = benchmark, .higher_is_better = higher_is_better};
    return ledger->series_count - 1;
}

static void note_unusable(struct ledger *ledger, const struct ledger_commit *commit)
{
    for (size_t i = 0; i < ledger->unusable_count; i++) {
        if (ledger->unusable[i] == commit) {
            return;
        }
    }
    *MEMORY_APPEND(ledger->unusable, ledger->unusable_count, ledger->unusable_capacity) = commit;
}

void ledger_add_build(struct ledger *ledger, const struct search_build *build)
{
    struct ledger_commit *commit = ledger_commit(ledger, build->commit);
    struct ledger_build *record = build->clean ? &commit->clean : &commit->incremental;
    if (!record->artifact) {
        *record = (struct ledger_build){
            .tried = true,
            .artifact = build->hash ? number_of(&ledger->artifacts, build->hash) + 1 : 0,
        };
    }
    if (!build->cached || build->seconds > 0) {
        ledger->timed_builds++;
        ledger->timed_build_seconds += build->seconds;
    }
    if (!build->cached) {
        ledger->build_count++;
        ledger->spent_seconds += build->seconds;
    }
    if (!build->cached && !build->hash) {
        note_unusable(ledger, commit);
    }
    ledger->revision++;
}

void ledger_add_unusable(struct ledger *ledger, const char *id, bool timed_out, double seconds)
{
    struct ledger_commit *commit = ledger_commit(ledger, id);
    commit->unusable = true;
    commit->timed_out = timed_out;
    note_unusable(ledger, commit);
    ledger->unusable_seconds += seconds;
    ledger->spent_seconds += seconds;
    ledger->revision++;
}

static void add_samples(struct ledger *ledger, const struct search_launch *launch, int tag)
{
    for (size_t i = 0; i < ledger->series_count; i++) {
        bool came = i < launch->value_count && isfinite(launch->values[i]);
        if (came || tag == LEDGER_TAG_ALL || tag == ledger_tag_of(i)) {
            struct ledger_series *series = &ledger->series[i];
            *MEMORY_APPEND(series->samples, series->sample_count, series->sample_capacity) =
                (struct ledger_sample){ledger->launch_count, came ? launch->values[i] : NAN};
        }
    }
}

void ledger_add_block(struct ledger *ledger, const struct search_block *block)
{
    char machine[24];
    snprintf(machine, sizeof(machine), "%" PRIu64, block->machine);
    for (size_t i = 0; i < block->launch_count; i++) {
        const struct search_launch *launch = &block->launches[i];
        struct ledger_commit *commit = ledger_commit(ledger, launch->commit);
        commit->launched = true;
        add_samples(ledger, launch, block->tag);
        *MEMORY_APPEND(ledger->launches, ledger->launch_count, ledger->launch_capacity) =
            (struct ledger_launch){
                .commit = commit,
                .block = ledger->block_count,
                .machine = number_of(&ledger->machines, machine),
                .builds_before = ledger->build_count,
                .seconds = launch->seconds,
                .tag = block->tag,
                .clean = block->clean,
                .confirmation = block->purpose == SEARCH_PURPOSE_CONFIRMATION,
            };
        ledger->launch_seconds += launch->seconds;
        ledger->spent_seconds += launch->seconds;
    }
    ledger->block_count++;
}

void ledger_mark_found(struct ledger *ledger, struct ledger_commit *commit)
{
    if (!commit->found) {
        commit->found = true;
        commit->suspect = true;
        ledger->revision++;
    }
}

void ledger_use_clean_only(struct ledger *ledger)
{
    ledger->revision += !ledger->clean_only;
    ledger->clean_only = true;
}

const struct ledger_build *ledger_build_of(const struct ledger *ledger,
                                           const struct ledger_commit *commit)
{
    return commit->incremental.tried && !ledger->clean_only ? &commit->incremental : &commit->clean;
}

size_t ledger_artifact_of(const struct ledger_launch *launch)
{
    const struct ledger_commit *commit = launch->commit;
    return launch->clean || !commit->incremental.tried ? commit->clean.artifact
                                                       : commit->incremental.artifact;
}

int ledger_tag_of(size_t series)
{
    return (int)(series % LEDGER_TAG_LIMIT) + 1;
}

double ledger_build_seconds(const struct ledger *ledger)
{
    return ledger->timed_builds ? ledger->timed_build_seconds / ledger->timed_builds : 0;
}

double ledger_launch_seconds(const struct ledger *ledger)
{
    return ledger->launch_count ? ledger->launch_seconds / ledger->launch_count : 0;
}

double ledger_series_seconds(const struct ledger *ledger, size_t series)
{
    const struct ledger_series *record = &ledger->series[series];
    double seconds[RECENT_LAUNCHES];
    size_t count = 0;
    for (; count < RECENT_LAUNCHES && count < record->sample_count; count++) {
        size_t launch = record->samples[record->sample_count - 1 - count].launch;
        seconds[count] = ledger->launches[launch].seconds;
    }
    return count ? sample_median(seconds, count) : 0;
}
