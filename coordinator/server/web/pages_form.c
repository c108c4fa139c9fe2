#include <inttypes.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/model/request.h"
#include "coordinator/report/format.h"
#include "coordinator/server/web/form.h"
#include "coordinator/server/web/pages.h"

static void show_form(struct request_context *context, const struct doc *fields)
{
    doc_set_flag(doc_set_map(context->data, "kind"), doc_text_or(fields, "kind", "bisect"), true);
    parts_show_form(context, fields, "page_new.html");
}

static bool check_choice(const char *what, const char *name, const struct doc *choices,
                         struct error *error)
{
    if (!*name || doc_has_text(choices, name)) {
        return true;
    }
    const char *meant = doc_suggest(choices, name);
    return error_set(error, ERROR_INPUT, "there is no %s '%.80s'%s%s%s", what, name,
                     meant ? "; did you mean " : "", meant ? meant : "", meant ? "?" : "");
}

/* A link or an old job may name what does not exist. That is said before anything is typed. */
static void show_filled_form(struct request_context *context, const struct doc *fields)
{
    const struct doc *me = doc_get(context->data, "me");
    struct error *error = &context->error;
    struct doc *kinds = doc_new_list();
    for (enum job_kind kind = 0; kind <= JOB_CHECK; kind++) {
        doc_add_text(kinds, JOB_KIND_NAMES[kind]);
    }
    bool ok =
        check_choice("kind of job", doc_text_or(fields, "kind", ""), kinds, error) &&
        check_choice("project", doc_text_or(fields, "project", ""), doc_get(me, "projects"), error);
    struct doc *pools = form_pools(fields);
    DOC_EACH (pool, pools) {
        ok = ok && check_choice("pool", doc_as_text(pool), doc_get(me, "pools"), error);
    }
    doc_free(pools);
    doc_free(kinds);
    doc_set_flag(context->data, "unsent", true);
    show_form(context, fields);
}

static void show_linked_form(struct request_context *context)
{
    show_filled_form(context, http_query(context->request));
}

static void show_form_of_job(struct request_context *context)
{
    const struct doc *job = context->answer;
    if (doc_flag(doc_get(job, "requested"), "own_recipe")) {
        struct doc *own = doc_set_map(context->data, "own_recipe");
        char *command = format_command(doc_get(job, "command"));
        doc_update_only(own, job, (const char *[]){"job", "project", NULL});
        doc_set_text(own, "command", command);
        free(command);
    }
    struct doc *fields = form_fields_of_job(job);
    show_filled_form(context, fields);
    doc_free(fields);
}

static void conclude_job(struct request_context *context)
{
    if (context->answer) {
        context_redirect(context, "jobs/%" PRId64, doc_integer(context->answer, "job", 0));
    } else {
        show_form(context, http_form(context->request));
    }
}

static void start_job(struct request_context *context)
{
    struct doc *submission = form_read(http_form(context->request), &context->error);
    if (submission) {
        doc_set_flag(submission, "check_revisions", true);
        context_try(context, "submit", submission, conclude_job);
    } else {
        show_form(context, http_form(context->request));
    }
    doc_free(submission);
}

const struct page FORM_PAGES[] = {
    {"GET", "/new", PAGE_MEMBERS, .finish = show_linked_form, .title = "New job"},
    {"GET", "/jobs/#/edit", PAGE_MEMBERS, "job", show_form_of_job, .title = "New job"},
    {"POST", "/new", PAGE_MEMBERS, .finish = start_job, .title = "New job"},
    {0},
};
