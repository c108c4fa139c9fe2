#include "coordinator/web/web.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/alerts/alert.h"
#include "coordinator/report/assets.h"
#include "coordinator/web/address.h"
#include "coordinator/web/gate.h"

enum {
    MAX_BODY_BYTES = 1 << 20,
    /* A form may spell each byte with three. */
    MAX_ALERT_BODY_BYTES = 3 * ALERT_MAX_BYTES + MAX_BODY_BYTES,
    /* Behind a proxy all visitors share an address, and a live page asks every second. */
    REQUESTS_PER_MINUTE = 30000,
    MAX_STRANGER_BODY_BYTES = 4096,
};

static void send_asset(struct visit *visit)
{
    static const char *const TYPES[][2] = {{".css", "text/css; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    const char *name = http_path(visit->request) + strlen("/assets/");
    const char *text = assets_text(name);
    for (size_t at = 0; text && at < COUNT_OF(TYPES); at++) {
        if (text_ends(name, TYPES[at][0])) {
            char *tag = text_format("\"%s\"", hash_bytes(text, strlen(text)).hex);
            bool known = text_equal(http_header(visit->request, "if-none-match"), tag);
            http_add_header(visit->request, "ETag", tag);
            free(tag);
            visit_send(visit, known ? 304 : 200, TYPES[at][1], known ? "" : text);
            return;
        }
    }
    VISIT_REFUSE(visit, ERROR_NOT_FOUND, "there is no such file");
}

static void go_home(struct visit *visit)
{
    visit_redirect(visit, "jobs");
}

static void tell_not_found(struct visit *visit)
{
    VISIT_REFUSE(visit, ERROR_NOT_FOUND, "nothing answers %s at this address",
                 http_method(visit->request));
}

static const struct page OTHER_PAGES[] = {
    {"GET", "/assets/*", PAGE_ANYBODY, .finish = send_asset},
    {"GET", "/", PAGE_ANYBODY, .finish = go_home},
    {0},
};

static const struct page NO_PAGE = {.finish = tell_not_found};

static const struct page *find_page(const struct http_request *request, struct doc *question)
{
    static const struct page *const TABLES[] = {JOB_PAGES,     LAB_PAGES, FORM_PAGES, ALERT_PAGES,
                                                SIGN_IN_PAGES, API_PAGES, OTHER_PAGES};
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

static void serve_page(struct visit *visit)
{
    const struct page *page = visit->page;
    doc_set(visit->data, "me", visit->answer);
    doc_set_text(visit->data, "title", page->title);
    if (page->section) {
        doc_set_flag(doc_set_map(visit->data, "section"), page->section, true);
    }
    if (!page->request) {
        page->finish(visit);
    } else if (address_read_query(http_query(visit->request), visit->question, &visit->error)) {
        visit_ask(visit, page->request, visit->question, page->finish);
    } else {
        visit_fail(visit);
    }
}

static void handle(struct http_request *request, void *context)
{
    struct visit *visit = visit_new(context, request);
    visit->page = find_page(request, visit->question);
    if (!gate_admit(visit, &visit->error)) {
        visit_fail(visit);
    } else if (visit->page->access == PAGE_ANYBODY) {
        serve_page(visit);
    } else {
        /* Asked at every visit, so that a revoked key is out at once. */
        visit_ask(visit, "about", visit->question, serve_page);
    }
}

/* Strangers cannot fill the server's memory with bodies that would be refused anyway. */
static void screen(struct http_request *request, void *context)
{
    const char *length = http_header(request, "content-length");
    bool small = !http_header(request, "transfer-encoding") &&
                 (!length || strtoull(length, NULL, 10) <= MAX_STRANGER_BODY_BYTES);
    if (!small && !gate_holder(context, request)) {
        struct visit *visit = visit_new(context, request);
        VISIT_REFUSE(visit, ERROR_REFUSED, "sign in, then send it again");
    }
}

struct site *web_new(struct http_server *server, struct web_host host, const struct doc *passes)
{
    struct site *site = memory_new(sizeof(*site));
    site->host = host;
    site->passes = passes ? doc_copy(passes) : doc_new_map();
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
        doc_free(site->passes);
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
    struct hash secret = site_issue(site, token ? PASS_TOKEN : PASS_LINK, key);
    doc_set_text(invitation, "url", url);
    if (token) {
        doc_set_text(invitation, "token", secret.hex);
    } else {
        doc_set_format(invitation, "link", "%slogin?code=%s", url, secret.hex);
    }
    doc_set_integer(invitation, "seconds", token ? PASS_SECONDS : PASS_LINK_SECONDS);
    return invitation;
}
