/* The pages and the API of a real lab, as curl sees them. */
#include <signal.h>

#include "common/memory.h"
#include "common/text.h"
#include "tests/support/lab.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

static struct lab *lab;

/* Its one agent never connects, so jobs stay queued. */
static void start_lab(const char *settings)
{
    lab = lab_new(settings);
    lab_add_project("demo", repository_path(repository_with_step("repo", 8, 5)), LAB_COST_RECIPE);
    lab_enroll("agent a1 --pool main");
    lab_enroll("user one --team jit");
    lab_enroll("user two --team gc");
    lab_serve(lab);
}

struct page {
    int status;
    const char *text; /* With the headers. */
    const struct doc *json;
};

static struct page fetch(const char *flags, const char *path)
{
    const char *status = shell_must("curl -sS --noproxy '*' -D head -o body -w '%%{http_code}' %s "
                                    "'http://127.0.0.1:%d%s'",
                                    flags, lab->http_port, path);
    return (struct page){(int)strtol(status, NULL, 10), shell_must("cat head body"),
                         shell_run("cat body").json};
}

#define TEXT(...) ((const char *)scratch_keep(text_format(__VA_ARGS__)))

static const char *code_for(const char *user)
{
    return strchr(shell_must("culprit login --lab %s.key", user), '=') + 1;
}

/* These give the flags that make curl that user. */
static const char *browser_of(const char *user)
{
    ck_assert_int_eq(fetch(TEXT("-c %s.jar -d code=%s", user, code_for(user)), "/login").status,
                     303);
    return TEXT("-b %s.jar", user);
}

static const char *script_of(const char *user)
{
    return TEXT("-H 'Authorization: Bearer %s'",
                shell_must("culprit login --token --lab %s.key", user));
}

static const char *with_proof(const char *browser)
{
    static const char FIELD[] = "name=\"proof\" value=\"";
    return TEXT("%s -d proof=%.64s", browser,
                strstr(fetch(browser, "/new").text, FIELD) + strlen(FIELD));
}

static struct page post_job(const char *script, const char *more)
{
    return fetch(TEXT("%s -d '{\"baseline\":\"base\",\"compare\":\"tip\"%s}'", script, more),
                 "/api/v1/jobs");
}

static const char *const READABLE[] = {
    "/jobs",
    "/jobs/1",
    "/jobs/1/logs",
    "/jobs/1/report.html",
    "/jobs/1/report.md",
    "/jobs/1/report.csv",
    "/jobs/1/report.json",
    "/jobs/1/launches.csv",
    "/api/v1/jobs/1/launches",
    "/culprits",
    "/machines",
    "/queue",
    "/usage",
    "/api/v1/about",
    "/api/v1/jobs",
    "/api/v1/jobs/1",
    "/api/v1/jobs/1/logs",
    "/api/v1/culprits",
    "/api/v1/agents",
    "/api/v1/queue",
    "/api/v1/usage",
};

static const char *const CHANGING[] = {
    "/new",    "/new/alert",   "/jobs/1/cancel",        "/jobs/1/resume",
    "/logout", "/api/v1/jobs", "/api/v1/jobs/1/cancel", "/api/v1/jobs/1/resume",
};

static void expect_all(const char *const *paths, size_t count, const char *flags, int status)
{
    for (size_t at = 0; at < count; at++) {
        struct page page = fetch(flags, paths[at]);
        ck_assert_msg(page.status == status, "%s: %.1000s", paths[at], page.text);
        ASSERT_CONTAINS(page.text, "Content-Security-Policy: default-src 'none'");
    }
}

