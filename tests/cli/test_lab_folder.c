#include "common/key.h"
#include "common/memory.h"
#include "common/text.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

#define INIT "culprit lab init lab --listen tcp://127.0.0.1:7700"

static const char *enrolled_address(const char *name)
{
    shell_must("culprit lab enroll lab user %s --team t >%s.key", name, name);
    struct error error;
    struct key_file key;
    ASSERT_OK(key_file_read(scratch_path("%s.key", name), &key, &error));
    return scratch_keep(text_copy(key.address));
}

TEST(a_new_lab_takes_teams_and_pools_at_its_end)
{
    shell_must(INIT " --http '[::1]:8080'");
    shell_must(
        "printf 'teams:\\n  jit: {share: 3}\\npools:\\n  a:\\nalerts: []\\n' >>lab/lab.yaml");
    ASSERT_CONTAINS(shell_must("culprit lab check lab"), "in order");
}

TEST(a_key_file_is_private_and_dials_an_address_that_others_can_reach)
{
    shell_must("culprit lab init lab --listen tcp://0.0.0.0:7700");
    ck_assert_str_eq(enrolled_address("one"), shell_must("echo tcp://$(uname -n):7700"));
    ck_assert_str_eq(shell_must("stat -c %%a one.key"), "600");
    shell_must("echo 'address: tcp://lab.example.com:80' >>lab/lab.yaml");
    ck_assert_str_eq(enrolled_address("two"), "tcp://lab.example.com:80");
}

TEST(a_name_is_free_again_once_revoked_or_if_its_key_was_never_written)
{
    shell_must(INIT);
    ck_assert_int_eq(shell_run("culprit lab enroll lab agent a --pool p >/dev/full").code, 4);
    shell_must("culprit lab enroll lab agent a --pool p && culprit lab revoke lab agent a");
    shell_must("culprit lab enroll lab agent a --pool p && culprit lab revoke lab a");
    ASSERT_CONTAINS(shell_must("culprit lab check lab"), "0 keys");
}

TEST(a_backup_is_a_private_whole_lab)
{
    shell_must(INIT " && culprit lab enroll lab user u --team t");
    scratch_write("lab/mirrors/m/objects/pack/p", "objects");
    scratch_write("lab/mirrors/m/refs/heads/main.lock", "");
    scratch_write("lab/mirrors/m/packed-refs", "refs");
    scratch_write("lab/mirrors/m/refs/heads/objects", "a branch");
    scratch_write("lab/projects/bench/Cargo.lock", "a file for `with`");
    shell_must("culprit lab backup lab copies/first");
    ck_assert_str_eq(shell_run("diff -r lab copies/first").out,
                     "Only in lab/mirrors/m/refs/heads: main.lock\n");
    ck_assert_str_eq(shell_must("cd copies && stat -c '%%n %%a' *"), "first 700");
}

#define GIT "git -C lab/mirrors/m -c user.name=t -c user.email=t@example.org "

TEST(a_backup_has_every_commit_though_git_repacks_meanwhile)
{
    shell_must(INIT " && git init -q --bare lab/mirrors/m && " GIT
                    "update-ref refs/heads/main $(" GIT "commit-tree -m first $(" GIT
                    "mktree </dev/null))");
    struct child churn =
        shell_start("until test -e enough; do " GIT "update-ref refs/heads/main $(" GIT
                    "commit-tree -m next -p main main^{tree}) && " GIT "repack -adq && " GIT
                    "pack-refs --all || exit; done");
    for (int copy = 0; copy < 30; copy++) {
        shell_until("culprit lab backup lab copy%d", copy);
        shell_must("cd copy%d/mirrors/m && git rev-list --objects main >/dev/null", copy);
    }
    scratch_write("enough", "");
    ck_assert_int_eq(shell_wait(churn).code, 0);
}

