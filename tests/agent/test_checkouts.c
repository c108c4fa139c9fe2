#include "agent/checkouts.h"
#include "common/files.h"
#include "tests/agent/stage.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

static struct error error;

static const char *make_root(const char *name)
{
    ASSERT_OK(files_make_folder(scratch_path("%s", name), &error));
    const char *root = scratch_keep(files_real_path(scratch_path("%s", name)));
    ASSERT_OK(checkouts_prepare(root, &error));
    return root;
}

/* Like libtool's wrappers, it prefers what is in the checkout and falls back without a word. */
static const struct doc *build_as_if_by(const char *root)
{
    stage_start("", "");
    return stage_build(stage_commit("echo own >name"),
                       "echo \"cat $ROOT/culprit-checkout/name || cat name\" >run",
                       json_of("{'env': {'ROOT': '%s'}}", root));
}

TEST(a_checkout_is_found_by_its_path_anywhere_in_any_file)
{
    const char *first = make_root("a b");
    const char *second = make_root("second");
    make_root("unnamed");
    shell_must("mkdir -p run/deep && cd run && "
               "echo '-I/usr -I/gone/culprit-checkout -I%s/culprit-checkout/src' >flags && "
               "(head -c 262130 /dev/zero; printf %s/culprit-checkout) >deep/program",
               first, second);
    struct doc *roots = json_of("{}");
    ASSERT_OK(checkouts_find_named(scratch_path("run"), roots, &error));
    ck_assert(doc_equal(roots, json_of("{'%s': true, '%s': true}", first, second)));
}

TEST(launches_wait_while_the_agent_that_built_them_has_another_commit_checked_out)
{
    const char *sibling = make_root("sibling");
    const struct doc *build = build_as_if_by(sibling);
    /* The second time, the launch's folder is there already. */
    for (int round = 0; round < 2; round++) {
        struct lock *lock = checkouts_lock_own(sibling, &error);
        scratch_write("sibling/culprit-checkout/name", "other\n");
        stage_offer(stage_measure_task(build, NULL, "sh run >>$SEEN",
                                       json_of("{'env': {'SEEN': '%s'}}", scratch_path("seen"))));
        while (shell_run("flock -n sibling/checkout-gate.lock true").code == 0) {
            stage_await("renew");
        }
        shell_must("rm -r sibling/culprit-checkout");
        lock_release(lock);
        stage_await("done");
    }
    ck_assert_str_eq(shell_must("cat seen"), "own\nown");
}

TEST(a_checkout_that_a_killed_agent_left_is_not_seen)
{
    const struct doc *build = build_as_if_by(make_root("sibling"));
    scratch_write("sibling/culprit-checkout/name", "other\n");
    struct stage_result result = stage_perform(stage_measure_task(build, NULL, "sh run", NULL));
    ck_assert_str_eq(stage_output(result, 0, 0), "own\n");
}

TEST(a_build_waits_for_launches_that_name_its_checkout)
{
    stage_start("", "");
    const char *commit = stage_commit("true");
    stage_await("next");
    struct checkouts_hold hold = {0};
    ASSERT_OK(checkouts_keep_away(&hold, json_of("{'%s': true}", scratch_path("work")), &error));
    stage_offer(stage_build_task(commit, "true", NULL));
    while (shell_run("flock -n work/checkout-gate.lock true").code == 0) {
        stage_await("renew");
    }
    shell_must("test ! -e work/culprit-checkout");
    checkouts_clear_hold(&hold);
    ck_assert(doc_text_is(stage_await("done"), "outcome", "built"));
}
