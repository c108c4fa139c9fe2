#include <signal.h>

#include "common/dialer.h"
#include "coordinator/store/sql.h"
#include "tests/lab/puppet.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#define BISECT "culprit bisect base tip --project demo "

TEST(each_key_can_ask_only_what_its_role_allows)
{
    puppet_lab("");
    lab_enroll("user ann --team jit");
    ck_assert_int_eq(lab_refusal(lab_link("a1"), "jobs", NULL).kind, ERROR_REFUSED);
    ck_assert_int_eq(lab_refusal(lab_link("a1"), "submit", NULL).kind, ERROR_REFUSED);
    ck_assert_int_eq(lab_refusal(lab_link("ann"), "next", puppet_greeting("ann", "s")).kind,
                     ERROR_REFUSED);
    ck_assert_int_eq(lab_refusal(lab_link("admin"), "blob-get", NULL).kind, ERROR_REFUSED);
    ck_assert_int_eq(lab_refusal(lab_link("ann"), "drain", json_of("{'agent': 'a1'}")).kind,
                     ERROR_DENIED);
    ASSERT_CONTAINS(lab_refusal(lab_link("ann"), "frobnicate", NULL).message, "no request");
}

TEST(a_revoked_key_ends_its_waiting_command_and_agent_with_exit_4)
{
    puppet_lab("");
    lab_enroll("user ann --team jit");
    struct child waiting = shell_start("exec " BISECT "--lab ann.key");
    shell_until("culprit show 1 --lab admin.key --json | grep -q 'has connected'");
    shell_must("culprit lab revoke lab ann");
    struct outcome ended = shell_wait(waiting);
    ck_assert_int_eq(ended.code, 4);
    ASSERT_CONTAINS(ended.err, "revoked");
    ck_assert_int_eq(shell_run("culprit jobs --lab ann.key").code, 4);

    struct child agent = lab_start_agent("a1", "");
    ck_assert_int_eq(shell_run("culprit watch 1 --lab admin.key").code, 0);
    shell_must("culprit lab revoke lab a1");
    ck_assert_int_eq(shell_wait(agent).code, 4);
}

TEST(a_key_of_another_lab_is_refused)
{
    struct lab *lab = puppet_lab("");
    shell_must("culprit lab init other --listen tcp://127.0.0.1:%d && cp lab/lab.secret other/ && "
               "culprit lab enroll other user admin --team ops --admin > forged.key",
               lab->port);
    struct outcome outcome = shell_run("culprit jobs --lab forged.key");
    ck_assert_int_eq(outcome.code, 4);
    ASSERT_CONTAINS(outcome.err, "refuses the key");
}

TEST(code_and_files_need_own_code)
{
    puppet_lab("teams:\n  trusted: {own_code: true}\n");
    lab_enroll("user ann --team jit");
    lab_enroll("user bob --team trusted");
    const char *flags[] = {"--bench true", "--env A=1", "--bench-env A=1", "--with more.yaml"};
    for (size_t at = 0; at < sizeof flags / sizeof *flags; at++) {
        struct outcome refused = shell_run(BISECT "%s --detach --lab ann.key", flags[at]);
        ck_assert_int_ne(refused.code, 0);
        ASSERT_CONTAINS(refused.err, "own_code");
        shell_must(BISECT "%s --detach --lab bob.key", flags[at]);
    }
    ck_assert_int_eq(lab_count("SELECT count(*) FROM jobs WHERE team = 'jit'"), 0);
}

TEST(even_own_code_cannot_make_the_coordinator_read_elsewhere)
{
    puppet_lab("teams:\n  ops: {own_code: true}\n");
    const char *overrides[] = {"'repo': '/srv/private'", "'harness': {'repo': '/srv/private'}"};
    for (size_t at = 0; at < 2; at++) {
        struct error error = lab_refusal(
            lab_link("admin"), "submit",
            json_of("{'kind': 'bisect', 'baseline': 'base', 'compare': 'tip', 'overrides': {%s}}",
                    overrides[at]));
        ck_assert_int_eq(error.kind, ERROR_DENIED);
    }
    lab_ask(lab_link("admin"), "submit",
            json_of("{'kind': 'bisect', 'baseline': 'base', 'compare': 'tip',"
                    " 'overrides': {'with': ['../lab.secret']}}"));
    ck_assert_ptr_null(doc_get(puppet_take_task(lab_link("a1"), "a1"), "with"));
}

TEST(only_its_team_or_an_admin_stops_a_job)
{
    puppet_lab("");
    lab_enroll("user ann --team jit");
    lab_enroll("user bob --team gc");
    puppet_submit("ann");
    const char *acts[] = {"cancel", "pause", "resume"};
    for (size_t at = 0; at < 3; at++) {
        ck_assert_int_eq(lab_refusal(lab_link("bob"), acts[at], json_of("{'job': 1}")).kind,
                         ERROR_DENIED);
    }
    ASSERT_CONTAINS(shell_must("culprit cancel 1 --lab admin.key"), "cancelled");
    ck_assert_int_eq(shell_run("culprit watch 1 --lab ann.key").code, 3);
}

