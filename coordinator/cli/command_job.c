/* The commands that act on one job. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "coordinator/cli/console.h"
#include "coordinator/cli/follow.h"
#include "coordinator/cli/outcome.h"
#include "coordinator/cli/request.h"
#include "coordinator/report/format.h"

struct subject {
    struct session *session;
    const struct invocation *invocation;
    int64_t job;
    struct doc *body; /* {job} */
};

static int with_job(const struct invocation *invocation,
                    int (*act)(const struct subject *, struct error *), struct error *error)
{
    struct subject subject = {session_new(invocation, error), invocation, 0, doc_new_map()};
    int code = EXIT_WITH_ERROR;
    if (subject.session &&
        session_find_job(subject.session, invocation_operand(invocation, 0), &subject.job, error)) {
        doc_set_integer(subject.body, "job", subject.job);
        code = act(&subject, error);
    }
    doc_free(subject.body);
    session_free(subject.session);
    return code;
}

static int print_job(const struct subject *subject, struct error *error)
{
    struct doc *job = session_call(subject->session, "job", subject->body, error);
    if (!job) {
        return EXIT_WITH_ERROR;
    }
    struct doc *jobs = doc_new_list();
    doc_add_take(jobs, job);
    bool report = subject->invocation->command == &REPORT_COMMAND;
    outcome_print(subject->invocation, report ? "markdown" : "text", jobs, false);
    doc_free(jobs);
    return EXIT_DONE;
}

static int follow_one(const struct subject *subject, bool owned, struct error *error)
{
    struct doc *numbers = doc_new_list();
    doc_set_integer(doc_add_map(numbers), "job", subject->job);
    int code = follow_jobs(subject->session, subject->invocation, numbers,
                           (struct follow_options){.owned = owned}, error);
    doc_free(numbers);
    return code;
}

static int watch_job(const struct subject *subject, struct error *error)
{
    return follow_one(subject, false, error);
}

/* For `resume` and `explain`, which are the names of their requests too. */
static int resume_job(const struct subject *subject, struct error *error)
{
    const char *type = subject->invocation->command->name;
    doc_update(subject->body, subject->invocation->options);
    if (!request_add_local(subject->session, subject->invocation, subject->body, error)) {
        return EXIT_WITH_ERROR;
    }
    struct doc *answer = session_call(subject->session, type, subject->body, error);
    struct subject resumed = *subject;
    resumed.job = doc_integer(answer, "job", subject->job);
    int code = answer ? follow_one(&resumed, true, error) : EXIT_WITH_ERROR;
    doc_free(answer);
    return code;
}

static int cancel_job(const struct subject *subject, struct error *error)
{
    struct doc *answer = session_call(subject->session, "cancel", subject->body, error);
    struct doc *job = answer ? session_call(subject->session, "job", subject->body, error) : NULL;
    char *resume = session_command_for(subject->session, "resume", subject->job);
    if (job && outcome_wants_json(subject->invocation)) {
        console_print_json(job);
    } else if (doc_text_is(job, "status", "cancelled")) {
        console_print_line("Job %" PRId64 " is cancelled. To take it up again: %s", subject->job,
                           resume);
    } else if (job) {
        console_print_line("Job %" PRId64 " had already ended: %s.", subject->job,
                           doc_text_or(job, "status", ""));
    }
    int code = job ? EXIT_DONE : EXIT_WITH_ERROR;
    free(resume);
    doc_free(job);
    doc_free(answer);
    return code;
}

static int raise_job(const struct subject *subject, struct error *error)
{
    bool undo = doc_flag(subject->invocation->flags, "undo");
    doc_set_flag(subject->body, "undo", undo);
    struct doc *answer = session_call(subject->session, "raise", subject->body, error);
    if (!answer) {
        return EXIT_WITH_ERROR;
    }
    if (outcome_wants_json(subject->invocation)) {
        console_print_json(subject->body);
    } else {
        console_print_line("Job %" PRId64 " now %s.", subject->job,
                           undo ? "waits its turn" : "goes before all others");
    }
    doc_free(answer);
    return EXIT_DONE;
}

static void print_log(const struct doc *entry)
{
    struct buffer heading = {0};
    buffer_format(&heading, "== %s  %s", format_time(doc_number(entry, "time", 0)).text,
                  doc_text_or(entry, "kind", ""));
    if (doc_text(entry, "commit")) {
        buffer_format(&heading, " %s", format_commit(doc_text(entry, "commit")).text);
    }
    if (doc_text(entry, "agent")) {
        buffer_format(&heading, " on %s", doc_text(entry, "agent"));
    }
    if (doc_text(entry, "outcome")) {
        buffer_format(&heading, ": %s", doc_text(entry, "outcome"));
    }
    struct buffer out = {0};
    style_add(console_style(stdout), TINT_STRONG, buffer_text(&heading), &out);
    buffer_add_char(&out, '\n');
    console_print(&out);
    const char *text = doc_text_or(entry, "text", "");
    size_t size = strlen(text);
    if (size > 0) {
        console_print_line("%.*s", (int)(size - (text[size - 1] == '\n')), text);
    }
    buffer_clear(&out);
    buffer_clear(&heading);
}

