#include "common/memory.h"
#include "coordinator/report/format.h"
#include "coordinator/server/web/form.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static const char *command_of(const struct doc *submission)
{
    return scratch_keep(format_command(doc_get(submission, "command")));
}

TEST(a_filled_form_becomes_a_request_and_its_command)
{
    struct error error;
    struct doc *submission = form_read(
        json_of("{'baseline':' v1 ','compare':'main','project':'p','pool':'x64','expect':'10%%',"
                "'benchmarks':'a b \\r\\n\\r\\n c*\\r\\n','budget_seconds':'2h','min_effect':'',"
                "'revert':'on','overrides':'ignored'}"),
        &error);
    ASSERT_OK(submission);
    ck_assert_str_eq(command_of(submission),
                     "culprit bisect v1 main --project p --pool x64 --benchmark 'a b' "
                     "--benchmark 'c*' --expect 10% --budget 7200s --revert");
    doc_remove(submission, "command");
    ck_assert(doc_equal(submission, json_of("{'kind':'bisect','baseline':'v1','compare':'main',"
                                            "'project':'p','pools':['x64'],'options':{'expect':0.1,"
                                            "'benchmarks':['a b','c*'],'budget_seconds':7200.0,"
                                            "'revert':true}}")));
    doc_free(submission);
}

TEST(a_comparison_leaves_out_the_options_of_a_search)
{
    struct error error;
    struct doc *submission = form_read(
        json_of("{'kind':'compare','baseline':'a','compare':'b','expect':'x','revert':'on'}"),
        &error);
    ASSERT_OK(submission);
    ck_assert_str_eq(command_of(submission), "culprit compare a b");
    doc_free(submission);
}

static const char *const MISTAKES[][2] = {
    {"{'baseline':' ','compare':'b'}", "both revisions"},
    {"{'baseline':'..b'}", "both revisions"},
    {"{'baseline':'a..b','compare':'c'}", "leave Compare empty"},
    {"{'baseline':'a','compare':'b','budget_seconds':'2'}", "Budget: "},
    {"{'baseline':'a','compare':'b','expect':'ten'}", "Reported slowdown: "},
};

TEST_ROUNDS(a_mistake_names_its_field, COUNT_OF(MISTAKES))
{
    struct error error;
    ck_assert(!form_read(json_of("%s", MISTAKES[_i][0]), &error));
    ck_assert_int_eq(error.kind, ERROR_INPUT);
    ASSERT_CONTAINS(error.message, MISTAKES[_i][1]);
}

static const struct doc *submission_of(const struct doc *fields)
{
    struct error error;
    struct doc *submission = form_read(fields, &error);
    ASSERT_OK(submission);
    return scratch_keep(submission);
}

static const char *id_of(const char *id, const char *compare)
{
    return doc_text(
        submission_of(json_of("{'id':'%s','baseline':'a','compare':'%s'}", id, compare)), "id");
}

TEST(only_the_same_form_with_the_same_fields_is_the_same_job)
{
    ck_assert_str_eq(id_of("1", "b"), id_of("1", "b "));
    ck_assert_str_ne(id_of("1", "b"), id_of("1", "c"));
    ck_assert_str_ne(id_of("1", "b"), id_of("2", "b"));
}

static const char *const JOBS[][2] = {
    {"'kind':'bisect','pools':['x64'],'requested':{'baseline':'v1','compare':'main',"
     "'merge_base':true},'options':{'benchmarks':['a, b','c*'],'metrics':['time'],"
     "'expect':0.12345,'min_effect':0.02,'budget_seconds':7261,'revert':true,'improvements':false}",
     "culprit bisect v1...main --project p --pool x64 --benchmark 'a, b' --benchmark 'c*' --metric "
     "time --expect 12.345% --min-effect 2% --budget 7261s --revert"},
    {"'kind':'compare','pools':['arm','x64'],'baseline':'a','compare':'b'",
     "culprit compare a b --project p --pool arm --pool x64"},
};

TEST_ROUNDS(the_fields_of_a_job_start_the_same_job, COUNT_OF(JOBS))
{
    struct doc *fields = form_fields_of_job(json_of("{'project':'p',%s}", JOBS[_i][0]));
    ck_assert_str_eq(command_of(submission_of(fields)), JOBS[_i][1]);
    doc_free(fields);
}

static const char *const SENTENCES[][2] = {
    {"", ""},
    {"Raise --bench-timeout, or narrow it with --benchmark.",
     "Raise the recipe's `bench_timeout`, or narrow it with “Benchmarks”."},
    {"Look. --results names it (see --improvements)",
     "Look. The recipe's `results` names it (see “Improvements”)"},
    {"Try `--format instructions`", "Try the recipe's `format: instructions`"},
    {"`culprit resume 7 --budget 2h` goes on", "“Resume” with “Budget” set to 2h goes on"},
    {"`culprit read FILE --format FORMAT`, `--exporters json`, --benchmark_out=x, a--check, -- `",
     "`culprit read FILE --format FORMAT`, `--exporters json`, --benchmark_out=x, a--check, -- `"},
};

TEST_ROUNDS(our_own_flags_become_fields_and_recipe_keys, COUNT_OF(SENTENCES))
{
    const char *text = scratch_keep(reword_text(SENTENCES[_i][0]));
    ck_assert_str_eq(text, SENTENCES[_i][1]);
}
