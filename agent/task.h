/* A task under way. Throughout the agent, a function that works on one fails with ERROR_STALE if
 * it was interrupted; any other failure that reaches the top is reported as a fault of this
 * machine. What is wrong with a commit is an outcome instead. */
#ifndef AGENT_TASK_H
#define AGENT_TASK_H

#include "agent/cache.h"
#include "agent/lease.h"
#include "common/archive.h"
#include "common/link.h"

/* Slots are named by this much of a hash, since Windows tools choke on long paths. */
enum {
    TASK_SLOT_DIGITS = 20
};

struct task {
    const struct doc *message; /* As in docs/protocol.md. */
    struct link *link;
    struct cache *cache;
    const struct doc *environment; /* The agent's own. */
    bool preemptible;      /* The machine is borrowed, and may be taken back at any moment. */
    bool killed;           /* One of its commands was, from outside. */
    char *harness;         /* Its folder, once it is set up; or NULL. */
    double waited_seconds; /* For another agent of this machine, which is no cost of the task. */
    struct doc *result;
    struct buffer data;
};

/* `reason` may be NULL. */
void task_end(struct task *task, const char *outcome, const char *reason);
void task_clear(struct task *task);

struct archive_limits task_archive_limits(void);

/* Opens the slot that `key` names. NULL on failure. */
const char *task_open_slot(struct task *task, enum shelf shelf, const struct doc *key,
                           struct error *error);

/* Downloads a blob unless it is here, and gives its path. NULL on failure. */
const char *task_fetch(struct task *task, const char *hash, struct error *error);

/* Lays an archive over a folder; nothing if `hash` is NULL. ERROR_INPUT if the two clash. */
bool task_unpack(struct task *task, const char *hash, const char *folder, struct error *error);

/* Makes a draft (common/blobs.h) a blob, uploads it, and names it in the result under `key`. */
bool task_deliver(struct task *task, const char *draft, const char *key, struct error *error);

/* A small file that need not survive a power cut. */
bool task_write_file(const char *folder, const char *name, const char *text, struct error *error);
bool task_write_doc(const char *folder, const char *name, const struct doc *doc,
                    struct error *error);
struct doc *task_read_doc(const char *folder, const char *name, struct error *error); /* Or NULL. */

/* Sets task->harness if the task has one, or ends the task as `harness-failed`. A harness is a
 * second repository, which each agent checks out and sets up once. */
bool harness_prepare(struct task *task, struct error *error);

/* Checks out, builds, packs the artifacts, and puts the checkout out of reach. */
bool build_perform(struct task *task, struct error *error);

/* Puts what the task's `install` makes into a checkout, from the cache if the files that it reads
 * are the same as before. ERROR_INPUT if the command fails, whose log is then the task's data. */
bool install_perform(struct task *task, const char *folder, struct error *error);

/* Fetches a commit's prebuilt artifacts; and lists the commits that have any. */
bool fetch_perform(struct task *task, struct error *error);
bool list_perform(struct task *task, struct error *error);

/* Performs the launches of a task that measures, diagnoses or profiles. */
bool measure_perform(struct task *task, struct error *error);

#endif
