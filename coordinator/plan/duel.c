#include "coordinator/plan/duel.h"

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/plan/wish.h"

enum {
    MAX_FAILED_REBUILDS = 2
};

/* One commit's clean builds, as far as the notes have been taken in. */
struct side {
    const struct standing *standing;
    const struct build *newest;
    const struct build *first_alike; /* From it to the newest, all have the same bytes. */
    size_t fresh_builds;
    bool rebuilt, changed; /* Since this round's first block. */
};

struct duel {
    struct notebook *notebook;
    struct side sides[2];
    bool rebuilds; /* Whether two builds of a side could differ, and that matters. */
    bool round_has_blocks;
    size_t rounds;      /* That have been launched. */
    struct table pairs; /* By host: how many it has launched in this round. */
    enum purpose purpose;
    struct comparison *comparison;
    bool every_series;
    size_t *rows; /* The series of each. */
    size_t row_count, row_capacity;
    size_t taken; /* How many of the notes. */
};

static void add_row(struct duel *duel, size_t index)
{
    const struct series *series = &duel->notebook->catalog.series[index];
    struct compare_row row = {series->benchmark, series->metric, series->unit,
                              series->higher_is_better};
    compare_add_row(duel->comparison, &row);
    *MEMORY_APPEND(duel->rows, duel->row_count, duel->row_capacity) = index;
}

struct duel *duel_new(struct notebook *notebook, const struct duel_terms *terms)
{
    struct duel *duel = memory_new(sizeof *duel);
    duel->notebook = notebook;
    duel->sides[COMPARE_BEFORE].standing = notebook_standing(notebook, terms->before);
    duel->sides[COMPARE_AFTER].standing = notebook_standing(notebook, terms->after);
    duel->purpose = terms->purpose;
    struct compare_options options = terms->options;
    options.vouched_for = terms->purpose == PURPOSE_REVERT;
    duel->comparison = compare_new(&options);
    duel->rebuilds = !options.vouched_for && doc_get(notebook->recipe, "build") &&
                     !text_equal(terms->before, terms->after);
    duel->every_series = terms->series_count == 0;
    for (size_t i = 0; i < terms->series_count; i++) {
        add_row(duel, terms->series[i]);
    }
    return duel;
}

void duel_free(struct duel *duel)
{
    if (duel) {
        compare_free(duel->comparison);
        table_clear(&duel->pairs, NULL);
        free(duel->rows);
        free(duel);
    }
}

static bool is_ours(const struct duel *duel, const struct sample_block *block)
{
    for (size_t i = 0; block->purpose == duel->purpose && i < block->sample_count; i++) {
        if (block->samples[i].standing == duel->sides[COMPARE_AFTER].standing) {
            return true;
        }
    }
    return false;
}

/* Where a commit is compared with itself, any balanced order is as good: this is A B B A. */
static enum compare_side side_of(const struct duel *duel, const struct sample *sample,
                                 size_t position)
{
    bool after = duel->sides[COMPARE_BEFORE].standing == duel->sides[COMPARE_AFTER].standing
                     ? (position + 1) / 2 % 2
                     : sample->standing == duel->sides[COMPARE_AFTER].standing;
    return after ? COMPARE_AFTER : COMPARE_BEFORE;
}

/* A second build with the same bytes shows that the first was not odd. One made after the other
 * side's also shows that nothing outside the repository changed between the two. */
static bool is_reproduced(const struct duel *duel, enum compare_side which)
{
    const struct side *side = &duel->sides[which];
    const struct build *other = duel->sides[!which].first_alike;
    return side->newest != side->first_alike && other && side->newest->made_ms >= other->made_ms;
}

static bool may_rebuild(const struct side *side)
{
    return side->fresh_builds <= COMPARE_MAX_REBUILDS &&
           side->standing->clean.failures < MAX_FAILED_REBUILDS;
}

static struct compare_builds describe_builds(const struct duel *duel)
{
    const struct side *before = &duel->sides[COMPARE_BEFORE];
    const struct side *after = &duel->sides[COMPARE_AFTER];
    return (struct compare_builds){
        .identical = before->newest && after->newest &&
                     text_equal(before->newest->content, after->newest->content),
        .reproducible = !duel->rebuilds ||
                        (is_reproduced(duel, COMPARE_BEFORE) && is_reproduced(duel, COMPARE_AFTER)),
        .exhausted =
            !(before->rebuilt || may_rebuild(before)) || !(after->rebuilt || may_rebuild(after)),
        .seconds = duel->rebuilds ? duel->notebook->build_seconds : 0,
    };
}