TEST(an_agent_can_touch_only_its_own_task)
{
    puppet_lab("");
    puppet_submit("admin");
    struct link *holder = lab_link("a1");
    struct link *other = lab_link("a2");
    const struct doc *task = puppet_take_task(holder, "a1");
    const char *pack = doc_text(lab_ask(holder, "source", puppet_about(task, "")), "pack");
    struct doc *fetch = puppet_about(task, "'offset': 0");
    doc_set_text(fetch, "hash", pack);
    ck_assert_int_gt(doc_integer(lab_ask(holder, "blob-get", fetch), "size", 0), 0);

    ck_assert_int_eq(lab_refusal(other, "blob-get", fetch).kind, ERROR_STALE);
    ck_assert_int_eq(lab_refusal(other, "renew", puppet_about(task, "")).kind, ERROR_STALE);
    ck_assert_int_eq(lab_refusal(other, "source", puppet_about(task, "")).kind, ERROR_STALE);
    ck_assert_int_eq(lab_refusal(other, "done", puppet_about(task, "'outcome': 'broken'")).kind,
                     ERROR_STALE);
    doc_set_text(fetch, "hash", "../lab.secret");
    ck_assert_int_eq(lab_refusal(holder, "blob-get", fetch).kind, ERROR_DENIED);
    ck_assert_int_eq(lab_count("SELECT count(*) FROM facts"), 0);
}

static struct message exchange(const char *name, const struct buffer *bytes)
{
    struct error error;
    struct key_file key;
    ASSERT_OK(key_file_read(scratch_path("%s.key", name), &key, &error));
    struct dialer *dialer = dialer_new(&key, &error);
    struct message reply = {0};
    for (enum dialer_event event = DIALER_QUIET; event != DIALER_MESSAGE;) {
        event = dialer_wait(dialer, 1000, &reply);
        if (event == DIALER_CONNECTED) {
            dialer_send(dialer, bytes);
        }
    }
    dialer_free(dialer);
    return reply;
}

TEST(a_newer_protocol_and_garbage_are_answered_with_the_reason)
{
    struct lab *lab = puppet_lab("");
    struct buffer bytes = {0};
    wire_encode("about", 1, NULL, NULL, &bytes);
    bytes.bytes[1] = WIRE_VERSION + 1;
    struct message reply = exchange("admin", &bytes);
    ck_assert_str_eq(doc_text(reply.body, "kind"), "refused");
    ASSERT_CONTAINS(doc_text(reply.body, "message"), "upgrade the coordinator");
    message_clear(&reply);

    buffer_truncate(&bytes, 3);
    reply = exchange("admin", &bytes);
    ck_assert_str_eq(reply.type, "error");
    message_clear(&reply);
    buffer_clear(&bytes);
    ck_assert_int_eq(shell_stop(lab->coordinator, SIGTERM).code, 0);
}

TEST(a_malformed_request_is_refused_and_stores_nothing)
{
    static const char *const MEMBERS[] = {
        "'kind': 'guess'",
        "'baseline': ''",
        "'compare': 7",
        "'pools': ['main', 'main']",
        "'pools': [3]",
        "'pools': ['nowhere']",
        "'project': 'nothing'",
        "'options': {'benchmarks': 'all'}",
        "'options': {'width': 100000}",
        "'options': {'expect': -1}",
        "'options': {'budget_seconds': 'long'}",
        "'with': 'absent'",
        "'overrides': {'warmup': 'many'}",
    };
    puppet_lab("teams:\n  ops: {own_code: true}\n");
    struct link *link = lab_link("admin");
    for (size_t at = 0; at < sizeof MEMBERS / sizeof *MEMBERS; at++) {
        struct doc *request = json_of("{'kind': 'bisect', 'baseline': 'base', 'compare': 'tip'}");
        doc_update(request, json_of("{%s}", MEMBERS[at]));
        ck_assert_msg(lab_refusal(link, "submit", request).kind == ERROR_INPUT, "%s", MEMBERS[at]);
    }
    ck_assert_int_eq(lab_count("SELECT count(*) FROM jobs"), 0);
}

TEST(an_alerts_title_cannot_swell_the_list_of_jobs)
{
    puppet_lab("");
    struct doc *request = json_of("{'kind': 'bisect', 'baseline': 'base', 'compare': 'tip'}");
    doc_set_format(doc_set_map(request, "alert"), "title", "%*s", 1 << 20, "");
    lab_ask(lab_link("admin"), "submit", request);
    ck_assert_int_lt(lab_count("SELECT length(head) FROM jobs"), 2000);
}

TEST(an_answer_past_the_limit_is_an_error_and_not_silence)
{
    struct error error;
    struct lab *lab = puppet_lab("");
    puppet_submit("admin");
    shell_must("culprit cancel 1 --lab admin.key");
    shell_stop(lab->coordinator, SIGTERM);
    struct store *store = store_open(scratch_path("lab"), &error);
    ASSERT_OK(store);
    ck_assert(sql_execute(
        store, "DROP TABLE logs; CREATE VIEW logs AS SELECT 1 AS entry, 1 AS job, 0 AS time,"
               " '' AS kind, '' AS commit_id, '' AS agent, '' AS outcome, hex(zeroblob(128 << 20)) "
               "AS text"));
    store_close(store);

    lab_serve(lab);
    ASSERT_CONTAINS(lab_refusal(lab_link("admin"), "logs", json_of("{'job': 1}")).message,
                    "256 MiB");
}

TEST(a_misspelt_project_or_agent_is_answered_with_the_likely_one)
{
    puppet_lab("");
    ASSERT_CONTAINS(shell_run("culprit bisect base tip --lab admin.key --project dmeo").err,
                    "did you mean demo?");
    lab_enroll("agent bench1 --pool main");
    ASSERT_CONTAINS(shell_run("culprit lab drain bench --lab admin.key").err,
                    "did you mean bench1?");
    ASSERT_CONTAINS(shell_run("culprit lab revoke lab bench").err, "did you mean bench1?");
}
