#include "coordinator/search/probe.h"

#include <math.h>

/* A gap is given up as unusable after this many of its commits have failed. */
#define MAX_FAILURES_IN_GAP 48
/* Commits fail in stretches. One this far from a failure fails with a chance of about 1 / e. */
#define SHORTEST_STRETCH 5.0
#define STRETCH_SHARE_OF_GAP 0.04
#define FAILURE_BESIDE_FAILURE 0.95

static size_t first_mark_from(const struct probe_map *map, size_t position)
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

const struct probe_mark *probe_mark_at(const struct probe_map *map, size_t position)
{
    size_t at = first_mark_from(map, position);
    return at < map->mark_count && map->marks[at].position == position ? &map->marks[at] : NULL;
}

static bool has_failed(const struct probe_map *map, size_t position)
{
    const struct probe_mark *mark = probe_mark_at(map, position);
    return mark && !mark->usable;
}

bool probe_ends(const struct probe_map *map, size_t *low, size_t *high)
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

bool probe_is_open(const struct probe_map *map, size_t low, size_t high)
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

static double chance_usable(const struct probe_mark *left, const struct probe_mark *right,
                            size_t position, double stretch)
{
    double chance = 1;
    if (!left->usable) {
        chance *= 1 - FAILURE_BESIDE_FAILURE * exp(-(double)(position - left->position) / stretch);
    }
    if (!right->usable) {
        chance *= 1 - FAILURE_BESIDE_FAILURE * exp(-(double)(right->position - position) / stretch);
    }
    return chance;
}

struct probe probe_split(const struct probe_map *map, size_t low, size_t high, double share,
                         double built_bonus)
{
    struct probe best = {0};
    if (!probe_is_open(map, low, high)) {
        return best;
    }
    double stretch = fmax(SHORTEST_STRETCH, STRETCH_SHARE_OF_GAP * (high - low));
    double total = line_mass(map->line, low, high);
    double best_worth = -1;
    struct probe_mark left = {low, true};
    struct probe_mark end = {high, true};
    size_t next = first_mark_from(map, low + 1);
    for (size_t position = low + 1; position < high; position++) {
        const struct probe_mark *right = next < map->mark_count ? &map->marks[next] : &end;
        struct probe probe = {true, right->position == position, position, right->usable};
        if (probe.built) {
            left = map->marks[next++];
        } else {
            probe.chance_usable = chance_usable(&left, right, position, stretch);
        }
        double before = line_mass(map->line, low, position) / total;
        double balance = fmin(before / share, (1 - before) / (1 - share));
        double worth = balance * probe.chance_usable * (probe.built ? built_bonus : 1);
        if (probe.chance_usable > 0 && worth > best_worth) {
            best = probe;
            best_worth = worth;
        }
    }
    return best;
}
