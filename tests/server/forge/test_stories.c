/* Runs stories.py against the stand-in for GitHub. `make test-forge` runs it against Gitea. */
#include "common/memory.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static const char *const STORIES[] = {
    "an_alert_becomes_a_comment",
    "a_pull_request_gets_its_table_and_status",
    "a_fork_runs_only_as_a_person_saw_it",
    "a_tracked_regression_files_and_closes_its_issue",
};

TEST_ROUNDS(a_story_holds_on_the_stand_in, COUNT_OF(STORIES))
{
    struct outcome outcome =
        shell_run("/usr/bin/python3 -B \"$SOURCE_ROOT/tests/server/forge/stories.py\" StandIn %s",
                  STORIES[_i]);
    ck_assert_msg(outcome.code == 0, "%.3500s", outcome.err);
    ASSERT_CONTAINS(outcome.out, STORIES[_i]);
}
