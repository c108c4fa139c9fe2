/* Jobs in a real coordinator, whose one agent the test plays: the messages that it gets, what is
 * stored, and the keys under which builds and alerts are found again. */
#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "tests/golden/golden.h"
#include "tests/lab/puppet.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

enum {
    COMMITS = 8,
    CULPRIT = 5,
    POLL_MS = 5
};

static int print_row(void *label, int count, char **values, char **names)
{
    (void)names;
    golden_print("%s:", (const char *)label);
    for (int at = 0; at < count; at++) {
        const char *value = values[at] ? values[at] : "null";
        if (value[0] == '{') {
            golden_print_json(
                scratch_keep(doc_parse_json(value, strlen(value), false, &(struct error){0})));
        } else {
            golden_print(" %s%s", value, at + 1 == count ? "\n" : "");
        }
    }
    return 0;
}

static void run_sql(const char *label, const char *sql)
{
    sqlite3 *database = NULL;
    sqlite3_open(scratch_path("lab/culprit.db"), &database);
    sqlite3_busy_timeout(database, 60000);
    ck_assert_msg(sqlite3_exec(database, sql, print_row, (void *)label, NULL) == SQLITE_OK, "%s",
                  sqlite3_errmsg(database));
    sqlite3_close(database);
}

/* Build keys depend on the repository's URL, so git is told to find a fixed one here. */
static struct lab *serve(const struct repository *repository, const char *settings)
{
    setenv("GIT_CONFIG_GLOBAL",
           scratch_write("gitconfig",
                         scratch_keep(text_format("[url \"file://%s\"]\ninsteadOf = file:///demo\n",
                                                  repository_path(repository)))),
           1);
    struct lab *lab = lab_new(settings);
    lab_add_project("demo", "file:///demo",
                    "build: make\nartifacts: [cost]\nenv: {MODE: fast}\n" LAB_COST_RECIPE);
    lab_enroll("agent a1 --pool main");
    lab_serve(lab);
    return lab;
}

static void measure(struct link *link, const struct repository *repository, const struct doc *task)
{
    struct doc *result = puppet_about(task, "'outcome': 'measured', 'seconds': 1");
    struct doc *launches = doc_set_list(result, "launches");
    struct buffer outputs = {0};
    DOC_EACH (position, doc_get(task, "order")) {
        int64_t index = doc_as_integer(position, 0);
        const struct doc *build = doc_at(doc_get(task, "builds"), (size_t)index);
        bool slow = false;
        for (int number = CULPRIT; number <= COMMITS; number++) {
            slow |= doc_text_is(build, "commit", repository_id(repository, number));
        }
        size_t offset = outputs.size;
        buffer_format(&outputs, "work: %d ns\n", slow ? 150 : 100);
        doc_add(launches, json_of("{'build': %d, 'status': 'ok', 'seconds': 0.125, 'outputs': "
                                  "[{'name': '', 'offset': %zu, 'size': %zu}]}",
                                  (int)index, offset, outputs.size - offset));
    }
    struct error error;
    ASSERT_OK(scratch_keep(link_call(link, "done", result, &outputs, &error)));
    buffer_clear(&outputs);
}

static const struct {
    const char *name;
    const char *command;
} JOBS[] = {
    {"lab-check", "bisect base tip --check"},
    {"lab-compare", "compare base tip --min-effect 5%"},
    {"search-lab-bisect", "bisect base tip --width 1 --expect 25% --benchmark work"},
};

TEST_ROUNDS(a_job_runs_as_recorded, COUNT_OF(JOBS))
{
    const struct repository *repository = repository_with_step("repo", COMMITS, CULPRIT);
    struct lab *lab = serve(repository, "lease: 1h\n");
    shell_must("culprit %s --detach --lab admin.key", JOBS[_i].command);

    /* The job has planned nothing, since it has no agent yet. */
    shell_stop(lab->coordinator, SIGTERM);
    run_sql("", "UPDATE specs SET spec = json_set(spec, '$.seed', 1)");
    lab_serve(lab);

    struct link *link = lab_link("a1");
    const struct doc *task = puppet_take_task(link, "a1");
    while (task) {
        golden_print("task:");
        golden_print_json(task);
        if (doc_text_is(task, "kind", "build")) {
            lab_ask(link, "done", puppet_build(link, task));
        } else {
            measure(link, repository, task);
        }
        /* The coordinator would hold a request for a task after the job's end, too. */
        while (!lab_count("SELECT (SELECT count(*) FROM tasks) + count(ended) FROM jobs")) {
            clock_sleep_ms(POLL_MS);
        }
        task = lab_count("SELECT count(ended) FROM jobs") ? NULL : puppet_take_task(link, "a1");
    }
    run_sql("build", "SELECT key, family FROM builds ORDER BY key");
    run_sql("observation", "SELECT fact FROM facts ORDER BY id");
    golden_print("job:");
    golden_print_json(lab_ask(lab_link("admin"), "job", json_of("{'job': 1}")));
    golden_check(JOBS[_i].name);
}

TEST(alerts_become_jobs_as_recorded)
{
    serve(repository_with_step("repo", COMMITS, CULPRIT), "");
    const char *const alerts[] = {"action.md", "dotnet.md", "own.json"};
    for (size_t at = 0; at < COUNT_OF(alerts); at++) {
        shell_must("cp \"$SOURCE_ROOT/tests/fuzz/seeds/alert/%s\" alert", alerts[at]);
        golden_print("%s\n%s:", shell_must("culprit alert alert --dry-run"), alerts[at]);
        golden_print_json(shell_run("culprit alert alert --dry-run --json").json);
        shell_must("culprit alert alert --project demo --detach --lab admin.key");
    }
    run_sql("request", "SELECT request_key, json_extract(spec, '$.request') FROM jobs "
                       "JOIN specs ON job = id ORDER BY id");
    golden_check("alerts");
}