static int print_logs(const struct subject *subject, struct error *error)
{
    bool json = outcome_wants_json(subject->invocation);
    doc_update_only(subject->body, subject->invocation->flags,
                    (const char *const[]){"commit", NULL});
    struct doc *all = doc_new_map();
    struct doc *entries = doc_set_list(all, "logs");
    size_t count = 0;
    bool ok = true;
    for (bool more = true; more;) {
        struct doc *page = session_call(subject->session, "logs", subject->body, error);
        DOC_EACH (entry, doc_get(page, "logs")) {
            count++;
            if (json) {
                doc_add(entries, entry);
            } else {
                print_log(entry);
            }
        }
        ok = page != NULL;
        more = doc_get(page, "next") && doc_count(doc_get(page, "logs")) > 0;
        doc_set(subject->body, "after", doc_get(page, "next"));
        doc_free(page);
    }
    if (ok && json) {
        console_print_json(all);
    } else if (ok && count == 0) {
        console_note("Job %" PRId64 " has no logs%s.", subject->job,
                     doc_get(subject->body, "commit") ? " of a commit whose id begins so" : "");
    }
    doc_free(all);
    return ok ? EXIT_DONE : EXIT_WITH_ERROR;
}

static int run_show(const struct invocation *invocation, struct error *error)
{
    return with_job(invocation, print_job, error);
}

static int run_watch(const struct invocation *invocation, struct error *error)
{
    return with_job(invocation, watch_job, error);
}

static int run_resume(const struct invocation *invocation, struct error *error)
{
    return with_job(invocation, resume_job, error);
}

static int run_cancel(const struct invocation *invocation, struct error *error)
{
    return with_job(invocation, cancel_job, error);
}

static int run_raise(const struct invocation *invocation, struct error *error)
{
    return with_job(invocation, raise_job, error);
}

static int run_logs(const struct invocation *invocation, struct error *error)
{
    return with_job(invocation, print_logs, error);
}

#define ONE_JOB .operands = "JOB", .least_operands = 1, .most_operands = 1

const struct command SHOW_COMMAND = {
    .name = "show",
    ONE_JOB,
    .summary = "show a job as it stands",
    .details = "JOB is a number, or `last` for your latest. Exits 0 whatever the verdict.",
    .examples = {"culprit show 7", "culprit show last --json"},
    .groups = {&PLACE_FLAGS, &VERDICT_FLAGS, &JSON_FLAGS},
    .run = run_show,
};

const struct command WATCH_COMMAND = {
    .name = "watch",
    ONE_JOB,
    .summary = "follow a job to its end",
    .details =
        "Ends as the command that started the job would have. Ctrl-C leaves the job running.",
    .examples = {"culprit watch 7"},
    .groups = {&PLACE_FLAGS, &VERDICT_FLAGS, &JSON_FLAGS},
    .run = run_watch,
};

const struct command REPORT_COMMAND = {
    .name = "report",
    ONE_JOB,
    .summary = "write a job as Markdown, HTML or CSV",
    .details =
        "Writes to stdout; Markdown unless --as says otherwise. The HTML page needs no other file.",
    .examples = {"culprit report 7 --as html > report.html"},
    .groups = {&PLACE_FLAGS, &VERDICT_FLAGS, &JSON_FLAGS},
    .run = run_show,
};

static const struct flag_group LOG_FLAGS = {
    .title = "Options",
    .flags = (const struct flag[]){
        {"commit", "ID", "only the logs of the commit whose id begins so", {0}},
        {0},
    }};

const struct command LOGS_COMMAND = {
    .name = "logs",
    ONE_JOB,
    .summary = "show the logs of a job's builds and failed launches",
    .examples = {"culprit logs 7 --commit 37e0ee4"},
    .groups = {&LOG_FLAGS, &PLACE_FLAGS, &JSON_FLAGS},
    .run = run_logs,
};

const struct command CANCEL_COMMAND = {
    .name = "cancel",
    ONE_JOB,
    .summary = "stop a job, keeping what it has measured",
    .details = "In a lab you can cancel your team's jobs, and an admin can cancel any.",
    .examples = {"culprit cancel 7"},
    .groups = {&PLACE_FLAGS, &JSON_FLAGS},
    .run = run_cancel,
};

static const struct flag_group RESUME_FLAGS = {
    .title = "Options",
    .target = FLAGS_OPTIONS,
    .flags = (const struct flag[]){
        {"budget",
         "TIME",
         "a new budget of machine time, such as 4h",
         {.key = "budget_seconds", .type = FIELD_DURATION, .least = 0.001}},
        {0},
    }};

const struct command RESUME_COMMAND = {
    .name = "resume",
    ONE_JOB,
    .summary = "go on with a job that was interrupted, cancelled or out of budget",
    .details = "Everything that was built and measured is used again.",
    .examples = {"culprit resume 7", "culprit resume 7 --budget 4h"},
    .groups = {&RESUME_FLAGS, &RUN_FLAGS, &PLACE_FLAGS, &VERDICT_FLAGS, &JSON_FLAGS},
    .run = run_resume,
};

const struct command EXPLAIN_COMMAND = {
    .name = "explain",
    ONE_JOB,
    .summary = "profile a job's culprits, or the two sides of a comparison",
    .details =
        "A bisect does this by itself. Use it for a comparison, an older job, or one that ran "
        "with --profile off or without a profiler. The verdict stays as it is.",
    .examples = {"culprit explain 7", "culprit explain last --as html > why.html"},
    .groups = {&RUN_FLAGS, &PLACE_FLAGS, &VERDICT_FLAGS, &JSON_FLAGS},
    .run = run_resume,
};

static const struct flag_group RAISE_FLAGS = {.title = "Options",
                                              .flags = (const struct flag[]){
                                                  {"undo", NULL, "let it wait its turn again", {0}},
                                                  {0},
                                              }};

const struct command LAB_RAISE_COMMAND = {
    .name = "lab raise",
    ONE_JOB,
    .summary = "put a job before all others",
    .details = "For admins. No running task is cut short, and the job's team is billed as usual.",
    .examples = {"culprit lab raise 7 --lab admin.key"},
    .groups = {&RAISE_FLAGS, &PLACE_FLAGS, &JSON_FLAGS},
    .run = run_raise,
};
