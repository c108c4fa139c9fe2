/* A real coordinator beside stand-ins for Slurm's programs. `make test-slurm` uses the real ones.
 */
#include <signal.h>
#include <stdlib.h>

#include "common/text.h"
#include "tests/support/lab.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

/* The file `queue` is what squeue prints; while `down` exists, it fails. */
static struct lab *submit_to_stand_ins(void)
{
    scratch_write("bin/sbatch", "#!/bin/sh\n"
                                "cat > script; printf '%s\\n' \"$@\" > arguments\n"
                                "while [ \"$1\" != --job-name ]; do shift; done\n"
                                "echo \"$2|7|PENDING|N/A|Priority\" >> queue\n");
    scratch_write("bin/squeue", "#!/bin/sh\n"
                                "[ ! -e down ] || { echo 'no controller' >&2; exit 1; }\n"
                                "cat queue\n");
    scratch_write("bin/scancel", "#!/bin/sh\necho \"$@\" >> cancelled\n");
    scratch_write("queue", "slurm-ffffff-another|1|RUNNING|NONE|None\nodd|name|2|PENDING|N/A|x\n");
    setenv("PATH", scratch_keep(text_format("%s:%s", scratch_path("bin"), getenv("PATH"))), 1);
    struct lab *lab = lab_new("pools: {hpc: {slurm: {max_agents: 1, work: '/a b/$(c)'}}}\n");
    lab_add_project("demo", repository_path(repository_with_step("repository", 4, 3)),
                    LAB_COST_RECIPE);
    lab_serve(lab);
    shell_must("culprit bisect base tip --project demo --pool hpc --detach --lab admin.key");
    shell_until("culprit lab queue --lab admin.key | grep -q Priority");
    return lab;
}

TEST(the_key_travels_only_in_the_script_and_settings_only_as_arguments)
{
    submit_to_stand_ins();
    const char *arguments = shell_must("cat arguments");
    ASSERT_CONTAINS(arguments, "--export=NONE\n");
    ASSERT_CONTAINS(arguments, "\n--exclusive\n");
    ASSERT_CONTAINS(arguments, "\n/a b/$(c)\n");
    ck_assert_int_eq(shell_run("grep -Eq '[0-9a-f]{64}' arguments").code, 1);
    shell_must("grep -Eq '[0-9a-f]{64}' script && ! grep -q 'a b' script");
    shell_must("grep -q expires_ms lab/keys/slurm-*");
}

TEST(a_key_outlasts_an_outage_of_slurm_but_not_its_job)
{
    struct lab *lab = submit_to_stand_ins();
    const char *key = shell_must("ls lab/keys/slurm-*");
    shell_must("touch down");
    kill(lab->coordinator.id, SIGHUP);
    shell_until("culprit lab queue --lab admin.key | grep -q 'no controller'");
    shell_must("test -e %s && sed -i '$d' queue && rm down", key);
    kill(lab->coordinator.id, SIGHUP);
    shell_until("test ! -e %s", key);
    shell_must("test ! -e cancelled");
}

TEST(a_job_whose_key_was_revoked_is_cancelled_and_no_other)
{
    struct lab *lab = submit_to_stand_ins();
    shell_must("culprit lab revoke lab $(basename lab/keys/slurm-* .json)");
    kill(lab->coordinator.id, SIGHUP);
    shell_until("test -s cancelled");
    ck_assert_str_eq(shell_must("sort -u cancelled"), "--quiet 7");
}

TEST(the_script_removes_what_a_killed_agent_left_on_its_node_and_nothing_else)
{
    submit_to_stand_ins();
    shell_must("for name in $(uname -n).killed $(uname -n).living other-node.killed; do "
               "mkdir -p node/culprit.$name/work && "
               "touch node/culprit.$name/work/culprit-agent.lock; done");
    shell_must("flock node/*.living/work/culprit-agent.lock sh script node true");
    ck_assert_str_eq(shell_must("ls node | sed \"s/\\.$(uname -n)\\./.this./\" | sort | xargs"),
                     "culprit.other-node.killed culprit.this.living");
}
