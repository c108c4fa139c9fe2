#include <signal.h>
#include <stdlib.h>

#include "tests/scheduler/contest.h"
#include "tests/support/lab.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#define SUBMIT "culprit bisect base tip --project demo --pool main --detach --lab "

/* Launches go on only once the file `go` is in the scratch folder. */
static struct lab *open_lab(const char *settings, const char *bench)
{
    setenv("GO", scratch_path("go"), 1);
    struct lab *lab = lab_with_agents(
        settings, repository_path(repository_with_step("repository", 8, 5)), bench, 1, NULL);
    lab_enroll("user dev --team jit");
    return lab;
}

static const char GATED[] = "bench: until [ -e \"$GO\" ]; do sleep 0.05; done; cat cost\n"
                            "format: lines\n";

static void await_agent(const char *state)
{
    shell_until("culprit lab agents --json --lab dev.key | grep -q '\"state\": \"%s\"'", state);
}

static const struct doc *ask(const char *type, const char *key)
{
    return doc_get(lab_ask(lab_link("admin"), type, NULL), key);
}

TEST(shares_of_three_and_one_hold_on_one_real_agent)
{
    ck_assert_double_eq_tol(contest_run(8), 3, 1);
}

TEST(a_drained_agent_finishes_its_task_and_stays_out_until_given_back)
{
    struct lab *lab = open_lab("", GATED);
    shell_must(SUBMIT "dev.key");
    shell_until("culprit lab agents --json --lab dev.key | grep -q '\"doing\": \"measure\"'");
    ck_assert_int_ne(shell_run("culprit lab drain a1 --lab dev.key").code, 0);
    ASSERT_CONTAINS(shell_run("culprit lab drain a9 --lab admin.key").err, "no agent is named");
    shell_must("culprit lab drain a1 --lab admin.key");
    await_agent("draining");
    scratch_write("go", "");
    await_agent("drained");
    ck_assert_int_gt(lab_count("SELECT count(*) FROM launches"), 0);

    shell_stop(lab->coordinator, SIGTERM);
    lab_serve(lab);
    shell_until("culprit lab queue --lab dev.key | grep -q '1 drained'");
    shell_must("culprit lab drain a1 --undo --lab admin.key");
    shell_must("culprit watch 1 --lab dev.key");
    const struct doc *acts = ask("admin-log", "acts");
    ck_assert_int_eq(doc_count(acts), 5); /* With three enrolments. */
    ck_assert(doc_text_is(doc_at(acts, 2), "act", "enroll"));
    ck_assert(doc_text_is(doc_at(acts, 0), "act", "undrain"));
    ck_assert(doc_text_is(doc_at(acts, 1), "user", "admin"));
    ck_assert(doc_text_is(doc_at(acts, 1), "subject", "a1"));
}

TEST(only_an_admin_raises_a_job_and_it_then_comes_first)
{
    open_lab("", LAB_COST_RECIPE);
    await_agent("idle");
    shell_must("culprit lab drain a1 --lab admin.key");
    shell_must(SUBMIT "dev.key && " SUBMIT "dev.key");
    shell_until("culprit lab queue --json --lab dev.key | grep -q '\"place\": 2'");
    ck_assert_int_eq(doc_integer(doc_at(ask("queue", "jobs"), 0), "job", 0), 1);
    const struct doc *second = json_of("{'job': 2}");
    ck_assert_int_eq(lab_refusal(lab_link("dev"), "raise", second).kind, ERROR_DENIED);
    lab_ask(lab_link("admin"), "raise", second);
    ck_assert_int_eq(doc_integer(doc_at(ask("queue", "jobs"), 0), "job", 0), 2);

    shell_must("culprit cancel 2 --lab admin.key");
    ASSERT_CONTAINS(lab_refusal(lab_link("admin"), "raise", second).message, "has ended");
    ck_assert_int_eq(lab_refusal(lab_link("admin"), "raise", json_of("{'job': 9}")).kind,
                     ERROR_NOT_FOUND);
    const struct doc *acts = ask("admin-log", "acts");
    ck_assert(doc_text_is(doc_at(acts, 0), "act", "cancel"));
    ck_assert(doc_text_is(doc_at(acts, 1), "act", "raise"));
}

