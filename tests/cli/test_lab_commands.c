/* The commands as they work with --lab. */
#include "tests/support/lab.h"
#include "tests/support/repository.h"
#include "tests/support/test.h"

#define COMMIT_SLOWER                                                                          \
    "echo 'work: 300 ns' >cost && git -c user.name=t -c user.email=t@example.com commit -qam " \
    "Slower"

static void start_lab(void)
{
    const char *path = repository_path(repository_with_step("project", 6, 4));
    lab_with_agents("teams:\n  ops: {own_code: true}\n", path, LAB_COST_RECIPE, 1, NULL);
}

TEST(the_labs_tables_show_what_was_done)
{
    start_lab();
    shell_must("CULPRIT_LAB=admin.key culprit bisect base tip");
    ASSERT_CONTAINS(shell_must("culprit jobs --lab admin.key | tr -s ' '"), " demo main admin ");
    ASSERT_CONTAINS(shell_must("culprit lab usage --lab admin.key | tr -s ' '"),
                    "ops (all) 1 100% 100% ");
    shell_must("culprit lab drain a1 --lab admin.key");
    ASSERT_CONTAINS(shell_must("culprit lab agents --lab admin.key | tr -s ' '"),
                    "a1 main drained linux-");
    shell_must("culprit bisect base tip --detach --lab admin.key && culprit lab raise last --lab "
               "admin.key");
    ASSERT_CONTAINS(shell_must("culprit lab queue --lab admin.key | tr -s ' '"),
                    "2 ops admin main ");
    ASSERT_CONTAINS(shell_must("culprit lab log --lab admin.key | tr -s ' '"), "admin raise job 2");
}

TEST(unpushed_commits_are_sent_only_by_a_team_that_may)
{
    start_lab();
    lab_enroll("user guest --team visitors");
    shell_must("git clone -q project mine && cd mine && " COMMIT_SLOWER);
    const char *compare = "cd mine && culprit compare origin/main HEAD --fail-on-regression --lab";
    struct outcome refused = shell_run("%s ../guest.key", compare);
    ck_assert_int_eq(refused.code, 2);
    ASSERT_CONTAINS(refused.out, "push the commit");
    struct outcome measured = shell_run("%s ../admin.key", compare);
    ck_assert_int_eq(measured.code, 1);
    ASSERT_CONTAINS(measured.out, "+100.0%");
}

TEST(a_branch_name_means_the_labs_branch_and_not_a_stale_copy)
{
    start_lab();
    shell_must("git clone -q project mine && cd project && " COMMIT_SLOWER);
    struct outcome outcome =
        shell_run("cd mine && culprit compare base main --json --lab ../admin.key");
    ck_assert_str_eq(doc_text_or(outcome.json, "compare", ""),
                     shell_must("git -C project rev-parse main"));
}