static void take_build(struct duel *duel, const struct note *note)
{
    struct side *sides = duel->sides;
    for (struct side *side = sides; side < sides + COUNT_OF(duel->sides); side++) {
        if (side->standing != note->standing ||
            (side->newest && note->build->made_ms < side->newest->made_ms)) {
            continue;
        }
        bool alike = side->newest && text_equal(side->newest->content, note->build->content);
        side->newest = note->build;
        side->first_alike = alike ? side->first_alike : note->build;
        side->fresh_builds += !note->build->stale;
        side->rebuilt = duel->round_has_blocks;
        side->changed |= duel->round_has_blocks && !alike;
    }
    if (sides[0].rebuilt && sides[1].rebuilt) {
        if (sides[0].changed || sides[1].changed) {
            compare_begin_round(duel->comparison);
            duel->round_has_blocks = false;
            TABLE_EACH (host, &duel->pairs) {
                host->value = NULL;
            }
        }
        sides[0].rebuilt = sides[0].changed = sides[1].rebuilt = sides[1].changed = false;
    }
}

static size_t pairs_on(const struct duel *duel, const char *host)
{
    size_t pairs = 0;
    table_get_index(&duel->pairs, host, &pairs);
    return pairs;
}

static void take_block(struct duel *duel, const struct sample_block *block)
{
    /* Rows join with the block that first had them, however many blocks are taken at once. */
    for (size_t i = 0; duel->every_series && i < block->column_count; i++) {
        while (duel->row_count <= block->columns[i]) {
            add_row(duel, duel->row_count);
        }
    }
    double *spread = notebook_spread(duel->notebook, block);
    double *values = memory_array(block->sample_count * duel->row_count + 1, sizeof *values);
    struct compare_launch *launches = memory_array(block->sample_count, sizeof *launches);
    for (size_t i = 0; i < block->sample_count; i++) {
        double *own = values + i * duel->row_count;
        for (size_t row = 0; row < duel->row_count; row++) {
            own[row] = spread[i * duel->notebook->catalog.count + duel->rows[row]];
        }
        const struct sample *sample = &block->samples[i];
        launches[i] = (struct compare_launch){side_of(duel, sample, i), sample->seconds, own,
                                              duel->row_count};
    }
    duel->rounds += !duel->round_has_blocks;
    duel->round_has_blocks = true;
    if (block->host) {
        table_put_index(&duel->pairs, block->host,
                        pairs_on(duel, block->host) + block->sample_count / 2);
    }
    compare_describe_builds(duel->comparison, describe_builds(duel));
    compare_add_block(duel->comparison, launches, block->sample_count);
    free(launches);
    free(values);
    free(spread);
}

/* Lists those that have had no more than their part of the pairs, the least used first. */
static size_t list_hosts_in_turn(const struct duel *duel, const struct doc *hosts,
                                 const char **listed)
{
    size_t total = 0;
    DOC_EACH (host, hosts) {
        total += pairs_on(duel, doc_as_text(host));
    }
    size_t count = 0;
    DOC_EACH (host, hosts) {
        size_t pairs = pairs_on(duel, doc_as_text(host));
        if (pairs * doc_count(hosts) <= total) {
            size_t at = count++;
            for (; at > 0 && pairs_on(duel, listed[at - 1]) > pairs; at--) {
                listed[at] = listed[at - 1];
            }
            listed[at] = doc_as_text(host);
        }
    }
    return count;
}

