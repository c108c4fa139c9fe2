/* Runs a plan against a made-up lab, in which a function says what each launch gives. */
#ifndef TESTS_JOBS_REHEARSAL_H
#define TESTS_JOBS_REHEARSAL_H

#include "common/doc.h"
#include "common/random.h"
#include "coordinator/model/plan.h"
#include "tests/support/repository.h"

enum {
    REHEARSAL_COMMITS = 40,
    REHEARSAL_MAX_COMMITS = 256,
    REHEARSAL_CULPRIT = 17,
    REHEARSAL_SERIES = 3, /* parse (time, then memory), and dump. */
};

struct rehearsed_build {
    int commit; /* Its number. */
    int copy;
    int serial; /* Counts the builds of all commits, from 0. */
    bool clean;
    bool broken;
    /* Multiplies parse's time in its launches, and goes into its content hash. It is 1 at first. */
    double factor;
    struct random *random;
};

struct rehearsed_launch {
    int commit; /* Its number. */
    int count;  /* Of the launches of this commit, this one included. */
    const char *pool;
    int host; /* Its number, from 0. */
    struct random *random;
    const char *status; /* "ok" at first. */
    double
        values[REHEARSAL_SERIES]; /* 100 at first, but 150 for parse's time from the culprit on. */
};

struct rehearsal {
    /* To be set; each may be left out. The texts are JSON for json_of. */
    const char *kind, *options, *recipe, *pools;
    void (*launch)(struct rehearsed_launch *launch);
    void (*build)(struct rehearsed_build *build);
    bool (*breaks)(int commit, bool clean);
    int hosts;   /* They are named h0, h1 and so on, and take turns unless a task spec names one. */
    int commits; /* In place of REHEARSAL_COMMITS. */
    int alike_from; /* This commit and all later ones have the same artifacts. */
    int width;
    /* Where a build is made. `wanted` is the plan's task spec, or NULL. */
    const char *(*builder)(int commit, const char *wanted);
    int suspect;
    double noise;
    double prepare_seconds;     /* What each launch costs beside its own second. */
    bool restarts;              /* The plan is made anew for every turn. */
    size_t stop_at_observation; /* The job is cancelled once it has so many. */
    bool same_ends;
    struct repository *repository; /* One of `commits` commits, in place of a plain line. */

    /* Kept from one run to the next, as by a store. */
    struct doc *observations;
    struct doc *task_specs;
    struct job_progress progress; /* The latest of a search. */
    int launches[REHEARSAL_MAX_COMMITS + 1];
    /* A build's round is one more than the latest that had ended when it was asked for. */
    int64_t rounds;
    int builds, blocks;
    double spent_seconds;
    struct random random;
};

/* Gives the report. All that it makes lives as long as the process. */
const struct doc *rehearse(struct rehearsal *rehearsal);

/* Makes what was built so far the cache of a new job. */
void rehearsal_begin_next_job(struct rehearsal *rehearsal);

size_t rehearsal_count_builds(const struct rehearsal *rehearsal);

#endif
