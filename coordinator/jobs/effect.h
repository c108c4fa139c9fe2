/* Effects as docs/json.md describes them, and in words. The caller frees what is returned. */
#ifndef COORDINATOR_JOBS_EFFECT_H
#define COORDINATOR_JOBS_EFFECT_H

#include "coordinator/analysis/compare/compare.h"
#include "coordinator/analysis/search/search.h"
#include "coordinator/jobs/catalog.h"

/* Only the names: benchmark, metric, unit, better. */
struct doc *effect_new_heading(const struct series *series);

struct doc *effect_new(const struct series *series, struct compare_effect numbers);
struct doc *effect_new_searched(const struct catalog *catalog, const struct search_effect *effect);

/* "24.5% slower", "3.6× worse in B/op", or without a ratio "worse in B/op". */
char *effect_phrase(const struct series *series, double ratio, bool worse);

#endif
