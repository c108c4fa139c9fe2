#include "coordinator/alerts/receipt.h"

#include "common/memory.h"

struct receipt {
    struct http_request *request;
    int status;
    struct doc *body;
};

static void on_saved(void *context, bool saved)
{
    struct receipt *receipt = context;
    if (saved) {
        http_reply_json(receipt->request, receipt->status, receipt->body);
    } else {
        receipt_refuse(receipt->request, 503, ERROR_MACHINE,
                       "the lab cannot store it; send it again");
    }
    doc_free(receipt->body);
    free(receipt);
}

void receipt_send_take(struct engine *engine, struct http_request *request, int status,
                       struct doc *body)
{
    struct receipt receipt = {request, status, body};
    engine_when_saved(engine, on_saved, memory_copy(&receipt, sizeof receipt));
}

void receipt_refuse(struct http_request *request, int status, enum error_kind kind,
                    const char *format, ...)
{
    struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&message, format, arguments);
    va_end(arguments);
    struct doc *body = doc_new_map();
    struct doc *error = doc_set_map(body, "error");
    doc_set_text(error, "kind", error_kind_name(kind));
    doc_set_text(error, "message", buffer_text(&message));
    http_reply_json(request, status, body);
    doc_free(body);
    buffer_clear(&message);
}
