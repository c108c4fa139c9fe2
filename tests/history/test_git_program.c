#include "coordinator/history/git_program.h"
#include "tests/support/test.h"

enum {
    MINUTE_MS = 60 * 1000
};

TEST(a_slow_fetch_goes_on_while_git_speaks)
{
    struct error error = {0};
    ASSERT_OK(git_program_within_limits(0, 119LL * MINUTE_MS, 9LL * MINUTE_MS, &error));
}

TEST(a_fetch_that_is_ended_names_the_limit_that_it_passed)
{
    struct error silent = {0};
    ck_assert(!git_program_within_limits(0, 11LL * MINUTE_MS, 11LL * MINUTE_MS, &silent));
    ASSERT_CONTAINS(silent.message, "silent for the limit of 10 minutes");

    struct error slow = {0};
    ck_assert(!git_program_within_limits(0, 121LL * MINUTE_MS, 0, &slow));
    ASSERT_CONTAINS(slow.message, "longer than the limit of 2 hours");

    struct error wordy = {0};
    ck_assert(!git_program_within_limits(17 << 20, 0, 0, &wordy));
    ASSERT_CONTAINS(wordy.message, "more than the limit of 16 MiB");
}
