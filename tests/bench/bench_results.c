/* Reading large result files: time, and memory in a process that does nothing else. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/results.h"
#include "tests/support/figure.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"

#define MOST_SECONDS 5
#define MOST_MEGABYTES 400

static const struct input {
    const char *title;
    const char *format;
    const char *command;
    bool readable;
} INPUTS[] = {
    {"10 MB of raw samples", "pytest-benchmark",
     "echo '{\"benchmarks\": [{\"name\": \"a\", \"stats\": {\"data\": [';"
     "yes 1.2345678901234e-6, | head -n 500000; echo '0], \"mean\": 2}}]}'",
     true},
    {"100 MB of raw samples", "pytest-benchmark",
     "echo '{\"benchmarks\": [{\"name\": \"a\", \"stats\": {\"data\": [';"
     "yes 1.2345678901234e-6, | head -n 5000000; echo '0], \"mean\": 2}}]}'",
     true},
    {"100 MB of result lines", "go",
     "awk 'BEGIN { for (n = 0; n < 1500000; n++) printf \"BenchmarkDecode/size=%05d-8"
     "      1000000       %d ns/op   16 B/op\\n\", n % 10000, 1000 + n % 997 }'",
     true},
    {"100 MB of log around one result", "lines",
     "yes 'note: an ordinary line of a build log, no result' | head -c 100000000; echo; echo a: 1 "
     "ms",
     true},
    {"100 MB of empty JSON maps (refused)", "jmh",
     "echo '[{\"a\":1},'; yes {}, | head -c 100000000", false},
    {"JSON just under the limit of values", "jmh",
     "echo '[{\"a\":1},'; yes '{\"a\":\"\"},' | head -n 660000; echo '1]'", false},
    {"200 MB (refused)", "lines", "head -c 200000000 /dev/zero", false},
};

static bool measure(const struct input *input)
{
    shell_must("(%s) > input", input->command);
    const char *path = scratch_path("input");
    pid_t child = fork();
    if (child == 0) {
        struct error error;
        struct doc *recipe = doc_new_map();
        doc_set_text(recipe, "format", input->format);
        _exit((results_read_path(path, recipe, &error) != NULL) != input->readable);
    }
    int status = 0;
    struct rusage usage;
    wait4(child, &status, 0, &usage);
    double seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                     (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
    figure_at_most(scratch_keep(text_format("read %s: CPU", input->title)), seconds, MOST_SECONDS,
                   "s");
    figure_at_most(scratch_keep(text_format("read %s: memory", input->title)),
                   (double)usage.ru_maxrss / 1024, MOST_MEGABYTES, "MB");
    return status == 0;
}

int main(void)
{
    scratch_start();
    for (size_t at = 0; at < COUNT_OF(INPUTS); at++) {
        if (!measure(&INPUTS[at])) {
            fprintf(stderr, "%s: the wrong outcome\n", INPUTS[at].title);
            return 1;
        }
    }
    return figure_exit_code();
}
