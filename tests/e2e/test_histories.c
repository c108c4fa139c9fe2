/* Merges and submodules, through the whole product. */
#include "tests/support/repository.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

#define BISECT "culprit bisect base tip --repo repo --state state --json "

static const char FAST[] = "work: 100 ns\n";
static const char SLOW[] = "work: 150 ns\n";

static int fork_at(struct repository *repository, int parent, const char *path, const char *text)
{
    return repository_add(repository,
                          (struct change){.parent = parent, .files = {{path, text, NULL}}});
}

static int merge(struct repository *repository, int into, int branch, const char *path,
                 const char *text)
{
    return repository_add(
        repository,
        (struct change){.parent = into, .merged = branch, .files = {{path, text, NULL}}});
}

static void assert_via(const struct doc *culprit, const char *outer, const char *inner)
{
    const struct doc *via = doc_get(culprit, "via");
    ck_assert_uint_eq(doc_count(via), (outer != NULL) + (inner != NULL));
    ck_assert_pstr_eq(doc_as_text(doc_at(via, 0)), outer);
    ck_assert_pstr_eq(doc_as_text(doc_at(via, 1)), inner);
}

TEST(nested_merges_are_entered_unless_first_parent_is_asked_for)
{
    struct repository *repository = repository_new("repo");
    repository_write(repository, "cost", FAST);
    int trunk = repository_add_notes(repository, 10);
    fork_at(repository, 3, "outer", "1");
    int branch = repository_add_notes(repository, 4);
    fork_at(repository, branch - 2, "inner", "1");
    int guilty = repository_write(repository, "cost", SLOW);
    int inner = merge(repository, branch, repository_add_notes(repository, 3), "cost", SLOW);
    int outer = merge(repository, trunk, repository_add_notes(repository, 2), "cost", SLOW);
    repository_add_notes(repository, 10);
    repository_finish(repository);

    assert_via(
        assert_found(shell_run(BISECT REPOSITORY_RECIPE).json, repository_id(repository, guilty)),
        repository_id(repository, outer), repository_id(repository, inner));
    assert_via(assert_found(shell_run(BISECT "--first-parent " REPOSITORY_RECIPE).json,
                            repository_id(repository, outer)),
               NULL, NULL);
}

TEST(a_branch_from_a_slow_old_base_is_judged_against_that_base)
{
    struct repository *repository = repository_new("repo");
    repository_add(repository,
                   (struct change){.files = {{"old", "100", NULL}, {"own", "100", NULL}}});
    repository_write(repository, "old", "300");
    int start = repository_write(repository, "old", "100");
    int trunk = repository_add_notes(repository, 8);
    fork_at(repository, start - 1, "side", "1");
    repository_add_notes(repository, 3);
    int guilty = repository_write(repository, "own", "200");
    merge(repository, trunk, repository_add_notes(repository, 3), "own", "200");
    repository_add_notes(repository, 5);
    repository_finish(repository);
    assert_found(shell_run("culprit bisect %s tip --repo repo --state state --json --format lines "
                           "--bench 'echo work: $(($(cat old) + $(cat own))) ns'",
                           repository_id(repository, start))
                     .json,
                 repository_id(repository, guilty));
}

TEST(a_merge_of_two_innocent_sides_is_itself_the_culprit)
{
    struct repository *repository = repository_new("repo");
    repository_add_notes(repository, 5);
    repository_write(repository, "left", "1");
    int trunk = repository_add_notes(repository, 4);
    fork_at(repository, 3, "right", "1");
    int guilty = merge(repository, trunk, repository_add_notes(repository, 4), "right", "1");
    repository_add_notes(repository, 6);
    repository_finish(repository);
    const struct doc *culprit = assert_found(
        shell_run(BISECT "--format lines --bench "
                         "'[ -e left ] && [ -e right ] && echo work: 9 ns || echo work: 5 ns'")
            .json,
        repository_id(repository, guilty));
    ASSERT_CONTAINS(doc_text_or(culprit, "explanation", ""), "work together");
}

TEST(a_submodule_within_a_submodule_is_entered_and_can_be_reverted)
{
    struct repository *inner = repository_with_step("inner", 20, 12);
    struct repository *middle = repository_new("middle");
    repository_bump(middle, inner, 2);
    repository_add_notes(middle, 4);
    int inner_bump = repository_bump(middle, inner, 19);
    int last = repository_add_notes(middle, 4);
    repository_finish(middle);
    struct repository *repository = repository_new("repo");
    repository_bump(repository, middle, 1);
    repository_add_notes(repository, 6);
    int outer_bump = repository_bump(repository, middle, last);
    repository_add_notes(repository, 6);
    repository_finish(repository);

    const struct doc *culprit =
        assert_found(shell_run(BISECT "--revert --format lines --bench 'cat lib/lib/cost'").json,
                     repository_id(inner, 12));
    assert_via(culprit, repository_id(repository, outer_bump), repository_id(middle, inner_bump));
    ck_assert_pstr_eq(doc_text(culprit, "submodule"), "lib/lib");
    ck_assert_double_eq_tol(doc_number(doc_get(culprit, "revert"), "won_back", 0), 1, 1e-6);
}

/* The bump also writes the file `own`. Gives the bump's id. */
static const char *bump_across_a_step(void)
{
    struct repository *library = repository_with_step("library", 6, 4);
    struct repository *repository = repository_new("repo");
    repository_bump(repository, library, 1);
    repository_add(repository, (struct change){.files = {{"lib", NULL, repository_id(library, 6)},
                                                         {"own", SLOW, NULL}}});
    repository_finish(repository);
    return repository_id(repository, 2);
}

TEST(a_bump_is_named_for_what_else_it_changes)
{
    const char *bump = bump_across_a_step();
    const struct doc *culprit = assert_found(
        shell_run(BISECT "--format lines --bench 'cat own || echo work: 100 ns'").json, bump);
    ASSERT_CONTAINS(doc_text_or(culprit, "explanation", ""), "what else it changes");
}

TEST(a_range_in_a_submodule_is_advised_on_with_commits_that_the_user_has)
{
    const char *bump = bump_across_a_step();
    struct outcome outcome = shell_run(BISECT "--format lines --bench 'cat lib/cost' --build "
                                              "'! grep -sx \"note 3\" lib/notes'");
    assert_status(outcome.json, "inconclusive");
    ASSERT_CONTAINS(outcome.out, shell_must("echo 'bisect %.10s^..%.10s'", bump, bump));
}

TEST(a_submodule_that_needs_the_rest_of_its_bump_leaves_a_range_that_ends_in_the_bump)
{
    const char *bump = bump_across_a_step();
    struct outcome outcome = shell_run(BISECT "--format lines --bench 'cat lib/cost' --build "
                                              "'test -e own || ! test -e lib/notes'");
    const struct doc *range = doc_at(doc_get(outcome.json, "culprits"), 0);
    ck_assert(doc_has_text(doc_get(range, "candidates"), bump));
    ASSERT_CONTAINS(doc_text_or(range, "explanation", ""), "The last is the bump");
}

TEST(commits_that_touch_only_ignored_paths_are_tried_last)
{
    struct repository *repository = repository_with_step("repo", 300, 211);
    const struct doc *job = shell_run(BISECT "--ignore-paths notes " REPOSITORY_RECIPE).json;
    assert_found(job, repository_id(repository, 211));
    ck_assert_int_le(doc_integer(doc_get(job, "cost"), "builds", 99), 7);
    assert_found(shell_run(BISECT "--ignore-paths cost " REPOSITORY_RECIPE).json,
                 repository_id(repository, 211));
}
