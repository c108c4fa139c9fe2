#include "tests/history/pinning.h"

#include "common/text.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

struct history_origin pinning_origin(const struct repository *repository)
{
    struct source source = {.repo = repository_path(repository), .local = true};
    struct pinned pinned = {0};
    struct error error = {0};
    ASSERT_OK(source_pin(scratch_path("mirrors"), &source,
                         (struct revision_range){.baseline = "base", .compare = "tip"}, &pinned,
                         &error));
    const char *name = scratch_keep(text_copy(pinned.repository));
    pinned_clear(&pinned);
    return (struct history_origin){.mirrors = scratch_path("mirrors"), .repository = name};
}

struct history *pinning_history(const struct repository *repository, const struct doc *ignore_paths)
{
    return history_new(pinning_origin(repository), ignore_paths);
}

struct search_line pinning_range(struct history *history, const struct repository *repository,
                                 int baseline, int compare)
{
    struct history_ends ends = {repository_id(repository, baseline),
                                repository_id(repository, compare), "old", "new"};
    struct search_line line = {0};
    struct error error = {0};
    ASSERT_OK(history_range(history, ends, &line, &error));
    return line;
}

struct repository *pinning_with_a_submodule(void)
{
    struct repository *library = repository_with_step("library", 3, 2);
    struct repository *repository = repository_new("repo");
    repository_bump(repository, library, 1);
    repository_bump(repository, library, 3);
    repository_finish(repository);
    return repository;
}
