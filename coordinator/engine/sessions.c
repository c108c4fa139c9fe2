/* Agents are enrolled and revoked, connect and fall silent. */
#include <stdio.h>
#include <string.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/wire.h"
#include "coordinator/config/members/acts.h"
#include "coordinator/engine/leases.h"
#include "coordinator/store/accounts.h"
#include "coordinator/store/agents.h"

enum {
    /* Between an answer and the next request, an agent may be tidying its caches. */
    SILENCE_MS = 2 * WIRE_HOLD_MS,
    /* A crash loses at most this much of when an agent was last seen. */
    SEEN_SAVE_MS = 60 * 1000,
};

static void add_agent(struct engine *engine, const struct member *member)
{
    struct stored_agent stored = engine->policy.enrolls_agents
                                     ? store_load_agent(engine->store, member->name)
                                     : (struct stored_agent){0};
    struct agent *agent = memory_new(sizeof *agent);
    *agent = (struct agent){.member = *member,
                            .state = SCHEDULER_OFFLINE,
                            .drained = stored.drained,
                            .last_seen_ms = stored.seen_ms,
                            .stored_seen_ms = stored.seen_ms};
    traits_set(&agent->traits, stored.traits);
    doc_free(stored.traits);
    table_put(&engine->agents, member->name, agent);
}

static void save_agent(struct engine *engine, const struct agent *agent)
{
    if (engine->policy.enrolls_agents) {
        store_save_agent(engine->store, agent->member.name, agent->traits.stored, agent->drained);
    }
}

static void save_last_seen(struct engine *engine, struct agent *agent)
{
    if (engine->policy.enrolls_agents && agent->stored_seen_ms != agent->last_seen_ms) {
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
    traits_set(&agent->traits, NULL);
    free(agent->reason);
    free(agent);
}

static void hang_up_on(struct engine *engine, struct agent *agent)
{
    agents_answer(engine, agent, NULL, &(struct error){.kind = ERROR_UNREACHABLE});
}

void agents_clear(struct engine *engine)
{
    TABLE_EACH (entry, &engine->agents) {
        hang_up_on(engine, entry->value);
    }
    table_clear(&engine->agents, free_agent);
}

static void remove_revoked(struct engine *engine)
{
    struct table revoked = {0};
    TABLE_EACH (entry, &engine->agents) {
        const struct member *member = members_named(&engine->members, entry->key);
        /* With a replaced key it is the same machine, and stays drained if it was. */
        const char *key = ((struct agent *)entry->value)->member.key.hex;
        if (!member || member->kind != MEMBER_AGENT ||
            !(text_equal(member->key.hex, key) || text_equal(member->old_key.hex, key))) {
            table_put(&revoked, entry->key, entry->value);
        }
    }
    TABLE_EACH (entry, &revoked) {
        log_info("agent-revoked", "agent=%s", entry->key);
        agents_answer(engine, entry->value, NULL, NULL);
        leases_give_back(entry->value);
        scheduler_remove_agent(engine->scheduler, entry->key, engine_now_ms(engine));
        health_forget(engine->health, entry->key);
        store_forget_agent(engine->store, entry->key);
        table_remove(&engine->agents, entry->key);
    }
    table_clear(&revoked, free_agent);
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

struct logged_acts {
    struct engine *engine;
    struct doc *acts;
};

static void remove_act_files(void *context, bool saved)
{
    struct logged_acts *logged = context;
    if (saved) {
        acts_remove(logged->engine->folder, logged->acts);
    }
    doc_free(logged->acts);
    free(logged);
}

void agents_reread_keys(struct engine *engine)
{
    if (!engine->policy.enrolls_agents || engine->halted ||
        !members_refresh(&engine->members, engine->folder)) {
        return;
    }
    /* The commands that enrol and revoke leave a file for each act, which goes into the log. */
    struct logged_acts logged = {engine, acts_waiting(engine->folder)};
    DOC_EACH (act, logged.acts) {
        store_add_key_act(engine->store, act);
    }
    engine_when_saved(engine, remove_act_files, memory_copy(&logged, sizeof logged));
    agents_follow_members(engine);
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

void agents_drain(struct engine *engine, struct agent *agent, bool drained)
{
    agent->drained = drained;
    if (!drained) {
        health_forget(engine->health, agent->member.name);
    }
    save_agent(engine, agent);
    agents_review(engine, agent);
}

void agents_note_gone(struct engine *engine, struct agent *agent)
{
    hang_up_on(engine, agent);
    leases_give_back(agent);
    if (agent->seen_ms) {
        log_info("agent-offline", "agent=%s", agent->member.name);
        agent->seen_ms = 0;
        save_last_seen(engine, agent);
        agents_review(engine, agent);
    }
}

void agents_expire_leases(struct engine *engine)
{
    int64_t now_ms = engine_now_ms(engine);
    for (struct scheduler_lease lease; scheduler_expire(engine->scheduler, now_ms, &lease);) {
        struct agent *agent = agents_find(engine, lease.agent);
        if (agent) {
            leases_fault(agent, "the agent stopped answering");
            agents_note_gone(engine, agent);
        }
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
    if (*agent->session) {
        leases_fault(agent, "the agent was restarted");
    }
    memcpy(agent->old_session, agent->session, sizeof agent->old_session);
    snprintf(agent->session, sizeof agent->session, "%s", session);
    return true;
}

void agents_ask(struct engine *engine, struct agent *agent, const struct doc *request,
                struct callback callback)
{
    const struct doc *traits = doc_get(request, "traits");
    bool new_traits = !agent->traits.stored || !doc_equal(traits, agent->traits.stored);
    struct error error;
    if ((new_traits && !traits_check(traits, &error)) ||
        !begin_session(engine, agent, doc_text_or(request, "session", ""), &error)) {
        callback.answer(callback.context, NULL, &error);
        return;
    }
    hang_up_on(engine, agent);
    leases_give_back(agent);
    if (new_traits) {
        traits_set(&agent->traits, traits);
        save_agent(engine, agent);
    }
    agents_note_seen(engine, agent);
    if (new_traits || agent->state != SCHEDULER_READY) {
        agents_review(engine, agent);
    }
    agent->cache_bytes = doc_integer(request, "cache_bytes", 0);
    agent->asking = callback;
    agent->asked_ms = engine_now_ms(engine);
    scheduler_ask(engine->scheduler, agent->member.name, agent->asked_ms);
    if (agent->dismissed) {
        dismiss(engine, agent);
    }
}
