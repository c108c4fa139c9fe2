/* The recipe's `diagnose` command, on each culprit and on the commit before it. */
#ifndef COORDINATOR_JOBS_DIAGNOSIS_H
#define COORDINATOR_JOBS_DIAGNOSIS_H

#include "coordinator/jobs/turn.h"

/* If not, what is missing is under way. */
bool diagnosis_is_done(struct turn *turn, const struct search_verdict *verdict);

/* Adds `diagnosis` to a culprit's entry in the report, if there is one. */
void diagnosis_report(struct turn *turn, const struct search_culprit *culprit, struct doc *entry);

#endif