TEST(nothing_is_readable_without_signing_in)
{
    start_lab("");
    ck_assert_int_eq(post_job(script_of("one"), "").status, 201);
    expect_all(READABLE, COUNT_OF(READABLE), "", 401);
    expect_all(CHANGING, COUNT_OF(CHANGING), "-d a=b", 401);
    expect_all(READABLE, COUNT_OF(READABLE), browser_of("two"), 200);
    ASSERT_CONTAINS(fetch("", "/jobs").text, "culprit login --lab");
    ck_assert_int_eq(fetch("", "/assets/web.css").status, 200);
    ck_assert_int_eq(fetch("", "/assets/page_top.html").status, 404);
}

TEST(a_public_lab_is_read_by_anybody_and_changed_by_members)
{
    start_lab("web: {public: true}\n");
    post_job(script_of("one"), "");
    expect_all(READABLE, COUNT_OF(READABLE), "", 200);
    expect_all(CHANGING, COUNT_OF(CHANGING), "-d a=b", 401);
    ck_assert(!strstr(fetch("", "/jobs/1").text, "Cancel job"));
    ck_assert_int_eq(fetch("-H 'Authorization: Bearer old'", "/api/v1/jobs").status, 401);

    shell_must("sed -i 's/public: true}/public: false}/' lab/lab.yaml");
    kill(lab->coordinator.id, SIGHUP);
    shell_until("! curl -fs --noproxy '*' http://127.0.0.1:%d/jobs", lab->http_port);
    ck_assert_int_eq(fetch("", "/jobs").status, 401);
}

TEST(a_link_survives_a_preview_and_works_once)
{
    start_lab("");
    const char *code = code_for("one");
    ASSERT_CONTAINS(fetch("", TEXT("/login?code=%s", code)).text, "Sign in as one");
    ck_assert_int_eq(fetch(TEXT("-H 'Authorization: Bearer %s'", code), "/api/v1/jobs").status,
                     401);
    ASSERT_CONTAINS(fetch(TEXT("-d code=%s", code), "/login").text, "HttpOnly; SameSite=Lax\r");
    ck_assert_int_eq(fetch(TEXT("-d code=%s", code), "/login").status, 401);
}

TEST(behind_a_proxy_links_use_its_address_and_the_cookie_needs_tls)
{
    start_lab("web: {url: 'https://lab.example.org/culprit'}\n");
    ck_assert(text_starts(shell_must("culprit login --lab one.key"),
                          "https://lab.example.org/culprit/login?code="));
    struct page page = fetch(TEXT("-d code=%s", code_for("one")), "/login");
    ASSERT_CONTAINS(page.text, "; Secure");
    ASSERT_CONTAINS(page.text, "Location: ./jobs");
}

TEST(a_sign_in_outlives_a_crash_but_not_signing_out_or_the_key)
{
    start_lab("");
    const char *one = browser_of("one");
    const char *two = browser_of("two");
    const char *admin = script_of("admin");
    shell_stop(lab->coordinator, SIGKILL);
    lab_serve(lab);
    ck_assert_int_eq(fetch(two, "/jobs").status, 200);
    ck_assert_int_eq(fetch(admin, "/jobs").status, 200);

    ck_assert_int_eq(fetch(with_proof(one), "/logout").status, 303);
    ck_assert_int_eq(fetch(one, "/jobs").status, 401);
    shell_must("culprit lab revoke lab two && culprit lab enroll lab user two --team gc");
    ck_assert_int_eq(fetch(two, "/jobs").status, 401);
    shell_must("culprit login --sign-out --lab admin.key");
    ck_assert_int_eq(fetch(admin, "/jobs").status, 401);
}

TEST(a_cookie_alone_changes_nothing)
{
    start_lab("");
    post_job(script_of("one"), "");
    const char *one = browser_of("one");
    const char *others_proof = strstr(with_proof(browser_of("two")), "-d ");
    expect_all(CHANGING, COUNT_OF(CHANGING), TEXT("%s -d a=b", one), 403);
    expect_all(CHANGING, COUNT_OF(CHANGING), TEXT("%s %s", one, others_proof), 403);
    expect_all(CHANGING, COUNT_OF(CHANGING),
               TEXT("%s -H 'Sec-Fetch-Site: same-site'", with_proof(one)), 403);
    ck_assert_int_eq(fetch(one, "/jobs/1/cancel").status, 404);
    ck_assert(!doc_get(fetch(one, "/api/v1/jobs/1").json, "ended"));
}

