/* Between the fields of the form that starts a job and a request (docs/protocol.md). No I/O.
 * The caller frees what is returned. */
#ifndef COORDINATOR_SERVER_WEB_FORM_H
#define COORDINATOR_SERVER_WEB_FORM_H

#include "common/doc.h"

/* NULL on failure, with the field's label in the message. The request's `id` stands for the form's
 * own `id` and all that was filled in, so only the same form with the same fields is the same job.
 */
struct doc *form_read(const struct doc *fields, struct error *error);

/* The fields that would start this job (docs/json.md) again. */
struct doc *form_fields_of_job(const struct doc *job);

/* Gives a page's `data` the fields that a link or a browser sent, and the options to show. */
void form_fill(struct doc *data, const struct doc *fields);

/* The names in the field `pool`. A comparison may have several, with commas between them. */
struct doc *form_pools(const struct doc *fields);

/* Our advice and our messages are written for the terminal, and name its flags and commands. On a
 * page they name the form's field, the button or the recipe's key that does the same. */

/* The caller frees these. */
char *reword_text(const char *text);
struct doc *reword_job(const struct doc *job); /* A job (docs/json.md), or its head. */

#endif
