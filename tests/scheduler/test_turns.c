#include "tests/scheduler/floor.h"
#include "tests/support/test.h"

static void open_with_one_agent(void)
{
    floor_open((const struct scheduler_team[]){{"big", 3, 0}, {"small", 1, 0}}, 2);
    FLOOR_AGENT("agent");
}

/* The jobs, each an endless chain of tasks, take turns; gives how many went to job 1. */
static int turns_of_first(int turns, int64_t task_ms)
{
    int first = 0;
    struct scheduler_lease lease = {0};
    for (int turn = 1; turn <= turns; turn++) {
        lease = lease.task ? lease : floor_next();
        int64_t job = lease.task;
        first += job == 1;
        floor_finish(lease, task_ms);
        scheduler_set_planning(here.scheduler, job, true, here.now_ms);
        lease = turn < turns ? floor_next() : (struct scheduler_lease){0};
        here.now_ms += 10;
        FLOOR_TASK(job, .job = job, .kind = SCHEDULER_MEASURE);
        scheduler_set_planning(here.scheduler, job, false, here.now_ms);
    }
    return first;
}

TEST(one_job_gets_its_teams_share_against_many)
{
    open_with_one_agent();
    FLOOR_JOB(1, "big");
    for (int job = 2; job < 7; job++) {
        FLOOR_JOB(job, "small");
    }
    ck_assert_double_eq_tol(turns_of_first(100, 1000), 75, 2);
}

TEST(users_of_a_team_share_evenly)
{
    open_with_one_agent();
    FLOOR_JOB(1, "big", "modest");
    for (int job = 2; job < 7; job++) {
        FLOOR_JOB(job, "big", "eager");
    }
    ck_assert_double_eq_tol(turns_of_first(100, 1000), 50, 2);
}

TEST(an_agent_is_kept_only_briefly_for_a_job_that_thinks)
{
    open_with_one_agent();
    FLOOR_JOB(1, "big", .raised = true);
    FLOOR_JOB(2, "small");
    ck_assert_int_eq(floor_run(1000), 1);
    scheduler_set_planning(here.scheduler, 1, true, here.now_ms);
    ck_assert_int_eq(floor_next().task, 0);
    ck_assert_int_le(scheduler_wake_ms(here.scheduler), here.now_ms + 250);
    here.now_ms = scheduler_wake_ms(here.scheduler);
    ck_assert_int_eq(floor_next().task, 2);
}

TEST(lent_share_comes_back_when_the_running_task_ends)
{
    open_with_one_agent();
    FLOOR_JOB(1, "small");
    FLOOR_JOB(2, "small");
    struct scheduler_lease running = floor_next();
    FLOOR_JOB(3, "big");
    ck_assert_int_eq(floor_next().task, 0);
    floor_finish(running, MINUTE_MS);
    ck_assert_int_eq(floor_next().task, 3);
}

TEST_ROUNDS(a_person_is_not_shut_out_for_what_the_team_once_borrowed, 2)
{
    bool automatic = _i;
    open_with_one_agent();
    FLOOR_JOB(1, "big", .automatic = automatic);
    ck_assert_int_eq(turns_of_first(1000, 10000), 1000);
    FLOOR_JOB(2, "small", .automatic = true);
    ck_assert_double_eq_tol(turns_of_first(60, 10000), (automatic ? 0 : 20), 3);
}

TEST(within_a_team_raised_jobs_go_first_then_people_then_the_nearly_done)
{
    open_with_one_agent();
    FLOOR_JOB(1, "big", .automatic = true);
    FLOOR_JOB(2, "big", .automatic = true, .done = 0.9);
    FLOOR_JOB(3, "big");
    FLOOR_JOB(4, "big", .automatic = true, .raised = true);
    for (int64_t expected = 4; expected > 0; expected--) {
        ck_assert_int_eq(floor_run(1000), expected);
    }
}

TEST(an_old_automatic_job_does_not_starve_behind_people)
{
    open_with_one_agent();
    FLOOR_JOB(1, "big", .automatic = true);
    here.now_ms += HOUR_MS;
    FLOOR_JOB(2, "big");
    int turns = 0;
    for (int turn = 0; turn < 100; turn++) {
        int64_t job = floor_run(1000);
        FLOOR_TASK(job, .job = job);
        turns += job == 1;
    }
    ck_assert_int_eq(turns, 10);
}

