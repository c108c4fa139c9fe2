/* Runs one of a recipe's commands: its variables, its placeholders, its log, and whose fault it is
 * when it fails. */
#ifndef AGENT_COMMAND_H
#define AGENT_COMMAND_H

#include "agent/accesses.h"
#include "agent/lease.h"
#include "agent/task.h"

enum {
    COMMAND_LOG_BYTES = 64 << 10,
    COMMAND_QUOTED_BYTES = 300, /* Of its log, in an error's message. */
    COMMAND_SKIP_CODE = 125,    /* As for `git bisect run`. */
};

struct command {
    /* In. Of the task or its harness: `env`, `workdir` and `timeout_seconds`. */
    const struct doc *settings;
    const struct doc *words; /* Text, or a list with placeholders. */
    const char *folder;
    const char *commit;
    const struct doc *batch;  /* {benchmarks, filter}; NULL for all. */
    const struct doc *prefix; /* A program and its arguments to run the command under, or NULL. */
    bool measured;            /* A launch, whose stdout stays apart from its stderr. */
    bool in_run_folder;       /* A launch or a diagnosis. */
    bool uncached;            /* Compilers get none of the caches that outlive a build. */
    bool count_instructions;
    enum watch watch;
    struct accesses *accesses; /* Gets what the watch sees, unless NULL. */
    bool lingers;              /* As in struct process. */
    size_t out_limit_bytes;    /* How much of the start of stdout to keep. */
    bool needs_whole_out;      /* More than that ends the command, with ERROR_INPUT. */

    /* Out. */
    struct ending ending;
    bool disturbed; /* Watching it made it fail. Run it again; it will not be watched this time. */
    struct buffer out;
    bool out_was_cut;
    struct tail log;
};

/* Fails if the machine is to blame, or the task was interrupted. */
bool command_run(struct task *task, struct command *command, struct error *error);
void command_clear(struct command *command);

bool command_succeeded(const struct command *command);

/* "SUBJECT exited with code 2", with advice if the log suggests any. The caller frees it. */
char *command_explain(const struct command *command, const char *subject);

/* The last bytes of its log. The caller frees it. */
char *command_log_end(const struct command *command, size_t most_bytes);

/* Ends the task with the command's log as its data, and with the explanation if it failed. */
void command_end_task(struct task *task, const struct command *command, const char *outcome,
                      const char *subject);

/* Where commands with these settings start, within a checkout or a run. The caller frees it. */
char *command_start_folder(const struct doc *settings, const char *folder);

/* Runs the recipe's `prepare`, if it has one, ahead of a launch. ERROR_INPUT if it fails. */
bool command_prepare(struct task *task, const struct command *launch, struct error *error);

/* What the commands of this task inherit. The caller frees it. */
struct doc *command_environment(const struct task *task, const struct doc *settings);

/* Whether `test FLAG PATH` holds for the account that commands run as. */
bool command_passes_test(const char *flag, const char *path);

#endif
