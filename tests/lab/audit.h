/* Checks a lab's books after it has been through trouble. */
#ifndef TESTS_LAB_AUDIT_H
#define TESTS_LAB_AUDIT_H

#include "tests/support/repository.h"

/* Each launch prints a serial number of its own, so that one counted twice would show. The build
 * leaves a child behind, which the agent must end. */
const char *audit_recipe(const char *more_build);

/* Starts a bisect whose builds no other job shares; the team `ops` needs `own_code`. */
void audit_submit(void);

/* Waits for every job, and checks its verdict. Then checks that each result whose receipt is in an
 * agent's log (`*.log`) is stored, and that no launch is stored or billed twice. */
void audit_jobs(const struct repository *repository, int culprit);

/* Once the agents have been stopped. */
void audit_no_process_is_left(void);

#endif
