/* Sets the scene for each visit of visits.py, which drives headless Chromium. */
#include <signal.h>

#include "common/text.h"
#include "coordinator/report/report.h"
#include "tests/report/jobs.h"
#include "tests/support/lab.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#define MARKUP "<img src=x onerror=alert(1)>"

/* A build goes on only once the file `go` exists, so a visit can look at a job that runs. */
static const char *recipe(void)
{
    return scratch_keep(text_format("build: |\n"
                                    "  echo 'compiling " MARKUP "'\n"
                                    "  until [ -e '%s' ]; do sleep 0.1; done\n" LAB_COST_RECIPE,
                                    scratch_path("go")));
}

static const char *make_repository(void)
{
    struct repository *repository = repository_new("repo");
    repository_add(repository, (struct change){.files = {{.path = "cost",
                                                          .text = "work " MARKUP ": 100 ns\n"}}});
    repository_add_notes(repository, 4);
    int culprit = repository_add(
        repository,
        (struct change){.title = "Slow it down " MARKUP,
                        .files = {{.path = "cost", .text = "work " MARKUP ": 150 ns\n"}}});
    repository_add_notes(repository, 3);
    repository_finish(repository);
    scratch_write("culprit-id", repository_id(repository, culprit));
    return repository_path(repository);
}

static void visit(const char *name)
{
    ck_assert_msg(shell_run("command -v chromium && command -v chromedriver").code == 0,
                  "these tests need chromium and chromedriver on PATH");
    struct outcome outcome = shell_run(
        "TMPDIR=/tmp /usr/bin/python3 -B \"$SOURCE_ROOT/tests/server/web/visits.py\" %s", name);
    ck_assert_msg(outcome.code == 0, "%.3000s", outcome.err);
}

static void visit_lab(const char *name)
{
    lab_with_agents("alerts: [{project: demo, pool: main}]\n", make_repository(), recipe(), 1,
                    NULL);
    shell_must("culprit login --lab admin.key > link");
    visit(name);
}

TEST(a_user_signs_in_starts_a_bisect_watches_it_and_reads_the_culprit)
{
    visit_lab("bisect_in_a_lab");
}

TEST(a_pasted_alert_is_previewed_started_cancelled_and_resumed)
{
    visit_lab("alert_in_a_lab");
}

TEST(culprit_web_does_the_same_for_local_jobs)
{
    make_repository();
    scratch_write("repo/culprit.yaml", recipe());
    struct child web = shell_start("cd repo && exec culprit web --state ../state > ../link");
    shell_until("test -s link");
    visit("bisect_here");
    ck_assert_int_eq(shell_stop(web, SIGINT).code, 0);
}

#define LONG_NAME "Example.Collections.Tests.Dictionaries.TryGetValue(Size: 512, Key: "

TEST(forms_downloads_lists_and_back_do_what_they_say)
{
    struct repository *repository = repository_new("repo");
    repository_write(repository, "cost",
                     LONG_NAME "First): 100 ns\n" LONG_NAME "Second): 100 ns\n");
    repository_add_notes(repository, 1);
    repository_write(repository, "cost",
                     LONG_NAME "First): 150 ns\n" LONG_NAME "Second): 150 ns\n");
    repository_add_notes(repository, 2);
    repository_finish(repository);

    struct lab *lab = lab_new("");
    lab_add_project("broken", repository_path(repository),
                    "build: seq -f 'line %g' 700; exit 1\n" LAB_COST_RECIPE);
    lab_add_project("demo", repository_path(repository), LAB_COST_RECIPE);
    lab_enroll("agent a1 --pool main");
    lab_serve(lab);
    lab_start_agent("a1", "");
    shell_must("culprit login --lab admin.key > link");
    visit("everyday_use");
}

TEST(pages_tell_of_a_dead_agent_a_hung_coordinator_a_restart_and_a_resume)
{
    /* The ends take long enough to build for there to be a time to go. No other build ends. */
    struct repository *repository = repository_with_step("repo", 16, 5);
    const char *stuck_recipe = scratch_keep(text_format(
        "build: |\n"
        "  case $CULPRIT_COMMIT in %s | %s) sleep 0.5; exit; esac\n"
        "  touch '%s'; sleep 3600\n" LAB_COST_RECIPE,
        repository_id(repository, 1), repository_id(repository, 16), scratch_path("stuck")));
    struct child agent;
    struct lab *lab =
        lab_with_agents("lease: 3s\n", repository_path(repository), stuck_recipe, 1, &agent);
    shell_must("echo %d > agent.pid && echo %d > coordinator.pid", agent.id, lab->coordinator.id);
    shell_must("culprit login --lab admin.key > link");
    visit("outages");
}

static void write_report(const char *ending, size_t benchmark_count, const char *poison)
{
    struct doc *job = jobs_make(ending, benchmark_count);
    doc_set(job, "checked", json_of("['Two builds agree.', 'Each ran " MARKUP ".']"));
    if (poison) {
        jobs_poison(job, poison);
    }
    struct buffer html = {0};
    report_html(job, &html);
    scratch_write(scratch_keep(text_format("reports/%s-%zu.html", ending, benchmark_count)),
                  html.bytes);
    buffer_clear(&html);
    doc_free(job);
}

TEST(report_files_sort_filter_and_fit_a_phone)
{
    for (size_t at = 0; at < JOBS_ENDING_COUNT; at++) {
        write_report(JOBS_ENDINGS[at], 5, MARKUP JOBS_HOSTILE);
    }
    write_report("compared", 200, NULL);
    visit("report_files");
}

TEST(a_flame_graph_is_searched_zoomed_and_saved)
{
    make_repository();
    scratch_write("profile",
                  "#!/bin/sh\ngrep -q 150 cost && cost=9000 || cost=4000\n"
                  "printf 'main;dump 6000\\nmain;" MARKUP " %s\\n' $cost >\"$CULPRIT_PROFILE\"\n");
    shell_must("culprit bisect base tip --repo repo --state state --profile \"$PWD/profile\" "
               "--as html >report.html " REPOSITORY_RECIPE);
    visit("flame_graph");
}

TEST(a_history_is_browsed_and_its_regression_is_triaged)
{
    struct repository *repository = repository_new("repo");
    repository_write(repository, "cost", "work " MARKUP ": 100 ns\nother: 5 ns\n");
    repository_add_notes(repository, 14);
    repository_add(repository,
                   (struct change){.title = "Slow it down " MARKUP,
                                   .files = {{.path = "cost",
                                              .text = "work " MARKUP ": 150 ns\nother: 5 ns\n"}}});
    repository_add_notes(repository, 5);
    repository_finish(repository);
    lab_with_agents("", repository_path(repository),
                    LAB_COST_RECIPE "track: {every: 100ms, past: 21, past_every: 1}\n", 1, NULL);
    shell_until("culprit regressions --only open --lab admin.key --json | grep -q '\"id\"'");
    shell_until("culprit history --lab admin.key --json | grep -q %s",
                repository_id(repository, 2));
    shell_must("culprit login --lab admin.key > link");
    visit("history_and_triage");
}
