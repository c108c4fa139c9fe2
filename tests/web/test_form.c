#include "common/memory.h"
#include "coordinator/report/format.h"
#include "coordinator/web/form.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static const char *command_of(const struct doc *order)
{
    return scratch_keep(format_command(doc_get(order, "command")));
}

TEST(a_filled_form_becomes_a_request_and_its_command)
{
    struct error error;
    struct doc *order = form_read(
        json_of("{'baseline':' v1 ','compare':'main','project':'p','pool':'x64','expect':'10%%',"
                "'benchmarks':'a b \\r\\n\\r\\n c*\\r\\n','budget_seconds':'2h','min_effect':'',"
                "'revert':'on','overrides':'ignored'}"),
        &error);
    ASSERT_OK(order);
    ck_assert_str_eq(command_of(order),
                     "culprit bisect v1 main --project p --pool x64 --benchmark 'a b' "
                     "--benchmark 'c*' --expect 10% --budget 7200s --revert");
    doc_remove(order, "command");
    ck_assert(doc_equal(order, json_of("{'kind':'bisect','baseline':'v1','compare':'main',"
                                       "'project':'p','pools':['x64'],'options':{'expect':0.1,"
                                       "'benchmarks':['a b','c*'],'budget_seconds':7200.0,"
                                       "'revert':true}}")));
    doc_free(order);
}

TEST(a_comparison_leaves_out_the_options_of_a_search)
{
    struct error error;
    struct doc *order = form_read(
        json_of("{'kind':'compare','baseline':'a','compare':'b','expect':'x','revert':'on'}"),
        &error);
    ASSERT_OK(order);
    ck_assert_str_eq(command_of(order), "culprit compare a b");
    doc_free(order);
}

static const char *const MISTAKES[][2] = {
    {"{'baseline':' ','compare':'b'}", "both revisions"},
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
