/* The calls that keep one comment, and only one, on GitHub for a thread. No I/O.
 *
 * GitHub cannot create a comment "unless it exists". So each attempt is counted as a doubt before
 * it is made, and while a doubt is open the comments are searched for the thread's marker before
 * another is created. An attempt that lands after that search is found by a later one and removed.
 */
#ifndef COORDINATOR_GITHUB_ERRAND_H
#define COORDINATOR_GITHUB_ERRAND_H

#include "coordinator/github/api.h"

enum errand_kind {
    ERRAND_NONE,
    ERRAND_SEARCH,
    ERRAND_CREATE,
    ERRAND_EDIT,
    ERRAND_REMOVE,
};

/* One visit to a thread. Start from {0} and set the first two. */
struct errand {
    char *text;      /* What the comment should say. */
    int64_t late_ms; /* How long after an attempt it may still land. */

    enum errand_kind kind; /* Of the latest call. */
    char *path;
    int64_t pages_searched;
    bool searched;
    char *author;       /* Of the thread's comment. */
    struct doc *extras; /* The ids of its doubles. */
};

void errand_clear(struct errand *errand);

/* Chooses the next call. Before ERRAND_CREATE is made, the changed thread must be on disk.
 * A thread that is left with doubts needs another visit at its `landed_ms`. */
enum errand_kind errand_next(struct errand *errand, struct doc *thread, int64_t now_ms);

const char *errand_method(const struct errand *errand);

/* Notes the call's answer in both. False if the visit cannot go on. */
bool errand_answered(struct errand *errand, struct doc *thread, const struct api_answer *answer);

#endif
