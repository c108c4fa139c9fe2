/* `culprit web` and `culprit login` */
#include <uv.h>

#include "common/address.h"
#include "common/link.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/alerts/submission.h"
#include "coordinator/cli/console.h"
#include "coordinator/cli/interrupt.h"
#include "coordinator/cli/request.h"
#include "coordinator/cli/session.h"
#include "coordinator/report/format.h"
#include "coordinator/server/web/web.h"

/* Passes the questions of `culprit web`'s pages to the command's coordinator. */
struct gateway {
    struct session *session; /* Already connected. */
    const struct invocation *invocation;
    uv_loop_t *loop;
};

enum {
    PATIENCE_MS = 4000 /* Then the page says that the lab does not answer. */
};

/* A question that may wait, and so gets its own thread and link. */
struct relay {
    uv_work_t work;
    struct key_file key;
    struct web_question question;
    struct doc *body;
    struct doc *answer;
    struct error error;
};

static bool is_interrupted(void *context)
{
    (void)context;
    return interrupt_wanted();
}

static void run_relay(uv_work_t *work)
{
    struct relay *relay = work->data;
    struct link *link = link_new(&relay->key, (struct link_options){.patience_ms = PATIENCE_MS,
                                                                    .interrupted = is_interrupted});
    relay->answer = link_call(link, relay->question.type, relay->body, NULL, &relay->error);
    link_free(link);
}

static void end_relay(uv_work_t *work, int status)
{
    (void)status;
    struct relay *relay = work->data;
    relay->question.answered(relay->question.asker, relay->answer, &relay->error);
    doc_free(relay->answer);
    doc_free(relay->body);
    free(relay);
}

static void ask_aside(const struct gateway *gateway, const struct web_question *question)
{
    struct relay *relay = memory_new(sizeof *relay);
    relay->work.data = relay;
    relay->key = *session_key(gateway->session);
    relay->question = *question;
    relay->body = doc_copy(question->body);
    uv_queue_work(gateway->loop, &relay->work, run_relay, end_relay);
}

/* A local job needs this command's recipe and environment. */
static bool complete(const struct gateway *gateway, const char *type, struct doc *body,
                     struct error *error)
{
    if (text_equal(type, "resume")) {
        return request_add_local(gateway->session, gateway->invocation, body, error);
    }
    if (!text_equal(type, "submit")) {
        return true;
    }
    doc_remove(body, "command");
    if (!request_complete(gateway->session, gateway->invocation, body, error)) {
        return false;
    }
    submission_extend_command(body, NULL);
    if (doc_text_is(body, "kind", "check")) {
        doc_add_text(doc_get(body, "command"), "--check");
    }
    return true;
}

/* The session starts this machine's coordinator again if it has gone. */
static void ask_here(const struct gateway *gateway, const struct web_question *question)
{
    struct error error;
    struct doc *body = doc_copy(question->body);
    struct doc *answer = complete(gateway, question->type, body, &error)
                             ? session_call(gateway->session, question->type, body, &error)
                             : NULL;
    question->answered(question->asker, answer, &error);
    doc_free(answer);
    doc_free(body);
}

/* A host's `ask`, whose context is the gateway. The gateway must outlive the loop. */
static void gateway_ask(void *context, const struct web_question *question)
{
    const struct gateway *gateway = context;
    bool may_wait = !session_is_local(gateway->session) || text_equal(question->type, "cancel") ||
                    (text_equal(question->type, "job") && doc_get(question->body, "after"));
    (may_wait ? ask_aside : ask_here)(gateway, question);
}

enum {
    INTERRUPT_CHECK_MS = 100
};

/* Whoever signs in acts with the command's own key, so all sessions name the same holder. */
static const char OWNER[] = "owner";

static bool announce(const struct invocation *invocation, struct site *site, const char *address,
                     struct error *error)
{
    char *url = web_url(site, address);
    struct doc *invitation = web_invite(site, url, OWNER, false);
    if (doc_flag(invocation->flags, "json")) {
        struct doc *both = web_invite(site, url, OWNER, true);
        doc_set(both, "link", doc_get(invitation, "link"));
        console_print_json(both);
        doc_free(both);
    } else {
        console_note("Serving until Ctrl-C. This link signs one browser in:");
        console_print_line("%s", doc_text(invitation, "link"));
    }
    doc_free(invitation);
    free(url);
    return console_flush(error);
}

static void stop_if_interrupted(uv_timer_t *timer)
{
    if (interrupt_wanted()) {
        uv_stop(timer->loop);
    }
}

