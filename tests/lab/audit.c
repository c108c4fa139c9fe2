#include "tests/lab/audit.h"

#include <check.h>

#include "common/text.h"
#include "tests/support/lab.h"
#include "tests/support/scratch.h"

const char *audit_recipe(const char *more_build)
{
    return scratch_keep(
        text_format("format: lines\nwarmup: 0\nenv: {AUDITED: '%s'}\n"
                    "build: (sleep 600 &); sleep 0.05; %s\n"
                    "bench: |\n  cat cost\n  echo \"serial: $(od -An -N6 -tu8 /dev/urandom) n\"\n",
                    scratch_folder(), more_build));
}

void audit_submit(void)
{
    static int submitted;
    shell_must("culprit bisect base tip --lab admin.key --detach --benchmark work --env JOB=%d",
               ++submitted);
}

void audit_jobs(const struct repository *repository, int culprit)
{
    int64_t runs = 0;
    int jobs = (int)doc_integer(
        doc_at(doc_get(lab_ask(lab_link("admin"), "jobs", NULL), "jobs"), 0), "job", 0);
    for (int job = 1; job <= jobs; job++) {
        struct outcome outcome = shell_run("culprit watch %d --lab admin.key --json", job);
        ck_assert_msg(outcome.code == 0, "job %d: %.900s %.900s", job, outcome.out, outcome.err);
        const struct doc *culprits = doc_get(outcome.json, "culprits");
        ck_assert_uint_eq(doc_count(culprits), 1);
        ck_assert_str_eq(doc_text(doc_at(culprits, 0), "commit"),
                         repository_id(repository, culprit));
        ck_assert_uint_eq(doc_count(doc_get(outcome.json, "unbuildable")), 0);
        runs += doc_integer(doc_get(outcome.json, "cost"), "runs", 0);
    }
    ck_assert_int_gt(runs, 0);
    ck_assert_int_eq(lab_count("SELECT count(*) FROM launches"), runs);
    ck_assert_int_eq(lab_count("SELECT count(DISTINCT readings) FROM launches"), runs);

    const char *receipts = shell_must(
        "sed -n 's/.*task-ended task=\\([0-9]*\\) .*outcome=measured.*/\\1/p' *.log | paste -sd,");
    int64_t stored = lab_count(
        scratch_keep(text_format("SELECT count(*) FROM facts WHERE task IN (%s)", receipts)));
    ck_assert_int_eq(stored, (int64_t)doc_count(json_of("[%s]", receipts)));
}

void audit_no_process_is_left(void)
{
    shell_until("! grep -lsxz 'AUDITED=%s' /proc/[0-9]*/environ | grep .", scratch_folder());
}
