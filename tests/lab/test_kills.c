#include <signal.h>

#include "common/clock.h"
#include "common/random.h"
#include "common/text.h"
#include "tests/lab/audit.h"
#include "tests/support/lab.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

enum {
    KILLS = 100,
    AGENTS = 3,
    OPEN_JOBS = 2,
    CULPRIT = 21,
    LONGEST_RESPITE_MS = 400
};

static struct child start_agent(size_t number)
{
    return shell_start("exec culprit-agent a%zu.key --work work-%zu --host h%zu 2>> a%zu.log",
                       number, number, number, number);
}

TEST(a_hundred_kills_lose_no_launch_and_change_no_verdict)
{
    struct repository *repository = repository_with_step("repo", 30, CULPRIT);
    struct lab *lab = lab_with_agents("teams:\n  ops: {own_code: true}\n",
                                      repository_path(repository), audit_recipe("true"), 0, NULL);
    struct child agents[AGENTS];
    for (size_t at = 0; at < AGENTS; at++) {
        lab_enroll(scratch_keep(text_format("agent a%zu --pool main", at)));
        agents[at] = start_agent(at);
    }
    struct random random = {4};
    for (int kills = 0; kills < KILLS; kills++) {
        if (lab_count("SELECT count(*) FROM jobs WHERE ended IS NULL") < OPEN_JOBS) {
            audit_submit();
        }
        clock_sleep_ms((int64_t)random_below(&random, LONGEST_RESPITE_MS));
        size_t victim = random_below(&random, 2 * AGENTS);
        if (victim < AGENTS) {
            ck_assert_int_eq(shell_stop(agents[victim], SIGKILL).code, 128 + SIGKILL);
            agents[victim] = start_agent(victim);
        } else {
            ck_assert_int_eq(shell_stop(lab->coordinator, SIGKILL).code, 128 + SIGKILL);
            lab_serve(lab);
        }
    }
    /* Agents that keep dying are rightly set aside for a while, which this forgives. */
    for (size_t at = 0; at < AGENTS; at++) {
        shell_must("culprit lab drain a%zu --undo --lab admin.key", at);
    }
    audit_jobs(repository, CULPRIT);
    for (size_t at = 0; at < AGENTS; at++) {
        shell_stop(agents[at], SIGKILL);
    }
    audit_no_process_is_left();
}
