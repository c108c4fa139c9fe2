#include "coordinator/server/web/web.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/alerts/alert.h"
#include "coordinator/report/assets.h"
#include "coordinator/server/web/address.h"
#include "coordinator/server/web/pages.h"

enum {
    MAX_BODY_BYTES = 1 << 20,
    /* A form may spell each byte with three. */
    MAX_ALERT_BODY_BYTES = 3 * ALERT_MAX_BYTES + MAX_BODY_BYTES,
    /* Behind a proxy all visitors share an address, and a live page asks every second. */
    REQUESTS_PER_MINUTE = 30000,
    MAX_RESULTS_BODY_BYTES = 15 << 20,
    MAX_STRANGER_BODY_BYTES = 4096,
};

const struct doc *site_settings(const struct site *site)
{
    return site->host.settings ? site->host.settings(site->host.context) : NULL;
}

static void save(const struct site *site)
{
    if (site->host.save) {
        site->host.save(site->host.context, site->sessions);
    }
}

struct hash site_issue(struct site *site, enum session_kind kind, const char *key)
{
    struct hash secret = sessions_issue(site->sessions, kind, key, clock_unix_ms());
    save(site);
    return secret;
}

const char *site_holder(const struct site *site, enum session_kind kind, const char *secret)
{
    return sessions_holder(site->sessions, kind, secret, clock_unix_ms());
}

void site_end(struct site *site, const char *secret)
{
    sessions_end(site->sessions, secret);
    save(site);
}

void site_end_all(struct site *site, const char *key)
{
    sessions_end_all(site->sessions, key);
    save(site);
}

static const char *token_holder(const struct site *site, const struct http_request *request)
{
    return site_holder(site, SESSION_TOKEN, http_bearer_token(request));
}

/* The key that the request's token or cookie stands for, or NULL. Borrowed from the site. */
static const char *signed_in_key(const struct site *site, const struct http_request *request)
{
    const char *key = token_holder(site, request);
    return key ? key : site_holder(site, SESSION_COOKIE, http_cookie(request, site->cookie));
}

static bool from_elsewhere(const struct http_request *request)
{
    const char *source = http_header(request, "sec-fetch-site");
    return source && !text_equal(source, "same-origin") && !text_equal(source, "none");
}

/* Hashes are compared, so the time taken tells nothing about the proof. */
static bool has_proof(struct request_context *context)
{
    const char *given = doc_text_or(http_form(context->request), "proof", "");
    const char *wanted = doc_text(context->data, "proof");
    return text_equal(hash_bytes(given, strlen(given)).hex, hash_bytes(wanted, strlen(wanted)).hex);
}

static bool admit_stranger(const struct request_context *context, struct error *error)
{
    if (http_bearer_token(context->request) && text_starts(http_path(context->request), "/api/")) {
        return error_set(error, ERROR_REFUSED,
                         "the token is unknown or has expired; `culprit login --token` gives one");
    }
    return (context->page->access == PAGE_READERS &&
            doc_flag(site_settings(context->site), "public")) ||
           error_set(error, ERROR_REFUSED, "you are not signed in");
}

/* Sets the request's `key`, and `proof` in its data. Refuses what the page is not open to, and a
 * POST that another site may have made a browser send. */
static bool authorize(struct request_context *context, struct error *error)
{
    struct http_request *request = context->request;
    bool changes = text_equal(http_method(request), "POST");
    if (changes && from_elsewhere(request)) {
        return error_set(error, ERROR_DENIED, "another site sent this form; nothing was done");
    }
    if (context->page->access == PAGE_ANYBODY) {
        return true;
    }
    const char *key = signed_in_key(context->site, request);
    if (!key) {
        return admit_stranger(context, error);
    }
    snprintf(context->key.hex, sizeof(context->key.hex), "%s", key);
    if (token_holder(context->site, request)) {
        return true;
    }
    doc_set_text(context->data, "proof",
                 sessions_form_proof(http_cookie(request, context->site->cookie)).hex);
    return !changes || has_proof(context) ||
           error_set(error, ERROR_DENIED,
                     "the form is not from this sign-in; go back, load it again and resend it");
}

