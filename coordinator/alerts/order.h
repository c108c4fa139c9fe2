/* From one request of an alert to the order for its job: a request as in docs/protocol.md. */
#ifndef COORDINATOR_ALERTS_ORDER_H
#define COORDINATOR_ALERTS_ORDER_H

#include "common/doc.h"

/* A bisect of the rows that got worse, or with `improvements` among the `options`, better. The
 * `options` (or NULL) win over the alert. NULL if no row calls for a job. */
struct doc *order_new(const struct doc *request, const struct doc *options);

/* Sends it to a route's project and pool. */
void order_route(struct doc *order, const struct doc *route);

/* Sets the command that would repeat it. */
void order_set_command(struct doc *order);

/* Adds to a command what the alert chose: the options that are not among those `given`. */
void order_extend_command(struct doc *order, const struct doc *given);

/* Sets the `id` that makes the same alert the same job, whatever the order of its rows. Another
 * `occasion` (or NULL) gives another. */
void order_identify(struct doc *order, const struct doc *request, const char *occasion);

#endif
