/* Commits and repositories as alerts name them. What is returned is the caller's to free. */
#ifndef COORDINATOR_ALERTS_COMMIT_TEXT_H
#define COORDINATOR_ALERTS_COMMIT_TEXT_H

#include "coordinator/alerts/markdown.h"

/* 7 to 40 lower-case hexadecimal digits; never a flag or a revision expression. */
bool commit_text_is_id(const char *text);

/* The id that the text starts with, in lower case; or NULL. */
char *commit_text_id(const char *text);

/* The id in the cell's link to a commit, which is never shortened, or else that in `text`. */
char *commit_text_of_cell(const struct markdown_cell *cell, const char *text);

/* The OWNER/NAME that stands before `marker` (such as "/commit/") in a link, whatever its host;
 * or NULL. */
char *commit_text_repository(const char *url, const char *marker);

#endif
