/* The hunts of all series together. The clearest goes first, and the culprits that it finds are the
 * first suspects of the others. */
#ifndef COORDINATOR_SEARCH_INQUIRY_H
#define COORDINATOR_SEARCH_INQUIRY_H

#include "coordinator/search/hunt.h"

/* The facts that a series' findings were drawn from. */
struct inquiry_stamp {
    size_t samples, revision, width;
    size_t ends[2]; /* Their artifacts. */
    size_t hosts;
    struct hunt_entry bookmark;
};

struct inquiry {
    struct search_options options;
    struct ledger ledger;
    struct line_store lines;
    size_t width;

    struct findings *findings; /* By series. */
    struct inquiry_stamp *stamps;
    size_t count, capacity, stamp_capacity;
    size_t found_count;

    bool hunts_timeouts;
    struct inquiry_stamp timeouts_stamp;
    struct findings timeouts;
};

void inquiry_init(struct inquiry *inquiry, const struct search_history *history,
                  const struct search_options *options);
void inquiry_clear(struct inquiry *inquiry);

/* Brings all findings up to date, and makes them whole. */
void inquiry_complete(struct inquiry *inquiry);

/* The findings whose need comes next, or NULL if none has any. */
const struct findings *inquiry_lead(struct inquiry *inquiry);

/* What the ends' builds still need before they may be said not to differ. It asks for nothing
 * while any series may have a step. */
struct need inquiry_closing_need(const struct inquiry *inquiry);

#endif
