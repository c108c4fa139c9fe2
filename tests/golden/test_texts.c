/* Reports, help, and how alerts are read. */
#include "coordinator/cli/command.h"
#include "coordinator/report/report.h"
#include "tests/golden/golden.h"
#include "tests/report/jobs.h"
#include "tests/support/lab.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

TEST(reports_read_as_recorded)
{
    struct buffer text = {0};
    for (size_t at = 0; at < JOBS_ENDING_COUNT; at++) {
        const struct doc *job = scratch_keep(jobs_make(JOBS_ENDINGS[at], 5));
        buffer_format(&text, "== %s\n", JOBS_ENDINGS[at]);
        report_terminal(job, (struct style){.columns = 100}, &text);
        report_markdown(job, 0, &text);
        report_csv(job, &text);
    }
    golden_print("%s", buffer_text(&text));
    buffer_clear(&text);
    golden_check("reports");
}

TEST(a_released_job_reads_as_recorded)
{
    shell_must("tar -xzf \"$SOURCE_ROOT/tests/release/fixtures/0.1.tar.gz\" --no-same-owner && "
               "sed -i s/17700/%d/ lab/lab.yaml *.key",
               lab_free_port());
    lab_serve(&(struct lab){0});
    golden_print("%s\njson:", shell_must("for form in text markdown csv; do "
                                         "TZ=UTC culprit show 1 --lab admin.key --as $form; done"));
    golden_print_json(shell_run("culprit show 1 --lab admin.key --json").json);
    golden_check("released-job");
}

TEST(help_reads_as_recorded)
{
    golden_print("%s\n", shell_must("culprit --help && culprit-agent --help"));
    for (const struct command *const *each = COMMANDS; *each; each++) {
        if ((*each)->summary) {
            golden_print("\n%s\n", shell_must("culprit %s --help", (*each)->name));
        }
    }
    golden_check("help");
}
