/* A first recipe for a project, from the files that it has. */
#ifndef COORDINATOR_CONFIG_RECIPE_STARTER_H
#define COORDINATOR_CONFIG_RECIPE_STARTER_H

#include "common/doc.h"

struct starter {
    const char *folder;
    const char *workdir;        /* That folder, from the top of its repository; "" for the top. */
    const char *bench, *format; /* The user's, or NULL. */
    bool (*is_committed)(void *context, const char *path_from_top);
    void *context;

    /* Out. */
    struct buffer text;
    const char *kind;     /* "a Go module" */
    const char *question; /* What the recipe lacks, or NULL. */
};

void starter_write(struct starter *starter);

#endif
