/* What differs between the forges. All else in this folder speaks GitHub's dialect of REST and of
 * webhooks, which the others share. */
#ifndef COORDINATOR_SERVER_FORGE_KIND_H
#define COORDINATOR_SERVER_FORGE_KIND_H

#include "common/doc.h"

struct forge_kind {
    const char *name; /* Its key in lab.yaml. */
    const char *hook_path;
    const char *page_size;       /* The query that asks for the largest page. */
    bool lists_by_change;        /* It can list issues by their last change, oldest first. */
    const char *pulls_of_commit; /* What follows a commit's path to find its pull request. */
    const char *pushed;          /* A repository's member that has the time of its last push. */
    const char *actions[4][2];   /* Its words for an event's action, each with GitHub's. */
};

enum {
    FORGE_KIND_COUNT = 2
};

extern const struct forge_kind FORGE_KINDS[FORGE_KIND_COUNT];

/* That of a stored post or thread. One that names none is GitHub's. */
const struct forge_kind *forge_kind_of(const struct doc *stored);

/* That of a project: the one that it names, or else the first that the lab has; or NULL. */
const struct forge_kind *forge_kind_for(const struct doc *settings, const struct doc *project);

const char *forge_action(const struct forge_kind *kind, const struct doc *payload);

/* Seconds since 1970, or 0. The text may be NULL. */
int64_t forge_parse_time(const char *text);

struct forge_time {
    char text[32];
};
struct forge_time forge_format_time(int64_t seconds);

#endif
