/* Our advice and our messages are written for the terminal, and name its flags and commands. On a
 * page they name the form's field, the button or the recipe's key that does the same. */
#ifndef COORDINATOR_WEB_REWORD_H
#define COORDINATOR_WEB_REWORD_H

#include "common/doc.h"

/* The caller frees these. */
char *reword_text(const char *text);
struct doc *reword_job(const struct doc *job); /* A job (docs/json.md), or its head. */

#endif
