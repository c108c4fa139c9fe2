/* Connects a lab's web pages to its service, and signs users in to them. */
#include "coordinator/server/rpc/handlers.h"

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/agents.h"
#include "coordinator/server/web/web.h"

static const char SESSIONS[] = "web-passes";

/* A visitor of a public lab has no team and no name. The pages let it only read. */
static const struct member VISITOR = {.kind = MEMBER_USER};

static bool deliver(void *context, const struct reply *reply)
{
    struct web_question *question = context;
    question->answered(question->asker, reply->body, reply->error);
    free(question);
    return true;
}

static void ask(void *context, const struct web_question *question)
{
    struct service *service = context;
    const struct member *caller = &VISITOR;
    if (question->key) {
        agents_reread_keys(service->engine);
        caller = members_with_key(&service->engine->members, question->key);
    }
    if (!caller) {
        struct error error;
        error_fill(&error, ERROR_REFUSED, "your key has been revoked, or has expired");
        question->answered(question->asker, NULL, &error);
        return;
    }
    struct reply_sink sink = {deliver, memory_copy(question, sizeof(*question))};
    service_call(service, caller, question->type, question->body, NULL, sink);
}

static const struct doc *settings_of(void *context)
{
    const struct service *service = context;
    return doc_get(service->engine->settings, "web");
}

static void save(void *context, const struct doc *sessions)
{
    const struct service *service = context;
    store_set_value(service->engine->store, SESSIONS, sessions);
}

static void offload(void *context, struct web_work work)
{
    const struct service *service = context;
    workers_add(service->engine->workers,
                (struct work){WORK_QUICK, work.run, work.done, work.context});
}

void service_serve_pages(struct service *service, struct http_server *server)
{
    struct doc *sessions = store_value(service->engine->store, SESSIONS);
    struct web_host host = {ask,     settings_of, save,
                            offload, service,     "culprit login --lab YOUR.key"};
    service->site = web_new(server, host, sessions);
    doc_free(sessions);
}

static bool has_pages(struct call *call)
{
    if (!call->service->site) {
        call_refuse(call, ERROR_INPUT,
                    "this lab serves no pages, as its lab.yaml has no `http`; `culprit web --lab "
                    "KEYFILE` shows them from your own machine");
        return false;
    }
    return true;
}

void serve_login(struct call *call)
{
    if (!has_pages(call)) {
        return;
    }
    struct site *site = call->service->site;
    char *url = web_url(site, doc_text_or(call->engine->settings, "http", "*:0"));
    call_answer(call, web_invite(site, url, call->caller.key.hex, doc_flag(call->body, "token")));
    free(url);
}

void serve_logout(struct call *call)
{
    if (has_pages(call)) {
        /* While one key replaces another, either may have signed in. */
        const struct member *member = members_named(&call->engine->members, call->caller.name);
        site_end_all(call->service->site, (member ? member : &call->caller)->key.hex);
        site_end_all(call->service->site, call->caller.old_key.hex);
        call_answer(call, NULL);
    }
}
