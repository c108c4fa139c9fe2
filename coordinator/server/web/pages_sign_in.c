#include <stdio.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/server/web/pages.h"

static void set_cookie(struct request_context *context, const char *secret, int seconds)
{
    bool secure = text_starts(doc_text(site_settings(context->site), "url"), "https:");
    /* Lax, or a link in a comment would never arrive signed in. With no Path it goes for the
     * folder of /login, which is the site's root wherever a proxy has put that. */
    char *cookie = text_format("%s=%s; Max-Age=%d; HttpOnly; SameSite=Lax%s", context->site->cookie,
                               secret, seconds, secure ? "; Secure" : "");
    http_add_header(context->request, "Set-Cookie", cookie);
    free(cookie);
}

/* Ends the request if the code is no good. */
static bool accept_code(struct request_context *context, const char *code)
{
    const char *key = site_holder(context->site, SESSION_LINK, code);
    if (!key) {
        CONTEXT_REFUSE(context, ERROR_REFUSED, "%s",
                       code ? "this link has been used, or has expired" : "you need a link");
        return false;
    }
    snprintf(context->key.hex, sizeof(context->key.hex), "%s", key);
    doc_set_text(context->data, "code", code);
    return true;
}

static void show_invitation(struct request_context *context)
{
    doc_set(context->data, "invited", context->answer);
    context_show(context, 200, "page_sign_in.html");
}

/* Opening the link spends nothing, since mail and chat programs open links to preview them. */
static void offer(struct request_context *context)
{
    if (accept_code(context, doc_text(http_query(context->request), "code"))) {
        context_ask(context, "about", context->question, show_invitation);
    }
}

static void sign_in(struct request_context *context)
{
    const char *code = doc_text(http_form(context->request), "code");
    if (accept_code(context, code)) {
        site_end(context->site, code);
        set_cookie(context, site_issue(context->site, SESSION_COOKIE, context->key.hex).hex,
                   SESSION_SECONDS);
        context_redirect(context, "jobs");
    }
}

static void sign_out(struct request_context *context)
{
    const char *secret = http_cookie(context->request, context->site->cookie);
    if (secret) {
        site_end(context->site, secret);
    }
    set_cookie(context, "", 0);
    context_redirect(context, "jobs");
}

const struct page SIGN_IN_PAGES[] = {
    {"GET", "/login", PAGE_ANYBODY, .finish = offer, .title = "Sign in"},
    {"POST", "/login", PAGE_ANYBODY, .finish = sign_in},
    {"POST", "/logout", PAGE_MEMBERS, .finish = sign_out},
    {0},
};