TEST(only_its_team_cancels_a_job)
{
    start_lab("");
    post_job(script_of("one"), "");
    const char *two = browser_of("two");
    ck_assert(!strstr(fetch(two, "/jobs/1").text, "Cancel job"));
    ck_assert_int_eq(fetch(with_proof(two), "/jobs/1/cancel").status, 403);
    struct page page = fetch(TEXT("%s -X POST", script_of("one")), "/api/v1/jobs/1/cancel");
    ck_assert_str_eq(doc_text(page.json, "status"), "cancelled");
}

TEST(a_form_sent_twice_is_one_job_and_a_mistake_keeps_what_was_typed)
{
    start_lab("");
    const char *form =
        TEXT("%s -d id=a -d baseline=base -d compare=tip", with_proof(browser_of("one")));
    struct page page = fetch(TEXT("%s -d budget_seconds=lots", form), "/new");
    ck_assert_int_eq(page.status, 400);
    ASSERT_CONTAINS(page.text, "value=\"lots\"");
    ASSERT_CONTAINS(fetch(TEXT("%s -d pool=other", form), "/new").text, "no pool");
    ASSERT_CONTAINS(fetch(form, "/new").text, "Location: ./jobs/1\r");
    ASSERT_CONTAINS(fetch(form, "/new").text, "Location: ./jobs/1\r");
}

static void restart_with_project(const char *repository, const char *recipe)
{
    lab_add_project("demo", repository, recipe);
    shell_stop(lab->coordinator, SIGTERM);
    lab_serve(lab);
}

TEST(a_fetch_that_hangs_does_not_keep_the_form_from_starting_the_job)
{
    int port = lab_free_port();
    shell_start("exec /usr/bin/python3 -c \"import signal, socket; "
                "server = socket.create_server(('127.0.0.1', %d)); open('listening', 'w'); "
                "signal.pause()\"",
                port);
    start_lab("");
    restart_with_project(TEXT("git://127.0.0.1:%d/repo", port), LAB_COST_RECIPE);
    shell_until("test -e listening");
    const char *one = browser_of("one");
    struct page page = fetch(TEXT("%s -d baseline=base -d compare=tip", with_proof(one)), "/new");
    ASSERT_CONTAINS(page.text, "Location: ./jobs/1\r");
    ASSERT_CONTAINS(fetch(one, "/jobs/1").text, "fetching the repository");
}

TEST(the_file_of_launches_joins_all_their_pages)
{
    start_lab("");
    restart_with_project(scratch_path("repo"),
                         "bench: \"seq -f 'b%g: 1 ns' 20000\"\nformat: lines\nwarmup: 5\n");
    lab_start_agent("a1", "");
    const struct doc *job = shell_run("culprit compare base tip --lab one.key --json").json;
    const char *one = script_of("one");
    ck_assert(doc_get(fetch(one, "/api/v1/jobs/1/launches").json, "next"));
    ck_assert_int_eq(fetch(one, "/jobs/1/launches.csv").status, 200);
    ck_assert_int_eq(strtoll(shell_must("grep -c ,b20000, body"), NULL, 10),
                     doc_integer(doc_get(job, "cost"), "runs", -1));
}

TEST(an_alert_for_a_chosen_project_needs_no_route_and_is_one_job)
{
    start_lab("");
    const char *alert =
        TEXT("{\"requests\":[{\"baseline\":\"%s\",\"compare\":\"%s\"}]}",
             shell_must("git -C repo rev-parse base"), shell_must("git -C repo rev-parse tip"));
    const char *form = TEXT("%s --data-urlencode 'text=%s'", with_proof(browser_of("one")), alert);
    ASSERT_CONTAINS(fetch(form, "/new/alert").text, "no route");
    ASSERT_CONTAINS(fetch(TEXT("%s -d project=gone", form), "/new/alert").text, "no project");
    for (int round = 0; round < 2; round++) {
        struct page page = fetch(TEXT("%s -d project=demo -d id=%d", form, round), "/new/alert");
        ASSERT_CONTAINS(page.text, "Location: ../jobs/1\r");
    }
}

