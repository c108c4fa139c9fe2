#include "agent/platform/machine_shared.h"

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

#ifdef __x86_64__
#include <cpuid.h>
#include <string.h>

/* The compiler's test also asks whether the OS saves the registers. It takes only literals. */
#define ADD_FEATURE(features, name) \
    (__builtin_cpu_supports(name) ? doc_add_text(features, name) : (void)0)

void x64_describe(struct doc *traits)
{
    unsigned words[13] = {0};
    for (unsigned part = 0; part < 3; part++) {
        unsigned *into = words + 4 * part;
        __get_cpuid(0x80000002 + part, into, into + 1, into + 2, into + 3);
    }
    const char *name = (const char *)words;
    name += strspn(name, " ");
    size_t size = strlen(name);
    while (size > 0 && name[size - 1] == ' ') {
        size--;
    }
    doc_set_take(traits, "cpu", doc_new_text_part(name, size));

    struct doc *features = doc_set_list(traits, "features");
    ADD_FEATURE(features, "sse4.2");
    ADD_FEATURE(features, "aes");
    ADD_FEATURE(features, "avx");
    ADD_FEATURE(features, "avx2");
    ADD_FEATURE(features, "bmi2");
    ADD_FEATURE(features, "fma");
    ADD_FEATURE(features, "avx512f");
    ADD_FEATURE(features, "avx512bw");
    ADD_FEATURE(features, "avx512vl");
    ADD_FEATURE(features, "avx512vbmi");
    if (doc_has_text(features, "avx512f")) {
        doc_add_text(features, "avx512");
    }
}

bool x64_is_virtual(void)
{
    unsigned words[4] = {0};
    return __get_cpuid(1, words, words + 1, words + 2, words + 3) && words[2] >> 31;
}
#else
void x64_describe(struct doc *traits)
{
    doc_set_text(traits, "cpu", "unknown");
    doc_set_list(traits, "features");
}

bool x64_is_virtual(void)
{
    return false;
}
#endif