static void send_asset(struct request_context *context)
{
    static const char *const TYPES[][2] = {{".css", "text/css; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    const char *name = http_path(context->request) + strlen("/assets/");
    const char *text = assets_text(name);
    for (size_t at = 0; text && at < COUNT_OF(TYPES); at++) {
        if (text_ends(name, TYPES[at][0])) {
            char *tag = text_format("\"%s\"", hash_bytes(text, strlen(text)).hex);
            bool known = text_equal(http_header(context->request, "if-none-match"), tag);
            http_add_header(context->request, "ETag", tag);
            free(tag);
            context_send(context, known ? 304 : 200, TYPES[at][1], known ? "" : text);
            return;
        }
    }
    CONTEXT_REFUSE(context, ERROR_NOT_FOUND, "there is no such file");
}

static void go_home(struct request_context *context)
{
    context_redirect(context, "jobs");
}

static void tell_not_found(struct request_context *context)
{
    CONTEXT_REFUSE(context, ERROR_NOT_FOUND, "nothing answers %s at this address",
                   http_method(context->request));
}

static const struct page OTHER_PAGES[] = {
    {"GET", "/assets/*", PAGE_ANYBODY, .finish = send_asset},
    {"GET", "/", PAGE_ANYBODY, .finish = go_home},
    {0},
};

static const struct page NO_PAGE = {.finish = tell_not_found};

static const struct page *find_page(const struct http_request *request, struct doc *question)
{
    static const struct page *const TABLES[] = {JOB_PAGES,  LAB_PAGES,   HISTORY_PAGES,
                                                FORM_PAGES, ALERT_PAGES, SIGN_IN_PAGES,
                                                API_PAGES,  OTHER_PAGES};
    for (size_t at = 0; at < COUNT_OF(TABLES); at++) {
        for (const struct page *page = TABLES[at]; page->path; page++) {
            if (text_equal(page->method, http_method(request)) &&
                address_matches(page->path, http_path(request), question)) {
                return page;
            }
        }
    }
    return &NO_PAGE;
}

static void serve_page(struct request_context *context)
{
    const struct page *page = context->page;
    doc_set(context->data, "me", context->answer);
    doc_set_text(context->data, "title", page->title);
    if (page->section) {
        doc_set_flag(doc_set_map(context->data, "section"), page->section, true);
    }
    if (!page->request) {
        page->finish(context);
    } else if (address_read_query(http_query(context->request), context->question,
                                  &context->error)) {
        context_ask(context, page->request, context->question, page->finish);
    } else {
        context_fail(context);
    }
}

static void handle(struct http_request *request, void *site)
{
    struct request_context *context = context_new(site, request);
    context->page = find_page(request, context->question);
    if (!authorize(context, &context->error)) {
        context_fail(context);
    } else if (context->page->access == PAGE_ANYBODY) {
        serve_page(context);
    } else {
        /* Asked for every page, so that a revoked key is out at once. */
        context_ask(context, "about", context->question, serve_page);
    }
}

/* Strangers cannot fill the server's memory with bodies that would be refused anyway. */
static void screen(struct http_request *request, void *site)
{
    const char *length = http_header(request, "content-length");
    bool small = !http_header(request, "transfer-encoding") &&
                 (!length || strtoull(length, NULL, 10) <= MAX_STRANGER_BODY_BYTES);
    if (!small && !signed_in_key(site, request)) {
        struct request_context *context = context_new(site, request);
        CONTEXT_REFUSE(context, ERROR_REFUSED, "sign in, then send it again");
    }
}

struct site *web_new(struct http_server *server, struct web_host host, const struct doc *sessions)
{
    struct site *site = memory_new(sizeof(*site));
    site->host = host;
    site->sessions = sessions ? doc_copy(sessions) : doc_new_map();
    site->port = http_server_port(server);
    snprintf(site->cookie, sizeof(site->cookie), "culprit-%hu", (unsigned short)site->port);

    struct http_route route = {"GET",
                               "/",
                               .prefix = true,
                               .requests_per_minute = REQUESTS_PER_MINUTE,
                               .handle = handle,
                               .context = site};
    http_server_add(server, route);
    route.method = "POST";
    route.screen = screen;
    route.max_body_bytes = MAX_BODY_BYTES;
    http_server_add(server, route);
    route.path = "/api/v1/record";
    route.max_body_bytes = MAX_RESULTS_BODY_BYTES;
    http_server_add(server, route);
    route.path = "/new/alert";
    route.max_body_bytes = MAX_ALERT_BODY_BYTES;
    http_server_add(server, route);
    /* Or the longer path would take the form's own page for a wrong method. */
    route.method = "GET";
    route.max_body_bytes = 0;
    http_server_add(server, route);
    return site;
}

void web_free(struct site *site)
{
    if (site) {
        doc_free(site->sessions);
        free(site);
    }
}

char *web_url(const struct site *site, const char *address)
{
    const char *url = doc_text(site_settings(site), "url");
    if (url) {
        return text_format("%s%s", url, text_ends(url, "/") ? "" : "/");
    }
    char name[HOST_NAME_MAX + 1] = {0};
    bool everywhere = text_starts(address, "0.0.0.0:") || text_starts(address, "*:") ||
                      text_starts(address, "[::]:");
    if (everywhere && gethostname(name, sizeof(name) - 1) == 0) {
        return text_format("http://%s:%d/", name, site->port);
    }
    return text_format("http://%.*s:%d/", (int)(strrchr(address, ':') - address), address,
                       site->port);
}

struct doc *web_invite(struct site *site, const char *url, const char *key, bool token)
{
    struct doc *invitation = doc_new_map();
    struct hash secret = site_issue(site, token ? SESSION_TOKEN : SESSION_LINK, key);
    doc_set_text(invitation, "url", url);
    if (token) {
        doc_set_text(invitation, "token", secret.hex);
    } else {
        doc_set_format(invitation, "link", "%slogin?code=%s", url, secret.hex);
    }
    doc_set_integer(invitation, "seconds", token ? SESSION_SECONDS : SESSION_LINK_SECONDS);
    return invitation;
}
