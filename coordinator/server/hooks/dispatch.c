#include "coordinator/server/hooks/dispatch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/log.h"
#include "common/text.h"
#include "coordinator/alerts/submission.h"
#include "coordinator/engine/submit.h"
#include "coordinator/store/alerts.h"
#include "coordinator/store/jobs.h"

/* The user of a job that nobody asked for, and its team if its route names none. */
static const char NOBODY[] = "alerts";

static struct member payer(const struct doc *route, const struct dispatch *dispatch)
{
    struct member member = {.kind = MEMBER_USER};
    const char *team = doc_text(route, "team");
    if (dispatch->caller) {
        member = *dispatch->caller;
        team = member.admin ? team : NULL;
    } else {
        snprintf(member.name, sizeof member.name, "%s", dispatch->user ? dispatch->user : NOBODY);
        team = team ? team : NOBODY;
    }
    if (team) {
        snprintf(member.team, sizeof member.team, "%s", team);
    }
    return member;
}

/* Whether an alert that comes again gets a new job in place of this one. */
static bool is_superseded(struct engine *engine, int64_t job, const struct dispatch *dispatch)
{
    struct doc *head = store_head(engine->store, job);
    bool again = doc_text_is(head, "status", "failed") ||
                 (dispatch->caller && doc_text_is(head, "status", "cancelled"));
    if (again && dispatch->only_if_fixed) {
        struct doc *spec = store_spec(engine->store, job);
        const struct doc *projects = doc_get(engine->settings, "projects");
        again = !doc_equal(doc_get(spec, "project"),
                           doc_get(projects, doc_text_or(head, "project", "")));
        doc_free(spec);
    }
    doc_free(head);
    return again;
}

static int64_t submit_once(struct engine *engine, const struct member *member,
                           struct doc *submission, const struct dispatch *dispatch,
                           struct error *error)
{
    /* The first job keeps the alert's own id, and each later one is named after the one before. */
    int64_t job = store_alert_job(engine->store, doc_text(submission, "id"));
    char *first_id = text_copy(doc_text(submission, "id"));
    while (job) {
        doc_set_format(submission, "id", "%s-after-%" PRId64, first_id, job);
        int64_t next = store_alert_job(engine->store, doc_text(submission, "id"));
        if (!next) {
            break;
        }
        job = next;
    }
    free(first_id);
    if (job && !is_superseded(engine, job, dispatch)) {
        return job;
    }
    submission_set_command(submission);
    if (dispatch->pull) {
        doc_set_integer(submission, "pull", dispatch->pull);
    }
    if (dispatch->source) {
        doc_set(submission, "alert", dispatch->source);
    }
    job = submit_job(engine, member, submission, !dispatch->hints.by_hand, error);
    if (job) {
        store_add_alert_job(engine->store, doc_text(submission, "id"), job);
        log_info("alert-routed", "job=%" PRId64 " project=%s team=%s", job,
                 doc_text(submission, "project"), member->team);
    }
    return job;
}

static void refuse_unrouted(const struct doc *request, const struct dispatch *dispatch,
                            struct doc *outcome)
{
    char *platform = route_describe_platform(request, dispatch->hints);
    doc_set_format(outcome, "refusal", "no route under alerts: in lab.yaml matches %s", platform);
    free(platform);
}

struct doc *dispatch_request(struct engine *engine, const struct doc *request,
                             const struct dispatch *dispatch)
{
    struct doc *outcome = doc_new_map();
    struct doc *submission = submission_new(request, dispatch->options);
    const struct doc *route =
        route_find(doc_get(engine->settings, "alerts"), request, dispatch->hints);
    struct member member = payer(route, dispatch);
    doc_set_take(outcome, "route", route ? doc_new_map() : NULL);
    if (route) {
        doc_set(doc_get(outcome, "route"), "project", doc_get(route, "project"));
        doc_set(doc_get(outcome, "route"), "pool", doc_get(route, "pool"));
        doc_set_text(doc_get(outcome, "route"), "team", doc_text_or(route, "team", member.team));
    }
    if (submission && !route) {
        refuse_unrouted(request, dispatch, outcome);
    } else if (submission && !dispatch->dry_run) {
        struct error error;
        submission_route(submission, route);
        submission_identify(submission, request, dispatch->occasion);
        int64_t job = submit_once(engine, &member, submission, dispatch, &error);
        doc_set_take(outcome, job ? "job" : "refusal",
                     job ? doc_new_integer(job) : doc_new_text(error.message));
        if (!job && !submit_check_quota(engine, member.team, NULL, &error)) {
            doc_set_flag(outcome, "busy", true);
        }
    }
    if (doc_get(outcome, "refusal") && !doc_get(outcome, "busy") && !dispatch->dry_run) {
        log_warning("alert-refused", "%s", doc_text(outcome, "refusal"));
    }
    doc_free(submission);
    return outcome;
}

struct doc *dispatch_alert(struct engine *engine, const struct doc *alert,
                           const struct dispatch *dispatch)
{
    struct doc *answer = doc_copy_shallow(alert);
    struct doc *requests = doc_set_list(answer, "requests");
    DOC_EACH (request, doc_get(alert, "requests")) {
        struct doc *outcome = dispatch_request(engine, request, dispatch);
        struct doc *copy = doc_add_map(requests);
        doc_update(copy, request);
        doc_update(copy, outcome);
        doc_free(outcome);
    }
    return answer;
}
