#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/repeat.h"
#include "coordinator/report/report.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static const char *markdown_of(const struct doc *job)
{
    struct buffer out = {0};
    report_markdown(job, 0, &out);
    return scratch_keep(buffer_release(&out));
}

static const char *answer_for(const char *recipe, const char *parent, const char *commit)
{
    struct doc *job =
        json_of("{'status': 'found', 'culprits': [{'commit': '%s', 'parent': '%s', 'effects':"
                " [{'benchmark': 'work', 'metric': 'time', 'unit': 'ns'}]}]}",
                commit, parent);
    doc_set_take(job, "repeat", repeat_new(json_of("{}"), json_of("%s", recipe), job));
    return markdown_of(job);
}

static const char *const RECIPES[] = {
    "{'build': 'cp cost made', 'artifacts': ['made'], 'bench': 'cat made', 'format': 'lines'}",
    "{'bench': ['cat', '{dir}/cost'], 'format': 'lines'}",
};

TEST_ROUNDS(the_command_of_an_answer_repeats_it_in_a_clone, COUNT_OF(RECIPES))
{
    struct repository *repository = repository_with_step("repo", 3, 2);
    const char *answer =
        answer_for(RECIPES[_i], repository_id(repository, 1), repository_id(repository, 2));
    const char *script = strstr(answer, "```sh\n") + strlen("```sh\n");
    scratch_write("script",
                  scratch_keep(text_copy_part(script, (size_t)(strstr(script, "```") - script))));
    ASSERT_CONTAINS(shell_run("cd repo && sh ../script").out, "slower");
}

static const char *const PRIVATE_RECIPES[] = {
    "{'bench': 'run', 'env': {'NAME': 'hunter2'}, 'repo': 'https://me:hunter2@example.com/r'}",
    "{'bench': 'run hunter2', 'bench_env': {'NAME': 'hunter2'}}",
    "{'bench': 'DB=hunter2 ./run'}",
    "{'bench': ['run', '--Password', 'hunter2']}",
    "{'bench': 'run', 'build': 'git clone https://me:hunter2@example.com/r'}",
    "{'bench': 'run -t ghp_hunter2AbCdEfGh'}",
    "{'bench': 'run', 'harness': {'repo': 'https://hunter2@example.com/r'}}",
    "{'bench': 'run', 'harness': {'repo': 'https://example.com/r', 'setup': 'login hunter2'}}",
};

TEST_ROUNDS(the_command_holds_no_secret, COUNT_OF(PRIVATE_RECIPES))
{
    const char *answer = answer_for(PRIVATE_RECIPES[_i], "1111111", "2222222");
    ASSERT_CONTAINS(answer, "culprit compare 1111111 2222222");
    ck_assert_ptr_null(strstr(answer, "hunter2"));
}

static const char *measured_for(const char *os, const char *arch)
{
    return markdown_of(json_of(
        "{'status': 'found', 'pools': ['x'], 'options': {'alerted': {'os': '%s', 'arch': '%s'}},"
        " 'checked': ['Two builds agree.'],"
        " 'machines': [{'pool': 'x', 'os': 'linux', 'arch': 'x64', 'cpu': 'EPYC'},"
        "              {'pool': 'builders', 'os': 'windows', 'arch': 'arm64'}]}",
        os, arch));
}

TEST(an_answer_names_its_platform_and_another_than_the_alerts_comes_first)
{
    const char *answer = measured_for("ubuntu 22.04", "AMD64");
    ASSERT_CONTAINS(answer, "Measured on Linux x64 (EPYC).\n\n**Checked:** Two builds agree.");
    ck_assert_ptr_null(strstr(answer, "The alert is about"));
    ASSERT_CONTAINS(measured_for("", "arm64"), "The alert is about arm64, but");
    ck_assert(text_starts(
        measured_for("Windows 10", "x64"),
        "**Found.** **The alert is about Windows 10 x64, but this was measured on Linux x64.**"));
}
