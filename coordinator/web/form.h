/* From the fields of the form that starts a job to a request (docs/protocol.md). No I/O. */
#ifndef COORDINATOR_WEB_FORM_H
#define COORDINATOR_WEB_FORM_H

#include "common/doc.h"

/* The caller frees it. NULL on failure, with the field's label in the message. */
struct doc *form_read(const struct doc *fields, struct error *error);

/* Adds the command line that would repeat the request. */
void form_add_command(struct doc *order);

/* Makes a request's `command`, written for a bisect, one for its own `kind`. */
void form_name_kind(struct doc *order);

#endif
