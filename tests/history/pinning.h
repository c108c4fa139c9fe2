/* Shared by the history's tests. Mirrors lie in the scratch folder. */
#ifndef TESTS_HISTORY_PINNING_H
#define TESTS_HISTORY_PINNING_H

#include "coordinator/history/history.h"
#include "coordinator/history/source.h"
#include "tests/support/repository.h"

/* The mirror of a user's own repository, pinned from `base` to `tip`. */
struct history_origin pinning_origin(const struct repository *repository);

/* Two commits, which point `lib` at the first and the last of three. */
struct repository *pinning_with_a_submodule(void);

/* The caller frees it. */
struct history *pinning_history(const struct repository *repository,
                                const struct doc *ignore_paths);

/* The line between two commits, by their numbers. */
struct search_line pinning_range(struct history *history, const struct repository *repository,
                                 int baseline, int compare);

#endif
