/* What a job says when its ends give results that do not match. */
#include "tests/support/repository.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

/* Two commits, whose file `out` is what the benchmark prints. */
static struct outcome run_between(const char *before, const char *after, const char *words)
{
    struct repository *repository = repository_new("project");
    repository_add(repository, (struct change){.files = {{.path = "out", .text = before}}});
    repository_add(repository, (struct change){.files = {{.path = "out", .text = after}}});
    repository_finish(repository);
    return shell_run("culprit %s --repo project --state state --json", words);
}

#define BISECT "bisect tip^ tip --format lines --bench "

TEST(ends_that_share_no_result_fail_with_both_lists)
{
    struct outcome outcome = run_between("b: 9 ms\n", "b: 9 ops/s\n", BISECT "'cat out'");
    const char *message = doc_text(doc_get(outcome.json, "error"), "message");
    ASSERT_CONTAINS(message, "share no result");
    ASSERT_CONTAINS(message, "'b' (ops/s)");
}

TEST(a_result_that_one_end_lacks_is_not_ruled_out)
{
    struct outcome outcome =
        run_between("a: 1 ms\nb: 9 ms\n", "a: 1 ms\nb: ages\n", BISECT "'cat out'");
    ck_assert_str_eq(doc_text(outcome.json, "status"), "inconclusive");
    ASSERT_CONTAINS(doc_text(outcome.json, "verdict"), "no value for 'b'");
}

TEST(a_build_is_advised_only_when_a_program_is_missing)
{
    struct outcome outcome = run_between("1\n", "2\n", BISECT "'echo 1 test failed; exit 1'");
    ck_assert_str_eq(doc_text(outcome.json, "status"), "failed");
    ck_assert_ptr_null(strstr(outcome.out, "Nothing was built"));
    outcome = shell_run("culprit " BISECT "./program --repo project --state state --json");
    ASSERT_CONTAINS(outcome.out, "Nothing was built");
}

TEST(a_comparison_is_checked_though_its_revisions_are_no_range)
{
    struct outcome outcome = run_between(
        "a: 1 ms\n", "a: 2 ms\n", "compare tip tip^ --check --format lines --bench 'cat out'");
    ck_assert_str_eq(doc_text(outcome.json, "status"), "checked");
    ck_assert_ptr_null(doc_get(outcome.json, "estimate"));
}
