#include "common/memory.h"
#include "coordinator/cli/outcome.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

#define GATED "'status': 'compared', 'options': {'fail_on_regression': true}"

static const struct {
    const char *jobs;
    int code;
} ENDINGS[] = {
    {"{'status': 'found'}", 0},
    {"{'status': 'checked'}", 0},
    {"{'status': 'not-reproduced'}", 1},
    {"{'status': 'failed', 'error': {'kind': 'input'}}", 2},
    {"{'status': 'inconclusive'}", 3},
    {"{'status': 'cancelled'}", 3},
    {"{'status': 'running', 'paused': true}", 3},
    {"{'status': 'failed', 'error': {'kind': 'failed'}}", 4},
    {"{'status': 'compared', 'effects': [{'change': 'regression'}]}", 0},
    {"{" GATED ", 'effects': [{'change': 'regression'}]}", 1},
    {"{" GATED ", 'effects': [{'change': 'missing', 'before': 1, 'after': null}]}", 1},
    {"{" GATED ", 'effects': [{'change': 'missing', 'before': null, 'after': 1}]}", 0},
    {"{" GATED ", 'effects': [{'change': 'improvement'}, {'change': 'unclear'}]}", 0},
    {"{'status': 'not-reproduced'}, {'status': 'found'}", 0},
    {"{'status': 'not-reproduced'}, {'status': 'inconclusive'}", 3},
    {"{'status': 'found'}, {'status': 'failed'}", 4},
};

TEST_ROUNDS(each_ending_has_its_exit_code, COUNT_OF(ENDINGS))
{
    ck_assert_int_eq(outcome_exit_code(json_of("[%s]", ENDINGS[_i].jobs)), ENDINGS[_i].code);
}
