#include "coordinator/analysis/search/line.h"

#include <math.h>

static void line_init(struct line *line, struct arena *arena, struct dataset *dataset,
                      const struct search_line *source)
{
    *line = (struct line){
        .parameters = dataset->parameters,
        .commits = ARENA_ARRAY(arena, struct dataset_commit *, source->count),
        .count = source->count,
        .baseless = source->baseless,
        .mass = ARENA_ARRAY(arena, double, source->count),
        .guide = ARENA_ARRAY(arena, double, source->count),
        .tried = ARENA_ARRAY(arena, size_t, source->count),
        .revision = SIZE_MAX,
    };
    for (size_t i = 0; i < source->count; i++) {
        struct dataset_commit *commit = dataset_commit(dataset, source->commits[i].id);
        commit->has_inside |= source->commits[i].has_inside;
        commit->unlikely |= source->commits[i].unlikely;
        commit->suspect |= source->commits[i].suspect;
        line->commits[i] = commit;
    }
}

void line_store_init(struct line_store *store, struct dataset *dataset,
                     const struct search_history *history)
{
    *store = (struct line_store){.history = *history};
    store->history.range = (struct search_line){0}; /* The driver's copy need not last. */
    line_init(&store->range, &store->arena, dataset, &history->range);
}

void line_store_clear(struct line_store *store)
{
    table_clear(&store->insides, NULL);
    arena_clear(&store->arena);
}

const struct line_inside *line_store_inside(struct line_store *store, struct dataset *dataset,
                                            const struct line *outer, size_t position)
{
    static const struct line_inside nothing = {0};
    struct dataset_commit *commit = outer->commits[position];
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
            line_init(line, &store->arena, dataset, &sources[i]);
            line->merge = commit;
            line->outer = outer;
            line->depth = outer->depth + 1;
            store->side_halvings += log2((double)line->count) + 2;
        }
    }
    table_put(&store->insides, commit->id, inside);
    return inside;
}

struct dataset_commit *line_store_revert(struct line_store *store, struct dataset *dataset,
                                         const struct line *line, struct dataset_commit *commit)
{
    if (commit->revert_sought || !store->history.revert_of) {
        return commit->revert;
    }
    const struct dataset_commit *outer = commit;
    for (; line->outer; line = line->outer) {
        outer = line->merge;
    }
    struct search_revert revert =
        store->history.revert_of(store->history.context, commit->id, outer->id);
    commit->only_rewritten = revert.only_rewrites;
    commit->revert_sought = true;
    commit->revert = revert.commit ? dataset_commit(dataset, revert.commit) : NULL;
    return commit->revert;
}

static double prior_weight(const struct line *line, size_t position)
{
    const struct search_parameters *parameters = line->parameters;
    const struct dataset_commit *commit = line->commits[position];
    if (commit->suspect) {
        return parameters->suspect_lines * line->count;
    }
    return commit->unlikely ? parameters->unlikely_weight : 1;
}

/* All commits share a floor, so that misleading weights cost a build or two. It is most of the
 * whole where no commit has much to do with the profile. */
static void fill_guide(struct line *line)
{
    const struct search_parameters *parameters = line->parameters;
    double total = 0;
    for (size_t i = 1; i < line->count; i++) {
        total += line->commits[i]->weight;
    }
    double floor = fmax(parameters->weight_floor_share * total, parameters->least_weight_floor);
    for (size_t i = 1; i < line->count; i++) {
        const struct dataset_commit *commit = line->commits[i];
        double own = commit->suspect ? total : commit->weight * fmin(1, prior_weight(line, i));
        line->guide[i] = line->guide[i - 1] + own + floor * line_mass(line, i - 1, i);
    }
}

void line_refresh(struct line *line, const struct dataset *dataset)
{
    if (line->revision == dataset->revision) {
        return;
    }
    line->revision = dataset->revision;
    line->tried_count = 0;
    for (size_t i = 0; i < line->count; i++) {
        line->mass[i] = i ? line->mass[i - 1] + prior_weight(line, i) : 0;
        if (dataset_builds_of(dataset, line->commits[i])->tried || line->commits[i]->unusable) {
            line->tried[line->tried_count++] = i;
        }
    }
    double total = line->mass[line->count - 1];
    for (size_t i = 0; i < line->count; i++) {
        line->mass[i] /= total;
    }
    if (dataset->has_weights) {
        fill_guide(line);
    }
}

