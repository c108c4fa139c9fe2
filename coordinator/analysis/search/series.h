/* The search of one series: along the range, then inside each guilty merge, again and again. Its
 * findings follow from the dataset alone. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_SERIES_H
#define COORDINATOR_ANALYSIS_SEARCH_SERIES_H

#include "coordinator/analysis/search/acquisition.h"
#include "coordinator/analysis/search/findings.h"

struct series_search {
    struct dataset *dataset;
    struct line_store *lines;
    const struct search_options *options;
    size_t series;
    struct survey_source source;
    struct acquisition_costs costs;
};

/* What a line's study starts from. */
struct series_entry {
    struct line *line;
    struct steps_prior prior;
    double direction;
    double origin, extent; /* Where the line lies among the positions of the range. */
};

/* Whether the search goes by incremental builds, which clean ones must then bear out. */
static inline bool series_is_incremental(const struct series_search *search)
{
    return search->options->incremental && !search->dataset->clean_only;
}

/* The findings must be empty. `bookmark` starts from {0}, and is kept from one call to the next: it
 * spares a search that is deep inside merges from studying all the outer lines for each action.
 * Without one, the findings are never partial. */
void series_run(const struct series_search *given, struct series_entry *bookmark,
                struct findings *findings);

#endif
