/* A post is a text that someone put on a forge, and whether the lab listens to it. No I/O. */
#ifndef COORDINATOR_SERVER_FORGE_POST_H
#define COORDINATOR_SERVER_FORGE_POST_H

#include "coordinator/server/forge/kind.h"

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
    int64_t time; /* When it was written. */
    const char *text;
    const struct doc *issue; /* That it stands in, or NULL. */
    const char *author;
    const char *sender; /* Who caused the event; the author, when polling. */
    bool edited;        /* The text may have changed since its author wrote it. */
};

/* False for the events and actions that bring no post. */
bool post_from_event(const struct forge_kind *kind, const char *event, const struct doc *payload,
                     struct post *post);

/* From the API's lists. `item` is the issue itself, or a comment on it. */
bool post_from_issue(const char *repo, const struct doc *issue, const struct doc *item,
                     struct post *post);

/* What is worth storing of a post, by the `senders` and `people` of the forge's settings:
 * {repo, place, source, text} for what may be an alert. A command also has {command, id, author},
 * on a pull request its `time` and the number as `pull`, and its `text` is the issue's. NULL if the
 * lab does not listen to it. */
struct doc *post_admit(const struct post *post, const struct doc *settings);

/* What is worth storing of an event `pull_request`: {repo, place, source, pull, head, labels, the
 * label that was `added`, author, and whether `by_person` and `labeling`}. NULL for an action that
 * changes neither head nor labels. */
struct doc *post_of_pull(const struct forge_kind *kind, const struct doc *payload,
                         const struct doc *settings);

#endif
