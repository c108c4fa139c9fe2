/* Machines with one toolchain can still build differently, as with -march=native. */
#include <signal.h>

#include "tests/lab/puppet.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

enum {
    COMMITS = 20,
    CULPRIT = 13
};

#define INNOCENT "tip~8" /* The last commit before the culprit. */

/* What a2 builds is half as slow again, and no two builds have the same bytes. */
#define BIASED_BUILD                                                                      \
    "test \"${BIAS:-$CULPRIT_AGENT}\" != a2 || awk '{ $2 *= 1.5; print }' cost >biased; " \
    "test ! -e biased || mv biased cost; echo $$ $CULPRIT_COMMIT >stamp"
#define BIASED_RECIPE LAB_COST_RECIPE "build: |\n  " BIASED_BUILD "\n"

/* Leaves builds of two commits in the cache, made by an agent that then goes. */
static void build_on(const char *agent, const char *one, const char *other)
{
    struct child child = lab_start_agent(agent, "");
    shell_must("culprit compare %s %s --lab admin.key", one, other);
    shell_stop(child, SIGTERM);
}

static struct repository *lab_with_bias(void)
{
    struct repository *repository = repository_with_step("repo", COMMITS, CULPRIT);
    lab_with_agents("", repository_path(repository), BIASED_RECIPE, 0, NULL);
    lab_enroll("agent a1 --pool main");
    lab_enroll("agent a2 --pool main");
    return repository;
}

static int64_t builds_of(struct outcome outcome)
{
    return doc_integer(doc_get(outcome.json, "cost"), "builds", -1);
}

TEST(a_difference_between_builders_is_blamed_on_no_commit)
{
    lab_with_bias();
    build_on("a2", INNOCENT, INNOCENT);
    lab_start_agent("a1", "");
    struct outcome outcome = shell_run("culprit bisect base " INNOCENT " --lab admin.key --json");
    ck_assert_msg(doc_text_is(outcome.json, "status", "not-reproduced"), "%s", outcome.out);
}

TEST(the_guilty_commit_alone_is_named_among_another_builders_builds)
{
    struct repository *repository = lab_with_bias();
    build_on("a2", "tip~1", "tip");
    lab_start_agent("a1", "");
    struct outcome outcome = shell_run("culprit bisect base tip --lab admin.key --json");
    const struct doc *culprits = doc_get(outcome.json, "culprits");
    ck_assert_msg(doc_count(culprits) == 1, "%s", outcome.out);
    ck_assert_str_eq(doc_text(doc_at(culprits, 0), "commit"), repository_id(repository, CULPRIT));
    ck_assert_int_eq(builds_of(shell_run("culprit bisect base tip --lab admin.key --json")), 0);
}

TEST(both_sides_of_a_comparison_are_built_once_and_on_one_machine)
{
    lab_with_bias();
    lab_start_agent("a1", "");
    lab_start_agent("a2", "");
    shell_until("culprit lab agents --lab admin.key --json | grep -c toolchain | grep -qx 2");
    struct outcome outcome = shell_run("culprit compare base " INNOCENT " --lab admin.key --json");
    ck_assert_str_eq(doc_text(doc_at(doc_get(outcome.json, "effects"), 0), "change"), "same");
    ck_assert_int_eq(builds_of(outcome), 2);
}

TEST(a_build_that_waits_for_a_machine_that_has_gone_goes_elsewhere)
{
    lab_with_agents("lease: 1s\n", repository_path(repository_with_step("repo", 2, 2)),
                    BIASED_RECIPE, 0, NULL);
    lab_enroll("agent a1 --pool main");
    lab_enroll("agent a2 --pool main");
    struct link *link = lab_link("a1");
    shell_must("culprit compare base base --lab admin.key --detach");
    lab_ask(link, "done", puppet_build(link, puppet_take_task(link, "a1")));
    shell_must("culprit cancel 1 --lab admin.key");
    struct link *other = lab_link("a2");
    shell_must("culprit compare tip tip --lab admin.key --detach");
    puppet_take_task(other, "a2");
    shell_must(
        "culprit cancel 2 --lab admin.key; culprit compare base tip --lab admin.key --detach");
    shell_until("culprit lab queue --lab admin.key --json | grep -q '\"queued\": 1'");
    ck_assert_int_eq(lab_count("SELECT count(*) FROM tasks WHERE wish LIKE '%builder%a1%'"), 1);

    lab_ask(link, "leave", puppet_greeting("a1", "first"));
    ck_assert_str_eq(doc_text(puppet_take_task(other, "a2"), "kind"), "build");
}

TEST(without_a_lab_builds_from_another_environment_blame_no_commit)
{
    repository_with_step("repo", COMMITS, CULPRIT);
    scratch_write("repo/culprit.yaml", BIASED_RECIPE);
    shell_must("cd repo && BIAS=a2 culprit compare " INNOCENT " " INNOCENT " --state ../state");
    struct outcome outcome =
        shell_run("cd repo && culprit bisect base " INNOCENT " --state ../state --json");
    ck_assert_msg(doc_text_is(outcome.json, "status", "not-reproduced"), "%s", outcome.out);
}

TEST(without_a_lab_builds_are_shared_between_terminals_but_not_between_variables)
{
    repository_with_step("repo", 2, 2);
    scratch_write("repo/culprit.yaml", LAB_COST_RECIPE "build: 'true'\n");
    static const struct {
        const char *variables;
        int builds;
    } RUNS[] = {
        {"TMUX_PANE=1", 1}, {"TMUX_PANE=2", 0}, {"ENABLE_SESSION=1", 1}, {"USE_NETTY=1", 1}};
    for (size_t at = 0; at < sizeof RUNS / sizeof *RUNS; at++) {
        struct outcome outcome = shell_run(
            "cd repo && %s culprit compare tip tip --state ../state --json", RUNS[at].variables);
        ck_assert_msg(builds_of(outcome) == RUNS[at].builds, "%s: %s", RUNS[at].variables,
                      outcome.out);
    }
}

TEST(a_cached_failure_keeps_its_log_and_its_place_in_the_report)
{
    struct repository *repository = repository_with_step("repo", COMMITS, CULPRIT);
    scratch_write("repo/culprit.yaml", LAB_COST_RECIPE
                  "build: |\n"
                  "  test $CULPRIT_COMMIT != $BROKEN || { echo no such header; exit 1; }\n");
    for (int job = 1; job <= 2; job++) {
        struct outcome outcome =
            shell_run("cd repo && BROKEN=%s culprit bisect base tip --state ../state --json",
                      repository_id(repository, CULPRIT - 1));
        ck_assert_msg(doc_count(doc_get(outcome.json, "unbuildable")) == 1, "%s", outcome.out);
    }
    shell_must(
        "culprit logs 2 --state state | grep -A1 'Another job tried' | grep -q 'no such header'");
}
