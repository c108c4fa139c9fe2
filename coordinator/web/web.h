/* The web pages and the JSON API of docs/web.md. */
#ifndef COORDINATOR_WEB_WEB_H
#define COORDINATOR_WEB_WEB_H

#include "coordinator/http/server.h"
#include "coordinator/web/site.h"

/* Serves every path of the server that has no other route. `passes` is what the host saved, or
 * NULL. Free the server first. */
struct site *web_new(struct http_server *server, struct web_host host, const struct doc *passes);
void web_free(struct site *site);

/* The site's root as browsers reach it: the settings' `url`, or else by the server's HOST:PORT.
 * It ends in a slash. The caller frees it. */
char *web_url(const struct site *site, const char *address);

/* The answer to the request `login`: {url, seconds, and `link` or `token`}. The caller frees it. */
struct doc *web_invite(struct site *site, const char *url, const char *key, bool token);

#endif
