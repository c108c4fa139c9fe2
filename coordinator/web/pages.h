/* The site's addresses. Each file of pages has a table of them, which ends with {0}. */
#ifndef COORDINATOR_WEB_PAGES_H
#define COORDINATOR_WEB_PAGES_H

#include "coordinator/web/visit.h"

enum page_access {
    PAGE_READERS, /* Members, and everybody in a public lab. */
    PAGE_MEMBERS,
    PAGE_ANYBODY, /* The visitor is not looked up. */
};

struct page {
    const char *method;
    const char *path; /* # stands for a job's number, and a final * for anything. */
    enum page_access access;
    const char *request; /* Asked with the visit's `question` before `finish`; or NULL. */
    visit_step *finish;
    const char *section; /* Of the navigation. */
    const char *title;
};

extern const struct page JOB_PAGES[];
extern const struct page LAB_PAGES[];
extern const struct page FORM_PAGES[];
extern const struct page ALERT_PAGES[];
extern const struct page SIGN_IN_PAGES[];
extern const struct page API_PAGES[];

#endif