TEST(a_teams_limit_on_machines_spans_pools)
{
    floor_open(&(struct scheduler_team){"team", 1, 1}, 1);
    FLOOR_AGENT("near");
    FLOOR_AGENT("far", "elsewhere");
    FLOOR_JOB(1, "team");
    FLOOR_TASK(2, .job = 1, .pool = "elsewhere");
    struct scheduler_lease first = floor_next();
    ck_assert_int_eq(floor_next().task, 0);
    floor_finish(first, 1000);
    ck_assert_int_eq(floor_next().task, 3 - first.task);
}

static double seconds_used(const char *team)
{
    struct doc *shares = advice_shares(here.scheduler, here.now_ms);
    double seconds = 0;
    DOC_EACH (row, shares) {
        seconds += doc_text_is(row, "team", team) ? doc_number(row, "recent_seconds", 0) : 0;
    }
    doc_free(shares);
    return seconds;
}

TEST(use_halves_in_a_half_life_also_across_a_restart)
{
    open_with_one_agent();
    FLOOR_JOB(1, "big");
    floor_run(8000);
    here.now_ms += HOUR_MS;
    ck_assert_double_eq_tol(seconds_used("big"), 4, 0.01);
    struct doc *usage = scheduler_export_usage(here.scheduler, here.now_ms);
    open_with_one_agent();
    scheduler_restore_usage(here.scheduler, usage, HOUR_MS, here.now_ms);
    doc_free(usage);
    ck_assert_double_eq_tol(seconds_used("big"), 2, 0.01);
    FLOOR_JOB(2, "big");
    FLOOR_JOB(3, "small");
    ck_assert_int_eq(floor_next().task, 3);
}

TEST(a_shared_build_runs_once_and_is_billed_once)
{
    open_with_one_agent();
    FLOOR_AGENT("second");
    scheduler_set_job(here.scheduler, &(struct scheduler_job){.id = 1, .team = "big"});
    scheduler_set_job(here.scheduler, &(struct scheduler_job){.id = 2, .team = "small"});
    FLOOR_TASK(1, .job = 1, .share_key = "build");
    FLOOR_TASK(2, .job = 2, .share_key = "build");
    struct scheduler_lease lease = floor_next();
    ck_assert_int_eq(floor_next().task, 0);
    floor_finish(lease, 5000);
    ck_assert_double_eq_tol(seconds_used("big") + seconds_used("small"), 5, 0.01);
}

TEST(the_agent_that_holds_the_build_is_preferred_but_not_waited_for)
{
    static const char *const builds[] = {"build"};
    open_with_one_agent();
    FLOOR_AGENT("holder");
    scheduler_set_job(here.scheduler, &(struct scheduler_job){.id = 1, .team = "big"});
    FLOOR_TASK(1, .job = 1, .prefer = "holder", .builds = builds, .build_count = 1);
    floor_run(1000);
    FLOOR_TASK(2, .job = 1, .builds = builds, .build_count = 1);
    FLOOR_TASK(3, .job = 1, .builds = builds, .build_count = 1);
    ck_assert_str_eq(floor_next().agent, "holder");
    ck_assert_str_eq(floor_next().agent, "agent");
}

TEST(a_task_that_failed_goes_elsewhere_if_there_is_an_elsewhere)
{
    open_with_one_agent();
    FLOOR_JOB(1, "big");
    for (int attempt = 1; attempt <= 2; attempt++) {
        struct scheduler_lease lease = floor_next();
        ck_assert_int_eq(lease.attempt, attempt);
        ck_assert(scheduler_give_back(here.scheduler, &lease, true, here.now_ms));
        scheduler_ask(here.scheduler, "agent", here.now_ms);
    }
    FLOOR_AGENT("second");
    ck_assert_str_eq(floor_next().agent, "second");
}

TEST(a_host_is_cleared_for_a_measurement_whose_turn_has_come)
{
    floor_open(NULL, 0);
    FLOOR_AGENT("builder", .host = "host", .builds = true);
    FLOOR_AGENT("bench", .host = "host", .benches = true);
    scheduler_set_job(here.scheduler, &(struct scheduler_job){.id = 1, .team = "builders"});
    FLOOR_TASK(10, .job = 1);
    FLOOR_TASK(11, .job = 1);
    struct scheduler_lease build = floor_next();
    FLOOR_JOB(2, "measurers");
    ck_assert_int_eq(floor_next().task, 0);
    floor_finish(build, 1000);
    struct scheduler_lease measurement = floor_next();
    ck_assert_int_eq(measurement.task, 2);
    ck_assert_int_eq(floor_next().task, 0);
    floor_finish(measurement, 1000);
    ck_assert_int_eq(floor_next().task, 11);
}

