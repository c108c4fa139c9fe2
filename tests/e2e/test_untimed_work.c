/* Launches that leave state behind, or whose work the clock would miss. */
#include "common/memory.h"
#include "tests/support/repository.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

#define BISECT \
    "T=$PWD; export T; culprit bisect base tip --repo repo --state state --json --profile off "

/* Each would show a step of its own, as builds are launched unequally often. */
static const char *const LEFT_STATE[] = {
    "echo >>log; more=$(wc -l <log)",
    "mkdir -p a/b; mktemp a/b/XXXXXX >/dev/null; more=$(ls a/b | wc -l)",
    "more=$(grep -c again cost || true); echo again >>cost",
    ("more=0; [ -e used ] && [ ! -e cost.bak ] && more=50; rm -f cost.bak; "
     "[ -e used ] || cp cost cost.bak; touch used"),
};

TEST_ROUNDS(state_that_launches_leave_makes_no_step, COUNT_OF(LEFT_STATE))
{
    struct repository *repository = repository_with_step("repo", 12, 8);
    const struct doc *job = shell_run(BISECT "--format lines --bench '%s; read _ cost _ <cost; "
                                             "echo work: $((cost + 9 * more)) ns | tee -a $T/seen'",
                                      LEFT_STATE[_i])
                                .json;
    assert_found(job, repository_id(repository, 8));
    /* A warm-up's and a measured launch's, before and after the step. */
    ck_assert_int_le(strtol(shell_must("sort -u seen | wc -l"), NULL, 10), 4);
}

/* Only the benchmarks wait; how long they take matters to no assertion. */
static const char *const UNTIMED[][3] = {
    {"[ -e out ] || { sleep 1.5; touch out; }", "the warm-up does the work", "--warmup 0"},
    {"o=$T/$CULPRIT_COMMIT; [ -e $o ] || { sleep 1.5; echo >$o; }", "the warm-up does the work",
     "outside its own folder"},
    {"sleep 30 &", "in the background", "wait"},
    {"sleep 30 &>/dev/null", "in the background", "2>&1"},
    {"setsid -f sh -c \"while :; do :; done\"", "in the background", "wait"},
};

TEST_ROUNDS(work_that_is_not_timed_stops_the_job, COUNT_OF(UNTIMED))
{
    repository_with_step("repo", 2, 2);
    const struct doc *job = shell_run(BISECT "--expect 300%% --bench '%s'", UNTIMED[_i][0]).json;
    assert_status(job, "failed");
    ASSERT_CONTAINS(json_text(doc_get(job, "error")), UNTIMED[_i][1]);
    ASSERT_CONTAINS(json_text(doc_get(job, "advice")), UNTIMED[_i][2]);
}

static const char *const TIMED[] = {
    "[ -e app ] || { sleep 0.5; cp /bin/true app; }; ./app",
    "[ -e log ] || sleep 0.5; echo >>log",
    "mkdir $T/stalled-$CULPRIT_COMMIT 2>/dev/null && sleep 0.5; [ -e made ] || touch made",
    "sleep 30 & sleep 0.15",
    "sleep 0.01 & wait",
};

TEST_ROUNDS(compiling_in_the_warm_up_and_idle_helpers_do_not_stop_it, COUNT_OF(TIMED))
{
    repository_with_step("repo", 2, 2);
    struct outcome outcome = shell_run(BISECT "--expect 300%% --bench '%s'", TIMED[_i]);
    ck_assert_msg(outcome.json && !doc_get(outcome.json, "error"), "%.1500s", outcome.out);
}
