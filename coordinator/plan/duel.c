#include "coordinator/plan/duel.h"

#include "common/memory.h"
#include "coordinator/plan/wish.h"

struct duel {
    struct notebook *notebook;
    const struct standing *sides[2];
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
    duel->sides[COMPARE_BEFORE] = notebook_standing(notebook, terms->before);
    duel->sides[COMPARE_AFTER] = notebook_standing(notebook, terms->after);
    duel->purpose = terms->purpose;
    duel->comparison = compare_new(&terms->options);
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
        free(duel->rows);
        free(duel);
    }
}

static bool is_ours(const struct duel *duel, const struct sample_block *block)
{
    for (size_t i = 0; block->purpose == duel->purpose && i < block->sample_count; i++) {
        if (block->samples[i].standing == duel->sides[COMPARE_AFTER]) {
            return true;
        }
    }
    return false;
}

/* Where a commit is compared with itself, any balanced order is as good: this is A B B A. */
static enum compare_side side_of(const struct duel *duel, const struct sample *sample,
                                 size_t position)
{
    bool after = duel->sides[COMPARE_BEFORE] == duel->sides[COMPARE_AFTER]
                     ? (position + 1) / 2 % 2
                     : sample->standing == duel->sides[COMPARE_AFTER];
    return after ? COMPARE_AFTER : COMPARE_BEFORE;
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
    compare_add_block(duel->comparison, launches, block->sample_count);
    free(launches);
    free(values);
    free(spread);
}

static void wish_next(struct duel *duel, struct turn *turn, const struct compare_decision *decision)
{
    const char **commits = memory_array(decision->launch_count + 1, sizeof *commits);
    for (size_t i = 0; i < decision->launch_count; i++) {
        commits[i] = duel->sides[decision->order[i]]->commit.hex;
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
    wish_block(turn, duel->notebook, &block);
    free(declared);
    free(commits);
}

const struct compare_decision *duel_advance(struct duel *duel, struct turn *turn,
                                            struct compare_budget budget)
{
    struct notebook *notebook = duel->notebook;
    for (; duel->taken < notebook->count; duel->taken++) {
        const struct note *note = &notebook->items[duel->taken];
        if (note->kind == NOTE_BLOCK && !note->block.mismatched && is_ours(duel, &note->block)) {
            take_block(duel, &note->block);
        }
    }
    const struct compare_decision *decision = compare_decide(duel->comparison, budget);
    if (decision->finished || turn->stop) {
        return decision;
    }
    if (!wish_block_is_pending(turn, notebook, duel->purpose) &&
        wish_have_matching(turn, notebook, duel->sides[COMPARE_BEFORE]->commit.hex,
                           duel->sides[COMPARE_AFTER]->commit.hex)) {
        wish_next(duel, turn, decision);
    }
    return decision;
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
