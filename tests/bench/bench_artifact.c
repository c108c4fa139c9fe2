/* A 2 GB artifact of random bytes goes from a real builder to the coordinator and on to a real
 * bench agent, while a third agent holds a lease of two seconds. Needs 10 GB of disk. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/text.h"
#include "tests/support/figure.h"
#include "tests/support/lab.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"

enum {
    MEGABYTES = 2000,
    LARGE_BYTES = 1000 * 1000,
    POLL_MS = 10,
    PATIENCE_MS = 20 * 60 * 1000,
};

struct search {
    bool draft;
    bool found;
};

static bool find_large(const char *path, const char *name, void *context, struct error *error)
{
    (void)error;
    struct search *search = context;
    search->found |=
        text_starts(name, "draft-") == search->draft && files_status(path).size_bytes > LARGE_BYTES;
    return true;
}

static double await_large(const char *blobs, bool draft)
{
    int64_t deadline_ms = clock_steady_ms() + PATIENCE_MS;
    for (struct search search = {draft, false}; !search.found; clock_sleep_ms(POLL_MS)) {
        if (clock_steady_ms() > deadline_ms) {
            fprintf(stderr, "the artifact never reached %s\n", blobs);
            exit(1);
        }
        files_each(blobs, find_large, &search, &(struct error){0});
    }
    return clock_steady_seconds();
}

/* From the first megabyte until it is verified and on disk. */
static double arrival_speed(const char *blobs)
{
    double began = await_large(blobs, true);
    return MEGABYTES / (await_large(blobs, false) - began);
}

int main(void)
{
    scratch_start();
    const char *repository = repository_path(repository_with_step("repository", 2, 2));
    struct lab *lab = lab_new("lease: 2s\n");
    lab_add_project("large", repository,
                    scratch_keep(text_format(
                        "build: if grep -q 150 cost; then head -c %dMB /dev/urandom > ballast; fi\n"
                        "build_pool: builders\n" LAB_COST_RECIPE,
                        MEGABYTES)));
    lab_add_project("slow", repository, "bench: touch started; sleep 3000\n");
    lab_enroll("agent builder --pool builders --role build");
    lab_enroll("agent bench --pool main --role bench");
    lab_enroll("agent bystander --pool other");
    lab_serve(lab);
    struct child agents[] = {lab_start_agent("builder", ""), lab_start_agent("bench", ""),
                             lab_start_agent("bystander", "")};
    shell_must("culprit compare base tip --project slow --pool other --detach --lab admin.key");
    shell_until("find work-bystander -name started | grep -q .");
    shell_must("culprit compare base tip --project large --pool main --detach --lab admin.key");

    double up = arrival_speed(scratch_path("lab/blobs"));
    double down = arrival_speed(scratch_path("work-bench/blobs"));
    shell_must("culprit watch 2 --lab admin.key");
    figure_at_least("a 2 GB artifact from its builder to the coordinator", up, 100, "MB/s");
    figure_at_least("  and on to a bench agent", down, 100, "MB/s");
    figure_at_most("  the builder's peak memory", figure_peak_megabytes(agents[0].id), 100, "MB");
    figure_at_most("  the coordinator's", figure_peak_megabytes(lab->coordinator.id), 100, "MB");
    figure_at_most("  the bench agent's", figure_peak_megabytes(agents[1].id), 100, "MB");
    figure_at_most("  leases of two seconds lost meanwhile",
                   (double)lab_count("SELECT count(*) FROM logs WHERE outcome = 'fault'"), 0,
                   "leases");
    for (size_t i = 0; i < sizeof agents / sizeof agents[0]; i++) {
        shell_stop(agents[i], SIGTERM);
    }
    shell_stop(lab->coordinator, SIGTERM);
    return figure_exit_code();
}
