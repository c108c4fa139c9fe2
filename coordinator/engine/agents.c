#include "coordinator/engine/agents.h"

#include <stdio.h>
#include <string.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/wire.h"
#include "coordinator/engine/job.h"
#include "coordinator/engine/leases.h"
#include "coordinator/engine/rights_log.h"
#include "coordinator/engine/traits.h"
#include "coordinator/store/agents.h"

enum {
    /* Between an answer and the next request, an agent may be tidying its caches. */
    SILENCE_MS = 2 * WIRE_HOLD_MS,
    /* A crash loses at most this much of when an agent was last seen. */
    SEEN_SAVE_MS = 60 * 1000,
};

struct agent *agents_find(const struct engine *engine, const char *name)
{
    return table_get(&engine->agents, name);
}

static const struct doc *pool_settings(const struct engine *engine, const struct agent *agent)
{
    return doc_get(doc_get(engine->settings, "pools"), agent->member.pool);
}

static enum scheduler_state judge(struct engine *engine, struct agent *agent)
{
    free(agent->reason);
    agent->reason = agent->traits ? traits_lacking(agent->traits,
                                                   doc_get(pool_settings(engine, agent), "require"))
                                  : NULL;
    if (agent->reason) {
        return SCHEDULER_UNFIT;
    }
    if (agent->drained) {
        return SCHEDULER_DRAINED;
    }
    agent->reason =
        text_copy(health_reason(engine->health, agent->member.name, engine_now_ms(engine)));
    if (agent->reason) {
        return SCHEDULER_SET_ASIDE;
    }
    return agent->seen_ms && agent->traits ? SCHEDULER_READY : SCHEDULER_OFFLINE;
}

void agents_review(struct engine *engine, struct agent *agent)
{
    enum scheduler_state before = agent->state;
    agent->state = judge(engine, agent);
    struct scheduler_agent description = {
        .name = agent->member.name,
        .pool = agent->member.pool,
        .host = doc_text(agent->traits, "host"),
        .platform = agent->platform,
        .toolchain = doc_text(agent->traits, "toolchain"),
        .builds = agent->member.builds,
        .benches = agent->member.benches,
        .shares_host = engine->local || doc_flag(pool_settings(engine, agent), "measure_together"),
        .state = agent->state,
    };
    scheduler_set_agent(engine->scheduler, &description, engine_now_ms(engine));
    if (agent->state != before && agent->reason) {
        log_warning(agent->state == SCHEDULER_UNFIT ? "agent-unfit" : "agent-set-aside",
                    "agent=%s %s", agent->member.name, agent->reason);
    }
    if (agent->state != before && agent->traits) {
        job_advance_waiting(engine, agent->member.pool);
    }
}

static void set_traits(struct agent *agent, const struct doc *traits)
{
    doc_free(agent->traits);
    free(agent->platform);
    agent->traits = doc_share(traits);
    agent->platform =
        traits ? text_format("%s-%s", doc_text(traits, "os"), doc_text(traits, "arch")) : NULL;
    struct doc *hardware = doc_new_map();
    doc_update_only(hardware, traits, (const char *const[]){"cpu", "features", "cores", NULL});
    agent->hardware = hash_doc(hardware);
    doc_free(hardware);
}

static void add_agent(struct engine *engine, const struct member *member)
{
    struct agent *agent = memory_new(sizeof *agent);
    *agent = (struct agent){.member = *member, .state = SCHEDULER_OFFLINE};
    struct doc *stored = engine->local ? NULL : store_agent(engine->store, member->name);
    set_traits(agent, doc_get(stored, "traits"));
    agent->drained = doc_integer(stored, "drained", 0) != 0;
    agent->last_seen_ms = agent->stored_seen_ms = doc_integer(stored, "seen_ms", 0);
    doc_free(stored);
    table_put(&engine->agents, member->name, agent);
}

