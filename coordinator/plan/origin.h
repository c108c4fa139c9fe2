/* Where and when a build was made. A commit is blamed only on builds whose origins match. */
#ifndef COORDINATOR_PLAN_ORIGIN_H
#define COORDINATOR_PLAN_ORIGIN_H

#include "common/doc.h"

enum {
    ORIGIN_MATCH_SECONDS = 24 * 3600
};

struct origin {
    const char *builder; /* NULL where nothing is compiled, which matches any. */
    int64_t time;
};

/* Borrows from a build's fact. */
struct origin origin_of(const struct doc *fact);

bool origin_matches(struct origin one, struct origin other);

#endif
