/* The calls that keep one comment, and only one, on a forge for a thread; or for a regression's,
 * one issue. No I/O.
 *
 * A forge cannot create a comment "unless it exists". So each attempt is counted as a doubt before
 * it is made, and while a doubt is open the comments are searched for the thread's marker before
 * another is created. An attempt that lands after that search is found by a later one and removed.
 */
#ifndef COORDINATOR_SERVER_FORGE_COMMENT_SYNC_H
#define COORDINATOR_SERVER_FORGE_COMMENT_SYNC_H

#include "coordinator/server/forge/api.h"

enum comment_sync_kind {
    COMMENT_SYNC_NONE,
    COMMENT_SYNC_SEARCH,
    COMMENT_SYNC_CREATE,
    COMMENT_SYNC_EDIT,
    COMMENT_SYNC_REMOVE,
};

/* One visit to a thread. Start from {0} and set the first four. */
struct comment_sync {
    char *text;      /* What the comment should say. */
    char *title;     /* Of an issue; NULL for a comment. */
    bool closed;     /* The issue should be. */
    int64_t late_ms; /* How long after an attempt it may still land. */

    enum comment_sync_kind kind; /* Of the latest call. */
    char *path;
    int64_t pages_searched;
    bool searched;
    char *author;       /* Of the thread's comment. */
    struct doc *extras; /* The ids of its doubles. */
};

void comment_sync_clear(struct comment_sync *comment_sync);

/* Chooses the next call. Before COMMENT_SYNC_CREATE is made, the changed thread must be on disk.
 * A thread that is left with doubts needs another visit at its `landed_ms`. */
enum comment_sync_kind comment_sync_next(struct comment_sync *comment_sync, struct doc *thread,
                                         int64_t now_ms);

const char *comment_sync_method(const struct comment_sync *comment_sync);

struct doc *
comment_sync_body(const struct comment_sync *comment_sync); /* Or NULL. The caller frees it. */

/* Notes the call's answer in both. False if the visit cannot go on. */
bool comment_sync_answered(struct comment_sync *comment_sync, struct doc *thread,
                           const struct api_answer *answer);

#endif
