/* From a signed alert to its comment, through a real lab, whatever goes wrong on the way. */
#include <signal.h>

#include "common/memory.h"
#include "common/text.h"
#include "tests/server/forge/scene.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#define PROMPT "gather: 0, "
#define IMPATIENT PROMPT "timeout: 1s, "

static const char *heading_of(const struct scene *scene, const char *text, int commit)
{
    return strstr(
        text, scratch_keep(text_format("#### `%.7s", repository_id(scene->repository, commit))));
}

/* The heading that a benchmark's row stands under. */
static const char *heading_over(const char *text, int benchmark)
{
    const char *at =
        strstr(text, scratch_keep(text_format("| `%s` |", scene_benchmark(benchmark))));
    ck_assert_msg(at, "no row %d in: %.3000s", benchmark, text);
    while (at > text && !text_starts(at, "#### ")) {
        at--;
    }
    return at;
}

static void assert_correct(const struct scene *scene, const char *text)
{
    const char *first = heading_of(scene, text, SCENE_FIRST_CULPRIT);
    const char *second = heading_of(scene, text, SCENE_SECOND_CULPRIT);
    for (int i = 0; i < SCENE_BENCHMARKS; i++) {
        if (i < SCENE_FIRST_FALSE_ALARM) {
            ck_assert_ptr_eq(heading_over(text, i), i < SCENE_FIRST_DOUBLED ? first : second);
        } else {
            ck_assert_msg(text_starts(heading_over(text, i), "#### Not reproduced"), "%.1500s",
                          heading_over(text, i));
        }
    }
    for (int commit = 1; commit <= SCENE_COMMITS; commit++) {
        ck_assert(commit == SCENE_FIRST_CULPRIT || commit == SCENE_SECOND_CULPRIT ||
                  !heading_of(scene, text, commit));
    }
}

static const struct doc *assert_one_job_and_one_correct_comment(const struct scene *scene)
{
    lab_start_agent("a1", "");
    const struct doc *state = scene_await_rest(scene);
    assert_correct(scene, scene_only_answer(state));
    ck_assert_int_eq(lab_count("SELECT count(*) FROM jobs"), 1);
    ck_assert_int_eq(doc_integer(state, "faults", -1), 0);
    ck_assert_int_eq(doc_integer(state, "limits_broken", -1), 0);
    return state;
}

static void kill_and_restart(const struct scene *scene)
{
    shell_stop(scene->lab->coordinator, SIGKILL);
    lab_serve(scene->lab);
}

TEST(an_alert_becomes_one_comment_that_is_edited_into_the_answer)
{
    struct scene scene = scene_start(PROMPT);
    scene_file_alert(&scene);
    scene_await_answers(&scene, 1, "Queued");
    const struct doc *state = assert_one_job_and_one_correct_comment(&scene);
    const char *text = scene_only_answer(state);
    ck_assert(text_starts(strchr(text, '\n') + 1, "**Found"));
    ASSERT_CONTAINS(text, "| +37.0% |");
    ASSERT_CONTAINS(text, "pull request `#4711`");
    ASSERT_CONTAINS(text, "\nculprit bisect ");
    ck_assert_ptr_null(strstr(text, " @someone"));
    ck_assert_int_eq(lab_count("SELECT count(*) FROM jobs WHERE team = 'jit' AND project = 'demo'"),
                     1);
    ck_assert_int_eq(shell_stop(scene.lab->coordinator, SIGTERM).code, 0);
}

TEST(a_coordinator_killed_after_its_reply_still_answers)
{
    struct scene scene = scene_start("gather: 1s, timeout: 1s, ");
    scene_file_alert(&scene);
    kill_and_restart(&scene);
    assert_one_job_and_one_correct_comment(&scene);
}

