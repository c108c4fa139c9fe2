#include <math.h>

#include "agent/doctor.h"
#include "common/random.h"
#include "tests/support/noise.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

enum {
    SAMPLES = 4000
};

TEST(slow_drift_is_not_counted_as_noise)
{
    static double seconds[SAMPLES];
    struct random random = {1};
    for (int at = 0; at < SAMPLES; at++) {
        seconds[at] = exp(0.5 * at / SAMPLES + 0.03 * noise_normal(&random));
    }
    ck_assert_double_eq_tol(doctor_noise(seconds, SAMPLES), 0.03, 0.002);
}

TEST(the_detectable_change_is_detected_four_times_in_five)
{
    const double noise = 0.05;
    const int pairs = 20;
    double step = log1p(doctor_detectable(noise, pairs));
    struct random random = {2};
    int detected = 0;
    for (int trial = 0; trial < SAMPLES; trial++) {
        double sum = 0;
        for (int pair = 0; pair < pairs; pair++) {
            double before = noise_normal(&random);
            sum += step + noise * (noise_normal(&random) - before);
        }
        detected += sum / pairs > 1.96 * noise * sqrt(2.0 / pairs);
    }
    ck_assert_double_eq_tol((double)detected / SAMPLES, 0.8, 0.03);
}

TEST(the_doctor_reports_its_checks_and_the_noise)
{
    struct outcome outcome = shell_run("culprit-agent doctor --json");
    ck_assert_int_eq(outcome.code, 0);
    ck_assert_str_eq(doc_text(doc_at(doc_get(outcome.json, "checks"), 0), "subject"), "governor");
    double noise = doc_number(outcome.json, "noise", 0);
    const struct doc *row = doc_at(doc_get(outcome.json, "detectable"), 0);
    ck_assert_double_gt(noise, 0);
    ck_assert_double_eq_tol(doc_number(row, "change", 0),
                            doctor_detectable(noise, (int)doc_integer(row, "pairs", 0)), 1e-9);
}
