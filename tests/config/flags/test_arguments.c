#include <wordexp.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/cli/command.h"
#include "coordinator/config/flags/arguments.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static struct invocation invocation;
static struct error error;

static bool parse(const char *line)
{
    wordexp_t words;
    ck_assert_msg(wordexp(line, &words, WRDE_NOCMD) == 0, "%s", line);
    invocation_clear(&invocation);
    bool ok = arguments_parse(COMMANDS, (const char *const *)words.we_wordv, words.we_wordc,
                              &invocation, &error);
    wordfree(&words);
    return ok;
}

static void assert_is(const struct doc *doc, const char *json)
{
    ck_assert_msg(doc_equal(doc, json_of("%s", json)), "%s", doc_to_json(doc, DOC_COMPACT));
}

TEST(flags_become_typed_options_and_overrides)
{
    ASSERT_OK(parse("bisect a --bench './b -x' --artifact x --artifact=y --artifact x --env A=1 "
                    "--env B=2=3 b --bench-timeout 90s --harness-repo h --expect 25% --budget 2h "
                    "--incremental --json --benchmark 'parse*'"));
    assert_is(invocation.operands, "['a', 'b']");
    assert_is(invocation.overrides,
              "{'bench': './b -x', 'artifacts': ['x', 'y'], 'bench_timeout': 90.0,"
              " 'env': {'A': '1', 'B': '2=3'}, 'harness': {'repo': 'h'}, 'incremental': true}");
    assert_is(invocation.options,
              "{'expect': 0.25, 'budget_seconds': 7200.0, 'benchmarks': ['parse*']}");
    assert_is(invocation.flags, "{'json': true}");
}

TEST(only_flags_that_shape_the_job_are_kept_to_repeat_it)
{
    ASSERT_OK(parse("bisect a b --state s --bench ./b --json --width=2 --detach"));
    assert_is(invocation.repeat, "['--bench', './b', '--width=2']");
}

TEST(the_place_may_come_before_the_command)
{
    ASSERT_OK(parse("--lab me.key lab queue"));
    ck_assert_ptr_eq(invocation.command, &LAB_QUEUE_COMMAND);
    assert_is(invocation.flags, "{'lab': 'me.key'}");
}

TEST(two_dashes_end_the_flags)
{
    ASSERT_OK(parse("read --format go -- --odd"));
    assert_is(invocation.operands, "['--odd']");
}

TEST(a_switch_can_be_turned_off_against_the_recipe)
{
    ASSERT_OK(parse("bisect a b --incremental=false"));
    assert_is(invocation.overrides, "{'incremental': false}");
}

static const struct {
    const char *line;
    const char *message;
} MISTAKES[] = {
    {"bisetc a b", "did you mean 'bisect'?"},
    {"queue", "did you mean 'lab queue'?"},
    {"status", "did you mean 'jobs'?"},
    {"log 7", "did you mean 'logs'?"},
    {"bisect a b -- ./bench", "goes in --bench 'COMMAND'"},
    {"lab enrol x", "did you mean 'lab enroll'?"},
    {"bisect a b --bulid make", "did you mean --build?"},
    {"bisect a b --min_effect 2%", "did you mean --min-effect?"},
    {"bisect a b -bench x", "did you mean --bench?"},
    {"bisect a b --zzzzzz", "see `culprit bisect --help`"},
    {"bisect a b --bench --json", "--bench needs a value"},
    {"bisect a b --bench ./b fast", "a command with spaces needs quotes"},
    {"bisect a b --format gogle-benchmark", "did you mean 'google-benchmark'?"},
    {"bisect a b --budget 20", "--budget: "},
    {"bisect a b --expect 1,5%", "--expect: "},
    {"bisect a b --width 0", "--width: "},
    {"bisect a b --env PATH", "NAME=VALUE"},
    {"bisect a b --artifact ../x", "outside the checkout"},
    {"show", "show needs JOB"},
    {"-v", "did you mean '--version'?"},
    {"report 1 --html", "did you mean --as html?"},
    {"report 1 --format html", "did you mean --as?"},
    {"bisect a b --timeout 1h", "did you mean --build-timeout or --bench-timeout?"},
    {"compare a b --expect 5%", "one of `culprit bisect`"},
    {"bisect a b \u2014bench x", "typographic"},
    {"lab agents lab", "--lab KEYFILE"},
    {"bisect a b --benchmark ''", "--benchmark: it is empty"},
    {"lab serve ''", "operand 1 of lab serve: it is empty"},
    {"lab serve caf\xe9", "is not UTF-8"},
    {"jobs '--state=~/jobs'", "did not expand the ~"},
    {"bisect a b --results /tmp/out.json", "outside the folder that a launch runs in"},
    {"bisect a b --artifact a/../..", "outside the checkout"},
    {"bisect a b --width 65", "from 1 to 64"},
    {"bisect a b --warmup 1001", "from 0 to 1000"},
};

TEST_ROUNDS(a_mistake_says_what_to_type, COUNT_OF(MISTAKES))
{
    ck_assert(!parse(MISTAKES[_i].line));
    ck_assert_int_eq(error_exit_code(&error), EXIT_BAD_INPUT);
    ASSERT_CONTAINS(error.message, MISTAKES[_i].message);
}

TEST(every_example_parses_as_its_own_command)
{
    for (const struct command *const *command = COMMANDS; *command; command++) {
        ck_assert_msg(!(*command)->summary || (*command)->examples[0], "%s", (*command)->name);
        for (size_t at = 0; at < COMMAND_MAX_EXAMPLES && (*command)->examples[at]; at++) {
            const char *words = strstr((*command)->examples[at], "culprit ") + strlen("culprit ");
            char *line = text_copy_part(words, strcspn(words, "<>|)"));
            ASSERT_OK(parse(line));
            ck_assert_ptr_eq(invocation.command, *command);
            free(line);
        }
    }
}

TEST(no_command_has_two_flags_of_one_name)
{
    for (const struct command *const *command = COMMANDS; *command; command++) {
        struct doc *seen = doc_new_list();
        COMMAND_EACH_FLAG (each, *command) {
            const char *name = each.flag->name;
            ck_assert_msg(!doc_has_text(seen, name), "%s --%s", (*command)->name, name);
            ck_assert_ptr_nonnull(flag_field(each.group, each.flag));
            doc_add_text(seen, name);
        }
        doc_free(seen);
    }
}

static const struct {
    const char *operands;
    const char *request;
} RANGES[] = {
    {"['a', 'b']", "{'baseline': 'a', 'compare': 'b'}"},
    {"['v1.0..v1.1']", "{'baseline': 'v1.0', 'compare': 'v1.1'}"},
    {"['main...']", "{'baseline': 'main', 'compare': 'HEAD', 'merge_base': true}"},
    {"['..fix']", "{'baseline': 'HEAD', 'compare': 'fix'}"},
};

TEST_ROUNDS(a_range_reads_as_in_git, COUNT_OF(RANGES))
{
    struct doc *request = doc_new_map();
    ASSERT_OK(arguments_read_range(json_of("%s", RANGES[_i].operands), request, &error));
    assert_is(request, RANGES[_i].request);
    doc_free(request);
}

TEST(a_range_takes_no_further_revision)
{
    struct doc *request = doc_new_map();
    ck_assert(!arguments_read_range(json_of("['a..b', 'c']"), request, &error));
    ASSERT_CONTAINS(error.message, "a..b names both revisions");
    doc_free(request);
}
