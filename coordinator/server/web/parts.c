#include "coordinator/server/web/pages.h"

#include <math.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/format.h"
#include "coordinator/report/wording.h"
#include "coordinator/server/web/address.h"
#include "coordinator/server/web/form.h"

void parts_add_job(struct doc *list, const struct doc *head)
{
    struct doc *reworded = reword_job(head);
    struct doc *line = wording_heading(reworded);
    doc_free(reworded);
    if (doc_text_is(line, "status", "failed")) {
        doc_set_take(line, "failure", wording_prose(doc_text(line, "verdict")));
    }
    double submitted = doc_number(head, "submitted", NAN);
    doc_set_text(line, "age", format_age((double)clock_unix_ms() / 1000 - submitted).text);
    doc_set_text(line, "submitted", format_time(submitted).text);
    struct doc *titles = doc_set_list(line, "titles");
    DOC_EACH (culprit, doc_get(head, "culprits")) {
        if (doc_text(culprit, "title")) {
            doc_add(titles, doc_get(culprit, "title"));
        }
    }
    doc_add_take(list, line);
}

static void set_link(struct doc *pager, const char *name, const struct doc *question,
                     const char *key, int64_t value)
{
    char *query = address_page(question, key, value);
    doc_set_text(pager, name, query);
    free(query);
}

void parts_set_pager(struct request_context *context, const char *key)
{
    struct doc *pager = doc_set_map(context->data, "pager");
    if (doc_get(context->question, key)) {
        set_link(pager, "first", context->question, key, 0);
    }
    if (doc_get(context->answer, "next")) {
        set_link(pager, "next", context->question, key, doc_integer(context->answer, "next", 0));
    }
    doc_set(context->data, "filters", context->question);
}

static void add_choice(struct doc *choices, const char *name, bool selected)
{
    struct doc *choice = doc_add_map(choices);
    doc_set_text(choice, "value", name);
    doc_set_flag(choice, "selected", selected);
}

void parts_set_choices(struct doc *data, const char *key, const struct doc *names,
                       const char *chosen)
{
    struct doc *choices = doc_set_list(data, key);
    /* Or the browser would choose the first in its place. */
    if (chosen && *chosen && !doc_has_text(names, chosen)) {
        add_choice(choices, chosen, true);
    }
    DOC_EACH (name, names) {
        add_choice(choices, doc_as_text(name), text_equal(doc_as_text(name), chosen));
    }
}

void parts_show_form(struct request_context *context, const struct doc *fields,
                     const char *template)
{
    struct doc *data = context->data;
    const struct doc *me = doc_get(data, "me");
    bool failed = context->error.kind != ERROR_NONE;
    form_fill(data, fields);
    if (failed) {
        context_set_problem(context);
    }
    /* So that a double click or a reload starts only one job; see form_read. */
    doc_set_text(data, "id", hash_random().hex);
    if (doc_count(doc_get(me, "projects")) > 0) {
        parts_set_choices(data, "projects", doc_get(me, "projects"), doc_text(fields, "project"));
        parts_set_choices(data, "pools", doc_get(me, "pools"), doc_text(fields, "pool"));
    }
    context_show(context, failed ? http_status_of(&context->error) : 200, template);
}
