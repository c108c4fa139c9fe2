/* The hunts of all series together. The clearest goes first, and the culprits that it finds are the
 * first suspects of the others. */
#ifndef COORDINATOR_SEARCH_INQUIRY_H
#define COORDINATOR_SEARCH_INQUIRY_H

#include "coordinator/search/findings.h"

/* The facts that a series' findings were drawn from. */
struct inquiry_stamp {
    size_t samples, revision, width;
};

struct inquiry {
    struct search_options options;
    struct ledger ledger;
    struct line_store lines;
    size_t width;

    struct findings *findings; /* By series, or a single one where timeouts are hunted. */
    struct inquiry_stamp *stamps;
    size_t count, capacity, stamp_capacity;
    size_t found_count;
};

void inquiry_init(struct inquiry *inquiry, const struct search_history *history,
                  const struct search_options *options);
void inquiry_clear(struct inquiry *inquiry);

bool inquiry_hunts_timeouts(const struct inquiry *inquiry);

/* Brings all findings up to date. */
void inquiry_refresh(struct inquiry *inquiry);

/* The index of the findings whose need comes next, or SIZE_MAX if none has any. */
size_t inquiry_lead(struct inquiry *inquiry);

#endif
