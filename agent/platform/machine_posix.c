/* What Linux tells about the machine. */
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "agent/platform/platform.h"
#include "agent/platform/x64.h"
#include "common/memory.h"
#include "common/text.h"

#ifdef __aarch64__
static const struct {
    const char *name;
    unsigned long word;
    int bit; /* From the kernel's asm/hwcap.h. */
} FEATURES[] = {
    {"neon", AT_HWCAP, 1},     {"aes", AT_HWCAP, 3},  {"lse", AT_HWCAP, 8},
    {"dotprod", AT_HWCAP, 20}, {"sve", AT_HWCAP, 22}, {"sve2", AT_HWCAP2, 1},
};

/* Arm CPUs have numbers, not names. */
static void describe_model(struct doc *traits)
{
    char text[32] = "0";
    FILE *file = fopen("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", "re");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    unsigned long id = strtoul(text, NULL, 16);
    doc_set_format(traits, "cpu", id ? "Arm implementer 0x%02lx part 0x%03lx" : "Arm",
                   id >> 24 & 0xff, id >> 4 & 0xfff);
    struct doc *features = doc_set_list(traits, "features");
    for (size_t i = 0; i < COUNT_OF(FEATURES); i++) {
        if (getauxval(FEATURES[i].word) >> FEATURES[i].bit & 1) {
            doc_add_text(features, FEATURES[i].name);
        }
    }
}
#else
static void describe_model(struct doc *traits)
{
    x64_describe(traits);
}
#endif

void platform_describe_cpu(struct doc *traits)
{
    describe_model(traits);
    doc_set_integer(traits, "cores", sysconf(_SC_NPROCESSORS_ONLN));
}
