/* Keeps the lease on the task under way alive, from a thread and a connection of its own, so that
 * no amount of work or traffic can starve it. A process has one. */
#ifndef AGENT_LEASE_H
#define AGENT_LEASE_H

#include "common/doc.h"
#include "common/key.h"

/* `end_ms` is the steady time at which the agent must leave, or 0. */
bool lease_start(const struct key_file *key, int64_t end_ms, struct error *error);
void lease_finish(void);

void lease_begin(const struct doc *message);
void lease_end(void);

/* Output whose latest lines go along with each renewal. */
void lease_add_log(const char *bytes, size_t size);

/* Which launch the task is at; that goes along too. */
PRINTF_LIKE(1) void lease_set_step(const char *format, ...);

/* Whether work should stop: the lease is lost, or the agent is leaving. */
bool lease_interrupted(void);

/* The end of a stream, in bounded memory. Start from {.limit_bytes = ...}. */

struct tail {
    size_t limit_bytes;
    struct buffer kept; /* Up to twice the limit, so that adding stays cheap. */
};

void tail_add(struct tail *tail, const char *bytes, size_t size);

/* What fits the limit, from the start of a line if it had to be cut. The caller frees it. */
struct doc *tail_text(const struct tail *tail);

void tail_clear(struct tail *tail);

#endif