TEST(a_strangers_large_body_is_refused_and_a_members_is_bounded)
{
    start_lab("");
    shell_must("head -c 2000000 /dev/zero | tr '\\0' x > large");
    ck_assert_int_eq(fetch("-d @large", "/new/alert").status, 401);
    ck_assert_int_eq(fetch(TEXT("%s -d @large", script_of("one")), "/api/v1/jobs").status, 413);
}

TEST(the_api_pages_and_filters)
{
    start_lab("");
    const char *one = script_of("one");
    for (int count = 0; count < 3; count++) {
        post_job(one, "");
    }
    post_job(script_of("two"), ",\"options\":{\"benchmarks\":[\"a&b\"]}");
    const struct doc *first = fetch(one, "/api/v1/jobs?team=jit&limit=2").json;
    ck_assert_uint_eq(doc_count(doc_get(first, "jobs")), 2);
    ck_assert_int_eq(doc_integer(first, "next", 0), 2);
    const struct doc *second = fetch(one, "/api/v1/jobs?team=jit&limit=2&before=2").json;
    ck_assert_int_eq(doc_integer(doc_at(doc_get(second, "jobs"), 0), "job", 0), 1);
    ck_assert(!doc_get(second, "next"));
    ck_assert_uint_eq(doc_count(doc_get(fetch(one, "/api/v1/jobs?benchmark=A%26B").json, "jobs")),
                      1);
    ASSERT_CONTAINS(fetch(one, "/jobs?team=jit&limit=2").text,
                    "\"?team=jit&#38;limit=2&#38;before=2\"");
}

static void expect_failure(struct page page, int status, const char *part)
{
    ck_assert_int_eq(page.status, status);
    ASSERT_CONTAINS(doc_text_or(doc_get(page.json, "error"), "message", ""), part);
}

TEST(the_api_names_what_is_wrong_and_takes_no_code)
{
    start_lab("teams: {jit: {own_code: true}}\n");
    const char *one = script_of("one");
    expect_failure(post_job(one, ",\"overrides\":{\"bench\":\"true\"}"), 400, "'overrides' cannot");
    expect_failure(post_job(one, ","), 400, "");
    expect_failure(post_job(one, ",\"kind\":\"race\""), 400, "kind");
    expect_failure(post_job(one, ",\"kind\":1"), 400, "kind");
    expect_failure(post_job(one, ",\"id\":7"), 400, "id");
    expect_failure(post_job(one, ",\"options\":{\"improvements\":\"true\"}"), 400, "improvements");
    ck_assert_int_eq(fetch(one, "/api/v1/jobs?status=paused").status, 200);
    expect_failure(post_job(one, ",\"options\":7"), 400, "options");
    expect_failure(post_job(one, ",\"options\":{\"expct\":0.1}"), 400, "mean `expect`?");
    expect_failure(fetch(one, "/api/v1/jobs?status=fund"), 400, "none of queued");
    expect_failure(fetch(one, "/api/v1/jobs?limit=many"), 400, "limit");
    expect_failure(fetch(one, "/api/v1/jobs/9"), 404, "no job 9");
    expect_failure(fetch(one, "/api/v1/jobs/99999999999999999999"), 404, "nothing answers");
}

