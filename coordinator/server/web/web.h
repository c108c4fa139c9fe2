/* The web pages and the JSON API of docs/web.md. */
#ifndef COORDINATOR_SERVER_WEB_WEB_H
#define COORDINATOR_SERVER_WEB_WEB_H

#include "common/doc.h"
#include "coordinator/http/server.h"
#include "coordinator/server/web/sessions.h"

/* The host of the pages is a lab's coordinator, or a command that is connected to one. The pages
 * only ask the requests of docs/protocol.md, so they can show and do nothing that the visitor's own
 * key could not. */

/* `answer` is borrowed; without one there is an `error`. */
typedef void web_answered(void *asker, const struct doc *answer, const struct error *error);

struct web_question {
    const char *key;  /* The member's public key; NULL for a visitor of a public lab. */
    const char *type; /* Lives as long as the program. */
    const struct doc *body;
    web_answered *answered; /* Called exactly once, at once or later. */
    void *asker;
};

struct web_work {
    void (*run)(void *context); /* On any thread. */
    /* On the loop. `live` is false if the host is stopping, and then `run` may not have run. */
    void (*done)(void *context, bool live);
    void *context;
};

struct web_host {
    void (*ask)(void *context, const struct web_question *question);
    /* Optional. The `web` part of lab.yaml as it is now, borrowed. */
    const struct doc *(*settings)(void *context);
    /* Optional. Keeps the sessions over a restart. */
    void (*save)(void *context, const struct doc *sessions);
    /* Optional. Keeps slow work off the loop. */
    void (*offload)(void *context, struct web_work work);
    void *context;
    const char *sign_in_command; /* What a visitor is told to run. */
};

struct site {
    struct web_host host;
    struct doc *sessions;
    int port;
    /* Browsers do not keep the cookies of one machine's ports apart, so the name holds the port. */
    char cookie[sizeof("culprit-65535")];
};

const struct doc *site_settings(const struct site *site);

/* As in sessions.h, at the present time, and saved. */
struct hash site_issue(struct site *site, enum session_kind kind, const char *key);
const char *site_holder(const struct site *site, enum session_kind kind, const char *secret);
void site_end(struct site *site, const char *secret);
void site_end_all(struct site *site, const char *key);

/* Serves every path of the server that has no other route. `sessions` is what the host saved, or
 * NULL. Free the server first. */
struct site *web_new(struct http_server *server, struct web_host host, const struct doc *sessions);
void web_free(struct site *site);

/* The site's root as browsers reach it: the settings' `url`, or else by the server's HOST:PORT.
 * It ends in a slash. The caller frees it. */
char *web_url(const struct site *site, const char *address);

/* The answer to the request `login`: {url, seconds, and `link` or `token`}. The caller frees it. */
struct doc *web_invite(struct site *site, const char *url, const char *key, bool token);

#endif
