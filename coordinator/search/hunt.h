/* The hunt of one series: along the range, then inside each guilty merge, again and again. Its
 * findings follow from the facts alone. */
#ifndef COORDINATOR_SEARCH_HUNT_H
#define COORDINATOR_SEARCH_HUNT_H

#include "coordinator/search/choice.h"
#include "coordinator/search/findings.h"

struct hunt {
    struct ledger *ledger;
    struct line_store *lines;
    const struct search_options *options;
    size_t series;
    struct survey_source source;
    struct choice_costs costs;
};

/* What a line's study starts from. */
struct hunt_entry {
    struct line *line;
    struct steps_prior prior;
    double direction;
    double origin, extent; /* Where the line lies among the positions of the range. */
};

/* Whether the search goes by incremental builds, which clean ones must then bear out. */
static inline bool hunt_is_incremental(const struct hunt *hunt)
{
    return hunt->options->incremental && !hunt->ledger->clean_only;
}

/* The findings must be empty. `bookmark` starts from {0}, and is kept from one call to the next: it
 * spares a hunt that is deep inside merges from studying all the outer lines for each need. Without
 * one, the findings are never partial. */
void hunt_run(const struct hunt *given, struct hunt_entry *bookmark, struct findings *findings);

#endif