TEST(a_refusal_names_the_teams_limit)
{
    open_lab("teams: {jit: {max_jobs: 1, pools: [main]}}\n", GATED);
    lab_enroll("agent a2 --pool reserved");
    ASSERT_CONTAINS(
        shell_run("culprit bisect base tip --project demo --pool reserved --lab dev.key").err,
        "`pools`");
    shell_must(SUBMIT "dev.key");
    ASSERT_CONTAINS(shell_run(SUBMIT "dev.key").err, "`max_jobs` of 1");
    shell_must("culprit cancel 1 --lab dev.key && " SUBMIT "dev.key");
}

TEST(use_is_reported_by_team_and_pool_and_in_metrics_and_survives_a_restart)
{
    scratch_write("token", "sesame\n");
    struct lab *lab =
        open_lab("teams: {jit: {share: 3}}\nmetrics_token_file: ../token\n", LAB_COST_RECIPE);
    shell_must(SUBMIT "dev.key && culprit watch 1 --lab dev.key");
    const char *metrics = shell_must(
        "curl -fsS --noproxy '*' --oauth2-bearer sesame 127.0.0.1:%d/metrics", lab->http_port);
    ASSERT_CONTAINS(metrics, "\nculprit_jobs{status=\"found\"} 1");
    ASSERT_CONTAINS(metrics, "\nculprit_agents{pool=\"main\",state=\"offline\"} 0\n");
    ASSERT_CONTAINS(metrics, "\nculprit_team_share{pool=\"main\",team=\"jit\"} 3\n");
    ASSERT_CONTAINS(metrics, "# TYPE culprit_wait_seconds_total counter\n");

    shell_stop(lab->coordinator, SIGTERM);
    lab_serve(lab);
    ASSERT_CONTAINS(
        shell_must("curl -fsS --noproxy '*' --oauth2-bearer sesame 127.0.0.1:%d/metrics",
                   lab->http_port),
        "\nculprit_team_recent_machine_seconds{pool=\"main\",team=\"jit\"} ");
    const struct doc *teams = ask("usage", "teams");
    const struct doc *jit = doc_at(teams, 0);
    ck_assert_double_gt(doc_number(jit, "machine_seconds", 0), 0);
    ck_assert_double_eq(doc_number(jit, "share_fraction", 0), 0.75);
    ck_assert(doc_text_is(doc_at(doc_get(jit, "pools"), 0), "pool", "main"));
    ck_assert(doc_text_is(doc_at(doc_get(jit, "users"), 0), "user", "dev"));
    ck_assert_double_eq(doc_number(doc_at(teams, 1), "machine_seconds", -1), 0);
    ck_assert_int_eq(lab_refusal(lab_link("dev"), "usage", json_of("{'since_seconds': -1}")).kind,
                     ERROR_INPUT);
}

TEST(metrics_take_a_token_once_the_lab_names_one)
{
    scratch_write("token", "sesame\n");
    int port = open_lab("metrics_token_file: ../token\n", LAB_COST_RECIPE)->http_port;
    ASSERT_CONTAINS(shell_must("curl -si --noproxy '*' 127.0.0.1:%d/metrics", port), " 401 ");
    ASSERT_CONTAINS(
        shell_must("curl -fsS --noproxy '*' --oauth2-bearer sesame 127.0.0.1:%d/metrics", port),
        "culprit_agents");
}

TEST(metrics_answer_nobody_until_the_lab_names_a_token)
{
    int port = open_lab("", LAB_COST_RECIPE)->http_port;
    const char *answer =
        shell_must("curl -si --noproxy '*' --oauth2-bearer guess 127.0.0.1:%d/metrics", port);
    ASSERT_CONTAINS(answer, " 401 ");
    ASSERT_CONTAINS(answer, "metrics_token_file");
}
