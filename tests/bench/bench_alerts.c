/* 200 different alerts, each of the size of a real one and on a connection of its own, at once. */
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <uv.h>

#include "common/clock.h"
#include "common/text.h"
#include "coordinator/alerts/alert.h"
#include "coordinator/http/client.h"
#include "coordinator/http/signature.h"
#include "tests/server/forge/scene.h"
#include "tests/support/figure.h"
#include "tests/support/scratch.h"

enum {
    ALERTS = 200,
    ALERT_BYTES = 46000,
    PATIENCE_MS = 60000
};

struct burst {
    double began_seconds;
    double slowest_seconds;
    double processor_ms; /* The coordinator's. */
    int answered;
    int accepted;
};

static void on_answer(const struct http_answer *answer, void *context)
{
    struct burst *burst = context;
    burst->slowest_seconds = clock_steady_seconds() - burst->began_seconds;
    burst->answered++;
    burst->accepted += answer->status == 202;
}

static char *alert_text(const struct scene *scene, int number)
{
    struct buffer text = {0};
    buffer_format(&text, "%sExtra%d | 1.00 ms | 2.00 ms | 2.00\n\n```log\n",
                  scene_alert(scene, "Tiger", 0, SCENE_BENCHMARKS), number);
    while (text.size < ALERT_BYTES) {
        buffer_add_text(&text, "[18.779 ; 19.521) | @@@@@@@@@@@@@\nIsRegression: the two windows "
                               "differ by more than the threshold.\n");
    }
    return buffer_release(&text);
}

/* GitHub's event, or our own JSON for the same rows. */
static struct doc *payload_of(const struct scene *scene, int number, bool by_github)
{
    const char *text = scratch_keep(alert_text(scene, by_github ? number : ALERTS + number));
    if (!by_github) {
        return scratch_keep(alert_parse(text, strlen(text), &(struct error){0}));
    }
    struct doc *payload = json_of("{'action': 'opened', 'repository': {'full_name': 'acme/rt'}, "
                                  "'sender': {'login': '" SCENE_BOT "'},"
                                  " 'issue': {'number': %d, 'user': {'login': '" SCENE_BOT "'}}}",
                                  number);
    doc_set_text(doc_get(payload, "issue"), "body", text);
    return payload;
}

static void add_call(const struct scene *scene, struct http_client *client, int number,
                     bool by_github, struct burst *burst)
{
    struct buffer body = {0};
    doc_write_json(payload_of(scene, number, by_github), DOC_COMPACT, &body);
    const struct doc *headers = json_of(
        "{'X-GitHub-Event': 'issues', 'X-GitHub-Delivery': '%d', 'X-Hub-Signature-256': '%s',"
        " 'Authorization': 'Bearer test-token'}",
        number, (char *)scratch_keep(signature_of(SCENE_SECRET, &body)));
    const char *url = scratch_keep(text_format(
        "http://127.0.0.1:%d/hooks/%s", scene->lab->http_port, by_github ? "github" : "alert"));
    http_client_send(client, (struct http_call){"POST", url, headers, &body, PATIENCE_MS},
                     on_answer, burst);
    buffer_clear(&body);
}

static double processor_ms(pid_t process)
{
    clockid_t clock = 0;
    struct timespec used = {0};
    clock_getcpuclockid(process, &clock);
    clock_gettime(clock, &used);
    return 1e3 * (double)used.tv_sec + 1e-6 * (double)used.tv_nsec;
}

static struct burst deliver_all(const struct scene *scene, bool by_github)
{
    uv_loop_t loop;
    uv_loop_init(&loop);
    struct http_client *client = http_client_new(&loop);
    struct burst burst = {0};
    for (int number = 1; number <= ALERTS; number++) {
        add_call(scene, client, number, by_github, &burst);
    }
    double before_ms = processor_ms(scene->lab->coordinator.id);
    burst.began_seconds = clock_steady_seconds();
    while (burst.answered < ALERTS) {
        uv_run(&loop, UV_RUN_ONCE);
    }
    burst.processor_ms = processor_ms(scene->lab->coordinator.id) - before_ms;
    http_client_free(client);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return burst;
}

static void kill_and_restart(const struct scene *scene)
{
    shell_stop(scene->lab->coordinator, SIGKILL);
    lab_serve(scene->lab);
}

int main(void)
{
    scratch_start();
    struct scene scene = scene_start("");
    struct burst burst = deliver_all(&scene, true);
    kill_and_restart(&scene);
    figure_at_most("200 alerts from GitHub at once: slowest reply", 1000 * burst.slowest_seconds,
                   1000, "ms");
    figure_note("  the coordinator's processor time", burst.processor_ms, "ms");
    figure_at_least("  accepted", burst.accepted, ALERTS, "alerts");
    scene_await_answers(&scene, (size_t)burst.accepted, "Job ");
    int64_t jobs = lab_count("SELECT count(*) FROM jobs");
    figure_at_most("  jobs or comments too few or many, after kill -9",
                   fabs((double)jobs - ALERTS) +
                       fabs((double)doc_count(doc_get(scene_state(&scene), "answers")) - ALERTS),
                   0, "");

    burst = deliver_all(&scene, false);
    kill_and_restart(&scene);
    figure_at_most("200 alerts from a monitor at once: slowest reply", 1000 * burst.slowest_seconds,
                   1000, "ms");
    figure_note("  the coordinator's processor time", burst.processor_ms, "ms");
    figure_at_least("  jobs, after kill -9",
                    (double)(lab_count("SELECT count(*) FROM jobs") - jobs), ALERTS, "jobs");
    shell_stop(scene.lab->coordinator, SIGTERM);
    shell_stop(scene.standin, SIGTERM);
    return figure_exit_code();
}
