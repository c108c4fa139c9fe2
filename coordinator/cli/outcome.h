/* How a job (docs/json.md) ends a command. */
#ifndef COORDINATOR_CLI_OUTCOME_H
#define COORDINATOR_CLI_OUTCOME_H

#include "coordinator/cli/command.h"

/* Whether waiting for it is of no more use: it has ended, or is paused. */
bool outcome_is_settled(const struct doc *job);

/* For a list of jobs: a failure counts first, then a finding, then an inconclusive job. */
int outcome_exit_code(const struct doc *jobs);

/* Prints a list of jobs in the form that --json or --as asks for, or else in `usual`. The JSON is
 * {"jobs": [...]} if `as_list`, and otherwise the first job. */
void outcome_print(const struct invocation *invocation, const char *usual, const struct doc *jobs,
                   bool as_list);

bool outcome_wants_json(const struct invocation *invocation);

#endif
