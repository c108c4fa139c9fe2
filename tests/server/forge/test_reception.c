/* Which posts start jobs in a real lab, and what it says about the others. */
#include <signal.h>

#include "common/text.h"
#include "tests/server/forge/scene.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#define PROMPT "gather: 0, "
#define BY_BOT "'number': 1, 'login': '" SCENE_BOT "'"
#define BY_PERSON "'number': 1, 'login': '" SCENE_PERSON "'"

static int64_t count_jobs(void)
{
    return lab_count("SELECT count(*) FROM jobs");
}

TEST(a_bad_signature_or_a_stranger_starts_nothing)
{
    struct scene scene = scene_start(PROMPT);
    const char *alert = scene_alert(&scene, "Tiger", 0, 1);
    ck_assert_int_eq(scene_deliver(&scene, "issue", BY_BOT ", 'secret': 'wrong'", alert), 401);
    ck_assert_int_eq(scene_deliver(&scene, "issue", BY_BOT ", 'secret': null", alert), 401);
    ck_assert_int_eq(scene_deliver(&scene, "issue", "'number': 1, 'login': 'stranger'", alert),
                     200);
    ck_assert_int_eq(
        scene_deliver(&scene, "comment", "'number': 1, 'login': 'stranger'", "/culprit bisect"),
        200);
    ck_assert_int_eq(lab_count("SELECT count(*) FROM deliveries"), 0);
    ck_assert_int_eq(scene_deliver(&scene, "comment", BY_PERSON, "Looks real to me."), 202);
    ck_assert_uint_eq(doc_count(doc_get(scene_await_rest(&scene), "calls")), 0);
    ck_assert_int_eq(count_jobs(), 0);

    ck_assert_int_eq(scene_deliver(&scene, "label", BY_PERSON ", 'form': true", NULL), 202);
    scene_await_answers(&scene, 1, "Queued");
}

TEST(an_alert_without_a_route_is_told_so_and_starts_once_it_has_one)
{
    struct scene scene = scene_start(PROMPT);
    const char *alert = scratch_keep(
        text_format("%sBroken | slow | slower | 2\n", scene_alert(&scene, "Viper", 0, 1)));
    scene_deliver(&scene, "issue", BY_BOT, alert);
    const char *text = scene_only_answer(scene_await_rest(&scene));
    ASSERT_CONTAINS(text, "no route");
    ASSERT_CONTAINS(text, "queue Viper");
    ASSERT_CONTAINS(text, "Broken | slow");

    shell_must("echo '  - {project: demo, pool: main}' >> lab/lab.yaml");
    kill(scene.lab->coordinator.id, SIGHUP);
    shell_until("grep -q settings-reread '%s'", scene.lab->coordinator.err_path);
    scene_deliver(&scene, "label", BY_PERSON, NULL);
    scene_await_answers(&scene, 1, "Queued");
    ck_assert_ptr_null(strstr(scene_only_answer(scene_state(&scene)), "no route"));
}

TEST(a_lab_can_keep_quiet_about_platforms_that_it_lacks)
{
    struct scene scene = scene_start(PROMPT "answer_unrouted: false, ");
    scene_deliver(&scene, "issue", BY_BOT, scene_alert(&scene, "Viper", 0, 1));
    ck_assert_uint_eq(doc_count(doc_get(scene_await_rest(&scene), "calls")), 0);
}

TEST(an_alert_beyond_its_teams_limit_waits_its_turn)
{
    struct scene scene = scene_start(PROMPT "edit_every: 200ms, ");
    shell_stop(scene.lab->coordinator, SIGTERM);
    shell_must("echo 'teams: {jit: {max_jobs: 1}}' >> lab/lab.yaml");
    lab_serve(scene.lab);
    scene_deliver(&scene, "issue", BY_BOT, scene_alert(&scene, "Tiger", 0, 1));
    scene_deliver(&scene, "issue", "'number': 2, 'login': '" SCENE_BOT "'",
                  scene_alert(&scene, "Tiger", 1, 2));
    scene_await_answers(&scene, 1, "Waiting to start");
    lab_start_agent("a1", "");
    scene_await_answers(&scene, 2, "**Found");
}

TEST(the_actions_comment_on_a_commit_is_answered_there)
{
    struct scene scene = scene_start(PROMPT);
    shell_stop(scene.lab->coordinator, SIGTERM);
    shell_must("echo '  - {match: {repo: acme/rt}, project: demo, pool: main}' >> lab/lab.yaml");
    lab_serve(scene.lab);
    const char *compare = repository_id(scene.repository, SCENE_COMMITS);
    const char *alert =
        scratch_keep(text_format("# Performance Alert\n\n| Benchmark suite | Current: %s | "
                                 "Previous: %s | Ratio |\n|-|-|-|-|\n"
                                 "| `%s` | `150` ns | `100` ns | `1.50` |\n",
                                 compare, repository_id(scene.repository, 1), scene_benchmark(0)));
    scene_deliver(&scene, "commit_comment",
                  scratch_keep(text_format("'commit': '%s', 'login': '" SCENE_BOT "'", compare)),
                  alert);
    scene_await_answers(&scene, 1, "Queued");
    lab_start_agent("a1", "");
    const struct doc *state = scene_await_rest(&scene);
    ASSERT_CONTAINS(scene_only_answer(state), "Check bounds");
    ASSERT_CONTAINS(doc_text(doc_at(doc_get(state, "answers"), 0), "place"), compare);
}

