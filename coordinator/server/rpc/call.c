#include "coordinator/server/rpc/call.h"

#include <stdio.h>

#include "common/memory.h"
#include "coordinator/engine/agents.h"
#include "coordinator/engine/leases.h"

static bool was_revoked(const struct call *call)
{
    /* A request may have waited for seconds, and its answer may be a task with its secrets. */
    agents_reread_keys(call->engine);
    const char *key = call->caller.key.hex;
    return *key && !members_with_key(&call->engine->members, key);
}

/* Otherwise the task would sit unstarted until its lease ran out. */
static void take_back_task(const struct call *call)
{
    const struct doc *message = doc_get(call->answer, "task");
    struct agent *agent = message ? agents_find(call->engine, call->caller.name) : NULL;
    if (agent && agent->task && agent->task->id == doc_integer(message, "task", 0) &&
        agent->task->attempt == doc_integer(message, "attempt", 0)) {
        agents_note_gone(call->engine, agent);
    }
}

static void deliver(void *context, bool saved)
{
    struct call *call = context;
    if (!saved) {
        error_fill(&call->error, ERROR_UNREACHABLE, "the lab is restarting; try again");
    } else if (was_revoked(call)) {
        error_fill(&call->error, ERROR_REFUSED, "the key of %s has been revoked or has expired",
                   call->caller.name);
    }
    bool failed = call->error.kind != ERROR_NONE;
    if (failed) {
        /* It may quote git, or a project's recipe. */
        char *masked = secrets_mask(&call->engine->secrets, call->error.message, SECRETS_MESSAGE);
        error_fill(&call->error, call->error.kind, "%s", masked);
        free(masked);
    }
    struct reply reply = {
        .body = failed ? NULL : call->answer,
        .data = failed ? NULL : &call->answer_data,
        .error = failed ? &call->error : NULL,
    };
    if (!call->sink.deliver(call->sink.context, &reply) && !failed) {
        take_back_task(call);
    }
    doc_free(call->answer);
    doc_free(call->body);
    buffer_clear(&call->answer_data);
    buffer_clear(&call->data);
    free(call);
}

void call_answer(struct call *call, struct doc *answer)
{
    call->answer = answer ? answer : doc_new_map();
    call->error.kind = ERROR_NONE;
    buffer_clear(&call->data);
    engine_when_saved(call->engine, deliver, call);
}

void call_fail(struct call *call, const struct error *error)
{
    if (error != &call->error) {
        call->error = *error;
    }
    engine_when_saved(call->engine, deliver, call);
}

void call_refuse(struct call *call, enum error_kind kind, const char *format, ...)
{
    struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&message, format, arguments);
    va_end(arguments);
    error_fill(&call->error, kind, "%s", buffer_text(&message));
    buffer_clear(&message);
    call_fail(call, &call->error);
}

void call_conclude(struct call *call, struct doc *answer, const struct error *error)
{
    if (answer) {
        call_answer(call, answer);
    } else {
        call_fail(call, error);
    }
}

void call_defer(struct call *call)
{
    call_refuse(call, ERROR_UNREACHABLE, "the lab cannot answer now; try again");
}

static void on_answer(void *context, struct doc *answer, const struct error *error)
{
    if (error) {
        doc_free(answer);
        call_fail(context, error);
    } else {
        call_answer(context, answer);
    }
}

struct callback call_callback(struct call *call)
{
    return (struct callback){on_answer, call};
}
