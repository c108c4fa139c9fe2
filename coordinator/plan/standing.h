/* How one commit stands on one pool: what is built of it, and whether it can be measured. */
#ifndef COORDINATOR_PLAN_STANDING_H
#define COORDINATOR_PLAN_STANDING_H

#include "coordinator/history/commit_id.h"
#include "coordinator/plan/provenance.h"

enum {
    /* Of one commit, to match another's build. A machine may be gone, or unable to make it. */
    STANDING_MAX_REMAKES = 3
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

struct clean_build {
    char *content;
    char *builder;
    int64_t time;
    size_t since_note; /* Earlier notes are of a build that this one has replaced. */
    size_t remakes;    /* Failed ones too. */
};

struct standing {
    struct commit_id commit;
    bool built_clean, built_incrementally;
    struct clean_build clean;
    bool needs_clean;     /* Its incremental build failed, which stale outputs may have caused. */
    bool believed_broken; /* For that alone, with no clean build tried. */
    char *content;        /* The hash of its latest artifacts. */
    bool launched;        /* A launch that counts has ended well. */
    bool measured;        /* And gave a value. */
    size_t successes, failures, failures_in_a_row;
    enum trouble trouble; /* Set when it is given up, */
    char *reason, *log;   /* with the agent's words. */
    struct doc *diagnosis;
};

struct standing *standing_new(const char *commit);
void standing_free(void *item);

/* `words` is the fact or launch with the agent's `reason` and `log`. */
void standing_give_up(struct standing *standing, enum trouble trouble, const struct doc *words);
bool standing_has_had_its_tries(const struct standing *standing);

/* Takes in a build that ended well. Tells whether its artifacts are new. */
bool standing_add_build(struct standing *standing, const struct doc *fact, bool clean);

struct provenance standing_provenance(const struct standing *standing); /* Of its clean build. */

/* Of two commits with clean builds, the one to build again so that they match; or NULL. */
const struct standing *standing_to_remake(const struct standing *one, const struct standing *other);

#endif
