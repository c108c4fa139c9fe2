/* An observation is one thing that a job has learned. It is stored once and never changed, and a
 * job's state is a function of its observations. */
#ifndef COORDINATOR_MODEL_OBSERVATION_H
#define COORDINATOR_MODEL_OBSERVATION_H

#include "coordinator/model/task.h"

/* A second observation of one copy means that its artifact was pruned and made again. */
struct build_observation {
    struct build_ref ref;
    enum task_outcome outcome; /* Built, broken or timed out. */
    const char *content;       /* The hash of its files, if it was built. */
    const struct doc *installed;
    const char *builder; /* Where it was made; NULL if nothing is compiled. */
    int64_t made_ms;
    bool cached;          /* Another job paid for it. Its commit may lie outside the range. */
    bool stale;           /* It was made before this job began. */
    bool restart, remake; /* As in its task's spec. */
};

/* One metric of one benchmark, as a harness reports it. */
struct observed_series {
    const char *benchmark, *metric, *unit;
    bool higher_is_better;
    bool main;
    bool filters_parameters; /* The harness can select it by its parameters. */
};

/* A row of an alert: what it says of one benchmark. */
struct claim {
    const char *benchmark, *unit;
    const char *metric;  /* NULL means the main one. */
    const char *variant; /* Such as a Go package; or NULL. */
    bool partial;        /* Its name lacks the parameters. */
    bool has_direction, higher_is_better;
    double after, ratio; /* NaN where it does not say. */
};

/* The result borrows from the row. */
struct claim claim_decode(const struct doc *row);

struct claim_list {
    const struct claim **items;
    size_t count, capacity;
};

/* An observed series that a job has selected. */
struct series {
    const char *name;    /* Of its benchmark. */
    const char *subject; /* The same, as a sentence would call it. */
    size_t benchmark;    /* Its number within the job. */
    char *metric;
    char *unit; /* The first one seen; later values are converted to it. */
    bool higher_is_better;
    bool main;
    struct claim_list claims; /* Those that may be about it. */
};

enum launch_status {
    LAUNCH_OK,
    LAUNCH_SKIPPED,
    LAUNCH_FAILED,
    LAUNCH_TIMEOUT,
    LAUNCH_UNREADABLE,
    LAUNCH_WRONG_FORMAT,
};

const char *launch_status_name(enum launch_status status);

struct observed_launch {
    struct build_ref build;
    enum launch_status status;
    bool warmup;
    double seconds;
    const char *reason, *log; /* The agent's words, unless it is OK. Either may be NULL. */
    const double *values;     /* One for each series of its block; NaN where there is none. */
};

/* Why a job has given a commit up. */
enum failure_kind {
    FAILURE_NONE,
    FAILURE_BROKEN, /* It does not build. The rest are about launches. */
    FAILURE_SKIPPED,
    FAILURE_FAILS,
    FAILURE_TIMES_OUT,
    FAILURE_UNREADABLE,
    FAILURE_WRONG_FORMAT,
    FAILURE_NO_VALUES, /* It runs, but gives none of the selected series. */
};

struct commit_failure {
    enum failure_kind kind;
    char *reason, *log; /* The agent's words. Either may be NULL. */
};

/* An audit is what an agent saw when it watched a launch of each end. docs/protocol.md explains
 * each value. */

enum audit_finding {
    AUDIT_NOTHING,
    AUDIT_INSTALLED,
    AUDIT_WORK_TREE,
    AUDIT_COPY,
    AUDIT_SHARED,
    AUDIT_PROGRAM,
    AUDIT_ELSEWHERE,
};

struct audited_end {
    double first_seconds;
    /* A process that outlived the launch. */
    enum {
        BACKGROUND_NONE,
        BACKGROUND_IDLE,
        BACKGROUND_BUSY,
        BACKGROUND_ENDED
    } background;
    const char *background_name;
    double background_seconds;
    /* A launch after the warm-up, and what it used of the warm-up's files. */
    bool has_later, later_writes, writes_outside;
    enum {
        REUSES_UNKNOWN,
        REUSES_NOTHING,
        REUSES_CODE,
        REUSES_DATA
    } reuses;
    double later_seconds;
};

struct launch_audit {
    struct audited_end ends[2]; /* The baseline's and the compare's. */
    bool editable;              /* Python was kept from an editable install. */
    bool watched_files;
    enum audit_finding finding; /* What is wrong with the file at `path`. */
    const char *path;
    const char *differing; /* A file of their own that differs between the ends; or NULL. */
    const struct doc *work_tree_files;
    const char *runtime; /* What kind of code the compare runs; NULL if that is not known. */
};

/* The result borrows from `audit`, which may be NULL. */
struct launch_audit launch_audit_decode(const struct doc *audit);

/* Launches that ran one after the other on one machine. They end at the first that is not OK. */
struct block_observation {
    const char *host;
    enum task_purpose purpose;
    int64_t tag;
    const struct observed_series *series;
    size_t series_count;
    const struct observed_launch *launches;
    size_t launch_count;
    const struct doc *audit; /* What the agent saw of the ends' launches, or NULL. */
};

/* Profiles of two builds, made side by side. */
struct profile_observation {
    int64_t tag;
    const char *commits[2];
    const char *runtime, *profiler; /* Either may be NULL. */
    const struct doc *profiles[2];  /* Of one launch, encoded; NULL unless there are both. */
    double instructions[2];         /* Likewise, or NaN. */
};

enum observation_kind {
    OBSERVATION_BUILD,
    OBSERVATION_BLOCK,
    OBSERVATION_DIAGNOSIS,
    OBSERVATION_PROFILE,
    OBSERVATION_LISTING,
    OBSERVATION_SUSPECT, /* Another job of this repository has blamed the commit. */
    OBSERVATION_FATAL,   /* The harness cannot be set up. */
    OBSERVATION_UNKNOWN,
};

struct observation {
    enum observation_kind kind;
    const char *pool;         /* NULL for a suspect and a fatal one. */
    const char *agent;        /* Of a build or a block. */
    double seconds;           /* Likewise. */
    const char *reason, *log; /* Of a failed build or profile, or a fatal one. */
    struct build_observation build;
    struct block_observation block;
    struct profile_observation profile;
    const char *commit; /* Of a diagnosis or a suspect. */
    bool prebuilt;      /* A diagnosis or profiles are of prebuilt builds. */
    const char *output; /* Of a listing, an id on each line; or of a diagnosis, */
    bool ok;            /* and whether its command succeeded. */

    struct doc *stored; /* Its JSON, which holds the texts. NULL in one that is being filled in. */
};

/* The JSON that the store keeps. To change an observation, copy the struct, set members and encode
 * that. The caller frees it. */
struct doc *observation_encode(const struct observation *fields);

bool observation_is_of_prebuilt(const struct observation *observation);

/* Shares `stored`. */
struct observation *observation_decode(const struct doc *stored);
void observation_free(struct observation *observation);

#endif
