/* Runs the suites whose path starts with one of the arguments, or all that need no root. */
#include <stdio.h>

#include "common/memory.h"
#include "common/text.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

/* Only there to end a test that hangs; no test may depend on it. */
enum {
    TIMEOUT_SECONDS = 600
};

struct registered {
    const char *file;
    const TTest *test;
    int rounds;
};

static struct registered *tests;
static size_t test_count;
static size_t test_capacity;

void test_register(const char *file, const TTest *test, int rounds)
{
    *MEMORY_APPEND(tests, test_count, test_capacity) = (struct registered){file, test, rounds};
}

static bool chosen(const char *file, int argc, char **argv)
{
    for (int at = 1; at < argc; at++) {
        if (text_starts(file, argv[at])) {
            return true;
        }
    }
    return argc == 1 && !text_starts(file, "tests/privileged/");
}

int main(int argc, char **argv)
{
    scratch_start();
    SRunner *runner = srunner_create(NULL);
    Suite *suite = NULL;
    for (size_t at = 0; at < test_count; at++) {
        if (!chosen(tests[at].file, argc, argv)) {
            continue;
        }
        if (at == 0 || !text_equal(tests[at].file, tests[at - 1].file)) {
            suite = suite_create(tests[at].file);
            srunner_add_suite(runner, suite);
        }
        /* A case for each test, so that CK_RUN_CASE picks one. */
        TCase *one = tcase_create(tests[at].test->name);
        tcase_set_timeout(one, TIMEOUT_SECONDS);
        tcase_add_loop_test(one, tests[at].test, 0, tests[at].rounds);
        suite_add_tcase(suite, one);
    }
    srunner_run_all(runner, CK_ENV);
    int run = srunner_ntests_run(runner);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    int reports = scratch_show_sanitizer_reports();
    printf("%d passed, %d failed\n", run - failed, failed);
    return failed == 0 && reports == 0 && run > 0 ? 0 : 1;
}
