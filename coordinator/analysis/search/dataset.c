#include "coordinator/analysis/search/dataset.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/memory.h"
#include "common/sample.h"
#include "common/text.h"

#define RECENT_LAUNCHES 15
#define WHOLE_SHARE 0.9

static void free_commit(void *item)
{
    struct dataset_commit *commit = item;
    free(commit->clean.made);
    free(commit->incremental.made);
    free(commit);
}

void dataset_clear(struct dataset *dataset)
{
    for (size_t i = 0; i < dataset->host_numbers.count; i++) {
        free(dataset->hosts[i].name);
    }
    free(dataset->hosts);
    table_clear(&dataset->commits, free_commit);
    table_clear(&dataset->artifacts, NULL);
    table_clear(&dataset->builders, NULL);
    table_clear(&dataset->machines, NULL);
    table_clear(&dataset->host_numbers, NULL);
    for (size_t i = 0; i < dataset->series_count; i++) {
        free(dataset->series[i].samples);
    }
    free(dataset->timeouts.samples);
    free(dataset->series);
    free(dataset->launches);
    free(dataset->unusable);
    *dataset = (struct dataset){0};
}

struct dataset_commit *dataset_commit(struct dataset *dataset, const char *id)
{
    struct dataset_commit *commit = table_get(&dataset->commits, id);
    if (!commit) {
        commit = memory_new(sizeof(*commit));
        snprintf(commit->id, sizeof(commit->id), "%s", id);
        table_put(&dataset->commits, id, commit);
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

size_t dataset_add_series(struct dataset *dataset, size_t benchmark, bool higher_is_better)
{
    *MEMORY_APPEND(dataset->series, dataset->series_count, dataset->series_capacity) =
        (struct dataset_series){.benchmark = benchmark, .higher_is_better = higher_is_better};
    return dataset->series_count - 1;
}

static void note_unusable(struct dataset *dataset, const struct dataset_commit *commit)
{
    for (size_t i = 0; i < dataset->unusable_count; i++) {
        if (dataset->unusable[i] == commit) {
            return;
        }
    }
    *MEMORY_APPEND(dataset->unusable, dataset->unusable_count, dataset->unusable_capacity) = commit;
}

static void add_success(struct dataset *dataset, struct dataset_builds *builds,
                        const struct search_build *build)
{
    size_t known = dataset->artifacts.count;
    struct dataset_build made = {
        .artifact = number_of(&dataset->artifacts, build->hash) + 1,
        .builder = number_of(&dataset->builders, build->builder ? build->builder : ""),
        .made_ms = build->made_ms,
        .stale = build->stale,
    };
    dataset->bytes_repeat |= made.artifact <= known;

    /* Other jobs' builds are told late, however old they are. */
    size_t at = builds->count;
    *MEMORY_APPEND(builds->made, builds->count, builds->capacity) = made;
    for (; at > 0 && builds->made[at - 1].made_ms > made.made_ms; at--) {
        builds->made[at] = builds->made[at - 1];
    }
    builds->made[at] = made;
    builds->artifact = builds->made[builds->count - 1].artifact;
}

void dataset_add_build(struct dataset *dataset, const struct search_build *build)
{
    struct dataset_commit *commit = dataset_commit(dataset, build->commit);
    struct dataset_builds *builds = build->clean ? &commit->clean : &commit->incremental;
    builds->tried = true;
    if (build->hash) {
        add_success(dataset, builds, build);
    } else {
        builds->failures++;
        note_unusable(dataset, commit);
    }
    if (!build->cached || build->seconds > 0) {
        dataset->timed_builds++;
        dataset->timed_build_seconds += build->seconds;
    }
    if (!build->cached) {
        dataset->build_count++;
        dataset->spent_seconds += build->seconds;
    }
    dataset->revision++;
}

void dataset_add_unusable(struct dataset *dataset, const char *id, bool timed_out, double seconds)
{
    struct dataset_commit *commit = dataset_commit(dataset, id);
    commit->unusable = true;
    commit->timed_out = timed_out;
    note_unusable(dataset, commit);
    dataset->unusable_seconds += seconds;
    dataset->spent_seconds += seconds;
    dataset->revision++;
}

static void add_sample(const struct dataset *dataset, struct dataset_series *series, double value)
{
    *MEMORY_APPEND(series->samples, series->sample_count, series->sample_capacity) =
        (struct dataset_sample){dataset->launch_count, value};
}

/* Gives the number of series that got a value. */
static size_t add_samples(struct dataset *dataset, const struct search_launch *launch, int tag)
{
    add_sample(dataset, &dataset->timeouts, launch->timed_out);
    size_t given = 0;
    for (size_t i = 0; !launch->timed_out && i < dataset->series_count; i++) {
        bool came = i < launch->value_count && isfinite(launch->values[i]);
        given += came;
        if (came || tag == DATASET_TAG_ALL || tag == dataset_tag_of(i)) {
            add_sample(dataset, &dataset->series[i], came ? launch->values[i] : NAN);
        }
    }
    if (tag != DATASET_TAG_ALL && given > 0) {
        bool whole = (double)given > WHOLE_SHARE * (double)dataset->series_count;
        *(whole ? &dataset->whole_launches : &dataset->filtered_launches) += 1;
    }
    return given;
}

static size_t host_named(struct dataset *dataset, const char *name)
{
    size_t count = dataset->host_numbers.count;
    size_t host = number_of(&dataset->host_numbers, name);
    if (host == count) {
        *MEMORY_APPEND(dataset->hosts, count, dataset->host_capacity) =
            (struct dataset_host){text_copy(name), false};
    }
    return host;
}

void dataset_set_hosts(struct dataset *dataset, const struct search_lab *lab)
{
    for (size_t i = 0; i < lab->host_count; i++) {
        host_named(dataset, lab->hosts[i]);
    }
    for (size_t host = 0; host < dataset->host_numbers.count; host++) {
        bool ready = false;
        for (size_t i = 0; i < lab->host_count; i++) {
            ready |= text_equal(lab->hosts[i], dataset->hosts[host].name);
        }
        dataset->revision += ready != dataset->hosts[host].ready;
        dataset->hosts[host].ready = ready;
    }
    dataset->mixed_hosts = lab->mixed;
}

void dataset_add_block(struct dataset *dataset, const struct search_block *block)
{
    char machine[24];
    snprintf(machine, sizeof(machine), "%" PRIu64, block->machine);
    for (size_t i = 0; i < block->launch_count; i++) {
        const struct search_launch *launch = &block->launches[i];
        struct dataset_commit *commit = dataset_commit(dataset, launch->commit);
        commit->launched = true;
        commit->timeouts += launch->timed_out;
        size_t given = add_samples(dataset, launch, block->tag);
        *MEMORY_APPEND(dataset->launches, dataset->launch_count, dataset->launch_capacity) =
            (struct dataset_launch){
                .commit = commit,
                .artifact = number_of(&dataset->artifacts, launch->hash) + 1,
                .block = dataset->block_count,
                .machine = number_of(&dataset->machines, machine),
                .host = host_named(dataset, block->host ? block->host : ""),
                .builds_before = dataset->build_count,
                .seconds = launch->seconds,
                .series_count = given,
                .tag = block->tag,
                .confirmation = block->purpose == SEARCH_PURPOSE_CONFIRMATION,
            };
        dataset->launch_seconds += launch->seconds;
        dataset->spent_seconds += launch->seconds;
    }
    dataset->block_count++;
}

void dataset_mark_found(struct dataset *dataset, struct dataset_commit *commit)
{
    if (!commit->found) {
        commit->found = true;
        commit->suspect = true;
        dataset->revision++;
    }
}

void dataset_use_clean_only(struct dataset *dataset)
{
    dataset->revision += !dataset->clean_only;
    dataset->clean_only = true;
}

const struct dataset_builds *dataset_builds_of(const struct dataset *dataset,
                                               const struct dataset_commit *commit)
{
    /* Stale outputs can fail an incremental build of a commit that builds clean. */
    bool incremental = commit->incremental.tried && !dataset->clean_only &&
                       (commit->incremental.artifact || !commit->clean.artifact);
    return incremental ? &commit->incremental : &commit->clean;
}

int dataset_tag_of(size_t series)
{
    return (int)(series % DATASET_TAG_LIMIT) + 1;
}

double dataset_build_seconds(const struct dataset *dataset)
{
    return dataset->timed_builds ? dataset->timed_build_seconds / dataset->timed_builds : 0;
}

double dataset_launch_seconds(const struct dataset *dataset)
{
    return dataset->launch_count ? dataset->launch_seconds / dataset->launch_count : 0;
}

double dataset_series_seconds(const struct dataset *dataset, const struct dataset_series *series)
{
    double seconds[RECENT_LAUNCHES];
    size_t count = 0;
    for (; count < RECENT_LAUNCHES && count < series->sample_count; count++) {
        size_t launch = series->samples[series->sample_count - 1 - count].launch;
        seconds[count] = dataset->launches[launch].seconds;
    }
    return count ? sample_median(seconds, count) : 0;
}

double dataset_series_own_seconds(const struct dataset *dataset,
                                  const struct dataset_series *series)
{
    if (series->sample_count == 0) {
        return 0;
    }
    const struct dataset_launch *latest =
        &dataset->launches[series->samples[series->sample_count - 1].launch];
    return latest->seconds / fmax(1, (double)latest->series_count);
}
