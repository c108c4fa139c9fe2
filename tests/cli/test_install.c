#include "tests/support/repository.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

/* The programs under test are installed as they are: -o keeps make from building them again.
 * The tilde reaches make as it does from zsh or dash. */
static void make(const char *target)
{
    shell_must("built=$(dirname \"$(command -v culprit)\") && HOME=$PWD MAKEFLAGS= make -C "
               "\"$SOURCE_ROOT\" %s "
               "BUILD=\"$built\" -o \"$built/culprit\" -o \"$built/culprit-agent\" "
               "PREFIX='~/my tools'",
               target);
}

TEST(an_installed_copy_works_by_itself_in_a_folder_with_accents)
{
    const char *culprit = repository_id(repository_with_step("projet été", 8, 5), 5);
    make("install");
    const char *verdict = shell_must(
        "cd 'projet été' && echo edit >>cost && PATH=/usr/bin:/bin "
        "'../my tools/bin/culprit' bisect base tip --state ../state --json " REPOSITORY_RECIPE);
    ASSERT_CONTAINS(verdict, culprit);
    ck_assert_str_eq(shell_must("git -C 'projet été' status --short"), " M cost");
}

TEST(uninstalling_removes_every_file)
{
    make("install");
    shell_must("test -s 'my tools/share/man/man1/culprit-bisect.1'");
    shell_must("test -s 'my tools/share/doc/culprit/configs/recipes/go.yaml'");
    make("uninstall");
    ck_assert_str_eq(shell_must("find 'my tools' -type f"), "");
}
