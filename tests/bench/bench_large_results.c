/* A lab that is sent 100 MB result files: how long its other answers take, and its memory. */
#include <math.h>
#include <signal.h>

#include "common/clock.h"
#include "common/text.h"
#include "tests/support/figure.h"
#include "tests/support/lab.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"

enum {
    ASK_EVERY_MS = 20
};

static const char RECIPE[] =
    "bench: |\n"
    "  { echo '{\"benchmarks\": [{\"name\": \"a\", \"stats\": {\"data\": ['\n"
    "    yes 1.2345678901234e-6, | head -n 5000000; echo '0], \"mean\": 2}}]}'; } > out.json\n"
    "results: out.json\nformat: pytest-benchmark\nwarmup: 0\n";

int main(void)
{
    scratch_start();
    struct child agent;
    const char *repository = repository_path(repository_with_step("project", 2, 0));
    struct lab *lab = lab_with_agents("", repository, RECIPE, 1, &agent);
    const struct doc *job =
        shell_run("culprit compare base tip --lab admin.key --project demo --detach --json").json;
    struct link *link = lab_link("admin");
    double slowest = 0;
    const char *status = "queued";
    while (text_equal(status, "queued") || text_equal(status, "running")) {
        clock_sleep_ms(ASK_EVERY_MS);
        double start = clock_steady_seconds();
        status = doc_text(lab_ask(link, "job", job), "status");
        slowest = fmax(slowest, clock_steady_seconds() - start);
    }
    figure_at_most("slowest answer of a lab reading 100 MB files",
                   text_equal(status, "compared") ? 1000 * slowest : NAN, 1000, "ms");
    figure_at_most("its coordinator's memory", figure_peak_megabytes(lab->coordinator.id), 400,
                   "MB");
    figure_note("its agent's memory", figure_peak_megabytes(agent.id), "MB");
    link_free(link);
    shell_stop(agent, SIGTERM);
    shell_stop(lab->coordinator, SIGTERM);
    return figure_exit_code();
}
