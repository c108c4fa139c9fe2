/* Which commit of a gap to build or measure next. */
#ifndef COORDINATOR_SEARCH_PROBE_H
#define COORDINATOR_SEARCH_PROBE_H

#include "coordinator/search/line.h"

/* Worth this much more than a new one, a build is reused even far from the middle of a gap. */
#define PROBE_BUILT_BONUS 20

/* A position on a line whose build has been tried. */
struct probe_mark {
    size_t position;
    bool usable;
};

struct probe_map {
    const struct line *line;
    struct probe_mark *marks; /* In order of position. */
    size_t mark_count;
};

struct probe {
    bool exists;
    bool built;
    size_t position;
    double chance_usable;
};

/* The mark at a position, or NULL. */
const struct probe_mark *probe_mark_at(const struct probe_map *map, size_t position);

/* Moves in from the two ends of the line, in growing strides, past commits known to be unusable.
 * False if that leaves fewer than two. */
bool probe_ends(const struct probe_map *map, size_t *low, size_t *high);

/* Whether any commit strictly between the two is still worth trying. */
bool probe_is_open(const struct probe_map *map, size_t low, size_t high);

/* A commit strictly between `low` and `high` that has about `share` of the gap's prior mass at or
 * before it, and lies away from those that failed. One that is built counts `built_bonus` times. */
struct probe probe_split(const struct probe_map *map, size_t low, size_t high, double share,
                         double built_bonus);

#endif
