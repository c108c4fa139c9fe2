#include "coordinator/results/guess.h"

#include <stdio.h>

#include "common/memory.h"
#include "coordinator/results/output.h"
#include "coordinator/results/regex.h"
#include "coordinator/results/text_output.h"

static const struct {
    const char *name;
    struct sign sign;
    bool has_recipe;
} TOOLS[] = {
    {"wrk", {"Thread Stats", "Req/Sec"}, true},
    {"sysbench", {"total time:", "total number of events:"}, true},
    {"sysbench", {"Threads fairness:", "events (avg/stddev)"}, true},
    {"k6", {"iteration_duration", "avg="}, true},
    {"fio", {"(groupid=", "jobs="}, true},
    {"ab", {"Time taken for tests:", "[#/sec]"}, false},
    {"pgbench", {"transaction type:", "tps = "}, false},
};

#define TIME "(?:[num\xC2\xB5\xCE\xBC]?s|[num]?secs?|(?:nano|micro|milli)?seconds?)\\b"
#define PER "(?: ?/ ?|[ _]per[ _])"
#define STATISTIC "\\b(?:mean|median|avg|average|std ?dev|latency|p9\\d+|best of)\\b"
#define WORK "(?:iterations|iters|ops|operations|requests|transactions|loops|reps)"

/* A time in seconds or milliseconds is not enough: many programs say how long they took. */
static const char MEASUREMENTS[] =
    "(?i)"
    /* `12 MB/s`, `3.1k requests per second`, `Requests/sec: 5`, a column `ops/s`; not a path. */
    "(?<![\\w/.-])[\\d.,]{0,20}[a-z#]{1,20}" PER
    "(?:[mu]?s|sec|second|min|minute)(?![\\w/.-]\\w|\\w)"
    "|\\d ?/s\\b"
    "|\\d ?[kmg]?(?:fps|qps|rps|tps|nps|ips|iops|mips|flops|bps|hz)(?<![mg]hz)\\b"
    "|\\b(?:fps|qps|rps|tps|nps|iops|hz|throughput|" WORK ")\"? {0,40}[:=] {0,40}\\d"
    "|\\b(?:score|coremark)\\b[^:=\\n]{0,40}[:=] {0,40}\\d"
    /* The work done in a fixed time: `41k requests in 10.05s`. */
    "|\\d[km]? " WORK " in \\d"
    /* Only a benchmark measures so finely: `63 ns`, a key `time_ns`, a column `ns`. */
    "|\\d ?(?:[pnu\xC2\xB5\xCE\xBC]s|[nu]secs?|(?:nano|micro)seconds?)\\b"
    "|[\",_][nu]s(?:\" ?: ?\\d|,|$)"
    /* A name and its time, alone on a line or in a JSON object. */
    "|^ *(?!took|elapsed|total|time|duration)\\S{1,200}[ \\t=]{1,80}[\\d.]{1,20} ?ms$"
    "|\"(?:name|benchmark)\" ?:.{0,200}[\"_]ms\" ?: ?\\d"
    /* `5 ns/op`, `2 ms per loop`, `3 ms +- 1`, `mean: 3 ms`, `3 ms (median)` */
    "|(?:\\d ?|\\b)" TIME PER "(?:op|operation|it|iter|iteration|call|loop|run|request|frame)\\b"
    "|\\d ?" TIME "(?: {0,9}\\(?(?:\xC2\xB1|\\+/?-)|.{0,20}" STATISTIC ")"
    "|" STATISTIC ".{0,60}\\d ?" TIME
    /* The same as a table's heading, or as JSON. */
    "|\\bmean\\b.{0,200}\\b(?:std ?dev|median|max)\\b|\\bmin\\b.{0,200}\\b(?:mean|avg|median)\\b"
    "|\"(?:mean|median|avg|ops|\\w{0,30}_?per_?(?:sec|second|op))\" ?: ?\\d";

struct guess guess_tool(const char *bytes, size_t size)
{
    for (size_t at = 0; at < COUNT_OF(TOOLS); at++) {
        if (sign_shows(TOOLS[at].sign, bytes, size)) {
            return (struct guess){&FORMAT_PATTERN, TOOLS[at].name,
                                  TOOLS[at].has_recipe ? TOOLS[at].name : NULL};
        }
    }
    return (struct guess){0};
}

struct guess guess_format(const char *bytes, size_t size)
{
    const struct format *format = NULL;
    for (size_t at = 0; (format = format_at(at)); at++) {
        if (format_shows_signs(format, bytes, size) &&
            (!format->signs_are_vague || output_reads_as(format, bytes, size))) {
            return (struct guess){.format = format, .name = format->name};
        }
    }
    struct guess tool = guess_tool(bytes, size);
    if (!tool.format && output_reads_as(&FORMAT_LINES, bytes, size)) {
        return (struct guess){.format = &FORMAT_LINES, .name = FORMAT_LINES.name};
    }
    return tool;
}

struct guess guess_measurements(const char *bytes, size_t size)
{
    struct error error;
    struct buffer text = {0};
    text_output_clean(bytes, size, &text);
    struct regex *regex = regex_new(MEASUREMENTS, &error);
    bool found = regex && regex_next(regex, &text, &error) == REGEX_FOUND;
    regex_free(regex);
    buffer_clear(&text);
    return found ? (struct guess){.format = &FORMAT_PATTERN, .name = "a benchmark's results"}
                 : (struct guess){0};
}

struct guess_advice guess_advice(struct guess guess)
{
    struct guess_advice advice;
    if (guess.recipe) {
        snprintf(advice.text, sizeof(advice.text),
                 "use --format pattern, with the patterns of the example recipe %s.yaml",
                 guess.recipe);
    } else {
        snprintf(advice.text, sizeof(advice.text), "use --format %s, and %s", guess.format->name,
                 guess.format->advice);
    }
    return advice;
}
