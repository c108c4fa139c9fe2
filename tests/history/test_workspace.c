#include "common/memory.h"
#include "coordinator/history/workspace.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static struct workspace *open_folder(const char *name)
{
    struct error error = {0};
    struct workspace *workspace = workspace_open(scratch_path("%s", name), &error);
    ASSERT_OK(workspace);
    return workspace;
}

static const struct {
    const char *set_up, *baseline, *compare, *message;
} BAD_RANGES[] = {
    {"git clone -q repo work", "tip", "main", "the range is empty"},
    {"git clone -q repo work", "tip", "base", "`base..tip`"},
    {"git clone -q repo work", "bsae", "tip", "did you mean 'base'"},
    {"git clone -q repo work", "tip:cost", "tip", "is not a commit"},
    {"git clone -q repo work && cd work && git checkout -q -b side base && commit", "side", "tip",
     "`side...tip`"},
    {"git clone -q repo work && cd work && git checkout -q --orphan other && commit", "other",
     "tip", "unrelated"},
    {"git clone -q --depth 2 \"file://$PWD/repo\" work", "HEAD~4", "HEAD", "--unshallow"},
    {"git clone -q --depth 2 \"file://$PWD/repo\" work && "
     "git -C work fetch -q --depth 1 origin tag base",
     "base", "HEAD", "--unshallow"},
};

TEST_ROUNDS(a_bad_range_says_what_to_do, COUNT_OF(BAD_RANGES))
{
    repository_with_step("repo", 6, 3);
    shell_must("commit() { git commit -q --allow-empty -m new; }; %s", BAD_RANGES[_i].set_up);
    struct workspace *workspace = open_folder("work");
    struct revision_range range = {.baseline = BAD_RANGES[_i].baseline,
                                   .compare = BAD_RANGES[_i].compare};
    struct commit_id baseline;
    struct commit_id compare;
    struct error error = {0};
    ck_assert(!workspace_resolve_range(workspace, range, &baseline, &compare, &error));
    ck_assert_int_eq(error.kind, ERROR_INPUT);
    ASSERT_CONTAINS(error.message, BAD_RANGES[_i].message);
    workspace_free(workspace);
}

TEST(a_malformed_commit_is_not_mistaken_for_a_shallow_clone)
{
    repository_with_step("repo", 3, 2);
    const char *malformed =
        shell_must("cd repo && git cat-file commit tip | sed '/^author/s/[<>]//g' | "
                   "git hash-object -t commit -w --literally --stdin");
    const char *child = shell_must("git -C repo commit-tree -m next -p %s tip:", malformed);
    struct workspace *workspace = open_folder("repo");
    struct commit_id ends[2];
    struct error error = {0};
    ck_assert(!workspace_resolve_range(
        workspace, (struct revision_range){.baseline = "base", .compare = child}, &ends[0],
        &ends[1], &error));
    ck_assert_int_eq(error.kind, ERROR_FAILED);
    ASSERT_CONTAINS(error.message, shell_must("echo through %.12s", malformed));
    workspace_free(workspace);
}

TEST(extensions_that_do_not_affect_reading_are_accepted)
{
    repository_with_step("repo", 3, 2);
    shell_must("cd repo && git config core.repositoryFormatVersion 1 && printf '[extensions]\\n"
               "preciousObjects = true\\nrelativeWorktrees = true\\n' >>.git/config");
    workspace_free(open_folder("repo"));
}

TEST(any_syntax_names_a_commit)
{
    struct repository *repository = repository_with_step("repo", 6, 3);
    struct workspace *workspace = open_folder("repo");
    const char *const revisions[] = {"HEAD~3", "@~3", "tip^^^", ":/Slow it", "main~3^{commit}"};
    for (size_t i = 0; i < COUNT_OF(revisions); i++) {
        struct commit_id commit;
        struct error error = {0};
        ASSERT_OK(workspace_resolve(workspace, revisions[i], &commit, &error));
        ck_assert_str_eq(commit.hex, repository_id(repository, 3));
    }
    workspace_free(workspace);
}

TEST(only_edits_of_tracked_files_count)
{
    repository_with_step("repo", 3, 2);
    struct workspace *workspace = open_folder("repo");
    scratch_write("repo/untracked", "new");
    ck_assert(!workspace_has_edits(workspace));
    scratch_write("repo/cost", "edited");
    ck_assert(workspace_has_edits(workspace));
    workspace_free(workspace);
}

TEST(a_folder_outside_any_repository_is_told_so)
{
    struct error error = {0};
    ck_assert_ptr_null(workspace_open("/", &error));
    ASSERT_CONTAINS(error.message, "--repo");
}

TEST(a_reversed_range_from_the_merge_base_is_called_reversed)
{
    repository_with_step("repo", 3, 2);
    struct workspace *workspace = open_folder("repo");
    struct revision_range range = {.baseline = "tip", .compare = "base", .merge_base = true};
    struct commit_id ends[2];
    struct error error = {0};
    ck_assert(!workspace_resolve_range(workspace, range, &ends[0], &ends[1], &error));
    ASSERT_CONTAINS(error.message, "reversed");
    workspace_free(workspace);
}
