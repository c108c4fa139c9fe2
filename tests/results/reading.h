/* Results as short text, so that a test can state all of them at once. What is returned lives as
 * long as the process. */
#ifndef TESTS_RESULTS_READING_H
#define TESTS_RESULTS_READING_H

#include "common/doc.h"

/* A line for each result, `BENCHMARK|METRIC|VALUE UNIT|BETTER`, or `refused: MESSAGE`. */
const char *reading_of_path(const char *path, const char *format, const char *better);
const char *reading_by_recipe(const char *path, const struct doc *recipe);
const char *reading_of_text(const char *text, const char *format);

#endif
