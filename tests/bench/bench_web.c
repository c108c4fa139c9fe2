/* How long the pages of a lab with many stored jobs take, over HTTP on loopback. */
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

#include "common/hash.h"
#include "common/memory.h"
#include "common/random.h"
#include "common/sample.h"
#include "common/text.h"
#include "coordinator/store/jobs.h"
#include "tests/report/jobs.h"
#include "tests/support/figure.h"
#include "tests/support/lab.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"

enum {
    JOB_COUNT = 100000,
    BENCHMARKS_PER_JOB = 8,
    NAME_COUNT = 10000,
    CULPRIT_COUNT = 20000,
    TEAM_COUNT = 10,
    JOBS_PER_COMMIT = 10000,
    ROUNDS = 7,
    TARGET_MS = 100,
};

static struct hash commit_id(uint64_t number)
{
    struct hash id = hash_bytes(&number, sizeof(number));
    id.hex[40] = '\0';
    return id;
}

/* The first tenth of the jobs use names that later ones do not, as after a renaming. */
static struct doc *new_report(int64_t job, bool found, struct random *random)
{
    struct doc *report = doc_new_map();
    struct doc *effects = doc_set_list(report, "benchmarks");
    uint64_t first = random_below(random, NAME_COUNT);
    for (uint64_t at = 0; at < BENCHMARKS_PER_JOB; at++) {
        struct doc *effect = doc_add_map(effects);
        doc_set_format(effect, "benchmark", "%s.Tests.Reader.Case%" PRIu64 "(Size: 512)",
                       job <= JOB_COUNT / 10 ? "Former" : "Text.Json", (first + at) % NAME_COUNT);
        doc_set_text(effect, "change", "regression");
    }
    if (found) {
        struct doc *culprit = doc_add_map(doc_set_list(report, "culprits"));
        struct hash id = commit_id(random_below(random, CULPRIT_COUNT));
        doc_set_text(culprit, "commit", id.hex);
        doc_add_text(doc_set_list(culprit, "candidates"), id.hex);
        doc_set_text(culprit, "title", "Check for cycles with a hash table");
        doc_set(culprit, "effects", effects);
    }
    return report;
}

static void add_job(struct store *store, struct doc *head, struct random *random)
{
    int64_t job = store_add_job(store, NULL);
    bool found = random_below(random, 2);
    doc_set_integer(head, "job", job);
    doc_set_text(head, "status", found ? "found" : "not-reproduced");
    doc_set_format(head, "team", "team%" PRIu64, random_below(random, TEAM_COUNT));
    store_save_head(store, head);
    store_add_term(store, job, "commit", commit_id(CULPRIT_COUNT + (uint64_t)job).hex);
    struct doc *report = new_report(job, found, random);
    store_save_report(store, job, report, "repository", "linux-x64");
    doc_free(report);
}

static bool fill(const char *folder, struct error *error)
{
    struct store *store = store_open(folder, error);
    struct doc *head = jobs_make("not-reproduced", 0);
    struct random random = {1};
    bool ok = store != NULL;
    for (int count = 1; ok && count <= JOB_COUNT; count++) {
        add_job(store, head, &random);
        ok = count % JOBS_PER_COMMIT != 0 || store_commit(store, error);
    }
    doc_free(head);
    store_close(store);
    return ok;
}

static double median_ms(const struct doc *pass, const char *path)
{
    double times[ROUNDS];
    for (size_t at = 0; at < ROUNDS; at++) {
        const char *seconds = shell_must("curl -fsS --noproxy '*' -o page -w '%%{time_total}' -H "
                                         "'Authorization: Bearer %s' '%s%s'",
                                         doc_text(pass, "token"), doc_text(pass, "url"), path);
        times[at] = 1000 * strtod(seconds, NULL);
    }
    return sample_median(times, ROUNDS);
}

static double processor_ms(pid_t process)
{
    clockid_t clock;
    struct timespec used = {0};
    if (clock_getcpuclockid(process, &clock) == 0) {
        clock_gettime(clock, &used);
    }
    return 1000 * (double)used.tv_sec + (double)used.tv_nsec / 1e6;
}

static const char *const PAGES[] = {
    "jobs",
    "jobs?before=5000",
    "jobs?team=team3&status=found&project=jansson",
    "jobs?status=found&user=nobody",
    "jobs?commit=ab",
    "jobs?benchmark=Case4711(",
    "jobs?benchmark=json",
    "jobs?benchmark=former",
    "jobs?benchmark=absent",
    "jobs?benchmark=case47&team=team3",
    "api/v1/jobs",
    "culprits",
};

int main(void)
{
    scratch_start();
    struct error error;
    struct lab *lab = lab_new("");
    if (!fill(scratch_path("lab"), &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    lab_serve(lab);
    const struct doc *pass = lab_ask(lab_link("admin"), "login", json_of("{'token':true}"));
    double most_work_ms = 0;
    for (size_t at = 0; at < COUNT_OF(PAGES); at++) {
        double before_ms = processor_ms(lab->coordinator.id);
        char *name = scratch_keep(text_format("/%s, of 100,000 jobs", PAGES[at]));
        figure_at_most(name, median_ms(pass, PAGES[at]), TARGET_MS, "ms");
        most_work_ms = fmax(most_work_ms, (processor_ms(lab->coordinator.id) - before_ms) / ROUNDS);
    }
    figure_note("coordinator's processor time for the costliest of these", most_work_ms, "ms");
    shell_stop(lab->coordinator, SIGTERM);
    return figure_exit_code();
}
