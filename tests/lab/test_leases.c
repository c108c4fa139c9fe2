#include <signal.h>

#include "common/hash.h"
#include "tests/lab/puppet.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

static const struct doc *job_one(void)
{
    return lab_ask(lab_link("admin"), "job", json_of("{'job': 1}"));
}

TEST(a_result_counts_once_however_often_it_arrives)
{
    struct lab *lab = puppet_lab("");
    puppet_submit("admin");
    struct link *link = lab_link("a1");
    struct doc *result = puppet_build(link, puppet_take_task(link, "a1"));
    lab_ask(link, "done", result);
    lab_ask(link, "done", result);
    shell_stop(lab->coordinator, SIGKILL);
    lab_serve(lab);
    lab_ask(link, "done", result);
    ck_assert_int_eq(lab_count("SELECT count(*) FROM facts"), 1);
    ck_assert_int_eq(doc_integer(doc_get(job_one(), "cost"), "builds", 0), 1);
}

TEST(a_lease_outlives_a_restart_of_the_coordinator)
{
    struct lab *lab = puppet_lab("lease: 1h\n");
    puppet_submit("admin");
    struct link *link = lab_link("a1");
    const struct doc *task = puppet_take_task(link, "a1");
    shell_stop(lab->coordinator, SIGKILL);
    lab_serve(lab);
    lab_ask(link, "done", puppet_build(link, task));
    ck_assert_int_eq(lab_count("SELECT count(*) FROM facts"), 1);
}

TEST(the_same_request_is_the_same_job)
{
    puppet_lab("");
    struct doc *request =
        json_of("{'id': 'x', 'kind': 'bisect', 'baseline': 'base', 'compare': 'tip'}");
    lab_ask(lab_link("admin"), "submit", request);
    ck_assert_int_eq(doc_integer(lab_ask(lab_link("admin"), "submit", request), "job", 0), 1);
    lab_enroll("user ann --team jit");
    ck_assert_int_eq(doc_integer(lab_ask(lab_link("ann"), "submit", request), "job", 0), 2);
}

TEST(a_silent_agent_loses_its_task_and_its_late_result)
{
    puppet_lab("lease: 0.5s\n");
    puppet_submit("admin");
    struct link *slow = lab_link("a1");
    const struct doc *task = puppet_take_task(slow, "a1");
    shell_until("culprit logs 1 --lab admin.key | grep -q 'stopped answering'");
    ck_assert_int_eq(lab_refusal(slow, "done", puppet_about(task, "'outcome': 'broken'")).kind,
                     ERROR_STALE);
    ck_assert_int_eq(lab_count("SELECT count(*) FROM facts"), 0);
    ck_assert_int_eq(lab_count("SELECT count(*) FROM tasks WHERE agent IS NOT NULL"), 0);
}

TEST(a_fault_or_a_senseless_result_is_no_observation)
{
    static const char *const RESULTS[] = {
        "'outcome': 'fault', 'reason': 'the disk is full'",
        "'outcome': 'built', 'artifact': 'nothing'",
        "'outcome': 'measured', 'launches': []",
    };
    puppet_lab("");
    puppet_submit("admin");
    for (size_t at = 0; at < sizeof RESULTS / sizeof *RESULTS; at++) {
        struct link *link = lab_link("a1");
        lab_ask(link, "done", puppet_about(puppet_take_task(link, "a1"), RESULTS[at]));
    }
    ck_assert_int_eq(lab_count("SELECT count(*) FROM facts"), 0);
    ASSERT_CONTAINS(shell_must("culprit logs 1 --lab admin.key"), "the disk is full");
}

