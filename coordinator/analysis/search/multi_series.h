/* The searches of all series together. The clearest goes first, and the culprits that it finds are
 * the first suspects of the others. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_MULTI_SERIES_H
#define COORDINATOR_ANALYSIS_SEARCH_MULTI_SERIES_H

#include "coordinator/analysis/search/series.h"

/* The data that a series' findings were drawn from. */
struct multi_series_stamp {
    size_t samples, revision, width;
    size_t ends[2]; /* Their artifacts. */
    size_t hosts;
    struct series_entry bookmark;
    int pending_tag; /* Of the block that it is waiting for, or 0. */
};

struct multi_series_search {
    struct search_options options;
    struct dataset dataset;
    struct line_store lines;
    size_t width;

    struct findings *findings; /* By series. */
    struct multi_series_stamp *stamps;
    size_t count, capacity, stamp_capacity;
    size_t found_count;

    bool seeks_timeouts;
    struct multi_series_stamp timeouts_stamp;
    struct findings timeouts;
};

void multi_series_init(struct multi_series_search *multi, const struct search_history *history,
                       const struct search_options *options);
void multi_series_clear(struct multi_series_search *multi);

/* Brings all findings up to date, and makes them whole. */
void multi_series_complete(struct multi_series_search *multi);

/* Whether the first's action should come before the second's. */
bool multi_series_goes_before(const struct findings *a, const struct findings *b);

/* Whether launches give values for all series, whichever are asked for. */
bool multi_series_is_flooded(const struct multi_series_search *multi);

/* The findings whose action comes next, or NULL if none has any. */
const struct findings *multi_series_lead(struct multi_series_search *multi);

/* What the ends' builds still lack before they may be said not to differ. It asks for nothing
 * while any series may have a step. */
struct action multi_series_closing_action(const struct multi_series_search *multi);

#endif
