#include "coordinator/search/ledger.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/stats/sample.h"

#define RECENT_LAUNCHES 15

static void free_commit(void *item)
{
    struct ledger_commit *commit = item;
    free(commit->clean.made);
    free(commit->incremental.made);
    free(commit);
}

void ledger_clear(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->host_numbers.count; i++) {
        free(ledger->hosts[i].name);
    }
    free(ledger->hosts);
    table_clear(&ledger->commits, free_commit);
    table_clear(&ledger->artifacts, NULL);
    table_clear(&ledger->builders, NULL);
    table_clear(&ledger->machines, NULL);
    table_clear(&ledger->host_numbers, NULL);
    for (size_t i = 0; i < ledger->series_count; i++) {
        free(ledger->series[i].samples);
    }
    free(ledger->timeouts.samples);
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

static void add_success(struct ledger *ledger, struct ledger_builds *builds,
                        const struct search_build *build)
{
    size_t known = ledger->artifacts.count;
    struct ledger_build made = {
        .artifact = number_of(&ledger->artifacts, build->hash) + 1,
        .builder = number_of(&ledger->builders, build->builder ? build->builder : ""),
        .made_ms = build->made_ms,
        .stale = build->stale,
    };
    ledger->bytes_repeat |= made.artifact <= known;

    /* Other jobs' builds are told late, however old they are. */
    size_t at = builds->count;
    *MEMORY_APPEND(builds->made, builds->count, builds->capacity) = made;
    for (; at > 0 && builds->made[at - 1].made_ms > made.made_ms; at--) {
        builds->made[at] = builds->made[at - 1];
    }
    builds->made[at] = made;
    builds->artifact = builds->made[builds->count - 1].artifact;
}

void ledger_add_build(struct ledger *ledger, const struct search_build *build)
{
    struct ledger_commit *commit = ledger_commit(ledger, build->commit);
    struct ledger_builds *builds = build->clean ? &commit->clean : &commit->incremental;
    builds->tried = true;
    if (build->hash) {
        add_success(ledger, builds, build);
    } else {
        builds->failures++;
        note_unusable(ledger, commit);
    }
    if (!build->cached || build->seconds > 0) {
        ledger->timed_builds++;
        ledger->timed_build_seconds += build->seconds;
    }
    if (!build->cached) {
        ledger->build_count++;
        ledger->spent_seconds += build->seconds;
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

static void add_sample(const struct ledger *ledger, struct ledger_series *series, double value)
{
    *MEMORY_APPEND(series->samples, series->sample_count, series->sample_capacity) =
        (struct ledger_sample){ledger->launch_count, value};
}

static void add_samples(struct ledger *ledger, const struct search_launch *launch, int tag)
{
    add_sample(ledger, &ledger->timeouts, launch->timed_out);
    for (size_t i = 0; !launch->timed_out && i < ledger->series_count; i++) {
        bool came = i < launch->value_count && isfinite(launch->values[i]);
        if (came || tag == LEDGER_TAG_ALL || tag == ledger_tag_of(i)) {
            add_sample(ledger, &ledger->series[i], came ? launch->values[i] : NAN);
        }
    }
}

static size_t host_named(struct ledger *ledger, const char *name)
{
    size_t count = ledger->host_numbers.count;
    size_t host = number_of(&ledger->host_numbers, name);
    if (host == count) {
        *MEMORY_APPEND(ledger->hosts, count, ledger->host_capacity) =
            (struct ledger_host){text_copy(name), false};
    }
    return host;
}

void ledger_set_hosts(struct ledger *ledger, const struct search_lab *lab)
{
    for (size_t i = 0; i < lab->host_count; i++) {
        host_named(ledger, lab->hosts[i]);
    }
    for (size_t host = 0; host < ledger->host_numbers.count; host++) {
        bool ready = false;
        for (size_t i = 0; i < lab->host_count; i++) {
            ready |= text_equal(lab->hosts[i], ledger->hosts[host].name);
        }
        ledger->revision += ready != ledger->hosts[host].ready;
        ledger->hosts[host].ready = ready;
    }
    ledger->mixed_hosts = lab->mixed;
}

void ledger_add_block(struct ledger *ledger, const struct search_block *block)
{
    char machine[24];
    snprintf(machine, sizeof(machine), "%" PRIu64, block->machine);
    for (size_t i = 0; i < block->launch_count; i++) {
        const struct search_launch *launch = &block->launches[i];
        struct ledger_commit *commit = ledger_commit(ledger, launch->commit);
        commit->launched = true;
        commit->timeouts += launch->timed_out;
        add_samples(ledger, launch, block->tag);
        *MEMORY_APPEND(ledger->launches, ledger->launch_count, ledger->launch_capacity) =
            (struct ledger_launch){
                .commit = commit,
                .artifact = number_of(&ledger->artifacts, launch->hash) + 1,
                .block = ledger->block_count,
                .machine = number_of(&ledger->machines, machine),
                .host = host_named(ledger, block->host ? block->host : ""),
                .builds_before = ledger->build_count,
                .seconds = launch->seconds,
                .tag = block->tag,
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

const struct ledger_builds *ledger_builds_of(const struct ledger *ledger,
                                             const struct ledger_commit *commit)
{
    /* Stale outputs can fail an incremental build of a commit that builds clean. */
    bool incremental = commit->incremental.tried && !ledger->clean_only &&
                       (commit->incremental.artifact || !commit->clean.artifact);
    return incremental ? &commit->incremental : &commit->clean;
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

double ledger_series_seconds(const struct ledger *ledger, const struct ledger_series *series)
{
    double seconds[RECENT_LAUNCHES];
    size_t count = 0;
    for (; count < RECENT_LAUNCHES && count < series->sample_count; count++) {
        size_t launch = series->samples[series->sample_count - 1 - count].launch;
        seconds[count] = ledger->launches[launch].seconds;
    }
    return count ? sample_median(seconds, count) : 0;
}