static void save_agent(struct engine *engine, const struct agent *agent)
{
    if (!engine->local) {
        store_save_agent(engine->store, agent->member.name, agent->traits, agent->drained);
    }
}

static void save_last_seen(struct engine *engine, struct agent *agent)
{
    if (!engine->local && agent->stored_seen_ms != agent->last_seen_ms) {
        store_save_agent_seen(engine->store, agent->member.name, agent->last_seen_ms);
        agent->stored_seen_ms = agent->last_seen_ms;
    }
}

void agents_save_last_seen(struct engine *engine)
{
    TABLE_EACH (entry, &engine->agents) {
        save_last_seen(engine, entry->value);
    }
}

static void free_agent(void *context)
{
    struct agent *agent = context;
    set_traits(agent, NULL);
    free(agent->reason);
    free(agent);
}

void agents_answer(struct engine *engine, struct agent *agent, struct doc *answer,
                   const struct error *error)
{
    struct callback callback = agent->asking;
    if (!callback.answer) {
        doc_free(answer);
        return;
    }
    agent->asking = (struct callback){0};
    scheduler_stop_asking(engine->scheduler, agent->member.name);
    callback.answer(callback.context, answer, error);
}

static void hang_up_on(struct engine *engine, struct agent *agent)
{
    agents_answer(engine, agent, NULL, &(struct error){.kind = ERROR_UNREACHABLE});
}

static void remove_agent(struct engine *engine, struct agent *agent)
{
    const char *name = agent->member.name;
    log_info("agent-revoked", "agent=%s", name);
    agents_answer(engine, agent, NULL, NULL);
    leases_give_back(engine, agent);
    scheduler_remove_agent(engine->scheduler, name, engine_now_ms(engine));
    health_forget(engine->health, name);
    store_forget_agent(engine->store, name);
    free_agent(table_remove(&engine->agents, name));
}

static void remove_revoked(struct engine *engine)
{
    struct doc *revoked = doc_new_list();
    TABLE_EACH (entry, &engine->agents) {
        const struct agent *agent = entry->value;
        const struct member *member = members_named(&engine->members, entry->key);
        /* With a replaced key it is the same machine, and stays drained if it was. */
        const char *key = agent->member.key.hex;
        if (!member || member->kind != MEMBER_AGENT ||
            !(text_equal(member->key.hex, key) || text_equal(member->old_key.hex, key))) {
            doc_add_text(revoked, entry->key);
        }
    }
    DOC_EACH (name, revoked) {
        remove_agent(engine, agents_find(engine, doc_as_text(name)));
    }
    doc_free(revoked);
}

void agents_follow_members(struct engine *engine)
{
    remove_revoked(engine);
    TABLE_EACH (entry, &engine->members.by_name) {
        const struct member *member = members_named(&engine->members, entry->key);
        if (!member || member->kind != MEMBER_AGENT) {
            continue;
        }
        if (!agents_find(engine, member->name)) {
            add_agent(engine, member);
        }
        struct agent *agent = agents_find(engine, member->name);
        agent->member = *member;
        agents_review(engine, agent);
    }
}

void agents_reread_keys(struct engine *engine)
{
    if (!engine->local && !engine_has_halted(engine) &&
        members_refresh(&engine->members, engine->folder)) {
        rights_log_keys(engine);
        agents_follow_members(engine);
    }
}

static void dismiss(struct engine *engine, struct agent *agent)
{
    struct doc *answer = doc_new_map();
    doc_set_flag(answer, "leave", true);
    agents_answer(engine, agent, answer, NULL);
}

