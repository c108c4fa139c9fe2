#include <signal.h>

#include "common/text.h"
#include "tests/support/lab.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#define BISECT "culprit bisect base tip --lab admin.key --json "

enum {
    COMMITS = 20,
    CULPRIT = 13
};

static struct repository *stepped(void)
{
    return repository_with_step("repo", COMMITS, CULPRIT);
}

static void assert_blames(struct outcome outcome, const struct repository *repository)
{
    ck_assert_msg(outcome.code == 0, "exit %d: %s%s", outcome.code, outcome.out, outcome.err);
    const struct doc *culprits = doc_get(outcome.json, "culprits");
    ck_assert_uint_eq(doc_count(culprits), 1);
    ck_assert_str_eq(doc_text(doc_at(culprits, 0), "commit"), repository_id(repository, CULPRIT));
}

static int64_t builds_of(struct outcome outcome)
{
    return doc_integer(doc_get(outcome.json, "cost"), "builds", -1);
}

/* Launches wait, after touching `held`, for as long as the file `hold` exists. */
static const char *held_recipe(void)
{
    shell_must("touch hold");
    return scratch_keep(text_format(
        "format: lines\nbench: while [ -e %s ]; do touch %s; sleep 0.02; done; cat cost\n",
        scratch_path("hold"), scratch_path("held")));
}

TEST(a_remote_job_finds_the_commit_and_a_second_builds_nothing)
{
    struct repository *repository = stepped();
    struct child agents[2];
    struct lab *lab = lab_with_agents("", repository_path(repository), LAB_COST_RECIPE, 2, agents);
    assert_blames(shell_run(BISECT), repository);
    struct outcome again = shell_run(BISECT "--width 1");
    assert_blames(again, repository);
    ck_assert_int_eq(builds_of(again), 0);
    ck_assert_uint_eq(doc_count(doc_get(doc_at(doc_get(again.json, "culprits"), 0), "elsewhere")),
                      1);

    ck_assert_int_eq(shell_stop(agents[0], SIGTERM).code, 0);
    struct outcome stopped = shell_stop(lab->coordinator, SIGTERM);
    ck_assert_int_eq(stopped.code, 0);
    ASSERT_CONTAINS(stopped.err, "job-ended job=2 status=found");
}

TEST(jobs_that_want_one_build_at_once_pay_for_it_once)
{
    struct repository *repository = stepped();
    lab_with_agents("", repository_path(repository), LAB_COST_RECIPE, 0, NULL);
    lab_enroll("agent a1 --pool main");
    lab_enroll("agent a2 --pool main");
    for (int job = 0; job < 3; job++) {
        shell_must(BISECT "--detach");
    }
    lab_start_agent("a1", "");
    lab_start_agent("a2", "");
    int64_t builds = 0;
    for (int job = 1; job <= 3; job++) {
        struct outcome outcome = shell_run("culprit watch %d --lab admin.key --json", job);
        assert_blames(outcome, repository);
        builds += builds_of(outcome);
    }
    ck_assert_int_eq(builds, lab_count("SELECT count(*) FROM builds"));
}

TEST(builders_and_bench_machines_can_be_separate)
{
    struct repository *repository = stepped();
    lab_with_agents("", repository_path(repository), LAB_COST_RECIPE "build_pool: farm\n", 0, NULL);
    lab_enroll("agent runner --pool quiet --role bench");
    struct outcome refused = shell_run(BISECT);
    ck_assert_int_ne(refused.code, 0);
    ASSERT_CONTAINS(refused.err, "farm");

    lab_enroll("agent maker --pool farm --role build");
    lab_start_agent("runner", "");
    lab_start_agent("maker", "");
    assert_blames(shell_run(BISECT), repository);
    ck_assert_int_eq(lab_count("SELECT count(*) FROM launches WHERE agent <> 'runner'"), 0);
    ck_assert_int_eq(
        lab_count("SELECT count(*) FROM logs WHERE kind = 'build' AND agent <> 'maker'"), 0);
}

TEST(a_pool_whose_agents_lack_what_it_requires_says_so_at_once)
{
    lab_with_agents("pools:\n  main: {require: {features: [warp-drive]}}\n",
                    repository_path(stepped()), LAB_COST_RECIPE, 1, NULL);
    shell_until("culprit lab agents --lab admin.key | grep -q warp-drive");
    ck_assert_int_eq(shell_run(BISECT).code, 4);
    ck_assert_int_eq(lab_count("SELECT count(*) FROM jobs"), 0);
}

