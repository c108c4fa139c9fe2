/* What Windows tells about the machine. */
#include <windows.h>

#include <powrprof.h>

#include "agent/platform/machine_shared.h"
#include "agent/platform/platform.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/wide.h"

#define TICKS_PER_SECOND 1e7

/* As `powercfg /aliases` lists them: SCHEME_MIN, SUB_PROCESSOR, PERFBOOSTMODE, PROCTHROTTLEMIN. */
static const GUID HIGH_PERFORMANCE = {
    0x8c5e7fda, 0xe8bf, 0x4a96, {0x9a, 0x85, 0xa6, 0xe2, 0x3a, 0x8c, 0x63, 0x5c}};
static const GUID PROCESSOR = {
    0x54533251, 0x82be, 0x4824, {0x96, 0xc1, 0x47, 0xb6, 0x0b, 0x74, 0x0d, 0x00}};
static const GUID BOOST_MODE = {
    0xbe337238, 0x0d82, 0x4146, {0xa9, 0x60, 0x4f, 0x37, 0x49, 0xd4, 0x70, 0xc7}};
static const GUID LEAST_SPEED = {
    0x893dee8e, 0x2bef, 0x41e0, {0x89, 0xc6, 0xb5, 0x5d, 0x09, 0x29, 0x96, 0x4c}};

/* The caller frees it; "" if there is none. */
static char *registry_text(const wchar_t *key, const wchar_t *name)
{
    wchar_t text[256] = L"";
    RegGetValueW(HKEY_LOCAL_MACHINE, key, name, RRF_RT_REG_SZ, NULL, text, &(DWORD){sizeof text});
    return wide_to_text(text);
}

#ifdef __aarch64__
static const struct {
    const char *name;
    DWORD number; /* PF_ARM_* of winnt.h. */
} FEATURES[] = {{"neon", 19}, {"aes", 30}, {"lse", 34}, {"dotprod", 43}, {"sve", 46}, {"sve2", 47}};

static void describe_model(struct doc *traits)
{
    char *name = registry_text(L"HARDWARE\\DESCRIPTION\\System\\CentralProcessor\\0",
                               L"ProcessorNameString");
    doc_set_text(traits, "cpu", name);
    free(name);
    struct doc *features = doc_set_list(traits, "features");
    for (size_t i = 0; i < COUNT_OF(FEATURES); i++) {
        if (IsProcessorFeaturePresent(FEATURES[i].number)) {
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
    doc_set_integer(traits, "cores", GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
}

static void check_power_plan(struct doc *checks)
{
    GUID *plan = NULL;
    if (PowerGetActiveScheme(NULL, &plan) != ERROR_SUCCESS) {
        noise_add(checks, "power plan", "none that this system controls", NULL);
        return;
    }
    DWORD least_percent = 0;
    DWORD boost = 0;
    PowerReadACValueIndex(NULL, plan, &PROCESSOR, &LEAST_SPEED, &least_percent);
    PowerReadACValueIndex(NULL, plan, &PROCESSOR, &BOOST_MODE, &boost);
    bool steady = least_percent == 100 || IsEqualGUID(plan, &HIGH_PERFORMANCE);
    LocalFree(plan);
    noise_add(checks, "power plan",
              steady ? "keeps the CPU at full speed" : "lets the CPU slow down",
              steady ? NULL : "run: powercfg /setactive SCHEME_MIN");
    noise_add(checks, "turbo", boost ? "on" : "off",
              boost ? "run: powercfg /setacvalueindex SCHEME_CURRENT SUB_PROCESSOR PERFBOOSTMODE 0"
                    : NULL);
}

static void check_long_paths(struct doc *checks)
{
    DWORD enabled = 0;
    RegGetValueW(HKEY_LOCAL_MACHINE, L"SYSTEM\\CurrentControlSet\\Control\\FileSystem",
                 L"LongPathsEnabled", RRF_RT_REG_DWORD, NULL, &enabled, &(DWORD){sizeof enabled});
    noise_add(checks, "long paths", enabled ? "allowed" : "limited to 260 characters",
              enabled ? NULL : "set LongPathsEnabled in the registry, as install-agent.cmd does");
}

static double busy_seconds(void)
{
    union {
        FILETIME time;
        uint64_t ticks;
    } idle = {0}, kernel = {0}, user = {0};
    GetSystemTimes(&idle.time, &kernel.time, &user.time);
    /* The kernel's time includes the idle time. */
    return (double)(kernel.ticks + user.ticks - idle.ticks) / TICKS_PER_SECOND;
}

void platform_find_noise(struct doc *checks)
{
    check_power_plan(checks);
    SYSTEM_POWER_STATUS power;
    noise_add_power(checks, GetSystemPowerStatus(&power) && power.ACLineStatus == 0);
    noise_add_load(checks, busy_seconds);
    char *model = registry_text(L"HARDWARE\\DESCRIPTION\\System\\BIOS", L"SystemProductName");
    noise_add_virtual(checks, x64_is_virtual() || text_equal(model, "Virtual Machine"));
    free(model);
    check_long_paths(checks);
}
