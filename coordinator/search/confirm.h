/* A commit is named only when fresh launches of it and its parent, side by side, show the step. The
 * launches that picked it flatter it, so the reported effect comes from the fresh ones alone. */
#ifndef COORDINATOR_SEARCH_CONFIRM_H
#define COORDINATOR_SEARCH_CONFIRM_H

#include "coordinator/search/leg.h"

enum confirm_state {
    CONFIRM_WANTED, /* See the need. */
    CONFIRM_PASSED,
    CONFIRM_FAILED,
};

struct confirm {
    enum confirm_state state;
    struct need need;
    struct effect effect;
};

/* For a gap of one commit, in which the model sees a step of `size`. */
struct confirm confirm_gap(const struct leg *leg, size_t gap, double size);

#endif
