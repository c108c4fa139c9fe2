/* A lab that follows a branch, or is told its results. */
#include <signal.h>

#include "common/text.h"
#include "tests/support/lab.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

#define LAB " --lab admin.key --json"
#define COMMIT \
    "git -C repo -c user.name=T -c user.email=t@example.invalid commit -qam Change --allow-empty"

/* Commits to main, and waits until the history has that commit. */
static const char *advance(int cost)
{
    const char *tip = shell_must(
        "echo 'work: %d ns' >repo/cost && " COMMIT " && git -C repo rev-parse HEAD", cost);
    shell_until("culprit history" LAB " | grep -q %s", tip);
    return tip;
}

static const struct doc *await_regression(const char *state)
{
    shell_until("culprit regressions --only %s" LAB " | grep -q '\"id\"'", state);
    const struct doc *all = doc_get(shell_run("culprit regressions" LAB).json, "regressions");
    ck_assert_uint_eq(doc_count(all), 1);
    return doc_at(all, 0);
}

static struct lab *follow_to_a_regression(const char **guilty)
{
    struct lab *lab = lab_with_agents(
        "", repository_path(repository_with_step("repo", 12, 0)),
        LAB_COST_RECIPE "track: {branch: main, every: 100ms, past: 12, past_every: 1}\n", 1, NULL);
    shell_until("culprit history" LAB
                " | grep -q $(git -C repo rev-parse base~0 main~8 | tail -1)");
    *guilty = advance(150);
    advance(150);
    advance(150);
    ck_assert_str_eq(doc_text(await_regression("open"), "commit"), *guilty);
    return lab;
}

TEST(a_regression_is_opened_triaged_and_fixed_across_a_restart)
{
    const char *guilty = NULL;
    struct lab *lab = follow_to_a_regression(&guilty);
    shell_must("culprit triage 1 accepted --note 'worth it'" LAB);
    shell_stop(lab->coordinator, SIGKILL);
    lab_serve(lab);
    const char *fix = advance(100);
    advance(100);
    advance(100);
    const struct doc *fixed = await_regression("fixed");
    ck_assert_str_eq(doc_text(fixed, "fixed_by"), fix);
    ASSERT_CONTAINS(json_text(doc_get(fixed, "events")),
                    "\"user\":\"admin\",\"state\":\"accepted\",\"note\":\"worth it\"");
}

TEST(a_force_push_that_drops_the_culprit_dismisses_it)
{
    const char *guilty = NULL;
    follow_to_a_regression(&guilty);
    shell_must("git -C repo reset -q --hard %s^", guilty);
    advance(101);
    ASSERT_CONTAINS(json_text(await_regression("dismissed")), "force push");
    ck_assert(!strstr(shell_must("culprit history" LAB), guilty));
}

TEST(results_from_elsewhere_are_stored_once_and_need_a_sign_in)
{
    struct repository *repository = repository_with_step("repo", 3, 0);
    struct lab *lab = lab_with_agents("", repository_path(repository), LAB_COST_RECIPE, 0, NULL);
    const char *post = scratch_keep(
        text_format("curl -s --noproxy '*' -o answer -w '%%{http_code}' --data-binary @out "
                    "'http://127.0.0.1:%d/api/v1/record?format=lines&commit=%s'",
                    lab->http_port, repository_id(repository, 3)));
    scratch_write("out", "work: 5 ms\n");
    ck_assert_str_eq(shell_must("%s", post), "401");
    for (int twice = 0; twice < 2; twice++) {
        shell_must("culprit record out --format lines --commit %s" LAB,
                   repository_id(repository, 2));
        ck_assert_str_eq(
            shell_must("%s -H \"Authorization: Bearer $(culprit login --token --lab admin.key)\"",
                       post),
            "200");
    }
    const struct doc *series = doc_get(shell_run("culprit history" LAB).json, "series");
    ck_assert_uint_eq(doc_count(series), 1);
    ck_assert_uint_eq(doc_count(doc_get(doc_at(series, 0), "points")), 2);
}

TEST(a_step_that_only_another_machine_saw_is_dismissed)
{
    lab_with_agents("", repository_path(repository_with_step("repo", 30, 0)),
                    LAB_COST_RECIPE "track: {measure: false, every: 100ms}\n", 1, NULL);
    shell_must("git -C repo rev-list --reverse main | awk 'BEGIN {print \"commit,work\"} {print $1 "
               "\",\" (NR > 20 ? 130 : 100)}' >all.csv && culprit record all.csv" LAB);
    ASSERT_CONTAINS(json_text(await_regression("dismissed")), "not the code");
}
