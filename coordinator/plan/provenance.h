/* Where and when a build was made. A commit is blamed only on builds that match in both. */
#ifndef COORDINATOR_PLAN_PROVENANCE_H
#define COORDINATOR_PLAN_PROVENANCE_H

#include "common/doc.h"

enum {
    PROVENANCE_MATCH_SECONDS = 24 * 3600
};

struct provenance {
    const char *builder; /* NULL where nothing is compiled, which matches any. */
    int64_t time;
};

/* Borrows from a build's fact. */
struct provenance provenance_of(const struct doc *fact);

bool provenance_matches(struct provenance one, struct provenance other);

#endif
