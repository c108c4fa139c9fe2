#include <signal.h>
#include <stdlib.h>

#include "common/text.h"
#include "coordinator/server/slurm/client.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

static struct error error;

static struct doc *list_with(const char *squeue)
{
    scratch_write("bin/squeue", scratch_keep(text_format("#!/bin/sh\n%s\n", squeue)));
    setenv("PATH", scratch_keep(text_format("%s:%s", scratch_path("bin"), getenv("PATH"))), 1);
    return client_list("our-", &error);
}

TEST(a_job_in_a_passing_state_has_not_ended)
{
    struct doc *jobs = list_with("case $* in *--states*) exit; esac\n"
                                 "for state in CONFIGURING SIGNALING STOPPED COMPLETING; do\n"
                                 "echo \"our-$state|7|$state|N/A|None\"; done");
    ck_assert_uint_eq(doc_count(jobs), 3);
    ck_assert(!doc_flag(doc_get(jobs, "our-CONFIGURING"), "running"));
    ck_assert(doc_flag(doc_get(jobs, "our-SIGNALING"), "running"));
    ck_assert(doc_flag(doc_get(jobs, "our-STOPPED"), "suspended"));
    doc_free(jobs);
}

TEST(a_persons_defaults_for_slurm_are_kept_unless_they_would_mislead)
{
    setenv("SQUEUE_PARTITION", "other", 1);
    setenv("SBATCH_WAIT", "1", 1);
    setenv("SBATCH_ACCOUNT", "perf", 1);
    ck_assert_ptr_null(list_with("echo $SQUEUE_PARTITION,$SBATCH_WAIT,$SBATCH_ACCOUNT >&2; false"));
    ck_assert_str_eq(error.message, "squeue failed: ,,perf");
}

TEST_ROUNDS(a_squeue_that_dies_in_silence_is_no_empty_queue, 2)
{
    signal(SIGCHLD, _i ? SIG_IGN : SIG_DFL);
    struct doc *jobs = list_with("kill -KILL $$");
    signal(SIGCHLD, SIG_DFL);
    ck_assert_ptr_null(jobs);
    ASSERT_CONTAINS(error.message, _i ? "cannot learn how squeue ended" : "it gave no reason");
}
