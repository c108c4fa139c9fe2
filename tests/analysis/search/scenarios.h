/* The kinds of regression that the search is scored on. */
#ifndef TESTS_ANALYSIS_SEARCH_SCENARIOS_H
#define TESTS_ANALYSIS_SEARCH_SCENARIOS_H

#include "tests/analysis/search/trial.h"

#define SCENARIOS_COUNT 45

extern const struct scenario SCENARIOS[SCENARIOS_COUNT];

/* NULL if there is none of that name. */
const struct scenario *scenarios_find(const char *name);

#endif
