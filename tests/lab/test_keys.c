/* Keys over their life, the lab's folder, and the log of who did what. */
#include <signal.h>

#include "common/memory.h"
#include "common/text.h"
#include "tests/lab/puppet.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

static int ask_with(const char *key)
{
    return shell_run("culprit jobs --lab %s.key", key).code;
}

TEST(a_revoked_key_is_refused_at_its_next_request)
{
    puppet_lab("");
    for (int round = 0; round < 10; round++) {
        lab_enroll("user ann --team jit");
        struct link *link = lab_link("ann");
        lab_ask(link, "about", NULL);
        shell_must("culprit lab revoke lab ann");
        const struct doc *order =
            json_of("{'kind': 'bisect', 'baseline': 'base', 'compare': 'tip'}");
        ck_assert_int_eq(lab_refusal(link, "submit", order).kind, ERROR_REFUSED);
    }
    ck_assert_int_eq(lab_count("SELECT count(*) FROM jobs"), 0);
}

TEST(a_replaced_key_works_until_its_overlap_ends)
{
    puppet_lab("");
    lab_enroll("user ann --team jit");
    shell_must("culprit lab rekey lab ann > second.key");
    ck_assert_int_eq(ask_with("ann"), 0);
    ck_assert(doc_text_is(lab_ask(lab_link("second"), "about", NULL), "team", "jit"));
    ASSERT_CONTAINS(shell_must("culprit lab users lab --json"), "old_key_ends");

    ck_assert_int_ne(shell_run("culprit lab rekey lab ann --overlap 0 > /dev/full").code, 0);
    ck_assert_int_eq(ask_with("second"), 0);
    shell_must("culprit lab rekey lab ann --overlap 0 > third.key");
    ck_assert_int_eq(ask_with("ann"), 4);
    ck_assert_int_eq(ask_with("second"), 4);
    ck_assert_int_eq(ask_with("third"), 0);

    shell_must("culprit lab rekey lab ann > fourth.key && culprit lab revoke lab ann");
    ck_assert_int_eq(ask_with("third"), 4);
    ck_assert_int_eq(ask_with("fourth"), 4);
}

TEST(an_agent_keeps_its_task_when_its_key_is_replaced)
{
    puppet_lab("");
    puppet_submit("admin");
    struct link *old = lab_link("a1");
    const struct doc *task = puppet_take_task(old, "a1");
    shell_must("culprit lab rekey lab a1 > new.key");
    lab_ask(old, "renew", puppet_about(task, ""));
    lab_ask(lab_link("new"), "renew", puppet_about(task, ""));
}

TEST(members_follow_the_labs_new_key_by_changing_one_line)
{
    struct lab *lab = puppet_lab("");
    ck_assert_int_eq(shell_run("culprit lab rekey lab").code, 2);
    const char *before = shell_must("cat lab/lab.secret");
    shell_must("sed -i \"s/^lab:.*/$(culprit lab rekey lab --own)/\" admin.key");
    ck_assert_str_ne(shell_must("cat lab/lab.secret"), before);
    shell_stop(lab->coordinator, SIGTERM);
    lab_serve(lab);
    ASSERT_CONTAINS(shell_must("culprit lab log --lab admin.key"), "the lab's own key");
}

TEST(admins_can_list_the_users)
{
    puppet_lab("teams: {jit: {own_code: true}}\n");
    lab_enroll("user ann --team jit");
    const struct doc *users =
        doc_get(shell_run("culprit lab users --json --lab admin.key").json, "users");
    ck_assert_int_eq(doc_count(users), 2);
    ck_assert(doc_flag(doc_at(users, 0), "admin"));
    ck_assert(doc_text_is(doc_at(users, 1), "user", "ann") &&
              doc_flag(doc_at(users, 1), "own_code"));
    ASSERT_CONTAINS(shell_must("culprit lab users lab"), "own_code");
    ck_assert_int_eq(lab_refusal(lab_link("ann"), "users", NULL).kind, ERROR_DENIED);
}

TEST(the_log_has_each_change_once_even_if_the_lab_was_down)
{
    struct lab *lab = puppet_lab("");
    lab_enroll("user ann --team jit");
    puppet_submit("ann");
    shell_must("culprit cancel 1 --lab ann.key; culprit cancel 1 --lab ann.key; true");
    shell_stop(lab->coordinator, SIGTERM);
    lab_enroll("user bob --team gc");
    shell_must(
        "culprit lab revoke lab bob && mkdir kept && cp lab/keys/*.act kept && "
        "cp lab/lab.yaml before.yaml && echo 'teams: {jit: {own_code: true}}' >> lab/lab.yaml");
    lab_serve(lab);
    /* As after a crash between storing acts and removing their files. */
    shell_must("cp kept/* lab/keys && cp before.yaml lab/lab.yaml");
    kill(lab->coordinator.id, SIGHUP);
    shell_until("culprit lab log --lab admin.key | grep -q withdraw");

    static const char *const NEWEST_FIRST[][2] = {
        {"withdraw", "own_code for team jit"},
        {"grant", "own_code for team jit"},
        {"revoke", "bob"},
        {"enroll", "user bob of team gc"},
        {"cancel", "job 1"},
        {"enroll", "user ann of team jit"},
    };
    const struct doc *acts = doc_get(lab_ask(lab_link("admin"), "admin-log", NULL), "acts");
    for (size_t at = 0; at < COUNT_OF(NEWEST_FIRST); at++) {
        ck_assert_str_eq(doc_text(doc_at(acts, at), "act"), NEWEST_FIRST[at][0]);
        ck_assert_str_eq(doc_text(doc_at(acts, at), "subject"), NEWEST_FIRST[at][1]);
    }
    ck_assert(text_starts(doc_text(doc_at(acts, 2), "user"), "account:"));
    ck_assert(doc_text_is(doc_at(acts, 4), "user", "ann"));
    ASSERT_CONTAINS(shell_run("culprit show 1 --json --lab ann.key").out,
                    "\"cancelled_by\": \"ann\"");
    shell_until("! ls lab/keys/*.act");
}

TEST(folders_are_private_when_made_and_again_at_every_start)
{
    struct lab *lab = lab_new("");
    ck_assert_str_eq(shell_must("stat -c %%a lab"), "700");
    shell_must("chmod 755 lab && mkdir -m 755 state && mkdir -m 1777 shared");
    lab_serve(lab);
    shell_must("culprit jobs --state state && culprit jobs --state shared");
    ck_assert_str_eq(shell_must("stat -c %%a lab state shared"), "700\n700\n1777");
}
