/* Plants a secret in every input, has every command print them all, and looks for them in all that
 * leaves a coordinator. Each secret has the word PLANTED in it, but for the keys. */
#include <signal.h>
#include <stdlib.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/store/sql.h"
#include "tests/server/forge/scene.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#define TEXT(...) ((const char *)scratch_keep(text_format(__VA_ARGS__)))

/* Git is told to read the scratch repository in their place, so nothing is dialled. */
#define REPO_URL "https://ann:1PLANTEDrepo@git.invalid/r.git"
#define HARNESS_URL "https://2PLANTEDharness@git.invalid/h.git"

#define FLAGS "--env CLI_TOKEN=3PLANTEDenv --bench-env=OTHER=4PLANTEDbench --env CC=gcc"

static void redirect_urls(void)
{
    setenv("GIT_CONFIG_COUNT", "2", 1);
    setenv("GIT_CONFIG_KEY_0", TEXT("url.%s.insteadOf", scratch_path("repo")), 1);
    setenv("GIT_CONFIG_KEY_1", TEXT("url.%s.insteadOf", scratch_path("repo")), 1);
    setenv("GIT_CONFIG_VALUE_0", REPO_URL, 1);
    setenv("GIT_CONFIG_VALUE_1", HARNESS_URL, 1);
}

/* The script `spill` prints its environment, bare values, and the file `loot`. */
static const char *write_spill(void)
{
    scratch_write("loot", "");
    return scratch_write(
        "spill", "#!/bin/sh\nenv | grep PLANTED\n"
                 "echo spilt \"$CC\" $NPM_TOKEN $LICENSE $DB_PASSWORD $CLI_TOKEN $OTHER $MY_SECRET"
                 " \"$@\"\ncat \"$(dirname \"$0\")/loot\"\n");
}

/* Adds all that the commands show of a job to the file `seen`. */
static void look_at_job(int job, const char *place)
{
    shell_must("for view in show 'show --json' logs 'logs --json' 'report --as markdown' "
               "'report --as html' 'report --as csv'; do culprit $view %d %s; done >>seen 2>&1; "
               "culprit jobs --json %s >>seen",
               job, place, place);
}

static void look_at_pages(const struct lab *lab, int jobs)
{
    static const char *const OF_LAB[] = {
        "jobs",        "culprits",        "machines",      "queue",        "new",
        "api/v1/jobs", "api/v1/culprits", "api/v1/agents", "api/v1/queue", "api/v1/about"};
    static const char *const OF_JOB[] = {"jobs/%d",
                                         "jobs/%d/logs",
                                         "jobs/%d/report.html",
                                         "jobs/%d/report.md",
                                         "jobs/%d/report.csv",
                                         "jobs/%d/report.json",
                                         "jobs/%d/launches.csv",
                                         "api/v1/jobs/%d",
                                         "api/v1/jobs/%d/logs",
                                         "api/v1/jobs/%d/launches"};
    struct buffer urls = {0};
    for (size_t at = 0; at < COUNT_OF(OF_LAB); at++) {
        buffer_format(&urls, " 127.0.0.1:%d/%s", lab->http_port, OF_LAB[at]);
    }
    for (int job = 1; job <= jobs; job++) {
        for (size_t at = 0; at < COUNT_OF(OF_JOB); at++) {
            buffer_format(&urls, " 127.0.0.1:%d/%s", lab->http_port, TEXT(OF_JOB[at], job));
        }
    }
    shell_must("curl -fsS --fail-early --noproxy '*' --oauth2-bearer "
               "\"$(culprit login --token --lab admin.key)\" %s >>seen",
               buffer_text(&urls));
    buffer_clear(&urls);
}