TEST(launches_out_of_order_are_no_observation)
{
    puppet_lab("");
    puppet_submit("admin");
    struct link *link = lab_link("a1");
    const struct doc *task = NULL;
    while (doc_text_is(task = puppet_take_task(link, "a1"), "kind", "build")) {
        lab_ask(link, "done", puppet_build(link, task));
    }
    struct doc *result = puppet_about(task, "'outcome': 'measured'");
    struct doc *launch = doc_add_map(doc_set_list(result, "launches"));
    doc_set_integer(launch, "build", 1 - doc_as_integer(doc_at(doc_get(task, "order"), 0), 0));
    doc_set_text(launch, "status", "skipped");
    lab_ask(link, "done", result);
    ck_assert_int_eq(lab_count("SELECT count(*) FROM launches"), 0);
}

TEST(of_two_processes_with_one_key_the_older_is_refused)
{
    puppet_lab("");
    puppet_submit("admin");
    struct link *older = lab_link("a1");
    const struct doc *task = puppet_take_task(older, "a1");
    lab_ask(lab_link("a1"), "next", puppet_greeting("a1", "second"));
    ck_assert_int_eq(lab_refusal(older, "renew", puppet_about(task, "")).kind, ERROR_STALE);
    ASSERT_CONTAINS(lab_refusal(older, "next", puppet_greeting("a1", "first")).message,
                    "another process");
}

TEST(cancelling_makes_the_lease_stale)
{
    puppet_lab("");
    puppet_submit("admin");
    struct link *link = lab_link("a1");
    const struct doc *task = puppet_take_task(link, "a1");
    shell_must("culprit cancel 1 --lab admin.key");
    ck_assert_int_eq(lab_refusal(link, "renew", puppet_about(task, "")).kind, ERROR_STALE);
    ck_assert_str_eq(doc_text(job_one(), "status"), "cancelled");

    shell_must("culprit resume 1 --detach --lab admin.key");
    ck_assert_int_gt(doc_integer(puppet_take_task(link, "a1"), "task", 0),
                     doc_integer(task, "task", 0));
}

TEST(a_job_whose_toolchain_is_gone_begins_again_and_mixes_no_builds)
{
    struct lab *lab = puppet_lab("");
    puppet_submit("admin");
    struct link *link = lab_link("a1");
    lab_ask(link, "done", puppet_build(link, puppet_take_task(link, "a1")));
    shell_must("culprit lab revoke lab a1 && echo 'lease: 1s' >> lab/lab.yaml");
    kill(lab->coordinator.id, SIGHUP);
    lab_start_agent("a2", "");
    shell_until("grep -q job-restarted %s", lab->coordinator.err_path);
    shell_must("sed -i '$d' lab/lab.yaml");
    kill(lab->coordinator.id, SIGHUP);
    ck_assert_int_eq(shell_run("culprit watch 1 --lab admin.key").code, 0);
    ck_assert_int_eq(lab_count("SELECT count(*) FROM facts WHERE withdrawn"), 1);
    ASSERT_CONTAINS(shell_must("culprit logs 1 --lab admin.key"), "begins again");
}

TEST(an_upload_goes_on_from_where_it_broke_off_and_a_damaged_one_is_dropped)
{
    struct error error;
    struct lab *lab = puppet_lab("teams:\n  ops: {own_code: true}\n");
    struct link *link = lab_link("admin");
    struct doc *put = json_of("{'size': 6, 'offset': 0}");
    doc_set_text(put, "hash", hash_bytes("abcdef", 6).hex);
    ASSERT_OK(
        scratch_keep(link_call(link, "blob-put", put, &(struct buffer){"abc", 3, 0}, &error)));
    shell_stop(lab->coordinator, SIGKILL);
    lab_serve(lab);
    ck_assert_int_eq(doc_integer(lab_ask(link, "blob-put", put), "have", 0), 3);

    doc_set_integer(put, "offset", 3);
    struct doc *answer =
        scratch_keep(link_call(link, "blob-put", put, &(struct buffer){"xyz", 3, 0}, &error));
    ck_assert(answer && !doc_flag(answer, "complete") && doc_integer(answer, "have", 1) == 0);

    doc_set_integer(put, "offset", 0);
    answer =
        scratch_keep(link_call(link, "blob-put", put, &(struct buffer){"abcdef", 6, 0}, &error));
    ck_assert(doc_flag(answer, "complete"));
}
