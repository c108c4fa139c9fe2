/* What users and admins ask about the lab's agents, queue and members. */
#include "coordinator/server/rpc/handlers.h"
#include <inttypes.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/task.h"
#include "coordinator/engine/view.h"
#include "coordinator/scheduler/advice.h"
#include "coordinator/server/slurm/slurm.h"
#include "coordinator/store/accounts.h"
#include "coordinator/store/job_list.h"
#include "coordinator/store/jobs.h"

const char *const AGENT_STATES[] = {"idle",    "busy",      "offline", "draining",
                                    "drained", "set-aside", "unfit",   NULL};

const char *agent_state_of(const struct agent *agent)
{
    if (agent->drained) {
        return agent->task ? "draining" : "drained";
    }
    switch (agent->state) {
    case SCHEDULER_READY:
        return agent->task ? "busy" : "idle";
    case SCHEDULER_SET_ASIDE:
        return "set-aside";
    case SCHEDULER_UNFIT:
        return "unfit";
    default:
        return "offline";
    }
}

static void answer_list_take(struct call *call, const char *key, struct doc *list)
{
    struct doc *answer = doc_new_map();
    doc_set_take(answer, key, list);
    call_answer(call, answer);
}

static void describe_agent(const struct agent *agent, int64_t now_ms, struct doc *row)
{
    static const char *const traits[] = {"os",   "arch",      "cpu",     "features", "cores",
                                         "host", "toolchain", "version", NULL};
    const struct member *member = &agent->member;
    const char *only_role = member->builds ? "build" : "bench";
    doc_set_text(row, "agent", member->name);
    doc_set_text(row, "pool", member->pool);
    doc_set_text(row, "role", member->builds && member->benches ? "both" : only_role);
    doc_set_text(row, "state", agent_state_of(agent));
    doc_set_flag(row, "online", agent->seen_ms != 0);
    if (agent->last_seen_ms) {
        doc_set_integer(row, "last_seen", agent->last_seen_ms / 1000);
    }
    doc_set_text(row, "reason", agent->reason);
    doc_update_only(row, agent->traits.stored, traits);
    if (agent->task) {
        doc_set_integer(row, "job", agent->task->job->id);
        doc_set_text(row, "doing", task_kind_name(agent->task->spec->kind));
        doc_set_number(row, "seconds", (double)(now_ms - agent->task->granted_ms) / 1000);
    }
}

static int compare_agents(const void *left_item, const void *right_item)
{
    const struct member *left = &(*(struct agent *const *)left_item)->member;
    const struct member *right = &(*(struct agent *const *)right_item)->member;
    int order = strcmp(left->pool, right->pool);
    return order ? order : strverscmp(left->name, right->name);
}

void serve_agents(struct call *call)
{
    struct engine *engine = call->engine;
    agents_reread_keys(engine);
    struct agent **agents = memory_array(engine->agents.count, sizeof(void *));
    size_t count = 0;
    TABLE_EACH (entry, &engine->agents) {
        agents[count++] = entry->value;
    }
    qsort(agents, count, sizeof(void *), compare_agents);
    struct doc *rows = doc_new_list();
    for (size_t i = 0; i < count; i++) {
        describe_agent(agents[i], engine_now_ms(engine), doc_add_map(rows));
    }
    free(agents);
    answer_list_take(call, "agents", rows);
}

/* The scheduler knows only of jobs that have a task. */
static void describe_taskless(const struct job *job, int64_t now_ms, struct doc *row)
{
    doc_update_only(row, job->record.stored, (const char *const[]){"job", "team", "user", NULL});
    doc_set_text(row, "pool", job->spec.pools[0].pool);
    doc_set_integer(row, "running", 0);
    doc_set_integer(row, "queued", 0);
    doc_set_flag(row, "raised", job->record.raised);
    doc_set_flag(row, "automatic", job->record.automatic);
    if (job->waiting_pool) {
        doc_set_text(row, "pool", job->waiting_pool);
        doc_set_text(row, "why", "no-agent");
        doc_set_format(row, "reason", "no agent of pool %s has connected", job->waiting_pool);
        doc_set_integer(row, "waited_seconds", now_ms / 1000 - job->record.submitted);
    } else {
        doc_set_text(row, "why", "planning");
        doc_set_text(row, "reason",
                     job->plan ? "its next step is being worked out"
                               : "its revisions are being fetched");
    }
}