/* Only a job's spec holds its recipe. */
static void look_at_store(const char *folder)
{
    static const char *const TABLES[] = {"jobs",  "reports",  "facts", "builds",  "logs",
                                         "tasks", "culprits", "terms", "threads", "admin_acts"};
    struct error error;
    struct store *store = store_open(scratch_path("%s", folder), &error);
    ASSERT_OK(store);
    for (size_t at = 0; at < COUNT_OF(TABLES); at++) {
        struct doc *rows = sql_rows(store, TEXT("SELECT * FROM %s", TABLES[at]), NULL);
        scratch_write("rows", scratch_keep(doc_to_json(rows, DOC_PRETTY)));
        shell_must("cat rows >>seen");
        doc_free(rows);
    }
    ASSERT_OK(store_commit(store, &error));
    store_close(store);
}

static void assert_nothing_planted_was_seen(void)
{
    struct outcome found = shell_run("(echo PLANTED; cat loot) | grep . >needles; "
                                     "grep -F -f needles seen | cut -c-300 | head");
    ck_assert_msg(!*found.out, "%s", found.out);
    shell_must("grep -q 'spilt gcc [*][*][*]' seen");
}

TEST(no_planted_secret_leaves_a_lab)
{
    redirect_urls();
    const char *spill = write_spill();
    struct scene scene = scene_start("quote_logs: true,");
    shell_stop(scene.lab->coordinator, SIGTERM);
    scratch_write("lab/metrics", "5PLANTEDmetrics\n");
    shell_must(
        "printf 'metrics_token_file: metrics\\nteams: {ops: {own_code: true}}\\n' >>lab/lab.yaml"
        " && sed -i 's/, teams: .jit.//' lab/lab.yaml"
        " && (cat lab/lab.secret lab/token lab/metrics; sed -n 's/^secret: //p' *.key) >loot");
    const char *common =
        "format: lines\nenv: {CC: gcc, NPM_TOKEN: 6PLANTEDnpm, LICENSE: 7PLANTED}\n"
        "bench_env: {DB_PASSWORD: 8PLANTEDdb}\n"
        "commit_url: 'https://ann:9PLANTEDlink@git.invalid/commit/'\n";
    lab_add_project(
        "demo", REPO_URL,
        TEXT("%sbuild: '%s --password 10PLANTEDinline; false'\nbench: cat cost\n", common, spill));
    lab_add_project("works", REPO_URL,
                    TEXT("%sbuild: %s\nbench: head -n 1 cost\ndiagnose: %s\n"
                         "harness: {repo: '" HARNESS_URL "', setup: %s}\n",
                         common, spill, spill, spill));
    lab_add_project("gone", TEXT("http://ann:11PLANTEDgone@127.0.0.1:%d/r.git", scene.port),
                    LAB_COST_RECIPE);
    lab_serve(scene.lab);
    struct child agent =
        shell_start("AGENTS_OWN_TOKEN=12PLANTEDagent exec culprit-agent a1.key --work work");

    scene_file_alert(&scene);
    scene_await_answers(&scene, 1, "spilt gcc ***");
    const struct {
        const char *words;
        bool works;
    } jobs[] = {
        {"bisect base tip --project works", true},
        {"compare base tip --project works", true},
        {TEXT("compare base tip --project works --bench '%s >&2; false'", spill), false},
        {TEXT("compare base tip --project works --bench %s --format go", spill), false},
        {TEXT("compare base tip --project works --harness-setup '%s; false'", spill), false},
        {"compare base tip --project gone", false},
    };
    int job = 1;
    for (size_t at = 0; at < COUNT_OF(jobs); at++, job++) {
        struct outcome outcome = shell_run(
            "culprit %s " FLAGS " --pool main --lab admin.key >>seen 2>&1", jobs[at].words);
        ck_assert_msg((outcome.code == 0) == jobs[at].works, "%s: %s", jobs[at].words,
                      shell_must("tail -n 20 seen"));
    }

    /* A running build's log ends in the middle of a secret. */
    shell_must(
        "culprit compare base tip --project works --pool main --lab admin.key --detach --build "
        "'%s; printf \"live %%.9s\" $NPM_TOKEN; sleep 600'",
        spill);
    job++;
    shell_until("culprit show %d --json --lab admin.key | grep -q '\"log\": .*live '", job);
    for (int number = 1; number <= job; number++) {
        look_at_job(number, "--lab admin.key");
    }
    look_at_pages(scene.lab, job);
    shell_run("culprit cancel %d --lab admin.key >>seen", job);

    const struct doc *state = NULL;
    SCENE_AWAIT(doc_count(doc_get(state = scene_state(&scene), "hooks")) >= (size_t)job);
    scratch_write("sent", scratch_keep(doc_to_json(doc_get(state, "hooks"), DOC_PRETTY)));
    scratch_write("comment", scene_only_answer(state));
    shell_must("culprit lab log --lab admin.key >>seen");
    shell_stop(agent, SIGTERM);
    shell_stop(scene.lab->coordinator, SIGTERM);
    shell_must("cat sent comment '%s' '%s' >>seen", agent.err_path,
               scene.lab->coordinator.err_path);
    look_at_store("lab");
    assert_nothing_planted_was_seen();
}

