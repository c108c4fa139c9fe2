#include "tests/scheduler/floor.h"
#include "tests/support/test.h"

static void expect_wait(int64_t job, const char *why, const char *reason, int64_t place)
{
    struct doc *row = advice_job(here.scheduler, job, here.now_ms);
    ck_assert_str_eq(doc_text(row, "why"), why);
    ASSERT_CONTAINS(doc_text(row, "reason"), reason);
    ck_assert_int_eq(doc_integer(row, "place", 0), place);
    doc_free(row);
}

static double start_of(int64_t job)
{
    struct doc *row = advice_job(here.scheduler, job, here.now_ms);
    double seconds = doc_number(row, "start_seconds", -1);
    doc_free(row);
    return seconds;
}

TEST(the_queue_foretells_the_order_and_the_starts)
{
    floor_open(NULL, 0);
    FLOOR_AGENT("agent");
    FLOOR_JOB(9, "heavy");
    floor_run(MINUTE_MS);
    scheduler_remove_job(here.scheduler, 9, here.now_ms);
    FLOOR_JOB(1, "heavy", .automatic = true);
    FLOOR_JOB(2, "heavy");
    FLOOR_JOB(3, "light");
    expect_wait(3, "busy", "next", 1);
    expect_wait(2, "share", "team light", 2);
    expect_wait(1, "share", "team light", 3);
    ck_assert_double_eq_tol(start_of(1), 120, 1);
    ck_assert_int_eq(floor_run(MINUTE_MS), 3);
    expect_wait(1, "turn", "a person of its team", 2);
    ck_assert_int_eq(floor_run(MINUTE_MS), 2);
}

TEST(a_job_without_a_ready_agent_is_told_what_became_of_them)
{
    floor_open(NULL, 0);
    FLOOR_AGENT("first", .state = SCHEDULER_DRAINED);
    FLOOR_AGENT("second", .state = SCHEDULER_OFFLINE);
    FLOOR_JOB(1, "team");
    expect_wait(1, "no-agent", "1 offline, 1 drained", 1);
    ck_assert_double_eq(start_of(1), -1);
}

TEST(a_job_held_by_its_teams_limit_is_told_the_limit)
{
    floor_open(&(struct scheduler_team){"team", 1, 1}, 1);
    FLOOR_AGENT("first");
    FLOOR_AGENT("second");
    FLOOR_JOB(1, "team");
    FLOOR_JOB(2, "team");
    floor_next();
    expect_wait(2, "limit", "limit of 1 machine at once", 1);
    struct doc *pools = advice_pools(here.scheduler, here.now_ms);
    ck_assert_int_eq(doc_integer(doc_at(pools, 0), "queued", -1), 1);
    ck_assert_int_eq(doc_integer(doc_at(pools, 0), "runnable", -1), 0);
    doc_free(pools);
}

TEST(a_search_is_wide_while_machines_idle_and_narrow_while_others_wait)
{
    floor_open(NULL, 0);
    FLOOR_AGENT("first");
    FLOOR_AGENT("second");
    FLOOR_AGENT("third");
    FLOOR_AGENT("bench", .benches = true);
    FLOOR_JOB(1, "team");
    ck_assert_int_eq(advice_width(here.scheduler, 1, "pool"), 4);
    FLOOR_JOB(2, "other");
    ck_assert_int_eq(advice_width(here.scheduler, 1, "pool"), 1);
}

static void expect_unservable(struct scheduler_task task, const char *reason)
{
    struct error error;
    ck_assert(!advice_can_serve(here.scheduler, &task, &error));
    ASSERT_CONTAINS(error.message, reason);
}

TEST(a_task_that_no_agent_could_ever_run_is_told_why)
{
    floor_open(NULL, 0);
    struct scheduler_task task = {
        .kind = SCHEDULER_MEASURE, .pool = "pool", .platform = "linux-x64"};
    expect_unservable(task, "has no agent");
    FLOOR_AGENT("builder", .builds = true);
    expect_unservable(task, "--role bench");
    FLOOR_AGENT("unfit", .state = SCHEDULER_UNFIT);
    expect_unservable(task, "what the pool requires");
    FLOOR_AGENT("foreign", .platform = "windows-x64");
    expect_unservable(task, "runs linux-x64");
    FLOOR_AGENT("unseen", .state = SCHEDULER_OFFLINE);
    struct error error;
    ASSERT_OK(advice_can_serve(here.scheduler, &task, &error));
}

static double waited_seconds(int64_t job)
{
    struct doc *advice = advice_job(here.scheduler, job, here.now_ms);
    double seconds = doc_number(advice, "waited_seconds", -1);
    doc_free(advice);
    return seconds;
}

TEST(a_wait_from_before_a_restart_counts_until_the_job_runs)
{
    floor_open(NULL, 0);
    here.now_ms += HOUR_MS;
    FLOOR_JOB(1, .team = "a", .user = "a", .waiting_since_ms = here.now_ms - MINUTE_MS);
    ck_assert_double_eq(waited_seconds(1), 60);
    FLOOR_AGENT("one");
    ck_assert_int_eq(floor_run(MINUTE_MS), 1);
    FLOOR_TASK(2, .job = 1);
    ck_assert_double_eq(waited_seconds(1), 0);
}
