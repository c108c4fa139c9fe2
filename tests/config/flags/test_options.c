#include "common/memory.h"
#include "common/text.h"
#include "coordinator/cli/command.h"
#include "coordinator/config/flags/arguments.h"
#include "coordinator/model/request.h"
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
    ck_assert(!job_options_check(json_of("%s", WRONG[_i][0]), &error));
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
    ASSERT_OK(job_options_check(options, &error));
    job_options_add_flags(words, options);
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
    job_options_add_flags(
        words, json_of("{'first_parent': true, 'budget_seconds': 0, 'fail_on_regression': false}"));
    ck_assert_int_eq(doc_count(words), 2);
}

TEST(every_option_is_decoded_into_its_own_member)
{
    struct request request = request_decode(
        json_of("{'kind': 'check', 'baseline': 'a', 'pools': ['p'], 'options': %s}", WHOLE[0][1]));
    struct job_options options = request.options;
    ck_assert(request.kind == JOB_CHECK && text_equal(request.baseline, "a") && !request.compare);
    ck_assert(doc_count(request.pools) == 1 && !request_brings_code(&request));
    ck_assert(doc_count(options.benchmarks) == 2 && doc_count(options.metrics) == 1);
    ck_assert(options.expect == 0.25 && options.min_effect == 0.5);
    ck_assert(options.budget_seconds == 90.5 && options.width == 3);
    ck_assert(options.improvements && options.first_parent && options.revert);
    ck_assert(!options.fail_on_regression && !options.compares && !options.claims);
}

static const char *const ECHOED[][2] = {
    {"'kind': 'bisect', 'merge_base': true, 'options': {'width': 3}",
     "'bisect', 'a...b', '--width', '3'"},
    {"'kind': 'compare', 'pools': ['p'], 'options': {'fail_on_regression': true}",
     "'compare', 'a', 'b', '--pool', 'p', '--fail-on-regression'"},
    {"'kind': 'check', 'options': {'compares': true}", "'compare', 'a', 'b', '--check'"},
};

TEST_ROUNDS(a_requests_command_has_its_kind_and_all_its_options, COUNT_OF(ECHOED))
{
    struct doc *request = json_of("{'baseline': 'a', 'compare': 'b', %s}", ECHOED[_i][0]);
    request_set_command(request);
    ck_assert(doc_equal(doc_get(request, "command"), json_of("['culprit', %s]", ECHOED[_i][1])));
}
