/* An agent on the lab's own machine, under the lab's own account. */
#include "tests/support/lab.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

TEST(a_build_reads_none_of_the_labs_private_files_where_namespaces_exist)
{
    scratch_write("probe", "#!/bin/sh\ncd $(dirname $0)\n"
                           "for f in a1.key admin.key lab/lab.secret lab/lab.yaml lab/culprit.db "
                           "lab/projects/demo.yaml probe; do\n"
                           "  [ -n \"$(head -c 1 $f)\" ] && echo $f\ndone >readable\nexit 1\n");
    struct repository *repository = repository_with_step("repo", 2, 2);
    lab_with_agents("", repository_path(repository),
                    shell_must("printf '%sbuild: %%s/probe' \"$PWD\"", LAB_COST_RECIPE), 1, NULL);
    shell_run("culprit bisect base tip --lab admin.key");
    bool can_hide = shell_run("unshare -Urm true").code == 0;
    ck_assert_str_eq(shell_must("wc -l <readable"), can_hide ? "1" : "7");
}
