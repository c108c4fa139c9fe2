#include <stdio.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/web/pages.h"

static void set_cookie(struct visit *visit, const char *secret, int seconds)
{
    bool secure = text_starts(doc_text(site_settings(visit->site), "url"), "https:");
    /* Lax, or a link in a comment would never arrive signed in. With no Path it goes for the
     * folder of /login, which is the site's root wherever a proxy has put that. */
    char *cookie = text_format("%s=%s; Max-Age=%d; HttpOnly; SameSite=Lax%s", visit->site->cookie,
                               secret, seconds, secure ? "; Secure" : "");
    http_add_header(visit->request, "Set-Cookie", cookie);
    free(cookie);
}

/* Ends the visit if the code is no good. */
static bool accept_code(struct visit *visit, const char *code)
{
    const char *key = site_holder(visit->site, PASS_LINK, code);
    if (!key) {
        VISIT_REFUSE(visit, ERROR_REFUSED, "%s",
                     code ? "this link has been used, or has expired" : "you need a link");
        return false;
    }
    snprintf(visit->key.hex, sizeof(visit->key.hex), "%s", key);
    doc_set_text(visit->data, "code", code);
    return true;
}

static void show_invitation(struct visit *visit)
{
    doc_set(visit->data, "invited", visit->answer);
    visit_show(visit, 200, "page_sign_in.html");
}

/* Opening the link spends nothing, since mail and chat programs open links to preview them. */
static void offer(struct visit *visit)
{
    if (accept_code(visit, doc_text(http_query(visit->request), "code"))) {
        visit_ask(visit, "about", visit->question, show_invitation);
    }
}

static void sign_in(struct visit *visit)
{
    const char *code = doc_text(http_form(visit->request), "code");
    if (accept_code(visit, code)) {
        site_end(visit->site, code);
        set_cookie(visit, site_issue(visit->site, PASS_SESSION, visit->key.hex).hex, PASS_SECONDS);
        visit_redirect(visit, "jobs");
    }
}

static void sign_out(struct visit *visit)
{
    const char *secret = http_cookie(visit->request, visit->site->cookie);
    if (secret) {
        site_end(visit->site, secret);
    }
    set_cookie(visit, "", 0);
    visit_redirect(visit, "jobs");
}

const struct page SIGN_IN_PAGES[] = {
    {"GET", "/login", PAGE_ANYBODY, .finish = offer, .title = "Sign in"},
    {"POST", "/login", PAGE_ANYBODY, .finish = sign_in},
    {"POST", "/logout", PAGE_MEMBERS, .finish = sign_out},
    {0},
};
