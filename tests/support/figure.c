#include "tests/support/figure.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/files.h"
#include "common/memory.h"

static bool missed;

static void report(const char *name, double value, const char *unit, const char *bound,
                   double target, bool met)
{
    printf("%-64s %10.2f %-8s %s %g: %s\n", name, value, unit, bound, target,
           met ? "met" : "MISSED");
    fflush(stdout);
    missed |= !met;
}

void figure_at_most(const char *name, double value, double target, const char *unit)
{
    report(name, value, unit, "at most", target, value <= target);
}

void figure_at_least(const char *name, double value, double target, const char *unit)
{
    report(name, value, unit, "at least", target, value >= target);
}

void figure_note(const char *name, double value, const char *unit)
{
    printf("%-64s %10.2f %s\n", name, value, unit);
    fflush(stdout);
}

int figure_exit_code(void)
{
    return missed;
}

double figure_peak_megabytes(pid_t process)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", (int)process);
    struct buffer status = {0};
    files_read(path, 1 << 20, &status, &(struct error){0});
    const char *line = strstr(buffer_text(&status), "VmHWM:");
    double megabytes = line ? strtod(line + strlen("VmHWM:"), NULL) / 1024 : NAN;
    buffer_clear(&status);
    return megabytes;
}
