/* The ways in besides GitHub, and the way out by webhook. */
#include <signal.h>

#include "common/memory.h"
#include "common/text.h"
#include "tests/server/forge/scene.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

static struct scene_answer post(const struct scene *scene, const char *token, const char *alert)
{
    return scene_post(scene->lab->http_port, "/hooks/alert",
                      json_of("{'Authorization': 'Bearer %s'}", token), alert);
}

static const struct doc *first_of(const struct doc *answer, const char *list)
{
    return doc_at(doc_get(answer, list), 0);
}

static void write_alert(const struct repository *repository, int last, const char *values)
{
    const struct doc *alert =
        json_of("{'baseline': '%s', 'compare': '%s', 'benchmarks': [{'benchmark': 'work', %s}]}",
                repository_id(repository, 1), repository_id(repository, last), values);
    scratch_write("alert.json", scratch_keep(doc_to_json(alert, DOC_PRETTY)));
}

TEST(a_monitor_needs_the_token_and_hears_why_an_alert_is_refused)
{
    struct scene scene = scene_start("");
    ck_assert_int_eq(post(&scene, "wrong", scene_alert(&scene, "Tiger", 0, 1)).status, 401);
    ck_assert_int_eq(post(&scene, "test-token", "{\"baseline\": \"--all\"}").status, 400);
    struct scene_answer answer = post(&scene, "test-token", scene_alert(&scene, "Viper", 0, 1));
    ck_assert_int_eq(answer.status, 422);
    ASSERT_CONTAINS(doc_text(first_of(answer.body, "requests"), "refusal"), "queue Viper");
    ck_assert_int_eq(lab_count("SELECT count(*) FROM jobs"), 0);
}

TEST(the_same_alert_is_one_job_by_whichever_way_it_comes)
{
    struct scene scene = scene_start("gather: 0, ");
    const char *alert = scene_alert(&scene, "Tiger", 0, SCENE_BENCHMARKS);
    scratch_write("alert.md", alert);
    struct outcome dry = shell_run("culprit alert alert.md --dry-run --json --lab admin.key");
    ck_assert(doc_equal(doc_get(first_of(dry.json, "requests"), "route"),
                        json_of("{'project': 'demo', 'pool': 'main', 'team': 'jit'}")));
    ck_assert_int_eq(lab_count("SELECT count(*) FROM jobs"), 0);

    struct scene_answer answer = post(&scene, "test-token", dry.out);
    ck_assert_int_eq(answer.status, 202);
    ck_assert_int_eq(doc_integer(first_of(answer.body, "jobs"), "job", 0), 1);
    struct outcome again = shell_run("culprit alert - --detach --lab admin.key < alert.md");
    ck_assert(doc_equal(again.json, json_of("{'jobs': [{'job': 1}]}")));
    scene_file_alert(&scene);
    scene_await_answers(&scene, 1, "Job 1");
    ck_assert_int_eq(lab_count("SELECT count(*) FROM jobs"), 1);
}

TEST(a_user_cannot_charge_the_routes_team)
{
    struct scene scene = scene_start("");
    lab_enroll("user guest --team other");
    scratch_write("tiger.md", scene_alert(&scene, "Tiger", 0, 1));
    scratch_write("viper.md", scene_alert(&scene, "Viper", 0, 1));
    shell_must("culprit alert tiger.md --detach --lab guest.key");
    ck_assert_int_eq(lab_count("SELECT count(*) FROM jobs WHERE team = 'other'"), 1);
    struct outcome unrouted = shell_run("culprit alert viper.md --lab guest.key");
    ck_assert_int_eq(unrouted.code, 2);
    ASSERT_CONTAINS(unrouted.err, "no route");
    ASSERT_CONTAINS(shell_run("culprit alert tiger.md --agents 2 --lab guest.key").err, "--width");
}

