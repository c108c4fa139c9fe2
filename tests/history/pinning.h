/* Shared by the history's tests. Mirrors lie in the scratch folder. */
#ifndef TESTS_HISTORY_PINNING_H
#define TESTS_HISTORY_PINNING_H

#include "coordinator/history/history.h"
#include "coordinator/history/source.h"
#include "tests/support/repository.h"

/* The name of the mirror of a user's own repository, pinned from `base` to `tip`. */
const char *pinning_mirror(const struct repository *repository);

/* The caller frees it. */
struct history *pinning_history(const struct repository *repository,
                                const struct doc *ignore_paths);

/* The line between two commits, by their numbers. */
struct search_line pinning_range(struct history *history, const struct repository *repository,
                                 int baseline, int compare);

#endif
