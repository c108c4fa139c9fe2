#include "coordinator/server/forge/pull.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "common/text.h"
#include "coordinator/alerts/route.h"
#include "coordinator/engine/control.h"
#include "coordinator/engine/submit.h"
#include "coordinator/report/format.h"
#include "coordinator/server/forge/thread.h"
#include "coordinator/store/alerts.h"
#include "coordinator/store/jobs.h"

#define NOBODY "alerts" /* The team that pays if the project names none. */

/* The project that a repository's pull requests are measured with, and on what terms. */
struct target {
    const char *project, *team, *pool;
    const struct doc *terms; /* Its `pull_requests`, or NULL. */
};

static struct target find_target(const struct engine *engine, const struct doc *thread,
                                 const char *wanted)
{
    const char *repo = doc_text(thread, "repo");
    DOC_EACH_MEMBER (project, doc_get(engine->settings, "projects")) {
        const struct doc *terms = doc_get(project.value, "pull_requests");
        if (terms && strcasecmp(doc_text_or(terms, "repo", ""), repo) == 0 &&
            (!wanted || text_equal(wanted, project.key)) &&
            forge_kind_for(engine->settings, project.value) == forge_kind_of(thread)) {
            return (struct target){project.key, doc_text_or(terms, "team", NOBODY), NULL, terms};
        }
    }
    const struct doc *route = route_find(doc_get(engine->settings, "alerts"), NULL,
                                         (struct route_hints){repo, wanted, NULL, true});
    return (struct target){doc_text(route, "project"), doc_text_or(route, "team", NOBODY),
                           doc_text(route, "pool"), NULL};
}

static void want_lookup(struct doc *thread)
{
    doc_set_integer(thread, "lookup", doc_integer(thread, "lookup", 0) + 1);
}

static void ask(struct doc *thread, const struct doc *post, const struct doc *command)
{
    struct doc *asked = doc_set_map(thread, "asked");
    doc_set(thread, "pull", doc_get(post, "pull"));
    doc_update_only(asked, post, (const char *const[]){"time", "head", NULL});
    doc_update_only(asked, command, (const char *const[]){"head", NULL});
    doc_set(asked, "command", command);
    doc_set_format(asked, "user", "%s:%s", forge_kind_of(post)->name,
                   doc_text_or(post, "author", ""));
    doc_set_flag(asked, "by_person",
                 command || (doc_flag(post, "by_person") && doc_flag(post, "labeling")));
    want_lookup(thread);
}

void pull_prepare_bisect(struct doc *thread, const struct doc *post, const struct doc *command)
{
    ask(thread, post, command);
    doc_set_flag(doc_get(thread, "asked"), "bisects", true);
}

/* Gives whether the thread is worth keeping. */
static bool take_event(struct engine *engine, struct doc *thread, const struct doc *post)
{
    const char *label = doc_text(find_target(engine, thread, NULL).terms, "label");
    bool had_label = doc_flag(thread, "labelled");
    bool has_label = label && doc_has_text(doc_get(post, "labels"), label);
    bool added = has_label && (doc_get(post, "added")
                                   ? doc_text_is(post, "added", label) && doc_flag(post, "labeling")
                                   : !had_label);
    bool pushed = doc_get(thread, "head") && !doc_text_is(thread, "head", doc_text(post, "head"));
    doc_set_flag(thread, "labelled", has_label);
    if (added || (pushed && has_label && !doc_flag(thread, "fork") && !doc_get(thread, "asked"))) {
        ask(thread, post, NULL);
    } else if (pushed) {
        want_lookup(thread);
    }
    return has_label || had_label || pushed;
}

void pull_take_post(struct engine *engine, const struct doc *post, const struct doc *command)
{
    struct doc *place = doc_copy_shallow(post);
    doc_remove(place, "command");
    char *stem = thread_key(place);
    char *key = text_format("%s/compare", stem);
    struct doc *thread = store_thread(engine->store, key);
    thread = thread ? thread : thread_new(post, key, hash_random().hex);
    /* A poll delivers a comment again when its issue changes, and ids only grow. */
    bool is_new = command && doc_integer(post, "id", 0) > doc_integer(thread, "command_id", 0);
    if (is_new) {
        doc_set(thread, "command_id", doc_get(post, "id"));
        ask(thread, post, command);
    }
    if (command ? is_new : take_event(engine, thread, post)) {
        store_save_thread(engine->store, thread);
        store_hasten_thread(engine->store, key, engine_now_ms(engine));
    }
    doc_free(thread);
    free(key);
    free(stem);
    doc_free(place);
}

