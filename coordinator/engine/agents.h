/* The enrolled agents: what they are, whether they are there, and what they hold. */
#ifndef COORDINATOR_ENGINE_AGENTS_H
#define COORDINATOR_ENGINE_AGENTS_H

#include "common/hash.h"
#include "coordinator/engine/engine.h"

enum {
    AGENT_SESSION_BYTES = 80
};

struct agent {
    struct member member;
    struct doc *traits;   /* As in docs/protocol.md; NULL until it has connected once. */
    char *platform;       /* "linux-x64"; likewise. */
    struct hash hardware; /* Of its CPU's name, features and cores. */
    enum scheduler_state state;
    char *reason; /* Why it is unfit or set aside; otherwise NULL. */
    bool drained;
    bool dismissed;       /* Set it to have the agent leave when it is next idle. */
    int64_t seen_ms;      /* 0 while it is offline. */
    int64_t last_seen_ms; /* Outlasts that, and restarts. 0 if it has never connected. */
    int64_t stored_seen_ms;
    struct task *task;

    char session[AGENT_SESSION_BYTES];
    char old_session[AGENT_SESSION_BYTES];
    struct callback asking; /* `answer` is NULL unless it waits for a task. */
    int64_t asked_ms;
};

struct agent *agents_find(const struct engine *engine, const char *name);

/* Looks for new and revoked keys now, rather than at the next tick. */
void agents_reread_keys(struct engine *engine);

/* Makes the agents match engine->members and the settings. */
void agents_follow_members(struct engine *engine);
void agents_tick(struct engine *engine);
void agents_save_last_seen(struct engine *engine);
void agents_clear(struct engine *engine);

/* Works out `state` again and tells the scheduler. */
void agents_review(struct engine *engine, struct agent *agent);

/* A drained agent finishes its task and gets no other. Undoing also forgives its faults. */
void agents_drain(struct engine *engine, struct agent *agent, bool drained);

/* The request `next`, which gives up any lease. */
void agents_ask(struct engine *engine, struct agent *agent, const struct doc *request,
                struct callback callback);
/* Takes the answer. Does nothing more unless the agent is asking. */
void agents_answer(struct engine *engine, struct agent *agent, struct doc *answer,
                   const struct error *error);

void agents_note_seen(struct engine *engine, struct agent *agent);
/* It has left, or cannot be reached; its task goes elsewhere. */
void agents_note_gone(struct engine *engine, struct agent *agent);

#endif
