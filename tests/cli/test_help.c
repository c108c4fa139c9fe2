#include "common/version.h"
#include "coordinator/cli/command.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

TEST(every_command_has_help_with_an_example)
{
    const char *overview = shell_must("culprit --help");
    for (const struct command *const *each = COMMANDS; *each; each++) {
        const struct command *command = *each;
        if (command->summary) {
            ASSERT_CONTAINS(overview, command->summary);
            ASSERT_CONTAINS(shell_must("culprit %s --help", command->name), command->examples[0]);
        }
    }
    ck_assert_str_eq(shell_must("culprit help lab init"), shell_must("culprit lab init -h"));
    ASSERT_CONTAINS(shell_must("culprit lab enroll -h"), "build, bench or both (default: both)");
    ck_assert_str_eq(shell_must("culprit --version"), "culprit " CULPRIT_VERSION);
}

TEST(no_command_is_bad_usage_and_leaves_stdout_empty)
{
    struct outcome outcome = shell_run("culprit");
    ck_assert_int_eq(outcome.code, EXIT_BAD_INPUT);
    ck_assert_str_eq(outcome.out, "");
    ASSERT_CONTAINS(outcome.err, "Usage: culprit COMMAND");
}

TEST(a_script_gets_even_a_usage_error_as_json)
{
    struct outcome outcome = shell_run("culprit bisect --bulid make --json");
    ck_assert_int_eq(outcome.code, EXIT_BAD_INPUT);
    ck_assert(doc_text_is(doc_get(outcome.json, "error"), "kind", "input"));
    ASSERT_CONTAINS(outcome.err, "did you mean --build?");
}

TEST(output_that_cannot_be_written_fails_the_command)
{
    ck_assert_int_eq(shell_run("culprit --help >/dev/full").code, EXIT_FAILED);
}

static const char *complete(const char *words)
{
    return shell_must("bash -c 'source <(culprit completion bash); COMP_WORDS=(culprit %s); "
                      "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _culprit; echo \"${COMPREPLY[@]}\"'",
                      words);
}

TEST(bash_completes_commands_flags_choices_and_revisions)
{
    shell_must("git init -q . && git -c user.name=t -c user.email=t@example.com commit -qm a "
               "--allow-empty && git tag v1.0 && git tag 'w$(>ran)'");
    ck_assert_str_eq(complete("bis"), "bisect");
    ck_assert_str_eq(complete("lab en"), "enroll");
    ck_assert_str_eq(complete("lab enroll --ro"), "--role");
    ck_assert_str_eq(complete("bisect --format goo"), "google-benchmark");
    ck_assert_str_eq(complete("bisect v"), "v1.0");
    ck_assert_str_eq(complete("bisect w"), "w\\$\\(\\>ran\\)");
    shell_must("test ! -e ran");
}

TEST(each_command_gets_a_man_page)
{
    shell_must("culprit write-manual man");
    ASSERT_CONTAINS(shell_must("cat man/culprit.1"), "culprit\\-lab\\-init(1)");
    ASSERT_CONTAINS(shell_must("cat man/culprit-lab-init.1"), "\\fB\\-\\-listen\\fR");
    shell_must("test ! -e man/culprit-local-coordinator.1");
}
