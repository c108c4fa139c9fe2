#include "coordinator/jobs/paired.h"

#include "common/memory.h"
#include "common/text.h"

enum {
    MAX_FAILED_REBUILDS = 2
};

/* One commit's clean builds, as far as the events have been taken in. */
struct side {
    const struct commit_state *state;
    const struct build *newest;
    const struct build *first_alike; /* From it to the newest, all have the same bytes. */
    size_t fresh_builds;
    bool rebuilt, changed; /* Since this round's first block. */
};

struct paired_comparison {
    struct measurements *pool;
    struct side sides[2];
    bool rebuilds; /* Whether two builds of a side could differ, and that matters. */
    bool round_has_blocks;
    size_t rounds;      /* That have been launched. */
    struct table pairs; /* By host: how many it has launched in this round. */
    enum task_purpose purpose;
    struct comparison *comparison;
    bool every_series;
    size_t *rows; /* The series of each. */
    size_t row_count, row_capacity;
    size_t taken; /* How many of the events. */
};

static void add_row(struct paired_comparison *paired, size_t index)
{
    const struct series *series = &paired->pool->catalog.series[index];
    struct compare_row row = {series->benchmark, series->metric, series->unit,
                              series->higher_is_better};
    compare_add_row(paired->comparison, &row);
    *MEMORY_APPEND(paired->rows, paired->row_count, paired->row_capacity) = index;
}

struct paired_comparison *paired_new(struct measurements *pool, const struct paired_terms *terms)
{
    struct paired_comparison *paired = memory_new(sizeof *paired);
    paired->pool = pool;
    paired->sides[COMPARE_BEFORE].state = measurements_commit(pool, terms->before);
    paired->sides[COMPARE_AFTER].state = measurements_commit(pool, terms->after);
    paired->purpose = terms->purpose;
    struct compare_options options = terms->options;
    options.vouched_for = terms->purpose == PURPOSE_REVERT;
    paired->comparison = compare_new(&options);
    paired->rebuilds =
        !options.vouched_for && pool->builds && !text_equal(terms->before, terms->after);
    paired->every_series = terms->series_count == 0;
    for (size_t i = 0; i < terms->series_count; i++) {
        add_row(paired, terms->series[i]);
    }
    return paired;
}

void paired_free(struct paired_comparison *paired)
{
    if (paired) {
        compare_free(paired->comparison);
        table_clear(&paired->pairs, NULL);
        free(paired->rows);
        free(paired);
    }
}

static bool is_ours(const struct paired_comparison *paired, const struct sample_block *block)
{
    for (size_t i = 0; block->purpose == paired->purpose && i < block->sample_count; i++) {
        if (block->samples[i].state == paired->sides[COMPARE_AFTER].state) {
            return true;
        }
    }
    return false;
}

/* Where a commit is compared with itself, any balanced order is as good: this is A B B A. */
static enum compare_side side_of(const struct paired_comparison *paired,
                                 const struct sample *sample, size_t position)
{
    bool after = paired->sides[COMPARE_BEFORE].state == paired->sides[COMPARE_AFTER].state
                     ? (position + 1) / 2 % 2
                     : sample->state == paired->sides[COMPARE_AFTER].state;
    return after ? COMPARE_AFTER : COMPARE_BEFORE;
}

/* A second build with the same bytes shows that the first was not odd. One made after the other
 * side's also shows that nothing outside the repository changed between the two. */
static bool is_reproduced(const struct paired_comparison *paired, enum compare_side which)
{
    const struct side *side = &paired->sides[which];
    const struct build *other = paired->sides[!which].first_alike;
    return side->newest && side->newest != side->first_alike && other &&
           side->newest->made_ms >= other->made_ms;
}

static bool may_rebuild(const struct side *side)
{
    return side->fresh_builds <= COMPARE_MAX_REBUILDS &&
           side->state->clean.failures < MAX_FAILED_REBUILDS;
}

static struct compare_builds describe_builds(const struct paired_comparison *paired)
{
    const struct side *before = &paired->sides[COMPARE_BEFORE];
    const struct side *after = &paired->sides[COMPARE_AFTER];
    return (struct compare_builds){
        .identical = before->newest && after->newest &&
                     text_equal(before->newest->content, after->newest->content),
        .reproducible = !paired->rebuilds || (is_reproduced(paired, COMPARE_BEFORE) &&
                                              is_reproduced(paired, COMPARE_AFTER)),
        .exhausted =
            !(before->rebuilt || may_rebuild(before)) || !(after->rebuilt || may_rebuild(after)),
        .seconds = paired->rebuilds ? paired->pool->build_seconds : 0,
    };
}