double line_mass(const struct line *line, size_t low, size_t high)
{
    return line->mass[high] - line->mass[low];
}

double line_guide(const struct line_map *map, size_t low, size_t high)
{
    const double *sums = map->guided ? map->line->guide : map->line->mass;
    return sums[high] - sums[low];
}

/* A gap is given up as unusable after this many of its commits have failed. */
#define MAX_FAILURES_IN_GAP 48

static size_t first_mark_from(const struct line_map *map, size_t position)
{
    size_t low = 0;
    size_t high = map->mark_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (map->marks[middle].position < position) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const struct line_mark *line_mark_at(const struct line_map *map, size_t position)
{
    size_t at = first_mark_from(map, position);
    return at < map->mark_count && map->marks[at].position == position ? &map->marks[at] : NULL;
}

static bool has_failed(const struct line_map *map, size_t position)
{
    const struct line_mark *mark = line_mark_at(map, position);
    return mark && !mark->usable;
}

bool line_usable_ends(const struct line_map *map, size_t *low, size_t *high)
{
    size_t last = map->line->count - 1;
    size_t from_start = 0;
    size_t from_end = 0;
    while (from_start < last && has_failed(map, from_start)) {
        from_start = from_start ? 2 * from_start : 1;
    }
    while (from_end < last && has_failed(map, last - from_end)) {
        from_end = from_end ? 2 * from_end : 1;
    }
    if (from_start + from_end >= last) {
        return false;
    }
    *low = from_start;
    *high = last - from_end;
    return true;
}

bool line_is_open(const struct line_map *map, size_t low, size_t high)
{
    size_t failures = 0;
    size_t end = first_mark_from(map, high);
    for (size_t i = first_mark_from(map, low + 1); i < end; i++) {
        if (map->marks[i].usable) {
            return true;
        }
        failures++;
    }
    return low + 1 + failures < high && failures < MAX_FAILURES_IN_GAP;
}

static double chance_usable(const struct search_parameters *parameters,
                            const struct line_mark *left, const struct line_mark *right,
                            size_t position, double stretch)
{
    double chance = 1;
    if (!left->usable) {
        chance *= 1 - parameters->failure_beside_failure *
                          exp(-(double)(position - left->position) / stretch);
    }
    if (!right->usable) {
        chance *= 1 - parameters->failure_beside_failure *
                          exp(-(double)(right->position - position) / stretch);
    }
    return chance;
}

struct split_point line_split(const struct line_map *map, size_t low, size_t high, double share,
                              double built_bonus)
{
    const struct search_parameters *parameters = map->line->parameters;
    struct split_point best = {0};
    if (!line_is_open(map, low, high)) {
        return best;
    }
    double stretch = fmax(parameters->shortest_failing_stretch,
                          parameters->failing_stretch_share * (high - low));
    double total = line_guide(map, low, high);
    double best_worth = -1;
    struct line_mark left = {low, true};
    struct line_mark end = {high, true};
    size_t next = first_mark_from(map, low + 1);
    for (size_t position = low + 1; position < high; position++) {
        const struct line_mark *right = next < map->mark_count ? &map->marks[next] : &end;
        struct split_point point = {true, right->position == position, position, right->usable};
        if (point.built) {
            left = map->marks[next++];
        } else {
            point.chance_usable = chance_usable(parameters, &left, right, position, stretch);
        }
        double before = line_guide(map, low, position) / total;
        double balance = fmin(before / share, (1 - before) / (1 - share));
        /* A likely commit and its parent may have to be built anyway. */
        balance += map->guided ? line_guide(map, position - 1, position + 1) / total : 0;
        double worth = balance * point.chance_usable * (point.built ? built_bonus : 1);
        if (point.chance_usable > 0 && worth > best_worth) {
            best = point;
            best_worth = worth;
        }
    }
    return best;
}
