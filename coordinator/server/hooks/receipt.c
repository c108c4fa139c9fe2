#include "coordinator/server/hooks/receipt.h"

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
        http_reply_error(receipt->request, 503, ERROR_MACHINE,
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
