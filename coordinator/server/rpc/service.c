#include "coordinator/server/rpc/service.h"

#include "common/memory.h"
#include "common/text.h"
#include "common/version.h"
#include "coordinator/model/request.h"
#include "coordinator/server/rpc/handlers.h"
#include "coordinator/server/rpc/watches.h"
#include "coordinator/server/web/web.h"

enum role {
    FOR_AGENTS = 1,
    FOR_USERS = 2,
    FOR_ADMINS = 4,
};

static void serve_release(struct call *call)
{
    const struct service *service = call->service;
    struct doc *answer = doc_new_map();
    doc_set_flag(answer, "leaving", service->release && service->release(service->release_context));
    call_answer(call, answer);
}

static const struct route {
    const char *type;
    unsigned roles;
    void (*serve)(struct call *call);
} ROUTES[] = {
    {"next", FOR_AGENTS, serve_next},
    {"renew", FOR_AGENTS, serve_renew},
    {"source", FOR_AGENTS, serve_source},
    {"done", FOR_AGENTS, serve_done},
    {"leave", FOR_AGENTS, serve_leave},
    {"blob-get", FOR_AGENTS, serve_blob_get},
    {"blob-put", FOR_AGENTS | FOR_USERS, serve_blob_put},

    {"about", FOR_USERS, serve_about},
    {"submit", FOR_USERS, serve_submit},
    {"alert", FOR_USERS, serve_alert},
    {"job", FOR_USERS, serve_job},
    {"jobs", FOR_USERS, serve_jobs},
    {"logs", FOR_USERS, serve_logs},
    {"launches", FOR_USERS, serve_launches},
    {"cancel", FOR_USERS, serve_cancel},
    {"pause", FOR_USERS, serve_pause},
    {"resume", FOR_USERS, serve_resume},
    {"explain", FOR_USERS, serve_explain},
    {"profiles", FOR_USERS, serve_profiles},
    {"release", FOR_USERS, serve_release},
    {"agents", FOR_USERS, serve_agents},
    {"queue", FOR_USERS, serve_queue},
    {"usage", FOR_USERS, serve_usage},
    {"culprits", FOR_USERS, serve_culprits},
    {"record", FOR_USERS, serve_record},
    {"history", FOR_USERS, serve_history},
    {"moved", FOR_USERS, serve_moved},
    {"regressions", FOR_USERS, serve_regressions},
    {"triage", FOR_USERS, serve_triage},
    {"login", FOR_USERS, serve_login},
    {"logout", FOR_USERS, serve_logout},

    {"drain", FOR_ADMINS, serve_drain},
    {"raise", FOR_ADMINS, serve_raise},
    {"users", FOR_ADMINS, serve_users},
    {"admin-log", FOR_ADMINS, serve_admin_log},
};

/* The keys of users' requests, each of which has one type wherever it occurs. Those of a job to
 * start are checked by the engine, since alerts start jobs too. */
static const struct request_field USER_FIELDS[] = {
    {.name = "job", .type = VALUE_INTEGER},
    {.name = "after", .type = VALUE_INTEGER},
    {.name = "before", .type = VALUE_INTEGER},
    {.name = "limit", .type = VALUE_INTEGER},
    {.name = "budget_seconds", .type = VALUE_SECONDS},
    {.name = "since_seconds", .type = VALUE_SECONDS},
    {.name = "undo", .type = VALUE_SWITCH},
    {.name = "dry_run", .type = VALUE_SWITCH},
    {.name = "token", .type = VALUE_SWITCH},
    {.name = "team", .type = VALUE_TEXT},
    {.name = "user", .type = VALUE_TEXT},
    {.name = "project", .type = VALUE_TEXT},
    {.name = "pool", .type = VALUE_TEXT},
    {.name = "status", .type = VALUE_TEXT},
    {.name = "benchmark", .type = VALUE_TEXT},
    {.name = "commit", .type = VALUE_TEXT},
    {.name = "agent", .type = VALUE_TEXT},
    {.name = "text", .type = VALUE_TEXT},
    {.name = "metric", .type = VALUE_TEXT},
    {.name = "since", .type = VALUE_TEXT},
    {.name = "state", .type = VALUE_TEXT},
    {.name = "note", .type = VALUE_TEXT},
    {.name = "format", .type = VALUE_TEXT},
    {.name = "better", .type = VALUE_TEXT},
    {.name = "machine", .type = VALUE_TEXT},
    {.name = "regression", .type = VALUE_INTEGER},
    {.name = "commits", .type = VALUE_ROWS},
    {.name = "local", .type = VALUE_MAP},
    {0},
};

struct service *service_new(struct engine *engine)
{
    struct service *service = memory_new(sizeof *service);
    service->engine = engine;
    service->watches = watches_new(engine);
    return service;
}

void service_hang_up(struct service *service)
{
    watches_hang_up(service->watches);
}

void service_free(struct service *service)
{
    watches_free(service->watches);
    web_free(service->site);
    table_clear(&service->flights, NULL);
    free(service);
}

static const struct route *find_route(const char *type)
{
    for (size_t at = 0; at < COUNT_OF(ROUTES); at++) {
        if (text_equal(ROUTES[at].type, type)) {
            return &ROUTES[at];
        }
    }
    return NULL;
}

static unsigned roles_of(const struct member *member)
{
    if (member->kind == MEMBER_AGENT) {
        return FOR_AGENTS;
    }
    return member->admin ? FOR_USERS | FOR_ADMINS : FOR_USERS;
}

static void refuse_role(struct call *call, const struct route *route)
{
    const char *name = call->caller.name;
    if (call->caller.kind == MEMBER_AGENT) {
        call_refuse(call, ERROR_REFUSED, "the key of %s is an agent's; `culprit` needs a user's",
                    name);
    } else if (route->roles == FOR_AGENTS) {
        call_refuse(call, ERROR_REFUSED, "the key of %s is a user's; an agent needs its own", name);
    } else {
        call_refuse(call, ERROR_DENIED, "only an admin may %s, and %s is not one", route->type,
                    name);
    }
}

void service_call(struct service *service, const struct member *caller, const char *type,
                  const struct doc *body, struct buffer *data, struct reply_sink sink)
{
    struct call *call = memory_new(sizeof *call);
    call->service = service;
    call->engine = service->engine;
    call->caller = *caller;
    call->body = body ? doc_share(body) : doc_new_map();
    call->sink = sink;
    if (data) {
        call->data = *data;
        *data = (struct buffer){0};
    }
    const struct route *route = find_route(type);
    if (engine_has_halted(service->engine)) {
        call_defer(call);
    } else if (!route) {
        call_refuse(call, ERROR_INPUT,
                    "the lab runs Culprit " CULPRIT_VERSION ", which has no request '%.32s'", type);
    } else if (!(route->roles & roles_of(caller))) {
        refuse_role(call, route);
    } else if (caller->kind == MEMBER_USER &&
               !(request_check_types(USER_FIELDS, call->body, &call->error) &&
                 job_options_check(doc_get(call->body, "options"), &call->error))) {
        call_fail(call, &call->error);
    } else {
        route->serve(call);
    }
}
