#include "coordinator/service/alert_requests.h"

#include <string.h>

#include "coordinator/alerts/alert.h"
#include "coordinator/alerts/dispatch.h"

void serve_alert(struct call *call)
{
    struct error error;
    const char *text = doc_text_or(call->body, "text", "");
    struct doc *alert = alert_parse(text, strlen(text), &error);
    if (!alert) {
        call_refuse(call, ERROR_INPUT, "%s", error.message);
        return;
    }
    struct dispatch dispatch = {
        .hints = {.project = doc_text(call->body, "project"), .pool = doc_text(call->body, "pool")},
        .caller = &call->caller,
        .options = doc_get(call->body, "options"),
        .dry_run = doc_flag(call->body, "dry_run"),
    };
    call_answer(call, dispatch_alert(call->engine, alert, &dispatch));
    doc_free(alert);
}
