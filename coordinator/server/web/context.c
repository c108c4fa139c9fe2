#include "coordinator/server/web/context.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/template.h"
#include "coordinator/report/wording.h"
#include "coordinator/server/web/form.h"

static const char POLICY[] =
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

struct request_context *context_new(struct site *site, struct http_request *request)
{
    struct request_context *context = memory_new(sizeof(*context));
    context->site = site;
    context->request = request;
    context->question = doc_new_map();
    context->data = doc_new_map();
    /* Every link is relative, so a proxy may serve the site under any path. */
    struct buffer base = {0};
    for (const char *at = http_path(request) + 1; (at = strchr(at, '/')); at++) {
        buffer_add_text(&base, "../");
    }
    doc_set_text(context->data, "base", base.size ? base.bytes : "./");
    buffer_clear(&base);
    doc_set_flag(context->data, "served", true);
    doc_set_text(context->data, "sign_in_command", site->host.sign_in_command);
    http_add_header(request, "Content-Security-Policy", POLICY);
    http_add_header(request, "Referrer-Policy", "same-origin");
    /* Back takes a stored page without asking, even after Sign out. */
    bool asset = text_starts(http_path(request), "/assets/");
    http_add_header(request, "Cache-Control", asset ? "no-cache" : "no-store");
    return context;
}

static void context_free(struct request_context *context)
{
    doc_free(context->question);
    doc_free(context->data);
    doc_free(context->answer);
    buffer_clear(&context->text);
    free(context);
}

static void on_answer(void *asker, const struct doc *answer, const struct error *error)
{
    struct request_context *context = asker;
    doc_free(context->answer);
    context->answer = doc_share(answer);
    if (!answer) {
        context->error = *error;
    }
    (answer || context->handles_failure ? context->next : context_fail)(context);
}

static void ask(struct request_context *context, const char *type, const struct doc *body,
                context_step *next)
{
    /* An answer that comes at once may end the request, and the body with it. */
    struct doc *held = doc_share(body);
    struct key key = context->key;
    struct web_question question = {*key.hex ? key.hex : NULL, type, held, on_answer, context};
    context->next = next;
    context->site->host.ask(context->site->host.context, &question);
    doc_free(held);
}

void context_ask(struct request_context *context, const char *type, const struct doc *body,
                 context_step *next)
{
    context->handles_failure = false;
    ask(context, type, body, next);
}

void context_try(struct request_context *context, const char *type, const struct doc *body,
                 context_step *next)
{
    context->handles_failure = true;
    ask(context, type, body, next);
}

void context_send(struct request_context *context, int status, const char *content_type,
                  const char *text)
{
    http_reply(context->request, status, content_type, text, strlen(text));
    context_free(context);
}

void context_show(struct request_context *context, int status, const char *template)
{
    struct buffer page = {0};
    template_render(template, context->data, &page);
    context_send(context, status, CONTEXT_HTML, buffer_text(&page));
    buffer_clear(&page);
}

static void write_text(void *argument)
{
    struct request_context *context = argument;
    context->next(context);
}

static void send_text(void *argument, bool live)
{
    struct request_context *context = argument;
    if (live) {
        context_send(context, 200, context->content_type, buffer_text(&context->text));
    } else {
        CONTEXT_REFUSE(context, ERROR_UNREACHABLE, "the lab is stopping");
    }
}

void context_compose(struct request_context *context, const char *content_type, context_step *write)
{
    const struct web_host *host = &context->site->host;
    context->content_type = content_type;
    context->next = write;
    if (host->offload) {
        host->offload(host->context, (struct web_work){write_text, send_text, context});
    } else {
        write_text(context);
        send_text(context, true);
    }
}

void context_send_json(struct request_context *context, int status, const struct doc *body)
{
    http_reply_json(context->request, status, body);
    context_free(context);
}

void context_redirect(struct request_context *context, const char *format, ...)
{
    struct buffer location = {0};
    buffer_add_text(&location, doc_text(context->data, "base"));
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&location, format, arguments);
    va_end(arguments);
    http_redirect(context->request, location.bytes);
    buffer_clear(&location);
    context_free(context);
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

void context_set_problem(struct request_context *context)
{
    char *message = reword_text(context->error.message);
    char *sentence = wording_sentence(message);
    doc_set_take(context->data, "problem", wording_prose(sentence));
    free(sentence);
    free(message);
}

void context_fail(struct request_context *context)
{
    const struct error *error = &context->error;
    if (error->kind == ERROR_REFUSED) {
        http_add_header(context->request, "WWW-Authenticate", "Bearer");
    }
    if (text_starts(http_path(context->request), "/api/")) {
        http_reply_error(context->request, http_status_of(error), error->kind, "%s",
                         error->message);
        context_free(context);
        return;
    }
    doc_set_text(context->data, "title", title_of(error->kind));
    context_set_problem(context);
    context_show(context, http_status_of(error),
                 error->kind == ERROR_REFUSED ? "page_sign_in.html" : "page_problem.html");
}
