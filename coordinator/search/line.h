/* The lines of commits that the search knows, and how likely each commit is to be a culprit. */
#ifndef COORDINATOR_SEARCH_LINE_H
#define COORDINATOR_SEARCH_LINE_H

#include "coordinator/search/arena.h"
#include "coordinator/search/ledger.h"

/* Merges within merges are followed this deep; the last one is then taken as a plain commit. */
#define LINE_MAX_DEPTH 200

struct line {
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

#endif
