/* The coordinator stays in the test's own network namespace; the agent gets a second one. Both
 * vanish with their processes. */
#include <sched.h>
#include <signal.h>

#include "tests/lab/audit.h"
#include "tests/support/lab.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

enum {
    CULPRIT = 6
};

struct stage {
    struct repository *repository;
    struct lab *lab;
    struct child far_side;
};

static struct stage set_stage(const char *lease, const char *more_build)
{
    ck_assert_msg(unshare(CLONE_NEWNET) == 0, "this test needs root");
    shell_must("ip link set lo up");
    struct stage stage = {.far_side = shell_start("exec unshare -n sleep 3600")};
    shell_until("grep -qx sleep /proc/%d/comm", stage.far_side.id);
    shell_must("ip link add near type veth peer name far netns %d && "
               "ip addr add 10.99.0.1/24 dev near && ip link set near up && "
               "nsenter -t %d -n sh -c 'ip addr add 10.99.0.2/24 dev far && ip link set far up'",
               stage.far_side.id, stage.far_side.id);

    stage.repository = repository_with_step("repo", 10, CULPRIT);
    stage.lab = lab_new("teams:\n  ops: {own_code: true}\n");
    shell_must("echo 'lease: %s' >> lab/lab.yaml && sed -i 's/127.0.0.1:%d/10.99.0.1:%d/' "
               "lab/lab.yaml admin.key",
               lease, stage.lab->port, stage.lab->port);
    lab_add_project("demo", repository_path(stage.repository), audit_recipe(more_build));
    lab_enroll("agent far --pool main");
    lab_serve(stage.lab);
    return stage;
}

static struct child start_far_agent(const struct stage *stage)
{
    return shell_start(
        "exec nsenter -t %d -n culprit-agent far.key --work far --host far 2>>far.log",
        stage->far_side.id);
}

/* Packets vanish, and neither side is told. */
static void cut(const struct stage *stage, bool severed)
{
    shell_must(severed
                   ? "nsenter -t %d -n nft 'add table inet cut; "
                     "add chain inet cut in { type filter hook input priority 0; policy drop; };"
                     "add chain inet cut out { type filter hook output priority 0; policy drop; }'"
                   : "nsenter -t %d -n nft delete table inet cut",
               stage->far_side.id);
}

TEST(a_partition_loses_nothing)
{
    struct stage stage = set_stage("2s", "sleep 0.5");
    struct child agent = start_far_agent(&stage);
    audit_submit();
    for (int round = 1; round <= 2; round++) {
        shell_until("culprit show 1 --lab admin.key --json | grep -q '\"kind\": \"build\"'");
        cut(&stage, true);
        shell_until("test $(grep -c agent-offline %s) -ge %d", stage.lab->coordinator.err_path,
                    round);
        cut(&stage, false);
    }
    audit_jobs(stage.repository, CULPRIT);
    shell_stop(agent, SIGTERM);
    audit_no_process_is_left();
}

TEST(a_slow_link_that_breaks_still_carries_large_artifacts)
{
    struct stage stage = set_stage("30s", "head -c 1500000 /dev/urandom > ballast");
    shell_must("tc qdisc add dev near root tbf rate 2mbit burst 16kb latency 400ms && "
               "nsenter -t %d -n tc qdisc add dev far root tbf rate 2mbit burst 16kb latency 400ms",
               stage.far_side.id);
    struct child agent = start_far_agent(&stage);
    audit_submit();
    shell_until("find lab/blobs -name 'draft-*' -size +400k | grep -q .");
    shell_stop(stage.lab->coordinator, SIGKILL);
    lab_serve(stage.lab);
    audit_jobs(stage.repository, CULPRIT);
    ck_assert_int_ne(shell_run("grep -e outcome=fault -e outcome=dropped far.log").code, 0);
    shell_stop(agent, SIGTERM);
    audit_no_process_is_left();
}