TEST(a_coordinator_killed_while_it_posts_finds_its_comment_again)
{
    struct scene scene = scene_start(IMPATIENT);
    scene_control(&scene, "fault", "'method': 'POST', 'effect': 'before'", NULL);
    scene_file_alert(&scene);
    scene_await_answers(&scene, 1, "");
    kill_and_restart(&scene);
    assert_one_job_and_one_correct_comment(&scene);
}

TEST(a_redelivery_or_a_replay_adds_nothing)
{
    struct scene scene = scene_start(PROMPT);
    scene_file_alert(&scene);
    ck_assert_int_eq(scene_deliver(&scene, "redeliver", "", NULL), 200);
    scene_await_answers(&scene, 1, "");
    ck_assert_int_eq(scene_deliver(&scene, "redeliver", "'name': 'another'", NULL), 202);
    ck_assert_int_eq(scene_deliver(&scene, "label", "'number': 1, 'login': '" SCENE_BOT "'", NULL),
                     202);
    assert_one_job_and_one_correct_comment(&scene);
}

/* A lab that gave up on a slow answer could not know of the limit in it. */
static const char *const FAULTS[][2] = {
    {PROMPT, "'status': 403, 'reset_after': 2"},
    {PROMPT, "'status': 403"},
    {PROMPT, "'status': 429, 'retry_after': 1"},
    {IMPATIENT, "'status': 500"},
    {IMPATIENT, "'status': 500, 'effect': 'before'"},
    {IMPATIENT, "'effect': 'before'"}, /* A timeout, as is the next. */
    {IMPATIENT, "'effect': 'never'"},
};

TEST_ROUNDS(a_failing_github_still_ends_with_one_comment, COUNT_OF(FAULTS))
{
    struct scene scene = scene_start(FAULTS[_i][0]);
    const char *fault = FAULTS[_i][1];
    scene_control(&scene, "fault", scratch_keep(text_format("'method': 'POST', %s", fault)), NULL);
    scene_control(&scene, "fault", scratch_keep(text_format("'method': 'PATCH', %s", fault)), NULL);
    scene_file_alert(&scene);
    scene_await_answers(&scene, 1, "");
    assert_one_job_and_one_correct_comment(&scene);
}

TEST(a_comment_is_found_again_beyond_the_first_page)
{
    struct scene scene = scene_start(IMPATIENT);
    scene_control(&scene, "issue", "'number': 1, 'login': '" SCENE_BOT "'",
                  scene_alert(&scene, "Tiger", 0, SCENE_BENCHMARKS));
    scene_control(&scene, "comment", "'number': 1, 'login': 'stranger', 'times': 150", "+1");
    scene_control(&scene, "fault", "'method': 'POST', 'status': 502, 'effect': 'before'", NULL);
    scene_deliver(&scene, "label", "'number': 1, 'login': '" SCENE_BOT "'", NULL);
    assert_one_job_and_one_correct_comment(&scene);
}

TEST(a_post_that_lands_after_the_second_attempt_is_removed)
{
    struct scene scene = scene_start(IMPATIENT);
    scene_control(&scene, "fault", "'method': 'POST', 'effect': 'with the next'", NULL);
    scene_file_alert(&scene);
    scene_await_answers(&scene, 1, "");
    const struct doc *state = assert_one_job_and_one_correct_comment(&scene);
    const char *calls = scratch_keep(doc_to_json(doc_get(state, "calls"), DOC_COMPACT));
    ASSERT_CONTAINS(calls, "DELETE");
}

TEST(a_rate_limit_outlasts_a_restart)
{
    struct scene scene = scene_start(PROMPT);
    scene_control(&scene, "fault", "'method': 'POST', 'status': 429, 'retry_after': 3", NULL);
    scene_file_alert(&scene);
    SCENE_AWAIT(lab_count("SELECT count(*) FROM named_values WHERE name LIKE 'github-limit%'") > 0);
    kill_and_restart(&scene);
    assert_one_job_and_one_correct_comment(&scene);
}