TEST(two_agents_of_one_host_never_work_beside_a_measurement)
{
    struct repository *repository = stepped();
    const char *recipe = scratch_keep(
        text_format("format: lines\nbench_env: {S: '%s'}\nenv: {S: '%s'}\n"
                    "build: test ! -e $S/busy || touch $S/clash\n"
                    "bench: mkdir $S/busy || touch $S/clash; sleep 0.01; cat cost; rmdir $S/busy\n",
                    scratch_folder(), scratch_folder()));
    lab_with_agents("", repository_path(repository), recipe, 0, NULL);
    for (int number = 1; number <= 2; number++) {
        lab_enroll(scratch_keep(text_format("agent a%d --pool main", number)));
        shell_start("exec culprit-agent a%d.key --work work-%d --host one", number, number);
    }
    shell_must(BISECT "--detach && " BISECT "--detach && " BISECT "--detach");
    for (int job = 1; job <= 3; job++) {
        assert_blames(shell_run("culprit watch %d --lab admin.key --json", job), repository);
    }
    shell_must("test ! -e clash");
}

TEST(a_machine_that_builds_nothing_makes_no_commit_unbuildable)
{
    struct repository *repository = stepped();
    lab_with_agents("", repository_path(repository),
                    LAB_COST_RECIPE "build: test $CULPRIT_AGENT != a1\n", 2, NULL);
    shell_until("culprit lab agents --lab admin.key --json | grep -c toolchain | grep -qx 2");
    struct outcome outcome = shell_run(BISECT "--width 2");
    assert_blames(outcome, repository);
    ck_assert_uint_eq(doc_count(doc_get(outcome.json, "unbuildable")), 0);
}

TEST(a_commit_whose_build_is_killed_on_every_machine_is_stepped_around)
{
    struct repository *repository = stepped();
    lab_with_agents("", repository_path(repository),
                    LAB_COST_RECIPE "build: '! grep -sqx \"note 12\" notes || kill -KILL $$'\n", 2,
                    NULL);
    shell_until("culprit lab agents --lab admin.key --json | grep -c toolchain | grep -qx 2");
    struct outcome outcome = shell_run(BISECT);
    ck_assert_msg(outcome.code == 3, "exit %d: %s%s", outcome.code, outcome.out, outcome.err);
    ck_assert(doc_has_text(doc_get(outcome.json, "unbuildable"), repository_id(repository, 12)));
}

TEST(a_lab_works_with_its_standard_streams_closed)
{
    struct repository *repository = stepped();
    lab_new("");
    lab_add_project("demo", repository_path(repository), LAB_COST_RECIPE);
    lab_enroll("agent a1 --pool main");
    struct child coordinator = shell_start("exec culprit lab serve lab <&- >&- 2>&-");
    lab_ask(lab_link("admin"), "about", NULL);
    struct child agent = lab_start_agent("a1", "<&- >&- 2>&-");
    assert_blames(shell_run(BISECT "<&- 2>&-"), repository);
    ck_assert_int_eq(shell_stop(agent, SIGTERM).code, 0);
    ck_assert_int_eq(shell_stop(coordinator, SIGTERM).code, 0);
}

TEST(a_bad_edit_is_reported_with_its_line_and_the_old_settings_stay)
{
    struct repository *repository = stepped();
    struct lab *lab = lab_with_agents("", repository_path(repository), LAB_COST_RECIPE, 1, NULL);
    lab_add_project("second", repository_path(repository), "bensh: true\n");
    kill(lab->coordinator.id, SIGHUP);
    shell_until("grep -q 'settings-refused.*second.yaml.*2.*bench' %s", lab->coordinator.err_path);
    assert_blames(shell_run(BISECT), repository);

    lab_add_project("second", repository_path(repository), LAB_COST_RECIPE);
    kill(lab->coordinator.id, SIGHUP);
    shell_until("grep -q settings-reread %s", lab->coordinator.err_path);
    ASSERT_CONTAINS(shell_run(BISECT).err, "demo, second");
    assert_blames(shell_run(BISECT "--project second"), repository);
}

