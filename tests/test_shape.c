/* Includes point one way, as docs/architecture.md says. */
#include "tests/support/shell.h"
#include "tests/support/test.h"

TEST(the_coordinators_folders_include_each_other_without_a_cycle)
{
    shell_must(
        "(cd \"$SOURCE_ROOT\" && grep -r -o '^#include \"coordinator/[a-z]*/' coordinator/*/) | "
        "sed -E 's|^coordinator/([a-z]+)/.*/([a-z]+)/$|\\1 \\2|' >edges");
    ASSERT_CONTAINS(shell_must("tsort edges"), "engine");
}

static void assert_never_includes(const char *folder, const char *others)
{
    struct outcome found =
        shell_run("cd \"$SOURCE_ROOT\" && grep -rE '^#include \"(%s)/' %s", others, folder);
    ck_assert_msg(found.code == 1, "%s%s", found.out, found.err);
}

TEST(the_two_programs_share_only_common)
{
    assert_never_includes("common", "coordinator|agent|tests");
    assert_never_includes("agent", "coordinator|tests");
    assert_never_includes("coordinator", "agent|tests");
}