TEST(an_issue_that_was_deleted_is_not_called_again)
{
    struct scene scene = scene_start(PROMPT);
    scene_control(&scene, "fault", "'method': 'POST', 'status': 410", NULL);
    scene_deliver(&scene, "issue", "'number': 1, 'login': '" SCENE_BOT "'",
                  scene_alert(&scene, "Viper", 0, 1));
    ck_assert_uint_eq(doc_count(doc_get(scene_await_rest(&scene), "calls")), 1);
}

TEST(a_repository_that_was_renamed_is_followed)
{
    struct scene scene = scene_start(PROMPT);
    scene_control(&scene, "rename", "", NULL);
    scene_file_alert(&scene);
    scene_await_answers(&scene, 1, "Queued");
    assert_one_job_and_one_correct_comment(&scene);
}

TEST(a_comment_that_was_deleted_comes_back_with_the_answer)
{
    struct scene scene = scene_start(IMPATIENT);
    scene_file_alert(&scene);
    scene_await_answers(&scene, 1, "");
    scene_control(&scene, "delete_answers", "", NULL);
    assert_one_job_and_one_correct_comment(&scene);
}

TEST(an_alert_that_goes_on_in_a_comment_is_one_job_even_when_polled)
{
    struct scene scene =
        scene_start(PROMPT "poll: [{repo: acme/rt, label: slow now}], poll_every: 100ms, ");
    shell_stop(scene.lab->coordinator, SIGTERM);
    for (int number = 10; number < 120; number++) {
        scene_control(
            &scene, "issue",
            scratch_keep(text_format(
                "'number': %d, 'login': 'stranger', 'label': 'slow now', 'seconds_ago': 60",
                number)),
            scene_alert(&scene, "Owl", 0, 1));
    }
    scene_control(&scene, "issue", "'number': 2, 'login': '" SCENE_BOT "', 'label': 'other'",
                  scene_alert(&scene, "Owl", 0, 1));
    scene_control(&scene, "issue",
                  "'number': 3, 'login': '" SCENE_BOT
                  "', 'label': 'slow now', 'seconds_ago': 90000",
                  scene_alert(&scene, "Owl", 0, 1));
    scene_control(&scene, "issue", "'number': 1, 'login': '" SCENE_BOT "', 'label': 'slow now'",
                  scene_alert(&scene, "Tiger", 0, 8));
    scene_control(&scene, "comment", "'number': 1, 'login': '" SCENE_BOT "'",
                  scene_alert(&scene, "Tiger", 8, SCENE_BENCHMARKS));
    scene_control(&scene, "fault",
                  "'method': 'GET', 'path': '/comments', 'status': 429, 'retry_after': 1", NULL);
    lab_serve(scene.lab);
    scene_await_answers(&scene, 1, "");
    assert_one_job_and_one_correct_comment(&scene);
}

TEST(the_same_range_on_another_platform_is_named_in_the_first_answer_too)
{
    struct scene scene = scene_start(PROMPT);
    scene_file_alert(&scene);
    assert_one_job_and_one_correct_comment(&scene);
    lab_start_agent("a2", "");
    scene_deliver(&scene, "issue", "'number': 2, 'login': '" SCENE_BOT "'",
                  scene_alert(&scene, "Owl", 0, SCENE_BENCHMARKS));
    const struct doc *answers = doc_get(scene_await_rest(&scene), "answers");
    ASSERT_CONTAINS(doc_text(doc_at(answers, 0), "body"), "- job 2 on other");
    ASSERT_CONTAINS(doc_text(doc_at(answers, 1), "body"), "- job 1 on main");
    assert_correct(&scene, doc_text(doc_at(answers, 1), "body"));
    ck_assert_int_lt(
        lab_count("SELECT json_extract(head, '$.cost.builds') FROM jobs WHERE id = 2"),
        lab_count("SELECT json_extract(head, '$.cost.builds') FROM jobs WHERE id = 1"));
}