static void take_build(struct paired_comparison *paired, const struct event *event)
{
    struct side *sides = paired->sides;
    for (struct side *side = sides; side < sides + COUNT_OF(paired->sides); side++) {
        if (side->state != event->state ||
            (side->newest && event->build->made_ms < side->newest->made_ms)) {
            continue;
        }
        bool alike = side->newest && text_equal(side->newest->content, event->build->content);
        side->newest = event->build;
        side->first_alike = alike ? side->first_alike : event->build;
        side->fresh_builds += !event->build->stale;
        side->rebuilt = paired->round_has_blocks;
        side->changed |= paired->round_has_blocks && !alike;
    }
    if (sides[0].rebuilt && sides[1].rebuilt) {
        if (sides[0].changed || sides[1].changed) {
            compare_begin_round(paired->comparison);
            paired->round_has_blocks = false;
            TABLE_EACH (host, &paired->pairs) {
                host->value = NULL;
            }
        }
        sides[0].rebuilt = sides[0].changed = sides[1].rebuilt = sides[1].changed = false;
    }
}

static size_t pairs_on(const struct paired_comparison *paired, const char *host)
{
    size_t pairs = 0;
    table_get_index(&paired->pairs, host, &pairs);
    return pairs;
}

static void take_block(struct paired_comparison *paired, const struct sample_block *block)
{
    /* Rows join with the block that first had them, however many blocks are taken at once. */
    for (size_t i = 0; paired->every_series && i < block->column_count; i++) {
        while (paired->row_count <= block->columns[i]) {
            add_row(paired, paired->row_count);
        }
    }
    double *spread = measurements_spread(paired->pool, block);
    double *values = memory_array(block->sample_count * paired->row_count + 1, sizeof *values);
    struct compare_launch *launches = memory_array(block->sample_count, sizeof *launches);
    for (size_t i = 0; i < block->sample_count; i++) {
        double *own = values + i * paired->row_count;
        for (size_t row = 0; row < paired->row_count; row++) {
            own[row] = spread[i * paired->pool->catalog.count + paired->rows[row]];
        }
        const struct sample *sample = &block->samples[i];
        launches[i] = (struct compare_launch){side_of(paired, sample, i), sample->seconds, own,
                                              paired->row_count};
    }
    paired->rounds += !paired->round_has_blocks;
    paired->round_has_blocks = true;
    if (block->host) {
        table_put_index(&paired->pairs, block->host,
                        pairs_on(paired, block->host) + block->sample_count / 2);
    }
    compare_describe_builds(paired->comparison, describe_builds(paired));
    compare_add_block(paired->comparison, launches, block->sample_count);
    free(launches);
    free(values);
    free(spread);
}

/* Of the hosts without a block under way, lists those that have had no more than their part of the
 * pairs, the least used first. */
static size_t list_hosts_in_turn(const struct paired_comparison *paired, const struct turn *turn,
                                 const struct doc *all, const char **listed)
{
    struct doc *hosts = doc_new_list();
    DOC_EACH (host, all) {
        if (turn_count_blocks(turn, paired->pool, paired->purpose, doc_as_text(host), NULL) == 0) {
            doc_add(hosts, host);
        }
    }
    size_t total = 0;
    DOC_EACH (host, hosts) {
        total += pairs_on(paired, doc_as_text(host));
    }
    size_t count = 0;
    DOC_EACH (host, hosts) {
        size_t pairs = pairs_on(paired, doc_as_text(host));
        if (pairs * doc_count(hosts) <= total) {
            size_t at = count++;
            for (; at > 0 && pairs_on(paired, listed[at - 1]) > pairs; at--) {
                listed[at] = listed[at - 1];
            }
            listed[at] = doc_as_text(host);
        }
    }
    doc_free(hosts);
    return count;
}

