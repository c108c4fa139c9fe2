/* The manual and the examples keep up with the tables that they describe. */
#include <stdlib.h>

#include "common/text.h"
#include "coordinator/cli/command.h"
#include "coordinator/config/recipe/recipe.h"
#include "coordinator/config/settings/settings.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static const char *page(const char *name)
{
    return shell_must("cat \"$SOURCE_ROOT/docs/%s\"", name);
}

static void assert_names_keys(const char *text, const struct field *fields)
{
    for (; fields->key; fields++) {
        const char *quoted = scratch_keep(text_format("`%s`", fields->key));
        ASSERT_CONTAINS(text, quoted);
        if (fields->fields) {
            assert_names_keys(text, fields->fields);
        }
    }
}

TEST(every_key_is_in_the_manual)
{
    assert_names_keys(page("recipe.md"), RECIPE_FIELDS);
    assert_names_keys(page("settings.md"), SETTINGS_FIELDS);
}

TEST(every_command_is_in_the_manual)
{
    const char *text = page("commands.md");
    for (const struct command *const *command = COMMANDS; *command; command++) {
        const char *typed = scratch_keep(text_format("`culprit %s", (*command)->name));
        ck_assert_msg(!(*command)->summary || strstr(text, typed), "%s", typed);
    }
}

TEST(every_flag_of_the_agent_is_in_its_man_page)
{
    const char *flags = "grep -o -e '--[a-z-]*' | sort -u";
    ck_assert_str_eq(
        shell_must("tr -d '\\\\' <\"$SOURCE_ROOT/deploy/man/culprit-agent.1\" | sed 's/fR//g' | %s",
                   flags),
        shell_must("culprit-agent --help | %s", flags));
}

TEST(the_manuals_recipes_are_whole)
{
    shell_must("awk '/^```$/ {file = \"\"} file {print > file} /^```yaml/ {file = NR \".yaml\"}' "
               "\"$SOURCE_ROOT/docs/recipe.md\"");
    char *names = scratch_keep(text_copy(shell_must("ls *.yaml")));
    for (const char *name; (name = strsep(&names, "\n"));) {
        struct error error;
        struct doc *recipe = recipe_read(scratch_path("%s", name), &error);
        ASSERT_OK(recipe);
        struct doc *flat = recipe_resolve(recipe, NULL, "linux", NULL, &error);
        ASSERT_OK(flat);
        doc_free(flat);
        doc_free(recipe);
    }
}

TEST(the_example_lab_passes_its_check)
{
    const char *out =
        shell_must("culprit lab init lab --listen tcp://127.0.0.1:7700 && "
                   "cp -R \"$SOURCE_ROOT\"/configs/lab/* lab && culprit lab check lab");
    ASSERT_CONTAINS(out, "1 project");
}

TEST(the_tutorials_commands_work)
{
    struct outcome outcome = shell_run(
        "awk '/^```$/ {on = 0} on; /^```sh/ {on = 1}' \"$SOURCE_ROOT/docs/tutorial.md\" | "
        "sed \"s|/tmp/tally|$PWD/tally|; s|tests/demo|$SOURCE_ROOT/&|\" >tutorial && "
        "CULPRIT_STATE=$PWD/state sh -e tutorial");
    ck_assert_msg(outcome.code == 0, "%.1500s", outcome.err);
    ASSERT_CONTAINS(outcome.out, "Found");
    ASSERT_CONTAINS(outcome.out, "The result got better");
}

TEST(every_link_in_the_manual_leads_to_a_page_and_a_heading)
{
    const char *broken = shell_must(
        "cd \"$SOURCE_ROOT\" && for page in *.md docs/*.md; do "
        "grep -o '](\\([^):]*\\))' $page | tr -d ']()' | while IFS='#' read -r file heading; do "
        "target=$(dirname $page)/${file:-$(basename $page)}; test -e $target && "
        "{ test -z \"$heading\" || sed -n 's/^#* //p' $target | tr -d '`,' | tr 'A-Z ' 'a-z-' | "
        "grep -qx -- \"$heading\"; } || "
        "echo $page $file $heading; done; done");
    ck_assert_str_eq(broken, "");
}
