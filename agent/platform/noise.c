#include "agent/platform/noise.h"

#include <stdio.h>

#include "common/clock.h"

#define QUIET_CORES 0.2
#define WATCH_MS 500

void noise_add(struct doc *checks, const char *subject, const char *finding, const char *advice)
{
    struct doc *check = doc_add_map(checks);
    doc_set_text(check, "subject", subject);
    doc_set_text(check, "finding", finding);
    doc_set_text(check, "advice", advice);
}

void noise_add_power(struct doc *checks, bool on_battery)
{
    noise_add(checks, "power", on_battery ? "battery" : "mains", on_battery ? "plug it in" : NULL);
}

void noise_add_load(struct doc *checks, double (*busy_seconds)(void))
{
    double start = clock_steady_seconds();
    double before = busy_seconds();
    clock_sleep_ms(WATCH_MS);
    double busy_cores = (busy_seconds() - before) / (clock_steady_seconds() - start);
    char finding[64];
    snprintf(finding, sizeof finding, "%.1f cores are busy", busy_cores);
    noise_add(checks, "load", finding,
              busy_cores > QUIET_CORES ? "stop other work, or keep it off the CPUs of --pin-cpus"
                                       : NULL);
}

void noise_add_virtual(struct doc *checks, bool is_virtual)
{
    noise_add(checks, "machine", is_virtual ? "runs under a hypervisor" : "shows no hypervisor",
              is_virtual ? "neighbours add noise; prefer bare metal, or --format instructions"
                         : NULL);
}