TEST(a_quick_check_does_not_read_the_store)
{
    shell_must(INIT " && yes | head -c 8192 >lab/culprit.db");
    ASSERT_CONTAINS(shell_run("culprit lab check lab").err, "culprit.db");
    ASSERT_CONTAINS(shell_must("culprit lab check lab --quick"), "in order");
}

TEST(a_name_that_looks_misspelt_gets_a_warning_when_it_is_new)
{
    shell_must(INIT " && culprit lab enroll lab agent a --pool linux-x64");
    ck_assert_str_eq(shell_run("culprit lab enroll lab agent b --pool linux-x64").err, "");
    ASSERT_CONTAINS(shell_run("culprit lab enroll lab agent c --pool linux_x64").err,
                    "the pool linux_x64 is new; if you meant linux-x64");
}

TEST(a_check_warns_of_what_would_fail_only_later)
{
    shell_must(INIT " && culprit lab enroll lab user u --team compiler && printf 'teams: "
                    "{complier: {share: 3}, web: {}}\\nalert_token_file: token' >>lab/lab.yaml");
    scratch_write("lab/projects/p.yaml", "repo: ../moved\nlinux: {bench: './b {filter} ${dir}'}");
    struct outcome outcome = shell_run("culprit lab check lab");
    ck_assert_int_eq(outcome.code, 0);
    ASSERT_CONTAINS(outcome.err, "the team complier; did you mean compiler?");
    ASSERT_CONTAINS(outcome.err, "names lab/token, which does not exist");
    ASSERT_CONTAINS(outcome.err, "moved does not exist");
    ASSERT_CONTAINS(outcome.err, "p.yaml: `bench` is a string, in which {filter} is not replaced");
    ck_assert_str_eq(shell_must("culprit lab check lab 2>&1 | grep -c warning"), "4");
}

static const struct {
    const char *command;
    const char *message;
} MISTAKES[] = {
    {INIT, "is a lab already"},
    {"culprit lab init other", "--listen tcp://"},
    {"culprit lab init other --listen 7700", "tcp://HOST:PORT"},
    {"culprit lab enroll lab robot r", "an `agent` or a `user`"},
    {"culprit lab enroll lab agent a", "needs --pool"},
    {"culprit lab enroll lab user u --team t --pool p", "are for agents"},
    {"culprit lab enroll lab user ../u --team t", "cannot be a name"},
    {"culprit lab enroll other user u --team t", "culprit lab init"},
    {"culprit lab revoke lab nobody", "nobody is enrolled"},
    {"culprit lab backup lab lab/inner", "inside the lab"},
    {"culprit lab backup lab .", "is not empty"},
    {"culprit lab backup lab lab/lab.yaml", "is a file"},
    {"culprit lab enroll lab agent a --pool p >a; culprit lab revoke lab user a", "a is an agent"},
    {"CULPRIT_LAB=gone.key culprit jobs", "CULPRIT_LAB: "},
    {"echo 'retention: 6m' >>lab/lab.yaml; culprit lab check lab", "would be minutes"},
    {"echo 'share: 3' >>lab/lab.yaml; culprit lab check lab", "under an entry of 'teams'"},
    {"culprit lab agents", "add --lab KEYFILE"},
    {"culprit jobs --lab lab", "--lab takes a key file"},
    {"echo 'bench: a' >lab/projects/p.yaml; culprit lab check lab", "p.yaml: `repo:` is missing"},
    {"echo 'alerts: [{project: p}]' >>lab/lab.yaml; culprit lab check lab", "no projects/p.yaml"},
    {"echo '{' >lab/keys/k.json; culprit lab check lab", "k.json"},
};

TEST_ROUNDS(a_mistake_is_named, COUNT_OF(MISTAKES))
{
    shell_must(INIT);
    struct outcome outcome = shell_run("%s", MISTAKES[_i].command);
    ck_assert_int_eq(outcome.code, 2);
    ck_assert_str_eq(outcome.out, "");
    ASSERT_CONTAINS(outcome.err, MISTAKES[_i].message);
    shell_must("test ! -e other && test ! -e lab/inner");
}
