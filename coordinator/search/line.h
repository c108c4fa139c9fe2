/* The lines of commits that the search knows, and how likely each commit is to be a culprit. */
#ifndef COORDINATOR_SEARCH_LINE_H
#define COORDINATOR_SEARCH_LINE_H

#include "coordinator/search/arena.h"
#include "coordinator/search/ledger.h"

/* Merges within merges are followed this deep; the last one is then taken as a plain commit. */
#define LINE_MAX_DEPTH 200

struct line {
    const struct search_parameters *parameters;
    struct ledger_commit **commits;
    size_t count;
    bool baseless;

    /* Of a side line: the merge or bump that brought it in, and the line which that is on. */
    struct ledger_commit *merge;
    const struct line *outer;
    size_t depth; /* 0 for the range. */

    /* Kept up to date by line_refresh. */
    double *mass;  /* mass[n]: the prior chance that a step lies at position n or before. */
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

void line_store_init(struct line_store *store, struct ledger *ledger,
                     const struct search_history *history);
void line_store_clear(struct line_store *store);

/* These two ask the driver the first time, if it has a callback for them. */

/* What the commit at a position of `outer` brought in. */
const struct line_inside *line_store_inside(struct line_store *store, struct ledger *ledger,
                                            const struct line *outer, size_t position);

/* The commit that seems to revert one of `line`, or NULL. It becomes a suspect. */
struct ledger_commit *line_store_revert(struct line_store *store, struct ledger *ledger,
                                        const struct line *line, struct ledger_commit *commit);

void line_refresh(struct line *line, const struct ledger *ledger);

/* The prior chance of a step after `low`, up to and including `high`. */
double line_mass(const struct line *line, size_t low, size_t high);

/* Which commit of a gap to build or measure next */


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