void pull_tell_of_culprits(struct engine *engine, const struct doc *head)
{
    const struct doc *project =
        doc_get(doc_get(engine->settings, "projects"), doc_text_or(head, "project", ""));
    const struct doc *terms = doc_get(project, "pull_requests");
    const struct forge_kind *kind = forge_kind_for(engine->settings, project);
    if (!kind || !doc_flag(terms, "tell") || job_status_of(head) != JOB_FOUND) {
        return;
    }
    struct doc *report = store_report(engine->store, doc_integer(head, "job", 0));
    DOC_EACH (culprit, doc_get(report, "culprits")) {
        const char *merge = doc_as_text(doc_at(doc_get(culprit, "via"), 0));
        const char *commit = merge ? merge : doc_text(culprit, "commit");
        char *key = text_format("told %s %s", doc_text(terms, "repo"), commit ? commit : "");
        struct doc *thread = store_thread(engine->store, key);
        if (!thread && doc_text(culprit, "commit") && !doc_get(culprit, "undone_by") &&
            !doc_get(culprit, "undoes") &&
            doc_text_is(doc_at(doc_get(culprit, "effects"), 0), "change", "regression")) {
            thread = thread_new(terms, key, hash_random().hex);
            doc_set_text(thread, "forge", kind->name);
            doc_set_text(thread, "merged", commit);
            doc_set(doc_add_map(doc_get(thread, "entries")), "job", doc_get(head, "job"));
            want_lookup(thread);
            store_save_thread(engine->store, thread);
            store_hasten_thread(engine->store, key, engine_now_ms(engine));
        }
        doc_free(thread);
        free(key);
    }
    doc_free(report);
}

/* Lookups */

char *pull_lookup_path(const struct doc *thread)
{
    return doc_get(thread, "merged")
               ? text_format("/repos/%s/commits/%s/%s", doc_text(thread, "repo"),
                             doc_text(thread, "merged"), forge_kind_of(thread)->pulls_of_commit)
               : text_format("/repos/%s/pulls/%" PRId64, doc_text(thread, "repo"),
                             doc_integer(thread, "pull", 0));
}

/* Without a place, the thread says nothing. */
static void place_telling(struct doc *thread, const struct doc *found)
{
    for (size_t at = 0; at == 0 || doc_at(found, at); at++) {
        const struct doc *pull = doc_kind(found) == DOC_LIST ? doc_at(found, at) : found;
        if (doc_get(pull, "merged_at") && doc_integer(pull, "number", 0) > 0 &&
            !doc_get(thread, "place")) {
            doc_set_format(thread, "place", "issues/%" PRId64, doc_integer(pull, "number", 0));
        }
    }
}

static void cancel_jobs(struct engine *engine, const struct doc *thread)
{
    static const struct member LAB = {.kind = MEMBER_USER, .name = "culprit", .admin = true};
    DOC_EACH (entry, doc_get(thread, "entries")) {
        if (doc_get(entry, "job")) {
            control_cancel(engine, &LAB, doc_integer(entry, "job", 0), &(struct error){0});
        } else if (thread_entry_waits(entry)) {
            doc_set_text(entry, "refusal", "");
        }
    }
}

static bool is_from_fork(const struct doc *pull)
{
    const char *source = doc_text(doc_get(doc_get(pull, "head"), "repo"), "full_name");
    return !source || !doc_text_is(doc_get(doc_get(pull, "base"), "repo"), "full_name", source);
}

/* Why the request cannot be granted, or NULL. A person vouches for a fork only as they saw it. */
static const char *find_objection(const struct doc *thread, const struct doc *asked,
                                  const struct doc *pull)
{
    const struct doc *head = doc_get(pull, "head");
    bool fork = is_from_fork(pull);
    int64_t pushed =
        forge_parse_time(doc_text(doc_get(head, "repo"), forge_kind_of(thread)->pushed));
    bool other_head =
        doc_get(asked, "head") && !text_starts(doc_text(head, "sha"), doc_text(asked, "head"));
    bool pushed_since = !doc_get(asked, "head") && pushed > doc_integer(asked, "time", 0);
    if (fork && !doc_flag(asked, "by_person")) {
        return "code from a fork is measured only when one of the lab's people asks, with /culprit "
               "compare";
    }
    if ((other_head && (fork || doc_get(asked, "command"))) || (fork && pushed_since)) {
        return "it has been pushed to since; look at the new commits, and ask again";
    }
    return NULL;
}

static void add_submission(struct engine *engine, struct doc *thread, const struct doc *asked,
                           const struct doc *pull)
{
    const struct doc *command = doc_get(asked, "command");
    struct target target = find_target(engine, thread, doc_text(command, "project"));
    if (!target.project) {
        thread_add_note(thread,
                        "no project of the lab has this repository under pull_requests, and no "
                        "route matches it",
                        "");
        return;
    }
    struct doc *entry = doc_add_map(doc_get(thread, "entries"));
    struct doc *request = doc_set_map(entry, "request");
    bool bisects = doc_flag(asked, "bisects");
    doc_set(entry, "user", doc_get(asked, "user"));
    doc_set_text(entry, "team", target.team);
    doc_set_text(request, "id", hash_random().hex);
    doc_set_text(request, "kind", bisects ? "bisect" : "compare");
    doc_set_text(request, "project", target.project);
    doc_set_text(request, "baseline",
                 doc_text(doc_get(pull, "base"), doc_get(pull, "merged_at") ? "sha" : "ref"));
    doc_set(request, "compare", doc_get(thread, "head"));
    doc_set_flag(request, "merge_base", true);
    doc_set(request, "alert", doc_get(thread, "source"));
    doc_set(request, "pull", doc_flag(thread, "fork") ? doc_get(thread, "pull") : NULL);
    const struct doc *pools = doc_get(doc_get(command, "pools") ? command : target.terms, "pools");
    const char *pool =
        doc_text_or(command, "pool", pools ? doc_as_text(doc_at(pools, 0)) : target.pool);
    if (pools && !bisects) {
        doc_set(request, "pools", pools);
    } else if (pool) {
        doc_add_text(doc_set_list(request, "pools"), pool);
    }
    struct doc *options = doc_set_map(request, "options");
    doc_update_only(options, target.terms, (const char *const[]){"benchmarks", NULL});
    if (!bisects && doc_get(target.terms, "threshold")) {
        doc_set(options, "min_effect", doc_get(target.terms, "threshold"));
    }
    codec_set_flag(options, "explain", !bisects);
    doc_update(options, doc_get(command, "options"));
    request_set_command(request);
}

