/* The lines of commits that the search knows, and how likely each commit is to be a culprit. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_LINE_H
#define COORDINATOR_ANALYSIS_SEARCH_LINE_H

#include "coordinator/analysis/search/arena.h"
#include "coordinator/analysis/search/dataset.h"

/* Merges within merges are followed this deep; the last one is then taken as a plain commit. */
#define LINE_MAX_DEPTH 200

struct line {
    const struct search_parameters *parameters;
    struct dataset_commit **commits;
    size_t count;
    bool baseless;

    /* Of a side line: the merge or bump that brought it in, and the line which that is on. */
    struct dataset_commit *merge;
    const struct line *outer;
    size_t depth; /* 0 for the range. */

    /* Kept up to date by line_refresh. */
    double *mass;  /* mass[n]: the prior chance that a step lies at position n or before. */
    double *guide; /* The same with the commits' weights. It is never used as a prior. */
    size_t *tried; /* The positions whose build has been tried, in order. */
    size_t tried_count;
    size_t revision;
};

/* The side lines that one commit brought in. */
struct line_inside {
    struct line *lines;
    size_t count;
};

struct line_store {
    struct line range;
    struct search_history history;
    struct table insides;
    double side_halvings; /* What the side lines so far take to search, their ends included. */
    struct arena arena;
};

void line_store_init(struct line_store *store, struct dataset *dataset,
                     const struct search_history *history);
void line_store_clear(struct line_store *store);

/* These two ask the driver the first time, if it has a callback for them. */

/* What the commit at a position of `outer` brought in. */
const struct line_inside *line_store_inside(struct line_store *store, struct dataset *dataset,
                                            const struct line *outer, size_t position);

/* The commit that seems to revert one of `line`, or NULL. */
struct dataset_commit *line_store_revert(struct line_store *store, struct dataset *dataset,
                                         const struct line *line, struct dataset_commit *commit);

void line_refresh(struct line *line, const struct dataset *dataset);

/* The prior chance of a step after `low`, up to and including `high`. */
double line_mass(const struct line *line, size_t low, size_t high);

/* Which commit of a gap to build or measure next */

/* A position on a line whose build has been tried. */
struct line_mark {
    size_t position;
    bool usable;
};

struct line_map {
    const struct line *line;
    struct line_mark *marks; /* In order of position. */
    size_t mark_count;
    bool guided; /* The weights are about this series. */
};

/* As line_mass, but by the weights where they apply. */
double line_guide(const struct line_map *map, size_t low, size_t high);

struct split_point {
    bool exists;
    bool built;
    size_t position;
    double chance_usable;
};

/* The mark at a position, or NULL. */
const struct line_mark *line_mark_at(const struct line_map *map, size_t position);

/* Moves in from the two ends of the line, in growing strides, past commits known to be unusable.
 * False if that leaves fewer than two. */
bool line_usable_ends(const struct line_map *map, size_t *low, size_t *high);

/* Whether any commit strictly between the two is still worth trying. */
bool line_is_open(const struct line_map *map, size_t low, size_t high);

/* A commit strictly between `low` and `high` that has about `share` of the gap's line_guide at or
 * before it, and lies away from those that failed. One that is built counts `built_bonus` times. */
struct split_point line_split(const struct line_map *map, size_t low, size_t high, double share,
                              double built_bonus);

#endif
