/* Assertions on a job, or a plan's report, as docs/json.md describes it. */
#ifndef TESTS_SUPPORT_VERDICT_H
#define TESTS_SUPPORT_VERDICT_H

#include "common/doc.h"

/* Compact JSON that lives as long as the process. */
const char *json_text(const struct doc *doc);

void assert_status(const struct doc *job, const char *status);

/* The job found this commit and no other. Gives its entry. */
const struct doc *assert_found(const struct doc *job, const char *commit);

#endif
