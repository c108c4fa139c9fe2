#include "coordinator/history/url.h"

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
    const char *at = memrchr(authority, '@', strcspn(authority, "/"));
    return at ? at + 1 : authority;
}

char *url_public(const char *url)
{
    const char *authority = after_scheme(url);
    return authority == url ? text_copy(url)
                            : text_format("%.*s%s", (int)(authority - url), url, host_of(url));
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
