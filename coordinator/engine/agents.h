/* The enrolled agents: what they are, whether they are there, and what they hold. */
#ifndef COORDINATOR_ENGINE_AGENTS_H
#define COORDINATOR_ENGINE_AGENTS_H

#include "coordinator/engine/state.h"
#include "coordinator/model/traits.h"

enum {
    AGENT_SESSION_BYTES = 80
};

struct agent {
    struct member member;
    struct traits traits;
    enum scheduler_state state;
    char *reason; /* Why it is unfit or set aside; otherwise NULL. */
    bool drained;
    bool dismissed;       /* Set it to have the agent leave when it is next idle. */
    int64_t seen_ms;      /* 0 while it is offline. */
    int64_t last_seen_ms; /* Outlasts that, and restarts. 0 if it has never connected. */
    int64_t stored_seen_ms;
    int64_t cache_bytes; /* As it last said. */
    struct task *task;

    char session[AGENT_SESSION_BYTES];
    char old_session[AGENT_SESSION_BYTES];
    struct callback asking; /* `answer` is NULL unless it waits for a task. */
    int64_t asked_ms;
};

/* agents.c: their states. */

struct agent *agents_find(const struct engine *engine, const char *name);

/* Works out `state` again and tells the scheduler. */
void agents_review(struct engine *engine, struct agent *agent);
void agents_note_seen(struct engine *engine, struct agent *agent);

/* Takes the answer. Does nothing more unless the agent is asking. */
void agents_answer(struct engine *engine, struct agent *agent, struct doc *answer,
                   const struct error *error);

/* An agent of the most common kind among those that are ready, or failing that, among the rest.
 * NULL if none has connected yet. A NULL `platform` means any. */
const struct agent *agents_typical(const struct engine *engine, const char *pool,
                                   enum scheduler_kind role, const char *platform);
const char *agents_likely_os(const struct engine *engine, const char *pool);

/* Adds to the list up to 12 hosts that could measure for the binding now, one of each kind of
 * hardware first. Gives whether there are several kinds. */
bool agents_list_hosts(const struct job *job, const struct pool_binding *binding,
                       struct doc *hosts);

/* sessions.c: their coming and going, which takes back their leases. */

/* Looks for new and revoked keys now, rather than at the next tick. */
void agents_reread_keys(struct engine *engine);

/* Makes the agents match engine->members and the settings. */
void agents_follow_members(struct engine *engine);
void agents_tick(struct engine *engine);
void agents_save_last_seen(struct engine *engine);
void agents_clear(struct engine *engine);

/* A drained agent finishes its task and gets no other. Undoing also forgives its faults. */
void agents_drain(struct engine *engine, struct agent *agent, bool drained);

/* The request `next`, which gives up any lease. */
void agents_ask(struct engine *engine, struct agent *agent, const struct doc *request,
                struct callback callback);

/* It has left, or cannot be reached; its task goes elsewhere. */
void agents_note_gone(struct engine *engine, struct agent *agent);

/* Ends the leases that were not renewed in time, and takes their agents to be gone. */
void agents_expire_leases(struct engine *engine);

#endif
