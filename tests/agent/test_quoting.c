#include "agent/platform/quoting.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static struct doc *arguments_with(const char *argument)
{
    struct doc *arguments = json_of("['name']");
    doc_add_text(arguments, argument);
    return arguments;
}

static const char *const FOR_PROGRAMS[][2] = {
    {"plain&|^%", "plain&|^%"},           {"", "\"\""},
    {"two words", "\"two words\""},       {"a\\b\\", "a\\b\\"},
    {"a b\\c\\\\", "\"a b\\c\\\\\\\\\""}, {"say \"x\"", "\"say \\\"x\\\"\""},
    {"a\\\"b", "\"a\\\\\\\"b\""},
};

TEST(arguments_are_quoted_as_the_c_runtime_reads_them)
{
    for (size_t at = 0; at < sizeof FOR_PROGRAMS / sizeof *FOR_PROGRAMS; at++) {
        struct buffer line = {0};
        quoting_for_program("p", arguments_with(FOR_PROGRAMS[at][0]), &line);
        ck_assert_str_eq(line.bytes + strlen("\"p\" "), FOR_PROGRAMS[at][1]);
        buffer_clear(&line);
    }
}

TEST(a_batch_file_gets_nothing_that_cmd_would_act_on)
{
    struct buffer line = {0};
    struct error error;
    ASSERT_OK(quoting_for_batch_file("C:\\a b.cmd", arguments_with("List<T>&x"), &line, &error));
    ck_assert_str_eq(line.bytes, " /d /v:off /s /c \"\"C:\\a b.cmd\" \"List<T>&x\"\"");
    ck_assert(!quoting_for_batch_file("a.cmd", arguments_with("%PATH%"), &line, &error));
    ck_assert(!quoting_for_batch_file("a.cmd", arguments_with("a\"&b"), &line, &error));
    ASSERT_CONTAINS(error.message, "CULPRIT_BENCHMARKS_FILE");
    buffer_clear(&line);
}

TEST(a_second_line_is_refused_rather_than_dropped)
{
    struct buffer line = {0};
    struct error error;
    ASSERT_OK(quoting_for_shell("echo \"a\" && b\r\n\n", &line, &error));
    ck_assert_str_eq(line.bytes, " /d /s /c \"echo \"a\" && b\"");
    ck_assert(!quoting_for_shell("configure\nmake", &line, &error));
    ASSERT_CONTAINS(error.message, "first line");
    buffer_clear(&line);
}
