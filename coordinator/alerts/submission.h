/* From one request of an alert to the submission for its job: a request as in docs/protocol.md. */
#ifndef COORDINATOR_ALERTS_SUBMISSION_H
#define COORDINATOR_ALERTS_SUBMISSION_H

#include "common/doc.h"

/* A bisect of the rows that got worse, or with `improvements` among the `options`, better. The
 * `options` (or NULL) win over the alert. NULL if no row calls for a job. */
struct doc *submission_new(const struct doc *request, const struct doc *options);

/* Sends it to a route's project and pool. */
void submission_route(struct doc *submission, const struct doc *route);

/* Sets the command that would repeat it. */
void submission_set_command(struct doc *submission);

/* Adds to a command what the alert chose: the options that are not among those `given`. */
void submission_extend_command(struct doc *submission, const struct doc *given);

/* Sets the `id` that makes the same alert the same job, whatever the order of its rows. Another
 * `occasion` (or NULL) gives another. */
void submission_identify(struct doc *submission, const struct doc *request, const char *occasion);

#endif
