#include "coordinator/web/visit.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/template.h"
#include "coordinator/report/wording.h"
#include "coordinator/web/reword.h"

static const char POLICY[] =
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/* Every link is relative, so a proxy may serve the site under any path. */
static void set_base(struct doc *data, const char *path)
{
    struct buffer base = {0};
    for (const char *at = path + 1; (at = strchr(at, '/')); at++) {
        buffer_add_text(&base, "../");
    }
    doc_set_text(data, "base", base.size ? base.bytes : "./");
    buffer_clear(&base);
}

struct visit *visit_new(struct site *site, struct http_request *request)
{
    struct visit *visit = memory_new(sizeof(*visit));
    visit->site = site;
    visit->request = request;
    visit->question = doc_new_map();
    visit->data = doc_new_map();
    set_base(visit->data, http_path(request));
    doc_set_flag(visit->data, "served", true);
    doc_set_text(visit->data, "sign_in_command", site->host.sign_in_command);
    http_add_header(request, "Content-Security-Policy", POLICY);
    http_add_header(request, "Referrer-Policy", "same-origin");
    /* Back takes a stored page without asking, even after Sign out. */
    bool asset = text_starts(http_path(request), "/assets/");
    http_add_header(request, "Cache-Control", asset ? "no-cache" : "no-store");
    return visit;
}

static void visit_free(struct visit *visit)
{
    doc_free(visit->question);
    doc_free(visit->data);
    doc_free(visit->answer);
    buffer_clear(&visit->text);
    free(visit);
}

static void on_answer(void *asker, const struct doc *answer, const struct error *error)
{
    struct visit *visit = asker;
    doc_free(visit->answer);
    visit->answer = doc_share(answer);
    if (!answer) {
        visit->error = *error;
    }
    (answer || visit->handles_failure ? visit->next : visit_fail)(visit);
}

static void ask(struct visit *visit, const char *type, const struct doc *body, visit_step *next)
{
    /* An answer that comes at once may end the visit, and the body with it. */
    struct doc *held = doc_share(body);
    struct key key = visit->key;
    struct web_question question = {*key.hex ? key.hex : NULL, type, held, on_answer, visit};
    visit->next = next;
    visit->site->host.ask(visit->site->host.context, &question);
    doc_free(held);
}

void visit_ask(struct visit *visit, const char *type, const struct doc *body, visit_step *next)
{
    visit->handles_failure = false;
    ask(visit, type, body, next);
}

void visit_try(struct visit *visit, const char *type, const struct doc *body, visit_step *next)
{
    visit->handles_failure = true;
    ask(visit, type, body, next);
}

void visit_send(struct visit *visit, int status, const char *content_type, const char *text)
{
    http_reply(visit->request, status, content_type, text, strlen(text));
    visit_free(visit);
}

void visit_show(struct visit *visit, int status, const char *template)
{
    struct buffer page = {0};
    template_render(template, visit->data, &page);
    visit_send(visit, status, VISIT_HTML, buffer_text(&page));
    buffer_clear(&page);
}

static void write_text(void *context)
{
    struct visit *visit = context;
    visit->next(visit);
}

static void send_text(void *context, bool live)
{
    struct visit *visit = context;
    if (live) {
        visit_send(visit, 200, visit->content_type, buffer_text(&visit->text));
    } else {
        VISIT_REFUSE(visit, ERROR_UNREACHABLE, "the lab is stopping");
    }
}

void visit_compose(struct visit *visit, const char *content_type, visit_step *write)
{
    const struct web_host *host = &visit->site->host;
    visit->content_type = content_type;
    visit->next = write;
    if (host->set_aside) {
        host->set_aside(host->context, (struct web_chore){write_text, send_text, visit});
    } else {
        write_text(visit);
        send_text(visit, true);
    }
}

void visit_send_json(struct visit *visit, int status, const struct doc *body)
{
    http_reply_json(visit->request, status, body);
    visit_free(visit);
}

void visit_redirect(struct visit *visit, const char *format, ...)
{
    struct buffer location = {0};
    buffer_add_text(&location, doc_text(visit->data, "base"));
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&location, format, arguments);
    va_end(arguments);
    http_redirect(visit->request, location.bytes);
    buffer_clear(&location);
    visit_free(visit);
}

static const char *title_of(enum error_kind kind)
{
    switch (kind) {
    case ERROR_REFUSED:
        return "Sign in";
    case ERROR_NOT_FOUND:
        return "Not found";
    case ERROR_DENIED:
        return "Not allowed";
    default:
        return "That did not work";
    }
}

void visit_set_problem(struct visit *visit)
{
    char *message = reword_text(visit->error.message);
    char *sentence = wording_sentence(message);
    doc_set_take(visit->data, "problem", wording_prose(sentence));
    free(sentence);
    free(message);
}

void visit_fail(struct visit *visit)
{
    const struct error *error = &visit->error;
    if (error->kind == ERROR_REFUSED) {
        http_add_header(visit->request, "WWW-Authenticate", "Bearer");
    }
    if (text_starts(http_path(visit->request), "/api/")) {
        http_reply_error(visit->request, http_status_of(error), error->kind, "%s", error->message);
        visit_free(visit);
        return;
    }
    doc_set_text(visit->data, "title", title_of(error->kind));
    visit_set_problem(visit);
    visit_show(visit, http_status_of(error),
               error->kind == ERROR_REFUSED ? "page_sign_in.html" : "page_problem.html");
}
