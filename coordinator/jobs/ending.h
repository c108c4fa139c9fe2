/* How a search ended, in sentences: the answer, its caveats, and what to do next. */
#ifndef COORDINATOR_JOBS_ENDING_H
#define COORDINATOR_JOBS_ENDING_H

#include "coordinator/jobs/turn.h"

/* Adds `reason` and `explanation` to a culprit's entry where they are due, and advises. */
void ending_explain_culprit(struct turn *turn, const struct search_verdict *verdict,
                            const struct search_culprit *culprit, const struct doc *openings,
                            struct doc *entry);

/* Sets the `verdict` of a report that is otherwise whole, and advises. */
void ending_explain(struct turn *turn, const struct search_verdict *verdict);

/* For a job of any kind that ends early: why, as the start of a sentence; and how to go on. */
const char *ending_cause(const struct turn *turn);
void ending_advise_to_go_on(struct turn *turn);

#endif
