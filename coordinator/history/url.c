#include "coordinator/history/url.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/history/workspace.h"

static const struct {
    const char *host_part;
    const char *route;
} FORGES[] = {
    {"github", "/commit/"},   {"gitlab", "/-/commit/"}, {"bitbucket.org", "/commits/"},
    {"codeberg", "/commit/"}, {"gitea", "/commit/"},
};

static const char *after_scheme(const char *url)
{
    const char *slashes = strstr(url, "://");
    return slashes ? slashes + strlen("://") : url;
}

static const char *host_of(const char *url)
{
    const char *authority = after_scheme(url);
    size_t size = strcspn(authority, "/");
    const char *at = memrchr(authority, '@', size);
    const char *colon = authority != url && *authority != '[' ? memchr(authority, ':', size) : NULL;
    /* What follows the colon is no port, so it is a password whose slash was not escaped. */
    if (!at && colon && colon + 1 + strspn(colon + 1, "0123456789") != authority + size) {
        at = strchr(colon, '@');
    }
    return at ? at + 1 : authority;
}

char *url_public(const char *url)
{
    const char *authority = after_scheme(url);
    return authority == url ? text_copy(url)
                            : text_format("%.*s%s", (int)(authority - url), url, host_of(url));
}

static bool is_http(const char *url)
{
    return strncasecmp(url, "http://", strlen("http://")) == 0 ||
           strncasecmp(url, "https://", strlen("https://")) == 0;
}

char *url_without_secret(const char *url)
{
    const char *authority = after_scheme(url);
    const char *host = host_of(url);
    if (is_http(url) || authority == url || host == authority) {
        return url_public(url);
    }
    return text_format("%.*s@%s", (int)(authority - url + strcspn(authority, ":@")), url, host);
}

static char *decode(const char *start, const char *end)
{
    char *decoded = curl_easy_unescape(NULL, start, (int)(end - start), NULL);
    /* To libcurl a length of 0 means all that follows. */
    char *text = text_copy(decoded && end > start ? decoded : "");
    curl_free(decoded);
    return text;
}

struct url_login url_login(const char *url)
{
    if (!url || !is_http(url) || host_of(url) == after_scheme(url)) {
        return (struct url_login){0};
    }
    const char *user = after_scheme(url);
    const char *host = host_of(url);
    const char *colon = memchr(user, ':', (size_t)(host - user));
    return (struct url_login){
        .site = text_format("%.*s%.*s", (int)(user - url), url, (int)strcspn(host, "/"), host),
        .user = decode(user, colon ? colon : host - 1),
        .password = colon ? decode(colon + 1, host - 1) : NULL,
    };
}

void url_login_clear(struct url_login *login)
{
    free(login->site);
    free(login->user);
    free(login->password);
    *login = (struct url_login){0};
}

char *url_resolve(const char *parent, const char *url)
{
    if (!text_starts(url, "./") && !text_starts(url, "../")) {
        return text_copy(url);
    }
    size_t kept = strlen(parent) - text_ends(parent, "/");
    size_t floor = (size_t)(host_of(parent) - parent);
    floor += workspace_is_url(parent) ? strcspn(parent + floor, ":/") : 0;
    for (; text_starts(url, "./") || text_starts(url, "../"); url = strchr(url, '/') + 1) {
        while (url[1] == '.' && kept > floor && parent[--kept] != '/') {
        }
    }
    bool after_colon = kept == floor && parent[kept] == ':';
    return text_format("%.*s%s%s", (int)kept, parent, after_colon ? ":" : "/", url);
}

char *url_commit_page(const char *url)
{
    if (!url || !workspace_is_url(url)) {
        return NULL;
    }
    const char *host = host_of(url);
    size_t name_size = strcspn(host, ":/");
    size_t authority_size = after_scheme(url) == url ? name_size : strcspn(host, "/");
    if (!host[authority_size]) {
        return NULL;
    }
    const char *path = host + authority_size + 1;
    int path_size = (int)strlen(path) - text_ends(path, "/");
    path_size -= text_ends(path, ".git") || text_ends(path, ".git/") ? (int)strlen(".git") : 0;
    /* The port of an SSH address is not the web site's. */
    int host_size = (int)(text_starts(url, "http") ? authority_size : name_size);
    for (size_t i = 0; i < COUNT_OF(FORGES); i++) {
        if (memmem(host, name_size, FORGES[i].host_part, strlen(FORGES[i].host_part))) {
            return text_format("%s://%.*s/%.*s%s", text_starts(url, "http:") ? "http" : "https",
                               host_size, host, path_size, path, FORGES[i].route);
        }
    }
    return NULL;
}
