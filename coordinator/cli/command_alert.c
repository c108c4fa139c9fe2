/* `culprit alert` */
#include <stdlib.h>

#include "common/files.h"
#include "common/text.h"
#include "coordinator/alerts/alert.h"
#include "coordinator/alerts/preview.h"
#include "coordinator/alerts/submission.h"
#include "coordinator/cli/console.h"
#include "coordinator/cli/follow.h"
#include "coordinator/cli/outcome.h"
#include "coordinator/cli/request.h"

static const char *pool_of(const struct invocation *invocation)
{
    return doc_as_text(doc_at(doc_get(invocation->flags, "pools"), 0));
}

static void warn_of_unread(const struct doc *alert)
{
    const struct doc *unread = doc_get(alert, "unread");
    DOC_EACH (row, unread) {
        char *place = doc_get(row, "line")
                          ? text_format("line %lld", (long long)doc_integer(row, "line", 0))
                          : text_copy("a row");
        console_warn("%s was left out, as %s: %s", place, doc_text(row, "reason"),
                     doc_text(row, "text"));
        free(place);
    }
    long long more = doc_integer(alert, "unread_count", 0) - (long long)doc_count(unread);
    if (more > 0) {
        console_warn("%lld more rows were left out", more);
    }
}

static struct doc *read_alert(const char *path, struct buffer *text, struct error *error)
{
    bool piped = text_equal(path, "-");
    if (!piped && (text_starts(path, "http://") || text_starts(path, "https://"))) {
        error_fill(error, ERROR_INPUT,
                   "an alert is read from a file, and never fetched; try: "
                   "gh issue view URL --json body --jq .body | culprit alert -");
        return NULL;
    }
    if (!(piped ? files_read_input(ALERT_MAX_BYTES, text, error)
                : files_read(path, ALERT_MAX_BYTES, text, error))) {
        error->kind = ERROR_INPUT;
        return NULL;
    }
    struct doc *alert = alert_parse(buffer_text(text), text->size, error);
    if (!alert) {
        error->kind = ERROR_INPUT;
        error_prefix(error, "%s", piped ? "standard input" : path);
    }
    warn_of_unread(alert);
    return alert;
}

/* The alert again, with each request's route and, unless it is a dry run, its job. */
static struct doc *ask_lab(struct session *session, const struct invocation *invocation,
                           const struct buffer *text, struct error *error)
{
    /* A message carries only UTF-8. */
    const char *bytes = buffer_text(text);
    size_t size = text->size;
    struct buffer converted = {0};
    bool decoded = text_decode(&bytes, &size, &converted, error);
    struct doc *body = doc_new_map();
    doc_set_take(body, "text", doc_new_text_part(bytes, size));
    buffer_clear(&converted);
    doc_set_flag(body, "dry_run", doc_flag(invocation->flags, "dry_run"));
    doc_set_text(body, "pool", pool_of(invocation));
    doc_set(body, "options", invocation->options);
    struct doc *answer = decoded && request_add_local(session, invocation, body, error)
                             ? session_call(session, "alert", body, error)
                             : NULL;
    doc_free(body);
    return answer;
}

static int show(const struct invocation *invocation, const struct doc *alert)
{
    if (outcome_wants_json(invocation)) {
        console_print_json(alert);
        return EXIT_DONE;
    }
    struct buffer out = {0};
    preview_write(alert, invocation->options, console_style(stdout), &out);
    console_print(&out);
    buffer_clear(&out);
    return EXIT_DONE;
}

/* One request that cannot start is no reason to hold back the others. */
static void add_refusal(struct doc *refusals, const struct doc *request, const char *reason)
{
    char *text = text_format("%.10s..%.10s is not bisected: %s", doc_text(request, "baseline"),
                             doc_text(request, "compare"), reason);
    doc_add_text(refusals, text);
    free(text);
}

/* Gives the exit code if there is nothing to follow, and otherwise false. */
static bool ends_early(const struct invocation *invocation, const struct doc *started,
                       const struct doc *refusals, int *code, struct error *error)
{
    bool none = doc_count(started) == 0;
    DOC_EACH (refusal, refusals) {
        if (none && refusal_index + 1 == doc_count(refusals)) {
            error_fill(error, ERROR_INPUT, "%s", doc_as_text(refusal));
            *code = EXIT_WITH_ERROR;
            return true;
        }
        console_warn("%s", doc_as_text(refusal));
    }
    if (none) {
        console_note("%s", job_options_decode(invocation->options).improvements
                               ? "Nothing in the alert got better, so there is nothing to bisect."
                               : "Nothing in the alert got worse. To find what made it better, add "
                                 "--improvements.");
        outcome_print(invocation, "text", started, true);
        *code = EXIT_DONE;
    }
    return none;
}

