/* A post is a text that someone put on GitHub, and whether the lab listens to it. No I/O. */
#ifndef COORDINATOR_SERVER_FORGE_POST_H
#define COORDINATOR_SERVER_FORGE_POST_H

#include "common/doc.h"

/* How the lab's own comments begin. */
#define POST_MARKER "<!-- culprit:"

enum {
    POST_PLACE_BYTES = 64
};

/* Borrows from the documents that it was made of. */
struct post {
    const char *repo;             /* OWNER/NAME, safe in a URL. */
    char place[POST_PLACE_BYTES]; /* Where to answer: issues/NUMBER or commits/ID. */
    int64_t id;
    const char *text;
    const struct doc *issue; /* That it stands in, or NULL. */
    const char *author;
    const char *sender; /* Who caused the event; the author, when polling. */
    bool edited;        /* The text may have changed since its author wrote it. */
};

/* False for the events and actions that bring no post. */
bool post_from_event(const char *event, const struct doc *payload, struct post *post);

/* From the API's lists. `item` is the issue itself, or a comment on it. */
bool post_from_issue(const char *repo, const struct doc *issue, const struct doc *item,
                     struct post *post);

/* What is worth storing of a post, by the `senders` and `people` of the `github` settings:
 * {repo, place, source, text} for what may be an alert. A command also has {command, id, author},
 * and its `text` is the issue's. NULL if the lab does not listen to it. */
struct doc *post_admit(const struct post *post, const struct doc *settings);

#endif