static void wish_next(struct duel *duel, struct turn *turn, const struct doc *hosts,
                      const struct compare_decision *decision)
{
    const char **commits = memory_array(decision->launch_count + 1, sizeof *commits);
    for (size_t i = 0; i < decision->launch_count; i++) {
        commits[i] = duel->sides[decision->order[i]].standing->commit.hex;
    }
    size_t *declared = memory_array(duel->row_count + 1, sizeof *declared);
    for (size_t row = 0; row < duel->row_count; row++) {
        declared[row] = duel_series(duel, row)->benchmark;
    }
    bool narrowed = decision->benchmark_count > 0;
    struct block_wish block = {
        .commits = commits,
        .launch_count = decision->launch_count,
        .clean = true,
        .benchmarks = narrowed ? decision->benchmarks : declared,
        .benchmark_count = narrowed ? decision->benchmark_count : duel->row_count,
        .purpose = duel->purpose,
    };
    const char **listed = memory_array(doc_count(hosts) + 1, sizeof *listed);
    if (doc_count(hosts) > 1) {
        block.placement = SEARCH_PLACE_PREFERRED;
        block.hosts = listed;
        block.host_count = list_hosts_in_turn(duel, hosts, listed);
    }
    wish_block(turn, duel->notebook, &block);
    free((void *)listed);
    free(declared);
    free(commits);
}

/* Another job's build may be from before a tool or a download changed, which could hide a change as
 * well as feign one. Gives whether a side is being built again for that. */
static bool refresh_stale_sides(struct duel *duel, struct turn *turn)
{
    bool any = false;
    for (size_t at = 0; duel->rebuilds && at < COUNT_OF(duel->sides); at++) {
        const struct side *side = &duel->sides[at];
        if (side->newest && side->newest->stale && may_rebuild(side)) {
            wish_build(turn, duel->notebook, side->standing->commit.hex, true);
            any = true;
        }
    }
    return any;
}

/* The sides take turns at going first, so that a steady drift in the builder is no change. A side
 * that is already reproduced is only built when the other turns out not to be. */
static void wish_rebuilds(struct duel *duel, struct turn *turn)
{
    for (size_t at = 0; at < COUNT_OF(duel->sides); at++) {
        enum compare_side which = (at + duel->rounds) % 2 ? COMPARE_AFTER : COMPARE_BEFORE;
        const struct side *side = &duel->sides[which];
        if (!side->rebuilt && (!is_reproduced(duel, which) || duel->sides[!which].rebuilt)) {
            wish_build(turn, duel->notebook, side->standing->commit.hex, true);
        }
    }
}

const struct compare_decision *duel_advance(struct duel *duel, struct turn *turn,
                                            struct compare_budget budget)
{
    struct notebook *notebook = duel->notebook;
    for (; duel->taken < notebook->count; duel->taken++) {
        const struct note *note = &notebook->items[duel->taken];
        if (note->kind == NOTE_BUILD && note->build && note->clean) {
            take_build(duel, note);
        } else if (note->kind == NOTE_BLOCK && !note->block.mismatched &&
                   is_ours(duel, &note->block)) {
            take_block(duel, &note->block);
        }
    }
    const struct doc *hosts =
        duel->purpose == PURPOSE_REVERT ? NULL : doc_get(turn->hosts_by_pool, notebook->pool);
    compare_describe_builds(duel->comparison, describe_builds(duel));
    const struct compare_decision *decision =
        compare_decide(duel->comparison, budget, doc_count(hosts));
    const char *before = duel->sides[COMPARE_BEFORE].standing->commit.hex;
    const char *after = duel->sides[COMPARE_AFTER].standing->commit.hex;
    if (decision->finished || turn->stop || wish_block_is_pending(turn, notebook, duel->purpose) ||
        wish_build_is_pending(turn, notebook, before) ||
        wish_build_is_pending(turn, notebook, after) ||
        !wish_have_matching(turn, notebook, before, after) || refresh_stale_sides(duel, turn)) {
        return decision;
    }
    if (decision->rebuild) {
        wish_rebuilds(duel, turn);
    } else {
        wish_next(duel, turn, hosts, decision);
    }
    return decision;
}

struct duel_evidence duel_evidence(const struct duel *duel)
{
    struct compare_builds builds = describe_builds(duel);
    return (struct duel_evidence){
        .identical = builds.identical,
        .reproduced = duel->rebuilds && builds.reproducible,
        .rounds = duel->rounds,
        .hosts = duel->pairs.count,
    };
}

size_t duel_row_count(const struct duel *duel)
{
    return duel->row_count;
}

struct compare_effect duel_numbers(const struct duel *duel, size_t row)
{
    return compare_effect(duel->comparison, row);
}

const struct series *duel_series(const struct duel *duel, size_t row)
{
    return &duel->notebook->catalog.series[duel->rows[row]];
}