static bool serve(struct gateway *gateway, struct error *error)
{
    uv_loop_t *loop = gateway->loop;
    const char *address = doc_text_or(gateway->invocation->flags, "http", "127.0.0.1:0");
    struct http_server *server = http_server_new(loop, address, error);
    if (!server) {
        return false;
    }
    struct web_host host = {
        .ask = gateway_ask, .context = gateway, .sign_in_command = "culprit web"};
    struct site *site = web_new(server, host, NULL);
    uv_timer_t timer;
    uv_timer_init(loop, &timer);
    uv_timer_start(&timer, stop_if_interrupted, INTERRUPT_CHECK_MS, INTERRUPT_CHECK_MS);
    bool ok = announce(gateway->invocation, site, address, error);
    if (ok) {
        uv_run(loop, UV_RUN_DEFAULT);
    }
    uv_close((uv_handle_t *)&timer, NULL);
    http_server_free(server);
    uv_run(loop, UV_RUN_DEFAULT);
    web_free(site);
    return ok;
}

static int run_web(const struct invocation *invocation, struct error *error)
{
    /* A job from the form goes on when the pages are no longer served. */
    doc_set_flag(invocation->flags, "detach", true);
    uv_loop_t loop;
    struct gateway gateway = {session_new(invocation, error), invocation, &loop};
    bool ok = gateway.session && session_about(gateway.session, error);
    if (ok && !session_is_local(gateway.session) &&
        (doc_count(invocation->overrides) > 0 || doc_get(invocation->flags, "recipe"))) {
        ok =
            error_set(error, ERROR_INPUT,
                      "a lab's form starts jobs of the lab's projects; a recipe is for local ones");
    }
    if (ok && uv_loop_init(&loop) != 0) {
        ok = error_set(error, ERROR_MACHINE, "cannot start an event loop");
    } else if (ok) {
        ok = serve(&gateway, error);
        uv_loop_close(&loop);
    }
    session_free(gateway.session);
    return ok ? EXIT_DONE : EXIT_WITH_ERROR;
}

static void print_sign_in(const struct doc *answer)
{
    struct label life = format_duration(doc_number(answer, "seconds", 0));
    if (doc_text(answer, "link")) {
        console_note("This link signs one browser in, within %s:", life.text);
        console_print_line("%s", doc_text(answer, "link"));
    } else if (doc_text(answer, "token")) {
        console_note("For %s, send this to %sapi/v1/ as `Authorization: Bearer TOKEN`:", life.text,
                     doc_text_or(answer, "url", ""));
        console_print_line("%s", doc_text(answer, "token"));
    } else {
        console_print_line("All your links, tokens and browsers are signed out.");
    }
}

static int run_login(const struct invocation *invocation, struct error *error)
{
    struct session *session = session_new(invocation, error);
    const char *type = doc_flag(invocation->flags, "sign_out") ? "logout" : "login";
    struct doc *answer = NULL;
    if (session && session_is_local(session)) {
        error_fill(error, ERROR_INPUT,
                   "name the lab with --lab KEYFILE; for this machine's jobs, run `culprit web`");
    } else if (session) {
        struct doc *body = doc_new_map();
        doc_set_flag(body, "token", doc_flag(invocation->flags, "token"));
        answer = session_call(session, type, body, error);
        doc_free(body);
    }
    if (answer) {
        (doc_flag(invocation->flags, "json") ? console_print_json : print_sign_in)(answer);
    }
    int code = answer ? EXIT_DONE : EXIT_WITH_ERROR;
    doc_free(answer);
    session_free(session);
    return code;
}

static const struct flag_group WEB_FLAGS = {
    .title = "Options",
    .not_echoed = true,
    .flags = (const struct flag[]){
        {"http",
         "HOST:PORT",
         "where to listen (default: a free port of 127.0.0.1)",
         {.check = address_check_http}},
        {0},
    }};

static const struct flag_group FORM_FLAGS = {
    .title = "For local jobs that the form starts",
    .flags = (const struct flag[]){
        {"recipe", "FILE", "how to build and measure (default: culprit.yaml in this folder)", {0}},
        {0},
    }};

static const struct flag_group LOGIN_FLAGS = {
    .title = "Options",
    .flags = (const struct flag[]){
        {"token", NULL, "print a token for the JSON API instead", {0}},
        {"sign-out", NULL, "end all your links, tokens and signed-in browsers", {0}},
        {0},
    }};

const struct command WEB_COMMAND = {
    .name = "web",
    .summary = "show jobs and their evidence in a browser",
    .details = "Serves the pages on this machine until Ctrl-C, and prints a link that signs one "
               "browser in. Its form starts jobs in the repository around this folder. With --lab "
               "it shows that lab, as your key may see it, even if the lab serves no pages itself.",
    .examples = {"culprit web", "culprit web --build make --bench ./bench",
                 "culprit web --lab me.key"},
    .groups = {&WEB_FLAGS, &FORM_FLAGS, &RECIPE_FLAGS, &PLACE_FLAGS, &JSON_FLAGS},
    .run = run_web,
};

const struct command LOGIN_COMMAND = {
    .name = "login",
    .summary = "print a link that signs you in to a lab's pages",
    .details = "The link works once. The browser then acts as your key, for 30 days or until the "
               "key is revoked, but cannot send commands or files.",
    .examples = {"culprit login --lab me.key", "culprit login --token --lab me.key"},
    .groups = {&LOGIN_FLAGS, &PLACE_FLAGS, &JSON_FLAGS},
    .run = run_login,
};
