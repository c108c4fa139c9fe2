#include <signal.h>

#include "common/memory.h"
#include "coordinator/store/sql.h"
#include "tests/lab/puppet.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#define RANGE "'kind': 'bisect', 'baseline': 'base', 'compare': 'tip', "

TEST(a_value_of_the_wrong_type_is_refused_in_every_request)
{
    static const char *const WRONG[][3] = {
        {"submit", RANGE "'id': 7", "`id`"},
        {"submit", RANGE "'merge_base': 'true'", "`merge_base`"},
        {"submit", RANGE "'project': 1", "`project`"},
        {"submit", RANGE "'pools': 'main'", "`pools`"},
        {"submit", RANGE "'options': {'fail_on_regression': 1}", "`fail_on_regression`"},
        {"alert", "'text': 'x', 'dry_run': 1", "`dry_run`"},
        {"alert", "'text': 'x', 'options': {'improvements': 'true'}", "`improvements`"},
        {"drain", "'agent': 'a1', 'undo': 1", "`undo`"},
        {"resume", "'job': 1, 'budget_seconds': '2h'", "`budget_seconds`"},
        {"cancel", "'job': '1'", "`job`"},
        {"jobs", "'team': ['ops']", "`team`"},
    };
    puppet_lab("");
    struct link *link = lab_link("admin");
    for (size_t at = 0; at < COUNT_OF(WRONG); at++) {
        struct error error = lab_refusal(link, WRONG[at][0], json_of("{%s}", WRONG[at][1]));
        ck_assert_int_eq(error.kind, ERROR_INPUT);
        ASSERT_CONTAINS(error.message, WRONG[at][2]);
    }
    ck_assert_int_eq(lab_count("SELECT count(*) FROM jobs"), 0);
}

static size_t count_jobs(const char *flags)
{
    return doc_count(
        doc_get(shell_run("culprit jobs --json --lab admin.key %s", flags).json, "jobs"));
}

TEST(jobs_are_found_by_being_paused_and_by_names_in_any_case)
{
    puppet_lab("");
    puppet_submit("admin");
    puppet_submit("admin");
    lab_ask(lab_link("admin"), "pause", json_of("{'job': 1}"));
    ck_assert_int_eq(count_jobs("--status paused"), 1);
    ck_assert_int_eq(count_jobs("--team OPS --user Admin --project DEMO"), 2);
}

TEST(a_comparison_that_fails_before_it_begins_has_its_lists)
{
    puppet_lab("");
    struct link *link = lab_link("admin");
    lab_ask(link, "submit", json_of("{'kind': 'compare', 'baseline': 'base', 'compare': 'nope'}"));
    struct outcome ended = shell_run("culprit watch 1 --json --lab admin.key");
    ck_assert_int_eq(ended.code, 2);
    ck_assert_int_eq(doc_kind(doc_get(ended.json, "effects")), DOC_LIST);
    ck_assert_int_eq(doc_kind(doc_get(ended.json, "summary")), DOC_LIST);
}

TEST(progress_waiting_time_and_when_an_agent_was_last_seen_survive_a_restart)
{
    scratch_write("bench", "#!/bin/sh\ncd \"$(dirname \"$0\")\"; echo >>count\n"
                           "[ $(wc -l <count) -lt 14 ] || sleep 600\n");
    struct lab *lab = lab_new("");
    lab_add_project("demo", repository_path(repository_with_step("repository", 200, 77)),
                    shell_must("echo \"bench: $PWD/bench; cat cost\"; echo 'format: lines'"));
    lab_enroll("agent a1 --pool main");
    lab_serve(lab);
    struct child agent = lab_start_agent("a1", "");
    shell_must("culprit bisect base tip --detach --lab admin.key");
    shell_until("[ $(wc -l <count) -ge 14 ]");
    shell_stop(agent, SIGTERM);
    const struct doc *one = json_of("{'job': 1}");
    const struct doc *before = doc_get(lab_ask(lab_link("admin"), "job", one), "progress");
    ck_assert_double_gt(doc_number(before, "fraction", 0), 0);

    shell_stop(lab->coordinator, SIGTERM);
    struct store *store = store_open(scratch_path("lab"), &(struct error){0});
    ck_assert(sql_execute(store, "UPDATE tasks SET queued_ms = queued_ms - 3600000"));
    store_close(store);
    lab_serve(lab);
    struct link *link = lab_link("admin");
    for (int look = 0; look < 20; look++) {
        ck_assert_double_eq_tol(
            doc_number(doc_get(lab_ask(link, "job", one), "progress"), "fraction", 0),
            doc_number(before, "fraction", 0), 0.02);
    }
    const struct doc *queued = doc_at(doc_get(lab_ask(link, "queue", NULL), "jobs"), 0);
    ck_assert_double_ge(doc_number(queued, "waited_seconds", 0), 3600);
    const struct doc *seen = doc_at(doc_get(lab_ask(link, "agents", NULL), "agents"), 0);
    ck_assert(!doc_flag(seen, "online"));
    ck_assert_int_gt(doc_integer(seen, "last_seen", 0), 0);
}

TEST(a_rerun_starts_one_new_job_after_one_that_was_cancelled)
{
    puppet_lab("");
    struct link *link = lab_link("admin");
    const struct doc *again = json_of("{" RANGE "'id': 'x', 'rerun': true}");
    lab_ask(link, "submit", again);
    lab_ask(link, "cancel", json_of("{'job': 1}"));
    ck_assert_int_eq(
        doc_integer(lab_ask(link, "submit", json_of("{" RANGE "'id': 'x'}")), "job", 0), 1);
    ck_assert_int_eq(doc_integer(lab_ask(link, "submit", again), "job", 0), 2);
    ck_assert_int_eq(doc_integer(lab_ask(link, "submit", again), "job", 0), 2);
}