/* The hosts are first, second and other. The task names the first two. */
static void open_with_placed_task(enum scheduler_placement placement)
{
    static const char *const hosts[] = {"first", "second"};
    floor_open(NULL, 0);
    FLOOR_AGENT("other", .host = "other");
    FLOOR_AGENT("second", .host = "second");
    FLOOR_AGENT("first", .host = "first");
    scheduler_set_job(here.scheduler, &(struct scheduler_job){.id = 1, .team = "big"});
    for (int64_t id = 1; id <= 3; id++) {
        FLOOR_TASK(id, .job = 1, .kind = SCHEDULER_MEASURE, .hosts = hosts, .host_count = 2,
                   .placement = placement);
    }
    ck_assert_str_eq(floor_next().agent, "first");
    ck_assert_str_eq(floor_next().agent, "second");
    ck_assert_int_eq(floor_next().task, 0);
}

static void drain(const char *host)
{
    struct scheduler_agent agent = {
        .name = host, .pool = "pool", .host = host, .benches = true, .state = SCHEDULER_DRAINED};
    scheduler_set_agent(here.scheduler, &agent, here.now_ms);
}

TEST(a_preferred_host_is_waited_for_briefly)
{
    open_with_placed_task(SCHEDULER_PREFERRED);
    ck_assert_int_lt(scheduler_wake_ms(here.scheduler), here.now_ms + MINUTE_MS);
    here.now_ms = scheduler_wake_ms(here.scheduler);
    ck_assert_str_eq(floor_next().agent, "other");
}

TEST(a_task_keeps_to_its_hosts_while_one_is_ready)
{
    open_with_placed_task(SCHEDULER_WHILE_READY);
    here.now_ms += HOUR_MS;
    drain("first");
    ck_assert_int_eq(floor_next().task, 0);
    drain("second");
    ck_assert_str_eq(floor_next().agent, "other");
}

TEST(a_task_that_is_bound_to_hosts_waits_for_them_and_says_so)
{
    static const char *const hosts[] = {"bound"};
    floor_open(NULL, 0);
    FLOOR_AGENT("other", .host = "other");
    drain("bound");
    scheduler_set_job(here.scheduler, &(struct scheduler_job){.id = 1, .team = "big"});
    FLOOR_TASK(1, .job = 1, .kind = SCHEDULER_MEASURE, .hosts = hosts, .host_count = 1,
               .placement = SCHEDULER_ONLY);
    here.now_ms += HOUR_MS;
    ck_assert_int_eq(floor_next().task, 0);
    struct doc *advice = advice_job(here.scheduler, 1, here.now_ms);
    ck_assert_str_eq(doc_text(advice, "reason"),
                     "it must measure on bound, where no agent is ready");
    doc_free(advice);
    FLOOR_JOB(2, "big");
    ck_assert_int_eq(floor_next().task, 2);
    FLOOR_AGENT("bound", .host = "bound");
    ck_assert_int_eq(floor_next().task, 1);
}

TEST(after_a_fault_a_task_leaves_its_host_unless_it_is_bound_to_it)
{
    static const char *const hosts[] = {"named"};
    for (int bound = 0; bound < 2; bound++) {
        if (bound) {
            scheduler_remove_job(here.scheduler, 1, here.now_ms);
        } else {
            floor_open(NULL, 0);
        }
        FLOOR_AGENT("other", .host = "other");
        FLOOR_AGENT("named", .host = "named");
        scheduler_set_job(here.scheduler, &(struct scheduler_job){.id = 1, .team = "big"});
        FLOOR_TASK(1, .job = 1, .hosts = hosts, .host_count = 1,
                   .placement = bound ? SCHEDULER_ONLY : SCHEDULER_WHILE_READY);
        struct scheduler_lease lease = floor_next();
        ck_assert_str_eq(lease.agent, "named");
        ck_assert(scheduler_give_back(here.scheduler, &lease, true, here.now_ms));
        scheduler_ask(here.scheduler, "named", here.now_ms);
        ck_assert_str_eq(floor_next().agent, bound ? "named" : "other");
    }
}
