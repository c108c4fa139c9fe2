#include <inttypes.h>

#include "common/text.h"
#include "coordinator/web/form.h"
#include "coordinator/web/pages.h"
#include "coordinator/web/parts.h"

/* Blank, filled in from a link's query, or as it was sent along with what was wrong. */
static void show_form(struct visit *visit)
{
    bool sent = text_equal(http_method(visit->request), "POST");
    const struct doc *fields = sent ? http_form(visit->request) : http_query(visit->request);
    doc_set_flag(doc_set_map(visit->data, "kind"), doc_text_or(fields, "kind", "bisect"), true);
    parts_show_form(visit, fields, "page_new.html");
}

static void conclude_job(struct visit *visit)
{
    if (visit->answer) {
        visit_redirect(visit, "jobs/%" PRId64, doc_integer(visit->answer, "job", 0));
    } else {
        show_form(visit);
    }
}

static void start_job(struct visit *visit)
{
    struct doc *order = form_read(http_form(visit->request), &visit->error);
    if (order) {
        visit_try(visit, "submit", order, conclude_job);
    } else {
        show_form(visit);
    }
    doc_free(order);
}

const struct page FORM_PAGES[] = {
    {"GET", "/new", PAGE_MEMBERS, .finish = show_form, .title = "New job"},
    {"POST", "/new", PAGE_MEMBERS, .finish = start_job, .title = "New job"},
    {0},
};
