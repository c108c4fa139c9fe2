/* What Linux tells about the machine. */
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "agent/platform/machine_shared.h"
#include "agent/platform/platform.h"
#include "common/glob.h"
#include "common/memory.h"
#include "common/text.h"

#define CPUS "/sys/devices/system/cpu"

enum {
    MAX_FILE_BYTES = 1 << 20
};

/* The first line of a file of the kernel's, for the caller to free; NULL if there is no such. */
static char *read_line(const char *path)
{
    struct buffer text = {0};
    bool found = files_read(path, MAX_FILE_BYTES, &text, &(struct error){0});
    buffer_truncate(&text, strcspn(buffer_text(&text), "\n"));
    char *line = buffer_release(&text);
    if (!found) {
        free(line);
    }
    return found ? line : NULL;
}

static bool reads(const char *path, const char *expected)
{
    char *line = read_line(path);
    bool same = text_equal(line, expected);
    free(line);
    return same;
}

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
    char *line = read_line(CPUS "/cpu0/regs/identification/midr_el1");
    unsigned long id = line ? strtoul(line, NULL, 16) : 0;
    free(line);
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

static bool add_line(const char *path, const char *name, void *lines, struct error *error)
{
    (void)name;
    (void)error;
    char *line = read_line(path);
    if (line && !doc_has_text(lines, line)) {
        doc_add_text(lines, line);
    }
    free(line);
    return true;
}

/* The distinct first lines of the files that match. The caller frees them. */
static struct doc *read_lines(const char *folder, const char *pattern)
{
    struct doc *lines = doc_new_list();
    glob_each(folder, pattern, add_line, lines, &(struct error){0});
    return lines;
}

static void check_governor(struct doc *checks)
{
    struct doc *governors = read_lines(CPUS "/cpufreq", "policy*/scaling_governor");
    const char *other = NULL;
    DOC_EACH (governor, governors) {
        other = text_equal(doc_as_text(governor), "performance") ? other : doc_as_text(governor);
    }
    const char *steady = doc_count(governors) ? "performance" : "none that this system controls";
    noise_add(checks, "governor", other ? other : steady,
              other ? "run: cpupower frequency-set --governor performance" : NULL);
    doc_free(governors);
}

static void check_turbo(struct doc *checks)
{
    if (reads(CPUS "/intel_pstate/no_turbo", "0")) {
        noise_add(checks, "turbo", "on", "write 1 to " CPUS "/intel_pstate/no_turbo");
    } else if (reads(CPUS "/cpufreq/boost", "1")) {
        noise_add(checks, "turbo", "on", "write 0 to " CPUS "/cpufreq/boost");
    } else {
        noise_add(checks, "turbo", "off, or not under this system's control", NULL);
    }
}

static void check_cores(struct doc *checks)
{
    bool shared = reads(CPUS "/smt/active", "1");
    noise_add(checks, "threads", shared ? "several share each core" : "one for each core",
              shared ? "write off to " CPUS "/smt/control, or leave the pinned CPUs' twins idle"
                     : NULL);
    struct doc *capacities = read_lines(CPUS, "cpu*/cpu_capacity");
    bool mixed = doc_count(capacities) > 1 || files_exist("/sys/devices/cpu_atom");
    noise_add(checks, "cores", mixed ? "fast and slow ones" : "all of one kind",
              mixed ? "choose one kind with --pin-cpus" : NULL);
    doc_free(capacities);
}

static void check_power(struct doc *checks)
{
    struct doc *states = read_lines("/sys/class/power_supply", "BAT*/status");
    noise_add_power(checks, doc_has_text(states, "Discharging"));
    doc_free(states);
}

/* "cpu USER NICE SYSTEM IDLE IOWAIT IRQ SOFTIRQ STEAL ...", in clock ticks. */
static double busy_seconds(void)
{
    char *line = read_line("/proc/stat");
    char *rest = line ? line + strcspn(line, " ") : NULL;
    double ticks = 0;
    for (int column = 0; rest && column < 8; column++) {
        double count = strtod(rest, &rest);
        ticks += column == 3 || column == 4 ? 0 : count;
    }
    free(line);
    return ticks / (double)sysconf(_SC_CLK_TCK);
}

void platform_find_noise(struct doc *checks)
{
    check_governor(checks);
    check_turbo(checks);
    check_cores(checks);
    check_power(checks);
    noise_add_load(checks, busy_seconds);
    noise_add_virtual(checks, x64_is_virtual() || files_exist("/sys/hypervisor/type") ||
                                  reads("/sys/class/dmi/id/sys_vendor", "QEMU") ||
                                  reads("/sys/class/dmi/id/product_name", "Virtual Machine"));
}
