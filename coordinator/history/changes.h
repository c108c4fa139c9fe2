/* The files of a commit, and what it changes in them. What cannot be read, as in a partial clone,
 * is passed over. */
#ifndef COORDINATOR_HISTORY_CHANGES_H
#define COORDINATOR_HISTORY_CHANGES_H

#include "coordinator/analysis/profile/relevance.h"
#include "coordinator/history/history.h"

enum {
    CHANGES_MAX_FILE_BYTES = 1 << 20 /* Larger files count as binary. */
};

struct file_change {
    const char *path;
    bool is_submodule;
    bool was_read;             /* If not, the rest is empty. */
    struct span before, after; /* Empty for a file that is absent. */
    struct hunk *hunks;
    size_t hunk_count;
};

struct change_visitor {
    bool (*wants_text)(void *context, const char *path);
    bool (*visit)(void *context, struct file_change *change); /* False ends the walk. */
    void *context;
    bool with_hunks;
};

/* Visits the files that differ between two commits of a line. With `before` NULL, that is all. */
void changes_each(struct history *history, const char *before, const char *after,
                  const struct change_visitor *visitor);

#endif