TEST(no_planted_secret_is_shown_without_a_lab)
{
    redirect_urls();
    const char *spill = write_spill();
    repository_with_step("repo", 4, 3);
    const char *recipe =
        "--repo " REPO_URL " --harness-repo " HARNESS_URL " " FLAGS " --state state";
    shell_run("MY_SECRET=5PLANTEDmine culprit bisect base tip %s --bench true "
              "--build '%s; false' >>seen 2>&1",
              recipe, spill);
    shell_must("culprit compare base tip %s " REPOSITORY_RECIPE " >>seen 2>&1", recipe);
    look_at_job(1, "--state state");
    look_at_job(2, "--state state");
    shell_must("cat state/coordinator.log >>seen && grep -q 'CLI_TOKEN=[*][*][*].*CC=gcc' seen");
    look_at_store("state");
    assert_nothing_planted_was_seen();

    ASSERT_CONTAINS(shell_run("cd repo && culprit compare base tip --bench true --state ../state "
                              "--env 'CLI_TOKEN=***'")
                        .err,
                    "hides a secret");
}

TEST(what_the_last_release_stored_is_masked_when_it_is_first_opened)
{
    scratch_write("loot", "");
    shell_must("tar -xzf \"$SOURCE_ROOT/tests/release/fixtures/0.1.tar.gz\" --no-same-owner && "
               "sed -i s/17700/%d/ lab/lab.yaml *.key && cp lab/lab.secret loot && "
               "sed -n 's/^secret: //p' builder.key >>loot",
               lab_free_port());
    struct error error;
    struct store *store = store_open(scratch_path("lab"), &error);
    ASSERT_OK(store);
    const char *log = TEXT("'spilt gcc 1PLANTEDenv %s'", shell_must("cat loot"));
    ck_assert(sql_execute(
        store,
        TEXT("UPDATE specs SET spec = json_set(spec, '$.request.overrides.env.A_TOKEN',"
             "  '1PLANTEDenv', '$.request.command[#]', '--env=A_TOKEN=1PLANTEDenv') WHERE job = 1;"
             "INSERT INTO logs VALUES (NULL, 1, 0, 'build', '', '', 'broken', %s);"
             "UPDATE facts SET fact = json_set(fact, '$.log', %s) WHERE job = 1;"
             "UPDATE builds SET fact = json_set(fact, '$.log', %s)"
             "  WHERE key IN (SELECT build_key FROM facts WHERE job = 1);"
             "UPDATE reports SET report = json_set(report, '$.error.log', %s,"
             "  '$.verdict', 'http://ann:2PLANTED@host failed') WHERE job = 1;"
             "UPDATE jobs SET head = json_set(head, '$.verdict', 'http://ann:2PLANTED@host failed')"
             "  WHERE id = 1",
             log, log, log, log)));
    store_close(store);

    struct lab lab = {0};
    lab_serve(&lab);
    look_at_job(1, "--lab admin.key");
    shell_stop(lab.coordinator, SIGTERM);
    look_at_store("lab");
    assert_nothing_planted_was_seen();
}
