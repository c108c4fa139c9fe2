#include "agent/doctor.h"

#include <math.h>
#include <stdio.h>

#include "agent/platform/machine_shared.h"
#include "common/environment.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/quantity.h"
#include "common/random.h"
#include "common/system.h"
#include "common/text.h"

enum {
    LAUNCHES = 60,
    WORKLOAD_STEPS = 6 * 1000 * 1000,
    WORKLOAD_WORDS = 1 << 18,
    WORKLOAD_TIMEOUT_SECONDS = 120,
};

static const int PAIRS[] = {5, 20, 100};

void doctor_workload(void)
{
    static volatile uint64_t words[WORKLOAD_WORDS];
    struct random random = {1};
    for (int step = 0; step < WORKLOAD_STEPS; step++) {
        uint64_t number = random_next(&random);
        words[number % WORKLOAD_WORDS] += number;
    }
}

double doctor_noise(const double *seconds, size_t count)
{
    double squares = 0;
    for (size_t at = 1; at < count; at++) {
        squares += pow(log(seconds[at] / seconds[at - 1]), 2);
    }
    return sqrt(squares / (2.0 * (double)(count - 1)));
}

double doctor_detectable(double noise, int pairs)
{
    /* The normal quantiles of 0.975 and 0.8, for the power formula of a two-sided z-test. */
    return expm1((1.96 + 0.84) * noise * sqrt(2.0 / pairs));
}

static bool is_stopped(void *context)
{
    (void)context;
    return platform_stop_requested();
}

static bool time_launches(double *seconds, struct error *error)
{
    char *program = files_own_program();
    struct doc *command = doc_new_list();
    doc_add_text(command, program ? program : "culprit-agent");
    doc_add_text(command, "doctor-workload");
    free(program);
    struct doc *environment = environment_current();
    struct process process = {
        .command = command,
        .folder = "/",
        .environment = environment,
        .timeout_seconds = WORKLOAD_TIMEOUT_SECONDS,
        .measured = true,
        .interrupted = is_stopped,
    };
    bool ok = true;
    /* The first is a warm-up. */
    for (int at = -1; ok && at < LAUNCHES; at++) {
        struct ending ending = {0};
        ok = platform_run(&process, &ending, error) &&
             ((ending.kind == ENDING_EXITED && ending.code == 0) ||
              error_set(error, ERROR_MACHINE, "the test launch %s",
                        ending.kind == ENDING_TIMED_OUT ? "timed out" : ending.description));
        seconds[at < 0 ? 0 : at] = ending.seconds;
    }
    doc_free(environment);
    doc_free(command);
    return ok;
}

static void check_instructions(struct doc *checks)
{
    struct doc *environment = environment_current();
    struct doc *valgrinds = environment_find_programs(environment, "valgrind");
    bool counters = platform_counts_instructions();
    bool simulated = doc_count(valgrinds) > 0;
    noise_add(checks, "instructions",
              counters    ? "counted by the hardware"
              : simulated ? "counted by cachegrind, which is slow but steady"
                          : "cannot be counted",
              counters || simulated ? NULL
                                    : "on Linux, install valgrind for --format instructions");
    doc_free(valgrinds);
    doc_free(environment);
}

static void describe_noise(struct doc *report, const double *seconds)
{
    double sum = 0;
    for (int at = 0; at < LAUNCHES; at++) {
        sum += seconds[at];
    }
    double noise = doctor_noise(seconds, LAUNCHES);
    doc_set_integer(report, "launches", LAUNCHES);
    doc_set_number(report, "launch_seconds", sum / LAUNCHES);
    doc_set_number(report, "noise", noise);
    struct doc *detectable = doc_set_list(report, "detectable");
    for (size_t at = 0; at < COUNT_OF(PAIRS); at++) {
        struct doc *row = doc_add_map(detectable);
        doc_set_integer(row, "pairs", PAIRS[at]);
        doc_set_number(row, "change", doctor_detectable(noise, PAIRS[at]));
    }
}

static void write_text(const struct doc *report, struct buffer *out)
{
    buffer_format(out, "%s, %d cores, " SYSTEM_NAME " " SYSTEM_ARCH "\n\n", doc_text(report, "cpu"),
                  (int)doc_integer(report, "cores", 0));
    DOC_EACH (check, doc_get(report, "checks")) {
        const char *advice = doc_text(check, "advice");
        buffer_format(out, "  %-4s  %-12s  %s\n", advice ? "warn" : "ok",
                      doc_text(check, "subject"), doc_text(check, "finding"));
        if (advice) {
            buffer_format(out, "%22s%s\n", "", advice);
        }
    }
    buffer_format(out,
                  "\nNoise: %s a launch (%d launches of %s each).\nSmallest change detected:\n",
                  quantity_percent(doc_number(report, "noise", 0)).text, LAUNCHES,
                  quantity_duration(doc_number(report, "launch_seconds", 0)).text);
    DOC_EACH (row, doc_get(report, "detectable")) {
        buffer_format(out, "  %6s with %d pairs of launches\n",
                      quantity_percent(doc_number(row, "change", 0)).text,
                      (int)doc_integer(row, "pairs", 0));
    }
    buffer_add_text(out, "A benchmark's own noise comes on top.\n");
}

bool doctor_report(const struct options *options, struct error *error)
{
    if (!platform_start(&options->platform, error)) {
        return false;
    }
    struct doc *report = doc_new_map();
    platform_describe_cpu(report);
    struct doc *checks = doc_set_list(report, "checks");
    platform_find_noise(checks);
    check_instructions(checks);
    double seconds[LAUNCHES];
    bool ok = time_launches(seconds, error);
    platform_finish();
    if (ok) {
        struct buffer text = {0};
        describe_noise(report, seconds);
        if (options->json) {
            doc_write_json(report, DOC_PRETTY, &text);
            buffer_add_char(&text, '\n');
        } else {
            write_text(report, &text);
        }
        fputs(buffer_text(&text), stdout);
        buffer_clear(&text);
    }
    doc_free(report);
    return ok;
}