void agents_tick(struct engine *engine)
{
    agents_reread_keys(engine);
    int64_t now_ms = engine_now_ms(engine);
    bool any_expired = false;
    TABLE_EACH (entry, &engine->agents) {
        struct agent *agent = entry->value;
        if (agent->last_seen_ms - agent->stored_seen_ms > SEEN_SAVE_MS) {
            save_last_seen(engine, agent);
        }
        any_expired |= agent->member.expires_ms && agent->member.expires_ms <= now_ms;
        if (agent->asking.answer && agent->dismissed) {
            dismiss(engine, agent);
        } else if (agent->asking.answer && now_ms - agent->asked_ms >= WIRE_HOLD_MS) {
            agents_answer(engine, agent, NULL, NULL);
        } else if (agent->seen_ms && !agent->task && now_ms - agent->seen_ms > SILENCE_MS) {
            agents_note_gone(engine, agent);
        }
    }
    if (any_expired) {
        remove_revoked(engine);
    }
}

void agents_clear(struct engine *engine)
{
    TABLE_EACH (entry, &engine->agents) {
        hang_up_on(engine, entry->value);
    }
    table_clear(&engine->agents, free_agent);
}

void agents_drain(struct engine *engine, struct agent *agent, bool drained)
{
    agent->drained = drained;
    if (!drained) {
        health_forget(engine->health, agent->member.name);
    }
    save_agent(engine, agent);
    agents_review(engine, agent);
}

void agents_note_seen(struct engine *engine, struct agent *agent)
{
    bool was_offline = agent->seen_ms == 0;
    agent->last_seen_ms = agent->seen_ms = engine_now_ms(engine);
    if (was_offline) {
        log_info("agent-online", "agent=%s pool=%s platform=%s version=%s", agent->member.name,
                 agent->member.pool, agent->platform ? agent->platform : "unknown",
                 doc_text_or(agent->traits, "version", "unknown"));
        agents_review(engine, agent);
    }
}

void agents_note_gone(struct engine *engine, struct agent *agent)
{
    hang_up_on(engine, agent);
    leases_give_back(engine, agent);
    if (agent->seen_ms) {
        log_info("agent-offline", "agent=%s", agent->member.name);
        agent->seen_ms = 0;
        save_last_seen(engine, agent);
        agents_review(engine, agent);
    }
}

static bool begin_session(struct engine *engine, struct agent *agent, const char *session,
                          struct error *error)
{
    if (!*session || strlen(session) >= AGENT_SESSION_BYTES) {
        return error_set(error, ERROR_INPUT, "the request has no valid `session`");
    }
    if (text_equal(session, agent->session)) {
        return true;
    }
    error_fill(error, ERROR_REFUSED,
               "another process has started with the key of %s; give each agent a key of its own",
               agent->member.name);
    if (text_equal(session, agent->old_session)) {
        return false;
    }
    agents_answer(engine, agent, NULL, error);
    if (agent->task && *agent->session) {
        leases_fault(engine, agent, "the agent was restarted");
    }
    memcpy(agent->old_session, agent->session, sizeof agent->old_session);
    snprintf(agent->session, sizeof agent->session, "%s", session);
    return true;
}

void agents_ask(struct engine *engine, struct agent *agent, const struct doc *request,
                struct callback callback)
{
    const struct doc *traits = doc_get(request, "traits");
    bool new_traits = !agent->traits || !doc_equal(traits, agent->traits);
    struct error error;
    if ((new_traits && !traits_check(traits, &error)) ||
        !begin_session(engine, agent, doc_text_or(request, "session", ""), &error)) {
        callback.answer(callback.context, NULL, &error);
        return;
    }
    hang_up_on(engine, agent);
    leases_give_back(engine, agent);
    if (new_traits) {
        set_traits(agent, traits);
        save_agent(engine, agent);
    }
    agents_note_seen(engine, agent);
    if (new_traits || agent->state != SCHEDULER_READY) {
        agents_review(engine, agent);
    }
    agent->asking = callback;
    agent->asked_ms = engine_now_ms(engine);
    scheduler_ask(engine->scheduler, agent->member.name, agent->asked_ms);
    if (agent->dismissed) {
        dismiss(engine, agent);
    }
}