TEST(a_named_project_needs_no_route_in_a_dry_run_either)
{
    struct scene scene = scene_start("");
    scratch_write("viper.md", scene_alert(&scene, "Viper", 0, 1));
    const char *command = "culprit alert viper.md --lab admin.key --project demo --pool main";
    ASSERT_CONTAINS(shell_must("%s --dry-run", command), "One job");
    shell_must("%s --detach", command);
    ck_assert_int_eq(lab_count("SELECT count(*) FROM jobs"), 1);
}

TEST(a_webhook_hears_of_a_jobs_end_through_a_failure_and_a_restart)
{
    struct scene scene = scene_start("");
    scene_control(&scene, "fault", "'method': 'HOOK', 'status': 500", NULL);
    lab_start_agent("a1", "");
    post(&scene, "test-token", scene_alert(&scene, "Tiger", 0, 1));
    SCENE_AWAIT(doc_count(doc_get(scene_state(&scene), "hooks")) > 0);
    shell_stop(scene.lab->coordinator, SIGKILL);
    lab_serve(scene.lab);
    shell_must("culprit bisect base main --benchmark '*Op0*' --pool main --lab admin.key");
    const struct doc *hooks = doc_get(scene_await_rest(&scene), "hooks");
    ck_assert_uint_ge(doc_count(hooks), 2);
    DOC_EACH (hook, hooks) {
        const struct doc *job = doc_get(doc_get(hook, "payload"), "job");
        ck_assert(doc_flag(hook, "signed"));
        ck_assert_str_eq(doc_text(hook, "delivery"), doc_text(doc_at(hooks, 0), "delivery"));
        ck_assert_str_eq(doc_text(first_of(job, "culprits"), "commit"),
                         repository_id(scene.repository, SCENE_FIRST_CULPRIT));
    }
}

TEST(without_a_lab_an_alert_is_bisected_here_once_and_its_command_repeats_it)
{
    struct repository *repository = repository_with_step("repo", 12, 5);
    write_alert(repository, 12, "'ratio': 1.4");
    for (int round = 0; round < 2; round++) {
        struct outcome outcome =
            shell_run("culprit alert alert.json --repo repo " REPOSITORY_RECIPE " --json");
        const struct doc *job = first_of(outcome.json, "jobs");
        ck_assert_msg(outcome.code == 0, "%s", outcome.err);
        ck_assert_int_eq(doc_integer(job, "job", 0), 1);
        ck_assert_str_eq(doc_text(first_of(job, "culprits"), "commit"),
                         repository_id(repository, 5));
        ck_assert_double_eq(doc_number(first_of(job, "benchmarks"), "alert_ratio", 0), 1.4);
    }
    const char *repeated =
        shell_must("sh -c \"$(culprit report 1 --as markdown | grep '^culprit bisect')\"");
    ASSERT_CONTAINS(repeated, repository_id(repository, 5));
}

TEST(an_alert_of_improvements_starts_nothing_unless_asked)
{
    write_alert(repository_with_step("repo", 3, 0), 3, "'before': 2, 'after': 1");
    struct outcome outcome =
        shell_run("culprit alert alert.json --repo repo " REPOSITORY_RECIPE " --json");
    ck_assert_int_eq(outcome.code, 0);
    ck_assert(doc_equal(outcome.json, json_of("{'jobs': []}")));
    ASSERT_CONTAINS(outcome.err, "--improvements");
    ASSERT_CONTAINS(shell_must("culprit alert alert.json --dry-run --improvements"),
                    "One job, for 1 benchmark");
}

TEST(what_cannot_be_bisected_exits_2_with_the_cause)
{
    static const char *const CASES[][2] = {
        {"culprit alert absent.md", "absent.md"},
        {"echo hello | culprit alert - --dry-run", "no alert found"},
        {"culprit alert http://127.0.0.1/issues/1", "never fetched"},
        {"echo '{\"baseline\": \"1111111\", \"compare\": \"2222222\"}' | culprit alert - --repo "
         "repo --bench true",
         "1111111"},
    };
    repository_with_step("repo", 2, 0);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct outcome outcome = shell_run("%s", CASES[i][0]);
        ck_assert_int_eq(outcome.code, 2);
        ASSERT_CONTAINS(outcome.err, CASES[i][1]);
    }
}