TEST(a_backup_taken_during_a_job_finishes_it_in_another_folder)
{
    struct repository *repository = stepped();
    struct lab *lab = lab_with_agents("", repository_path(repository), held_recipe(), 2, NULL);
    shell_must(BISECT "--detach");
    shell_until("test -e held");
    shell_must("culprit lab backup lab copy && rm hold");
    assert_blames(shell_run("culprit watch 1 --lab admin.key --json"), repository);
    shell_stop(lab->coordinator, SIGKILL);

    shell_must("rm -r lab && mv copy restored && culprit lab check restored");
    shell_start("exec culprit lab serve restored");
    assert_blames(shell_run("culprit watch 1 --lab admin.key --json"), repository);
}

TEST(lost_artifacts_are_built_again)
{
    struct repository *repository = stepped();
    struct child agent;
    lab_with_agents("", repository_path(repository), held_recipe(), 1, &agent);
    shell_must(BISECT "--detach");
    shell_until("test -e held");
    shell_stop(agent, SIGTERM);
    shell_must("rm lab/blobs/* hold && chmod -R u+rwX work-a1 && rm -r work-a1");
    lab_start_agent("a1", "");
    assert_blames(shell_run("culprit watch 1 --lab admin.key --json"), repository);
}

TEST(artifacts_that_the_labs_disk_has_damaged_are_built_again)
{
    struct repository *repository = stepped();
    struct child agent;
    struct lab *lab = lab_with_agents("", repository_path(repository), LAB_COST_RECIPE, 1, &agent);
    shell_must("culprit compare base tip --lab admin.key");
    shell_stop(agent, SIGTERM);
    shell_must("for blob in lab/blobs/*; do echo rot >>$blob; done");
    shell_must("chmod -R u+rwX work-a1 && rm -r work-a1");
    lab_start_agent("a1", "");
    assert_blames(shell_run(BISECT), repository);
    shell_must("grep -q blob-damaged %s", lab->coordinator.err_path);
}

TEST(a_full_cache_keeps_what_a_job_needs_and_then_lets_go)
{
    struct repository *repository = stepped();
    struct lab *lab = lab_with_agents("cache_size: 1B\nlease: 0.3s\n", repository_path(repository),
                                      held_recipe(), 1, NULL);
    shell_must(BISECT "--detach");
    shell_until("test -e held");
    lab_ask(lab_link("admin"), "pause", json_of("{'job': 1}"));
    shell_until("test $(ls lab/blobs | wc -l) -le 2");
    shell_must(": > %s", lab->coordinator.err_path);
    shell_until("grep -aq cache-full %s", lab->coordinator.err_path);
    ck_assert_str_eq(shell_must("ls lab/blobs | wc -l"), "2");

    shell_must("culprit cancel 1 --lab admin.key");
    shell_until("test -z \"$(ls lab/blobs)\"");
}

TEST(jobs_past_their_retention_are_forgotten)
{
    lab_with_agents("retention: 1s\nlease: 0.2s\n", repository_path(stepped()), LAB_COST_RECIPE, 0,
                    NULL);
    lab_enroll("agent a1 --pool main");
    shell_must(BISECT "--detach && " BISECT "--detach");
    lab_ask(lab_link("admin"), "cancel", json_of("{'job': 1}"));
    shell_until("! culprit show 1 --lab admin.key");
    ck_assert_int_eq(lab_count("SELECT id FROM jobs"), 2);
}

TEST(a_job_outwaits_trouble_on_the_coordinators_disk)
{
    struct repository *repository = stepped();
    struct lab *lab =
        lab_with_agents("lease: 5s\n", repository_path(repository), LAB_COST_RECIPE, 1, NULL);
    shell_must("touch lab/mirrors && " BISECT "--detach");
    shell_until("culprit show 1 --lab admin.key --json | grep -q 'to try again'");
    shell_must("rm lab/mirrors && grep -q job-postponed %s", lab->coordinator.err_path);
    assert_blames(shell_run("culprit watch 1 --lab admin.key --json"), repository);
}

TEST(a_second_coordinator_on_one_folder_is_refused)
{
    lab_serve(lab_new(""));
    ASSERT_CONTAINS(shell_run("culprit lab serve lab").err, "another coordinator");
    ASSERT_CONTAINS(shell_run("culprit jobs --state lab").err, "--lab");
}
