/* One lab of a native agent, an arm64 agent under qemu and a Windows agent under Wine. */
#include <signal.h>

#include "common/memory.h"
#include "common/text.h"
#include "tests/support/lab.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#define ON_DEMO "--lab admin.key --project demo --json"

#define REQUIREMENTS                             \
    "lease: 20s\n"                               \
    "pools:\n"                                   \
    "  x64: {require: {os: linux, arch: x64}}\n" \
    "  arm64: {require: {arch: arm64}}\n"        \
    "  windows: {require: {os: windows}}\n"

static const struct {
    const char *pool;
    const char *program;
    const char *benchmark;
    const char *macro;
    const char *condition;
} PLATFORMS[] = {
    {"x64", "culprit-agent", "parse", "PARSE", "__linux__ && __x86_64__"},
    {"arm64", "qemu-aarch64 -L \"$ARM_ROOT\" \"$CROSS_BUILD/linux-arm64/culprit-agent\"", "sort",
     "SORT", "__aarch64__"},
    {"windows", "wine \"$CROSS_BUILD/windows-x64/culprit-agent.exe\"", "print", "PRINT", "_WIN32"},
};

enum {
    COUNT = COUNT_OF(PLATFORMS),
    WINDOWS = 2
};

static const char *fixture(const char *name)
{
    return shell_run("cat \"$SOURCE_ROOT/tests/platforms/fixtures/%s\"", name).out;
}

/* Each culprit triples one benchmark on one platform. */
static struct repository *plant(int *culprits)
{
    struct repository *repository = repository_new("repo");
    const char *costs = "";
    const char *defaults = fixture("costs.h");
    repository_add(repository, (struct change){.files = {{"bench.c", fixture("bench.c")},
                                                         {"costs.h", defaults}}});
    for (int at = 0; at < COUNT; at++) {
        repository_add_notes(repository, 3);
        costs = scratch_keep(text_format("%s#if %s\n#define SLOW_%s 2\n#endif\n", costs,
                                         PLATFORMS[at].condition, PLATFORMS[at].macro));
        const char *header = scratch_keep(text_format("%s%s", defaults, costs));
        culprits[at] = repository_add(repository, (struct change){.files = {{"costs.h", header}}});
    }
    repository_add_notes(repository, 3);
    repository_finish(repository);
    return repository;
}

static struct child start_agent(int platform)
{
    const char *name = PLATFORMS[platform].pool;
    return shell_start("exec %s %s.key --work work-%s --host %s", PLATFORMS[platform].program, name,
                       name, name);
}

static int submit(int benchmark, int platform)
{
    struct outcome detached = shell_run("culprit bisect base tip " ON_DEMO
                                        " --detach --expect 200%% --benchmark %s --pool %s",
                                        PLATFORMS[benchmark].benchmark, PLATFORMS[platform].pool);
    ck_assert_msg(detached.code == 0, "%s", detached.err);
    return (int)doc_integer(detached.json, "job", 0);
}

/* The Windows launch waits while the file `hold` exists, so the kill surely lands in a task. */
static void kill_mid_task(struct child *agent)
{
    shell_until("test -e held");
    shell_stop(*agent, SIGKILL);
    shell_must("rm hold");
    *agent = start_agent(WINDOWS);
}

static void assert_verdict(int job, const char *culprit)
{
    struct outcome ended = shell_run("culprit watch %d --lab admin.key --json", job);
    const struct doc *culprits = doc_get(ended.json, "culprits");
    ck_assert_msg(doc_text_is(ended.json, "status", culprit ? "found" : "not-reproduced"),
                  "job %d: %s", job, doc_text_or(ended.json, "verdict", ended.err));
    ck_assert_uint_eq(doc_count(culprits), culprit != NULL);
    ck_assert_pstr_eq(doc_text(doc_at(culprits, 0), "commit"), culprit);
}

static void assert_comparison_spans_the_pools(void)
{
    struct outcome compared =
        shell_run("culprit compare base tip " ON_DEMO
                  " --min-effect 50%% --pool x64 --pool arm64 --pool windows");
    const struct doc *effects = doc_get(compared.json, "effects");
    ck_assert_msg(doc_count(effects) == (size_t)COUNT * COUNT, "%s", compared.err);
    DOC_EACH (effect, effects) {
        bool planted = false;
        for (int at = 0; at < COUNT; at++) {
            planted |= doc_text_is(effect, "pool", PLATFORMS[at].pool) &&
                       doc_text_is(effect, "benchmark", PLATFORMS[at].benchmark);
        }
        ck_assert_int_eq(doc_text_is(effect, "change", "regression"), planted);
    }
}

TEST(each_regression_is_found_on_its_own_platform_and_on_no_other)
{
    int culprits[COUNT];
    struct repository *repository = plant(culprits);
    struct lab *lab = lab_new(REQUIREMENTS);
    scratch_write("hold", "");
    lab_add_project("demo", repository_path(repository),
                    scratch_keep(text_format("%sbench_env: {SCRATCH: '%s'}\n",
                                             fixture("project.yaml"), scratch_folder())));
    lab_serve(lab);
    struct child agents[COUNT];
    for (int at = 0; at < COUNT; at++) {
        const char *pool = PLATFORMS[at].pool;
        lab_enroll(scratch_keep(text_format("agent %s --pool %s", pool, pool)));
        agents[at] = start_agent(at);
    }
    shell_until("test $(culprit lab agents --lab admin.key --json | grep -c '\"arch\": \"') = 3");

    int jobs[COUNT][COUNT];
    for (int at = 0; at < COUNT * COUNT; at++) {
        jobs[at / COUNT][at % COUNT] = submit(at / COUNT, at % COUNT);
    }
    kill_mid_task(&agents[WINDOWS]);
    for (int at = 0; at < COUNT * COUNT; at++) {
        int benchmark = at / COUNT;
        bool planted = benchmark == at % COUNT;
        assert_verdict(jobs[benchmark][at % COUNT],
                       planted ? repository_id(repository, culprits[benchmark]) : NULL);
    }
    assert_comparison_spans_the_pools();
    for (int at = 0; at < COUNT; at++) {
        shell_stop(agents[at], SIGKILL);
    }
}
