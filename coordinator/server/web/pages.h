/* The site's addresses. Each file of pages has a table of them, which ends with {0}. */
#ifndef COORDINATOR_SERVER_WEB_PAGES_H
#define COORDINATOR_SERVER_WEB_PAGES_H

#include "coordinator/server/web/context.h"

enum page_access {
    PAGE_READERS, /* Members, and everybody in a public lab. */
    PAGE_MEMBERS,
    PAGE_ANYBODY, /* The visitor is not looked up. */
};

struct page {
    const char *method;
    const char *path; /* # stands for a job's number, and a final * for anything. */
    enum page_access access;
    const char *request; /* Asked with the request's `question` before `finish`; or NULL. */
    context_step *finish;
    const char *section; /* Of the navigation. */
    const char *title;
};

extern const struct page JOB_PAGES[];
extern const struct page LAB_PAGES[];
extern const struct page HISTORY_PAGES[];
extern const struct page FORM_PAGES[];
extern const struct page ALERT_PAGES[];
extern const struct page SIGN_IN_PAGES[];
extern const struct page API_PAGES[];

/* Parts that several pages have, ready for their templates. */

/* A stored job's head as a line of a list: wording_heading, with `age`, `submitted` and
 * its culprits' `titles`. */
void parts_add_job(struct doc *list, const struct doc *head);

/* Sets `pager` ({first, next}) for an answer whose `next` goes into the parameter `key`, and
 * `filters` to the question. */
void parts_set_pager(struct request_context *context, const char *key);

/* For choice.html: [{value, selected}] from a list of names. What was chosen is among them, even
 * if the list lacks it. */
void parts_set_choices(struct doc *data, const char *key, const struct doc *names,
                       const char *chosen);

/* Ends the request with a form that starts jobs, and with the request's error if there is one. */
void parts_show_form(struct request_context *context, const struct doc *fields,
                     const char *template);

#endif
