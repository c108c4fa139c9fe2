#include "coordinator/cli/follow.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/text.h"
#include "coordinator/cli/console.h"
#include "coordinator/cli/interrupt.h"
#include "coordinator/cli/outcome.h"
#include "coordinator/cli/progress.h"
#include "coordinator/cli/request.h"

enum {
    LONGEST_PAUSE_MS = 250,
    MAX_IDLE_RESUMES = 5,
};

struct follower {
    struct session *session;
    const struct invocation *invocation;
    bool owned;
    struct doc *jobs; /* As last heard of. */
    struct doc *said; /* For each job, what progress_tell remembers. */
    double heard_seconds;
    double drawn_seconds;
    bool restarted;   /* The local coordinator has restarted, which pauses its jobs. */
    int idle_resumes; /* In a row, with no machine time spent between them. */
    double spent_at_resume;
};

static void show_progress(void *context)
{
    struct follower *follower = context;
    double now = clock_steady_seconds();
    if (doc_flag(follower->invocation->flags, "quiet") || now - follower->drawn_seconds < 0.2 ||
        interrupt_wanted()) {
        return;
    }
    follower->drawn_seconds = now;
    struct style style = console_style(stderr);
    struct buffer out = {0};
    if (style.columns) {
        progress_draw(follower->jobs, now - follower->heard_seconds, style, &out);
        console_status(buffer_text(&out));
    } else {
        DOC_EACH (job, follower->jobs) {
            if (!outcome_is_settled(job)) {
                progress_tell(job, now, doc_at(follower->said, job_index), &out);
            }
        }
        fputs(buffer_text(&out), stderr);
    }
    buffer_clear(&out);
}

static bool is_open(const struct doc *job)
{
    return !doc_get(job, "status") || !outcome_is_settled(job);
}

static size_t count_open(const struct doc *jobs)
{
    size_t count = 0;
    DOC_EACH (job, jobs) {
        count += is_open(job);
    }
    return count;
}

/* The environment of a job on this machine is never stored, so a new coordinator must be told. */
static bool resume(struct follower *follower, const struct doc *job, struct error *error)
{
    double spent = doc_number(doc_get(job, "cost"), "machine_seconds", 0);
    follower->idle_resumes = spent == follower->spent_at_resume ? follower->idle_resumes + 1 : 0;
    follower->spent_at_resume = spent;
    if (follower->idle_resumes > MAX_IDLE_RESUMES * (int)doc_count(follower->jobs)) {
        return error_set(
            error, ERROR_UNREACHABLE,
            "this machine's coordinator keeps stopping; see coordinator.log in the state folder");
    }
    struct doc *body = doc_new_map();
    doc_set(body, "job", doc_get(job, "job"));
    request_add_local(follower->session, follower->invocation, body, error);
    if (!follower->owned) {
        doc_remove(doc_get(body, "local"), "owner");
    }
    struct doc *answer = session_call(follower->session, "resume", body, error);
    doc_free(answer);
    doc_free(body);
    return answer != NULL;
}

static struct doc *ask_about(struct follower *follower, const struct doc *job, bool wait,
                             struct error *error)
{
    struct doc *query = doc_new_map();
    doc_set(query, "job", doc_get(job, "job"));
    if (wait && doc_get(job, "revision")) {
        doc_set(query, "after", doc_get(job, "revision"));
    }
    struct doc *answer = session_call(follower->session, "job", query, error);
    doc_free(query);
    follower->restarted |= session_take_restarted(follower->session);
    /* `culprit watch` does not resume a job that its owner has paused. */
    if (doc_flag(answer, "paused") && (follower->owned || follower->restarted)) {
        bool resumed = resume(follower, answer, error);
        doc_free(answer);
        return resumed ? ask_about(follower, job, false, error) : NULL;
    }
    return answer;
}

/* Waits for a change only when one job is left, or it would hold up news of the others. */
static bool refresh(struct follower *follower, struct error *error)
{
    bool wait = count_open(follower->jobs) == 1;
    struct doc *fresh = doc_new_list();
    bool ok = true;
    DOC_EACH (job, follower->jobs) {
        struct doc *answer = NULL;
        if (ok && is_open(job)) {
            answer = ask_about(follower, job, wait, error);
            ok = answer != NULL;
        }
        doc_add_take(fresh, answer ? answer : doc_share(job));
    }
    doc_free(follower->jobs);
    follower->jobs = fresh;
    follower->heard_seconds = clock_steady_seconds();
    return ok;
}

