/* Assertions on a verdict, for the suites of the search. */
#ifndef TESTS_ANALYSIS_SEARCH_EXPECT_H
#define TESTS_ANALYSIS_SEARCH_EXPECT_H

#include "tests/analysis/search/scenarios.h"

/* Starts a trial on 200 commits with 2 % noise, no step yet and no change reported. */
void expect_quiet_world(struct trial *trial, uint64_t seed);

/* The verdict's culprit that names `commit`. The test fails if there is none. */
const struct search_culprit *expect_named(const struct search_verdict *verdict, size_t commit);

/* Finishes the trial, which must name `commit` and nothing else. */
const struct search_culprit *expect_only(struct trial *trial, size_t commit);

/* Finishes the trial, which must end in one range that holds `commit`. */
const struct search_culprit *expect_range(struct trial *trial, size_t commit,
                                          enum search_reason reason);

#endif
