/* What must hold of a coordinator at every step. It is judged from outside, by the requests that
 * reach it, the answers that leave it, and what it has committed to its store. */
#ifndef TESTS_SIM_INVARIANTS_H
#define TESTS_SIM_INVARIANTS_H

#include "coordinator/config/members/members.h"
#include "coordinator/store/store.h"

enum {
    INVARIANTS_AGENTS = 6,
    INVARIANTS_LEASE_MS = 10 * 1000,
};

struct observed_agent {
    struct member member;
    const char *host;

    struct doc *lease;  /* Its stored task, or NULL. */
    int64_t granted_ms; /* Of that lease. */
    int64_t renewed_ms;
    bool let_go;      /* It has asked for another task or sent a result, so the lease may end. */
    int open_asks;    /* Requests for a task that the coordinator has not answered yet. */
    bool has_faulted; /* Then it may rightly be set aside. */
    int64_t idle_ms;  /* Since when it could have been working; 0 if it could not. */
};

/* Start from {0}, and set `settings` and each agent's `member` and `host`. */
struct invariants {
    const struct doc *settings;
    struct observed_agent agents[INVARIANTS_AGENTS];
    int64_t now_ms;
    const char *broken; /* The first invariant that did not hold. */
    int64_t expiries;

    struct store *disk; /* A connection of its own, which sees only what is committed. */
    int64_t version;
    struct doc *tasks;
    struct doc *attempts; /* The latest of each task. */
    struct doc *reported; /* The leases whose holder has sent a result. */
    int64_t leased_ms;
};

void invariants_require(struct invariants *invariants, bool holds, const char *invariant);
void invariants_clear(struct invariants *invariants);

/* A coordinator has opened the folder. */
void invariants_note_start(struct invariants *invariants, const char *folder);

/* An agent's request arrives. Gives whether it names the lease that the agent holds. */
bool invariants_note_request(struct invariants *invariants, int agent, const char *type,
                             const struct doc *request);

/* Its answer leaves: `answer`, or else an error of that kind. */
void invariants_note_answer(struct invariants *invariants, int agent, const char *type,
                            const struct doc *request, bool held, const struct doc *answer,
                            enum error_kind error);

/* After each turn of a coordinator that is running, and once all its jobs have ended. */
void invariants_check_turn(struct invariants *invariants);
void invariants_check_end(struct invariants *invariants);

/* The number that a query gives, from what is committed. */
PRINTF_LIKE(2) int64_t invariants_count(struct invariants *invariants, const char *format, ...);

#endif
