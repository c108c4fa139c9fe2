#include "tests/server/forge/scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "common/clock.h"
#include "common/text.h"
#include "coordinator/http/client.h"
#include "tests/support/scratch.h"

enum {
    PATIENCE_MS = 120000,
    PAUSE_MS = 50
};

static const char SETTINGS[] =
    "alert_token_file: token\n"
    "webhooks: [{url: 'http://127.0.0.1:%d/hook', secret_file: secret, teams: [jit]}]\n"
    "github: {%s api: 'http://127.0.0.1:%d', token_file: token, secret_file: secret,\n"
    "  senders: ['" SCENE_BOT "'], people: [" SCENE_PERSON "], pause: 10ms}\n"
    "alerts:\n"
    "  - {match: {repo: acme/rt, queue: Tiger}, project: demo, pool: main, team: jit}\n"
    "  - {match: {repo: acme/rt, queue: Owl}, project: demo, pool: other, team: jit}\n";

static void require(bool holds, const char *what, const struct doc *detail)
{
    if (!holds) {
        fprintf(stderr, "%s: %s\n", what, doc_to_json(detail, DOC_PRETTY));
        abort();
    }
}

const char *scene_benchmark(int number)
{
    return scratch_keep(text_format("Geo.Grid<Int32>.Op%d(Size: 8)", number));
}

static const char *costs_at(int commit)
{
    struct buffer text = {0};
    for (int i = 0; i < SCENE_BENCHMARKS; i++) {
        int cost = 100;
        if (i < SCENE_FIRST_DOUBLED) {
            cost = commit >= SCENE_FIRST_CULPRIT ? 150 : cost;
        } else if (i < SCENE_FIRST_FALSE_ALARM) {
            cost = commit >= SCENE_SECOND_CULPRIT ? 200 : cost;
        }
        buffer_format(&text, "%s: %d ns\n", scene_benchmark(i), cost);
    }
    return scratch_keep(buffer_release(&text));
}

static struct repository *make_history(void)
{
    struct repository *repository = repository_new("repo");
    for (int commit = 1; commit <= SCENE_COMMITS; commit++) {
        const char *title =
            commit == SCENE_FIRST_CULPRIT ? "Check bounds, as @someone asked (#4711)" : NULL;
        const char *notes = scratch_keep(text_format("%d\n", commit));
        repository_add(repository,
                       (struct change){title, .files = {{.path = "cost", .text = costs_at(commit)},
                                                        {.path = "notes", .text = notes}}});
    }
    repository_finish(repository);
    return repository;
}

struct scene scene_start(const char *github)
{
    setenv("no_proxy", "*", 1);
    struct scene scene = {.standin =
                              shell_start("exec \"$SOURCE_ROOT/tests/server/forge/standin.py\""),
                          .repository = make_history()};
    shell_until("test -s '%s'", scene.standin.out_path);
    scene.port = (int)strtol(shell_must("cat '%s'", scene.standin.out_path), NULL, 10);
    scene.lab = lab_new(scratch_keep(text_format(SETTINGS, scene.port, github, scene.port)));
    scratch_write("lab/token", "test-token\n");
    scratch_write("lab/secret", SCENE_SECRET "\r\n");
    lab_add_project("demo", repository_path(scene.repository), LAB_COST_RECIPE);
    lab_enroll("agent a1 --pool main");
    lab_enroll("agent a2 --pool other");
    lab_serve(scene.lab);
    return scene;
}

const char *scene_alert(const struct scene *scene, const char *queue, int first, int end)
{
    const char *baseline = repository_id(scene->repository, 1);
    const char *compare = repository_id(scene->repository, SCENE_COMMITS);
    struct buffer text = {0};
    buffer_format(
        &text,
        "### Run Information\r\n\r\nName | Value\r\n-- | --\r\nArchitecture | x64\r\n"
        "OS | ubuntu 22.04\r\nQueue | %s\r\n"
        "Baseline | [%s](https://git.example/acme/rt/commit/%s)\r\n"
        "Compare | [%s](https://git.example/acme/rt/commit/%s)\r\n\r\n"
        "### Regressions in Geo.Grid&lt;Int32&gt;\r\n\r\n"
        "Benchmark | Baseline | Test | Test/Base | Test Quality\r\n-- | -- | -- | -- | --\r\n",
        queue, baseline, baseline, compare, compare);
    for (int i = first; i < end; i++) {
        buffer_format(
            &text,
            "|<ul><li>[Op%d - Duration of single invocation](<https://perf.example/allTestHistory/"
            "x/Geo.Grid(Int32).Op%d(Size%%3a%%208).html>)</li></ul> | 1.00 μs | 1.37 μs | 1.37 | "
            "0.02\r\n",
            i, i);
    }
    return scratch_keep(buffer_release(&text));
}

