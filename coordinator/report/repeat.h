/* The command with which anyone repeats a lab's finding on their own machine. It is meant for a
 * public comment, so it holds no value of a variable, no credential of a URL, and no command that
 * looks as if it held a secret. No I/O. */
#ifndef COORDINATOR_REPORT_REPEAT_H
#define COORDINATOR_REPORT_REPEAT_H

#include "common/doc.h"

#define REPEAT_RECIPE_FILE "culprit-repeat.yaml"

/* Gives a bisect's `repeat` (docs/json.md), from the job's spec, the recipe as resolved for its
 * pool, and its report so far. The command is run in a clone of the repository. */
struct doc *repeat_new(const struct doc *spec, const struct doc *recipe, const struct doc *report);

#endif
