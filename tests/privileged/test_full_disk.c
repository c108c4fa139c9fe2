/* Small file systems in the test's own mount namespace, which vanish with it. */
#include <sched.h>
#include <signal.h>

#include "common/text.h"
#include "tests/lab/audit.h"
#include "tests/support/lab.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#define SETTINGS "teams:\n  ops: {own_code: true}\n"
#define BALLAST "head -c 300000 /dev/urandom > ballast"

enum {
    CULPRIT = 21
};

static void mount_small(const char *folder)
{
    ck_assert_msg(unshare(CLONE_NEWNS) == 0, "this test needs root");
    shell_must("mount --make-rprivate / && mkdir %s && mount -t tmpfs -o size=100m none %s", folder,
               folder);
}

static void fill(const char *folder)
{
    shell_run("cat /dev/zero >> %s/filler", folder);
}

static struct child start_agent(const char *name)
{
    lab_enroll(text_equal(name, "a1") ? "agent a1 --pool main" : "agent a2 --pool main");
    return shell_start("exec culprit-agent %s.key --work work-%s/work --host %s 2>> %s.log", name,
                       name, name, name);
}

TEST(a_coordinator_with_a_full_disk_waits_and_loses_nothing)
{
    mount_small("lab");
    struct repository *repository = repository_with_step("repo", 30, CULPRIT);
    struct lab *lab =
        lab_with_agents(SETTINGS, repository_path(repository), audit_recipe(BALLAST), 0, NULL);
    struct child agent = start_agent("a1");
    for (int round = 1; round <= 3; round++) {
        audit_submit();
        shell_until("grep -q 'job=%d kind=measure' a1.log", round);
        shell_must(": > %s", lab->coordinator.err_path);
        shell_until("cat /dev/zero >> lab/filler; grep -aqE '(store|blob|source)-failed' %s",
                    lab->coordinator.err_path);
        shell_must("rm lab/filler");
    }
    audit_jobs(repository, CULPRIT);
    ck_assert_int_ne(shell_run("grep outcome=fault a1.log").code, 0);
    shell_stop(agent, SIGTERM);
    audit_no_process_is_left();
}

TEST(an_agent_with_a_full_disk_breaks_no_commit)
{
    mount_small("work-a1");
    struct repository *repository = repository_with_step("repo", 30, CULPRIT);
    lab_with_agents(SETTINGS, repository_path(repository), audit_recipe(BALLAST), 0, NULL);
    struct child cramped = start_agent("a1");
    audit_submit();
    shell_until("grep -q kind=measure a1.log");
    fill("work-a1");
    audit_submit();
    shell_until("cat /dev/zero >> work-a1/filler; grep -q outcome=fault a1.log");
    struct child roomy = start_agent("a2");
    audit_jobs(repository, CULPRIT);
    shell_stop(cramped, SIGTERM);
    shell_stop(roomy, SIGTERM);
    audit_no_process_is_left();
}

TEST(a_local_job_names_a_full_disk_and_can_be_resumed)
{
    mount_small("state");
    struct repository *repository = repository_with_step("repo", 30, CULPRIT);
    struct outcome stopped =
        shell_run("culprit bisect base tip --repo repo --state state " REPOSITORY_RECIPE
                  " --build 'if mkdir %s; then cat /dev/zero > %s; fi; " BALLAST "'",
                  scratch_path("once"), scratch_path("state/filler"));
    ck_assert_int_eq(stopped.code, 4);
    ck_assert_msg(strstr(stopped.err, "space") || strstr(stopped.err, "full"), "%s", stopped.err);

    shell_must("rm state/filler");
    ASSERT_CONTAINS(shell_must("culprit resume 1 --state state"),
                    repository_id(repository, CULPRIT));
}
