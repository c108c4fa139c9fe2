/* What a user can type. These tables are the one source of parsing, help, man pages and
 * completion. To add a command, define a `struct command` in a file of its own, declare it below
 * and list it in commands.c. */
#ifndef COORDINATOR_CLI_COMMAND_H
#define COORDINATOR_CLI_COMMAND_H

#include "common/doc.h"
#include "coordinator/settings/schema.h"

enum exit_code {
    EXIT_WITH_ERROR = -1, /* The `struct error` is filled in: it is shown and gives the code. */
    EXIT_DONE = 0,
    EXIT_NEGATIVE = 1, /* Not reproduced; or something got worse. */
    EXIT_BAD_INPUT = 2,
    EXIT_INCONCLUSIVE = 3,
    EXIT_FAILED = 4,
    EXIT_INTERRUPTED = 130,
};

/* A table of flags ends with {0}. */
struct flag {
    const char *name; /* Without its dashes. */
    const char
        *value; /* What help calls it (FILE, DIR and PATH complete as such); NULL: a switch. */
    const char *help;
    /* `as.key` is where the value goes; by default the name, with underscores. FIELD_TEXTS and
     * FIELD_TEXT_MAP repeat. */
    struct field as;
};

enum flag_target {
    FLAGS_PLAIN,
    FLAGS_OPTIONS,
    FLAGS_OVERRIDES, /* Their types come from the recipe's schema. */
};

struct flag_group {
    const char *title;
    const struct flag *flags;
    enum flag_target target;
    bool incidental; /* Left out of the command line that would repeat the job. */
};

struct invocation {
    const struct command *command;
    struct doc *operands;  /* A list of texts. */
    struct doc *flags;     /* Typed values by key: doc_flag(flags, "json"). */
    struct doc *options;   /* A request's `options`. */
    struct doc *overrides; /* A request's `overrides`. */
    struct doc *repeat;    /* The flags that shape a job, as words. */
    bool wants_help;
};

enum {
    COMMAND_MAX_GROUPS = 15,
    COMMAND_MAX_EXAMPLES = 4
};

struct command {
    const char *name;     /* "bisect", "lab init" */
    const char *operands; /* "BASELINE COMPARE" */
    size_t least_operands;
    size_t most_operands;
    const char *summary; /* Lower case, no full stop. NULL hides the command. */
    const char *details; /* Paragraphs, with a newline between them. */
    const char *examples[COMMAND_MAX_EXAMPLES];
    const struct flag_group *groups[COMMAND_MAX_GROUPS + 1];              /* Ends with NULL. */
    int (*run)(const struct invocation *invocation, struct error *error); /* An exit_code. */
};

/* The operand at a position, or NULL. */
const char *invocation_operand(const struct invocation *invocation, size_t index);

/* Where a flag's value goes; a dot leads into a map. The caller frees it. */
char *flag_key(const struct flag *flag);

/* The field that types a flag's value. */
const struct field *flag_field(const struct flag_group *group, const struct flag *flag);

/* Groups that several commands share. */
extern const struct flag_group RECIPE_FLAGS;    /* --build, --bench, ... */
extern const struct flag_group SELECTION_FLAGS; /* --benchmark, --metric, --min-effect, --budget */
extern const struct flag_group SEARCH_FLAGS;    /* --expect, --width, --revert, ... */
extern const struct flag_group SOURCE_FLAGS;    /* --recipe, --project */
extern const struct flag_group POOL_FLAGS;      /* --pool, as the list `pools` */
extern const struct flag_group RUN_FLAGS;       /* --agents, --detach */
extern const struct flag_group PLACE_FLAGS;     /* --lab, --state */
extern const struct flag_group VERDICT_FLAGS;   /* --as, --quiet */
extern const struct flag_group JSON_FLAGS;      /* --json */

extern const struct command *const COMMANDS[]; /* Ends with NULL. */

extern const struct command BISECT_COMMAND;
extern const struct command COMPARE_COMMAND;
extern const struct command ALERT_COMMAND;
extern const struct command READ_COMMAND;
extern const struct command JOBS_COMMAND;
extern const struct command SHOW_COMMAND;
extern const struct command WATCH_COMMAND;
extern const struct command REPORT_COMMAND;
extern const struct command LOGS_COMMAND;
extern const struct command CANCEL_COMMAND;
extern const struct command RESUME_COMMAND;
extern const struct command WEB_COMMAND;
extern const struct command LOGIN_COMMAND;
extern const struct command LAB_INIT_COMMAND;
extern const struct command LAB_ENROLL_COMMAND;
extern const struct command LAB_SERVE_COMMAND;
extern const struct command LAB_REVOKE_COMMAND;
extern const struct command LAB_BACKUP_COMMAND;
extern const struct command LAB_CHECK_COMMAND;
extern const struct command LAB_AGENTS_COMMAND;
extern const struct command LAB_QUEUE_COMMAND;
extern const struct command LAB_USAGE_COMMAND;
extern const struct command LAB_DRAIN_COMMAND;
extern const struct command LAB_RAISE_COMMAND;
extern const struct command LAB_LOG_COMMAND;
extern const struct command COMPLETION_COMMAND;
extern const struct command MANUAL_COMMAND;
extern const struct command LOCAL_COORDINATOR_COMMAND;

#endif
