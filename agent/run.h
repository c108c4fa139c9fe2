/* A build's run folder, and what is known of it. It is kept for one command only, so that one
 * job's launches cannot alter what another job measures. */
#ifndef AGENT_RUN_H
#define AGENT_RUN_H

#include "agent/accesses.h"
#include "agent/snapshot.h"
#include "agent/task.h"
#include "common/doc.h"
#include "common/hash.h"

/* What a launch after the warm-up does with the files that the warm-up wrote. */
enum reuse {
    REUSE_UNKNOWN,
    REUSE_REWRITES, /* It writes them all anew. */
    REUSE_NOTHING,
    REUSE_DATA,
    REUSE_CODE,
};

/* Kept from one task to the next, as it is in memory. */
struct run_notes {
    bool warm;                /* Its snapshot is the state in which measured launches start. */
    struct hash batches;      /* With which it was warmed up. */
    struct hash imports;      /* The editable_state in which it was. */
    bool leaves_state;        /* A launch after the warm-up has changed the folder, */
    bool writes_outside;      /* or a file elsewhere. */
    bool examined;            /* A launch was to be watched, */
    bool watched;             /* and could be. */
    double first_seconds;     /* Of that launch. */
    double shortest_seconds;  /* Of its measured launches; 0 before the first. */
    double rewatched_seconds; /* Of a watched launch after the warm-up, or 0. */
    size_t warmup_files;      /* That the warm-up wrote in the folder, */
    size_t outside_files;     /* and elsewhere. */
    enum reuse reuse;
    struct background background;
};

struct run {
    struct task *task;
    const struct doc *build;
    const char *slot;
    char *folder;
    struct snapshot *snapshot;
    struct run_notes notes;
    bool spoiled; /* It is removed when it is closed. */
};

/* Unpacks the build unless its folder is warm. Adds to a map, as keys, the work folders whose
 * checkout the artifacts name. A run that failed to open must be closed too. */
bool run_open(struct run *run, struct task *task, const struct doc *build, struct doc *checkouts,
              struct error *error);
void run_close(struct run *run);

/* Unpacks it again, and forgets all about it. */
bool run_reset(struct run *run, struct error *error);

/* Makes the folder's present state the one that run_restore brings back. */
bool run_keep_warmup(struct run *run, struct error *error);
bool run_restore(struct run *run, struct error *error);

/* After the first watched launch, and after one that follows the warm-up. */
bool run_note_accesses(struct run *run, const struct accesses *accesses, struct error *error);
bool run_note_reuse(struct run *run, const struct accesses *accesses, struct error *error);

/* Whether the warm-up wrote files, and took far longer than the launches after it. */
bool run_warmup_dominates(const struct run *run);

/* As profile_runtime; NULL if no launch was watched. */
const char *run_runtime(const struct run *run, const char *differing);

/* The `audit` of docs/protocol.md, which the caller frees. NULL on failure. */
struct doc *run_audit(struct run *baseline, struct run *compare, struct error *error);

/* Where the code came from that the launches of a range's two ends ran. */

struct origins_end {
    const char *folder;          /* Its run folder. */
    const struct doc *files;     /* From accesses_of_launch. */
    const struct doc *installed; /* As its build reported it, or NULL. */
};

/* Gives the `files` of an audit, as in docs/protocol.md. `work_tree` may be NULL. The caller frees
 * it. */
struct doc *origins_compare(const struct origins_end ends[2], const char *work_tree);

#endif
