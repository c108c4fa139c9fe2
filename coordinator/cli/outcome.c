#include "coordinator/cli/outcome.h"

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/cli/console.h"
#include "coordinator/cli/session.h"
#include "coordinator/report/report.h"

bool outcome_is_settled(const struct doc *job)
{
    return doc_flag(job, "paused") ||
           !(doc_text_is(job, "status", "queued") || doc_text_is(job, "status", "running"));
}

static bool got_worse(const struct doc *job)
{
    DOC_EACH (effect, doc_get(job, "effects")) {
        /* A benchmark that is new is `missing` too, but on the other side. */
        bool vanished = doc_text_is(effect, "change", "missing") && doc_get(effect, "before");
        if (vanished || doc_text_is(effect, "change", "regression")) {
            return true;
        }
    }
    return false;
}

static int exit_code_of(const struct doc *job)
{
    const char *status = doc_text(job, "status");
    if (text_equal(status, "failed")) {
        struct error error = {.kind =
                                  error_kind_named(doc_text_or(doc_get(job, "error"), "kind", ""))};
        return error_exit_code(&error);
    }
    bool judged = text_equal(status, "compared") || text_equal(status, "inconclusive");
    if (text_equal(status, "not-reproduced") ||
        (judged && job_options_decode(doc_get(job, "options")).fail_on_regression &&
         got_worse(job))) {
        return EXIT_NEGATIVE;
    }
    bool done = text_equal(status, "found") || text_equal(status, "compared") ||
                text_equal(status, "checked") || text_equal(status, "measured");
    return done ? EXIT_DONE : EXIT_INCONCLUSIVE;
}

int outcome_exit_code(const struct doc *jobs)
{
    static const int PRECEDENCE[] = {EXIT_FAILED, EXIT_BAD_INPUT, EXIT_DONE, EXIT_INCONCLUSIVE,
                                     EXIT_NEGATIVE};
    for (size_t at = 0; at < COUNT_OF(PRECEDENCE); at++) {
        DOC_EACH (job, jobs) {
            if (exit_code_of(job) == PRECEDENCE[at]) {
                return PRECEDENCE[at];
            }
        }
    }
    return EXIT_DONE;
}

bool outcome_wants_json(const struct invocation *invocation)
{
    return doc_flag(invocation->flags, "json") || doc_text_is(invocation->flags, "as", "json");
}

void outcome_print(const struct invocation *invocation, const char *usual, const struct doc *jobs,
                   bool as_list)
{
    if (outcome_wants_json(invocation)) {
        struct doc *all = doc_new_map();
        doc_set(all, "jobs", jobs);
        console_print_json(as_list ? all : doc_at(jobs, 0));
        doc_free(all);
        return;
    }
    struct buffer out = {0};
    char *place = session_place_flag(invocation);
    struct style style = console_style(stdout);
    style.reach = place;
    const char *form = doc_text_or(invocation->flags, "as", usual);
    if (text_equal(form, "markdown")) {
        report_markdown(jobs, 0, &out);
    } else if (text_equal(form, "csv")) {
        report_csv(jobs, &out);
    } else if (text_equal(form, "html")) {
        report_html(jobs, &out);
    } else {
        DOC_EACH (job, jobs) {
            buffer_add_text(&out, job_index ? "\n" : "");
            report_terminal(job, style, &out);
        }
    }
    free(place);
    console_print(&out);
    buffer_clear(&out);
}
