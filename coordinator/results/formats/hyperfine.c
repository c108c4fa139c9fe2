/* hyperfine's `--export-json`. */
#include <stdlib.h>

#include "common/text.h"
#include "coordinator/results/format.h"

/* With `--ignore-failure`, a command that failed is timed like any other. */
static void check_exit_codes(const struct doc *result, struct readings *readings)
{
    DOC_EACH (code, doc_get(result, "exit_codes")) {
        double number = readings_number(readings, code, "exit_codes");
        if (number == 0) {
            continue;
        }
        char *reason = doc_kind(code) == DOC_NULL
                           ? text_copy("a signal ended the command")
                           : text_format("the command exited with %.0f", number);
        readings_fail(readings, "s", reason);
        free(reason);
        return;
    }
}

static void read_json(const struct doc *report, const char *path, struct readings *readings)
{
    (void)path;
    DOC_EACH (result, doc_get(report, "results")) {
        if (!doc_text(result, "command")) {
            continue;
        }
        readings_begin_numbered(readings, doc_text(result, "command"), NULL);
        readings_add(readings, "time", "s", BETTER_LOWER,
                     readings_member(readings, result, "mean"));
        readings_add_member(readings, "user", "s", BETTER_LOWER, result, "user");
        readings_add_member(readings, "system", "s", BETTER_LOWER, result, "system");
        check_exit_codes(result, readings);
    }
}

const struct format FORMAT_HYPERFINE = {
    .name = "hyperfine",
    .advice = "run it with `--export-json hyperfine.json` and give --results hyperfine.json",
    .signs = {{"\"command\"", "\"stddev\""}, {"Benchmark 1", "  Time ("}},
    .read_json = read_json,
    .unread = {"times", "memory_usage_byte"},
};
