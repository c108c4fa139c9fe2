/* Runs the suites whose path starts with one of the arguments, or all that need no root.
 *
 * Tests run side by side, each in a worker process, and a suite's output is printed in one piece
 * once its last test has ended. TEST_JOBS sets the number of workers, and TEST_TIMES=1 also prints
 * what each test took. Check's own variables apply, such as CK_RUN_CASE and CK_FORK. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

enum {
    /* Only there to end a test that hangs; no test may depend on it. */
    TIMEOUT_SECONDS = 600,
    /* Tests of real processes spend much of their time waiting for leases, polls and time-outs. */
    WORKERS_PER_CORE = 4,
    OUTPUT_LIMIT_BYTES = 1 << 30
};

/* These start first, in this order, so that the run does not end with one long test on its own. */
static const char *const LONGEST[] = {
    "tests/lab/test_kills", "tests/results/test_recipes", "tests/server/web/",
    "tests/server/slurm/",  "tests/server/forge/",        "tests/lab/",
    "tests/e2e/",           "tests/analysis/search/",     "tests/agent/",
    "tests/cli/",           "tests/results/test_values",  "tests/history/",
    "tests/store/secrets/", "tests/server/rpc/",
};

struct suite {
    const char *file;
    int count;
    int ended;
    int failed;
    struct buffer output;
};

/* One round of a test. */
struct round {
    const TTest *test;
    int number;
    size_t suite;
    pid_t worker;
    int64_t started_ms;
};

static struct suite *suites;
static size_t suite_count;
static size_t suite_capacity;
static struct round *rounds;
static size_t round_count;
static size_t round_capacity;

void test_register(const char *file, const TTest *test, int count)
{
    if (suite_count == 0 || !text_equal(file, suites[suite_count - 1].file)) {
        *MEMORY_APPEND(suites, suite_count, suite_capacity) = (struct suite){.file = file};
    }
    for (int number = 0; number < count; number++) {
        *MEMORY_APPEND(rounds, round_count, round_capacity) =
            (struct round){.test = test, .number = number, .suite = suite_count - 1};
    }
}

static bool chosen(const struct round *round, int argc, char **argv)
{
    const char *file = suites[round->suite].file;
    const char *only_case = getenv("CK_RUN_CASE");
    const char *only_suite = getenv("CK_RUN_SUITE");
    if ((only_case && !text_equal(only_case, round->test->name)) ||
        (only_suite && !text_equal(only_suite, file))) {
        return false;
    }
    for (int at = 1; at < argc; at++) {
        if (text_starts(file, argv[at])) {
            return true;
        }
    }
    return argc == 1 && !text_starts(file, "tests/privileged/");
}

static size_t rank(const struct round *round)
{
    size_t at = 0;
    while (at < sizeof LONGEST / sizeof *LONGEST &&
           !text_starts(suites[round->suite].file, LONGEST[at])) {
        at++;
    }
    return at;
}

static int by_start(const void *left, const void *right)
{
    const struct round *a = left;
    const struct round *b = right;
    if (rank(a) != rank(b)) {
        return rank(a) < rank(b) ? -1 : 1;
    }
    if (a->suite != b->suite) {
        return a->suite < b->suite ? -1 : 1;
    }
    return a->test != b->test ? a->test->line - b->test->line : a->number - b->number;
}

static const char *output_path(const struct round *round)
{
    return scratch_path("%td.out", round - rounds);
}

/* Check runs the test in a further process, so that it can report a crash or a hang. */
static bool passes(const struct round *round)
{
    TCase *one = tcase_create(round->test->name);
    tcase_set_timeout(one, TIMEOUT_SECONDS);
    tcase_add_loop_test(one, round->test, round->number, round->number + 1);
    Suite *suite = suite_create(suites[round->suite].file);
    suite_add_tcase(suite, one);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_SILENT);
    bool passed = srunner_ntests_run(runner) == 1 && srunner_ntests_failed(runner) == 0;
    if (!passed) {
        srunner_print(runner, CK_NORMAL);
    }
    srunner_free(runner);
    return passed;
}

static void start(struct round *round)
{
    const char *path = output_path(round);
    fflush(stdout);
    round->started_ms = clock_steady_ms();
    round->worker = fork();
    if (round->worker < 0) {
        perror("fork");
        exit(1);
    }
    if (round->worker == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM); /* Check passes the signal on to the test's processes. */
        int output = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
        bool passed = output >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
                      dup2(output, STDERR_FILENO) >= 0 && passes(round);
        fflush(stdout);
        _exit(passed ? 0 : 1);
    }
}

/* Waits for any worker, and prints its suite if that was the suite's last. */
static void finish_one(void)
{
    int status = 0;
    struct rusage usage;
    struct round *round = NULL;
    while (!round) {
        pid_t worker = wait4(-1, &status, 0, &usage);
        if (worker < 0) {
            perror("wait4");
            exit(1);
        }
        for (size_t at = 0; at < round_count; at++) {
            round = rounds[at].worker == worker ? &rounds[at] : round;
        }
    }
    round->worker = 0;

    struct suite *suite = &suites[round->suite];
    struct buffer output = {0};
    files_read(output_path(round), OUTPUT_LIMIT_BYTES, &output, &(struct error){0});
    buffer_add_text(&suite->output, buffer_text(&output));
    buffer_clear(&output);
    if (status != 0) {
        suite->failed++;
        buffer_format(&suite->output, "FAILED %s:%d\n", round->test->name, round->number);
    }
    if (getenv("TEST_TIMES")) {
        buffer_format(&suite->output, "%7.2f s, %7.2f s of CPU: %s %s:%d\n",
                      (double)(clock_steady_ms() - round->started_ms) / 1e3,
                      (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                          (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
                      suite->file, round->test->name, round->number);
    }
    if (++suite->ended == suite->count) {
        printf("%s%s: %d of %d passed\n", buffer_text(&suite->output), suite->file,
               suite->count - suite->failed, suite->count);
        buffer_clear(&suite->output);
    }
}

int main(int argc, char **argv)
{
    scratch_start();
    size_t kept = 0;
    for (size_t at = 0; at < round_count; at++) {
        if (chosen(&rounds[at], argc, argv)) {
            suites[rounds[at].suite].count++;
            rounds[kept++] = rounds[at];
        }
    }
    round_count = kept;
    qsort(rounds, round_count, sizeof *rounds, by_start);

    const char *jobs = getenv("TEST_JOBS");
    long workers = jobs ? strtol(jobs, NULL, 10) : WORKERS_PER_CORE * sysconf(_SC_NPROCESSORS_ONLN);
    size_t started = 0;
    for (size_t ended = 0; ended < round_count; ended++) {
        while (started < round_count && (started == ended || (long)(started - ended) < workers)) {
            start(&rounds[started++]);
        }
        finish_one();
    }

    int failed = 0;
    for (size_t at = 0; at < suite_count; at++) {
        failed += suites[at].failed;
        if (suites[at].failed > 0) {
            printf("FAILED %s\n", suites[at].file);
        }
    }
    int reports = scratch_show_sanitizer_reports();
    printf("%d passed, %d failed\n", (int)round_count - failed, failed);
    return failed == 0 && reports == 0 && round_count > 0 ? 0 : 1;
}
