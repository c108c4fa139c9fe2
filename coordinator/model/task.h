/* A task spec is what a job asks of one agent: a build, a block of launches, a diagnosis, or
 * profiles. A task result is the agent's answer, as docs/protocol.md describes it. */
#ifndef COORDINATOR_MODEL_TASK_H
#define COORDINATOR_MODEL_TASK_H

#include "common/doc.h"

/* For the model's codecs. The position of `name` in a table of an enum's names, or `fallback`. */
size_t codec_find(const char *const *names, size_t count, const char *name, size_t fallback);
/* These set nothing for NULL and for false. */
void codec_set_text(struct doc *map, const char *key, const char *text);
void codec_set_flag(struct doc *map, const char *key, bool flag);

/* Names one build of a commit. */
struct build_ref {
    const char *commit;
    bool clean; /* True wherever the recipe is not incremental. */
    /* Numbers the commit's builds of this kind, failed ones too. It is part of the build's key. */
    int64_t copy;
    const char *shown; /* The commit that a person knows, if this one is made up; or NULL. */
    bool prebuilt;     /* It is fetched, and not built. */
};

/* Reads and writes `commit`, `clean`, `copy`, `shown` and `prebuilt`. The result borrows from the
 * map. */
struct build_ref build_ref_decode(const struct doc *map);
void build_ref_encode(const struct build_ref *build, struct doc *map);

enum task_kind {
    TASK_BUILD,
    TASK_MEASURE,
    TASK_DIAGNOSE,
    TASK_PROFILE,
    TASK_LIST, /* Of the commits that have prebuilt builds. */
};

const char *task_kind_name(enum task_kind kind);

/* Which part of a job a block of launches is for. */
enum task_purpose {
    PURPOSE_SEARCH,
    PURPOSE_CONFIRMATION,
    PURPOSE_REVERT,
    PURPOSE_COMPARISON,
    PURPOSE_CHECK,
};

const char *task_purpose_name(enum task_purpose purpose);
enum task_purpose task_purpose_parse(const char *name);

enum task_placement {
    PLACEMENT_ANYWHERE,
    PLACEMENT_PREFERRED,   /* On one of its hosts, unless that means a long wait. */
    PLACEMENT_WHILE_READY, /* On one of its hosts, unless none of them is ready. */
    PLACEMENT_ONLY,        /* On one of its hosts, however long that takes. */
};

/* How to profile; docs/protocol.md explains each member. */
struct profile_terms {
    const char *runtime; /* NULL if the agent is to find out. */
    double samples, launch_seconds, seconds;
    bool exact, may_emulate, counts, may_emulate_to_count;
};

struct task_spec {
    enum task_kind kind;
    const char *pool;
    double seconds; /* An estimate for the scheduler, or 0. */

    /* For a build. */
    struct build_ref build;
    const char *builder; /* Where it is to be made, or NULL. */
    bool remake;         /* It is built again only to match another commit's builder. */
    bool restart; /* The job starts over with it, and its family's cached builds are forgotten. */
    bool again;   /* It replaces an artifact that was pruned. The engine asks for it, not a plan. */

    /* For the other kinds, which run only what has been built. */
    const struct build_ref *builds;
    size_t build_count;
    /* Exact names, or {glob} until names are known; empty for all. See results/filter.h. */
    const struct doc *benchmarks;

    /* For a measurement. */
    const size_t *order; /* A position in `builds` for each launch. */
    size_t launch_count;
    enum task_purpose purpose;
    int64_t tag;
    enum task_placement placement;
    const char *const *hosts; /* The best first. */
    size_t host_count;

    /* For profiles, which have a `tag` and a placement too. Only the agent reads it back. */
    struct profile_terms profile;

    struct doc *stored; /* Its JSON, which holds the texts. NULL in one that is being filled in. */
};

/* A spec that owns copies of all that `fields` points to. It is never changed afterwards. */
struct task_spec *task_spec_new(const struct task_spec *fields);
/* Shares `stored`, so this is also a cheap way to copy a spec for another thread. */
struct task_spec *task_spec_decode(const struct doc *stored);
void task_spec_free(struct task_spec *spec);

enum task_outcome {
    OUTCOME_FAULT, /* The machine's, or an outcome that this version does not know. */
    OUTCOME_BUILT,
    OUTCOME_BROKEN,
    OUTCOME_TIMEOUT, /* Of a build. */
    OUTCOME_MEASURED,
    OUTCOME_HARNESS_FAILED,
};

const char *task_outcome_name(enum task_outcome outcome);
enum task_outcome task_outcome_parse(const char *name);

/* It comes from outside, so any text may be NULL. */
struct task_result {
    int64_t task, attempt;
    enum task_outcome outcome;
    double seconds; /* Kept between 0 and 100 days. */
    const char *reason;
    bool killed;
    const char *artifact, *content; /* Of a build: its blob, and the hash of its files. */
    const struct doc *installed;    /* What a build wrote outside its folder. */
    const struct doc *launches;     /* For results_read_launches. */
    const char *bundle;             /* The blob that holds their outputs, if they were large. */
    const struct doc *audit;
    const char *runtime; /* Of profiles. */
};

/* The result borrows from the message. */
struct task_result task_result_decode(const struct doc *message);

#endif
