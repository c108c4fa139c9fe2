/* Parts that several pages have, ready for their templates. */
#ifndef COORDINATOR_WEB_PARTS_H
#define COORDINATOR_WEB_PARTS_H

#include "coordinator/web/visit.h"

/* A stored job's head as a line of a list: wording_heading, with `age`, `submitted` and
 * its culprits' `titles`. */
void parts_add_job(struct doc *list, const struct doc *head);

/* Sets `pager` ({first, next}) for an answer whose `next` goes into the parameter `key`, and
 * `filters` to the question. */
void parts_set_pager(struct visit *visit, const char *key);

/* For choice.html: [{value, selected}] from a list of names. What was chosen is among them, even
 * if the list lacks it. */
void parts_set_choices(struct doc *data, const char *key, const struct doc *names,
                       const char *chosen);

/* Ends the visit with a form that starts jobs, and with the visit's error if there is one. */
void parts_show_form(struct visit *visit, const struct doc *fields, const char *template);

#endif
