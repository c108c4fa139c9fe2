#include "coordinator/server/hooks/intake.h"

#include "common/log.h"
#include "common/memory.h"
#include "coordinator/alerts/alert.h"
#include "coordinator/server/hooks/dispatch.h"
#include "coordinator/server/hooks/receipt.h"
#include "coordinator/server/hooks/secret.h"

struct intake {
    struct engine *engine;
    char *token;
};

static void screen(struct http_request *request, void *context)
{
    const struct intake *intake = context;
    if (!http_has_token(request, intake->token)) {
        log_warning("alert-denied", "peer=%s", http_peer(request));
        http_add_header(request, "WWW-Authenticate", "Bearer");
        http_reply_error(
            request, 401, ERROR_REFUSED,
            "send the token in the lab's `alert_token_file` as `Authorization: Bearer TOKEN`");
    }
}

static void handle(struct http_request *request, void *context)
{
    const struct intake *intake = context;
    const struct buffer *body = http_body(request);
    struct error error;
    struct doc *alert = alert_parse(buffer_text(body), body->size, &error);
    if (!alert) {
        http_reply_error(request, 400, ERROR_INPUT, "%s", error.message);
        return;
    }
    struct doc *answer = dispatch_alert(intake->engine, alert, &(struct dispatch){0});
    struct doc *jobs = doc_set_list(answer, "jobs");
    bool refused = false;
    bool busy = false;
    DOC_EACH (one, doc_get(answer, "requests")) {
        refused = refused || doc_get(one, "refusal");
        busy = busy || doc_flag(one, "busy");
        if (doc_get(one, "job")) {
            doc_set(doc_add_map(jobs), "job", doc_get(one, "job"));
        }
    }
    int status = refused && doc_count(jobs) == 0 ? 422 : 202;
    if (busy) {
        http_add_header(request, "Retry-After", "60");
        status = 429;
    }
    receipt_send_take(intake->engine, request, status, answer);
    doc_free(alert);
}

static void configure(void *context)
{
    struct intake *intake = context;
    free(intake->token);
    intake->token =
        secret_read(intake->engine->folder, intake->engine->settings, "alert_token_file");
}

struct intake *intake_new(struct engine *engine, struct http_server *server)
{
    struct intake *intake = memory_new(sizeof *intake);
    intake->engine = engine;
    configure(intake);
    engine_observe(engine,
                   (struct engine_observer){.settings_changed = configure, .context = intake});
    http_server_add(server, (struct http_route){.method = "POST",
                                                .path = "/hooks/alert",
                                                .max_body_bytes = ALERT_MAX_BYTES,
                                                .screen = screen,
                                                .handle = handle,
                                                .context = intake});
    return intake;
}

void intake_free(struct intake *intake)
{
    if (intake) {
        free(intake->token);
        free(intake);
    }
}
