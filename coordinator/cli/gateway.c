#include "coordinator/cli/gateway.h"

#include <uv.h>

#include "common/link.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/alerts/order.h"
#include "coordinator/cli/interrupt.h"
#include "coordinator/cli/request.h"

enum {
    PATIENCE_MS = 4000 /* Then the page says that the lab does not answer. */
};

/* A question on a thread and a link of its own. */
struct relay {
    uv_work_t work;
    struct key_file key;
    struct web_question question;
    struct doc *body;
    struct doc *answer;
    struct error error;
};

static bool is_interrupted(void *context)
{
    (void)context;
    return interrupt_wanted();
}

static void run_relay(uv_work_t *work)
{
    struct relay *relay = work->data;
    struct link *link = link_new(&relay->key, (struct link_options){.patience_ms = PATIENCE_MS,
                                                                    .interrupted = is_interrupted});
    relay->answer = link_call(link, relay->question.type, relay->body, NULL, &relay->error);
    link_free(link);
}

static void end_relay(uv_work_t *work, int status)
{
    (void)status;
    struct relay *relay = work->data;
    relay->question.answered(relay->question.asker, relay->answer, &relay->error);
    doc_free(relay->answer);
    doc_free(relay->body);
    free(relay);
}

static void ask_aside(const struct gateway *gateway, const struct web_question *question)
{
    struct relay *relay = memory_new(sizeof *relay);
    relay->work.data = relay;
    relay->key = *session_key(gateway->session);
    relay->question = *question;
    relay->body = doc_copy(question->body);
    uv_queue_work(gateway->loop, &relay->work, run_relay, end_relay);
}

/* A local job needs this command's recipe and environment. */
static bool complete(const struct gateway *gateway, const char *type, struct doc *body,
                     struct error *error)
{
    if (text_equal(type, "resume")) {
        return request_add_local(gateway->session, gateway->invocation, body, error);
    }
    if (!text_equal(type, "submit")) {
        return true;
    }
    doc_remove(body, "command");
    if (!request_complete(gateway->session, gateway->invocation, body, error)) {
        return false;
    }
    struct doc *words = doc_new_list();
    DOC_EACH (word, doc_get(body, "command")) {
        bool renamed = word_index == 1 && doc_text_is(body, "kind", "compare");
        doc_add(words, renamed ? doc_get(body, "kind") : word);
    }
    doc_set_take(body, "command", words);
    order_extend_command(body, NULL);
    if (doc_text_is(body, "kind", "check")) {
        doc_add_text(words, "--check");
    }
    return true;
}

/* The session starts this machine's coordinator again if it has gone. */
static void ask_here(const struct gateway *gateway, const struct web_question *question)
{
    struct error error;
    struct doc *body = doc_copy(question->body);
    struct doc *answer = complete(gateway, question->type, body, &error)
                             ? session_call(gateway->session, question->type, body, &error)
                             : NULL;
    question->answered(question->asker, answer, &error);
    doc_free(answer);
    doc_free(body);
}

void gateway_ask(void *context, const struct web_question *question)
{
    const struct gateway *gateway = context;
    bool may_wait = !session_is_local(gateway->session) || text_equal(question->type, "cancel") ||
                    (text_equal(question->type, "job") && doc_get(question->body, "after"));
    (may_wait ? ask_aside : ask_here)(gateway, question);
}