static void keep_answer(const struct http_answer *answer, void *context)
{
    struct scene_answer *kept = context;
    kept->status = answer->status ? answer->status : -1;
    kept->body = scratch_keep(
        doc_parse_json(buffer_text(answer->body), answer->body->size, false, &(struct error){0}));
}

struct scene_answer scene_post(int port, const char *path, const struct doc *headers,
                               const char *body)
{
    uv_loop_t loop;
    uv_loop_init(&loop);
    struct http_client *client = http_client_new(&loop);
    struct scene_answer answer = {0};
    struct buffer bytes = {0};
    buffer_add_text(&bytes, body);
    const char *url = scratch_keep(text_format("http://127.0.0.1:%d%s", port, path));
    http_client_send(client, (struct http_call){"POST", url, headers, &bytes, PATIENCE_MS},
                     keep_answer, &answer);
    while (answer.status == 0) {
        uv_run(&loop, UV_RUN_ONCE);
    }
    http_client_free(client);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    buffer_clear(&bytes);
    return answer;
}

const struct doc *scene_control(const struct scene *scene, const char *verb, const char *arguments,
                                const char *body)
{
    struct doc *all = json_of("{%s}", arguments);
    if (body) {
        doc_set_text(all, "body", body);
    }
    struct scene_answer answer =
        scene_post(scene->port, scratch_keep(text_format("/control/%s", verb)), NULL,
                   scratch_keep(doc_to_json(all, DOC_COMPACT)));
    require(answer.status == 200, verb, all);
    return answer.body;
}

int scene_deliver(const struct scene *scene, const char *verb, const char *arguments,
                  const char *body)
{
    const char *all = scratch_keep(
        text_format("'port': %d%s%s", scene->lab->http_port, *arguments ? ", " : "", arguments));
    return (int)doc_integer(scene_control(scene, verb, all, body), "status", 0);
}

void scene_file_alert(const struct scene *scene)
{
    int status = scene_deliver(scene, "issue", "'number': 1, 'login': '" SCENE_BOT "'",
                               scene_alert(scene, "Tiger", 0, SCENE_BENCHMARKS));
    require(status == 202, "the lab's status", scratch_keep(doc_new_integer(status)));
}

const struct doc *scene_state(const struct scene *scene)
{
    return scene_control(scene, "state", "", NULL);
}

void scene_pause(void)
{
    clock_sleep_ms(PAUSE_MS);
}

static size_t count_answers(const struct scene *scene, const char *text)
{
    const struct doc *answers = doc_get(scene_state(scene), "answers");
    size_t count = 0;
    DOC_EACH (answer, answers) {
        count += strstr(doc_text(answer, "body"), text) != NULL;
    }
    return count;
}

void scene_await_answers(const struct scene *scene, size_t count, const char *text)
{
    int64_t deadline_ms = clock_steady_ms() + PATIENCE_MS;
    while (count_answers(scene, text) < count) {
        if (clock_steady_ms() > deadline_ms) {
            require(false, text, scene_state(scene));
        }
        scene_pause();
    }
}

const struct doc *scene_await_rest(const struct scene *scene)
{
    SCENE_AWAIT(lab_count("SELECT (SELECT count(*) FROM deliveries WHERE post IS NOT NULL)"
                          " + (SELECT count(*) FROM threads WHERE start_ms > 0 OR publish_ms > 0)"
                          " + (SELECT count(*) FROM notices WHERE due_ms > 0)"
                          " + (SELECT count(*) FROM jobs WHERE status IN ('queued', 'running'))") ==
                0);
    return scene_state(scene);
}

const char *scene_only_answer(const struct doc *state)
{
    const struct doc *answers = doc_get(state, "answers");
    require(doc_count(answers) == 1, "not exactly one comment", state);
    return doc_text(doc_at(answers, 0), "body");
}