void serve_queue(struct call *call)
{
    struct engine *engine = call->engine;
    struct doc *rows = advice_queue(engine->scheduler, engine_now_ms(engine));
    struct table listed = {0};
    DOC_EACH (row, rows) {
        table_put(&listed, engine_key(doc_integer(row, "job", 0)).text, row);
    }
    struct doc *numbers = store_unended_jobs(engine->store);
    DOC_EACH (number, numbers) {
        const struct job *job = job_find(engine, doc_as_integer(number, 0));
        if (job && !table_get(&listed, engine_key(job->id).text)) {
            describe_taskless(job, engine_now_ms(engine), doc_add_map(rows));
        }
    }
    doc_free(numbers);
    table_clear(&listed, NULL);
    struct doc *news = store_value(engine->store, SLURM_NEWS);
    DOC_EACH (row, rows) {
        const char *said = doc_text(news, doc_text(row, "pool"));
        if (said && doc_text_is(row, "why", "no-agent")) {
            doc_set_text(row, "reason", said);
        }
    }
    doc_free(news);
    answer_list_take(call, "jobs", rows);
}

static void refuse_unknown_agent(struct call *call, const char *name)
{
    struct doc *names = doc_new_list();
    TABLE_EACH (entry, &call->engine->agents) {
        doc_add_text(names, entry->key);
    }
    const char *meant = doc_suggest(names, name);
    if (meant) {
        call_refuse(call, ERROR_NOT_FOUND, "no agent is named '%.80s'; did you mean %s?", name,
                    meant);
    } else {
        call_refuse(call, ERROR_NOT_FOUND,
                    "no agent is named '%.80s'; `culprit lab agents` lists them", name);
    }
    doc_free(names);
}

void serve_drain(struct call *call)
{
    const char *name = doc_text_or(call->body, "agent", "");
    bool undo = doc_flag(call->body, "undo");
    agents_reread_keys(call->engine);
    struct agent *agent = agents_find(call->engine, name);
    if (!agent) {
        refuse_unknown_agent(call, name);
        return;
    }
    agents_drain(call->engine, agent, !undo);
    store_add_admin_act(call->engine->store, call->caller.name, undo ? "undrain" : "drain", name);
    call_answer(call, NULL);
}

void serve_raise(struct call *call)
{
    int64_t id = doc_integer(call->body, "job", 0);
    bool raised = !doc_flag(call->body, "undo");
    struct job *job = job_find(call->engine, id);
    if (!job) {
        struct error error;
        struct doc *head = view_head(call->engine, id, &error);
        if (head) {
            error_fill(&error, ERROR_INPUT, "job %" PRId64 " %s, so it has no place in the queue",
                       id, doc_flag(head, "paused") ? "is paused" : "has ended");
        }
        doc_free(head);
        call_fail(call, &error);
        return;
    }
    if (job->record.raised != raised) {
        job->record.raised = raised;
        job_schedule(job, 0);
        job_touch(job, true);
        char *subject = text_format("job %" PRId64, id);
        store_add_admin_act(call->engine->store, call->caller.name, raised ? "raise" : "unraise",
                            subject);
        free(subject);
    }
    call_answer(call, NULL);
}

void serve_users(struct call *call)
{
    const struct engine *engine = call->engine;
    answer_list_take(call, "users",
                     members_list_users(&engine->members, doc_get(engine->settings, "teams")));
}

void serve_admin_log(struct call *call)
{
    int64_t limit = doc_integer(call->body, "limit", STORE_DEFAULT_PAGE);
    int64_t before = doc_integer(call->body, "before", INT64_MAX);
    if (limit < 1 || limit > STORE_LARGEST_PAGE) {
        call_refuse(call, ERROR_INPUT, "limit must be from 1 to %d", STORE_LARGEST_PAGE);
        return;
    }
    answer_list_take(call, "acts", store_admin_acts(call->engine->store, before, limit));
}
