#include "coordinator/search/line.h"

#include <math.h>

/* Prior weights beside an ordinary commit's 1. A suspect weighs this many whole lines. */
#define UNLIKELY_WEIGHT 0.02
#define SUSPECT_LINES 2.0

static void line_init(struct line *line, struct arena *arena, struct ledger *ledger,
                      const struct search_line *source)
{
    *line = (struct line){
        .commits = ARENA_ARRAY(arena, struct ledger_commit *, source->count),
        .count = source->count,
        .baseless = source->baseless,
        .mass = ARENA_ARRAY(arena, double, source->count),
        .tried = ARENA_ARRAY(arena, size_t, source->count),
        .revision = SIZE_MAX,
    };
    for (size_t i = 0; i < source->count; i++) {
        struct ledger_commit *commit = ledger_commit(ledger, source->commits[i].id);
        commit->has_inside |= source->commits[i].has_inside;
        commit->unlikely |= source->commits[i].unlikely;
        commit->suspect |= source->commits[i].suspect;
        line->commits[i] = commit;
    }
}

void line_store_init(struct line_store *store, struct ledger *ledger,
                     const struct search_history *history)
{
    *store = (struct line_store){.history = *history};
    store->history.range = (struct search_line){0}; /* The driver's copy need not last. */
    line_init(&store->range, &store->arena, ledger, &history->range);
}

void line_store_clear(struct line_store *store)
{
    table_clear(&store->insides, NULL);
    arena_clear(&store->arena);
}

const struct line_inside *line_store_inside(struct line_store *store, struct ledger *ledger,
                                            const struct line *outer, size_t position)
{
    static const struct line_inside nothing = {0};
    struct ledger_commit *commit = outer->commits[position];
    if (!commit->has_inside || !store->history.inside) {
        return &nothing;
    }
    struct line_inside *inside = table_get(&store->insides, commit->id);
    if (inside) {
        return inside;
    }

    const struct search_line *sources = NULL;
    size_t count = store->history.inside(store->history.context, commit->id, &sources);
    inside = ARENA_ARRAY(&store->arena, struct line_inside, 1);
    inside->lines = ARENA_ARRAY(&store->arena, struct line, count);
    for (size_t i = 0; i < count; i++) {
        if (sources[i].count > 1) {
            struct line *line = &inside->lines[inside->count++];
            line_init(line, &store->arena, ledger, &sources[i]);
            line->merge = commit;
            line->outer = outer;
            line->depth = outer->depth + 1;
            store->side_halvings += log2((double)line->count) + 2;
        }
    }
    table_put(&store->insides, commit->id, inside);
    return inside;
}

struct ledger_commit *line_store_revert(struct line_store *store, struct ledger *ledger,
                                        const struct line *line, struct ledger_commit *commit)
{
    if (commit->revert_sought || !store->history.revert_of) {
        return commit->revert;
    }
    const struct ledger_commit *outer = commit;
    for (; line->outer; line = line->outer) {
        outer = line->merge;
    }
    const char *id = store->history.revert_of(store->history.context, commit->id, outer->id);
    commit->revert_sought = true;
    if (id) {
        commit->revert = ledger_commit(ledger, id);
        commit->revert->suspect = true;
        ledger->revision++;
    }
    return commit->revert;
}

static double prior_weight(const struct line *line, size_t position)
{
    const struct ledger_commit *commit = line->commits[position];
    if (commit->suspect) {
        return SUSPECT_LINES * line->count;
    }
    return commit->unlikely ? UNLIKELY_WEIGHT : 1;
}

void line_refresh(struct line *line, const struct ledger *ledger)
{
    if (line->revision == ledger->revision) {
        return;
    }
    line->revision = ledger->revision;
    line->tried_count = 0;
    for (size_t i = 0; i < line->count; i++) {
        line->mass[i] = i ? line->mass[i - 1] + prior_weight(line, i) : 0;
        if (ledger_builds_of(ledger, line->commits[i])->tried || line->commits[i]->unusable) {
            line->tried[line->tried_count++] = i;
        }
    }
    double total = line->mass[line->count - 1];
    for (size_t i = 0; i < line->count; i++) {
        line->mass[i] /= total;
    }
}

double line_mass(const struct line *line, size_t low, size_t high)
{
    return line->mass[high] - line->mass[low];
}
