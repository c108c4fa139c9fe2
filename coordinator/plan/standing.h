/* How one commit stands on one pool: what is built of it, and whether it can be measured. */
#ifndef COORDINATOR_PLAN_STANDING_H
#define COORDINATOR_PLAN_STANDING_H

#include "common/doc.h"
#include "coordinator/history/commit_id.h"

enum {
    /* Of one commit, to match another's build. A machine may be gone, or unable to make it. */
    STANDING_MAX_REMAKES = 3,
    STANDING_MATCH_MS = 24 * 3600 * 1000,
};

enum trouble {
    TROUBLE_NONE,
    TROUBLE_BROKEN, /* It does not build. The rest are about launches. */
    TROUBLE_SKIPPED,
    TROUBLE_FAILS,
    TROUBLE_TIMES_OUT,
    TROUBLE_UNREADABLE,
    TROUBLE_WRONG_FORMAT,
    TROUBLE_NO_VALUES, /* It runs, but gives none of the selected series. */
};

/* A build that ended well. */
struct build {
    int64_t copy;
    bool clean;
    char *content; /* The hash of its artifacts. */
    char *builder; /* NULL where nothing is compiled. */
    int64_t made_ms;
    bool stale; /* Made before this job began. */
};

/* One commit's builds of one kind: clean or incremental. */
struct build_list {
    struct build **made; /* Oldest first. */
    size_t count, capacity;
    size_t failures;
    int64_t next_copy;
};

struct standing {
    struct commit_id commit;
    struct build_list clean, incremental;
    bool built_clean;
    size_t remakes; /* Builds wished for to match another commit's, failed ones too. */
    bool launched;  /* A launch that counts has ended well. */
    bool measured;  /* And gave a value. */
    size_t successes, failures, failures_in_a_row; /* Of launches. */
    size_t starts, timeouts;                       /* Of all launches, warm-ups too. */
    enum trouble trouble;                          /* Set when it is given up, */
    char *reason, *log;                            /* with the agent's words. */
    struct doc *diagnosis;
};

struct standing *standing_new(const char *commit);
void standing_free(void *item);

/* Forgets all but the numbers of the copies that have been used. */
void standing_reset(struct standing *standing);

/* `words` is the fact or launch with the agent's `reason` and `log`. */
void standing_give_up(struct standing *standing, enum trouble trouble, const struct doc *words);
bool standing_has_had_its_tries(const struct standing *standing);

/* Takes in a build that ended well. Gives NULL if it was known already. */
const struct build *standing_add_build(struct standing *standing, const struct doc *fact,
                                       bool clean);

/* The newest build of that kind, or the newest with that number; NULL if there is none. */
const struct build *standing_newest(const struct standing *standing, bool clean);
const struct build *standing_copy(const struct standing *standing, bool clean, int64_t copy);

/* Its newest clean build, or else its newest incremental one, or NULL. */
const struct build *standing_best(const struct standing *standing);

/* It has no build, and its failures may yet be chance or stale outputs: there has been only one, or
 * none of a clean build. */
bool standing_deserves_retry(const struct standing *standing);

/* Whether they were made in one place at about one time. Others may differ by the machine's
 * libraries or CPU, or by what was downloaded, and not by their commits. */
bool standing_builds_match(const struct build *one, const struct build *other);

/* Of two commits with clean builds, the one to build again so that they match; or NULL. */
const struct standing *standing_to_remake(const struct standing *one, const struct standing *other);

#endif