static int follow_routed(struct session *session, const struct invocation *invocation,
                         const struct doc *routed, struct error *error)
{
    struct doc *jobs = doc_new_list();
    struct doc *refusals = doc_new_list();
    DOC_EACH (request, doc_get(routed, "requests")) {
        if (doc_get(request, "job")) {
            doc_set(doc_add_map(jobs), "job", doc_get(request, "job"));
        } else if (doc_get(request, "refusal")) {
            add_refusal(refusals, request, doc_text(request, "refusal"));
        }
    }
    int code = EXIT_WITH_ERROR;
    if (!ends_early(invocation, jobs, refusals, &code, error)) {
        code =
            follow_jobs(session, invocation, jobs, (struct follow_options){.as_list = true}, error);
    }
    doc_free(refusals);
    doc_free(jobs);
    return code;
}

static int submit(struct session *session, const struct invocation *invocation,
                  const struct doc *alert, struct error *error)
{
    struct doc *submissions = doc_new_list();
    struct doc *refusals = doc_new_list();
    bool ok = true;
    DOC_EACH (request, ok ? doc_get(alert, "requests") : NULL) {
        struct doc *submission = submission_new(request, invocation->options);
        if (submission && request_complete(session, invocation, submission, error)) {
            submission_identify(submission, request, NULL);
            doc_set_flag(submission, "rerun", true);
            submission_extend_command(submission, invocation->options);
            doc_add(submissions, submission);
        } else if (submission) {
            ok = error->kind == ERROR_INPUT;
            add_refusal(refusals, request, error->message);
        }
        doc_free(submission);
    }
    int code = EXIT_WITH_ERROR;
    if (ok && !ends_early(invocation, submissions, refusals, &code, error)) {
        code = follow_requests(session, invocation, submissions, true, error);
    }
    doc_free(refusals);
    doc_free(submissions);
    return code;
}

static int act(struct session *session, const struct invocation *invocation,
               const struct doc *alert, const struct buffer *text, struct error *error)
{
    const struct doc *flags = invocation->flags;
    bool dry_run = doc_flag(flags, "dry_run");
    bool says_how = doc_get(flags, "project") || doc_get(flags, "recipe") ||
                    doc_count(invocation->overrides) > 0;
    if (session_is_local(session) || says_how) {
        return dry_run ? show(invocation, alert) : submit(session, invocation, alert, error);
    }
    struct doc *routed = ask_lab(session, invocation, text, error);
    int code = EXIT_WITH_ERROR;
    if (routed) {
        code =
            dry_run ? show(invocation, routed) : follow_routed(session, invocation, routed, error);
    }
    doc_free(routed);
    return code;
}

static int run(const struct invocation *invocation, struct error *error)
{
    if (doc_count(doc_get(invocation->flags, "pools")) > 1) {
        error_fill(error, ERROR_INPUT, "an alert is about one platform, so give --pool once");
        return EXIT_WITH_ERROR;
    }
    struct buffer text = {0};
    struct doc *alert = read_alert(invocation_operand(invocation, 0), &text, error);
    struct session *session = alert ? session_new(invocation, error) : NULL;
    int code = session ? act(session, invocation, alert, &text, error) : EXIT_WITH_ERROR;
    session_free(session);
    doc_free(alert);
    buffer_clear(&text);
    return code;
}

static const struct flag_group DRY_RUN_FLAGS = {
    .title = "Options",
    .not_echoed = true,
    .flags = (const struct flag[]){
        {"dry-run", NULL, "show what is understood, and start nothing", {0}},
        {0},
    }};

const struct command ALERT_COMMAND = {
    .name = "alert",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "start the bisects that an alert calls for",
    .details =
        "FILE (- is stdin) holds an issue of .NET's performance bot, a comment of "
        "github-action-benchmark, or the JSON that --dry-run prints. Each range and platform "
        "in it becomes one job, and the same alert again gives the same jobs, unless they "
        "failed or were cancelled.\n"
        "In a lab, the routes in lab.yaml choose project, pool and team, unless you give "
        "--project or a recipe. Exits as bisect does.",
    .examples = {"culprit alert issue.md --dry-run", "culprit alert issue.md --recipe culprit.yaml",
                 "culprit alert issue.md --lab me.key --detach"},
    .groups = {&DRY_RUN_FLAGS, &RECIPE_FLAGS, &SELECTION_FLAGS, &SEARCH_FLAGS, &SOURCE_FLAGS,
               &POOL_FLAGS, &RUN_FLAGS, &PLACE_FLAGS, &VERDICT_FLAGS, &JSON_FLAGS},
    .run = run,
};