TEST(the_api_ignores_nothing_that_a_script_means)
{
    start_lab("");
    const char *one = script_of("one");
    post_job(one, ",\"id\":\"\",\"options\":{\"width\":3}");
    post_job(one, ",\"id\":\"\",\"kind\":\"compare\",\"options\":{\"fail_on_regression\":true}");
    ck_assert(doc_has_text(doc_get(fetch(one, "/api/v1/jobs/1").json, "command"), "--width"));
    ck_assert(doc_has_text(doc_get(fetch(one, "/api/v1/jobs/2").json, "command"),
                           "--fail-on-regression"));

    shell_run("culprit cancel 1 --lab one.key");
    const char *path = "/api/v1/jobs/1/resume";
    expect_failure(fetch(TEXT("%s -d '{\"budget_seconds\":\"2h\"}'", one), path), 400, "seconds");
    ck_assert_int_eq(fetch(TEXT("%s -d '{\"budget_seconds\":7200}'", one), path).status, 200);
    ck_assert_int_eq(
        lab_count("SELECT count(*) FROM specs WHERE json_extract(spec, '$.budget_seconds') = 7200"),
        1);
}

TEST(a_comparison_of_an_unknown_revision_has_empty_effects)
{
    start_lab("");
    const struct doc *job = shell_run("culprit compare base nope --lab one.key --json").json;
    ck_assert_str_eq(doc_text(job, "status"), "failed");
    ck_assert(doc_kind(doc_get(job, "effects")) == DOC_LIST && doc_get(job, "summary"));
}

TEST(signing_out_also_ends_the_sessions_of_a_replaced_key)
{
    start_lab("");
    const char *old = browser_of("one");
    shell_must("culprit lab rekey lab one > new.key");
    ck_assert_int_eq(fetch(old, "/jobs").status, 200);
    shell_must("culprit login --sign-out --lab new.key");
    ck_assert_int_eq(fetch(old, "/jobs").status, 401);
}

TEST(the_list_says_why_a_job_failed)
{
    start_lab("");
    restart_with_project(scratch_path("repo"), "build: exit 1\n" LAB_COST_RECIPE);
    lab_start_agent("a1", "");
    ck_assert_int_eq(shell_run("culprit bisect base tip --lab one.key").code, 4);
    ASSERT_CONTAINS(fetch(script_of("one"), "/jobs").text, "does not build");
}

TEST(login_says_what_to_do_where_there_are_no_pages)
{
    lab = lab_new("");
    shell_must("sed -i '/^http:/d' lab/lab.yaml");
    lab_serve(lab);
    ASSERT_CONTAINS(shell_run("culprit login --lab admin.key").err, "culprit web --lab");
    ASSERT_CONTAINS(shell_run("culprit login").err, "run `culprit web`");
}

/* From here on `fetch` asks this command. `script` receives the flags with its token. */
static struct child start_web_command(const char **script)
{
    int port = lab_free_port();
    struct child web =
        shell_start("exec culprit web --lab admin.key --json --http 127.0.0.1:%d", port);
    shell_until("grep -q '^}' '%s'", web.out_path);
    *script = TEXT("-H 'Authorization: Bearer %s'",
                   doc_text(shell_run("cat '%s'", web.out_path).json, "token"));
    lab->http_port = port;
    return web;
}

TEST(culprit_web_shows_a_lab_and_says_when_it_is_gone)
{
    start_lab("");
    const char *admin = NULL;
    struct child web = start_web_command(&admin);
    ck_assert_int_eq(fetch("", "/api/v1/about").status, 401);
    ck_assert_int_eq(post_job(admin, "").status, 201);
    ASSERT_CONTAINS(fetch(admin, "/jobs/1/logs?after=1").text, "Job 1");

    shell_stop(lab->coordinator, SIGTERM);
    expect_failure(fetch(admin, "/api/v1/jobs"), 503, "cannot reach the lab");
    lab_serve(lab);
    ck_assert_str_eq(doc_text(fetch(admin, "/api/v1/jobs/1").json, "user"), "admin");
    ck_assert_int_eq(shell_stop(web, SIGINT).code, 0);
}