static void ask_for_block(struct paired_comparison *paired, struct turn *turn,
                          const struct doc *hosts, const struct compare_decision *decision)
{
    const char **commits = memory_array(decision->launch_count + 1, sizeof *commits);
    for (size_t i = 0; i < decision->launch_count; i++) {
        commits[i] = paired->sides[decision->order[i]].state->commit.hex;
    }
    size_t *declared = memory_array(paired->row_count + 1, sizeof *declared);
    for (size_t row = 0; row < paired->row_count; row++) {
        declared[row] = paired->pool->catalog.series[paired->rows[row]].benchmark;
    }
    bool narrowed = decision->benchmark_count > 0;
    struct block_request block = {
        .commits = commits,
        .launch_count = decision->launch_count,
        .clean = true,
        .benchmarks = narrowed ? decision->benchmarks : declared,
        .benchmark_count = narrowed ? decision->benchmark_count : paired->row_count,
        .purpose = paired->purpose,
    };
    const char **listed = memory_array(doc_count(hosts) + 1, sizeof *listed);
    if (doc_count(hosts) > 1) {
        block.hosts = listed;
        block.host_count = list_hosts_in_turn(paired, turn, hosts, listed);
        block.placement = block.host_count > 0 ? PLACEMENT_PREFERRED : PLACEMENT_ANYWHERE;
    }
    turn_measure(turn, paired->pool, &block);
    free((void *)listed);
    free(declared);
    free(commits);
}

/* Another job's build may be from before a tool or a download changed, which could hide a change as
 * well as feign one. Gives whether a side is being built again for that. */
static bool refresh_stale_sides(struct paired_comparison *paired, struct turn *turn)
{
    bool any = false;
    for (size_t at = 0; paired->rebuilds && at < COUNT_OF(paired->sides); at++) {
        const struct side *side = &paired->sides[at];
        if (side->newest && side->newest->stale && may_rebuild(side)) {
            turn_build(turn, paired->pool, side->state->commit.hex, true, false);
            any = true;
        }
    }
    return any;
}

/* The sides take turns at going first, so that a steady drift in the builder is no change. A side
 * that is already reproduced is only built when the other turns out not to be. */
static void ask_for_rebuilds(struct paired_comparison *paired, struct turn *turn)
{
    for (size_t at = 0; at < COUNT_OF(paired->sides); at++) {
        enum compare_side which = (at + paired->rounds) % 2 ? COMPARE_AFTER : COMPARE_BEFORE;
        const struct side *side = &paired->sides[which];
        if (!side->rebuilt && (!is_reproduced(paired, which) || paired->sides[!which].rebuilt)) {
            turn_build(turn, paired->pool, side->state->commit.hex, true, false);
        }
    }
}

const struct compare_decision *paired_advance(struct paired_comparison *paired, struct turn *turn,
                                              struct compare_budget budget)
{
    struct measurements *pool = paired->pool;
    for (; paired->taken < pool->event_count; paired->taken++) {
        const struct event *event = &pool->events[paired->taken];
        if (event->kind == EVENT_BUILD && event->build && event->clean) {
            take_build(paired, event);
        } else if (event->kind == EVENT_BLOCK && !event->block.mismatched &&
                   is_ours(paired, &event->block)) {
            take_block(paired, &event->block);
        }
    }
    const struct doc *hosts =
        paired->purpose == PURPOSE_REVERT ? NULL : doc_get(turn->input->hosts, pool->name);
    compare_describe_builds(paired->comparison, describe_builds(paired));
    const char *before = paired->sides[COMPARE_BEFORE].state->commit.hex;
    const char *after = paired->sides[COMPARE_AFTER].state->commit.hex;
    size_t width = doc_count(hosts) > 1 ? turn->width : 1;
    for (size_t asked = 0;; asked++) {
        size_t launches = 0;
        size_t blocks = turn_count_blocks(turn, pool, paired->purpose, NULL, &launches);
        budget.pending_pairs = launches / 2;
        const struct compare_decision *decision =
            compare_decide(paired->comparison, budget, doc_count(hosts));
        if (decision->finished) {
            turn_cancel_blocks(turn, pool, paired->purpose);
        }
        if (decision->finished || decision->waits || turn->input->stop || blocks >= width ||
            asked >= width || turn_is_building(turn, pool, before) ||
            turn_is_building(turn, pool, after) ||
            !turn_ensure_matching(turn, pool, before, after) || refresh_stale_sides(paired, turn)) {
            return decision;
        }
        if (decision->rebuild) {
            ask_for_rebuilds(paired, turn);
            return decision;
        }
        ask_for_block(paired, turn, hosts, decision);
    }
}

struct paired_evidence paired_evidence(const struct paired_comparison *paired)
{
    struct compare_builds builds = describe_builds(paired);
    return (struct paired_evidence){
        .identical = builds.identical,
        .reproduced = paired->rebuilds && builds.reproducible,
        .rounds = paired->rounds,
        .hosts = paired->pairs.count,
    };
}

size_t paired_row_count(const struct paired_comparison *paired)
{
    return paired->row_count;
}

struct compare_effect paired_effect(const struct paired_comparison *paired, size_t row)
{
    return compare_effect(paired->comparison, row);
}