static void grant(struct engine *engine, struct doc *thread, const struct doc *asked,
                  const struct api_answer *answer)
{
    const char *head = doc_text(doc_get(answer->body, "head"), "sha");
    bool bisects = doc_flag(asked, "bisects");
    /* An alert or the command has named the commits, so no later push can change them. */
    bool is_pinned = bisects && doc_count(doc_get(thread, "entries")) > 0;
    const char *objection = is_pinned ? NULL
                            : answer->outcome != API_DONE || !text_is_hex(head ? head : "", 40)
                                ? "the lab cannot read the pull request"
                                : find_objection(thread, asked, answer->body);
    doc_set_list(thread, "notes");
    doc_set_map(thread, "seen");
    if (objection) {
        thread_add_note(thread, objection, "");
        return;
    }
    doc_set_flag(thread, "fork", answer->outcome == API_DONE && is_from_fork(answer->body));
    if (!is_pinned) {
        cancel_jobs(engine, thread);
        doc_set_list(thread, "entries");
        doc_remove(thread, "stale");
        doc_set_text(thread, "head", head);
        add_submission(engine, thread, asked, answer->body);
    }
    doc_set_integer(thread, "start_ms", engine_now_ms(engine));
    doc_set_flag(thread, "news", true);
}

void pull_take_lookup(struct engine *engine, struct doc *thread, const struct api_answer *answer)
{
    const char *head = doc_text(doc_get(answer->body, "head"), "sha");
    if (doc_get(thread, "merged")) {
        place_telling(thread, answer->outcome == API_DONE ? answer->body : NULL);
    } else if (head && doc_get(thread, "head") && !doc_text_is(thread, "head", head)) {
        doc_set_format(thread, "stale", "%.40s", head);
        cancel_jobs(engine, thread);
    }
    struct doc *asked = doc_share(doc_get(thread, "asked"));
    doc_remove(thread, "asked");
    doc_remove(thread, "lookup");
    if (asked) {
        grant(engine, thread, asked, answer);
    }
    doc_free(asked);
}

struct doc *pull_start_entry(struct engine *engine, const struct doc *entry)
{
    struct member member = {.kind = MEMBER_USER};
    snprintf(member.name, sizeof member.name, "%s", doc_text_or(entry, "user", NOBODY));
    snprintf(member.team, sizeof member.team, "%s", doc_text_or(entry, "team", NOBODY));
    struct error error;
    int64_t job = submit_job(engine, &member, doc_get(entry, "request"), false, &error);
    struct doc *outcome = doc_new_map();
    doc_set_take(outcome, job ? "job" : "refusal",
                 job ? doc_new_integer(job) : doc_new_text(error.message));
    codec_set_flag(outcome, "busy", !job && !submit_check_quota(engine, member.team, NULL, &error));
    return outcome;
}

struct doc *pull_status(const struct doc *thread, const struct doc *job, const char *url)
{
    if (!doc_get(thread, "head") || !doc_text_is(job, "kind", "compare")) {
        return NULL;
    }
    int64_t worse = 0;
    int64_t unclear = 0;
    DOC_EACH (effect, doc_get(job, "effects")) {
        worse += doc_text_is(effect, "change", "regression") ||
                 (doc_text_is(effect, "change", "missing") && doc_get(effect, "before"));
        unclear += doc_text_is(effect, "change", "unclear");
    }
    enum job_status status = job_status_of(job);
    bool is_judged = status == JOB_COMPARED || status == JOB_INCONCLUSIVE;
    struct doc *body = doc_new_map();
    doc_set_text(body, "context", "culprit");
    doc_set_text(body, "state",
                 !doc_get(job, "ended") ? "pending"
                 : !is_judged           ? "error"
                 : worse                ? "failure"
                                        : "success");
    if (is_judged) {
        doc_set_format(body, "description", "%s worse or missing, %" PRId64 " unclear",
                       format_count(worse, "result").text, unclear);
    } else {
        doc_set_text(body, "description",
                     doc_get(job, "ended") ? job_status_name(status) : "measuring");
    }
    if (url) {
        doc_set_format(body, "target_url", "%s%sjobs/%" PRId64, url, text_ends(url, "/") ? "" : "/",
                       doc_integer(job, "job", 0));
    }
    return body;
}
