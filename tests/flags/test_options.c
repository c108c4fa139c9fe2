#include "common/memory.h"
#include "common/text.h"
#include "coordinator/cli/command.h"
#include "coordinator/flags/arguments.h"
#include "coordinator/flags/options.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static const char *const WRONG[][2] = {
    {"{'fail_on_regression': 1}", "`fail_on_regression` must be true or false, not 1"},
    {"{'improvements': 'true'}", "`improvements` must be true or false, not \"true\""},
    {"{'revert': []}", "`revert`"},
    {"{'width': 2.5}", "whole number"},
    {"{'width': -1}", "from 1 to"},
    {"{'width': '2'}", "whole number"},
    {"{'expect': '10%'}", "0.1 for 10 %"},
    {"{'budget_seconds': '2h'}", "seconds"},
    {"{'metrics': 'time'}", "list of texts"},
    {"{'benchmarks': [1]}", "list of texts"},
    {"{'claims': ['parse']}", "list of objects"},
    {"['revert']", "`options` must be an object"},
};

TEST_ROUNDS(an_option_of_the_wrong_type_is_refused_by_name, COUNT_OF(WRONG))
{
    struct error error;
    ck_assert(!options_check(json_of("%s", WRONG[_i][0]), &error));
    ASSERT_CONTAINS(error.message, WRONG[_i][1]);
}

static const char *const WHOLE[][2] = {
    {"bisect", "{'benchmarks': ['a b', 'c*'], 'metrics': ['time'], 'expect': 0.25,"
               " 'min_effect': 0.5, 'budget_seconds': 90.5, 'improvements': true, 'width': 3,"
               " 'first_parent': true, 'revert': true}"},
    {"compare", "{'benchmarks': ['a'], 'min_effect': 0.5, 'fail_on_regression': true}"},
};

TEST_ROUNDS(the_echoed_flags_parse_back_into_the_same_options, COUNT_OF(WHOLE))
{
    struct error error;
    const struct doc *options = json_of("%s", WHOLE[_i][1]);
    struct doc *words = json_of("['culprit', '%s', 'old', 'new']", WHOLE[_i][0]);
    ASSERT_OK(options_check(options, &error));
    options_add_flags(words, options);
    const char *texts[40];
    DOC_EACH (word, words) {
        texts[word_index] = doc_as_text(word);
    }
    struct invocation invocation;
    ASSERT_OK(arguments_parse(COMMANDS, texts + 1, doc_count(words) - 1, &invocation, &error));
    ck_assert(doc_equal(invocation.options, options));
    invocation_clear(&invocation);
}

TEST(what_is_off_or_belongs_to_the_other_command_is_not_echoed)
{
    struct doc *words = json_of("['culprit', 'compare']");
    options_add_flags(words,
                      json_of("{'width': 2, 'budget_seconds': 0, 'fail_on_regression': false}"));
    ck_assert_int_eq(doc_count(words), 2);
}

TEST(every_flag_that_sets_an_option_is_in_the_table)
{
    const struct command *const commands[] = {&BISECT_COMMAND, &COMPARE_COMMAND};
    for (size_t at = 0; at < COUNT_OF(commands); at++) {
        COMMAND_EACH_FLAG (each, commands[at]) {
            bool listed = each.group->target != FLAGS_OPTIONS;
            for (const struct request_option *option = JOB_OPTIONS; option->name; option++) {
                listed |= option->flag && text_equal(option->flag + 2, each.flag->name);
            }
            ck_assert_msg(listed, "--%s", each.flag->name);
        }
    }
}
