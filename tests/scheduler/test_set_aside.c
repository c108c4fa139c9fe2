/* A real lab in which the agent `bad` is a bad machine. */
#include <stdlib.h>

#include "common/text.h"
#include "tests/support/lab.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

#define LAB " --lab admin.key"
#define BISECT "culprit bisect base tip --project demo --pool main --width 1 --json" LAB

enum {
    COMMITS = 8,
    CULPRIT = 5,
    USUAL_JOBS = 6,
    MOST_JOBS = 40,
};

static struct repository *repository;
static struct lab *lab;

static void open_lab(const char *recipe)
{
    repository = repository_with_step("repository", COMMITS, CULPRIT);
    lab = lab_with_agents("", repository_path(repository), recipe, 0, NULL);
}

static void add_agent(const char *name)
{
    lab_enroll(scratch_keep(text_format("agent %s --pool main", name)));
    lab_start_agent(name, "");
    shell_until("grep -q 'agent-online agent=%s ' %s", name, lab->coordinator.err_path);
}

static void assert_right(struct outcome outcome)
{
    assert_found(outcome.json, repository_id(repository, CULPRIT));
    ck_assert_uint_eq(doc_count(doc_get(outcome.json, "unbuildable")), 0);
}

static const char *set_aside_lines(void)
{
    return shell_run("grep agent-set-aside %s", lab->coordinator.err_path).out;
}

TEST(an_agent_whose_tasks_keep_failing_is_set_aside_and_its_job_goes_on_elsewhere)
{
    open_lab("build: '[ $CULPRIT_AGENT != bad ] || kill -KILL $$'\n" LAB_COST_RECIPE);
    add_agent("bad");
    struct child job = shell_start(BISECT);
    shell_until("culprit lab queue" LAB " | grep -q '1 set aside'");
    ASSERT_CONTAINS(set_aside_lines(), "agent=bad 3 tasks in a row failed on it");
    add_agent("good");
    assert_right(shell_wait(job));
    shell_must("culprit lab drain bad --undo" LAB " && culprit lab agents" LAB
               " | grep -E '^bad .* idle'");
}

/* On `bad`, every other launch of a build is slower. */
#define UNSTEADY_RECIPE                                                                            \
    "bench: |\n"                                                                                   \
    "  read -r _ cost _ <cost; echo >>$COUNTS/$CULPRIT_COMMIT\n"                                   \
    "  [ $CULPRIT_AGENT != bad ] || cost=$((cost + $(wc -l <$COUNTS/$CULPRIT_COMMIT) % 2 * 12))\n" \
    "  echo work: $cost ns\n"                                                                      \
    "format: lines\n"

TEST(an_agent_far_noisier_than_its_pool_is_set_aside_over_several_jobs)
{
    setenv("COUNTS", scratch_folder(), 1);
    open_lab(UNSTEADY_RECIPE);
    add_agent("good");
    for (int job = 0; job < USUAL_JOBS; job++) {
        assert_right(shell_run(BISECT));
    }
    shell_must("culprit lab drain good" LAB);
    add_agent("bad");
    assert_right(shell_run(BISECT));
    /* The last agent of a pool is never set aside. This one holds no build, so it gets no turn. */
    add_agent("spare");
    for (int job = 0; job < MOST_JOBS && !*set_aside_lines(); job++) {
        assert_right(shell_run(BISECT));
    }
    ASSERT_CONTAINS(set_aside_lines(), "agent=bad its launches vary");
    assert_right(shell_run(BISECT));
    shell_must("culprit lab agents" LAB " | grep set-aside | grep -c . | grep -x 1");
}