TEST(a_commit_that_the_project_does_not_reach_is_never_built)
{
    struct scene scene = scene_start(PROMPT);
    const char *loose = shell_must("git -C repo commit-tree -p main -m Loose 'main^{tree}'");
    const char *alert = scratch_keep(
        text_format("{\"baseline\": \"%s\", \"compare\": \"%s\", \"queue\": \"Tiger\"}",
                    repository_id(scene.repository, 1), loose));
    lab_start_agent("a1", "");
    scene_deliver(&scene, "issue", BY_BOT, alert);
    ASSERT_CONTAINS(scene_only_answer(scene_await_rest(&scene)), "**Failed");
    ck_assert_int_eq(lab_count("SELECT count(*) FROM facts"), 0);
}

TEST(a_command_starts_a_job_of_its_own_once)
{
    struct scene scene = scene_start(PROMPT);
    lab_start_agent("a1", "");
    scene_control(&scene, "issue", "'number': 1, 'login': 'stranger'", "It feels slow.");
    scene_deliver(&scene, "comment", BY_PERSON,
                  "Let us see.\r\n/culprit bisect base..main --benchmark '*Op0*'");
    scene_deliver(&scene, "redeliver", "'name': 'another'", NULL);
    ASSERT_CONTAINS(scene_only_answer(scene_await_rest(&scene)), "Check bounds");
    ck_assert_int_eq(lab_count("SELECT count(*) FROM jobs WHERE user = 'github:" SCENE_PERSON "'"),
                     1);

    scene_deliver(&scene, "comment", BY_PERSON, "/culprit bisect base main --bench 'touch ran'");
    scene_await_answers(&scene, 1, "bisect has no flag --bench");
    ck_assert_int_eq(count_jobs(), 1);
}

TEST(a_bare_command_bisects_the_alert_of_its_issue_again)
{
    struct scene scene = scene_start(PROMPT);
    lab_start_agent("a1", "");
    scene_deliver(&scene, "issue", BY_BOT, scene_alert(&scene, "Tiger", 0, 1));
    scene_deliver(&scene, "comment", BY_PERSON, "/culprit bisect");
    scene_await_answers(&scene, 2, "Check bounds");
    ck_assert_int_eq(count_jobs(), 2);
}

TEST(a_mended_token_delivers_the_answers_that_waited)
{
    struct scene scene = scene_start(PROMPT);
    scratch_write("lab/token", "expired");
    shell_stop(scene.lab->coordinator, SIGTERM);
    lab_serve(scene.lab);
    scene_file_alert(&scene);
    shell_until("grep -q 'comment-failed.*token_file' '%s'", scene.lab->coordinator.err_path);
    scratch_write("lab/token", "test-token");
    kill(scene.lab->coordinator.id, SIGHUP);
    scene_await_answers(&scene, 1, "Queued");
}

TEST(a_bare_command_finds_the_latest_alert_of_a_review)
{
    struct scene scene = scene_start(PROMPT);
    lab_start_agent("a1", "");
    scene_control(&scene, "issue", "'number': 1, 'login': 'stranger'", "A pull request.");
    const char *earlier = scratch_keep(
        text_format("{\"baseline\": \"%s\", \"compare\": \"%s\", \"queue\": \"Tiger\"}",
                    repository_id(scene.repository, 1), repository_id(scene.repository, 2)));
    scene_deliver(&scene, "review", BY_BOT, earlier);
    scene_deliver(&scene, "review", BY_BOT, scene_alert(&scene, "Tiger", 0, 1));
    scene_deliver(&scene, "comment", BY_PERSON, "/culprit bisect");
    scene_await_answers(&scene, 2, "Check bounds");
    ck_assert_int_eq(count_jobs(), 3);
}

TEST(a_bare_command_finds_the_alert_of_its_commit)
{
    struct scene scene = scene_start(PROMPT);
    lab_start_agent("a1", "");
    const char *commit = repository_id(scene.repository, SCENE_COMMITS);
    scene_deliver(&scene, "commit_comment",
                  scratch_keep(text_format("'commit': '%s', 'login': '" SCENE_BOT "'", commit)),
                  scene_alert(&scene, "Tiger", 0, 1));
    scene_deliver(&scene, "commit_comment",
                  scratch_keep(text_format("'commit': '%s', 'login': '" SCENE_PERSON "'", commit)),
                  "/culprit bisect");
    scene_await_answers(&scene, 2, "Check bounds");
}

static void reread(const struct scene *scene, int count)
{
    kill(scene->lab->coordinator.id, SIGHUP);
    shell_until("test $(grep -c settings-reread '%s') = %d", scene->lab->coordinator.err_path,
                count);
}

TEST(a_failed_alert_starts_again_once_its_recipe_is_fixed)
{
    struct scene scene = scene_start(PROMPT);
    shell_must("cp lab/projects/demo.yaml good && sed -i 's/^bench:.*/bench: exit 1/' "
               "lab/projects/demo.yaml");
    reread(&scene, 1);
    lab_start_agent("a1", "");
    scene_deliver(&scene, "issue", BY_BOT, scene_alert(&scene, "Tiger", 0, 1));
    scene_await_answers(&scene, 1, "**Failed");
    scene_deliver(&scene, "label", BY_PERSON, NULL);
    ASSERT_CONTAINS(scene_only_answer(scene_await_rest(&scene)), "**Failed");
    ck_assert_int_eq(count_jobs(), 1);

    shell_must("cp good lab/projects/demo.yaml");
    reread(&scene, 2);
    scene_deliver(&scene, "label", BY_PERSON, NULL);
    scene_await_answers(&scene, 1, "Check bounds");
    const char *answer = scene_only_answer(scene_await_rest(&scene));
    ck_assert_ptr_null(strstr(answer, "**Failed"));
    ASSERT_CONTAINS(answer, "on your own machine");
}