static bool wait_until_settled(struct follower *follower, struct error *error)
{
    int64_t began_ms = clock_steady_ms();
    session_on_wait(follower->session, show_progress, follower);
    bool ok = refresh(follower, error);
    while (ok && count_open(follower->jobs) > 0 && !interrupt_wanted()) {
        show_progress(follower);
        /* Asking at every change would take CPU from the launches. The pause grows with the
         * time waited, so that a short job is not held up. */
        clock_sleep_ms(
            (int64_t)fmin((double)(clock_steady_ms() - began_ms) / 10, LONGEST_PAUSE_MS));
        ok = refresh(follower, error);
    }
    session_on_wait(follower->session, NULL, NULL);
    console_status("");
    return ok && count_open(follower->jobs) == 0;
}

static void say_how_to_go_on(const struct session *session, const struct doc *job, bool paused)
{
    int64_t number = doc_integer(job, "job", 0);
    char *command = session_command_for(session, paused ? "resume" : "watch", number);
    if (paused) {
        console_note("Job %" PRId64 " is paused, and nothing is lost. To go on: %s", number,
                     command);
    } else {
        console_note("Job %" PRId64 " goes on. To follow it: %s", number, command);
    }
    free(command);
}

static void leave(struct follower *follower, bool pause)
{
    DOC_EACH (job, follower->jobs) {
        if (!is_open(job)) {
            continue;
        }
        struct doc *body = doc_new_map();
        doc_set(body, "job", doc_get(job, "job"));
        if (pause) {
            /* If this is lost, the job pauses all the same when its owner ends. */
            session_tell(follower->session, "pause", body, &(struct error){0});
        }
        say_how_to_go_on(follower->session, job, pause);
        doc_free(body);
    }
}

static int detach(const struct session *session, const struct invocation *invocation,
                  const struct doc *numbers, bool as_list)
{
    struct doc *all = doc_new_map();
    doc_set(all, "jobs", numbers);
    if (as_list) {
        console_print_json(all);
    } else {
        console_print_line("{\"job\": %" PRId64 "}", doc_integer(doc_at(numbers, 0), "job", 0));
    }
    doc_free(all);
    DOC_EACH (job, doc_flag(invocation->flags, "quiet") ? NULL : numbers) {
        say_how_to_go_on(session, job, false);
    }
    return EXIT_DONE;
}

static int conclude(const struct follower *follower, const struct invocation *invocation,
                    bool as_list)
{
    outcome_print(invocation, "text", follower->jobs, as_list);
    bool for_a_program = outcome_wants_json(invocation) || doc_get(invocation->flags, "as");
    DOC_EACH (job, follower->jobs) {
        const char *message = doc_text(doc_get(job, "error"), "message");
        if (doc_flag(job, "paused")) {
            say_how_to_go_on(follower->session, job, true);
        } else if (message && for_a_program) {
            console_note("Job %" PRId64 " failed: %s", doc_integer(job, "job", 0), message);
        }
    }
    return outcome_exit_code(follower->jobs);
}

int follow_jobs(struct session *session, const struct invocation *invocation,
                const struct doc *numbers, struct follow_options options, struct error *error)
{
    if (doc_flag(invocation->flags, "detach")) {
        return detach(session, invocation, numbers, options.as_list);
    }
    struct follower follower = {
        .session = session,
        .invocation = invocation,
        .owned = options.owned && session_is_local(session),
        .jobs = doc_share(numbers),
        .said = doc_new_list(),
        .drawn_seconds = clock_steady_seconds(),
    };
    for (size_t at = 0; at < doc_count(numbers); at++) {
        doc_add_map(follower.said);
    }
    int code = EXIT_WITH_ERROR;
    if (wait_until_settled(&follower, error)) {
        code = conclude(&follower, invocation, options.as_list);
    } else if (interrupt_wanted() || error->kind == ERROR_UNREACHABLE) {
        leave(&follower, follower.owned);
        code = interrupt_wanted() ? interrupt_exit_code() : EXIT_WITH_ERROR;
    }
    doc_free(follower.jobs);
    doc_free(follower.said);
    return code;
}

int follow_requests(struct session *session, const struct invocation *invocation,
                    const struct doc *requests, bool as_list, struct error *error)
{
    struct doc *numbers = doc_new_list();
    bool ok = true;
    for (size_t at = 0; ok && at < doc_count(requests); at++) {
        struct doc *answer = session_call(session, "submit", doc_at(requests, at), error);
        ok = answer != NULL;
        if (ok) {
            doc_set(doc_add_map(numbers), "job", doc_get(answer, "job"));
        }
        doc_free(answer);
    }
    int code = EXIT_WITH_ERROR;
    if (ok) {
        code = follow_jobs(session, invocation, numbers, (struct follow_options){as_list, true},
                           error);
    }
    DOC_EACH (job, ok ? NULL : numbers) {
        say_how_to_go_on(session, job,
                         session_is_local(session) && !doc_flag(invocation->flags, "detach"));
    }
    doc_free(numbers);
    return code;
}
